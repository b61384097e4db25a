"""A circuit of adders, selectors, tables and registers over bits. `hdl/` lowers it; a `Target` prices it.

A *bit* is an int: twice the number of its net, plus 1 for the complement. Net 0 is constant.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ...spec.formats import Range

ZERO, ONE = 0, 1
Bits = tuple[int, ...]


class Kind(Enum):
    INPUT = auto()
    """Feature number `constant`."""
    ADD = auto()
    """Two operands of the cell's own width, plus a carry of `constant`, modulo that width."""
    SELECT = auto()
    """A condition, the bits to pass when it is 1, and the bits to pass when it is 0."""
    DIFFER = auto()
    """1 unless all of its operand's bits are equal."""
    LUT = auto()
    """The bit `entries[address]`: one of the chip's own lookup tables."""
    TABLE = auto()
    """`entries[address]`, one clock later: a block RAM."""
    REGISTER = auto()
    """Its operand, one clock later."""


LOGIC = (Kind.SELECT, Kind.DIFFER, Kind.LUT)
"""The kinds that become lookup tables, which read a complement for free."""


class Cell(NamedTuple):
    kind: Kind
    operands: tuple[Bits, ...]
    result: Bits
    constant: int = 0
    entries: tuple[int, ...] = ()

    @property
    def reads(self) -> set[int]:
        return nets_of(self.operands)


def nets_of(words: Sequence[Bits]) -> set[int]:
    return {bit >> 1 for bits in words for bit in bits}


class Word(NamedTuple):
    """A two's-complement number: `bits` from the lowest up, then `fill` for ever."""

    bits: Bits
    fill: int

    @classmethod
    def of(cls, value: int) -> "Word":
        width = (~value if value < 0 else value).bit_length()
        return cls(tuple(value >> n & 1 for n in range(width)), int(value < 0))

    @classmethod
    def of_bits(cls, bits: Bits, span: Range) -> "Word":
        """Returns the word whose `span.bits` bits hold a value within `span`."""
        return cls(bits[:-1], bits[-1]) if span.signed else cls(bits, ZERO)

    def extended(self, width: int) -> Bits:
        return self.bits[:width] + (self.fill,) * (width - len(self.bits))

    def __invert__(self) -> "Word":
        return Word(tuple(bit ^ 1 for bit in self.bits), self.fill ^ 1)

    def __lshift__(self, shift: int) -> "Word":
        return Word((ZERO,) * shift + self.bits, self.fill)

    def __rshift__(self, shift: int) -> "Word":
        return Word(self.bits[shift:], self.fill)


@dataclass(frozen=True)
class Circuit:
    cells: tuple[Cell, ...]
    """Each comes after the cells that it reads."""
    outputs: tuple[Bits, ...]
    """The bits of each of the model's outputs."""
    stages: int = 0
    """Registers on every path from an input to an output."""

    def count(self, *kinds: Kind) -> int:
        """Returns how many bits the cells of these kinds make."""
        return sum(len(cell.result) for cell in self.cells if cell.kind in kinds)

    def complemented_nets(self, *makers: Kind) -> set[int]:
        """Returns the nets of such cells that adders and RAMs, or else registers, want only complemented."""

        def read_by(*kinds: Kind) -> set[int]:
            return {bit for cell in self.cells if cell.kind in kinds for x in cell.operands for bit in x}

        firm = read_by(Kind.ADD, Kind.TABLE)
        wanted = {bit >> 1 for bit in firm | read_by(Kind.REGISTER) if bit & 1 and bit ^ 1 not in firm}
        return wanted & nets_of([cell.result for cell in self.cells if cell.kind in makers])


@dataclass
class Builder:
    """Collects cells, folding away what constants decide."""

    lut_inputs: int
    cells: list[Cell] = field(default_factory=list)
    nets: int = 1
    luts: dict[tuple[Bits, Bits], int] = field(default_factory=dict)

    def cell(
        self, kind: Kind, operands: Sequence[Bits], width: int, constant: int = 0, entries: Bits = ()
    ) -> Bits:
        result = tuple(range(2 * self.nets, 2 * (self.nets + width), 2))
        self.nets += width
        if width:
            self.cells.append(Cell(kind, tuple(operands), result, constant, entries))
        return result

    def lut(self, inputs: Bits, entries: Bits) -> int:
        """Returns the output of a lookup table, which is shared with any equal one."""
        if (inputs, entries) not in self.luts:
            (self.luts[inputs, entries],) = self.cell(Kind.LUT, (inputs,), 1, entries=entries)
        return self.luts[inputs, entries]

    def add(self, a: Word, b: Word, span: Range, carry_at: int | None = None) -> Word:
        """Returns `a + b`, plus `1 << carry_at` if given, where the sum is known to lie in `span`.

        At `carry_at` the chain starts; every bit below it must be 0 in one of the operands.
        """
        if span.low == span.high:
            return Word.of(span.low)
        width = (~span.low).bit_length() if span.high < 0 else span.bits
        left, right = a.extended(width), b.extended(width)
        start = 0
        while start < width and start != carry_at and ZERO in (left[start], right[start]):
            start += 1
        passed = tuple(x or y for x, y in zip(left[:start], right, strict=False))
        carry = int(carry_at is not None)
        bits = passed + self.cell(Kind.ADD, (left[start:], right[start:]), width - start, carry)
        if span.low < 0 <= span.high:
            return Word(bits[:-1], bits[-1])
        return Word(bits, int(span.high < 0))

    def select(self, condition: int, chosen: Bits, otherwise: Bits) -> Bits:
        if condition in (ZERO, ONE):
            return chosen if condition else otherwise
        known = {(ONE, ZERO): condition, (ZERO, ONE): condition ^ 1}
        pairs = list(zip(chosen, otherwise, strict=True))
        known |= {(x, y): x for x, y in pairs if x == y}
        unknown = list(dict.fromkeys(pair for pair in pairs if pair not in known))
        operands = ((condition,), tuple(x for x, _ in unknown), tuple(y for _, y in unknown))
        known |= zip(unknown, self.cell(Kind.SELECT, operands, len(unknown)), strict=True)
        return tuple(known[pair] for pair in pairs)

    def finish(self, outputs: Sequence[Bits]) -> Circuit:
        """Returns the circuit, without the bits that no output depends on."""
        live = nets_of(outputs)
        kept = []
        for cell in reversed(self.cells):
            used = [n for n, bit in enumerate(cell.result) if bit >> 1 in live]
            if not used:
                continue
            if cell.kind is Kind.ADD:
                top = used[-1] + 1
                cell = cell._replace(operands=tuple(x[:top] for x in cell.operands), result=cell.result[:top])
            elif cell.kind is Kind.SELECT:
                *data, result = (tuple(bits[n] for n in used) for bits in (*cell.operands[1:], cell.result))
                cell = cell._replace(operands=(cell.operands[0], *data), result=result)
            live |= cell.reads
            kept.append(cell)
        return Circuit(tuple(reversed(kept)), tuple(outputs))
