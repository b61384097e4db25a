"""A quadratic model of a finished network's loss, over its biases and over what costs nothing to change.

That is each input's offset, and the scale of the sigmoid's table. A vector of moves lists the biases, in
units of their last bits; then the offsets, in codes; then the scale, if there is a table. A regressor's last
bias is left out, and the offset of its output comes last.
"""

import math
from dataclasses import replace

import msgspec
import numpy as np

from ...common.arrays import Floats, Ints
from ...spec.formats import InputFormat
from ...spec.model import FixedModel
from ...spec.ops import Dense, Relu, Requantize
from ..circuit.lowering import BLOCK_RAM_BITS
from ..goals.losses import BandLoss, margins_of
from ..goals.output_stage import OutputStage
from ..problem import Problem
from .newton import damped

_DAMPING = 1e-4  # as a share of the Hessian's diagonal
_OFFSET_STEPS = 16  # to a code: finer offsets gain nothing
_ROOM_SHARE = 0.15  # using so much of an input's spare codes counts as a cell, so most stay for unseen rows
_COARSE_SHARE = 0.2  # of the tolerance may go to a table of half the entries, which then needs no clamp


class BiasFit:
    """The model about `fixed`, whose operations are dense layers, ReLUs and shifts."""

    def __init__(self, fixed: FixedModel, problem: Problem, loss: BandLoss) -> None:
        assert fixed.readout is not None
        self.fixed, self.problem, self._tabled = fixed, problem, problem.stage.name == "probability"
        steps = enumerate(zip(fixed.ops, (*fixed.ops[1:], Relu()), strict=True))
        self.layers = {n: op for n, (op, after) in steps if isinstance(op, Dense) and isinstance(after, Relu)}
        """The operations that sum, by their numbers. The other dense ones only copy values to truncate."""
        self.last = len(fixed.ops) - 1
        if problem.stage.has_offset:
            del self.layers[self.last]
        self._movable = [n for n, field in enumerate(fixed.inputs) if _can_move(field, n, problem)]

        scores, slopes = self._differentiate(fixed.encode(loss.points)[0].T)
        self._step = problem.stage.step_of(fixed)
        if self._tabled:  # the scale is held only by the table's entries, so it is fitted afresh
            weights = 1 / np.minimum(loss.above, loss.below) ** 2
            self._typical = math.sqrt(np.average(scores**2, weights=weights)) or 1.0
            self._step = float(np.average(scores * loss.target, weights=weights)) / self._typical**2
            slopes = np.concatenate([slopes, scores[None] / self._typical])
        if problem.stage.has_offset:
            scores += np.average(loss.target / self._step - scores, weights=1 / loss.above**2)
            slopes = np.concatenate([slopes, np.ones((1, *scores.shape))])
        if loss.reference is not None:
            slopes = slopes[:, np.arange(len(scores)), loss.reference, None] - slopes
        margins = margins_of(self._step * scores, loss.reference)
        first, second = loss.slopes(margins)
        jacobian = self._step * slopes.reshape(len(slopes), -1)
        self.loss = loss.value(margins)
        self._gradient, self._hessian = jacobian @ first.ravel(), (jacobian * second.ravel()) @ jacobian.T

    def _differentiate(self, codes: Ints) -> tuple[Floats, Floats]:
        """Returns the scores, and their derivatives by the biases and offsets: (moves, points, scores)."""
        values = [codes]
        for op in self.fixed.ops:
            values.append(op.apply(values[-1]))
        count, points = values[-1].shape
        slopes, by_bias = np.eye(count)[:, None].repeat(points, axis=1), []
        for number, op in reversed(list(enumerate(self.fixed.ops))):
            if number in self.layers:
                by_bias.append(slopes)
            if isinstance(op, Dense):
                slopes = np.tensordot(np.array(op.weights, dtype=np.float64).T, slopes, 1)
            elif isinstance(op, Requantize):
                slopes = slopes * 0.5 ** np.array(op.shifts)[:, None, None]
            else:
                slopes = slopes * (values[number] > 0)[:, :, None]
        return values[-1].T.astype(np.float64), np.concatenate([*by_bias[::-1], -slopes[self._movable]])

    def optimum(self, price: float) -> tuple[Floats, Floats]:
        """Returns the best moves and their covariance, in cells, where one cell is worth `price` of loss."""
        hessian, first = self._hessian / price, sum(len(op.bias) for op in self.layers.values())
        for place, index in enumerate(self._movable, first):
            room = _room(self.fixed.inputs[index], index, self.problem)
            hessian[place, place] += 2 / (_ROOM_SHARE * room) ** 2
        covariance = np.linalg.inv(damped(hessian, _DAMPING)).astype(np.float64, copy=False)
        return -covariance @ self._gradient / price, covariance

    def moved(self, moves: Floats) -> FixedModel | None:
        """Returns the model after `moves`, or None if an input would no longer cover its range."""
        fixed, rest = self.fixed, iter(moves.tolist())
        ops, inputs = list(fixed.ops), list(fixed.inputs)
        for number, op in self.layers.items():
            ops[number] = Dense(op.weights, tuple(bias + round(next(rest)) for bias in op.bias))
        for index in self._movable:
            field, codes = inputs[index], round(next(rest) * _OFFSET_STEPS) / _OFFSET_STEPS
            inputs[index] = msgspec.structs.replace(field, offset=field.offset + codes * 2.0**-field.frac)
            if _room(inputs[index], index, self.problem) <= 0:
                return None
        if not self._tabled:
            return msgspec.structs.replace(fixed, inputs=tuple(inputs), ops=tuple(ops))
        step = self._step * (1 + next(rest) / self._typical)
        return _cheapest_stage(self.problem).finish(inputs, fixed.classes, ops, step) if step > 0 else None


def _can_move(field: InputFormat, index: int, problem: Problem) -> bool:
    """Returns whether an input's offset is free. It is not where the codes hold every row exactly."""
    if not field.bits or problem.domain.raw or problem.domain.integers or _room(field, index, problem) <= 0:
        return False
    values = problem.rows[:, index]
    return not np.array_equal(field.decode(field.encode(values)[0]), values)


def _room(field: InputFormat, index: int, problem: Problem) -> float:
    """Returns how many codes an input's offset can move either way before a value in its range is clamped."""
    ends = np.array([problem.domain.low[index], problem.domain.high[index]])
    low, high = np.ldexp(ends - field.offset, field.frac)
    return float(min(low - field.range.low, field.range.high - high)) + 0.5


def _cheapest_stage(problem: Problem) -> OutputStage:
    """Returns the output stage, with half the table if that is fine enough and lets its block RAM clamp."""
    stage = problem.stage
    coarse = replace(stage, address_bits=stage.address_bits - 1)
    fills = stage.table_bits << stage.address_bits == BLOCK_RAM_BITS
    return coarse if fills and coarse.error <= _COARSE_SHARE * problem.options.tolerance else stage
