"""A FloatModel from weights that were trained elsewhere, and what every importer needs to make one."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...common.arrays import Floats
from ...common.errors import InputError
from ...common.limits import MAX_CLASSES, MAX_COLUMNS, MAX_MODEL_BYTES, check_limit, check_weights
from ...datasets.labels import spell
from ...datasets.table import default_names
from ..model import DenseLayer, FloatModel, Layer
from ..tasks import Classification, Task
from ..tasks.losses import Head
from .origin import ImportedModel, Origin

_TIE_BREAK = 2.0**-60
SEVERAL_LABELS = "gives several labels for a row, and a circuit gives one"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Checks the size of a model's file, and names the file in every error."""
    try:
        check_limit("bytes for a model", path.stat().st_size, MAX_MODEL_BYTES)
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error


def task_for(scores: int) -> Task:
    """Returns the task of a model with this many scores. Other tools give two classes one score or two."""
    return Classification(max(scores, 2))


def make_model(
    layers: Sequence[Layer],
    head: Head | None,
    features: Iterable[object] | None,
    classes: Iterable[object] | None,
    *,
    threshold: float | None = None,
    origin: Origin | None = None,
) -> FloatModel:
    """Returns a model of `layers`, in which two scores become one. Without `head`, the scores are logits."""
    last, task = layers[-1], task_for(layers[-1].shape[0])
    check_limit("features", layers[0].shape[1], MAX_COLUMNS)
    check_limit("classes", task.classes, MAX_CLASSES)
    check_weights(sum(layer.shape[0] * layer.shape[1] for layer in layers))
    if last.shape[0] > task.scores and isinstance(last, DenseLayer):
        # Margins come as (-m, m), and a softmax of two is the sigmoid of their difference.
        difference = np.array([[-1.0, 1.0]]) * (0.5 if head == "margin" else 1.0)
        last = favour_first(DenseLayer(difference @ last.weights, difference @ last.bias))
        head = "sigmoid" if head == "softmax" else head
    model = ImportedModel(
        features=default_names(layers[0].shape[1]) if features is None else tuple(map(str, features)),
        classes=tuple(map(spell, range(task.classes) if classes is None else classes)),
        layers=(*layers[:-1], last),
        head=head or task.head,
        threshold=threshold,
    )
    vars(model)["origin"] = (origin or Origin())._replace(named=features is not None)
    return model


def favour_first(layer: DenseLayer) -> DenseLayer:
    """Returns `layer`, changed so that a lone score of exactly 0 gives the first class, as in other tools.

    Such ties are common only without a bias, where they arise whenever every neuron is off.
    """
    if len(layer.bias) == 1 and layer.bias[0] == 0:
        return DenseLayer(layer.weights, np.array([-_TIE_BREAK]))
    return layer


def after_affine(layer: DenseLayer, matrix: Floats, offset: Floats) -> DenseLayer:
    """Returns the layer that does to `x` what `layer` does to `matrix @ x + offset`."""
    return type(layer)(layer.weights @ matrix, layer.weights @ offset + layer.bias, layer.relu)


def from_arrays(
    weights: Sequence[ArrayLike],
    biases: Sequence[ArrayLike],
    *,
    head: Head | None = None,
    features: Sequence[str] | None = None,
    classes: Sequence[object] | None = None,
    mean: ArrayLike = 0.0,
    deviation: ArrayLike = 1.0,
) -> FloatModel:
    """Returns a dense network with a ReLU after every layer but the last.

    Each of `weights` has shape (outputs, inputs), as in PyTorch; transpose those of Keras. The network
    is given `(x - mean) / deviation`. Its scores are logits, or SVM margins with `head="margin"`.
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
    return make_model(layers, head, features, classes)
