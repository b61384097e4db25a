"""Turns `--effort` into counts of steps, so that a search's result does not depend on the machine's speed."""

import math
from typing import NamedTuple

_WORK = 2400  # at effort 1: 230 attempts for the 4-10-1 network, which take a quarter of a minute
_OVERHEAD, _CUBIC_FROM = 30, 700  # in parameters: an attempt's fixed time, and where its Hessian tells
_LEAST_TO_HALVE, _LEAST_TO_SHARE = 80, 8  # attempts: for four rounds, and to be worth a second process
_ROUNDS, _DEPTH, _PAIRS_PER_RESTART = 4, 3.5, 3  # sqrt(attempts) / _DEPTH pairs: breadth grows with depth


def _halving(attempts: float, effort: float) -> tuple[int, list[tuple[int, int]]]:
    """Returns the restarts, and rounds of equal work. Entrants come in pairs, to fill two cores."""
    if attempts < _LEAST_TO_HALVE:
        restarts = 2 if attempts >= _LEAST_TO_SHARE or effort >= 0.5 else 1
        return restarts, [(restarts, 2)] * math.ceil(attempts / 2 / restarts)
    pairs = round(math.sqrt(attempts) / _DEPTH)
    sizes = [*(2 * math.ceil(pairs / 2**n) for n in range(_ROUNDS - 1)), 2]
    rounds = [(size, math.ceil(attempts / _ROUNDS / size)) for size in sizes]
    return 2 * max(1, pairs // _PAIRS_PER_RESTART), rounds


_MAX_CUTS, _SLOW_CUTS_FROM = 40, 600  # for a restart; half as many at that many parameters
_ATTEMPTS_PER_PERTURBATION = 20  # which keeps pruning the lesser part of the work
_PARETO_POINTS, _ATTEMPTS_PER_POINT = 8, 8  # few, since these sizes are only there to be shown
_BIAS_ROUNDS = (2, 5, 12)  # for each circuit that is left at a step of the search over biases
_BIAS_SHARE = 0.3  # of the attempts, for each step: the three together take less time than the rounding
_PARAMETERS_PER_BIAS = 6  # with more, the weights take nearly all the cells, and the biases get less work
_MAX_BIAS_PARAMETERS = 400  # in a larger network the biases are slow to price, and count for little


def _bias_halving(parameters: int, biases: int, attempts: float) -> list[tuple[int, int]]:
    """Returns the steps of the search over biases: pairs of circuits, with equal work at each step."""
    if parameters > _MAX_BIAS_PARAMETERS:
        return []
    # A tiny model's attempts are many and quick, but it has few biases and a round is no quicker.
    work = _BIAS_SHARE * attempts * parameters / (parameters + _OVERHEAD)
    work *= min(1, _PARAMETERS_PER_BIAS * biases / parameters)
    return [(size, rounds) for rounds in _BIAS_ROUNDS if (size := 2 * round(work / rounds / 2))]


class WorkPlan(NamedTuple):
    restarts: int
    rounds: list[tuple[int, int]]
    """For each round of successive halving: the entrants, and the attempts that each makes."""
    cuts: int
    perturbations: int
    pareto_points: int
    polish_rounds: int
    bias_steps: list[tuple[int, int]]
    """For each step of successive halving over biases: the circuits, and the rounds that each is given."""

    @classmethod
    def of(cls, parameters: int, biases: int, effort: float) -> "WorkPlan":
        attempts = effort * _WORK / math.sqrt(parameters + _OVERHEAD) / (1 + parameters / _CUBIC_FROM)
        restarts, rounds = _halving(attempts, effort)
        cuts = math.ceil(min(attempts, _MAX_CUTS / (1 + parameters / _SLOW_CUTS_FROM)))
        perturbations = int(attempts / _ATTEMPTS_PER_PERTURBATION)
        pareto_points = min(_PARETO_POINTS, math.ceil(attempts / _ATTEMPTS_PER_POINT) + 1)
        bias_steps = _bias_halving(parameters, biases, attempts)
        # A round of polishing takes about as long as an attempt, and the restarts share as many in all.
        return cls(restarts, rounds, cuts, perturbations, pareto_points, int(attempts / restarts), bias_steps)
