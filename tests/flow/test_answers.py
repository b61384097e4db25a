"""Answers have the user's own type, and stay beside the rows that they are for."""

import csv
import shutil

import numpy as np
import pandas as pd
import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from support.flow_tools import ROOT, blobs, gatemint, read_json, write_table

X, Y = blobs()
BRIEF = flow.TrainOptions(model="svm", epochs=5)
LABELS = {
    "integers": Y * 7 - 3,
    "a list": Y.tolist(),
    "fractions": np.array([0.1, 2.5])[Y],
    "single floats": np.array([0.1, 2.5], dtype=np.float32)[Y],
    "truth values": pd.Series(Y == 1),
    "digits": pd.Series(Y).astype(str),
    "categories": pd.Series(np.array(["no", "yes"])[Y], dtype="category"),
    "nullable": pd.Series(Y, dtype="Int64"),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_equal_those_that_training_was_given(tmp_path, kind):
    flow.train(X, tmp_path, labels=LABELS[kind], training=BRIEF)
    answers = flow.predict(tmp_path, X, engine="float")
    assert np.array_equal(answers.labels == LABELS[kind], answers.indices == Y)
    assert np.mean(answers.indices == Y) > 0.9


@pytest.mark.parametrize("classes", [("0", "1"), ("-1.5", "2"), ("False", "True"), ("no", "yes")])
def test_a_files_labels_equal_those_that_pandas_reads(tmp_path, classes):
    table = write_table(tmp_path / "rows.csv", classes=classes)
    answers = flow.predict(flow.train(table, tmp_path / "out", training=BRIEF), table, engine="float")
    assert np.mean(answers.labels == pd.read_csv(table).state) > 0.9


def spoil(path, row, column, text):
    """Rows are counted from 1, below the header."""
    lines = list(csv.reader(path.read_text().splitlines()))
    lines[row][column] = text
    path.write_text("".join(",".join(line) + "\n" for line in lines))
    return path


def test_a_dropped_row_keeps_its_line(exported, tmp_path):
    whole = gatemint("predict", exported, write_table(tmp_path / "rows.csv", rows=4)).out.splitlines()
    table = spoil(tmp_path / "rows.csv", 2, 1, "")
    lines = gatemint("predict", exported, table, "--drop-incomplete").out.splitlines()
    assert lines == [*whole[:2], ",,", *whole[3:]]
    answers = flow.predict(exported, table, reading=flow.TableOptions(drop_incomplete=True))
    assert answers.labels.tolist() == [line.split(",")[0] or None for line in lines[1:]]
    assert np.isnan(answers.outputs["probability"]).tolist() == [False, True, False, False]


def test_a_blank_line_in_a_single_column_gets_an_empty_answer(tmp_path):
    out, table = tmp_path / "out", spoil(write_table(tmp_path / "rows.csv", names=["volts"]), 2, 0, "")
    flow.train(table, out, reading=flow.TableOptions(drop_incomplete=True), training=BRIEF)
    flow.quantize(out, quantizing=flow.QuantizeOptions(goal="smallest", family="network", effort=0.01))
    (tmp_path / "new.csv").write_text("volts\n3\n\n-3\n")
    rows = gatemint("predict", out, tmp_path / "new.csv", "--drop-incomplete").rows
    assert [(row["label"], row["unknown"]) for row in rows] == [("fault", "0"), ("", ""), ("ok", "0")]
    own = gatemint("predict", out).rows
    assert len(own) == 150 and [n for n, row in enumerate(own) if not row["label"]] == [1]


def predictions(folder):
    return list(csv.DictReader((folder / "predictions.csv").read_text().splitlines()))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("label", ["odd", ""])
def test_compare_measures_the_rows_of_known_classes_and_names_the_other(exported, tmp_path, label, header):
    table = spoil(spoil(write_table(tmp_path / "rows.csv", rows=60, seed=1), 7, 3, label), 3, 0, "")
    table.write_text("".join(table.read_text().splitlines(keepends=True)[0 if header else 1 :]))
    said = gatemint("compare", exported, table, "--drop-incomplete", "--engine", "fixed", "--vectors", 0)
    assert f"row 7 (line {7 + header}, {label!r})" in said.err
    rows = {int(row["row"]): row for row in predictions(exported)}
    assert list(rows) == [n for n in range(1, 61) if n != 3] and rows.pop(7)["true_label"] == ""
    right = np.mean([row["true_label"] == row["hardware_label"] for row in rows.values()])
    assert right > 0.9 and f"{right:.2%}".replace("100.00", "100") in said.out
    assert (
        np.sum(read_json(exported, "state/compare-fixed-other.json")["fixed_metrics"]["all"]["confusion"])
        == 58
    )


@pytest.mark.parametrize("label", ["odd", None])
def test_compare_does_the_same_for_a_frame(exported, caplog, label):
    frame = pd.DataFrame(X, columns=["volts", "amps", "heat"]).assign(state=np.array(["fault", "ok"])[Y])
    frame.loc[6, "state"] = label
    flow.compare(exported, frame, engine="fixed", vectors=0)
    assert "row 7" in caplog.text
    confusion = read_json(exported, "state/compare-fixed-other.json")["fixed_metrics"]["all"]["confusion"]
    assert np.sum(confusion) == 149 and np.trace(confusion) > 135


def test_compare_does_the_same_for_a_folder_with_an_unknown_class(tmp_path):
    out = shutil.copytree(ROOT / "tests/released/folders/0.2.0/recordings", tmp_path / "out")
    run = Run(out)
    channels = [field.name for field in run.front.inputs]
    rng = np.random.default_rng(0)
    for name in (*run.float_model.classes, "odd"):
        (tmp_path / "new" / name).mkdir(parents=True)
        samples = rng.integers(-20, 20, (run.front.window, len(channels))) + np.array([0, 0, 256])
        np.savetxt(
            tmp_path / "new" / name / "0.csv", samples, "%d", ",", header=",".join(channels), comments=""
        )
    assert "'odd'" in gatemint("compare", out, tmp_path / "new", "--engine", "fixed", "--vectors", 0).err
    assert sorted(row["true_label"] for row in predictions(out)) == ["", *sorted(run.float_model.classes)]
    assert Run(out).comparisons[-1].fixed_metrics["all"].rows == len(run.float_model.classes)
