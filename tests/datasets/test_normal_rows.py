"""Tables for anomaly detection, in which labelled anomalies only ever test."""

import numpy as np
import pandas as pd
import pytest
from gatemint.common.errors import InputError
from gatemint.common.progress import silent
from gatemint.datasets.options import TableOptions
from gatemint.datasets.reading.matching import Expected
from gatemint.datasets.split import split_rows
from gatemint.datasets.split_notices import describe_split
from gatemint.datasets.table import ANOMALY_CLASSES, UNLABELLED, describe, table_from_arrays
from gatemint.flow.sources.media import training_data
from gatemint.flow.sources.tables import expected_rows
from gatemint.train import TrainOptions, train_model
from support.tables import noticed, save

ROWS = 120
VALUES = np.random.default_rng(0).normal(size=(ROWS, 3)).round(3)
STATES = np.array(["idle", "busy", "worn", "idle", "torn", "idle"] * 20)
NAMES = ("volts", "amps", "heat")


def cells(names=(*NAMES, "state"), columns=(*VALUES.T, STATES)):
    rows = [[*map(str, row)] for row in zip(*columns, strict=True)]
    return [[*names], *rows] if names else rows


def read(source, labels=None, **options):
    return training_data(source, labels, TableOptions(**options), TrainOptions(), silent)


def test_only_the_normal_classes_train_and_each_is_stratified(tmp_path):
    frame = pd.DataFrame(VALUES, columns=NAMES).assign(state=STATES)
    for source in (
        (save(tmp_path, cells()),),
        (VALUES, STATES),
        (frame, "state"),
        (table_from_arrays(VALUES, STATES),),
    ):
        table = read(*source, normal=["IDLE", "busy"])
        assert (table.task, table.classes, table.normal) == ("anomaly", ANOMALY_CLASSES, ("busy", "idle"))
        assert np.array_equal(table.labels, np.isin(STATES, ["worn", "torn"]))
        split = split_rows(table)
        counts = [dict(zip(*np.unique_counts(STATES[rows]), strict=True)) for rows in vars(split).values()]
        assert counts[:2] == [{"busy": 12, "idle": 36}, {"busy": 4, "idle": 12}]
        assert "80 normal ('busy', 'idle'), and 40 anomalies" in describe(table)
        assert describe_split(table, split).endswith("16 to test; the 40 anomalies only test")


def test_one_class_is_anomaly_detection_with_a_notice(tmp_path):
    labels = ["1", "1.0"] * 60
    for table in read(save(tmp_path, cells(columns=(*VALUES.T, labels)))), read(VALUES, np.ones(ROWS)):
        assert (table.task, table.normal, table.labels.any()) == ("anomaly", ("1",), False)
        assert noticed(table, "only one class", "anomaly detection")


def test_an_anomaly_s_label_that_may_be_a_slip_is_named(tmp_path):
    table = read(save(tmp_path, cells(columns=(*VALUES.T, ["idle.", *STATES[1:]]))), normal="idle")
    assert noticed(table, "slip", "'idle.' (line 2)")


def test_a_class_that_dropping_rows_leaves_alone_is_no_anomaly_detection(tmp_path):
    heat = np.where(STATES == "idle", VALUES[:, 2].astype(str), "")
    with pytest.raises(InputError, match="removed the class"):
        read(save(tmp_path, cells(columns=(*VALUES.T[:2], heat, STATES))), drop_incomplete=True)


@pytest.mark.parametrize("names", [NAMES, None])
def test_a_detector_needs_no_label(tmp_path, names):
    for source in save(tmp_path, cells(names, VALUES.T)), VALUES, pd.DataFrame(VALUES, columns=names):
        table = read(source, task="anomaly")
        assert np.array_equal(table.values, VALUES) and not table.labels.any() and table.label_name is None


@pytest.mark.parametrize(
    ("rows", "column"),
    [
        (cells(), 4),
        (cells(None, (*VALUES.T, np.arange(ROWS) % 2)), 4),
        (cells(None, (np.arange(ROWS) % 2, *VALUES.T)), 1),
        (cells(("volts", "label", "amps", "heat"), (VALUES[:, 0], np.arange(ROWS) % 3, *VALUES.T[1:])), 2),
    ],
)
def test_a_column_of_classes_is_neither_a_feature_nor_normal_unasked(tmp_path, rows, column):
    with pytest.raises(InputError, match=f"--label {column} --normal LABEL.*--ignore {column}"):
        read(save(tmp_path, rows), task="anomaly")
    assert np.array_equal(read(save(tmp_path, rows), task="anomaly", ignore=[column]).values, VALUES)


def test_a_frame_s_label_is_no_feature_unless_it_is_kept():
    frame = pd.DataFrame(VALUES, columns=NAMES).assign(label=np.arange(ROWS) % 2, note="seen")
    with pytest.raises(InputError, match="'label' looks like a label"):
        read(frame, task="anomaly", ignore=["note"])
    assert read(frame, task="anomaly", ignore=["note"], keep=["label"]).features == (*NAMES, "label")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"normal": "fine"}, "--normal 'fine' is not among the classes.*'busy', 'idle'"),
        ({"normal": "fine", "task": "anomaly"}, "--normal 'fine' is not among the classes"),
        ({"task": "anomaly", "label": "state"}, "name each of them with --normal"),
        ({"normal": "idle", "positive": "worn"}, "--positive does not apply"),
        ({"normal": "idle", "task": "classification"}, "leave one of them out"),
        ({"normal": "1", "label": "heat", "ignore": ["state"]}, "looks continuous"),
    ],
)
def test_flags_that_do_not_fit_are_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path, cells()), **options)


def logged(kind, anomalies):
    """A logger's rows, in which each column would be judged otherwise if the anomalies counted."""
    rng, rows = np.random.default_rng(1), []
    values = rng.normal(size=(300, 2))
    values = {"drift": values.cumsum(axis=0), "copies": values[np.arange(300) % 50] + values / 1e3}.get(
        kind, values
    )
    for n, (volts, amps) in enumerate(values.round(4)):
        if anomalies and n % anomalies == 0:
            rows.append(
                [3 * n, 999 * n, amps if n else volts, n % 7, f"leak {n % 3}", n, n // 9, f"fault{n % 11}"]
            )
        rows.append([3 * n + 1 + n % 2, volts, amps, 5, "fine", "", n // 10, "ok" if n % 4 else "idle"])
    names = ["count", "volts", "amps", "gear", "remark", "severity", "pump", "state"]
    return [[*map(str, row)] for row in (names, *rows)]


@pytest.mark.parametrize("kind", ["plain", "drift", "copies", "groups"])
def test_anomalies_steer_nothing(tmp_path, kind):
    def outcome(anomalies):
        pump = {"group": "pump"} if kind == "groups" else {"ignore": ["pump"]}
        table = read(save(tmp_path, logged(kind, anomalies)), normal=["ok", "idle"], **pump)
        training = train_model(table)
        parts = [
            table.values[rows[~table.anomalous[rows]]].tolist() for rows in vars(training.split).values()
        ]
        assert not table.anomalous[training.split.fitting].any()
        return table.features, parts, training.model.scores(VALUES).tolist()

    alone = outcome(0)
    assert alone[0] == ("volts", "amps", "gear")
    assert outcome(2) == alone and outcome(17) == alone


def test_a_test_file_of_anomalies_alone_leaves_the_normal_rows_to_be_split(tmp_path):
    head, *rows = cells()
    train = save(tmp_path, [head, *(row for row in rows if row[3] == "idle")])
    test = save(tmp_path, [head, *(row for row in rows if row[3] != "idle")], "test.csv")
    table, alone = read(train, test=test), split_rows(read(train))
    split = split_rows(table)
    assert np.array_equal(split.fitting, alone.fitting)
    assert np.array_equal(split.test, [*alone.test, *range(60, ROWS)]) and table.labels[60:].all()


def test_test_rows_may_have_labels_where_the_training_rows_have_none(tmp_path):
    train, test = (
        save(tmp_path, cells(NAMES, VALUES.T + 1)),
        save(tmp_path, cells(), "test.csv"),
    )
    table = read(train, task="anomaly", normal="idle", test=test)
    assert np.array_equal(table.labels[ROWS:], STATES != "idle")
    with pytest.raises(InputError, match="--normal"):
        read(train, task="anomaly", test=test)
    bare = read(train, task="anomaly", test=VALUES)
    assert not bare.labels.any() and noticed(bare, "taken to be normal")


def for_detector(source, labels=None, normal=("idle",)):
    expected = Expected(NAMES, ANOMALY_CLASSES, "state", (*NAMES, "state"), True, "anomaly", normal)
    return expected_rows(source, labels, expected, TableOptions(), silent)


@pytest.mark.parametrize(
    ("labels", "expected", "notice"),
    [
        (["idle", "worn", "Idle", "?"], [0, 1, 0, UNLABELLED], "row 4"),
        (["normal", "anomaly"], [0, 1], None),
        (["worn", "torn"], [1, 1], "for anomalies"),
        (["good", "bad"], None, "not used"),
        (["0", "1"], None, "not used"),
    ],
)
def test_a_detector_knows_labels_by_its_normal_classes(tmp_path, labels, expected, notice):
    column = np.resize(labels, ROWS)
    files = (
        save(tmp_path, cells(names, (*VALUES.T, column)), f"{bool(names)}.csv")
        for names in ((*NAMES, "state"), None)
    )
    for table in *map(for_detector, files), for_detector(VALUES, column):
        assert table.task == "anomaly" and np.array_equal(table.values, VALUES)
        assert (None if table.labels is None else table.labels[: len(labels)].tolist()) == expected
        assert noticed(table, notice) if notice else not table.notices


def test_a_table_of_one_class_still_serves_a_classifier():
    rows = table_from_arrays(VALUES, ["worn"] * ROWS)
    table = expected_rows(rows, None, Expected(NAMES, ("idle", "worn")), TableOptions(), silent)
    assert (table.task, table.classes, set(table.labels)) == ("classification", ("idle", "worn"), {1})
