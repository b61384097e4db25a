"""Images and recordings for anomaly detection and for regression, from their files to their features."""

import shutil

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.errors import InputError
from gatemint.common.progress import silent
from gatemint.datasets.folders.listing import list_classes, list_files
from gatemint.datasets.folders.tasks import for_task
from gatemint.datasets.labels.truth import LabelScheme
from gatemint.datasets.options import TableOptions
from gatemint.datasets.table import ANOMALY_CLASSES, UNLABELLED
from gatemint.features.training import train_examples
from gatemint.flow.sources.media import model_input, training_data
from gatemint.flow.store.contents import Run
from gatemint.train import TrainOptions
from joblib import parallel_config
from PIL import Image
from support.folders import texture, write_images, write_recordings
from support.tables import noticed


def touch(root, *patterns, count=4):
    for name in {one.format(n=n) for one in patterns for n in range(count)}:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def listing(root, **options):
    told = TableOptions(**options)
    return for_task(list_classes(root, told.test, task=told.task, normal=told.normal), told)


def examples(source, **options):
    with parallel_config("sequential"):
        return training_data(source, None, TableOptions(**options), TrainOptions(), silent).examples


def write_table(path, names, *columns):
    np.savetxt(path, np.column_stack(columns), "%s", ",", header=names, comments="")
    return path


@pytest.mark.parametrize(
    ("patterns", "options", "normal", "counts"),
    [
        ("IMG_{n}.png", {}, "parts", (4, 0)),
        ("a.csv b.csv c.csv", {}, "parts", (3, 0)),
        ("good/{n}.png", {}, "good", (4, 0)),
        ("good.{n}.png", {}, "good", (4, 0)),
        ("good/mon/{n}.png good/tue/{n}.png", {}, "good", (8, 0)),
        (
            "train/good/{n}.png test/good/0.png test/bent/{n}.png ground_truth/bent/{n}_mask.png",
            {},
            "good",
            (5, 4),
        ),
        ("train/{n}.png test/ok/0.png test/bent/{n}.png", {}, "ok", (5, 4)),
        ("train/{n}.png test/a/0.png test/b/{n}.png", {"normal": "a"}, "a", (5, 4)),
        ("train/a/{n}.png train/b/{n}.png val/b/0.png", {"normal": "a"}, "a", (4, 5)),
        ("good_{n}.png bent_1.png", {"normal": "good"}, "good", (4, 1)),
        ("0_{n}.png 1_{n}.png 2_{n}.png 3_{n}.png", {"task": "anomaly"}, "parts", (16, 0)),
    ],
)
def test_layouts_of_normal_files(tmp_path, patterns, options, normal, counts):
    found = listing(touch(tmp_path / "parts", *patterns.split()), **options)
    assert (found.truth.task, found.truth.normal) == ("anomaly", (normal,))
    assert (len(found.files), len(found.anomalies.files) if found.anomalies else 0) == counts
    assert noticed(found, "anomaly detection") == (not options)


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("{q}/{{n}}.png", ["0", "2.5", "-10"]),
        ("{q}rpm/day{{n}}/a.csv", ["900", "1200"]),
        ("{q}_{{n}}.png", ["0.5", "12.25", "-3"]),
        ("ann/{q}kg-{{n}}.png", ["1.5", "40"]),
        ("{q}.3fa{{n}}c1.csv", ["900", "1200"]),
        ("train/{q}/{{n}}.png test/{q}5/0.png", ["1", "2"]),
        ("{q}_a.png", [str(n / 4) for n in range(300)]),
    ],
)
def test_numbers_in_names_are_the_quantity(tmp_path, pattern, numbers):
    expected = {
        one.format(n=n): float(q + "5" * one.startswith("test"))
        for q in numbers
        for one in pattern.format(q=q).split()
        for n in range(4)
    }
    touch(tmp_path, *expected)
    trained = listing(tmp_path, task="regression")
    for found in trained, list_files(tmp_path, trained.kind, LabelScheme(task="regression")):
        assert dict(zip(found.files, found.truth.targets, strict=True)) == expected


def test_numbered_folders_are_classes_by_default(tmp_path):
    assert listing(touch(tmp_path, "0.5/{n}.png", "10/{n}.png", "2/{n}.png")).classes == ("0.5", "2", "10")


@pytest.mark.parametrize(
    ("patterns", "options", "cause"),
    [
        ("a/{n}.png b/{n}.png", {"task": "anomaly"}, "name each of them with --normal"),
        ("a/{n}.png b/{n}.png", {"normal": "c"}, "--normal 'c' is not among"),
        ("a/{n}.png", {"positive": "a"}, "--positive does not apply"),
        ("pets/cat/{n}.png pets/dog/{n}.png", {}, "name that folder"),
        ("walk_ann_{n}.csv walk_bob_{n}.csv run_ann_{n}.csv run_bob_{n}.csv", {}, "hold two things"),
        ("train/{n}.png test/a/0.png test/b/0.png", {}, "with --normal"),
        ("train/a/{n}.png test/b/0.png", {"normal": "b"}, "has no training file"),
        ("1/{n}.png many/{n}.png", {"task": "regression"}, "many/0.png has none"),
        ("{n}.png", {"task": "regression"}, "needs a number"),
        ("12.{n}.png 13.{n}.png", {"task": "regression"}, "needs a number"),
        ("2024010{n}_a.png", {"task": "regression"}, "needs a number"),
        ("000{n}_a.png 001{n}_a.png", {"task": "regression"}, "needs a number"),
        ("1kg/{n}.png 500g/{n}.png", {"task": "regression"}, "differ in their units"),
        ("7/{n}.png", {"task": "regression"}, "needs one that varies"),
    ],
)
def test_folders_that_do_not_suit_the_task(tmp_path, patterns, options, cause):
    with pytest.raises(InputError, match=cause):
        listing(touch(tmp_path, *patterns.split(), count=10), **options)


def test_a_detector_labels_files_by_its_normal_classes(tmp_path):
    scheme = LabelScheme(ANOMALY_CLASSES, "anomaly", ("good",))
    for name, patterns in {"a": ("bent/0.png", "good/0.png"), "b": ("bent.0.png", "good.0.png")}.items():
        assert list_files(touch(tmp_path / name, *patterns), "image", scheme).labels.tolist() == [1, 0]
    assert list_files(touch(tmp_path / "c", "{n}.png"), "image", scheme).labels is None


def learned(found):
    """All that the normal files settle."""
    table, model = found.table, train_examples(found, TrainOptions()).model
    assert not table.anomalous[found.split.fitting].any()
    parts = [rows[~table.anomalous[rows]] for rows in vars(found.split).values()]
    kept = found.kept_rows[np.isin(found.kept_rows, found.split.fitting)]
    arrays = (
        *parts,
        table.values[~table.anomalous],
        found.copies.values,
        kept,
        model.scores(found.copies.values),
    )
    return found.front, [one.tolist() for one in arrays]


def test_anomalous_images_steer_nothing(tmp_path):
    folder = write_images(tmp_path)
    shutil.copy(folder / "fine/03.png", folder / "coarse/copy.png")
    first = examples(folder, normal="fine")
    assert first.table.labels.tolist() == [0] * 15 + [1] * 16
    assert all(len(values) == len(first.split.test) for values in first.changed.values())
    frames = first.raw_samples().read(first.split.test)
    assert np.array_equal(first.front.extract(frames), first.table.values[first.split.test])
    for path in (folder / "coarse").iterdir():
        path.unlink()
    assert learned(examples(folder, normal="fine")) == learned(first)


def test_anomalous_recordings_steer_nothing(tmp_path):
    folder = write_recordings(tmp_path / "in", samples=300)
    first = examples(folder, normal="calm", window=32)
    assert first.origins.sources(np.flatnonzero(first.table.anomalous)[::9]) == [
        f"rough/{n}.csv" for n in range(6)
    ]
    shutil.rmtree(folder / "rough")
    assert learned(examples(folder, window=32)) == learned(first)
    (folder / "broken").mkdir()
    write_table(folder / "broken/0.csv", "z,y,x", np.random.default_rng(0).normal(0, 1e4, (64, 3)))
    assert learned(examples(folder, normal="calm", window=32)) == learned(first)


def test_one_normal_recording_is_split_in_time(tmp_path):
    found = examples(write_recordings(tmp_path, 1, samples=3200), normal="calm", window=32)
    normal = [rows[~found.table.anomalous[rows]] for rows in vars(found.split).values()]
    assert [len(rows) for rows in normal] == [60, 20, 20]
    assert all(np.ptp(found.origins.window[rows]) == 19 for rows in normal[1:])
    assert noticed(found.table, "'calm' had to be split in time")


def test_a_long_table_trains_a_detector_with_or_without_labels(tmp_path):
    values = np.random.default_rng(0).normal(size=(1600, 2)).round(3)
    labels = np.repeat(["ok", "worn"], [1280, 320])
    labelled = examples(write_table(tmp_path / "a.csv", "x,y,state", values, labels), normal="ok", window=32)
    assert labelled.table.labels.tolist() == [0] * 40 + [1] * 10
    bare = write_table(tmp_path / "b.csv", "x,y", values[:1280])
    assert learned(examples(bare, task="anomaly", window=32)) == learned(labelled)
    with pytest.raises(InputError, match=r"one more feature.*--task anomaly"):
        examples(bare, window=32)


def test_a_window_that_is_partly_anomalous_has_no_label(tmp_path):
    values = np.random.default_rng(0).normal(size=(1600, 2)).round(3)
    path = write_table(tmp_path / "log.csv", "x,y,state", values, np.repeat(["ok", "worn"], [1290, 310]))
    flow.train(path, tmp_path / "out", reading=TableOptions(window=32, normal="ok"))
    found = model_input(Run.open(tmp_path / "out"), path, None, TableOptions(), silent).table
    assert found.labels.tolist() == [0] * 40 + [UNLABELLED] + [1] * 9


def test_a_window_has_the_target_of_its_last_row(tmp_path):
    rng, load = np.random.default_rng(0), (3 + 2 * np.sin(np.arange(6400) / 100)).round(3)
    path = write_table(
        tmp_path / "log.csv", "shake,hum,load", load * rng.normal(size=6400), rng.normal(size=6400), load
    )
    flow.train(path, tmp_path / "out", reading=TableOptions(window=32))
    run = Run.open(tmp_path / "out")
    again = model_input(run, path, None, TableOptions(), silent).table
    assert np.array_equal(run.examples.table.targets, load[31::32]) and np.array_equal(
        again.targets, load[31::32]
    )
    assert run.training.metrics["test"].r2 > 0.7


def test_a_target_that_is_set_in_steps_ends_a_recording(tmp_path):
    speed = np.repeat([2.0, 1.0, 4.0], 330)
    path = write_table(
        tmp_path / "log.csv", "shake,speed", speed * np.random.default_rng(0).normal(size=990), speed
    )
    found = examples(path, window=32, task="regression")
    assert found.table.targets.tolist() == [2] * 10 + [1] * 10 + [4] * 10
    assert all(set(found.table.targets[rows]) == {1, 2, 4} for rows in vars(found.split).values())


def test_the_features_of_images_are_chosen_for_their_quantity(tmp_path):
    rng = np.random.default_rng(0)
    for n, contrast in enumerate(rng.uniform(0.1, 1, 40).round(3)):
        pixels = 120 + contrast * (texture(rng, 1, (16, 16)) - 125.0)
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{1000 * contrast:g}_{n}.png")
    found = examples(tmp_path, task="regression")
    assert train_examples(found, TrainOptions()).metrics["test"].r2 > 0.8
