"""Sets the goal that the options ask for, for a classifier, a detector or a regressor."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Floats
from ...train.model import DenseLayer, FloatModel
from ..detector.setting import detector_goal
from ..options import QuantizeOptions
from .domain import Domain
from .faithful import Faithful
from .goal import Goal
from .output_stage import OutputStage
from .rows import HELD_SHARE, ClassRows, GoalRows
from .smallest import Smallest
from .values.faithful import FaithfulValue
from .values.rows import ValueRows
from .values.smallest import SmallestValue
from .values.stage import ValueStage

_MOST_ROWS = 32_000  # for the goal smallest: they give an accuracy to a few tenths of a point
_MOST_VALUES = 1 << 23  # rows times features, since a wide table's rows take long to judge and much memory
_LEAST_ROWS = 4000  # however wide the table: they give an accuracy to about half a point


def rows_for(model: FloatModel, values: Floats, labels: ArrayLike | None) -> GoalRows:
    """Returns the rows with their `labels`, which must suit the model's task, or else with its answers."""
    return (ClassRows if model.classes else ValueRows).of(model, values, labels)


def set_goal(
    model: FloatModel,
    domain: Domain,
    rows: GoalRows,
    options: QuantizeOptions,
    held_out: int | None,
    class_weights: Sequence[float] | None,
) -> tuple[Goal, GoalRows]:
    """Returns the goal, and all of the rows in its terms. It may be judged on a sample of them."""
    if domain.outside(rows.values).any():
        rows = replace(rows, values=domain.clamp(rows.values))
    if isinstance(rows, ValueRows):
        return _value_goal(model, domain, rows, options, held_out)
    assert isinstance(rows, ClassRows)
    if model.detects:
        return detector_goal(model, domain, rows, options, held_out)
    stage, teacher = OutputStage.of(model, options), _rescaled(model, model.cut, 1.0)
    if not options.label_only:
        return Faithful(teacher, domain, rows, stage, options), rows
    rows = rows.holding_out(held_out, _holding_rng(options))
    if class_weights is not None:
        rows = rows.weighted(np.array(class_weights))
    if rows.labelled:
        rows = rows.weighted_to_match(teacher, moved=bool(stage.cut))
    return Smallest(teacher, domain, rows.thinned(*_thinning(rows, options)), stage, options), rows


def _value_goal(
    model: FloatModel, domain: Domain, rows: ValueRows, options: QuantizeOptions, held_out: int | None
) -> tuple[Goal, GoalRows]:
    stage = ValueStage.around(float(rows.labels.mean()), rows.deviation)
    teacher = _rescaled(model, stage.centre, stage.unit)
    # The float model's own values must be those of the rows as the inputs clamp them.
    labels = stage.to_scores(rows.labels) if rows.labelled else teacher.predict(rows.values)
    rows = replace(rows, labels=labels, deviation=rows.deviation / stage.unit)
    if not options.label_only:
        return FaithfulValue(teacher, domain, rows, stage, options), rows
    rows = rows.holding_out(held_out, _holding_rng(options))
    return SmallestValue(teacher, domain, rows.thinned(*_thinning(rows, options)), stage, options), rows


def _rescaled(model: FloatModel, zero: float, unit: float) -> FloatModel:
    """Returns the model whose scores are `(score - zero) / unit`, with no threshold."""
    *body, last = model.layers
    assert isinstance(last, DenseLayer)
    layers = (*body, DenseLayer(last.weights / unit, (last.bias - zero) / unit))
    return msgspec.structs.replace(model, layers=layers, threshold=None)


def _holding_rng(options: QuantizeOptions) -> np.random.Generator:
    return np.random.default_rng([options.seed, 4])


def _thinning(rows: GoalRows, options: QuantizeOptions) -> tuple[int, np.random.Generator, int]:
    """Returns the arguments of `thinned`: fewer rows, the wider the table."""
    most = int(np.clip(_MOST_VALUES // rows.values.shape[1], _LEAST_ROWS, _MOST_ROWS))
    return most, np.random.default_rng([options.seed, 5]), min(most // 2, round(HELD_SHARE * _MOST_ROWS))
