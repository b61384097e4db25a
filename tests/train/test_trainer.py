from dataclasses import replace

import msgspec
import numpy as np
import pytest
from gatemint.train import (
    DivergenceError,
    InputError,
    Table,
    TrainOptions,
    split_rows,
    table_from_arrays,
    train_model,
)
from gatemint.train.tasks import Classification
from gatemint.train.tasks.losses import sigmoid
from sklearn.metrics import log_loss
from sklearn.svm import SVC
from support.problems import blobs, imbalanced, rings, saved
from threadpoolctl import threadpool_limits

QUICK = {"mlp": {"epochs": 40}, "svm": {"epochs": 40}, "rbf": {}}


def train(table, model="mlp", **options):
    return train_model(table, TrainOptions(model=model, **(QUICK[model] | options)))


@pytest.mark.parametrize("model", QUICK)
@pytest.mark.parametrize("classes", [2, 4])
def test_every_model_learns_separate_classes(model, classes):
    training = train(blobs(classes=classes, noise=0.3), model)
    assert training.metrics["test"].accuracy == 1
    assert training.model.head == {"mlp": "sigmoid" if classes == 2 else "softmax"}.get(model, "margin")
    assert [metrics.rows for metrics in training.metrics.values()] == [180, 60, 60]


def test_two_hidden_layers_learn_three_rings():
    training = train(rings(600, classes=3), hidden=(12, 8), epochs=150)
    assert [layer.shape for layer in training.model.layers] == [(12, 2), (8, 12), (3, 8)]
    assert training.metrics["test"].accuracy >= 0.98


@pytest.mark.parametrize("optimizer", ["full-batch", "mini-batch"])
def test_plain_descent_learns_at_its_default_rate(optimizer):
    assert train(rings(), optimizer=optimizer, epochs=400).metrics["test"].accuracy == 1


@pytest.mark.parametrize("model", QUICK)
def test_test_rows_steer_nothing(model):
    table = blobs(noise=1.5)
    before = train(table, model)
    values = table.values.copy()
    values[before.split.test] *= -100
    after = train(replace(table, values=values), model)
    assert saved(after.model) == saved(before.model)
    assert after.metrics["test"] != before.metrics["test"]


@pytest.mark.parametrize("model", QUICK)
def test_completed_options_repeat_the_model_and_another_seed_does_not(model):
    table = blobs(noise=1.5)
    first = train(table, model, seed=5)
    stored = msgspec.json.decode(saved(first.options), type=TrainOptions)
    assert saved(train_model(table, stored).model) == saved(first.model)
    assert saved(train(table, model, seed=6).model) != saved(first.model)


def test_the_thread_count_changes_no_bit():
    table = blobs(3000, features=200, noise=2)
    models = []
    for threads in (1, 4):
        with threadpool_limits(threads):
            models.append(saved(train(table, hidden=(64,), optimizer="full-batch", epochs=3).model))
    assert models[0] == models[1]


@pytest.mark.parametrize("model", QUICK)
def test_the_scale_of_a_feature_does_not_matter(model):
    table = blobs(noise=1)
    moved = replace(table, values=table.values * [0.01, 3e6, 1e-20] + [1000, 5e7, 0])
    plain, scaled = train(table, model), train(moved, model)
    assert scaled.model.scores(moved.values) == pytest.approx(plain.model.scores(table.values), abs=0.01)


@pytest.mark.parametrize("model", QUICK)
@pytest.mark.parametrize("constant", [[0.1, 0.1], [0.3, 0.1 + 0.2], [0, 0]])
def test_a_constant_feature_has_no_effect(model, constant):
    table = blobs()
    table.values[:, 2] = np.repeat(constant, 150)
    fitted = train(table, model).model
    assert np.array_equal(fitted.scores(table.values), fitted.scores(table.values + np.array([0, 0, 50])))


def test_early_stopping_keeps_the_best_epoch():
    table = blobs(100, features=20, noise=3)
    training = train(table, epochs=500, patience=15, regularization=0)
    history, rows = training.history, training.split.validation
    assert len(history.cost) == history.kept_epoch + 16 < 500
    assert history.validation_loss[history.kept_epoch] == min(history.validation_loss[1:])
    loss = Classification(2).loss.value(
        training.model.scores(table.values[rows]), Classification(2).targets(table.labels[rows])
    )
    assert loss / len(rows) == pytest.approx(history.validation_loss[history.kept_epoch])
    assert history.train_accuracy[history.kept_epoch] == training.metrics["train"].accuracy
    assert train(table, epochs=50, patience=0).history.kept_epoch == 50


def test_the_linear_svm_reaches_libsvms_optimum():
    table = blobs(noise=1.5)
    training = train(table, "svm", epochs=600, patience=0, regularization=0.01)
    rows = training.split.train
    x = (table.values[rows] - table.values[rows].mean(axis=0)) / table.values[rows].std(axis=0)
    reference = SVC(kernel="linear", C=1 / (0.01 * len(rows)), tol=1e-6).fit(x, table.labels[rows])
    assert training.model.scores(table.values[rows])[:, 0] == pytest.approx(
        reference.decision_function(x), abs=0.03
    )
    assert set(rows[reference.support_]) <= set(training.support_rows)
    assert len(training.support_rows) <= len(reference.support_) + 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [
        {"rate": 1e6},
        {"rate": 1e300},
        {"rate": 1e4, "optimizer": "full-batch"},
        {"rate": 1e3, "optimizer": "mini-batch", "model": "svm"},
    ],
)
def test_divergence_says_what_to_change(options):
    with pytest.raises(DivergenceError, match="lower --rate"):
        train(blobs(noise=1.5), **options)


def test_divergence_names_the_regularization_when_that_is_the_cause():
    with pytest.raises(DivergenceError, match="--regularization from 100"):
        train(blobs(), optimizer="full-batch", regularization=100)


@pytest.mark.parametrize("model", QUICK)
def test_a_class_too_small_to_split_is_named(model):
    table = blobs()
    labels = np.where(np.arange(300) < 2, "rare", table.labels)
    training = train(table_from_arrays(table.values, labels), model)
    assert any("No test row has the label 'rare'" in notice.text for notice in training.notices)


def test_a_model_that_gives_one_answer_says_so():
    table = table_from_arrays(np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) < 20)
    assert "constant" in [notice.code for notice in train(table, "svm", class_weight={True: 1}).notices]


@pytest.mark.parametrize("model", QUICK)
def test_a_missed_rare_class_is_named_and_class_weights_find_it(model):
    table = imbalanced()
    plain, weighed = (train(table, model, class_weight=weight) for weight in ({1: 1}, "balanced"))
    unasked = train(table, model)
    assert [notice.code for notice in unasked.notices if "imbalanced" in notice.text] == ["weighed"]
    assert unasked.metrics == weighed.metrics
    assert not any(
        "--class-weight" in notice.text or "near chance" in notice.text for notice in weighed.notices
    )
    assert plain.metrics["train"].recalls[1] < 0.4
    assert min(weighed.metrics["train"].recalls) > 0.65
    assert (plain.class_weights, weighed.class_weights) == ((1, 1), pytest.approx((600 / 1140, 10)))


@pytest.mark.parametrize("model", ["svm", "rbf"])
def test_weighted_svms_reach_libsvms_optimum(model):
    table = imbalanced(400)
    own = {"epochs": 600, "patience": 0} if model == "svm" else {"gamma": 0.5, "support_vectors": 500}
    training = train(table, model, regularization=0.01, class_weight="balanced", **own)
    rows = training.split.train
    x = (table.values[rows] - table.values[rows].mean(axis=0)) / table.values[rows].std(axis=0)
    kernel = "linear" if model == "svm" else "rbf"
    reference = SVC(kernel=kernel, gamma=0.5, C=1 / (0.01 * len(rows)), class_weight="balanced", tol=1e-6)
    expected = reference.fit(x, table.labels[rows]).decision_function(x)
    assert training.model.scores(table.values[rows])[:, 0] == pytest.approx(expected, abs=0.05)


def test_early_stopping_watches_the_weighted_loss():
    table = imbalanced()
    training = train(table, class_weight="1=7", regularization=0)
    history, rows = training.history, training.split.validation
    probabilities = sigmoid(training.model.scores(table.values[rows]))
    loss = log_loss(table.labels[rows], probabilities, sample_weight=1 + 6 * table.labels[rows])
    assert (
        history.validation_loss[history.kept_epoch] == min(history.validation_loss[1:]) == pytest.approx(loss)
    )


@pytest.mark.parametrize(("model", "threshold"), [("mlp", 0.1), ("svm", -0.9), ("rbf", 0.5)])
def test_a_threshold_moves_the_label_and_no_score(model, threshold):
    table = blobs(noise=2)
    plain, moved = train(table, model), train(table, model, threshold=threshold)
    scores = plain.model.scores(table.values)
    assert np.array_equal(moved.model.scores(table.values), scores)
    expected = (sigmoid(scores) if model == "mlp" else scores)[:, 0] >= threshold
    assert np.array_equal(moved.model.predict(table.values), expected)
    assert moved.metrics["train"].confusion != plain.metrics["train"].confusion
    assert moved.metrics["test"].auc == plain.metrics["test"].auc
    with pytest.raises(InputError, match="--threshold is for two classes"):
        train(blobs(classes=3), model, threshold=threshold)


@pytest.mark.parametrize("model", QUICK)
def test_the_model_clamps_a_feature_that_had_an_outlier(model):
    table = blobs(noise=0.3)
    row = split_rows(table).train[1]
    table.values[row, 0] = 1e9
    training = train(table, model)
    ((feature, low, high),) = training.model.bounds
    assert (feature, training.metrics["test"].accuracy) == (0, 1)
    assert low < table.values.min() and 2 < high == training.table.values[row, 0] < 4
    assert np.array_equal(training.model.scores(table.values), training.model.scores(training.table.values))
    kept = train(table, model, ranges={"x1": (0, 1e9)})
    assert np.array_equal(kept.table.values, table.values)
    assert not any("outlier" in notice.text for notice in kept.notices)


def test_too_few_groups_are_refused_by_name():
    table = replace(blobs(), groups=np.arange(300) // 150)
    with pytest.raises(InputError, match=r"3 groups \(--group\)"):
        train(table)
    with pytest.raises(InputError, match="has its own split"):
        train_model(table, TrainOptions(recipe="mlp-he"))


def two_classes(values, labels):
    return Table(
        ("a",), np.array(values, dtype=float).reshape(-1, 1), ("no", "yes"), np.array(labels, dtype=int)
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (table_from_arrays([[1.0], [2.0]]), "no labels"),
        (two_classes([], []), "no rows"),
        (two_classes(range(9), [1] * 9), "has the label 'yes'"),
        (two_classes([1, 2, 3, 4], [0, 0, 1, 1]), r"\('no', 'yes'\) are too small"),
        (two_classes([1, np.nan, 3], [0, 1, 1]), "row 2, feature 1 is nan"),
    ],
)
def test_a_table_that_cannot_be_trained_on_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        train_model(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "tree"}, "--model must be one of mlp, svm, rbf"),
        ({"hidden": (4, 0)}, "--hidden"),
        ({"hidden": "10"}, "--hidden"),
        ({"hidden": (3000, 3000)}, "too many weights"),
        ({"seed": -1}, "--seed"),
        ({"epochs": 1.5}, "--epochs"),
        ({"rate": 0}, "--rate"),
        ({"rate": float("nan")}, "--rate"),
        ({"regularization": -1}, "--regularization"),
        ({"model": "rbf", "regularization": 0}, "--regularization above 0"),
        ({"model": "svm", "hidden": (4,)}, "--hidden is for --model mlp, not svm"),
        ({"gamma": 1}, "--gamma is for --model rbf"),
        ({"optimizer": "full-batch", "batch_size": 8}, "--batch-size"),
        ({"class_weight": "heavy"}, "LABEL=W"),
        ({"class_weight": {0: 0}}, "weights above 0"),
        ({"class_weight": "1=nan"}, "weights above 0"),
        ({"class_weight": {"fault": 2}}, "names 'fault', but the classes are '0', '1'"),
        ({"class_weight": "1=2,1.0=3"}, "twice for '1'"),
        ({"class_weight": {1: 1e300}}, "times another"),
        ({"threshold": 1, "epochs": 1}, "--threshold is a probability"),
        ({"threshold": float("inf")}, "--threshold must be a finite number"),
        ({"ranges": {"x1": (2, 1)}}, "LO < HI"),
        ({"recipe": "mlp"}, "mlp-baseline, mlp-he, svm-ordered"),
        ({"recipe": "svm-ordered", "model": "mlp"}, "trains --model svm"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        train_model(blobs(), TrainOptions(**options))


@pytest.mark.parametrize("model", QUICK)
def test_progress_ends_complete(model):
    calls = []
    train_model(blobs(), TrainOptions(model=model, **QUICK[model]), progress=lambda *call: calls.append(call))
    assert len(calls) > 1
    assert calls[-1][1] == calls[-1][2] > 0
