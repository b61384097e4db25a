"""What each of Yosys's word-level cells computes, on the bits of a `Logic` graph."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from .logic import FALSE, TRUE, UNKNOWN, Bits, Logic, number

_MAX_LUT_INPUTS = 12  # a table is followed address by address


@dataclass(frozen=True)
class Operator:
    kind: str
    width: int
    """The result's width."""
    signed: bool
    """Whether operands are extended with their sign. A shift's amount never is."""

    def apply(self, logic: Logic, *operands: Bits) -> Bits:
        result = OPERATORS[self.kind](self, logic, *operands)
        return result + (FALSE,) * (self.width - len(result))

    def extend(self, bits: Bits, width: int | None = None) -> Bits:
        width = self.width if width is None else width
        return bits[:width] + (bits[-1] if self.signed and bits else FALSE,) * (width - len(bits))


def _invert(bits: Bits) -> Bits:
    return tuple([bit ^ 1 for bit in bits])


def _bitwise(where_set: Callable[[int], int], where_clear: Callable[[int], int]) -> Callable[..., Bits]:
    """Returns a gate, given what it makes of B where A is 1 and where A is 0."""

    def apply(op: Operator, logic: Logic, a: Bits, b: Bits) -> Bits:
        pairs = zip(op.extend(a), op.extend(b), strict=True)
        return tuple([logic.gate(x, where_set(y), where_clear(y)) for x, y in pairs])

    return apply


def _parity(logic: Logic, bits: Bits) -> int:
    return reduce(lambda odd, bit: logic.gate(bit, odd ^ 1, odd), bits, FALSE)


def _differs(op: Operator, logic: Logic, a: Bits, b: Bits) -> int:
    return logic.any(Operator("$xor", max(len(a), len(b)), op.signed).apply(logic, a, b))


def _less(op: Operator, logic: Logic, a: Bits, b: Bits) -> int:
    width = max(len(a), len(b)) + 1
    return logic.sum([(1, op.extend(a, width)), (-1, op.extend(b, width))], width)[-1]


def _sum(*factors: int) -> Callable[..., Bits]:
    def apply(op: Operator, logic: Logic, *operands: Bits) -> Bits:
        return logic.sum(zip(factors, map(op.extend, operands), strict=True), op.width)

    return apply


def _shift(op: Operator, logic: Logic, a: Bits, b: Bits) -> Bits:
    a, amount = op.extend(a, max(len(a), op.width)), number(b)
    if amount is None:
        if op.kind == "$shr" and len(b) <= _MAX_LUT_INPUTS and (entries := number(a)) is not None:
            return logic.lut(entries, b, op.width)
        return (UNKNOWN,) * op.width
    if op.kind in ("$shl", "$sshl"):
        return ((FALSE,) * min(amount, op.width) + a)[: op.width]
    fill = a[-1] if op.kind == "$sshr" and op.signed else FALSE
    return (a[amount:] + (fill,) * op.width)[: op.width]


def _mux(op: Operator, logic: Logic, a: Bits, b: Bits, s: Bits) -> Bits:
    (select,) = s
    if select in (FALSE, TRUE):
        return b if select else a
    return tuple([logic.gate(select, high, low) for low, high in zip(a, b, strict=True)])


OPERATORS: dict[str, Callable[..., Bits]] = {
    "$pos": lambda op, logic, a: op.extend(a),
    "$not": lambda op, logic, a: _invert(op.extend(a)),
    "$and": _bitwise(lambda b: b, lambda b: FALSE),
    "$or": _bitwise(lambda b: TRUE, lambda b: b),
    "$xor": _bitwise(lambda b: b ^ 1, lambda b: b),
    "$xnor": _bitwise(lambda b: b, lambda b: b ^ 1),
    "$reduce_xor": lambda op, logic, a: (_parity(logic, a),),
    "$reduce_xnor": lambda op, logic, a: (_parity(logic, a) ^ 1,),
    "$reduce_or": lambda op, logic, a: (logic.any(a),),
    "$reduce_bool": lambda op, logic, a: (logic.any(a),),
    "$reduce_and": lambda op, logic, a: (logic.any(_invert(a)) ^ 1,),
    "$logic_not": lambda op, logic, a: (logic.any(a) ^ 1,),
    "$logic_and": lambda op, logic, a, b: (logic.gate(logic.any(a), logic.any(b), FALSE),),
    "$logic_or": lambda op, logic, a, b: (logic.any(a + b),),
    "$eq": lambda op, logic, a, b: (_differs(op, logic, a, b) ^ 1,),
    "$ne": lambda op, logic, a, b: (_differs(op, logic, a, b),),
    "$lt": lambda op, logic, a, b: (_less(op, logic, a, b),),
    "$gt": lambda op, logic, a, b: (_less(op, logic, b, a),),
    "$le": lambda op, logic, a, b: (_less(op, logic, b, a) ^ 1,),
    "$ge": lambda op, logic, a, b: (_less(op, logic, a, b) ^ 1,),
    "$neg": _sum(-1),
    "$add": _sum(1, 1),
    "$sub": _sum(1, -1),
    "$mul": lambda op, logic, a, b: logic.product(op.extend(a), op.extend(b)),
    "$shl": _shift,
    "$sshl": _shift,
    "$shr": _shift,
    "$sshr": _shift,
    "$mux": _mux,
}
"""A cell takes its ports A, B and S in that order. A result narrower than the cell's is padded with zeros."""
