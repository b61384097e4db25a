"""A table's limits refuse far input and whatever clamping would spoil, and pass real rows."""

import msgspec
import numpy as np
import pytest
from gatemint.train import TrainOptions, table_from_arrays, train_model
from gatemint.train.model import DenseLayer, FloatModel
from support.networks import model_of, network, rows_for, run

GOALS = [{}, {"bits": 10}, {"goal": "smallest", "family": "network"}, {"max_cells": 40, "family": "logic"}]
STEEP = model_of(DenseLayer([[9.0, -8.0, 7.0, 0.0]], [0.5]))


def probes(rows, seed, count=30_000):
    """Uniform points in boxes of many sizes, and rows with some of their features taken from those."""
    rng, low, high = np.random.default_rng(seed), rows.min(axis=0), rows.max(axis=0)
    room = (high - low) * rng.choice([0.1, 0.3, 1, 4], (count, 1))
    uniform = rng.uniform(low - room, high + room)
    return np.vstack([uniform, np.where(rng.random(uniform.shape) < 0.4, uniform, rng.choice(rows, count))])


def confidently_not(model, points, labels):
    scores = model.scores(points)
    ranked = np.sort(np.column_stack([0 * scores, scores]) if scores.shape[1] == 1 else scores, axis=1)
    return (ranked[:, -1] - ranked[:, -2] > 2) & (labels != model.predict(points))


def clamped(fixed, points):
    ends = [one.decode(np.array(one.range)) if one.bits else (-np.inf, np.inf) for one in fixed.inputs]
    return points.clip(*np.array(ends).T)


@pytest.mark.parametrize(
    ("sizes", "count"), [((3, 1), 80), ((3, 4, 1), 2000), ((4, 3), 2000), ((3, 3, 3), 150)]
)
def test_no_probe_that_passes_is_a_confident_flip(sizes, count):
    model = network(sizes, seed=count, scale=2.5)
    rows = rows_for(model, count)
    result, points = run(model, rows), probes(rows, 100)
    outputs = result.model.run(points)
    flips = confidently_not(model, points, outputs.labels)
    assert result.summary.meets_goal
    assert flips.sum() > 20  # so the check has something to do
    assert not (flips & ~outputs.unknown).any()
    assert result.model.run(rows_for(model, 5000, seed=101)).unknown.mean() < 0.015


def test_no_value_that_passes_is_far_off():
    layers = network((3, 4, 1), seed=3).layers
    model = FloatModel(("x0", "x1", "x2"), (), layers, "value")
    rows = rows_for(model, 600)
    fixed, points = run(model, rows).model, probes(rows, 102)
    outputs = fixed.run(points)
    far_off = np.abs(outputs.values - model.scores(points))[:, 0] > 4 * 0.05 * model.scores(rows).std()
    assert far_off.mean() > 0.1
    assert not (far_off & ~outputs.unknown).any()
    assert fixed.run(rows_for(model, 5000, seed=103)).unknown.mean() < 0.01


def test_clamping_for_a_label_only_circuit_flips_no_probe_that_passes():
    rows = np.random.default_rng(104).uniform(-1, 1, (3000, 4))
    fixed, points = run(STEEP, rows, goal="smallest", family="network").model, probes(rows, 105)
    flips = confidently_not(STEEP, points, STEEP.predict(clamped(fixed, points)))
    assert flips.sum() > 20
    assert not (flips & ~fixed.run(points).unknown).any()


@pytest.mark.parametrize("options", GOALS, ids=str)
def test_far_input_is_unknown_in_every_feature_and_the_rows_are_not(options):
    rows = rows_for(STEEP, 500)
    fixed = run(STEEP, rows, **options).model
    far = np.vstack([np.diag(rows.max(axis=0) + 2 * np.ptp(rows, axis=0)), -1e30 * np.eye(4)])
    assert "bits" in options or not fixed.inputs[3].bits
    assert fixed.run(far).unknown.all()
    assert not fixed.run(rows).unknown.any()
    assert not fixed.run(rows.astype(np.float32)).unknown.any()


@pytest.mark.parametrize("options", GOALS, ids=str)
def test_the_check_leaves_the_circuit_of_a_large_table_as_it_was(options):
    rows = rows_for(STEEP, 4000)
    checked, plain = (run(STEEP, rows, unknown=unknown, **options).model for unknown in (True, False))
    assert checked.unknown
    assert checked.unchecked == plain


def test_a_small_table_gets_wider_inputs_rather_than_narrow_limits():
    rows, new = rows_for(STEEP, 25), rows_for(STEEP, 5000, seed=106)
    wide, plain = run(STEEP, rows), run(STEEP, rows, unknown=False)
    assert wide.model.run(new).clamped < plain.model.run(new).clamped / 10
    assert wide.model.run(new).unknown.mean() < 0.01
    assert not wide.summary.notices


def test_inputs_that_may_not_widen_get_a_warning_whose_remedy_is_a_range():
    (notice,) = run(STEEP, rows_for(STEEP, 25), bits=12).summary.notices
    assert notice.code == "often-unknown"
    assert "--range x" in notice.text


@pytest.mark.parametrize("options", GOALS, ids=str)
def test_a_given_range_is_known(options):
    fixed = run(STEEP, rows_for(STEEP), ranges={"x0": (-5, 40), "x3": (0, 900)}, **options).model
    points = [[40, 0, 0, 900], [-5, 0, 0, 0], [0, 0, 0, -2], [400, 0, 0, 0], [0, 0, 0, 9000]]
    assert fixed.run(points).unknown.tolist() == [False, False, False, True, True]


def test_raw_inputs_keep_their_widths_and_pass_their_rows():
    model = model_of(DenseLayer([[0.2, -0.2]], [0.0]))
    rows = np.random.default_rng(107).integers(0, 256, (60, 2)).astype(float)
    fixed, points = run(model, rows, raw_inputs=True).model, np.rint(probes(rows, 108))
    outputs = fixed.run(points)
    assert [(one.bits, one.signed) for one in fixed.inputs] == [(8, False)] * 2
    assert not fixed.run(rows).unknown.any()
    assert not (confidently_not(model, points, outputs.labels) & ~outputs.unknown).any()


@pytest.fixture(scope="module")
def heavy_tail():
    """A model that clamps the tail of its first feature, its raw rows, and as many new ones."""
    rng = np.random.default_rng(109)
    rows = np.column_stack([rng.lognormal(0, 3, 1200), rng.normal(size=1200)])
    labels = (rows[:, 0].clip(max=30) - 8 * rows[:, 1] > 6).astype(int)
    model = train_model(table_from_arrays(rows[:600], labels[:600]), TrainOptions(model="svm")).model
    assert (rows[:, 0] > model.bounds[0].high).mean() > 0.05
    return model, rows[:600], rows[600:]


def test_a_heavy_tail_is_known_and_is_clamped_where_the_float_model_clamps_it(heavy_tail):
    model, rows, new = heavy_tail
    fixed = run(model, rows).model
    outputs, field = fixed.run(new), fixed.inputs[0]
    assert outputs.unknown.mean() < 0.01
    assert field.decode(field.range.high) == pytest.approx(model.bounds[0].high)
    assert np.abs(outputs.values.clip(-2, 2) - model.scores(new).clip(-2, 2))[~outputs.unknown].max() < 0.15
    assert fixed.run([[1e12, 0]]).unknown.all()


def test_a_heavy_tail_of_unrecorded_length_has_no_limit(heavy_tail):
    model, rows, _ = heavy_tail
    limits = run(msgspec.structs.replace(model, extremes=()), rows).model.unknown
    assert limits.high[0] is None
    assert None not in (*limits.low, limits.high[1])


def test_a_lone_outlier_is_unknown():
    rows = np.vstack([rows_for(STEEP), [9999, 0, 0, 0]])
    assert np.flatnonzero(run(STEEP, rows).model.run(rows).unknown).tolist() == [300]


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_few_rows_pass_their_own_limits(count):
    rows = rows_for(STEEP, count)
    fixed = run(STEEP, rows).model
    assert not fixed.run(rows).unknown.any()
    assert fixed.run(rows + 100).unknown.all()
