"""Importing a dense network, a linear model or trees from ONNX.

The graph is followed once, for a batch of one row, with each tensor held as a function of the input.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ....common.errors import InputError, MissingToolError
from ....common.limits import MAX_COLUMNS, check_limit, check_weights
from ....common.text import listed, quoted
from ....datasets.table import TaskName
from ...model import FloatModel
from ..task_choice import NO_DETECTORS, with_task
from ..weights import reading
from . import body, heads, regressors, trees
from .outputs import to_model
from .values import Affine, UnsupportedError, Value

OPERATORS = {**body.OPERATORS, **heads.OPERATORS, **regressors.OPERATORS, **trees.OPERATORS}
CONSTANT_OPERATORS = ("Constant", "Sqrt", "Reciprocal", "Pow", "ConstantOfShape")
"""Operators that are accepted only where every input is a constant, as in a normalisation's deviation."""
_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_LABEL_TYPES = (6, 7, 8, 9)  # TensorProto's INT32, INT64, STRING and BOOL


def import_onnx(path: str | PathLike[str], *, task: TaskName | None = None) -> FloatModel:
    """Returns the model in an ONNX file. Its features are x1, x2, ..., unless each is an input of its own.

    A network that ends in one bare number is a classifier of two classes, unless `task` is "regression".
    """
    model = read_onnx(Path(path))
    with reading(Path(path)):
        return with_task(model, task)


def read_onnx(path: Path) -> FloatModel:
    """Returns the model in an ONNX file, for `with_task` to settle."""
    try:
        import onnx  # noqa: F401
    except ImportError as error:
        raise MissingToolError("importing ONNX needs the onnx package: pip install onnx") from error
    with reading(path), np.errstate(all="ignore"):  # what overflows is refused when it becomes a layer
        model = _load(path)
        features, outputs = _follow(model)
        return to_model(outputs, features, model)


def _load(path: Path) -> Any:
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
    from onnx.inliner import inline_local_functions

    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise InputError("it is not an ONNX model, or it is damaged") from error
    if not model.graph.node or not model.graph.output:
        raise InputError("it is empty or not an ONNX model")
    check_weights(max((prod(tensor.dims) for tensor in model.graph.initializer), default=0))
    try:
        onnx.load_external_data_for_model(model, str(path.resolve().parent))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"its external weights must lie beside it, whole: {error}") from error
    return inline_local_functions(model) if model.functions else model


def _follow(model: Any) -> tuple[list[str] | None, dict[str, Value]]:
    """Returns the features' names if each is an input of its own, and what each output stands for."""
    from onnx.numpy_helper import to_array

    graph = model.graph
    opsets = {entry.domain.removesuffix("ai.onnx"): entry.version for entry in model.opset_import}
    try:
        values: dict[str, Any] = {tensor.name: to_array(tensor) for tensor in graph.initializer}
    except (TypeError, ValueError, KeyError) as error:
        raise InputError(f"its weights are damaged ({error})") from error
    nodes = _needed(graph)
    _refuse_detector(model, nodes)
    _refuse_unknown(nodes)
    # Before IR version 4, weights were listed as inputs too.
    entries = [entry for entry in graph.input if entry.name not in values]
    batch = _add_inputs(entries, nodes, values)
    named = len(entries) > 1 and all(values[entry.name].size == 1 for entry in entries)

    def enter(node: Any) -> None:
        name = f"the operator {node.op_type}" + (f" ({quoted(node.name)})" if node.name else "")
        try:
            inputs = [values[each] if each else None for each in node.input]
            if node.op_type == "Reshape" and not isinstance(inputs[0], np.ndarray):
                inputs[1] = _for_one_row(inputs[1], batch, prod(values[node.input[0]].shape))
            values.update(zip(node.output, _apply(node, inputs, opsets), strict=False))
        except UnsupportedError as error:
            raise InputError(f"{name} {error}") from error
        except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{name} has inputs or attributes that do not fit: {error}") from error

    for node in nodes:
        enter(node)
    for node in graph.node:  # what only the other outputs need, such as the probabilities beside a label
        if not values.keys() >= set(node.output[:1]):
            with suppress(InputError):
                enter(node)
    outputs = {output.name: values[output.name] for output in graph.output if output.name in values}
    return [entry.name for entry in entries] if named else None, outputs


def _needed(graph: Any) -> list[Any]:
    """Returns the nodes on which the label depends or, in a graph that gives none, any output."""
    labels = {output.name for output in graph.output if output.type.tensor_type.elem_type in _LABEL_TYPES}
    wanted = labels or {output.name for output in graph.output}
    nodes = []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            nodes.append(node)
    return nodes[::-1]


def _is_known(node: Any) -> bool:
    return node.domain in _DOMAINS and node.op_type in (*OPERATORS, *CONSTANT_OPERATORS)


def _refuse_detector(model: Any, nodes: Sequence[Any]) -> None:
    """Refuses an outlier detector, which skl2onnx ends with the sign of its scores."""
    is_scored = model.producer_name == "skl2onnx" and "scores" in (each.name for each in model.graph.output)
    if is_scored and any(node.op_type in ("Sign", "Less") for node in nodes):
        raise InputError(NO_DETECTORS)


def _refuse_unknown(nodes: Sequence[Any]) -> None:
    unknown = dict.fromkeys(
        node.op_type if node.domain in _DOMAINS else f"{node.domain}.{node.op_type}"
        for node in nodes
        if not _is_known(node)
    )
    # What follows an SVM of many classes is its voting, and the SVM's own refusal says more.
    svms = (node for node in nodes if node.op_type == "SVMClassifier")
    voting = any(len(_attributes(node).get("rho", ())) > 1 for node in svms)
    if unknown and not voting:
        raise InputError(
            f"it uses {listed(iter(unknown), 20)}, which cannot be imported. "
            "Only linear models, trees, and dense networks with Relu, LeakyRelu, PRelu, Clip, Tanh or "
            "Sigmoid can"
        )


def _attributes(node: Any) -> dict[str, Any]:
    from onnx.helper import get_attribute_value

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(item) for item in value] if value and isinstance(value[0], bytes) else value
        return value.decode() if isinstance(value, bytes) else value

    try:
        return {attribute.name: plain(get_attribute_value(attribute)) for attribute in node.attribute}
    except UnicodeDecodeError as error:
        raise InputError(f"the text {error.object[:60]!r} is not UTF-8, as ONNX requires") from error


def _add_inputs(entries: Sequence[Any], nodes: Sequence[Any], values: dict[str, Any]) -> int:
    """Enters the graph's inputs, side by side, in `values`. Returns the batch size of the export."""
    shapes = {}
    batch = 1
    for entry in entries:
        # 0 stands for a size that is left open.
        shape = [max(0, dimension.dim_value) for dimension in entry.type.tensor_type.shape.dim] or [0, 0]
        users = [node for node in nodes if entry.name in node.input]
        in_columns = len(shape) == 2 and any(_takes_columns(node, entry.name) for node in users)
        # Beside other inputs, a vector is one column of a batch; alone, it is one row.
        if len(shape) > 1 or shape == [0] or len(entries) > 1:
            axis = 1 if in_columns else 0
            batch, shape[axis] = shape[axis] or 1, 1
        if shape.count(0) == 1 and len(shape) == 2:
            shape[shape.index(0)] = _width_from_weights(entry.name, nodes, values)
        if 0 in shape:
            raise InputError(f"its input {quoted(entry.name)} has no fixed number of features")
        shapes[entry.name] = tuple(shape)
    total = sum(map(prod, shapes.values()))
    check_limit("features", total, MAX_COLUMNS)
    row, start = Affine.after((), (total,)), 0
    for name, dimensions in shapes.items():
        values[name] = row.take(start + np.arange(prod(dimensions)).reshape(dimensions))
        start += prod(dimensions)
    return batch


def _takes_columns(node: Any, name: str) -> bool:
    """Returns whether `node` finds each row of a batch in a column of the tensor called `name`."""
    if node.op_type not in ("Gemm", "MatMul"):
        return False
    if node.input[0] == name:
        return bool(_attributes(node).get("transA"))
    return not _attributes(node).get("transB")


def _width_from_weights(name: str, nodes: Sequence[Any], values: Mapping[str, Any]) -> int:
    """Returns the number of features that the first layer implies, or 0."""
    for node in nodes:
        if node.input[:1] != [name]:
            continue
        attributes = _attributes(node)
        if node.op_type in ("Gemm", "MatMul") and np.ndim(values.get(node.input[1], 0)) == 2:
            return int(values[node.input[1]].shape[bool(attributes.get("transB"))])
        if node.op_type in ("LinearClassifier", "LinearRegressor") and attributes.get("intercepts"):
            return len(attributes.get("coefficients", ())) // len(attributes["intercepts"])
        if node.op_type in ("Cast", "Identity", "Scaler", "Add", "Sub", "Mul", "Div", "BatchNormalization"):
            name = node.output[0]
    return 0


def _for_one_row(shape: Any, batch: int, size: int) -> Any:
    """Returns a Reshape's target for one row, if the batch size of the export is written into it."""
    if not isinstance(shape, np.ndarray) or batch == 1 or shape[0] != batch or prod(shape.tolist()) == size:
        return shape
    return np.array([1, *shape[1:]], dtype=np.int64)


def _apply(node: Any, inputs: list[Any], opsets: Mapping[str, int]) -> Sequence[Value]:
    evaluate = partial(_evaluate, node, opsets)
    if not _is_known(node):
        raise UnsupportedError("cannot be imported")
    if all(value is None or isinstance(value, np.ndarray) for value in inputs):
        return evaluate(inputs)
    if node.op_type in CONSTANT_OPERATORS:
        raise UnsupportedError("is not linear, and can only be imported where it is applied to constants")
    result = OPERATORS[node.op_type](body.OnnxNode(inputs, _attributes(node), opsets.get("", 1), evaluate))
    return result if isinstance(result, tuple) else [result]


def _evaluate(node: Any, opsets: Mapping[str, int], inputs: Sequence[Any]) -> list[np.ndarray]:
    from onnx import helper
    from onnx.reference import ReferenceEvaluator

    feeds = {name: value for name, value in zip(node.input, inputs, strict=True) if name}
    given, wanted = (list(map(helper.make_empty_tensor_value_info, each)) for each in (feeds, node.output))
    # Given a lone node, the evaluator would ignore `opsets`.
    evaluator = ReferenceEvaluator(helper.make_graph([node], "node", given, wanted), opsets=dict(opsets))
    return [np.asarray(result) for result in evaluator.run(None, feeds)]
