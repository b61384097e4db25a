# amaranth: UnusedElaboratable=no
"""The vectors that try a chip's check for unknown input, and `compare` with them."""

import numpy as np
import pytest
from gatemint.sim.check_search import blended_samples, check_samples
from gatemint.sim.compare import compare
from gatemint.sim.engines.engine import FixedEngine
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.sim.vectors import random_samples
from gatemint.spec.chain import Chain, extract
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Dense
from gatemint.spec.unknown import Regions, SumLimit
from support.chains import chain_core, image_front, signal_front
from support.raw_samples import raw_samples_of

FRONT = signal_front(2, 10, 16, 6, np.random.default_rng(0))
TONE = np.sin(np.arange(16) * 0.9)[:, None] * (150, 20)
USUAL = np.rint(TONE + np.random.default_rng(0).normal(0, 2, (8, 16, 2))).astype(np.int16)


def boxed(margin=8, *, unless_alarm=False, front=FRONT, usual=USUAL):
    """A classifier of feature 0, whose check keeps every feature within `margin` of the usual windows'."""
    features = extract(front, usual)
    limits = tuple(
        SumLimit((n,), (sign,), int((sign * column).max()) + margin)
        for n, column in enumerate(features.T)
        for sign in (1, -1)
    )
    middle = float(np.median(features[:, 0]))
    inputs = tuple(InputFormat(name, 6 * (n == 0), True, middle, 0) for n, name in enumerate(front.names))
    ops, check = (Dense.of(np.eye(1, len(inputs)), np.zeros(1)),), Regions(limits, unless_alarm=unless_alarm)
    return Chain(front, FixedModel(inputs, ("no", "yes"), ops, unknown=check))


def strangeness(chain, samples):
    return chain.strangeness(extract(chain.built, chain.check_codes(samples)))


@pytest.mark.parametrize("unless_alarm", [False, True])
def test_the_search_finds_known_input_that_noise_never_shows(unless_alarm):
    chain, rng = boxed(unless_alarm=unless_alarm), np.random.default_rng(0)
    assert (strangeness(chain, random_samples(FRONT, 500, rng)) > 0).all()
    samples = check_samples(chain, 10, rng)
    assert chain.read(chain.predict(samples)).unknown.tolist() == [False, True] * 5
    assert np.median(np.abs(strangeness(chain, samples))) <= 1


def test_the_search_meets_a_hundred_limits_at_once():
    rng = np.random.default_rng(0)
    front = image_front(32, 32, (0, 0, 32, 32), (8, 8), 2, 60, rng)
    chain = boxed(2, front=front, usual=np.rint(rng.normal(120, 12, (8, 1024, 1))).astype(np.int16))
    assert (strangeness(chain, check_samples(chain, 4, rng)) > 0).tolist() == [False, True] * 2


def test_blends_stand_astride_a_limit():
    chain = boxed()
    found = strangeness(chain, blended_samples(chain, USUAL, np.random.default_rng(0)))
    assert (found > 0).tolist() == [False, True] * len(USUAL)
    assert np.median(np.abs(found)) <= 1


def test_compare_checks_the_output_unknown():
    chain = boxed()
    core = chain_core(chain)
    result = compare(AmaranthEngine(core), core, raw_samples_of(chain, USUAL), vectors=2)
    assert (result.mismatches, result.hardware.tolist()) == (0, chain.predict(USUAL).tolist())
    assert result.hardware.shape == (len(USUAL), 2)


@pytest.mark.parametrize("stuck", [0, 1])
@pytest.mark.parametrize("unless_alarm", [False, True])
def test_compare_finds_an_unknown_that_is_stuck_even_with_no_rows(unless_alarm, stuck):
    class Stuck(FixedEngine):
        def run(self, codes, progress):
            return np.where([False, True], stuck, super().run(codes))

    chain = boxed(unless_alarm=unless_alarm)
    assert compare(Stuck(chain), chain_core(chain), raw_samples_of(chain, USUAL[:0]), vectors=0).mismatches


@pytest.mark.parametrize("margin", [7, 9])
def test_compare_finds_limits_that_are_one_off(margin):
    chain = boxed()
    result = compare(FixedEngine(boxed(margin)), chain_core(chain), raw_samples_of(chain, USUAL))
    assert result.mismatches
    assert {(one.row, one.expected[1]) for one in result.examples} == {(None, int(margin == 9))}
