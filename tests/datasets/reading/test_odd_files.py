"""Arrays, binary files, rows that end early, and clocks with no telling name."""

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.datasets.labels.classes import label_type, spell, typed_classes
from gatemint.datasets.reading.reader import read_table
from support.tables import (
    BODY,
    HEAD,
    HEADER,
    KINDS,
    ROWS,
    VALUES,
    assert_is_the_table,
    cells,
    labels_of,
    noticed,
    read_rows,
    save,
    text,
)

RNG = np.random.default_rng(0)
COUNT = np.arange(200)


def test_one_bad_byte_anywhere_is_an_error(tmp_path):
    (path := tmp_path / "parts.csv").write_bytes((HEAD + ROWS * 200).encode() + b"# 20 \xb0C\n")
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        read_table(path)


@pytest.mark.parametrize(("suffix", "what"), [("wav", "sound"), ("mat", "MATLAB"), ("npz", "arrays")])
def test_a_binary_file_is_named_for_what_it_is(tmp_path, suffix, what):
    (path := tmp_path / f"a.{suffix}").write_bytes(b"RIFF\0\0\0\0\xff")
    with pytest.raises(InputError, match=what) as raised:
        read_table(path)
    assert "--encoding" not in str(raised.value)


@pytest.mark.parametrize("dtype", ["<f8", ">f4"])
def test_an_array_is_a_table_with_no_header(tmp_path, dtype):
    array = np.c_[np.r_[[[0, 1, 2]], VALUES[1:] / 7e5], COUNT[:24] % 2 + 3].astype(dtype)
    np.save(path := tmp_path / "a.npy", np.asfortranarray(array))
    table = read_table(path)
    assert np.array_equal(table.values, array[:, :3]) and (table.classes, table.named) == (("3", "4"), False)
    assert np.array_equal(read_rows(path, HEADER[:3], ["3", "4"]).values, array[:, :3])


def test_the_fields_of_an_array_name_its_columns(tmp_path):
    np.save(tmp_path / "a.npy", np.rec.fromarrays([*VALUES.T, np.array(KINDS, "S")], names=HEADER))
    assert_is_the_table(read_table(tmp_path / "a.npy"))


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}, []], dtype=object), "never unpickled"),
        (np.zeros((4, 5, 3)), r"shape \(4, 5, 3\)"),
        (np.zeros((0, 3)), r"shape \(0, 3\)"),
        (np.zeros((4, 3), complex), "real numbers"),
        (np.zeros(4, [("xyz", float, 3)]), "real numbers"),
        (np.c_[np.r_[VALUES[:23, 0], np.nan], COUNT[:24] % 2], "line 24, column 1: 'nan'"),
    ],
)
def test_an_array_that_is_no_table(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=rf"a\.npy: .*{cause}"):
        read_table(tmp_path / "a.npy")


@pytest.mark.parametrize("last", ["Comment", "Valve"])
def test_labview_rows_leave_off_an_empty_last_column(tmp_path, last):
    settings = (
        "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nDelta_X\t0,01\t0,01\t\n***End***\t\n"
    )
    rows = "".join(f"\t{a:.4f}\t{b:.4f}\n".replace(".", ",") for a, b, _ in VALUES)
    path = save(tmp_path, f"{settings}X_Value\ta\tb\t{last}\n{rows}", "a.lvm")
    assert np.array_equal(read_rows(path, ["a", "b"], ["0", "1"], skip=5).values, VALUES[:, :2])
    with pytest.raises(InputError, match="pass --skip 5"):
        read_rows(path, ["a", "b"], ["0", "1"])


@pytest.mark.parametrize(("name", "noted"), [("Notes", 0), ("Taste", 2), ("Notes", 20)])
def test_only_some_rows_have_a_note(tmp_path, name, noted):
    rows = [[*row, "seen"] if n >= 24 - noted else row for n, row in enumerate(cells(None))]
    assert_is_the_table(read_table(save(tmp_path, [[*HEADER, name], *rows]), label="kind"))


def test_a_header_that_is_too_long_for_no_plain_reason_is_an_error(tmp_path):
    with pytest.raises(InputError, match="has 5 names"):
        read_table(save(tmp_path, "id," + text()))
    with pytest.raises(InputError, match="line 26 has 5 cells"):
        read_table(save(tmp_path, "a,b,c,kind,note\n" + ROWS + "1,2,3,4,5\n"))


def test_a_row_of_empty_cells_is_among_those_dropped(tmp_path):
    path = save(tmp_path, HEAD + BODY[0] + ",,,\n\n" + BODY[1] + ",,,\n")
    assert read_rows(path, HEADER[:3], ["bolt", "nut"], drop_incomplete=True).kept.tolist() == [1, 0, 1]


def first_feature(folder, name, column):
    rows = np.c_[column, np.random.default_rng(1).normal(size=len(column))].tolist()
    header = [[name, "b", "kind"]] if name else []
    return read_table(save(folder, header + [[*map(repr, row), "ab"[n % 2]] for n, row in enumerate(rows)]))


@pytest.mark.parametrize(
    ("name", "column"),
    [
        (None, 5000 + 10 * COUNT[:20]),
        (None, np.cumsum(RNG.integers(8, 13, 200))),
        (None, 40 * (COUNT // 4)),
        (None, np.round(COUNT / 30, 2) + 500 * (COUNT > 90)),
        ("Laufzeit", 20 * (COUNT % 50)),
        ("ms", 20 * COUNT[:20]),
        ("seq_b", 7 + COUNT / 8),
        ("seen", 1.7e15 + np.sort(RNG.integers(0, 10**12, 200))),
    ],
)
def test_what_is_plainly_a_clock_is_left_out(tmp_path, name, column):
    table = first_feature(tmp_path, name, column)
    assert len(table.features) == 1 and noticed(table, "left out as a timestamp: column 1")


@pytest.mark.parametrize(
    ("name", "column"),
    [
        (None, np.sort(RNG.uniform(size=200))),
        (None, np.sort(RNG.integers(20, 80, 200))),
        ("reaction_time", np.sort(RNG.normal(300, 40, 200))),
        ("Voltage (V)", COUNT / 40),
        ("a", COUNT % 40 / 8),
    ],
)
def test_a_sorted_or_swept_measurement_is_kept(tmp_path, name, column):
    table = first_feature(tmp_path, name, column)
    assert np.array_equal(table.values[:, 0], column) and labels_of(table)[:2] == ["a", "b"]


@pytest.mark.parametrize("labels", [np.float32([0.1, 2]), np.array([b"1", "é".encode()])])
def test_labels_come_back_in_their_own_type(labels):
    again = typed_classes([spell(one) for one in labels], label_type(labels))
    assert again.dtype == labels.dtype and np.array_equal(again, labels)


def test_labels_of_bytes_must_decode():
    with pytest.raises(InputError, match="not UTF-8"):
        spell(b"\xe9crou")
