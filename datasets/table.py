"""A table of measurements, as every stage sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Bools, Floats, Ints, as_rows
from ..common.errors import InputError
from ..common.limits import MAX_CLASSES, MAX_MAGNITUDE, check_shape
from ..common.text import counted, listed, quoted
from .clock import Clock
from .labels import (
    Labels,
    LabelType,
    find_gaps,
    has_positive,
    label_type,
    look_alikes,
    looks_continuous,
    make_labels,
    number_groups,
    positive_is_first,
    spell,
)

TaskName = Literal["classification", "regression", "anomaly"]
ANOMALY_CLASSES = ("normal", "anomaly")
TRAIN, VALIDATION, TEST = range(3)
UNLABELLED = -1
"""In `Table.labels` of rows for a trained model: the row's label is none of the model's classes."""


class Times(NamedTuple):
    """A table's column of times."""

    title: str
    keys: Floats
    """A number for each row, which rises with its time."""


class Relations(NamedTuple):
    """What a split has to respect besides equal rows. With the defaults, it may be random."""

    copies: Ints | None = None
    """A number for each row, which near copies share."""
    order: Ints | None = None
    """A distinct number for each row that rises with time, if the rows have such an order."""
    ordered_by: str | None = None
    """The column that shows that order, if one does."""
    drifting: bool = False
    """Whether rows that are close in time are alike."""


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of finite numbers, with a class or a quantity for each row where the source had labels."""

    features: tuple[str, ...]
    values: Floats
    """Shape (rows, features)."""
    classes: tuple[str, ...] = ()
    """Labels as the user spelled them. Of two, the second is the positive class."""
    labels: Ints | None = None
    """An index into `classes` for each row."""
    label_name: str | None = None
    source: str = "arrays"
    """What to call the table in reports: a file's name, never its path."""
    named: bool = True
    """False when the source had no header, so that `features` were made up."""
    synthetic: bool = False
    notices: tuple[str, ...] = ()
    """What the reader left out or assumed, for the user to see."""
    columns: tuple[str, ...] = ()
    """Every column of the file in order, used or not. Files without a header are matched against these."""
    groups: Ints | None = None
    """A number for each row. Rows that share one stay on the same side of every split."""
    label_type: LabelType | None = None
    """Of labels that came as an array."""
    clock: Clock | None = None
    """The rows' times, where the table was read to be cut into recordings."""
    grouped_by: str | None = None
    """What the rows of a group are, to complete "keeping together": "near copies", say."""
    parts: Ints | None = None
    """Where the user brought a split: `TRAIN`, `VALIDATION` or `TEST` for each row."""
    kept: Bools | None = None
    """Which of the source's rows these are, if any was dropped as incomplete."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """How the file would write 1234.5, for each feature that has a decimal comma or separates thousands."""
    times: Times | None = None
    relations: Relations | None = None
    """None until they have been looked for."""
    task: TaskName = "classification"
    """For anomaly detection the classes are `ANOMALY_CLASSES`, and for regression there are none."""
    targets: Floats | None = None
    """For regression, the quantity of each row, in place of `labels`."""
    normal: tuple[str, ...] = ()
    """For anomaly detection, the user's own classes that count as normal, if the source had labels."""

    @property
    def truth(self) -> np.ndarray | None:
        """The right answer for each row: its label or its target."""
        return self.labels if self.targets is None else self.targets

    def __len__(self) -> int:
        return len(self.values)


def describe(table: Table, noun: str = "row") -> str:
    text = f"{counted(len(table), noun)}, {counted(len(table.features), 'feature')}"
    text += f" ({listed(map(quoted, table.features), 12)})"
    if table.labels is None:
        return text + ", no labels"
    counts = np.bincount(table.labels, minlength=len(table.classes))
    classes = [f"{quoted(name)} ({count})" for name, count in zip(table.classes, counts, strict=True)]
    label = f"label {quoted(table.label_name)}" if table.label_name else "labels"
    text += f"; {label}: {listed(classes, 12)}"
    return text + (f"; positive class {quoted(table.classes[1])}" if has_positive(classes) else "")


def with_positive(table: Table, label: object) -> Table:
    """Returns `table` with `label` as the second of its two classes. None changes nothing."""
    if label is None or not positive_is_first(table.classes, spell(label)):
        return table
    labels = None if table.labels is None else 1 - table.labels
    return replace(table, classes=table.classes[::-1], labels=labels)


def table_from_arrays(
    values: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    features: Sequence[str] | None = None,
    positive: object = None,
    groups: ArrayLike | None = None,
) -> Table:
    """Returns a table from an array of shape (rows, features) and a label for each row.

    Every column is kept. A data frame's column names serve as `features`. Rows that share a value of
    `groups` stay on the same side of every split.
    """
    rows = _checked_rows(values)
    if features is None and all(isinstance(name, str) for name in getattr(values, "columns", [None])):
        features = list(getattr(values, "columns", []))
    names = default_names(rows.shape[1]) if features is None else tuple(map(str, features))
    if len(names) != rows.shape[1] or len(set(names)) != len(names):
        raise InputError(f"{rows.shape[1]} features need as many distinct names, not {list(names)}")
    table = Table(names, rows, named=features is not None)
    if groups is not None:
        table = replace(table, groups=number_groups(*_distinct(groups, len(rows), "group")))
    if labels is not None:
        found = _labels_from_array(labels, len(rows))
        notices = [*found.notices, *found.small_class_notices]
        for group in look_alikes(found.classes):
            alike = listed(quoted(found.classes[index]) for index in group)
            notices.append(f"the classes {alike} differ only in letter case or spaces")
        table = replace(table, classes=found.classes, labels=found.indices, notices=tuple(notices))
        table = replace(table, label_type=label_type(labels))
    return with_positive(table, positive)


def rows_from_arrays(values: Any, labels: ArrayLike | None, *, drop_incomplete: bool) -> Table:
    """Returns rows for a trained model. Any label may be missing, or none of its classes."""
    kept = _complete_rows(values) if drop_incomplete else None
    if kept is None:
        table = table_from_arrays(values)
    else:
        dropped = listed(str(row + 1) for row in np.flatnonzero(~kept))
        table = table_from_arrays(values[kept] if hasattr(values, "columns") else np.asarray(values)[kept])
        notice = f"dropped {counted(int(np.sum(~kept)), 'incomplete row')} (row {dropped})"
        table = replace(table, kept=kept, notices=(notice,))
    if labels is None:
        return table
    texts, codes = _spelled(labels, len(table if kept is None else kept), "label")
    return replace(table, classes=tuple(texts), labels=codes if kept is None else codes[kept])


def _complete_rows(values: ArrayLike) -> Bools | None:
    """Returns whether each row is finite, or None unless some are and others are not."""
    try:
        complete = np.isfinite(np.asarray(values, dtype=np.float64)).all(axis=1)
    except (TypeError, ValueError):  # `table_from_arrays` names the cause
        return None
    return np.asarray(complete) if complete.any() and not complete.all() else None


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{number}" for number in range(1, count + 1))


def _checked_rows(values: Any) -> Floats:
    if hasattr(values, "toarray"):  # a SciPy sparse matrix
        check_shape(*values.shape)
        values = values.toarray()
    try:
        shape = np.shape(values)
    except ValueError as error:
        raise InputError("the rows differ in length") from error
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"values must be a non-empty array of shape (rows, features), not {shape}")
    if np.iscomplexobj(values):
        raise InputError("values must be real numbers; give real and imaginary parts as separate features")
    check_shape(*shape)
    rows = np.array(as_rows(values, shape[1]), order="C")
    if max(rows.max(), -rows.min()) > MAX_MAGNITUDE:
        row, column = np.argwhere(np.abs(rows) > MAX_MAGNITUDE)[0]
        place = f"row {row + 1}, feature {column + 1}"
        raise InputError(f"{place} is {rows[row, column]}, beyond the limit of {MAX_MAGNITUDE}")
    return rows


def _spelled(values: ArrayLike, rows: int, noun: str) -> tuple[list[str], Ints]:
    """Returns the distinct labels or groups as text, and an index into them for each row."""
    given = np.asarray(values)
    if given.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{counted(rows, 'row')} need one {noun} each, not an array of shape {given.shape}")
    given = given.reshape(rows)
    if given.dtype == object:
        given = np.array([spell(value) for value in given])
    distinct, codes = np.unique(given, return_inverse=True)
    return [spell(value) for value in distinct], codes


def _distinct(values: ArrayLike, rows: int, noun: str) -> tuple[list[str], Ints]:
    texts, codes = _spelled(values, rows, noun)
    gaps = find_gaps(texts)[codes]
    if gaps.any():
        row = int(gaps.argmax())
        raise InputError(f"the {noun} of row {row + 1} is missing: {quoted(texts[codes[row]])}")
    return texts, codes


def _labels_from_array(labels: ArrayLike, rows: int) -> Labels:
    texts, codes = _distinct(labels, rows, "label")
    if looks_continuous(texts, rows):
        found = f"{len(texts)} distinct values in {rows} rows, and the limit is {MAX_CLASSES} classes"
        raise InputError(f"the labels look continuous or have too many classes: {found}")
    return make_labels(texts, codes)
