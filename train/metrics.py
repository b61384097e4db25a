"""How well predicted classes match the true ones."""

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Floats, Ints
from ..common.errors import InputError
from ..datasets.split import Split
from ..datasets.table import Table
from .model import FloatModel
from .task import Head, softmax


class Metrics(msgspec.Struct, frozen=True):
    """Precision, recall and F1 are the second class's when there are two classes. With more, they are plain
    means over the classes that occur or are predicted. A ratio with nothing to divide by is 0.
    """

    accuracy: float
    precision: float
    recall: float
    f1: float
    confusion: tuple[tuple[int, ...], ...]
    """Indexed by true class, then predicted class."""
    auc: float | None = None
    """The area under the ROC curve; of many classes, the mean of each against the rest. None without scores,
    or with rows of one class only."""
    recalls: tuple[float | None, ...] = ()
    """Each class's, from `confusion`. None for a class with no rows."""

    def __post_init__(self) -> None:
        recalls = tuple(row[n] / sum(row) if any(row) else None for n, row in enumerate(self.confusion))
        msgspec.structs.force_setattr(self, "recalls", recalls)

    @property
    def rows(self) -> int:
        return sum(map(sum, self.confusion))


def measure(
    true: ArrayLike, predicted: ArrayLike, n_classes: int, scores: ArrayLike | None = None
) -> Metrics:
    """Compare class indices. With no rows every figure is 0, and so is `Metrics.rows`.

    `scores` rank the rows for `auc`: a column for each class, or of two classes one for the second.
    """
    actual, guessed = np.asarray(true, dtype=np.int64), np.asarray(predicted, dtype=np.int64)
    if actual.ndim != 1 or actual.shape != guessed.shape:
        raise InputError(f"true classes of shape {actual.shape} do not match predictions of {guessed.shape}")
    if any(((indices < 0) | (indices >= n_classes)).any() for indices in (actual, guessed)):
        raise InputError(f"class indices must be from 0 to {n_classes - 1}")
    confusion = np.bincount(actual * n_classes + guessed, minlength=n_classes**2).reshape(n_classes, -1)
    right, occurring, called = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    counted = np.array([False, True]) if n_classes == 2 else occurring + called > 0

    def mean_ratio(top: Ints, bottom: Ints) -> float:
        return float((top / np.maximum(bottom, 1))[counted].sum() / max(counted.sum(), 1))

    return Metrics(
        accuracy=float(right.sum() / max(len(actual), 1)),
        precision=mean_ratio(right, called),
        recall=mean_ratio(right, occurring),
        f1=mean_ratio(2 * right, occurring + called),
        confusion=tuple(map(tuple, confusion.tolist())),
        auc=None if scores is None else _auc(actual, np.asarray(scores, dtype=np.float64), n_classes),
    )


def roc_points(positive: np.ndarray, scores: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates, from (0, 0), as the threshold falls past each distinct score."""
    distinct, ranks = np.unique(-scores, return_inverse=True)
    false, true = (
        np.cumsum(np.bincount(ranks[rows] + 1, minlength=len(distinct) + 1)) / max(int(rows.sum()), 1)
        for rows in (~positive, positive)
    )
    return false, true


def _auc(labels: Ints, scores: Floats, n_classes: int) -> float | None:
    columns = scores[:, None] if scores.ndim == 1 else scores
    if columns.shape not in [(len(labels), n_classes), *([(len(labels), 1)] if n_classes == 2 else [])]:
        raise InputError(
            f"scores of shape {scores.shape} do not suit {len(labels)} rows of {n_classes} classes"
        )
    if len(present := np.unique(labels)) < 2:
        return None
    ranked = {1: columns[:, -1]} if n_classes == 2 else {label: columns[:, label] for label in present}
    curves = (roc_points(labels == label, column) for label, column in ranked.items())
    return float(np.mean([np.diff(false) @ (true[1:] + true[:-1]) / 2 for false, true in curves]))


def ranking(head: Head, values: Floats) -> Floats | None:
    """A model's scores, or a circuit's values beside the label, as `measure` takes them."""
    if not values.shape[1]:
        return None
    # A logit ranks rows only once the other classes' are taken into account.
    return softmax(values) if head == "softmax" else values


def measure_parts(
    table: Table, split: Split, predicted: Ints, scores: Floats | None = None
) -> dict[str, Metrics]:
    """By each part's name. Empty without labels; a part with no rows is left out."""
    if table.labels is None:
        return {}
    return {
        part: measure(
            table.labels[rows], predicted[rows], len(table.classes), None if scores is None else scores[rows]
        )
        for part, rows in vars(split).items()
        if len(rows)
    }


def measure_model(model: FloatModel, table: Table, split: Split) -> dict[str, Metrics]:
    scores = model.scores(table.values)
    return measure_parts(table, split, model.decide(scores), ranking(model.head, scores))
