"""Numbers as people spell them: decimal and thousands marks, and what is no number."""

import itertools

import duckdb
import pytest
from gatemint.common.errors import InputError
from gatemint.datasets.reading.cell_text import PLAIN
from gatemint.datasets.reading.numbers import Spelling
from gatemint.datasets.reading.reader import read_table
from support.tables import (
    HEAD,
    ROWS,
    cells,
    in_quotes,
    noticed,
    save,
    text,
    with_column,
)


def read_counts(folder, spelled, others=repr, separator=";", **options):
    rows = with_column("count", spelled * (24 // len(spelled)), rows=cells(spell=others))
    table = read_table(save(folder, text(in_quotes(rows), separator)), **options)
    return table.values[: len(spelled), 0].tolist(), table


def with_commas(value):
    return repr(value).replace(".", ",")


def whole(value):
    return str(round(value))


@pytest.mark.parametrize(
    ("spelled", "others", "expected"),
    [
        (["1,234,567", "1,234", "12"], repr, [1234567, 1234, 12]),
        (["1,234.5", "2,000", "0.5"], whole, [1234.5, 2000, 0.5]),
        (["1.234.567", "1.234", "12"], whole, [1234567, 1234, 12]),
        (["1.234,5", "2.000", "0,5"], whole, [1234.5, 2000, 0.5]),
        (["1\u202f234,5", "2 000", "7"], whole, [1234.5, 2000, 7]),
        (["1'234.5", "2'000", "7"], whole, [1234.5, 2000, 7]),
        (["1,234", "987"], repr, [1234, 987]),
        (["1,234", "987"], with_commas, [1.234, 987]),
        (["1.234", "987"], repr, [1.234, 987]),
        (["1.234", "987"], with_commas, [1234, 987]),
        (["1,234", "0,5"], repr, [1.234, 0.5]),
        ([".5", "5.", "+007"], repr, [0.5, 5, 7]),
        (["TRUE", "false"], repr, [1, 0]),
    ],
)
def test_the_column_and_then_the_file_decide_what_a_mark_means(tmp_path, spelled, others, expected):
    values, table = read_counts(tmp_path, spelled, others)
    assert values == expected
    assert noticed(table, "thousands") == (expected[0] > 1000)


@pytest.mark.parametrize(
    ("spelled", "as_point", "as_comma"),
    [(["1,234", "987"], 1234, 1.234), (["1.234", "987"], 1.234, 1234)],
)
def test_a_mark_with_two_readings_needs_a_decision(tmp_path, spelled, as_point, as_comma):
    with pytest.raises(InputError, match=f"line 2, column 1 .*'{spelled[0]}'.*--decimal"):
        read_counts(tmp_path, spelled, whole)
    assert read_counts(tmp_path, spelled, whole, decimal=".")[0] == [as_point, 987]
    assert read_counts(tmp_path, spelled, whole, decimal=",")[0] == [as_comma, 987]


@pytest.mark.parametrize(
    "spelled", [["3.5", "2.25", "1,234"], ["3.5", "2.25", "1,5"], ["3,5", "2,25", "1.5"]]
)
def test_a_stray_mark_is_an_error(tmp_path, spelled):
    with pytest.raises(InputError, match=f"line 4, column 1 .*'{spelled[2]}'"):
        read_counts(tmp_path, spelled)


def test_three_decimals_throughout_are_not_taken_for_thousands(tmp_path):
    with pytest.raises(InputError, match="'57,099' may have"):
        read_counts(tmp_path, ["57,099", "5,856"])
    assert read_counts(tmp_path, ["57,099", "5,856"], separator=",")[0] == [57099, 5856]


@pytest.mark.parametrize("cell", ["1_000", "+-1"])
def test_what_only_duckdb_takes_for_a_number_is_refused_far_down_a_file(tmp_path, cell):
    above = HEAD + ROWS * 100
    with pytest.raises(InputError, match=f"line {len(above.splitlines()) + 1}, column 2"):
        read_table(save(tmp_path, f"{above}1,{cell},3,bolt\n{ROWS * 20}"))


@pytest.mark.parametrize("mark", ".,")
def test_duckdb_takes_exactly_the_numbers_that_python_does(mark):
    texts = [
        "".join(letters) for size in range(1, 6) for letters in itertools.product("1.,e-+_ ", repeat=size)
    ]
    texts += ["0x1F", "1d3", "1f", "1e999", "\uff11", "1%"]
    both = f"{Spelling(mark).quick_sql('cell')}, {Spelling(mark).thorough_sql('cell')}"
    query = f"SELECT cell, {both} FROM (SELECT unnest(string_split(?, '/')) AS cell)"
    results = duckdb.connect().execute(query, ["/".join(texts)]).fetchall()
    assert len(results) == len(texts)
    for cell, quick, thorough in results:
        expected = float(cell.replace(",", ".")) if PLAIN[mark].fullmatch(cell.strip()) else None
        assert thorough == expected and quick in (None, expected), cell
