"""What a model or a circuit answers for some rows."""

from dataclasses import dataclass

import numpy as np

from ..common.arrays import Bools, Floats, Ints
from .formats import OutputFormat

LABEL, UNKNOWN = "label", "unknown"
NO_CLASS = -1


@dataclass(frozen=True, eq=False)
class Outputs:
    """`codes` has a row for each result and a column for each of `fields`. Index it by an output's name."""

    fields: tuple[OutputFormat, ...]
    codes: Ints
    clamped: int = 0
    """How many of the input values lay outside their fields."""
    refused: Bools | None = None
    """The rows that a check for unknown input refused, where no output says so."""

    def __getitem__(self, name: str) -> Ints:
        return self.codes[:, {field.name: n for n, field in enumerate(self.fields)}[name]]

    def has(self, name: str) -> bool:
        return any(field.name == name for field in self.fields)

    @property
    def labels(self) -> Ints:
        """The circuit's label for each row, unknown or not."""
        return self[LABEL]

    @property
    def unknown(self) -> Bools:
        """Whether each row's input is far from all that training saw."""
        if self.has(UNKNOWN):
            return self[UNKNOWN] != 0
        return np.zeros(len(self.codes), dtype=np.bool_) if self.refused is None else self.refused

    @property
    def verdicts(self) -> Ints:
        """The labels, with `NO_CLASS` for unknown input."""
        return np.where(self.unknown, NO_CLASS, self.labels)

    @property
    def values(self) -> Floats:
        """The probabilities, scores or quantity that the readout's outputs stand for, a column each."""
        read = [field.decode(self[field.name]) for field in self.fields if field.name not in (LABEL, UNKNOWN)]
        return np.column_stack(read) if read else np.empty((len(self.codes), 0))

    @property
    def answers(self) -> np.ndarray:
        """The circuit's label for each row or, from a regressor, its value."""
        return self.labels if self.has(LABEL) else self.values[:, 0]
