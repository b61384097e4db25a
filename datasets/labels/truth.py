"""The right answer for each row, which sets the task: its class, its quantity, or whether it is normal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ...common.arrays import Bools, Floats, Ints
from ...common.errors import InputError
from ...common.limits import MAX_MAGNITUDE
from ...common.text import fold, listed, quoted
from ..reading.cell_text import as_number
from .classes import Labels, find_class, find_gaps, spell

TaskName = Literal["classification", "regression", "anomaly"]
ANOMALY_CLASSES = ("normal", "anomaly")
NORMAL, ANOMALY = range(2)
UNLABELLED = -1
"""In rows for a trained model: the row's label is missing, or none of the model's classes."""
_NORMAL_WORDS = ("normal", "good", "ok", "healthy", "genuine", "nominal", "pass", "baseline")


@dataclass(frozen=True, eq=False)
class Truth:
    """The fields of a `Table` that depend on its task, which are described there."""

    task: TaskName = "classification"
    classes: tuple[str, ...] = ()
    labels: Ints | None = None
    targets: Floats | None = None
    normal: tuple[str, ...] = ()
    normal_class: Ints | None = None

    @classmethod
    def of_quantity(cls, targets: Floats | None) -> "Truth":
        return cls("regression", targets=targets)

    @classmethod
    def of_normal_rows(cls, count: int, normal: tuple[str, ...] = ()) -> "Truth":
        """Returns the truth of rows that are all normal, and of one class as far as anyone has said."""
        return cls("anomaly", ANOMALY_CLASSES, np.full(count, NORMAL), normal=normal)

    def __getitem__(self, rows: Any) -> "Truth":
        arrays = {name: one for name, one in vars(self).items() if isinstance(one, np.ndarray)}
        return replace(self, **{name: one[rows] for name, one in arrays.items()})

    def followed_by(self, *others: "Truth") -> "Truth":
        """Returns the truth of these rows and then of others. What this one lacks, the result lacks."""
        arrays = [name for name, one in vars(self).items() if isinstance(one, np.ndarray)]
        joined: dict[str, Any] = {
            name: np.concatenate([one._array(name) for one in (self, *others)]) for name in arrays
        }
        return replace(self, **joined)

    def _array(self, name: str) -> Any:
        if name == "normal_class" and self.normal_class is None:  # its normal rows came without a class
            return np.where(self.labels == NORMAL, 0, UNLABELLED)
        return getattr(self, name)

    @property
    def rows(self) -> int:
        """The number of rows, or 0 without labels or targets."""
        return len(next((one for one in (self.targets, self.labels) if one is not None), ()))


def class_names(labels: Any) -> tuple[str, ...]:
    """Returns the text of one label, or of each of several."""
    several = isinstance(labels, Iterable) and not isinstance(labels, str | bytes)
    return tuple(dict.fromkeys(map(spell, labels if several else [] if labels is None else [labels])))


def sounds_normal(name: str) -> bool:
    return fold(name) in _NORMAL_WORDS


def check_task(task: str | None, normal: Sequence[str], positive: object) -> None:
    """Refuses a task that does not exist, and flags that belong to another task."""
    if task not in (None, *get_args(TaskName)):
        raise InputError(f"--task must be one of {', '.join(get_args(TaskName))}, not {task!r}")
    if normal and task not in (None, "anomaly"):
        raise InputError(f"--normal asks for anomaly detection, and --task for {task}: leave one of them out")
    if positive is not None and task == "regression":
        raise InputError("--positive names one of two classes, and regression has none: leave it out")
    if positive is not None and (normal or task == "anomaly"):
        raise InputError(
            "--positive does not apply to anomaly detection, whose positive class is always the anomalies: "
            "leave it out, and name the other class with --normal"
        )


def truth_of_classes(
    found: Labels, task: TaskName | None, normal: Sequence[str], subject: str
) -> tuple[Truth, list[str]]:
    """Returns the truth of rows that have classes, and notices. Messages say that `subject` has the classes.

    It is that of anomaly detection if the user asks for that, or by default if there is only one class.
    """
    names = listed(map(quoted, found.classes), 12)
    if task == "classification" or not (task or normal or len(found.classes) == 1):
        return Truth("classification", found.classes, found.indices), []
    if not normal and len(found.classes) > 1:
        raise InputError(
            f"{subject} has several classes ({names}), and anomaly detection learns from the normal ones "
            "alone: name each of them with --normal"
        )
    chosen = set()
    for name in normal or found.classes:
        if (index := find_class(name, found.classes)) is None:
            raise InputError(f"--normal {quoted(name)} is not among the classes that {subject} has: {names}")
        chosen.add(index)
    scheme = LabelScheme(ANOMALY_CLASSES, "anomaly", tuple(found.classes[n] for n in sorted(chosen)))
    places = np.full(len(found.classes), UNLABELLED)
    places[sorted(chosen)] = range(len(chosen))
    return scheme.of_normal_classes(places[found.indices]), [] if task or normal else [
        one_class(subject, names)
    ]


def one_class(subject: str, name: str) -> str:
    """Returns the notice that data of one class, which is quoted in `name`, trains a detector."""
    return (
        f"{subject} has only one class, {name}, so this is anomaly detection: the model learns what is "
        "normal. To classify, give it two classes or more"
    )


class LabelScheme(NamedTuple):
    """What the labels of other rows mean to a model."""

    classes: Sequence[str] = ()
    task: TaskName = "classification"
    normal: Sequence[str] = ()
    """As `Table.normal`."""

    @property
    def names(self) -> Sequence[str]:
        """The labels that the model knows by name."""
        return (*self.normal, *self.classes)

    @property
    def title(self) -> str:
        """What each label must be, to follow "is not"."""
        if self.task == "regression":
            return "a number"
        if self.task == "anomaly" and self.normal:
            return f"a class that tells the normal rows ({listed(map(quoted, self.normal))}) from others"
        advice = "; training with --normal LABEL names the normal class" * (self.task == "anomaly")
        return f"one of the model's classes ({listed(map(quoted, self.classes))}){advice}"

    @property
    def left_out(self) -> str:
        """The start of a notice that lists the rows which have no usable label."""
        if self.task == "regression":
            return "left out of the errors, for want of a number as the label"
        if self.task == "anomaly" and self.normal:
            return "left out of the accuracy, for want of a label"
        return (
            f"left out of the accuracy, as none of the model's classes ({listed(map(quoted, self.classes))})"
        )

    def read(self, texts: Sequence[str]) -> Truth:
        """Returns the truth that each of these distinct labels gives, or else `UNLABELLED` or NaN."""
        if self.task == "regression":
            numbers = np.array([as_number(text.strip()) for text in texts], dtype=np.float64)
            return Truth.of_quantity(np.where(np.abs(numbers) <= MAX_MAGNITUDE, numbers, np.nan))
        indices, given = _indices(texts, self.classes), ~find_gaps(texts)
        plain = Truth(self.task, tuple(self.classes), indices, normal=tuple(self.normal))
        if not self.normal:
            return plain
        places = _indices(texts, self.normal)
        if (places == UNLABELLED).all():
            if (indices[given] != UNLABELLED).all():  # the model's own words, as `predict` writes them
                return plain
            if self._seems_renamed([text for text, is_given in zip(texts, given, strict=True) if is_given]):
                return replace(plain, labels=np.full(len(texts), UNLABELLED))
        found = self.of_normal_classes(places)
        return replace(found, labels=np.where(given, _alarms(places), UNLABELLED))

    def _seems_renamed(self, others: Sequence[str]) -> bool:
        """Whether labels of which none is normal are spelled in another way, so that one may well be."""
        numeric = ({as_number(name.strip()) is not None for name in names} for names in (self.normal, others))
        return any(map(sounds_normal, others)) or next(numeric).isdisjoint(next(numeric))

    def of_normal_classes(self, places: Ints) -> Truth:
        """Returns a detector's truth, given an index into `normal` for each row, or `UNLABELLED`."""
        return Truth(
            "anomaly", ANOMALY_CLASSES, _alarms(places), normal=tuple(self.normal), normal_class=places
        )

    @property
    def no_labels(self) -> Truth:
        return Truth(self.task, tuple(self.classes), normal=tuple(self.normal))

    def assumptions(self, texts: Sequence[str], found: Truth) -> list[str]:
        """Returns a notice if the labels `texts`, which gave `found`, make every row an anomaly."""
        if not self.normal or found.labels is None or found.labels.max() != ANOMALY or NORMAL in found.labels:
            return []
        names = listed(quoted(texts[n]) for n in np.flatnonzero(found.labels == ANOMALY).tolist())
        return [f"took {names} for anomalies, since normal is {listed(map(quoted, self.normal))}"]


def has_answer(labels: Ints | None, targets: Floats | None, count: int) -> Bools:
    """Returns whether each of `count` rows has a label or a target that a model's answer can be held to."""
    if targets is not None:
        return ~np.isnan(targets)
    return np.zeros(count, dtype=np.bool_) if labels is None else labels != UNLABELLED


def _alarms(normal_class: Ints) -> Ints:
    return np.where(normal_class == UNLABELLED, ANOMALY, NORMAL)


def _indices(texts: Sequence[str], classes: Sequence[str]) -> Ints:
    found = (find_class(text.strip(), classes) for text in texts)
    return np.array([UNLABELLED if index is None else index for index in found], dtype=np.int64)
