"""Recipes for views, joins, indexing, shape arithmetic and state."""

import math

import numpy as np
from builder import Builder, Dim, Recipes, Value, least, size_in, static
from elementwise import activate, partner
from onnx import helper, numpy_helper
from steps import Array, require

TO_END = 2**63 - 1


def anything(g: Builder) -> Value:
    return g.pick(element=None)


def with_axis(g: Builder) -> tuple[Value, int]:
    x = anything(g)
    return x, g.between(0, x.rank - 1)


def replaced(dims: list[Dim], axis: int, dim: Dim) -> list[Dim]:
    return [*dims[:axis], dim, *dims[axis + 1 :]]


def transpose(g: Builder) -> Value:
    x = anything(g)
    require(x.rank > 1)
    return g.op("Transpose", x, perm=g.random.sample(range(x.rank), x.rank))


def reshape(g: Builder) -> Value:
    x, first = with_axis(g)
    last = g.between(first + 1, x.rank)
    merged = x.dims[first:last]
    require(all(least(dim) > 0 for dim in x.dims))
    parts: list[Dim] = [-1]
    if all(isinstance(dim, int) for dim in merged):
        count, parts = math.prod(map(static, merged)), []
        for _ in range(g.between(0, 2)):
            factor = g.one_of(*(n for n in range(1, count + 1) if count % n == 0))
            parts.append(factor)
            count //= factor
        parts.append(g.one_of(count, -1))
    before = [0] * first if g.chance(0.3) else x.dims[:first]
    require(x.rank - len(merged) + len(parts) <= 6)
    return g.op("Reshape", x, g.shape([*before, *parts, *x.dims[last:]]))


def change_rank(g: Builder) -> Value:
    x = anything(g)
    match g.one_of("Flatten", "Squeeze", "Unsqueeze"):
        case "Flatten":
            return g.op("Flatten", x, axis=g.between(0, x.rank))
        case "Squeeze":
            return g.op("Squeeze", x, axes=g.some_of([axis for axis, dim in enumerate(x.dims) if dim == 1]))
    require(x.rank < 5)
    return g.op("Unsqueeze", x, axes=[g.signed(g.between(0, x.rank), x.rank + 1)])


def slice_axes(g: Builder) -> Value:
    x = anything(g)
    axes = g.some_of(range(x.rank))[:2]
    starts, ends, steps = [], [], []
    for axis in axes:
        size = least(x.dims[axis])
        start = g.between(0, max(size - 1, 0))
        stop = g.between(start + (not g.has_empties), size)
        step = g.one_of(1, 1, 1, 2, 3, -1, -2)
        if step < 0:
            require(size > 0)
            # From a fixed start on a dynamic axis, the extent is dynamic but would look static here.
            start, stop = g.one_of(-1, start if isinstance(x.dims[axis], int) else -1), -TO_END
        elif g.chance(0.5):
            start, stop = g.one_of(start, start - size), g.one_of(TO_END, TO_END, -1 if size > 1 else TO_END)
        starts.append(start)
        ends.append(stop)
        steps.append(step)
    return g.op("Slice", x, starts=starts, ends=ends, axes=axes, steps=steps if set(steps) != {1} else None)


def cut_by_value(g: Builder) -> Value:
    x, axis = with_axis(g)
    require(g.symbols and least(x.dims[axis]) >= 4)
    sizes = g.random.sample([1, g.between(2, 3), least(x.dims[axis])], 3)
    require(max(sizes) > 8)  # Or what is derived from it would look static.
    end = g.given([1], lambda _shape, data_set: np.array([sizes[data_set]], np.int64))
    g.bounds[end.name] = max(sizes)
    return g.op("Slice", x, starts=[0], ends=end, axes=[axis])


def split(g: Builder) -> list[Value]:
    x, axis = with_axis(g)
    size = static(x.dims[axis])
    cuts = sorted(g.some_of(range(1, size))[:2])
    sizes = [end - start for start, end in zip([0, *cuts], [*cuts, size], strict=True)]
    return g.ops("Split", len(sizes), x, axis=g.signed(axis, x.rank), split=sizes)


def concat(g: Builder) -> Value:
    x, axis = with_axis(g)
    rest = replaced(x.dims, axis, 0)
    fitting = [
        v for v in g.pool if (v.type, v.rank) == (x.type, x.rank) and replaced(v.dims, axis, 0) == rest
    ]
    parts = [x] + [
        g.one_of(*fitting) if g.chance(0.6) else g.tensor(replaced(x.dims, axis, g.dim(0.1)), x.type)
        for _ in range(g.between(1, 2))
    ]
    return g.op("Concat", *g.random.sample(parts, len(parts)), axis=g.signed(axis, x.rank))


def repeat(g: Builder) -> Value:
    x = anything(g)
    require(x.rank < 5)
    if g.chance(0.4):
        return g.op("Tile", x, g.constant([g.one_of(1, 1, 2, 3) for _ in x.dims]))
    dims = [g.dim(0.2) if dim == 1 else g.one_of(dim, 1) for dim in x.dims]
    return g.op("Expand", x, g.shape([g.extent(0), *dims] if g.chance(0.4) else dims))


def pad(g: Builder) -> Value:
    x = g.pick(1, 2, 3, 4, 5)
    mode = g.one_of(
        "constant", "constant", "constant", "edge", "reflect", "wrap" if g.opset >= 19 else "edge"
    )
    pads = [0] * (2 * x.rank)
    for axis in g.some_of(range(x.rank))[:2]:
        size = least(x.dims[axis])
        widest = 3 if mode == "constant" else min(size - 1, 3)
        crop = -1 if mode == "constant" and size > 2 else 0
        pads[axis], pads[axis + x.rank] = g.between(crop, widest), g.between(crop, widest)
    fill = g.one_of(None, None, 1.5) if mode == "constant" else None
    return g.op("Pad", x, mode=mode, pads=pads, **{"value" if g.opset < 11 else "constant_value": fill})


def move_blocks(g: Builder) -> Value:
    x = g.pick(4)
    require(all(least(dim) > 0 for dim in x.dims))
    static(x.dims[1])
    if g.chance(0.5):
        return g.op("DepthToSpace", x, blocksize=2, mode=g.one_of(None, "CRD"))
    return g.op("SpaceToDepth", x, blocksize=g.one_of(2, 3))


def indices(g: Builder, dims: list[Dim], limits: list[Dim]) -> Value:
    """Indices below `limits`, which cycle along the elements."""
    require(all(least(limit) > 0 for limit in limits))
    negative = g.opset >= 11 and g.chance(0.3)

    def make(shape: list[int], data_set: int) -> Array:
        high = np.resize([size_in(limit, data_set) for limit in limits], shape)
        return np.asarray(g.numbers.integers(-high * negative, high), np.int64)

    if all(isinstance(dim, int) for dim in dims + limits) and g.chance(0.5):
        return g.constant(make([static(dim) for dim in dims], 0))
    return g.given(dims, make)


def gather(g: Builder) -> Value:
    x, axis = with_axis(g)
    match g.one_of("Gather", "Gather", "GatherElements", "GatherND"):
        case "Gather":
            chosen = indices(
                g, [g.dim(0.1) for _ in range(g.between(0, 2 if x.rank < 5 else 1))], [x.dims[axis]]
            )
            return g.op("Gather", x, chosen, axis=g.signed(axis, x.rank))
        case "GatherElements":
            chosen = indices(g, replaced(x.dims, axis, g.dim()), [x.dims[axis]])
            return g.op("GatherElements", x, chosen, axis=axis)
    batch = g.between(0, axis)
    chosen = indices(g, [*x.dims[:batch], g.dim(), axis + 1 - batch], x.dims[batch : axis + 1])
    return g.op("GatherND", x, chosen, batch_dims=batch or None)


def scatter(g: Builder) -> Value:
    x, axis = with_axis(g)
    limits = [least(dim) for dim in x.dims[: axis + 1]]
    count = g.between(1, min(math.prod(limits), 6))

    def distinct(_shape: list[int], _data_set: int) -> Array:
        places = g.random.sample(range(math.prod(limits)), count)
        return np.stack(np.unravel_index(places, limits), -1)

    places = g.constant(distinct([], 0)) if g.chance(0.4) else g.given([count, axis + 1], distinct)
    updates = g.tensor([count, *x.dims[axis + 1 :]], x.type)
    reduction = g.one_of(None, None, "add", "mul", *["max", "min"] * (g.opset >= 18 and not g.has_specials))
    return g.op("ScatterND", x, places, updates, reduction=None if x.type is np.bool_ else reduction)


def triangle(g: Builder) -> Value:
    return g.op("Trilu", g.pick(2, 3, 4), k=g.one_of(None, -2, 1, 3), upper=g.between(0, 1))


def from_shape(g: Builder) -> Value:
    x = g.pick(1, 2, 3, 4)
    match g.one_of("Range", "ConstantOfShape", "Size"):
        case "Range":
            length = g.op("Gather", g.op("Shape", x), g.constant(x.rank - 1))
            made = g.op("Cast", g.op("Range", g.constant(0), length, g.constant(1)), to=1)
        case "ConstantOfShape":
            fill = numpy_helper.from_array(np.array([g.one_of(0, 1, -2.5)], np.float32))
            made = g.op("ConstantOfShape", g.op("Shape", x), value=fill)
        case _:
            made = g.op("Cast", g.op("Size", x), to=1)
    return g.op(g.one_of("Add", "Mul"), x, made)


def branch(g: Builder) -> Value:
    """An If on a constant, whose branches hold a Constant node."""
    x = g.pick()

    def body(number: float) -> object:
        node = helper.make_node(
            "Constant", [], ["k"], value=numpy_helper.from_array(np.array(number, np.float32))
        )
        return helper.make_graph([node], "branch", [], [helper.make_tensor_value_info("k", 1, [])])

    condition = g.constant(g.chance(0.5), np.bool_)
    return g.op("Mul", x, g.op("If", condition, then_branch=body(2), else_branch=body(-0.5)))


def state(g: Builder) -> Value:
    """One that is replaced, a history, or a cache."""
    x = g.pick(1, 2, 3, 4)
    dynamic = [axis for axis, dim in enumerate(x.dims) if not isinstance(dim, int)]
    require(g.has_state and len(dynamic) <= 1)
    if not dynamic and g.chance(0.5):
        held = g.input(x.dims, role="state")
        result = following = activate(g, g.op(g.one_of("Add", "Sub", "Mul"), held, x))
        if g.chance(0.4):
            result = g.op("Add", held, partner(g, x))
    else:
        axis = dynamic[0] if dynamic else g.between(0, x.rank - 1)
        is_cache = g.chance(0.4)
        past = tuple(sum(size_in(x.dims[axis], i) for i in range(n)) for n in range(g.data_sets))
        length = g.between(2, 9)
        held = g.input(replaced(x.dims, axis, past if is_cache else length), role="state")
        require(not is_cache or past[-1] > 0)
        result = following = g.op("Concat", held, x, axis=axis)
        if not is_cache:
            following = g.op("Slice", result, starts=[-length], ends=[TO_END], axes=[axis])
    g.next_values[held.name] = following.name
    return result


RECIPES: Recipes = {
    transpose: 6,
    reshape: 6,
    change_rank: 3,
    slice_axes: 5,
    cut_by_value: 6,
    split: 2,
    concat: 4,
    repeat: 2,
    pad: 3,
    move_blocks: 2,
    gather: 4,
    scatter: 1.5,
    triangle: 1,
    from_shape: 1.5,
    branch: 0.3,
    state: 4,
}
