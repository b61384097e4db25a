"""Standardising features for training, and folding that back into a model over raw values."""

from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats
from .model import Layer


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map `(x - mean) * gain`. A constant feature has a gain of 0, so no model can depend on it."""

    mean: Floats
    gain: Floats

    @classmethod
    def fit(cls, rows: Floats) -> "Scaling":
        """Returns the scaling of `rows` to a mean of 0 and a population deviation of 1."""
        low, high = rows.min(axis=0), rows.max(axis=0)
        reach = np.maximum(-low, high)
        # A spread of a few units in the last place is rounding noise, as between 0.3 and 0.1 + 0.2.
        varies = high / 2 - low / 2 > 2 * np.spacing(reach)
        # Dividing by a power of two is exact, and keeps the squares from overflowing or vanishing.
        unit = np.ldexp(0.5, np.frexp(reach)[1])
        shrunk = rows / unit
        deviation = np.where(varies, shrunk.std(axis=0) * unit, np.inf)
        return cls(shrunk.mean(axis=0) * unit, 1 / deviation)

    def apply(self, rows: Floats) -> Floats:
        return (rows - self.mean) * self.gain

    def fold(self, layer: Layer) -> Layer:
        """Returns the layer that does to raw values what `layer` does to scaled ones."""
        return layer.folded(self.mean, self.gain)
