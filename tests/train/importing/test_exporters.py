"""What an exporter's conventions say: a model's inputs' names, its head, and whether it classifies."""

from itertools import product

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.errors import InputError
from gatemint.datasets.table import table_from_arrays
from gatemint.flow.store.contents import Run
from gatemint.train.importing.binding import bind_model
from gatemint.train.importing.onnx.graph import import_onnx
from gatemint.train.importing.scikit import from_sklearn
from onnx import TensorProto, helper
from skl2onnx import to_onnx
from sklearn.linear_model import Perceptron, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC
from support.graphs import Graph, random_rows
from support.tables import noticed

ROWS = random_rows(90)


def exported(folder, estimator):
    (folder / "model.onnx").write_bytes(to_onnx(estimator, ROWS[:1]).SerializeToString())
    return folder / "model.onnx"


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        *product([SGDClassifier(random_state=0), Perceptron(), RidgeClassifier(), LinearSVC()], [2, 3]),
        (SGDClassifier("log_loss", random_state=0), 2),
    ],
    ids=str,
)
def test_skl2onnx_and_from_sklearn_give_the_same_model(tmp_path, estimator, classes):
    estimator.fit(ROWS, ROWS[:, :classes].argmax(axis=1))
    ours, theirs = from_sklearn(estimator), import_onnx(exported(tmp_path, estimator))
    assert ours.head == theirs.head
    np.testing.assert_allclose(ours.scores(ROWS), theirs.scores(ROWS), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(
    ("offset", "head", "labels", "expected"),
    [
        (50.0, "Identity", None, True),
        (0.0, "Identity", None, False),
        (50.0, "Sigmoid", None, False),
        (50.0, "Identity", [1] * 90, False),
        (50.0, "Identity", [0, 1] * 45, True),
    ],
)
def test_a_bare_output_of_one_sign_looks_like_a_regressor(tmp_path, offset, head, labels, expected):
    graph = Graph()
    path = graph.save(
        tmp_path / "model.onnx", getattr(graph, head)(graph.Add(graph.dense("x", 4, 1), offset))
    )
    flow.import_model(path, tmp_path / "out", data=ROWS, labels=labels)
    assert Run.open(tmp_path / "out").training.looks_like_regressor == expected


def test_inputs_of_one_feature_each_are_bound_by_name(tmp_path):
    graph = Graph()
    graph.inputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ("N", 1)) for name in ("b", "a__g_")
    ]
    score = graph.MatMul(graph.Concat("b", "a__g_", axis=1), [[-2.0], [2.0]])
    path = graph.save(tmp_path / "model.onnx", graph.Sigmoid(score))
    model = import_onnx(path)
    flow.import_model(path, tmp_path / "out", data=table_from_arrays(ROWS[:, :2], features=["a (g)", "b"]))
    stored = Run.open(tmp_path / "out").float_model
    assert (stored.features, stored.scores([[1.5, -1.5]]).item()) == (("a (g)", "b"), 6)

    def bind(*features):
        return bind_model(model, table_from_arrays([[1.5, -1.5]] * 9, features=features))

    for name in ("A__g_", "a (g)"):
        bound = bind(name, "b")
        assert bound.model.scores(bound.table.values)[0] == 6 and not bound.notices
    assert noticed(bind("ch0", "ch1"), "matched by position")
    for names in ("pb", "pq"):
        with pytest.raises(InputError, match="Name the columns as the model does"):
            bind(*names)
