"""The flow as a scikit-learn outlier detector."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from ...common.arrays import Floats, Ints
from ...common.errors import InputError
from ...datasets.labels.truth import ANOMALY
from ...train.tasks import Detection
from .base import CircuitEstimator, constructor

_NOT_FOR_DETECTORS = ("gamma", "support_vectors", "trees", "depth", "shape", "pick")


class CircuitDetector(OutlierMixin, CircuitEstimator):
    """An outlier detector whose `predict` is the circuit's, bit for bit. It learns from normal rows alone.

    Its parameters are the fields of TrainOptions and QuantizeOptions that apply to anomaly detection.
    `false_alarms` sets the threshold. A circuit that gives only a label has no scores and no `offset_`.
    """

    __init__ = constructor(without=(*Detection.foreign_options, *_NOT_FOR_DETECTORS))

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learns what is normal from every row of `X`. `y` is ignored."""
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        return self._fit_table(self._table(rows, task="anomaly"))

    def predict(self, X: ArrayLike) -> Ints:
        """Returns -1 for each row that raises the alarm, and 1 for each normal one."""
        return np.where(self._outputs(X).labels == ANOMALY, -1, 1)

    def _gives_scores(self) -> bool:
        try:
            return not self._options()[1].label_only
        except (InputError, TypeError):  # `fit` will say what is wrong
            return False

    @available_if(_gives_scores)
    def score_samples(self, X: ArrayLike) -> Floats:
        """Returns the opposite of the circuit's score, so that a stranger row has less."""
        return 0.0 - self._outputs(X).values[:, 0]

    @available_if(_gives_scores)
    def decision_function(self, X: ArrayLike) -> Floats:
        """Returns `score_samples(X) - offset_`, which is negative exactly where the alarm is raised."""
        return self.score_samples(X) - self.offset_

    @property
    def offset_(self) -> float:
        """Half a step of the score, since 0 raises the circuit's alarm but is normal to scikit-learn."""
        if not (scores := self.fixed_model_.readout_outputs):
            raise AttributeError("a circuit that gives only a label has no offset_")
        return float(2.0 ** -scores[0].frac / 2)
