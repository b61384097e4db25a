"""Telling the user how the rows were split, and what the test rows cannot show."""

from dataclasses import replace

import numpy as np

from ..common.arrays import Ints
from ..common.notices import Notice, warning
from ..common.text import counted
from .relations.finding import find_relations
from .relations.groups import repeat_groups
from .split import Split, has_own_split
from .table import TEST, VALIDATION, Table

_FEWEST_RUNS = 5  # of one label, among the test rows; a guess gets all of four right once in sixteen times
_FEWEST_ORIGINALS = 25  # among the test rows; with fewer, an accuracy is uncertain by over ten points
_MANY_COPIES = 0.1  # of the user's test rows; rounded measurements repeat more rarely than this


def describe_split(table: Table, split: Split, noun: str = "row") -> str:
    if not (anomalies := int(table.anomalous.sum())):
        return _describe_parts(table, split, noun)
    text = _describe_parts(table, of_normal_rows(table, split), noun).replace(
        f"the {noun}s", f"the normal {noun}s", 1
    )
    return f"{text}; the {counted(anomalies, 'anomaly', 'anomalies')} only test{'s' * (anomalies == 1)}"


def of_normal_rows(table: Table, split: Split) -> Split:
    """Returns `split` without any anomalies of a detector."""
    return replace(split, test=split.test[~table.anomalous[split.test]])


def _describe_parts(table: Table, split: Split, noun: str) -> str:
    sizes = "{:,} to train, {:,} to validate and {:,} to test".format(*map(len, vars(split).values()))
    if table.parts is None or not has_own_split(table):
        return f"the {noun}s were split {_method(table)}: {sizes}"
    if {VALIDATION, TEST} <= set(np.unique(table.parts[~table.anomalous]).tolist()):
        return f"the {noun}s were split as you gave them: {sizes}"
    own = f"your own test {noun}s" if noun == "row" else f"the test {noun}s, as your own files divide them,"
    return f"{own} were kept apart, and the others split {_method(table)}: {sizes}"


def _method(table: Table) -> str:
    found = find_relations(table)
    groups = None if table.groups is None else table.groups[~table.anomalous]
    if groups is not None and len(np.unique(groups)) < len(groups):
        return f"at random by groups, keeping together {table.grouped_by or 'those that share a group'}"
    copies = "" if found.copies is None else ", keeping near copies together"
    if found.order is None:
        return f"at random{copies}" + " (--shuffle parts them)" * bool(copies)
    cause = f"by {found.ordered_by}" if found.ordered_by else "since each is much like the one before"
    return f"in blocks of time, {cause}{copies} (--shuffle splits them at random)"


def split_warnings(table: Table, split: Split) -> list[Notice]:
    split = of_normal_rows(table, split)
    if table.truth is None or not len(split.test):
        return []
    found, warnings = find_relations(table), []
    if has_own_split(table):
        repeats = repeat_groups(table.values)
        if (seen := np.isin(repeats[split.test], repeats[split.fitting])).mean() > _MANY_COPIES:
            text = (
                f"{seen.sum():,} of your {counted(len(seen), 'test row')} also stand among the other rows, "
                "so the test figures flatter the model: take them out of one or the other"
            )
            warnings.append(warning("seen-test-rows", text))
    elif found.order is not None and found.drifting and table.task == "classification":
        in_time, runs = np.argsort(found.order), np.empty(len(table), dtype=np.int64)
        runs[in_time] = np.cumsum(np.diff(table.truth[in_time], prepend=-1) != 0)
        if (count := len(np.unique(runs[split.test]))) < _FEWEST_RUNS:
            text = (
                f"the values drift, and the test rows hold only {counted(count, 'run')} of a label, so luck "
                "weighs heavily in the test figures: record each class on more occasions"
            )
            warnings.append(warning("few-runs", text))
    elif found.copies is not None:
        warnings += few_originals(found.copies, split, "row")
    return warnings


def few_originals(groups: Ints, split: Split, noun: str) -> list[Notice]:
    """Returns a warning if the test rows are many views of a few things, and so say less than they seem."""
    count = len(np.unique(groups[split.test]))
    if not 0 < count < min(_FEWEST_ORIGINALS, len(split.test) / 2):
        return []
    text = (
        f"the {len(split.test):,} test {noun}s are copies or shots of only {counted(count, 'original')}, so "
        "luck weighs heavily in the test figures: collect more originals"
    )
    return [warning("few-originals", text)]
