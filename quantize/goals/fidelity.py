"""Measures how far a fixed-point model departs from its float model."""

import numpy as np

from ...common.arrays import Bools, Floats, Ints
from ...spec.model import FixedModel
from ...train.model import FloatModel
from ...train.task import Head, sigmoid, softmax
from ..results import Fidelity

MARGIN_CLIP = 2.0
CONFIDENT_MARGIN = 2.0
CONFIDENT_LEAD = CONFIDENT_MARGIN
_CHUNK_ROWS = 1 << 16


def comparable(head: Head, scores: Floats) -> Floats:
    """What `--tolerance` bounds the error in: probabilities, or an SVM's margins clipped to +-2."""
    if head == "margin":
        return np.clip(scores, -MARGIN_CLIP, MARGIN_CLIP)
    return sigmoid(scores) if head == "sigmoid" else softmax(scores)


def readout_values(head: Head, fixed: FixedModel, outputs: Ints) -> Floats | None:
    """A circuit's output codes in the terms of `comparable`; None if it gives only a label."""
    if fixed.readout is None:
        return None
    values = fixed.decode(outputs)
    return values if fixed.readout.name == "probability" else comparable(head, values)


def winning_margin(values: Floats) -> Floats:
    """How far the winner is from a tie: from 0 for a lone score, else from the runner-up."""
    if values.shape[1] == 1:
        return np.abs(values[:, 0])
    best = np.partition(values, -2, axis=1)
    return best[:, -1] - best[:, -2]


lead = winning_margin


def near_ties(head: Head, scores: Floats, tolerance: float) -> Bools:
    if head == "margin":
        return winning_margin(scores) <= tolerance
    return winning_margin(comparable(head, scores) - (0.5 if head == "sigmoid" else 0.0)) <= tolerance


def measure_fidelity(model: FloatModel, fixed: FixedModel, rows: Floats, tolerance: float) -> Fidelity:
    counts, worst = np.zeros(4, dtype=np.int64), 0.0
    for start in range(0, len(rows), _CHUNK_ROWS):
        chunk = rows[start : start + _CHUNK_ROWS]
        scores, outputs = model.scores(chunk), fixed.predict(fixed.encode(chunk)[0])
        flipped, near = (
            outputs[:, 0] != model.decide(scores),
            near_ties(model.head, scores - model.cut, tolerance),
        )
        confident = winning_margin(scores - model.cut) > CONFIDENT_MARGIN
        counts += np.sum([flipped, near, flipped & near, flipped & confident], axis=1)
        if (values := readout_values(model.head, fixed, outputs)) is not None:
            worst = max(worst, float(np.abs(values - comparable(model.head, scores)).max()))
    flips, ties, tie_flips, confident_flips = counts.tolist()
    return Fidelity(len(rows), flips, ties, tie_flips, confident_flips, worst if fixed.readout else None)
