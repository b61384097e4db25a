"""What confusion matrices show beyond luck, so that a few rows never support a strong claim."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ....common.arrays import Floats, Ints
from ....train.tasks.metrics import Metrics, of_kind
from ...store.records import PartMetrics
from ..judging import SURE, SURE_AFTER_CHOOSING

_RARE = 0.5  # a class is rare below this part of an even share of the rows


def pooled(metrics: PartMetrics, *parts: str) -> Ints:
    """Returns the confusion matrix over the parts named, or over all if none is. It has no unknown row."""
    return _summed({part: one.confusion for part, one in of_kind(Metrics, metrics).items()}, parts)


def pooled_unknown(metrics: PartMetrics, *parts: str) -> Ints:
    """Returns the rows of each true class that were unknown, over the same parts."""
    return _summed({part: one.unknown for part, one in of_kind(Metrics, metrics).items()}, parts)


def _summed(counts: Mapping[str, ArrayLike], parts: tuple[str, ...]) -> Ints:
    return np.sum([np.array(one) * (part in parts or not parts) for part, one in counts.items()], axis=0)


def rare(counts: Ints) -> np.ndarray:
    return (counts > 0) & (counts < _RARE * counts.sum() / np.count_nonzero(counts))


def mean_recall(confusion: Ints) -> float:
    counts = confusion.sum(axis=1)
    return float(np.mean(np.diag(confusion)[counts > 0] / counts[counts > 0])) if counts.any() else 0.0


def _recall_estimates(confusion: Ints) -> tuple[Floats, Floats]:
    """Returns each class's recall and variance. Two more hits and misses steady small counts (Agresti)."""
    counts = confusion.sum(axis=1) + 4
    recalls = (np.diag(confusion) + 2) / counts
    return recalls, recalls * (1 - recalls) / counts


def recall_bound(confusion: Ints) -> Floats:
    """Returns, for each class, a recall that it is unlikely to pass."""
    recalls, variances = _recall_estimates(confusion)
    return recalls + np.sqrt(variances)


def _lead_over_luck(confusion: Ints) -> float:
    """Returns by how many standard deviations the hits exceed those of the same answers shuffled."""
    rows = int(confusion.sum())
    if rows < 2:
        return 0.0
    true, given = confusion.sum(axis=1) / rows, confusion.sum(axis=0) / rows
    luck = true @ given
    variance = (luck + luck**2 - (true * given) @ (true + given)) / (rows - 1)
    return float((confusion.trace() / rows - luck) / np.sqrt(variance)) if variance > 1e-15 else 0.0


def beats_guessing(metrics: PartMetrics, imported: bool) -> bool:
    unfitted = pooled(metrics) if imported else pooled(metrics, "validation", "test")
    return _lead_over_luck(pooled(metrics, "test")) > SURE or _lead_over_luck(unfitted) > SURE_AFTER_CHOOSING


def surely_poor(metrics: PartMetrics) -> bool:
    """Returns whether there are rows enough to show a mean recall nearer to chance than to perfect."""
    present = pooled(metrics).sum(axis=1) > 0
    for parts in (["test"], ["validation", "test"], []):
        recalls, variances = (values[present] for values in _recall_estimates(pooled(metrics, *parts)))
        if recalls.sum() + SURE * np.sqrt(variances.sum()) < (1 + present.sum()) / 2:
            return True
    return False
