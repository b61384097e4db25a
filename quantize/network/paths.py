"""Pruning paths: ever smaller real-valued networks, each with the goal's verdict on it."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ...common.arrays import Ints
from ..goals.goal import Verdict
from ..problem import Problem
from .newton import Network
from .pruning import fresh, perturb, prune, refit

LEAST_CELLS, MOST_CELLS = 4, 12
"""Cells for each weight of a label-only network: with fewer it is rounded to ruin, and more gain nothing."""
CELLS_PER_WEIGHT = (7, 5.5, 9, 4.5, 11)  # few fine weights or many coarse ones: the ways to spend a budget
# The sizes that a scout tries, as shares of the most weights that could be chosen. The larger make up for
# its haste, and the smaller can do better where the larger overfit.
_SCOUTED = (0.25, 2)
_RETRIES = 3  # refits of a network that nearly meets the goal; each can take about 1 off the error ratio


class Pruned(NamedTuple):
    network: Network
    verdict: Verdict
    """The goal's verdict before any rounding."""
    hard: Counter[int]
    """How often each point has been hard."""
    hurried: bool = False
    """Whether it still meets the goal, and only the limit on cuts stopped the pruning."""


class Student(NamedTuple):
    """A network that is yet to be fitted from nothing."""

    hidden: int
    features: Ints


def pruning_path(
    start: Network | Student, problem: Problem, cuts: int, perturbations: int, seed: Sequence[int]
) -> list[Pruned]:
    """Returns the prunings of `start`, smallest first."""
    pruner = _Pruner(problem, np.random.default_rng(seed))
    with threadpool_limits(1):
        network = pruner.first(start)
        path = list(pruner.descend(network, cuts, perturbations))
        if problem.options.label_only and network.neurons:
            path += pruner.descend(pruner.first(Student(0, start.features)), cuts, perturbations)
    return sorted(path, key=lambda pruned: pruned.network.weights)


def is_outclassed(start: Network | Student, problem: Problem, seed: Sequence[int]) -> bool:
    """Returns whether a hasty pruning path is far behind a rival at every size near the largest useful."""
    if not problem.rivals or (limit := problem.cells_to_beat()) == math.inf:
        return False
    pruner, most = _Pruner(problem, np.random.default_rng(seed)), limit / LEAST_CELLS
    scouted = False
    for one in pruner.descend(pruner.first(start), -1, 0):
        if one.network.weights <= _SCOUTED[1] * most:
            if not problem.is_far_behind(one.verdict.accuracy, oversized=one.network.weights > most):
                return False
            if scouted and one.network.weights <= _SCOUTED[0] * most:
                break
            scouted = True
    return scouted


def pareto_sample(networks: Iterable[Pruned], count: int) -> list[Pruned]:
    """Returns up to `count` networks of the Pareto front, evenly spread by the logarithm of their size."""
    pareto: list[Pruned] = []
    for one in sorted(networks, key=lambda one: (one.network.weights, -one.verdict.accuracy)):
        if not pareto or one.verdict.accuracy > pareto[-1].verdict.accuracy:
            pareto.append(one)
    sizes = np.log([one.network.weights for one in pareto])
    nearest = np.abs(sizes - np.linspace(sizes[0], sizes[-1], count)[:, None]).argmin(axis=1)
    return [pareto[n] for n in np.unique(nearest)]


def contenders(path: Sequence[Pruned], start: Network | Student, problem: Problem) -> list[Pruned]:
    """Returns the networks of a path whose circuits could be chosen, the likeliest first."""
    able = [one for one in path if LEAST_CELLS * one.network.weights <= problem.cells_to_beat()]
    if budget := problem.budget:
        # Rounding seldom makes a network more accurate.
        rivals = (one for one in problem.rivals if one.cells <= budget)
        to_beat = max((one.verdict.accuracy for one in rivals), default=-math.inf)
        able = [one for one in able if one.verdict.accuracy >= to_beat]
        sizes = np.log([one.network.weights for one in able])
        return [able[np.abs(sizes - math.log(budget / each)).argmin()] for each in CELLS_PER_WEIGHT if able]
    if not (met := [one for one in able if one.verdict.met]):
        if any(one.verdict.met for one in problem.rivals):
            return []
        nearest = min(path, key=lambda one: one.verdict.error_ratio)
        return [nearest._replace(network=start) if isinstance(start, Network) else nearest]
    # The smallest that leaves room for rounding, then those beside it.
    roomy = (n for n, one in enumerate(met) if one.verdict.error_ratio <= problem.goal.ROUNDABLE)
    first = next(roomy, len(met) - 1)
    return [met[n] for n in sorted(range(len(met)), key=lambda n: abs(n - first))]


class _Pruner:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.goal, self.rng = problem, problem.goal, rng
        self.unit = problem.domain.to_unit(self.goal.points)
        self.hard: Counter[int] = Counter()

    def first(self, start: Network | Student) -> Network:
        """Returns the network that a path begins with."""
        if isinstance(start, Student):
            loss = self.goal.loss(len(start.features) * max(start.hidden, 1), self.hard, self.rng)
            return fresh(start.features, start.hidden, self.problem.model.task.scores, loss, self.rng)
        network = start.copy()
        if self.problem.model.has_tanh:  # its ReLUs start only near the teacher
            self.refit(network)
        return network

    def refit(self, network: Network) -> None:
        refit(network, self.goal.loss(len(network.theta), self.hard, self.rng), self.rng)

    def descend(self, network: Network | None, cuts: int, perturbations: int) -> Iterator[Pruned]:
        """Yields ever smaller networks: cut by cut where one could be chosen, and elsewhere in haste."""
        budget, limit = self.problem.budget, self.problem.cells_to_beat()
        label_only = self.problem.options.label_only
        while network is not None:
            in_reach = cuts >= 0 and LEAST_CELLS * network.weights <= limit
            verdict = self._judge(network, _RETRIES if in_reach and not budget else 0)
            loss = self.goal.loss(len(network.theta), self.hard, self.rng)
            wanted = in_reach and (MOST_CELLS * network.weights >= budget if budget else verdict.met)
            if in_reach and not wanted and not budget and perturbations and network.neurons:
                perturbations -= 1
                network = perturb(network, loss, self.rng)
                continue
            yield Pruned(network, verdict, self.hard.copy(), hurried=wanted and not cuts and not label_only)
            if in_reach:
                cuts = cuts - 1 if wanted else -1
            if cuts < 0 and not label_only:
                return
            network = prune(network, loss, self.rng, hasty=not wanted)

    def _judge(self, network: Network, retries: int) -> Verdict:
        """Returns the verdict, after refits that stress the worst points if those might meet the goal."""
        for left in range(retries, -1, -1):
            verdict = self.goal.preview(network.run(self.unit[:, network.features])[-1])
            if not left or not self.goal.ROUNDABLE < verdict.error_ratio < 1 + left:
                break
            self.hard.update(verdict.hard_points * 2)
            self.refit(network)
        return verdict
