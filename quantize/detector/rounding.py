"""Builds the fixed-point operations that measure the distance to the nearest centre, at given widths.

The inputs are whitened and squared once. Each centre's distance is then one sum, and a tree of ReLUs finds
the least, since `min(a, b) = b - relu(b - a)`.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats
from ...spec.formats import MAX_INPUT_BITS, InputFormat
from ...spec.model import FixedModel
from ...spec.ops import Dense, Op, Relu, Requantize, Square
from ...train.detection.layer import CentresLayer
from ...train.model import DenseLayer
from ..goals.domain import Domain
from ..problem import Problem

_SPARE_SQUARE_BITS = 2  # that each square keeps beyond their sum's, so that rounding them adds little to it


class Widths(NamedTuple):
    """Fraction bits, of a deviation or of the score; or the bits of weights."""

    input_frac: int
    whitening_bits: int
    whitened_frac: int
    gain_bits: int
    """Those of the least of the centres' gains."""
    score_frac: int


def round_centres(problem: Problem, widths: Widths) -> FixedModel:
    layer, last = problem.model.layers
    assert isinstance(layer, CentresLayer) and isinstance(last, DenseLayer)
    inputs = _inputs(layer, problem.domain, widths.input_frac)
    whitening, centres = _whitening(layer, inputs, widths)
    # From here on all is in units of the score, less the least that it can be, so that none is negative.
    scale = last.weights.item()
    least = scale * layer.offsets.min() + last.bias.item() + problem.stage.cut
    gains, offsets = (
        scale * layer.gains * 4.0**-widths.whitened_frac,
        scale * (layer.offsets - layer.offsets.min()),
    )
    squares, rows, shift = _distances(centres, gains, offsets, widths)
    ops = (*whitening, *squares, *_least(rows, shift, round(math.ldexp(least, widths.score_frac))))
    return problem.stage.finish(inputs, problem.model.classes, ops, 2.0**-widths.score_frac)


def _inputs(layer: CentresLayer, domain: Domain, frac: int) -> list[InputFormat]:
    """Returns formats whose steps each move a whitened point by at most `2**-frac`."""
    lengths = np.ldexp(np.linalg.norm(layer.whitening, axis=0), domain.exponents + 1)
    bits = np.clip(np.frexp(lengths)[1] + frac, 2, MAX_INPUT_BITS)
    return [domain.field(index, count) for index, count in enumerate(bits.tolist())]


def _whitening(layer: CentresLayer, inputs: list[InputFormat], widths: Widths) -> tuple[list[Op], Floats]:
    """Returns the operations that whiten the codes about the centres' mean, and the centres in their steps.

    The centres go through the same rounded matrix, so its errors move none of them.
    """
    steps = np.array([2.0**-field.frac for field in inputs])
    codes = (layer.centres - np.array([field.offset for field in inputs])) / steps
    exact = np.ldexp(layer.whitening * steps, widths.whitened_frac)
    shifts = np.maximum(widths.whitening_bits - np.frexp(np.abs(exact).max(axis=1))[1], 0)
    weights = np.rint(np.ldexp(exact, shifts[:, None]))
    bias = np.rint(-weights @ codes.mean(axis=0))
    centres = np.ldexp(codes @ weights.T + bias, -shifts)
    return [Dense.of(weights, bias + 2.0**shifts // 2), Requantize(tuple(shifts.tolist()))], centres


def _distances(
    centres: Floats, gains: Floats, offsets: Floats, widths: Widths
) -> tuple[list[Op], Floats, int]:
    """Returns the operations that add the values' sum of squares to them, and a sum for each centre.

    Each sum is a row of weights and a bias, and gives the distance once it is shifted by the last result.
    """
    count = centres.shape[1]
    # A step of the sum of squares is worth at most a step of the score.
    coarse = max(-math.frexp(gains.max())[1] - widths.score_frac, 0)
    each = max(coarse - _SPARE_SQUARE_BITS - count.bit_length() // 2, 0)
    gather = np.eye(count + 1, 2 * count)
    gather[count, count:] = 1
    dropped = count * (1 - 2.0**-each) / 2  # by rounding the squares down, on average
    squares: list[Op] = [
        Square(),
        Requantize((0,) * count + (each,) * count),
        Dense.of(gather, np.append(np.zeros(count), round(dropped) + 2 ** (coarse - each) // 2)),
        Requantize((0,) * count + (coarse - each,)),
    ]
    # The sums' fraction bits give the gains their width, and place each centre to within a step.
    frac = max(widths.gain_bits - coarse, 0) - math.frexp(gains.min())[1]
    frac = max(frac, widths.score_frac)
    on_sum = np.rint(np.ldexp(gains, frac + coarse))
    on_square = np.ldexp(on_sum, -coarse)
    # Each term stays a whole square, so rounding only nudges a gain or a centre.
    linear = np.rint(-2 * on_square[:, None] * centres)
    constant = np.square(linear).sum(axis=1) / (4 * on_square) + np.ldexp(offsets, frac)
    return squares, np.column_stack([linear, on_sum, np.rint(constant)]), frac - widths.score_frac


def _least(rows: Floats, shift: int, constant: int) -> Iterator[Op]:
    """Yields the operations for `constant` plus the least of the shifted sums `rows`, none under 0."""
    while True:
        pairs = len(rows) // 2
        kept, rivals = rows[pairs:], rows[:pairs]
        sums = np.vstack([kept, kept[:pairs] - rivals])
        yield Dense.of(sums[:, :-1], sums[:, -1] + 2**shift // 2)
        if shift:
            yield Requantize((shift,) * len(sums))
        yield Relu()
        rows, shift = np.eye(len(kept), len(sums) + 1), 0
        rows[range(pairs), range(len(kept), len(sums))] = -1
        rows[:, -1] = 0
        if len(rows) == 1:
            yield Dense.of(rows[:, :-1], np.array([constant]))
            return
