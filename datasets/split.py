"""Dividing a table's rows into parts, stratum by stratum, with related rows kept together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..common.arrays import Floats, Ints
from .relations.finding import find_relations
from .relations.groups import numbered, repeat_groups
from .strata import classes_of, is_sorted, target_strata
from .table import TEST, TRAIN, VALIDATION, Table

SHARES = (0.6, 0.2, 0.2)
MOST_VALIDATING = 5000
"""Beside the user's own test rows. So many give an accuracy to half a point, and the rest can train."""
_OWN_VALIDATION_SHARE = 0.2
_NO_PART = -1
_SNAP = 0.6  # of a part's share: how far a cut in time may move to fall where the label changes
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


def with_relations(table: Table) -> Table:
    """Returns `table` with its near copies and order of time, found once for all later splits."""
    return replace(table, relations=find_relations(table))


def split_rows(table: Table, seed: int = 0) -> Split:
    """Returns the user's own split, or else 60/20/20 of each class.

    A class of under three groups or distinct rows all goes to training. A detector's anomalies all test, and
    the other rows are split as if they were alone.
    """
    table, rng = with_relations(table), np.random.default_rng(seed)
    rows, parts = np.flatnonzero(~table.anomalous), np.full(len(table), TEST)
    if len(rows):
        parts[rows] = (
            _own(table, rows, rng) if has_own_split(table) else assign_rows(table, rows, SHARES, rng)
        )
    return Split(*(np.flatnonzero(parts == part) for part in (TRAIN, VALIDATION, TEST)))


def has_own_split(table: Table) -> bool:
    """Whether the user brought a split. Holding out anomalies alone leaves the normal rows to be split."""
    if table.parts is None or table.task != "anomaly":
        return table.parts is not None
    return bool((table.parts[~table.anomalous] != TRAIN).any())


def _own(table: Table, rows: Ints, rng: np.random.Generator) -> Ints:
    """Returns the user's parts of `rows`. If only one is held out, it tests, and some others validate."""
    assert table.parts is not None
    parts = np.full(len(table), _NO_PART)
    parts[rows] = table.parts[rows]
    if TEST not in parts:
        parts[parts == VALIDATION] = TEST
    if VALIDATION not in parts and len(rest := np.flatnonzero(parts == TRAIN)):
        share = min(_OWN_VALIDATION_SHARE, MOST_VALIDATING / len(rest))
        held = rest[assign_rows(table, rest, (1 - share, share), rng) == VALIDATION]
        if len(held) > MOST_VALIDATING:  # each class rounds its share, and groups are whole
            groups = _groups(table, held)
            groups = repeat_groups(table.values[held]) if groups is None else numbered(groups)
            rows_from = np.cumsum(np.bincount(groups)[::-1])[::-1]
            held = held[rows_from[groups] <= max(MOST_VALIDATING, rows_from[-1])]
        parts[held] = VALIDATION
    return parts[rows]


def _groups(table: Table, rows: Ints) -> Ints | None:
    groups = find_relations(table).copies if table.groups is None else table.groups
    return None if groups is None else groups[rows]


def assign_rows(
    table: Table,
    rows: Ints,
    shares: Sequence[float],
    rng: np.random.Generator,
    *,
    scatter_small: bool = False,
) -> Ints:
    """Returns a stratified assignment of some rows of a table, which respects its groups and relations."""
    values = table.values if len(rows) == len(table) else table.values[rows]
    order, groups = find_relations(table).order, _groups(table, rows)
    order = None if order is None else order[rows]
    strata = classes_of(table, rows)
    if table.targets is not None:
        targets = table.targets[rows]
        # Blocks of time within each stratum would interleave, unless the strata themselves follow each other.
        if order is None or is_sorted(targets[np.argsort(order)]):
            strata = target_strata(targets, repeat_groups(values) if groups is None else groups)
    return assign_stratified(
        values, strata, shares, rng, groups=groups, order=order, scatter_small=scatter_small
    )


def split_groups(
    labels: Ints, groups: Ints, seed: int, parts: Ints | None = None, targets: Floats | None = None
) -> Split:
    """Returns the split that `split_rows` would give these groups and parts, whatever the values."""
    values = np.empty((len(labels), 0))
    return split_rows(Table((), values, labels=labels, groups=groups, parts=parts, targets=targets), seed)


def assign_stratified(
    values: Floats,
    labels: Ints,
    shares: Sequence[float],
    rng: np.random.Generator,
    *,
    groups: Ints | None = None,
    order: Ints | None = None,
    scatter_small: bool = False,
) -> Ints:
    """Returns a part for each row, so that every class is divided in `shares` as nearly as groups allow.

    Without `groups`, equal rows make a group. A class with fewer groups than there are parts goes
    to part 0, or with `scatter_small` to as many parts as it can reach. With an `order` of time, the
    parts of each class follow each other in it.
    """
    given = groups is not None
    groups = repeat_groups(values) if groups is None else numbered(groups)
    bulky = _BULKY_GROUP if given else _BULKY
    sizes = np.bincount(groups)
    # A group of several classes is assigned with its rarest class, which needs it most.
    strata = np.full(len(sizes), len(labels))
    np.minimum.at(strata, groups, _rarity(labels))
    if given and np.bincount(strata).max() < len(shares):
        strata[:] = 0  # so few groups can fill every part only if classes are ignored
    if order is None:
        shuffled, runs = rng.permutation(len(sizes)), None
    else:
        starts = np.full(len(sizes), order.max())
        np.minimum.at(starts, groups, order)
        shuffled, runs = np.argsort(starts), np.empty_like(strata)
        runs[shuffled] = np.cumsum(np.diff(strata[shuffled], prepend=-1) != 0)
    parts = np.zeros(len(sizes), dtype=np.int64)
    for stratum in np.unique(strata):
        members = shuffled[strata[shuffled] == stratum]
        if len(members) < len(shares):
            if scatter_small:
                parts[members] = rng.permutation(len(shares))[: len(members)]
            continue
        bulk = np.where(sizes[members] > bulky * sizes[members].sum(), sizes[members], 0)
        members = members[np.argsort(-bulk, kind="stable")]
        cuts = _cuts(sizes[members], shares, None if runs is None else runs[members])
        for part, piece in enumerate(np.split(members, cuts)):
            parts[piece] = part
    return parts[groups]


def _rarity(labels: Ints) -> Ints:
    """Returns the rank by size of each row's class, which renumbering the classes does not change."""
    _, first, inverse, counts = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, counts)))[inverse]


def _cuts(sizes: Ints, shares: Sequence[float], runs: Ints | None) -> list[int]:
    """Returns where to cut a line of groups so that the pieces' rows are in `shares` and none is empty.

    `runs` numbers each group's unbroken run of its label. A cut moves to a run's start if one is near, since
    a model that has seen the start of a run can name the rest of it from any drift.
    """
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    starts = np.empty(0) if runs is None else middles[1:][np.diff(runs) != 0]
    cuts = [0]
    for done, bound in enumerate(np.cumsum(shares)[:-1], 1):
        latest = len(sizes) - (len(shares) - done)
        distances = np.abs(starts - bound)
        if len(starts) and distances.min() <= _SNAP * min(shares[done - 1 : done + 1]):
            bound, starts = starts[distances.argmin()], starts[distances.argmin() + 1 :]
        cuts.append(int(np.clip(np.searchsorted(middles, bound), cuts[-1] + 1, latest)))
    return cuts[1:]
