"""What stands in for classes, in any task, where rows are split, compared or searched for outliers."""

import numpy as np

from ..common.arrays import Bools, Floats, Ints
from .labels.quantities import MOST_PLAIN_CLASSES
from .relations.groups import numbered
from .table import Table

_STRATA = 20  # of a target's ranks; more would bring each part's spread no nearer to that of the whole
_EVEN_GROUPS = 5  # divide exactly into 60/20/20, and into the usual folds
_PARTS = 3


def classes_of(table: Table, rows: Ints) -> Ints:
    """Returns the class of each of `rows`: for a detector the user's own, and for a quantity `levels`."""
    if table.targets is not None:
        return levels(table.targets[rows])
    if table.normal_class is not None:
        return numbered(table.normal_class[rows])
    return np.zeros(len(rows), dtype=np.int64) if table.labels is None else table.labels[rows]


def levels(targets: Floats) -> Ints:
    """Returns a class for each value of a quantity that was set to only a few, and otherwise one for all."""
    distinct, ranks = np.unique(targets, return_inverse=True)
    return ranks if len(distinct) <= MOST_PLAIN_CLASSES else np.zeros_like(ranks)


def named_levels(targets: Floats, trained: Bools, whole: str) -> tuple[tuple[str, ...], Ints]:
    """Returns names for the `levels` of the targets `trained`, and the nearest level to every target.

    One level for all is called `whole`.
    """
    if not levels(targets[trained]).any():
        return (whole,), np.zeros(len(targets), dtype=np.int64)
    distinct = np.unique(targets[trained])
    return tuple(f"{value:.10g}" for value in distinct), np.abs(targets[:, None] - distinct).argmin(axis=1)


def strata_of(table: Table, rows: Ints) -> Ints:
    """Returns a number for each of `rows`, which those share whose right answers are the same or near."""
    return classes_of(table, rows) if table.targets is None else target_strata(table.targets[rows])


def target_strata(targets: Floats, groups: Ints | None = None, count: int = _STRATA) -> Ints:
    """Returns a stratum for each row: one of at most `count` runs of the targets' ranks, from the least.

    Equal targets share one. So do the rows of each of `groups`, which counts once, by its mean rank.
    """
    ranks = np.unique(targets, return_inverse=True)[1]
    groups = np.arange(len(targets)) if groups is None else numbered(groups)
    means = np.bincount(groups, ranks) / np.bincount(groups)
    _, places, sizes = np.unique(means, return_inverse=True, return_counts=True)
    is_set = len(sizes) <= MOST_PLAIN_CLASSES and sizes.min() >= _PARTS
    least = _PARTS if is_set else _EVEN_GROUPS * -(-len(means) // (_EVEN_GROUPS * count))
    ends, starts, done = np.cumsum(sizes), np.zeros(len(sizes), dtype=np.int64), 0
    while (last := int(np.searchsorted(ends, done + least))) < len(sizes) - 1:
        if len(means) - (done := ends[last]) < min(least, _EVEN_GROUPS):
            break
        starts[last + 1] = 1
    return np.cumsum(starts)[places][groups]


def is_sorted(targets: Floats) -> bool:
    steps = np.diff(targets)
    return bool((steps >= 0).all() or (steps <= 0).all())
