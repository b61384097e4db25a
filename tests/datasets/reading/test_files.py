"""The file around a table: encodings, ARFF, xlsx, paths, pipes and limits of size."""

import datetime
import os
import tempfile
import threading

import numpy as np
import openpyxl
import pytest
from gatemint.common import limits
from gatemint.common.errors import InputError
from gatemint.datasets.reading import grid
from gatemint.datasets.reading.files import delimited
from gatemint.datasets.reading.files import opening as sources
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
    save,
    text,
)

ARFF = "% parts\n@RELATION parts\n\n@attribute 'mass' REAL\n@attribute width numeric\n"
ARFF += '@ATTRIBUTE "depth"\treal\n'
ARFF += "@attribute kind {bolt, 'nut'}\n@data\n% first batch\n"


@pytest.mark.parametrize("second", ['"two\nlines"', '"nut"', "nut"])
def test_line_numbers_hold_across_batches(tmp_path, monkeypatch, second):
    monkeypatch.setattr(delimited, "BATCH_ROWS", 3)
    content = text(cells(labels=["bolt", second] * 12)) + "\n"
    assert np.array_equal(read_table(save(tmp_path, content)).values, VALUES)
    with pytest.raises(InputError, match=f"line {len(content.splitlines()) + 1}, column 2"):
        read_table(save(tmp_path, content + "1,x,3,bolt\n"))


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16", "utf-16-le"])
def test_other_encodings_are_named_not_guessed(tmp_path, encoding):
    names = ["масса", "ширина", "глубина", "вид"]
    path = save(tmp_path, text(cells(names), ";"), encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        read_table(path)
    assert read_table(path, encoding=encoding).features == tuple(names[:3])


def test_a_label_in_another_encoding_is_an_error(tmp_path):
    path = save(tmp_path, cells(labels=["vis", "écrou"] * 12), encoding="cp1252")
    with pytest.raises(InputError, match=r"parts\.csv: it is not utf-8 text.*--encoding"):
        read_table(path)
    assert read_table(path, encoding="cp1252").classes == ("vis", "écrou")
    with pytest.raises(InputError, match="--encoding 'klingon'"):
        read_table(path, encoding="klingon")


def test_arff(tmp_path):
    assert_is_the_table(read_table(save(tmp_path, ARFF + ROWS.replace("nut", " 'nut'"), "parts.ARFF")))
    with pytest.raises(InputError, match=r"line 11, column 2 \('width'\): '\?'"):
        read_table(save(tmp_path, ARFF + BODY[0] + "1,?,2,nut\n" + ROWS, "parts.arff"))
    with pytest.raises(InputError, match="line 1 should be an ARFF"):
        read_table(save(tmp_path, text(), "parts.arff"))


def test_sparse_arff(tmp_path):
    table = read_table(save(tmp_path, ARFF + "{0 1.5, 3 'nut'}\n{1 2,2 3}\n{}\n{2 4, 3 nut}\n", "parts.arff"))
    assert table.values.tolist() == [[1.5, 0, 0], [0, 2, 3], [0, 0, 0], [0, 0, 4]]
    assert labels_of(table) == ["nut", "bolt", "bolt", "nut"]
    with pytest.raises(InputError, match="line 10 is not a sparse row"):
        read_table(save(tmp_path, ARFF + "{7 1}\n", "parts.arff"))


@pytest.fixture
def workbook():
    """A page of notes, then the table, set in from the corner, with a title, dates and a number as text."""
    book = openpyxl.Workbook()
    book.active.append(["Measured by Ann"])
    sheet = book.create_sheet("Parts")
    sheet.append(["Parts"])
    sheet.append([])
    sheet.append([None, "seen", *HEADER])
    for day, (row, kind) in enumerate(zip(VALUES.tolist(), KINDS, strict=True), 1):
        sheet.append([None, datetime.datetime(2024, 3, day), row[0], str(row[1]), row[2], kind, None])
    return book


def test_xlsx(tmp_path, workbook):
    workbook.save(tmp_path / "parts.xlsx")
    table = read_table(tmp_path / "parts.xlsx")
    assert_is_the_table(table)
    assert noticed(table, "sheet 'Parts'") and noticed(table, "timestamp", "'seen'")
    assert_is_the_table(read_table(tmp_path / "parts.xlsx", sheet="parts"))
    with pytest.raises(InputError, match="--sheet names 'Nuts'; give one of 'Sheet', 'Parts'"):
        read_table(tmp_path / "parts.xlsx", sheet="Nuts")


@pytest.mark.parametrize(("cell", "shown"), [(datetime.date(2024, 3, 8), "2024-03-08"), ("=1+1", "empty")])
def test_xlsx_faults_name_the_sheet_s_row(tmp_path, workbook, cell, shown):
    workbook["Parts"]["C9"] = cell
    workbook.save(tmp_path / "parts.xlsx")
    with pytest.raises(InputError, match=rf"line 9, column 3 \('mass'\): .*{shown}"):
        read_table(tmp_path / "parts.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "\n \n", "empty"),
        ("a.csv", HEAD, "no rows"),
        ("a.arff", ARFF, "no rows"),
        ("a.xlsx", text(), "not a readable xlsx"),
        ("a.xls", text(), "save it as CSV"),
        ("a.csv.gz", text(), "Not a gzipped"),
        ("a.tar.gz", text(), "unpack"),
        ("a.parquet", text(), "magic bytes"),
        ("a.csv", HEAD + '1,2,3,"nut\n' + ROWS, "line 2 opens a quote"),
        ("a.csv", HEAD + '1,2,3,"nut\n' + ROWS + '1,2,3,"nut"\n', "line 2 opens a quote"),
    ],
)
def test_files_that_hold_no_table(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_table(save(tmp_path, content, name))


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: there is no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


def test_a_path_is_one_literal_file_and_nothing_is_left_behind(tmp_path, monkeypatch):
    scratch = tmp_path / "c0=1 [a]*'s"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    save(tmp_path, HEAD + "9,9,9,nut\n", "p1.csv")
    for name in ["p*.csv", "p[1].csv", "p?.csv", "it's.csv"]:
        assert_is_the_table(read_table(save(tmp_path, text(), name)))
    assert not list(scratch.iterdir())


def test_duckdb_may_not_fetch_extensions(tmp_path, monkeypatch):
    settings = []

    def record(self, progress):
        query = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
        settings.extend(self._database.execute(query).fetchall())
        raise InputError("seen")

    monkeypatch.setattr(grid.CellGrid, "load", record)
    with pytest.raises(InputError, match="seen"):
        read_table(save(tmp_path, text()))
    assert settings == [("false",), ("false",)]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "parts.csv")
    writer = threading.Thread(target=save, args=(tmp_path, text()), daemon=True)
    writer.start()
    assert_is_the_table(read_table(tmp_path / "parts.csv"))


@pytest.mark.parametrize(
    ("module", "limit", "value", "what"),
    [
        (limits, "MAX_ROWS", 23, "rows"),
        (limits, "MAX_CELLS", 95, "cells"),
        (sources, "MAX_TEXT_BYTES", 99, "bytes"),
    ],
)
def test_limits_of_size(tmp_path, monkeypatch, module, limit, value, what):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(InputError, match=f"too many {what}: .* the limit is {value}"):
        read_table(save(tmp_path, text()))


def test_limit_of_columns(tmp_path):
    with pytest.raises(InputError, match="too many columns: 4,097, and the limit is 4,096"):
        read_table(save(tmp_path, [["1"] * 4097] * 3))
