"""A FloatModel from a fitted scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...common.arrays import Floats
from ...common.errors import InputError
from ..model import DenseLayer, FloatModel, Layer, RbfLayer, TanhLayer
from ..tasks.losses import Head
from .origin import Origin
from .targets import in_target_units, without_target_transforms
from .task_choice import NO_DETECTORS
from .transformers import as_dense, dropped, fold, is_a
from .trees.libraries import check_identity_link, names_of, tree_reader
from .weights import (
    SEVERAL_LABELS,
    SEVERAL_TARGETS,
    after_affine,
    favour_first,
    make_model,
    refuse_link,
    task_for,
)

_SINGULAR = 1e-6  # a softmax's weights sum to 0 but for rounding, which must not be inverted


def from_sklearn(estimator: Any, *, features: Sequence[str] | None = None) -> FloatModel:
    """Returns the model in a fitted classifier or regressor, or in its pipeline.

    It may be scikit-learn's, XGBoost's or LightGBM's.
    """
    origin = Origin()
    try:
        (*transformers, final), wrappers = without_target_transforms(estimator)
        if is_a(final, "OutlierMixin"):
            raise InputError(f"the model is a {type(final).__name__}, and {NO_DETECTORS}")
        if read_trees := tree_reader(final):
            found = read_trees(final)
            layers: list[Layer] = [*found.layers]
            names, head, origin = found.features, found.head, Origin(routings=found.routings)
        elif is_a(final, "RegressorMixin"):
            layers, head, names = _regressor_layers(final), "value", names_of(final)
        else:
            (layers, head), names = _classifier_layers(final), names_of(final)
        if transformers:
            layers[0], names = fold(layers[0], transformers), names_of(transformers[0])
        for wrapper in reversed(wrappers):
            if head != "value" or not isinstance(layers[-1], DenseLayer):
                raise InputError(f"a {type(wrapper).__name__} around a classifier cannot be imported")
            layers[-1] = in_target_units(layers[-1], wrapper)
        classes = None if head == "value" or is_a(final, "Booster") else final.classes_
    except AttributeError as error:
        raise InputError(f"the {type(estimator).__name__} is not fitted ({error})") from error
    if features is not None:
        names = features
    elif transformers and names is not None:
        origin = origin._replace(spare=tuple(names[index] for index in dropped(transformers[0])))
    return make_model(layers, head, names, classes, origin=origin)


def _regressor_layers(regressor: Any) -> list[Layer]:
    name = type(regressor).__name__
    if is_a(regressor, "MultiOutputRegressor", "RegressorChain"):
        raise InputError(f"the {name} {SEVERAL_TARGETS}")
    if is_a(regressor, "RANSACRegressor"):
        return _regressor_layers(regressor.estimator_)
    if is_a(regressor, "MLPRegressor"):
        if regressor.out_activation_ != "identity":
            refuse_link(f"this {name}", "the exponential", "Fit it with loss='squared_error'")
        return _network(regressor)
    is_svr = is_a(regressor, "SVR", "NuSVR")
    if is_a(regressor, "KernelRidge", "GaussianProcessRegressor") or (
        is_svr and regressor.kernel != "linear"
    ):
        raise InputError(
            f"this {name} is a kernel regressor, which cannot be imported. Use MLPRegressor, "
            "gradient-boosted trees, or SVR(kernel='linear')"
        )
    if is_a(regressor, "_GeneralizedLinearRegressor"):
        check_identity_link(regressor, regressor._base_loss)  # only this holds what link="auto" came to
    elif not (is_svr or is_a(regressor, "LinearModel", "BaseSGDRegressor", "_PLS")):
        raise InputError(
            f"{name} cannot be imported. Use MLPRegressor, a linear regressor such as Ridge or LinearSVR, a "
            "decision tree, a random forest or gradient-boosted trees"
        )
    weights = np.atleast_2d(as_dense(regressor.coef_))
    # Partial least squares centres its rows first, so its `intercept_` is not its value at 0.
    with warnings.catch_warnings(action="ignore"):  # that the row has no column names
        bias = regressor.predict(np.zeros((1, weights.shape[1])))
    return [DenseLayer(weights, np.ravel(bias))]


def _classifier_layers(classifier: Any) -> tuple[list[Layer], Head | None]:
    name = type(classifier).__name__
    for binarizer in ("_label_binarizer", "label_binarizer_"):
        if getattr(getattr(classifier, binarizer, None), "y_type_", "").startswith("multilabel"):
            raise InputError(f"the {name} {SEVERAL_LABELS}")
    if is_a(classifier, "MLPClassifier"):
        return _network(classifier), None
    if is_a(classifier, "SVC", "NuSVC"):
        return _support_vectors(classifier), "margin"
    is_one_vs_rest = is_a(classifier, "OneVsRestClassifier")
    if is_one_vs_rest and is_a(classifier.estimator, "LinearClassifierMixin", "BaseSVC"):
        parts = [_classifier_layers(each) for each in classifier.estimators_]
        rows = [layers[0] for layers, _ in parts if isinstance(layers[0], DenseLayer)]
        if len(rows) == len(parts):
            weights = np.vstack([row.weights for row in rows])
            head = parts[0][1] if len(parts) == 1 else "margin"  # a sigmoid for each class is not a softmax
            return [DenseLayer(weights, np.hstack([row.bias for row in rows]))], head
    if is_a(classifier, "LinearClassifierMixin"):
        weights = np.atleast_2d(as_dense(classifier.coef_))
        layer = DenseLayer(weights, np.broadcast_to(classifier.intercept_, len(weights)))
        gain = _logit_gain(classifier, layer)
        layer = DenseLayer(layer.weights * gain, layer.bias * gain) if gain else layer
        return [favour_first(layer)], None if gain else "margin"
    raise InputError(
        f"{name} cannot be imported. Use MLPClassifier, a linear classifier such as LogisticRegression or "
        "LinearSVC, a two-class SVC, a decision tree, a random forest or gradient-boosted trees"
    )


def _logit_gain(classifier: Any, layer: DenseLayer) -> int | None:
    """Returns the factor that makes a linear classifier's scores its logits, or None if none does.

    That depends on the loss, the solver and the release, so the classifier is asked about a few rows.
    """
    if not hasattr(classifier, "predict_proba"):
        return None
    wanted = np.sin(np.arange(3 * len(layer.bias)) + 1).reshape(3, -1)  # far from where a sigmoid is flat
    rows = (wanted - layer.bias) @ np.linalg.pinv(layer.weights, rtol=_SINGULAR).T
    with warnings.catch_warnings(action="ignore"):  # that the rows have no column names
        expected = classifier.predict_proba(rows)[:, -len(layer.bias) :]
    head = task_for(len(layer.bias)).probabilities
    return next((n for n in (1, 2) if np.allclose(head(n * layer.apply(rows)), expected, atol=1e-4)), None)


def _network(network: Any) -> list[Layer]:
    if (activation := network.activation) not in ("relu", "identity", "tanh", "logistic"):
        raise InputError(f"the activation {activation!r} cannot be imported; train with 'relu'")
    layers: list[Layer] = []
    pending: tuple[Floats, Floats] | None = None  # a linear map for the next layer to take in
    for number, (weights, bias) in enumerate(zip(network.coefs_, network.intercepts_, strict=True), 1):
        layer = DenseLayer(weights.T, bias)
        layer = after_affine(layer, *pending) if pending else layer
        if number == len(network.coefs_):
            layers.append(layer)
        elif activation == "identity":
            pending = layer.weights, layer.bias
        elif activation == "relu":
            layers.append(DenseLayer(layer.weights, layer.bias, relu=True))
        elif activation == "tanh":
            layers.append(TanhLayer(layer.weights, layer.bias))
        else:  # a sigmoid is 0.5 + 0.5 * tanh(x / 2)
            layers.append(TanhLayer(layer.weights / 2, layer.bias / 2))
            pending = np.eye(len(bias)) / 2, np.full(len(bias), 0.5)
    return layers


def _support_vectors(classifier: Any) -> list[Layer]:
    if not task_for(len(classifier.classes_)).binary:
        raise InputError(
            "an SVC of more than two classes votes between pairs of them, which cannot be imported; "
            "train a LinearSVC instead"
        )
    if classifier.kernel == "linear":
        return [DenseLayer(as_dense(classifier.coef_), classifier.intercept_)]
    if classifier.kernel != "rbf":
        raise InputError(f"the kernel {classifier.kernel!r} cannot be imported; use 'linear' or 'rbf'")
    centres = as_dense(classifier.support_vectors_)
    # Only this private attribute holds the number that gamma="scale" came to.
    kernel = RbfLayer(centres, np.full(centres.shape[1], classifier._gamma))
    return [kernel, DenseLayer(as_dense(classifier.dual_coef_), classifier.intercept_)]
