# amaranth: UnusedElaboratable=no
"""The cost model against the real Yosys and nextpnr, counted as the benchmarks count."""

import json
import re

import pytest
from gatemint.fpga.boards import BOARDS
from gatemint.fpga.families import FAMILIES
from gatemint.fpga.fitting.choose_core import build_fitting
from gatemint.fpga.toolchain.size import synthesise
from gatemint.fpga.toolchain.tools import run_tool, write_files
from gatemint.hdl import ParallelCore
from gatemint.hdl.export.verilog import core_verilog
from gatemint.quantize.circuit.cost import budget_cells, estimate_cost, lut_depth
from gatemint.quantize.circuit.target import ECP5, GOWIN, XILINX
from support.flow_tools import ROOT
from support.logic_models import narrow_network, tree_ensemble, voting_graph, wide_graph
from support.models import random_model

DEEP_NETWORK = random_model(
    0, features=16, hidden=(10,), classes=10, readout=None, input_bits=4, weight_bits=2
)
SMALL_NETWORK = random_model(0, classes=3, readout=None)

_GOWIN_PINS = (52, 25, 26, 27, 28, 29, 30, 33, 34, 35, 40, 41, 42, 51, 53)
_PARTS = {
    "ecp5": "--85k --package CABGA756 --json top.json",
    "gowin": "--device GW1NR-LV9QN88PC6/I5 --vopt family=GW1N-9C --vopt cst=top.cst --json top.syn.json",
}


def real_cells(model, stages, target, folder):
    """Returns Yosys's count for Xilinx, and otherwise nextpnr's, with the inputs in a shift register."""
    core = ParallelCore(model, stages=stages, target=target)
    if target is XILINX:
        size = synthesise(core_verilog(core), "gatemint_core", "xilinx")
        assert not [kind for kind in size.cells if kind.startswith(("SRL", "MUXF"))]
        return size.lookup_tables
    top = f"""
module top(input clk, rst, x, a, b, output c, d, output [7:0] y);
  reg [{len(core.i.payload) - 1}:0] held;
  always @(posedge clk) held <= {{held, x}};
  gatemint_core core(.clk(clk), .rst(rst), .s_axis_tdata(held), .s_axis_tvalid(a), .s_axis_tready(c),
                     .m_axis_tdata(y), .m_axis_tvalid(d), .m_axis_tready(b));
endmodule"""
    ports = zip(["clk", "rst", *"xabcd", *(f"y[{n}]" for n in range(8))], _GOWIN_PINS, strict=True)
    pins = "".join(f'IO_LOC "{port}" {pin};\n' for port, pin in ports)
    write_files(folder, {"top.v": core_verilog(core) + top, "top.cst": pins})
    family = FAMILIES[target.name]
    run_tool(
        "yosys", ["-q", "-p", f"read_verilog top.v; {family.synthesis}; write_json top.json"], cwd=folder
    )
    run_tool(
        family.placer, [*_PARTS[target.name].split(), "--pack-only", "--report", "used.json"], cwd=folder
    )
    return json.loads((folder / "used.json").read_text())["utilization"][family.logic_bel]["used"]


def other_targets(test):
    return pytest.mark.parametrize("target", [ECP5, GOWIN, XILINX], ids=lambda target: target.name)(test)


@pytest.fixture
def harness(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    return pytest.importorskip("size_harness")


@pytest.mark.acceptance
def test_a_graph_of_tables_takes_exactly_its_estimate(harness):
    model = voting_graph(0, classes=4)
    assert harness.count_cells(model) == estimate_cost(model, 1).logic_cells


@pytest.mark.acceptance
def test_a_pipelined_graph_takes_its_estimate_at_150_mhz(harness):
    model = voting_graph(0, features=60, classes=10)  # more input bits than there are pins
    size = harness.measure(harness.harnessed(model, None), seeds=(1,))
    assert (size.cells, size.rams) == (estimate_cost(model).logic_cells, 0)
    assert size.mhz >= 150


@pytest.mark.acceptance
@pytest.mark.parametrize(
    ("model", "stages"), [(DEEP_NETWORK, 1), (tree_ensemble(0), 1), (tree_ensemble(0), None)], ids=range(3)
)
def test_circuits_with_adders_stay_within_their_budgets(harness, model, stages):
    cells = harness.count_cells(model, stages)
    assert 0.9 * estimate_cost(model, stages).logic_cells <= cells <= budget_cells(model, stages)


@pytest.mark.acceptance
@pytest.mark.parametrize("board", ["icebreaker", "icestick", "ulx3s", "tangnano9k"])
@pytest.mark.parametrize(
    "model", [voting_graph(0, classes=3), tree_ensemble(0, trees=6)], ids=["logic", "trees"]
)
def test_both_families_build(model, board):
    choice, build = build_fitting(model, BOARDS[board])
    assert (choice.core.kind, choice.stages) == ("parallel", None)
    assert build.info.fmax_mhz * 1e6 > BOARDS[board].clock_hz


@pytest.mark.acceptance
def test_a_narrow_network_takes_exactly_its_estimate(harness):
    model = narrow_network(0)
    assert harness.count_cells(model) == budget_cells(model)


@pytest.mark.acceptance
@other_targets
@pytest.mark.parametrize("stages", [1, 12])
def test_a_graph_takes_exactly_its_estimate_on_the_other_targets(target, stages, tmp_path):
    model = wide_graph(1, classes=5, fan_in=target.lut_inputs)
    assert real_cells(model, stages, target, tmp_path) == budget_cells(model, stages, target)


@pytest.mark.acceptance
@other_targets
@pytest.mark.parametrize(
    ("model", "stages"),
    [(DEEP_NETWORK, 1), (SMALL_NETWORK, 1), (SMALL_NETWORK, None), (tree_ensemble(0), 1)],
    ids=range(4),
)
def test_adders_stay_within_their_budgets_on_the_other_targets(target, model, stages, tmp_path):
    cells, budget = real_cells(model, stages, target, tmp_path), budget_cells(model, stages, target)
    print(cells, budget)
    assert 0.6 * budget <= cells <= budget


@pytest.mark.acceptance
def test_the_depth_is_the_longest_path_in_the_netlist_of_yosys(tmp_path):
    model = wide_graph(1, classes=5)
    write_files(tmp_path, {"core.v": core_verilog(ParallelCore(model, stages=1, target=XILINX))})
    script = (
        "read_verilog core.v; synth_xilinx -flatten -noiopad -nodsp -nowidelut -top gatemint_core; "
        "setattr -mod -unset keep_hierarchy; flatten; tee -o path.txt ltp t:LUT* t:INV %u w:* %u"
    )
    run_tool("yosys", ["-q", "-p", script], cwd=tmp_path)
    (length,) = re.findall(r"gatemint_core \(length=(\d+)\)", (tmp_path / "path.txt").read_text())
    assert lut_depth(model, XILINX) == int(length) > 8
