"""Which budgets to learn logic graphs for, and how much work each gets."""

import bisect
import math
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ...common.progress import Progress
from ...spec.model import FixedModel
from ..problem import Attempt, Problem
from .coding import Coding
from .distillation import Teacher
from .learning import Learner, LearningPlan
from .voting import VOTE_WEIGHTS

_TASK = "Learning logic graphs"
_COUNTER_CELLS = (8, 13, 24, 30, 62, 95, 260)
"""The cells for each score from which the next larger set of vote weights pays for its counter."""
_WORK = 13_000  # visits to a node in one run at effort 1, which take most of a minute
_SWEEPS = (3, 64)  # the fewest that give a usable graph, and the most that still gain
_VOTING_SHARE = 0.3  # of the sweeps
_RUNS = 2  # side by side, with neighbouring vote weights
_MOST_ROUNDS = 4
_POINTS_A_ROW = 64  # more copies of a row only repeat it
_POINTS_A_CELL = 750  # with fewer, the graph learns the points and not the teacher
_POINTS = (1 << 11, 1 << 18)  # the fewest that give a usable graph, and the most whose bits stay in cache
_MOST_VALUES = 1 << 23  # points times features or classes, which bounds a run's memory
_SCOUT_EFFORT = 0.1  # of the quick runs that find how large a graph must be
_SCOUT_CELLS = (12, 1024)  # the first for each score, and the last in all; past that, a network does better
_PROMISING = 2.5  # a scout's error ratio: a full run of its size then usually meets the goal
_SHRINKAGE, _GROWTH = 0.88, 1.25  # the next size: below the least that met the goal, or above a miss
_CIRCUITS = 6  # circuits from each full run, each smaller than the last
_ONLY_ROUND = ((1.1, _CIRCUITS), (1.6, 3))
"""Where there is no time to correct a miss: each run's share of the scout's size, and its circuits. The
larger run stops where the smaller one's circuits begin."""


def candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    if not any(Coding.of(problem.domain, problem.rows).widths):
        return []
    progress(_TASK, 0, 0)
    teacher, effort = Teacher.of(problem), problem.options.effort
    attempts: list[Attempt] = []

    def learn(runs: Sequence[LearningPlan]) -> None:
        seed = [problem.options.seed, 6, len(attempts)]
        jobs = (delayed(_learn)(teacher, run, problem.price, [*seed, n]) for n, run in enumerate(runs))
        for done, models in enumerate(Parallel(n_jobs=-1, return_as="generator")(jobs), 1):
            attempts.extend(map(problem.assess, models))
            progress(_TASK, done, len(runs))

    if not (cells := problem.budget or _scout(problem, attempts, learn)):
        return attempts
    # A small graph leaves time for several rounds of parallel runs.
    rounds = max(min(int(_WORK * effort / (_SWEEPS[1] * cells)), math.ceil(_MOST_ROUNDS * effort)), 1)
    if problem.budget:
        learn([_run(problem, cells, effort, variant, _CIRCUITS) for variant in range(_RUNS * rounds)])
    elif rounds == 1:
        learn([_run(problem, math.ceil(cells * share), effort, 0, kept) for share, kept in _ONLY_ROUND])
    else:
        for done in range(rounds):
            learn([_run(problem, cells, effort, n, 2 if done else _CIRCUITS) for n in range(_RUNS)])
            cells = math.ceil(min(_GROWTH * cells, _SHRINKAGE * problem.cells_to_beat(attempts)))
    return attempts


def _scout(
    problem: Problem, attempts: Sequence[Attempt], learn: Callable[[Sequence[LearningPlan]], None]
) -> int:
    """Returns the cells in which a full run should just meet the goal, from quick runs of doubling size.

    Returns 0 if no graph is likely to beat a rival.
    """
    effort, to_beat = min(problem.options.effort, 1), problem.cells_to_beat()
    first = min(_SCOUT_CELLS[0] * max(problem.model.task.scores, 2), _SCOUT_CELLS[1] // 2)
    most = _SCOUT_CELLS[1] * effort**0.5
    for done in range(max(int(math.log2(2 * most / first)) // 2, 1)):
        pair = first * 4**done, 2 * first * 4**done
        learn([_run(problem, int(min(cells, to_beat)), _SCOUT_EFFORT * effort, 0, 1) for cells in pair])
        if pair[1] >= to_beat or any(one.verdict.error_ratio <= _PROMISING for one in attempts):
            break
    best = min(attempts, key=lambda one: (max(one.verdict.error_ratio, _PROMISING), one.cells))
    if best.verdict.error_ratio > 2 * _PROMISING and to_beat < math.inf:
        return 0
    return math.ceil(_SHRINKAGE * min(to_beat, best.cells if best.verdict.met else best.cells / _SHRINKAGE))


def _run(problem: Problem, cells: int, effort: float, variant: int, circuits: int) -> LearningPlan:
    """Returns a run's plan. An odd `variant` takes larger vote weights than those that suit the budget."""
    suited = bisect.bisect(_COUNTER_CELLS, cells / problem.model.task.scores)
    votes = VOTE_WEIGHTS[min(suited + variant % 2, len(VOTE_WEIGHTS) - 1)]
    sweeps = max(min(_WORK * effort**0.5 / cells, _SWEEPS[1] * effort) * max(effort, 1) ** 0.5, _SWEEPS[0])
    voting = math.ceil(_VOTING_SHARE * sweeps)
    widest = max(len(problem.model.features), len(problem.model.classes))
    most = min(_POINTS_A_ROW * len(problem.rows), _POINTS[1], _MOST_VALUES // widest)
    points = max(int(min(_POINTS_A_CELL * cells, most) * min(effort, 1) ** 0.5) // 64 * 64, _POINTS[0])
    fan_in = problem.target.lut_inputs  # so that a node is one logic cell
    return LearningPlan(cells, fan_in, votes, voting, math.ceil(sweeps) - voting, points, circuits)


def _learn(
    teacher: Teacher, plan: LearningPlan, price: Callable[[FixedModel], int], seed: Sequence[int]
) -> list[FixedModel]:
    with threadpool_limits(1):  # the order of a threaded sum could change the result
        return list(islice(Learner(teacher, plan, price, np.random.default_rng(seed)).learn(), plan.circuits))
