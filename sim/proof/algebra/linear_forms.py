"""Integer linear forms with one extra operation, halving, in which equal sums have equal bits.

Any form is `2 * G + P + c`, where `P` sums the variables with odd coefficients and `c` is 0 or 1. So its
half, rounded down, is `G + H` or `G + P - H`, where `H` is the half of `P`. Each such `H` becomes a variable,
made once for each `P`. Bit `k` of a form is the parity of what `k` halvings leave, and a parity is known by
its `P`. Shifts, truncation, complements and carries then need no rules of their own.
"""

import heapq
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ....spec.formats import Range, interval_sum

Form = dict[int, int]
"""The nonzero coefficient of each variable. Variable `UNIT` is the number 1. A form is never changed."""
UNIT = 0


def combine(terms: Iterable[tuple[int, Form]], constant: int = 0) -> Form:
    total = {UNIT: constant}
    for factor, form in terms:
        if factor == 1 and len(total) == 1:  # a copy is much faster than the loop
            total = {**form, UNIT: total[UNIT] + form.get(UNIT, 0)}
            continue
        for variable, coefficient in form.items():
            total[variable] = total.get(variable, 0) + factor * coefficient
    return {variable: coefficient for variable, coefficient in total.items() if coefficient}


def overlap(a: Range, b: Range) -> Range:
    return Range(max(a.low, b.low), min(a.high, b.high))


def odd_variables(form: Form) -> tuple[int, ...]:
    return tuple(sorted([variable for variable, coefficient in form.items() if coefficient & 1 and variable]))


class _Scaled(NamedTuple):
    """`form / scale`. Variable `-H` is the bit, 0 or 1, that the halving `H` drops."""

    form: Form
    scale: int


class _Equation(NamedTuple):
    """`form` is always zero, which can be used to be rid of the variable `pivot`."""

    pivot: int
    form: Form


class Algebra:
    """The variables, and what is known of them. All that it holds is true for every input code."""

    def __init__(self) -> None:
        self.ranges = [Range(1, 1)]
        self._depths = [0]  # halvings between a variable and the ones that are not halves
        self._named: dict[Hashable, int] = {}
        self.halved: dict[int, tuple[int, ...]] = {}  # the P of each H
        self._halves: dict[tuple[int, ...], Form] = {}  # the half of each P
        self._layers: dict[Hashable, list[_Equation]] = {}
        self.retired: set[int] = set()
        """Halves that proved, after they had been used, to be linear in other variables."""

    def variable(self, name: Hashable, span: Range) -> Form:
        """Returns the value that `name` defines, which lies in `span`."""
        if name not in self._named:
            self._named[name] = self._new(span)
        return {self._named[name]: 1}

    def half(self, form: Form, either: int | None = None) -> Form:
        """Returns half of `form`, rounded down. Give `either` if the form is always that or one more.

        The half of such a form is linear in it, which accounts for sign extension and unused top bits.
        """
        odd = odd_variables(form)
        rounds_up = form.get(UNIT, 0) & 1
        whole = {variable: coefficient >> 1 for variable, coefficient in form.items() if coefficient >> 1}
        if not odd:
            return whole
        base = combine([(1, whole), (1, dict.fromkeys(odd, 1))]) if rounds_up else whole
        sign = -1 if rounds_up else 1
        if either is not None:
            self._learn(odd, combine([(sign, _linear_half(form, either)), (-sign, base)]))
        return combine([(1, base), (sign, self._half_of(odd))])

    def bounds(self, form: Form) -> Range:
        """Returns a range that holds `form` for every input code."""
        expanded = self._expand(form)
        span = self._rounded(expanded)
        if expanded.form is not form:
            span = overlap(span, self._extent(form))
        for equations in self._layers.values():
            if any(pivot in expanded.form for pivot, _ in equations):
                span = overlap(span, self._rounded(_eliminate(expanded, equations)))
        return span

    def note_layer(self, values: Sequence[tuple[Form, Range]]) -> None:
        """Bounds later sums of these values at least as tightly as their own ranges do.

        That matters where a range says more than the form, as for a neuron that is shifted but never cut off.
        """
        expanded = [(self._expand(form), span) for form, span in values if span.low < span.high]
        loose = [self._extent(e.form) != (span.low * e.scale, span.high * e.scale) for e, span in expanded]
        if not any(loose):
            return
        equations: list[_Equation] = []
        stand_ins = {UNIT}  # and a variable for each whole value, which carries its range
        for _, (value, span) in sorted(zip(loose, expanded, strict=True), key=lambda pair: not pair[0]):
            (whole,) = self.variable((frozenset(value.form.items()), value.scale, span), span)
            stand_ins.add(whole)
            rest = _eliminate(_Scaled({**value.form, whole: -value.scale}, 1), equations).form
            if candidates := rest.keys() - stand_ins:
                equations.append(_Equation(min(candidates), rest))
        self._layers[tuple(frozenset(form.items()) for form, _ in values)] = equations

    def _new(self, span: Range, depth: int = 0) -> int:
        self.ranges.append(span)
        self._depths.append(depth)
        return len(self.ranges) - 1

    def _half_of(self, odd: tuple[int, ...]) -> Form:
        if odd not in self._halves:
            low, high = interval_sum((1, self.ranges[variable]) for variable in odd)
            if high - low <= 1:
                self._halves[odd] = _linear_half(dict.fromkeys(odd, 1), low)
            else:
                half = self._new(Range(low >> 1, high >> 1), 1 + max(self._depths[n] for n in odd))
                self.halved[half] = odd
                self._halves[odd] = {half: 1}
        return self._halves[odd]

    def _learn(self, odd: tuple[int, ...], half: Form) -> None:
        known = self._halves.get(odd)
        own = {variable for variable in known or () if self.halved.get(variable) == odd}
        if own & half.keys():
            return
        if known is None or own or known.keys() & self.retired:
            self._halves[odd] = half
            self.retired |= own

    def _expand(self, form: Form) -> _Scaled:
        """Returns `form` with each half `H` of `P` as `(P - bit) / 2`, which shows what halves share."""
        pending = [-variable for variable in form if variable in self.halved]
        if not pending:
            return _Scaled(form, 1)
        depth = max(self._depths[-variable] for variable in pending)
        terms = {variable: coefficient << depth for variable, coefficient in form.items()}
        heapq.heapify(pending)
        while pending:
            half = -heapq.heappop(pending)
            if share := terms.pop(half) >> 1:
                terms[-half] = -share
                for variable in self.halved[half]:
                    if variable in self.halved and variable not in terms:
                        heapq.heappush(pending, -variable)
                    terms[variable] = terms.get(variable, 0) + share
        return _Scaled({variable: share for variable, share in terms.items() if share}, 1 << depth)

    def _extent(self, form: Form) -> Range:
        bit, ranges = Range(0, 1), self.ranges
        return interval_sum([(factor, bit if n < 0 else ranges[n]) for n, factor in form.items()])

    def _rounded(self, value: _Scaled) -> Range:
        low, high = self._extent(value.form)
        return Range(-(-low // value.scale), high // value.scale)


def _linear_half(form: Form, either: int) -> Form:
    """Returns half of a form that is `either` or one more."""
    return combine([(1, form)], -(either + 1) // 2) if either & 1 else combine([], either // 2)


def _eliminate(value: _Scaled, equations: Sequence[_Equation]) -> _Scaled:
    form, scale = value
    for pivot, zero in equations:
        if pivot in form:
            stretch = abs(zero[pivot]) // math.gcd(form[pivot], zero[pivot])
            form = combine([(stretch, form), (-form[pivot] * stretch // zero[pivot], zero)])
            scale *= stretch
    return _Scaled(form, scale)
