"""What is shown of an anomaly detector: in the terminal, in report.json and on the page."""

import shutil

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.text import percent
from gatemint.flow.reporting.detection.causes import blame
from gatemint.flow.reporting.page import default_pair
from gatemint.flow.store.contents import Run
from support.flow_tools import gatemint, read_json
from support.pages import NONE, cells, check_try_it, choose_file, opened, plots

NAMES = ("volts", "</script><i>amps", "heat")
NORMAL, FAULTY = 400, 40
QUICK = ("--board", "none", "--vectors", 10, "--effort", 0.02)


@pytest.fixture(scope="module")
def motors(tmp_path_factory):
    """The first half of the faulty motors draw too much current, and the others run hot."""
    values = np.random.default_rng(100).normal((230, 5, 60), (2, 0.1, 4), (NORMAL + FAULTY, 3))
    values[NORMAL : NORMAL + FAULTY // 2, 1] += 1
    values[NORMAL + FAULTY // 2 :, 2] += 40
    states = ["sound"] * NORMAL + ["faulty"] * FAULTY
    lines = [f"{a:.2f},{b:.3f},{c:.1f},{state}" for (a, b, c), state in zip(values, states, strict=True)]
    path = tmp_path_factory.mktemp("detector") / "motors.csv"
    path.write_text("\n".join([",".join([*NAMES, "state"]), *lines]))
    return path


@pytest.fixture(scope="module")
def guarded(motors):
    """A whole run, and what it printed."""
    folder = motors.parent / "out"
    return folder, gatemint(
        "run", motors, "-o", folder, "--normal", "sound", "--false-alarms", 0.02, *QUICK
    ).out


def check_blame(page, folder):
    """The page's script shares the blame as Python does."""
    run, rows = Run.open(folder), np.arange(NORMAL - 20, NORMAL + FAULTY)
    shares = page.evaluate("rows => rows.map(featureBlame)", run.table.values[rows].tolist())
    np.testing.assert_allclose(shares, blame(run, rows), atol=1e-9)


def test_false_alarms_and_detection_are_the_headline(guarded):
    folder, said = guarded
    report, test = read_json(folder), Run.open(folder).split.test
    alarms = flow.predict(folder).labels[test] == "anomaly"
    expected = {"false_alarms": alarms[test < NORMAL].mean(), "detected": alarms[test >= NORMAL].mean()}
    assert {name: report["hardware"]["test"][name] for name in expected} == expected
    assert (report["task"], report["data"]["normal"], report["warnings"]) == ("anomaly", ["sound"], [])
    assert report["hardware"]["train"]["detected"] is None
    lines = {line.strip().split("  ")[0]: line for line in said.splitlines()}
    assert percent(expected["false_alarms"]) in lines["Hardware false alarms"]
    assert "2% was asked" in lines["Hardware false alarms"]
    assert f"{alarms[test >= NORMAL].sum()} of {FAULTY} anomalous" in lines["Hardware detection"]
    assert "far input raises the alarm" in lines["Unknown input"] and report["unknown"] is None
    assert "accuracy" not in said + flow.load(folder)._repr_html_()


def test_the_page_says_which_features_made_each_alarm(browser, guarded):
    folder = guarded[0]
    alarms = np.flatnonzero(flow.predict(folder).labels == "anomaly") + 1
    with opened(browser, folder) as page:
        check_try_it(page, folder)
        check_blame(page, folder)
        assert page.locator("script").count() == 2
        detected = cells(page, "#detected")
        assert sorted(int(row[0]) for row in cells(page, "#false-alarms") + detected) == alarms.tolist()
        causes = [row[-1].split("\N{NO-BREAK SPACE}")[0] for row in detected]
        assert causes == [NAMES[1]] * (FAULTY // 2) + [NAMES[2]] * (FAULTY // 2)

        assert (page.text_content("#try-label"), page.text_content("#try-blame")) == ("normal", NONE)
        page.locator("#detected a").first.click()
        assert (page.text_content("#try-label"), page.text_content("#try-blame")) == (
            "anomaly",
            detected[0][-1],
        )
    drawn = plots(folder)
    assert f"anomalies: {FAULTY} of {FAULTY} over" in drawn["scores"]
    assert NAMES[1] in drawn["blame"] and "centres" in drawn["network"] and "margins" not in drawn


def test_a_network_is_blamed_as_in_python(browser, motors, tmp_path):
    gatemint("train", motors, "-o", tmp_path, "--normal", "sound", "--hidden", 6, "--epochs", 20)
    gatemint("quantize", tmp_path, "--bits", 8, "--no-strict")
    flow.report(tmp_path)
    with opened(browser, tmp_path) as page:
        check_try_it(page, tmp_path)
        check_blame(page, tmp_path)


def test_without_anomalies_detection_is_not_measured(browser, tmp_path):
    """With one feature, which leaves the least of a diagram."""
    np.savetxt(tmp_path / "x.csv", np.random.default_rng(100).normal(size=600), header="hum", comments="")
    folder = tmp_path / "out"
    assert (
        "Detection is not measured"
        in gatemint("train", tmp_path / "x.csv", "-o", folder, "--task", "anomaly").out
    )
    assert "not measured" in gatemint("quantize", folder, "--effort", 0.02).out
    report = flow.report(folder).report
    assert report["fixed"]["test"]["detected"] is None and report["warnings"] == []
    with opened(browser, folder) as page:
        check_try_it(page, folder)
        assert page.locator(".verdict .open strong").all_inner_texts() == ["not measured"] * 2
    assert "anomalies" not in plots(folder)["scores"] and "roc" not in plots(folder)


def test_a_wide_table_is_drawn_over_the_features_that_alarm(tmp_path):
    values, labels = np.random.default_rng(100).normal(size=(500, 110)), np.arange(500) >= 440
    values[np.ix_(labels, [17, 90])] += 12
    flow.train(values, tmp_path, labels=labels.astype(int), reading=flow.TableOptions(normal=("0",)))
    assert default_pair(Run.open(tmp_path)) == (17, 90)


@pytest.mark.acceptance
def test_a_logic_graph_of_the_alarm(browser, guarded, tmp_path):
    folder = shutil.copytree(guarded[0], tmp_path / "out")
    flags = ("--goal", "smallest", "--family", "logic", "--effort", 0.1, "--no-strict")
    assert "made-up anomalies detected" in gatemint("quantize", folder, *flags).out
    flow.report(folder)
    with opened(browser, folder) as page:
        check_try_it(page, folder)
        check_blame(page, folder)
        assert "An alarm is never withheld" in page.inner_text("#unknown")


@pytest.mark.acceptance
def test_each_window_of_a_recording_gets_its_cause(browser, tmp_path):
    rng, folder, file = np.random.default_rng(100), tmp_path / "out", tmp_path / "one.csv"
    (tmp_path / "in/calm").mkdir(parents=True)
    save = lambda path, values: np.savetxt(path, values, "%.3f", ",", header="left,right", comments="")  # noqa: E731
    for number in range(10):
        save(tmp_path / f"in/calm/{number}.csv", rng.normal(size=(1600, 2)))
    gatemint("run", tmp_path / "in", "-o", folder, "--window", 32, *QUICK)
    save(file, np.vstack([rng.normal(size=(32, 2)), rng.normal(size=(32, 2)) * (1, 0.01)]))
    with opened(browser, folder) as page:
        choose_file(page, file)
        calm, odd = cells(page, "#try-windows")
        assert [calm[1], odd[1]] == flow.predict(folder, file).labels.tolist() == ["normal", "anomaly"]
        assert calm[3] == NONE and odd[3].startswith("right_")
