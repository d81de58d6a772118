"""A model under construction, in which every value is known in every data set."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
import onnx
from onnx import helper
from steps import Array, RejectedError, Sample, Step, require

T = TypeVar("T")
Dim = int | tuple[int, ...]  # A dynamic one is its size in each data set.
Role = Literal["input", "state", "stored", "result"]
Type = type[np.float32] | type[np.int32] | type[np.int64] | type[np.bool_]

SMALL = [1, 1, 2, 2, 3, 3, 4, 5, 6, 7]
WIDE = [8, 9, 11, 12, 13, 15, 16, 17, 23, 24, 31, 32, 33, 47, 48, 63, 64, 65, 67, 97, 128, 129]
LONG = [96, 127, 160, 191, 255, 257, 384, 513, 769, 1025, 2051]
NUMBERS: list[Type] = [np.int32, np.int64, *[np.float32] * 6]

Recipes = dict[Callable[["Builder"], "Value | list[Value]"], float]  # With how often each is chosen.


def size_in(dim: Dim, data_set: int) -> int:
    return dim if isinstance(dim, int) else dim[data_set]


def least(dim: Dim) -> int:
    return dim if isinstance(dim, int) else min(dim)


def most(dim: Dim) -> int:
    return dim if isinstance(dim, int) else max(dim)


def static(dim: Dim) -> int:
    if not isinstance(dim, int):
        raise RejectedError
    return dim


@dataclass(eq=False)
class Value:
    name: str
    role: Role
    samples: list[Sample]

    @property
    def dims(self) -> list[Dim]:
        sizes = zip(*(sample.array.shape for sample in self.samples), strict=True)
        return [each[0] if len(set(each)) == 1 else each for each in sizes]

    @property
    def rank(self) -> int:
        return self.samples[0].array.ndim

    @property
    def type(self) -> Type:
        element: Type = self.samples[0].array.dtype.type
        return element

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(sample.array).all() for sample in self.samples)


class Builder:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.one_of(9, 11, 13, 17, 18, 19, 21, 22, 23, 23, 24, 24, 24, 24)
        self.values: dict[str, Value] = {}
        self.steps: list[Step] = []
        self.next_values: dict[str, str] = {}  # By the state's name.
        self.pool: list[Value] = []  # What later nodes may read.
        self.is_large = self.chance(0.12)
        self.most_elements = 50_000 if self.is_large else 6000
        self.most_products = 10_000_000  # In one node, to spare the reference evaluator.
        self.bounds: dict[str, int] = {}  # Of the inputs whose values are sizes.
        self.has_specials = self.chance(0.15)
        self.has_empties = self.chance(0.1)
        self.symbols = [self.symbol() for _ in range(self.one_of(0, 0, 0, 0, 1, 1, 2))]
        self.has_state = self.chance(0.15)
        self.data_sets = 3 if self.symbols or self.has_state else 2

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def one_of(self, *choices: T) -> T:
        require(choices)
        return self.random.choice(choices)

    def between(self, low: int, high: int) -> int:
        require(low <= high)
        return self.random.randint(low, high)

    def some_of(self, choices: Sequence[T], fewest: int = 1) -> list[T]:
        return self.random.sample(choices, self.between(fewest, len(choices)))

    def signed(self, axis: int, rank: int) -> int:
        return axis - rank if self.opset >= 11 and self.chance(0.3) else axis

    def symbol(self) -> Dim:
        """Its sizes are far enough apart that what is derived from it varies too."""
        sizes = [0 if self.has_empties else self.one_of(1, 1, 2, 3), self.between(4, 9), self.between(15, 35)]
        return tuple(self.random.sample(sizes, 3))

    def extent(self, wide: float = 0.4) -> int:
        if self.is_large and self.chance(wide / 2):
            return self.one_of(*LONG)
        return self.one_of(*(WIDE if self.chance(wide) else SMALL))

    def dim(self, wide: float = 0.3) -> Dim:
        if self.symbols and self.chance(0.4):
            return self.one_of(*self.symbols)
        return 0 if self.has_empties and self.chance(0.05) else self.extent(wide)

    def add(self, stem: str, role: Role, samples: list[Sample]) -> Value:
        value = Value(f"{stem}{len(self.values)}", role, samples)
        self.values[value.name] = value
        return value

    def noise(self, shape: Sequence[int], element: Type) -> Array:
        if element is np.bool_:
            return np.asarray(self.numbers.random(shape) < 0.6)
        if element is not np.float32:
            return np.asarray(self.numbers.integers(-9, 10, shape), element)
        return np.asarray(self.numbers.standard_normal(shape), np.float32)

    def given(
        self, dims: Sequence[Dim], make: Callable[[list[int], int], Array], role: Role = "input"
    ) -> Value:
        """An input whose elements are `make(shape, data_set)`."""
        require(math.prod(map(most, dims)) <= self.most_elements)
        arrays = [make([size_in(dim, i) for dim in dims], i) for i in range(self.data_sets)]
        return self.add("x" if role == "input" else "s", role, [Sample(array) for array in arrays])

    def input(self, dims: Sequence[Dim], element: Type = np.float32, role: Role = "input") -> Value:
        has_ties = self.chance(0.2)

        def make(shape: list[int], data_set: int) -> Array:
            array = self.noise(shape, element)
            if element is np.float32 and has_ties:
                array = np.asarray(np.round(array * 2) / 2 + 0, np.float32)
            if element is np.float32 and self.has_specials and data_set > 0 and array.size > 0:
                for _ in range(self.between(0, 3)):
                    array.flat[self.between(0, array.size - 1)] = self.one_of(np.nan, np.inf, -np.inf)
            return array

        return self.given(dims, make, role)

    def constant(self, elements: object, element: Type = np.int64, stem: str = "c") -> Value:
        return self.add(stem, "stored", [Sample(np.asarray(elements, element))] * self.data_sets)

    def weight(self, shape: Sequence[int], fan_in: int = 1, positive: bool = False) -> Value:
        require(math.prod(shape) <= 20 * self.most_elements)
        array = self.noise(shape, np.float32) / math.sqrt(max(fan_in, 1))
        return self.constant(np.abs(array) + 0.5 if positive else array, np.float32, "weight")

    def tensor(self, dims: Sequence[Dim], element: Type = np.float32) -> Value:
        """A value of this shape: one that exists, a weight or an input."""
        fitting = [value for value in self.pool if value.dims == list(dims) and value.type is element]
        if fitting and self.chance(0.7):
            return self.one_of(*fitting)
        if all(isinstance(dim, int) for dim in dims) and self.chance(0.5):
            shape = [static(dim) for dim in dims]
            require(math.prod(shape) <= self.most_elements)
            return self.constant(self.noise(shape, element), element, "weight")
        return self.input(dims, element)

    def pick(self, *ranks: int, element: Type | None = np.float32) -> Value:
        """Mostly a recent value; a new input if none fits."""
        fitting = [v for v in self.pool if (not ranks or v.rank in ranks) and element in (None, v.type)]
        if fitting:
            return fitting[-1] if self.chance(0.65) else self.one_of(*fitting)
        rank = self.one_of(*(ranks or (0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5)))
        dims = [self.dim(0.6 if axis == rank - 1 else 0.25) for axis in range(rank)]
        self.pool.append(self.input(dims, element or self.one_of(*NUMBERS)))
        return self.pool[-1]

    def shape(self, dims: Sequence[Dim]) -> Value:
        """These extents as a tensor, with the dynamic ones read from values that have them."""
        if all(isinstance(dim, int) for dim in dims):
            return self.constant(dims)
        parts = []
        for dim in dims:
            if isinstance(dim, int):
                parts.append(self.constant([dim]))
                continue
            owner = self.one_of(*(value for value in self.values.values() if dim in value.dims))
            parts.append(self.op("Gather", self.op("Shape", owner), self.constant([owner.dims.index(dim)])))
        return self.op("Concat", *parts, axis=0)

    def ops(self, op: str, count: int, *operands: Value | None, **options: Any) -> list[Value]:  # noqa: ANN401
        """An option becomes an attribute or an operand, as the opset has it. None leaves it out."""
        require(onnx.defs.has(op, self.opset))
        schema = onnx.defs.get_schema(op, self.opset)
        inputs = [operand.name if operand else "" for operand in operands]
        formal = [each.name for each in schema.inputs]
        attributes, settings = {}, set()
        for name, option in options.items():
            if option is None:
                continue
            if name in schema.attributes:
                require(not isinstance(option, Value) and option != [])
                attributes[name] = option
                continue
            require(name in formal)
            if not isinstance(option, Value):
                option = self.constant(option, np.float32 if np.ravel(option).dtype == float else np.int64)
            inputs += [""] * (formal.index(name) + 1 - len(inputs))
            inputs[formal.index(name)] = option.name
            settings.add(option.name)
        while inputs and not inputs[-1]:
            inputs.pop()
        outputs = [f"v{len(self.values) + i}" for i in range(count)]
        step = Step(helper.make_node(op, inputs, outputs, **attributes), self.opset, settings)
        runs = []
        for i in range(self.data_sets):
            runs.append(step.evaluate({name: self.values[name].samples[i] for name in step.operands}))
            require(all(result.array.size <= self.most_elements for result in runs[-1]))
        if op in ("Conv", "ConvTranspose", "Gemm", "MatMul"):
            a, b = (max(s.array.size for s in self.values[name].samples) for name in inputs[:2])
            require(a * b * max(run[0].array.size for run in runs) <= self.most_products**2)
        require(all(len({run[i].array.ndim for run in runs}) == 1 for i in range(count)))
        self.steps.append(step)
        return [self.add("v", "result", [run[i] for run in runs]) for i in range(count)]

    def op(self, op: str, *operands: Value | None, **options: Any) -> Value:  # noqa: ANN401
        return self.ops(op, 1, *operands, **options)[0]

    def attempt(self, recipe: Callable[["Builder"], Value | list[Value]]) -> bool:
        """Adds all of a recipe's nodes, or none."""
        before = dict(self.values), list(self.steps), list(self.pool), dict(self.next_values)
        bounds = dict(self.bounds)
        try:
            made = recipe(self)
        except RejectedError:
            self.values, self.steps, self.pool, self.next_values = before
            self.bounds = bounds
            return False
        self.pool += made if isinstance(made, list) else [made]
        return True
