"""The values that a circuit's inputs must cover, the formats that cover them, and probe points within."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ...common.arrays import Bools, Floats, Ints, row_blocks
from ...common.errors import InputError
from ...common.names import find_name
from ...common.text import counted, listed, quoted
from ...datasets.outliers import feature_bounds
from ...spec.formats import MAX_FRAC, MAX_INPUT_BITS, InputFormat, Range
from ..options import QuantizeOptions

IDLE = 2.0**-40
"""A neuron that moves the next layer by this share of what another does is below any circuit's last bit."""
VANISHED = 2.0**-200  # as good as 0, and the product of a few such factors would underflow
_FEATURES_NAMED = 8  # in the warnings, which a wide table would otherwise flood


@dataclass(frozen=True, eq=False)
class Domain:
    """A box in feature space. Searches work in its *unit* coordinates, in which it lies within +-1."""

    features: tuple[str, ...]
    low: Floats
    high: Floats
    raw: bool
    """Whether the codes are the values themselves."""
    by_hand: tuple[int, ...] = ()
    """The features whose range `--range` gave."""
    integers: bool = False
    """Whether the features are whole numbers that a front end computes, so that none is an outlier."""
    flat_ends: Mapping[int, float] = dataclasses.field(default_factory=dict)
    """For some features, the end at which the float model clamps them. Their fields end there too."""
    anchors: Floats | None = None
    """Some of the rows, if the domain is so much wider than they are that uniform points miss their like."""

    @classmethod
    def of(
        cls,
        features: tuple[str, ...],
        rows: Floats,
        options: QuantizeOptions,
        labels: Ints | None = None,
        clamped: Sequence[int] = (),
        integers: bool = False,
    ) -> "Domain":
        """Returns the rows' range less outliers, which `clamped` features lack; or the one given by hand."""
        if not len(rows):
            raise InputError("there are no rows to take the input ranges from")
        (low, high), by_hand = feature_bounds(rows, labels), []
        for index in range(len(features)) if integers else clamped:
            low[index], high[index] = rows[:, index].min(), rows[:, index].max()
        for name, ends in options.ranges.items():
            index = find_name(features, name, "--range", numbered=False)
            low[index], high[index] = ends
            by_hand.append(index)
        for name, least, most in zip(features, low.tolist(), high.tolist(), strict=True):
            if least < most and not 2.0 ** (64 - MAX_FRAC) < most - least < 2.0 ** (MAX_FRAC - 64):
                raise InputError(f"{name!r} spans {least:g} to {most:g}, too extreme a scale: rescale it")
        return cls(features, low, high, options.raw_inputs, tuple(by_hand), integers)

    @property
    def centre(self) -> Floats:
        return self.low + (self.high - self.low) / 2

    @property
    def exponents(self) -> Ints:
        """For each feature, the power of two that is 1 in unit coordinates."""
        return np.frexp(self.high - self.low)[1].astype(np.int64) - 1

    @property
    def covered(self) -> tuple[Floats, Floats]:
        """About the least and the greatest value that each feature's `field` holds, whatever its bits."""
        width = np.where(self.low < self.high, np.ldexp(2.0, self.exponents), 0.0)
        low = self.centre - width / 2
        for index, end in self.flat_ends.items():
            low[index] = end - width[index] if end == self.high[index] else end
        return low, low + width

    def to_unit(self, rows: Floats) -> Floats:
        unit = rows - self.centre
        unit *= 2.0**-self.exponents
        return unit

    def clamp(self, rows: Floats) -> Floats:
        return np.clip(rows, self.low, self.high)

    def outside(self, rows: Floats) -> Ints:
        """Returns how many of each feature's values `clamp` would move."""
        blocks = (rows[block] for block in row_blocks(*rows.shape))
        return np.sum([((one < self.low) | (one > self.high)).sum(axis=0) for one in blocks], axis=0)

    def rounded(self, rows: Floats) -> Bools:
        """Returns whether each feature has fractions, which raw inputs lose."""
        if not (self.raw or self.integers):
            return np.zeros(len(self.features), dtype=bool)
        blocks = (rows[block] for block in row_blocks(*rows.shape))
        return np.any([(self.snap(one) != one).any(axis=0) for one in blocks], axis=0)

    def notices(self, rows: Floats) -> Iterator[str]:
        """Yields a warning for whatever the inputs cannot carry of the rows."""
        outside = self.outside(rows)
        if count := outside[list(set(self.by_hand))].sum():
            yield f"{count} values lie outside --range; the goal was checked with them clamped to it"
        clamped = np.setdiff1d(np.flatnonzero(outside), self.by_hand).astype(np.int64)
        if len(clamped) > _FEATURES_NAMED:
            worst = clamped[np.argsort(-outside[clamped], kind="stable")]
            names = listed((quoted(self.features[index]) for index in worst), _FEATURES_NAMED)
            yield (
                f"{len(clamped)} features have {outside[clamped].sum():,} outliers, which the inputs "
                f"clamp: {names}; to cover a feature's, give --range NAME=LOW:HIGH"
            )
        for index in clamped if len(clamped) <= _FEATURES_NAMED else ():
            name, column = self.features[index], rows[:, index]
            yield (
                f"{quoted(name)} has {counted(outside[index], 'outlier')}, which the input clamps to "
                f"{self.low[index]:.10g} to {self.high[index]:.10g}; to cover them, give "
                f"--range {name}={float(column.min())!r}:{float(column.max())!r}"
            )
        if names := listed(map(repr, compress(self.features, self.rounded(rows))), _FEATURES_NAMED):
            yield f"--raw-inputs rounds to whole numbers, but these features have fractions: {names}"

    def field(self, index: int, bits: int) -> InputFormat:
        """Returns the finest format of `bits` bits that covers a feature. A raw one takes what it needs."""
        name, low, high = self.features[index], float(self.low[index]), float(self.high[index])
        if self.raw:
            span = Range(math.floor(low + 0.5), math.floor(high + 0.5))
            if span.bits > MAX_INPUT_BITS:
                raise InputError(
                    f"--raw-inputs: {name!r} needs {span.bits} bits; the limit is {MAX_INPUT_BITS}"
                )
            return InputFormat(name, span.bits, span.signed, 0.0, 0)
        centre = float(self.centre[index])
        if low == high or not bits:
            return InputFormat(name, 0, False, centre, 0)
        frac = bits - 1 - int(self.exponents[index])
        if self.integers and frac >= 0:
            return InputFormat(name, bits - frac, True, float(math.floor(centre + 1)), 0)
        step = 2.0**-frac
        offsets = [step * math.floor(centre / step + 1)]  # on the grid, which keeps whole numbers exact
        if (end := self.flat_ends.get(index)) is not None:
            codes = Range.of_field(bits, signed=True)
            offsets.insert(0, end - step * (codes.high if end == high else codes.low))
        for offset in offsets:
            if not (field := InputFormat(name, bits, True, offset, frac)).encode(np.array([low, high]))[1]:
                return field
        return InputFormat(name, bits, True, centre + step / 2, frac)

    def uniform(self, count: int, rng: np.random.Generator) -> Floats:
        return self.snap(rng.uniform(self.low, self.high, (count, len(self.low))))

    def probes(self, count: int, rng: np.random.Generator) -> Floats:
        """Returns uniform points. With `anchors`, half of them take some of their values from one."""
        points = self.uniform(count, rng)
        if self.anchors is not None:
            half = points[::2]
            kept = rng.random(half.shape) < rng.random((len(half), 1))
            np.copyto(half, rng.choice(self.anchors, len(half)), where=kept)
        return points

    def snap(self, points: Floats) -> Floats:
        return np.floor(points + 0.5) if self.raw or self.integers else points
