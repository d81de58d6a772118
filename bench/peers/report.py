"""Turns compare.py's measurements into Markdown tables and a chart."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

PEERS = ("ONNX Runtime", "OpenVINO")
ENGINES = ("Sinter", *PEERS)

# The speed-up over the faster peer that the project aims for.
TARGETS = {
    "go1_policy": 2.0,
    "mnist": 2.0,
    "silero_vad_openvino_16k": 2.0,
    "gtcrn_simple": 6.0,
    "yunet_n_320_320": 1.6,
    "mlp_policy": 4.0,
    "mlp_batch": 1.8,
    "lstm_amp": 4.0,
    "gru_denoise": 5.0,
    "tcn_amp": 1.5,
    "kws_dscnn": 1.3,
    "tiny_transformer": 1.5,
    "bias_gelu": 3.0,
    "add_layernorm": 2.5,
    "masked_softmax": 2.5,
    "rms_swiglu": 3.2,
    "chain": 4.0,
    "attention": 1.5,
    "bert_minilm": 1.2,
    "resnet18": 1.7,
    "mobilenet_v2": 1.5,
    "llama_decode": 1.6,
}
NEAR_FLOOR = 1.1

ByEngine = dict[str, float]


@dataclass
class Row:
    """One model's measurements. Times of runs are in microseconds."""

    name: str
    times: ByEngine
    floor: float
    threaded: ByEngine = field(default_factory=dict)
    handwritten: float | None = None
    footprints: dict[str, dict[str, float]] = field(default_factory=dict)

    def verdict(self) -> str:
        if speed_up(self.times) >= TARGETS[self.name]:
            return "met"
        return "at floor" if self.times["Sinter"] <= NEAR_FLOOR * self.floor else "**short**"


def speed_up(times: ByEngine) -> float:
    return min(times[peer] for peer in PEERS) / times["Sinter"]


def mean_speed_up(rows: list[Row]) -> float:
    return statistics.geometric_mean(speed_up(row.times) for row in rows)


def digits(number: float) -> str:
    return f"{float(f'{number:.3g}'):,g}"


def ratio(number: float) -> str:
    return f"{number:.2f}"


def table(heads: list[str], lines: Iterable[list[str]]) -> str:
    body = [f"| {' | '.join(cells)} |" for cells in lines]
    return "\n".join([f"| {' | '.join(heads)} |", f"|---|{'--:|' * (len(heads) - 1)}", *body]) if body else ""


def groups(rows: list[Row]) -> dict[str, list[Row]]:
    """The models that have a target, in its order, and then the others."""
    found = {
        "Workloads": [row for name in TARGETS for row in rows if row.name == name],
        "Other shapes": [row for row in rows if row.name not in TARGETS],
    }
    return {title: group for title, group in found.items() if group}


def speed_table(rows: list[Row]) -> str:
    aimed = rows[0].name in TARGETS

    def cells(row: Row) -> list[str]:
        times = [digits(row.times[engine]) for engine in ENGINES]
        goal = [str(TARGETS[row.name]), row.verdict()] if aimed else []
        return [row.name, *times, digits(row.floor), ratio(speed_up(row.times)), *goal]

    heads = ["Model", *(f"{name} µs" for name in (*ENGINES, "Floor")), "Speed-up"]
    text = table([*heads, "Target", "Result"] if aimed else heads, map(cells, rows))
    return f"{text}\n\nGeometric mean of the {len(rows)} speed-ups: {ratio(mean_speed_up(rows))}."


def thread_table(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        scaling = row.times["Sinter"] / row.threaded["Sinter"]
        times = [digits(row.threaded[engine]) for engine in ENGINES]
        return [row.name, *times, ratio(speed_up(row.threaded)), ratio(scaling)]

    heads = ["Model", *(f"{engine} µs" for engine in ENGINES), "Speed-up", "Over one thread"]
    return table(heads, (cells(row) for row in rows if row.threaded))


def footprint_table(rows: list[Row]) -> str:
    measures = {"First load ms": "first_load_ms", "Repeated load ms": "best_load_ms", "Peak MB": "peak_mb"}

    def cells(row: Row) -> list[str]:
        figures = ([row.footprints[engine][key] for engine in ENGINES] for key in measures.values())
        return [row.name, *(" / ".join(map(digits, each)) for each in figures)]

    text = table(["Model", *measures], (cells(row) for row in rows if row.footprints))
    return text and f"Each cell has {' / '.join(ENGINES)}.\n\n{text}"


def handwritten_table(rows: list[Row]) -> str:
    pairs = [(row.name, row.handwritten, row.times["Sinter"]) for row in rows if row.handwritten]
    lines = ([name, digits(ours), digits(imported), ratio(ours / imported)] for name, ours, imported in pairs)
    return table(["Model", "C++ API µs", "Imported µs", "Ratio"], lines)


def markdown(setup: str, rows: list[Row], threads: int) -> str:
    ordered = [row for group in groups(rows).values() for row in group]
    sections = {
        **{title: speed_table(group) for title, group in groups(rows).items()},
        f"On {threads} threads": thread_table(ordered),
        "Load and memory": footprint_table(ordered),
        "Written in C++ or imported": handwritten_table(ordered),
    }
    return "\n\n".join([setup, *(f"## {title}\n\n{text}" for title, text in sections.items() if text)]) + "\n"


def chart(setup: str, rows: list[Row]) -> Figure:
    panels = groups(rows)
    figure = Figure(figsize=(9, 2 + 0.24 * len(rows)), layout="constrained")
    heights = [len(group) for group in panels.values()]
    grid = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)
    for (axes,), (title, group) in zip(grid, panels.items(), strict=True):
        group.sort(key=lambda row: speed_up(row.times))
        names = [row.name for row in group]
        base = [min(row.times[peer] for peer in PEERS) for row in group]
        ours = [speed_up(row.times) for row in group]
        axes.barh(names, [speed - 1 for speed in ours], 0.62, left=1, color="#2166ac", label="Sinter")
        for peer, marker, colour in zip(PEERS, "oD", ("#e08214", "#1b7837"), strict=True):
            speeds = [time / row.times[peer] for time, row in zip(base, group, strict=True)]
            axes.plot(speeds, names, marker, color=colour, markersize=5, markeredgecolor="white", label=peer)
        floors = [time / row.floor for time, row in zip(base, group, strict=True)]
        axes.plot(floors, names, "|", color="black", markersize=11, markeredgewidth=1.6, label="Floor")
        axes.secondary_yaxis("right").set_yticks(range(len(group)), [f"{ratio(speed)}x" for speed in ours])
        axes.set_title(
            f"{title}: geometric mean {ratio(mean_speed_up(group))}x", loc="left", fontweight="bold"
        )
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_ylim(-0.7, len(group) - 0.3)
        axes.grid(axis="x", color="#dddddd")
        axes.set_axisbelow(True)
    grid[0][0].legend(loc="lower right")
    grid[-1][0].set_xlabel("Speed over the faster of ONNX Runtime and OpenVINO, on one thread in float32")
    figure.supxlabel(setup, fontsize=8, color="#555555")
    return figure


def write(folder: Path, setup: str, rows: list[Row], threads: int) -> str:
    text = markdown(setup, rows, threads)
    (folder / "results.md").write_text(text, encoding="utf-8")
    with mpl.rc_context(
        {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "sinter", "text.parse_math": False}
    ):
        figure = chart(setup, rows)
        figure.savefig(folder / "speed.svg", metadata={"Date": None})
        figure.savefig(folder / "speed.png", dpi=110)
    return text
