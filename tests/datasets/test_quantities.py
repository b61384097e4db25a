"""Telling classes from a quantity, and reading, splitting and matching a table of targets."""

import numpy as np
import pandas as pd
import pytest
from gatemint.common.errors import InputError
from gatemint.common.progress import silent
from gatemint.datasets.labels.quantities import judge_numbers
from gatemint.datasets.options import TableOptions
from gatemint.datasets.outliers import clamp_outliers
from gatemint.datasets.reading.matching import Expected
from gatemint.datasets.reading.reader import read_for_import, read_table
from gatemint.datasets.split import split_rows, with_relations
from gatemint.datasets.strata import target_strata
from gatemint.datasets.table import describe, table_from_arrays
from gatemint.flow.sources.media import training_data
from gatemint.flow.sources.tables import expected_rows
from gatemint.train import TrainOptions
from support.flow_tools import gatemint
from support.tables import noticed, save

ROWS = 200
VALUES = np.random.default_rng(0).normal(size=(ROWS, 3)).round(3)
TARGETS = (VALUES @ [3, -1, 2] + 20).round(2)
NAMES = ("volts", "amps", "heat")


def cells(names=(*NAMES, "power"), columns=(*VALUES.T, TARGETS)):
    rows = [[*map(str, row)] for row in zip(*columns, strict=True)]
    return [[*names], *rows] if names else rows


def read(source, labels=None, **options):
    return training_data(source, labels, TableOptions(**options), TrainOptions(), silent)


def verdict(numbers, *, ordered, name=""):
    """The features follow the numbers if `ordered`, and otherwise have a centre at random for each."""
    rng, numbers = np.random.default_rng(1), np.asarray(numbers, dtype=float)
    ranks = np.unique(numbers, return_inverse=True)[1]
    centres = np.outer(np.linspace(-2, 2, ranks.max() + 1), [1, 0, 0, 0])
    centres = centres if ordered else rng.normal(size=centres.shape)
    return judge_numbers(numbers, name, (centres[ranks] + rng.normal(size=(len(ranks), 4))).T)


@pytest.mark.parametrize(
    ("numbers", "ordered", "name", "expected"),
    [
        (np.repeat(range(3, 9), [10, 53, 681, 638, 199, 18]), True, "quality", "classes"),
        (np.repeat(range(10), 30), True, "", "classes"),
        (np.repeat(range(1, 27), 30), True, "", "classes"),
        (np.repeat(range(65, 91), 30), False, "", "classes"),
        (np.repeat(range(100), 30), False, "label", "classes"),
        (np.repeat(range(100), 30), True, "class_id", "classes"),
        (np.repeat([0.5, 1.5], 30), True, "", "classes"),
        (np.repeat(range(126), 30), True, "life", "either"),
        (np.repeat(range(18, 45), 30), True, "", "either"),
        (np.repeat(range(1, 27), 30), False, "age", "either"),
        (np.repeat(np.arange(1, 11) / 2, 30), True, "stars", "either"),
        (np.repeat(range(300), 5), False, "", "either"),
        (np.repeat(np.arange(20) / 4, 30), True, "class", "either"),
        (np.repeat(np.arange(20) / 4, 30), False, "", "quantity"),
        (np.repeat(range(300), 5), True, "", "quantity"),
        (np.arange(300) * 17 + 1000, False, "", "quantity"),
        (np.repeat(range(25, 225), [1, 4] * 100), True, "", "quantity"),
    ],
)
def test_numbers_are_classes_a_quantity_or_either(numbers, ordered, name, expected):
    assert verdict(numbers, ordered=ordered, name=name) == expected


def test_a_continuous_label_is_a_quantity(tmp_path):
    frame = pd.DataFrame({**dict(zip(NAMES, VALUES.T, strict=True)), "power": TARGETS})
    tables = [read_table(save(tmp_path, cells())), read(VALUES, TARGETS[:, None]), read(frame, label="power")]
    for table in tables:
        assert (table.task, table.classes, table.labels) == ("regression", (), None)
        assert np.array_equal(table.targets, TARGETS) and np.array_equal(table.values, VALUES)
    assert noticed(tables[0], "'power'", "regression")
    assert f"'power': a quantity from {TARGETS.min():g} to {TARGETS.max():g}" in describe(tables[0])


def test_a_doubtful_label_takes_the_task_that_is_named(tmp_path):
    ages = np.round(TARGETS + 20).astype(int).clip(32, 48)
    path = save(tmp_path, cells((*NAMES, "years"), (*VALUES.T, ages)))
    for source in (path,), (VALUES, ages):
        with pytest.raises(InputError, match="--task classification or --task regression"):
            read(*source)
        assert np.array_equal(read(*source, task="regression").targets, ages)
        assert len(read(*source, task="classification").classes) == len(set(ages))


def test_a_table_takes_another_task():
    grades = np.arange(ROWS) % 4 * 5
    as_quantity = read(table_from_arrays(VALUES, grades), task="regression")
    assert np.array_equal(as_quantity.targets, grades)
    assert read(as_quantity, task="classification").classes == ("0", "5", "10", "15")


def test_a_few_fractions_are_classes_with_a_notice():
    table = table_from_arrays(VALUES, np.arange(ROWS) % 3 + 0.5)
    assert table.classes == ("0.5", "1.5", "2.5") and noticed(table, "--task regression")


@pytest.mark.parametrize(
    ("spell", "separator"),
    [(lambda n: f"{n:.2f}".replace(".", ","), ";"), (lambda n: f'"{n:,.2f}"', ","), ("{:e}".format, "\t")],
)
def test_targets_are_spelled_as_features_are(tmp_path, spell, separator):
    targets = (100 * TARGETS + 0.25).round(2)
    lines = [separator.join(map(spell, row)) for row in np.column_stack([VALUES, targets])]
    assert read_table(save(tmp_path, "\n".join(lines))).targets == pytest.approx(targets)


@pytest.mark.parametrize("cell", ["", "?", "n/a", "12 W", "inf", "1e31"])
@pytest.mark.parametrize("task", [None, "regression"])
def test_a_bad_target_is_named_like_a_bad_cell(tmp_path, cell, task):
    rows = cells()
    rows[7][3] = cell
    with pytest.raises(InputError, match=r"line 8, column 4 \('power'\).*--drop-incomplete"):
        read_table(save(tmp_path, rows), task=task)
    table = read_table(save(tmp_path, rows), task=task, drop_incomplete=True)
    assert np.array_equal(table.targets, np.delete(TARGETS, 6)) and not table.kept[6]


@pytest.mark.parametrize(
    ("cell", "fault"), [(np.nan, "missing"), (None, "missing"), ("high", "not a finite")]
)
def test_a_bad_target_in_an_array_is_named(cell, fault):
    with pytest.raises(InputError, match=f"label of row 3 is {fault}"):
        table_from_arrays(VALUES, np.array([1.5, 2.5, cell, *TARGETS[3:]], dtype=object))


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (cells(None, (np.arange(ROWS) % 2, *VALUES.T)), {}, "--label; few distinct values are in column 1"),
        (cells(("y", "a1", "a2", "a3"), (np.arange(ROWS) % 3, *VALUES.T)), {}, "one more feature"),
        (cells(None, (np.arange(ROWS) % 3, *VALUES.T, [0] * ROWS)), {}, "--label 1 to predict"),
        (cells((*NAMES, "id"), (*VALUES.T, np.arange(ROWS) * 7 + 500)), {}, "a row id"),
        (cells(None, (*VALUES.T, range(ROWS))), {"task": "regression"}, "a row id"),
        (cells((*NAMES, "time"), (*VALUES.T, np.arange(ROWS) / 8)), {}, "a timestamp"),
        (
            cells((*NAMES, "kind"), (*VALUES.T, ["nut", "bolt"] * 100)),
            {"task": "regression"},
            "needs a number",
        ),
        (cells(), {"label": "heat,power"}, "several labels"),
        (cells(), {"label": ["heat", 4]}, "several labels"),
        (cells(), {"positive": "1"}, "regression has none"),
        (cells(), {"task": "regression", "normal": "1"}, "leave one of them out"),
        (cells(), {"task": "regress"}, "--task must be one of"),
    ],
)
def test_what_is_no_quantity_is_refused(tmp_path, rows, options, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(tmp_path, rows), **options)


def test_several_targets_are_refused(tmp_path):
    frame = pd.DataFrame(VALUES, columns=NAMES)
    for labels in VALUES[:, :2], frame[["amps", "heat"]], ["amps", "heat"]:
        with pytest.raises(InputError, match="several labels"):
            read(frame, labels)
    path = save(tmp_path, cells())
    said = gatemint(
        "train", path, "-o", tmp_path / "out", "--label", "heat", "--label", "power", status=2
    ).err
    assert "several labels" in said and "'heat', 'power'" in said


@pytest.mark.parametrize(("name", "cell"), [("Notes", "checked"), ("taken", "2024-03-01")])
@pytest.mark.parametrize("task", [None, "regression"])
def test_a_constant_note_after_the_target_is_no_class(tmp_path, name, cell, task):
    rows = cells((*NAMES, "power", name), (*VALUES.T, TARGETS, [cell] * ROWS))
    table = read_table(save(tmp_path, rows), task=task)
    assert np.array_equal(table.targets, TARGETS) and table.features == NAMES


def test_a_name_with_a_comma_is_one_label(tmp_path):
    assert (
        read_table(save(tmp_path, cells((*NAMES, '"amps,heat"'))), label="amps,heat").label_name
        == "amps,heat"
    )


def test_a_quantity_that_is_called_the_target_may_come_first(tmp_path):
    table = read_table(save(tmp_path, cells(("target", *NAMES), (TARGETS, *VALUES.T))))
    assert np.array_equal(table.targets, TARGETS) and noticed(table, "'target'", "as the label")


@pytest.mark.parametrize("seed", range(3))
def test_each_part_gets_its_share_of_every_range_of_targets(seed):
    split = split_rows(table_from_arrays(VALUES, TARGETS + np.arange(ROWS) / 1e6), seed)
    tenths = np.argsort(np.argsort(TARGETS + np.arange(ROWS) / 1e6)) // 20
    assert [set(np.bincount(tenths[rows])) for rows in vars(split).values()] == [{12}, {4}, {4}]


def test_equal_targets_and_groups_share_a_stratum():
    targets, groups = np.minimum(np.arange(400), 300) / 2, np.arange(400) // 4
    strata = target_strata(targets, groups)
    assert (np.diff(strata) >= 0).all() and strata.max() > 10
    assert len(set(strata[300:])) == 1 and not np.ptp(strata.reshape(-1, 4), axis=1).any()


def test_groups_and_near_copies_stay_together():
    rng, originals = np.random.default_rng(2), np.arange(1000) % ROWS
    values = VALUES[originals] + rng.normal(0, 1e-3, (1000, 3))
    targets = TARGETS[originals] + rng.normal(0, 0.5, 1000)
    for groups in None, originals:
        split = split_rows(table_from_arrays(values, targets, groups=groups))
        assert len(split.test) > 150 and not set(originals[split.test]) & set(originals[split.fitting])


def test_rows_that_drift_are_split_in_blocks_of_time_unless_shuffled():
    values = np.random.default_rng(3).normal(size=(1000, 3)).cumsum(axis=0)
    split = split_rows(read(values, values @ [1, 2, 3]))
    assert split.train.max() < split.validation.min() and split.validation.max() < split.test.min()
    assert split_rows(read(values, values @ [1, 2, 3], shuffle=True)).test.min() < 100


@pytest.mark.parametrize("key", ["target", "feature"])
def test_a_sorted_table_tests_over_its_whole_range(key):
    sweep = np.sort(np.random.default_rng(4).uniform(0, 6, 1000))
    noise = np.random.default_rng(5).normal(0, 0.01, (1000, 2))
    waves = np.column_stack([np.sin(sweep), np.cos(sweep)]) + noise
    table = table_from_arrays(*((waves, sweep) if key == "target" else (sweep[:, None], waves[:, 0])))
    split = split_rows(with_relations(table))
    assert min(np.histogram(sweep[rows], 6)[0].min() for rows in vars(split).values()) > 10


def test_far_values_are_outliers_unless_they_go_with_far_targets():
    values, targets = VALUES.copy(), TARGETS.copy()
    values[:6, 0], targets[:6], values[10:16, 1] = 500 + np.arange(6), 900 + np.arange(6), -999
    clamped = clamp_outliers(table_from_arrays(values, targets), np.arange(ROWS))
    assert [bound.feature for bound in clamped.bounds] == [1]


def test_own_test_rows_bring_their_targets(tmp_path):
    head, *rows = cells()
    train = save(tmp_path, [head, *rows[:150]])
    test = save(tmp_path, [row[::-1] for row in (head, *rows[150:])], "test.csv")
    for table in read(train, test=test), read(train, test=(VALUES[150:], TARGETS[150:])):
        assert np.array_equal(table.targets, TARGETS)
        assert np.array_equal(split_rows(table).test, np.arange(150, ROWS))
    rows[151][3] = "?"
    save(tmp_path, [head, *rows[150:]], "test.csv")
    with pytest.raises(InputError, match=r"test.csv: line 3, column 4"):
        read(train, test=test)
    assert len(read(train, test=test, drop_incomplete=True)) == ROWS - 1
    with pytest.raises(InputError, match="no labels that can be used"):
        read(train, test=VALUES)


def for_regressor(source, labels=None):
    expected = Expected(NAMES, (), "power", (*NAMES, "power"), True, "regression")
    return expected_rows(source, labels, expected, TableOptions(), silent)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("width", [3, 4])
def test_rows_for_a_regressor_may_have_targets(tmp_path, header, width):
    table = for_regressor(save(tmp_path, [row[:width] for row in cells()[not header :]]))
    assert table.task == "regression" and np.array_equal(table.values, VALUES)
    assert np.array_equal(table.targets, TARGETS) if width == 4 else table.targets is None


def test_a_row_without_a_target_is_run_and_named(tmp_path):
    rows, targets = cells(), TARGETS.copy()
    rows[2][3], targets[1] = "n/a", np.nan
    for table in for_regressor(save(tmp_path, rows)), for_regressor(VALUES, targets):
        assert np.array_equal(table.targets, targets, equal_nan=True) and noticed(table, "row 2")
        assert np.flatnonzero(~table.has_truth).tolist() == [1]


def test_an_id_is_not_taken_for_a_feature_nor_a_feature_for_the_target(tmp_path):
    with pytest.raises(InputError, match="two ways"):
        for_regressor(save(tmp_path, cells(None, (range(ROWS), *VALUES.T))))


@pytest.mark.parametrize("features", [3, 4])
def test_an_imported_regressor_takes_the_column_too_many(tmp_path, features):
    path = save(tmp_path, cells((*NAMES, "y"), (*VALUES.T, np.arange(ROWS) % 2)))
    table = read_for_import(path, features, TableOptions(task="regression"))
    assert (table.task, len(table.features), table.targets is None) == ("regression", features, features == 4)
