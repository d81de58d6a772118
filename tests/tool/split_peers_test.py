"""The pieces of `sinter split` pass ONNX's checker, and give the whole model's outputs on ONNX Runtime.

Usage: split_peers_test.py SINTER NODE_TESTS SHARED_DIR
"""

import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper, parser

SINTER, NODE_TESTS, SHARED = (Path(argument) for argument in sys.argv[1:4])
Arrays = dict[str, Any]


def run(model: Path, values: Arrays) -> Arrays:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(model, options)
    results = session.run(None, {port.name: values[port.name] for port in session.get_inputs()})
    return {port.name: result for port, result in zip(session.get_outputs(), results, strict=True)}


def tensors(folder: Path, kind: str, count: int) -> list[onnx.TensorProto]:
    return [onnx.load_tensor(folder / "test_data_set_0" / f"{kind}_{i}.pb") for i in range(count)]


def only(*ops: str) -> dict[str, Any]:
    return {"NPU_supported_ops": ops, "everything": True}


class Split(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.root / "out"

    def split(self, model: Path, config: dict[str, Any]) -> subprocess.CompletedProcess[str]:
        (self.root / "config.json").write_text(json.dumps(config))
        command = [SINTER, "split", model, "--config", self.root / "config.json", "-o", self.out]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def replay(self, model: Path, config: dict[str, Any], inputs: Arrays) -> list[list[str]]:
        """Runs the pieces as the listing says, and gives each one's ops."""
        finished = self.split(model, config)
        self.assertEqual(finished.returncode, 0, finished.stderr)
        values = dict(inputs)
        ops = []
        for line in (self.out / "subgraphs_ios.txt").read_text().splitlines():
            name, _, reads, writes = re.split(": order|--input-name |;--output-name ", line)
            piece = self.out / f"{name}.onnx"
            onnx.checker.check_model(piece, full_check=True)
            results = run(piece, {read: values[read] for read in reads.split(";") if read})
            self.assertEqual(list(results), writes.split(";")[:-1])
            values |= results
            ops.append([node.op_type for node in onnx.load(piece).graph.node])
        for name, expected in run(model, inputs).items():
            np.testing.assert_array_equal(values[name], expected, strict=True)
        return ops

    def saved(self, text: str) -> Path:
        onnx.save(parser.parse_model(text), self.root / "model.onnx")
        return self.root / "model.onnx"

    def test_public_models(self) -> None:
        sample = json.loads((SHARED / "partition/config.json").read_text())
        models = sorted(SHARED.glob("models/*/model.onnx"))
        self.assertIn("yunet_n_320_320", [model.parent.name for model in models])
        for model in models:
            graph = onnx.load(model).graph
            stored = {tensor.name for tensor in graph.initializer}
            names = [port.name for port in graph.input if port.name not in stored]
            arrays = map(numpy_helper.to_array, tensors(model.parent, "input", len(names)))
            inputs = dict(zip(names, arrays, strict=True))
            with self.subTest(model.parent.name):
                pieces = self.replay(model, sample, inputs)
                if model.parent.name.startswith("yunet"):
                    self.assertEqual(len(list(self.out.glob("NPU*.onnx"))), 5)
                self.assertGreater(len(self.replay(model, only("Conv", "Gemm", "Equal", "Add"), inputs)), 1)
                self.assertTrue(all(pieces))

    def test_functions_captures_and_external_data(self) -> None:
        model = parser.parse_model("""
            <ir_version: 10, opset_import: ["": 18, "local": 1], metadata_props: ["author": "me"]>
            g (float[N, 2] x, bool flag) => (float[N, 2] y, float[N, 2] x, float[2] w)
              <float[2] w = {2, 3}, float[2] captured = {5, 7}> {
              k = Constant <value = float[2] {11, 13}> ()
              alias = Identity(w)
              a = Mul(x, alias)
              b = local.Outer <slope = 0.25> (a)
              c = Mul(b, k)
              d = If(flag) <
                then_branch = t () => (float[N, 2] p) <float[2] inner = {17, 19}> { s = Add(a, inner)
                                                                                    p = Add(s, captured) },
                else_branch = e () => (float[N, 2] q) { q = Sub(c, k) }>
              y = Mul(d, w)
            }
            <domain: "local", opset_import: ["local": 1]>
            Outer <slope> (u) => (v) { v = local.Inner <alpha: float = @slope> (u) }
            <domain: "local", opset_import: ["": 18]>
            Inner <alpha> (u) => (v) { v = LeakyRelu <alpha: float = @alpha> (u) }""")
        nodes = model.graph.node
        for tensor in [
            *model.graph.initializer,
            nodes[0].attribute[0].t,
            *nodes[5].attribute[0].g.initializer,
        ]:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
        path = self.root / "model.onnx"
        onnx.save(model, path, save_as_external_data=True, size_threshold=0, convert_attribute=True)
        for flag in (True, False):
            inputs = {"x": np.array([[1, -2]] * 3, np.float32), "flag": np.array(flag)}
            ops = self.replay(path, only("Mul"), inputs)
        self.assertEqual(
            ops, [["Identity", "Mul"], ["Outer"], ["Constant", "Mul"], ["Constant", "If"], ["Mul"], []]
        )
        piece = onnx.load(self.out / "CPUsubgraph0.onnx")
        self.assertEqual((len(piece.functions), piece.metadata_props[0].value), (2, "me"))
        self.assertEqual(piece.graph.input[0].type.tensor_type.shape.dim[0].dim_param, "N")
        self.assertTrue((self.out / "CPUsubgraph1.onnx.data").exists())
        self.assertEqual(
            self.replay(path, only("Mul", "LeakyRelu", "If"), inputs)[0][1:3], ["Identity", "Mul"]
        )

    def test_ops_and_types_that_do_not_import(self) -> None:
        model = self.saved("""
            <ir_version: 9, opset_import: ["": 19]>
            g (float[2, 3] x) => (float16[?, 2] y) <int8[3, 2] q = {1, 2, 3, 4, 5, 6}, float scale = {0.5}> {
              w = DequantizeLinear(q, scale)
              a = Atan(x)
              b = QuantizeLinear(a, scale)
              c = DequantizeLinear(b, scale)
              d = MatMul(c, w)
              e = NonZero(d)
              f = Transpose(e)
              h = Cast <to = 10> (f)
              y = Transpose <perm = [0, 1]> (h)
            }""")
        inputs = {"x": np.arange(6, dtype=np.float32).reshape(2, 3)}
        ops = self.replay(model, only("DequantizeLinear", "MatMul", "Transpose"), inputs)
        self.assertEqual(
            ops[:2], [["Atan", "QuantizeLinear"], ["DequantizeLinear", "DequantizeLinear", "MatMul"]]
        )

    def test_inferred_types_are_those_of_onnx_node_tests(self) -> None:
        # Training, text and optional values are left to the file's own declarations.
        other = "expanded|adagrad|adam|momentum|nllloss|sce_|training_mode|strnormalizer|tfidf|optional"
        folders = [folder for folder in sorted(NODE_TESTS.iterdir()) if not re.search(other, folder.name)]
        self.assertGreater(len(folders), 500)
        for folder in folders:
            model = onnx.load(folder / "model.onnx")
            if not all(port.type.HasField("tensor_type") for port in model.graph.output):
                continue
            for port in model.graph.output:
                port.ClearField("type")
            onnx.save(model, self.root / "model.onnx")
            with self.subTest(folder.name):
                finished = self.split(self.root / "model.onnx", {})
                self.assertEqual(finished.returncode, 0, finished.stderr)
                ports = onnx.load(self.out / "CPUsubgraph0.onnx").graph.output
                for port, truth in zip(ports, tensors(folder, "output", len(ports)), strict=True):
                    inferred = port.type.tensor_type
                    if "BFLOAT16" not in folder.name:  # Old releases store those as uint16.
                        self.assertEqual(inferred.elem_type, truth.data_type)
                    if inferred.HasField("shape") or "einsum" not in folder.name:
                        for dim, extent in zip(inferred.shape.dim, truth.dims, strict=True):
                            self.assertEqual(dim.dim_value if dim.HasField("dim_value") else extent, extent)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
