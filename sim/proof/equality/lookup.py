"""Proves that some bits are a lookup table of one word, however the clamp and the ROM are arranged.

Every net that is a bit of the argument, plus or minus a constant, becomes a decision diagram over the
argument's own bits. What lies between those nets and the outputs is then followed gate by gate.
"""

from collections.abc import Mapping

from ....spec.ops import Lookup
from ..algebra.bdd import Bdd
from ..algebra.bits import Bit, LinearWord, WordBit
from ..algebra.evaluate import add, evaluate, look_up, read
from ..algebra.linear_forms import UNIT, combine
from ..algebra.words import Words
from ..rtl.logic import FALSE, TRUE, Bits, Logic, NotProved, columns_of, constant


class WrongEntry(NotProved):
    """The hardware's table differs from the reference's at `argument`, which some input may reach."""

    def __init__(self, slot: int, argument: int) -> None:
        super().__init__(f"output {slot + 1} is wrong where its table's argument is {argument}")
        self.slot, self.argument = slot, argument


class _Argument:
    """The table's argument as its least value plus a number made of free variables."""

    def __init__(self, words: Words, word: LinearWord) -> None:
        self.words, self.word, self.bdd = words, word, Bdd()
        self._above_least = [
            self.bdd.variable(n) for n in range((word.span.high - word.span.low).bit_length())
        ]
        self.possible = self.below(word.span.high + 1)
        """A function that is false only for values that the argument never takes."""
        self._bits = {FALSE: FALSE, TRUE: TRUE}
        for position, bit in enumerate(self.plus(0, word.span.bits + 1)):
            function = words.function(WordBit(word, position))
            same = self._bits.setdefault(function, bit)
            self._bits[function ^ 1] = same ^ 1
            self.possible = self.bdd.gate(self.bdd.gate(same, bit, bit ^ 1), self.possible, FALSE)

    def plus(self, offset: int, width: int) -> list[int]:
        """Returns the low bits of the argument plus `offset`."""
        above_least = (self._above_least + [FALSE] * width)[:width]
        return add(self.bdd, above_least, constant(self.word.span.low + offset, width))

    def below(self, limit: int) -> int:
        width = max(len(self._above_least), (self.word.span.low - limit).bit_length()) + 2
        return self.plus(-limit, width)[-1]

    def express(self, bit: Bit) -> int | None:
        """Returns `bit` as a function of the argument alone, if it is plainly one."""
        if (function := self.words.function(bit)) in self._bits:
            return self._bits[function]
        if isinstance(bit, WordBit):
            for shift in range(bit.position + 1):
                width = bit.position - shift + 1
                for sign in (1, -1):
                    rest = combine([(sign, bit.word.shifted(shift)), (-1, self.word.form)])
                    offset = rest.pop(UNIT, 0)
                    if not any(factor % (1 << width) for factor in rest.values()):
                        negated = int(sign < 0)  # -y is ~(y - 1)
                        return self.plus(offset - negated, width)[-1] ^ negated ^ bit.inverted
        return None

    def example(self, function: int) -> int:
        ones = self.bdd.example(function)
        return self.word.span.low + sum(1 << n for n in range(len(self._above_least)) if n in ones)


def check_table(
    words: Words, logic: Logic, values: Mapping[int, Bit], bits: Bits, table: Lookup, word: LinearWord, n: int
) -> None:
    """Raises NotProved unless `bits` are the low bits of `table` at `word`, the argument of score `n`."""
    argument = _Argument(words, word)
    bdd = argument.bdd
    actual = read(bdd, evaluate(logic, bdd, bits, lambda net: argument.express(values[net])), bits)

    before, within = argument.below(table.first), argument.below(table.domain.high + 1)
    index = argument.plus(-table.first, (len(table.entries) - 1).bit_length())
    for bit, column in zip(actual, columns_of(table.entries, len(bits)), strict=True):
        inside = bdd.gate(within, look_up(bdd, column, index), column >> len(table.entries) - 1)
        expected = bdd.gate(before, column & 1, inside)
        if wrong := bdd.gate(argument.possible, bdd.gate(bit, expected ^ 1, expected), FALSE):
            raise WrongEntry(n, argument.example(wrong))
