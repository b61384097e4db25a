# amaranth: UnusedElaboratable=no
"""A front end that is only a specification, a circuit and an entry in the registry passes every stage."""

import numpy as np
import pytest
from gatemint.fpga.fitting.choose_core import choose_core
from gatemint.hdl.export.description import SignalInput, core_description
from gatemint.hdl.export.templates import core_header
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.front import FRONT_ENDS
from gatemint.hdl.front.cost import front_cost
from gatemint.sim.compare import compare
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.sim.proof.prover import prove
from gatemint.sim.testbench import bench_codes
from gatemint.spec.formats import InputFormat
from msgspec.structs import replace
from support.chains import chain_core, noise, revealing_chain
from support.made_up_front import Counters, CountFront, count_front, register_count_front
from support.raw_samples import raw_samples_of

FRONT = count_front([InputFormat(name, 7, True, 0.0, 0) for name in "xy"], window=8, limits=(-20, 9))
CHAIN = revealing_chain(FRONT, np.random.default_rng(0), exact=True)
KINDS = ("parallel", "serial")


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    register_count_front(monkeypatch)


def compared(kind):
    core, files = chain_core(CHAIN, kind), noise(FRONT, 4, np.random.default_rng(1))
    return compare(AmaranthEngine(core), core, raw_samples_of(CHAIN, files), vectors=6)


@pytest.mark.parametrize("kind", KINDS)
def test_its_core_equals_its_specification(kind):
    found = compared(kind)
    assert (found.mismatches, found.fault) == (0, None)
    assert found.vectors == 4 + 2 * 4 + 6  # the files; flat, and three widths of stripes, both ways; noise


def test_the_default_worst_cases_find_a_counter_that_is_too_narrow(monkeypatch):
    class Narrow(Counters):
        def compress(self, m, total, settings):
            return total[:-1]

    monkeypatch.setitem(FRONT_ENDS, CountFront, Narrow)
    core, quiet = chain_core(CHAIN), np.full((1, 8, 2), -30)
    assert compare(AmaranthEngine(core), core, raw_samples_of(CHAIN, quiet), vectors=0).mismatches == 1


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_exported_and_its_classifier_is_proved(kind):
    core = chain_core(CHAIN, kind)
    description = core_description(core)
    assert description.front == SignalInput(8) and "#define GATEMINT_WINDOW 8" in core_header(core)
    proof = prove(core_verilog(core), CHAIN, description)
    assert proof.proved, proof.reason


def test_it_is_priced_and_gets_a_core():
    assert choose_core(CHAIN, None).logic_cells > front_cost(FRONT).logic_cells > 180


def test_the_testbench_reaches_its_classes_with_the_default_patterns():
    front = replace(FRONT, features=(FRONT.features[1], FRONT.features[3], FRONT.features[2]))
    chain = revealing_chain(front, np.random.default_rng(0), exact=True)
    codes = chain.check_codes(bench_codes(chain, 9, np.random.default_rng(0)))
    assert chain.model.read(chain.predict(codes)).labels[:3].tolist() == [0, 1, 2]
