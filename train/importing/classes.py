"""Matching an imported classifier's classes to a table's labels."""

from dataclasses import replace

import msgspec
import numpy as np

from ...common.errors import InputError
from ...common.notices import Notice, warning
from ...common.text import listed, quoted
from ...datasets.labels.classes import find_class, positive_is_first, sort_classes, spell
from ...datasets.table import Table
from ..model import DenseLayer, FloatModel


def match_classes(
    model: FloatModel, table: Table, positive: object
) -> tuple[FloatModel, Table, list[Notice]]:
    """Returns `model` and `table` with one order of classes, in the table's spelling."""
    names, notices = _name_classes(model.classes, table)
    classes = sort_classes(names)
    if positive is None and table.labels is not None and set(table.classes) == set(classes):
        classes = table.classes  # Its positive class may have been chosen already.
    if positive is not None and positive_is_first(classes, spell(positive)):
        classes = classes[::-1]
    model = _reorder(msgspec.structs.replace(model, classes=names), classes)
    if table.labels is not None:
        lookup = np.array([classes.index(name) for name in table.classes], dtype=np.int64)
        table = replace(table, labels=lookup[table.labels])
    return model, replace(table, classes=classes), notices


def _name_classes(own: tuple[str, ...], table: Table) -> tuple[tuple[str, ...], list[Notice]]:
    """Returns the table's name for each of the model's classes, and a warning if matched by order."""
    if table.labels is None:
        return own, []
    found = {find_class(name, own): name for name in table.classes}
    if None not in found and len(found) == len(table.classes):
        return tuple(found.get(index, name) for index, name in enumerate(own)), []
    names = sort_classes(table.classes)
    numbers = tuple(map(str, range(len(own))))
    if len(names) != len(own) or numbers not in (own, names):
        raise InputError(
            f"the model's {len(own)} classes are {listed(map(quoted, own))}, but the table's labels are "
            f"{listed(map(quoted, names))}. Spell them as the model does, or leave them out with --ignore"
        )
    pairs = listed(f"{quoted(old)} as {quoted(new)}" for old, new in zip(own, names, strict=True))
    return names, [warning("by-order", f"matched the model's classes to the labels in sorted order: {pairs}")]


def _reorder(model: FloatModel, classes: tuple[str, ...]) -> FloatModel:
    if classes == model.classes:
        return model
    last = model.layers[-1]
    assert isinstance(last, DenseLayer)
    if model.task.binary:
        last = DenseLayer(-last.weights, -last.bias)
        if model.threshold is not None:
            mirrored = 1 - model.threshold if model.head == "sigmoid" else -model.threshold
            model = msgspec.structs.replace(model, threshold=mirrored)
    else:
        order = [model.classes.index(name) for name in classes]
        last = DenseLayer(last.weights[order], last.bias[order])
    return msgspec.structs.replace(model, classes=classes, layers=(*model.layers[:-1], last))
