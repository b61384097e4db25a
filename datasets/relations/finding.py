"""What a split has to respect in a table for which the user named no groups."""

import numpy as np

from ...common.arrays import Ints
from ..strata import classes_of, is_sorted, target_strata
from ..table import TEST, Relations, Table
from .groups import numbered, repeat_groups
from .near_copies import find_near_copies
from .time_order import drifts, is_one_way

_DRIFT_STRATA = 4  # of a target; in more, a row's neighbour in its stratum would be far from it in time


def find_relations(table: Table) -> Relations:
    """Returns the table's near copies and any order of time.

    The user's own test rows play no part, nor do a detector's anomalies.
    """
    if table.relations is not None or table.groups is not None:
        return table.relations or Relations()
    rows = np.flatnonzero(~table.anomalous & (table.parts is None or table.parts != TEST))
    if not len(rows):
        return Relations()
    classes = np.zeros(len(table), dtype=np.int64)
    classes[rows] = classes_of(table, rows)
    repeats = numbered(repeat_groups(table.values)[rows])
    _, firsts, places = np.unique(repeats, return_index=True, return_inverse=True)
    originals, copies = rows[firsts], None
    if (near := find_near_copies(table.values, classes, originals)) is not None:
        copies = np.arange(len(table))
        originals = originals[np.unique(near, return_index=True)[1]]
        copies[rows] = originals[near][places]

    times = table.times
    drifting = _drifts(table, classes, originals)
    if times and is_one_way(steps := np.diff(times.keys[rows])):
        backwards = np.sign(np.nan_to_num(steps)).sum() < 0
        return Relations(copies, np.arange(len(table)) * (-1 if backwards else 1), times.title, drifting)
    if times and _drifts(table, classes, originals[np.argsort(times.keys[originals], kind="stable")]):
        return Relations(copies, np.argsort(np.argsort(times.keys, kind="stable")), times.title, True)
    return Relations(copies, np.arange(len(table)) if drifting else None, None, drifting)


def _drifts(table: Table, classes: Ints, order: Ints) -> bool:
    """Whether the rows `order` drift, beyond what their classes or a sorting by their target explain."""
    if table.targets is None or classes.any():
        return drifts(table.values, classes, order)
    targets, strata = table.targets[order], np.zeros_like(classes)
    strata[order] = target_strata(targets, count=_DRIFT_STRATA)
    # The target is only ever a sort key: in a sweep of one feature, it would seem to drift by itself.
    values = np.column_stack([table.values, table.targets]) if is_sorted(targets) else table.values
    return drifts(values, strata, order)
