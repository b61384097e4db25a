"""A FloatModel from weights that were trained elsewhere, and what every importer needs to make one."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from ...common.limits import MAX_CLASSES, MAX_COLUMNS, MAX_MODEL_BYTES, check_limit, check_weights
from ...datasets.labels.classes import spell
from ...datasets.table import default_names
from ..model import DenseLayer, FloatModel, Layer
from ..tasks import Classification, Task
from ..tasks.losses import Head
from .origin import ImportedModel, Origin

TIE_BREAK = 2.0**-60
SEVERAL_LABELS = "gives several labels for a row, and a circuit gives one"
SEVERAL_TARGETS = "predicts several targets, and a circuit gives one value. Fit a model for each target"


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


def refuse_link(subject: str, link: str, remedy: str) -> NoReturn:
    """Refuses a regressor whose value is not its raw score, but the function `link` of that."""
    raise InputError(
        f"{subject} cannot be imported, since its value is {link} of its score, which a circuit does not "
        f"compute. {remedy}"
    )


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
    """Returns a model of `layers`, in which two classes' scores become one.

    Without `head`, the scores are logits. With the head `value`, the model is a regressor.
    """
    last, task = layers[-1], task_for(layers[-1].shape[0])
    check_limit("features", layers[0].shape[1], MAX_COLUMNS)
    check_weights(sum(layer.shape[0] * layer.shape[1] for layer in layers))
    if head == "value":
        if last.shape[0] > 1:
            raise InputError(f"the model has {last.shape[0]} outputs, so it {SEVERAL_TARGETS}")
        if classes is not None:
            raise InputError("a regressor has no classes")
        classes = ()
    check_limit("classes", task.classes, MAX_CLASSES)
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
        return DenseLayer(layer.weights, np.array([-TIE_BREAK]))
    return layer


def after_affine(layer: DenseLayer, matrix: Floats, offset: Floats) -> DenseLayer:
    """Returns the layer that does to `x` what `layer` does to `matrix @ x + offset`."""
    return type(layer)(layer.weights @ matrix, layer.weights @ offset + layer.bias, layer.relu)
