"""Which column is the label, where the user names none."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ...common.errors import InputError
from ...common.limits import MAX_CLASSES
from ...common.text import fold, listed, quoted
from ..labels.classes import find_class, find_gaps, looks_continuous, number_groups
from ..labels.quantities import (
    MOST_PLAIN_CLASSES,
    MOST_UNASKED_CLASSES,
)
from .cell_text import as_number, holds_booleans, is_class_name, is_label_name
from .columns import FEWEST_COUNTED_ROWS, is_index, is_timestamps
from .grid import CellGrid

LEADING = 2
"""So many columns may hold a label that comes first, since an id may stand before it."""
_ROWS_A_CLASS = 5  # on average; in fewer rows, a measurement has few values too
_ASIDE_NAME = re.compile(
    r"(?:note|comment|remark|unit|operator|source|site|device|sensor|version|file|batch)s?"
)


def could_be_label(grid: CellGrid, column: int) -> bool:
    """Whether a column's first cells could be classes, though the user has not said so."""
    cells = grid.head[column]
    return not looks_continuous(list(set(cells)), len(cells), MOST_UNASKED_CLASSES)


def holds_one_class(grid: CellGrid, column: int) -> bool:
    return could_be_label(grid, column) and len(classes_in(grid, column)) == 1


def classes_in(grid: CellGrid, column: int) -> list[str]:
    """Returns one spelling of each distinct label in a column."""
    texts, _ = grid.texts(column)
    given = [text.strip() for text, is_gap in zip(texts, find_gaps(texts), strict=True) if not is_gap]
    if not given:
        return []
    firsts = np.unique(number_groups(given, np.arange(len(given))), return_index=True)[1]
    return [given[n] for n in firsts]


def _looks_like_classes(grid: CellGrid, column: int) -> bool:
    """Whether a column holds a few words or whole numbers, each many times."""
    if not could_be_label(grid, column) or is_timestamps(grid.head[column]):
        return False
    classes = classes_in(grid, column)
    most = min(MOST_UNASKED_CLASSES, len(grid) // _ROWS_A_CLASS)
    return 1 < len(classes) <= most and not any((as_number(name) or 0) % 1 for name in classes)


def default_label(
    grid: CellGrid, columns: Sequence[int], kept: Collection[int], *, pixels: bool = False
) -> int | None:
    """Returns the label among `columns`, or None for a detector's table that has none.

    The columns `kept` are features. If the features are `pixels`, few values in one suggest nothing.
    """
    options = grid.options
    columns = [each for each in columns if not is_index(grid.names[each])] or columns
    if options.normal and (holder := _holder_of_normal(grid, columns)) is not None:
        return holder
    if options.task == "anomaly":
        return _detector_label(grid, [each for each in columns if each not in kept], columns, pixels)
    if options.task == "regression":
        return _quantity_column(grid, _without_notes(grid, columns))
    column = _class_column(grid, columns)
    if column == columns[-1] and (others := _without_notes(grid, columns)) != columns:
        return default_label(grid, others, kept, pixels=pixels)
    if options.task is None and not could_be_label(grid, column):
        return _quantity_column(grid, columns)
    is_guess = options.task is None and not options.normal and not is_label_name(grid.names[column])
    if is_guess and holds_one_class(grid, column):
        _refuse_rivals(grid, column, columns[:-1])
    return column


def _without_notes(grid: CellGrid, columns: Sequence[int]) -> Sequence[int]:
    """Returns `columns` without a last one that says the same in every row, and is a note or a date."""
    last = columns[-1]
    is_aside = _ASIDE_NAME.fullmatch(fold(grid.names[last])) or is_timestamps(grid.head[last])
    if len(columns) <= 2 or not is_aside or len(classes_in(grid, last)) > 1:
        return columns
    grid.notices.append(f"{grid.title(last)} is the same in every row, so it is not taken as the label")
    return columns[:-1]


def _refuse_rivals(grid: CellGrid, last: int, others: Sequence[int]) -> None:
    """Refuses to detect anomalies by a `last` column of one class, if another looks more like the label."""
    called = [each for each in others if is_label_name(grid.names[each])]
    before = [each for each in others[-1:] if _stands_out(grid, each, others)]
    for rival in (*called, *leading_classes(grid, others), *before):
        raise InputError(
            f"the last column, {grid.title(last)}, has only one class, and {grid.title(rival)} looks like a "
            f"label. Pass --label {rival + 1} to predict that, or --label {last + 1} to learn what is normal"
        )


def _class_column(grid: CellGrid, columns: Sequence[int]) -> int:
    """Returns the last of `columns`, unless that holds no classes and just one other plainly does."""
    last = columns[-1]
    others = [index for index in columns[:-1] if could_be_label(grid, index)]
    called = [index for index in others if is_label_name(grid.names[index])]
    rivals = [] if is_label_name(grid.names[last]) else called or _worded(grid, others)
    possible = could_be_label(grid, last)
    if len(rivals) == 1 and any(grid.head[last]) and (not possible or len(grid.texts(last)[0]) == 1):
        notice = f"took {grid.title(rivals[0])} as the label, since the last holds no classes"
        is_number = not possible and last in grid.spellings and grid.options.task is None
        grid.notices.append(notice + f"; --label {last + 1} predicts that one" * is_number)
        return rivals[0]
    if possible and called and rivals:
        grid.notices.append(
            f"the label is the last column, {quoted(grid.names[last])}; "
            f"if it should be {grid.title(called[0])}, pass --label {called[0] + 1}"
        )
    return last


def _worded(grid: CellGrid, columns: Sequence[int]) -> list[int]:
    """Returns the columns of several words or, if there are none, those of truth values."""
    varied = [index for index in columns if len(set(grid.head[index])) > 1]
    worded = [each for each in varied if each not in grid.spellings and not is_timestamps(grid.head[each])]
    return worded or [each for each in varied if holds_booleans(grid.head[each])]


def leading_classes(grid: CellGrid, columns: Sequence[int]) -> list[int]:
    return [each for each in columns[:LEADING] if _looks_like_classes(grid, each)]


def _quantity_column(grid: CellGrid, columns: Sequence[int]) -> int:
    """Returns the last of `columns`, unless just one other is called a label and holds a quantity."""
    last = columns[-1]
    called = [each for each in columns if is_label_name(grid.names[each]) and each in grid.spellings]
    if len(called) == 1 and called[0] != last and not could_be_label(grid, called[0]):
        grid.notices.append(f"took {grid.title(called[0])} as the label, by its name; --label names another")
        return called[0]
    return last


def _holder_of_normal(grid: CellGrid, columns: Sequence[int]) -> int | None:
    """Returns the likeliest column of labels that has a class of `--normal`, or None."""
    last = columns[-1]
    called = [each for each in columns if is_label_name(grid.names[each])]
    worded = [each for each in columns if each not in grid.spellings or holds_booleans(grid.head[each])]
    for column in dict.fromkeys([*called[::-1], last, *worded]):
        if column in grid.spellings and column not in called and not could_be_label(grid, column):
            continue
        classes = classes_in(grid, column)
        if any(find_class(name, classes) is not None for name in grid.options.normal):
            if column != last:
                grid.notices.append(f"took {grid.title(column)} as the label; --label names another")
            return column
    return None


def _detector_label(grid: CellGrid, free: Sequence[int], columns: Sequence[int], pixels: bool) -> int | None:
    """Returns a column of one class among those that are `free` to be a label, or None. Refuses several."""
    called = [each for each in free if is_label_name(grid.names[each]) and could_be_label(grid, each)]
    last = [] if pixels else [each for each in columns[-1:] if each in free]
    first = [] if pixels or grid.named else [each for each in columns[:1] if each in free]
    suspects = [each for each in called if len(classes_in(grid, each)) > 1]
    suspects += [each for each in _worded(grid, free) if _looks_like_classes(grid, each)]
    suspects += [each for each in (*last, *first) if _stands_out(grid, each, columns)]
    for column in suspects[:1]:
        if grid.options.normal:
            return column  # `truth_of_classes` says that the name is none of its classes
        number, names = column + 1, listed(map(quoted, classes_in(grid, column)), 4)
        keeping = f"; --keep {number} makes it a feature" * (column in grid.spellings)
        raise InputError(
            f"{grid.title(column)} looks like a label with several classes ({names}). Name the normal "
            f"class with --label {number} --normal LABEL or, if every row is normal, pass --ignore {number}"
            + keeping
        )
    for column in (*called, *last) if len(columns) > 1 else ():
        if holds_one_class(grid, column) and not (as_number(name := classes_in(grid, column)[0]) or 0) % 1:
            if column not in called:
                grid.notices.append(f"took {grid.title(column)} as the label, with one class, {quoted(name)}")
            return column
    return None


def _stands_out(grid: CellGrid, column: int, columns: Sequence[int]) -> bool:
    """Whether a column looks like classes, and the others are not all just as coarse."""
    if len(columns) == 1 or not _looks_like_classes(grid, column):
        return False
    count = len(classes_in(grid, column))
    usual = np.median([len(set(grid.head[each])) for each in columns if each != column])
    is_called = is_class_name(grid.names[column]) or fold(grid.layout.names[column]) == "y"
    return bool(is_called or (count <= MOST_PLAIN_CLASSES and 2 * count <= usual))


def optional_label(grid: CellGrid, last: int, features: list[int], needed: int) -> int | None:
    """Returns the label for a model of `needed` inputs: the column too many, or one called a label."""
    regresses, name = grid.options.task == "regression", grid.names[last]
    if len(features) == needed + 1:
        columns = [each for each in features if not is_index(grid.names[each])] or features
        if regresses:
            return _quantity_column(grid, columns)
        if not could_be_label(grid, column := _class_column(grid, columns)):
            error = not_a_label(grid, column)
            raise InputError(f"the model takes {needed} of its {needed + 1} columns, and {error}")
        return column
    if not (regresses or could_be_label(grid, last)) or not any(grid.head[last]):
        return None
    is_coarse = not regresses and len(set(grid.head[last])) < len(grid.head[last]) / 10
    if is_label_name(name) or (fold(name) == "y" and is_coarse):
        return last
    if last not in features:
        one_class = len(features) == needed and last not in grid.spellings and not regresses
        return last if one_class and not is_timestamps(grid.head[last]) else None
    if len(features) == needed and len(grid) >= FEWEST_COUNTED_ROWS and could_be_label(grid, last):
        grid.notices.append(f"took {grid.title(last)} as the model's last feature, so there are no labels")
    return None


def label_advice(grid: CellGrid, column: int) -> str:
    rows = len(grid.head[column])
    others = [index for index in grid.used if index != column and len(set(grid.head[index])) < rows]
    likely = listed((grid.title(index) for index in others if could_be_label(grid, index)), 4)
    return "If another column is the label, name it with --label" + (
        f"; few distinct values are in {likely}" if likely else ""
    )


def not_a_label(grid: CellGrid, column: int) -> InputError:
    held = listed(map(quoted, dict.fromkeys(grid.head[column])), 4)
    other_task = ". To predict a quantity, pass --task regression"
    if grid.options.normal or grid.options.task == "anomaly":
        other_task = ". If every row is normal, pass --task anomaly with no --label"
    return InputError(
        f"the label, {grid.title(column)}, looks continuous or has too many classes (the limit is "
        f"{MAX_CLASSES}): it holds {held}. {label_advice(grid, column)}"
        + (other_task if column in grid.spellings else grid.source.quote(grid.lines[0]))
    )
