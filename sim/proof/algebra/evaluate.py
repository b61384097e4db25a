"""Evaluates a `Logic` graph gate by gate: on decision diagrams, or on many input codes at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..rtl.logic import Input, Logic, Lut, Mux, Node, NotProved, Product, RomRead, Sum
from .bdd import Bdd


@dataclass(frozen=True)
class Lanes:
    """Boolean logic on many input vectors at once: bit `n` of a value belongs to vector `n`."""

    true: int

    def gate(self, select: int, high: int, low: int) -> int:
        return low ^ (select & (high ^ low))


Boolean = Bdd | Lanes
"""Its values are ints: 0 is false, and `value ^ true` is the complement."""


def add(boolean: Boolean, a: Sequence[int], b: Sequence[int], carry: int = 0) -> list[int]:
    """Returns the sum, modulo the width that the operands share."""
    total = []
    for x, y in zip(a, b, strict=True):
        differ = boolean.gate(x, y ^ boolean.true, y)
        total.append(boolean.gate(differ, carry ^ boolean.true, carry))
        carry = boolean.gate(differ, carry, x)
    return total


def look_up(boolean: Boolean, column: int, address: Sequence[int]) -> int:
    """Returns bit `address` of `column`."""
    size = 1 << len(address)
    column &= (1 << size) - 1
    if column in (0, (1 << size) - 1):
        return boolean.true if column else 0
    high, low = look_up(boolean, column >> size // 2, address[:-1]), look_up(boolean, column, address[:-1])
    return boolean.gate(address[-1], high, low)


def evaluate(
    logic: Logic, boolean: Boolean, outputs: Sequence[int], given: Callable[[int], int | None]
) -> dict[int, int]:
    """Returns the value of every net between the bits `outputs` and the nets that are `given` a value."""
    values = {0: 0}

    def is_known(net: int) -> bool:
        if net not in values and (value := given(net)) is not None:
            values[net] = value
        return net in values

    for first, nets in logic.cone(outputs, is_known).items():
        result = _evaluate(logic.nodes[first], max(nets) - first + 1, boolean, values)
        values.update((net, result[net - first]) for net in nets)
    return values


def read(boolean: Boolean, values: Mapping[int, int], bits: Sequence[int]) -> list[int]:
    return [values[bit >> 1] ^ boolean.true if bit & 1 else values[bit >> 1] for bit in bits]


def _evaluate(node: Node, width: int, boolean: Boolean, values: Mapping[int, int]) -> list[int]:
    total = [0] * width
    match node:
        case Input():
            raise NotProved("an output is not shown to depend only on the argument of its table")
        case Mux():
            return [boolean.gate(*read(boolean, values, (node.select, node.high, node.low)))]
        case RomRead():
            address = read(boolean, values, node.address)
            return [look_up(boolean, column, address) for column in node.columns[:width]]
        case Lut():
            address = read(boolean, values, node.address)
            return [look_up(boolean, node.entries >> n, address) for n in range(width)]
        case Sum():
            for factor, bits in node.terms:
                operand = read(boolean, values, bits[:width])
                carry = boolean.true if factor < 0 else 0  # -x is ~x + 1
                for shift in range(min(width, factor.bit_length())):
                    if abs(factor) >> shift & 1:
                        term = [bit ^ carry for bit in operand[: width - shift]]
                        total[shift:] = add(boolean, total[shift:], term, carry)
        case Product():
            a = read(boolean, values, node.a[:width])
            for shift, digit in enumerate(read(boolean, values, node.b[:width])):
                term = [boolean.gate(digit, bit, 0) for bit in a[: width - shift]]
                total[shift:] = add(boolean, total[shift:], term)
    return total
