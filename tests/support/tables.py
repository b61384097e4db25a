"""A small table of our own, and ways to save it."""

import numpy as np
from gatemint.datasets.options import TableOptions
from gatemint.datasets.reading import reader
from gatemint.datasets.reading.matching import Expected

HEADER = ["mass", "width", "depth", "kind"]
VALUES = np.round(np.random.default_rng(5).normal(0, 4, (24, 3)), 4)
KINDS = ["bolt", "nut"] * 12


def cells(header=HEADER, labels=KINDS, spell=repr):
    rows = [[*map(spell, row), label] for row, label in zip(VALUES.tolist(), labels, strict=True)]
    return [list(header), *rows] if header else rows


def text(rows=None, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in (cells() if rows is None else rows))


def in_quotes(rows):
    return [[f'"{cell}"' for cell in row] for row in rows]


def with_column(name, values, position=0, rows=None):
    """`rows` with one more column. Without a name, they have no header."""
    rows = rows or cells(HEADER if name is not None else None)
    column = [*([] if name is None else [name]), *map(str, values)]
    return [[*row[:position], cell, *row[position:]] for row, cell in zip(rows, column, strict=True)]


def save(folder, content, name="parts.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes((content if isinstance(content, str) else text(content)).encode(encoding))
    return path


def read_rows(path, features, classes, label_name=None, columns=(), named=True, **options):
    expected = Expected(features, classes, label_name, columns, named)
    return reader.read_rows(path, expected, TableOptions(**options))


def read_for_import(path, features, **options):
    return reader.read_for_import(path, features, TableOptions(**options))


def labels_of(table):
    return [table.classes[index] for index in table.labels]


def noticed(table, *words):
    return any(all(word in str(notice) for word in words) for notice in table.notices)


HEAD, *BODY = text().splitlines(keepends=True)
ROWS = "".join(BODY)


def assert_is_the_table(table):
    assert table.features == tuple(HEADER[:3])
    assert np.array_equal(table.values, VALUES)
    assert labels_of(table) == KINDS
