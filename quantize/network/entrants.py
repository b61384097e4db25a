"""Rounds one pruned network again and again, steering the loss that a logic cell is worth: its price."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from ...common.errors import InputError
from ...spec.model import FixedModel
from ...train.model import DenseLayer
from ..goals.losses import Loss
from ..problem import Attempt, Problem
from .compaction import compact
from .newton import Network, NewtonFit
from .paths import CELLS_PER_WEIGHT, Pruned
from .rounding.discretize import Rounding
from .rounding.truncation import truncate, truncates

_BUDGET_AIM = 0.95  # of the budget, which leaves the margin that the cost model takes for adders
_SEVERITY = 1.5  # how much more a miss counts against a small circuit with each round
_OVERFLOW_STEP = 4  # the price's rise when sums pass 64 bits
_MEAN_ROWS = 1000  # give the mean of what truncation drops to a hundredth of a step


class Entrant(NamedTuple):
    """A pruned network in the successive halving, with its attempts so far and the price for its next."""

    pruned: Pruned
    price: float | None = None
    attempts: tuple[Attempt, ...] = ()

    def rank(self, rounds: int, budget: int | None) -> float:
        """Returns a figure to minimise. A near miss counts too, but less with each of the `rounds` done."""
        severity = _SEVERITY * rounds
        if budget:
            return min(
                (1.001 - a.verdict.accuracy) * max(a.cells / (_BUDGET_AIM * budget), 1) ** severity
                for a in self.attempts
            )
        misses = ((a.cells, max(a.verdict.error_ratio, 1)) for a in self.attempts)
        return min(math.log(cells) + severity * math.log(ratio) for cells, ratio in misses)

    def advance(self, problem: Problem, count: int, seed: Sequence[int], *, shown: bool = False) -> "Entrant":
        """Returns the entrant after `count` more attempts. If only `shown`, it need not meet the goal."""
        rng, network, goal = np.random.default_rng(seed), self.pruned.network, problem.goal
        hard, price, attempts = self.pruned.hard.copy(), self.price, list(self.attempts)
        with threadpool_limits(1):
            for _ in range(count):
                loss = goal.loss(len(network.theta), hard, rng)
                price = price or _first_price(network, loss, problem, to_meet=not (shown or problem.budget))
                if problem.budget:
                    price = max(price, goal.least_price(loss, len(network.theta)))
                try:
                    fixed = Rounding(network, loss, problem, price, rng).run()
                    attempt = assess(fixed, network, problem, rng)
                except InputError:  # its sums would pass 64 bits
                    price *= _OVERFLOW_STEP
                    continue
                attempts.append(attempt._replace(hurried=self.pruned.hurried))
                hard.update(attempt.verdict.hard_points)
                price *= _price_step(attempts, problem.budget)
        return Entrant(self.pruned._replace(hard=hard), price, tuple(attempts))


def assess(fixed: FixedModel, network: Network, problem: Problem, rng: Generator | None = None) -> Attempt:
    """Returns the attempt for a rounding of `network`, compacted and, given `rng`, perhaps truncated."""
    (fixed, kept), model = compact(fixed), problem.model
    if rng and truncates(len(network.theta), model.task):
        fixed = truncate(fixed, rng.choice(problem.rows, _MEAN_ROWS), problem.stage, rng)
    if model.has_tanh or any((origins < 0).any() for origins in network.neurons):
        return problem.assess(fixed)  # its neurons are not the float model's
    hidden = (layer for layer in model.layers if isinstance(layer, DenseLayer) and layer.relu)
    dropped = [set(range(1, len(layer.bias) + 1)) for layer in hidden]
    for numbers, origins, used in zip(dropped, network.neurons, kept, strict=False):
        numbers -= set((origins[used] + 1).tolist())
    return problem.assess(fixed)._replace(dropped_neurons=tuple(tuple(sorted(each)) for each in dropped))


_LOSS_SHARE = 0.3  # along the Pareto front, a hundredth more cells buys about so many hundredths of the loss
_LOSS_SHARE_TO_MEET = 0.1  # less, where the float model's accuracy must be kept


def _first_price(network: Network, loss: Loss, problem: Problem, *, to_meet: bool) -> float:
    """Returns the goal's guess or, where the classes overlap so that the loss is large, a share of that."""
    price = problem.goal.first_price(loss, len(network.theta))
    if not problem.options.label_only:
        return price
    share = _LOSS_SHARE_TO_MEET if to_meet else _LOSS_SHARE
    value = NewtonFit(network, loss).value()
    return max(price, share * value / (CELLS_PER_WEIGHT[0] * network.weights))


_FIRST_AIM, _AIM = 0.9, 1.15  # error ratio: under 1 until a circuit passes, then where about a third do
_GOAL_STEP = (0.5, 1.6)  # bounds on the price's change, so that no one attempt decides it
_BUDGET_GAIN, _BUDGET_STEP = 3, (0.4, 2.5)  # size follows the price only weakly, so move the price further
_FIRST_GAIN, _LEAST_GAIN = 2.5, 0.6  # the power of the change, which falls as the price settles


def _price_step(attempts: Sequence[Attempt], budget: int | None) -> float:
    """Returns the factor on the price that corrects the last attempt's size or error."""
    if budget:
        step = np.clip((attempts[-1].cells / (_BUDGET_AIM * budget)) ** _BUDGET_GAIN, *_BUDGET_STEP)
    else:
        aim = _AIM if any(attempt.verdict.met for attempt in attempts) else _FIRST_AIM
        step = np.clip(aim / max(attempts[-1].verdict.error_ratio, 1e-9), *_GOAL_STEP)
    return float(step) ** max(_LEAST_GAIN, _FIRST_GAIN / math.sqrt(len(attempts)))
