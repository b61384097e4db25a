"""The decimal printer against exact arithmetic."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from amaranth.sim import Simulator
from gatemint.hdl.decimals import DecimalFormat, DecimalPrinter, resolving_exponent
from gatemint.spec.formats import OutputFormat, Range


def printed(field, codes):
    """The text for each code, with the reader pausing on a third of the clocks."""
    form, rng, texts = DecimalFormat.of(field), np.random.default_rng(0), []
    printer = DecimalPrinter(form)

    async def bench(ctx):
        for code in codes:
            ctx.set(printer.i.payload, code % (1 << field.bits))
            ctx.set(printer.i.valid, 1)
            assert ctx.get(printer.i.ready)
            await ctx.tick()
            ctx.set(printer.i.valid, 0)
            ctx.set(printer.i.payload, 0)
            text = ""
            for _ in range(400):
                ctx.set(printer.o.ready, take := bool(rng.random() < 0.67))
                *_, valid, character = await ctx.tick().sample(printer.o.valid, printer.o.payload)
                if valid and take:
                    text += chr(character.byte)
                    if character.last:
                        break
            texts.append(text + form.suffix)

    simulator = Simulator(printer)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return texts


def some_codes(field):
    low, high = Range.of_field(field.bits, field.signed)
    if field.bits <= 6:
        return [*range(low, high + 1)]
    zero = round(-field.offset * 2.0**field.frac)
    near = [
        low,
        high,
        0,
        *range(zero - 2, zero + 3),
        *np.random.default_rng(1).integers(low, high, 12).tolist(),
    ]
    return [code for code in near if low <= code <= high]


def value_of(field, code):
    return code * Fraction(2) ** -field.frac + Fraction(field.offset)


@pytest.mark.parametrize(
    ("bits", "signed", "frac", "offset", "decimals"),
    [
        (6, True, 3, 0.0, 1),
        (5, False, 0, -16.0, 0),
        (1, True, 0, 0.0, 0),
        (1, False, 7, 0.0, 3),
        (6, True, 10, -0.0003, 4),
        (12, True, 4, 86.37, 2),
        (10, False, 6, 101325.0, 2),
        (9, True, -7, 20_000.5, 0),
        (8, False, 2, -500.1, 1),
        (40, True, 20, 1.0, 7),
    ],
)
def test_the_text_is_the_value_rounded_to_its_last_digit(bits, signed, frac, offset, decimals):
    field = OutputFormat("value", bits, signed, frac, offset)
    codes = some_codes(field)
    units = (math.floor(value_of(field, code) * 10**decimals + Fraction(1, 2)) for code in codes)
    assert printed(field, codes) == [f"{Decimal(count).scaleb(-decimals):f}" for count in units]


@pytest.mark.parametrize(
    ("frac", "offset", "exponent"), [(45, 1.2e-12, -14), (-100, -3e31, 30), (500, 0.0, -151)]
)
def test_a_very_small_or_large_value_has_an_exponent(frac, offset, exponent):
    field = OutputFormat("value", 9, True, frac, offset)
    for code, text in zip(codes := some_codes(field), printed(field, codes), strict=True):
        assert text.endswith(f"e{exponent}")
        assert abs(Fraction(text) - value_of(field, code)) <= Fraction(129, 256) * Fraction(10) ** exponent


def test_the_last_digit_is_the_coarsest_that_shows_every_step():
    for frac in range(-512, 513):
        unit = Fraction(10) ** resolving_exponent(frac)
        assert unit <= Fraction(2) ** -frac < 10 * unit
