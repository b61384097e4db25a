"""Measures how far a fixed-point model departs from its float model."""

import math
from collections.abc import Iterable

import numpy as np

from ...common.arrays import Bools, Floats, Ints, row_blocks
from ...spec.model import FixedModel
from ...train.model import FloatModel
from ...train.tasks import Task
from ...train.tasks.losses import Head, sigmoid, softmax
from ..results import Fidelity

MARGIN_CLIP = 2.0
CONFIDENT_MARGIN = 2.0


def comparable(head: Head, scores: Floats) -> Floats:
    """Returns what `--tolerance` bounds the error in: probabilities, margins clipped to +-2, or the value."""
    if head == "value":
        return scores
    if head == "margin":
        return np.clip(scores, -MARGIN_CLIP, MARGIN_CLIP)
    return sigmoid(scores) if head == "sigmoid" else softmax(scores)


def readout_values(head: Head, fixed: FixedModel, outputs: Ints) -> Floats | None:
    """Returns a circuit's output codes in the terms of `comparable`, or None if it gives only a label."""
    if fixed.readout is None:
        return None
    values = fixed.read(outputs).values
    return values if fixed.readout.name == "probability" else comparable(head, values)


def class_scores(task: Task, scores: Floats) -> Floats:
    """Returns a column for each class. A class with no score of its own stands at 0."""
    columns = np.zeros((len(scores), task.classes))
    columns[:, task.scored] = scores
    return columns


def winning_margin(task: Task, scores: Floats) -> Floats:
    """Returns how far each row's winning class is ahead of the runner-up."""
    best = np.partition(class_scores(task, scores), -2, axis=1)
    return best[:, -1] - best[:, -2]


def near_tie(model: FloatModel, scores: Floats, tolerance: float) -> Bools:
    """Returns whether each row of the model's `scores` is within `tolerance` of another label."""
    if model.head != "margin":
        scores = comparable(model.head, scores) - (0.5 if model.task.binary else 0.0)
    return winning_margin(model.task, scores) <= tolerance


def measure_fidelity(model: FloatModel, fixed: FixedModel, rows: Floats, tolerance: float) -> Fidelity:
    return fidelity_over(model, fixed, (rows[block] for block in row_blocks(*rows.shape)), tolerance)


def fidelity_over(
    model: FloatModel, fixed: FixedModel, chunks: Iterable[Floats], tolerance: float
) -> Fidelity:
    """Returns the fidelity on points that come a chunk at a time, and so need never be held together."""
    if not fixed.has_label:
        return _value_fidelity(model, fixed, chunks)
    points, counts, worst = 0, np.zeros(4, dtype=np.int64), 0.0
    for chunk in chunks:
        points += len(chunk)
        scores, outputs = model.scores(chunk), fixed.run(chunk)
        flipped, near = outputs.labels != model.decide(scores), near_tie(model, scores - model.cut, tolerance)
        confident = winning_margin(model.task, scores - model.cut) > CONFIDENT_MARGIN
        counts += np.sum([flipped, near, flipped & near, flipped & confident], axis=1)
        if (values := readout_values(model.head, fixed, outputs.codes)) is not None:
            worst = max(worst, float(np.abs(values - comparable(model.head, scores)).max()))
    flips, ties, tie_flips, confident_flips = counts.tolist()
    return Fidelity(points, flips, ties, tie_flips, confident_flips, worst if fixed.readout else None)


def _value_fidelity(model: FloatModel, fixed: FixedModel, chunks: Iterable[Floats]) -> Fidelity:
    errors = np.concatenate([fixed.run(chunk).values - model.scores(chunk) for chunk in chunks])
    return Fidelity(len(errors), 0, 0, 0, 0, float(np.abs(errors).max()), math.sqrt(np.square(errors).mean()))
