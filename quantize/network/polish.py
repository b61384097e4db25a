"""A local search over a truncated network's integer terms, against the goal `faithful` itself.

Rounding works from a quadratic model of a loss, and knows nothing of truncation. Here each move is tried on
the exact integers, and weighed against the largest errors, which are all that the goal asks about.
"""

import math
from collections.abc import Sequence
from copy import copy, deepcopy

import numpy as np
from threadpoolctl import threadpool_limits

from ...common.arrays import Ints
from ...spec.model import FixedModel
from ..goals.bounded import BoundedGoal
from ..problem import Attempt, Problem
from .rounding.truncation import Digit, DigitLayer, build, layers_of

_POINTS = 5000  # the tightest; at the others the outputs are flat, and errors hardly show
_NORM = 12  # of the errors: near enough to their maximum, but it still feels all the large ones
_MOVES = 40  # go by a rough price; the true price, which is as slow as all of them, then keeps or undoes them
_ELASTICITY = 0.08  # errors that are smaller by a share let later moves save about this much of it in cells
_TEMPERATURE, _ROUND_TEMPERATURE = 0.6, 3  # cells that a move and a round may lose on average, at first
_NEW_BITS = (2, 6)  # a new term only corrects a weight, so it is narrow


def polish(start: Attempt, problem: Problem, rounds: int, seed: Sequence[int]) -> list[Attempt]:
    """Returns the ever smaller circuits found along one run of simulated annealing."""
    assert isinstance(problem.goal, BoundedGoal)
    rng, attempts, cells = np.random.default_rng(seed), [start], start.cells
    points, rate = np.argsort(-problem.goal.tightness)[:_POINTS], _ELASTICITY * cells
    with threadpool_limits(1):
        chain = _Chain(start.model, problem.goal, points)
        for warmth in np.linspace(1, 0, rounds if any(layer.terms for layer in chain.layers) else 0):
            trial = copy(chain)
            trial.layers = deepcopy(chain.layers)
            for _ in range(_MOVES):
                trial.step(rate, warmth * _TEMPERATURE, rng)
            fixed = build(start.model, trial.layers, trial.unit, problem.stage)
            size = problem.price(fixed)
            if size < attempts[-1].cells:
                attempt = problem.assess(fixed, size)
                if not attempt.verdict.met:  # at points that the chain did not watch
                    points = np.union1d(points, attempt.verdict.hard_points)
                    chain = _Chain(attempts[-1].model, problem.goal, points)
                    cells = attempts[-1].cells
                    continue
                attempts.append(attempt._replace(dropped_neurons=start.dropped_neurons))
            loss = size - cells + rate * (trial.error - chain.error)
            if loss < warmth * _ROUND_TEMPERATURE * rng.exponential():
                chain, cells = trial, size
    return attempts[1:]


class _Chain:
    def __init__(self, start: FixedModel, goal: BoundedGoal, points: Ints) -> None:
        self.goal, self.points = goal, points
        self.layers, self.unit = layers_of(start), goal.stage.step_of(start)
        self.values = [np.ascontiguousarray(start.encode(goal.points[points])[0].T)]
        self.sums = [self.layers[0].sums(self.values[0])]
        self.values, self.sums, self.error = self._forward(0, self.sums[0])

    def step(self, rate: float, temperature: float, rng: np.random.Generator) -> None:
        """Tries one move. `rate` is the cells that a unit of the logarithm of the error is worth."""
        every = [(number, term) for number, layer in enumerate(self.layers) for term in layer.terms]
        number, term = every[rng.integers(len(every))]
        layer, given = self.layers[number], self.values[number]
        gone, added, nudge = _move(term, layer, rng)
        if any(min(one.place, one.shift) < 0 or one.shift >= layer.bits[one.source] for one in added):
            return
        change = np.zeros(given.shape[1], dtype=np.int64)
        cells = 0
        for sign, terms in ((-1, gone), (1, added)):
            for one in terms:
                change += sign * one.value(given)
                cells += sign * (layer.bits[one.source] - one.shift + 1)
        nudge -= round(change.mean())
        moved = self.sums[number].copy()
        moved[term.neuron] += change + nudge
        values, sums, error = self._forward(number, moved)
        if cells + rate * (error - self.error) < temperature * rng.exponential() and len(every) > len(gone):
            for one in gone:
                layer.terms.remove(one)
            layer.terms.extend(added)
            layer.bias[term.neuron] += nudge
            self.values, self.sums, self.error = values, sums, error

    def _forward(self, number: int, moved: Ints) -> tuple[list[Ints], list[Ints], float]:
        """Returns each layer's inputs and sums, given one's sums, and the log of the error (inf: a miss)."""
        values, sums = self.values[: number + 1], [*self.sums[:number], moved]
        for before, layer in zip(self.layers[number:], self.layers[number + 1 :], strict=False):
            values.append(np.maximum(sums[-1], 0) >> np.array(before.shifts)[:, None])
            sums.append(layer.sums(values[-1]))
        ratios = self.goal.error_ratios_at(self.points, (sums[-1] * self.unit).T)
        error = math.log(np.power(ratios, _NORM).mean() + 1e-300) / _NORM if ratios.max() <= 1 else math.inf
        return values, sums, error


def _move(term: Digit, layer: DigitLayer, rng: np.random.Generator) -> tuple[list[Digit], list[Digit], int]:
    """Returns the terms that a random move removes, those that it adds, and its change in the bias."""
    way = 1 if rng.random() < 0.5 else -1
    source = int(rng.integers(len(layer.bits)))
    new = Digit(term.neuron, source, way, 0, layer.bits[source] - int(rng.integers(*_NEW_BITS)))
    moves: list[tuple[list[Digit], list[Digit], int]] = [
        ([term], [term._replace(place=term.place + way, shift=term.shift + way)], 0),  # its precision
        ([term], [term._replace(shift=term.shift + way)], 0),  # its size
        ([term], [], 0),
        ([], [new], 0),
        ([], [], way),
    ]
    return moves[rng.integers(len(moves))]
