"""Joining an imported model to the user's table: names, classes, scaling, and a check that they agree."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from ...common.arrays import Floats, Ints
from ...common.errors import InputError
from ...common.notices import Notice, warning
from ...common.text import listed, quoted
from ...datasets.labels import find_class, positive_is_first, sort_classes, spell
from ...datasets.outliers import clamp_outliers
from ...datasets.split import Split, split_rows
from ...datasets.table import Table
from ..model import DenseLayer, FloatModel
from ..options import Ranges
from ..scaling import Scaling
from ..tasks.class_notices import is_near
from .columns import match_features
from .origin import origin_of
from .trees.zeros import check_zeros

_CLEARLY_BETTER = 0.1  # in balanced accuracy
_MEASURED_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Binding:
    """A model and a table with the same features and classes."""

    model: FloatModel
    table: Table
    split: Split
    notices: tuple[Notice, ...]


def bind_model(
    model: FloatModel,
    table: Table,
    *,
    standardize: bool = False,
    positive: object = None,
    seed: int = 0,
    ranges: Ranges | None = None,
    follow_table: bool = False,
) -> Binding:
    """Gives `model` the table's feature names, and the table's spelling of its classes.

    With `standardize`, the model is taken to expect each feature at mean 0 and deviation 1, and that
    scaling is fitted on the rows outside the test part. Outliers outside `ranges` are clamped first.
    """
    routings = origin_of(model).routings
    unbound, table, by_position = match_features(model, table, follow_table=follow_table)
    names, notices = _name_classes(model.classes, table)
    notices += by_position
    classes = sort_classes(names)
    if positive is None and table.labels is not None and set(table.classes) == set(classes):
        classes = table.classes  # Its positive class may have been chosen already.
    if positive is not None and positive_is_first(classes, spell(positive)):
        classes = classes[::-1]
    model = _reorder(msgspec.structs.replace(unbound, features=table.features, classes=names), classes)
    if table.labels is not None:
        lookup = np.array([classes.index(name) for name in table.classes], dtype=np.int64)
        table = replace(table, labels=lookup[table.labels])
    table = replace(table, classes=classes)
    split = split_rows(table, seed)
    if routings and not standardize:
        check_zeros(unbound, routings, table.values[split.fitting])
    # Without labels, the model's predictions show whether far values mark a class.
    predicts = table.labels is None and not standardize
    marked = replace(table, labels=model.predict(table.values)) if predicts else table
    clamped = clamp_outliers(marked, split.fitting, ranges)
    table = replace(table, values=clamped.table.values)
    notices += clamped.notices
    scaling = Scaling.fit(table.values[split.fitting])
    if table.labels is not None:
        rows = np.random.default_rng(seed).permutation(split.fitting)[:_MEASURED_ROWS]
        plain = table.values[rows]
        scaled = scaling.apply(plain)
        given, other = (scaled, plain) if standardize else (plain, scaled)
        notices += _warnings(model, given, other, table.labels[rows], standardize)
    if standardize:
        model = msgspec.structs.replace(model, layers=(scaling.fold(model.layers[0]), *model.layers[1:]))
    return Binding(model, table, split, tuple(notices))


def is_one_sided(binding: Binding) -> bool:
    """Returns whether a lone score has one sign in every row, although the labels are not all that class.

    A logit takes both signs, while most quantities that a regressor predicts do not.
    """
    labels = binding.table.labels
    rows = binding.split.fitting[:: len(binding.split.fitting) // _MEASURED_ROWS + 1]
    signs = binding.model.scores(binding.table.values[rows]) >= 0
    explained = labels is not None and (labels[rows] == signs[0, 0]).all()
    return binding.model.task.binary and not explained and bool((signs == signs[0]).all())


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


def _mean_recall(labels: Ints, predicted: Ints) -> float:
    """Returns the balanced accuracy, by which always naming the commonest class is no better than chance."""
    return float(np.mean([np.mean(predicted[labels == label] == label) for label in np.unique(labels)]))


def _warnings(
    model: FloatModel, rows: Floats, other: Floats, labels: Ints, standardize: bool
) -> list[Notice]:
    """Returns a warning if the model is near chance, or better on `other`: `rows` scaled the other way."""
    predicted, alternative = model.predict(rows), model.predict(other)
    recall, chance = _mean_recall(labels, predicted), 1 / len(model.classes)
    near_chance = is_near(recall, chance)
    score = f"it gets {np.mean(predicted == labels):.1%} of the training and validation rows right"
    if _mean_recall(labels, alternative) > recall + _CLEARLY_BETTER:
        verdict = "is near chance or below it" if near_chance else "may expect other scaling"
        switch = "Without --standardize" if standardize else "With --standardize"
        remedy = f"{switch} it gets {np.mean(alternative == labels):.1%}"
        return [warning("scaling", f"the model {verdict}: {score}. {remedy}")]
    text = (
        f"the model is near chance or below it: {score}. Check the order of the columns, which label is "
        "which class, and whether it was trained on scaled values (--standardize)"
    )
    return [warning("near-chance", text)] if near_chance else []
