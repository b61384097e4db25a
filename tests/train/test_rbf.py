import numpy as np
import pytest
from gatemint.train import TrainOptions, table_from_arrays, train_model
from gatemint.train.kernel import fit as rbf
from gatemint.train.kernel.smo import Smo
from gatemint.train.kernel.support_vectors import choose_columns
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from support.problems import blobs, rings


def train(table, **options):
    return train_model(table, TrainOptions(model="rbf", **options))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("bound", [0.5, 20])
def test_smo_finds_libsvms_solution(classes, bound):
    table = rings(classes=classes, noise=0.35)
    training = train(table, gamma=0.7, regularization=1 / (bound * 180), support_vectors=500)
    rows = training.split.train
    x = (table.values - table.values[rows].mean(axis=0)) / table.values[rows].std(axis=0)
    reference = OneVsRestClassifier(SVC(C=bound, gamma=0.7, tol=1e-6)).fit(x[rows], table.labels[rows])
    expected = reference.decision_function(x).reshape(len(x), -1)
    assert training.model.scores(table.values) == pytest.approx(expected, abs=0.02)
    support = {row for each in reference.estimators_ for row in rows[each.support_]}
    assert len(support ^ set(training.support_rows)) <= 1
    assert training.notices == ()


def test_smo_settles_when_equal_rows_disagree():
    solver = Smo(np.ones((4, 4)), np.array([1.0, -1, 1, -1]), 2.0)
    solver.run(10)
    assert solver.converged
    assert solver.coefficients.tolist() == [2, -2, 2, -2]
    assert solver.bias == 0


@pytest.mark.parametrize("classes", [2, 3])
def test_the_budget_holds_and_costs_little_accuracy(classes):
    table = rings(1000, classes=classes, noise=0.35)
    whole, held = train(table, support_vectors=1000), train(table, support_vectors=12)
    assert len(whole.support_rows) > 100
    assert len(held.support_rows) == 12
    assert set(held.support_rows) <= set(whole.support_rows)
    assert held.metrics["train"].accuracy >= whole.metrics["train"].accuracy - 0.02
    assert f"has {len(whole.support_rows)} support vectors" in held.notices[0].text
    history = held.history
    assert history.validation_accuracy[history.kept_epoch] == held.metrics["validation"].accuracy
    assert history.train_accuracy[history.kept_epoch] == held.metrics["train"].accuracy


@pytest.mark.parametrize("noise", [0.02, 0.35])
def test_no_centre_is_a_training_row_unless_the_whole_svm_is_asked_for(noise):
    table = rings(200, noise=noise)
    table = table_from_arrays(np.tile(table.values, (3, 1)), np.tile(table.labels, 3))

    def rows_given_away(**options):
        centres = train(table, **options).model.layers[0].centres
        return np.mean(np.abs(centres[:, None] - table.values).max(axis=2).min(axis=1) < 1e-9)

    assert (rows_given_away(), rows_given_away(support_vectors=1000)) == (0, 1)


def test_the_columns_that_explain_a_target_are_chosen():
    columns = np.random.default_rng(0).normal(size=(200, 30))
    columns[:, 8] = columns[:, 7]
    targets = 5 * columns[:, [7]] + 2 * columns[:, [20]] - columns[:, [3]] + 100
    assert choose_columns(columns, targets, 3).tolist() == [7, 20, 3]


def test_a_large_table_is_sampled_without_losing_a_rare_class(monkeypatch):
    monkeypatch.setattr(rbf, "SMO_ROWS", 128)
    common = blobs(6000, noise=0.3)
    rare = np.random.default_rng(0).normal([0, 3, 0], 0.1, size=(15, 3))
    table = table_from_arrays(np.vstack([common.values, rare]), [*common.labels, *[2] * 15])
    assert train(table).metrics["test"].confusion == ((600, 0, 0), (0, 600, 0), (0, 0, 3))


def test_stopping_short_of_the_optimum_is_reported(monkeypatch):
    monkeypatch.setattr(rbf, "_MAX_EPOCHS", 1)
    assert "before it had converged" in train(rings(noise=0.4)).notices[0].text
