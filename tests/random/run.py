"""Tests Sinter on the random models of a range of seeds. See docs/testing.md."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from generate import generate
from harness import INSTRUCTION_SETS, VARIANTS, Harness
from onnx import printer
from reduce import reduce
from specials import special_values

MODELS_IN_UNIT = 24  # Each expression in a file slows the later ones, and each file pays for the headers.


def configuration(text: str) -> str:
    instruction_set, *variants = text.split("+")
    if instruction_set not in INSTRUCTION_SETS or not set(variants) <= set(VARIANTS):
        raise argparse.ArgumentTypeError(
            f"one of {list(INSTRUCTION_SETS)}, then +VARIANT for any of {VARIANTS}"
        )
    return text


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many seeds")
    parser.add_argument("--layers", type=int, default=9, help="the most in a model; each is a few nodes")
    parser.add_argument("--large", type=float, default=0.08, help="the share that has large convolutions")
    parser.add_argument("--tool", type=Path, default="build/default/bin/sinter")
    parser.add_argument("--work", type=Path, default="build/random", help="keeps the models that fail")
    parser.add_argument(
        "--configurations", type=configuration, nargs="+", default=["native", "native+unfused"]
    )
    parser.add_argument(
        "--include", type=Path, nargs="*", default=[], help="where xsimd and nlohmann/json are"
    )
    parser.add_argument("--no-reduce", action="store_true", help="leaves failing models as they are")
    return parser.parse_args()


def main() -> int:
    options = parse()
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    for stale in work.glob("*.o"):
        stale.unlink()
    harnesses = [
        Harness(options.tool.resolve(), work, each, options.include) for each in options.configurations
    ]
    seeds = range(options.first, options.first + options.count)
    ops: Counter[str] = Counter()
    tried = failures = 0
    for turn, first in enumerate(range(0, len(seeds), MODELS_IN_UNIT)):
        harness = harnesses[turn % len(harnesses)]
        batch = seeds[first : first + MODELS_IN_UNIT]
        cases = {f"seed_{seed}": generate(seed, options.layers, options.large) for seed in batch}
        if 0 in batch:
            cases["special_values"] = special_values()
        ops.update(step.node.op_type for case in cases.values() for step in case.steps())
        faults = harness.run(cases)
        tried += len(cases)
        failures += len(faults)
        print(f"{harness.configuration}: seeds {batch[0]} to {batch[-1]}, {len(faults)} failed", flush=True)
        for name, fault in faults.items():
            print(f"FAILED {work / name} on {harness.configuration}: {fault}", flush=True)
            if not options.no_reduce:
                case, last = reduce(harness, name, cases[name], fault)
                print(
                    f"reduced to {work / name}_reduced: {last}\n{printer.to_text(case.model().graph)[-3000:]}"
                )
    print(f"{len(ops)} ops:", dict(ops.most_common()))
    print("kernels:", dict(sum((harness.kernels for harness in harnesses), Counter()).most_common()))
    print(f"{tried - failures} of {tried} models agree")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
