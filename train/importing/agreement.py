"""Warnings about an imported model that does badly on the table's labels, each with its likely cause."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from ...common.notices import Notice, warning
from ...datasets.table import TaskName
from ..model import FloatModel
from ..tasks import Regression
from ..tasks.class_notices import is_near
from ..tasks.regression import NEAR_MEAN

_CLEARLY_BETTER = 0.1  # in balanced accuracy, or in R2
_IN_STEP = 0.5  # values follow the labels if, once scaled and shifted, they have this R2
_OFF_SCALE = 2  # and they are in other units if that also divides their RMSE by this


class Answers(NamedTuple):
    """The right answers for some rows, and the model's."""

    truth: np.ndarray
    given: np.ndarray
    rescaled: np.ndarray
    """The model's answers with `--standardize` switched the other way."""
    standardize: bool

    @property
    def switch(self) -> str:
        return "Without --standardize" if self.standardize else "With --standardize"


def disagreements(model: FloatModel, answers: Answers) -> list[Notice]:
    """Returns a warning if the model is no better than guessing, or better on rows scaled the other way."""
    return _JUDGES[model.task.name](model, answers)


def _mean_recall(labels: Ints, predicted: Ints) -> float:
    """Returns the balanced accuracy, by which always naming the commonest class is no better than chance."""
    return float(np.mean([np.mean(predicted[labels == label] == label) for label in np.unique(labels)]))


def _judge_classes(model: FloatModel, answers: Answers) -> list[Notice]:
    labels, predicted, alternative, _ = answers
    recall, chance = _mean_recall(labels, predicted), 1 / len(model.classes)
    near_chance = is_near(recall, chance)
    score = f"it gets {np.mean(predicted == labels):.1%} of the training and validation rows right"
    if _mean_recall(labels, alternative) > recall + _CLEARLY_BETTER:
        verdict = "is near chance or below it" if near_chance else "may expect other scaling"
        remedy = f"{answers.switch} it gets {np.mean(alternative == labels):.1%}"
        return [warning("scaling", f"the model {verdict}: {score}. {remedy}")]
    text = (
        f"the model is near chance or below it: {score}. Check the order of the columns, which label is "
        "which class, and whether it was trained on scaled values (--standardize)"
    )
    return [warning("near-chance", text)] if near_chance else []


def _judge_values(model: FloatModel, answers: Answers) -> list[Notice]:
    targets, values, alternative, _ = answers
    if not np.ptp(targets):
        return []
    own, other = (Regression().measure(targets, each).r2 for each in (values, alternative))
    score = f"its R2 is {own:.2f} on the training and validation rows"
    if other > max(own, NEAR_MEAN) + _CLEARLY_BETTER:
        text = f"the model may expect other scaling: {score}. {answers.switch} it is {other:.2f}"
        return [warning("scaling", text)]
    for each, condition in ((values, ""), (alternative, f"{answers.switch.lower()}, ")):
        gain, offset, fitted = _straight_line(each, targets)
        if fitted >= _IN_STEP and 1 - own > _OFF_SCALE**2 * (1 - fitted) + _CLEARLY_BETTER:
            text = (
                f"the model's values may be in other units than the labels: {score}, but {condition}"
                f"{gain:.4g} * value {'-' if offset < 0 else '+'} {abs(offset):.4g} has {fitted:.2f}. "
                "If it was trained on scaled labels, undo that scaling in its last layer"
            )
            return [warning("target-scale", text)]
    text = (
        f"the model is no better than guessing the mean: {score}. Check the order of the columns, which "
        "column is the label, and whether it was trained on scaled values (--standardize)"
    )
    return [warning("near-chance", text)] if own < NEAR_MEAN else []


def _straight_line(values: Floats, targets: Floats) -> tuple[float, float, float]:
    """Returns the gain and the offset that best turn `values` into `targets`, and the R2 that they reach."""
    centred = values - values.mean()
    gain = float(centred @ targets / (centred @ centred)) if np.ptp(values) else 0.0
    offset = float(targets.mean() - gain * values.mean())
    return gain, offset, Regression().measure(targets, gain * values + offset).r2


_JUDGES: dict[TaskName, Callable[[FloatModel, Answers], list[Notice]]] = {
    "classification": _judge_classes,
    "regression": _judge_values,
}
