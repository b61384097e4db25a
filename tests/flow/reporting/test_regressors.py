"""What is shown of a regressor: in the terminal, in report.json and on the page."""

import json
import shutil

import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.reporting.measures import significant
from gatemint.flow.reporting.page import default_pair
from gatemint.flow.store.contents import Run
from sklearn.linear_model import LinearRegression
from support.flow_tools import gatemint, read_json
from support.pages import cells, check_port_list, check_try_it, choose_file, opened, plots

LABEL = "<b>life</b> {{ 7 }} $x$"
QUICK = ("--board", "none", "--vectors", 10, "--hidden", 3, "--epochs", 60)
REGRESSION = flow.TableOptions(task="regression")


def wear(rows=200, features=3):
    rng = np.random.default_rng(100)
    values = rng.normal(size=(rows, features)).round(3)
    return values, (5000 + 40 * values[:, 0] - 25 * values[:, -1] + rng.normal(0, 4, rows)).round(2)


@pytest.fixture(scope="module")
def worn(tmp_path_factory):
    """A whole run, and what it printed."""
    root = tmp_path_factory.mktemp("regressor")
    header = f"heat,load,age,{LABEL}"
    np.savetxt(root / "wear.csv", np.column_stack(wear()), "%.3f", ",", header=header, comments="")
    return root / "out", gatemint("run", root / "wear.csv", "-o", root / "out", *QUICK, "--effort", 0.02).out


def test_the_summary_and_report_json_give_the_errors_of_the_predictions(worn):
    folder, said = worn
    report, test = read_json(folder), Run.open(folder).split.test
    errors = (flow.predict(folder).values - wear()[1])[test]
    rmse = np.sqrt(np.mean(errors**2))
    expected = {"rmse": rmse, "mae": np.abs(errors).mean(), "r2": 1 - rmse**2 / wear()[1][test].var()}
    for source in ("fixed", "hardware"):
        assert {name: report[source]["test"][name] for name in expected} == pytest.approx(expected)
    assert (report["task"], report["data"]["classes"], report["warnings"]) == ("regression", [], [])
    (line,) = (line for line in said.splitlines() if "Hardware RMSE" in line)
    assert line.split()[2] == significant(rmse)
    assert significant(rmse) in flow.load(folder)._repr_html_()
    assert f"within {significant(0.05 * report['quantize']['deviation'])} of the float model's" in said
    assert {one["accuracy"] for one in report["quantize"]["candidates"]} == {None}
    compared = gatemint("compare", folder, "--engine", "fixed", "--vectors", 0).out
    assert significant(rmse) in compared
    for word in ("accuracy", "class", "flip"):
        assert word not in said + compared


def test_the_page(browser, worn):
    folder, truth = worn[0], wear()[1]
    with opened(browser, folder) as page:
        check_try_it(page, folder)
        check_port_list(page, folder)
        assert page.inner_text(".answer dt") == LABEL
        (field,) = json.loads((folder / "core.json").read_text(), parse_float=str)["outputs"]
        assert cells(page, "#m_axis_tdata")[0][3:] == [str(field["frac"]), field["offset"]]

        residuals, test = truth - flow.predict(folder).values, Run.open(folder).split.test
        listed = cells(page, "#largest-errors")
        assert [abs(residuals[int(row[0]) - 1]) for row in listed] == sorted(abs(residuals[test]))[::-1]
        assert all(row[-1] == significant(residuals[int(row[0]) - 1]) for row in listed)
        assert "accuracy" not in page.inner_text("main").lower()
    drawn = plots(folder)
    assert f"true {LABEL}" in drawn["fit"] and "residual" in drawn["residuals"]
    assert "RMSE" in drawn["search"] and "R2" in drawn["r2"]


@pytest.mark.acceptance
def test_the_pareto_front_is_in_rmse(browser, worn, tmp_path):
    folder = shutil.copytree(worn[0], tmp_path / "out")
    said = gatemint("quantize", folder, "--goal", "smallest", "--effort", 0.05).out
    front = flow.report(folder).report["quantize"]["front"]
    errors = [one["rmse"] for one in front]
    assert len(front) > 1 and errors == sorted(errors, reverse=True)
    assert all(significant(one) in said for one in errors) and "only the label" not in said
    with opened(browser, folder) as page:
        check_try_it(page, folder)
        assert [row[2] for row in cells(page, "#pareto")] == [*map(significant, errors)]
    assert "RMSE" in plots(folder)["front"]


@pytest.mark.acceptance
def test_tuning_lists_the_rmse(browser, worn, tmp_path):
    flags = ("--folds", 2, "--hidden", 2, "--epochs", 10)
    said = gatemint("tune", worn[0].parent / "wear.csv", "-o", tmp_path, *flags).out
    means = [significant(one["mean"]) for one in flow.report(tmp_path).report["tune"]]
    assert "RMSE over 2 folds" in said and all(mean in said for mean in means)
    with opened(browser, tmp_path) as page:
        assert [row[-3] for row in cells(page, "#training")] == means
        assert len({tuple(row[:-3]) for row in cells(page, "#training")}) == len(means)


def test_one_feature_and_no_true_values(browser, tmp_path):
    (tmp_path / "x.csv").write_text("\n".join(["x", *map(str, wear(features=1)[0].ravel())]))
    model = flow.from_sklearn(LinearRegression().fit(*wear(features=1)))
    flow.import_model(model, tmp_path / "out", data=tmp_path / "x.csv")
    flow.quantize(tmp_path / "out", quantizing=flow.QuantizeOptions(bits=10))
    report = flow.report(tmp_path / "out").report
    assert report["fixed"]["test"]["rmse"] is None and report["unknown"]["fired"] == 0
    with opened(browser, tmp_path / "out") as page:
        check_try_it(page, tmp_path / "out")
        assert page.inner_text("h1") == "Linear regressor"
    assert "hardware" in plots(tmp_path / "out")["response"] and "fit" not in plots(tmp_path / "out")


def test_a_wide_table_is_drawn_over_the_features_that_matter(tmp_path):
    values, truth = wear(400, 120)
    training = flow.TrainOptions(model="trees", trees=10, depth=2)
    flow.train(values, tmp_path, labels=truth, reading=REGRESSION, training=training)
    assert default_pair(Run.open(tmp_path)) == (0, 119)


@pytest.mark.acceptance
def test_each_window_of_a_recording_gets_its_value(browser, tmp_path):
    rng = np.random.default_rng(100)
    for speed in (1, 2, 3, 4):
        (tmp_path / "in" / str(speed)).mkdir(parents=True)
        for number in range(5):
            np.savetxt(tmp_path / f"in/{speed}/{number}.csv", rng.normal(0, speed, (256, 2)), "%.3f", ",")
    folder, file = tmp_path / "out", tmp_path / "one.csv"
    gatemint(
        "run", tmp_path / "in", "-o", folder, "--task", "regression", "--window", 32, *QUICK, "--bits", 9
    )
    np.savetxt(file, np.vstack([rng.normal(0, 2, (96, 2)), np.zeros((32, 2))]), "%.3f", ",")
    *values, last = flow.predict(folder, file).values
    with opened(browser, folder) as page:
        choose_file(page, file)
        *shown, unknown = (row[1] for row in cells(page, "#try-windows"))
        assert ([*map(float, shown)], unknown, last) == (pytest.approx(values, abs=0.01), "unknown", None)
        assert float(page.text_content("#try-it .output")) == values[0]
        assert page.text_content("#try-tally").endswith(", 1 unknown.")
