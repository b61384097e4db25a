"""Whether a file's label holds classes or a quantity."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from ...common.text import fold, quoted
from ..labels.classes import are_too_many, find_gaps, looks_continuous
from ..labels.quantities import MOST_PLAIN_CLASSES, NUMERIC_SHARE, could_be_either, judge_numbers
from .cell_text import is_class_name, is_integer, is_label_name
from .columns import load_features
from .grid import CellGrid
from .label_column import LEADING, classes_in, could_be_label, label_advice, leading_classes, not_a_label

_COUNT_OR_AXIS = re.compile(r"\d+|(?<![a-z])[xyz](?![a-z])|[xyz]$")


def holds_quantity(grid: CellGrid, column: int, features: Mapping[int, Floats]) -> bool:
    """Whether the label is a quantity and not classes. Refuses one that could be either, or is neither."""
    options, is_guess = grid.options, grid.options.label is None
    if options.task == "regression":
        if is_guess:
            _refuse_id(grid, column)
        return True
    if options.task or options.normal:
        if are_too_many(len(classes_in(grid, column)), len(grid)):
            raise not_a_label(grid, column)
        return False
    name = grid.layout.names[column]
    may_be_classes = not is_guess or is_class_name(name) or could_be_label(grid, column)
    if (numbers := _numbers_to_judge(grid, column)) is None:
        if not may_be_classes or looks_continuous(grid.texts(column)[0], len(grid)):
            raise not_a_label(grid, column)
        return False
    verdict = judge_numbers(numbers, name, features.values())
    if verdict == "classes" and may_be_classes:
        return False
    if is_guess:
        _refuse_id(grid, column)
    if verdict != "quantity":
        more = f". {label_advice(grid, column)}" * is_guess
        raise could_be_either(f"the label, {grid.title(column)},", numbers, more)
    if is_guess:
        _check_unnamed_quantity(grid, column, [*features])
    return True


def _numbers_to_judge(grid: CellGrid, column: int) -> Floats | None:
    """Returns a label's values, or None if it is words or so few whole numbers that it is plainly classes."""
    if column not in grid.spellings:
        return None
    if could_be_label(grid, column):
        texts, _ = grid.texts(column)
        if len(texts) <= MOST_PLAIN_CLASSES and all(is_integer(text.strip()) for text in texts):
            return None
    numbers = grid.numbers([column])[column]
    if (count := np.count_nonzero(~np.isnan(numbers))) >= NUMERIC_SHARE * len(grid):
        return numbers
    texts, codes = grid.texts(column)
    return numbers if count >= NUMERIC_SHARE * np.sum(~find_gaps(texts)[codes]) > 0 else None


def _refuse_id(grid: CellGrid, column: int) -> None:
    """Refuses a column that was taken for the label by its place, if it counts or times the rows."""
    if is_label_name(grid.names[column]):
        return
    notices = list(grid.notices)
    reason = load_features(grid, sorted({column, *grid.used[:LEADING]}), ())[1].get(column)
    grid.notices[:] = notices
    if reason in ("a row id", "a row index", "a timestamp"):
        raise InputError(
            f"the last column, {grid.title(column)}, looks like {reason}, which is no label. "
            f"{label_advice(grid, column)}. To learn from rows that are all normal, pass --task anomaly"
        )


def _check_unnamed_quantity(grid: CellGrid, column: int, features: Sequence[int]) -> None:
    """Refuses to predict a last column that seems to be one more feature, or says that it will."""
    if is_label_name(grid.names[column]):
        return
    leading = leading_classes(grid, features)
    # Names such as x3 and x4, or acc_y and acc_z, are those of a family of features.
    family = {_COUNT_OR_AXIS.sub("*", fold(grid.layout.names[each])) for each in (*features[-1:], column)}
    is_y = fold(grid.layout.names[column]) == "y" and not grid.is_recording
    is_feature_like = len(family) == 1 and not is_y
    is_called = [n for n in leading if is_class_name(grid.names[n]) or fold(grid.layout.names[n]) == "y"]
    if (is_feature_like and (leading or grid.is_recording)) or is_called:
        raise InputError(
            f"the label, {grid.title(column)}, looks continuous, and may be one more feature. "
            f"{label_advice(grid, column)}. To predict the last column, pass --task regression; to learn "
            "from rows that are all normal, --task anomaly"
        )
    other = (
        f"if the classes are in {grid.title(leading[0])}, pass --label {leading[0] + 1}" if leading else ""
    )
    grid.notices.append(
        f"the last column, {quoted(grid.names[column])}, is continuous, so this is regression; "
        + (other or "--label names another label, and --task anomaly needs none")
    )
