"""Finding a model's features among the columns of another file."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ...common.errors import InputError
from ...common.names import called, find_names
from ...common.text import counted, fold, listed, quoted
from ..labels.classes import find_class
from ..labels.truth import LabelScheme, TaskName
from .cell_text import is_gap, is_integer, is_label_name
from .columns import load_features
from .grid import CellGrid
from .header import is_comment
from .label_column import could_be_label

_MADE_UP_NAME = re.compile(r"x\d+")


class Expected(NamedTuple):
    """What is known of the table that a model was made from."""

    features: Sequence[str]
    classes: Sequence[str]
    label_name: str | None = None
    columns: Sequence[str] = ()
    named: bool = True
    task: TaskName = "classification"
    normal: Sequence[str] = ()

    @property
    def scheme(self) -> LabelScheme:
        return LabelScheme(self.classes, self.task, self.normal)


class Match(NamedTuple):
    features: tuple[int, ...]
    """The file's column for each of the model's features."""
    label: int | None


def match_columns(grid: CellGrid, expected: Expected) -> Match:
    """Returns the model's columns, by name where both sides have names and otherwise by position."""
    if not grid.named:
        return _by_position(grid, expected)
    found = {name: called(grid.names, name) for name in expected.features}
    for name, columns in found.items():
        # Of twins that the training table had too, the first kept the name.
        repeated = grid.layout.names.count(name) > 1 and f"{name}_2" not in expected.columns
        if len(columns) > 1 or repeated:
            twins = (index for index in grid.used if fold(grid.layout.names[index]) == fold(name))
            raise InputError(f"the feature {quoted(name)} could be {listed(map(grid.title, twins))}")
    missing = [name for name, columns in found.items() if not columns]
    features = find_names(grid.names, expected.features)
    # Made-up names count columns as the training file did, so a header's own `x1` may be another column.
    shifted = not expected.named and "x0" in map(fold, grid.names) and "x0" not in expected.features
    if features and not shifted:
        return Match(tuple(features), _label_by_name(grid, expected, features))
    if expected.named and (any(found.values()) or not _names_nothing(grid)):
        raise InputError(
            f"the model needs {listed(map(quoted, missing or expected.features))}, but the columns are "
            f"{listed((quoted(grid.names[index]) for index in grid.used), 20)}. Rename the columns, "
            "or delete the header line to match them by position"
        )
    match = _by_position(grid, expected)
    for name, column in zip(expected.features, match.features, strict=True):
        if found[name] not in ([], [column]) and not _MADE_UP_NAME.fullmatch(name):
            raise InputError(
                f"the columns are in another order than the model's, and {listed(map(quoted, missing))} "
                f"is not among them. Name them {listed(map(quoted, expected.features), 20)}"
            )
    pairs = zip(match.features, expected.features, strict=True)
    shown = listed(f"{quoted(grid.names[column])} as {quoted(name)}" for column, name in pairs)
    grid.notices.append(f"matched the columns by position: {shown}")
    return match


def _names_nothing(grid: CellGrid) -> bool:
    """Whether the header is pandas' 0, 1, 2, ..., or a comment that may only happen to fit the columns."""
    written = [name for name in grid.layout.names if name]
    numbered = len(written) > 1 and written[0] == "0" and all(map(is_integer, written[:-1]))
    return numbered or is_comment(grid.layout.header or [""])


def _holds_labels(grid: CellGrid, column: int, scheme: LabelScheme) -> bool:
    if scheme.task == "regression":
        return column in grid.spellings
    cells = [cell for cell in grid.head[column] if not is_gap(cell, among_numbers=False)]
    known = {cell for cell in set(cells) if find_class(cell, scheme.names) is not None}
    if scheme.task == "anomaly" and len(known) < len(set(cells)):  # anomalies go by any name
        name = grid.layout.names[column]
        return could_be_label(grid, column) and (bool(known) or is_label_name(name) or _are_few(cells))
    return sum(cell in known for cell in cells) >= 0.9 * len(cells)


def _label_by_name(grid: CellGrid, expected: Expected, features: Sequence[int]) -> int | None:
    spare = [index for index in grid.used if index not in features]
    named = [index for index in called(grid.names, expected.label_name or "") if index in spare]
    last = None if expected.named else grid.used[-1]
    likely = [index for index in spare if is_label_name(grid.names[index]) or index == last]
    if expected.task == "anomaly" and expected.label_name is None:  # its training table had no label to name
        likely += [index for index in spare[::-1] if not called(expected.columns, grid.names[index])]
    return next(chain(named, (each for each in likely if _holds_labels(grid, each, expected.scheme))), None)


def _by_position(grid: CellGrid, expected: Expected) -> Match:
    matches = _arrangements(grid, grid.used, expected)
    # The file may have an index or timestamps that the training table lacked. Any last column of numbers
    # passes for a target, so a regressor's match does not show that it has none.
    if not matches or (expected.task == "regression" and matches[0].label is not None):
        notices = list(grid.notices)
        reasons = load_features(grid, grid.used, ())[1]
        extra = [index for index, reason in reasons.items() if reason not in ("constant", "empty")]
        others = _arrangements(grid, [index for index in grid.used if index not in extra], expected)
        if not matches:
            notices.append(f"left out as row ids or timestamps: {listed(map(grid.title, extra))}")
        matches += [one for one in others if all(one.features != each.features for each in matches)]
        grid.notices[:] = notices
    if len(matches) == 1:
        return matches[0]
    names = listed(map(quoted, expected.features), 20)
    if matches:
        raise InputError(
            f"its columns can be matched to the model in two ways. Add a header that names {names}"
        )
    raise InputError(
        f"its {counted(len(grid.used), 'column')} cannot be matched to the model's "
        f"{counted(len(expected.features), 'feature')}. Give {names} in that order, with or without "
        "a column of labels, or name them in a header"
    )


def _arrangements(grid: CellGrid, columns: Sequence[int], expected: Expected) -> list[Match]:
    """Returns the ways in which `columns` may be the training table's, less its label or unused ones."""
    label = expected.label_name or ""
    known = set(expected.features) <= set(expected.columns)
    whole = list(dict.fromkeys([*(expected.columns if known else expected.features), label]))
    orders = [
        whole,
        [name for name in whole if name != label],
        [name for name in whole if name == label or name in expected.features],
        list(expected.features),
    ]
    matches = []
    for order in orders:
        if len(order) != len(columns):
            continue
        places = dict(zip(order, columns, strict=True))
        match = Match(tuple(places[name] for name in expected.features), places.get(label))
        fits = match.label is None or _holds_labels(grid, match.label, expected.scheme)
        # In a file as wide as the training table, strange labels do not put the features in doubt.
        if match not in matches and (fits or (order is whole and _has_few_values(grid, places[label]))):
            matches.append(match)
    return _most_plausible(grid, matches)


def _has_few_values(grid: CellGrid, column: int) -> bool:
    return column not in grid.spellings or _are_few(grid.head[column])


def _are_few(cells: Sequence[str]) -> bool:
    return len(set(cells)) <= len(cells) // 10


def _most_plausible(grid: CellGrid, matches: list[Match]) -> list[Match]:
    """Returns those matches, such as `features, label` and `id, features`, that the cells allow."""
    matches = [each for each in matches if all(index in grid.spellings for index in each.features)] or matches
    first = grid.head[grid.used[0]]
    if grid.used[0] in grid.spellings and not all(map(is_integer, first)):
        return [each for each in matches if grid.used[0] in each.features] or matches
    return matches
