"""The fine grid of input codes on which limits are placed, and the narrow fields that those limits need."""

import math
from dataclasses import dataclass

import numpy as np

from ...common.arrays import Floats, Ints, row_blocks
from ...spec.formats import InputFormat
from ..circuit.digits import trailing_zeros
from ..goals.domain import Domain

FINE_BITS = 24
"""As fine as the float32 in which most libraries compare."""


def roundest(low: int, high: int) -> int:
    """Returns the integer from `low` to `high` that ends in the most zero bits."""
    if low <= 0 <= high:
        return 0
    zeros = ((low - 1) ^ high).bit_length() - 1
    return high >> zeros << zeros


@dataclass(frozen=True, eq=False)
class CodeGrid:
    """Fine input codes, each of which counts whole steps from its feature's origin.

    Dropping a code's low bits then gives its code on a coarser grid, so a comparator need not read the bits
    in which its limit is zero, and a field need not have those that no comparator reads.
    """

    domain: Domain
    lut_inputs: int
    origins: Floats
    fracs: Ints
    """A step is `2**-frac`."""
    bits: Ints

    @classmethod
    def of(cls, domain: Domain, lut_inputs: int, bits: int = FINE_BITS) -> "CodeGrid":
        axes = []
        for index, (low, high) in enumerate(zip(domain.low.tolist(), domain.high.tolist(), strict=True)):
            if domain.raw:
                field = domain.field(index, bits)
                axes.append((field.range.low - 0.5, 0, field.bits))
            elif low == high:
                axes.append((low, 0, 0))
            else:
                frac = bits - math.frexp(high - low)[1]
                while math.floor(high * 2.0**frac) - math.floor(low * 2.0**frac) >= 1 << bits:
                    frac -= 1
                # A round origin puts the steps' edges on round values, such as whole numbers.
                first = roundest(math.floor(high * 2.0**frac) + 1 - (1 << bits), math.floor(low * 2.0**frac))
                axes.append((first * 2.0**-frac, frac, bits))
        return cls(domain, lut_inputs, *map(np.array, zip(*axes, strict=True)))

    def codes(self, points: Floats, features: list[int] | slice = slice(None)) -> Ints:
        """Returns the points' codes for these features, with shape (features, points)."""
        origins, scales, tops = (
            self.origins[features],
            2.0 ** self.fracs[features],
            (1 << self.bits[features]) - 1,
        )
        codes = np.empty((len(origins), len(points)), dtype=np.int64)
        for block in row_blocks(*points.shape):
            codes[:, block] = np.floor((points[block][:, features] - origins) * scales).clip(0, tops).T
        return codes

    def limit(self, feature: int, value: float, ordered: Floats) -> int:
        """Returns the code from which `x >= value` holds. `ordered` has the feature's values, sorted.

        Where `value` lies within a step, the step goes to the side that has more of its rows: XGBoost's
        limits lie a hair under a row's value, and others a hair over.
        """
        origin, step = self.origins[feature], 2.0 ** -int(self.fracs[feature])
        if not self.domain.low[feature] < value <= self.domain.high[feature]:
            return 0 if value <= self.domain.low[feature] else 1 << int(self.bits[feature])
        if self.domain.raw:
            return math.ceil(value) - math.ceil(origin)
        code, rest = divmod((value - origin) / step, 1)
        first, middle, last = ordered.searchsorted([origin + code * step, value, origin + (code + 1) * step])
        return int(code) + int((middle - first, rest) > (last - middle, 1 - rest))

    def comparator_cells(self, feature: int, limit: int) -> float:
        """Returns the cells of a chain of tables, and a charge for widening the field that limits share."""
        read = int(self.bits[feature]) - trailing_zeros(limit)
        return math.ceil((read - 1) / (self.lut_inputs - 1)) + read / 10

    def narrowed(self, feature: int, limits: list[int]) -> tuple[InputFormat, list[int]]:
        """Returns the field with no more bits than `limits` read, and those limits as its codes."""
        name, origin = self.domain.features[feature], float(self.origins[feature])
        if not limits:
            return InputFormat(name, 0, False, 0.0 if self.domain.raw else origin, 0), []
        if self.domain.raw:
            field = self.domain.field(feature, 0)
            return field, [limit + field.range.low for limit in limits]
        unread = min(map(trailing_zeros, limits))
        frac = int(self.fracs[feature]) - unread
        field = InputFormat(name, int(self.bits[feature]) - unread, False, origin + 2.0**-frac / 2, frac)
        return field, [limit >> unread for limit in limits]
