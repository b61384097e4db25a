"""The choice of the chip's check, on made-up recordings and images."""

from dataclasses import replace

import numpy as np
import pytest
from gatemint.datasets.split import Split
from gatemint.datasets.table import Table
from gatemint.features.examples import Copies, Examples, Origins
from gatemint.features.offers.haar import image_offers, signal_offers
from gatemint.features.offers.resonators import resonator_offers
from gatemint.quantize.unknown.chip.check import MOST_TERMS, choose_check
from gatemint.quantize.unknown.chip.sums import margin_for
from gatemint.spec.chain import extract
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.base import Region
from gatemint.spec.front.pixels import PixelFront
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Dense

WINDOW, SIDE, ROWS = 128, 32, 600
SIGNAL = signal_offers(tuple(InputFormat(name, 10, True, 0.0, 0) for name in "xyz"), WINDOW)[0].front
BANK = resonator_offers(SIGNAL.inputs, WINDOW)[0].front
HAAR = image_offers(SIDE, SIDE, Region(0, 0, SIDE, SIDE))[1].front
PIXELS = PixelFront.of_every_block(SIDE, SIDE, Region(0, 0, SIDE, SIDE), 2)
SPLIT = Split(np.arange(300), np.arange(300, 450), np.arange(450, ROWS))
GRAVITY = np.array([0, 40, 250])


def hums(count, rng):
    """A tone at one of three loudnesses, on each axis of a sensor that is tilted a little."""
    loudness = rng.choice([12, 40, 120], (count, 1, 1)) * rng.uniform(0.9, 1.1, (count, 1, 3))
    phase = np.arange(WINDOW)[:, None] * rng.uniform(0.35, 0.45, (count, 1, 1)) + rng.uniform(
        0, 7, (count, 1, 3)
    )
    return (
        GRAVITY
        + rng.normal(0, 3, (count, 1, 3))
        + loudness * (np.sin(phase) + rng.normal(0, 0.1, phase.shape))
    )


def blobs(count, rng):
    """A bright, rippled spot near the middle of a darker ground."""
    y, x = np.indices((SIDE, SIDE))[:, None] - rng.normal(SIDE / 2, 1.5, (2, count, 1, 1))
    spot = np.exp(-(x**2 + y**2) / 80) * rng.uniform(60, 150, (count, 1, 1))
    ripple = rng.uniform(8, 25, (count, 1, 1)) * np.sin(rng.uniform(0.3, 0.5, (count, 1, 1)) * (x + y))
    return (rng.uniform(40, 70, (count, 1, 1)) + spot + ripple + rng.normal(0, 2, x.shape)).reshape(
        count, -1, 1
    )


def coded(front, values):
    return np.rint(values).clip(*front.inputs[0].range).astype(np.int16)


def examples_of(front, values):
    codes, rows = coded(front, values), np.arange(len(values))
    table = Table(front.names, extract(front, codes).astype(np.float64))
    origins = Origins(tuple(map(str, rows)), rows, 0 * rows)
    return Examples(front, table, SPLIT, origins, Copies(table.values[:0], rows[:0]), {}, rows, codes)


def reading(front, bits):
    inputs = tuple(InputFormat(name, bits, False, 0.0, 0) for name in front.names)
    return FixedModel(inputs, ("no", "yes"), (Dense.of(np.ones((1, len(inputs))), np.zeros(1)),))


def share_unknown(check, front, values):
    return check.added_to(reading(front, 8)).unknown.fires(extract(front, coded(front, values))).mean()


def spoiled_hums(rng):
    real = hums(40, rng)
    yield "dead", 0 * real
    yield "stuck", real[:, :1] + 0 * real
    for axis in range(3):
        yield f"axis {axis} stuck", np.where(np.arange(3) == axis, real[:, :1], real)
    yield "saturated", GRAVITY + 1000 * (real - GRAVITY)
    yield "shaken", real + 500 * np.sin(np.arange(WINDOW) / 9)[:, None]
    for deviation in 1, 3, 10, 30, 100, 300:  # the middle ones are as loud as the hums
        yield f"noise of {deviation}", rng.normal(GRAVITY, deviation, real.shape)


def spoiled_or_turned_hums(rng):
    """Only a channel's mean shows a tilt, and a filter bank has none."""
    yield from spoiled_hums(rng)
    yield "turned over", -hums(40, rng)


def spoiled_frames(rng):
    shape = (64, SIDE**2, 1)
    yield "blank", np.linspace(0, 255, 64)[:, None, None] + np.zeros(shape)
    yield "uniform", rng.uniform(0, 255, shape)
    for deviation in 2, 6, 20, 50:
        yield f"noise of {deviation}", rng.normal(rng.uniform(40, 200, (64, 1, 1)), deviation, shape)


@pytest.mark.parametrize(
    ("front", "real", "spoiled"),
    [
        (SIGNAL, hums, spoiled_or_turned_hums),
        (BANK, hums, spoiled_hums),
        (HAAR, blobs, spoiled_frames),
        (PIXELS, blobs, spoiled_frames),
    ],
    ids=["recordings", "bank", "images", "pixels"],
)
def test_spoiled_input_is_unknown_and_fresh_input_is_not(front, real, spoiled):
    rng = np.random.default_rng(0)
    check = choose_check(examples_of(front, real(ROWS, rng)), 0)
    shares = {name: share_unknown(check, front, values) for name, values in spoiled(rng)}
    # A sum of pixels is itself noisy, so a little noise of the images' own contrast may pass.
    allowed = {name: 0.05 * (front is PIXELS and name == "noise of 20") for name in shares}
    assert [name for name, share in shares.items() if share < 1 - allowed[name]] == []
    assert share_unknown(check, front, real(2000, rng)) < 0.01
    assert not check.knows_still
    assert check.added_to(reading(front, 8)).unknown.terms <= MOST_TERMS


def test_without_its_regions_the_check_takes_noise_for_a_hum():
    rng = np.random.default_rng(0)
    check = choose_check(examples_of(SIGNAL, hums(ROWS, rng)), 0)
    ranges_alone = replace(check, shared=type(check.shared)(check.shared.limits))
    assert share_unknown(ranges_alone, SIGNAL, rng.normal(GRAVITY, 30, (40, WINDOW, 3))) < 0.5


def test_the_same_motion_through_a_quieter_sensor_is_known():
    rng = np.random.default_rng(7)

    def sway(count, noise):
        turns = np.arange(WINDOW)[:, None] * 0.4 + rng.uniform(0, 7, (count, 1, 1))
        return rng.normal(GRAVITY + np.sin(turns) * (150, 40, 0), noise, (count, WINDOW, 3))

    check = choose_check(examples_of(SIGNAL, sway(ROWS, 12)), 0)
    assert share_unknown(check, SIGNAL, sway(200, 4)) < 0.02
    assert share_unknown(check, SIGNAL, sway(200, 0)) == share_unknown(check, SIGNAL, sway(200, 40)) == 1


def test_an_idle_machine_is_known_and_a_dead_sensor_is_not():
    rng = np.random.default_rng(1)
    values = hums(ROWS, rng)
    values[::4] = values[::4].mean(axis=1, keepdims=True)
    check = choose_check(examples_of(SIGNAL, values), 0)
    assert check.knows_still
    assert share_unknown(check, SIGNAL, np.broadcast_to(GRAVITY, (1, WINDOW, 3))) == 0
    assert share_unknown(check, SIGNAL, np.zeros((1, WINDOW, 3))) == 1


@pytest.mark.parametrize("front", [HAAR, PIXELS], ids=["images", "pixels"])
def test_an_empty_belt_is_known_and_a_white_frame_is_not(front):
    rng = np.random.default_rng(2)
    values = blobs(ROWS, rng)
    values[::4] = rng.uniform(40, 70, (ROWS // 4, 1, 1))
    check = choose_check(examples_of(front, values), 0)
    assert share_unknown(check, front, np.full((1, SIDE**2, 1), 55)) == 0
    assert share_unknown(check, front, np.full((1, SIDE**2, 1), 255)) == 1


def test_the_test_rows_steer_nothing_and_the_validation_rows_set_the_margin():
    values = hums(ROWS, np.random.default_rng(3))

    def with_tilted(rows):
        tilted = values.copy()
        tilted[rows] += 40
        return choose_check(examples_of(SIGNAL, tilted), 0)

    plain, probes = with_tilted([]), values[SPLIT.test] + 30
    assert with_tilted(SPLIT.test) == plain
    assert share_unknown(plain, SIGNAL, probes) > 0.5
    assert share_unknown(with_tilted(SPLIT.validation[::3]), SIGNAL, probes) < 0.02


def test_one_spoiled_validation_file_does_not_open_the_check():
    rng = np.random.default_rng(4)
    values = hums(ROWS, rng)
    values[SPLIT.validation[0]] = 0
    check = choose_check(examples_of(SIGNAL, values), 0)
    assert share_unknown(check, SIGNAL, np.zeros((1, WINDOW, 3))) == 1
    assert share_unknown(check, SIGNAL, -hums(40, rng)) == 1


def test_the_margin_covers_the_held_rows_but_for_a_far_outlier():
    assert margin_for(np.zeros(0)) == margin_for(np.zeros(200)) == 0
    assert margin_for(np.append(np.zeros(199), 0.5)) == pytest.approx(0.6)
    assert margin_for(np.append(np.zeros(199), 50)) == pytest.approx(1.2)
    assert margin_for(np.append(np.zeros(190), [50] * 10)) == pytest.approx(60)


def test_a_model_gets_the_ranges_of_just_the_features_that_it_reads():
    check = choose_check(examples_of(HAAR, blobs(ROWS, np.random.default_rng(5))), 0, unless_alarm=True)
    assert check.added_to(reading(HAAR, 0)).unknown == check.shared
    assert len({HAAR.features[n].band for n in check.shared.features}) == 1
    whole = check.added_to(reading(HAAR, 8)).unknown
    assert whole.unless_alarm
    assert whole.features == [*range(len(HAAR.features))]


@pytest.mark.parametrize("validation", [0, 1])
def test_a_few_rows_leave_a_wide_margin(validation):
    rng = np.random.default_rng(6)
    few = Split(np.arange(12), np.arange(12, 12 + validation), np.arange(20, 30))
    check = choose_check(replace(examples_of(SIGNAL, hums(30, rng)), split=few), 0)
    assert share_unknown(check, SIGNAL, hums(1000, rng)) < 1 / 13  # as for the range of one feature
    assert share_unknown(check, SIGNAL, np.zeros((1, WINDOW, 3))) == 1
