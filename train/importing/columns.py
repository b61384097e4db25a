"""Finding an imported model's features among a table's columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from ...common.errors import InputError
from ...common.names import called, find_names
from ...common.notices import Notice, warning
from ...common.text import counted, listed, quoted
from ...datasets.table import Table
from ..model import DenseLayer, FloatModel, Layer, RbfLayer
from ..trees.layer import Tree, TreeLayer
from .origin import origin_of

_REWRITINGS = (("^", ""), (" ", "_"), (r"\W", "_"), (r"[\W_]", ""))
"""Rewritings of a name, mildest first: `mass (g)`, LightGBM's `mass_(g)`, ONNX's `mass__g_`, `massg`."""


def match_features(
    model: FloatModel, table: Table, *, follow_table: bool
) -> tuple[FloatModel, Table, list[Notice]]:
    """Returns `model` and `table` with their features in one order: the model's, unless `follow_table`.

    They are matched by name where both have names, and otherwise by position.
    """
    origin = origin_of(model)
    if len(table.features) < len(model.features):
        absent = {name for name in origin.spare if not called(table.features, name)}
        model = _with_features(model, [n for n, name in enumerate(model.features) if name not in absent])
    if len(table.features) != len(model.features):
        needed = counted(len(model.features), "feature")
        raise InputError(f"the model takes {needed}, but the table has {len(table.features)}")
    if not origin.named:
        return model, table, []
    if not table.named:
        renamed = dict(zip(table.features, model.features, strict=True))
        columns = tuple(renamed.get(name, name) for name in table.columns)
        return model, replace(table, features=model.features, columns=columns, named=True), []
    for each in _REWRITINGS:  # a library may have rewritten the names
        if order := find_names(_rewritten(table.features, each), _rewritten(model.features, each)):
            break
    else:
        return model, table, [_by_position(table.features, model.features)]
    if follow_table:
        return _with_features(model, np.argsort(order).tolist()), table, []
    features = tuple(table.features[index] for index in order)
    return model, replace(table, features=features, values=table.values[:, order]), []


def _rewritten(names: Sequence[str], rewriting: tuple[str, str]) -> list[str]:
    return [re.sub(*rewriting, name) for name in names]


def _by_position(columns: Sequence[str], features: Sequence[str]) -> Notice:
    """Returns a warning if one side's names only number the columns. Other names that differ are refused."""
    mismatch = (
        f"the model's features are {listed(map(quoted, features), 20)}, "
        f"but the table's are {listed(map(quoted, columns), 20)}"
    )
    ours, theirs = (_rewritten(names, _REWRITINGS[-1]) for names in (columns, features))
    if any(called(ours, name) for name in theirs) or not (_are_numbered(ours) or _are_numbered(theirs)):
        raise InputError(
            f"{mismatch}. Name the columns as the model does, or delete the header line to match them by "
            "position"
        )
    return warning("by-position", f"{mismatch}, so they are matched by position")


def _are_numbered(names: Sequence[str]) -> bool:
    """Returns whether `names` are like `f0, f1, f2` or `input1, input2`."""
    stem = names[0].rstrip("0123456789")
    return any(list(names) == [f"{stem}{first + n}" for n in range(len(names))] for first in (0, 1))


def _with_features(model: FloatModel, order: list[int]) -> FloatModel:
    """Returns the model that takes the features at `order`, which are all that it reads."""
    if order == list(range(len(model.features))):
        return model
    first: Layer = model.layers[0]
    if isinstance(first, DenseLayer):
        first = type(first)(first.weights[:, order], first.bias, first.relu)
    elif isinstance(first, RbfLayer):
        first = RbfLayer(first.centres[:, order], first.gamma[order])
    else:
        assert isinstance(first, TreeLayer)
        places = {old: new for new, old in enumerate(order)}
        trees = (
            Tree(tuple(s._replace(feature=places[s.feature]) for s in tree.splits), tree.leaves, tree.outputs)
            for tree in first.trees
        )
        first = TreeLayer(len(order), first.outputs, tuple(trees))
    features = tuple(model.features[index] for index in order)
    return msgspec.structs.replace(model, features=features, layers=(first, *model.layers[1:]))
