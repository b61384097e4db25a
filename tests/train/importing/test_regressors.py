"""Imported regressors against the values that their own libraries give."""

import lightgbm
import numpy as np
import onnx
import onnxmltools
import onnxruntime
import pandas as pd
import pytest
import xgboost
from gatemint.common.errors import InputError
from gatemint.datasets.table import table_from_arrays
from gatemint.train import from_arrays, from_sklearn, import_onnx
from gatemint.train.importing.binding import bind_model
from gatemint.train.importing.files import read_model
from gatemint.train.trees.layer import TreeLayer
from onnx import TensorProto, helper, numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType
from scipy.sparse import csr_matrix
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model, svm
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PowerTransformer, QuantileTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from support.graphs import Graph, random_rows, run_rows

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
# Even numbers, so that thresholds fall on the odd ones; decimals that float32 rounds; and an offset.
X = np.column_stack(
    [2 * RNG.integers(-3, 4, 200), RNG.normal(size=200).round(1), 5 + RNG.normal(size=200), RNG.random(200)]
)
Y = 40 + X[:, 0] + 3 * X[:, 1] * (X[:, 2] - 4) + RNG.normal(size=200)
LINEAR = {"kernel_type": "LINEAR", "kernel_params": [1.0, 0.0, 3.0]}
TWO_TARGETS = np.column_stack([Y, -Y])


def xgb(**options):
    return xgboost.XGBRegressor(**{"n_estimators": 4, "max_depth": 3, "n_jobs": 1} | options)


def lgbm(**options):
    return lightgbm.LGBMRegressor(
        **{"n_estimators": 4, "num_leaves": 7, "n_jobs": 1, "verbose": -1} | options
    )


def mlp(**options):
    return MLPRegressor(hidden_layer_sizes=(4, 3), max_iter=10, random_state=0, **options)


def squared_error(true, predicted):
    return predicted - true, np.ones_like(true)


def probes(model):
    """The rows; for trees, also rows with one value on a limit, or on the float64 just under it."""
    points, first = [X], model.layers[0]
    trees = first.trees if isinstance(first, TreeLayer) else ()
    for feature, limit in {split[:2] for tree in trees for split in tree.splits}:
        for value in (limit, np.nextafter(limit, -np.inf), round(limit, 1)):
            points.append(X[:8].copy())
            points[-1][:, feature] = value
    return np.vstack(points)


def assert_same_values(model, predict, dtype=np.float64):
    rows = probes(model).astype(dtype)
    expected = np.ravel(predict(rows))
    assert (model.task.name, model.classes) == ("regression", ()) and np.ptp(expected) > 0.01
    # XGBoost and onnxruntime add in float32: a few trees, or up to a term for each support vector.
    np.testing.assert_allclose(model.predict(rows), expected, rtol=1e-5, atol=2e-5)


def in_onnxruntime(path):
    session = onnxruntime.InferenceSession(path)
    return lambda rows: session.run(None, {session.get_inputs()[0].name: rows})[0]


def exported(folder, fitted):
    types = [("x", FloatTensorType([None, X.shape[1]]))]
    if isinstance(fitted, xgboost.XGBRegressor):
        model = onnxmltools.convert_xgboost(fitted, initial_types=types)
    elif isinstance(fitted, lightgbm.LGBMRegressor):
        model = onnxmltools.convert_lightgbm(fitted, initial_types=types)
    else:
        model = to_onnx(fitted, X[:1].astype(np.float32), target_opset={"": 17, "ai.onnx.ml": 3})
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


EXPORTABLE = {
    "ridge": linear_model.Ridge,
    "no intercept": lambda: linear_model.LinearRegression(fit_intercept=False),
    "sgd": lambda: linear_model.SGDRegressor(random_state=0),
    "tweedie without a link": linear_model.TweedieRegressor,
    "ransac": lambda: linear_model.RANSACRegressor(random_state=0),
    "partial least squares": PLSRegression,
    "linear svr": lambda: svm.LinearSVR(random_state=0),
    "svr": lambda: svm.SVR(kernel="linear"),
    "relu": mlp,
    "tanh": lambda: mlp(activation="tanh"),
    "logistic": lambda: mlp(activation="logistic"),
    "scaled network": lambda: make_pipeline(StandardScaler(), PCA(3), mlp()),
    "tree": lambda: DecisionTreeRegressor(max_depth=4, random_state=0),
    "forest": lambda: ensemble.RandomForestRegressor(3, max_depth=3, random_state=0),
    "extra": lambda: ensemble.ExtraTreesRegressor(3, max_depth=3, criterion="poisson", random_state=0),
    "boosting": lambda: ensemble.GradientBoostingRegressor(n_estimators=4),
    "scaled boosting": lambda: make_pipeline(
        StandardScaler(), ensemble.GradientBoostingRegressor(n_estimators=4, loss="huber")
    ),
    "histogram": lambda: ensemble.HistGradientBoostingRegressor(max_iter=3, max_depth=3),
    "xgboost": xgb,
    "lightgbm": lgbm,
    "lightgbm forest": lambda: lgbm(boosting_type="rf", subsample=0.7, subsample_freq=1),
}
REGRESSORS = EXPORTABLE | {
    "lasso": lambda: linear_model.LassoCV(cv=2),
    "bayesian": linear_model.BayesianRidge,
    "huber": linear_model.HuberRegressor,
    "nu svr": lambda: svm.NuSVR(kernel="linear"),
    "identity": lambda: mlp(activation="identity"),
    "search": lambda: GridSearchCV(linear_model.Ridge(), {"alpha": [1, 100]}, cv=2),
    "boosting from zero": lambda: ensemble.GradientBoostingRegressor(n_estimators=2, init="zero"),
    "quantile boosting": lambda: ensemble.GradientBoostingRegressor(n_estimators=2, loss="quantile"),
    "median histogram": lambda: ensemble.HistGradientBoostingRegressor(max_iter=2, loss="absolute_error"),
    "xgboost median": lambda: xgb(objective="reg:absoluteerror"),
    "xgboost quantile": lambda: xgb(objective="reg:quantileerror", quantile_alpha=0.8),
    "xgboost huber": lambda: xgb(objective="reg:pseudohubererror", base_score=40, huber_slope=9),
    "xgboost log error": lambda: xgb(objective="reg:squaredlogerror", min_child_weight=0, base_score=40),
    "xgboost own loss": lambda: xgb(objective=squared_error),
    "xgboost dart": lambda: xgb(booster="dart", rate_drop=0.5),
    "xgboost forest": lambda: xgboost.XGBRFRegressor(n_estimators=3, max_depth=3, n_jobs=1),
    **{
        f"lightgbm {name}": lambda name=name: lgbm(objective=name)
        for name in ("l1", "huber", "fair", "quantile", "mape")
    },
    "lightgbm own loss": lambda: lgbm(objective=squared_error),
    "lightgbm dart": lambda: lgbm(boosting_type="dart", drop_rate=0.5, skip_drop=0),
    "columns": lambda: make_pipeline(make_column_transformer((StandardScaler(), [2, 0])), xgb()),
    "scaled target": lambda: TransformedTargetRegressor(
        make_pipeline(StandardScaler(), mlp()), transformer=StandardScaler()
    ),
    "scaled target of trees": lambda: make_pipeline(
        StandardScaler(), TransformedTargetRegressor(xgb(), transformer=MinMaxScaler())
    ),
    "target scaled twice": lambda: TransformedTargetRegressor(
        TransformedTargetRegressor(lgbm(), transformer=StandardScaler()),
        func=lambda y: 3 - y / 100,
        inverse_func=lambda y: 300 - 100 * y,
    ),
    "plain target": TransformedTargetRegressor,
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("name", REGRESSORS)
def test_a_fitted_regressor_keeps_its_values(name):
    fitted = REGRESSORS[name]().fit(X, Y)
    assert_same_values(from_sklearn(fitted), fitted.predict)


@pytest.mark.parametrize("name", EXPORTABLE)
def test_an_exported_regressor_keeps_onnxruntimes_values(tmp_path, name):
    path = exported(tmp_path, EXPORTABLE[name]().fit(X, Y))
    assert_same_values(import_onnx(path), in_onnxruntime(path), np.float32)


def test_boosters_and_their_files_stop_where_their_libraries_do(tmp_path):
    held = {"eval_set": [(X, RNG.permutation(Y))]}
    wrapped = xgb(n_estimators=20, early_stopping_rounds=2).fit(X, Y, **held, verbose=False)
    booster = wrapped.get_booster()
    assert np.abs(wrapped.predict(X) - booster.inplace_predict(X)).max() > 0.1
    assert_same_values(from_sklearn(wrapped), wrapped.predict)
    assert_same_values(from_sklearn(booster), booster.inplace_predict)
    wrapped.save_model(tmp_path / "model.ubj")
    assert_same_values(read_model(tmp_path / "model.ubj"), wrapped.predict)

    booster = lgbm().fit(X, Y).booster_
    booster.save_model(tmp_path / "model.txt")
    assert_same_values(from_sklearn(booster), booster.predict)
    assert_same_values(read_model(tmp_path / "model.txt"), booster.predict)


def test_a_frames_names_are_kept_behind_a_scaled_target():
    frame = pd.DataFrame(X, columns=[*"abcd"])
    fitted = TransformedTargetRegressor(linear_model.Ridge(), transformer=StandardScaler()).fit(frame, Y)
    assert from_sklearn(fitted).features == tuple("abcd")


def stumps(graph, **attributes):
    """Two trees of one split each, on the first two features."""
    return graph.TreeEnsembleRegressor(
        "x",
        **{
            "n_targets": 1,
            "nodes_treeids": [0, 0, 0, 1, 1, 1],
            "nodes_nodeids": [0, 1, 2] * 2,
            "nodes_featureids": [0, 0, 0, 1, 0, 0],
            "nodes_modes": ["BRANCH_LT", "LEAF", "LEAF", "BRANCH_GT", "LEAF", "LEAF"],
            "nodes_values": [2.0, 0, 0, 0.1, 0, 0],
            "nodes_truenodeids": [1, 0, 0] * 2,
            "nodes_falsenodeids": [2, 0, 0] * 2,
            "target_treeids": [0, 0, 1, 1],
            "target_nodeids": [1, 2] * 2,
            "target_ids": [0] * 4,
            "target_weights": [1.0, 3.0, -10.0, 20.0],
            "base_values": [7.0],
        }
        | attributes,
    )


def kernel_svm(graph, **attributes):
    vectors = {"n_supports": 2, "support_vectors": graph.floats(8)} | LINEAR
    return graph.SVMRegressor("x", coefficients=graph.floats(2), rho=[0.5], **vectors, **attributes)


def saved(folder, build):
    graph = Graph()
    path = graph.save(folder / "model.onnx", build(graph))
    model = onnx.load(path)
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT  # not inferred for every operator
    onnx.save(model, path)
    return path


GRAPHS = {
    "summed trees": stumps,
    "averaged trees": lambda g: stumps(g, aggregate_function="AVERAGE"),
    "rescaled trees": lambda g: g.Add(g.Mul(stumps(g), -2.5), 4.0),
    "no intercept": lambda g: g.LinearRegressor("x", coefficients=g.floats(4)),
    "svm of weights": lambda g: g.SVMRegressor(
        "x", coefficients=g.floats(4), rho=[0.5], n_supports=0, **LINEAR
    ),
    "svm of vectors": kernel_svm,
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_regressors_operator_says_what_the_file_is(tmp_path, name):
    path = saved(tmp_path, GRAPHS[name])
    assert_same_values(import_onnx(path), in_onnxruntime(path), np.float32)
    with pytest.raises(InputError, match=r"is a regressor.*leave out --task classification"):
        import_onnx(path, task="classification")


BARE = {
    "linear": lambda g: g.network(1),
    "no bias": lambda g: g.MatMul("x", g.random(4, 1)),
    "squeezed": lambda g: g.Squeeze(g.network(1), np.array([1])),
    "last relu": lambda g: g.Relu(g.network(1)),
    "scaled sigmoid": lambda g: g.Mul(g.Sigmoid(g.network(1)), 100.0),
    "last tanh": lambda g: g.Tanh(g.network(1)),
}


@pytest.mark.parametrize("name", BARE)
def test_a_bare_network_is_a_regressor_when_asked(tmp_path, name):
    path, rows = saved(tmp_path, BARE[name]), np.vstack([random_rows(30), np.zeros((1, 4), np.float32)])
    values, expected = import_onnx(path, task="regression").predict(rows), np.ravel(run_rows(path, rows)[0])
    np.testing.assert_allclose(values, expected, rtol=1e-4, atol=1e-4)
    assert name != "no bias" or values[-1] == 0


@pytest.mark.parametrize("aggregate", [0, 1], ids=["average", "sum"])
def test_a_tree_ensemble_of_one_target_is_a_regressor_when_asked(tmp_path, aggregate):
    node = helper.make_node(
        "TreeEnsemble",
        ["x"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=1,
        aggregate_function=aggregate,
        tree_roots=[0, 1],
        nodes_featureids=[0, 1],
        nodes_modes=numpy_helper.from_array(np.array([0, 1], np.uint8)),
        nodes_splits=numpy_helper.from_array(np.array([2, 0.1], np.float32)),
        nodes_truenodeids=[0, 2],
        nodes_trueleafs=[1, 1],
        nodes_falsenodeids=[1, 3],
        nodes_falseleafs=[1, 1],
        leaf_targetids=[0] * 4,
        leaf_weights=numpy_helper.from_array(np.array([1, 3, -10, 20], np.float32)),
    )
    x, y = (helper.make_tensor_value_info(*each) for each in (("x", 1, ("N", 4)), ("y", 1, ("N", 1))))
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 5)]
    model = helper.make_model(
        helper.make_graph([node], "trees", [x], [y]), opset_imports=opsets, ir_version=10
    )
    onnx.save(model, path := tmp_path / "model.onnx")
    assert_same_values(import_onnx(path, task="regression"), in_onnxruntime(path), np.float32)


def test_arrays_become_a_regressor_when_asked():
    layers = [[[1, -1], [0, 2]], [[3, 1]]], [[0, -1], [10]]
    for model in (from_arrays(*layers, task="regression"), from_arrays(*layers, head="value")):
        assert model.predict([[5, 1], [0, 0]]).tolist() == [23, 10]
    assert from_arrays(*layers).classes == ("0", "1")
    with pytest.raises(InputError, match="is a classifier"):
        from_arrays(*layers, task="regression", classes="ab")
    with pytest.raises(InputError, match="several targets"):
        from_arrays(layers[0][:1], layers[1][:1], task="regression")


@pytest.mark.parametrize(
    ("make", "targets", "cause"),
    [
        *(
            (lambda name=name: xgb(objective=name), Y, f"{name} .* the exponential")
            for name in ("count:poisson", "reg:gamma", "reg:tweedie")
        ),
        *(
            (lambda name=name: lgbm(objective=name), Y, f"{name} .* the exponential")
            for name in ("poisson", "gamma", "tweedie")
        ),
        (lambda: xgb(objective="reg:logistic"), Y / 100, "logistic function"),
        (lambda: xgb(objective="binary:logistic"), Y / 100, "logistic function"),
        (lambda: lgbm(objective="cross_entropy"), Y / 100, "logistic function"),
        (lambda: lgbm(reg_sqrt=True), Y, "reg_sqrt"),
        (lambda: ensemble.HistGradientBoostingRegressor(loss="gamma", max_iter=1), Y, "the exponential"),
        (linear_model.PoissonRegressor, Y, "the exponential"),
        (lambda: linear_model.TweedieRegressor(power=1.5), Y, "the exponential"),
        (lambda: mlp(loss="poisson"), Y, "the exponential"),
        (svm.SVR, Y, "kernel regressor"),
        (KernelRidge, Y, "kernel regressor"),
        (KNeighborsRegressor, Y, "KNeighborsRegressor cannot be imported. Use MLPRegressor"),
        (lambda: TransformedTargetRegressor(func=np.log1p, inverse_func=np.expm1), Y, "more than scale"),
        (lambda: TransformedTargetRegressor(transformer=PowerTransformer()), Y, "more than scale"),
        (lambda: TransformedTargetRegressor(transformer=QuantileTransformer(n_quantiles=9)), Y, "more than"),
        (lambda: TransformedTargetRegressor(transformer=StandardScaler()), TWO_TARGETS, "several targets"),
        *(
            (make, TWO_TARGETS, "several targets")
            for make in (linear_model.Ridge, mlp, xgb, DecisionTreeRegressor, PLSRegression)
        ),
        (lambda: MultiOutputRegressor(linear_model.Ridge()), TWO_TARGETS, "several targets"),
        (lambda: xgb(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]), Y, "several targets"),
        (lambda: ensemble.IsolationForest(n_estimators=1), None, "outlier detector.*--task anomaly"),
        (linear_model.SGDOneClassSVM, None, "outlier detector"),
        (lambda: make_pipeline(StandardScaler(), svm.OneClassSVM()), None, "outlier detector"),
    ],
)
def test_a_fitted_model_without_a_circuit_is_refused(make, targets, cause):
    with pytest.raises(InputError, match=cause):
        from_sklearn(make().fit(X, targets))


@pytest.mark.parametrize("make", [linear_model.Ridge, mlp, xgb, lgbm, TransformedTargetRegressor])
def test_a_regressor_must_be_fitted(make):
    with pytest.raises(InputError, match="not fitted"):
        from_sklearn(make())


@pytest.mark.parametrize(
    ("make", "targets", "cause"),
    [
        (linear_model.PoissonRegressor, Y, "Poisson"),
        (lambda: lgbm(objective="gamma"), Y, "gamma"),
        (svm.SVR, Y, "kernel RBF"),
        (linear_model.Ridge, TWO_TARGETS, "several targets"),
        (mlp, TWO_TARGETS, "several targets"),
        (lambda: DecisionTreeRegressor(max_depth=1), TWO_TARGETS, "several targets"),
        (lambda: ensemble.IsolationForest(n_estimators=1), None, "outlier detector"),
        (lambda: svm.OneClassSVM(kernel="linear"), None, "outlier detector"),
    ],
)
def test_an_export_without_a_circuit_is_refused(tmp_path, make, targets, cause):
    path = exported(tmp_path, make().fit(X, targets))
    with pytest.raises(InputError, match=cause):
        import_onnx(path)


@pytest.mark.parametrize(
    ("build", "task", "cause"),
    [
        (lambda g: stumps(g, post_transform="LOGISTIC"), None, "post_transform LOGISTIC"),
        (lambda g: stumps(g, aggregate_function="MAX"), None, "MAX"),
        (lambda g: g.Sigmoid(stumps(g)), None, "Sigmoid"),
        (lambda g: kernel_svm(g, one_class=1), None, "outlier detector"),
        (lambda g: g.Relu(g.network(1)), None, "never negative.*--task regression"),
        (lambda g: g.Sigmoid(g.network(1)), "regression", "is a classifier"),
        (lambda g: g.network(2), "regression", "2 outputs.*several targets"),
        (lambda g: g.network(1), "anomaly", "outlier detector"),
        (lambda g: g.network(1), "quantity", "--task must be"),
    ],
)
def test_a_graph_without_a_circuit_is_refused(tmp_path, build, task, cause):
    with pytest.raises(InputError, match=cause):
        import_onnx(saved(tmp_path, build), task=task)


@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:absoluteerror"])
def test_xgboost_fitted_on_absent_zeros_is_refused(objective):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(600, 4)) * (rng.random((600, 4)) < 0.6)
    targets, table = rows @ [3, -2, 1, 0] + 4 * (rows[:, 0] == 0), table_from_arrays(rows)
    bind_model(from_sklearn(xgb(objective=objective).fit(rows, targets)), table)
    with pytest.raises(InputError, match="absent zeros"):
        bind_model(from_sklearn(xgb(objective=objective).fit(csr_matrix(rows), targets)), table)
