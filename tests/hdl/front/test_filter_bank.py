# amaranth: UnusedElaboratable=no
"""The filter bank's circuit against its reference: windows, whole streams, timing, resets and widths."""

import numpy as np
import pytest
from amaranth import ClockDomain, Module
from amaranth.lib.memory import Memory
from amaranth.sim import Simulator
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.front.bank import circuit, processor
from gatemint.hdl.front.bank.program import BankProgram
from gatemint.hdl.front.core import ChainCore
from gatemint.hdl.serial.burst import BurstCore
from gatemint.sim.engines.compiled import CompiledEngine
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.sim.stalls import plan_trial
from gatemint.sim.vectors import extreme_samples, worst_samples
from gatemint.spec.chain import Chain, extract
from gatemint.spec.formats import InputFormat
from gatemint.spec.front import onset
from gatemint.spec.front.bank.resonators import band_near
from gatemint.spec.front.onset import BLOCK
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Dense
from msgspec.structs import replace
from support.banks import EVERY_BAND, mel_bands, odd_bands, resonator_front, restless_stream, sound_front
from support.cases import seeds, slow
from support.chains import chain_core, noise, revealing_chain
from support.checks import checked_chain
from support.flow_tools import needs
from support.streams import check_chain, transfers_of

KINDS = ("parallel", "serial")


def compiled(chain):
    return CompiledEngine(chain, core_verilog(chain_core(chain, "serial")))


def scramble_memories(monkeypatch):
    """The processor's words and the levels start with random contents."""
    rng = np.random.default_rng(0)

    def scrambled(*, shape, depth, init, attrs):
        return Memory(
            shape=shape, depth=depth, init=rng.integers(1 << shape, size=depth).tolist(), attrs=attrs
        )

    for module in circuit, processor:
        monkeypatch.setattr(module, "Memory", scrambled)


@pytest.mark.parametrize("seed", seeds(4, 24))
def test_any_channels_bands_and_stretches_give_the_features_at_the_stated_times(seed, monkeypatch):
    scramble_memories(monkeypatch)
    rng, stretches = np.random.default_rng(seed), 1 + seed % 3
    sizes = 1 + seed // 2 % 3, int(rng.integers(2, 17)), stretches * int(rng.integers(2, 8)), 1 + seed % 5
    front = resonator_front(*sizes, rng, stretches, relative=seed % 2 == 1)
    core = chain_core(revealing_chain(front, rng, exact=seed % 4 < 3), KINDS[seed // 2 % 2])
    pause = 0.3 * (seed % 5 == 2)
    sent = np.reshape(check_chain(core, noise(front, 3, rng), pause), (3, -1))
    assert pause or np.diff(sent).max() <= core.front.transfer_clocks


def test_a_bank_that_the_classifier_does_not_read_still_gives_its_results():
    rng, front = np.random.default_rng(0), sound_front(1, 4, 1, "none")
    inputs = tuple(InputFormat(name, 0, False, 0.0, 0) for name in front.names)
    model = FixedModel(inputs, ("a", "b"), (Dense.of(np.zeros((1, len(inputs))), np.ones(1)),))
    check_chain(chain_core(Chain(front, model)), noise(front, 2, rng))


@pytest.mark.parametrize("kind", KINDS)
def test_a_check_for_unknown_input_reads_relative_levels_and_the_loudest(kind):
    rng, front = np.random.default_rng(2), sound_front(2, 4, 1, "none")
    codes = noise(front, 10, rng)
    chain = checked_chain(revealing_chain(front, rng), rng, codes=codes)
    assert len(front.features) - 1 in chain.check.features
    assert set(chain.read(chain.predict(codes)).unknown) == {False, True}
    check_chain(chain_core(chain, kind), codes)


@pytest.mark.acceptance
def test_takes_give_their_results_at_the_stated_times():
    rng, front = np.random.default_rng(0), sound_front((band_near(0.3),))
    core = chain_core(revealing_chain(front, rng, exact=True))
    sent = np.reshape(check_chain(core, front.admissible(noise(front, 2, rng))), (2, -1))
    assert 0.8 * core.front.transfer_clocks < np.diff(sent).max() <= core.front.transfer_clocks


def test_one_clock_of_reset_at_any_step_leaves_no_trace():
    rng = np.random.default_rng(1)
    front = sound_front(2, 2, 1, "none")
    chain = revealing_chain(front, rng, exact=True)
    core, codes = chain_core(chain), noise(front, 2, rng)
    spoiled, wanted = ([word for word, _ in one] for one in transfers_of(chain, codes))
    top, results = Module(), []
    top.domains.sync = domain = ClockDomain()
    top.submodules.core = core

    async def run(ctx, words, clocks):
        words, given = [*words], []
        for _ in range(clocks):
            ctx.set(core.i.valid, bool(words))
            ctx.set(core.i.payload, words[0] if words else 0)
            *_, ready, valid, payload = await ctx.tick().sample(core.i.ready, core.o.valid, core.o.payload)
            words, given = words[ready:], given + [payload] * valid
        return given

    async def bench(ctx):
        ctx.set(core.o.ready, 1)
        for clocks in range(core.front.clocks + 8):
            await run(ctx, spoiled, clocks)
            ctx.set(domain.rst, 1)
            assert not ctx.get(core.i.ready)
            await ctx.tick()
            ctx.set(domain.rst, 0)
            results.append(await run(ctx, wanted, core.interval_cycles + 8))

    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    word = int.from_bytes(core.output_packing.pack(chain.predict(codes[1:])).tobytes(), "little")
    assert results == [[word]] * (core.front.clocks + 8)


@needs("g++")
@pytest.mark.parametrize("odd", [False, slow(True)], ids=["cheap", "odd"])
def test_every_band_equals_the_reference_up_to_full_scale(odd):
    rng = np.random.default_rng(0)
    front = sound_front(odd_bands(24, rng) if odd else EVERY_BAND, 255, 1, "none", relative=False)
    chain = revealing_chain(front, rng, exact=True)
    alone = (replace(front, bands=(band,), features=()) for band in front.bands[::10])
    worst = [one for each in alone for one in [*extreme_samples(each)][2:6:2]]
    codes = np.concatenate([noise(front, 3, rng), rng.integers(-2, 3, (2, front.window, 1)), *worst])
    assert np.array_equal(compiled(chain).run(codes), chain.predict(codes))


@pytest.fixture(scope="module")
def listener():
    """A core whose windows are long enough to be dropped early, and whose memories start with noise."""
    chain = revealing_chain(sound_front(2, 12 * BLOCK, 3), np.random.default_rng(0), exact=True)
    with pytest.MonkeyPatch.context() as monkeypatch:
        scramble_memories(monkeypatch)
        return chain, compiled(chain)


def check_stream(listener, stream):
    chain, engine = listener
    (starts, outputs), heard = chain.listen(stream), engine.listen(stream)
    assert heard.taken == len(stream)
    assert heard.after.tolist() == (starts + chain.front.window).tolist()
    assert np.array_equal(heard.outputs, outputs)
    return starts


@needs("g++")
@pytest.mark.parametrize("seed", seeds(2, 12))
def test_a_whole_stream_gives_the_events_of_the_reference(listener, seed, monkeypatch):
    ends, watch = set(), onset._watch

    def noted(levels):
        taken, peak, least = watch(levels)
        ends.add((taken == len(levels), peak > 2 * least))
        return taken, peak, least

    monkeypatch.setattr(onset, "_watch", noted)
    assert len(check_stream(listener, restless_stream(2500, np.random.default_rng(seed)))) > 30
    assert ends == {(True, True), (True, False), (False, False)}  # an event, a steady window, an early end


def stream_of(levels):
    """A stream whose blocks have exactly these levels."""
    blocks = np.zeros((len(levels), BLOCK), dtype=np.int16)
    # A lone sample counts once in each of the three spans. Opposite samples two apart count twice in all.
    blocks[:, 0], rest = np.divmod(levels, 3)
    blocks[:, 16], blocks[:, 18] = (rest == 2), -1 * (rest == 2)
    blocks[:, 32], blocks[:, 34] = 2 * (rest == 1), -2 * (rest == 1)
    blocks[:, 0] -= rest == 1
    assert onset.block_levels(blocks.ravel()).tolist() == list(levels)
    return blocks.ravel()


@needs("g++")
@pytest.mark.parametrize(
    ("levels", "first_blocks"),
    [
        ([1024, 0], []),
        ([1025, 0], [0]),
        ([800, 100 + 50 + 1024], []),
        ([800, 100 + 50 + 1025], [1]),
        ([4000] + [2000] * 11, []),
        ([4001] + [2000] * 11, [0]),
        ([2000] * 7 + [4001], [0]),
        ([2000] * 8 + [4001], []),
        ([2000] * 8 + [4000], [0]),
        ([2000] * 7 + [3600, 4500], [0]),
        ([2000] * 7 + [3600, 4501], []),
        ([2000] * 8 + [4001, 4025], [9]),
        ([2000] * 8 + [4001, 4024], []),
        ([64_000] + [0] * 11 + [60_000, 60_000], [0]),
        ([64_000] + [0] * 11 + [4000, 7024], [0]),
        ([64_000] + [0] * 11 + [4000, 7025], [0, 13]),
    ],
)
def test_the_trigger_draws_each_line_where_the_reference_does(listener, levels, first_blocks):
    starts = check_stream(listener, stream_of([*levels, *[0] * 14]))
    assert (starts // BLOCK).tolist() == first_blocks


@needs("g++")
def test_a_reset_within_a_window_forgets_the_window_and_the_floor(listener):
    stream = stream_of([60_000] * 12 + [98_000] * 5)
    assert not len(check_stream(listener, stream[:-77]))
    assert check_stream(listener, stream_of([1025, *[0] * 11])).tolist() == [0]


@needs("g++")
def test_takes_at_full_scale_and_results_that_wait_lose_nothing(listener):
    (chain, engine), rng = listener, np.random.default_rng(0)
    front, time = chain.front, np.arange(chain.samples)[:, None]
    details = [np.where(time // span & 1, 32767, -32768) for span in onset.SPANS]
    codes = np.concatenate([*extreme_samples(front), front.admissible(np.array(details))])
    assert np.array_equal(engine.run(codes), outputs := chain.predict(codes))
    core = ChainCore(chain, BurstCore(chain.model))
    assert engine.run_stalled(plan_trial(core, codes[2:], outputs[2:], rng)) is None


def narrow_words(monkeypatch, bits):
    right = BankProgram.__init__

    def narrowed(self, front):
        right(self, front)
        self.word_bits -= bits

    monkeypatch.setattr(BankProgram, "__init__", narrowed)


@pytest.mark.parametrize("bits", [0, 2])
def test_the_extreme_patterns_need_every_bit_of_the_word_below_its_sign(bits, monkeypatch):
    narrow_words(monkeypatch, bits)
    front = sound_front((band_near(0.12),), 92, 1, "none", relative=False)
    chain, codes = revealing_chain(front, np.random.default_rng(0), exact=True), [*extreme_samples(front)][2]
    assert np.array_equal(AmaranthEngine(chain_core(chain)).run(codes), chain.predict(codes)) == (not bits)


@pytest.mark.parametrize("seed", range(4))
def test_the_worst_samples_show_a_sum_that_wraps_through_a_label_alone(seed):
    """Each input is clamped to what quiet sound gives, so a full sum that wraps could hide."""
    rng, front = np.random.default_rng(seed), sound_front(6, 1024, 2, "none", relative=seed % 2 == 0)
    middles = np.median(extract(front, noise(front, 9, rng) >> 5), axis=0)
    inputs = tuple(
        InputFormat(name, 4, True, float(one), -2) for name, one in zip(front.names, middles, strict=True)
    )
    dense = Dense.of(rng.integers(-7, 8, (4, len(inputs))), np.zeros(4))
    if not front.relative:  # so loud a wave clamps every level, and the label says whether one is not
        first = np.eye(4)[0]
        dense = Dense.of(np.outer(first, np.ones(len(inputs))), -7 * len(inputs) * first)
    chain, trims = (
        Chain(front, FixedModel(inputs, tuple("abcd"), (dense,))),
        [[one.trim] for one in front.bands],
    )
    sums = front.totals(codes := np.concatenate([*worst_samples(chain, rng)])) << trims
    wrapped = sums % (1 << int(sums.max()).bit_length() - 2) >> trims
    assert (chain.predict_features(front.features_of(wrapped)) != chain.predict(codes)).any()


@pytest.mark.parametrize(("bands", "mean", "pause"), [(16, 81, 650), (24, 114, 920)])
def test_the_clocks_of_a_sample_leave_a_12_mhz_clock_room(bands, mean, pause):
    front = sound_front(mel_bands(bands), 8192, 4)
    bank = circuit.BankLevels(front)
    assert bank.clocks <= mean * front.samples and bank.transfer_clocks <= pause
