"""Converts the accelerometer's counts to a model's channels, at its recordings' rate and in their unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value, signed

from ....common.arrays import Ints
from ....common.errors import InputError
from ....common.text import counted, listed, quoted
from ....datasets.sampling import AXES, PER_G, UNIT_FLAG, Sampling, axes_by_name, rates_agree
from ....quantize.circuit.digits import signed_digits
from ....spec.formats import InputFormat
from ....spec.front.base import WindowFront
from ...front.core import ChainCore
from ...values import register
from ..signals import WindowFeed
from ..stimulus import Waveform
from .reader import COUNT_BITS, RANGE_G, RATES_HZ

_RATE_TOLERANCE = 0.02  # the sensor's own clock is no more exact than this
_GAIN_TOLERANCE = 0.002  # half a count at one g; each halving of it takes about half an adder more
_OVERSAMPLING = 4  # keeps a resampled value within an eighth of a period of its true time
_MOST_AVERAGED = 64


class Channel(NamedTuple):
    """One input of the model. For a sum `x` of counts, its code is `(x * gain + add) >> shift`, clamped."""

    field: InputFormat
    axis: int
    gain: int
    add: int
    shift: int

    @classmethod
    def of(cls, field: InputFormat, axis: int, unit: str, summed: int) -> "Channel":
        wanted = math.ldexp(PER_G[unit][axis] / PER_G["counts"][axis] / summed, field.frac)
        shift = 0
        while abs(round(math.ldexp(wanted, shift)) / math.ldexp(wanted, shift) - 1) > _GAIN_TOLERANCE:
            shift += 1
        add = math.floor((Fraction(1, 2) - Fraction(field.offset) * Fraction(2) ** field.frac) * (1 << shift))
        return cls(field, axis, round(math.ldexp(wanted, shift)), add, shift)

    def encode(self, sums: Ints) -> Ints:
        return ((sums * self.gain + self.add) >> self.shift).clip(*self.field.range)


@dataclass(frozen=True)
class AxisFeed(WindowFeed):
    """Where the sensor is faster, each of the model's samples averages the first `summed` in its period."""

    summed: int
    channels: tuple[Channel, ...]

    @property
    def summary(self) -> str:
        axes = listed(f"{AXES[one.axis]} as {quoted(one.field.name)}" for one in self.channels)
        resampled = f", resampled to {self.sampling.rate:g} Hz" * (self.sensor_samples != self.window)
        return (
            f"The sensor runs at {self.sensor_hz:g} Hz{resampled}, and gives {axes}, in {self.sampling.unit}."
        )

    @property
    def periods(self) -> Ints:
        """For each of the sensor's samples in a window, the window's sample in whose period it comes."""
        return np.arange(self.sensor_samples) * self.window // self.sensor_samples

    def deliverable(self, codes: np.ndarray) -> np.ndarray:
        sums, nearest = self.summed * self._counts(codes), codes.copy()
        for number, channel in enumerate(self.channels):
            if channel.field.bits:
                nearest[..., number] = channel.encode(sums[..., channel.axis])
        return nearest

    def stimuli(self, codes: np.ndarray) -> list[Waveform]:
        windows = self._counts(codes)[:, self.periods] / PER_G["counts"]
        return [Waveform(g, self.sensor_hz, self.window_seconds) for g in windows]

    def _counts(self, codes: np.ndarray) -> Ints:
        """Returns, for each sample, the counts on x, y and z that give the core its codes, or the nearest."""
        possible = np.arange(-1 << COUNT_BITS - 1, 1 << COUNT_BITS - 1)
        counts = np.zeros((*codes.shape[:2], len(AXES)), dtype=np.int64)
        for number, channel in enumerate(self.channels):
            if channel.field.bits:
                given, firsts = np.unique(channel.encode(self.summed * possible), return_index=True)
                nearest = np.searchsorted((given[:-1] + given[1:]) / 2, codes[..., number])
                counts[..., channel.axis] = possible[firsts[nearest]]
        return counts

    def connect(self, m: Module, samples: Any, core: ChainCore) -> Value:
        used = [one for one in self.channels if one.field.bits]
        counts = [samples.payload.data[one.axis][:COUNT_BITS].as_signed() for one in used]
        waited = Signal(2)  # scaling and clamping take a clock each
        taken = waited[-1] & core.i.ready
        if self.sensor_samples == self.window:
            sums, valid = counts, samples.valid
            m.d.comb += samples.ready.eq(taken)
        else:
            sums, valid = self._resample(m, samples, counts, taken)
        codes = []
        for one, total in zip(used, sums, strict=True):
            product = sum(
                (total << shift if sign > 0 else -total << shift) for shift, sign in signed_digits(one.gain)
            )
            code = register(m, f"scaled_{AXES[one.axis]}", (product + one.add) >> one.shift)
            low, high = one.field.range
            codes.append(Mux(code < low, low, Mux(code > high, high, code))[: one.field.bits])
        m.d.sync += [core.i.payload.eq(Cat(codes)), waited.eq(Mux(valid & ~taken, Cat(1, waited), 0))]
        m.d.comb += core.i.valid.eq(valid & waited[-1])
        return Value.cast(1)

    def _resample(
        self, m: Module, samples: Any, counts: Sequence[Value], taken: Value
    ) -> tuple[list[Any], Value]:
        """Returns each channel's sum, and whether those are complete."""
        step, period = Fraction(self.window, self.sensor_samples).as_integer_ratio()
        phase, added, valid = Signal(range(period)), Signal(range(self.summed + 1)), Signal()
        sums = [Signal(signed(COUNT_BITS + self.summed.bit_length() - 1)) for _ in counts]
        ends_period = phase >= period - step
        m.d.comb += samples.ready.eq(~valid)
        with m.If(taken):
            m.d.sync += [valid.eq(0), *(total.eq(0) for total in sums)]
        with m.Elif(samples.valid & samples.ready):
            with m.If(added != self.summed):
                m.d.sync += [total.eq(total + count) for total, count in zip(sums, counts, strict=True)]
                m.d.sync += [added.eq(added + 1), valid.eq(added == self.summed - 1)]
            m.d.sync += phase.eq(phase + Mux(ends_period, step - period, step))
            with m.If(ends_period):
                m.d.sync += added.eq(0)
        return sums, valid


def plan_axes(name: str, front: WindowFront, sampling: Sampling) -> AxisFeed:
    axes, rate, unit = find_axes(name, [one.name for one in front.inputs]), sampling.rate, sampling.unit
    if rate is None or unit is None:
        missing = {"sample rate": "--sample-rate HZ"} if rate is None else {}
        missing |= {"unit": UNIT_FLAG} if unit is None else {}
        raise InputError(
            f"the {name} must give what the model was trained on, and its recordings do not show "
            f"their {' or their '.join(missing)}: give {' and '.join(missing.values())} to `train`, `run` "
            "or `build`"
        )
    for field, axis in zip(front.inputs, axes, strict=True):
        if field.bits and abs(field.offset) > RANGE_G * PER_G[unit][axis]:
            raise InputError(
                f"the channel {quoted(field.name)} lies around {field.offset:g} {unit}, beyond the "
                f"{name}'s {RANGE_G} g: give its true unit, with {UNIT_FLAG}"
            )
    sensor_hz = _sensor_rate(name, rate)
    native = rates_agree(sensor_hz, rate, _RATE_TOLERANCE)
    sensor_samples = front.window if native else round(front.window * sensor_hz / rate)
    summed = min(1 << (sensor_samples // front.window).bit_length() - 1, _MOST_AVERAGED)
    channels = (Channel.of(field, axis, unit, summed) for field, axis in zip(front.inputs, axes, strict=True))
    return AxisFeed(sampling, front.window, sensor_hz, sensor_samples, summed, tuple(channels))


def _sensor_rate(name: str, rate: float) -> float:
    """Returns `rate` if the sensor has it, or else a rate to resample from."""
    fastest = max(RATES_HZ)
    if native := [one for one in RATES_HZ if rates_agree(one, rate, _RATE_TOLERANCE)]:
        return native[0]
    if rate > fastest / 2:
        raise InputError(
            f"the model's recordings have {rate:g} samples a second, and the {name} gives "
            f"{fastest:g}, or any rate up to {fastest / 2:g}: resample them to one of those, and train again"
        )
    return min((one for one in RATES_HZ if one >= _OVERSAMPLING * rate), default=fastest)


def find_axes(name: str, channels: Sequence[str]) -> tuple[int, ...]:
    """Returns the axis that each channel's name gives, or else x, y and z in order."""
    if axes := axes_by_name(channels):
        return axes
    if len(channels) != len(AXES):
        raise InputError(
            f"the {name} gives the axes x, y and z, and the model takes "
            f"{counted(len(channels), 'channel')} ({listed(map(quoted, channels))}): name them after their "
            "axes, and train with --ignore for any others"
        )
    return tuple(range(len(AXES)))
