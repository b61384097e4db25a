"""The flow as a scikit-learn classifier."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.extmath import softmax
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from ...common.arrays import Floats
from ...common.errors import InputError
from ...common.limits import MAX_CLASSES, check_limit
from ...datasets.labels.classes import label_type, spell
from ...train.recipes import apply_recipe
from ...train.tasks import Classification
from .base import CircuitEstimator, constructor


class CircuitClassifier(ClassifierMixin, CircuitEstimator):
    """A classifier whose `predict` is the circuit's label, bit for bit, for unknown input too.

    Its parameters are the fields of TrainOptions and QuantizeOptions that apply to classification.
    """

    __init__ = constructor(without=Classification.foreign_options)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        classes, indices = np.unique(labels, return_inverse=True)
        check_limit("classes", len(classes), MAX_CLASSES)
        names = (*map(spell, classes),)
        self._fit_table(
            replace(self._table(rows), classes=names, labels=indices, label_type=label_type(classes))
        )
        self.classes_ = classes
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        labels = self._outputs(X).labels
        return self.classes_[labels]

    def _gives(self, *, margins: bool) -> bool:
        """Returns whether the circuit gives margins, or else probabilities. Some give only a label."""
        try:
            training, quantizing = self._options()
            return not quantizing.label_only and margins == (
                apply_recipe(training)[0].model in ("svm", "rbf")
            )
        except (InputError, TypeError):  # `fit` will say what is wrong
            return False

    @available_if(lambda self: self._gives(margins=False))
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Returns the circuit's own probability for two classes, and for more the softmax of its scores."""
        values = self._outputs(X).values
        return np.hstack([1 - values, values]) if self.float_model_.task.binary else softmax(values)

    @available_if(lambda self: self._gives(margins=True))
    def decision_function(self, X: ArrayLike) -> Floats:
        """Returns the circuit's scores."""
        values = self._outputs(X).values
        return values.ravel() if self.float_model_.task.binary else values
