"""The pixel front end: the specification that its hardware must equal, bit for bit.

The region is cut into square blocks from its top left corner, and a feature is the mean of one block's
pixels, rounded down. A block that the region's edge cuts gives nothing.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ...common.arrays import Ints
from ...common.errors import InputError
from ..formats import Range
from .base import PIXEL, FrameFront, Pattern, Region

MIN_COLUMNS = 2  # so that the hardware has stored a block's sum before the next line comes back to it
MAX_BLOCKS = 1280  # enough for a grid of 40 x 32; the readout has a word of block RAM for each that is read
_EDGE_PAIRS = 16  # of frames that straddle a change of output; each tries one block's sum to its last unit


class PixelFront(FrameFront, frozen=True, tag="pixels"):
    block: int
    """The side of a block in pixels, which is a power of two."""
    features: tuple[int, ...]
    """The number of each feature's block, counted from 0 and row by row."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.block < 1 or self.block & self.block - 1:
            raise InputError(f"the side of a block must be a power of two, not {self.block}")
        rows, columns = self.grid
        if not (columns >= MIN_COLUMNS and 0 < rows * columns <= MAX_BLOCKS):
            raise InputError(
                f"the region holds {columns} x {rows} blocks of {self.block} pixels a side, and must hold "
                f"from {MIN_COLUMNS} x 1 to {MAX_BLOCKS} in all"
            )
        if self.features and not 0 <= min(self.features) <= max(self.features) < rows * columns:
            raise InputError(f"the region's blocks have the numbers from 0 to {rows * columns - 1}")

    @classmethod
    def of_every_block(cls, width: int, height: int, region: Region, block: int) -> "PixelFront":
        count = (region.width // block) * (region.height // block)
        return cls(width, height, region, block, tuple(range(count)))

    @property
    def grid(self) -> tuple[int, int]:
        """The numbers of rows and of columns of blocks."""
        return self.region.height // self.block, self.region.width // self.block

    @property
    def covered(self) -> Region:
        """The part of the region that whole blocks cover."""
        rows, columns = self.grid
        return self.region._replace(width=columns * self.block, height=rows * self.block)

    @cached_property
    def places(self) -> tuple[tuple[int, int], ...]:
        """The row and the column of each feature's block."""
        _, columns = self.grid
        return tuple(divmod(number, columns) for number in self.features)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Names such as `r0c3`."""
        return tuple(f"r{row}c{column}" for row, column in self.places)

    @cached_property
    def ranges(self) -> tuple[Range, ...]:
        return (PIXEL.range,) * len(self.features)

    def extract(self, codes: np.ndarray) -> Ints:
        """Returns each feature's mean, for `codes` of shape (results, samples, 1) or (results, y, x)."""
        (x, y, width, height), (rows, columns), side = self.covered, self.grid, self.block
        frames = codes.reshape(len(codes), self.height, self.width)[:, y : y + height, x : x + width]
        strips = frames.reshape(len(frames), rows, side, width).sum(axis=2, dtype=np.int64)
        sums = strips.reshape(len(frames), rows * columns, side).sum(axis=2)
        return sums[:, list(self.features)] // side**2

    def feature_patterns(self) -> list[Pattern]:
        # Twice the height takes a block to black or to white from any level.
        return [Pattern(pixels, 0, np.full(len(pixels), 2), linear=True) for pixels in self._pixels()]

    def overflow_samples(
        self, outputs: Callable[[Ints], Ints], rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Yields pairs of frames of black and white blocks, whose outputs differ by one block's last unit.

        So a full sum that wraps changes an output, and so does a sum that is wrong or rounded otherwise.
        """
        pixels = self._pixels()
        for lower, upper in _steps_across(outputs, len(self.features), rng) if self.features else ():
            for means, remainder in (lower, 1), (upper, 0):
                frame = rng.integers(PIXEL.range.high + 1, size=self.samples, dtype=np.int16)
                frame[pixels] = np.minimum(means + remainder, PIXEL.range.high)[:, None]
                frame[pixels[:, 0]] = means
                yield frame.reshape(1, -1, 1)

    def _pixels(self) -> Ints:
        """Returns a row for each feature, of the places in the frame of its block's pixels."""
        rows, columns = np.array(self.places, dtype=np.int64).reshape(-1, 2).T * self.block
        corners = (self.region.y + rows) * self.width + self.region.x + columns
        down, across = np.indices((self.block, self.block)).reshape(2, -1)
        return corners[:, None] + down * self.width + across


def _steps_across(
    outputs: Callable[[Ints], Ints], features: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, Ints]]:
    """Yields rows of features with different `outputs`, of which the second has one feature higher by 1.

    They are found by bisecting a path between two rows of black and white, which changes a feature at a time.
    """
    top, shape = PIXEL.range.high, (_EDGE_PAIRS, features)
    starts = top * (rng.random(shape) < rng.random((_EDGE_PAIRS, 1)))
    turns = top * rng.random(shape).argsort(axis=1)

    def along(steps: Ints) -> Ints:
        return np.abs(starts - (steps[:, None] - turns).clip(0, top))

    near, far, first = np.zeros(_EDGE_PAIRS, np.int64), np.full(_EDGE_PAIRS, top * features), outputs(starts)
    differ = (outputs(along(far)) != first).any(axis=1)
    while (far - near > 1).any():
        middle = (near + far) // 2
        same = (outputs(along(middle)) == first).all(axis=1)
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    for one, other in zip(along(near)[differ], along(far)[differ], strict=True):
        yield np.minimum(one, other), np.maximum(one, other)
