import msgspec
import numpy as np
import pytest
from gatemint.train import InputError, Metrics, measure
from gatemint.train.tasks.metrics import ranking, roc_points
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support, roc_auc_score, roc_curve


@pytest.mark.parametrize(("classes", "present"), [(2, 2), (2, 1), (4, 4), (5, 3)])
def test_figures_equal_scikit_learns(classes, present):
    rng = np.random.default_rng(classes)
    true, predicted = rng.integers(present, size=60), rng.integers(min(present + 1, classes), size=60)
    metrics = measure(true, predicted, classes)
    average = "binary" if classes == 2 else "macro"
    expected = precision_recall_fscore_support(true, predicted, average=average, zero_division=0)[:3]
    assert (metrics.precision, metrics.recall, metrics.f1) == pytest.approx(expected, abs=1e-12)
    assert metrics.accuracy == (true == predicted).mean()
    assert np.array_equal(metrics.confusion, confusion_matrix(true, predicted, labels=range(classes)))


@pytest.mark.parametrize("classes", [2, 3])
def test_no_rows_give_zeros(classes):
    metrics = measure([], [], classes)
    assert (metrics.rows, metrics.accuracy, metrics.precision, metrics.recall, metrics.f1) == (0, 0, 0, 0, 0)


@pytest.mark.parametrize(
    ("true", "predicted"), [([0, 1], [0]), ([0, 1], [0, 2]), ([-1], [0]), ([[0]], [[0]])]
)
def test_indices_that_do_not_fit_are_refused(true, predicted):
    with pytest.raises(InputError):
        measure(true, predicted, 2)


@pytest.mark.parametrize("digits", [0, 8], ids=["ties", "distinct"])
def test_the_roc_curve_and_its_area_equal_scikit_learns(digits):
    rng = np.random.default_rng(0)
    true = (rng.random(200) < 0.2).astype(int)
    scores = (true + rng.normal(size=200)).round(digits)
    expected = roc_curve(true, scores, drop_intermediate=False)[:2]
    assert np.array_equal(roc_points(true == 1, scores), expected)
    for given in (scores, scores[:, None], np.column_stack([-scores, scores])):
        assert measure(true, scores > 0, 2, given).auc == pytest.approx(roc_auc_score(true, scores))


def test_the_auc_of_many_classes_equals_scikit_learns():
    rng = np.random.default_rng(0)
    true = rng.integers(4, size=200)
    probabilities = ranking("softmax", np.eye(4)[true] + rng.normal(size=(200, 4)))
    expected = roc_auc_score(true, probabilities, multi_class="ovr")
    assert measure(true, true, 4, probabilities).auc == pytest.approx(expected)
    assert measure(true, true, 5, np.column_stack([probabilities, true])).auc == pytest.approx(expected)


def test_there_is_no_auc_without_scores_or_of_one_class():
    assert measure([0, 1], [0, 1], 2).auc is measure([1, 1], [0, 1], 2, [0.2, 0.7]).auc is None
    with pytest.raises(InputError, match="scores of shape"):
        measure([0, 1, 2], [0, 1, 2], 3, [0.1, 0.2, 0.3])


def test_metrics_stored_without_recalls_get_them():
    stored = b'{"accuracy":0.5,"precision":0,"recall":0,"f1":0,"confusion":[[3,1,0],[0,0,0],[1,0,0]]}'
    metrics = msgspec.json.decode(stored, type=Metrics)
    assert (metrics.recalls, metrics.auc) == ((0.75, None, 0), None)
