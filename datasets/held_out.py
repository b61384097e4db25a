"""Joining the user's own test rows to a table."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..common.errors import InputError
from ..common.limits import check_shape
from .labels.truth import LabelScheme, Truth
from .table import TEST, TRAIN, Table, Times


def _labelled(test: Table, table: Table) -> Table:
    """Returns `test` with a label for each row, if `table` has labels."""
    if table.truth is None or test.has_truth.all():
        return test
    if table.task == "anomaly" and table.label_name is None and test.label_name is None:
        notices = (*test.notices, "it has no labels, so its rows are taken to be normal")
        return replace(test.labelled(Truth.of_normal_rows(len(test), table.normal)), notices=notices)
    cause = "a label that no other row has" if table.task == "classification" else "a row without a label"
    cause = "no labels that can be used" if test.truth is None else cause
    raise InputError(
        "; ".join([f"--test {test.source} has {cause}", *test.notices])
        + f". The label of each test row must be {LabelScheme(table.classes, table.task, table.normal).title}"
    )


def with_test_rows(table: Table, test: Table) -> Table:
    """Returns `table` followed by the rows of `test`, which has the same features and classes."""
    test = _labelled(test, table)
    check_shape(len(table) + len(test), len(table.features))
    joined: dict[str, Any] = dict(vars(table.labelling.followed_by(test.labelling)))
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
