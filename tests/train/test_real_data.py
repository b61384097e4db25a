"""Outliers, rare classes and groups, through the commands."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from gatemint.quantize.circuit.cost import estimate_cost
from gatemint.train import from_arrays, load_banknote, read_table, split_rows
from sklearn.metrics import roc_auc_score
from support.cases import slow
from support.flow_tools import ROOT, gatemint, read_json
from support.problems import imbalanced

FAULTS = ROOT / "tests" / "faults"


def train(table, folder, *flags):
    """What `train` printed, on one line."""
    outcome = gatemint("train", table, "-o", folder, *flags)
    return " ".join((outcome.out + outcome.err).split())


def write(path, table, **more):
    with path.open("w", newline="") as file:
        rows = zip(*table.values.T.tolist(), *more.values(), table.labels, strict=True)
        csv.writer(file).writerows([[*table.features, *more, "label"], *rows])
    return path


def circuit_labels(run, values):
    return run.fixed_model.predict(run.fixed_model.encode(values)[0])[:, 0]


@pytest.mark.parametrize(
    ("name", "accuracy", "cell"),
    [("outlier", 0.98, "row 6 (9999)"), slow("lognormal", 0.95, "row 74 (9878.4433)")],
)
def test_outliers_cost_no_accuracy_in_software_or_hardware(tmp_path, name, accuracy, cell):
    printed = train(FAULTS / f"{name}.csv", tmp_path)
    assert cell in printed and "'a'" in printed and "--range a=" in printed
    gatemint("quantize", tmp_path, "--bits", 10)
    run, raw = Run(tmp_path), read_table(FAULTS / f"{name}.csv")
    rows = run.split.test
    assert run.training.metrics["test"].accuracy >= accuracy
    assert np.mean(circuit_labels(run, raw.values[rows]) == raw.labels[rows]) >= accuracy


def test_each_lost_decimal_point_is_named(tmp_path):
    printed = train(FAULTS / "lost-points.csv", tmp_path, "--epochs", 50)
    assert "6 outlier" in printed
    for row, value in [(3, 1140), (8, 1950), (13, 1400), (18, 5050), (23, 5120), (28, 5050)]:
        assert f"row {row} ({value})" in printed


def test_noise_is_no_better_than_guessing(tmp_path):
    assert "no better than guessing" in train(FAULTS / "noise.csv", tmp_path)
    assert any("near chance" in notice.text for notice in Run(tmp_path).training.notices)


def test_a_range_given_to_training_keeps_a_far_cell_and_reaches_the_circuit(tmp_path):
    assert " outlier," not in train(FAULTS / "outlier.csv", tmp_path, "--range", "a=-5:10000", "--epochs", 5)
    gatemint("quantize", tmp_path, "--bits", 10)
    run = Run(tmp_path)
    assert run.table.values.max() == 9999
    assert run.fixed_model.encode([[10000, 0, 0]])[1] == 0


def test_an_imported_model_takes_weights_and_a_threshold_and_outliers_set_no_scaling(tmp_path):
    table = imbalanced()
    table.values[split_rows(table).train[0], 0] = 1e9
    model = from_arrays([[[1.0, 1.0]]], [[-4.0]])
    given = {"data": table.values, "labels": table.labels, "standardize": True}
    flow.import_model(model, tmp_path / "plain", **given)
    flow.import_model(model, tmp_path / "moved", **given, class_weight={1: 5}, threshold=0.05)
    plain, moved = Run(tmp_path / "plain"), Run(tmp_path / "moved")
    assert all(
        any(word in notice.text for notice in plain.training.notices) for word in ("outlier", "--threshold")
    )
    assert plain.float_model.layers[0].weights == pytest.approx(np.ones((1, 2)), abs=0.1)
    assert moved.training.class_weights == (1, 5)
    assert plain.training.metrics["train"].recalls[1] < 0.2 < 0.5 < moved.training.metrics["train"].recalls[1]


@pytest.mark.acceptance
def test_a_threshold_reaches_every_label_and_the_report_has_each_auc(tmp_path):
    table, out = imbalanced(400), tmp_path / "out"
    flags = (
        "--threshold",
        0.1,
        "--epochs",
        30,
        "--hidden",
        2,
        "--bits",
        10,
        "--board",
        "none",
        "--vectors",
        20,
    )
    gatemint("run", write(tmp_path / "rare.csv", table), "-o", out, *flags)
    run = Run(out)
    for engine, metrics in (
        ("float", run.simulation.float_metrics),
        ("fixed", run.simulation.hardware_metrics),
    ):
        answers = gatemint("predict", out, tmp_path / "rare.csv", "--engine", engine).rows
        labels, chances = (
            np.array([float(row[name]) for row in answers]) for name in ("label", "probability")
        )
        clear = np.abs(chances - 0.1) > 0.01
        assert np.array_equal(labels[clear], chances[clear] >= 0.1)
        assert ((chances > 0.11) & (chances < 0.5)).any()
        rows = run.split.test
        assert metrics["test"].auc == pytest.approx(
            roc_auc_score(table.labels[rows], chances[rows]), abs=1e-3
        )
    assert run.simulation.flips <= 2
    assert run.quantization.metrics["test"].auc == run.simulation.hardware_metrics["test"].auc
    assert f"'auc': {run.training.metrics['test'].auc}" in str(read_json(out))


def test_tune_takes_groups_and_class_weights(tmp_path):
    groups = np.arange(400) // 20
    path = write(tmp_path / "units.csv", imbalanced(400), unit=[f"u{group}" for group in groups])
    flags = (
        "--group",
        "unit",
        "--class-weight",
        "1=4",
        "--model",
        "svm",
        "--regularization",
        0.01,
        "--epochs",
        5,
    )
    gatemint("tune", path, "-o", tmp_path / "out", "--folds", 2, *flags)
    run = Run(tmp_path / "out")
    assert [len(set(groups[rows])) for rows in vars(run.split).values()] == [12, 4, 4]
    assert (run.training.class_weights, len(run.float_model.features)) == ((1, 4), 2)


@pytest.mark.acceptance
@pytest.mark.parametrize("goal", ["faithful", "smallest"])
def test_balanced_weights_keep_both_recalls_of_a_cut_phoneme_in_hardware(tmp_path, data_dir, goal):
    table = read_table(data_dir / "tables" / "phoneme.csv")
    kept = (table.labels == 0) | (np.cumsum(table.labels) <= 120)
    path = write(tmp_path / "cut.csv", replace(table, values=table.values[kept], labels=table.labels[kept]))
    assert "classes were weighed (balanced)" in train(path, tmp_path / "out")
    gatemint("quantize", tmp_path / "out", "--goal", goal)
    run = Run(tmp_path / "out")
    print(run.training.metrics["test"].recalls, run.quantization.metrics["test"].recalls)
    assert min(*run.training.metrics["test"].recalls, *run.quantization.metrics["test"].recalls) >= 0.7


@pytest.mark.acceptance
def test_one_outlier_of_the_banknotes_changes_neither_accuracy_nor_size(tmp_path, data_dir):
    clean = load_banknote()

    def build(values):
        flow.train(values, tmp_path, labels=clean.labels)
        flow.quantize(tmp_path)
        run = Run(tmp_path)
        return run, circuit_labels(run, values) == clean.labels, estimate_cost(run.fixed_model, 1).logic_cells

    first, clean_right, clean_cells = build(clean.values)
    rng = np.random.default_rng(0)
    for part, rows in vars(first.split).items():
        for outlier in (9999, 1e9):
            row, column, values = rng.choice(rows), rng.integers(4), clean.values.copy()
            values[row, column] = outlier
            run, right, cells = build(values)
            print(part, row, column, outlier, np.delete(right, row).mean(), cells, "against", clean_cells)
            assert f"row {row + 1} ({outlier:.0f})" in " ".join(map(str, run.training.notices))
            assert np.delete(right, row).mean() == pytest.approx(
                np.delete(clean_right, row).mean(), abs=0.005
            )
            assert cells == pytest.approx(clean_cells, rel=0.15)
