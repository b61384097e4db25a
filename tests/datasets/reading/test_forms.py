"""One table as people save it: every form must give the same numbers, or an error that names the cause."""

import numpy as np
import pytest
from gatemint.common.errors import InputError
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
    in_quotes,
    noticed,
    read_rows,
    save,
    text,
    with_column,
)

COMMAS = cells(spell=lambda value: repr(value).replace(".", ","))


FORMS = {
    "plain": text(),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "doubled cr": text(end="\r\r\n"),
    "mixed line ends": HEAD + text(cells()[1:9], end="\r\n") + text(cells()[9:], end="\r"),
    "no final line end": text().rstrip(),
    "bom": "\ufeff" + text(),
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "bars": text(separator=" | "),
    "spaces": text(separator=" "),
    "aligned": text([[cell.rjust(10) for cell in row] for row in cells()], ""),
    "aligned with tabs": HEAD.replace(",", "\t") + text(cells()[1:5], "\t\t") + text(cells()[5:], "\t"),
    "space after comma": text(separator=", "),
    "quoted": text(in_quotes(cells())),
    "quoted with spaces around": text(in_quotes(cells()), " , "),
    "quoted between spaces": text(in_quotes(cells()), "  "),
    "decimal commas": text(COMMAS, ";"),
    "decimal commas and tabs": text(COMMAS, "\t"),
    "decimal commas and spaces": text(COMMAS, " "),
    "decimal commas in quotes": text(in_quotes(COMMAS)),
    "exponents": text(cells(spell=lambda value: f"{value:+.8E}")),
    "typographic minus": text().replace("-", "\u2212"),
    "blank rows": "\n" + HEAD + "\n" + "".join(BODY[:3]) + "  \n,,,\n" + "".join(BODY[3:]) + ",,,\n\n",
    "trailing separator": text(end=",\n"),
    "trailing separator on rows only": HEAD + text(cells()[1:], end=",\n"),
    "empty first column": text([["", *row] for row in cells()]),
    "title": "Parts, as measured in 2024\n\n" + text(),
    "padded preamble": "Rows,24,,\nOperator,Ann,,\nDate,2024-03-01,,\n" + text(),
    "long preamble": "".join(f"setting {n},{n}\n" for n in range(40)) + text(),
    "excel's sep line": "sep=;\n" + text(separator=";"),
    "units": HEAD + "g,mm,mm,\n" + ROWS,
    "units in brackets": HEAD + "[g],[mm],[1],[-]\n" + ROWS,
    "group names": "Size,Size,Size,Result\n" + text(),
    "numpy's header": "# " + text(),
    "numpy's header with spaces": "# " + text(separator=" "),
    "comments": "# rig 2, bench 4, run 7, day 1\n" + HEAD + BODY[0] + "# paused, 3 s\n" + "".join(BODY[1:]),
    "two files joined": HEAD + "".join(BODY[:9]) + "\ufeff" + HEAD + "".join(BODY[9:]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_table_for_training_and_prediction(tmp_path, form):
    path = save(tmp_path, FORMS[form])
    assert_is_the_table(read_table(path))
    assert_is_the_table(read_rows(path, HEADER[:3], ["bolt", "nut"], label_name="kind"))


@pytest.mark.parametrize(
    ("form", "words"),
    [("title", "line 1"), ("units", "line 2"), ("comments", "comment"), ("two files joined", "header: 11")],
)
def test_skipped_lines_are_reported(tmp_path, form, words):
    assert noticed(read_table(save(tmp_path, FORMS[form])), "skipped", words)


@pytest.mark.parametrize("above", ["", "Parts of 2024\n", "Rate,100\n", "# a rig, at rest\n", "Parts,,,\n"])
def test_a_file_without_a_header_keeps_its_first_row(tmp_path, above):
    table = read_table(save(tmp_path, above + ROWS))
    assert np.array_equal(table.values, VALUES)
    assert (table.features, table.label_name, table.named) == (("x1", "x2", "x3"), "x4", False)


@pytest.mark.parametrize("labels", [KINDS, ["0", "1"] * 12])
@pytest.mark.parametrize(
    "header",
    ["0,1,2,3", "0,1,2,kind", "0,1,2,0", "400,410,420,class", "a,b,2020,kind", "4nm,5nm,6nm,y", "a,b,c,nut"],
)
def test_headers_that_look_like_data(tmp_path, header, labels):
    table = read_table(save(tmp_path, cells(header.split(","), labels)))
    assert np.array_equal(table.values, VALUES)
    assert table.features == tuple(header.split(",")[:3])


def test_numbered_header_over_integers_needs_a_decision(tmp_path):
    rows = [["0", "1", "2", "3"], *([str(n * 7 % 5), str(n % 3), str(n * n), str(n % 4)] for n in range(24))]
    path = save(tmp_path, rows)
    with pytest.raises(InputError, match=r"line 1 .* --header or --no-header"):
        read_table(path)
    assert len(read_table(path, header=True)) == 24
    assert len(read_table(path, header=False)) == 25


@pytest.mark.parametrize("above", ["", HEAD, "Parts\n"])
@pytest.mark.parametrize(
    "row",
    [
        "abc,1.5,2.5,nut",
        "abc,def,2.5,nut",
        "ERR,ERR,ERR,nut",
        "?,?,?,?",
        "NaN,NaN,NaN,nut",
        ",,,nut",
        "#N/A,#N/A,#N/A,nut",
        "(1.5),(2.5),(3.5),nut",
        "1.5,,,",
        "1.5,2.5,3.5,",
        "1.5,2.5,3.5,washer",
        "25,nut",
        "1.5;2.5;3.5;nut",
        "1.5,2.5,3.5,4.5,nut",
    ],
)
def test_a_damaged_first_row_is_never_a_header_or_title(tmp_path, above, row):
    with pytest.raises(InputError, match=rf"line {2 if above else 1}\b"):
        read_table(save(tmp_path, f"{above}{row}\n{ROWS}"))


def test_a_header_of_the_wrong_length_is_not_a_title(tmp_path):
    with pytest.raises(InputError, match=r"header on line 1 has 4 names .* 7 cells"):
        read_table(save(tmp_path, text(COMMAS)))
    with pytest.raises(InputError, match="header on line 1 has 3 names"):
        read_table(save(tmp_path, "mass,width,depth\n" + ROWS))


def test_r_writes_no_name_above_its_row_names(tmp_path):
    rows = with_column("", (f'"{n}"' for n in range(140, 164)))
    table = read_table(save(tmp_path, text([HEADER, *rows[1:]], " ")))
    assert_is_the_table(table)
    assert noticed(table, "row index")
