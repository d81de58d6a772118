"""Recipes for products, attention, convolutions, pools, resizing and recurrent layers."""

import math
from typing import Any

import numpy as np
from builder import Builder, Dim, Recipes, Value, least, size_in, static
from elementwise import activate, broadcastable, scalar
from steps import Array, require


def dense(g: Builder, x: Value, outputs: int) -> Value:
    depth = static(x.dims[-1])
    if g.chance(0.25):
        y = g.op("MatMul", x, g.op("Transpose", g.weight([outputs, depth], depth)))
    else:
        y = g.op("MatMul", x, g.weight([depth, outputs], depth))
    return g.op("Add", y, g.weight([outputs])) if g.chance(0.6) else y


def layer(g: Builder) -> list[Value]:
    x = g.pick(1, 2, 3, 4)
    outputs = g.extent(0.7)
    y = dense(g, x, outputs)
    match g.one_of("plain", "active", "gated", "siblings"):
        case "active":
            return [activate(g, y)]
        case "gated":
            return [g.op("Mul", activate(g, y), dense(g, x, outputs))]
        case "siblings":
            return [y, dense(g, x, g.one_of(outputs, g.extent()))]
    return [y]


def product(g: Builder) -> Value:
    x = g.pick(1, 2, 3, 4)
    batch = broadcastable(g, x.dims[:-2])
    vector = g.chance(0.1)
    if g.chance(0.15) and x.rank > 1:
        return g.op("MatMul", x, g.op("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2]))
    if g.chance(0.6):
        return g.op("MatMul", x, g.tensor([x.dims[-1]] if vector else [*batch, x.dims[-1], g.dim(0.5)]))
    depth = x.dims[max(x.rank - 2, 0)]
    return g.op("MatMul", g.tensor([depth] if vector else [*batch, g.dim(0.5), depth]), x)


def gemm(g: Builder) -> Value:
    x = g.pick(2)
    turn_a, turn_b = g.between(0, 1), g.between(0, 1)
    rows, depth, columns = x.dims[turn_a], x.dims[1 - turn_a], g.dim(0.6)
    other = g.tensor([columns, depth] if turn_b else [depth, columns])
    bias = g.tensor(broadcastable(g, [rows, columns], grow=False)) if g.chance(0.7) else None
    alpha, beta = g.one_of(None, 0.5, -2.0), g.one_of(None, 0.25)
    return g.op("Gemm", x, other, bias, transA=turn_a, transB=turn_b, alpha=alpha, beta=beta)


def attention(g: Builder) -> Value:
    q = g.pick(4)
    batch, heads, queries, depth = q.dims[0], static(q.dims[1]), q.dims[2], static(q.dims[3])
    keys = g.one_of(queries, g.dim(0.5))
    require(min(least(dim) for dim in [*q.dims, keys]) > 0)
    is_spelled = g.opset < 23 or g.chance(0.5)
    shared = heads if is_spelled else g.one_of(*(n for n in range(1, heads + 1) if heads % n == 0))
    k = g.tensor([batch, shared, keys, depth])
    v = g.tensor([batch, shared, keys, g.one_of(depth, g.extent())])
    mask_dims = [*g.one_of([], [batch, 1], [batch, heads]), queries, keys]

    def visible(shape: list[int], _data_set: int) -> Array:
        mask = g.noise(shape, np.bool_)
        mask[..., 0] = True
        return mask

    mask = g.one_of(None, g.given(mask_dims, visible), g.tensor(mask_dims))
    if not is_spelled:
        options = {"scale": g.one_of(None, 0.25), "softcap": g.one_of(None, None, 3.0)}
        return g.op("Attention", q, k, v, mask, is_causal=int(g.chance(0.3)), **options)
    scores = g.op("MatMul", q, g.op("Transpose", k, perm=[0, 1, 3, 2]))
    scores = (
        g.op("Div", scores, scalar(g, depth**0.5)) if g.chance(0.5) else g.op("Mul", scores, scalar(g, 0.2))
    )
    if mask and mask.type is np.bool_:
        scores = g.op("Where", mask, scores, scalar(g, -np.inf))
    elif mask:
        scores = g.op("Add", scores, mask)
    return g.op("MatMul", g.op("Softmax", scores, axis=3), v)


def rotary(g: Builder) -> Value:
    x = g.pick(4)
    pairs = g.between(1, static(x.dims[3]) // 2)
    require(static(x.dims[3]) % 2 == 0)
    static(x.dims[1])
    cos, sin = (g.tensor([x.dims[0], x.dims[2], pairs]) for _ in range(2))
    return g.op("RotaryEmbedding", x, cos, sin, interleaved=g.between(0, 1), rotary_embedding_dim=2 * pairs)


def image(g: Builder) -> Value:
    fitting = [
        v for v in g.pool if v.rank in (3, 4, 5) and v.type is np.float32 and isinstance(v.dims[1], int)
    ]
    if fitting:
        x = fitting[-1] if g.chance(0.7) else g.one_of(*fitting)
    else:
        space = [g.dim(0.5) for _ in range(g.one_of(1, 1, 2, 2, 2, 2, 3))]
        g.pool.append(x := g.input([g.one_of(1, 1, g.dim(0)), g.extent(), *space]))
    require(all(least(dim) > 0 for dim in x.dims[1:]))
    return x


def window(g: Builder, x: Value, dilates: bool = True, is_pool: bool = False) -> dict[str, Any]:
    space = x.dims[2:]
    taps = [g.one_of(1, 2, 3, 3, 3, 4, 5) if len(space) < 3 else g.between(1, 3) for _ in space]
    strides = [g.one_of(1, 1, 1, 2, 2, 3) for _ in space]
    if g.chance(0.15) and all(isinstance(dim, int) for dim in space):
        require(all(stride <= size for stride, size in zip(strides, taps, strict=True)))
        return {"kernel_shape": taps, "strides": strides, "auto_pad": g.one_of("SAME_UPPER", "SAME_LOWER")}
    dilations = [g.one_of(1, 1, 1, 2, 3) if dilates else 1 for _ in space]
    pads = [g.between(0, size - 1 if is_pool else size // 2 + 1) for size in taps * 2]
    for axis, dim in enumerate(space):
        span = (taps[axis] - 1) * dilations[axis] + 1
        require(least(dim) + pads[axis] + pads[axis + len(space)] >= span)
        require(not is_pool or least(dim) >= dilations[axis])  # Or a window could hold only padding.
    return {
        "kernel_shape": taps,
        "strides": strides,
        "pads": pads,
        "dilations": dilations if dilates else None,
    }


def groups_for(g: Builder, channels: int) -> int:
    return g.one_of(1, 1, channels, g.one_of(*(n for n in range(1, channels + 1) if channels % n == 0)))


def convolve(g: Builder, x: Value, outputs: int, group: int, options: dict[str, Any]) -> Value:
    shape = [outputs, static(x.dims[1]) // group, *options["kernel_shape"]]
    if g.chance(0.93):
        filters = g.weight(shape, math.prod(shape[1:]))
    else:
        filters = g.given(shape, lambda sizes, _data_set: g.noise(sizes, np.float32))
    return g.op("Conv", x, filters, g.weight([outputs]) if g.chance(0.7) else None, group=group, **options)


def batch_norm(g: Builder, x: Value) -> Value:
    channels = [static(x.dims[1])]
    statistics = [g.weight(channels) for _ in range(3)]
    return g.op("BatchNormalization", x, *statistics, g.weight(channels, positive=True))


def conv(g: Builder) -> Value:
    x = image(g)
    if g.chance(0.15):
        before, after = ([0, 0, *(g.between(0, 2) for _ in x.dims[2:])] for _ in range(2))
        x = g.op("Pad", x, pads=before + after)
    group = groups_for(g, static(x.dims[1]))
    options = window(g, x) if g.chance(0.8) else {"kernel_shape": [1] * (x.rank - 2)}
    y = convolve(g, x, group * (g.extent(0.6) if group == 1 else g.one_of(1, 1, 1, 2, 3, 8)), group, options)
    y = batch_norm(g, y) if g.chance(0.25) else y
    return activate(g, y) if g.chance(0.4) else y


def conv_transpose(g: Builder) -> Value:
    x = image(g)
    channels = static(x.dims[1])
    group = groups_for(g, channels)
    options = window(g, x, is_pool=True)
    extra = [g.between(0, stride - 1) for stride in options["strides"]] if "pads" in options else None
    outputs = g.extent(0.3 if group == 1 else 0)
    filters = g.weight([channels, outputs, *options["kernel_shape"]], channels // group)
    bias = g.weight([outputs * group]) if g.chance(0.5) else None
    return g.op("ConvTranspose", x, filters, bias, group=group, output_padding=extra, **options)


def pool(g: Builder) -> Value | list[Value]:
    x = image(g)
    op = g.one_of("MaxPool", "MaxPool", "AveragePool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
    if op.startswith("Global"):
        return g.op(op, x)
    options = window(g, x, dilates=g.opset >= 19, is_pool=True)
    options["ceil_mode"] = g.one_of(None, None, 1) if "pads" in options and g.opset >= 22 else None
    if op == "AveragePool":
        return g.op(op, x, count_include_pad=g.between(0, 1), **options)
    return g.ops(op, g.one_of(1, 1, 1, 2), x, **options)[::-1]


def channel_norm(g: Builder) -> Value:
    x = image(g)
    channels = static(x.dims[1])
    scale, shift = g.weight([channels]), g.weight([channels])
    match g.one_of("batch", "instance", "group", "local"):
        case "batch":
            return batch_norm(g, x)
        case "instance":
            return g.op("InstanceNormalization", x, scale, shift)
        case "group":
            require(g.opset >= 21)
            return g.op("GroupNormalization", x, scale, shift, num_groups=groups_for(g, channels))
    return g.op("LRN", x, size=g.one_of(1, 3, 5), alpha=0.5, beta=g.one_of(None, 0.5))


def resize(g: Builder) -> Value:
    x = image(g)
    if g.opset == 9:
        scales = [1.0, 1.0, *(g.one_of(1.0, 2.0, 3.0) for _ in x.dims[2:])]
        return g.op("Upsample", x, scales=scales, mode=g.one_of("nearest", "linear"))
    require(g.opset >= 13)
    # With these scales, coordinates are exact or far from a tie.
    scales = [1.0, 1.0, *(g.one_of(1.0, 2.0, 2.0, 4.0, 0.5 if least(dim) > 1 else 2.0) for dim in x.dims[2:])]
    mode = g.one_of("nearest", "linear", "cubic")
    coordinates = g.one_of("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners")
    options: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        require(coordinates != "align_corners")
        options["nearest_mode"] = g.one_of("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    elif g.chance(0.4):
        return g.op("Resize", x, sizes=g.shape([*x.dims[:2], *(g.extent() for _ in x.dims[2:])]), **options)
    return g.op("Resize", x, scales=scales, **options)


def recurrent(g: Builder) -> list[Value]:
    x = g.pick(3)
    steps, batch, depth = x.dims[0], x.dims[1], static(x.dims[2])
    require(min(least(dim) for dim in x.dims) > 0)
    op, gates = g.one_of(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction = g.one_of("forward", "forward", "reverse", "bidirectional")
    ways, hidden = 1 + (direction == "bidirectional"), g.extent()
    operands: list[Value | None] = [x, g.weight([ways, gates * hidden, depth], depth)]
    operands.append(g.weight([ways, gates * hidden, hidden], 2 * hidden))
    operands.append(g.weight([ways, 2 * gates * hidden], 4) if g.chance(0.7) else None)

    def lengths(shape: list[int], data_set: int) -> Array:
        return np.asarray(g.numbers.integers(1, size_in(steps, data_set) + 1, shape), np.int32)

    operands.append(g.given([batch], lengths) if g.chance(0.25) else None)
    dims: list[Dim] = [ways, batch, hidden]
    is_kept = g.has_state and isinstance(batch, int)
    for _ in range(1 + (op == "LSTM")):
        operands.append(g.input(dims, role="state") if is_kept else g.tensor(dims) if g.chance(0.5) else None)
    if op == "LSTM" and g.chance(0.2):
        operands.append(g.weight([ways, 3 * hidden], 4))
    options = {"linear_before_reset": g.between(0, 1)} if op == "GRU" else {}
    results = g.ops(op, 2 + (op == "LSTM"), *operands, hidden_size=hidden, direction=direction, **options)
    for held, following in zip(operands[5:], results[1:], strict=False):
        if held and is_kept:
            g.next_values[held.name] = following.name
    return g.some_of(results)


def finish_layer(g: Builder, made: list[Value], y: Value) -> None:
    twins = [value for value in made if value.dims == y.dims]
    y = g.op("Add", y, g.one_of(*twins)) if twins and g.chance(0.5) else y
    made.append(activate(g, y) if g.chance(0.7) else y)


def deep_convs(g: Builder) -> list[Value]:
    """Layers with enough channels for Winograd's method."""
    g.most_elements = 50_000
    channels = [16, 24, 32, 33, 48, 64, 67, 96]
    space: list[Dim] = [g.between(7, 22), g.between(7, 22)] if g.chance(0.8) else [g.between(60, 160)]
    if g.symbols:
        space[-1] = g.symbols[0]
    require(min(map(least, space)) > 0)
    made = [g.input([g.one_of(1, 1, 1, 2), g.one_of(*channels), *space])]
    for _ in range(g.between(1, 2)):
        x = made[-1]
        dilations = [g.one_of(1, 1, 1, 2, 3) for _ in space]
        pads = dilations * 2 if g.chance(0.6) else [g.between(0, 2 * reach) for reach in dilations * 2]
        for axis, dim in enumerate(x.dims[2:]):
            require(least(dim) + pads[axis] + pads[axis + len(space)] > 2 * dilations[axis])
        options = {"kernel_shape": [3] * len(space), "pads": pads, "dilations": dilations}
        group = g.one_of(1, 1, 1, math.gcd(2, static(x.dims[1])))
        finish_layer(g, made, convolve(g, x, group * g.one_of(*channels), group, options))
    return made[1:]


def wide_convs(g: Builder) -> Value:
    """Layers whose images are large enough to run as a chain."""
    g.most_elements, g.most_products = 1_500_000, 60_000_000
    channels = [32, 33, 37, 40]
    made = [g.input([1, g.one_of(3, 8, *channels), g.between(135, 150), g.between(135, 150)])]
    # A chain needs its channels last, as this layer writes them.
    finish_layer(g, made, convolve(g, made[0], g.one_of(*channels), 1, {"kernel_shape": [1, 1]}))
    for _ in range(g.between(1, 4)):
        x = made[-1]
        depth = static(x.dims[1])
        taps = g.one_of(3, 3, 5)
        pads = [taps // 2 if g.chance(0.7) else g.between(0, taps // 2) for _ in range(4)]
        options = {"kernel_shape": [taps] * 2, "pads": pads, "strides": [g.one_of(1, 1, 1, 2)] * 2}
        match g.one_of("point", "point", "depthwise", "depthwise", "pool", "full"):
            case "point":
                y = convolve(g, x, g.one_of(*channels, 48, 67), 1, {"kernel_shape": [1, 1]})
            case "depthwise":
                y = convolve(g, x, depth, depth, options)
            case "pool":
                y = g.op(g.one_of("MaxPool", "AveragePool"), x, **options)
            case _:
                y = convolve(g, x, g.one_of(*channels), 1, options)
        finish_layer(g, made, y)
    return made[-1]


STACKS: Recipes = {deep_convs: 1, wide_convs: 1}
RECIPES: Recipes = {
    layer: 7,
    product: 5,
    gemm: 2,
    attention: 4,
    rotary: 2,
    conv: 11,
    conv_transpose: 3,
    pool: 6,
    channel_norm: 3,
    resize: 4,
    recurrent: 2,
}
