"""The sample rate of recordings, and the unit of an accelerometer's."""

import math
import re
from collections.abc import Sequence
from numbers import Real

import msgspec
import numpy as np

from ..common.arrays import Floats
from ..common.errors import InputError
from ..common.text import fold

AXES = ("x", "y", "z")
PER_G = {"g": (1.0,) * 3, "mg": (1000.0,) * 3, "m/s2": (9.80665,) * 3, "counts": (265.0, 265.0, 256.0)}
"""What one g reads in each unit, on each axis. Counts are those of the boards' accelerometer at 3.3 V."""
UNIT_FLAG = f"--unit {'|'.join(PER_G)}"

_UNIT_SUFFIX = re.compile(r"(.+?)[_(\[](g|mg|counts|m/?s\^?-?2|m/s/s|mps2)[)\]]?")
_ACCELERATION = re.compile(r"acc.*|a_?[xyz]")
_GRAVITY_SAMPLES = 64  # enough to average vibration out, and few enough that a hand turns little meanwhile
_GRAVITY_BAND = (0.7, 1.3)  # in g; the closest two units differ by a factor of four
_STEADY_SHARE = 0.7  # motion without gravity falls within such a band at most half of the time


class Sampling(msgspec.Struct, frozen=True):
    """How recordings were measured. None stands for what is not known."""

    rate: float | None = None
    """In Hz."""
    unit: str | None = None

    def __post_init__(self) -> None:
        if self.rate is not None:
            if not (isinstance(self.rate, Real) and 0 < self.rate < math.inf):
                raise InputError(f"--sample-rate must be a number of Hz above 0, not {self.rate!r}")
            msgspec.structs.force_setattr(self, "rate", float(self.rate))  # JSON takes no NumPy number
        if self.unit not in (None, *PER_G):
            raise InputError(f"--unit must be one of {', '.join(PER_G)}, not {self.unit!r}")

    def otherwise(self, fallback: "Sampling") -> "Sampling":
        return Sampling(self.rate or fallback.rate, self.unit or fallback.unit)


def rates_agree(one: float, other: float, tolerance: float) -> bool:
    return max(one, other) <= (1 + tolerance) * min(one, other)


def _split_unit(channel: str) -> tuple[str, str | None]:
    """Returns the name and the unit of a channel such as `x (mg)` or `acc_x_g`."""
    if match := _UNIT_SUFFIX.fullmatch(fold(channel)):
        return match[1], match[2] if match[2] in PER_G else "m/s2"
    return fold(channel), None


def axes_by_name(channels: Sequence[str]) -> tuple[int, ...] | None:
    """Returns each channel's axis, if the first or last letters tell, as in `accX` or `x_raw`."""
    for names in ([_split_unit(one)[0] for one in channels], [*map(fold, channels)]):
        for letters in ([name[-1:] for name in names], [name[:1] for name in names]):
            if set(letters) <= set(AXES) and len(set(letters)) == len(letters):
                return tuple(map(AXES.index, letters))
    return None


def acceleration_axes(channels: Sequence[str], named: bool) -> dict[int, int]:
    """Returns the axis of each channel that may be an accelerometer's, by the channel's position."""
    if not named:
        return dict(enumerate(range(len(AXES)))) if len(channels) == len(AXES) else {}
    called = [n for n, name in enumerate(channels) if _ACCELERATION.fullmatch(_split_unit(name)[0])]
    chosen = called or range(len(channels))
    return dict(zip(chosen, axes_by_name([channels[n] for n in chosen]) or (), strict=False))


def unit_by_name(channels: Sequence[str]) -> str | None:
    """Returns the unit that all of these channels' names end in, or None."""
    units = {_split_unit(name)[1] for name in channels}
    return units.pop() if len(units) == 1 else None


def unit_by_gravity(accelerations: Floats) -> str | None:
    """Returns the unit in which samples of three axes show a steady pull of about one g, or None."""
    if accelerations.shape[1] != len(AXES) or not len(accelerations):
        return None
    length = min(len(accelerations), _GRAVITY_SAMPLES)
    blocks = accelerations[: len(accelerations) // length * length].reshape(-1, length, len(AXES))
    pulls, (low, high) = np.linalg.norm(blocks.mean(axis=1), axis=1), _GRAVITY_BAND
    for unit, (*_, one_g) in PER_G.items():
        if np.mean((low * one_g < pulls) & (pulls < high * one_g)) >= _STEADY_SHARE:
            return unit
    return None


def resample(values: Floats, rate: float, new_rate: float) -> Floats:
    """Returns the same motion at `new_rate`, less what is too fast for that rate. Rows are samples."""
    import soxr

    if math.isclose(rate, new_rate):
        return values
    # The filter sees zeros beyond the ends, where gravity would be a step. So it gets only the departure from
    # the straight line between the two ends.
    slope = (values[-1] - values[0]) / max(len(values) - 1, 1)
    departure = soxr.resample(values - values[0] - np.outer(np.arange(len(values)), slope), rate, new_rate)
    return departure + values[0] + np.outer(np.arange(len(departure)) * rate / new_rate, slope)
