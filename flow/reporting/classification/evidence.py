"""What confusion matrices show beyond luck, so that a few rows never support a strong claim."""

import numpy as np

from ....common.arrays import Floats, Ints
from ...store.records import PartMetrics

SURE = 2.33  # standard deviations that luck passes once in a hundred times
_SURE_AFTER_CHOOSING = 3.1  # once in a thousand, for rows that helped to choose the model and so flatter it
_RARE = 0.5  # a class is rare below this part of an even share of the rows


def pooled(metrics: PartMetrics, *parts: str) -> Ints:
    """Returns the confusion matrix over the parts named, or over all if none is."""
    matrices = {part: np.array(one.confusion) for part, one in metrics.items()}
    return np.sum([matrix * (part in parts or not parts) for part, matrix in matrices.items()], axis=0)


def rare(counts: Ints) -> np.ndarray:
    return (counts > 0) & (counts < _RARE * counts.sum() / np.count_nonzero(counts))


def mean_recall(confusion: Ints) -> float:
    counts = confusion.sum(axis=1)
    return float(np.mean(np.diag(confusion)[counts > 0] / counts[counts > 0]))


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
    return _lead_over_luck(pooled(metrics, "test")) > SURE or _lead_over_luck(unfitted) > _SURE_AFTER_CHOOSING


def surely_poor(metrics: PartMetrics) -> bool:
    """Returns whether there are rows enough to show a mean recall nearer to chance than to perfect."""
    present = pooled(metrics).sum(axis=1) > 0
    for parts in (["test"], ["validation", "test"], []):
        recalls, variances = (values[present] for values in _recall_estimates(pooled(metrics, *parts)))
        if recalls.sum() + SURE * np.sqrt(variances.sum()) < (1 + present.sum()) / 2:
            return True
    return False
