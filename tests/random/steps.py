"""One node at a time on ONNX Runtime, with an estimate of how far correct implementations may differ.

Each value carries a bound on its error. A node runs three times: on its operands, and on them moved by their
errors one way and the other. If that flips a comparison or an index, or moves a result by more than a fifth
of the tolerance, the node is rejected. So a model that is kept has one right answer.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime
from onnx import helper

Array = npt.NDArray[Any]

LARGEST_ERROR = 2e-5  # Of a value's largest element. The driver allows 1e-4.
LARGEST_VALUE = 1e4
ROUNDING = 4e-7
WINOGRAD_ROUNDING = 4e-6

# These only move, choose or compare elements.
EXACT = set(
    """Abs And ArgMax ArgMin Cast CastLike Ceil Clip Concat ConstantOfShape DepthToSpace Dropout Equal Expand
    Flatten Floor Gather GatherElements GatherND GlobalMaxPool Greater GreaterOrEqual Identity IsInf IsNaN
    Less LessOrEqual Max MaxPool Min Neg Not Or Pad ReduceMax ReduceMin Relu Reshape Round Shape Sign Size
    Slice SpaceToDepth Split Squeeze ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Where Xor""".split()  # noqa: SIM905
)

# ONNX Runtime is no guide to what these make of a NaN or an infinity, so the reference judges alone.
# docs/testing.md says why, for each.
PEER_NEEDS_FINITE = {"ArgMax", "ArgMin", "GlobalMaxPool", "MaxPool", "ReduceMax", "ReduceMin", "TopK"}
PEER_NEEDS_FINITE |= {"Attention", "Clip", "GRU", "LRN", "LSTM", "Resize", "RNN", "Upsample"}

np.seterr(over="ignore")
onnxruntime.set_default_logger_severity(4)


class RejectedError(Exception):
    """The node is invalid, or has no one right answer on this data."""


def require(condition: object) -> None:
    if not condition:
        raise RejectedError


@dataclass
class Sample:
    """A value in one data set."""

    array: Array
    error: float = 0
    peer_knows: bool = True


def largest(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)].astype(np.float64)).max(initial=0))


def is_real(array: Array) -> bool:
    return bool(array.dtype == np.float32)


def port(name: str, array: Array, shape: list[int | str] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


def model_of(graph: onnx.GraphProto, opset: int) -> onnx.ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def distance(result: Array, moved: Array) -> float:
    require(result.shape == moved.shape)
    if not is_real(result):
        require(np.array_equal(result, moved))
        return 0
    finite = np.isfinite(result)
    require(np.array_equal(result[~finite], moved[~finite], equal_nan=True))
    require(np.isfinite(moved[finite]).all())
    return largest(result[finite] - moved[finite])


@dataclass
class Step:
    node: onnx.NodeProto
    opset: int
    settings: set[str]  # Operands such as scales and pads, which every implementation takes as they are.
    session: Any = field(default=None, repr=False)

    @property
    def operands(self) -> list[str]:
        return list(dict.fromkeys(name for name in self.node.input if name))

    def run(self, feed: dict[str, Array]) -> list[Array]:
        try:
            if self.session is None:
                inputs = [port(name, array) for name, array in feed.items()]
                outputs = [onnx.ValueInfoProto(name=name) for name in self.node.output]
                model = model_of(helper.make_graph([self.node], "step", inputs, outputs), self.opset)
                options = onnxruntime.SessionOptions()
                options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
                options.intra_op_num_threads = 1
                self.session = onnxruntime.InferenceSession(model.SerializeToString(), options)
            results: list[Array] = self.session.run(None, feed)
        except Exception as error:
            raise RejectedError from error
        return results

    def evaluate(self, operands: dict[str, Sample]) -> list[Sample]:
        feed = {name: sample.array for name, sample in operands.items()}
        results = self.run(feed)
        op = self.node.op_type
        rounding = 0 if op in EXACT else ROUNDING
        random = np.random.default_rng(0)
        moves = {}
        for name, sample in operands.items():
            if is_real(sample.array) and name not in self.settings and (rounding or sample.error):
                size = sample.error + rounding * np.abs(np.nan_to_num(sample.array, posinf=0, neginf=0))
                unit = random.uniform(-0.5, 0.5, sample.array.shape)
                moves[name] = size * (unit + np.copysign(0.5, unit))
        errors = [0.0] * len(results)
        for sign in (1, -1) if moves else ():
            moved = {name: np.asarray(feed[name] + sign * move, np.float32) for name, move in moves.items()}
            for i, other in enumerate(self.run(feed | moved)):
                errors[i] = max(errors[i], distance(results[i], other))

        finite = all(np.isfinite(array).all() for array in feed.values())
        known = all(sample.peer_knows for sample in operands.values())
        known = known and (finite or op not in PEER_NEEDS_FINITE)
        samples = []
        for result, error in zip(results, errors, strict=True):
            scale = largest(result)
            if is_real(result) and np.isfinite(result).any():
                error += (WINOGRAD_ROUNDING if op == "Conv" else rounding) * max(scale, 0.25)
            require(error <= LARGEST_ERROR * scale and (scale <= LARGEST_VALUE or op in EXACT))
            samples.append(Sample(result, error, known))
        return samples
