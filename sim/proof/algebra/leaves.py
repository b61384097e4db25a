"""Tight bounds on sums of table entries, such as the leaves of trees, whose bits are tied to each other.

The bits of a leaf that is 3, 4 or 16 are never all set, and other leaves may share them. Intervals on single
variables miss that, so each small group of tied variables is tried case by case.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ....spec.formats import Range, interval_sum
from .linear_forms import UNIT, Algebra, Form, overlap

_MAX_CASES = 1 << 10  # for each group: a few leaves, in about a millisecond


class Leaves:
    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra
        self._words: dict[int, list[tuple[Form, Range]]] = defaultdict(list)  # that each variable is part of
        self._found: dict[frozenset[tuple[int, int]], Range] = {}

    def add(self, form: Form, span: Range) -> None:
        """Records that `form` lies in `span`, which may rule out some combinations of its variables."""
        for variable in form.keys() - {UNIT}:
            if (form, span) not in self._words[variable]:
                self._words[variable].append((form, span))

    def covers(self, form: Form) -> bool:
        """Returns whether `form` is a sum of leaves and their parts."""
        return bool(self._words) and all(n == UNIT or n in self._words or self._is_part(n) for n in form)

    def bounds(self, form: Form) -> Range:
        """Returns a range that holds `form` for every input code."""
        span = self._algebra.bounds(form)
        if not self.covers(form):
            return span
        parts = []
        for group in self._groups(form):
            if (key := frozenset((n, form.get(n, 0)) for n in group)) not in self._found:
                self._found[key] = self._enumerate(form, group)
            parts.append((1, self._found[key]))
        return overlap(span, interval_sum(parts, form.get(UNIT, 0)))

    def _is_part(self, variable: int) -> bool:
        halved = self._algebra.halved.get(variable, ())
        return len(halved) == 1 and (halved[0] in self._words or self._is_part(halved[0]))

    def _groups(self, form: Form) -> Iterator[set[int]]:
        """Yields the form's variables, with those of a leaf together for as long as the cases stay few."""
        groups = {n: {n} for n in form if n != UNIT}
        ties = [{n, *self._algebra.halved[n]} for n in groups if n in self._algebra.halved]
        leaves = [word.keys() - {UNIT} for n in groups for word, _ in self._words.get(n, ())]
        for tie in ties + sorted(leaves, key=lambda leaf: (len(leaf - form.keys()), -len(leaf))):
            joined = set().union(*(groups.get(n, {n}) for n in tie))
            if math.prod(map(len, self._free(joined).values())) <= _MAX_CASES:
                groups |= dict.fromkeys(joined, joined)
        yield from {id(group): group for group in groups.values()}.values()

    def _free(self, group: set[int]) -> dict[int, range]:
        """Returns the values of each variable that is not a half of the others."""
        halved, ranges = self._algebra.halved, self._algebra.ranges
        free = [n for n in sorted(group) if n not in halved or not group.issuperset(halved[n])]
        return {n: range(ranges[n].low, ranges[n].high + 1) for n in free}

    def _enumerate(self, form: Form, group: set[int]) -> Range:
        """Returns the least and the greatest that the `group` adds to `form`."""
        if len(group) == 1:
            return interval_sum((form.get(n, 0), self._algebra.ranges[n]) for n in group)
        free = self._free(group)
        # Python's integers, because coefficients have no bound.
        grid = np.meshgrid(*(np.array(values, dtype=object) for values in free.values()))
        values = {n: axis.ravel() for n, axis in zip(free, grid, strict=True)}
        for half in sorted(group - free.keys()):
            values[half] = np.sum([values[n] for n in self._algebra.halved[half]], axis=0) >> 1

        def total(form: Form) -> np.ndarray:
            return np.sum([form.get(n, 0) * values[n] for n in group], axis=0)

        possible = np.ones(grid[0].size, dtype=bool)
        for n in group:
            for word, (low, high) in self._words.get(n, ()):
                if n == max(word) and word.keys() - {UNIT} <= group:
                    value = total(word) + word.get(UNIT, 0)
                    possible &= (low <= value) & (value <= high)
        reached = total(form)[possible]
        return Range(reached.min(), reached.max())
