"""The search for a network's cheapest circuit that meets a goal, or its most accurate within a budget.

Several restarts each prune the network. Those of the right size then compete by successive halving: every
round turns each into circuits a few times, and drops the networks that do worst. The best faithful circuits
then compete in the same way for cheaper biases. Each task has its own seed.
"""

from itertools import chain, cycle

import numpy as np
from joblib import Parallel, delayed

from ...common.progress import Progress
from ..problem import Attempt, Problem
from .bias_search import cells_at_goal, search_biases
from .entrants import Entrant, assess
from .newton import MAX_ACTIVE, Network
from .paths import LEAST_CELLS, Student, contenders, is_outclassed, pareto_sample, pruning_path
from .polish import polish
from .rounding.assembly import unit_layers, with_relus
from .rounding.plain import plain_widths, round_plainly
from .rounding.truncation import truncates
from .work import WorkPlan

_MAX_SEARCHED = 6000  # parameters; more only suit the serial core, where signed digits save nothing
_STUDENT_NEURONS, _STUDENT_PARAMETERS = 12, 400  # a fresh network's size, where no budget gives one
_WIDE, _STUDENT_FEATURES = 128, 64  # of more features it reads only these: a fit takes their cube in time
_TASK = "Searching for a small circuit"


def candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    """Returns plain rounding, which is the fallback, and every circuit that the search tried."""
    options, model, own = problem.options, problem.model, None
    if model.family == "network":
        layers = unit_layers(with_relus(model), problem.domain)
        own = Network(layers, [np.arange(len(one)) for one in layers[:-1]], np.arange(len(model.features)))
    if own and options.bits:
        attempt = problem.assess(round_plainly(problem, options.bits))
        if problem.pricing.streamed_features:  # the smaller core will be built
            attempt = min(attempt, problem.assess_serial(attempt.model), key=lambda one: one.cells)
        return [attempt._replace(dropped_neurons=((),) * len(own.neurons))]
    progress(_TASK, 0, 0)
    attempts, start = [], own
    if own and LEAST_CELLS * own.weights <= problem.cells_to_beat():
        plain = round_plainly(problem, plain_widths(problem)[-1])
        attempts.append(problem.assess(plain) if model.has_tanh else assess(plain, own, problem))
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


def _student(problem: Problem) -> tuple[Student, int] | None:
    """Returns a fresh network and the number of its parameters, or None for too many classes."""
    features = problem.features_to_read(_STUDENT_FEATURES if len(problem.model.features) > _WIDE else _WIDE)
    each, budget = len(features) + 1 + problem.model.task.scores, problem.budget
    wanted = budget // LEAST_CELLS if budget else min(_STUDENT_NEURONS * each, _STUDENT_PARAMETERS)
    hidden = int(np.clip(min(wanted, MAX_ACTIVE) // each, 4, 2 * _STUDENT_NEURONS))
    return (Student(hidden, features), hidden * each) if hidden * each <= _MAX_SEARCHED else None


def _search(start: Network | Student, parameters: int, problem: Problem, progress: Progress) -> list[Attempt]:
    biases = sum(map(len, start.layers)) if isinstance(start, Network) else 0
    plan, seed = WorkPlan.of(parameters, biases, problem.options.effort), problem.options.seed
    if problem.options.label_only and is_outclassed(start, problem, (seed, 1)):
        return []
    attempts: list[Attempt] = []
    problem = problem.for_workers()
    with Parallel(n_jobs=-1 if plan.restarts > 1 else 1) as run:
        paths = run(
            delayed(pruning_path)(start, problem, plan.cuts, plan.perturbations, (seed, 2, n))
            for n in range(plan.restarts)
        )
        if problem.options.label_only:
            shown = enumerate(map(Entrant, pareto_sample(chain(*paths), plan.pareto_points)))
            done = run(delayed(one.advance)(problem, 1, (seed, 4, n), shown=True) for n, one in shown)
            attempts += [attempt for entrant in done for attempt in entrant.attempts]
        queues = [cycle(queue) for path in paths if (queue := contenders(path, start, problem))]
        entrants = [Entrant(next(queue)) for _, queue in zip(range(plan.rounds[0][0]), cycle(queues))]
        for number, (size, count) in enumerate(plan.rounds):
            progress(_TASK, number + 1, len(plan.rounds) + 1)
            attempts += [attempt for entrant in entrants[size:] for attempt in entrant.attempts]
            tasks = enumerate(entrants[:size])
            done = run(delayed(one.advance)(problem, count, (seed, 3, number, n)) for n, one in tasks)
            entrants = [one for one in done if one.attempts]
            entrants.sort(key=lambda one: one.rank(number + 1, problem.budget))
        attempts += [attempt for entrant in entrants for attempt in entrant.attempts]
        if problem.options.label_only:
            return attempts
        attempts += _with_cheap_biases(attempts, problem, plan, run)
        if truncates(parameters, problem.model.task):
            best = sorted((one for one in attempts if one.verdict.met), key=cells_at_goal)
            starts = enumerate(best[: plan.restarts])
            done = run(delayed(polish)(one, problem, plan.polish_rounds, (seed, 5, n)) for n, one in starts)
            attempts += chain(*done)
    return attempts


def _with_cheap_biases(
    attempts: list[Attempt], problem: Problem, plan: WorkPlan, run: Parallel
) -> list[Attempt]:
    """Returns the best that a search over biases makes of each promising attempt, by successive halving."""
    histories = [[one] for one in attempts]  # each attempt, then what has become of it
    for number, (size, rounds) in enumerate(plan.bias_steps):
        histories.sort(key=lambda history: min(map(cells_at_goal, history)))
        starts = enumerate(min(history, key=cells_at_goal) for history in histories[:size])
        seed = (problem.options.seed, 6, number)
        done = run(delayed(search_biases)(one, problem, rounds, (*seed, n)) for n, one in starts)
        for history, found in zip(histories, done, strict=False):
            history += found
    changed = (history[1:] for history in histories if history[1:])
    return [min(found, key=lambda one: (max(one.verdict.error_ratio, 1), one.cells)) for found in changed]
