"""Labels, left-out columns and faulty cells."""

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.datasets.reading.reader import read_table
from gatemint.datasets.table import describe
from support.tables import HEADER, KINDS, VALUES, cells, labels_of, noticed, save, text, with_column

SHUFFLED = np.random.default_rng(1).permutation(24)
SORTED_COUNTS = np.sort(np.random.default_rng(2).choice(5_000_000, 24, replace=False))


def test_what_was_understood(tmp_path):
    table = read_table(save(tmp_path, text()))
    assert describe(table) == (
        "24 rows, 3 features ('mass', 'width', 'depth'); label 'kind': 'bolt' (12), 'nut' (12); "
        "positive class 'nut'"
    )
    assert (table.source, table.columns, table.notices) == ("parts.csv", tuple(HEADER), ())


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["10", "9", "-1"], ("-1", "9", "10")),
        (["10", "9", "x"], ("10", "9", "x")),
        (["+1", "-1"], ("-1", "+1")),
        (["1.0", "0.0"], ("0.0", "1.0")),
        (["007", "02"], ("02", "007")),
        (["9007199254740993", "9007199254740992"], ("9007199254740992", "9007199254740993")),
        (["TRUE", "FALSE"], ("FALSE", "TRUE")),
        (["None", "crack", "-"], ("-", "None", "crack")),
        (["</script>", "=1+1", "a b;", "wire"], ("</script>", "=1+1", "a b;", "wire")),
        (['5" nail', "it's"], ('5" nail', "it's")),
    ],
)
def test_classes_are_sorted_and_keep_their_spelling(tmp_path, labels, classes):
    spelled = labels * (24 // len(labels))
    table = read_table(save(tmp_path, cells(labels=spelled)))
    assert table.classes == classes
    assert labels_of(table) == spelled


def test_awkward_names_and_quoted_labels_stay_text(tmp_path):
    names = ["</script>", "=1+1", "a b;", "wire"]
    table = read_table(save(tmp_path, cells(names, ['"a,""b"""', '"two\nlines"'] * 12)))
    assert (table.features, table.label_name) == (tuple(names[:3]), "wire")
    assert table.classes == ('a,"b"', "two\nlines")


def test_repeated_and_missing_names_are_made_distinct(tmp_path):
    assert read_table(save(tmp_path, cells(["a", "a", "", "a_2"]))).features == ("a", "a_3", "x3")


@pytest.mark.parametrize(("usual", "odd"), [("1", "1.0"), ("nut", " nut ")])
def test_spellings_of_one_label_are_joined_and_named(tmp_path, usual, odd):
    table = read_table(save(tmp_path, cells(labels=[odd, "0"] + [usual, "0"] * 11)))
    assert labels_of(table) == [usual, "0"] * 12
    assert noticed(table, repr(usual), repr(odd))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["nut"] * 24, "only one class, 'nut'"),
        (["nut", "Nut", "bolt"] * 8, r"'Nut' \(line 3\), 'nut' \(line 2\) differ only in letter case"),
        (["hex nut", "hex  nut", "bolt"] * 8, "'hex  nut' .* 'hex nut' .* spaces"),
        ([*KINDS[:23], "nutt"], r"too small to split: 'nutt' \(line 25\)"),
        ([*KINDS[:23], "?"], r"line 25, column 4 \('kind'\): '\?'"),
        (["0", "1"] * 11 + ["0", "NaN"], "line 25, column 4 .*'NaN'"),
        ([f"{n / 7:.2f}" for n in range(24)], "looks continuous.*--label"),
        ([f"part{n}" for n in range(24)], "too many classes.*--label"),
    ],
)
def test_labels_that_cannot_be_trained_on(tmp_path, labels, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(tmp_path, cells(labels=labels)), task="classification")


def test_a_class_of_two_rows_is_named(tmp_path):
    table = read_table(save(tmp_path, cells(labels=[*KINDS[:22], "pin", "pin"])))
    assert noticed(table, "too few rows", "'pin' (2 rows)")


def test_many_integers_are_classes_only_on_request(tmp_path):
    path = save(tmp_path, [[str(n % 2), repr(n * 37 % 101 / 8), str(n % 60)] for n in range(600)])
    with pytest.raises(InputError, match="--label; few distinct values are in column 1"):
        read_table(path)
    assert len(read_table(path, label=3).classes) == 60


@pytest.mark.parametrize("label", ["kind", " KIND", 1, "1"])
def test_the_label_by_name_or_number(tmp_path, label):
    path = save(tmp_path, [[row[3], *row[:3]] for row in cells()])
    table = read_table(path, label=label)
    assert labels_of(table) == KINDS and np.array_equal(table.values, VALUES)


@pytest.mark.parametrize(
    "rows",
    [
        [[row[3], *row[:3]] for row in cells([*HEADER[:3], "Class"])],
        with_column("id", range(24), 4),
        with_column("note", ["checked"] * 24, 4),
    ],
)
def test_a_plain_label_elsewhere_is_taken_with_a_notice(tmp_path, rows):
    table = read_table(save(tmp_path, rows))
    assert labels_of(table) == KINDS and np.array_equal(table.values, VALUES)
    assert noticed(table, "as the label")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "colour"}, "--label names 'colour'; give one of 'mass', "),
        ({"label": 0}, "from 1 to 4"),
        ({"ignore": ["5"]}, "--ignore names '5'"),
        ({"label": "mass", "task": "classification"}, "looks continuous"),
        ({"label": 4, "ignore": [4]}, "both ignored and used"),
        ({"ignore": [1, 2, 3]}, "no column is left"),
        ({"positive": "pin"}, "--positive 'pin' is not one of the classes: 'bolt', 'nut'"),
        ({"decimal": ";"}, "--decimal"),
    ],
)
def test_bad_options(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(tmp_path, text()), **options)


@pytest.mark.parametrize(("positive", "classes"), [("bolt", ("nut", "bolt")), ("nut", ("bolt", "nut"))])
def test_the_positive_class_comes_second(tmp_path, positive, classes):
    table = read_table(save(tmp_path, text()), positive=positive)
    assert (table.classes, labels_of(table)) == (classes, KINDS)


def test_ignored_cells_may_hold_anything(tmp_path):
    rows = with_column("note", ["", "?", "worn", "1"] * 6, 4)
    table = read_table(save(tmp_path, rows), ignore="NOTE")
    assert np.array_equal(table.values, VALUES) and labels_of(table) == KINDS
    assert table.columns == (*HEADER, "note")


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("id", range(1, 25), "row id"),
        ("PartId", SORTED_COUNTS[SHUFFLED], "row id"),
        ("No.", range(3, 75, 3), "row id"),
        ("lfd", range(1, 25), "row id"),
        (None, range(500, 524), "row id"),
        (None, SHUFFLED, "row id"),
        ("", [*range(12), *range(12)], "row index"),
        ("Unnamed: 0", SHUFFLED * 3, "row index"),
        ("part", [f"P-{n:03}" for n in SHUFFLED], "row id"),
        ("seen", [f"2024-03-{n + 1:02}T10:00:00Z" for n in SHUFFLED], "timestamp"),
        ("seen", [f"{n + 1}.3.2024" for n in SHUFFLED], "timestamp"),
        (None, [f"10:{n:02}:07.25" for n in range(24)], "timestamp"),
        ("timestamp", SORTED_COUNTS, "timestamp"),
        ("Time (s)", np.arange(24) / 8, "timestamp"),
        ("when", 45352.25 + SHUFFLED, "timestamp"),
        (None, 1_700_000_000 + SORTED_COUNTS, "timestamp"),
        ("gain", ["2.5", "2.50"] * 12, "constant"),
        ("rig", ["left"] * 24, "constant"),
        ("spare", [""] * 24, "empty"),
    ],
)
def test_columns_that_are_left_out(tmp_path, name, values, reason):
    table = read_table(save(tmp_path, with_column(name, values)))
    assert np.array_equal(table.values, VALUES)
    assert noticed(table, "left out", reason, "column 1")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("counts", SORTED_COUNTS),
        ("counts", SORTED_COUNTS[SHUFFLED]),
        (None, SORTED_COUNTS),
        ("age", range(20, 44)),
        ("rank", SHUFFLED),
        ("time", SHUFFLED * 1.5),
        ("Id", SHUFFLED / 8),
        ("lipid", SORTED_COUNTS[SHUFFLED]),
        ("NO", SORTED_COUNTS[SHUFFLED]),
        ("pressure", 1000 + SHUFFLED / 2400),
    ],
)
def test_measurements_that_resemble_ids_are_kept_exactly(tmp_path, name, values):
    assert read_table(save(tmp_path, with_column(name, values))).values[:, 0].tolist() == list(values)


def test_keep_overrides_the_reader(tmp_path):
    assert read_table(save(tmp_path, with_column("id", range(24))), keep=["id"]).features[0] == "id"


@pytest.mark.parametrize("form", ["{}.5 V", "${}", "{}%", "T={}", "0x{}F", "USD {}.5"])
def test_numbers_with_units_are_not_mistaken_for_ids(tmp_path, form):
    with pytest.raises(InputError, match=r"line 2, column 1 .* not a number.*--ignore 1"):
        read_table(save(tmp_path, with_column("level", map(form.format, SHUFFLED))))


@pytest.mark.parametrize("cell", ["?", "NaN", "inf", "1e999", "9.9e37", "8.Mar", "1_000", "1.2.3", "#DIV/0!"])
def test_a_bad_cell_is_named_with_its_line_column_and_text(tmp_path, cell):
    rows = cells(labels=['"two\nlines"', "nut"] * 12)
    rows[3][1] = rows[9][0] = cell
    path = save(tmp_path, "Parts\n\n" + text(rows))
    with pytest.raises(InputError, match="--drop-incomplete to leave out the 2 rows") as error:
        read_table(path)
    assert f"line 7, column 2 ('width'): {cell!r}" in str(error.value)


def test_incomplete_rows_are_dropped_and_counted(tmp_path):
    rows = with_column("id", range(24), rows=cells())
    rows = [["n0", *row[1:]] if row[0] == "id" else row for row in rows]
    rows[1][1] = ""
    rows[4][4] = ""
    rows[7].pop(2)
    rows[8].append("1")
    table = read_table(save(tmp_path, rows), drop_incomplete=True)
    assert np.array_equal(table.values, np.delete(VALUES, [0, 3, 6, 7], axis=0))
    assert labels_of(table) == np.delete(KINDS, [0, 3, 6, 7]).tolist()
    assert noticed(table, "dropped 4 incomplete rows (line 2, 5, 8, 9)")


@pytest.mark.parametrize("footer", ["Total,1.5,2.5,3.5,1", "(24 rows)", "24,1.5,2.5", "Mean,1,2,3,"])
def test_a_footer_is_not_data(tmp_path, footer):
    path = save(tmp_path, text(with_column("id", range(24), rows=cells(labels="01" * 12))) + footer)
    with pytest.raises(InputError, match="line 26"):
        read_table(path)
    assert np.array_equal(read_table(path, drop_incomplete=True).values, VALUES)


def test_what_lies_beyond_the_studied_rows_still_counts(tmp_path):
    """The second column is constant, and the last empty, for far longer than the reader looks ahead."""
    rows = [[repr(n * 37 % 101 / 8), str(n // 19_000), str(n // 10_000), ""] for n in range(20_000)]
    steps = []
    table = read_table(save(tmp_path, rows), progress=lambda *step: steps.append(step))
    assert table.values.tolist() == [[float(row[0]), float(row[1])] for row in rows]
    assert labels_of(table) == [row[2] for row in rows]
    assert steps[-1] == ("Reading", 20_000, 20_000)
    rows[18_000][0] = '"1,5"'
    with pytest.raises(InputError, match="line 18001, column 1: '1,5'"):
        read_table(save(tmp_path, rows))
    rows[17_000][3] = "7"
    with pytest.raises(InputError, match="column 4"):
        read_table(save(tmp_path, rows))


def test_a_wide_table_of_mixed_spellings(tmp_path):
    values = np.random.default_rng(0).integers(-999, 999, (3000, 70)) / 100
    rows = [[*map(repr, row), "ab"[number % 2]] for number, row in enumerate(values.tolist())]
    for row in rows:
        row[5] = row[5].replace(".", ",")
    assert np.array_equal(read_table(save(tmp_path, text(rows, ";"))).values, values)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        (" -2.5e1", -25),
        ("\u22122", -2),
        ("1_0", None),
        ("+-1", None),
        ("", None),
        ("inf", None),
        ("#1", None),
    ],
)
def test_a_wide_table_reads_a_late_cell_as_a_narrow_one_does(tmp_path, cell, value):
    values = np.random.default_rng(0).integers(0, 9, (3900, 70)).astype(float)
    rows = [[*map(str, row), "ab"[n % 2]] for n, row in enumerate(values)]
    rows[-1][40] = cell
    path = tmp_path / "wide.csv"
    path.write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8")
    if value is None:
        with pytest.raises(InputError, match="line 3900, column 41"):
            read_table(path)
    else:
        values[-1, 40] = value
        assert np.array_equal(read_table(path).values, values)


def test_many_constant_columns_are_counted_and_not_all_named(tmp_path):
    rows = [[*"0" * 30, str(n * n % 7), "ab"[n % 2]] for n in range(24)]
    path = tmp_path / "wide.csv"
    path.write_text("".join(",".join(row) + "\n" for row in rows))
    assert read_table(path).notices == (
        "left out as constant: 30 columns, such as column 1, column 2, column 3 (--keep 1 keeps one)",
    )
