"""The embedded sample: synthetic rows that resemble the banknote table, and need no download."""

from importlib.resources import files

import msgspec
import numpy as np

from .banknote import FEATURES, banknote_table
from .table import Table

RESOURCE = "sample_mixture.json"
_SEED = 0
_DECIMALS = 4


class Component(msgspec.Struct, frozen=True):
    """One Gaussian of a class's mixture, and how many rows to draw from it."""

    label: int
    rows: int
    mean: tuple[float, ...]
    factor: tuple[tuple[float, ...], ...]
    """The lower Cholesky factor of the covariance."""


class Mixture(msgspec.Struct, frozen=True):
    """What bench/fit_sample.py writes."""

    credit: str
    components: tuple[Component, ...]


def load_sample() -> Table:
    """Returns the same 1372 rows every time. None of them is a real measurement."""
    stored = (files(__package__) / "resources" / RESOURCE).read_bytes()
    return draw(msgspec.json.decode(stored, type=Mixture))


def draw(mixture: Mixture) -> Table:
    # NumPy promises that the legacy generator's stream never changes, and promises that of no other.
    generator = np.random.RandomState(_SEED)
    blocks = [
        generator.standard_normal((part.rows, len(FEATURES))) @ np.transpose(part.factor) + part.mean
        for part in mixture.components
    ]
    values = np.concatenate(blocks).round(_DECIMALS)
    labels = np.concatenate([np.full(part.rows, part.label, dtype=np.int64) for part in mixture.components])
    order = generator.permutation(len(labels))
    return banknote_table(values[order], labels[order], source="synthetic sample", synthetic=True)
