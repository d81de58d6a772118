"""One model, written by hand, that puts NaN, the infinities and zero through each op that computes."""

import itertools

import numpy as np
from builder import Builder, Value
from generate import Case

SPECIALS = [np.nan, np.inf, -np.inf, 0]

UNARY = """Abs Ceil Celu Cos Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log Mish Neg
Reciprocal Relu Round Selu Sigmoid Sign Sin Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu"""
BINARY = "Add Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mul Pow PRelu Sub Sum"
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"


def special_values() -> Case:
    g = Builder(0)
    g.opset, g.data_sets = 24, 1

    def fixed(elements: object) -> Value:
        array = np.array(elements, np.float32)
        return g.given(array.shape, lambda _shape, _data_set: array)

    pairs = list(itertools.product([*SPECIALS, 1.25, -1.25], [*SPECIALS, 0.7, -0.7]))
    x, y = (fixed(side) for side in zip(*pairs, strict=True))
    rows = fixed([[a, 2.5, b] for a, b in pairs] + [[each] * 3 for each in SPECIALS])
    scale = g.weight([3])
    outputs = [g.op(op, x) for op in UNARY.split()]
    outputs += [g.op(op, x, y) for op in BINARY.split()]
    outputs += [g.op("Reduce" + op, rows, axes=[1]) for op in REDUCTIONS.split()]
    outputs += [g.op(op, rows, axis=1) for op in ("CumSum", "LogSoftmax", "LpNormalization", "Softmax")]
    outputs += [g.op(op, rows, scale) for op in ("LayerNormalization", "MatMul", "RMSNormalization")]
    outputs += [g.op("Gelu", x, approximate="tanh"), g.op("Mod", x, y, fmod=1), g.op("Cast", x, to=9)]
    return Case(g, [value.name for value in outputs], {})
