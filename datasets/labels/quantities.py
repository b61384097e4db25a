"""Whether labels that are numbers name classes, measure a quantity, or could do either."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from ...common.arrays import Floats, Ints
from ...common.errors import InputError
from ...common.limits import MAX_CLASSES
from ...common.text import listed
from ..reading.cell_text import as_number, is_class_name, is_quantity
from .classes import MOST_FRACTIONAL_CLASSES, are_too_many

Verdict = Literal["classes", "quantity", "either"]

MOST_PLAIN_CLASSES = 12
"""So few whole numbers are classes whatever else they are: grades, digits or months."""
MOST_UNASKED_CLASSES = 40
"""More whole numbers than an alphabet and its digits are classes only if something says so."""
NUMERIC_SHARE = 0.9
"""Beside this share of labels that are numbers, the others are faults and not classes."""
_MOST_PLAIN_FRACTIONS = 4  # more of them, such as half stars, make a scale
_FEWEST_CLASS_ROWS = 3  # one for each part of a split
_LONE_SHARE = 0.25  # of the distinct numbers; where so many occur once, new rows would bring new ones
_FILLED = 0.9  # of the whole numbers from 0 or 1 up to the greatest occur, if they number classes
_BALANCED = 3  # times the rows of the rarest class are in the commonest, if they were collected as classes
_ORDER_ODDS = 1000  # against the features following the numbers' order by chance
_STUDIED_ROWS = 50_000
_COORDINATE = re.compile(r"[xyz]\d*", re.IGNORECASE)  # a quantity's name for a feature, but any label's too


def judge_numbers(numbers: Floats, name: str, features: Iterable[Floats]) -> Verdict:
    """Returns what the labels `numbers` are, in a column of this `name` beside the columns `features`.

    NaN stands for a label that is no number.
    """
    rows = np.flatnonzero(~np.isnan(numbers))
    distinct, ranks, counts = np.unique(numbers[rows], return_inverse=True, return_counts=True)
    count, is_called_class = len(distinct), is_class_name(name)
    too_many = are_too_many(count, len(rows))
    if (distinct % 1).any():
        if too_many or count > MOST_FRACTIONAL_CLASSES:
            return "either" if is_called_class else "quantity"
        return "classes" if is_called_class or count <= _MOST_PLAIN_FRACTIONS else "either"
    if not too_many and (count <= MOST_PLAIN_CLASSES or is_called_class):
        return "classes"
    is_called_quantity = is_quantity(name) and not _COORDINATE.fullmatch(name)
    is_numbering = distinct[0] in (0, 1) and count >= _FILLED * (distinct[-1] + 1 - distinct[0])

    def is_ordered() -> bool:
        return is_called_quantity or _follow_order(ranks, rows, features)

    if too_many or (count > MOST_UNASKED_CLASSES and np.mean(counts == 1) >= _LONE_SHARE):
        is_plain = count > MOST_PLAIN_CLASSES and not is_called_class
        return "quantity" if is_plain and ((too_many and not is_numbering) or is_ordered()) else "either"
    is_alphabet = is_numbering and count <= MOST_UNASKED_CLASSES and counts.max() <= _BALANCED * counts.min()
    if is_alphabet and not is_called_quantity:
        return "classes"
    return "either" if np.median(counts) < _FEWEST_CLASS_ROWS or is_ordered() else "classes"


def _follow_order(ranks: Ints, rows: Ints, features: Iterable[Floats]) -> bool:
    """Whether rows with neighbouring numbers are alike, as they are for a quantity and not for codes.

    This is von Neumann's test of successive differences, on each feature's mean and spread for each number.
    """
    studied = np.random.default_rng(0).permutation(len(rows))[:_STUDIED_ROWS]
    _, ranks, counts = np.unique(ranks[studied], return_inverse=True, return_counts=True)
    correlations = []
    for feature in features:
        column = feature[rows[studied]]
        if not len(given := np.sort(column[~np.isnan(column)])) or given[0] == given[-1]:
            continue
        middle = np.where(np.isnan(column), given[len(given) // 2], column)
        places = sum(np.searchsorted(given, middle, side) for side in ("left", "right")) / len(given) - 1
        for moment in (places, np.abs(places)):
            means = np.bincount(ranks, moment) / counts
            if np.ptp(means) > 1e-9:  # less is rounding
                correlations.append(1 - np.mean(np.diff(means) ** 2) / (2 * means.var()))
    if not correlations:
        return False
    deviations = np.arctanh(np.clip(max(correlations), 0, 1 - 1e-9)) * np.sqrt(max(len(counts) - 3, 0))
    return bool(deviations > np.sqrt(2 * np.log(_ORDER_ODDS * len(correlations))))


def could_be_either(subject: str, numbers: Floats, more: str = "") -> InputError:
    """Returns the error for labels that could be classes or a quantity. `more` ends the message."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    span = f"from {distinct[0]:.10g} to {distinct[-1]:.10g}"
    found = f"{subject} could be classes or a quantity: {len(distinct):,} distinct numbers {span}"
    if are_too_many(len(distinct), len(numbers)):
        return InputError(
            f"{found}, which are too many classes for {len(numbers):,} rows (the limit is {MAX_CLASSES}, "
            f"with two rows or more in each). To predict the number, pass --task regression{more}"
        )
    return InputError(f"{found}. Say which with --task classification or --task regression{more}")


def fraction_notices(classes: Sequence[str]) -> list[str]:
    """Returns a notice if several numbers with fractions were taken for classes."""
    if len(classes) <= 2 or not any((as_number(name) or 0) % 1 for name in classes):
        return []
    return [f"took the labels {listed(classes)} as classes; --task regression predicts them as a quantity"]


def several_targets(names: Iterable[str]) -> InputError:
    return InputError(
        f"several labels were given ({listed(names)}), and a circuit predicts one: train a model for each, "
        "and leave the others out with --ignore"
    )
