"""Building small ONNX graphs, and running them in onnxruntime."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

FEATURES = 4
ML_OPERATORS = {"ArrayFeatureExtractor", "Imputer", "LinearClassifier", "Normalizer", "Scaler"}
ML_OPERATORS |= {"SVMClassifier", "TreeEnsembleClassifier", "ZipMap"}
ML_OPERATORS |= {"LinearRegressor", "SVMRegressor", "TreeEnsembleRegressor"}


class Graph:
    """`graph.Relu(x)` adds a node and returns its output's name. Arrays and numbers become initializers."""

    def __init__(self, shape=("N", FEATURES), opset=17):
        self.inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)]
        self.nodes, self.constants, self.opset = [], [], opset
        self.rng = np.random.default_rng(0)

    def random(self, *shape):
        return self.rng.normal(size=shape).astype(np.float32)

    def floats(self, count):
        return self.random(count).tolist()

    def dense(self, x, inputs, outputs):
        return self.Gemm(x, self.random(outputs, inputs), self.random(outputs), transB=1)

    def network(self, outputs, x="x"):
        return self.dense(self.Relu(self.dense(x, FEATURES, 6)), 6, outputs)

    def _name(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        name = f"constant{len(self.constants)}"
        self.constants.append(
            numpy_helper.from_array(array.astype("f4") if array.dtype == "f8" else array, name)
        )
        return name

    def __getattr__(self, operator):
        def add(*inputs, outputs=1, **attributes):
            names = [f"value{len(self.nodes)}_{index}" for index in range(outputs)]
            domain = "ai.onnx.ml" if operator in ML_OPERATORS else ""
            given = [self._name(value) for value in inputs]
            self.nodes.append(helper.make_node(operator, given, names, domain=domain, **attributes))
            return names[0] if outputs == 1 else names

        return add

    def save(self, path, outputs, **options):
        names = [outputs] if isinstance(outputs, str) else outputs
        graph = helper.make_graph(self.nodes, "test", self.inputs, [], self.constants)
        graph.output.extend(map(helper.make_empty_tensor_value_info, names))
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("ai.onnx.ml", 2)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        onnx.save(onnx.shape_inference.infer_shapes(model), path, **options)
        return path


def run_rows(path, rows):
    """For each of the model's outputs, its value for each row, run as a batch of its own."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(path, options)
    entry = session.get_inputs()[0]
    shape = [size if isinstance(size, int) else 1 for size in entry.shape]
    shape = shape if np.prod(shape) == rows.shape[1] else [1, -1]
    return list(zip(*(session.run(None, {entry.name: row.reshape(shape)}) for row in rows), strict=True))


def random_rows(count, features=FEATURES):
    return np.random.default_rng(1).normal(0, 3, (count, features)).astype(np.float32)
