"""Tables from arrays."""

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.datasets.table import describe, table_from_arrays
from support.tables import KINDS, VALUES, labels_of, noticed


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["nut", "bolt"], ("bolt", "nut")),
        ([10, 9], ("9", "10")),
        ([1.0, -1.0], ("-1", "1")),
        ([True, False], ("False", "True")),
        (np.array(["x", 3], dtype=object), ("3", "x")),
        ([[b"b"], [b"a"]], ("a", "b")),
    ],
)
def test_labels_of_any_type(labels, classes):
    table = table_from_arrays(VALUES, np.concatenate([labels] * 12))
    assert table.classes == classes and table.labels.tolist() == [1, 0] * 12


def test_the_table_owns_its_values_and_needs_no_labels():
    values = VALUES.copy()
    table = table_from_arrays(values)
    values[:] = 0
    assert np.array_equal(table.values, VALUES) and not table.named
    assert describe(table) == "24 rows, 3 features ('x1', 'x2', 'x3'), no labels"


def test_a_data_frame_gives_its_names():
    class Frame:
        columns = ("a", "b", "c")

        def __array__(self, dtype=None, copy=None):
            return VALUES

    table = table_from_arrays(Frame(), KINDS, positive="bolt")
    assert (table.features, table.classes, labels_of(table)) == (("a", "b", "c"), ("nut", "bolt"), KINDS)


def test_doubtful_classes_are_named():
    table = table_from_arrays(VALUES, [*KINDS[:23], "Nut"])
    assert noticed(table, "'Nut', 'nut' differ") and noticed(table, "too few rows", "'Nut' (1 row)")


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        ([], {}, "non-empty"),
        ([1, 2], {}, r"shape \(rows, features\)"),
        ([[1, 2], [3]], {}, "differ in length"),
        ([["a"]], {}, "must be numbers"),
        ([[1j]], {}, "real numbers"),
        ([[1, 2], [3, np.nan]], {}, "row 2, feature 2 is nan"),
        ([[-1e31]], {}, "beyond the limit"),
        (VALUES, {"features": "aab"}, "distinct names"),
        (VALUES, {"labels": [0, 1]}, "24 rows need one label each"),
        (VALUES, {"labels": [0, 1, np.nan] * 8}, "label of row 3 is missing"),
        (VALUES, {"labels": ["a", None] * 12}, "label of row 2 is missing"),
        (VALUES, {"labels": VALUES[:, 0], "task": "classification"}, "continuous"),
        (VALUES, {"labels": [0, 1, 2] * 8, "positive": 1}, "needs two classes"),
    ],
)
def test_arrays_that_make_no_table(values, options, cause):
    with pytest.raises(InputError, match=cause):
        table_from_arrays(values, **options)


def test_groups_are_numbered_in_the_order_of_their_first_rows():
    rows = np.arange(8.0).reshape(4, 2)
    assert table_from_arrays(rows, groups=["bo", "ann", "bo", "cy"]).groups.tolist() == [0, 1, 0, 2]
    with pytest.raises(InputError, match="the group of row 2 is missing"):
        table_from_arrays(rows, groups=[1, np.nan, 2, 2])
