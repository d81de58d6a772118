"""What one run of a model has to compute and move, for an estimate of its least possible time."""

import math
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnxruntime

Shape = tuple[int, ...]

FLOPS_PER_EXP = 28  # Fourteen fused multiply-adds.
EXP_LIKE = {"Elu", "Erf", "Exp", "Gelu", "LogSoftmax", "Sigmoid", "Softmax", "Tanh"}
ACTIVATIONS_IN_CELL = {"RNN": 1, "GRU": 3, "LSTM": 5}
COUNTED = {"Conv", "ConvTranspose", "Gemm", "MatMul", *EXP_LIKE, *ACTIVATIONS_IN_CELL}


@dataclass
class Demands:
    inputs: dict[str, Shape]
    outputs: dict[str, Shape]
    weights: int
    flops: float


def operations(node: onnx.NodeProto, shapes: dict[str, Shape]) -> float:
    x = shapes[node.input[0]]
    if node.op_type in EXP_LIKE:
        return FLOPS_PER_EXP * math.prod(x)
    w = shapes[node.input[1]]
    if node.op_type in ACTIVATIONS_IN_CELL:
        directions, _, hidden = r = shapes[node.input[2]]
        activations = directions * hidden * ACTIVATIONS_IN_CELL[node.op_type]
        return x[0] * x[1] * (2 * (math.prod(w) + math.prod(r)) + FLOPS_PER_EXP * activations)
    y = shapes[node.output[0]]
    if node.op_type == "Gemm":
        return 2 * math.prod(x) * y[1]
    if node.op_type == "MatMul":
        return 2 * math.prod(y) * x[-1]
    if node.op_type == "ConvTranspose":
        return 2 * math.prod(x) * math.prod(w[1:])
    strided = any(step > 1 for a in node.attribute if a.name == "strides" for step in a.ints)
    suits_winograd = w[2:] == (3, 3) and w[1] > 1 and not strided
    return 2 * math.prod(y) * math.prod(w[1:]) / (4 if suits_winograd else 1)


def demands_of(folder: Path) -> Demands:
    """Shapes come from running the model on its first data set, so that dynamic ones are known too."""
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    constants = [a.t for node in graph.node if node.op_type == "Constant" for a in node.attribute]
    weights = sum(math.prod(tensor.dims) for tensor in [*graph.initializer, *constants])
    feeds = {
        name: onnx.numpy_helper.to_array(onnx.load_tensor(folder / "test_data_set_0" / f"input_{i}.pb"))
        for i, name in enumerate(port.name for port in graph.input if port.name not in shapes)
    }
    inputs = {name: tuple(array.shape) for name, array in feeds.items()}
    shapes |= inputs

    outputs = [port.name for port in graph.output]
    counted = [node for node in graph.node if node.op_type in COUNTED]
    watched = {name for node in counted for name in [*node.input[:3], node.output[0]]} - {
        "",
        *shapes,
        *outputs,
    }
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in watched)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    shapes |= {port.name: tuple(array.shape) for port, array in zip(graph.output, results, strict=True)}
    flops = sum(operations(node, shapes) for node in counted)
    return Demands(inputs, {name: shapes[name] for name in outputs}, weights, flops)
