"""Chooses a detector's features. With no classes to tell apart, it keeps those that describe normal input."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..common.arrays import Floats, Ints
from ..common.errors import InputError
from ..spec.front.image import ImageFront
from ..train.detection.centres import MOST_WHITENED

if TYPE_CHECKING:
    from .choice import Offer

_PLACED = 0.15
"""Zones are kept if this share of how they differ is the same from image to image, as for an object that is
always in one place. The zones of a texture only repeat its whole, with more noise."""
_MOST_ZONES = 4  # more would leave each too few features
_MOST_ROWS = 12_000  # more do not change the order of the features
_RIDGE = 1e-3  # of a feature's variance, so that near copies still have an order


def describe_normal(
    offers: Sequence["Offer"], values: Sequence[np.ndarray], held: Ints
) -> tuple[int, list[int]]:
    """Returns the indices of the offer and of its features to keep, by all rows but the `held` ones.

    Any feature that varies may show an anomaly, so only those that others predict best are left out.
    """
    fitted = np.setdiff1d(np.arange(len(values[0])), held)
    fitted = fitted[:: len(fitted) // _MOST_ROWS + 1]
    zoned = (n for n, offer in enumerate(offers) if _is_placed(offer.front, values[n], fitted))
    best = next(zoned, 0)
    rows = values[best][fitted].astype(np.float64)
    if not len(varying := np.flatnonzero(np.ptp(rows, axis=0))):
        raise InputError("the normal files are all alike to the front end: none of its features varies")
    if rows.shape[1] <= MOST_WHITENED:  # a feature that stands still in normal use tells the most if it moves
        return best, [*range(rows.shape[1])]
    return best, sorted(varying[_least_alike(rows[:, varying], MOST_WHITENED)].tolist())


def _is_placed(front: object, values: np.ndarray, rows: Ints) -> bool:
    """Returns whether `front` has a few zones of an image, and they differ in the same way in all `rows`."""
    if not isinstance(front, ImageFront) or not 1 < np.prod(front.zones) <= _MOST_ZONES:
        return False
    bands: dict[tuple[str, int], list[int]] = {}
    for index, one in enumerate(front.features):
        bands.setdefault((one.band, one.level), []).append(index)
    shares = []
    for columns in bands.values():
        zones = values[:, columns][rows].astype(np.float64)
        if (apart := zones - zones.mean(axis=1, keepdims=True)).any():
            shares.append(np.square(apart.mean(axis=0)).mean() / np.square(apart).mean())
    return bool(shares) and bool(np.median(shares) >= _PLACED)


def _least_alike(rows: Floats, count: int) -> list[int]:
    """Returns up to `count` columns, each in turn the one that those before it predict worst."""
    left = np.atleast_2d(np.corrcoef(rows, rowvar=False)) + _RIDGE * np.eye(rows.shape[1])
    chosen: list[int] = []
    for _ in range(min(count, rows.shape[1])):
        chosen.append(best := int(left.diagonal().argmax()))
        left = left - np.outer(left[best], left[best]) / left[best, best]
    return chosen
