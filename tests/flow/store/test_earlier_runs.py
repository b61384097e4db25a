"""A new model never destroys an unrelated run, and takes over none of its settings."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.store import disk
from gatemint.flow.store.contents import Run
from support.cases import slow
from support.flow_tools import blobs, contents, gatemint, read_json, write_table
from support.folders import write_images, write_recordings

BRIEF = ("--model", "svm", "--epochs", 3)
TRAINING = flow.TrainOptions(model="svm", epochs=3)
X, Y = blobs()


@pytest.fixture
def out(exported, tmp_path):
    """A run on pumps.csv, alone in its parent folder."""
    return shutil.copytree(exported, tmp_path / "runs/out")


def siblings(folder):
    return sorted(path.name for path in folder.parent.iterdir() if path != folder)


def test_another_source_moves_the_results_and_leaves_the_users_files(out, tmp_path):
    gatemint("export", out, "--board", "ulx3s", "--name", "pump")
    before, answers = contents(out), gatemint("predict", out).out
    (out / "notes.txt").write_text("mine")
    out.chmod(0o700)
    said = gatemint("train", write_table(tmp_path / "fans.csv", seed=1), "-o", out, *BRIEF).err
    spare = out.with_name("out-pumps")
    assert str(spare) in said
    assert contents(spare) == before and gatemint("predict", spare).out == answers
    assert spare.stat().st_mode & 0o777 == 0o700
    assert (out / "notes.txt").read_text() == "mine" and not (out / "core.v").exists()
    assert (Run(out).settings.board, Run(out).settings.name) == (None, None)


def edit(path, change):
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *change(rows)]) + "\n")


@pytest.mark.parametrize(
    ("change", "flags", "kept"),
    [
        (lambda rows: rows, ("--seed", 3, "--positive", "fault"), False),
        (lambda rows: rows, ("--ignore", "amps"), False),
        (lambda rows: [*rows, *(f"{n},1,{n % 7},ok" for n in range(200))], (), False),
        (lambda rows: rows[:4:-1], (), False),
        (lambda rows: rows[:60], (), True),
        (lambda rows: [row.replace(".", ".0") for row in rows], (), True),
        (lambda rows: [row.replace("ok", "fine") for row in rows], (), True),
        (lambda rows: [*rows, *(f"{n},1,{n % 7},hot" for n in range(20))], (), True),
    ],
    ids=["same", "ignored", "added", "tidied", "cut", "other values", "other classes", "a new class"],
)
def test_a_file_of_the_same_name_is_judged_by_its_rows(out, tmp_path, change, flags, kept):
    edit(table := write_table(tmp_path / "pumps.csv"), change)
    gatemint("train", table, "-o", out, *BRIEF, *flags)
    assert siblings(out) == ["out-pumps"] * kept


def test_arrays_are_judged_by_their_rows_and_no_spare_is_reused(tmp_path):
    out = tmp_path / "out"
    for values, labels in ((X, Y), (X, Y), (X + 1, Y), (X + 1, 1 - Y)):
        flow.train(values, out, labels=labels, training=TRAINING)
    assert siblings(out) == ["out-arrays", "out-arrays-2"]
    assert np.array_equal(Run(tmp_path / "out-arrays").table.values, X)
    assert np.array_equal(Run(tmp_path / "out-arrays-2").table.labels, Y)


def test_only_the_synthetic_sample_is_simply_replaced(tmp_path, table):
    out = tmp_path / "out"
    gatemint("train", "-o", out, *BRIEF)
    gatemint("train", table, "-o", out, *BRIEF)
    assert siblings(out) == []
    gatemint("train", "-o", out, *BRIEF)
    assert siblings(out) == ["out-pumps"]


def test_another_imported_model_of_the_same_rows_keeps_the_first(tmp_path):
    out, models = tmp_path / "out", [flow.from_arrays([np.full((1, 3), n)], [[0.0]]) for n in (1.0, -1.0)]
    for model in (models[0], *models):
        flow.import_model(model, out, data=X)
    assert siblings(out) == ["out-arrays"]
    assert np.array_equal(flow.load(tmp_path / "out-arrays").float_model.predict(X), models[0].predict(X))


def test_the_estimator_keeps_an_unrelated_run(out):
    before = contents(out)
    fitted = flow.CircuitClassifier(model="svm", epochs=3, bits=6).fit(X, Y)
    fitted.export(out, board="icestick", name="fan")
    fitted.export(out)
    assert siblings(out) == ["out-pumps"] and contents(out.with_name("out-pumps")) == before
    assert (read_json(out, "core.json")["module"], Run(out).export.board) == ("fan", "icestick")


@pytest.mark.parametrize("write", [slow(write_images), write_recordings])
def test_folders_of_one_name_are_judged_by_their_files(tmp_path, write):
    out = tmp_path / "runs/out"
    first, other = write(tmp_path / "a/data", 6), write(tmp_path / "b/data", 6, seed=1)
    gatemint("train", first, "-o", out, *BRIEF)
    added = min(file for file in other.rglob("*") if file.is_file())
    shutil.copy(added, first / added.parent.name / f"more{added.suffix}")
    gatemint("train", first, "-o", out, *BRIEF, "--seed", 1)
    assert siblings(out) == []
    gatemint("train", other, "-o", out, *BRIEF)
    assert siblings(out) == ["out-data"]


def test_the_current_folder_and_a_link_stay_what_they_are(out, tmp_path, monkeypatch):
    monkeypatch.chdir(out)
    flow.train(X, ".", labels=Y, training=TRAINING)
    assert siblings(out) == ["out-pumps"] and Path("model.json").exists()
    (link := tmp_path / "link").symlink_to(out)
    flow.train(X + 1, link, labels=Y, training=TRAINING)
    assert link.is_symlink() and np.array_equal(Run(out).table.values, X + 1)
    assert np.array_equal(Run(tmp_path / "link-arrays").table.values, X)


def test_the_results_go_inside_where_the_parent_is_read_only(out, monkeypatch):
    before, access = contents(out), os.access
    monkeypatch.setattr(os, "access", lambda path, mode: path != out.parent and access(path, mode))
    flow.train(X, out, labels=Y, training=TRAINING)
    assert contents(out / "out-pumps") == before


def test_a_damaged_run_is_kept(out, table):
    (out / "model.json").write_text("{")
    before = contents(out)
    gatemint("train", table, "-o", out, *BRIEF)
    assert contents(out.with_name("out-pumps")) == before


@pytest.mark.parametrize("failing", ["out", "out-pumps"])
def test_nothing_moves_if_a_commit_fails(out, monkeypatch, failing):
    before, write = contents(out), disk._write_durably

    def full_disk(path, content):
        if failing in path.parts:
            raise OSError("No space left on device")
        write(path, content)

    monkeypatch.setattr(disk, "_write_durably", full_disk)
    with pytest.raises(OSError, match="No space"):
        flow.train(X, out, labels=Y, training=TRAINING)
    assert contents(out) == before and siblings(out) == []


def test_nothing_moves_if_the_run_fails_or_another_command_came_between(out, tmp_path):
    before, fans = contents(out), write_table(tmp_path / "fans.csv", seed=1)
    gatemint("run", fans, "-o", out, *BRIEF, "--pair", "volts,nowhere", status=2)
    assert contents(out) == before

    def rival(task, done, total):
        if not Run(out).settings.name:
            flow.export(out, name="late")

    with pytest.raises(flow.InputError, match="another command changed"):
        flow.train(fans, out, training=TRAINING, progress=rival)
    assert siblings(out) == [] and read_json(out, "core.json")["module"] == "late"
