"""Imported trees against each library's own answers, above all for values that lie on a threshold."""

import lightgbm
import msgspec
import numpy as np
import onnx
import onnxruntime
import pytest
import xgboost
from gatemint.common.errors import InputError
from gatemint.flow import from_sklearn
from gatemint.train import import_onnx
from gatemint.train.arrays import decode_array, encode_array
from gatemint.train.importing.trees.nodes import limit_of
from gatemint.train.model import FloatModel
from gatemint.train.tasks.losses import sigmoid, softmax
from onnx import TensorProto, helper, numpy_helper
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

RNG = np.random.default_rng(0)
# Even numbers, so that thresholds fall on the odd ones; decimals that float32 rounds; and a far offset.
X = np.column_stack(
    [2 * RNG.integers(-5, 6, 400), RNG.normal(size=400).round(1), 1e4 + RNG.normal(size=400), RNG.random(400)]
)
SIGNAL = X[:, 0] / 6 + X[:, 1] * (X[:, 2] - 1e4 + 1) + 0.3 * RNG.normal(size=400)
LABELS = {2: (SIGNAL > 0.4).astype(int), 3: np.digitize(SIGNAL, [-0.5, 0.9])}


def xgb(**options):
    return xgboost.XGBClassifier(**{"n_estimators": 4, "max_depth": 3, "n_jobs": 1} | options)


def lgbm(**options):
    return lightgbm.LGBMClassifier(n_estimators=4, num_leaves=9, n_jobs=1, verbose=-1, **options)


def hostile(model):
    """The rows; then rows with one value on a limit, or on the float64 just under it."""
    points = [X]
    for feature, limit in {split[:2] for tree in model.layers[0].trees for split in tree.splits}:
        for value in (limit, np.nextafter(limit, -np.inf), round(limit, 1)):
            points.append(X[:12].copy())
            points[-1][:, feature] = value
    return np.vstack(points)


def probabilities(model, rows):
    scores = model.scores(rows)
    if model.head == "margin":
        return scores + 0.5 * (scores.shape[1] == 1)
    return sigmoid(scores) if model.head == "sigmoid" else softmax(scores)


CLASSIFIERS = {
    "tree": lambda: DecisionTreeClassifier(random_state=0),
    "forest": lambda: ensemble.RandomForestClassifier(6, random_state=0),
    "extra": lambda: ensemble.ExtraTreesClassifier(3, max_depth=4, class_weight="balanced", random_state=0),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=4),
    "boosting from zero": lambda: ensemble.GradientBoostingClassifier(n_estimators=2, init="zero"),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=4),
    "xgboost": xgb,
    "xgboost dart": lambda: xgb(booster="dart", rate_drop=0.5),
    "xgboost forest": lambda: xgboost.XGBRFClassifier(n_estimators=3, max_depth=3, n_jobs=1),
    "xgboost without splits": lambda: xgb(gamma=1e9),
    "lightgbm": lgbm,
    "lightgbm forest": lambda: lgbm(boosting_type="rf", subsample=0.7, subsample_freq=1),
    "lightgbm steeper": lambda: lgbm(sigmoid=2.0),
    "lightgbm dart": lambda: lgbm(boosting_type="dart", drop_rate=0.5, skip_drop=0),
    "xgboost from a base score": lambda: xgb(base_score=0.2),
    "columns": lambda: make_pipeline(
        make_column_transformer((StandardScaler(), [2, 0]), ("drop", [3]), remainder="passthrough"), xgb()
    ),
    "scaled histogram": lambda: make_pipeline(
        StandardScaler(), ensemble.HistGradientBoostingClassifier(max_iter=4)
    ),
    "centred lightgbm": lambda: make_pipeline(RobustScaler(), lgbm()),
    "selected xgboost": lambda: make_pipeline(MinMaxScaler(), SelectKBest(k=3), StandardScaler(), xgb()),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_fitted_object_keeps_its_answers(name, classes):
    fitted = CLASSIFIERS[name]().fit(X, LABELS[classes])
    stored = msgspec.json.encode(from_sklearn(fitted), enc_hook=encode_array)
    model = msgspec.json.decode(stored, type=FloatModel, dec_hook=decode_array)
    rows = hostile(model)
    expected = fitted.predict_proba(rows)
    np.testing.assert_allclose(probabilities(model, rows), expected[:, classes == 2 :], atol=2e-6)
    assert model.predict(rows).tolist() == fitted.predict(rows).tolist()
    assert model.features == ("x1", "x2", "x3", "x4")


def test_the_exponential_loss_has_half_logits():
    fitted = ensemble.GradientBoostingClassifier(n_estimators=3, loss="exponential").fit(X, LABELS[2])
    np.testing.assert_allclose(probabilities(from_sklearn(fitted), X), fitted.predict_proba(X)[:, 1:])


def test_lightgbm_s_sigmoid_for_each_class_is_not_taken_for_a_softmax():
    fitted = lgbm(objective="multiclassova", sigmoid=2.0).fit(X, LABELS[3])
    model = from_sklearn(fitted)
    assert model.head == "margin" and np.array_equal(model.predict(X), fitted.predict(X))
    np.testing.assert_allclose(model.scores(X), fitted.predict(X, raw_score=True))


def test_lightgbm_stops_at_its_best_round():
    rest = lightgbm.Dataset(X[300:], LABELS[2][300:])
    booster = lightgbm.train(
        {"objective": "binary", "learning_rate": 1, "num_threads": 1, "verbose": -1},
        lightgbm.Dataset(X[:300], LABELS[2][:300]),
        valid_sets=[rest],
        callbacks=[lightgbm.early_stopping(2, verbose=False)],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.num_trees()
    np.testing.assert_allclose(probabilities(from_sklearn(booster), X)[:, 0], booster.predict(X))


def test_early_stopping_and_bare_boosters():
    noisy = {"eval_set": [(X[300:], LABELS[3][300:])]}
    first = xgb(n_estimators=40, learning_rate=1, early_stopping_rounds=2)
    first.fit(X[:300], LABELS[3][:300], verbose=False, **noisy)
    assert first.best_iteration < first.get_booster().num_boosted_rounds() - 1
    np.testing.assert_allclose(probabilities(from_sklearn(first), X), first.predict_proba(X), atol=2e-6)
    booster = first.get_booster()
    np.testing.assert_allclose(probabilities(from_sklearn(booster), X), booster.inplace_predict(X), atol=2e-6)
    booster = lgbm().fit(X, LABELS[3]).booster_
    np.testing.assert_allclose(probabilities(from_sklearn(booster), X), booster.predict(X))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (
            lambda x, y: lgbm(min_data_per_group=5).fit(x, y, categorical_feature=[0]),
            "categorical split on feature 1",
        ),
        (
            lambda x, y: xgb(feature_types=list("cqqq"), enable_categorical=True).fit(x, y),
            "categorical split",
        ),
        (
            lambda x, y: ensemble.HistGradientBoostingClassifier(max_iter=1, categorical_features=[0]).fit(
                x, y
            ),
            "categorical split on feature 1",
        ),
        (lambda x, y: lgbm(linear_tree=True).fit(x, y), "linear_tree"),
        (lambda x, y: lgbm(zero_as_missing=True).fit(x, y), "zero_as_missing"),
        (lambda x, y: xgb(missing=0).fit(x, y), "missing value"),
        (lambda x, y: xgb(objective="binary:hinge").fit(x, y), "binary:hinge"),
        (lambda x, y: xgb().fit(x, np.column_stack([y, 1 - y])), "several labels"),
        (lambda x, y: DecisionTreeClassifier().fit(x, np.column_stack([y, y])), "several labels"),
        (lambda x, y: xgb(objective="reg:squarederror").fit(x, y), "reg:squarederror"),
        (lambda x, y: lgbm(objective="regression").fit(x, y), "objective regression"),
        (lambda x, y: make_pipeline(PCA(2), DecisionTreeClassifier()).fit(x, y), "not PCA"),
        (
            lambda x, y: ensemble.GradientBoostingClassifier(n_estimators=1, init=LogisticRegression()).fit(
                x[:, :2], y
            ),
            "another model",
        ),
        (lambda x, y: xgb(), "not fitted"),
        (lambda x, y: lgbm(), "not fitted"),
        (lambda x, y: ensemble.RandomForestClassifier(), "not fitted"),
    ],
)
def test_what_has_no_circuit_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        from_sklearn(make(np.column_stack([X[:, 0] / 2 + 5, X[:, 1:]]), LABELS[2]))


@pytest.mark.parametrize("threshold", [0.0, 0.1, -0.1, 1.0, 1 + 2**-23, 1 + 2**-24, -3e-45, 16777217.0])
@pytest.mark.parametrize("equal_goes_above", [False, True])
def test_a_limit_is_the_first_value_that_float32_sends_above(threshold, equal_goes_above):
    def above(value):
        rounded = float(np.float32(value))
        return rounded >= threshold if equal_goes_above else rounded > threshold

    limit = limit_of(threshold, equal_goes_above=equal_goes_above, float32=True)
    assert above(limit) and not above(np.nextafter(limit, -np.inf))


def exported(fitted):
    from onnxmltools import convert_lightgbm, convert_xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType
    from skl2onnx import to_onnx

    convert = {xgboost.XGBClassifier: convert_xgboost, lightgbm.LGBMClassifier: convert_lightgbm}.get(
        type(fitted)
    )
    if convert:
        return convert(fitted, initial_types=[("x", FloatTensorType([None, 4]))])
    return to_onnx(fitted, X[:1].astype(np.float32))


def both_readings(graph, folder):
    onnx.save(graph, folder / "model.onnx")
    model = import_onnx(folder / "model.onnx")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    rows = hostile(model)
    kind = np.float64 if "double" in session.get_inputs()[0].type else np.float32
    return model, rows, session.run(None, {session.get_inputs()[0].name: rows.astype(kind)})


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["tree", "forest", "boosting", "xgboost", "lightgbm", "scaled", "by column"])
def test_an_exported_classifier_keeps_its_answers(name, classes, tmp_path):
    by_column = make_column_transformer((StandardScaler(), [2, 0]), ("passthrough", [1]))
    scaler = StandardScaler() if name == "scaled" else by_column
    scaled = make_pipeline(scaler, ensemble.GradientBoostingClassifier(n_estimators=3))
    fitted = (CLASSIFIERS[name]() if name in CLASSIFIERS else scaled).fit(X, LABELS[classes])
    model, rows, (labels, chances) = both_readings(exported(fitted), tmp_path)
    chances = np.array([list(row.values()) for row in chances] if isinstance(chances, list) else chances)
    np.testing.assert_allclose(probabilities(model, rows), chances[:, classes == 2 :], atol=2e-6)
    clear = np.diff(np.sort(chances)[:, -2:])[:, 0] > 1e-6  # onnxruntime's float32 sums decide a tied vote
    assert model.predict(rows)[clear].tolist() == labels[clear].tolist()
    assert model.predict(X).tolist() == fitted.predict(X).tolist()


def tree_ensemble(kind, modes=(0, 1, 2, 3), **attributes):
    """Two trees of two splits, one for each way of comparing."""
    node = helper.make_node(
        "TreeEnsemble",
        ["x"],
        ["scores"],
        domain="ai.onnx.ml",
        n_targets=3,
        tree_roots=[0, 2],
        nodes_modes=numpy_helper.from_array(np.array(modes, dtype=np.uint8)),
        nodes_featureids=[0, 1, 1, 0],
        nodes_splits=numpy_helper.from_array(np.array([2, 0.1, -0.3, -4], dtype=kind)),
        nodes_truenodeids=[1, 0, 3, 4],
        nodes_trueleafs=[0, 1, 1, 1],
        nodes_falsenodeids=[2, 1, 3, 5],
        nodes_falseleafs=[1, 1, 0, 1],
        leaf_targetids=[0, 1, 2, 1, 1, 0],
        leaf_weights=numpy_helper.from_array(np.array([1, -2, 3, 0.5, 4, -1.5], dtype=kind)),
        **attributes,
    )
    element = TensorProto.DOUBLE if kind is np.float64 else TensorProto.FLOAT
    ends = [
        [helper.make_tensor_value_info(name, element, [None, n])] for name, n in (("x", 4), ("scores", 3))
    ]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
    return helper.make_model(helper.make_graph([node], "trees", *ends), opset_imports=opsets, ir_version=10)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("attributes", [{}, {"aggregate_function": 0}])
def test_tree_ensemble(kind, attributes, tmp_path):
    model, rows, (expected,) = both_readings(tree_ensemble(kind, **attributes), tmp_path)
    np.testing.assert_allclose(model.scores(rows), expected, atol=1e-6)
    # The standard's transform 1 is the softmax, where onnxruntime takes it for the logistic function.
    onnx.save(tree_ensemble(kind, post_transform=1, **attributes), tmp_path / "model.onnx")
    found = probabilities(import_onnx(tmp_path / "model.onnx"), rows)
    np.testing.assert_allclose(found, softmax(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"modes": (0, 6, 0, 0)}, "categorical split on feature 2"),
        ({"modes": (4, 0, 0, 0)}, "categorical split on feature 1"),
        ({"aggregate_function": 3}, "MAX of its trees"),
        ({"post_transform": 4}, "PROBIT"),
    ],
)
def test_a_tree_ensemble_without_a_circuit_is_refused(attributes, cause, tmp_path):
    onnx.save(tree_ensemble(np.float32, **attributes), tmp_path / "model.onnx")
    with pytest.raises(InputError, match=cause):
        import_onnx(tmp_path / "model.onnx")
