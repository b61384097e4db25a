# amaranth: UnusedElaboratable=no
"""Keep buffers stand where synthesis would undo the priced circuit, and change no output."""

import re
from dataclasses import replace

import pytest
from gatemint.fpga.toolchain.size import synthesise
from gatemint.hdl import ParallelCore
from gatemint.hdl.export.description import core_description
from gatemint.hdl.export.verilog import core_verilog
from gatemint.quantize.circuit.cells import Kind, nets_of
from gatemint.quantize.circuit.target import ICE40
from gatemint.sim.proof.prover import prove
from support.cores import sum_model
from support.logic_models import tree_ensemble, voting_graph
from support.models import random_model

GRAPH = voting_graph(0, classes=3)
TREES = tree_ensemble(0, trees=4)
SMALL = random_model(0, classes=3, readout=None)
LARGE = random_model(0, features=8, hidden=(8,), classes=3, readout=None)
KEPT_APART = '(* keep_hierarchy = "yes" *)'
HANDSHAKE_CELLS = 3


def buffers(core):
    return set(re.findall(r"\) (\w+)_wire \(", core_verilog(core)))


def named(core, kind, suffix, wanted=lambda cell: True):
    cells = enumerate(core.circuit.cells)
    return {f"{kind.name.lower()}{n}_{suffix}" for n, cell in cells if cell.kind is kind and wanted(cell)}


@pytest.mark.parametrize("model", [GRAPH, TREES], ids=["graph", "trees"])
def test_each_table_has_one_on_its_address_and_one_on_a_result_that_leaves_the_tables(model):
    core = ParallelCore(model, stages=2)
    read = nets_of(
        [bits for cell in core.circuit.cells if cell.kind is not Kind.LUT for bits in cell.operands]
    )
    leaving = named(core, Kind.LUT, "kept", lambda cell: cell.result[0] >> 1 in read)
    assert 0 < len(leaving) < core.circuit.count(Kind.LUT)
    assert buffers(core) == named(core, Kind.LUT, "address") | leaving


def test_selectors_have_them_only_among_many_adders_in_deep_stages():
    deep = ParallelCore(LARGE, stages=1)
    assert named(deep, Kind.SELECT, "kept") <= buffers(deep) and deep.circuit.count(Kind.SELECT)
    quick = replace(ICE40, lut_ns=0.01, adder_ns=0.01, carry_bit_ns=0.01)
    for core in (
        ParallelCore(SMALL, stages=1),
        ParallelCore(LARGE),
        ParallelCore(LARGE, stages=1, target=quick),
    ):
        assert core.circuit.count(Kind.SELECT) and not named(core, Kind.SELECT, "kept") & buffers(core)


def test_a_core_that_needs_none_has_no_module_for_them():
    assert "_wire" not in core_verilog(ParallelCore(sum_model()))
    assert f"{KEPT_APART}\nmodule gatemint_core_wire " in core_verilog(ParallelCore(GRAPH))


@pytest.mark.parametrize("model", [GRAPH, TREES, LARGE], ids=["graph", "trees", "network"])
def test_they_change_no_output(model):
    """Amaranth's simulator never sees them, so this reads core.v."""
    core = ParallelCore(model, stages=1)
    proof = prove(core_verilog(core), model, core_description(core))
    assert buffers(core) and proof.proved, proof.reason


def mapped(verilog):
    return synthesise(verilog, "gatemint_core", "ice40")


@pytest.mark.acceptance
def test_with_them_yosys_makes_one_cell_of_each_table():
    core = ParallelCore(voting_graph(0, classes=4), stages=1)
    verilog, tables = core_verilog(core), core.circuit.count(Kind.LUT)
    assert tables <= mapped(verilog).lookup_tables <= tables + HANDSHAKE_CELLS
    assert mapped(verilog.replace(KEPT_APART, "")).lookup_tables > 1.1 * tables


@pytest.mark.acceptance
def test_yosys_keeps_apart_the_adders_that_feed_each_other():
    """These need no buffer: their sums are marked `keep`. Merged, they lose their carry chains."""
    core = ParallelCore(sum_model(features=8), stages=1)
    verilog, bits = core_verilog(core), core.circuit.count(Kind.ADD)
    kept, merged = mapped(verilog), mapped(re.sub(r"\(\* keep = .*? \*\)", "", verilog))
    assert kept.cells["SB_CARRY"] > 0.8 * bits > 4 * merged.cells["SB_CARRY"]
    assert kept.lookup_tables < 1.1 * bits and merged.lookup_tables > 1.5 * bits


@pytest.mark.acceptance
def test_deep_adders_with_buffered_selectors_take_no_more_than_their_price():
    core = ParallelCore(LARGE, stages=1)
    size = mapped(core_verilog(core))
    assert size.cells["SB_CARRY"] > 0.8 * core.circuit.count(Kind.ADD)
    assert size.lookup_tables <= ICE40.price(core.circuit).logic_cells
