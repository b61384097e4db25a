"""Turns a dense layer's adder graph into circuit cells, and finds the cheapest place for each bias."""

from collections.abc import Sequence
from typing import NamedTuple

from ...spec.formats import Range
from .adder_graph import AdderGraph
from .cells import Builder, Word
from .digits import trailing_zeros
from .sharing import Term

_MAX_CARRIES = 7  # every subset of them is tried


class _Held(NamedTuple):
    """A node in hardware: `word == sign * the node's value + offset`."""

    word: Word
    sign: int
    offset: int

    def signed(self, sign: int) -> "_Held":
        return self if sign == self.sign else _Held(~self.word, sign, -self.offset - 1)


class _Place(NamedTuple):
    """A word in one output's tree. Adding 1 to it adds `sign << shift` to the output."""

    node: int
    shift: int
    sign: int
    held_as: int
    """The sign that the word is held in there."""
    waits: bool
    """It is ready before the word that it is added to."""


class _Bias(NamedTuple):
    carries: frozenset[int]
    """The adders whose carry-in is 1."""
    place: _Place | None
    constant: int
    """What a constant adder at `place` must still add to the output."""


class Sums:
    def __init__(self, builder: Builder, graph: AdderGraph, sources: Sequence[Word], pipelined: bool) -> None:
        self.builder, self.graph, self.pipelined = builder, graph, pipelined
        self.shared = [_Held(word, 1, 0) for word in sources]
        for node in range(len(sources), graph.first_private):
            pair, sign = graph.pairs[node], graph.polarities[node]
            low, high = self.shared[pair.low].signed(sign), self.shared[pair.high].signed(sign * pair.sign)
            self.shared.append(self._add(node, low, high, carry=False))

    def output(self, root: Term | None, bias: int) -> Word:
        """Returns the word for one of the graph's `roots`, with its bias added."""
        if root is None:
            return Word.of(bias)
        top = _Place(root.node, 0, 1, root.sign, waits=False)
        plan = self._plan_bias(top, (bias >> root.shift) - self._offset(top))
        word = self._build(top, plan).word
        return Word(Word.of(bias).extended(root.shift) + word.bits, word.fill)

    def _range(self, node: int, sign: int, offset: int) -> Range:
        low, high = sorted(sign * end + offset for end in self.graph.ranges[node])
        return Range(low, high)

    def _operands(self, place: _Place) -> tuple[_Place, ...]:
        if place.node < self.graph.first_private:
            return ()
        pair, polarity = self.graph.pairs[place.node], self.graph.polarities[place.node]
        sign = place.sign * place.held_as * polarity
        lag = self.graph.depths[pair.high] - self.graph.depths[pair.low]
        return (
            _Place(pair.low, place.shift, sign, polarity, lag > 0),
            _Place(pair.high, place.shift + pair.gap, sign, polarity * pair.sign, lag < 0),
        )

    def _offset(self, place: _Place) -> int:
        """Returns what complements alone add to the word at `place`."""
        if not (operands := self._operands(place)):
            return self.shared[place.node].signed(place.held_as).offset
        low, high = operands
        offset = self._offset(low) + (self._offset(high) << high.shift - low.shift)
        return offset if place.held_as == low.held_as else -offset - 1

    def _plan_bias(self, top: _Place, constant: int) -> _Bias:
        """Returns the carry-ins, which are free, that leave the cheapest constant to add: at best, none."""
        places = [top]
        carries = []
        for place in places:
            if operands := self._operands(place):
                places += operands
                carries.append((operands[1].shift, operands[1].sign, place.node))
        rests: dict[int, frozenset[int]] = {constant: frozenset()}
        for shift, sign, node in sorted(carries)[:_MAX_CARRIES]:
            rests = {rest - (sign << shift): used | {node} for rest, used in rests.items()} | rests
        if 0 in rests:
            return _Bias(rests[0], None, 0)
        rest = max(rests, key=lambda value: (trailing_zeros(value), -abs(value)))

        def cells(place: _Place) -> int:
            span = self._range(place.node, place.held_as, 0)
            step = place.sign * (rest >> place.shift)
            width = Range(span.low + step, span.high + step).bits
            growth = 0 if place is top else max(width - span.bits, 0)  # the next adder is wider by this
            if self.pipelined:
                return growth + (0 if place.waits else width)
            return growth + width - trailing_zeros(step)

        usable = (place for place in places if place.shift <= trailing_zeros(rest))
        return _Bias(rests[rest], min(usable, key=cells), rest)

    def _build(self, place: _Place, plan: _Bias) -> _Held:
        if operands := self._operands(place):
            low, high = (self._build(operand, plan) for operand in operands)
            held = self._add(place.node, low, high, carry=place.node in plan.carries).signed(place.held_as)
        else:
            held = self.shared[place.node].signed(place.held_as)
        if place != plan.place:
            return held
        step = place.sign * (plan.constant >> place.shift)
        span = self._range(place.node, held.sign, held.offset + step)
        return _Held(self.builder.add(held.word, Word.of(step), span), held.sign, held.offset + step)

    def _add(self, node: int, low: _Held, high: _Held, *, carry: bool) -> _Held:
        gap = self.graph.pairs[node].gap
        offset = low.offset + (high.offset + carry << gap)
        span = self._range(node, low.sign, offset)
        word = self.builder.add(low.word, high.word << gap, span, gap if carry else None)
        return _Held(word, low.sign, offset)
