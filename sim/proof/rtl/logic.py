"""A function of input bits as a graph of gates, sums, products and tables: what running core.v leaves behind.

A *bit* is an int: twice the number of its net, plus 1 for the complement. Net 0 is constant. A negative bit
stands for any value at all, and whatever it can affect is `UNKNOWN`. That includes Verilog's `x`, which even
a product with zero keeps; `STALE` is 0 or 1, and never `x`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

FALSE, TRUE, STALE, UNKNOWN = 0, 1, -2, -4
Bits = tuple[int, ...]


class NotProved(Exception):
    """The prover met something that it cannot account for. The message completes "not proved: "."""


@dataclass(frozen=True, slots=True)
class Input:
    index: int


@dataclass(frozen=True, slots=True)
class Mux:
    """`high` where `select` is 1, else `low`."""

    select: int
    high: int
    low: int


@dataclass(frozen=True, slots=True)
class Sum:
    """The sum of operands, each times a constant, modulo the width that they share."""

    terms: tuple[tuple[int, Bits], ...]


@dataclass(frozen=True, slots=True)
class Product:
    """The product, modulo the width that the operands share."""

    a: Bits
    b: Bits


@dataclass(frozen=True, slots=True)
class RomRead:
    """A read of a ROM. Bit `a` of `columns[n]` is bit `n` of the entry at address `a`."""

    columns: tuple[int, ...]
    address: Bits


@dataclass(frozen=True, slots=True)
class Lut:
    """`entries >> address`, which is how Verilog writes a truth table."""

    entries: int
    address: Bits


Node = Input | Mux | Sum | Product | RomRead | Lut


def number(bits: Sequence[int]) -> int | None:
    """Returns the unsigned value of `bits`, if all are constant."""
    value = 0
    for bit in reversed(bits):
        if bit >> 1:
            return None
        value = 2 * value + bit
    return value


def constant(value: int, width: int) -> Bits:
    return tuple([value >> n & 1 for n in range(width)])


def centred(value: int, width: int) -> int:
    """Returns the number nearest to zero that equals `value` modulo `2**width`."""
    half = 1 << width >> 1
    return (value + half) % (1 << width) - half


def columns_of(entries: Sequence[int], width: int) -> tuple[int, ...]:
    """Returns `RomRead.columns` for entries of this width."""
    return tuple(int("".join(str(entry >> n & 1) for entry in reversed(entries)), 2) for n in range(width))


def fanin(node: Node, width: int) -> Iterable[int]:
    """Returns the bits on which the low `width` bits of `node` depend."""
    match node:
        case Mux():
            return node.select, node.high, node.low
        case Sum():
            return [bit for _, bits in node.terms for bit in bits[:width]]
        case Product():
            return node.a + node.b
        case RomRead() | Lut():
            return node.address
    return ()


class Logic:
    """Builds the graph. Constants fold away, and equal nodes are one node, so equal bits are equal ints."""

    def __init__(self) -> None:
        self.nodes: dict[int, Node] = {}
        """The nodes, by their first net. Each comes after the nodes that it reads."""
        self.first_net = [0]
        """For each net, the first net of its node."""
        self._results: dict[Node, Bits] = {}

    def _add(self, node: Node, width: int) -> Bits:
        if (result := self._results.get(node)) is None:
            first = len(self.first_net)
            self.nodes[first] = node
            self.first_net += [first] * width
            result = self._results[node] = tuple(range(2 * first, 2 * (first + width), 2))
        return result

    def input(self, index: int) -> int:
        return self._add(Input(index), 1)[0]

    def gate(self, select: int, high: int, low: int) -> int:
        if select in (FALSE, TRUE):
            return high if select else low
        if high == low >= 0:
            return high
        if min(select, high, low) < 0:
            return UNKNOWN
        if high + low == 1:
            return select ^ low
        return self._add(Mux(select, high, low), 1)[0]

    def any(self, bits: Iterable[int]) -> int:
        result = FALSE
        for bit in bits:
            result = self.gate(result, TRUE, bit)
        return result

    def sum(self, terms: Iterable[tuple[int, Bits]], width: int) -> Bits:
        total, varying = 0, []
        for factor, bits in terms:
            if (value := number(bits)) is not None:
                total += factor * value
            elif factor:
                if min(bits) < 0:
                    return (UNKNOWN,) * width
                varying.append((factor, bits))
        if not varying:
            return constant(total, width)
        if total % (1 << width):
            varying.append((1, constant(total, width)))
        return self._add(Sum(tuple(varying)), width)

    def product(self, a: Bits, b: Bits) -> Bits:
        if min(a + b) < STALE:
            return (UNKNOWN,) * len(a)
        for factor, other in ((b, a), (a, b)):
            if (value := number(factor)) is not None:
                return self.sum([(centred(value, len(a)), other)], len(a))
        return (UNKNOWN,) * len(a) if min(a + b) < 0 else self._add(Product(a, b), len(a))

    def rom_read(self, columns: tuple[int, ...], address: Bits) -> Bits:
        """Returns the entry at `address`. Every address must have one."""
        if min(address) < 0:
            return (UNKNOWN,) * len(columns)
        return self._add(RomRead(columns, address), len(columns))

    def lut(self, entries: int, address: Bits, width: int) -> Bits:
        return (UNKNOWN,) * width if min(address) < 0 else self._add(Lut(entries, address), width)

    def cone(self, bits: Iterable[int], stops: Callable[[int], bool] | None = None) -> dict[int, set[int]]:
        """Returns the nodes that `bits` depend on, in order, each with the nets of it that are read.

        The search leaves out each net for which `stops` is true, and what lies behind it.
        """
        needed: dict[int, set[int]] = {}

        def need(wanted: Iterable[int]) -> None:
            for net in {bit >> 1 for bit in wanted} - {0}:
                if not (stops and stops(net)):
                    needed.setdefault(self.first_net[net], set()).add(net)

        need(bits)
        for first in reversed(self.nodes):
            if first in needed:
                need(fanin(self.nodes[first], max(needed[first]) - first + 1))
        return dict(sorted(needed.items()))
