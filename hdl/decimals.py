"""A fixed-point value as decimal text, in gateware."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ..spec.formats import OutputFormat, Range

CHARACTER: Any = StructLayout({"byte": 8, "last": 1})
_MOST_PLAIN_PLACES = 9  # a last digit further than this from the units is easier to read with an exponent
_GUARD_BITS = 8  # a step that no binary fraction holds then errs by under 1/256 of the last digit


def resolving_exponent(frac: int) -> int:
    """Returns the exponent of the largest power of ten that is no more than a step of `2**-frac`."""
    return len(str(2**-frac)) - 1 if frac <= 0 else -len(str(2**frac))


@dataclass(frozen=True)
class DecimalFormat:
    """Writes a field's value as a whole number of units, rounded to the nearest. A unit is at most a step.

    That number is `(gain * count + base) >> shift`, where `count` is the code less the field's lowest. The
    text has a point before its last `decimals` digits, and is followed by `suffix`.
    """

    field: OutputFormat
    gain: int
    base: int
    shift: int
    decimals: int
    suffix: str

    @classmethod
    def of(cls, field: OutputFormat) -> "DecimalFormat":
        exponent = resolving_exponent(field.frac)
        plain = abs(exponent) <= _MOST_PLAIN_PLACES
        exponent = min(exponent, 0) if plain else exponent
        unit = Fraction(10) ** exponent
        step = Fraction(2) ** -field.frac / unit
        shifts = range(field.bits + _GUARD_BITS + 1)
        shift = next((n for n in shifts if (step * 2**n).denominator == 1), shifts[-1])
        lowest = Range.of_field(field.bits, field.signed).low * step + Fraction(field.offset or 0) / unit
        gain, base = round(step * 2**shift), math.floor((lowest + Fraction(1, 2)) * 2**shift)
        return cls(field, gain, base, shift, -exponent * plain, "" if plain else f"e{exponent}")

    @property
    def largest(self) -> int:
        """The largest magnitude of the number of units."""
        ends = (self.base, self.base + self.gain * ((1 << self.field.bits) - 1))
        return max(abs(end >> self.shift) for end in ends)

    @property
    def digits(self) -> int:
        return max(len(str(self.largest)), self.decimals + 1)


class DecimalPrinter(wiring.Component):
    """Turns each code on `i` into the characters of its value on `o`, without the format's suffix.

    It takes a clock for each bit of the code to scale it, and another for each bit of the result to convert
    that by double dabble. The next code is taken once the last character has been.
    """

    i: Any
    o: Any

    def __init__(self, form: DecimalFormat) -> None:
        self._form = form
        code: Any = form.field.bits
        super().__init__({"i": In(stream.Signature(code)), "o": Out(stream.Signature(CHARACTER))})

    def elaborate(self, platform: Any) -> Module:
        m, form = Module(), self._form
        code_bits, unit_bits = form.field.bits, form.largest.bit_length()
        code = Signal(code_bits, reset_less=True)
        total = Signal(signed(1 + unit_bits + form.shift), reset_less=True)
        addend = Signal.like(total)
        figures = Signal(4 * form.digits, reset_less=True)  # in binary-coded decimal
        left = Signal(range(max(code_bits, unit_bits, form.digits)), reset_less=True)
        last, negative, begun = Signal(reset_less=True), Signal(reset_less=True), Signal(reset_less=True)
        figure, sent = figures[-4:], self.o.valid & self.o.ready

        def count_from(steps: int) -> None:
            m.d.sync += [left.eq(steps - 1), last.eq(steps == 1)]

        def count() -> None:
            m.d.sync += [left.eq(left - 1), last.eq(left == 1)]

        def wrapped(value: int) -> Const:
            return Const(value, total.shape())

        m.d.sync += total.eq((total << 1) + addend)
        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.i.ready.eq(1)
                lowest = form.field.signed << code_bits - 1
                m.d.sync += [code.eq(self.i.payload ^ lowest), total.eq(0), figures.eq(0), begun.eq(0)]
                count_from(code_bits)
                with m.If(self.i.valid):
                    m.next = "scale"
            with m.State("scale"):  # by Horner's rule, whose last step also adds the base
                sums = Array(map(wrapped, (0, form.gain, form.base, form.gain + form.base)))
                m.d.comb += addend.eq(sums[Cat(code[-1], last)])
                m.d.sync += code.eq(code << 1)
                count()
                with m.If(last):
                    m.next = "sign"
            with m.State("sign"):  # -n is ~(n - 1), and the bits are inverted as they leave
                m.d.comb += addend.eq(Mux(total[-1], wrapped(-2 << form.shift), 0))
                m.d.sync += negative.eq(total[-1])
                count_from(unit_bits)
                m.next = "convert"
            with m.State("convert"):
                nibbles = (figures.word_select(n, 4) for n in range(form.digits))
                m.d.sync += figures.eq(Cat(total[-1] ^ negative, *map(_dabbled, nibbles)))
                count()
                with m.If(last):
                    count_from(form.digits)
                    m.next = "minus"
            with m.State("minus"):
                m.d.comb += [self.o.valid.eq(negative), self.o.payload.byte.eq(ord("-"))]
                with m.If(sent | ~negative):
                    m.next = "digit"
            with m.State("digit"):
                units = left == form.decimals
                shown = begun | units | figure.any()
                m.d.comb += [
                    self.o.valid.eq(shown),
                    self.o.payload.byte.eq(ord("0") | figure),
                    self.o.payload.last.eq(last),
                ]
                with m.If(self.o.ready | ~shown):
                    m.d.sync += [figures.eq(figures << 4), begun.eq(shown)]
                    count()
                    with m.If(last):
                        m.next = "idle"
                    with m.Elif(units):
                        m.next = "point"
            with m.State("point"):
                m.d.comb += [self.o.valid.eq(1), self.o.payload.byte.eq(ord("."))]
                with m.If(sent):
                    m.next = "digit"
        return m


def _dabbled(digit: Any) -> Any:
    """Returns a decimal digit plus 3 if it is 5 or more, so that doubling it carries as a decimal would."""
    table = [n + 3 * (n >= 5) & 15 for n in range(16)]
    columns = (sum((entry >> bit & 1) << n for n, entry in enumerate(table)) for bit in range(4))
    return Cat((Const(column, 16) >> digit)[0] for column in columns)  # a table a bit, where a sum takes two
