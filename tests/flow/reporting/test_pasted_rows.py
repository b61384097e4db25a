"""A number that is pasted into "try it" is read as `predict` reads it, or is refused."""

import itertools
import json

import numpy as np
import pytest
from gatemint import flow
from gatemint.datasets.reading.cell_text import GROUPED, MINUS, PLAIN
from support.cases import slow
from support.pages import PASTE, opened, predicted, shown_answer

NAMES = ("id", "rpm", "lean", "load", "open", "state")
ROWS = [(2979, -3.621, 1234, 1), (1124.5, 2.25, 987, 0), (3291, 0.5, 1021.25, 0)]


def plain(value):
    return f"{value:g}"


def grouped(value):
    return f"{value:,g}"


def german(value):
    return grouped(value).translate(str.maketrans(",.", ".,"))


SPELLINGS = {
    "plain": (",", plain),
    "quoted thousands": (",", lambda value: f'"{grouped(value)}"'),
    "thousands between tabs": ("\t", grouped),
    "decimal commas": (";", lambda value: plain(value).replace(".", ",")),
    "quoted decimal commas": (",", lambda value: f'"{plain(value).replace(".", ",")}"'),
    "decimal commas between spaces": (" ", lambda value: plain(value).replace(".", ",")),
    "points between thousands": (";", german),
    "narrow spaces": (";", lambda value: german(value).replace(".", "\N{NARROW NO-BREAK SPACE}")),
    "spaces": ("|", lambda value: grouped(value).replace(",", " ")),
    "apostrophes": (";", lambda value: grouped(value).replace(",", "'")),
    "a minus sign": (", ", lambda value: plain(value).replace("-", MINUS)),
    "exponents": ("   ", lambda value: f"{value:+.6E}"),
    "booleans": (",", lambda value: {0: "No", 1: "TRUE"}.get(value, plain(value))),
}


def write(path, rows, labels, separator, spell):
    lines = [NAMES, *([str(n + 1), *map(spell, row), labels[n]] for n, row in enumerate(rows))]
    path.write_text("".join(separator.join(line) + "\n" for line in lines), encoding="utf-8")
    return path


def make_run(root, spelling):
    """`rpm` is in the thousands and `lean` is small, but the size of a `load` says nothing of its reading."""
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.uniform(900, 3500, 200), rng.normal(0, 3, 200), 4000 ** rng.random(200)])
    rows = np.column_stack([rows.round(1), rng.integers(2, size=200)])
    lead = ((rows - rows.mean(axis=0)) / rows.std(axis=0)).sum(axis=1) + rng.normal(0, 2, 200)
    table = write(root / "in.csv", rows, np.where(lead > 0, "running", "stalled"), *SPELLINGS[spelling])
    flow.train(table, root / "out", training=flow.TrainOptions(model="svm", epochs=20))
    flow.quantize(root / "out", quantizing=flow.QuantizeOptions(bits=12, unknown=False), strict=False)
    flow.report(root / "out")
    return root / "out"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("plain"), "plain")


@pytest.fixture(scope="module")
def page(browser, run):
    with opened(browser, run) as page:
        yield page


def paste(page, text, box=None):
    """Returns the answer once `text` is pasted as a row, or into the box of that number."""
    if box is None:
        page.fill("#try-row", text)
    else:
        page.locator(".fields input").nth(box).evaluate(PASTE, text)
    return shown_answer(page)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_line_in_any_spelling_gets_the_answer_of_predict(page, run, tmp_path, spelling):
    file = write(tmp_path / "new.csv", ROWS, ["running"] * 3, *SPELLINGS[spelling])
    header, *lines = file.read_text(encoding="utf-8").splitlines()
    expected = predicted(run, file)
    assert expected == predicted(run, np.array(ROWS)) and len({score for _, score in expected}) == 3
    # Here 2.979 is a decimal by the training file's spelling and 2979 by its size, and no cell proves a mark.
    doubtful = spelling == "points between thousands"
    answers = [paste(page, lines[0]), paste(page, f"{header}\n{lines[1]}\n"), paste(page, lines[2], box=1)]
    assert answers == [None if doubtful else expected[0], *expected[1:]]


@pytest.mark.parametrize("spelling", [slow("thousands between tabs"), slow("points between thousands")])
def test_the_training_file_s_own_spelling_is_never_in_doubt(browser, tmp_path, spelling):
    run, (separator, spell) = make_run(tmp_path, spelling), SPELLINGS[spelling]
    file = write(tmp_path / "new.csv", ROWS, ["running"] * 3, separator, spell)
    expected = predicted(run, file)
    with opened(browser, run) as page:
        assert [paste(page, line) for line in file.read_text().splitlines()[1:]] == expected
        assert [paste(page, spell(value), box) for box, value in enumerate(ROWS[0])][-1] == expected[0]
        assert f"load: read \N{LEFT DOUBLE QUOTATION MARK}{spell(1234)}" in page.inner_text("#try-notice")
        assert (
            paste(page, "[2979. -3.621 1.234 1.]") == predicted(run, np.array([[2979, -3.621, 1.234, 1]]))[0]
        )


@pytest.mark.parametrize(
    "text",
    [
        str(np.array(ROWS[1])),
        repr(np.array([ROWS[1]], dtype=np.float32)),
        repr(list(np.array(ROWS[1]))),
        "[ 1124.5     2.25\n   987.      0.  ]",
        "tensor([1124.5000, 2.2500, 987.0000, 0.0000], dtype=torch.float64)",
        "(1124.5, 2.25, 987, False, 'worn, badly')",
        "{1124.5, 2.25, 987, 0};",
        "1124,5;2,25;987;0;",
        "7,1124.5,2.25,987,0",
        "open;load;extra;LEAN;rpm\r\nno;987;x;2,25;1124,5",
    ],
)
def test_a_row_as_programs_print_it(page, run, text):
    for box in (None, 0):
        paste(page, "1 1 1 1")
        assert paste(page, text, box) == predicted(run, np.array(ROWS[1:2]))[0]


@pytest.mark.parametrize(
    ("box", "text", "value"),
    [
        (0, "2979,5", 2979.5),
        (0, '"2,979"', 2979),
        (0, "2 979,5\r\n", 2979.5),
        (0, "2.979,5", 2979.5),
        (1, f"{MINUS}3,621", -3.621),
        (1, "-3.621", -3.621),
        (2, "1.234", 1.234),
        (3, "Yes", 1),
    ],
)
def test_a_number_in_one_box(page, run, box, text, value):
    paste(page, " ".join(map(str, ROWS[1])))
    row = np.array(ROWS[1:2])
    row[0, box] = value
    assert paste(page, text, box) == predicted(run, row)[0]


@pytest.mark.parametrize(
    ("box", "text", "notice"),
    [
        (2, "1,234", "Write 1234 or 1,2340"),
        (0, "2.979", "Write 2979 or 2.9790"),
        (0, "0x10", "rpm needs a number"),
        (0, "1e31", "rpm needs a number"),
        (None, "2979,,987,0", "lean needs a number"),
        (None, "7,2,979,2.25,987,0.5", "its label is no class"),
        (None, "1 2 3", "needs 4 values, or all 6"),
        (1, "[[1 2 3 4]\n [5 6 7 8]]", "one row at a time"),
    ],
)
def test_what_is_in_doubt_gets_no_answer(page, box, text, notice):
    assert paste(page, "2000 1 1 1") and paste(page, text, box) is None
    assert notice in page.inner_text("#try-notice")


@pytest.mark.parametrize("mark", ".,")
def test_the_page_takes_exactly_the_numbers_that_python_does(page, mark):
    pieces = ["1", "0", "234", ".", ",", "e", "+", MINUS, " ", "\u2019", "_"]
    texts = ["".join(some) for size in range(1, 5) for some in itertools.product(pieces, repeat=size)]
    read = "([texts, mark]) => JSON.stringify(texts.split('/').map(text => readNumber(text, mark)))"
    for text, value in zip(texts, json.loads(page.evaluate(read, ["/".join(texts), mark])), strict=True):
        digits = "".join(letter for letter in text if letter in f"01234e+{MINUS}{mark}")
        is_number = PLAIN[mark].fullmatch(text) or GROUPED[mark].fullmatch(text)
        expected = float(digits.replace(",", ".").replace(MINUS, "-")) if is_number else None
        assert (value if value is None else float(value)) == (
            None if abs(expected or 0) > 1e30 else expected
        ), text
