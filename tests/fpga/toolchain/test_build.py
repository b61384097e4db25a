"""Real builds: one for each family, and the two ways to fail."""

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.build import Clock, Pins, PinsN, Resource
from amaranth.lib.memory import Memory
from amaranth_boards.icestick import ICEStickPlatform
from gatemint.common.errors import CheckError, InputError, MissingToolError
from gatemint.fpga.boards import BOARDS, find_board
from gatemint.fpga.build_info import IOConfig
from gatemint.fpga.fitting.plans import estimate
from gatemint.fpga.host.port import LinkError
from gatemint.fpga.toolchain.build import FitError, TimingError, build_bitstream
from gatemint.hdl import ParallelCore, SerialCore
from gatemint.quantize.circuit.cost import estimate_cost
from gatemint.sim.engines.bitstream import BitstreamEngine
from support.cores import SumCore, sum_model
from support.flow_tools import needs
from support.models import random_codes, random_model

MODEL = random_model(1, features=4, hidden=(2,), readout="probability", input_bits=8, weight_bits=3)


class WithReset(ICEStickPlatform):
    default_rst = "button"
    resources = (*ICEStickPlatform.resources, Resource("button", 0, PinsN("78", dir="i")))


class Overclocked(ICEStickPlatform):
    default_clk = "fast"
    resources = (*ICEStickPlatform.resources[1:], Resource("fast", 0, Pins("21", dir="i"), Clock(500e6)))


class Hoarder(SumCore):
    """Its results pass through a memory of 20 block RAMs."""

    def elaborate(self, platform):
        m = Module()
        m.submodules.memory = memory = Memory(shape=10, depth=8192, init=[])
        write, read, address = memory.write_port(), memory.read_port(), Signal(13)
        m.d.sync += [address.eq(address + 1), self.o.valid.eq(self.i.valid)]
        m.d.comb += [write.addr.eq(address), write.data.eq(self.i.payload), write.en.eq(1)]
        m.d.comb += [read.addr.eq(self.i.payload), self.o.payload.eq(read.data), self.i.ready.eq(1)]
        return m


@pytest.fixture(scope="module")
def built():
    return build_bitstream(ParallelCore(MODEL), find_board(WithReset), IOConfig(baud=115_200))


def test_the_link_is_small_and_the_estimate_close(built):
    core_cells = estimate_cost(MODEL).logic_cells - sum(field.bits for field in MODEL.inputs)
    assert 250 < built.info.logic_cells - core_cells < 450
    needs = estimate(MODEL, BOARDS["icestick"], "parallel", None).needs
    assert needs.logic_cells == pytest.approx(built.info.logic_cells, rel=0.1)
    assert (needs.block_rams, built.info.block_rams) == (1, 1)
    assert built.info.capacity == BOARDS["icestick"].capacity


@pytest.mark.acceptance
def test_the_same_core_gives_the_same_bitstream_with_nothing_on_path(built, tmp_path, monkeypatch):
    (tmp_path / "a b").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "a b"))
    monkeypatch.setenv("PATH", "")
    assert build_bitstream(ParallelCore(MODEL), find_board(WithReset), IOConfig(baud=115_200)) == built
    assert not list((tmp_path / "a b").iterdir())


@needs("icebox_vlog", "g++")
def test_the_bitstream_answers_at_its_pins(built):
    engine, codes = BitstreamEngine(MODEL, built.bitstream, built.info), random_codes(MODEL, 200)
    assert np.array_equal(engine.run(codes), MODEL.predict(codes))
    assert engine.resent == 0
    with pytest.raises(LinkError, match="another model"):
        BitstreamEngine(sum_model(), built.bitstream, built.info).identify()


@needs("icebox_vlog", "g++")
def test_a_damaged_bitstream_is_refused(built):
    damaged = bytearray(built.bitstream)
    damaged[5000] ^= 1
    with pytest.raises(CheckError, match="CRC"):
        BitstreamEngine(MODEL, bytes(damaged), built.info)


def test_the_bitstream_engine_says_what_to_install(built, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MissingToolError, match="apt install fpga-icestorm"):
        BitstreamEngine(MODEL, built.bitstream, built.info)


@pytest.mark.acceptance
@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("ulx3s", b"LFE5U-12F"),
        ("tangnano9k", b"1010010111000011"),  # the sync word, A5C3
        ("icebreaker", b"\x7e\xaa\x99\x7e"),
        *((f"ulx3s-{size}f", f"LFE5U-{size}F".encode()) for size in (25, 45, 85)),
    ],
)
def test_builds_for(name, mark):
    board = BOARDS[name]
    build = build_bitstream(ParallelCore(MODEL), board)
    assert mark in build.bitstream[:500]
    assert build.info.capacity == board.capacity
    assert build.info.fmax_mhz > board.clock_hz / 1e6
    assert estimate(MODEL, board, "parallel", None).needs.logic_cells == pytest.approx(
        build.info.logic_cells, rel=0.3
    )
    if board.family != "ice40":
        with pytest.raises(InputError, match="reads iCE40 bitstreams"):
            BitstreamEngine(MODEL, build.bitstream, build.info)


@pytest.mark.acceptance
def test_the_serial_cores_estimate_is_close():
    board = BOARDS["icestick"]
    info, needs = build_bitstream(SerialCore(MODEL), board).info, estimate(MODEL, board, "serial").needs
    assert needs.logic_cells == pytest.approx(info.logic_cells, rel=0.1)
    assert needs.block_rams == pytest.approx(info.block_rams, abs=1)


@pytest.mark.acceptance
def test_a_design_that_does_not_fit():
    with pytest.raises(FitError, match=r"and 20 block RAMs, and the iCEstick has 1280 logic cells and 16"):
        build_bitstream(Hoarder(sum_model()), BOARDS["icestick"])


@pytest.mark.acceptance
def test_a_design_that_misses_timing():
    with pytest.raises(TimingError, match=r"reaches \d+\.\d+ MHz, and the Overclocked's clock needs 500 MHz"):
        build_bitstream(SumCore(sum_model(features=1)), find_board(Overclocked))
