"""Small random affine warps, which make new training images from the given ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_STRETCH = 0.06  # the deviation of each entry of the matrix at strength 1: a turn or shear of about 3 degrees
_SHIFT = 0.035  # of a side, at strength 1: as far as a subject that was centred with care is still off centre


class Shape(NamedTuple):
    """The size of an image, in pixels."""

    width: int
    height: int


class Warps(NamedTuple):
    """How to warp a table's rows, which are images of this shape. A strength of 0 leaves them alone."""

    shape: Shape
    strength: float


def warp(images: NDArray, shape: Shape, strength: float, rng: np.random.Generator) -> NDArray[np.float32]:
    """Returns `images` under one random warp that they all share, sampled bilinearly with clamped edges.

    `images` has a row for each pixel, in reading order, and a column for each image. A block of 64 to 256
    images in C order is quickest: it stays in the processor's cache, and repays the cost of the draw.
    """
    if images.ndim != 2 or len(images) != shape.width * shape.height:
        raise ValueError(f"an array of shape {images.shape} does not have a row for each pixel of {shape}")
    corners, weights = _draw(shape, strength, rng)
    around = images.take(corners, axis=0).astype(np.float32, copy=False)
    mixed: NDArray[np.float32] = np.matmul(weights[:, None, :], around)
    return mixed[:, 0, :]


def _draw(shape: Shape, strength: float, rng: np.random.Generator) -> tuple[NDArray, NDArray[np.float32]]:
    """Returns, for each pixel of a warped image, the four pixels that it is mixed from and their weights."""
    width, height = shape
    matrix = np.eye(2) + strength * _STRETCH * rng.standard_normal((2, 2))
    shifts = strength * _SHIFT * rng.uniform(-1, 1, 2)
    down, across = np.arange(height)[:, None] - (height - 1) / 2, np.arange(width) - (width - 1) / 2
    axes = []
    for side, (by_row, by_column), shift in zip((height, width), matrix, shifts, strict=True):
        middle = (side - 1) / 2 + shift * side
        place = (by_row * down + by_column * across + middle).clip(0, side - 1).ravel()
        before = place.astype(np.intp)
        axes.append((before, np.minimum(before + 1, side - 1), (place - before).astype(np.float32)))
    (top, bottom, lower), (left, right, further) = axes
    corners = [row * width + column for row in (top, bottom) for column in (left, right)]
    weights = [tall * wide for tall in (1 - lower, lower) for wide in (1 - further, further)]
    return np.stack(corners, axis=1), np.stack(weights, axis=1)
