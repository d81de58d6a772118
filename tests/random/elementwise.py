"""Recipes for elementwise ops and reductions. A recipe adds a few nodes, and gives what others may read."""

from collections.abc import Sequence

import numpy as np
from builder import Builder, Dim, Recipes, Type, Value, least, static
from steps import require

POWERS: list[Type] = [np.float32, np.int64]


def scalar(g: Builder, number: float, element: Type = np.float32) -> Value:
    return g.constant(number, element)


def broadcastable(g: Builder, dims: Sequence[Dim], grow: bool = True) -> list[Dim]:
    if g.chance(0.25):  # Another symbol, which is 1 in some data set and equal in the others.
        once = g.between(0, g.data_sets - 1)
        dims = [
            dim if isinstance(dim, int) or not grow else (*dim[:once], 1, *dim[once + 1 :]) for dim in dims
        ]
    if g.chance(0.35):
        return list(dims)
    kept = [1 if g.chance(0.35) else g.dim(0.1) if dim == 1 and grow else dim for dim in dims]
    return [g.dim(0), *kept] if grow and len(dims) < 5 and g.chance(0.1) else kept[g.between(0, len(kept)) :]


def partner(g: Builder, x: Value, element: Type | None = None) -> Value:
    element = element or x.type
    if g.chance(0.2) and element is not np.bool_:
        return scalar(g, g.one_of(0, 1, 1, -1, 2, 3, 0.5, -1.25), element)
    fitting = [value for value in g.pool if value.type is element and value is not x and fits(value, x)]
    if fitting and g.chance(0.7):
        return g.one_of(*fitting)
    return g.tensor(broadcastable(g, x.dims), element)


def fits(a: Value, b: Value) -> bool:
    return all(m == n or 1 in (m, n) for m, n in zip(a.dims[::-1], b.dims[::-1], strict=False))


def positive(g: Builder, x: Value) -> Value:
    size = g.op("Abs", x) if g.chance(0.5) else g.op("Mul", x, x)
    return g.op("Add", size, scalar(g, 1, x.type))


def number(g: Builder) -> Value:
    x = g.pick(element=None)
    return g.op("Cast", x, to=g.one_of(1, 6, 7)) if x.type is np.bool_ else x


def activate(g: Builder, x: Value) -> Value:
    alpha = g.one_of(None, 0.25, 1.5)
    match g.one_of(*["plain"] * 6, "alpha", "alpha", "gelu", "clip", "prelu", "gated", "spelled_gelu"):
        case "plain":
            ops = "Relu Relu Relu Sigmoid Tanh Erf HardSwish Mish Softplus Softsign Sin Cos Exp Neg Abs"
            return g.op(g.one_of(*ops.split()), x)
        case "alpha":
            ops = "Celu Elu HardSigmoid LeakyRelu Selu Swish ThresholdedRelu"
            return g.op(g.one_of(*ops.split()), x, alpha=alpha)
        case "gelu":
            return g.op("Gelu", x, approximate=g.one_of("none", "tanh"))
        case "clip":
            return g.op("Clip", x, min=g.one_of(None, 0.0, -0.5), max=g.one_of(None, 6.0, 0.75))
        case "prelu":
            return g.op("PRelu", x, g.tensor(broadcastable(g, x.dims, grow=False)))
        case "gated":
            return g.op("Mul", x, g.op("Sigmoid", x))
    erf = g.op("Erf", g.op("Div", x, scalar(g, 2**0.5)))
    return g.op("Mul", g.op("Mul", x, g.op("Add", erf, scalar(g, 1))), scalar(g, 0.5))


def activation(g: Builder) -> Value:
    return activate(g, g.pick())


def partial_function(g: Builder) -> Value:
    x = g.pick()
    op = g.one_of("Sqrt", "Log", "Reciprocal", "Tan", "Pow", "Pow")
    if op == "Tan":
        return g.op(op, g.op("Tanh", x))
    base = x if g.has_specials and g.chance(0.5) else positive(g, x)
    if op != "Pow":
        return g.op(op, base)
    if g.chance(0.5):
        return g.op(op, x, scalar(g, g.one_of(0, 1, 2, 2, 3, 4), g.one_of(*POWERS)))
    return g.op(op, base, scalar(g, g.one_of(0.5, -0.5, -1, 1.5)) if g.chance(0.7) else partner(g, x))


def arithmetic(g: Builder) -> Value:
    x = number(g)
    operands = g.random.sample([x, partner(g, x)], 2)
    op = g.one_of(*["Add", "Mul"] * 4, "Sub", "Sub", "Div", "Div", "Max", "Min", "Sum", "Mean", "Mod")
    if op in ("Max", "Min", "Sum", "Mean") and g.chance(0.4):
        operands.append(partner(g, x))
    if op in ("Div", "Mod"):
        divisor = scalar(g, g.one_of(2, 3, -4), x.type) if g.chance(0.4) else positive(g, operands[1])
        operands = [x, g.op("Neg", divisor) if g.chance(0.2) else divisor]
    if op == "Mod":
        return g.op(op, *operands, fmod=int(x.type is np.float32 or g.chance(0.3)))
    return g.op(op, *operands)


def stepped(g: Builder) -> Value:
    x = g.pick(element=None)
    op = g.one_of("Floor", "Ceil", "Round", "Sign", "Cast", "Cast", "CastLike", "Identity", "Dropout")
    require(x.is_finite or not op.startswith("Cast"))  # ONNX leaves such integers undefined.
    if op == "Cast":
        return g.op(op, x, to=g.one_of(1, 1, 6, 7, 9))
    return g.op(op, x, g.pick(element=None)) if op == "CastLike" else g.op(op, x)


def condition(g: Builder, x: Value) -> Value:
    if g.has_specials and g.chance(0.5):
        return g.op("IsNaN", x) if g.chance(0.5) else g.op("IsInf", x, detect_negative=g.between(0, 1))
    if g.chance(0.25):
        return partner(g, x, np.bool_)
    return g.op(g.one_of("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"), x, partner(g, x))


def choice(g: Builder) -> list[Value]:
    x = number(g)
    mask = condition(g, x)
    if g.chance(0.4):
        op = g.one_of("And", "Or", "Xor", "Not")
        mask = g.op(op, mask) if op == "Not" else g.op(op, mask, condition(g, x))
    chosen = g.op("Where", mask, *g.random.sample([x, partner(g, x)], 2))
    return [mask, chosen] if g.chance(0.3) else [chosen]


def reduction(g: Builder) -> Value:
    x = number(g)
    op = "Reduce" + g.one_of(*"Sum Sum Mean Mean Max Max Min Prod L1 L2 LogSum LogSumExp SumSquare".split())  # noqa: SIM905
    require(x.type is np.float32 or op in ("ReduceSum", "ReduceMax", "ReduceMin", "ReduceL1"))
    axes = [x.rank - 1] if g.chance(0.4) and x.rank else g.some_of(range(x.rank))
    require(op in ("ReduceSum", "ReduceL1") or all(least(x.dims[axis]) > 0 for axis in axes))
    keeps = g.chance(0.6)
    operand = positive(g, x) if op == "ReduceLogSum" else x
    # ONNX Runtime ignores a negative axis of an empty tensor.
    named = axes if g.has_empties else [g.signed(axis, x.rank) for axis in axes]
    reduced = g.op(op, operand, axes=named, keepdims=int(keeps))
    return g.op(g.one_of("Sub", "Mul", "Add"), x, reduced) if keeps and g.chance(0.5) else reduced


def ranking(g: Builder) -> list[Value]:
    x = number(g)
    axis = g.between(0, x.rank - 1)
    require(least(x.dims[axis]) > 0)
    if g.chance(0.5):
        last = g.one_of(None, 1)
        op = g.one_of("ArgMax", "ArgMin")
        return [g.op(op, x, axis=axis, keepdims=g.between(0, 1), select_last_index=last)]
    k = g.between(1, least(x.dims[axis]))
    return g.ops("TopK", 2, x, K=[k], axis=g.signed(axis, x.rank), largest=g.one_of(None, 0))[::-1]


def running_sum(g: Builder) -> Value:
    x = number(g)
    axis = g.signed(g.between(0, x.rank - 1), x.rank)
    return g.op("CumSum", x, axis=axis, exclusive=g.between(0, 1), reverse=g.between(0, 1))


def softmax(g: Builder) -> Value:
    x = g.pick()
    axis = g.signed(g.one_of(max(x.rank - 1, 0), g.between(0, x.rank - 1)), x.rank)
    op = g.one_of("Softmax", "Softmax", "LogSoftmax", "LpNormalization")
    return g.op(op, x, axis=axis, p=g.between(1, 2) if op == "LpNormalization" else None)


def layer_norm(g: Builder) -> Value:
    x = g.pick(1, 2, 3, 4)
    axis = x.rank - 1 if g.chance(0.7) else g.between(0, x.rank - 1)
    shape = [static(dim) for dim in x.dims[axis:]]
    match g.one_of("layer", "rms", "spelled"):
        case "layer":
            shift = g.weight(shape) if g.chance(0.7) else None
            return g.op("LayerNormalization", x, g.weight(shape), shift, axis=g.signed(axis, x.rank))
        case "rms":
            return g.op("RMSNormalization", x, g.weight(shape), axis=axis, epsilon=g.one_of(None, 0.01))
    axes = list(range(axis, x.rank))
    require(0 not in shape)
    centred = g.op("Sub", x, g.op("ReduceMean", x, axes=axes))
    variance = g.op("ReduceMean", g.op("Pow", centred, scalar(g, 2)), axes=axes)
    return g.op("Div", centred, g.op("Sqrt", g.op("Add", variance, scalar(g, 1e-5))))


RECIPES: Recipes = {
    activation: 9,
    arithmetic: 12,
    partial_function: 3,
    stepped: 3,
    choice: 4,
    reduction: 7,
    ranking: 2,
    running_sum: 1,
    softmax: 3,
    layer_norm: 3,
}
