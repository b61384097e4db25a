"""What the two Haar front ends share: each feature is the logarithm of a sum over one band of one level."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...common.arrays import Ints
from ..formats import Range
from .base import FrontEnd, stripes
from .logarithm import log_code
from .overflows import overflow_samples


class HaarFront(FrontEnd, frozen=True):
    """Each entry of `features` has a `band`, a `level` and a `channel`."""

    if TYPE_CHECKING:

        @property
        def total_ranges(self) -> tuple[Range, ...]:
            """The range of each feature's total, for any codes. A partial sum is never larger."""

    @property
    def levels(self) -> int:
        return max((one.level for one in self.features), default=0)

    @cached_property
    def ranges(self) -> tuple[Range, ...]:
        highs = self.compress(np.array([span.high for span in self.total_ranges], dtype=np.int64))
        return tuple(Range(0, high) for high in highs.tolist())

    def totals(self, codes: np.ndarray) -> Ints:
        """Returns a row for each result, of the sums and extremes that `compress` turns into features."""
        raise NotImplementedError

    def compress(self, totals: Ints) -> Ints:
        return log_code(totals)

    def extract(self, codes: np.ndarray) -> Ints:
        return self.compress(self.totals(codes))

    def extreme_patterns(self) -> Iterator[np.ndarray]:
        return stripes(self.coordinates, max(self.levels, 1))

    overflow_samples = overflow_samples
