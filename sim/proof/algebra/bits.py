"""A number as a linear form with a range, and the bits of such a number."""

from functools import cached_property
from typing import NamedTuple

from ....spec.formats import Range
from .linear_forms import Algebra, Form, combine


class LinearWord:
    """An integer of unbounded width, equal to `form` and within `span` for every input code."""

    def __init__(self, algebra: Algebra, form: Form, span: Range) -> None:
        self._algebra = algebra
        self.form = form if span.low < span.high else combine([], span.low)
        self.span = span
        self.addends: Addends = {(self, 0): 1}
        """The same sum, but for a constant, over shifted words that are no sums themselves."""
        self.offset = 0
        self.top = max((span.high - span.low).bit_length() - 1, 0)
        """The least shift to the right that leaves the word two values at most."""
        while (span.high >> self.top) - (span.low >> self.top) > 1:
            self.top += 1

    @cached_property
    def tails(self) -> list[Form]:
        """The word shifted right by 0, 1, ... `top`."""
        tails = [self.form]
        for _ in range(self.top):
            tails.append(self._algebra.half(tails[-1]))
        self._algebra.half(tails[-1], either=self.span.low >> self.top)
        return tails

    def fold(self, shift: int) -> tuple[int, int, int]:
        """Returns `(factor, least, rest)` such that `word >> shift` is `factor * (word >> least) + rest`."""
        if shift <= self.top:
            return 1, shift, 0
        low, high = self.shifted_span(shift)
        return high - low, self.top, low - (high - low) * (self.span.low >> self.top)

    def shifted(self, shift: int) -> Form:
        if shift == 0:
            return self.form
        factor, least, constant = self.fold(shift)
        return combine([(factor, self.tails[least])], constant)

    def shifted_span(self, shift: int) -> Range:
        return Range(self.span.low >> shift, self.span.high >> shift)

    def bits(self, width: int) -> list["Bit"]:
        return [WordBit(self, n) for n in range(width)]

    def __rshift__(self, shift: int) -> "LinearWord":
        return LinearWord(self._algebra, self.shifted(shift), self.shifted_span(shift))


Addends = dict[tuple[LinearWord, int], int]


class WordBit(NamedTuple):
    """A bit of a word in two's complement, or its complement if `inverted` is 1."""

    word: LinearWord
    position: int
    inverted: int = 0

    def __xor__(self, inverted: int) -> "WordBit":
        return WordBit(self.word, self.position, self.inverted ^ 1) if inverted else self


Bit = WordBit | int
"""An int is a function in the decision diagram."""
