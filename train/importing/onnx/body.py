"""The ONNX operators of a network's body: linear ones fold together, and an activation ends a layer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from .values import Affine, Label, Scores, UnsupportedError, Value, affine_of, constant_of, joined

_FLOAT_TYPES = (1, 10, 11, 16)  # TensorProto's FLOAT, FLOAT16, DOUBLE and BFLOAT16
_BOOL_TYPE = 9
_FAR_END = 1e30  # Exporters write the largest float32 for the open end of a Clip.
_TRAINING_MODE = "is in training mode; export the model for inference (in PyTorch, after .eval())"


@dataclass(frozen=True)
class OnnxNode:
    inputs: Sequence[Any]
    """A `Value` for each input, or None where an optional one is left out."""
    attributes: Mapping[str, Any]
    opset: int
    evaluate: Callable[[Sequence[Any]], list[np.ndarray]]
    """Returns the operator's outputs for inputs that are all constants."""

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None


Operator = Callable[[OnnxNode], Value | tuple[Value, ...]]


def _transposed(value: Value) -> Value:
    if isinstance(value, np.ndarray):
        return value.T
    affine = affine_of(value)
    return affine.take(affine.positions.T)


def _product(left: Value, right: Value) -> Affine:
    if isinstance(left, np.ndarray):
        affine, matrix = affine_of(right), constant_of(left)
        shape = np.matmul(matrix, np.zeros(affine.shape)).shape
    else:
        affine, matrix = affine_of(left), constant_of(right)
        shape = np.matmul(np.zeros(affine.shape), matrix).shape
        matrix = matrix.T
    matrix = np.atleast_2d(matrix)
    if matrix.ndim != 2 or matrix.shape[1] != affine.size:
        raise UnsupportedError(f"is not a dense layer: it maps {affine.shape} to {shape} for one row")
    return affine.mapped(matrix, shape)


def _gemm(node: OnnxNode) -> Affine:
    left, right = (
        _transposed(value) if node.attributes.get(flag) else value
        for value, flag in zip(node.inputs, ("transA", "transB"), strict=False)
    )
    bias = 0.0 if node.input(2) is None else node.attributes.get("beta", 1.0) * constant_of(node.input(2))
    return _scaled(_product(left, right), node.attributes.get("alpha", 1.0), bias)


def _scaled(value: Value, gain: np.ndarray | float, offset: np.ndarray | float = 0.0) -> Affine:
    before = affine_of(value)
    after = before.scaled(gain, offset)
    if after.size != before.size and before.size > 1:
        raise UnsupportedError("has a constant that differs from row to row of a batch")
    return after


def _sum(left: Value, right: Value, sign: float) -> Affine:
    """Returns `left + sign * right`."""
    if isinstance(right, np.ndarray):
        return _scaled(left, 1.0, sign * constant_of(right))
    if isinstance(left, np.ndarray):
        return _scaled(right, sign, constant_of(left))
    first, second = affine_of(left), affine_of(right)
    both = joined([first, second])
    one, other = map(both.take, np.broadcast_arrays(first.positions, second.positions + first.size))
    return replace(one, weights=one.weights + sign * other.weights, bias=one.bias + sign * other.bias)


def _sub(node: OnnxNode) -> Value:
    left, right = node.inputs
    is_one = isinstance(left, np.ndarray) and (left == 1).all()
    if is_one and isinstance(right, Scores) and right.kind == "sigmoid":
        return Scores(right.affine.scaled(-constant_of(left)), "sigmoid")  # 1 - sigmoid(s) = sigmoid(-s)
    return _sum(left, right, -1.0)


def _mul(node: OnnxNode) -> Affine:
    left, right = node.inputs
    variable, factor = (right, left) if isinstance(left, np.ndarray) else (left, right)
    return _scaled(affine_of(variable), constant_of(factor))


def _div(node: OnnxNode) -> Affine:
    divisor = constant_of(node.inputs[1])
    if np.issubdtype(node.inputs[1].dtype, np.integer):
        raise UnsupportedError("divides integers, which rounds the result and is not linear")
    if not divisor.all():
        raise UnsupportedError("divides by zero")
    return _scaled(node.inputs[0], 1 / divisor)


def _scaler(node: OnnxNode) -> Affine:
    scale = np.array(node.attributes.get("scale", 1.0))
    return affine_of(node.inputs[0]).scaled(scale, -scale * np.array(node.attributes.get("offset", 0.0)))


def _batch_normalization(node: OnnxNode) -> Affine:
    if node.attributes.get("training_mode"):
        raise UnsupportedError(_TRAINING_MODE)
    affine = affine_of(node.inputs[0])
    along_channels = (-1, *[1] * (len(affine.shape) - 2))
    scale, bias, mean, variance = (constant_of(value).reshape(along_channels) for value in node.inputs[1:])
    gain = scale / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    return _scaled(affine, gain, bias - mean * gain)


def _leaky(value: Value, slope: np.ndarray | float) -> Affine:
    """Returns `relu(x) - slope * relu(-x)`, which takes two neurons for each."""
    affine = affine_of(value)
    return _difference_of_relus(affine, affine.scaled(-1.0), slope)


def _clip(node: OnnxNode) -> Affine:
    # Before opset 11 the ends were attributes.
    low, high = (
        node.attributes.get(name, end) if node.input(index) is None else constant_of(node.input(index)).item()
        for index, name, end in ((1, "min", -np.inf), (2, "max", np.inf))
    )
    return _between(affine_of(node.inputs[0]), low, high)


def _hard_sigmoid(node: OnnxNode) -> Affine:
    slope, middle = node.attributes.get("alpha", 0.2), node.attributes.get("beta", 0.5)
    return _between(affine_of(node.inputs[0]).scaled(slope, middle), 0.0, 1.0)


def _extreme(node: OnnxNode, sign: float) -> Affine:
    """Returns the Max of a value and constants, as `end + relu(x - end)`, or with `sign` -1 their Min."""
    value, *constants = sorted(node.inputs, key=lambda each: isinstance(each, np.ndarray))
    affine = affine_of(value)
    end = reduce(np.maximum, [sign * constant_of(each) for each in constants], np.array(-np.inf))
    if (end <= -_FAR_END).all():
        return affine
    return _scaled(affine, sign, -end).rectified().scaled(sign, sign * end)


def _between(affine: Affine, low: float, high: float) -> Affine:
    """Returns `low + relu(x - low) - relu(x - high)`."""
    if low >= high:
        raise UnsupportedError("has a lower end that is not below its upper one, so its result never changes")
    if low <= -_FAR_END:
        return affine if high >= _FAR_END else affine.scaled(-1.0, high).rectified().scaled(-1.0, high)
    above = affine.scaled(1.0, -low)
    if high >= _FAR_END:
        return above.rectified().scaled(1.0, low)
    return _difference_of_relus(above, affine.scaled(1.0, -high), 1.0).scaled(1.0, low)


def _difference_of_relus(first: Affine, second: Affine, gain: np.ndarray | float) -> Affine:
    """Returns `relu(first) - gain * relu(second)`."""
    both = joined([first, second]).rectified()
    return _sum(both.take(first.positions), both.take(first.positions + first.size).scaled(gain), -1.0)


def _dropout(node: OnnxNode) -> Value:
    if node.input(2) is not None and constant_of(node.input(2)).any():
        raise UnsupportedError(_TRAINING_MODE)
    return node.inputs[0]


def _imputer(node: OnnxNode) -> Affine:
    """Returns its input: a circuit's inputs are never NaN, so there is nothing to fill in."""
    if not np.isnan(node.attributes.get("replaced_value_float", 0.0)):
        raise UnsupportedError("replaces a number; only one that replaces NaN can be imported")
    return affine_of(node.inputs[0])


def _cast(node: OnnxNode) -> Value:
    value, kind = node.inputs[0], node.attributes["to"]
    if isinstance(value, Label) and (kind != _BOOL_TYPE or value.classes.tolist() == [0, 1]):
        return value
    if isinstance(value, Label) or kind not in _FLOAT_TYPES:
        raise UnsupportedError("rounds a value to an integer or a truth value")
    return value


def _rearrange(node: OnnxNode) -> Value:
    """Returns the result of an operator that only moves elements, by running it on their positions."""
    value, *rest = node.inputs
    if isinstance(value, np.ndarray):
        return _look_up(node)
    for argument in rest:
        if argument is not None:
            constant_of(argument)
    positions = node.evaluate([np.arange(np.prod(value.shape)).reshape(value.shape), *rest])[0]
    if positions.size == 0:
        raise UnsupportedError("selects nothing from a row")
    if isinstance(value, Affine):
        return value.take(positions)
    if isinstance(value, Scores):
        is_whole = sorted(positions.ravel()) == list(range(value.affine.size))
        if value.kind not in ("sigmoid", "margin") and not is_whole:
            raise UnsupportedError("keeps only some of a Softmax's outputs")
        return Scores(value.affine.take(positions), value.kind)
    return replace(value, shape=positions.shape)


def _look_up(node: OnnxNode) -> Label:
    """Returns the label, with its classes renamed by the table that it indexes."""
    names, label = node.inputs[0], node.input(1)
    if not isinstance(label, Label) or names.size != max(names.shape, default=0):
        raise UnsupportedError("indexes a table with a value that depends on the input, as an embedding does")
    return replace(label, classes=names.ravel()[label.classes.astype(np.int64)])


def _concat(node: OnnxNode) -> Value:
    if len(node.inputs) == 1:
        return node.inputs[0]
    kinds = {value.kind if isinstance(value, Scores) else None for value in node.inputs}
    affines = [value.affine if kinds == {"sigmoid"} else affine_of(value) for value in node.inputs]
    starts = np.cumsum([0, *(affine.size for affine in affines)])
    positions = [affine.positions + start for affine, start in zip(affines, starts, strict=False)]
    whole = joined(affines).take(np.concatenate(positions, axis=node.attributes.get("axis", 1)))
    kind = kinds.pop() if len(kinds) == 1 else None
    return whole if kind is None else Scores(whole, kind)


_MOVES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Gather", "Slice")

OPERATORS: dict[str, Operator] = {
    "Gemm": _gemm,
    "MatMul": lambda node: _product(*node.inputs),
    "Add": lambda node: _sum(node.inputs[0], node.inputs[1], 1.0),
    "Sub": _sub,
    "Mul": _mul,
    "Div": _div,
    "Neg": lambda node: affine_of(node.inputs[0]).scaled(-1.0),
    "Scaler": _scaler,
    "BatchNormalization": _batch_normalization,
    "Relu": lambda node: affine_of(node.inputs[0]).rectified(),
    "Tanh": lambda node: affine_of(node.inputs[0]).squashed(),
    "LeakyRelu": lambda node: _leaky(node.inputs[0], node.attributes.get("alpha", 0.01)),
    "PRelu": lambda node: _leaky(node.inputs[0], constant_of(node.inputs[1])),
    "Abs": lambda node: _leaky(node.inputs[0], -1.0),
    "Clip": _clip,
    "HardSigmoid": _hard_sigmoid,
    "Max": partial(_extreme, sign=1.0),
    "Min": partial(_extreme, sign=-1.0),
    "Dropout": _dropout,
    "Imputer": _imputer,
    "Identity": lambda node: node.inputs[0],
    "Cast": _cast,
    "Shape": lambda node: node.evaluate([np.zeros(node.inputs[0].shape)])[0],
    "Concat": _concat,
    "ArrayFeatureExtractor": _rearrange,
    **dict.fromkeys(_MOVES, _rearrange),
}
