"""Makes a model from a seed, and writes it with its data sets."""

from dataclasses import dataclass, field
from pathlib import Path

import elementwise
import layers
import numpy as np
import onnx
import views
from builder import Builder, Dim, Value
from onnx import helper, numpy_helper
from safetensors.numpy import save_file
from steps import Array, RejectedError, Sample, Step, model_of, port

RECIPES = {**elementwise.RECIPES, **views.RECIPES, **layers.RECIPES}


@dataclass
class Case:
    """The part of a graph that some outputs need, when the results in `cut` are inputs."""

    graph: Builder
    outputs: list[str]
    next_values: dict[str, str]
    cut: set[str] = field(default_factory=set)

    def steps(self) -> list[Step]:
        needed, kept = {*self.outputs, *self.next_values.values()}, []
        for step in reversed(self.graph.steps):
            if (needed - self.cut) & set(step.node.output):
                needed.update(step.operands)
                kept.append(step)
        return kept[::-1]

    def leaves(self) -> list[Value]:
        steps = self.steps()
        made = {name for step in steps for name in step.node.output}
        names = dict.fromkeys(name for step in steps for name in step.operands if name not in made)
        return [self.graph.values[name] for name in names]

    def model(self) -> onnx.ModelProto:
        symbols: dict[tuple[Dim, bool], str] = {}

        def declared(value: Value) -> onnx.ValueInfoProto:
            is_state = value.name in self.next_values
            shape: list[int | str] = [
                dim if isinstance(dim, int) else symbols.setdefault((dim, is_state), f"n{len(symbols)}")
                for dim in value.dims
            ]
            return port(value.name, value.samples[0].array, shape)

        leaves = self.leaves()
        inputs = [declared(value) for value in leaves if value.role != "stored"]
        stored = [numpy_helper.from_array(v.samples[0].array, v.name) for v in leaves if v.role == "stored"]
        nodes = [step.node for step in self.steps()]
        nodes += [
            helper.make_node("Identity", [new], [f"{old}_next"]) for old, new in self.next_values.items()
        ]
        ends = {name: name for name in self.outputs} | {f"{s}_next": v for s, v in self.next_values.items()}
        outputs = [port(name, self.graph.values[source].samples[0].array) for name, source in ends.items()]
        return model_of(helper.make_graph(nodes, "random", inputs, outputs, stored), self.graph.opset)

    def data_sets(self) -> list[dict[str, Sample]]:
        """Each begins with the states that the one before left. They end where that has no one answer."""
        sets: list[dict[str, Sample]] = []
        for i in range(self.graph.data_sets):
            samples = {name: value.samples[i] for name, value in self.graph.values.items()}
            if sets and self.next_values:
                samples |= {old: sets[-1][new] for old, new in self.next_values.items()}
                try:
                    for step in self.steps():
                        results = step.evaluate({name: samples[name] for name in step.operands})
                        samples |= dict(zip(step.node.output, results, strict=True))
                except RejectedError:
                    break
            sets.append(samples)
        return sets

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(self.model(), folder / "model.onnx")
        arrays: dict[str, Array] = {}
        given = [value.name for value in self.leaves() if value.role != "stored"]
        for i, samples in enumerate(self.data_sets()):
            arrays[f"{i}/present"] = np.array(True)
            arrays |= {f"{i}/given/{name}": samples[name].array for name in given}
            for name, source in ({name: name for name in self.outputs} | self.next_values).items():
                if samples[source].peer_knows:
                    arrays[f"{i}/expected/{name}"] = samples[source].array
        save_file(
            {name: np.array(array, order="C") for name, array in arrays.items()}, folder / "data.safetensors"
        )


def generate(seed: int, layers_at_most: int, large_share: float) -> Case:
    g = Builder(seed)
    stack = g.one_of(*layers.STACKS)
    is_large = g.chance(large_share) and any(g.attempt(stack) for _ in range(10))
    wanted = g.between(0, 1) if is_large else g.between(2, layers_at_most)
    while wanted > 0:
        [recipe] = g.random.choices(list(RECIPES), list(RECIPES.values()))
        if g.has_state and not g.next_values and g.chance(0.3):
            recipe = views.state
        if any(g.attempt(recipe) for _ in range(4)):
            wanted -= 1
    read = {name for step in g.steps for name in step.operands}
    results = dict.fromkeys(value.name for value in g.pool if value.role == "result")
    outputs = [name for name in results if name not in read or g.chance(0.12)]
    return Case(g, outputs or list(results)[-1:], g.next_values)
