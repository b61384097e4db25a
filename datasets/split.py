"""Dividing a table's rows into parts, class by class, with groups or repeated rows kept together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..common.arrays import Floats, Ints
from .table import TEST, TRAIN, VALIDATION, Table

SHARES = (0.6, 0.2, 0.2)
_BULKY = 0.1  # of a class's rows; so many copies of one row would swamp any part but the first
_BULKY_GROUP = 0.4  # the same for the user's groups, which are few and large, and which the seed should move


@dataclass(frozen=True, eq=False)
class Split:
    """Row indices, counted from 0."""

    train: Ints
    validation: Ints
    test: Ints

    @property
    def fitting(self) -> Ints:
        """The training and validation rows: all that may steer a model or a circuit."""
        return np.concatenate([self.train, self.validation])


def split_rows(table: Table, seed: int = 0) -> Split:
    """A stratified 60/20/20 split. A class of under three groups or distinct rows all goes to training."""
    labels = np.zeros(len(table), dtype=np.int64) if table.labels is None else table.labels
    rng = np.random.default_rng(seed)
    if table.parts is None:
        return _split(deal(table.values, labels, SHARES, rng, groups=table.groups))
    parts = table.parts.copy()
    if TEST not in parts:
        parts[parts == VALIDATION] = TEST
    if VALIDATION not in parts:
        rest = np.flatnonzero(parts == TRAIN)
        groups = None if table.groups is None else table.groups[rest]
        parts[rest] = deal(table.values[rest], labels[rest], (0.8, 0.2), rng, groups=groups)
    return _split(parts)


def split_groups(labels: Ints, groups: Ints, seed: int, parts: Ints | None = None) -> Split:
    """As `split_rows` would split a table with these groups and parts, before its values are known."""
    return split_rows(Table((), np.empty((len(labels), 0)), labels=labels, groups=groups, parts=parts), seed)


def _split(parts: Ints) -> Split:
    return Split(*(np.flatnonzero(parts == part) for part in range(len(SHARES))))


def deal(
    values: Floats,
    labels: Ints,
    shares: Sequence[float],
    rng: np.random.Generator,
    *,
    groups: Ints | None = None,
    scatter_small: bool = False,
) -> Ints:
    """A part for each row, so that every class is divided in `shares` as nearly as the groups allow.

    Without `groups`, equal rows make a group. A class with fewer groups than there are parts goes
    to part 0, or with `scatter_small` to as many parts as it can reach.
    """
    given = groups is not None
    groups = repeat_groups(values) if groups is None else _in_order(groups)
    bulky = _BULKY_GROUP if given else _BULKY
    sizes = np.bincount(groups)
    # A group of several classes is dealt with its rarest class, which needs it most.
    strata = np.full(len(sizes), len(labels))
    np.minimum.at(strata, groups, _rarity(labels))
    if given and np.bincount(strata).max() < len(shares):
        strata[:] = 0  # so few groups can fill every part only if classes are ignored
    shuffled = rng.permutation(len(sizes))
    parts = np.zeros(len(sizes), dtype=np.int64)
    for stratum in np.unique(strata):
        members = shuffled[strata[shuffled] == stratum]
        if len(members) < len(shares):
            if scatter_small:
                parts[members] = rng.permutation(len(shares))[: len(members)]
            continue
        bulk = np.where(sizes[members] > bulky * sizes[members].sum(), sizes[members], 0)
        members = members[np.argsort(-bulk, kind="stable")]
        for part, piece in enumerate(np.split(members, _cuts(sizes[members], shares))):
            parts[piece] = part
    return parts[groups]


def repeat_groups(values: Floats) -> Ints:
    """A number for each row, shared by equal rows and counted in order of first appearance."""
    # Sorting one 64-bit hash a row is far quicker than sorting rows; a collision only joins two groups.
    keys = np.zeros(len(values), dtype=np.uint64)
    for column in values.T:
        keys ^= (column.astype(np.float64) + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        for multiplier in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
            keys ^= keys >> np.uint64(32)
            keys *= np.uint64(multiplier)
    return _in_order(keys)


def _in_order(keys: np.ndarray) -> Ints:
    """The keys renumbered from 0, in order of first appearance."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _rarity(labels: Ints) -> Ints:
    """For each row, its class's rank by size. Renumbering the classes does not change it."""
    _, first, inverse, counts = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, counts)))[inverse]


def _cuts(sizes: Ints, shares: Sequence[float]) -> list[int]:
    """Where to cut a run of groups so that the pieces' rows are in `shares` and no piece is empty."""
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    cuts = [0]
    for done, bound in enumerate(np.cumsum(shares)[:-1], 1):
        latest = len(sizes) - (len(shares) - done)
        cuts.append(int(np.clip(np.searchsorted(middles, bound), cuts[-1] + 1, latest)))
    return cuts[1:]
