"""A test figure is a promise about new data, and a rare class is not given up."""

import numpy as np
import pandas as pd
import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from gatemint.train import TrainOptions, from_arrays, table_from_arrays, train_model
from support.flow_tools import blobs, gatemint, read_json, write_table

QUICK = ("--epochs", 150)


def save(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), fmt="%.6g", delimiter=",", header=header, comments="")
    return path


def part_sizes(metrics):
    return [np.sum(one["confusion"]) for one in metrics.values()]


def drifting_log(path):
    steps = np.arange(1500)
    values = np.random.default_rng(0).normal(size=(1500, 6)).cumsum(0)
    return save(path, "time,a,b,c,d,e,f,label", 0.05 + steps / 10, values, steps // 150 % 2)


def repeated_rows(path):
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(150, 12)), 6, 0) + rng.normal(0, 0.002, (900, 12))
    return save(path, "a,b,c,d,e,f,g,h,i,j,k,l,label", values, np.arange(900) // 6 % 2)


@pytest.mark.parametrize(
    ("write", "words"), [(drifting_log, "blocks of time"), (repeated_rows, "near copies")]
)
def test_labels_that_mean_nothing_score_near_chance_unless_shuffled(tmp_path, write, words):
    table = write(tmp_path / "table.csv")
    said = gatemint("train", table, "-o", tmp_path / "honest").err
    honest = read_json(tmp_path / "honest")
    assert honest["float"]["test"]["accuracy"] < 0.7
    assert words in said and words in honest["data"]["split"]
    gatemint("train", table, "-o", tmp_path / "shuffled", "--shuffle")
    shuffled = read_json(tmp_path / "shuffled")
    assert shuffled["float"]["test"]["accuracy"] > 0.8 and words not in shuffled["data"]["split"]


def test_a_test_of_few_runs_gets_a_warning(tmp_path):
    report = flow.train(
        drifting_log(tmp_path / "log.csv"), tmp_path / "out", training=TrainOptions(epochs=5)
    ).report
    assert any("only 2 runs of a label" in text for text in report["warnings"])


def test_a_test_of_few_originals_gets_a_warning():
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(30, 6)), 10, 0) + rng.normal(0, 0.002, (300, 6))
    training = train_model(table_from_arrays(values, np.arange(300) // 10 % 2), TrainOptions(epochs=5))
    assert any("60 test rows are copies or shots of only 6 originals" in one.text for one in training.notices)


@pytest.fixture
def tables(tmp_path):
    return write_table(tmp_path / "train.csv"), write_table(tmp_path / "test.csv", rows=40, seed=1)


@pytest.mark.parametrize(
    "command", [("train", *QUICK), ("tune", "--model", "svm", "--regularization", "0.01")]
)
def test_the_users_test_rows_are_measured_and_steer_nothing(tmp_path, tables, command):
    own, test = tables
    frame = pd.read_csv(test)
    frame.assign(state=frame.state[::-1].values, volts=frame.volts * 3).iloc[:, ::-1].to_csv(
        tmp_path / "odd.csv", index=False
    )
    said = gatemint(*command, own, "--test", test, "-o", tmp_path / "a").err
    gatemint(*command, own, "--test", tmp_path / "odd.csv", "-o", tmp_path / "b")
    assert "Your own test rows" in said
    assert part_sizes(read_json(tmp_path / "a")["float"]) == [120, 30, 40]
    assert read_json(tmp_path / "a", "model.json") == read_json(tmp_path / "b", "model.json")
    run = Run(tmp_path / "b")
    assert run.table.values[run.split.test] == pytest.approx(frame.values[:, :3].astype(float) * [3, 1, 1])
    assert (
        read_json(tmp_path / "a")["float"]["test"]["accuracy"]
        > 0.9
        > read_json(tmp_path / "b")["float"]["test"]["accuracy"]
    )


def test_test_rows_may_be_arrays_or_a_frame_and_serve_an_import(tmp_path, tables):
    (values, labels), test = blobs(), blobs(40, seed=1)
    model, reading = from_arrays([[[1.0, 0, 0]]], [[0.0]]), flow.TableOptions(test=test)
    flow.import_model(model, tmp_path / "a", data=values, labels=labels, reading=reading)
    run = Run(tmp_path / "a")
    assert np.array_equal(run.table.values[run.split.test], test[0])
    assert np.array_equal(run.table.labels[run.split.test], test[1])
    own, test = map(pd.read_csv, tables)
    report = flow.train(own, tmp_path / "b", labels="state", reading=flow.TableOptions(test=test)).report
    assert part_sizes(report["float"])[2] == 40 and report["float"]["test"]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.drop(columns="state"), "no labels"),
        (lambda frame: frame.replace({"state": {"ok": "fine"}}), "'fine'"),
        (lambda frame: frame.drop(columns="amps"), "'amps'"),
    ],
)
def test_test_rows_that_do_not_suit_the_table_are_refused(tmp_path, tables, change, words):
    change(pd.read_csv(tables[1])).to_csv(tables[1], index=False)
    assert words in gatemint("train", tables[0], "--test", tables[1], "-o", tmp_path / "out", status=2).err


def test_test_rows_that_were_trained_on_are_named(tmp_path, tables):
    gatemint("train", tables[0], "--test", tables[0], "-o", tmp_path / "out", *QUICK)
    assert any("150 of your 150 test rows" in text for text in read_json(tmp_path / "out")["warnings"])


def rare_table(centres, shares, rows=3000):
    rng = np.random.default_rng(4)
    labels = rng.choice(len(shares), rows, p=shares)
    return rng.normal(size=(rows, 2)) + np.array(centres)[labels], labels


def test_a_rare_class_is_weighed_and_the_circuit_finds_it(tmp_path):
    table = save(tmp_path / "rare.csv", "a,b,label", *rare_table([[0, 0], [1.3, 0]], [0.98, 0.02]))
    assert "classes were weighed" in gatemint("train", table, "-o", tmp_path / "out").err
    gatemint("quantize", tmp_path / "out", "--bits", 8, "--no-strict")
    report = read_json(tmp_path / "out")
    assert report["model"]["options"]["class_weight"] == "balanced"
    values, labels = rare_table(
        [[0, 0], [1.3, 0]], [0.5, 0.5], 4000
    )  # the test rows hold only ten of the class
    answers = flow.predict(tmp_path / "out", values).indices
    assert min(np.mean(answers[labels == label] == label) for label in (0, 1)) > 0.6


def test_among_several_classes_only_the_one_given_up_is_weighed():
    table = table_from_arrays(*rare_table([[0, 0], [1.5, 0], [0, 6], [6, 6]], [0.55, 0.015, 0.41, 0.025]))
    training = train_model(table, TrainOptions(epochs=40))
    assert list(training.options.class_weight) == ["1"]
    assert min(training.metrics["train"].recalls) > 0.6


def test_where_full_weights_would_crowd_out_a_class_the_least_are_used():
    table = table_from_arrays(*rare_table([[0, 0], [0.3, 0], [1, 0], [0, 0.3]], [0.5, 0.02, 0.46, 0.02]))
    training = train_model(table, TrainOptions(epochs=40))
    answers = sum(np.sum(training.metrics[part].confusion, axis=0) for part in ("train", "validation"))
    assert answers.all() and min(training.options.class_weight.values()) < 20


@pytest.mark.parametrize("options", [{"class_weight": {"1": 1}}, {"threshold": 0.5}])
def test_the_users_own_weights_or_threshold_stand(options):
    table = table_from_arrays(*rare_table([[0, 0], [1.3, 0]], [0.98, 0.02]))
    assert train_model(table, TrainOptions(epochs=20, **options)).metrics["train"].recalls[1] < 0.25


def test_tuning_weighs_every_candidate_alike(tmp_path):
    values, labels = rare_table([[0, 0], [1.3, 0]], [0.98, 0.02], 1500)
    report = flow.tune(values, tmp_path, labels=labels, models=["svm"], rates=[0.02], folds=2).report
    assert {one["options"]["class_weight"] for one in report["tune"]} == {"balanced"}
    assert sum("were weighed" in text for text in report["model"]["notices"]) == 1


def test_training_again_keeps_the_ranges_of_the_same_table_alone(tmp_path, tables):
    def ranges(table, *flags):
        gatemint("train", table, "-o", tmp_path / "out", "--epochs", 2, *flags)
        return read_json(tmp_path / "out")["model"]["options"].get("ranges")

    ranges(tables[0], "--range", "volts=-50:50", "--range", "amps=-9:9")
    assert ranges(tables[0], "--range", "AMPS=-20:20") == {"volts": [-50, 50], "AMPS": [-20, 20]}
    assert ranges(tables[1]) is None


def test_incomplete_rows_of_an_array_keep_their_places(tmp_path):
    values, labels = blobs()
    flow.train(values, tmp_path, labels=labels, training=TrainOptions(epochs=20))
    whole = flow.predict(tmp_path, values[:4], engine="float").outputs["probability"]
    values[1, 2], whole[1] = np.nan, np.nan
    gapped = flow.predict(
        tmp_path, values[:4], engine="float", reading=flow.TableOptions(drop_incomplete=True)
    )
    assert gapped.outputs["probability"] == pytest.approx(whole, nan_ok=True)


@pytest.mark.acceptance
def test_a_wide_table_trains_as_it_is_with_its_own_test_rows(tmp_path, data_dir):
    folder = data_dir / "tables/mnist"
    gatemint("train", folder / "train.csv.gz", "--test", folder / "test.csv.gz", "-o", tmp_path)
    found = read_json(tmp_path)["float"]
    assert part_sizes(found) == [55_000, 5000, 10_000]
    assert found["test"]["accuracy"] > 0.9
