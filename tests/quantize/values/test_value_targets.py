"""The test RMSE that the defaults reach on real tables. The benchmark `regression` compares the sizes."""

from statistics import mean

import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from support.flow_tools import needs
from support.handover import check_handover


@pytest.mark.acceptance
@needs("gcc", "iverilog")
@pytest.mark.parametrize(
    ("table", "group", "rmse", "cells"),
    [("turbofan", "engine", 17.5, 1800), ("air-quality", None, 0.65, 1000)],
)
def test_a_proved_core_reaches_the_rmse(data_dir, tmp_path, table, group, rmse, cells):
    folder, reports = data_dir / "tables" / table, []
    for seed in range(5):
        result = flow.run(
            folder / "train.csv",
            tmp_path / str(seed),
            reading=flow.TableOptions(task="regression", group=group, test=folder / "test.csv"),
            training=flow.TrainOptions(seed=seed),
            board="none",
        )
        reports.append(result.report)
        check_handover(result.path, Run.open(result.path).table.values[::500], tmp_path)
    assert all(report["proof"]["proved"] for report in reports)
    assert mean(report["hardware"]["test"]["rmse"] for report in reports) <= rmse
    assert mean(report["quantize"]["logic_cells"] for report in reports) <= cells
