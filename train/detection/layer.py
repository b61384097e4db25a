"""The layer of a float model that measures the distance to the nearest of some centres."""

from typing import ClassVar

import msgspec
import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from ..arrays import freeze


class CentresLayer(msgspec.Struct, frozen=True, eq=False, tag="centres", forbid_unknown_fields=True):
    """The least, over the centres, of `gain * |whitening @ (x - centre)|**2 + offset`.

    That is twice the negative log-likelihood of `x`, less a constant, under the likeliest of some Gaussians
    that share one shape.
    """

    family: ClassVar[str] = "centres"
    centres: np.ndarray
    whitening: np.ndarray
    """Square and lower triangular, which halves a circuit's work."""
    gains: np.ndarray
    offsets: np.ndarray

    def __post_init__(self) -> None:
        for name, dimensions in {"centres": 2, "whitening": 2, "gains": 1, "offsets": 1}.items():
            freeze(self, name, dimensions)
        count, features = self.centres.shape
        if self.whitening.shape != (features, features) or {len(self.gains), len(self.offsets)} != {count}:
            raise InputError("centres need a square whitening matrix, and a gain and an offset each")
        if np.triu(self.whitening, 1).any() or min(self.whitening.diagonal().min(), self.gains.min()) <= 0:
            raise InputError(
                "the whitening must be lower triangular, with its diagonal and the gains above 0"
            )

    @property
    def shape(self) -> tuple[int, ...]:
        return 1, len(self.whitening)

    def distances(self, x: Floats) -> Floats:
        """Returns each row's value for each centre."""
        # Centring first keeps the expanded square accurate for features far from zero.
        middle = self.centres.mean(axis=0)
        points, centres = ((one - middle) @ self.whitening.T for one in (x, self.centres))
        return self.gains * squared_distances(points, centres) + self.offsets

    def apply(self, x: Floats) -> Floats:
        return self.distances(x).min(axis=1, keepdims=True)

    def folded(self, mean: Floats, gain: Floats) -> "CentresLayer":
        return CentresLayer(self.centres / gain + mean, self.whitening * gain, self.gains, self.offsets)

    def extent(self, level: float) -> tuple[Floats, Floats]:
        """Returns the least box outside which the layer gives more than `level`."""
        lengths = np.abs(self.whitening).max(axis=0)  # taken out first, so that features of any scale invert
        deviations = np.linalg.norm(np.linalg.inv(self.whitening / lengths), axis=1) / lengths
        reach = np.sqrt(np.maximum(level - self.offsets, 0) / self.gains)[:, None] * deviations
        return (self.centres - reach).min(axis=0), (self.centres + reach).max(axis=0)


def squared_distances(points: Floats, centres: Floats) -> Floats:
    """Returns the squared distance from each point to each centre."""
    expanded = (
        np.square(points).sum(axis=1)[:, None] - 2 * points @ centres.T + np.square(centres).sum(axis=1)
    )
    return np.maximum(expanded, 0.0)
