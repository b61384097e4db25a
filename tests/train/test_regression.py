import numpy as np
import pytest
from gatemint.train import InputError, TrainOptions, table_from_arrays, train_model
from gatemint.train.tasks import Classification, Detection, Regression
from sklearn import metrics


def curve(count=800, noise=0.1):
    rng = np.random.default_rng(0)
    rows = rng.uniform(-2, 2, (count, 3))
    return rows, np.abs(rows[:, 0]) + 0.5 * rows[:, 1] + rng.normal(0, noise, count)


def trained(rows, targets, **options):
    return train_model(table_from_arrays(rows, targets, task="regression"), TrainOptions(**options))


@pytest.mark.parametrize("model", ["mlp", "trees"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (-1e4, 1e9)])
def test_a_quantity_of_any_scale_is_learned_down_to_its_noise(model, scale, offset):
    rows, targets = curve()
    training = trained(
        rows, targets * scale + offset, model=model, **({"epochs": 150} if model == "mlp" else {})
    )
    assert training.model.classes == () and not training.notices
    assert 0.08 < training.metrics["test"].rmse / abs(scale) < 0.16
    history = training.history
    assert history.validation_accuracy[history.kept_epoch] == pytest.approx(training.metrics["validation"].r2)


def test_the_metrics_of_a_quantity_are_scikit_learns():
    true, noise = np.random.default_rng(0).normal(5, 2, (2, 50))
    found = Regression().measure(true, true + noise / 5, unknown=noise > 6)
    assert found.rmse == pytest.approx(metrics.root_mean_squared_error(true, true + noise / 5))
    assert found.mae == pytest.approx(metrics.mean_absolute_error(true, true + noise / 5))
    assert found.r2 == pytest.approx(metrics.r2_score(true, true + noise / 5))
    assert (found.rows, found.unknown) == (50, (noise > 6).sum())


def test_an_unknown_row_counts_as_wrong():
    unknown = np.array([True, False, False, False, False])
    found = Classification(2).measure([0, 0, 0, 1, 1], [0, 0, 1, 1, 1], unknown=unknown)
    assert (found.accuracy, found.rows, found.unknown) == (0.6, 5, (1, 0))
    assert found.confusion == ((1, 1), (0, 2)) and found.recalls == (1 / 3, 1)
    alarms = Detection().measure([0, 0, 0, 0, 1], [0, 0, 0, 1, 1], unknown=unknown)
    assert (alarms.false_alarms, alarms.detected) == (0.25, 1)


def test_a_label_that_the_features_do_not_predict_gets_a_warning():
    rows, targets = curve()
    (notice,) = trained(rows, np.random.default_rng(1).permutation(targets), epochs=20).notices
    assert notice.code == "near-chance" and "mean" in notice.text


def test_a_sentinel_in_the_label_is_named():
    rows, targets = curve()
    targets[[4, 10, 11]] = -200
    notice = trained(rows, targets, epochs=5).notices[0]
    assert notice.code == "label-outliers" and "row 5 (-200)" in notice.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "rbf"}, "regression takes mlp or trees"),
        ({"recipe": "mlp-he"}, "--recipe does not apply to regression"),
        ({"false_alarms": 0.1}, "--false-alarms does not apply to regression"),
    ],
)
def test_options_that_do_not_suit_a_quantity_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        trained(*curve(), **options)
