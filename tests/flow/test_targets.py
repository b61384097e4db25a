"""`--target` names the chip that a circuit is learned and counted for, through every stage."""

import re
import shutil

import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from gatemint.quantize import quantizer
from gatemint.quantize.circuit.cells import Kind
from gatemint.quantize.circuit.target import XILINX
from support.cases import slow
from support.flow_tools import ROOT, gatemint, needs, read_json, shell, write_table

BUDGET = 40
SEARCH = ("--max-cells", BUDGET, "--family", "trees", "--effort", 0.05, "--no-strict")
PLAIN = ("--bits", 6, "--no-strict")


@pytest.fixture(scope="module")
def _searched(tmp_path_factory):
    root = tmp_path_factory.mktemp("xilinx")
    table = write_table(root / "pumps.csv", classes=("a", "b", "c"), rows=400)
    gatemint("train", table, "-o", root / "out", "--hidden", 3, "--epochs", 40)
    return root / "out", gatemint("quantize", root / "out", *SEARCH, "--target", "xilinx").out


@pytest.fixture
def folder(_searched, tmp_path):
    return shutil.copytree(_searched[0], tmp_path / "out")


def test_the_summary_counts_luts_and_gives_the_depth(_searched):
    folder, said = _searched[0], " ".join(_searched[1].split())
    search = read_json(folder)["quantize"]
    assert search["target"] == "xilinx" and search["logic_cells"] <= BUDGET and search["depth"] > 1
    assert f"LUTs about {search['logic_cells']} estimated for the Xilinx" in said
    assert f"the classifier is {search['depth']} lookup tables deep" in said
    assert f"within {BUDGET} LUTs" in said
    assert not re.search(r"\bcells?\b|iCE40", said)


def test_export_needs_no_board_and_keeps_the_wide_tables_within_the_budget(folder):
    report = flow.prove(flow.compare(flow.export(folder), vectors=50)).report
    circuit = Run.open(folder).core().circuit
    assert max(len(cell.operands[0]) for cell in circuit.cells if cell.kind is Kind.LUT) > 4
    assert XILINX.price(circuit).logic_cells <= BUDGET
    assert (
        report["core"]["board"] is None
        and f"Xilinx LUTs, against a budget of {BUDGET}" in report["core"]["reason"]
    )
    assert (report["compare"]["mismatches"], report["proof"]["proved"]) == (0, True)


@needs("iverilog")
def test_its_testbench_passes(folder):
    gatemint("export", folder, "--testbench")
    shell(["iverilog", "-o", "tb", "core_tb.v", "core.v"], cwd=folder)
    shell(["vvp", "tb"], cwd=folder)


def test_the_folder_keeps_the_target_until_another_is_named(folder):
    gatemint("quantize", folder, *PLAIN)
    assert read_json(folder)["quantize"]["target"] == "xilinx"
    gatemint("quantize", folder, *PLAIN, "--target", "ice40")
    report = flow.export(folder).report
    assert (report["quantize"]["target"], report["core"]["board"]) == ("ice40", "icebreaker")


@pytest.mark.parametrize(("named", "board"), [("icestick", "icestick"), ("none", None)])
def test_xilinx_sets_the_board_aside_and_another_target_brings_it_back(folder, named, board):
    def exported_for(target):
        gatemint("quantize", folder, *PLAIN, "--target", target)
        return flow.export(folder).report["core"]["board"]

    exported_for("ice40")
    flow.export(folder, board=named)
    assert [exported_for("xilinx"), exported_for("ecp5")] == [None, board]


def test_a_board_that_is_named_under_xilinx_is_kept(folder):
    flow.export(folder, board="icestick")
    gatemint("quantize", folder, *PLAIN, "--target", "xilinx")
    assert flow.export(folder).report["core"]["board"] == "icestick"


def test_the_estimator_hands_its_target_to_the_folder(folder):
    table, out = Run.open(folder).table, folder.with_name("fitted")
    for target, board in ("xilinx", None), ("ice40", "icebreaker"):
        fitted = flow.CircuitClassifier(hidden=2, epochs=20, bits=6, target=target)
        assert fitted.fit(table.values, table.labels).export(out).report["core"]["board"] == board
        gatemint("quantize", out, *PLAIN)
        assert read_json(out)["quantize"]["target"] == target


@pytest.mark.parametrize("flags", [("--link", "spi"), ("--engine", "bitstream")])
def test_run_for_xilinx_refuses_a_bitstream_before_it_reads(tmp_path, flags):
    outcome = gatemint("run", tmp_path / "no.csv", "-o", tmp_path, "--target", "xilinx", *flags, status=2)
    assert "--target xilinx builds none: name a board" in " ".join(outcome.err.split())


@pytest.mark.parametrize(("target", "competes"), [("xilinx", True), ("ice40", False)])
def test_earlier_circuits_compete_only_under_their_own_target(folder, monkeypatch, target, competes):
    given, quantize = [], quantizer.quantize

    def watched(*arguments, earlier, **keywords):
        given.extend(earlier)
        return quantize(*arguments, earlier=earlier, **keywords)

    monkeypatch.setattr(quantizer, "quantize", watched)
    gatemint("quantize", folder, *SEARCH, "--max-cells", 3 * BUDGET, "--target", target)
    assert bool(given) == competes


def test_a_pick_keeps_the_target_and_refuses_another(folder):
    size = read_json(folder)["quantize"]["front"][0]["logic_cells"]
    refusal = gatemint("quantize", folder, "--pick", size, "--target", "ice40", status=2).err
    assert "found for --target xilinx" in " ".join(refusal.split())
    for flags in (), ("--target", "xilinx"):
        gatemint("quantize", folder, "--pick", size, "--no-strict", *flags)
        search = read_json(folder)["quantize"]
        assert (search["target"], search["logic_cells"]) == ("xilinx", size)


def test_an_unknown_target_is_refused(folder):
    assert "--target must be one of" in gatemint("quantize", folder, "--target", "altera", status=2).err


def test_a_folder_of_an_earlier_release_is_for_ice40():
    search = flow.load(ROOT / "tests/released/folders/0.2.0/logic").report["quantize"]
    assert (search["target"], search["depth"]) == ("ice40", None)


@pytest.mark.acceptance
def test_size_counts_no_more_luts_than_the_budget(folder):
    size = flow.size(flow.export(folder))
    assert size.target == "xilinx" and size.lookup_tables <= read_json(folder)["quantize"]["logic_cells"]


@needs("g++")
@pytest.mark.parametrize("engine", [slow("compiled"), slow("netlist")])
def test_each_native_engine_takes_the_wide_tables(folder, engine):
    assert flow.compare(flow.export(folder), engine=engine).report["compare"]["mismatches"] == 0


@pytest.mark.acceptance
@needs("g++", "icebox_vlog")
def test_it_can_be_built_for_a_chip_of_four_input_tables(folder):
    report = flow.compare(flow.build(flow.export(folder)), engine="bitstream", vectors=20).report
    assert (report["build"]["board"], report["compare"]["mismatches"]) == ("icebreaker", 0)


def test_run_builds_no_bitstream_for_xilinx(tmp_path):
    table, out = write_table(tmp_path / "pumps.csv"), tmp_path / "out"
    gatemint(
        "run", table, "-o", out, "--hidden", 2, "--epochs", 20, *PLAIN, "--target", "xilinx", "--vectors", 10
    )
    report = read_json(out)
    assert (report["quantize"]["target"], report["build"], report["proof"]["proved"]) == (
        "xilinx",
        None,
        True,
    )
