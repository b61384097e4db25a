"""The margins that real rows need, tried on rows that set none of them."""

import numpy as np
import pytest
from gatemint.quantize.unknown.host.box import Box, short_decimal
from gatemint.quantize.unknown.host.margins import Margins


def margins_of(rows, labels=None):
    return Margins.of(rows, labels, Box.between(rows.min(axis=0), rows.max(axis=0)))


def share_outside(box, rows):
    return ((rows < box.low) | (rows > box.high)).any(axis=1).mean()


@pytest.mark.parametrize(("count", "features"), [(40, 4), (120, 13), (1000, 30)])
@pytest.mark.parametrize("kind", ["normal", "uniform", "exponential", "poisson"])
def test_new_rows_seldom_need_more(kind, count, features):
    draw, shares = getattr(np.random.default_rng(100), kind), []
    for _ in range(10):
        margins, new = margins_of(1.0 * draw(size=(count, features))), draw(size=(2000, features))
        shares.append([share_outside(box, new) for box in (margins.seen, margins.needed, margins.far)])
    seen, needed, far = np.mean(shares, axis=0)
    assert far <= needed < 0.004 < seen


def test_the_estimate_of_missed_rows_is_near_the_truth():
    rng = np.random.default_rng(101)
    margins, new = margins_of(rng.laplace(size=(500, 40))), rng.laplace(size=(20_000, 40))
    box = margins.seen.grown(0.1 * margins.seen.spans)
    assert margins.missed(box).sum() == pytest.approx(share_outside(box, new), rel=0.5)


def test_many_rows_and_hard_ends_need_no_margin():
    rng = np.random.default_rng(102)
    rows = np.column_stack([rng.normal(size=300).clip(-1, 1), rng.integers(2, size=300)])
    for margins in (margins_of(rows), margins_of(rng.normal(size=(20_000, 3)))):
        assert np.array_equal(margins.needed.sides, margins.seen.sides)
        assert (margins.far.spans > 2 * margins.seen.spans).all()


def test_rows_that_drift_need_more_than_the_same_rows_shuffled():
    rng = np.random.default_rng(103)
    season = np.linspace(0, 5, 6000)[:, None]
    rows = rng.normal(size=(6000, 3)) + season * [2, -2, 0.3]
    earlier, later = rows[:4000], rows[4000:]
    assert share_outside(margins_of(earlier).needed, later) < 0.002
    assert share_outside(margins_of(rng.permutation(earlier)).needed, later) > 0.1


def test_rows_that_are_sorted_by_class_do_not_drift():
    rng, labels = np.random.default_rng(104), np.arange(3000) // 1000
    rows, order = rng.normal(size=(3000, 3)) + 4 * labels[:, None], rng.permutation(3000)
    in_order, shuffled = margins_of(rows, labels), margins_of(rows[order], labels[order])
    assert np.array_equal(in_order.needed.sides, shuffled.needed.sides)


def test_a_pixel_that_was_never_bright_may_be_as_bright_as_any():
    rows = np.random.default_rng(105).integers(-300, 500, (400, 20)).clip(0, 255).astype(float)
    rows[:, :2], rows[7, 1] = 0, 3
    rows[:, 2] = np.linspace(0, 5, 400)  # no pixel, though it lies within their range
    margins = margins_of(rows)
    assert margins.needed.high[:2].tolist() == [255, 255]
    assert margins.far.high[:2].max() < 2 * 255
    assert margins.far.high[2] < 25
    assert not np.delete(margins.missed(margins.needed), 2, axis=1).any()


def test_features_that_were_rescaled_to_one_range_may_pass_it():
    rows = np.random.default_rng(108).normal(size=(200, 20))
    margins = margins_of((rows - rows.min(axis=0)) / np.ptp(rows, axis=0))
    assert (margins.needed.high > 1).all()


def test_constants_may_be_flags_or_move_a_little():
    needed = margins_of(np.tile([0.0, 1.0, -230.0], (50, 1))).needed
    assert (needed.low.tolist(), needed.high.tolist()) == ([0, 0, -253], [1, 1, -207])


@pytest.mark.parametrize("count", [1, 2, 3, 9])
def test_a_few_rows_give_finite_margins(count):
    margins = margins_of(np.random.default_rng(106).normal(size=(count, 3)))
    assert np.isfinite(margins.far.sides).all()
    assert (margins.far.sides >= margins.needed.sides).all()
    assert (margins.needed.sides > margins.seen.sides).all()


def test_a_limit_is_short_and_passes_its_own_value_in_single_precision():
    rng = np.random.default_rng(107)
    for least in rng.normal(size=500) * 10.0 ** rng.integers(-20, 20, 500):
        limit = short_decimal(least, most := least + abs(least) / 50)
        assert least <= limit <= most
        assert float(f"{limit:.5g}") == limit
        assert float(np.float32(limit)) <= limit


def test_a_limit_may_be_beyond_single_precision():
    assert short_decimal(1.95e100, 2.05e100) == 2e100
    assert short_decimal(1_700_000_001.2, 1_700_000_002.4) == 1_700_000_002
    assert short_decimal(-0.3, 0.4) == 0
