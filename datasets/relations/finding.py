"""What a split has to respect in a table for which the user named no groups."""

import numpy as np

from ..table import TEST, Relations, Table
from .groups import repeat_groups
from .near_copies import find_near_copies
from .time_order import drifts, is_one_way


def find_relations(table: Table) -> Relations:
    """Returns the table's near copies and any order of time. The user's own test rows play no part."""
    if table.relations is not None or table.groups is not None:
        return table.relations or Relations()
    labels = np.zeros(len(table), dtype=np.int64) if table.labels is None else table.labels
    rows = np.arange(len(table)) if table.parts is None else np.flatnonzero(table.parts != TEST)
    repeats = repeat_groups(table.values)
    _, firsts, places = np.unique(repeats[rows], return_index=True, return_inverse=True)
    originals, copies = rows[firsts], None
    if (near := find_near_copies(table.values, labels, originals)) is not None:
        copies = np.arange(len(table))
        originals = originals[np.unique(near, return_index=True)[1]]
        copies[rows] = originals[near][places]

    times = table.times
    drifting = drifts(table.values, labels, originals)
    if times and is_one_way(steps := np.diff(times.keys[rows])):
        backwards = np.sign(np.nan_to_num(steps)).sum() < 0
        return Relations(copies, np.arange(len(table)) * (-1 if backwards else 1), times.title, drifting)
    if times and drifts(table.values, labels, originals[np.argsort(times.keys[originals], kind="stable")]):
        return Relations(copies, np.argsort(np.argsort(times.keys, kind="stable")), times.title, True)
    return Relations(copies, np.arange(len(table)) if drifting else None, None, drifting)
