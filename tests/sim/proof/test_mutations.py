# amaranth: UnusedElaboratable=no
"""No fault that changes what core.v does is proved. Icarus Verilog is the judge of what it does."""

import re
from functools import cache
from itertools import product

import numpy as np
import pytest
from gatemint.hdl.export.description import core_description
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.sim.proof.prover import prove
from gatemint.sim.vectors import random_codes
from support.cases import slow, slow_but
from support.icarus import exported, keeps_its_promise, needs_icarus, results, simulate
from support.models import random_model
from support.mutants import KINDS, applies, during_reset, mutant, wrong_for_one_word
from support.table_models import logic_graph, tree_ensemble

pytestmark = needs_icarus

# Wide and logic have too many input bits to be enumerated. For the others, Icarus tries every input.
CORES = {
    "wide": lambda: ParallelCore(
        random_model(2, features=4, hidden=(5,), readout="probability", input_bits=8)
    ),
    "sigmoid": lambda: ParallelCore(random_model(2, readout="probability"), stages=3),
    "argmax": lambda: ParallelCore(random_model(3, hidden=(4, 3), classes=3, input_bits=4), stages=4),
    "serial": lambda: SerialCore(random_model(2, hidden=(4,), readout="probability", input_bits=4)),
    "logic": lambda: ParallelCore(logic_graph(0, features=10, bits=8, nodes=120), stages=3),
    "trees": lambda: ParallelCore(tree_ensemble(0, trees=6, readout="probability"), stages=3),
}


@cache
def original(name):
    core = CORES[name]()
    fields = core.model.inputs
    if sum(field.bits for field in fields) <= 12:
        codes = np.array(list(product(*(range(f.range.low, f.range.high + 1) for f in fields))))
    else:
        codes = random_codes(core.model, 3000, np.random.default_rng(1))
    return core, *exported(core), np.random.default_rng(0).permutation(codes)


def judge(folder, name, kind, seed):
    """Whether the mutant is proved, having checked that verdict in Icarus."""
    core, verilog, described, codes = original(name)
    verilog = mutant(verilog, kind, seed)
    proof = prove(verilog, core.model, core_description(core))
    if proof.proved:
        events = simulate(folder, verilog, described, codes, pause=20, reset_at=500)
        assert keeps_its_promise(events, core.model, codes), (name, kind, seed)
    elif found := proof.counterexample:
        assert core.model.predict([found.codes]).tolist() == [list(found.expected)]
        (actual,) = results(simulate(folder, verilog, described, [found.codes]))
        assert actual[:-1] == list(found.actual)
        assert actual != [*found.expected, 0]
    return proof.proved


@pytest.mark.parametrize(
    ("name", "kind", "seed"),
    [("sigmoid", "sign", 1), ("serial", "sign", 2), ("logic", "truth table", 0), ("trees", "truth table", 0)],
)
def test_a_few_mutants(name, kind, seed, tmp_path):
    assert not judge(tmp_path, name, kind, seed)


@pytest.mark.acceptance
@pytest.mark.parametrize("name", CORES)
def test_many_mutants(name, tmp_path):
    kinds = [kind for kind in KINDS if applies(original(name)[1], kind)]
    proved = [judge(tmp_path, name, kind, seed) for kind in kinds for seed in range(10, 12)]
    print(f"{name}: {len(proved)} mutants, {sum(proved)} harmless and proved")
    assert sum(proved) < len(proved) / 2


def breaks_at_some_reset(folder, name, verilog):
    """Whether Icarus sees a broken promise with a reset in some clock of the first samples."""
    core, _, described, codes = original(name)
    codes = codes[: 3 if core.kind == "serial" else 30]
    # Pauses let a result wait, so that reset meets every phase.
    runs = (
        simulate(folder, verilog, described, codes, pause=30, reset_at=clock)
        for clock in range(core.latency_cycles + 20, 1, -1)
    )
    return not all(keeps_its_promise(events, core.model, codes) for events in runs)


IN_RESET = {
    "ready": ("s_axis_tready", "1'h1"),
    "valid": ("m_axis_tvalid", "1'h1"),
    "data": ("m_axis_tdata", "{} ^ 16'h2"),
    "padding": ("m_axis_tdata", "{} | 16'h8000"),
}


@pytest.mark.parametrize(
    ("name", "fault"),
    slow_but([("serial", "valid"), ("sigmoid", "padding")], product(["serial", "sigmoid"], IN_RESET)),
)
def test_a_wrong_output_during_reset_is_not_proved(name, fault, tmp_path):
    core, verilog, _, _ = original(name)
    verilog = during_reset(verilog, *IN_RESET[fault])
    proof = prove(verilog, core.model, core_description(core))
    assert not proof.proved
    assert re.search("reads rst|during reset", proof.reason)
    assert fault == "ready" or breaks_at_some_reset(tmp_path, name, verilog)  # the bench forgives that one


@pytest.mark.acceptance
@pytest.mark.parametrize("name", ["serial", "sigmoid"])
def test_each_use_of_reset_is_needed_or_harmless(name, tmp_path):
    core, verilog, _, _ = original(name)
    assert not breaks_at_some_reset(tmp_path, name, verilog)
    mutants = {mutant(verilog, "lost reset", seed) for seed in range(100)}
    proved = [text for text in sorted(mutants) if prove(text, core.model, core_description(core)).proved]
    assert len(mutants) - len(proved) >= 2
    assert not any(breaks_at_some_reset(tmp_path, name, text) for text in proved)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    slow_but(
        [(r"    values\[\d+\] = .*\n", "", "initialised or written")],
        [
            (r"    values\[\d+\] = .*\n", "", "initialised or written"),
            (r"(values\[\d+\] = \d+'h)0+", r"\1x", "initialised or written"),
            (r"if \(write__en\)(\s+values\S+ <= )", r"if (1)\1!write__en ? 'hx : ", "written to a RAM"),
            (r"if \(write__en\)(\s+values\S+ <= )", r"if (write__en | rst)\1rst ? 'hx : ", "depends on rst"),
        ],
    ),
)
def test_a_ram_that_can_give_x_is_not_proved(old, new, reason, tmp_path):
    """The serial core multiplies what it does not need by zero, and in Verilog that leaves an x."""
    core, verilog, _, _ = original("serial")
    verilog = re.sub(old, new, verilog)
    assert reason in prove(verilog, core.model, core_description(core)).reason
    if "rst" not in new:
        assert breaks_at_some_reset(tmp_path, "serial", verilog)


@pytest.mark.parametrize("name", ["wide", slow("serial")])
def test_a_fault_on_a_single_input_code_is_found(name, tmp_path):
    core, verilog, described, codes = original(name)
    bits = sum(field.bits for field in core.model.inputs)
    words = core.input_packing.pack(codes)
    differs = (core.model.predict(codes) != core.model.predict(core.input_packing.unpack(~words))).any(axis=1)
    row = np.flatnonzero(differs)[0]
    verilog = wrong_for_one_word(verilog, int.from_bytes(words[row].tobytes(), "little"), bits)

    proof = prove(verilog, core.model, core_description(core))
    assert not proof.proved
    assert proof.counterexample.codes == tuple(codes[row])
    others = codes[(codes != codes[row]).any(axis=1)][:100]
    assert keeps_its_promise(simulate(tmp_path, verilog, described, others), core.model, others)
