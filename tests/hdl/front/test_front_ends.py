"""The front ends against their references, clock by clock in Amaranth's simulator."""

import numpy as np
import pytest
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.sim.vectors import extreme_samples
from gatemint.spec.chain import Chain
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Relu, Requantize
from support.cases import seeds, slow
from support.chains import chain_core, image_front, noise, revealing_chain, signal_front
from support.streams import FAULTS, check_chain, stream, transfers_of

KINDS = ("parallel", "serial")


def all_extremes(front):
    return np.concatenate([*extreme_samples(front)])


def check(chain, kind, rng, count=3, pause=0.0):
    return check_chain(chain_core(chain, kind), noise(chain.front, count, rng), pause)


@pytest.mark.parametrize("seed", seeds(4, 12))
def test_any_region_zones_and_features_of_an_image(seed):
    rng = np.random.default_rng(seed)
    width, height = (int(one) for one in rng.integers(2, 20, 2))
    x, y = (int(rng.integers(side - 1)) // 2 * (seed % 2) for side in (width, height))
    size = [int(rng.integers(max(side - 4, 2), side + 1)) for side in (width - x, height - y)]
    zone = [int(rng.integers(1, side + 1)) for side in size]
    chain = revealing_chain(image_front(width, height, (x, y, *size), zone, 4, 1 + seed, rng), rng)
    sent = check(chain, KINDS[seed // 2 % 2], rng, pause=0.3 * (seed % 3 == 0))
    assert seed % 3 == 0 or sent[chain.samples - 1] - sent[0] == chain.samples - 1


@pytest.mark.parametrize("pause", [0, 0.15])
@pytest.mark.acceptance
def test_five_levels_keep_up_and_finish_in_time(pause):
    rng = np.random.default_rng(0)
    front = image_front(64, 32, (0, 0, 64, 32), (64, 32), 5, 99, rng)
    deepest_first = sorted(range(len(front.features)), key=lambda n: -front.features[n].level)
    check(revealing_chain(front.keeping(deepest_first[:10]), rng, exact=True), "parallel", rng, 2, pause)


@pytest.mark.parametrize("seed", seeds(4, 12))
def test_any_window_channels_and_features_of_a_recording(seed):
    rng = np.random.default_rng(seed)
    front = signal_front(1 + seed % 3, int(rng.integers(8, 17)), int(rng.integers(2, 24)), 1 + seed, rng)
    check(
        revealing_chain(front, rng, exact=seed % 4 == 3),
        KINDS[seed // 2 % 2],
        rng,
        pause=0.3 * (seed % 5 == 0),
    )


@pytest.mark.parametrize("kind", ["image", "signal"])
def test_the_worst_cases_fill_every_sum_and_wrap_none(kind):
    rng = np.random.default_rng(1)
    front = (
        image_front(9, 8, (1, 0, 8, 8), (4, 8), 2, 99, rng)
        if kind == "image"
        else signal_front(2, 8, 8, 99, rng)
    )
    chain, codes = revealing_chain(front, rng, exact=True), all_extremes(front)
    assert front.totals(codes).max(axis=0).tolist() == [span.high for span in front.total_ranges]
    assert np.array_equal(AmaranthEngine(chain_core(chain)).run(codes), chain.predict(codes))


@pytest.mark.parametrize("signed", [True, False])
def test_a_staged_multiplier_takes_any_weights(signed):
    rng = np.random.default_rng(2)
    front = signal_front(1, 8, 4, 4, rng)
    inputs = tuple(InputFormat(name, 7, signed, 40.0, 0) for name in front.names)
    layers = (
        Dense.of(rng.integers(-64, 64, shape), rng.integers(-999, 999, shape[0]))
        for shape in ((5, 4), (3, 5))
    )
    ops = (next(layers), Relu(), Requantize((5,) * 5), next(layers))
    check(Chain(front, FixedModel(inputs, ("a", "b", "c"), ops, Readout("score", 0))), "serial", rng, 6)


@pytest.mark.parametrize("bias", [0, -40], ids=["unsigned", "signed"])
def test_the_first_of_equal_scores_wins_on_the_serial_core(bias):
    rng = np.random.default_rng(0)
    front = signal_front(1, 4, 8, 3, rng)
    inputs = tuple(InputFormat(name, 6, False, 0.0, 0) for name in front.names)
    dense = Dense.of(np.eye(3)[[0, 1, 1, 2, 0]], np.full(5, bias))
    check(Chain(front, FixedModel(inputs, tuple("abcde"), (dense,), Readout("score", 0))), "serial", rng, 20)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("region", [slow((0, 0, 8, 12)), (2, 0, 4, 4)])
def test_a_short_long_or_cut_frame_gives_no_verdict_and_costs_no_other(kind, region):
    rng = np.random.default_rng(3)
    chain = revealing_chain(image_front(8, 12, region, (4, 4), 2, 5, rng), rng, exact=True)
    codes = noise(chain.front, len(FAULTS) + 1, rng)
    good, bad = transfers_of(chain, codes), transfers_of(chain, noise(chain.front, len(FAULTS), rng))
    transfers = bad[0][20:] + good[0]  # the stream is joined in mid-frame
    for spoil, frame, following in zip(FAULTS.values(), bad, good[1:], strict=True):
        transfers += spoil(frame) + following
    _, results = stream(chain_core(chain, kind), transfers)
    assert [codes for _, codes in results] == chain.predict(codes).tolist()
