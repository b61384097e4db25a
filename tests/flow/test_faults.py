"""Files that once gave a bad circuit or a wrong answer in silence, through the commands."""

import numpy as np
import onnxruntime
import pytest
from gatemint import flow
from support.cases import slow
from support.flow_tools import ROOT, gatemint, read_json
from support.graphs import Graph

FAULTS = ROOT / "tests/faults"
POINTS = ("--values=1.5,-1.5", "--values=-1.5,1.5")
both_goals = pytest.mark.parametrize("goal", ["faithful", "smallest"])


def run(folder, name, *flags, status=0):
    """The report of a run that is bit-exact and proved, which was never what these files lacked."""
    gatemint("run", FAULTS / name, "-o", folder, "--board", "none", "--vectors", 50, *flags, status=status)
    report = read_json(folder)
    assert (report["compare"]["mismatches"], report["proof"]["proved"]) == (0, True)
    return report


def warned(report, *words):
    return any(all(word in warning for word in words) for warning in report["warnings"])


def numbers(folder, columns):
    rows = np.random.default_rng(0).normal(size=(200, columns)).round(3)
    np.savetxt(folder / "rows.csv", rows, fmt="%g", delimiter=",")
    return folder / "rows.csv", rows


@pytest.mark.acceptance
@both_goals
@pytest.mark.parametrize(
    ("name", "accuracy", "cell"),
    [("outlier.csv", 0.98, "row 6 (9999)"), ("lognormal.csv", 0.95, "row 74 (9878.4433)")],
)
def test_outliers_cost_no_accuracy_in_hardware(tmp_path, name, accuracy, cell, goal):
    report = run(tmp_path, name, "--goal", goal)
    assert warned(report, "'a'", cell, "--range a=")
    assert report["hardware"]["test"]["accuracy"] >= accuracy


@pytest.mark.acceptance
@both_goals
def test_a_rare_class_is_kept_in_hardware(tmp_path, goal):
    loss = ("--max-accuracy-loss", 0.01) if goal == "smallest" else ()
    report = run(tmp_path, "rare.csv", "--goal", goal, *loss)
    software, hardware = (
        sum(part["confusion"][1][1] for part in report[model].values()) for model in ("float", "hardware")
    )
    assert hardware >= software - 1 >= 12  # of 15


@pytest.mark.acceptance
@both_goals
@pytest.mark.parametrize(("name", "words"), [("noise.csv", "guessing"), ("lost-points.csv", "6 outlier")])
def test_a_table_of_noise_or_slips_is_warned_of_to_the_end(tmp_path, name, words, goal):
    lenient = ["--no-strict"] * (name != "noise.csv")  # it has six test rows, which may go either way
    assert warned(run(tmp_path, name, "--goal", goal, *lenient, status=1 - len(lenient)), words)


@pytest.mark.parametrize(
    "flags",
    [
        ("--bits", 24),
        slow(("--goal", "faithful")),
        slow(("--goal", "smallest")),
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["zero-neuron", slow("zero-neuron-control")])
def test_a_zero_neuron_changes_no_answer(tmp_path, name, flags):
    gatemint("import", FAULTS / f"{name}.onnx", "--data", FAULTS / "points.csv", "-o", tmp_path)
    gatemint("quantize", tmp_path, *flags)
    gatemint("export", tmp_path, "--board", "none")
    rows = gatemint("predict", tmp_path, *POINTS, "--engine", "amaranth").rows
    assert [row["label"] for row in rows] == ["1", "0"]
    if "smallest" not in flags:
        assert [float(row["probability"]) for row in rows] == pytest.approx([0.87, 0.13], abs=0.05)


def test_named_inputs_are_bound_by_name(tmp_path):
    gatemint(
        "import", FAULTS / "named-inputs.onnx", "--data", FAULTS / "points-unlabelled.csv", "-o", tmp_path
    )
    (row,) = gatemint("predict", tmp_path, "--engine", "float", POINTS[0]).rows
    assert float(row["probability"]) == pytest.approx(0.9975, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "columns", "cause"),
    [("regressor", 5, "is a regressor"), ("integer-div", 4, "Div")],
)
def test_what_is_no_classifier_for_a_circuit_is_refused(tmp_path, name, columns, cause):
    flags = ("--data", numbers(tmp_path, columns)[0], "-o", tmp_path / "out", "--task", "classification")
    said = gatemint("import", FAULTS / f"{name}.onnx", *flags, status=2).err
    assert cause in said.replace(f"{name}.onnx", "")


@pytest.mark.parametrize(("name", "columns"), [("view-opset11", 4), ("clip", 2), ("leaky", 2), ("tanh", 2)])
def test_an_ordinary_network_gives_onnxruntimes_labels(tmp_path, name, columns):
    (table, rows), path = numbers(tmp_path, columns), FAULTS / f"{name}.onnx"
    (scores,) = onnxruntime.InferenceSession(path).run(None, {"x": rows.astype(np.float32)})
    expected = scores.argmax(axis=1) if scores.shape[1] > 1 else scores[:, 0] >= 0.5
    assert np.array_equal(
        flow.import_model(path, tmp_path / "out", data=table).float_model.predict(rows), expected
    )


ACTIVATIONS = {
    "LeakyRelu": lambda g, x: g.LeakyRelu(x, alpha=0.1),
    "PRelu": lambda g, x: g.PRelu(x, g.random(5) / 2),
    "Clip": lambda g, x: g.Clip(x, -1.0, 2.0),
    "Tanh": lambda g, x: g.Tanh(x),
    "Sigmoid": lambda g, x: g.Sigmoid(x),
}


@pytest.mark.acceptance
@pytest.mark.parametrize(
    ("name", "options"), [("Sigmoid", {"bits": 9}), *((name, {}) for name in ACTIVATIONS)]
)
def test_each_activation_gives_a_proved_circuit_with_onnxruntimes_labels(tmp_path, name, options):
    g, rows = Graph(), np.random.default_rng(1).uniform(-2, 2, (2000, 4)).astype(np.float32)
    scores = g.Mul(g.dense(ACTIVATIONS[name](g, g.dense("x", 4, 5)), 5, 3), 2.0)
    (uneven,) = onnxruntime.InferenceSession(g.save(tmp_path / "bare.onnx", scores)).run(None, {"x": rows})
    path = g.save(tmp_path / "model.onnx", g.Softmax(g.Sub(scores, uneven.mean(axis=0))))
    quantizing = flow.QuantizeOptions(**options)
    result = flow.run(
        path, tmp_path / "out", data=rows[:1000], quantizing=quantizing, board="none", vectors=50
    )
    assert result.report["proof"]["proved"] and result.report["quantize"]["meets_goal"]

    (expected,) = onnxruntime.InferenceSession(path).run(None, {"x": rows})
    tolerances = np.repeat([0.05, 0.1], 1000)  # the goal allows twice as much away from the given rows
    clear = np.diff(np.sort(expected)[:, -2:]).ravel() > 2 * tolerances
    assert clear.mean() > 0.5 and len({*expected.argmax(axis=1)}) > 1
    assert np.array_equal(flow.predict(result, rows).indices[clear], expected.argmax(axis=1)[clear])


def test_a_table_of_tanh_follows_the_float_model(tmp_path):
    table, rows = numbers(tmp_path, 2)
    result = flow.quantize(
        flow.import_model(FAULTS / "tanh.onnx", tmp_path / "out", data=table),
        quantizing=flow.QuantizeOptions(bits=9),
    )
    assert result.report["quantize"]["meets_goal"] and '"lookup"' in (result.path / "fixed.json").read_text()
    assert np.mean(flow.predict(result, rows).indices == result.float_model.predict(rows)) > 0.97
