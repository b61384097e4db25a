"""From labels as people spell them to ordered classes."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Bools, Ints
from ...common.errors import InputError
from ...common.limits import MAX_CLASSES, check_limit
from ...common.text import counted, fold, listed, quoted
from ...spec.decision import Sign, decision_for
from ..reading.cell_text import as_number, is_gap, is_integer
from ..relations.groups import numbered

LabelType = Literal["bool", "int", "float", "float32", "str", "bytes"]

_SPLIT_PARTS = 3
_FEW_CLASSES = 4  # are never too many, however few the rows
MOST_FRACTIONAL_CLASSES = 12
"""More numbers than this, if any has a fraction, are a quantity."""


@dataclass(frozen=True, eq=False)
class Labels:
    classes: tuple[str, ...]
    indices: Ints
    notices: tuple[str, ...] = ()

    @property
    def small_class_notices(self) -> list[str]:
        counts = zip(self.classes, np.bincount(self.indices), strict=True)
        small = listed(f"{quoted(name)} ({counted(n, 'row')})" for name, n in counts if n < _SPLIT_PARTS)
        return [f"too few rows to split for training, validation and test: {small}"] if small else []


def _identity(text: str) -> str | float:
    """Returns what all spellings of one label share: `1` is `1.0`, and outer spaces do not count."""
    text = text.strip()
    if is_integer(text) and len(text) < 100:
        return int(text)  # Exact, where a float would merge long codes.
    number = as_number(text)
    return unicodedata.normalize("NFC", text) if number is None else number


def sort_classes(classes: Sequence[str]) -> tuple[str, ...]:
    """Returns the classes in numerical order if all are numbers, and otherwise in that of text."""
    numeric = all(as_number(name) is not None for name in classes)
    return tuple(sorted(classes, key=_identity) if numeric else sorted(classes))


def find_gaps(texts: Sequence[str]) -> Bools:
    """Returns whether each of a label column's distinct cells marks a missing label."""
    cells = [text.strip() for text in texts]
    others = [cell for cell in cells if not is_gap(cell)]
    numeric = len(others) > 1 and all(as_number(cell) is not None for cell in others)
    return np.array([is_gap(cell, among_numbers=numeric) for cell in cells], dtype=np.bool_)


def are_too_many(classes: int, rows: int) -> bool:
    return classes > min(MAX_CLASSES, max(_FEW_CLASSES, rows // 2))


def looks_continuous(texts: Sequence[str], rows: int, most: int = MAX_CLASSES) -> bool:
    """Whether the distinct cells of `rows` rows are measurements or names rather than classes."""
    distinct = {_identity(text) for text in texts if not is_gap(text.strip())}
    if are_too_many(len(distinct), rows):
        return True
    numbers = [value for value in distinct if not isinstance(value, str)]
    fractional = any(value % 1 for value in numbers)
    return len(numbers) > (MOST_FRACTIONAL_CLASSES if fractional else most)


def make_labels(texts: Sequence[str], codes: Ints) -> Labels:
    """Returns the classes of rows labelled `texts[code]`, each in its commonest spelling."""
    counts = np.bincount(codes, minlength=len(texts))
    groups: dict[str | float, list[int]] = defaultdict(list)
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        groups[_identity(texts[code])].append(int(code))
    check_limit("classes", len(groups), MAX_CLASSES)
    members = {texts[group[0]].strip(): group for group in groups.values()}
    classes = sort_classes(list(members))
    lookup = np.zeros(len(texts), dtype=np.int64)
    notices = []
    for index, name in enumerate(classes):
        lookup[members[name]] = index
        spellings = dict.fromkeys(unicodedata.normalize("NFC", texts[code]) for code in members[name])
        if len(spellings) > 1:
            notices.append(f"took the labels {listed(map(quoted, spellings))} as one class, {quoted(name)}")
    return Labels(classes, lookup[codes], tuple(notices))


def number_groups(texts: Sequence[str], codes: Ints) -> Ints:
    """Returns a number for each row's group, `texts[code]`, in order of first appearance."""
    identities = [*map(_identity, texts)]
    numbers = {identity: number for number, identity in enumerate(identities)}
    return numbered(np.array([numbers[identity] for identity in identities])[codes])


def look_alikes(classes: Sequence[str]) -> list[list[int]]:
    """Returns the sets of classes that differ only in letter case or spaces, but for an alphabet's."""
    groups = defaultdict(list)
    for index, name in enumerate(classes):
        groups[fold(name)].append(index)
    letters = all(len(name) == 1 for name in classes) and len(classes) > 10
    return [] if letters else [group for group in groups.values() if len(group) > 1]


def find_class(label: str, classes: Sequence[str]) -> int | None:
    """Returns the index of the class that `label` spells, in any letter case that is unambiguous."""
    if label in classes:
        return classes.index(label)
    for key in (_identity, fold):
        found = [index for index, name in enumerate(classes) if key(name) == key(label)]
        if len(found) == 1:
            return found[0]
    return None


def has_positive(classes: Sequence[str]) -> bool:
    """Whether these classes share one score, so that the second is the positive class."""
    return decision_for(len(classes)) == Sign()


def positive_is_first(classes: Sequence[str], positive: str) -> bool:
    """Whether `--positive` names the first of two classes, so that they must change places."""
    names = listed(map(quoted, classes))
    if not has_positive(classes):
        raise InputError(f"--positive needs two classes, but there are {len(classes)}: {names}")
    index = find_class(positive, classes)
    if index is None:
        raise InputError(f"--positive {quoted(positive)} is not one of the classes: {names}")
    return index == 0


def spell(label: object) -> str:
    """Returns an array's label as text. A whole float loses the `.0` that NumPy added to it."""
    if isinstance(label, bytes):
        try:
            return label.decode()
        except UnicodeDecodeError as error:
            raise InputError(f"{bytes(label)!r} is not UTF-8 text; decode the labels first") from error
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return "" if label is None else str(label)


def label_type(labels: ArrayLike) -> LabelType:
    dtype = np.asarray(np.asarray(labels).flat[0]).dtype
    kinds: dict[str, LabelType] = {"b": "bool", "i": "int", "u": "int", "f": "float", "S": "bytes"}
    return "float32" if dtype == np.float32 else kinds.get(dtype.kind, "str")


def typed_classes(classes: Sequence[str], kind: LabelType | None) -> np.ndarray:
    """Returns the classes as labels of `kind`. With none, they are numbers or truth values if all can be."""
    if kind in ("bool", None) and {name.lower() for name in classes} == {"false", "true"}:
        return np.array([name.lower() == "true" for name in classes])
    if kind == "bytes":
        return np.array([name.encode() for name in classes])
    values = [_identity(name) for name in classes]
    if kind == "str" or any(isinstance(value, str) for value in values):
        return np.array(classes)
    return np.array(values, dtype=kind if kind in ("float", "float32") else None)
