"""Chooses the widths of the circuit that measures the distance to a detector's centres."""

import math
from collections.abc import Iterator

from ...common.progress import Progress
from ...spec.model import FixedModel
from ...train.detection.centres import MOST_WHITENED
from ..problem import Attempt, Problem
from .rounding import Widths, round_centres

_FINENESS = range(1, 13)  # fraction bits of a whitened value; their squares' sums must fit in 64 bits
_LEAST = Widths(input_frac=-1, whitening_bits=2, whitened_frac=0, gain_bits=2, score_frac=1)
_ORDER = ("whitened_frac", "score_frac", "gain_bits", "input_frac", "whitening_bits")
"""Those that narrow the multiplier come first, as whatever is trimmed first can use up the error."""
_BUDGET_SHARE = 0.9  # the serial core's estimate has no margin of its own
_TASK = "Choosing widths"


def candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    """Returns plain rounding if `--bits` asks for it, or else the circuits that trimming passes through."""
    if bits := problem.options.bits:
        return [problem.assess(round_centres(problem, _even(min(bits // 2, _FINENESS[-1]))))]
    progress(_TASK, 0, 0)
    widths = _even(problem.first_to_meet(_FINENESS, lambda frac: round_centres(problem, _even(frac))))
    models = [round_centres(problem, widths)]
    if (
        len(problem.model.features) <= MOST_WHITENED
    ):  # a wider circuit is mostly its inputs, and slow to judge
        models += _narrowing(problem, widths)
    progress(_TASK, 1, 1)
    attempts = [problem.assess(model) for model in (models if problem.budget else models[-1:])]
    return [one for one in attempts if one.cells <= _BUDGET_SHARE * (problem.budget or math.inf)]


def _even(frac: int) -> Widths:
    """Returns widths at which the step of the whitened values makes most of the error."""
    return Widths(frac + 1, frac + 4, frac, frac + 4, frac + 3)


def _narrowing(problem: Problem, widths: Widths) -> Iterator[FixedModel]:
    """Yields ever smaller circuits that meet the goal. The widths take turns, to share the error."""
    left = list(_ORDER)
    while left:
        name = left.pop(0)
        smaller = widths._replace(**{name: getattr(widths, name) - 1})
        if getattr(smaller, name) < getattr(_LEAST, name):
            continue
        fixed = round_centres(problem, smaller)
        if not problem.goal.surely_misses(fixed) and problem.goal.judge(fixed).met:
            widths = smaller
            left.append(name)
            yield fixed
