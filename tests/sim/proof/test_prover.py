# amaranth: UnusedElaboratable=no
"""What the prover says of cores that are written differently, or are wrong in a particular way."""

import re

import msgspec
import pytest
from amaranth import Const, Module, Mux, ResetSignal, Signal
from gatemint.hdl.core import Core
from gatemint.hdl.export.description import core_description
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.sim.proof.prover import prove
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Relu, Requantize
from support.cases import slow
from support.models import random_model

LAYERS = (
    Dense(((5, -3), (-7, 2)), (9, -4)),
    Relu(),
    Requantize((1, 2)),
    Dense(((3, -2), (0, 1), (-1, 3)), (0, 5, 1)),
)


def small_model(bits):
    inputs = (InputFormat("a", bits, True, 0.0, 0), InputFormat("b", bits, False, 0.0, 0))
    return FixedModel(inputs, ("x", "y", "z"), LAYERS, Readout("score", 0))


class PlainCore(Core):
    """Multipliers and comparisons as a person would write them, with a named fault."""

    kind, latency_cycles, interval_cycles = "parallel", 2, 1

    def __init__(self, fault=None, bits=15):
        super().__init__(small_model(bits))
        self.fault = fault

    def elaborate(self, platform):
        m, fault = Module(), self.fault
        advance = self.o.ready | ~self.o.valid
        busy = Signal(reset_less=fault == "no reset", init=fault == "valid at power-up")
        m.d.comb += self.i.ready.eq(
            (1 if fault == "always ready" else advance) & ~(0 if fault == "ready in reset" else ResetSignal())
        )

        def register(value, enable=advance):
            held = Signal(value.shape(), reset_less=True)
            with m.If(enable):
                m.d.sync += held.eq(value)
            return held

        a, b = self.input_field(0), self.input_field(1)
        first, second = 5 * a - 3 * b + 9, 2 * b - 7 * a - 4
        if fault == "overflow":
            first = first[: len(a) + 3].as_signed()
        if fault == "padding read":
            first = first + self.i.payload[-1]
        if fault == "disguised":
            first = first + (a & b) + (a | b) - a - b
        p = register(Mux(first < 0, 0, first) >> 1, self.o.ready if fault == "wrong enable" else advance)
        q = Mux(second > -1, second >> 2, 0)
        q = q if fault == "early" else register(q, 1 if fault == "no enable" else advance)
        scores = [3 * p - 2 * q, q + 5, 3 * q - p + 1]
        best, label = scores[0], Const(0, 2)
        for number, score in enumerate(scores[1:], 1):
            better = score >= best if fault == "tie" else score > best
            best, label = Mux(better, score, best), Mux(better, number, label)
        for index, value in enumerate([label, *scores]):
            m.d.comb += self.output_field(index).eq(register(value))
        if fault == "padding set":
            m.d.comb += self.o.payload[-1].eq(self.o.payload[0])
        with m.If(advance):
            m.d.sync += [
                busy.eq(self.i.valid),
                self.o.valid.eq(self.i.valid if fault == "valid early" else busy),
            ]
        return m


def proof_of(core, verilog=None):
    return prove(verilog or core_verilog(core), core.model, core_description(core))


def test_it_knows_nothing_of_how_gatemint_builds_cores():
    proof = proof_of(PlainCore())
    assert proof.proved
    assert "2^30 input codes" in proof.claims[0]
    assert (proof.reason, proof.counterexample) == (None, None)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("no reset", "between reset and the first result"),
        slow("valid at power-up", "first result"),
        ("ready in reset", "during reset"),
        slow("always ready", "s_axis_tready is not always low while a result waits"),
        ("no enable", "does not hold its value"),
        slow("wrong enable", "depends on m_axis_tready"),
        ("early", "stages out of line"),
        slow("valid early", "m_axis_tvalid is not always"),
        slow("padding read", "on padding"),
    ],
)
def test_a_fault_in_the_handshake_is_named(fault, reason):
    proof = proof_of(PlainCore(fault))
    assert not proof.proved
    assert re.search(reason, proof.reason)


@pytest.mark.parametrize("fault", ["overflow", "tie", slow("padding set")])
def test_a_fault_in_the_function_comes_with_an_input(fault):
    core = PlainCore(fault, bits=13)
    proof = proof_of(core)
    assert not proof.proved
    found = proof.counterexample
    assert core.model.predict([found.codes]).tolist() == [list(found.expected)]
    assert (found.actual == found.expected) == (fault == "padding set")


def test_what_the_algebra_cannot_follow_is_enumerated_or_not_proved():
    few, many = proof_of(PlainCore("disguised", bits=7)), proof_of(PlainCore("disguised"))
    assert few.proved
    assert "enumeration" in few.method
    assert not many.proved
    assert many.counterexample is None


@pytest.fixture(scope="module")
def sigmoid():
    core = ParallelCore(
        random_model(2, features=4, hidden=(5,), readout="probability", input_bits=9), stages=3
    )
    return core, core_verilog(core)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("endmodule", "", "Yosys cannot read"),
        slow("module gatemint_core", "module other", "Yosys cannot read"),
        ("posedge clk", "negedge clk", "rising edge"),
        slow("posedge clk", "posedge s_axis_tvalid", "rising edge"),
        slow("endmodule", "assign advance = 1'h1;\nendmodule", "driver"),
        ("endmodule", "assign o__payload[15] = 1'h1;\nendmodule", "driver"),
        slow("endmodule", "assign o__payload[15] = s_axis_tvalid;\nendmodule", "driver"),
        ("endmodule", "`ifndef SYNTHESIS\nassign advance = 0;\n`endif\nendmodule", "different ways"),
        ("assign advance = m_axis_tready", "assign advance = s_axis_tready", "loop"),
        slow("assign advance = m_axis_tready |", "assign advance = m_axis_tready /", r"\$div"),
        slow("m_axis_tready", "ready", "ports"),
    ],
)
def test_verilog_that_it_cannot_account_for_is_not_proved(sigmoid, old, new, reason):
    core, verilog = sigmoid
    assert old in verilog
    proof = proof_of(core, verilog.replace(old, new))
    assert not proof.proved
    assert re.search(reason, proof.reason)


def test_submodules_and_xnor_are_read(sigmoid):
    core, verilog = sigmoid
    wrapper = """
    module gatemint_core(input clk, rst, s_axis_tvalid, m_axis_tready, input [{top}:0] s_axis_tdata,
                         output s_axis_tready, m_axis_tvalid, output [15:0] m_axis_tdata);
      wire [15:0] result;
      (* keep_hierarchy *) inner core(
        .clk(clk), .rst(rst), .s_axis_tdata(s_axis_tdata), .s_axis_tvalid(s_axis_tvalid),
        .m_axis_tdata(result),
        .s_axis_tready(s_axis_tready), .m_axis_tvalid(m_axis_tvalid), .m_axis_tready(m_axis_tready));
      assign m_axis_tdata = {{result[15:1] ~^ 15'h{mask}, ~^{{result[0], 1'h1}}}};
    endmodule
    """
    inner = verilog.replace("module gatemint_core", "module inner")
    top = core.input_packing.width - 1
    assert proof_of(core, inner + wrapper.format(top=top, mask="7fff")).proved
    assert proof_of(core, inner + wrapper.format(top=top, mask="7ffe")).counterexample


@pytest.mark.parametrize("change", [{"latency_cycles": 2}, {"interval_cycles": 4}, {"classes": ("c1", "c0")}])
def test_core_json_must_be_true(sigmoid, change):
    core, verilog = sigmoid
    assert not prove(verilog, core.model, msgspec.structs.replace(core_description(core), **change)).proved


def test_one_wrong_table_entry_comes_with_an_input(sigmoid):
    core, verilog = sigmoid
    entry = re.search(r"\[5\] = 16'h[0-9a-f]{2}([0-9a-f]{2});", verilog)
    proof = proof_of(core, verilog.replace(entry[0], "[5] = 16'h0000;"))
    assert "argument is 5" in proof.reason
    assert (proof.counterexample.expected[1], proof.counterexample.actual[1]) == (int(entry[1], 16), 0)


@pytest.mark.parametrize(
    "register", ["sum_shape", *map(slow, ["product_shape", "shifted_shape", "value_shape"])]
)
def test_a_serial_core_with_a_register_too_narrow_is_not_proved(register):
    core = SerialCore(small_model(15))
    shape = getattr(core.program, register)
    setattr(core.program, register, type(shape)(shape.width - 2, shape.signed))
    proof = proof_of(core)
    assert not proof.proved
    assert proof.counterexample.actual != proof.counterexample.expected
