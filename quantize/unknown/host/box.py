"""A box in feature space, and the short decimals that its sides are written in."""

import math
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from ....common.arrays import Bools, Floats

_OUTWARD = np.array([[-1.0], [1.0]])
_MOST_DIGITS = 17  # tell any two doubles apart


@dataclass(frozen=True, eq=False)
class Box:
    sides: Floats
    """Two rows: each feature's low end, negated, and its high end. In both rows, more is wider."""

    @classmethod
    def between(cls, low: Floats, high: Floats) -> "Box":
        return cls(np.array([-low, high]))

    @property
    def low(self) -> Floats:
        return np.asarray(-self.sides[0] + 0.0)  # adding 0 turns -0 into 0

    @property
    def high(self) -> Floats:
        return np.asarray(self.sides[1])

    @property
    def spans(self) -> Floats:
        return np.asarray(self.sides.sum(axis=0))

    def __or__(self, other: "Box") -> "Box":
        """Returns the least box that holds both."""
        return Box(np.maximum(self.sides, other.sides))

    def __and__(self, other: "Box") -> "Box":
        return Box(np.minimum(self.sides, other.sides))

    def grown(self, margins: Floats) -> "Box":
        return Box(self.sides + margins)

    def with_sides(self, chosen: Bools, other: "Box") -> "Box":
        """Returns the box with the `chosen` sides, or both sides of chosen features, taken from `other`."""
        return Box(np.where(chosen, other.sides, self.sides))

    def clamp(self, points: Floats) -> Floats:
        return np.clip(points, self.low, self.high)

    def passed_by(self, point: Floats) -> Bools:
        """Returns whether the point lies beyond each side."""
        return np.asarray(_OUTWARD * point > self.sides)


def short_decimal(least: float, most: float) -> float:
    """Returns an upper limit from `least` to `most` that has few digits.

    In single precision it rounds no higher, so a value on the limit passes whichever of them is a C `float`.
    """
    first = math.ceil(math.log10(max(abs(least), abs(most)) or 1))
    for exponent in range(first, first - _MOST_DIGITS, -1):
        steps = math.floor(Decimal(most).scaleb(-exponent))
        for count in range(steps, steps - 10, -1):
            value = float(Decimal(count).scaleb(exponent))
            if least <= value <= most and _survives_single_precision(value, most - least):
                return value
    return most


def _survives_single_precision(value: float, room: float) -> bool:
    """Returns whether `value` rounds no higher as a float32, or float32 is too coarse to matter."""
    with np.errstate(over="ignore"):
        excess = float(np.float32(value)) - value
    return not 0 < excess < room
