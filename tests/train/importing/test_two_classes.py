"""Each way in which an ONNX tree ensemble can hold two classes, against onnxruntime."""

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.errors import InputError
from gatemint.train import import_onnx
from gatemint.train.tasks.losses import sigmoid
from support.graphs import Graph, run_rows

ROWS = np.array([[-1], [0.5], [2]], dtype=np.float32)
LOGITS, CHANCES = np.array([-1, 0.3, 2]), np.array([0.1, 0.3, 0.8])


def saved(folder, weights, transform, base=()):
    """One tree with a leaf for each of `ROWS`. `weights` has the leaves' weights for each class id."""
    graph = Graph(("N", 1))
    outputs = graph.TreeEnsembleClassifier(
        "x",
        outputs=2,
        post_transform=transform,
        classlabels_int64s=[0, 1],
        nodes_treeids=[0] * 5,
        nodes_nodeids=range(5),
        nodes_featureids=[0] * 5,
        nodes_modes=["BRANCH_GT", "LEAF", "BRANCH_GT", "LEAF", "LEAF"],
        nodes_values=[0.0, 0.0, 1.0, 0.0, 0.0],
        nodes_truenodeids=[2, 0, 4, 0, 0],
        nodes_falsenodeids=[1, 0, 3, 0, 0],
        class_treeids=[0] * 3 * len(weights),
        class_nodeids=np.repeat([1, 3, 4], len(weights)).tolist(),
        class_ids=[*weights] * 3,
        class_weights=np.column_stack([*weights.values()]).ravel().tolist(),
        **{"base_values": base} if base else {},
    )
    return graph.save(folder / "model.onnx", outputs)


FORMS = {
    "CatBoost's": ({0: -LOGITS, 1: LOGITS}, "LOGISTIC"),
    "CatBoost's MultiClass": ({0: -LOGITS, 1: LOGITS}, "SOFTMAX"),
    "opposite raw scores": ({0: -LOGITS, 1: LOGITS}, "NONE"),
    "zeros for the first class": ({0: 0 * LOGITS, 1: LOGITS}, "LOGISTIC"),
    "zeros under SOFTMAX": ({0: 0 * LOGITS, 1: LOGITS}, "SOFTMAX"),
    "raw zeros": ({0: 0 * LOGITS, 1: LOGITS}, "NONE"),
    "unrelated weights": ({0: CHANCES, 1: LOGITS}, "LOGISTIC"),
    "a booster's": ({0: LOGITS}, "LOGISTIC"),
    "a booster's with a base": ({0: LOGITS}, "LOGISTIC", [-0.5]),
    "a booster's raw score": ({0: LOGITS}, "NONE", [-0.5]),
    "the second id alone": ({1: LOGITS}, "LOGISTIC"),
    "the second id under SOFTMAX": ({1: LOGITS}, "SOFTMAX"),
}


@pytest.mark.parametrize("form", FORMS)
def test_scores_and_labels_equal_onnxruntime_s(tmp_path, form):
    path = saved(tmp_path, *FORMS[form])
    model, (labels, scores) = import_onnx(path), run_rows(path, ROWS)
    assert model.head == ("margin" if FORMS[form][1] == "NONE" else "sigmoid")
    ours = model.scores(ROWS) if model.head == "margin" else sigmoid(model.scores(ROWS))
    np.testing.assert_allclose(ours[:, 0], np.vstack(scores)[:, 1], atol=1e-6)
    assert np.array_equal(model.predict(ROWS), np.ravel(labels))


@pytest.mark.parametrize("weights", [{0: CHANCES}, {1: CHANCES}, {0: 1 - CHANCES, 1: CHANCES}])
def test_a_forest_s_score_is_its_probability_less_one_half(tmp_path, weights):
    path = saved(tmp_path, weights, "NONE")
    expected = np.vstack(run_rows(path, ROWS)[1])[:, 1]
    np.testing.assert_allclose(import_onnx(path).scores(ROWS)[:, 0] + 0.5, expected, atol=1e-6)


@pytest.mark.parametrize(
    "form",
    [
        ({0: -LOGITS, 1: LOGITS}, "LOGISTIC", [-0.5, 0.5]),
        ({0: LOGITS}, "LOGISTIC", [0.1, 0.5]),
        ({1: LOGITS}, "LOGISTIC", [0.5]),
        ({0: LOGITS}, "SOFTMAX"),
    ],
)
def test_a_form_on_which_onnxruntime_and_the_standard_differ_is_refused(tmp_path, form):
    with pytest.raises(InputError, match="runtimes read in different ways"):
        import_onnx(saved(tmp_path, *form))


def test_predict_gives_catboost_s_probability(tmp_path, capsys):
    from gatemint.flow.cli import main

    rows = np.linspace(-2, 3, 60)[:, None]
    flow.import_model(saved(tmp_path, *FORMS["CatBoost's"]), tmp_path / "out", data=rows)
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(tmp_path / "out"), "--values=-1", "--engine", "float"])
    assert "0.2689" in capsys.readouterr().out


def test_a_threshold_is_not_laid_on_raw_scores(tmp_path):
    path, rows = saved(tmp_path, {0: LOGITS}, "NONE"), np.linspace(-2, 3, 60)[:, None]
    with pytest.raises(InputError, match="only raw scores"):
        flow.import_model(path, tmp_path / "out", data=rows, threshold=0.7)
