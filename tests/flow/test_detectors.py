import numpy as np
import pytest
from gatemint import flow
from support.flow_tools import gatemint, needs, read_json
from support.handover import check_handover
from support.normal_rows import between_clusters, clusters


def write(path, rows, labels=None):
    lines = [",".join(map(repr, row)) for row in rows.tolist()]
    if labels is not None:
        lines = [f"{line},{label}" for line, label in zip(lines, labels, strict=True)]
    path.write_text("\n".join(["volts,speed,gap" + ",state" * (labels is not None), *lines]))
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("detector")
    rows, labels = np.vstack([clusters(400, 0), between_clusters(30, 1)]), ["ok"] * 400 + ["worn"] * 30
    table = write(root / "pumps.csv", rows, labels)
    gatemint("run", table, "-o", root / "out", "--normal", "ok", "--board", "none", "--engine", "compiled")
    return root / "out"


def test_a_run_measures_the_alarm_in_hardware(folder):
    report = read_json(folder)
    assert report["task"] == "anomaly" and report["proof"]["proved"] and report["unknown"] is None
    test = report["hardware"]["test"]
    assert test["detected"] == 1 and test["false_alarms"] <= 0.05 and sum(test["confusion"][1]) == 30
    assert report["hardware"]["train"]["detected"] is None
    described = read_json(folder, "core.json")
    assert described["classes"] == ["normal", "anomaly"]
    assert [one["name"] for one in described["outputs"]] == ["label", "score"]


def test_predict_gives_a_score_that_rises_with_strangeness(folder, tmp_path):
    rows = np.array([[0, 0, 0], [0, 2500, 0], [0, 4000, 0], [0, 1e9, 0]], dtype=float)
    answers = gatemint("predict", folder, write(tmp_path / "new.csv", rows)).rows
    assert [*answers[0]] == ["label", "score", "unknown"]
    assert [one["label"] for one in answers] == ["normal", *["anomaly"] * 3]
    scores = [float(one["score"]) for one in answers]
    assert scores[0] < 0 <= scores[1] < scores[2] < scores[3]


@needs("gcc", "iverilog")
def test_the_header_the_testbench_and_a_virtual_board_agree(folder, tmp_path):
    found = check_handover(folder, np.vstack([clusters(3, 4), between_clusters(2, 4)]), tmp_path)
    assert found.labels.tolist() == ["normal"] * 3 + ["anomaly"] * 2


def test_another_normal_class_does_not_replace_the_earlier_run(folder, tmp_path):
    table, out = folder.parent / "pumps.csv", tmp_path / "out"
    for normal in ("ok", "ok", "worn"):
        flow.train(table, out, reading=flow.TableOptions(normal=[normal]))
    assert sorted(one.name for one in tmp_path.iterdir()) == ["out", "out-pumps"]
