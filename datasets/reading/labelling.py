"""The class or the target of each row and its group, and the labels that cannot be trained on."""

from collections.abc import Iterable, Mapping
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from ...common.arrays import Bools, Floats, Ints
from ...common.errors import InputError
from ...common.limits import MIN_CLASSES
from ...common.text import counted, listed, quoted
from ..labels.classes import (
    Labels,
    find_class,
    find_gaps,
    look_alikes,
    looks_continuous,
    make_labels,
    number_groups,
)
from ..labels.quantities import fraction_notices
from ..labels.truth import ANOMALY, LabelScheme, Truth, has_answer, truth_of_classes
from .cell_text import is_class_name, is_label_name
from .columns import FEWEST_COUNTED_ROWS
from .faults import complete_rows, refuse_words
from .grid import CellGrid
from .label_column import holds_one_class, not_a_label
from .label_kind import holds_quantity


class Rows(NamedTuple):
    """Which of a file's rows are used, the label's column, and the truth and the groups of those rows."""

    usable: Bools
    target: int | None
    truth: Truth
    groups: Ints | None = None


def normal_rows(grid: CellGrid, target: int | None) -> Bools | None:
    """Returns whether each of the file's rows is normal, or None if the task is not anomaly detection."""
    options, everything = grid.options, np.ones(len(grid), dtype=np.bool_)
    if target is not None and options.normal:
        texts, codes = grid.texts(target)
        classes = number_groups(texts, np.arange(len(texts)))
        spelled = [texts[n].strip() for n in np.unique(classes, return_index=True)[1]]
        named = [index for name in options.normal if (index := find_class(name, spelled)) is not None]
        normal = np.isin(classes, named)[codes]
        return normal if normal.any() else everything  # `truth_of_classes` says which name is wrong
    by_default = target is not None and options.task is None and holds_one_class(grid, target)
    return everything if by_default or options.task == "anomaly" else None


def rows_to_train(grid: CellGrid, values: Mapping[int, Floats], target: int | None) -> Rows:
    """Returns the rows, for the task that the user named or the label suggests. Only a detector lacks one."""
    options = grid.options
    if target is None:
        usable, groups = _usable(grid, values, [])
        return Rows(usable, None, Truth.of_normal_rows(int(usable.sum()), options.normal), groups)
    if holds_quantity(grid, target, values):
        return quantity_rows(grid, values, target)
    usable, groups, labels = _classes(grid, values, target)
    if not options.normal and options.task != "anomaly":
        _check_trainable(grid, target, usable, labels, values)
    truth, notices = truth_of_classes(
        labels, options.task, options.normal, f"the label, {grid.title(target)},"
    )
    if truth.task == "classification" and options.task is None and target in grid.spellings:
        notices += fraction_notices(labels.classes)
    counts = np.bincount(labels.indices)
    lone = [n for n, name in enumerate(labels.classes) if counts[n] == 1 and name not in truth.normal]
    if truth.task == "anomaly" and lone:
        found = _locate(grid, labels, usable, lone)
        notices.append(f"counted as anomalies, though a label of one row may be a slip: {found}")
    grid.notices += notices
    return Rows(usable, target, truth, groups)


def quantity_rows(grid: CellGrid, values: Mapping[int, Floats], target: int | None) -> Rows:
    """Returns the rows with their targets, if there is a column of them."""
    if target is not None and target not in grid.spellings:
        raise InputError(
            f"regression needs a number for each row, but the label, {grid.title(target)}, holds "
            f"{listed(map(quoted, dict.fromkeys(grid.head[target])), 4)}. Name the column of numbers with "
            "--label, or leave out --task to classify"
        )
    numbers = {} if target is None else grid.numbers([target])
    usable, groups = _usable(grid, {**values, **numbers}, [])
    return Rows(
        usable, target, Truth.of_quantity(None if target is None else numbers[target][usable]), groups
    )


def class_rows(grid: CellGrid, values: Mapping[int, Floats], target: int | None) -> Rows:
    """Returns the rows with their classes, however few, if there is a column of them."""
    if target is None:
        usable, groups = _usable(grid, values, [])
        return Rows(usable, None, Truth(), groups)
    if looks_continuous(grid.texts(target)[0], len(grid)):
        raise not_a_label(grid, target)
    usable, groups, labels = _classes(grid, values, target)
    return Rows(usable, target, Truth("classification", labels.classes, labels.indices), groups)


def _usable(grid: CellGrid, values: Mapping[int, Floats], worded: list[int]) -> tuple[Bools, Ints | None]:
    """Returns whether each row has all `values`, its group and the `worded` cells; and those rows' groups."""
    group = grid.group
    cells = {index: grid.texts(index) for index in (*worded, group) if index is not None}
    refuse_words(grid, values)
    usable = complete_rows(grid, values, {n: find_gaps(texts)[codes] for n, (texts, codes) in cells.items()})
    return usable, None if group is None else number_groups(cells[group][0], cells[group][1][usable])


def _classes(grid: CellGrid, values: Mapping[int, Floats], target: int) -> tuple[Bools, Ints | None, Labels]:
    usable, groups = _usable(grid, values, [target])
    texts, codes = grid.texts(target)
    labels = make_labels(texts, codes[usable])
    for alike in look_alikes(labels.classes):
        found = f"the labels {_locate(grid, labels, usable, alike)}"
        raise InputError(f"{found} differ only in letter case or spaces. Spell one class in one way")
    grid.notices += labels.notices
    return usable, groups, labels


def _locate(grid: CellGrid, labels: Labels, usable: Bools, indices: Iterable[int]) -> str:
    """Returns the names of these classes, each with the line of its first row."""
    firsts = ((labels.classes[n], np.flatnonzero(usable)[np.argmax(labels.indices == n)]) for n in indices)
    return listed(f"{quoted(name)} (line {grid.lines[row]})" for name, row in firsts)


def _check_trainable(
    grid: CellGrid, target: int, usable: Bools, labels: Labels, values: Mapping[int, Floats]
) -> None:
    # A class of one row cannot be learned, and is nearly always a slip, a footer or a header.
    lone = np.flatnonzero(np.bincount(labels.indices) == 1).tolist()
    loss = "" if usable.all() else _lost_classes(grid, target, usable, values)
    one_class = len(labels.classes) < MIN_CLASSES
    if loss and (lone or one_class):
        raise InputError(loss)
    if one_class and grid.options.task == "classification":
        raise InputError(
            f"the label, {grid.title(target)}, has only one class, {quoted(labels.classes[0])}, and "
            "classification needs two or more. If another column holds the classes, name it with --label; to "
            "learn what is normal, pass --task anomaly"
        )
    if lone:
        advice = "Correct or delete such rows, or name another column with --label"
        if not grid.named and labels.indices[0] in lone:
            advice += f". If line {grid.lines[0]} names the columns, pass --header"
        if target in grid.spellings and grid.options.task is None:
            advice += ". If the label is a quantity, pass --task regression"
        found = f"in {grid.title(target)}, a class of only one row is too small to split"
        raise InputError(f"{found}: {_locate(grid, labels, usable, lone)}. {advice}")
    grid.notices += filter(None, [loss, *labels.small_class_notices])


def _lost_classes(grid: CellGrid, target: int, usable: Bools, values: Mapping[int, Floats]) -> str:
    """Returns a sentence on the classes that dropping incomplete rows left too small, or ""."""
    texts, codes = grid.texts(target)
    before, after = (np.bincount(each, minlength=len(texts)) for each in (codes, codes[usable]))
    lost = (before > 1) & (after < 2) & ~find_gaps(texts)
    culprits = listed(grid.title(index) for index in values if np.isnan(values[index][lost[codes]]).any())
    return culprits and (
        f"dropping {counted(int(np.sum(~usable)), 'incomplete row')} removed the class "
        f"{listed(quoted(texts[code]) for code in np.flatnonzero(lost))}, or all but one row of it. "
        f"The gaps are in {culprits}: fill them, or leave the column out with --ignore"
    )


def useless_columns(grid: CellGrid, values: Mapping[int, Floats], rows: Rows) -> dict[int, str]:
    """Returns why columns are of no use: they are constant, or the rest of a one-hot label."""
    if rows.truth.task == "anomaly":
        return _second_labels(grid, values, rows)
    constant = {index: "constant" for index in values if np.ptp(values[index][rows.usable]) == 0}
    return _one_hot_partners(grid, values, rows) | constant


def _second_labels(grid: CellGrid, values: Mapping[int, Floats], rows: Rows) -> dict[int, str]:
    """Returns the columns that are constant in a detector's normal rows, and are called labels.

    Other constant columns stay, since a change in one is an anomaly. They get a notice.
    """
    normal = np.flatnonzero(rows.usable)[rows.truth.labels != ANOMALY]
    constant = [index for index in values if np.ptp(values[index][normal]) == 0]
    called = [n for n in constant if is_label_name(grid.names[n]) or is_class_name(grid.names[n])]
    if others := [index for index in constant if index not in called]:
        grid.notices.append(
            "kept although constant in the normal rows, so that a change raises the alarm: "
            f"{listed(map(grid.title, others))} (--ignore {others[0] + 1} leaves one out)"
        )
    return dict.fromkeys(called, "another label")


def _one_hot_partners(grid: CellGrid, values: Mapping[int, Floats], rows: Rows) -> dict[int, str]:
    labels = rows.truth.labels
    if rows.target not in grid.spellings or labels is None:
        return {}
    partners, total = {}, labels.astype(np.float64)
    for step in (-1, 1) if len(total) >= FEWEST_COUNTED_ROWS else ():
        for index in takewhile(values.__contains__, count(rows.target + step, step)):
            column = values[index][rows.usable]
            if not np.isin(column, (0, 1)).all() or (total + column).max() > 1:
                break
            partners[index], total = "the other classes of a one-hot label", total + column
    return partners if total.all() else {}


def known_truth(grid: CellGrid, column: int | None, scheme: LabelScheme, usable: Bools) -> Truth:
    """Returns what the labels in `column` mean to a model. Rows may lack one, and are then named."""
    if column is None:
        return scheme.no_labels
    texts, codes = grid.texts(column)
    assumptions = []
    if scheme.task != "regression":
        found = scheme.read(texts)
        truth, assumptions = found[codes], scheme.assumptions(texts, found)
    elif column in grid.spellings and (row := grid.spellings[column].doubtful) is not None:
        cause = f"at {grid.place(row, column)} {quoted(texts[codes[row]])} can be read in two ways"
        grid.notices.append(f"the labels are not used, since {cause}; --decimal says which is right")
        return scheme.no_labels
    else:
        truth = Truth.of_quantity(grid.numbers([column])[column])
    unknown = np.flatnonzero(usable & ~has_answer(truth.labels, truth.targets, len(grid))).tolist()
    rows = np.count_nonzero(usable)
    # A column of measurements or ids may hold a class's name by chance.
    strangers = len(unknown) if truth.normal_class is None else np.sum(truth.normal_class[usable] < 0)
    by_chance = truth.labels is not None and 2 * strangers > rows and looks_continuous(texts, len(grid))
    if len(unknown) == rows or by_chance:
        row = unknown[0] if unknown else int(np.argmax(truth.labels == ANOMALY))
        place, text = grid.place(row, column), quoted(texts[codes[row]])
        grid.notices.append(f"the labels are not used, since at {place} {text} is not {scheme.title}")
        return scheme.no_labels
    if unknown:
        cells = listed(f"row {n + 1} (line {grid.lines[n]}, {quoted(texts[codes[n]])})" for n in unknown)
        grid.notices.append(f"{scheme.left_out}: {cells}")
    grid.notices += assumptions
    return truth[usable]
