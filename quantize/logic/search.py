"""Which budgets to learn logic graphs for."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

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
    fits: list[float | None] = []

    def run(plans: Sequence[Plan]) -> None:
        seed = [problem.options.seed, 6, len(attempts)]
        jobs = [partial(learn, plan, coding, pool, problem.price, [*seed, n]) for n, plan in enumerate(plans)]
        for model, fit in chain.from_iterable(run_jobs(jobs, _TASK, progress)):
            attempts.append(problem.assess(model))
            fits.append(fit)

    if cells := problem.budget:
        runs = _RUNS * max(min(_RESTARTED_CELLS // cells, most_rounds), 1)
        run([planner.plan(cells, effort, n, _CIRCUITS if n < _RUNS else 1) for n in range(runs)])
        return without_lucky(attempts, fits, len(problem.held_rows)) if runs > _RUNS else attempts
    if cells := _scout(problem, planner, attempts, run):
        for done in range(most_rounds):
            run([planner.plan(cells, effort, variant, 2 if done else _CIRCUITS) for variant in range(_RUNS)])
            cells = math.ceil(min(_GROWTH * cells, _SHRINKAGE * problem.cells_to_beat(attempts)))
    return attempts


def without_lucky(attempts: Sequence[Attempt], fits: Sequence[float | None], held: int) -> list[Attempt]:
    """Keeps the restart that fits the pool best, and any that beats it on the `held` rows by more than noise.

    Among many of one size, the best on so few rows would mostly be the luckiest. Those with no fit all stay.
    """
    best = max(range(len(fits)), key=lambda n: fits[n] or 0)
    accuracy = attempts[best].verdict.accuracy
    clearly = accuracy + math.sqrt(max(accuracy * (1 - accuracy), 0) / held)
    return [
        one
        for n, one in enumerate(attempts)
        if n == best or fits[n] is None or one.verdict.accuracy > clearly
    ]


def _scout(
    problem: Problem, planner: Planner, attempts: Sequence[Attempt], run: Callable[[Sequence[Plan]], None]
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
