import numpy as np
import pytest
from gatemint.train import InputError
from gatemint.train.detection.blame import feature_blame
from gatemint.train.detection.detector import alarm_box, scorer
from gatemint.train.detection.made_up import CLEAR, made_up_points
from gatemint.train.detection.threshold import calibrated
from gatemint.train.model import DenseLayer
from support.normal_rows import UNITS, between_clusters, clusters, one_feature_far_out, train_detector


def codes(training):
    return [notice.code for notice in training.notices]


@pytest.mark.parametrize("options", [{}, {"model": "mlp"}])
def test_a_detector_finds_anomalies_that_no_range_would(options):
    training = train_detector(clusters(1500, 0), **options)
    model = training.model
    assert (model.classes, model.family) == (("normal", "anomaly"), "network" if options else "centres")
    assert model.predict(between_clusters(200, 1)).mean() > 0.99
    assert model.predict(clusters(5000, 2)).mean() < 0.025
    held = training.table.values[training.split.validation]
    assert np.median(model.scores(held)) == pytest.approx(-1, abs=0.05)
    assert training.metrics["test"].detected is None and not codes(training)


@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_unseen_rows_alarm_at_about_the_rate_that_was_asked(rate):
    models = [train_detector(clusters(1000, n), false_alarms=rate, seed=n).model for n in range(12)]
    assert 0.4 * rate < np.mean([model.predict(clusters(4000, 99)).mean() for model in models]) < 1.15 * rate


@pytest.mark.parametrize("held", [8, 30, 99, 400])
def test_the_threshold_keeps_its_rate_however_few_rows_set_it(held):
    rng, plain = np.random.default_rng(held), DenseLayer(np.ones((1, 1)), np.zeros(1))
    lasts = [calibrated(plain, np.zeros(1), rng.exponential(10, held), 0.01) for _ in range(1500)]
    rates = [np.exp(last.bias[0] / last.weights[0, 0] / 10) for last in lasts]
    assert 0.006 < np.mean(rates) < 0.0115


def test_too_few_rows_for_the_rate_are_named():
    (notice,) = train_detector(clusters(100, 0)).notices
    assert notice.code == "few-normal-rows" and "80 rows" in notice.text and "takes 99" in notice.text
    assert not codes(train_detector(clusters(100, 0), false_alarms=0.05))


def test_the_held_out_rows_choose_the_number_of_centres():
    one = np.random.default_rng(0).standard_normal((2000, 3))
    assert len(train_detector(one).model.layers[0].centres) == 1
    assert 3 <= len(train_detector(clusters(2000, 0)).model.layers[0].centres) <= 8


def test_no_centre_gives_a_row_away():
    rows = np.vstack([clusters(300, 0), clusters(3, 1) + 9 * UNITS])
    centres = train_detector(rows).model.layers[0].centres
    assert np.abs((centres[:, None] - rows) / UNITS).max(axis=2).min() > 1e-3


def test_a_sentinel_neither_sets_the_threshold_nor_is_clamped():
    rows = clusters(600, 0)
    for place in train_detector(rows).split.validation[:1]:
        rows[place, 0] = -9999
    training = train_detector(rows)
    assert codes(training) == ["outliers"] and not training.model.bounds
    assert training.model.predict(rows[[place]]) == [1]
    assert training.model.predict(between_clusters(100, 1)).all()


@pytest.mark.parametrize(("still", "moved"), [(0.0, 1.0), (7.0, 6.0), (3.3, 3.0)])
def test_a_feature_that_never_moved_raises_the_alarm_when_it_does(still, moved):
    rows = np.column_stack([clusters(600, 0), np.full(600, still)])
    model = train_detector(rows).model
    assert model.predict(rows).mean() < 0.03
    rows[:, 3] = moved
    assert model.predict(rows).all()


def test_input_outside_the_box_of_the_centres_alarms_even_when_clamped_to_it():
    rows = clusters(600, 0)
    model = train_detector(rows).model
    low, high = alarm_box(model, rows)
    assert model.scores(one_feature_far_out(rows, 50).clip(low, high)).min() >= 2 - 1e-9
    inner = np.random.default_rng(0).uniform(low, high, (200_000, 3))
    accepted = inner[model.scores(inner)[:, 0] < 2]
    assert (np.ptp(accepted, axis=0) > 0.9 * (high - low)).all()  # so it is no larger than it need be


def test_made_up_points_leave_a_gap_at_the_threshold_and_crowd_both_sides_of_it():
    rows = clusters(600, 0)
    model = train_detector(rows).model
    points, labels = made_up_points(
        scorer(model), rows, alarm_box(model, rows), 1000, np.random.default_rng(0)
    )
    normal, anomalous = (scorer(model)(points[labels == label]) for label in (0, 1))
    assert -0.05 < normal.max() < 0 and CLEAR <= anomalous.min() < CLEAR + 0.05
    assert min(len(normal), len(anomalous)) > 900 and anomalous.max() > 20


@pytest.mark.parametrize("options", [{}, {"model": "mlp"}])
def test_the_blame_falls_on_the_feature_that_went_wrong(options):
    rows = clusters(900, 0)
    model = train_detector(rows, **options).model
    for feature in range(3):
        wrong = rows[:50] + 3 * UNITS * (np.arange(3) == feature) * (1 if feature == 1 else 2)
        blame = feature_blame(model, wrong, rows[50:])
        assert blame.sum(axis=1) == pytest.approx(1) and blame.mean(axis=0).argmax() == feature


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "svm"}, "--model svm cannot detect anomalies"),
        ({"threshold": 0.3}, "--threshold does not apply to anomaly detection"),
        ({"class_weight": "balanced"}, "--class-weight does not apply"),
        ({"false_alarms": 0}, "--false-alarms is a share above 0"),
        ({"false_alarms": 1}, "--false-alarms is a share above 0"),
    ],
)
def test_options_that_do_not_suit_a_detector_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        train_detector(clusters(100, 0), **options)
