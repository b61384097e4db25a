"""What training gets from a folder: a front end, and its features for each image or window."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Ints
from ..datasets.split import Split
from ..datasets.table import Table
from ..spec.front.base import FrontEnd

_BATCH_SAMPLES = 1 << 21


@dataclass(frozen=True, eq=False)
class Origins:
    """Where each row came from."""

    files: tuple[str, ...]
    file: Ints
    """An index into `files`."""
    window: Ints
    """The window's number within its recording, from 0. An image has 0."""

    def sources(self, rows: Ints) -> list[str]:
        return [self.files[n] for n in self.file[rows].tolist()]


@dataclass(frozen=True, eq=False)
class Copies:
    """The features of augmented copies of the training and validation rows."""

    values: np.ndarray
    rows: Ints
    """The row that each is a copy of."""


@dataclass(frozen=True, eq=False)
class RawSamples:
    """Frames or windows, with their features. The samples are read only a few rows at a time."""

    front: FrontEnd
    table: Table
    origins: Origins
    readable: Ints
    """The rows whose samples are at hand, test rows first."""
    read: Callable[[Ints], np.ndarray]
    """Returns the codes of some of those rows, with shape (rows, samples, inputs)."""
    clamped: int = 0
    """The number of samples that lay outside their channel's field."""


def batch_size(front: FrontEnd) -> int:
    """Returns how many frames or windows to hold in memory at a time."""
    return max(_BATCH_SAMPLES // (front.samples * len(front.inputs)), 1)


def in_batches(rows: Ints, front: FrontEnd) -> Iterator[Ints]:
    step = batch_size(front)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def held_out_first(split: Split, rng: np.random.Generator) -> Ints:
    """Returns the test, the validation and then the training rows, each shuffled."""
    return np.concatenate([rng.permutation(part) for part in (split.test, split.validation, split.train)])


@dataclass(frozen=True, eq=False)
class Examples:
    front: FrontEnd
    table: Table
    split: Split
    origins: Origins
    copies: Copies
    changed: dict[str, np.ndarray]
    """The test rows' features under each of some named changes."""
    kept_rows: Ints
    kept_samples: np.ndarray
    """The pixels or codes of `kept_rows`, with shape (rows, samples, inputs)."""

    def raw_samples(self) -> RawSamples:
        places = np.zeros(len(self.table), dtype=np.int64)
        places[self.kept_rows] = np.arange(len(self.kept_rows))
        return RawSamples(
            self.front, self.table, self.origins, self.kept_rows, lambda rows: self.kept_samples[places[rows]]
        )


def with_copies(table: Table, split: Split, copies: Copies) -> tuple[Table, Split]:
    """Returns the table with the copies after its rows, and the split with each in its original's part."""
    assert table.labels is not None
    if not len(copies.rows):  # a table of pixels is too large to copy for nothing
        return Table(table.features, table.values, table.classes, table.labels, source=table.source), split
    values = np.vstack([table.values, copies.values])
    labels = np.append(table.labels, table.labels[copies.rows])
    parts = (
        np.append(rows, len(table) + np.flatnonzero(np.isin(copies.rows, rows)))
        for rows in vars(split).values()
    )
    return Table(table.features, values, table.classes, labels, source=table.source), Split(*parts)
