"""The command `tune` for the tasks other than classification."""

import numpy as np
import pytest
from joblib import parallel_config
from support.flow_tools import gatemint, read_json


@pytest.fixture
def table(tmp_path):
    rows = np.random.default_rng(0).uniform(-2, 2, (120, 2))
    columns = np.column_stack([rows, 50 + 10 * rows[:, 0] - 3 * rows[:, 1]])
    np.savetxt(tmp_path / "rows.csv", columns, "%.3f", ",", header="load,heat,wear", comments="")
    return tmp_path / "rows.csv"


def test_the_regressor_of_least_rmse_is_kept(tmp_path, table):
    grid = (
        "--hidden",
        3,
        "--rate",
        0.1,
        "--epochs",
        40,
        "--regularization",
        1e-4,
        "--trees",
        2,
        "--depth",
        1,
    )
    with parallel_config(backend="sequential"):
        said = gatemint("tune", table, "-o", tmp_path / "out", "--folds", 2, *grid).out
    report = read_json(tmp_path / "out")
    best, worst = report["tune"]
    assert (best["options"], worst["options"]["model"]) == (report["model"]["options"], "trees")
    assert best["mean"] == pytest.approx(np.mean(best["rmses"])) and best["mean"] < worst["mean"] / 2
    assert "RMSE over 2 folds" in said and best["estimated_cells"] > 0


def test_anomaly_detection_is_left_to_train(tmp_path, table):
    said = gatemint("tune", table, "-o", tmp_path / "out", "--task", "anomaly", status=2).err
    assert "gatemint train" in said and not (tmp_path / "out").exists()
