"""The ONNX operators that turn scores into probabilities and labels."""

from dataclasses import replace

import numpy as np

from ..weights import SEVERAL_LABELS
from .body import OnnxNode, Operator
from .values import Affine, Calibrated, Label, Scores, UnsupportedError, Value, affine_of, constant_of


def _check_axis(shape: tuple[int, ...], axes: slice | int) -> None:
    if np.prod(shape) == 1:
        raise UnsupportedError("is applied to a single score, so its result never changes")
    if np.prod(shape[axes]) != np.prod(shape):
        raise UnsupportedError("does not run along the axis of the classes")


def _as_softmax(affine: Affine) -> Scores:
    if affine.size == 2:
        return Scores(affine.mapped(np.array([[1.0, -1.0], [-1.0, 1.0]]), affine.shape), "sigmoid")
    return Scores(affine, "softmax")


def _softmax_input(node: OnnxNode) -> Affine:
    affine = affine_of(node.inputs[0])
    # Before opset 13 it ran over every axis from the given one on.
    axis = node.attributes.get("axis", -1 if node.opset >= 13 else 1)
    _check_axis(affine.shape, axis if node.opset >= 13 else slice(axis, None))
    return affine


def is_complementary(affine: Affine) -> bool:
    """Returns whether `affine` is a pair `-s, s`."""
    terms = np.column_stack([affine.weights, affine.bias])
    return affine.size == 2 and np.allclose(terms[0], -terms[1], rtol=1e-9, atol=0)


def _normalizer(node: OnnxNode) -> Value:
    value = node.inputs[0]
    if isinstance(value, Calibrated):
        return value
    if not isinstance(value, Scores) or value.kind not in ("sigmoid", "softmax") or value.affine.size == 1:
        raise UnsupportedError("is not linear, and can only be imported after a Sigmoid or Softmax")
    by_sum = node.attributes.get("norm") == "L1" or node.attributes.get("p") == 1
    if is_complementary(value.affine) and not by_sum:
        raise UnsupportedError("must have the norm L1 to leave probabilities")
    sums_to_one = value.kind == "softmax" or is_complementary(value.affine)
    return value if by_sum and sums_to_one else replace(value, kind="normalized")


def _exp(node: OnnxNode) -> Scores:
    value = node.inputs[0]
    if not isinstance(value, Scores) or value.kind != "log_softmax":
        raise UnsupportedError(
            "is not linear, and can only be imported after a LogSoftmax. If it is the link of a Poisson, "
            "gamma or Tweedie regressor, train that on the squared or the absolute error"
        )
    return _as_softmax(value.affine)


def _lp_normalization(node: OnnxNode) -> Value:
    result = _normalizer(node)
    _check_axis(result.shape, node.attributes.get("axis", -1))
    return result


def _argmax(node: OnnxNode) -> Label:
    scores = node.inputs[0] if isinstance(node.inputs[0], Scores) else affine_of(node.inputs[0])
    _check_axis(scores.shape, node.attributes.get("axis", 0))
    count = int(np.prod(scores.shape))
    last = bool(node.attributes.get("select_last_index"))
    if last and count > 2:
        raise UnsupportedError("gives ties to the last class, and a circuit gives them to the first")
    shape = (1,) * (len(scores.shape) - (not node.attributes.get("keepdims", 1)))
    return Label(scores, np.arange(count), shape, ties_to_second=last)


def _greater(node: OnnxNode) -> Label:
    value, threshold = node.inputs[0], constant_of(node.inputs[1])
    if isinstance(value, Scores) and value.kind == "sigmoid":
        if (threshold != 0.5).any():
            raise UnsupportedError(
                f"sets a threshold of {threshold.ravel()[0]:g}, and only 0.5 can be imported"
            )
        scores: Affine | Scores = value
    else:
        scores = affine_of(value).scaled(1.0, -threshold)
    if np.prod(scores.shape) != 1:
        raise UnsupportedError(SEVERAL_LABELS)
    return Label(scores, np.arange(2), scores.shape)


def _round(node: OnnxNode) -> Label:
    """Returns the label `p > 0.5`, since exactly one half rounds to 0, its even neighbour."""
    value = node.inputs[0]
    if not isinstance(value, Scores) or value.kind != "sigmoid":
        raise UnsupportedError("is not linear, and can only be imported after a final Sigmoid")
    return _greater(replace(node, inputs=[value, np.array(0.5)]))


def class_labels(node: OnnxNode) -> np.ndarray | None:
    for name in ("classlabels_strings", "classlabels_ints", "classlabels_int64s"):
        if node.attributes.get(name):
            return np.array(node.attributes[name], dtype=object)
    return None


def _zip_map(node: OnnxNode) -> Value:
    value = node.inputs[0]
    if isinstance(value, Affine):
        value = Scores(value, "bare")
    return replace(value, classes=class_labels(node)) if isinstance(value, Scores) else value


def post_transform(node: OnnxNode, affine: Affine) -> Scores:
    name = node.attributes.get("post_transform", "NONE")
    if name not in ("NONE", "LOGISTIC", "SOFTMAX"):
        raise UnsupportedError(f"has the post_transform {name}; NONE, LOGISTIC and SOFTMAX can be imported")
    if name == "SOFTMAX":
        return _as_softmax(affine)
    return Scores(affine, "margin" if name == "NONE" else "sigmoid")


def linear(node: OnnxNode, weights: np.ndarray, bias: np.ndarray) -> Affine:
    """Returns `weights @ x + bias` of the node's input, where `weights` may be one flat list."""
    affine = affine_of(node.inputs[0])
    if weights.size != len(bias) * affine.size:
        raise UnsupportedError(f"has {weights.size} coefficients for {len(bias)} x {affine.size} weights")
    return affine.mapped(weights.reshape(len(bias), -1), (1, len(bias))).scaled(1.0, bias)


def _linear_classifier(node: OnnxNode) -> tuple[Label, Scores]:
    weights = np.array(node.attributes["coefficients"])
    count = weights.size // affine_of(node.inputs[0]).size
    affine = linear(node, weights, np.array(node.attributes.get("intercepts") or np.zeros(count)))
    if affine.size == 1:
        # onnxruntime applies no SOFTMAX to a lone score. The label is its sign.
        bare = node.attributes.get("post_transform") == "SOFTMAX"
        pair = affine.with_negative()
        scores = Scores(pair, "margin") if bare else post_transform(node, pair)
    else:
        scores = post_transform(node, affine)
    classes = class_labels(node)
    if classes is None or (affine.size == 1 and len(classes) != 2):
        classes = np.arange(scores.affine.size)
    return Label(scores, classes), scores


def _svm_classifier(node: OnnxNode) -> tuple[Label, Value]:
    classes = class_labels(node)
    coefficients, rho = np.array(node.attributes["coefficients"]), node.attributes["rho"][0]
    vectors = sum(node.attributes.get("vectors_per_class", []))
    if classes is None:
        raise UnsupportedError("names no classes")
    if not vectors:
        if len(classes) > 2:
            scores = post_transform(node, linear(node, coefficients, np.full(len(classes), rho)))
            return Label(scores, classes), scores
        raise UnsupportedError(
            "has two classes and no support vectors, which runtimes read in different ways"
        )
    kernel = node.attributes.get("kernel_type", "LINEAR")
    if kernel != "LINEAR":
        raise UnsupportedError(f"has the kernel {kernel}, and only LINEAR can be imported")
    if len(classes) > 2:
        raise UnsupportedError(
            f"votes between pairs of its {len(classes)} classes, which a circuit of one score for each class "
            "cannot reproduce; train a LinearSVC instead"
        )
    weights = coefficients @ np.reshape(node.attributes["support_vectors"], (vectors, -1))
    # ONNX's sum is above 0 for the first class.
    margin = linear(node, -weights, np.array([-rho]))
    label = Label(Scores(margin.with_negative(), "margin"), classes, ties_to_second=True)
    if node.attributes.get("post_transform", "NONE") != "NONE":
        return label, Calibrated()
    if node.attributes.get("prob_a"):  # Platt's scaling
        logit = margin.scaled(-node.attributes["prob_a"][0], node.attributes["prob_b"][0])
        return label, Scores(logit.with_negative(), "sigmoid")
    # Its score output holds the two margins the other way round.
    return label, Scores(margin.scaled(-1.0).with_negative(), "margin")


OPERATORS: dict[str, Operator] = {
    "Sigmoid": lambda node: Scores(affine_of(node.inputs[0]), "sigmoid"),
    "Softmax": lambda node: _as_softmax(_softmax_input(node)),
    "LogSoftmax": lambda node: Scores(_softmax_input(node), "log_softmax"),
    "Normalizer": _normalizer,
    "LpNormalization": _lp_normalization,
    "Exp": _exp,
    "ArgMax": _argmax,
    "Round": _round,
    "Greater": _greater,
    "GreaterOrEqual": lambda node: replace(_greater(node), ties_to_second=True),
    "ZipMap": _zip_map,
    "LinearClassifier": _linear_classifier,
    "SVMClassifier": _svm_classifier,
}
