"""What a split has to respect in a table for which the user named no groups."""

import numpy as np

from ...common.arrays import Floats, Ints
from ..table import TEST, Relations, Table
from .near_copies import find_near_copies
from .time_order import drifts, is_one_way


def find_relations(table: Table) -> Relations:
    """Near copies and any order of time. The user's own test rows play no part."""
    if table.relations is not None or table.groups is not None:
        return table.relations or Relations()
    labels = np.zeros(len(table), dtype=np.int64) if table.labels is None else table.labels
    rows = np.arange(len(table)) if table.parts is None else np.flatnonzero(table.parts != TEST)
    repeats = repeat_groups(table.values)
    _, firsts, places = np.unique(repeats[rows], return_index=True, return_inverse=True)
    originals, copies = rows[firsts], None
    if (near := find_near_copies(table.values, labels, originals)) is not None:
        copies = np.arange(len(table))
        copies[rows], originals = originals[near][places], originals[np.unique(near)]

    times = table.times
    drifting = drifts(table.values, labels, originals)
    if times and is_one_way(times.keys[rows]):
        backwards = np.sign(np.nan_to_num(np.diff(times.keys[rows]))).sum() < 0
        return Relations(copies, np.arange(len(table)) * (-1 if backwards else 1), times.title, drifting)
    if times and drifts(table.values, labels, originals[np.argsort(times.keys[originals], kind="stable")]):
        return Relations(copies, np.argsort(np.argsort(times.keys, kind="stable")), times.title, True)
    return Relations(copies, np.arange(len(table)) if drifting else None, None, drifting)


def repeat_groups(values: Floats) -> Ints:
    """A number for each row, shared by equal rows and counted in order of first appearance."""
    # Sorting one 64-bit hash a row is far quicker than sorting rows; a collision only joins two groups.
    keys = np.zeros(len(values), dtype=np.uint64)
    for column in values.T:
        keys ^= (column.astype(np.float64) + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        for multiplier in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
            keys ^= keys >> np.uint64(32)
            keys *= np.uint64(multiplier)
    return renumbered(keys)


def renumbered(keys: np.ndarray) -> Ints:
    """The keys renumbered from 0, in order of first appearance."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
