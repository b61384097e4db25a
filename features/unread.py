"""Trains a model without the features that only the check for unknown input reads, and then adds them."""

from dataclasses import replace

import msgspec
import numpy as np

from ..train.model import DenseLayer, FloatModel, RbfLayer
from ..train.trees.layer import TreeLayer
from .examples import Copies, Examples


def without_unread(examples: Examples) -> Examples:
    """Returns the examples as they would be with no check, so that it changes nothing in a trained model."""
    if not examples.unread:
        return examples
    read, table, copies = slice(-examples.unread), examples.table, examples.copies
    return replace(
        examples,
        front=msgspec.structs.replace(examples.front, features=examples.front.features[read]),
        table=replace(table, features=table.features[read], values=table.values[:, read].copy()),
        copies=Copies(copies.values[:, read], copies.rows),
        changed={name: values[:, read] for name, values in examples.changed.items()},
        unread=0,
    )


def with_unread(model: FloatModel, features: tuple[str, ...]) -> FloatModel:
    """Returns the model for all `features`, which begin with its own. It gives the others no weight."""
    if not (more := len(features) - len(model.features)):
        return model

    def padded(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros((*values.shape[:-1], more))], axis=-1)

    first = model.layers[0]
    if isinstance(first, TreeLayer):
        first = msgspec.structs.replace(first, inputs=len(features))
    elif isinstance(first, RbfLayer):
        first = RbfLayer(padded(first.centres), padded(first.gamma))
    else:
        assert isinstance(first, DenseLayer)  # a detector has no unread features
        first = type(first)(padded(first.weights), first.bias, first.relu)
    return msgspec.structs.replace(model, features=features, layers=(first, *model.layers[1:]))
