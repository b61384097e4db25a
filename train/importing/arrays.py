"""A FloatModel from the weights of a dense network."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...common.errors import InputError
from ...datasets.table import TaskName
from ..model import DenseLayer, FloatModel
from ..tasks.losses import Head
from .origin import Origin
from .task_choice import with_task
from .weights import after_affine, make_model


def from_arrays(
    weights: Sequence[ArrayLike],
    biases: Sequence[ArrayLike],
    *,
    head: Head | None = None,
    features: Sequence[str] | None = None,
    classes: Sequence[object] | None = None,
    mean: ArrayLike = 0.0,
    deviation: ArrayLike = 1.0,
    task: TaskName | None = None,
) -> FloatModel:
    """Returns a dense network with a ReLU after every layer but the last.

    Each of `weights` has shape (outputs, inputs), as in PyTorch; transpose those of Keras. The network
    is given `(x - mean) / deviation`. Its scores are logits, or SVM margins with `head="margin"`. With
    `task="regression"`, its one output is a quantity.
    """
    if len(weights) == 0 or len(weights) != len(biases):
        raise InputError(f"each layer needs weights and biases, but got {len(weights)} and {len(biases)}")
    layers = []
    for number, (matrix, bias) in enumerate(zip(weights, biases, strict=True), 1):
        try:
            layers.append(DenseLayer(np.asarray(matrix), np.ravel(bias), relu=number < len(weights)))
        except (TypeError, ValueError) as error:
            raise InputError(f"layer {number}: {error}; weights have shape (outputs, inputs)") from error
    width = layers[0].shape[1]
    try:
        middle, spread = (np.broadcast_to(np.asarray(each, np.float64), width) for each in (mean, deviation))
    except (TypeError, ValueError) as error:
        raise InputError(f"mean and deviation each need one number, or {width}") from error
    if not (spread > 0).all():
        raise InputError(f"every deviation must be above 0, not {spread.tolist()}")
    layers[0] = after_affine(layers[0], np.diag(1 / spread), -middle / spread)
    is_bare = head is None and classes is None and task != "classification"
    origin = Origin(bare_outputs=len(layers[-1].bias) if is_bare else 0)
    return with_task(make_model(layers, head, features, classes, origin=origin), task)
