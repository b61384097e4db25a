"""A table of measurements, as every stage sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Bools, Floats, Ints, as_rows
from ..common.errors import InputError
from ..common.limits import MAX_MAGNITUDE, check_shape
from ..common.text import counted, listed, quoted
from .clock import Clock
from .labels.arrays import distinct_labels, read_labels, spelled_labels
from .labels.classes import LabelType, has_positive, label_type, number_groups, positive_is_first, spell
from .labels.truth import ANOMALY, Truth, check_task, class_names, has_answer
from .labels.truth import ANOMALY_CLASSES as ANOMALY_CLASSES
from .labels.truth import UNLABELLED as UNLABELLED
from .labels.truth import TaskName as TaskName

TRAIN, VALIDATION, TEST = range(3)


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
    """For regression, the quantity of each row, in place of `labels`. In rows for a model it may be NaN."""
    normal: tuple[str, ...] = ()
    """For anomaly detection, the user's own classes that count as normal, if the source had labels."""
    normal_class: Ints | None = None
    """An index into `normal` for each row that was labelled with one of those, and otherwise `UNLABELLED`."""
    unclamped: Floats | None = None
    """The values as they were read, if `values` has had outliers clamped."""

    @property
    def as_given(self) -> Floats:
        """The values that the check for unknown input would see."""
        return self.values if self.unclamped is None else self.unclamped

    @property
    def truth(self) -> np.ndarray | None:
        """The right answer for each row: its label or its target."""
        return self.labels if self.targets is None else self.targets

    @property
    def has_truth(self) -> Bools:
        """Whether each row has a right answer. Among rows for a trained model, some may lack it."""
        return has_answer(self.labels, self.targets, len(self))

    @property
    def anomalous(self) -> Bools:
        """Whether each row is a labelled anomaly, which only measures a detector and steers nothing."""
        if self.task != "anomaly" or self.labels is None:
            return np.zeros(len(self), dtype=np.bool_)
        return np.asarray(self.labels == ANOMALY)

    @property
    def labelling(self) -> Truth:
        return Truth(**{one.name: getattr(self, one.name) for one in fields(Truth)})

    def labelled(self, truth: Truth) -> "Table":
        return replace(self, **vars(truth))

    def __len__(self) -> int:
        return len(self.values)


def describe(table: Table, noun: str = "row") -> str:
    text = f"{counted(len(table), noun)}, {counted(len(table.features), 'feature')}"
    text += f" ({listed(map(quoted, table.features), 12)})"
    label = f"label {quoted(table.label_name)}" if table.label_name else "labels"
    if table.targets is not None:
        low, high, deviation = (judge(table.targets) for judge in (np.nanmin, np.nanmax, np.nanstd))
        return (
            f"{text}; {label}: a quantity from {low:.6g} to {high:.6g}, with a deviation of {deviation:.3g}"
        )
    if table.labels is None:
        return text + ", no labels"
    counts = np.bincount(table.labels, minlength=len(table.classes))
    if table.task == "anomaly":
        named = f" ({listed(map(quoted, table.normal), 12)})" if table.normal else ""
        others = f"{counted(counts[ANOMALY], 'anomaly', 'anomalies')} to test on" if counts[ANOMALY] else None
        return f"{text}; {counts[0]:,} normal{named}, and {others or 'no anomalies'}"
    classes = [f"{quoted(name)} ({count})" for name, count in zip(table.classes, counts, strict=True)]
    text += f"; {label}: {listed(classes, 12)}"
    return text + (f"; positive class {quoted(table.classes[1])}" if has_positive(classes) else "")


def with_positive(table: Table, label: object) -> Table:
    """Returns `table` with `label` as the second of its two classes. None changes nothing."""
    check_task(table.task, (), label)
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
    task: TaskName | None = None,
    normal: object = (),
) -> Table:
    """Returns a table from an array of shape (rows, features) and a label for each row.

    Every column is kept. A data frame's column names serve as `features`. Rows that share a value of
    `groups` stay on the same side of every split. By default the labels suggest the `task`. `normal` is a
    class, or several, that a detector is to learn from.
    """
    normal = class_names(normal)
    check_task(task, normal, positive)
    rows = _checked_rows(values)
    if features is None and all(isinstance(name, str) for name in getattr(values, "columns", [None])):
        features = list(getattr(values, "columns", []))
    names = default_names(rows.shape[1]) if features is None else tuple(map(str, features))
    if len(names) != rows.shape[1] or len(set(names)) != len(names):
        raise InputError(f"{rows.shape[1]} features need as many distinct names, not {list(names)}")
    table = Table(names, rows, named=features is not None)
    if groups is not None:
        table = replace(table, groups=number_groups(*distinct_labels(groups, len(rows), "group")))
    truth, notices = read_labels(labels, rows, task, normal)
    kind = label_type(labels) if labels is not None and truth.task == "classification" else None
    return with_positive(replace(table.labelled(truth), notices=tuple(notices), label_type=kind), positive)


def rows_from_arrays(values: Any, labels: ArrayLike | None, *, drop_incomplete: bool) -> Table:
    """Returns rows for a trained model, with each distinct label as a class. Any label may be missing."""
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
    texts, codes = spelled_labels(labels, len(table if kept is None else kept), "label")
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
