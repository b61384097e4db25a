"""From what an ONNX graph's outputs stand for to a model with the same labels and the same scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....common.errors import InputError
from ....common.text import listed, quoted
from ...model import DenseLayer, FloatModel, TanhLayer
from ...tasks.losses import Head, sigmoid
from ..origin import Origin
from ..weights import favour_first, make_model, refuse_link, task_for
from . import regressors
from .heads import is_complementary
from .values import Affine, Label, Scores, Value

_ROUNDING = 1e-6  # of float32 weights


def to_model(outputs: Mapping[str, Value], features: Sequence[str] | None, source: Any) -> FloatModel:
    """Returns the model that `outputs` describe. `source` is the ONNX model that they come from."""
    output = _choose_output(outputs)
    if _is_regressor(output, source):
        return _regressor(output, features)
    scores = output.scores if isinstance(output, Label) else output
    if source.producer_name == "skl2onnx":
        scores = _as_in_scikit_learn(output, scores, source.graph)
    affine, head = _logits_or_margins(scores)
    threshold = None
    shown = [value for value in outputs.values() if _is_probability(value)]
    if shown and isinstance(output, Label) and not _is_probability(scores):
        # The label comes straight from the scores, and the probabilities may scale or shift them.
        assert isinstance(shown[0], Scores)
        logits, their_head = _logits_or_margins(shown[0])
        if their_head == "margin" or (shift := _shift_between(affine, logits)) is None:
            head = "margin"
        else:
            affine, head = logits, None
            threshold = float(sigmoid(np.array(shift))) if abs(shift) > _ROUNDING else None
    last = DenseLayer(affine.weights, affine.bias)
    if not (isinstance(output, Label) and output.ties_to_second):
        last = favour_first(last)
    classes = None if isinstance(output, Affine) else output.classes
    bare = output.size if isinstance(output, Affine) else 0
    origin = Origin(bare_outputs=bare, never_negative=bare == 1 and _never_negative(affine))
    return make_model([*affine.hidden, last], head, features, classes, threshold=threshold, origin=origin)


def _is_regressor(output: Label | Scores | Affine, source: Any) -> bool:
    """Returns whether the file marks its output as a quantity. skl2onnx gives every classifier a label."""
    if isinstance(output, Label):
        return False
    if any(node.op_type in regressors.OPERATORS for node in source.graph.node):
        return True
    names = [each.name for each in source.graph.output]
    return isinstance(output, Affine) and source.producer_name == "skl2onnx" and names == ["variable"]


def _regressor(output: Label | Scores | Affine, features: Sequence[str] | None) -> FloatModel:
    if not isinstance(output, Affine):
        refuse_link(
            "this regressor", "a Sigmoid or a Softmax", "Train it on the squared or the absolute error"
        )
    return make_model([*output.hidden, DenseLayer(output.weights, output.bias)], "value", features, None)


def _choose_output(outputs: Mapping[str, Value]) -> Label | Scores | Affine:
    """Returns the label if the graph gives one, else its probabilities, else its scores."""
    for kind in (Label, Scores, Affine):
        found = {name: value for name, value in outputs.items() if isinstance(value, kind)}
        affines = [_affine_behind(value) for value in found.values()]
        if any(not _alike(affine, affines[0]) for affine in affines[1:]):
            raise InputError(f"its outputs {listed(map(quoted, found))} differ; export it with one of them")
        if found:
            return next(iter(found.values()))
    raise InputError("none of its outputs is a value, or a class's score, probability or label")


def _affine_behind(value: Label | Scores | Affine) -> Affine:
    scores = value.scores if isinstance(value, Label) else value
    return scores.affine if isinstance(scores, Scores) else scores


def _alike(one: Affine, other: Affine) -> bool:
    same_values = np.array_equal(one.weights, other.weights) and np.array_equal(one.bias, other.bias)
    return one.hidden == other.hidden and same_values


def _is_probability(value: Value) -> bool:
    return isinstance(value, Scores) and value.kind not in ("margin", "bare")


def _as_in_scikit_learn(output: Value, scores: Scores | Affine, graph: Any) -> Scores | Affine:
    """Returns `scores`, as margins if they have no head: skl2onnx writes out every head that there is."""
    has_head = any(node.op_type in ("Sigmoid", "Softmax", "Exp") for node in graph.node)
    if isinstance(output, Label) and isinstance(scores, Affine) and not has_head:
        return Scores(scores, "margin")
    return scores


def _logits_or_margins(scores: Scores | Affine) -> tuple[Affine, Head | None]:
    """Returns a score for each class, or one for two, with the head `margin`, or None for logits.

    A sigmoid for each of many classes is not a softmax, so its arguments count as margins.
    """
    affine, kind = _affine_behind(scores), scores.kind if isinstance(scores, Scores) else "bare"
    of_softmax = kind in ("softmax", "log_softmax", "bare")
    if affine.size == 1:
        return affine, "margin" if kind == "margin" else None
    if not task_for(affine.size).binary:
        return affine, None if of_softmax else "margin"
    if kind in ("sigmoid", "normalized") and not is_complementary(affine):
        raise InputError(
            "it gives each of its two classes a sigmoid of its own, and a circuit has one score for two "
            "classes. End it with a Softmax, or with one Sigmoid"
        )
    # Sigmoids and margins come as the pair (-s, s); a softmax's scores compete by their difference.
    difference = np.array([[-1.0, 1.0]]) / (1 if of_softmax else 2)
    return affine.mapped(difference, (1, 1)), "margin" if kind == "margin" else None


def _shift_between(scores: Affine, logits: Affine) -> float | None:
    """Returns the `shift` if `logits` are `gain * scores + shift` with a gain above 0, and otherwise None."""
    if scores.hidden != logits.hidden or scores.size != logits.size:
        return None
    gain = (scores.weights * logits.weights).sum() / np.square(scores.weights).sum()
    shift = logits.bias - gain * scores.bias
    in_step = np.allclose(logits.weights, gain * scores.weights, rtol=_ROUNDING, atol=0)
    if not (gain > 0 and in_step and np.ptp(shift) <= _ROUNDING):
        return None
    return float(shift[0]) if scores.size == 1 else 0.0


def _never_negative(affine: Affine) -> bool:
    """Returns whether a lone output comes straight from a Relu, or is only a Sigmoid's, scaled."""
    last = affine.hidden[-1] if affine.hidden else None
    if isinstance(last, TanhLayer):
        return bool(affine.bias[0] >= np.abs(affine.weights).sum())
    return isinstance(last, DenseLayer) and affine.weights.tolist() == [[1.0]] and affine.bias[0] == 0
