"""Turns a dense layer's adder graph into circuit cells, with each bias where its plan puts it."""

from collections.abc import Sequence
from typing import NamedTuple

from ....spec.formats import Range
from ..cells import ONE, ZERO, Builder, Word
from ..digits import trailing_zeros
from .adder_graph import AdderGraph
from .biases import BiasPlan, BiasPlanner, Place, operands_of
from .sharing import Term


class _Held(NamedTuple):
    """A node in hardware: `word == sign * the node's value + offset`."""

    word: Word
    sign: int
    offset: int

    def signed(self, sign: int) -> "_Held":
        return self if sign == self.sign else _Held(~self.word, sign, -self.offset - 1)


class Sums:
    def __init__(self, builder: Builder, graph: AdderGraph, sources: Sequence[Word], pipelined: bool) -> None:
        self.builder, self.graph, self.pipelined = builder, graph, pipelined
        self.shared = [_Held(word, 1, 0) for word in sources]
        for node in range(len(sources), graph.first_private):
            pair, sign = graph.pairs[node], graph.polarities[node]
            low, high = self.shared[pair.low].signed(sign), self.shared[pair.high].signed(sign * pair.sign)
            self.shared.append(self._add(node, low, high))

    def output(self, root: Term | None, bias: int) -> Word:
        """Returns the word for one of the graph's `roots`, with its bias added."""
        if root is None:
            return Word.of(bias)
        planner = BiasPlanner(self.graph, root, pipelined=self.pipelined)
        word = self._build(planner.top, planner.plan(bias)).word
        return Word(Word.of(bias).extended(root.shift) + word.bits, word.fill)

    def _range(self, node: int, sign: int, offset: int) -> Range:
        low, high = sorted(sign * end + offset for end in self.graph.ranges[node])
        return Range(low, high)

    def _build(self, place: Place, plan: BiasPlan) -> _Held:
        if operands := operands_of(self.graph, place):
            low, high = (self._build(operand, plan) for operand in operands)
            held = self._add(place.node, low, high, dict(plan.fills).get(place.node, 0)).signed(place.held_as)
        else:
            held = self.shared[place.node].signed(place.held_as)
        if place != plan.place:
            return held
        step = place.sign * (plan.constant >> place.shift)
        word = self._add_constant(held.word, self._range(place.node, held.sign, held.offset), step)
        return _Held(word, held.sign, held.offset + step)

    def _add(self, node: int, low: _Held, high: _Held, fill: int = 0) -> _Held:
        """Returns a node's sum, plus `fill`: the carry if it is `1 << gap`, or else bits below `high`."""
        gap = self.graph.pairs[node].gap
        offset = low.offset + (high.offset << gap) + fill
        shifted = Word(Word.of(fill).extended(gap) + high.word.bits, high.word.fill)
        span = self._range(node, low.sign, offset)
        return _Held(
            self.builder.add(low.word, shifted, span, gap if fill >> gap else None), low.sign, offset
        )

    def _add_constant(self, word: Word, span: Range, constant: int) -> Word:
        """Returns `word + constant`, by an adder that reaches at most one bit past the word, or by none."""
        signed = word.fill not in (ZERO, ONE)
        width = len(word.bits) + signed
        if trailing_zeros(constant) >= width - 1:
            return _add_at_top(word, constant)
        near = constant
        if Range(span.low + constant, span.high + constant).bits > width + 1:
            half = signed << width - 1
            near = (constant + half) % (1 << width) - half
        word = self.builder.add(word, Word.of(near), Range(span.low + near, span.high + near))
        return word if near == constant else _add_at_top(word, constant - near)


def _add_at_top(word: Word, constant: int) -> Word:
    """Returns `word + constant`, where the constant is 0 below the word's top bit.

    From there up the sum has one of two values, so each bit is a constant, the top bit or its complement.
    """
    if word.fill not in (ZERO, ONE):
        kept, top, values = word.bits, word.fill, (0, -1)
    elif word.bits:
        kept, top, values = word.bits[:-1], word.bits[-1], (-2 * word.fill, 1 - 2 * word.fill)
    else:
        return Word.of(constant - word.fill)
    clear, set_ = (Word.of(value + (constant >> len(kept))) for value in values)
    width = max(len(clear.bits), len(set_.bits)) + 1
    bits = [
        a if a == b else top ^ a for a, b in zip(clear.extended(width), set_.extended(width), strict=True)
    ]
    return Word((*kept, *bits[:-1]), bits[-1])
