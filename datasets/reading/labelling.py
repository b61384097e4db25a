"""The class and the group of each row, and the labels that cannot be trained on."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from ...common.arrays import Bools, Floats, Ints
from ...common.errors import InputError
from ...common.limits import MIN_CLASSES
from ...common.text import counted, listed, quoted
from ..labels import Labels, find_class, find_gaps, look_alikes, looks_continuous, make_labels, number_groups
from ..table import UNLABELLED
from .columns import FEWEST_COUNTED_ROWS, not_a_label
from .faults import complete_rows, refuse_words
from .grid import CellGrid


class Rows(NamedTuple):
    """Which of a file's rows are used, the label's column, and the classes and groups of those rows."""

    usable: Bools
    target: int | None
    labels: Labels | None = None
    groups: Ints | None = None


def find_rows(grid: CellGrid, values: Mapping[int, Floats], target: int | None) -> Rows:
    group = grid.group
    cells = {index: grid.texts(index) for index in (target, group) if index is not None}
    if target is not None and looks_continuous(cells[target][0], len(grid)):
        raise not_a_label(grid, target)
    refuse_words(grid, values)
    gaps = {index: find_gaps(texts)[codes] for index, (texts, codes) in cells.items()}
    usable = complete_rows(grid, values, gaps)
    groups = None if group is None else number_groups(cells[group][0], cells[group][1][usable])
    if target is None:
        return Rows(usable, None, None, groups)
    labels = make_labels(cells[target][0], cells[target][1][usable])
    for alike in look_alikes(labels.classes):
        found = f"the labels {_locate(grid, labels, usable, alike)}"
        raise InputError(f"{found} differ only in letter case or spaces. Spell one class in one way")
    grid.notices += labels.notices
    return Rows(usable, target, labels, groups)


def _locate(grid: CellGrid, labels: Labels, usable: Bools, indices: Iterable[int]) -> str:
    """Returns the names of these classes, each with the line of its first row."""
    firsts = ((labels.classes[n], np.flatnonzero(usable)[np.argmax(labels.indices == n)]) for n in indices)
    return listed(f"{quoted(name)} (line {grid.lines[row]})" for name, row in firsts)


def check_trainable(grid: CellGrid, target: int, rows: Rows, values: Mapping[int, Floats]) -> None:
    labels = rows.labels
    assert labels is not None
    # A class of one row cannot be learned, and is nearly always a slip, a footer or a header.
    lone = np.flatnonzero(np.bincount(labels.indices) == 1).tolist()
    loss = "" if rows.usable.all() else _lost_classes(grid, target, rows.usable, values)
    one_class = len(labels.classes) < MIN_CLASSES
    if loss and (lone or one_class):
        raise InputError(loss)
    if one_class:
        raise InputError(
            f"the label, {grid.title(target)}, has only one class, {quoted(labels.classes[0])}, and training "
            "needs two or more. If another column holds the classes, name it with --label"
        )
    if lone:
        advice = "Correct or delete such rows, or name another column with --label"
        if not grid.named and labels.indices[0] in lone:
            advice += f". If line {grid.lines[0]} names the columns, pass --header"
        found = f"in {grid.title(target)}, a class of only one row is too small to split"
        raise InputError(f"{found}: {_locate(grid, labels, rows.usable, lone)}. {advice}")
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
    assert rows.labels and rows.target is not None
    partners, total = {}, rows.labels.indices.astype(np.float64)
    for step in (-1, 1) if rows.target in grid.spellings and len(total) >= FEWEST_COUNTED_ROWS else ():
        for index in takewhile(values.__contains__, count(rows.target + step, step)):
            column = values[index][rows.usable]
            if not np.isin(column, (0, 1)).all() or (total + column).max() > 1:
                break
            partners[index], total = "the other classes of a one-hot label", total + column
    constant = {index: "constant" for index in values if np.ptp(values[index][rows.usable]) == 0}
    return (partners if total.all() else {}) | constant


def known_labels(grid: CellGrid, column: int, classes: Sequence[str], usable: Bools) -> Ints | None:
    """Returns an index into `classes` or `UNLABELLED` for each row, or None if no row has a class."""
    texts, codes = grid.texts(column)
    found = [find_class(text.strip(), classes) for text in texts]
    indices = np.array([UNLABELLED if index is None else index for index in found], dtype=np.int64)[codes]
    unknown = np.flatnonzero(usable & (indices == UNLABELLED)).tolist()
    if not unknown:
        return indices[usable]
    known = f"the model's classes ({listed(map(quoted, classes))})"
    # A column of measurements or ids may hold a class's name by chance.
    if len(unknown) == np.count_nonzero(usable) or (
        2 * len(unknown) > np.count_nonzero(usable) and looks_continuous(texts, len(grid))
    ):
        place, text = grid.place(unknown[0], column), texts[codes[unknown[0]]]
        grid.notices.append(f"the labels are not used, since at {place} {quoted(text)} is not one of {known}")
        return None
    rows = listed(f"row {row + 1} (line {grid.lines[row]}, {quoted(texts[codes[row]])})" for row in unknown)
    grid.notices.append(f"left out of the accuracy, as none of {known}: {rows}")
    return indices[usable]
