"""The compiled and netlist engines, and the cache behind them."""

import re

import numpy as np
import pytest
from gatemint.common.errors import CheckError, InputError, MissingToolError
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.quantize.circuit.target import XILINX
from gatemint.sim.compare import compare
from gatemint.sim.engines import compiled
from gatemint.sim.engines.compiled import CompiledEngine, NetlistEngine
from gatemint.sim.native.library import cached
from gatemint.spec.model import Readout
from gatemint.spec.ops import Lookup
from msgspec.structs import replace
from support.cases import slow
from support.cores import sum_model
from support.flow_tools import needs
from support.logic_models import wide_graph
from support.models import random_codes, random_model
from support.table_models import logic_graph, tree_ensemble

MODEL = random_model(2, readout="probability")
WIDE = random_model(2, features=16, hidden=(4,), classes=10, input_bits=6, weight_bits=3)
both_engines = pytest.mark.parametrize("engine", [CompiledEngine, NetlistEngine])

# For sum_model(features=1): the label and the sample, without the stream ever stalling.
BY_HAND = """
module gatemint_core(input clk, rst, input [7:0] s_axis_tdata, input s_axis_tvalid, output s_axis_tready,
                     output reg [15:0] m_axis_tdata, output reg m_axis_tvalid, input m_axis_tready);
  assign s_axis_tready = 1;
  always @(posedge clk) begin
    m_axis_tvalid <= s_axis_tvalid && s_axis_tdata != 1;
    m_axis_tdata <= {s_axis_tdata == 2, 6'b0, s_axis_tdata, !s_axis_tdata[7] ^ (s_axis_tdata == 3)};
  end
endmodule
"""


@pytest.fixture(scope="module")
def verilog():
    return core_verilog(ParallelCore(MODEL))


@needs("g++")
@both_engines
def test_the_parallel_core_is_exact_run_after_run(engine, verilog):
    simulation = engine(MODEL, verilog)
    for rows in (20_000, 0, 1):
        codes = random_codes(MODEL, rows)
        assert np.array_equal(simulation.run(codes), MODEL.predict(codes))
    with pytest.raises(InputError, match="must be from"):
        simulation.run(codes + 1000)
    simulation.close()
    with pytest.raises(ValueError, match="closed"):
        simulation.run(codes)


@needs("g++")
def test_a_table_that_leaves_bits_of_its_ram_unused_survives_synthesis():
    """Without the ROM's padding, Yosys 0.71 loses a bit of every other entry here."""
    entries = tuple(np.random.default_rng(0).integers(0, 128, 512).tolist())
    model = replace(
        sum_model(features=1, bits=9), readout=Readout("probability", 7, (Lookup(-256, entries),))
    )
    codes = np.arange(-256, 256)[:, None]
    assert np.array_equal(
        NetlistEngine(model, core_verilog(ParallelCore(model))).run(codes), model.predict(codes)
    )


@needs("g++")
@pytest.mark.acceptance
@both_engines
def test_the_serial_core_with_wide_words_is_exact(engine):
    codes = random_codes(WIDE, 100)
    assert np.array_equal(engine(WIDE, core_verilog(SerialCore(WIDE))).run(codes), WIDE.predict(codes))


@needs("g++")
@pytest.mark.parametrize(
    ("engine", "model"),
    [
        (NetlistEngine, tree_ensemble(0, readout="probability")),
        slow(CompiledEngine, tree_ensemble(0, readout="probability")),
        slow(CompiledEngine, logic_graph(0)),
    ],
)
def test_thresholds_and_truth_tables_are_exact(engine, model):
    codes = random_codes(model, 5000)
    assert np.array_equal(engine(model, core_verilog(ParallelCore(model))).run(codes), model.predict(codes))


@needs("g++")
@both_engines
def test_faults_in_the_verilog_show_and_so_does_the_waveform(engine, tmp_path):
    model = sum_model(features=1)
    simulation = engine(model, BY_HAND, vcd=tmp_path / "a b.vcd")
    assert simulation.run(np.array([[-5], [3], [85]])).tolist() == [[0, -5], [0, 3], [1, 85]]
    waveform = (tmp_path / "a b.vcd").read_text()
    name = re.escape(re.search(r"\$var \w+ 16 (\S+) m_axis_tdata", waveform)[1])
    words = [int(bits, 2) for bits in re.findall(rf"(?m)^b([01]+) {name}$", waveform)]
    assert words[-3:] == [251 << 1, 3 << 1, 85 << 1 | 1]

    with pytest.raises(CheckError, match="stopped answering after 1 of 2"):
        simulation.run(np.array([[0], [1]]))
    with pytest.raises(CheckError, match="padding bit"):
        simulation.run(np.array([[2]]))


@needs("g++")
@both_engines
def test_verilog_for_another_model_is_refused(engine, verilog):
    with pytest.raises(CheckError, match="export it again"):
        engine(WIDE, verilog)


@needs("g++")
def test_verilog_that_does_not_parse_is_an_error():
    with pytest.raises(CheckError, match="syntax error"):
        CompiledEngine(MODEL, "module gatemint_core(;")


@both_engines
def test_without_a_compiler_there_is_no_fallback(engine, verilog, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CXX", raising=False)
    with pytest.raises(MissingToolError, match=r"apt install g\+\+"):
        engine(MODEL, verilog)


def test_the_cache_goes_by_content_and_survives_damage(tmp_path, monkeypatch):
    made = []

    def fetch(text):
        def make(folder):
            made.append(text)
            (folder / "a.so").write_text(text)
            return folder / "a.so"

        with cached(text, make) as path:
            assert path.read_text() == text
            return path

    monkeypatch.setattr("gatemint.sim.native.library.user_cache_path", lambda name: tmp_path / "cache")
    first = fetch("one")
    assert (fetch("two"), fetch("one")) != (first, first)
    assert made == ["one", "two"]
    first.write_text("on")
    fetch("one")
    assert made == ["one", "two", "one"]
    monkeypatch.setattr(
        "gatemint.sim.native.library.user_cache_path", lambda name: first
    )  # a file, so unwritable
    assert not fetch("one").exists()


@needs("g++")
def test_a_core_of_many_tables_runs_exactly_with_no_compiling_and_shows_a_fault(monkeypatch, tmp_path):
    monkeypatch.setattr(compiled, "compile_design", None)
    model = wide_graph(0, features=70, classes=5)
    core = ParallelCore(model, stages=2, target=XILINX)
    verilog, codes = core_verilog(core), random_codes(model, 300)
    engine = CompiledEngine(model, verilog, vcd=tmp_path / "run.vcd")
    assert compare(engine, core, codes.astype(float), vectors=100).mismatches == 0
    assert "m_axis_tdata" in (tmp_path / "run.vcd").read_text()
    wrong = CompiledEngine(model, verilog.replace(" >> ", " >> ~", 3))
    assert not np.array_equal(wrong.run(codes), model.predict(codes))
