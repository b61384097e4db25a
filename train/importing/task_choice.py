"""Settling whether an imported model classifies or predicts a quantity, where its file does not say."""

from typing import get_args

import numpy as np

from ...common.errors import InputError
from ...datasets.table import TaskName
from ..model import DenseLayer, FloatModel
from .origin import origin_of
from .weights import SEVERAL_TARGETS, TIE_BREAK, make_model

NO_DETECTORS = (
    "an outlier detector cannot be imported. gatemint trains its own from the normal rows: gatemint run "
    "TABLE --task anomaly, or CircuitDetector in Python"
)


def is_undecided(model: FloatModel) -> bool:
    """Returns whether `model` ends in one bare number, which may be a quantity or the logit of two classes.

    Until `with_task` settles that, such a model stands as the classifier.
    """
    return origin_of(model).bare_outputs == 1


def with_task(model: FloatModel, task: TaskName | None) -> FloatModel:
    """Returns `model` as one for `task`, and refuses a task that it contradicts. None leaves it as it is."""
    if task not in (None, *get_args(TaskName)):
        raise InputError(f"--task must be classification or regression, not {task!r}")
    origin, own = origin_of(model), model.task.name
    if "anomaly" in (task, own):
        raise InputError(f"anomaly detection does not apply to an imported model, as {NO_DETECTORS}")
    if task == "regression" and origin.bare_outputs > 1:
        raise InputError(
            f"the model has {origin.bare_outputs} outputs, so as a regressor it {SEVERAL_TARGETS}"
        )
    if task == "regression" and is_undecided(model):
        return _as_regressor(model)
    if task == "regression" != own:
        raise InputError(
            "the model is a classifier, since it has classes or ends in a probability: leave out --task "
            "regression. A regressor must end in a linear layer or a sum of trees"
        )
    if task == "classification" != own:
        raise InputError("the model is a regressor, which has no classes: leave out --task classification")
    if origin.never_negative:
        raise InputError(
            "the model's one output is never negative, so it is not a classifier's score. If it is a "
            "quantity, pass --task regression"
        )
    return model


def _as_regressor(model: FloatModel) -> FloatModel:
    *hidden, last = model.layers
    assert isinstance(last, DenseLayer)
    origin = origin_of(model)._replace(bare_outputs=0, never_negative=False)
    last = DenseLayer(last.weights, np.where(last.bias == -TIE_BREAK, 0.0, last.bias))
    return make_model([*hidden, last], "value", model.features if origin.named else None, None, origin=origin)
