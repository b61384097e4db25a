"""The check for unknown input against its reference, clock by clock in Amaranth's simulator."""

import numpy as np
import pytest
from amaranth import signed
from gatemint.fpga.fitting.cores import make_core
from gatemint.hdl.front.core import ChainCore
from gatemint.hdl.front.program import program_words
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.values import shape_of
from gatemint.sim.vectors import extreme_samples
from gatemint.spec.chain import Chain, extract
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense
from gatemint.spec.unknown import Regions, SumLimit
from msgspec.structs import replace
from support.chains import (
    chain_core,
    image_front,
    noise,
    pixel_front,
    pixel_graph,
    revealing_chain,
    signal_front,
)
from support.checks import checked_chain, with_check
from support.streams import FAULTS, check_chain, stream, transfers_of

KINDS = ("parallel", "serial")


def reading_one(front, index=0, middle=40.0, bits=6):
    """A classifier of one feature, so that the check alone reads the others."""
    inputs = tuple(
        InputFormat(name, bits * (n == index), True, middle, 0) for n, name in enumerate(front.names)
    )
    return Chain(
        front, FixedModel(inputs, ("no", "yes"), (Dense.of(np.eye(len(inputs))[[index]], np.zeros(1)),))
    )


def check_both_ways(core, codes, pause=0.0):
    assert set(core.chain.read(core.chain.predict(codes)).unknown) == {False, True}
    check_chain(core, codes, pause)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("limits", "regions"), [(2, 2), (0, 3), (3, 0)])
def test_a_check_of_a_recording(kind, limits, regions):
    rng = np.random.default_rng([limits, len(kind)])
    front = signal_front(2, 8, 4, 99, rng)
    codes = noise(front, 10, rng)
    chain = checked_chain(reading_one(front), rng, limits=limits, regions=regions, codes=codes)
    check_both_ways(chain_core(chain, kind), codes, pause=0.3 * (regions == 3))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("region", [(0, 0, 4, 40), (0, 0, 4, 4)], ids=["whole", "done before the frame ends"])
def test_a_check_of_an_image(kind, region):
    rng = np.random.default_rng(1)
    front = image_front(4, 40, region, (2, 4), 2, 7, rng)
    codes = noise(front, 6, rng)
    check_both_ways(chain_core(checked_chain(revealing_chain(front, rng), rng, codes=codes), kind), codes)


@pytest.mark.parametrize("block", [1, 2])
def test_a_check_of_pixels_beside_a_core_that_settles(block):
    rng = np.random.default_rng(2)
    front = pixel_front(6, 4, (0, 0, 6, 4), block)
    codes = noise(front, 8, rng)
    chain = checked_chain(pixel_graph(front, rng, tables=6, read=0.5), rng, codes=codes)
    check_both_ways(make_core(chain, "parallel"), codes)


def test_a_check_beside_a_classifier_that_reads_nothing():
    rng = np.random.default_rng(3)
    front = signal_front(1, 8, 4, 99, rng)
    codes = noise(front, 8, rng)
    check_both_ways(chain_core(checked_chain(reading_one(front, bits=0), rng, codes=codes)), codes)


def test_a_check_beside_a_regressor():
    rng = np.random.default_rng(4)
    plain = reading_one(signal_front(1, 8, 4, 99, rng))
    model = replace(plain.model, classes=(), readout=Readout("value", 0, (), 0.5), decision="value")
    codes = noise(plain.front, 8, rng)
    chain = checked_chain(Chain(plain.front, model), rng, codes=codes)
    assert [field.name for field in chain.outputs] == ["value", "unknown"]
    check_both_ways(chain_core(chain, "serial"), codes)


@pytest.mark.parametrize("kind", KINDS)
def test_an_alarm_is_never_unknown(kind):
    rng = np.random.default_rng(5)
    front = signal_front(1, 8, 4, 99, rng)
    codes = noise(front, 8, rng)
    plain = reading_one(front, middle=float(np.median(extract(front, codes)[:, 0])))
    chain = with_check(plain, Regions((SumLimit((1,), (1,), -1),), unless_alarm=True))
    outputs = chain.read(chain.predict(codes))
    assert np.array_equal(outputs.unknown, outputs.labels == 0)
    check_both_ways(chain_core(chain, kind), codes)


@pytest.mark.parametrize("weights", [(3, 2), (-3, -2), (3, -2)])
def test_no_sum_wraps_at_the_extremes_and_a_sum_on_its_limit_is_known(weights):
    plain = reading_one(signal_front(1, 8, 2, 99, np.random.default_rng(6)))
    codes = np.concatenate([*extreme_samples(plain.front)])
    sums = extract(plain.front, codes)[:, 1:3] @ weights
    for most in sums.min(), sums.max() - 1:
        check_both_ways(
            chain_core(with_check(plain, Regions((SumLimit((1, 2), weights, int(most)),)))), codes
        )


def test_each_limit_alone_decides_some_window_to_its_last_unit():
    """Each circuit has one limit moved by a step, and the windows must tell it from the reference."""
    front = signal_front(1, 6, 2, 99, np.random.default_rng(0))
    swing, mean = (front.names.index(f"c0_{band}") for band in ("swing", "mean"))

    def check(moved=None):
        bounds = [most + (n == moved) * (1 + n // 4) for n, most in enumerate((4, -2, -10, 14, 140, -120))]
        reads = [(swing, 1), (swing, -1), (swing, -1), (swing, 1), (mean, 2), (mean, -2)]
        made = [SumLimit((n,), (weight,), most) for (n, weight), most in zip(reads, bounds, strict=True)]
        return with_check(reading_one(front), Regions(tuple(made[4:]), (tuple(made[:2]), tuple(made[2:4]))))

    def window(swing, mean):
        return [[(mean - 64 - swing) // 2], [(mean - 64 + swing) // 2]]

    outside = [(5, 65), (1, 65), (9, 65), (15, 65), (3, 71), (3, 59)]
    codes = np.array([window(*one) for one in [*outside, (4, 70), (2, 60), (10, 64), (14, 64)]])
    expected = check().predict(codes)
    assert expected[:, -1].tolist() == [1] * 6 + [0] * 4
    check_chain(chain_core(check()), codes)
    transfers = [one for each in transfers_of(check(), codes) for one in each]
    for moved in range(6):
        _, results = stream(chain_core(check(moved)), transfers)
        assert np.flatnonzero((np.array([one for _, one in results]) != expected).any(axis=1)).tolist() == [
            moved
        ]


@pytest.mark.parametrize("region", [(0, 0, 8, 12), (2, 0, 4, 4)])
def test_a_malformed_frame_leaves_nothing_in_the_check(region):
    rng = np.random.default_rng(3)
    front = image_front(8, 12, region, (4, 4), 2, 5, rng)
    codes = noise(front, len(FAULTS) + 1, rng)
    chain = checked_chain(reading_one(front), rng, codes=codes)
    good, bad = transfers_of(chain, codes), transfers_of(chain, noise(front, len(FAULTS), rng))
    transfers = good[0]
    for spoil, frame, following in zip(FAULTS.values(), bad, good[1:], strict=True):
        transfers += spoil(frame) + following
    _, results = stream(chain_core(chain), transfers)
    assert [codes for _, codes in results] == chain.predict(codes).tolist()


def test_a_frame_that_is_cut_at_any_step_of_the_check_costs_no_other():
    rng = np.random.default_rng(7)
    front = image_front(2, 30, (0, 0, 2, 2), (2, 2), 1, 99, rng)
    codes = noise(front, 4, rng)
    chain = checked_chain(reading_one(front), rng, limits=1, regions=1, codes=codes)
    core, frames = ChainCore(chain, ParallelCore(chain.model, stages=1)), transfers_of(chain, codes)
    cuts = range(16, front.samples)
    _, results = stream(core, [one for cut in cuts for one in frames[cut % 4][:cut] + frames[(cut + 1) % 4]])
    assert [codes for _, codes in results] == chain.predict(codes)[[(cut + 1) % 4 for cut in cuts]].tolist()


@pytest.mark.parametrize(
    "field", ["address", "linear", "subtract", "fresh", "start", "ends_limit", "ends_region"]
)
def test_a_setting_that_comes_a_clock_late_is_caught(field, monkeypatch):
    def late(columns, *others):
        stage, values = columns[field]
        return program_words(columns | {field: (stage + 1, values)}, *others)

    monkeypatch.setattr("gatemint.hdl.front.unknown.program_words", late)
    with pytest.raises(AssertionError):
        test_each_limit_alone_decides_some_window_to_its_last_unit()


def test_an_accumulator_that_is_a_bit_too_narrow_is_caught(monkeypatch):
    monkeypatch.setattr(
        "gatemint.hdl.front.unknown.shape_of", lambda spans: signed(shape_of(spans).width - 1)
    )
    with pytest.raises(AssertionError):
        test_no_sum_wraps_at_the_extremes_and_a_sum_on_its_limit_is_known((3, 2))
