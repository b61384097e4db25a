"""Which budgets to learn logic graphs for."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from ...common.cluster.threads import run_jobs
from ...common.progress import Progress
from ..problem import Attempt, Problem
from .coding import Coding
from .compiled.compiling import announcing_compilation
from .distillation import Teacher
from .learning import learn
from .plans import Plan, Planner

_TASK = "Learning logic graphs"
_RUNS = 2  # side by side
_MOST_ROUNDS = 4  # of runs, and fewer where a wide table makes each one long
_RESTARTED_CELLS = 300  # over a budget gives its rounds: the smaller a graph, the more it owes to luck
_SCOUT_EFFORT = 0.2  # of the quick runs that find how large a graph must be
_SCOUT_CELLS = (12, 1024)  # the first for each score, and the last in all; past that, a network does better
_PROMISING = 2.5  # a scout's error ratio: a full run of its size then usually meets the goal
_SHRINKAGE, _GROWTH = 0.88, 1.25  # the next size: below the least that met the goal, or above a miss
_CIRCUITS = 6  # sizes from each full run


class Rated(NamedTuple):
    attempt: Attempt
    fit: float | None
    """As in `Learned`."""


def candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    coding = Coding.of(
        problem.domain, problem.model.classes, problem.rows, problem.labels, problem.class_weights
    )
    if not len(coding.features):
        return []
    progress(_TASK, 0, 0)
    with announcing_compilation():
        return _search(problem, coding, progress)


def _search(problem: Problem, coding: Coding, progress: Progress) -> list[Attempt]:
    planner, effort = Planner(problem.target, len(coding.features), coding.scores), problem.options.effort
    teacher = Teacher.of(problem)
    points = planner.pool_size(len(teacher.rows), effort, warped=teacher.warps is not None)
    pool = teacher.pool(coding, points, problem.options.seed)
    most_rounds = math.ceil(_MOST_ROUNDS * min(effort, 1) / planner.breadth**0.5)
    attempts: list[Attempt] = []

    def run(plans: Sequence[Plan]) -> list[list[Rated]]:
        seed = [problem.options.seed, 6, len(attempts)]
        jobs = [partial(learn, plan, coding, pool, problem.price, [*seed, n]) for n, plan in enumerate(plans)]
        found = run_jobs(jobs, _TASK, progress)
        runs = [[Rated(problem.assess(model), fit) for model, fit in circuits] for circuits in found]
        attempts.extend(one.attempt for one in chain.from_iterable(runs))
        return runs

    if cells := problem.budget:
        rounds = max(min(_RESTARTED_CELLS // cells, most_rounds), 1)
        runs = run([planner.plan(cells, effort, n, _CIRCUITS) for n in range(_RUNS * rounds)])
        return without_lucky(runs, teacher.accuracy, len(problem.held_rows)) if rounds > 1 else attempts
    if cells := _scout(problem, planner, attempts, run):
        for done in range(most_rounds):
            run([planner.plan(cells, effort, variant, 2 if done else _CIRCUITS) for variant in range(_RUNS)])
            cells = math.ceil(min(_GROWTH * cells, _SHRINKAGE * problem.cells_to_beat(attempts)))
    return attempts


def without_lucky(runs: Sequence[Sequence[Rated]], teacher_accuracy: float, held: int) -> list[Attempt]:
    """Keeps the circuit that fits the pool best, its cuts, and any that clearly beat it on the `held` rows.

    Among many restarts, the best on so few rows is mostly the luckiest. But the pool can judge them only if
    its teacher is clearly better than they are: otherwise all are kept.
    """
    best, run = max(((one, run) for run in runs for one in run), key=lambda pair: pair[0].fit or 0)
    accuracy = best.attempt.verdict.accuracy
    clearly = accuracy + math.sqrt(max(accuracy * (1 - accuracy), 0) / held)
    kept = {id(one) for one in run if one is best or one.fit is None}
    return [
        one.attempt
        for one in chain.from_iterable(runs)
        if id(one) in kept or teacher_accuracy <= clearly or one.attempt.verdict.accuracy > clearly
    ]


def _scout(
    problem: Problem, planner: Planner, attempts: Sequence[Attempt], run: Callable[[Sequence[Plan]], object]
) -> int:
    """Returns the cells in which a full run should just meet the goal, from quick runs of doubling size.

    Returns 0 if no graph is likely to beat a rival.
    """
    effort, to_beat = min(problem.options.effort, 1), problem.cells_to_beat()
    first = min(_SCOUT_CELLS[0] * max(problem.model.task.scores, 2), _SCOUT_CELLS[1] // 2)
    most = _SCOUT_CELLS[1] * effort**0.5
    for done in range(max(int(math.log2(2 * most / first)) // 2, 1)):
        pair = first * 4**done, 2 * first * 4**done
        run([planner.plan(int(min(cells, to_beat)), _SCOUT_EFFORT * effort, 0, 1) for cells in pair])
        if pair[1] >= to_beat or any(one.verdict.error_ratio <= _PROMISING for one in attempts):
            break
    best = min(attempts, key=lambda one: (max(one.verdict.error_ratio, _PROMISING), one.cells))
    if best.verdict.error_ratio > 2 * _PROMISING and to_beat < math.inf:
        return 0
    return math.ceil(_SHRINKAGE * min(to_beat, best.cells if best.verdict.met else best.cells / _SHRINKAGE))
