"""The stages as Python functions, and tuning."""

import re
import shlex

import joblib
import numpy as np
import pytest
from gatemint import flow
from gatemint.datasets.table import table_from_arrays
from support.flow_tools import blobs, contents, gatemint, needs, read_json

SMALL = flow.TrainOptions(hidden=(5,), epochs=60)
ROUNDED = flow.QuantizeOptions(bits=6)
GRID = shlex.split("--model mlp,svm --hidden 2 --hidden 3,2 --rate 0.03 --regularization 0.001 --epochs 15")


def test_arrays_go_through_every_stage(tmp_path):
    values, labels = blobs(classes=3)
    tasks = []
    assert flow.train(values, tmp_path, labels=labels - 1, training=SMALL).fixed_model is None
    flow.quantize(tmp_path, quantizing=ROUNDED, strict=False)
    flow.export(tmp_path, stages=2, board="none")
    flow.prove(tmp_path)
    result = flow.compare(
        tmp_path, values[:9], labels=labels[:9] - 1, progress=lambda *step: tasks.append(step)
    )
    assert result.report | {"format": 1} == read_json(tmp_path)
    assert (result.report["compare"]["rows"], result.report["core"]["latency_cycles"]) == (9, 2)
    assert tasks
    answers = flow.predict(tmp_path, values)
    assert list(answers.outputs) == ["score0", "score1", "score2"]
    assert np.mean(answers.labels == labels - 1) > 0.85


def test_a_named_table_is_matched_by_name(exported):
    values, _ = blobs()
    shuffled = table_from_arrays(values[:, ::-1], features=["HEAT", "amps", "volts"])
    assert np.array_equal(flow.predict(exported, shuffled).labels, flow.predict(exported, values).labels)
    with pytest.raises(flow.InputError, match="takes 3 features"):
        flow.predict(exported, table_from_arrays(values, features=["a", "b", "c"]))


def test_a_float_model_needs_no_labels(tmp_path):
    values, _ = blobs()
    model = flow.from_arrays([np.array([[1.0, -2.0, 0.5]])], [np.array([0.25])])
    report = flow.run(
        model, tmp_path, data=values, quantizing=ROUNDED, strict=False, board="none", vectors=10
    ).report
    assert report["float"]["test"]["accuracy"] is report["hardware"]["test"]["accuracy"] is None
    assert (report["compare"]["mismatches"], report["proof"]["proved"]) == (0, True)
    assert (
        flow.predict(tmp_path, engine="float").indices.tolist()
        == (values @ [1, -2, 0.5] + 0.25 >= 0).tolist()
    )


@pytest.mark.acceptance
def test_an_onnx_file_runs_with_its_data(data_dir, tmp_path):
    from sklearn.datasets import load_iris

    iris, model = tmp_path / "iris.csv", data_dir / "models/torch_iris.onnx"
    np.savetxt(iris, np.column_stack(load_iris(return_X_y=True)), fmt="%g", delimiter=",")
    assert "--standardize" in gatemint("import", model, "--data", iris, "-o", tmp_path / "raw").err
    flags = shlex.split("--standardize --bits 7 --board none --vectors 0")
    gatemint("run", model, "--data", iris, "-o", tmp_path / "out", *flags)
    report = read_json(tmp_path / "out")
    assert report["hardware"]["train"]["accuracy"] > 0.9
    assert (report["compare"]["mismatches"], report["model"]["imported_from"]) == (0, "torch_iris.onnx")


def test_the_test_rows_do_not_steer_the_circuit(tmp_path):
    values, labels = blobs()
    flow.train(values, tmp_path / "a", labels=labels, training=SMALL)
    values[np.load(tmp_path / "a/state/rows.npz")["test"]] *= 50
    flow.train(values, tmp_path / "b", labels=labels, training=SMALL)
    first, second = (
        flow.quantize(tmp_path / name, quantizing=flow.QuantizeOptions(effort=0.01)) for name in "ab"
    )
    assert first.fixed_model == second.fixed_model
    assert first.report["quantize"]["test"] != second.report["quantize"]["test"]


@needs("g++")
def test_a_virtual_board_from_python(exported):
    with flow.emulate(exported) as port:
        assert np.array_equal(
            flow.predict(exported, engine="board", port=port).labels, flow.predict(exported).labels
        )


def test_tune_keeps_the_best_model(table, tmp_path):
    with joblib.parallel_config(backend="sequential"):
        printed = gatemint("tune", table, "-o", tmp_path / "here", *GRID, "--folds", 3).out
    assert "quick estimate" in printed
    gatemint(
        "train", table, "-o", tmp_path / "again", *re.search("flags for `run`: (.*)", printed)[1].split()
    )
    assert read_json(tmp_path / "again", "model.json") == read_json(tmp_path / "here", "model.json")
    report = read_json(tmp_path / "here")
    trials = report["tune"]
    assert sorted(trial["options"].get("hidden", []) for trial in trials) == [[], [2], [3, 2]]
    assert trials[0]["options"] == report["model"]["options"]
    assert trials[0]["mean"] == max(trial["mean"] for trial in trials)
    assert all(len(trial["accuracies"]) == 3 and trial["estimated_cells"] > 0 for trial in trials)


@pytest.mark.acceptance
def test_a_cluster_gives_the_same_results(table, tmp_path):
    distributed = pytest.importorskip("distributed")

    def tune_and_quantize(folder, *scheduler):
        gatemint("tune", table, "-o", folder, *GRID, "--folds", 3, *scheduler)
        gatemint("quantize", folder, "--effort", 0.02, *scheduler)

    tune_and_quantize(tmp_path / "here")
    local = distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    )
    with local as cluster:
        tune_and_quantize(tmp_path / "there", "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 3
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
