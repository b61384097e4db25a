"""Where each field lies in a core's input and output words, and packing codes into those words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ..common.arrays import Ints
from .formats import InputFormat, OutputFormat


@dataclass(frozen=True)
class Packing:
    """Fields side by side from bit 0 up, padded with zeros to whole bytes (at least one)."""

    fields: Sequence[InputFormat | OutputFormat]

    @property
    def lsbs(self) -> tuple[int, ...]:
        return tuple(accumulate((field.bits for field in self.fields), initial=0))[:-1]

    @property
    def places(self) -> list[tuple[InputFormat | OutputFormat, int]]:
        return list(zip(self.fields, self.lsbs, strict=True))

    @property
    def size(self) -> int:
        """The bytes in a word."""
        return max(1, (sum(field.bits for field in self.fields) + 7) // 8)

    @property
    def width(self) -> int:
        """The bits in a word."""
        return 8 * self.size

    def pack(self, codes: np.ndarray) -> NDArray[np.uint8]:
        """Returns words as little-endian bytes, with shape (rows, size)."""
        limbs = np.zeros((self.size // 8 + 2, len(codes)), dtype=np.uint64)
        for field, lsb, column in zip(self.fields, self.lsbs, codes.T, strict=True):
            value = column.astype(np.int64).view(np.uint64) & np.uint64((1 << field.bits) - 1)
            limb, shift = divmod(lsb, 64)
            limbs[limb] |= value << np.uint64(shift)
            if shift + field.bits > 64:
                limbs[limb + 1] |= value >> np.uint64(64 - shift)
        words = np.ascontiguousarray(limbs.T, dtype="<u8").view(np.uint8)
        return np.ascontiguousarray(words[:, : self.size])

    def unpack(self, words: NDArray[np.uint8]) -> Ints:
        """Returns the codes in words such as `pack` gives."""
        padded = np.zeros((len(words), 8 * (self.size // 8 + 2)), dtype=np.uint8)
        padded[:, : self.size] = words
        limbs = padded.view("<u8").T
        codes = np.zeros((len(words), len(self.fields)), dtype=np.int64)
        for column, (field, lsb) in enumerate(self.places):
            if field.bits:
                limb, shift = divmod(lsb, 64)
                value = limbs[limb] >> np.uint64(shift)
                if shift + field.bits > 64:
                    value |= limbs[limb + 1] << np.uint64(64 - shift)
                top = value << np.uint64(64 - field.bits)
                spare = 64 - field.bits
                codes[:, column] = top.view(np.int64) >> spare if field.signed else top >> np.uint64(spare)
        return codes
