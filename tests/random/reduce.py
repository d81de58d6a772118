"""Shrinks a failing case to the few nodes that show its fault."""

import re
import shutil
from dataclasses import replace

from generate import Case
from harness import Harness


def kind_of(fault: str) -> str:
    """A fault without what differs between its occurrences."""
    return re.sub(r"\S*[\d\[/]\S*", "", fault.split(" in data set")[0].splitlines()[0])


def smaller_cases(case: Case) -> list[Case]:
    """Each has one value for its only output, or one more result for an input."""
    steps = case.steps()
    read = {name for step in steps for name in step.operands}
    made = [name for step in steps for name in step.node.output if name in read or name in case.outputs]
    reals = [name for name in made if case.graph.values[name] in case.graph.pool or is_float(case, name)]
    found = [replace(case, outputs=[name], next_values={}) for name in reals]
    if not case.next_values:
        found += [replace(case, cut=case.cut | {name}) for name in reals if name not in case.outputs]
    return sorted((each for each in found if size_of(each) < size_of(case)), key=size_of)


def is_float(case: Case, name: str) -> bool:
    return bool(case.graph.values[name].samples[0].array.dtype.kind == "f")


def size_of(case: Case) -> tuple[int, int]:
    return len(case.steps()), len(case.outputs) + len(case.next_values)


def reduce(harness: Harness, name: str, case: Case, fault: str) -> tuple[Case, str]:
    """Leaves the smallest case in the folder NAME_reduced."""
    at_once = 4
    candidates = smaller_cases(case)
    while candidates:
        tried = {f"{name}_{i}": each for i, each in enumerate(candidates[:at_once])}
        candidates = candidates[at_once:]
        faults = harness.run(tried)
        for label in faults:
            shutil.rmtree(harness.work / label)
        if same := [label for label in tried if kind_of(faults.get(label, "none")) == kind_of(fault)]:
            case, fault = tried[same[0]], faults[same[0]]
            candidates = smaller_cases(case)
    harness.import_case(f"{name}_reduced", case)
    return case, fault
