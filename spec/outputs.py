"""What a model or a circuit answers for some rows."""

from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats, Ints
from .formats import OutputFormat

LABEL = "label"


@dataclass(frozen=True, eq=False)
class Outputs:
    """`codes` has a row for each result and a column for each of `fields`. Index it by an output's name."""

    fields: tuple[OutputFormat, ...]
    codes: Ints
    clamped: int = 0
    """How many of the input values lay outside their fields."""

    def __getitem__(self, name: str) -> Ints:
        return self.codes[:, {field.name: n for n, field in enumerate(self.fields)}[name]]

    @property
    def labels(self) -> Ints:
        return self[LABEL]

    @property
    def values(self) -> Floats:
        """The probabilities or scores that the outputs other than the label stand for, a column each."""
        steps = np.array([2.0**-field.frac for field in self.fields])
        return (self.codes * steps).compress([field.name != LABEL for field in self.fields], axis=1)
