"""An imported model's data: frames whose names a library rewrote, dropped columns, and sparse matrices."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from gatemint import flow
from gatemint.common.errors import InputError
from gatemint.flow.store.contents import Run
from gatemint.train.tasks.losses import sigmoid
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(400, 3)).round(2)
LABELS = (ROWS[:, 0] > 0.3 * ROWS[:, 1]).astype(int)
MOSTLY_ZERO = ROWS * (RNG.random(ROWS.shape) < 0.4)


def lgbm():
    return lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1)


def xgb():
    return xgboost.XGBClassifier(n_estimators=5, n_jobs=1)


def chances(fitted, folder, data, **options):
    """The imported model's probabilities for the rows that its run holds."""
    flow.import_model(flow.from_sklearn(fitted), folder / "out", data=data, **options)
    run = Run.open(folder / "out")
    return sigmoid(run.float_model.scores(run.table.values))[:, 0]


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2]])
@pytest.mark.parametrize(
    "names",
    [["peak hz", "rms (g)", "oil"], ["x (g)", "y (g)", "z (g)"], ["a +", "a -", "a"], ["x1", "x2", "x3"]],
    ids=str,
)
def test_lightgbm_s_columns_are_matched_by_name(tmp_path, names, order):
    frame = pd.DataFrame(ROWS, columns=names)
    fitted = lgbm().fit(frame, LABELS)
    ours = chances(fitted, tmp_path, frame.iloc[:, order], labels=LABELS)
    np.testing.assert_allclose(ours, fitted.predict_proba(frame)[:, 1])


def test_other_names_are_not_matched_by_position(tmp_path):
    fitted = lgbm().fit(pd.DataFrame(ROWS, columns=["x (g)", "y (g)", "z (g)"]), LABELS)
    with pytest.raises(InputError, match="delete the header line"):
        chances(fitted, tmp_path, pd.DataFrame(ROWS, columns=["ay", "ax", "az"]))


def test_lightgbm_s_codes_for_a_categorical_column_are_refused():
    gears = pd.Categorical(10 * np.digitize(ROWS[:, 0], [-0.5, 0.5]), ordered=True)
    with pytest.raises(InputError, match="replaced by codes"):
        flow.from_sklearn(lgbm().fit(pd.DataFrame({"gear": gears, "y": ROWS[:, 1]}), LABELS))


@pytest.mark.parametrize("given", ["frame", "used columns", "file"])
@pytest.mark.parametrize("classifier", [LogisticRegression, xgb])
def test_a_column_transformer_may_drop_text(tmp_path, classifier, given):
    frame = pd.DataFrame(ROWS, columns=["a", "b", "spare"])
    frame.insert(0, "serial", [f"unit {n}" for n in range(len(frame))])
    columns = make_column_transformer((StandardScaler(), ["b"]), ("passthrough", ["a"]))
    fitted = make_pipeline(columns, classifier()).fit(frame, LABELS)
    frame.assign(label=LABELS).to_csv(tmp_path / "rows.csv", index=False)
    data = {"frame": frame, "used columns": frame[["b", "a"]], "file": tmp_path / "rows.csv"}[given]
    np.testing.assert_allclose(chances(fitted, tmp_path, data), fitted.predict_proba(frame)[:, 1], atol=1e-6)


@pytest.mark.parametrize("classifier", [LogisticRegression, lgbm])
def test_a_sparse_matrix_is_read_as_its_numbers(tmp_path, classifier):
    matrix = sparse.csr_matrix(MOSTLY_ZERO)
    fitted = classifier().fit(matrix, LABELS)
    np.testing.assert_allclose(chances(fitted, tmp_path, matrix), fitted.predict_proba(matrix)[:, 1])


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array, np.asarray])
def test_xgboost_fitted_on_a_sparse_matrix_is_refused(tmp_path, form):
    fitted = xgb().fit(sparse.csr_matrix(MOSTLY_ZERO), LABELS)
    with pytest.raises(InputError, match="absent zeros as missing values"):
        chances(fitted, tmp_path, form(MOSTLY_ZERO))


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_xgboost_fitted_on_dense_zeros_is_taken(tmp_path, gaps):
    missing = np.random.default_rng(1).random(ROWS.shape) < gaps
    fitted = xgb().fit(np.where(missing, np.nan, MOSTLY_ZERO), LABELS)
    expected = fitted.predict_proba(MOSTLY_ZERO)[:, 1]
    np.testing.assert_allclose(chances(fitted, tmp_path, MOSTLY_ZERO), expected, atol=1e-6)


@pytest.mark.acceptance
def test_a_forest_of_many_leaves_and_classes_is_imported():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(20_000, 4)), rng.integers(0, 10, 20_000)
    fitted = RandomForestClassifier(30, random_state=0).fit(rows, labels)
    model = flow.from_sklearn(fitted)
    assert sum(len(tree.leaves) for tree in model.layers[0].trees) > 250_000
    np.testing.assert_allclose(model.scores(rows[:500]), fitted.predict_proba(rows[:500]), atol=1e-12)
