"""The flow as a scikit-learn regressor."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from ...common.arrays import Floats
from ...train.tasks import Regression
from .base import CircuitEstimator, constructor


class CircuitRegressor(RegressorMixin, CircuitEstimator):
    """A regressor whose `predict` is the circuit's value, bit for bit, for unknown input too.

    Its parameters are the fields of TrainOptions and QuantizeOptions that apply to regression.
    """

    __init__ = constructor(without=(*Regression.foreign_options, "gamma", "support_vectors", "pick"))

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        return self._fit_table(self._table(rows, targets, task="regression"))

    def predict(self, X: ArrayLike) -> Floats:
        return self._outputs(X).answers
