"""Chooses one circuit among all families' attempts, and describes the others."""

from collections.abc import Iterable, Sequence
from functools import cache

from ..common.errors import InputError
from ..spec.model import FixedModel
from .circuit.cost import estimate_cost
from .circuit.target import Target
from .options import QuantizeOptions
from .pricing import Pricing
from .problem import Attempt
from .results import Candidate

_CANDIDATES_KEPT = 120  # enough for a plot
_FINALISTS, _FINALIST_CELLS = 12, 2000  # pricing takes time, so at most this many, of this many cells in all
_PIPELINED_FINALIST_CELLS = 6000  # more, since circuits of one size in one stage differ by a tenth pipelined
_ANY_FLIP, _FLIPPED_SHARE = 0.05, 4  # flipping near-ties must save 5% of cells, and 4% for each 1% of rows
# Pricing a larger circuit takes many seconds, so its quick estimate stands. A size that can be picked is
# worth a longer wait.
_QUICK_TO_PRICE, _WORTH_PRICING = 5000, 20_000


class Sizer:
    """Turns an attempt's quick estimate into the size that `--pick` names and `--max-cells` limits.

    That is the logic cells of the circuit's smallest core, with the part of any front end that it reads.
    """

    def __init__(self, options: QuantizeOptions, pricing: Pricing) -> None:
        self.front_end, self._core_cells = cache(pricing.front_cells), pricing.core_cells
        self.budget_advice = pricing.budget_advice
        self._most = max(_WORTH_PRICING, options.max_cells or 0) if options.label_only else _QUICK_TO_PRICE
        self._priced: dict[int, Attempt] = {}

    def front_end_of(self, model: FixedModel) -> int:
        return self.front_end(tuple(index for index, field in enumerate(model.inputs) if field.bits))

    def roughly(self, attempt: Attempt) -> Attempt:
        return attempt._replace(cells=attempt.cells + self.front_end_of(attempt.model))

    def can_price(self, attempt: Attempt) -> bool:
        return attempt.cells <= self._most

    def priced(self, attempt: Attempt) -> Attempt:
        """Returns the attempt with the cells of the smallest core that `export` can build for it."""
        if (key := id(model := attempt.model)) not in self._priced:
            cells = self._core_cells(model) if self.can_price(attempt) else self.roughly(attempt).cells
            self._priced[key] = attempt._replace(cells=cells)
        return self._priced[key]


def cheapest(attempts: Sequence[Attempt], rows: int, target: Target, *, pipelined: bool) -> Attempt:
    """Returns the cheapest attempt that meets the goal, or the closest one if none does.

    With `pipelined`, the size of that form of the circuit counts too.
    """

    def penalty(attempt: Attempt) -> float:
        return 1 + _ANY_FLIP * bool(attempt.verdict.flips) + _FLIPPED_SHARE * attempt.verdict.flips / rows

    def rank(attempt: Attempt) -> float:
        stages = (1, None) if pipelined else (1,)
        costs = (estimate_cost(attempt.model, n, target, built_for=target) for n in stages)
        return penalty(attempt) * sum(cost.logic_cells for cost in costs)

    met = sorted((one for one in attempts if one.verdict.met), key=lambda one: one.cells * penalty(one))
    if not met:
        return min(attempts, key=lambda one: (one.verdict.error_ratio, one.cells))
    cells = _PIPELINED_FINALIST_CELLS if pipelined else _FINALIST_CELLS
    count = min(_FINALISTS, cells // max(met[0].cells, 1))
    finalists = [one for one in met[:count] if not one.serial]
    return min(finalists, key=rank) if len(finalists) > 1 and not met[0].serial else met[0]


def is_useful(attempt: Attempt) -> bool:
    """Returns whether the circuit reads an input. A constant is useful only if it meets the goal."""
    return attempt.verdict.met or any(field.bits for field in attempt.model.inputs)


def most_accurate(attempts: Sequence[Attempt], max_cells: int, tie: float, sizer: Sizer) -> Attempt:
    """Returns the attempt within the budget that does best on the held-out rows.

    Among accuracies within `tie` of the best, the goal's error ratio decides, and then the size.
    """
    useful = [*filter(is_useful, attempts)]
    # A quick estimate may be too high, so whatever the Pareto front could list is priced in earnest.
    listed = {id(one.model) for one in _unbeaten(map(sizer.roughly, useful))}
    possible = [one for one in useful if sizer.roughly(one).cells <= max_cells or id(one.model) in listed]
    ranked = sorted(possible, key=lambda one: -one.verdict.accuracy)
    while ranked:
        tied = [one for one in ranked if one.verdict.accuracy >= ranked[0].verdict.accuracy - tie]
        best = min(tied, key=lambda one: (max(one.verdict.error_ratio, 1), sizer.roughly(one).cells))
        if sizer.priced(best).cells <= max_cells:
            return best
        ranked = [one for one in ranked if one is not best]
    sizes = [sizer.priced(one).cells for one in possible]
    smallest = f"; the smallest found takes about {min(sizes)}" if sizes else ""
    raise InputError(
        f"--max-cells {max_cells} is too small for any circuit that reads its inputs{smallest}"
        f"{sizer.budget_advice}"
    )


def pareto_front(attempts: Sequence[Attempt], chosen: Attempt, sizer: Sizer) -> list[Attempt]:
    """Returns the Pareto front, priced and smallest first. `chosen` is on it unless a smaller one beats it.

    A size names one circuit, so no other has that of `chosen`.
    """
    best = sizer.priced(chosen)
    listed = {id(one.model) for one in _unbeaten(map(sizer.roughly, attempts))}
    priced = (sizer.priced(one) for one in attempts if id(one.model) in listed and sizer.can_price(one))
    points = _unbeaten([best, *(one for one in priced if one.cells != best.cells)], best)
    return [one for one in points if is_useful(one)] or [best]


def _unbeaten(attempts: Iterable[Attempt], favoured: Attempt | None = None) -> list[Attempt]:
    """Returns the attempts that no smaller one equals in accuracy. An equal does not displace `favoured`."""
    kept: list[Attempt] = []
    for one in sorted(attempts, key=lambda one: (one.cells, -one.verdict.accuracy)):
        gain = one.verdict.accuracy - kept[-1].verdict.accuracy if kept else 1
        if gain > 0 or (gain == 0 and one is favoured):
            kept.append(one)
    return kept


def sample(
    attempts: Sequence[Attempt], priced: Sequence[Attempt], best: Attempt, sizer: Sizer
) -> tuple[Candidate, ...]:
    """Returns an even sample by size, with all that are `priced`, of which `best` is one."""
    shown = {id(one.model) for one in priced}
    rough = (sizer.roughly(one) for one in attempts if id(one.model) not in shown)
    others = sorted(rough, key=lambda one: one.cells)
    chosen = sorted([*priced, *others[:: len(others) // _CANDIDATES_KEPT + 1]], key=lambda one: one.cells)
    return tuple(_described(one, chosen=one is best) for one in chosen)


def _described(attempt: Attempt, *, chosen: bool) -> Candidate:
    found = attempt.verdict
    return Candidate(
        attempt.cells, found.accuracy, found.max_error, found.met, chosen, attempt.family, found.rmse
    )
