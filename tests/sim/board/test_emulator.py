"""The virtual board, through pyserial."""

import re
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
import serial
from gatemint.fpga.build_info import IOConfig
from gatemint.fpga.host.driver import BoardEngine
from gatemint.fpga.host.port import LinkError
from gatemint.hdl.ports.frames import Frame, FrameKind
from gatemint.sim.board.emulator import Emulator
from gatemint.sim.board.virtual import LinkBoard
from support.cores import SumCore, sum_model
from support.flow_tools import needs
from support.models import random_codes

MODEL = sum_model()
PROTOCOL = Path(__file__).parents[3] / "docs" / "protocol.md"


@contextmanager
def running(core):
    with Emulator(LinkBoard(core, IOConfig())) as emulator:
        thread = threading.Thread(target=emulator.serve)
        thread.start()
        try:
            yield emulator
        finally:
            emulator.stop()
            thread.join()


def check(emulator, rows):
    codes = random_codes(MODEL, rows)
    with closing(BoardEngine(MODEL, emulator.port, timeout=10)) as engine:
        assert np.array_equal(engine.run(codes), MODEL.predict(codes))
        assert engine.resent == 0


@needs("g++")
def test_one_client_after_another_even_a_careless_one():
    with running(SumCore(MODEL)) as emulator:
        assert "CXXRTL" in emulator.board.simulator
        check(emulator, 1372)
        with serial.Serial(emulator.port) as port:
            port.write(Frame(FrameKind.CLASSIFY, 1, 1, 5).encode() * 300 + b"half a fra")
        check(emulator, 10)
        with closing(BoardEngine(sum_model(bias=1), emulator.port, timeout=10)) as engine:
            with pytest.raises(LinkError, match="another model"):
                engine.identify()


@needs("g++")
@pytest.mark.acceptance
def test_the_clock_runs_until_a_slow_core_has_answered():
    with running(SumCore(MODEL, latency=50_000)) as emulator:
        check(emulator, 3)


def test_without_a_compiler_it_says_so_and_still_works(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with running(SumCore(MODEL)) as emulator:
        assert "Amaranth's simulator" in emulator.board.simulator
        check(emulator, 10)


@needs("g++")
def test_the_client_in_the_manual_works():
    page = PROTOCOL.read_text(encoding="utf-8")
    client = {}
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], client)
    assert client["frame"](0, 1234, 0x12345678, 5).hex(" ") in page
    assert client["frame"](1, 0, 0, 0).hex(" ") in page
    with running(SumCore(MODEL)) as emulator, serial.Serial(emulator.port, timeout=30) as port:
        assert client["identify"](port) == (1, 10, MODEL.fingerprint[:7].hex())
        assert client["ask"](port, 0, 5, 0x04030201, 5, 2) == 10 << 1 | 1
