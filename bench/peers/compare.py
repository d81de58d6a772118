#!/usr/bin/env python3
"""Times models on Sinter, ONNX Runtime and OpenVINO in alternating rounds, and writes tables and a chart.

It builds its programs first, and stops if any engine's outputs differ from a model's data set.
OpenVINO's C++ library comes from the `openvino` package of the Python that runs this.
"""

import argparse
import importlib.util
import math
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import report
from demands import Demands, demands_of

HERE = Path(__file__).resolve().parent
PEERS = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino"}
# Each costs a compile more.
FOOTPRINT_MODELS = ["go1_policy", "mnist", "gtcrn_simple", "bert_minilm", "resnet18", "mobilenet_v2"]

Command = list[str | Path]
Figures = dict[str, float]


def run(*command: str | Path) -> str:
    """Returns a command's output. Its progress and errors pass through."""
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if finished.returncode != 0:
        sys.exit(f"{finished.stdout}failed: {shlex.join(map(str, command))}")
    return finished.stdout.strip()


@dataclass
class Bench:
    folder: Path
    rounds: int
    seconds: str
    threads: int
    launcher: list[str]

    @property
    def sinter(self) -> Path:
        return self.folder / "sinter" / "bin" / "sinter"

    def build(self, onnxruntime: Path, models: list[Path]) -> None:
        openvino = importlib.util.find_spec("openvino")
        if openvino is None or openvino.origin is None:
            sys.exit(f"OpenVINO is missing: {sys.executable} -m pip install openvino")
        weighed = ";".join(str(model) for model in models if model.name in FOOTPRINT_MODELS)
        settings = [
            "-DCMAKE_BUILD_TYPE=Release",
            f"-Donnxruntime_ROOT={onnxruntime.resolve()}",
            f"-DOpenVINO_DIR={Path(openvino.origin).parent / 'cmake'}",
            f"-DFOOTPRINT_MODELS={weighed}",
        ]
        print("building", file=sys.stderr)
        run("cmake", "-S", HERE, "-B", self.folder, "-G", "Ninja", "-Uonnxruntime_DIR", *settings)
        run("cmake", "--build", self.folder)
        # One model a command, so that each is compiled as `sinter bench` would compile it.
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for verdict in pool.map(lambda model: run(self.sinter, "check", model), models):
                print(verdict, file=sys.stderr)

    def describe(self) -> str:
        lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
        cpu = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
        model = ", ".join(f"{key} {cpu[key]}" for key in ("model name", "cpu family", "model") if key in cpu)
        compiler = run(*shlex.split(os.environ.get("CXX", "c++")), "--version").splitlines()[0]
        peers = (f"{name} {run(self.folder / f'bench-{peer}', '--version')}" for name, peer in PEERS.items())
        return f"{model.removeprefix('model name ')}. Sinter built by {compiler}, {', '.join(peers)}."

    def lowest(self, commands: dict[str, Command]) -> dict[str, Figures]:
        """The least of each figure that each command prints, since interference only ever adds."""
        least: dict[str, Figures] = {name: {} for name in commands}
        for _ in range(self.rounds):
            for name, command in commands.items():
                for key, _, value in (
                    line.partition(" ") for line in run(*self.launcher, *command).splitlines()
                ):
                    if key.endswith(("_us", "_ms", "_mb")):
                        least[name][key] = min(float(value), least[name].get(key, math.inf))
        return least

    def timers(self, model: Path, threads: int) -> dict[str, Command]:
        flags: Command = [model, "--seconds", self.seconds, "--threads", str(threads)]
        peers: dict[str, Command] = {
            name: [self.folder / f"bench-{peer}", *flags] for name, peer in PEERS.items()
        }
        return {"Sinter": [self.sinter, "bench", *flags], **peers}

    def footprints(self, model: Path, demands: Demands) -> dict[str, Figures]:
        ports: Command = []
        for side, shapes in (("in", demands.inputs), ("out", demands.outputs)):
            ports += [
                word for name, shape in shapes.items() for word in (side, name, "x".join(map(str, shape)))
            ]
        program = f"footprint-sinter-{model.name}"
        commands = {
            "Sinter": [
                self.folder / program,
                self.folder / "sinter_models" / program / "subject.safetensors",
                *ports,
            ]
        }
        commands |= {
            name: [self.folder / f"footprint-{peer}", model / "model.onnx", *ports]
            for name, peer in PEERS.items()
        }
        # In turn, so that each engine's rounds find the system's free memory as its own left it.
        return {name: self.lowest({name: command})[name] for name, command in commands.items()}

    def measure(self, model: Path) -> report.Row:
        demands = demands_of(model)
        sizes = [
            sum(map(math.prod, demands.outputs.values())),
            *map(math.prod, demands.inputs.values()),
            demands.weights,
        ]
        commands = self.timers(model, 1)
        commands["floor"] = [self.folder / "bench-floor", self.seconds, *map(str, sizes)]
        if model.name in run(self.folder / "bench-handwritten").split():
            commands["handwritten"] = [self.folder / "bench-handwritten", model.name, self.seconds]
        if model.name in report.TARGETS and self.threads > 1:
            commands |= {f"threaded {name}": each for name, each in self.timers(model, self.threads).items()}
        figures = self.lowest(commands)
        times = {name: each["median_us"] for name, each in figures.items() if name != "floor"}
        print(model.name, times, file=sys.stderr)
        return report.Row(
            model.name,
            {engine: times[engine] for engine in report.ENGINES},
            max(demands.flops / 1e9 * figures["floor"]["gigaflop_us"], figures["floor"]["traffic_us"]),
            {
                name.removeprefix("threaded "): time
                for name, time in times.items()
                if name.startswith("threaded ")
            },
            times.get("handwritten"),
            self.footprints(model, demands) if model.name in FOOTPRINT_MODELS else {},
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", metavar="MODEL", nargs="+", type=Path, help="a folder in ONNX's test layout")
    add(
        "--onnxruntime", metavar="PREFIX", required=True, type=Path, help="where its C++ package is installed"
    )
    add(
        "--build",
        metavar="DIR",
        type=Path,
        default=HERE.parent.parent / "build" / "peers",
        help="for the programs, results.md and speed.svg; default: build/peers",
    )
    add("--rounds", type=int, default=5, help="default: %(default)s; 0 only builds, and checks Sinter")
    add("--seconds", type=float, default=0.1, help="for each engine in a round; default: %(default)s")
    add("--threads", type=int, default=2, help="for a second timing of the workloads; default: %(default)s")
    add("--launcher", type=shlex.split, default=[], help="runs each timing, such as 'taskset -c 2,3'")
    options = parser.parse_args()
    models: list[Path] = [model.resolve() for model in options.models]
    if unfit := [str(model) for model in models if not (model / "test_data_set_0").is_dir()]:
        parser.error(f"no test_data_set_0 in: {', '.join(unfit)}")

    bench = Bench(
        options.build.resolve(), options.rounds, str(options.seconds), options.threads, options.launcher
    )
    bench.build(options.onnxruntime, models)
    if options.rounds > 0:
        print(
            report.write(bench.folder, bench.describe(), list(map(bench.measure, models)), bench.threads),
            end="",
        )


if __name__ == "__main__":
    main()
