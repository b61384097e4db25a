"""Runs each family's search on a float model, and chooses the fixed-point model."""

import math
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ..common.arrays import as_rows, row_blocks
from ..common.errors import InputError
from ..common.notices import unfit, warning
from ..common.progress import Progress, silent
from ..spec.model import FixedModel
from ..train.model import FloatModel
from ..train.warping import Warps
from . import choice
from .choice import Sizer
from .detector.setting import with_room_to_alarm
from .families import families_for
from .goals.domain import Domain
from .goals.fidelity import fidelity_over
from .goals.goal import Goal
from .goals.setting import rows_for, set_goal
from .options import MIN_CELLS, QuantizeOptions
from .pricing import Pricing
from .problem import Attempt, Problem
from .results import Fidelity, KeptCircuit, ParetoPoint, Quantization, SearchSummary
from .unknown.host.limiter import Limiter

_FRESH_PROBES = 100_000
_NEAR = 2  # an error ratio that a longer search usually removes
_FEW_CELLS = 16  # a classifier this small reads few features, so it needs only part of a front end
_WORTH_ANOTHER_SEARCH = 1.5  # times the classifier's budget, where the front end left that much unspent


class PreparedRows:
    """The rows as the model clamps them, their labels, and the values that the inputs must cover."""

    def __init__(
        self,
        model: FloatModel,
        rows: ArrayLike,
        labels: ArrayLike | None,
        options: QuantizeOptions,
        pricing: Pricing,
    ) -> None:
        x = as_rows(rows, len(model.features))
        # A run folder's rows are clamped already, and a copy of a large table is dear.
        within = all(((low <= x[:, n]) & (x[:, n] <= high)).all() for n, low, high in model.bounds)
        self.values = x = x if within else model.clamp(x)
        self.rows = rows_for(model, x, labels)
        clamped = [bound.feature for bound in model.bounds]
        domain = Domain.of(model.features, x, options, self.rows.strata, clamped, pricing.integer_features)
        self.limiter = Limiter(model, x, self.rows.labels, domain, options)
        domain = self.limiter.domain
        self.domain = with_room_to_alarm(domain, model, x) if model.detects else domain
        self.model, self.options = msgspec.structs.replace(model, bounds=()), options  # the inputs now clamp

    def fidelity(self, fixed: FixedModel) -> list[Fidelity]:
        """Returns the circuit's fidelity on the rows, and on fresh probes."""
        (count, features), rng = self.values.shape, np.random.default_rng([self.options.seed, 0])
        rows = (self.domain.clamp(self.values[block]) for block in row_blocks(count, features))
        fresh = (
            self.domain.uniform(one.stop - one.start, rng) for one in row_blocks(_FRESH_PROBES, features)
        )
        return [fidelity_over(self.model, fixed, chunks, self.options.tolerance) for chunks in (rows, fresh)]


def quantize(
    model: FloatModel,
    rows: ArrayLike,
    labels: ArrayLike | None = None,
    options: QuantizeOptions | None = None,
    *,
    held_out: int | None = None,
    class_weights: Sequence[float] | None = None,
    warps: Warps | None = None,
    pricing: Pricing | None = None,
    earlier: Sequence[KeptCircuit] = (),
    progress: Progress = silent,
) -> Quantization:
    """Returns the cheapest circuit found that meets the goal, or the closest one if none does.

    With `max_cells`, it is the most accurate within that budget. `rows` and `labels` (indices into the
    model's classes, or a regressor's true values) are the training and then the `held_out` validation rows,
    never the test rows. Without `held_out`, a random quarter is held out. Without labels, the float model's
    own stand in. The circuits of an `earlier` search compete with those that this one finds. With `warps` the
    rows are images, and a search may learn from warped copies.
    """
    options = options or QuantizeOptions()
    pricing = pricing or Pricing(options.chip)
    options.check_searchable()
    families, sizer = families_for(model, options), Sizer(options, pricing)
    budget = _first_budget(options, len(model.features), sizer)
    prepared = PreparedRows(model, rows, labels, options, pricing)
    x, domain = prepared.values, prepared.domain
    attempts: list[Attempt] = []
    oversized: list[Attempt] = []  # few cells, but their weights would fill more block RAM than a chip has

    def fitting() -> list[Attempt]:
        return [one for one in attempts if sizer.roughly(one).cells <= (options.max_cells or math.inf)]

    def search(budget: int | None) -> None:
        for family in families:
            found = family.candidates(
                Problem(goal, pricing, tuple(fitting()), budget, whole, warps), progress
            )
            for one in found:
                is_over = options.label_only and one.serial and pricing.outgrows_memory(one.model)
                (oversized if is_over else attempts).append(one._replace(family=family.public_name))

    with threadpool_limits(1):  # the order of a threaded sum could change the result
        goal, whole = set_goal(prepared.model, domain, prepared.rows, options, held_out, class_weights)
        search(budget)
        # The share of a front end is known only once a circuit shows which features matter.
        leader = max(filter(choice.is_useful, fitting()), key=lambda one: one.verdict.accuracy, default=None)
        if leader and budget and options.max_cells:
            room = options.max_cells - sizer.front_end_of(leader.model)
            if MIN_CELLS <= room < budget or room >= _WORTH_ANOTHER_SEARCH * budget:
                search(room)
    if not any(choice.is_useful(one) if options.max_cells else one.verdict.met for one in fitting()):
        attempts += oversized  # a larger chip may hold them
    attempts += [_judged(one, goal, sizer) for one in earlier if options.family in ("auto", one.family)]
    if options.max_cells:
        chosen = choice.most_accurate(attempts, options.max_cells, goal.rows.tie, sizer)
    else:
        chosen = choice.cheapest(attempts, len(x), pricing.target, pipelined=not options.label_only)
        if not options.bits:
            attempts, chosen = _narrowed(attempts, chosen, goal)
    best = sizer.priced(chosen)
    pareto = choice.pareto_front(attempts, chosen, sizer) if options.retrains else []
    priced = sorted([best, *(one for one in pareto if one is not best)], key=lambda one: one.cells)

    met = bool(options.max_cells) or best.verdict.met
    fitted, probes = prepared.fidelity(best.model)
    checked, unknown_notices = prepared.limiter.checked(best.model, met=met)
    summary = SearchSummary(
        goal="smallest" if options.label_only else "faithful",
        tolerance=options.tolerance,
        bits=options.bits,
        meets_goal=met,
        fitted=fitted,
        probes=probes,
        dropped_features=dropped_features(best.model),
        dropped_neurons=best.dropped_neurons,
        candidates=() if options.bits else choice.sample(attempts, priced, best, sizer),
        notices=(
            *(warning("input-range", text) for text in domain.notices(x)),
            *(warning("low-effort", text) for text in _effort_notice(attempts, chosen, best.cells, options)),
            *unknown_notices,
            *([] if met else [unfit("goal-missed", goal.shortfall(best.model))]),
        ),
        family=best.family,
        logic_cells=best.cells,
        max_cells=options.max_cells,
        front=tuple(
            ParetoPoint(one.family, one.cells, one.verdict.accuracy, one.verdict.rmse) for one in pareto
        ),
        float_accuracy=goal.float_accuracy,
        float_rmse=goal.float_rmse,
        deviation=goal.deviation,
    )
    kept = tuple(_kept(one, goal) for one in priced) if pareto else ()
    return Quantization(checked, summary, kept)


def dropped_features(fixed: FixedModel) -> tuple[str, ...]:
    return tuple(field.name for field in fixed.inputs if not field.bits)


def _first_budget(options: QuantizeOptions, features: int, sizer: Sizer) -> int | None:
    """Returns the classifier's share of `max_cells`: if possible, so much that it may read every feature."""
    if (max_cells := options.max_cells) is None:
        return None
    least = min(sizer.front_end((index,)) for index in range(features))
    if max_cells < least + MIN_CELLS:
        raise InputError(
            f"--max-cells {max_cells} is too small: with its front end, no circuit has under "
            f"{least + MIN_CELLS} {options.chip.unit}s{sizer.budget_advice}"
        )
    return max(max_cells - sizer.front_end(range(features)), min(max_cells - least, _FEW_CELLS))


def _judged(circuit: KeptCircuit, goal: Goal, sizer: Sizer) -> Attempt:
    cells = circuit.logic_cells - sizer.front_end_of(circuit.model)
    verdict = goal.judge(circuit.model)
    return Attempt(circuit.model, cells, verdict, circuit.dropped_neurons, family=circuit.family)


def _kept(attempt: Attempt, goal: Goal) -> KeptCircuit:
    loss = None if attempt.verdict.met else goal.what_is_lost(attempt.model)
    return KeptCircuit(attempt.model, attempt.family, attempt.cells, attempt.dropped_neurons, loss)


def _narrowed(attempts: Sequence[Attempt], chosen: Attempt, goal: Goal) -> tuple[list[Attempt], Attempt]:
    """Returns the attempts and the chosen one, whose output is then no wider than the goal needs."""
    model, verdict = goal.narrowest(chosen.model, chosen.verdict)
    narrow = chosen._replace(model=model, verdict=verdict)
    return [narrow if one is chosen else one for one in attempts], narrow


def _effort_notice(
    attempts: Sequence[Attempt], best: Attempt, cells: int, options: QuantizeOptions
) -> Iterator[str]:
    """Yields a warning if a shortened search nearly met the goal in half the cells, or stopped pruning."""
    if options.effort >= 1 or options.max_cells or not best.verdict.met:
        return
    hurried = any(one.hurried for one in attempts if one.family == best.family)
    if hurried or any(2 * one.cells <= best.cells and one.verdict.error_ratio <= _NEAR for one in attempts):
        yield (
            f"--effort {options.effort:g} stopped the search early, so the circuit of about {cells} "
            f"{options.chip.unit}s may be several times larger than it need be; leave out --effort"
        )
