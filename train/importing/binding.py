"""Joining an imported model to the user's table: names, classes, scaling, and a check that they agree."""

import re
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from ...common.arrays import Floats, Ints
from ...common.errors import InputError
from ...common.names import called, find_names
from ...common.notices import Notice, warning
from ...common.text import counted, listed, quoted
from ...datasets.labels import find_class, positive_is_first, sort_classes, spell
from ...datasets.split import Split, split_rows
from ...datasets.strays import clamp_strays
from ...datasets.table import Table, default_names
from ..model import DenseLayer, FloatModel, RbfLayer
from ..notices import is_near
from ..options import Ranges
from ..scaling import Scaling

_CLEARLY_BETTER = 0.1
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
) -> Binding:
    """Give `model` the table's feature names, by order, and the table's spelling of its classes.

    With `standardize`, the model is taken to expect each feature at mean 0 and deviation 1, and that
    scaling is fitted on the rows outside the test part. Stray cells outside `ranges` are clamped first.
    """
    if len(table.features) != len(model.features):
        needed = counted(len(model.features), "feature")
        raise InputError(f"the model takes {needed}, but the table has {len(table.features)}")
    table, by_position = _agree_on_features(model, table)
    names, notices = _name_classes(model.classes, table)
    notices += by_position
    classes = sort_classes(names)
    if positive is None and table.labels is not None and set(table.classes) == set(classes):
        classes = table.classes  # Its positive class may have been chosen already.
    if positive is not None and positive_is_first(classes, spell(positive)):
        classes = classes[::-1]
    model = _reorder(msgspec.structs.replace(model, features=table.features, classes=names), classes)
    if table.labels is not None:
        lookup = np.array([classes.index(name) for name in table.classes], dtype=np.int64)
        table = replace(table, labels=lookup[table.labels])
    table = replace(table, classes=classes)
    split = split_rows(table, seed)
    # Without labels, the model's own show whether far values mark a class.
    marked = (
        table
        if table.labels is not None or standardize
        else replace(table, labels=model.predict(table.values))
    )
    clamped = clamp_strays(marked, split.fitting, ranges)
    table = replace(table, values=clamped.table.values)
    notices += clamped.notices
    scaled = _standardized(model, table.values[split.fitting])
    model, other = (scaled, model) if standardize else (model, scaled)
    if table.labels is not None:
        rows = np.random.default_rng(seed).permutation(split.fitting)[:_MEASURED_ROWS]
        notices += _warnings(model, other, table.values[rows], table.labels[rows], standardize)
    return Binding(model, table, split, tuple(notices))


def is_one_sided(binding: Binding) -> bool:
    """Whether a lone score has one sign in every row though the labels, if any, are not all of that class.

    A logit takes both signs, while most quantities that a regressor predicts do not.
    """
    labels = binding.table.labels
    rows = binding.split.fitting[:: len(binding.split.fitting) // _MEASURED_ROWS + 1]
    signs = binding.model.scores(binding.table.values[rows]) >= 0
    explained = labels is not None and (labels[rows] == signs[0, 0]).all()
    return signs.shape[1] == 1 and not explained and bool((signs == signs[0]).all())


def feature_places(model: FloatModel, table: Table) -> dict[str, int]:
    """Which of the table's features each of the model's is by name, or nothing unless all are there."""
    if not table.named or model.features == default_names(len(model.features)):
        return {}
    order = find_names(table.features, model.features) or find_names(_as_exported(table), model.features)
    return dict(zip(model.features, order or (), strict=False))


def _as_exported(table: Table) -> list[str]:
    """Exporters turn the column `mass (g)` into the input `mass__g_`."""
    return [re.sub(r"\W", "_", name) for name in table.features]


def _agree_on_features(model: FloatModel, table: Table) -> tuple[Table, list[Notice]]:
    """A model that has its own names, from a data frame or its inputs, is matched by them."""
    if model.features == default_names(len(model.features)) or model.features == table.features:
        return table, []
    if not table.named:
        renamed = dict(zip(table.features, model.features, strict=True))
        columns = tuple(renamed.get(name, name) for name in table.columns)
        return replace(table, features=model.features, columns=columns, named=True), []
    if order := list(feature_places(model, table).values()):
        features = tuple(table.features[index] for index in order)
        return replace(table, features=features, values=table.values[:, order]), []
    mismatch = (
        f"the model's features are {listed(map(quoted, model.features), 20)}, "
        f"but the table's are {listed(map(quoted, table.features), 20)}"
    )
    if any(called([*table.features, *_as_exported(table)], name) for name in model.features):
        raise InputError(f"{mismatch}. Name the columns as the model does")
    text = f"{mismatch}, so they are matched by position. Name the columns alike to be sure"
    return table, [warning("by-position", text)]


def _name_classes(own: tuple[str, ...], table: Table) -> tuple[tuple[str, ...], list[Notice]]:
    """What to call each of the model's classes."""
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
    if len(classes) == 2:
        last = DenseLayer(-last.weights, -last.bias)
        if model.threshold is not None:
            mirrored = 1 - model.threshold if model.head == "sigmoid" else -model.threshold
            model = msgspec.structs.replace(model, threshold=mirrored)
    else:
        order = [model.classes.index(name) for name in classes]
        last = DenseLayer(last.weights[order], last.bias[order])
    return msgspec.structs.replace(model, classes=classes, layers=(*model.layers[:-1], last))


def _standardized(model: FloatModel, rows: Floats) -> FloatModel:
    scaling, first = Scaling.fit(rows), model.layers[0]
    if isinstance(first, RbfLayer):
        gain = np.where(scaling.gain == 0, 1.0, scaling.gain)
        first = RbfLayer(first.centres / gain + scaling.mean, first.gamma * gain**2)
    else:
        first = scaling.fold(first)
    return msgspec.structs.replace(model, layers=(first, *model.layers[1:]))


def _mean_recall(labels: Ints, predicted: Ints) -> float:
    """Accuracy with every class weighted alike, so that always naming the commonest scores as chance."""
    return float(np.mean([np.mean(predicted[labels == label] == label) for label in np.unique(labels)]))


def _warnings(
    model: FloatModel, other: FloatModel, rows: Floats, labels: Ints, standardize: bool
) -> list[Notice]:
    """`other` is the model with the opposite choice of `standardize`."""
    predicted, alternative = model.predict(rows), other.predict(rows)
    recall, chance = _mean_recall(labels, predicted), 1 / len(model.classes)
    accuracy = np.mean(predicted == labels)
    near_chance = is_near(recall, chance)
    switch = "Without --standardize" if standardize else "With --standardize"
    better = _mean_recall(labels, alternative) > recall + _CLEARLY_BETTER
    remedy = f"{switch} it gets {np.mean(alternative == labels):.1%}"
    score = f"it gets {accuracy:.1%} of the training and validation rows right"
    if better:
        doubt = "is near chance or below it" if near_chance else "may expect other scaling"
        return [warning("scaling", f"the model {doubt}: {score}. {remedy}")]
    text = (
        f"the model is near chance or below it: {score}. Check the order of the columns, which label is "
        "which class, and whether it was trained on scaled values (--standardize)"
    )
    return [warning("near-chance", text)] if near_chance else []
