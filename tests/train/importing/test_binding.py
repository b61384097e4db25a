"""Joining an imported model to a table."""

from dataclasses import replace

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.datasets.table import table_from_arrays
from gatemint.train.importing.arrays import from_arrays
from gatemint.train.importing.binding import bind_model
from gatemint.train.importing.onnx.graph import import_onnx
from sklearn.datasets import load_iris
from support.tables import labels_of, noticed

ROWS = np.random.default_rng(0).normal(size=(300, 3))
LARGEST = ROWS.argmax(axis=1)


def largest(**options):
    """A model whose class is the largest feature."""
    return from_arrays([np.eye(3)], [np.zeros(3)], **options)


def predicted(binding):
    return [binding.model.classes[index] for index in binding.model.predict(binding.table.values)]


@pytest.mark.parametrize(
    ("classes", "labels", "by_order"),
    [
        (None, ["0", "1", "2"], False),
        (None, ["0.0", "1.0", "2.0"], False),
        (None, ["1", "2", "10"], True),
        (None, ["bolt", "nut", "pin"], True),
        (["pin", "bolt", "nut"], ["Pin", "Bolt", "Nut"], False),
        (["pin", "bolt", "nut"], ["0", "1", "2"], True),
    ],
)
def test_classes_take_the_table_s_spelling(classes, labels, by_order):
    table = table_from_arrays(ROWS, np.array(labels)[LARGEST], features="abc")
    binding = bind_model(largest(classes=classes), table)
    assert predicted(binding) == labels_of(binding.table) == labels_of(table)
    assert (binding.model.features, binding.model.classes) == (table.features, table.classes)
    assert noticed(binding, "sorted order") == by_order == bool(binding.notices)


def test_a_table_may_lack_some_classes_or_all_labels():
    some = LARGEST != 1
    binding = bind_model(largest(), table_from_arrays(ROWS[some], LARGEST[some]))
    assert np.array_equal(binding.table.labels, LARGEST[some]) and not binding.notices
    binding = bind_model(largest(classes="cab"), table_from_arrays(ROWS))
    assert binding.table.labels is None and binding.table.classes == ("a", "b", "c")
    assert predicted(binding) == np.array(list("cab"))[LARGEST].tolist()


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (table_from_arrays(ROWS[:, :2]), "takes 3 features, but the table has 2"),
        (table_from_arrays(ROWS, np.where(LARGEST, "x", "y")), "labels are 'x', 'y'"),
        (table_from_arrays(ROWS, np.array(list("xyz"))[LARGEST]), "classes are 'p', 'q', 'r'"),
        (table_from_arrays(ROWS, features="abd"), "features are 'a', 'b', 'c'"),
    ],
)
def test_a_table_that_does_not_suit_the_model(table, cause):
    with pytest.raises(InputError, match=cause):
        bind_model(largest(features="abc", classes="pqr"), table)


def test_a_model_s_own_feature_names_are_matched():
    model = largest(features="abc")
    assert bind_model(model, table_from_arrays(ROWS)).model.features == ("a", "b", "c")
    binding = bind_model(model, table_from_arrays(ROWS[:, [1, 2, 0]], features="BCA"))
    assert np.array_equal(binding.table.values, ROWS)


def test_the_positive_class_changes_the_score_s_sign_and_no_label():
    model, labels = from_arrays([[[1, 0, 0]]], [0.0]), np.where(ROWS[:, 0] > 0, "yes", "no")
    for binding in (
        bind_model(model, table_from_arrays(ROWS, labels), positive="no"),
        bind_model(model, table_from_arrays(ROWS, labels, positive="no")),
    ):
        assert binding.model.classes == ("yes", "no")
        assert predicted(binding) == labels_of(binding.table) == labels.tolist()


def test_a_model_without_its_scaler_is_near_chance_until_standardized():
    table = table_from_arrays(ROWS * [1, 5, 0.1] + [100, 0, -7], LARGEST)
    assert noticed(bind_model(largest(), table), "near chance", "With --standardize it gets 9")
    binding = bind_model(largest(), table, standardize=True)
    assert np.mean(binding.model.predict(table.values) == LARGEST) > 0.9 and not binding.notices


def test_always_naming_the_commonest_class_is_chance():
    table = table_from_arrays(ROWS, ROWS[:, 0] > 1.5)
    assert noticed(bind_model(from_arrays([[[0, 0, 0]]], [-1]), table), "near chance")


def test_test_rows_play_no_part_in_standardizing():
    table = table_from_arrays(ROWS, LARGEST)
    binding = bind_model(largest(), table, standardize=True, seed=3)
    values = ROWS.copy()
    values[binding.split.test] += 1000
    other = bind_model(largest(), replace(table, values=values), standardize=True, seed=3)
    assert np.array_equal(binding.model.scores(ROWS), other.model.scores(ROWS))


@pytest.mark.parametrize(
    ("name", "standardize", "right"),
    [
        ("tf2onnx_iris", False, 146),
        ("skl_logreg_iris", False, 146),
        ("torch_iris", False, 50),
        ("torch_iris", True, 146),
    ],
)
def test_real_models_on_iris(data_dir, name, standardize, right):
    table = table_from_arrays(*load_iris(return_X_y=True))
    binding = bind_model(import_onnx(data_dir / "models" / f"{name}.onnx"), table, standardize=standardize)
    assert np.count_nonzero(binding.model.predict(table.values) == table.labels) == right
    assert noticed(binding, "near chance", "--standardize") == (right == 50)
