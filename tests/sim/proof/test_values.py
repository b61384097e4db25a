# amaranth: UnusedElaboratable=no
"""The proof of a regressor's value, and what it claims beside a check for unknown input."""

import numpy as np
import pytest
from gatemint.hdl.export.description import core_description
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.sim.proof.prover import prove
from gatemint.sim.proof.scope import CHECK_SIMULATED, CLASSIFIER_CLAIM
from gatemint.spec.chain import Chain
from gatemint.spec.unknown import Limits
from msgspec.structs import replace
from support.chains import chain_core, revealing_chain, signal_front
from support.checks import checked_chain
from support.icarus import exported, keeps_its_promise, needs_icarus, results, simulate
from support.models import random_codes
from support.mutants import KINDS, applies, mutant, wrong_for_one_word
from support.value_models import as_regressor, network_regressor, tree_regressor

# Each has too many input bits to be enumerated.
CORES = {
    "network": lambda model=None: ParallelCore(model or network_regressor()),
    "serial": lambda model=None: SerialCore(model or network_regressor()),
    "trees": lambda model=None: ParallelCore(model or tree_regressor(), stages=2),
}


@pytest.mark.parametrize("name", CORES)
def test_the_value_is_proved_and_one_that_is_a_step_off_is_not(name):
    core = CORES[name]()
    model, described = core.model, core_description(core)
    proof = prove(core_verilog(core), model, described)
    assert proof.proved and "linear forms" in proof.method
    last = replace(model.ops[-1], bias=(model.ops[-1].bias[0] + 1,))
    other = CORES[name](replace(model, ops=(*model.ops[:-1], last)))
    assert other.model.outputs == model.outputs
    found = prove(core_verilog(other), model, replace(described, **timing(other))).counterexample
    assert found.actual[0] == found.expected[0] + 1


def timing(core):
    return {"latency_cycles": core.latency_cycles, "interval_cycles": core.interval_cycles}


def judge(folder, core, verilog, described):
    """The proof of a mutant, having checked its verdict in Icarus."""
    proof, codes = prove(verilog, core.model, core_description(core)), random_codes(core.model, 300)
    if found := proof.counterexample:
        (actual,) = results(simulate(folder, verilog, described, [found.codes]))
        assert actual != [*core.model.predict([found.codes])[0], 0]
    elif proof.proved:
        events = simulate(folder, verilog, described, codes, pause=20, reset_at=200)
        assert keeps_its_promise(events, core.model, codes)
    return proof


@needs_icarus
@pytest.mark.parametrize(("name", "kind"), [("network", "sign"), ("trees", "truth table")])
def test_a_mutant_comes_with_an_input_that_it_gets_wrong(name, kind, tmp_path):
    verilog, described = exported(core := CORES[name]())
    assert judge(tmp_path, core, mutant(verilog, kind, 1), described).counterexample


@needs_icarus
@pytest.mark.acceptance
@pytest.mark.parametrize("name", CORES)
def test_many_mutants(name, tmp_path):
    verilog, described = exported(core := CORES[name]())
    mutants = [mutant(verilog, kind, 10) for kind in KINDS if applies(verilog, kind)]
    proved = [judge(tmp_path, core, one, described).proved for one in mutants]
    print(f"{name}: {len(proved)} mutants, {sum(proved)} harmless and proved")
    assert sum(proved) < len(proved) / 2


def test_a_value_that_is_wrong_for_one_input_code_is_not_proved():
    core = CORES["network"]()
    codes = random_codes(core.model, 1, seed=3)
    word = int.from_bytes(core.input_packing.pack(codes).tobytes(), "little")
    verilog = wrong_for_one_word(core_verilog(core), word, sum(one.bits for one in core.model.inputs))
    assert prove(verilog, core.model, core_description(core)).counterexample.codes == tuple(codes[0])


def test_core_json_must_give_the_offset_and_the_limits():
    model = replace(network_regressor(), unknown=Limits((0.0,) * 4, (None,) * 4))
    core = ParallelCore(model, stages=1)
    verilog, described = core_verilog(core), core_description(core)
    assert prove(verilog, model, described).proved
    moved = replace(described, outputs=(replace(described.outputs[0], offset=1.0),))
    for wrong in (moved, replace(described, unknown=Limits((1.0,) * 4, (None,) * 4))):
        assert "core.json does not describe" in prove(verilog, model, wrong).reason


@pytest.mark.parametrize("kind", ["parallel", "serial"])
def test_behind_a_front_end_the_value_is_proved_and_the_check_is_not_claimed(kind):
    rng = np.random.default_rng(0)
    plain = revealing_chain(signal_front(2, 8, 8, 4, rng), rng, exact=True)
    chain = checked_chain(Chain(plain.front, as_regressor(plain.model)), rng)
    core = chain_core(chain, kind)
    proof = prove(core_verilog(core), chain, core_description(core))
    assert proof.proved and CHECK_SIMULATED in proof.simulated
    assert all(claim.startswith(CLASSIFIER_CLAIM) for claim in proof.claims)
