"""The flow as a scikit-learn classifier."""

from dataclasses import replace
from inspect import Parameter, Signature, signature
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.extmath import softmax
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..common.arrays import Floats
from ..common.errors import InputError
from ..common.limits import MAX_CLASSES, check_limit
from ..common.progress import Progress, silent
from ..datasets.labels import label_type, spell
from ..datasets.table import table_from_arrays
from ..quantize.options import QuantizeOptions
from ..spec.outputs import Outputs
from ..train.options import TrainOptions
from ..train.recipes import apply_recipe
from ..train.trainer import train_model
from .stages import pipeline
from .stages.exporting import choose_board, export_step
from .stages.options import ExportOptions, options_as_keywords
from .stages.quantizing import quantize_step
from .stages.result import Result, save
from .stages.training import sized_for, store_training
from .store.contents import Run
from .store.folder import StrPath
from .store.replacing import adopt

_TRAINING = signature(TrainOptions).parameters
_QUANTIZING = {
    name: one for name, one in signature(QuantizeOptions).parameters.items() if name not in _TRAINING
}
_FIELDS = [one.replace(annotation=one.empty) for one in (*_TRAINING.values(), *_QUANTIZING.values())]
_OPTIONS = Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *_FIELDS])
"""scikit-learn finds an estimator's parameters in the signature of its `__init__`."""


class CircuitClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose `predict` is the circuit's, bit for bit.

    Its parameters are the fields of TrainOptions and QuantizeOptions. `fit` holds no rows back for a test,
    but a fifth for validation. It sets `float_model_` and `fixed_model_`, and writes no file.
    """

    def __init__(self, /, **options: Any) -> None:
        given = _OPTIONS.bind(self, **options)
        given.apply_defaults()
        for name, value in given.kwargs.items():
            setattr(self, name, value)

    __init__.__signature__ = _OPTIONS  # type: ignore[attr-defined]

    def _options(self) -> tuple[TrainOptions, QuantizeOptions]:
        training = TrainOptions(**{name: getattr(self, name) for name in _TRAINING})
        search = {name: getattr(self, name) for name in _QUANTIZING}
        return training, QuantizeOptions(seed=training.seed, **search)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        classes, indices = np.unique(labels, return_inverse=True)
        training, quantizing = self._options()
        quantizing.check_searchable()
        check_limit("classes", len(classes), MAX_CLASSES)
        table = table_from_arrays(rows, features=getattr(self, "feature_names_in_", None))
        table = replace(
            table, classes=(*map(spell, classes),), labels=indices, label_type=label_type(classes)
        )
        run = Run.in_memory()
        store_training(run, train_model(table, sized_for(training, quantizing), tested=False))
        quantize_step(run, quantizing, silent)
        self._run, self.classes_ = run, classes
        self.float_model_, self.fixed_model_ = run.float_model, run.fixed_model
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

    def _outputs(self, X: ArrayLike) -> Outputs:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return self.fixed_model_.run(rows)

    @options_as_keywords
    def export(self, folder: StrPath, *, options: ExportOptions, progress: Progress = silent) -> Result:
        """Writes what was fitted as a run folder with core.v, which every later stage takes."""
        check_is_fitted(self)
        run = Run.begin(folder, claiming=["fixed.json", *options.files])
        adopt(run, self._run)
        export_step(run, choose_board(options.board, run.settings), options, progress)
        return save(run)

    def build(self, folder: StrPath, **options: Any) -> Result:
        """Exports, compares, proves, builds and reports. `options` are those of `flow.run`."""
        check_is_fitted(self)
        if early := {"labels", "reading", "data", "standardize", "training", "quantizing"} & {*options}:
            raise InputError(f"`build` takes what `fit` made, so `{min(early)}` does not apply")
        return pipeline.run(self._run, folder, **options)
