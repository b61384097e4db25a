"""Reading rows for a model that exists already."""

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.datasets.reading.reader import read_table
from support.tables import (
    HEADER,
    KINDS,
    VALUES,
    cells,
    labels_of,
    noticed,
    read_for_import,
    read_rows,
    save,
    text,
    with_column,
)

FULL = with_column("id", range(1, 25), rows=with_column("gain", [2] * 24, 1))
"""id, mass, gain (constant), width, depth, kind."""


def pick(columns, rows=FULL):
    return [[row[index] for index in columns] for row in rows]


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    return read_table(save(tmp_path_factory.mktemp("named"), FULL))


@pytest.fixture(scope="module")
def unnamed(tmp_path_factory):
    return read_table(save(tmp_path_factory.mktemp("unnamed"), FULL[1:]))


def read_for(trained, folder, content, **options):
    known = {"label_name": trained.label_name, "columns": trained.columns, "named": trained.named}
    return read_rows(save(folder, content), trained.features, trained.classes, **known, **options)


@pytest.mark.parametrize("model", ["named", "unnamed"])
@pytest.mark.parametrize("first", [0, 1], ids=["header", "no header"])
@pytest.mark.parametrize("columns", [range(6), range(5), [1, 3, 4, 5], [1, 3, 4]])
def test_the_training_columns_with_or_without_label_id_and_header(request, tmp_path, model, first, columns):
    trained = request.getfixturevalue(model)
    table = read_for(trained, tmp_path, pick(columns)[first:])
    assert table.features == trained.features and np.array_equal(table.values, VALUES)
    assert labels_of(table) == KINDS if 5 in columns else table.labels is None


def test_names_match_in_any_order_and_letter_case(named, tmp_path):
    rows = with_column("note", ["", "worn"] * 12, rows=pick([5, 4, 1, 3]))
    rows[0] = [f"{name.upper()} " for name in rows[0]]
    table = read_for(named, tmp_path, rows)
    assert np.array_equal(table.values, VALUES) and labels_of(table) == KINDS


def test_made_up_names_match_too(unnamed, tmp_path):
    rows = [["x5", "X2", "x4"], *pick([4, 1, 3])[1:]]
    assert np.array_equal(read_for(unnamed, tmp_path, rows).values, VALUES)


def test_a_header_is_matched_by_position_only_with_a_notice(unnamed, tmp_path):
    assert noticed(read_for(unnamed, tmp_path, text()), "by position", "'mass' as 'x2'")


@pytest.mark.parametrize("model", ["named", "unnamed"])
def test_pandas_index_and_numbered_header(request, tmp_path, model):
    rows = with_column("", range(24), rows=[["0", "1", "2"], *pick([1, 3, 4])[1:]])
    assert np.array_equal(read_for(request.getfixturevalue(model), tmp_path, rows).values, VALUES)


@pytest.mark.parametrize("header", ["", "mass,width,depth\n"])
@pytest.mark.parametrize("rows", [[[0, 1, 2]], [[1, 5, 5], [2, 5, 5], [3, 5, 5]], [[1, 2, 3], [1.5, 2.5, 0]]])
def test_few_rows_are_all_read(named, tmp_path, header, rows):
    content = header + text([list(map(str, row)) for row in rows])
    if rows[0] == [1, 2, 3] and not header:
        with pytest.raises(InputError, match="--no-header"):
            read_for(named, tmp_path, content)
        assert read_for(named, tmp_path, content, header=False).values.tolist() == rows
    else:
        assert read_for(named, tmp_path, content).values.tolist() == rows


@pytest.mark.parametrize(
    "content", ["level\n1.5\n-2\n", "1.5\n-2\n", 'level\n"1,5"\n"-2,0"\n', "Log\nLevel\n1.5\n-2"]
)
def test_a_single_feature(tmp_path, content):
    assert read_rows(save(tmp_path, content), ["level"], ["0", "1"]).values.tolist() == [[1.5], [-2]]


@pytest.mark.parametrize("names", [["400", "410", "420"], ["1st", "2nd", "3rd"]])
def test_the_model_s_names_mark_the_header_however_they_look(tmp_path, names):
    path = save(tmp_path, [names[::-1], *pick([4, 3, 1])[1:]])
    assert np.array_equal(read_rows(path, names, ["0", "1"]).values, VALUES)


def test_two_columns_of_decimal_commas_between_spaces(tmp_path):
    path = save(tmp_path, "a b\n3,45 10,5\n# paused for 3 s\n2,3 7,75\n")
    assert read_rows(path, ["a", "b"], ["0", "1"]).values.tolist() == [[3.45, 10.5], [2.3, 7.75]]


def test_a_single_column_loses_no_row_unseen(tmp_path):
    for content in ("a\n\n1\n2\n", "1\n\n2\n", "a\nabc\n1\n2\n", "\n#3.5\n1\n2\n"):
        with pytest.raises(InputError, match="line 2, column 1"):
            read_rows(save(tmp_path, content), ["a"], ["0", "1"])


def test_a_decimal_comma_beside_a_word(tmp_path):
    path = save(tmp_path, "a kind\n18,15 nut\n15,3 bolt\n")
    assert read_rows(path, ["a"], ["bolt", "nut"]).values.tolist() == [[18.15], [15.3]]


def test_names_that_differ_only_in_case_match_exactly(tmp_path):
    assert read_rows(save(tmp_path, "T,t\n1.5,2\n"), ["t", "T"], ["0", "1"]).values.tolist() == [[2, 1.5]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (pick([0, 1, 3, 5]), "needs 'depth', but the columns are 'id', 'mass', 'width', 'kind'"),
        (cells(["mass", "width", "height", "kind"]), "needs 'depth'"),
        (with_column("mass", VALUES[:, 2]), "'mass' could be column 1 .* column 2"),
        (pick([1, 3])[1:], "2 columns cannot be matched to the model's 3 features"),
        (pick([1, 3, 4, 1])[1:], "4 columns cannot be matched"),
        ([*pick([1, 3, 4]), ["1", "", "3"]], r"line 26, column 2 \('width'\): the cell is empty"),
        ([["abc", "2.5", "3.5"]], "line 1, column 1: 'abc'"),
        ([["abc", "def", "3.5"], *pick([1, 3, 4])[1:]], "line 1, column 1: 'abc'"),
        ([["mass", "width", "depth"], ["x", "2", "3"]], "line 2, column 1 .*'x'"),
    ],
)
def test_rows_that_do_not_suit_the_model(named, tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_for(named, tmp_path, rows)


def test_reordered_columns_are_not_matched_by_position(tmp_path):
    path = save(tmp_path, cells(["width", "mass", "height", "kind"]))
    with pytest.raises(InputError, match="another order"):
        read_rows(path, HEADER[:3], ["bolt", "nut"], named=False)


def test_an_id_before_the_features_is_not_confused_with_a_label_after_them(tmp_path):
    known = {"label_name": "y", "columns": ["id", "level", "on", "y"]}

    def read(content):
        return read_rows(save(tmp_path, content), ["level", "on"], ["0", "1"], **known).values.tolist()

    assert read("0.5,1,0\n2.5,0,1\n") == [[0.5, 1], [2.5, 0]]
    assert read("7,0.5,3\n8,2.5,4\n") == [[0.5, 3], [2.5, 4]]
    with pytest.raises(InputError, match="two ways"):
        read("7,5,1\n8,6,0\n")


@pytest.mark.parametrize("odd", ["?", "", "pin"])
def test_unknown_labels_do_not_stop_a_prediction(named, tmp_path, odd):
    table = read_for(named, tmp_path, cells(labels=[*KINDS[:23], odd]))
    assert np.array_equal(table.values, VALUES) and table.labels.tolist() == [*[0, 1] * 11, 0, -1]
    assert noticed(table, "left out of the accuracy", "row 24", "line 25")


def test_labels_follow_the_model_s_order_and_spelling(tmp_path):
    path = save(tmp_path, cells(labels=["0.0", "1.0"] * 12))
    assert read_rows(path, HEADER[:3], ["1", "0"], label_name="kind").labels.tolist() == [1, 0] * 12


@pytest.mark.parametrize("first", [0, 1], ids=["header", "no header"])
@pytest.mark.parametrize("columns", [range(6), range(5), range(1, 6), range(1, 5)])
def test_import_keeps_constant_columns_and_may_lack_labels(tmp_path, first, columns):
    table = read_for_import(save(tmp_path, pick(columns)[first:]), 4)
    assert np.array_equal(table.values, np.insert(VALUES, 1, 2, axis=1))
    assert labels_of(table) == KINDS if 5 in columns else table.labels is None


def test_import_takes_labels_of_one_class(tmp_path):
    assert read_for_import(save(tmp_path, cells(labels=["nut"] * 24)), 3).classes == ("nut",)


@pytest.mark.parametrize(
    ("rows", "features", "cause"),
    [
        (cells(), 2, "takes 2 features, but the table has 4"),
        (cells([*HEADER[:3], "class"], "01" * 12), 4, "takes 4 features, but the table has 3"),
        (with_column("id", range(24), rows=pick([1, 3, 4])), 4, "has 3 .* left out as a row id"),
        (pick([1, 3, 4]), 2, "looks continuous"),
    ],
)
def test_import_refuses_another_number_of_features(tmp_path, rows, features, cause):
    with pytest.raises(InputError, match=cause):
        read_for_import(save(tmp_path, rows), features)
