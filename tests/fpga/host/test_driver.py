"""The host driver against the gateware's pins, with faults between them."""

import os
import threading
from collections import Counter

import numpy as np
import pytest
import serial
from gatemint.common.errors import InputError
from gatemint.fpga.host import driver
from gatemint.fpga.host.driver import BoardEngine
from gatemint.fpga.host.port import LinkError
from gatemint.hdl.ports.frames import OVERHEAD, Frame, FrameKind, payload_groups
from gatemint.hdl.serial.core import SerialCore
from gatemint.sim.board.bridges import PinPort
from support.cases import slow
from support.cores import SumCore, simulated_port, sum_model
from support.flow_tools import needs
from support.models import random_codes, random_model

pytestmark = needs("g++")
SLOW = pytest.mark.acceptance  # each other shape of link takes seconds to compile
MODEL = sum_model()
TIMEOUT = 0.001  # of simulated time: 100 bytes


class Faulty:
    """A port that loses, adds, corrupts or repeats bytes, at the given rates a byte, each way."""

    name = "a faulty port"

    def __init__(self, port, seed, outward, inward):
        self.port, self.rng, self.rates = port, np.random.default_rng(seed), {"out": outward, "in": inward}
        self.now, self.close, self.faults = port.now, port.close, Counter()

    def damage(self, data, way):
        result = bytearray()
        for byte, chance in zip(data, self.rng.random(len(data)), strict=True):
            if chance >= self.rates[way]:
                result.append(byte)
                continue
            other = byte ^ int(self.rng.integers(1, 256))
            choices = {"lost": [], "extra": [other, byte], "corrupt": [other], "repeat": [byte, byte]}
            choices["burst"] = self.rng.bytes(12)
            kind = self.rng.choice(list(choices))
            self.faults[way, kind] += 1
            result.extend(choices[kind])
        return bytes(result)

    def write(self, data, timeout):
        self.port.write(self.damage(data, "out"))

    def read(self):
        return self.damage(self.port.read(), "in")


def check(model, port, rows, **options):
    engine, codes = BoardEngine(model, port, timeout=TIMEOUT, **options), random_codes(model, rows)
    assert np.array_equal(engine.run(codes), model.predict(codes))
    return engine


@pytest.mark.parametrize("rows", [0, 1, slow(9000)])
def test_any_number_of_rows_even_past_the_sequence_numbers(rows):
    assert check(MODEL, simulated_port(SumCore(MODEL)), rows).resent == 0


@SLOW
def test_115200_baud():
    assert (
        check(MODEL, simulated_port(SumCore(MODEL), divisor=104, error=-0.0016), 50, baud=115_200).resent == 0
    )


SHAPES = {
    "longer requests": (MODEL, 1),
    "equal lengths": (sum_model(features=1, bits=6), 1),
    "longer replies": (sum_model(features=1, bits=7, classes=10), 1),
    "wide words": (sum_model(features=64, classes=10), 1),
    "a slow core": (MODEL, 5000),
    "all three alike": (sum_model(features=1, bits=6), 720),
}


def shapes(quick, *others):
    return [quick, *(pytest.param(name, marks=SLOW) for name in others)]


@pytest.mark.parametrize("error", [-0.02, 0, 0.02])
@pytest.mark.parametrize("shape", shapes(*SHAPES))
def test_streams_at_the_pace_of_the_slowest_part_and_loses_nothing(shape, error):
    model, latency = SHAPES[shape]
    port = simulated_port(SumCore(model, latency=latency), error=error)
    clocks_a_row = max(latency, 120 * (OVERHEAD + max(payload_groups(model))))
    rows = 400_000 // clocks_a_row
    assert check(model, port, rows).resent == 0
    assert rows * clocks_a_row / port.clocks >= 0.9


@SLOW
def test_the_serial_core():
    model = random_model(3, features=4, hidden=(90,), classes=4, readout=None)
    core = SerialCore(model)
    assert core.interval_cycles > 60 * (OVERHEAD + max(payload_groups(model)))  # the core sets the pace
    port = simulated_port(core, divisor=6, error=0.02)
    assert check(model, port, 200, baud=2_000_000).resent == 0
    assert 200 * core.interval_cycles / port.clocks >= 0.9


@pytest.mark.parametrize("shape", shapes("longer requests", "longer replies", "all three alike"))
def test_hundreds_of_faults_give_no_wrong_answer(shape):
    model, latency = SHAPES[shape]
    faults = Counter()
    for seed, error in enumerate([-0.02, 0, 0.02]):
        port = Faulty(simulated_port(SumCore(model, latency=latency), error=error), seed, 0.007, 0.008)
        assert check(model, port, 800).resent > 20
        faults += port.faults
    assert len(faults) == 10
    assert faults.total() >= 200


def test_glitches_on_the_wire_give_no_wrong_answer():
    """Inverted stretches of either pin's level, which also throw the UARTs out of step."""
    line, rng, count = simulated_port(SumCore(MODEL))._line, np.random.default_rng(1), Counter()

    def glitch(levels):
        levels = np.frombuffer(levels, dtype=np.uint8).copy()
        if rng.random() < 0.04:
            start = rng.integers(len(levels))
            levels[start : start + rng.integers(1, 200)] ^= 1
            count["glitches"] += 1
        return levels.tobytes()

    class Glitching:
        def clock(self, rx):
            return glitch(line.clock(glitch(rx)))

    assert check(MODEL, PinPort(Glitching(), clock_hz=12e6, baud=1e6, step_bytes=16), 4000).resent > 100
    assert count["glitches"] >= 200


def test_outlasts_an_outage():
    port = Faulty(simulated_port(SumCore(MODEL)), 0, 0, 0)
    port.read = lambda: data * (not 0.01 < port.now() < 0.0135) if (data := port.port.read()) else b""
    assert check(MODEL, port, 200).resent > 30


def test_replies_to_an_earlier_program_are_not_taken_for_ours(monkeypatch):
    port = simulated_port(SumCore(MODEL))
    port.write(b"".join(Frame(FrameKind.CLASSIFY, n, n, 5).encode() for n in range(300)) + b"\x01\x02")
    monkeypatch.setattr("secrets.randbits", lambda bits: 0)
    assert check(MODEL, port, 300).resent == 0


@pytest.mark.parametrize(
    "other", [sum_model(bias=1), sum_model(features=64, classes=10)], ids=["bias", "shape"]
)
def test_a_board_with_another_model_is_refused(other):
    with pytest.raises(LinkError, match=f"another model.*{MODEL.fingerprint[:7].hex()}"):
        check(other, simulated_port(SumCore(MODEL)), 1)


def test_a_board_with_another_protocol_is_refused(monkeypatch):
    monkeypatch.setattr(driver, "VERSION", 2)
    with pytest.raises(LinkError, match="protocol 1, not 2"):
        check(MODEL, simulated_port(SumCore(MODEL)), 1)


def test_the_wrong_baud_rate_is_an_error():
    with pytest.raises(LinkError, match="1000000 baud"):
        check(MODEL, simulated_port(SumCore(MODEL), error=-0.2), 1)


def test_a_link_that_spoils_every_sample_is_given_up():
    port = Faulty(simulated_port(SumCore(MODEL)), 0, 0, 0)
    port.write = lambda data, timeout: port.port.write(data if data.startswith(b"\xff\xff") else b"")
    with pytest.raises(LinkError, match="lost one sample 12 times"):
        check(MODEL, port, 3)


def test_a_device_that_never_stops_talking_is_given_up():
    port = Faulty(simulated_port(SumCore(MODEL)), 0, 0, 0)
    for chatter in (b"$GPGGA,hello\r\n", Frame(FrameKind.CLASSIFY, 5, 0, 2).encode()):
        port.read = lambda chatter=chatter: port.port.read()[:0] + chatter
        with pytest.raises(LinkError, match=r"sent \d+ bytes but no valid reply"):
            check(MODEL, port, 1)


@pytest.fixture
def terminal():
    controller, device = os.openpty()
    with os.fdopen(controller, "r+b", buffering=0) as far_end:
        yield far_end, os.ttyname(device)
    os.close(device)


def test_a_silent_device(terminal):
    engine = BoardEngine(MODEL, terminal[1], timeout=0.02)
    with pytest.raises(LinkError, match="no reply from"):
        engine.identify()
    engine.close()


def test_a_device_that_is_unplugged_while_we_wait(terminal):
    far_end, device = terminal
    engine = BoardEngine(MODEL, device, timeout=60)
    threading.Thread(target=lambda: (far_end.read(1), far_end.close())).start()
    with pytest.raises(LinkError, match="unplugged"):
        engine.identify()
    engine.close()


def test_a_device_that_takes_no_more_data(terminal):
    engine = BoardEngine(MODEL, terminal[1])
    with pytest.raises(LinkError, match="stopped taking data"):
        engine._port.write(bytes(1 << 20), 0.05)
    engine.close()


def test_a_device_in_use(terminal):
    engine = BoardEngine(MODEL, terminal[1])
    with pytest.raises(InputError, match="another program"):
        BoardEngine(MODEL, terminal[1])
    engine.close()


def test_a_missing_device_and_a_plain_file(tmp_path):
    with pytest.raises(InputError, match="no such device"):
        BoardEngine(MODEL, tmp_path / "absent")
    (tmp_path / "table.csv").write_text("1,2\n")
    with pytest.raises(InputError, match="no serial port"):
        BoardEngine(MODEL, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text() == "1,2\n"


def test_a_pseudo_terminal_is_never_asked_for_a_rate_that_macos_refuses(terminal):
    engine = BoardEngine(MODEL, terminal[1], baud=1_000_000)
    assert engine._port._serial.baudrate == 9600
    engine.close()


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        (PermissionError(13, "Access is denied."), "another program"),
        (FileNotFoundError(2, ""), "no such device"),
    ],
)
def test_the_errors_of_windows_have_no_number(cause, advice, monkeypatch):
    def refuse(device, *args, **options):
        raise serial.SerialException(f"could not open port {device!r}: {cause!r}")

    monkeypatch.setattr(serial, "Serial", refuse)
    with pytest.raises(InputError, match=advice):
        BoardEngine(MODEL, "COM3")
