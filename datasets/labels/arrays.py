"""The labels and the groups of rows that come as arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Floats, Ints
from ...common.errors import InputError
from ...common.limits import MAX_CLASSES, MAX_MAGNITUDE
from ...common.text import counted, listed, quoted
from .classes import are_too_many, find_gaps, look_alikes, looks_continuous, make_labels, spell
from .quantities import NUMERIC_SHARE, could_be_either, fraction_notices, judge_numbers, several_targets
from .truth import LabelScheme, TaskName, Truth, truth_of_classes


def read_labels(
    labels: ArrayLike | None, rows: Floats, task: TaskName | None, normal: Sequence[str]
) -> tuple[Truth, list[str]]:
    """Returns the truth of `rows` for the task that was named or that the labels suggest, and notices."""
    if labels is None:
        if normal and task is None:
            raise InputError("--normal names a class, but no labels were given: give them, or --task anomaly")
        return Truth.of_normal_rows(len(rows), tuple(normal)) if task == "anomaly" else Truth(
            task or "classification"
        ), []
    given = _one_each(labels, len(rows), "label")
    if task == "regression" or not (task or normal):
        numbers = _numbers(given)
        if task or _are_quantity(numbers, str(getattr(labels, "name", None) or ""), rows):
            return Truth.of_quantity(_checked_targets(given, numbers)), []
    texts, codes = distinct_labels(given, len(rows), "label")
    if are_too_many(len(texts), len(rows)) if task else looks_continuous(texts, len(rows)):
        found = f"{len(texts)} distinct values in {len(rows)} rows, and the limit is {MAX_CLASSES} classes"
        raise InputError(f"the labels look continuous or have too many classes: {found}")
    found_classes = make_labels(texts, codes)
    truth, notices = truth_of_classes(found_classes, task, normal, "the array of labels")
    notices += found_classes.notices
    if truth.task == "classification":
        notices += found_classes.small_class_notices + ([] if task else fraction_notices(truth.classes))
    for group in look_alikes(found_classes.classes):
        alike = listed(quoted(found_classes.classes[index]) for index in group)
        notices.append(f"the classes {alike} differ only in letter case or spaces")
    return truth, notices


def _numbers(given: np.ndarray) -> Floats:
    """Returns each label's value, or NaN if it is not a usable number."""
    if given.dtype.kind in "biuf":
        numbers = given.astype(np.float64)
        return np.where(np.abs(numbers) <= MAX_MAGNITUDE, numbers, np.nan)
    texts, codes = spelled_labels(given, len(given), "label")
    targets = LabelScheme(task="regression").read(texts).targets
    assert targets is not None
    return targets[codes]


def _are_quantity(numbers: Floats, name: str, rows: Floats) -> bool:
    if np.mean(~np.isnan(numbers)) < NUMERIC_SHARE:
        return False
    if (verdict := judge_numbers(numbers, name, rows.T)) == "either":
        raise could_be_either("the labels", numbers, ' (in Python, task="regression")')
    return verdict == "quantity"


def _checked_targets(given: np.ndarray, numbers: Floats) -> Floats:
    for row in np.flatnonzero(np.isnan(numbers))[:1].tolist():
        text = spell(given[row])
        fault = "missing" if find_gaps([text])[0] else f"not a finite number up to {MAX_MAGNITUDE}"
        raise InputError(f"the label of row {row + 1} is {fault}: {quoted(text)}")
    return numbers


def _one_each(values: ArrayLike, rows: int, noun: str) -> np.ndarray:
    given = np.asarray(values)
    if noun == "label" and given.ndim == 2 and given.shape[0] == rows and given.shape[1] > 1:
        names = getattr(values, "columns", None)
        raise several_targets([f"an array of shape {given.shape}"] if names is None else map(repr, names))
    if given.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{counted(rows, 'row')} need one {noun} each, not an array of shape {given.shape}")
    return given.reshape(rows)


def spelled_labels(values: ArrayLike, rows: int, noun: str) -> tuple[list[str], Ints]:
    """Returns the distinct labels or groups as text, and an index into them for each row."""
    given = _one_each(values, rows, noun)
    if given.dtype == object:
        given = np.array([spell(value) for value in given])
    distinct, codes = np.unique(given, return_inverse=True)
    return [spell(value) for value in distinct], codes


def distinct_labels(values: ArrayLike, rows: int, noun: str) -> tuple[list[str], Ints]:
    """Returns what `spelled_labels` does, and refuses a missing one."""
    texts, codes = spelled_labels(values, rows, noun)
    gaps = find_gaps(texts)[codes]
    if gaps.any():
        row = int(gaps.argmax())
        raise InputError(f"the {noun} of row {row + 1} is missing: {quoted(texts[codes[row]])}")
    return texts, codes
