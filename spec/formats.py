"""Integer ranges, and the number formats of a circuit's inputs and outputs."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from ..common.arrays import Floats, Ints
from ..common.errors import InputError

MAX_INPUT_BITS = 32
MAX_FRAC = 512


class Range(NamedTuple):
    """Every integer from `low` to `high`, both included."""

    low: int
    high: int

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def bits(self) -> int:
        """The width that holds the range: two's complement if it has negative values."""
        if self.low >= 0:
            return self.high.bit_length()
        return max((~self.low).bit_length(), max(self.high, 0).bit_length()) + 1

    @classmethod
    def of_field(cls, bits: int, signed: bool) -> "Range":
        if signed and bits:
            return cls(-(1 << bits - 1), (1 << bits - 1) - 1)
        return cls(0, (1 << bits) - 1)


def union(ranges: Iterable[Range]) -> Range:
    """Returns the least range that holds zero and all of `ranges`."""
    ends = [end for span in ranges for end in span]
    return Range(min([0, *ends]), max([0, *ends]))


def interval_sum(terms: Iterable[tuple[int, Range]], constant: int = 0) -> Range:
    """Returns the range of `constant + sum(weight * value)`, for pairs of a weight and a value's range."""
    low = high = constant
    for weight, (least, most) in terms:
        low += weight * (least if weight > 0 else most)
        high += weight * (most if weight > 0 else least)
    return Range(low, high)


class InputFormat(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A feature's code is `floor((x - offset) * 2**frac + 0.5)`, clamped. An unused feature has 0 bits."""

    name: str
    bits: int
    signed: bool
    offset: float
    frac: int

    def __post_init__(self) -> None:
        if not 0 <= self.bits <= MAX_INPUT_BITS:
            raise InputError(f"input {self.name!r} has {self.bits} bits; the limit is {MAX_INPUT_BITS}")
        if not math.isfinite(self.offset) or abs(self.frac) > MAX_FRAC:
            raise InputError(f"input {self.name!r} has an offset or a scale that is out of range")

    @property
    def range(self) -> Range:
        return Range.of_field(self.bits, self.signed)

    def encode(self, values: Floats) -> tuple[Ints, int]:
        """Returns the codes, and how many values were clamped. An unused feature clamps none."""
        with np.errstate(over="ignore"):
            exact = np.floor((values - self.offset) * 2.0**self.frac + 0.5)
        codes = np.clip(exact, *self.range)
        return codes.astype(np.int64), int((codes != exact).sum()) if self.bits else 0

    def decode(self, codes: Ints) -> Floats:
        return codes * 2.0**-self.frac + self.offset


def field_ends(fields: Iterable[InputFormat]) -> Ints:
    """Returns two rows: the lowest code of each field, and the highest."""
    return np.array([field.range for field in fields], dtype=np.int64).T


def check_fields(fields: Iterable[InputFormat], codes: np.ndarray) -> np.ndarray:
    """Returns `codes`, whose last axis runs over `fields`, if each lies within its field."""
    for field, column in zip(fields, codes.T, strict=True):
        low, high = field.range
        if column.size and (int(column.min()) < low or int(column.max()) > high):
            raise InputError(f"codes for {field.name!r} must be from {low} to {high}")
    return codes


class OutputFormat(msgspec.Struct, frozen=True):
    """An output's value is `code * 2**-frac`, plus the `offset` that a quantity has."""

    name: str
    bits: int
    signed: bool
    frac: int
    offset: float | msgspec.UnsetType = msgspec.UNSET

    def decode(self, codes: Ints) -> Floats:
        return codes * 2.0**-self.frac + (self.offset or 0.0)
