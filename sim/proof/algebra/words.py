"""Numbers and their bits as exact functions of the sample: linear forms, joined by decision diagrams.

The reference and the hardware are both worked out here. Where the reference takes a maximum or reads a table,
its result becomes a new variable, and any gates that compute the same bits are recognised as that variable.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

from ....spec.formats import Range, interval_sum
from ..rtl.logic import FALSE, TRUE, centred, number
from .bdd import Bdd
from .bits import Addends, Bit, LinearWord, WordBit
from .cut_points import CutPoints
from .leaves import Leaves
from .linear_forms import UNIT, Algebra, Form, combine, odd_variables, overlap

_MAX_MISREAD_TERMS = 7  # each doubles the work


def _fits(span: Range, width: int) -> bool:
    """Returns whether a word in `span` is its low `width` bits, signed or not, plus a constant."""
    return any(span.low + half >> width == span.high + half >> width for half in (0, 1 << width >> 1))


def _congruent_forms(form: Form, width: int) -> list[Form]:
    """Returns each way to read a short form's coefficients, modulo `2**width`, as positive or negative.

    A leaf's bits can by chance look like another's, or like a sign that is extended, and so be misread.
    """
    if len(form) > _MAX_MISREAD_TERMS:
        return []
    size = 1 << width
    readings = [
        (factor,) if n == UNIT else (factor % size, factor % size - size) for n, factor in form.items()
    ]
    return [dict(zip(form, factors, strict=True)) for factors in product(*readings)]


class Words:
    """Arithmetic on words and gates on bits. Each result is exact, whether or not it is recognised."""

    def __init__(self, algebra: Algebra, bdd: Bdd) -> None:
        self.algebra, self.bdd = algebra, bdd
        self.cuts, self.leaves = CutPoints(bdd), Leaves(algebra)
        self._literals: dict[tuple[LinearWord, int], int] = {}
        self._origins: dict[int, WordBit] = {}  # a bit of some word, for each variable that is a parity
        self._homes: dict[int, list[WordBit]] = {}  # the bits of the words that were defined by their bits
        self._lenders: set[LinearWord] = set()  # words that have a bit in such a word too
        self._aliases: dict[int, int] = {}  # gates that are known to give such a bit

    def variable(self, name: object, span: Range) -> LinearWord:
        return LinearWord(self.algebra, self.algebra.variable((name, span), span), span)

    def combine(self, terms: Iterable[tuple[int, LinearWord]], constant: int = 0) -> LinearWord:
        return self._word([(factor, word, 0) for factor, word in terms if factor], constant)

    def function(self, bit: Bit) -> int:
        """Returns `bit` as a function in the decision diagram."""
        if not isinstance(bit, WordBit):
            return self._aliases.get(bit, bit)
        word, position, inverted = bit
        position = min(position, max(word.span.bits, word.top))
        if (word, position) not in self._literals:
            tail = word.shifted(position) if position else word.tails[0]
            odd = odd_variables(tail)
            literal = (self.bdd.variable(odd) if odd else FALSE) ^ (tail.get(UNIT, 0) & 1)
            self._literals[word, position] = literal
            self._origins.setdefault(literal, WordBit(word, position))
            self._origins.setdefault(literal ^ 1, WordBit(word, position, 1))
        return self._literals[word, position] ^ inverted

    def gate(self, select: Bit, high: Bit, low: Bit) -> Bit:
        condition = self.function(select)
        if condition in (FALSE, TRUE):
            return high if condition else low
        return self.function(self.bdd.gate(condition, self.function(high), self.function(low)))

    def is_negative(self, word: LinearWord) -> int:
        return self.function(WordBit(word, word.span.bits))

    def at_least(self, a: LinearWord, b: LinearWord) -> int:
        return self.is_negative(self.combine([(1, a), (-1, b)])) ^ 1

    def maximum(self, a: LinearWord, b: LinearWord) -> LinearWord:
        keep = self.at_least(a, b)
        if keep in (FALSE, TRUE):
            return a if keep else b
        width = max(a.span.bits, b.span.bits) + 1
        bits = [self.gate(keep, WordBit(a, n), WordBit(b, n)) for n in range(width)]
        return self.define(bits, Range(max(a.span.low, b.span.low), max(a.span.high, b.span.high)))

    def product(self, a: LinearWord, b: LinearWord) -> LinearWord:
        for factor, other in ((a, b), (b, a)):
            if factor.span.low == factor.span.high:
                return self.combine([(factor.span.low, other)])
        corners = [x * y for x in a.span for y in b.span]
        span = Range(min(corners), max(corners))
        if a.form == b.form:
            span = Range(max(a.span.low, -a.span.high, 0) ** 2, span.high)
        return self.variable((frozenset(a.form.items()), frozenset(b.form.items())), span)

    def rom_read(self, columns: Sequence[int], address: Sequence[Bit]) -> list[Bit]:
        """Returns a read of a ROM, known only by its contents and its address."""
        functions = [self.function(bit) for bit in address]
        if (at := number(functions)) is not None:
            return [column >> at & 1 for column in columns]
        while functions[-1] == FALSE:
            functions.pop()
        ones = (1 << (1 << len(functions))) - 1
        return [
            reached & 1 if reached in (0, ones) else self.bdd.variable(("rom", reached, *functions))
            for reached in (column & ones for column in columns)
        ]

    def define(self, bits: Sequence[Bit], span: Range) -> LinearWord:
        """Returns the word within `span` that has these low bits, of which the span needs no more."""
        terms: list[tuple[int, LinearWord]] = []
        end = span.bits
        while end:
            # A run of bits that belong to no word yet becomes one variable. Others are taken as they are.
            run: list[int] = []
            for bit in map(self.function, reversed(bits[:end])):
                if bit in (FALSE, TRUE) or bit in self._origins or bit in run or bit ^ 1 in run:
                    break
                run.insert(0, bit)
            start = end - max(len(run), 1)
            if run:
                top_span = Range(span.low >> start, span.high >> start)
                piece = self.variable(
                    tuple(run), top_span if end == span.bits else Range.of_field(len(run), False)
                )
                self._alias(run, piece)
                for position, function in enumerate(run):
                    self.cuts.stands_for(self.function(WordBit(piece, position)), function)
            else:
                piece = self.value([bits[start], FALSE])
                if origin := self._origins.get(self.function(bits[start])):
                    self._lenders.add(origin.word)
            is_sign = not run and span.signed and end == span.bits
            terms.append((-1 << start if is_sign else 1 << start, piece))
            end = start
        total = self.combine(terms)
        word = LinearWord(self.algebra, total.form, overlap(total.span, span))
        self._alias([self.function(bit) for bit in bits], word)
        for position in range(span.bits):
            for inverted in (0, 1):
                place = WordBit(word, position, inverted)
                self._homes.setdefault(self.function(place), []).append(place)
        return word

    def _alias(self, functions: Sequence[int], word: LinearWord) -> None:
        for position, function in enumerate(functions):
            literal = self.function(WordBit(word, position))
            if function not in (FALSE, TRUE) and function not in self._origins:
                self._aliases.setdefault(function, literal)
                self._aliases.setdefault(function ^ 1, literal ^ 1)

    def value(self, bits: Sequence[Bit]) -> LinearWord:
        """Returns the number that `bits` spell in two's complement."""
        return self._word(*self._spell(bits, exact=True))

    def sum(self, terms: Iterable[tuple[int, Sequence[Bit]]], width: int) -> LinearWord:
        """Returns a word whose low `width` bits are those of this sum of operands of that width.

        It is the sum that the designer meant, if that can be told, because its range then shows how the top
        bit extends it.
        """
        tails, constant = [], 0
        for factor, bits in terms:
            spelled, offset = self._spell(bits, exact=False)
            tails += [(factor * coefficient, word, shift) for coefficient, word, shift in spelled]
            constant += factor * offset
        word = self._word(tails, constant)
        if _fits(word.span, width):
            return word
        wrapped = {n: small for n, factor in word.form.items() if (small := centred(factor, width))}
        if self.leaves.covers(word.form):
            for form in (wrapped, *_congruent_forms(wrapped, width)):
                if _fits(span := self.leaves.bounds(form), width):
                    return LinearWord(self.algebra, form, span)
        if word.span.high - word.span.low >> width:
            span = self.algebra.bounds(wrapped)
            if not span.high - span.low >> width:
                return LinearWord(self.algebra, wrapped, span)
        return word

    def _word(self, tails: Sequence[tuple[int, LinearWord, int]], constant: int) -> LinearWord:
        form = combine([(factor, word.shifted(shift)) for factor, word, shift in tails], constant)
        addends: Addends = defaultdict(int)
        offset = constant
        for factor, word, shift in tails:
            offset += 0 if shift else factor * word.offset
            for addend, weight in ({(word, shift): 1} if shift else word.addends).items():
                addends[addend] += factor * weight
        addends = {addend: weight for addend, weight in addends.items() if weight}
        # Each way to see the sum gives a range. Words that share bits can be tighter than their variables.
        span = self.leaves.bounds(form)
        for terms, rest in ((tails, constant), ([(n, *addend) for addend, n in addends.items()], offset)):
            span = overlap(
                span, interval_sum([(n, word.shifted_span(shift)) for n, word, shift in terms], rest)
            )
        total = LinearWord(self.algebra, form, span)
        total.addends, total.offset = addends, offset
        return total

    def _spell(self, bits: Sequence[Bit], *, exact: bool) -> tuple[list[tuple[int, LinearWord, int]], int]:
        """Returns `bits` as a constant plus multiples of shifted words; unless `exact`, modulo their width.

        Bit `n` of `w` is `(w >> n) - 2 * (w >> n + 1)`, so all but the ends of a run of bits cancel.
        """
        bits = self._places(bits)
        length = width = len(bits)
        while length > 1 and bits[length - 1] == bits[length - 2]:
            length -= 1
        constant = 0
        factors: dict[tuple[LinearWord, int], int] = {}
        for position, bit in enumerate(bits[:length]):
            is_sign = position == length - 1 and (exact or length < width)
            weight = -1 << position if is_sign else 1 << position
            if not isinstance(bit, WordBit):
                constant += weight * bit
                continue
            word, shift, inverted = bit
            if inverted:
                constant, weight = constant + weight, -weight
            factors[word, shift] = factors.get((word, shift), 0) + weight
            factors[word, shift + 1] = factors.get((word, shift + 1), 0) - 2 * weight

        folded: dict[tuple[LinearWord, int], int] = {}
        for (word, shift), factor in factors.items():
            if factor and (exact or shift == 0 or factor % (1 << width)):
                scale, least, offset = word.fold(shift)
                folded[word, least] = folded.get((word, least), 0) + factor * scale
                constant += factor * offset
        return [(factor, word, shift) for (word, shift), factor in folded.items() if factor], constant

    def _places(self, bits: Sequence[Bit]) -> Sequence[Bit]:
        """Returns `bits`, which may come from gates, as constants and the longest runs of words' bits."""
        if all(bit.word not in self._lenders if isinstance(bit, WordBit) else bit <= TRUE for bit in bits):
            return bits
        places: list[Bit] = []
        while len(places) < len(bits):
            rest = bits[len(places) :]
            first = self.function(rest[0])
            if first in (FALSE, TRUE):
                places.append(first)
                continue
            if first not in self._origins:
                self.define([first], Range(0, 1))
                continue
            starts = [rest[0]] if isinstance(rest[0], WordBit) else []
            starts += [*self._homes.get(first, ()), self._origins[first]]
            longest = max((self._run(start, rest) for start in starts), key=len)
            places += longest
        return places

    def _run(self, start: WordBit, bits: Sequence[Bit]) -> list[WordBit]:
        run = []
        for position, bit in enumerate(bits, start.position):
            place = WordBit(start.word, position, start.inverted)
            if self.function(place) != self.function(bit):
                break
            run.append(place)
        return run
