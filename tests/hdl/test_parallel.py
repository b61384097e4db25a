# amaranth: UnusedElaboratable=no
import numpy as np
import pytest
from amaranth import ClockDomain, Module
from amaranth.sim import Simulator
from gatemint.common.errors import InputError
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Lookup, Relu, Requantize
from support.cases import seeds
from support.logic_models import odd_logic
from support.models import random_codes, random_model
from support.odd_models import kernel_model, odd_network


def simulate(model, codes, stages=None):
    return AmaranthEngine(ParallelCore(model, stages=stages)).run(np.array(codes))


def signed_inputs(count, bits):
    return tuple(InputFormat(f"x{n}", bits, True, 0.0, 0) for n in range(count))


@pytest.mark.parametrize("seed", seeds(20, 60))
def test_random_models_are_bit_exact(seed):
    model = odd_network(seed)
    codes = random_codes(model, 60, seed)
    assert np.array_equal(simulate(model, codes, [None, 1, 2, 7][seed % 4]), model.predict(codes))


@pytest.mark.parametrize("seed", seeds(4, 12))
def test_thresholds_and_truth_tables_are_bit_exact(seed):
    model = odd_logic(seed)
    codes = random_codes(model, 60, seed)
    assert np.array_equal(simulate(model, codes, [None, 1, 2, 7][seed % 4]), model.predict(codes))


def test_every_table_address_and_both_clamps():
    entries = np.random.default_rng(0).permutation(256)
    readout = Readout("probability", 8, (Lookup(-128, tuple(entries.tolist())),))
    model = FixedModel(signed_inputs(1, 10), ("a", "b"), (Dense(((1,),), (0,)),), readout)
    outputs = simulate(model, np.arange(-512, 512)[:, None])
    assert outputs[:, 1].tolist() == [entries[0]] * 384 + entries.tolist() + [entries[-1]] * 384
    assert outputs[:, 0].tolist() == [0] * 512 + [1] * 512


def test_a_rounding_tie_goes_up():
    ops = (Dense(((1,),), (2,)), Relu(), Requantize((2,)), Dense(((1,),), (0,)))
    model = FixedModel(signed_inputs(1, 5), ("a", "b"), ops, Readout("score", 0))
    assert simulate(model, [[-2], [1], [2], [5], [6]])[:, 1].tolist() == [0, 0, 1, 1, 2]


@pytest.mark.parametrize("classes", [3, 4, 5])
def test_a_tie_between_classes_goes_to_the_first(classes):
    model = FixedModel(
        signed_inputs(classes, 1), tuple("abcde"[:classes]), (Dense.of(np.eye(classes), np.zeros(classes)),)
    )
    codes = -np.array(list(np.ndindex(*[2] * classes)))
    assert simulate(model, codes)[:, 0].tolist() == codes.argmax(axis=1).tolist()


def drive(core, testbench):
    top = Module()
    top.domains.sync = domain = ClockDomain()
    top.submodules.core = core
    simulator = Simulator(top)
    simulator.add_clock(1e-6)

    async def run(ctx):
        await testbench(ctx, domain.rst)

    simulator.add_testbench(run)
    simulator.run()


def words(packing, codes):
    return [int.from_bytes(word.tobytes(), "little") for word in packing.pack(codes)]


@pytest.mark.parametrize("stages", [1, 2, 5, 20])
def test_one_sample_a_clock_with_the_stated_latency(stages):
    model = random_model(3, readout="probability")
    core, codes = ParallelCore(model, stages=stages), random_codes(model, 30)
    assert (core.latency_cycles, core.interval_cycles) == (stages, 1)
    seen = []

    async def testbench(ctx, reset):
        ctx.set(core.o.ready, 1)
        ctx.set(core.i.valid, 1)
        for sample in words(core.input_packing, codes):
            ctx.set(core.i.payload, sample)
            _, _, ready, valid, result = await ctx.tick().sample(core.i.ready, core.o.valid, core.o.payload)
            assert ready
            seen.append(result if valid else None)

    drive(core, testbench)
    assert seen == [None] * stages + words(core.output_packing, model.predict(codes))[:-stages]


@pytest.mark.parametrize("stages", [1, 3, None])
@pytest.mark.parametrize("shape", [{"readout": "probability"}, {"classes": 3}], ids=str)
def test_back_pressure_loses_nothing_and_reset_discards_what_is_in_flight(stages, shape):
    model = random_model(5, **shape)
    core, codes = ParallelCore(model, stages=stages), random_codes(model, 600)
    pairs = list(
        zip(words(core.input_packing, codes), words(core.output_packing, model.predict(codes)), strict=True)
    )
    rng, owed, answered = np.random.default_rng(0), [], []

    async def testbench(ctx, reset):
        for sample, answer in pairs:
            offer, take, clear = (rng.random(3) < [0.7, 0.6, 0.02]).tolist()
            for signal, value in [
                (core.i.payload, sample),
                (core.i.valid, offer),
                (core.o.ready, take),
                (reset, clear),
            ]:
                ctx.set(signal, value)
            ready, valid, result = (ctx.get(s) for s in (core.i.ready, core.o.valid, core.o.payload))
            if valid:
                assert result == owed[0]
                if take:
                    answered.append(owed.pop(0))
            if offer and ready:
                owed.append(answer)
            assert len(owed) <= core.latency_cycles
            if clear:
                assert not ready
                owed.clear()
            await ctx.tick()

    drive(core, testbench)
    assert len(answered) > 200


def test_there_is_no_multiplier():
    verilog = core_verilog(ParallelCore(random_model(0, weight_bits=8)))
    assignments = "".join(line for line in verilog.splitlines() if line.lstrip().startswith("assign"))
    assert " + " in assignments
    assert " * " not in assignments


def test_what_cannot_be_unrolled_is_refused():
    with pytest.raises(InputError, match="--core serial"):
        ParallelCore(kernel_model(0))
    with pytest.raises(InputError, match="--stages"):
        ParallelCore(random_model(0), stages=0)
