"""The search for a network's cheapest circuit that meets a goal, or its most accurate within a budget.

Several restarts each prune the network. Those of the right size then compete: every round turns each into
circuits a few times, and drops the networks that do worst. The work is counted in attempts and every task
has its own seed, so a result does not depend on the machine's speed.
"""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ...common.errors import InputError
from ...common.progress import Progress
from ...spec.model import FixedModel
from ..goals.losses import Loss
from ..options import MAX_BITS
from ..problem import Attempt, Problem
from .assembly import unit_layers, with_relus
from .compaction import compact
from .discretize import discretize
from .newton import MAX_ACTIVE, Fit, Network
from .paths import LEAST_CELLS, Pruned, cells_to_beat, pruning_path
from .plain import round_plainly
from .polish import polish
from .truncation import truncate

_MAX_SEARCHED = 6000  # parameters; more only suit the serial core, where signed digits save nothing
_MAX_TRUNCATED = 400  # parameters; more may need the serial core, where each truncated digit takes a clock
_MEAN_ROWS = 1000  # give the mean of what truncation drops to a hundredth of a step
_PLAIN_BITS = range(4, MAX_BITS + 1)
_WORK = 2400  # at effort 1: 230 attempts for the 4-10-1 network, which take a quarter of a minute
_OVERHEAD, _CUBIC_FROM = 30, 700  # in parameters: an attempt's fixed time, and where its Hessian tells
_MAX_CUTS, _SLOW_CUTS_FROM = 40, 600  # for a restart; half as many at that many parameters
_ATTEMPTS_PER_PERTURBATION = 20  # which keeps pruning the lesser part of the work
_LEAST_TO_HALVE, _LEAST_TO_SHARE = 80, 8  # attempts: for four rounds, and to be worth a second process
_ROUNDS, _DEPTH, _PAIRS_PER_RESTART = 4, 3.5, 3  # sqrt(attempts) / _DEPTH pairs: breadth grows with depth
_SEVERITY = 1.5  # how much more a miss counts against a small circuit with each round
_FIRST_AIM, _AIM = 0.9, 1.15  # excess: under 1 until a circuit passes, then where about one in three does
_PRICE_STEP, _OVERFLOW_STEP = (0.5, 1.6), 4  # bounds on the price's change; its rise when sums pass 64 bits
_FIRST_GAIN, _LEAST_GAIN = 2.5, 0.6  # the power of that change, which falls as the price settles
_STUDENT_NEURONS, _STUDENT_PARAMETERS = 12, 400  # a fresh network's size, where no budget gives one
_CELLS_PER_WEIGHT = (7, 5.5, 9, 4.5, 11)  # few fine weights or many coarse ones: the ways to spend a budget
_BUDGET_AIM = 0.95  # of it, which leaves the margin that the cost model takes for adders
_BUDGET_GAIN, _BUDGET_STEP = 3, (0.4, 2.5)  # size follows the price only weakly, so move the price further
_LOSS_SHARE = 0.3  # along the front, a hundredth more cells buys about this many hundredths of the loss
_LOSS_SHARE_TO_MEET = 0.1  # less, where the float model's accuracy must be kept
_FRONT_POINTS, _ATTEMPTS_PER_FRONT_POINT = 8, 8  # sizes that cannot be chosen are only there to be shown
_TASK = "Searching for a small circuit"


class _Entrant(NamedTuple):
    """A pruned network, and what its attempts have taught."""

    pruned: Pruned
    price: float | None = None
    attempts: tuple[Attempt, ...] = ()

    def promise(self, severity: float, budget: int | None) -> float:
        """Lower is better. A circuit that nearly passes counts too, and less so the more severe."""
        if budget:
            return min(
                (1.001 - a.verdict.accuracy) * max(a.cells / (_BUDGET_AIM * budget), 1) ** severity
                for a in self.attempts
            )
        return min(math.log(a.cells) + severity * math.log(max(a.verdict.excess, 1)) for a in self.attempts)


class _Plan(NamedTuple):
    restarts: int
    cuts: int
    perturbations: int
    rounds: list[tuple[int, int]]
    """Entrants, and attempts for each."""
    front_points: int
    polish_rounds: int

    @classmethod
    def of(cls, parameters: int, effort: float) -> "_Plan":
        """Successive halving, with equal work in each round. Entrants come in pairs, to fill two cores."""
        attempts = effort * _WORK / math.sqrt(parameters + _OVERHEAD) / (1 + parameters / _CUBIC_FROM)
        cuts = math.ceil(min(attempts, _MAX_CUTS / (1 + parameters / _SLOW_CUTS_FROM)))
        if attempts < _LEAST_TO_HALVE:
            restarts = 2 if attempts >= _LEAST_TO_SHARE or effort >= 0.5 else 1
            rounds = [(restarts, 2)] * math.ceil(attempts / 2 / restarts)
        else:
            pairs = round(math.sqrt(attempts) / _DEPTH)
            restarts = 2 * max(1, pairs // _PAIRS_PER_RESTART)
            sizes = [*(2 * math.ceil(pairs / 2**n) for n in range(_ROUNDS - 1)), 2]
            rounds = [(size, math.ceil(attempts / _ROUNDS / size)) for size in sizes]
        front_points = min(_FRONT_POINTS, math.ceil(attempts / _ATTEMPTS_PER_FRONT_POINT) + 1)
        perturbations = int(attempts / _ATTEMPTS_PER_PERTURBATION)
        # A round of polishing takes about as long as an attempt, and the restarts share as many in all.
        return cls(restarts, cuts, perturbations, rounds, front_points, int(attempts / restarts))


def candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    """Plain rounding, which is the fallback, and every circuit that the search tried."""
    options, own = problem.options, _own_network(problem)
    if own and options.bits:
        attempt = problem.assess(round_plainly(problem, options.bits))
        if problem.domain.from_front:  # the smaller core will be built
            attempt = min(attempt, problem.assess_serial(attempt.model), key=lambda one: one.cells)
        return [attempt._replace(dropped_neurons=((),) * len(own.neurons))]
    progress(_TASK, 0, 0)
    attempts, start = [], own
    if own and LEAST_CELLS * own.weights <= cells_to_beat(problem):
        bits = problem.first_to_meet(_PLAIN_BITS, lambda bits: round_plainly(problem, bits))
        plain = round_plainly(problem, bits)
        attempts.append(problem.assess(plain) if problem.model.has_tanh else _assess(plain, own, problem))
    elif own and len(own.theta) > _STUDENT_PARAMETERS:
        start = None  # it must lose so much that a fresh one is quicker and no worse
    # Only a network that is retrained for its label can meet a goal that 24 plain bits miss.
    can_meet = options.label_only or any(one.verdict.met for one in attempts)
    if start and len(start.theta) <= _MAX_SEARCHED and can_meet:
        attempts += _search(start, len(start.theta), problem, progress)
    elif options.label_only and (student := _student(problem)):
        attempts += _search(*student, problem, progress)
    progress(_TASK, 1, 1)
    # Tables of tanh need the serial core, which is far slower, so they serve only where nothing else does.
    parallel = [one for one in attempts if not one.serial]
    return parallel if problem.budget or any(one.verdict.met for one in parallel) else attempts


def serial_candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    """Plain rounding for the serial core, where digits cost nothing. Behind a front end it is often least."""
    if problem.model.family != "network" or not problem.domain.from_front or problem.options.bits:
        return []
    most = problem.first_to_meet(_PLAIN_BITS, lambda bits: round_plainly(problem, bits))
    return [problem.assess_serial(round_plainly(problem, bits)) for bits in range(_PLAIN_BITS[0], most + 1)]


def _own_network(problem: Problem) -> Network | None:
    if problem.model.family != "network":
        return None
    layers = unit_layers(with_relus(problem.model), problem.domain)
    return Network(
        layers, [np.arange(len(one)) for one in layers[:-1]], np.arange(len(problem.model.features))
    )


def _student(problem: Problem) -> tuple[int, int] | None:
    """The hidden neurons and the parameters of a fresh network; None if there are too many features."""
    each = len(problem.model.features) + 1 + problem.model.layers[-1].shape[0]
    wanted = (
        problem.budget // LEAST_CELLS if problem.budget else min(_STUDENT_NEURONS * each, _STUDENT_PARAMETERS)
    )
    hidden = int(np.clip(min(wanted, MAX_ACTIVE) // each, 4, 2 * _STUDENT_NEURONS))
    return (hidden, hidden * each) if hidden * each <= _MAX_SEARCHED else None


def _truncates(parameters: int, problem: Problem) -> bool:
    """A lone score's network, which the published recipes are, keeps its plain layers."""
    return len(problem.model.classes) > 2 and parameters <= _MAX_TRUNCATED


def _assess(
    fixed: FixedModel, network: Network, problem: Problem, rng: np.random.Generator | None = None
) -> Attempt:
    """Given `rng`, it may be truncated too."""
    fixed, kept = compact(fixed)
    if rng and _truncates(len(network.theta), problem):
        fixed = truncate(fixed, rng.choice(problem.rows, _MEAN_ROWS), problem.stage, rng)
    is_fresh = problem.model.has_tanh or any((origins < 0).any() for origins in network.neurons)
    own = None if is_fresh else _own_network(problem)
    dropped = [set((origins + 1).tolist()) for origins in own.neurons] if own else []
    for numbers, origins, used in zip(dropped, network.neurons, kept, strict=False):
        numbers -= set((origins[used] + 1).tolist())
    return problem.assess(fixed)._replace(dropped_neurons=tuple(tuple(sorted(each)) for each in dropped))


def _search(start: Network | int, parameters: int, problem: Problem, progress: Progress) -> list[Attempt]:
    plan, seed = _Plan.of(parameters, problem.options.effort), problem.options.seed
    attempts: list[Attempt] = []
    with Parallel(n_jobs=-1 if plan.restarts > 1 else 1) as run:
        paths = run(
            delayed(pruning_path)(start, problem, plan.cuts, plan.perturbations, (seed, 2, n))
            for n in range(plan.restarts)
        )
        if problem.options.label_only:
            shown = enumerate(_spread([pruned for path in paths for pruned in path], plan.front_points))
            done = run(
                delayed(_round)(_Entrant(one), problem, 1, (seed, 4, n), shown=True) for n, one in shown
            )
            attempts += [attempt for entrant in done for attempt in entrant.attempts]
        queues = [cycle(queue) for path in paths if (queue := _contenders(path, start, problem))]
        entrants = [_Entrant(next(queue)) for _, queue in zip(range(plan.rounds[0][0]), cycle(queues))]
        for number, (size, count) in enumerate(plan.rounds):
            progress(_TASK, number + 1, len(plan.rounds) + 1)
            attempts += [attempt for entrant in entrants[size:] for attempt in entrant.attempts]
            tasks = enumerate(entrants[:size])
            done = run(delayed(_round)(one, problem, count, (seed, 3, number, n)) for n, one in tasks)
            entrants = [one for one in done if one.attempts]
            entrants.sort(key=lambda one: one.promise(_SEVERITY * (number + 1), problem.budget))
        attempts += [attempt for entrant in entrants for attempt in entrant.attempts]
        if _truncates(parameters, problem) and not problem.options.label_only:
            best = sorted((one for one in attempts if one.verdict.met), key=lambda one: one.cells)
            starts = enumerate(best[: plan.restarts])
            done = run(delayed(polish)(one, problem, plan.polish_rounds, (seed, 5, n)) for n, one in starts)
            attempts += [attempt for chain in done for attempt in chain]
    return attempts


def _spread(networks: Sequence[Pruned], count: int) -> list[Pruned]:
    """Up to `count` networks that no smaller one equals in accuracy, evenly by the logarithm of size."""
    front: list[Pruned] = []
    for one in sorted(networks, key=lambda one: (one.network.weights, -one.verdict.accuracy)):
        if not front or one.verdict.accuracy > front[-1].verdict.accuracy:
            front.append(one)
    sizes = np.log([one.network.weights for one in front])
    nearest = np.abs(sizes - np.linspace(sizes[0], sizes[-1], count)[:, None]).argmin(axis=1)
    return [front[n] for n in np.unique(nearest)]


def _contenders(path: Sequence[Pruned], start: Network | int, problem: Problem) -> list[Pruned]:
    """The networks of a path whose circuits could be chosen, the likeliest first."""
    able = [one for one in path if LEAST_CELLS * one.network.weights <= cells_to_beat(problem)]
    if budget := problem.budget:
        # Rounding seldom makes a network more accurate.
        to_beat = max((one.verdict.accuracy for one in problem.rivals if one.cells <= budget), default=0)
        able = [one for one in able if one.verdict.accuracy >= to_beat]
        sizes = np.log([one.network.weights for one in able])
        return [able[np.abs(sizes - math.log(budget / each)).argmin()] for each in _CELLS_PER_WEIGHT if able]
    if not (met := [one for one in able if one.verdict.met]):
        if any(one.verdict.met for one in problem.rivals):
            return []
        nearest = min(path, key=lambda one: one.verdict.excess)
        return [nearest._replace(network=start) if isinstance(start, Network) else nearest]
    # The smallest that leaves room for rounding, then those beside it.
    roomy = next(
        (n for n, one in enumerate(met) if one.verdict.excess <= problem.goal.ROUNDABLE), len(met) - 1
    )
    return [met[n] for n in sorted(range(len(met)), key=lambda n: abs(n - roomy))]


def _round(
    entrant: _Entrant, problem: Problem, count: int, seed: Sequence[int], *, shown: bool = False
) -> _Entrant:
    """Make `count` more circuits, steering the price of a logic cell by how each turns out."""
    rng, network, goal = np.random.default_rng(seed), entrant.pruned.network, problem.goal
    hard, price, attempts = entrant.pruned.hard.copy(), entrant.price, list(entrant.attempts)
    with threadpool_limits(1):
        for _ in range(count):
            loss = goal.loss(len(network.theta), hard, rng)
            price = price or _first_price(network, loss, problem, to_meet=not shown and not problem.budget)
            if problem.budget:  # a lower price would fill a generous budget with bits that gain nothing
                price = max(price, goal.first_price(loss, len(network.theta)))
            try:
                attempt = _assess(discretize(network, loss, problem, price, rng), network, problem, rng)
            except InputError:  # its sums would pass 64 bits
                price *= _OVERFLOW_STEP
                continue
            attempts.append(attempt._replace(hurried=entrant.pruned.hurried))
            hard.update(attempt.verdict.hard_points)
            price *= _price_step(attempts, problem.budget) ** max(
                _LEAST_GAIN, _FIRST_GAIN / math.sqrt(len(attempts))
            )
    return _Entrant(entrant.pruned._replace(hard=hard), price, tuple(attempts))


def _first_price(network: Network, loss: Loss, problem: Problem, *, to_meet: bool) -> float:
    """The goal's guess; or, where the classes overlap so that the loss is large, a share of that."""
    price = problem.goal.first_price(loss, len(network.theta))
    if not problem.options.label_only:
        return price
    value = Fit(network, loss, problem.domain.to_unit(loss.points)[:, network.features]).value()
    share = _LOSS_SHARE_TO_MEET if to_meet else _LOSS_SHARE
    return max(price, share * value / (_CELLS_PER_WEIGHT[0] * network.weights))


def _price_step(attempts: Sequence[Attempt], budget: int | None) -> float:
    if budget:
        return float(np.clip((attempts[-1].cells / (_BUDGET_AIM * budget)) ** _BUDGET_GAIN, *_BUDGET_STEP))
    aim = _AIM if any(attempt.verdict.met for attempt in attempts) else _FIRST_AIM
    return float(np.clip(aim / max(attempts[-1].verdict.excess, 1e-9), *_PRICE_STEP))
