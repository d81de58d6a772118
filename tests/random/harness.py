"""Imports, compiles and runs many models at once, in one configuration."""

import os
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from generate import Case

TESTS = Path(__file__).resolve().parents[1]
SECONDS_TO_RUN = 900

INSTRUCTION_SETS = {
    "native": ["-march=native"],
    "sse2": ["-march=x86-64"],
    "avx2": ["-march=x86-64-v3"],
    "avx512": ["-march=x86-64-v4"],
}
DEVICES = {"opencl": ("OpenCl", "-lOpenCL"), "cuda": ("Cuda", "-ldl")}
VARIANTS = ["unfused", "sanitized", "optimised", *DEVICES, "split"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def execute(command: list[str | Path]) -> tuple[str | None, str]:
    """What went wrong, or None; and what it printed."""
    try:
        ran = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=SECONDS_TO_RUN
        )
    except subprocess.TimeoutExpired:
        return "it does not end", ""
    if ran.returncode == 0:
        return None, ran.stdout
    lines = ran.stderr.splitlines()
    errors = [line for line in lines if "error" in line.lower()] or lines
    return "\n".join(line[:400] for line in errors[:4]) or f"it ends with status {ran.returncode}", ran.stdout


def must(command: list[str | Path]) -> None:
    subprocess.run(command, check=True)


@dataclass
class Harness:
    tool: Path
    work: Path
    configuration: str  # An instruction set, and any variants after plus signs.
    includes: list[Path]
    kernels: Counter[str] = field(default_factory=Counter)

    def has(self, variant: str) -> bool:
        return variant in self.configuration.split("+")

    @property
    def devices(self) -> list[str]:
        return list(filter(self.has, DEVICES))[:1]

    @property
    def compiler(self) -> list[str | Path]:
        command: list[str | Path] = [*os.environ.get("CXX", "c++").split(), "-std=c++20", "-w"]
        command += [f"-I{folder}" for folder in (TESTS, TESTS.parent / "include", *self.includes)]
        if self.has("sanitized"):
            command += SANITIZERS
        for device in self.devices:
            command += [
                f"-DTRIAL_DEVICE={DEVICES[device][0]}",
                f"-DTRIAL_DEVICE_HEADER=<sinter/{device}.hpp>",
            ]
        return command

    @property
    def model_compiler(self) -> list[str | Path]:
        level = "-O2" if self.has("optimised") else "-O0"
        return [*self.compiler, level, *INSTRUCTION_SETS[self.configuration.split("+")[0]]]

    @cached_property
    def driver(self) -> Path:
        """Configurations share it."""
        target = self.work / ("_".join(["driver", *filter(self.has, ["sanitized", *DEVICES])]) + ".o")
        if not target.exists():
            level = "-O0" if self.has("sanitized") else "-O1"
            must([*self.compiler, level, "-c", TESTS / "random/driver.cpp", "-o", target])
        return target

    @cached_property
    def prefix(self) -> Path:
        header = self.work / f"{self.configuration}.hpp"
        header.write_text('#include "random/subject.hpp"\n')
        must([*self.model_compiler, "-x", "c++-header", header, "-o", f"{header}.gch"])
        return header

    def import_case(self, name: str, case: Case) -> str | None:
        folder = self.work / name
        shutil.rmtree(folder, ignore_errors=True)
        case.write(folder)
        flags = [f"--state={state}={state}_next" for state in case.next_values]
        bounds = case.graph.bounds
        flags += [f"--bound={leaf.name}={bounds[leaf.name]}" for leaf in case.leaves() if leaf.name in bounds]
        return execute([self.tool, "import", folder / "model.onnx", "-o", folder, "--name", name, *flags])[0]

    def run_unit(self, names: list[str]) -> dict[str, str]:
        source, program = self.work / "unit.cpp", self.work / "unit"
        model = "models::{0}::Model::Unfused" if self.has("unfused") else "models::{0}::Model"
        if self.devices and not self.has("split"):
            model = f"sinter::DeviceOnly<{model}>"
        entry = '#include "{0}/{0}.hpp"\nconst bool {0} = trial::enlist<' + model + '>("{0}");\n'
        source.write_text("".join(entry.format(name) for name in names))
        fault, _ = execute(
            [*self.model_compiler, "-include", self.prefix, "-c", source, "-o", f"{program}.o"]
        )
        if fault and len(names) == 1:
            return {names[0]: f"the compiler refuses it: {fault}"}
        if fault:
            return self.run_unit(names[: len(names) // 2]) | self.run_unit(names[len(names) // 2 :])
        libraries = [DEVICES[device][1] for device in self.devices]
        must([*self.compiler, self.driver, f"{program}.o", "-o", program, *libraries])
        faults = {}
        for name in names:
            fault, kernels = execute([program, self.work / name, name])
            self.kernels.update(kernels.split())
            if fault:
                faults[name] = fault
        return faults

    def run(self, cases: dict[str, Case]) -> dict[str, str]:
        """The faults, by the cases' names. Only the cases that have one keep their folders."""
        faults = {name: fault for name, case in cases.items() if (fault := self.import_case(name, case))}
        names = [name for name in cases if name not in faults]
        if names:
            faults |= self.run_unit(names)
        for name in cases.keys() - faults.keys():
            shutil.rmtree(self.work / name)
        return faults
