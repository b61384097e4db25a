"""Joins the user's own test rows, from `--test`, to their table."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...common.errors import InputError
from ...common.limits import check_shape
from ...common.text import listed, quoted
from ...datasets.table import TEST, TRAIN, UNLABELLED, Table, Times


def with_test_rows(table: Table, test: Table) -> Table:
    """Returns `table` followed by the rows of `test`, which has the same features and classes."""
    check_shape(len(table) + len(test), len(table.features))
    if table.labels is not None and (test.labels is None or UNLABELLED in test.labels):
        cause = "no labels that can be used" if test.labels is None else "a label that no other row has"
        raise InputError(
            "; ".join([f"--test {test.source} has {cause}", *test.notices])
            + f". Each test row needs one of the classes {listed(map(quoted, table.classes))}"
        )
    joined: dict[str, Any] = {}
    if table.labels is not None and test.labels is not None:
        joined["labels"] = np.append(table.labels, test.labels)
    if table.groups is not None:
        own = np.zeros(len(test), dtype=np.int64) if test.groups is None else test.groups
        joined["groups"] = np.append(table.groups, table.groups.max() + 1 + own)
    if table.kept is not None or test.kept is not None:
        kept = (np.ones(len(one), dtype=np.bool_) if one.kept is None else one.kept for one in (table, test))
        joined["kept"] = np.concatenate([*kept])
    unknown = np.full(len(test), np.nan)
    ticks = test.clock.ticks if test.clock else unknown
    return replace(
        table,
        values=np.vstack([table.values, test.values]),
        parts=np.repeat([TRAIN, TEST], [len(table), len(test)]),
        clock=table.clock and replace(table.clock, ticks=np.append(table.clock.ticks, ticks)),
        times=table.times and Times(table.times.title, np.append(table.times.keys, unknown)),
        relations=None,
        notices=(*table.notices, *(f"{test.source}: {notice}" for notice in test.notices)),
        **joined,
    )
