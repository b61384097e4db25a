# amaranth: UnusedElaboratable=no
"""A filter bank behind the UART and SPI links: takes, requests that are no take, and the highest rate."""

import numpy as np
import pytest
from gatemint.common.errors import CheckError, InputError
from gatemint.fpga.host.driver import BoardEngine
from gatemint.hdl.export.templates import core_header
from gatemint.hdl.ports.frames import FILLER, Frame, FrameDecoder, FrameKind, payload_groups, request_words
from gatemint.hdl.ports.link import SpiLink, UartLink
from gatemint.hdl.ports.rates import least_spi_divisor, least_uart_divisor
from gatemint.hdl.ports.spi import LEAST_BIT_CLOCKS
from gatemint.hdl.ports.uart import MIN_DIVISOR
from gatemint.sim.board.bridges import PinPort, SpiPort
from gatemint.sim.board.pins import CompiledLine, compile_gateware
from gatemint.sim.vectors import random_samples
from gatemint.spec.chain import pack_transfers
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.bank.resonators import ResonatorFront, band_near
from support.chains import chain_core
from support.flow_tools import needs
from support.listening import loudest_feature_chain, small_sound_front
from support.spi_host import OK, Host

pytestmark = needs("g++")

NO_EVENT = -4
CLOCK_HZ = 12e6
CHAIN = loudest_feature_chain(small_sound_front())
TAKES = random_samples(CHAIN.front, 6, np.random.default_rng(0))
NO_TAKES = {
    "quiet": np.zeros_like(TAKES[:1]),
    "steady": np.random.default_rng(0).integers(-900, 900, TAKES[:1].shape),
    "late": np.pad(TAKES[:1], ((0, 0), (CHAIN.front.lead, 0), (0, 0)))[:, : CHAIN.samples],
    "early": np.roll(TAKES[:1], -CHAIN.front.lead, axis=1),
}


def uart_port(chain, haste=1.0):
    divisor = least_uart_divisor(chain)
    bench = compile_gateware(UartLink(chain_core(chain, "serial"), divisor=divisor))
    return PinPort(CompiledLine(bench), clock_hz=CLOCK_HZ, baud=haste * CLOCK_HZ / divisor)


def spi_port(chain):
    bench = compile_gateware(SpiLink(chain_core(chain, "serial")))
    return SpiPort(bench, clock_hz=CLOCK_HZ, bit_clocks=least_spi_divisor(chain))


def request(sequence, take):
    (word,) = request_words(CHAIN, take)
    return Frame(FrameKind.CLASSIFY, sequence, word, payload_groups(CHAIN)[0]).encode()


def replies(port, data):
    port.write(data + FILLER * 100)
    heard = b""
    while port.backlog:
        heard += port.read()
    return [(frame.sequence, frame.groups) for frame in FrameDecoder(99).feed(heard)]


@pytest.fixture(scope="module")
def port():
    return uart_port(CHAIN)


def test_takes_are_answered_back_to_back(port):
    engine = BoardEngine(CHAIN, port)
    assert np.array_equal(engine.run(TAKES), CHAIN.predict(TAKES)) and engine.resent == 0


@pytest.mark.parametrize("kind", NO_TAKES)
def test_a_request_that_is_no_take_gets_an_empty_reply_in_the_time_of_any_other(port, kind):
    engine = BoardEngine(CHAIN, port)
    engine.identify()
    filler = FILLER * (-(-engine._spacing // 64) - len(first := request(1, NO_TAKES[kind])))
    assert replies(port, first + filler + request(2, TAKES[:1])) == [(1, 0), (2, payload_groups(CHAIN)[1])]


def test_a_damaged_request_costs_no_other(port):
    whole = request(1, TAKES[:1])
    for damaged in (whole[:900] + FILLER, whole[:900] + whole[901:], whole[:900] + b"\0" + whole[900:]):
        assert replies(port, damaged + request(2, TAKES[:1])) == [(2, payload_groups(CHAIN)[1])]


def test_the_driver_names_a_request_with_no_event_and_goes_on(port):
    engine = BoardEngine(CHAIN, port)
    with pytest.raises(CheckError, match="found no event"):
        engine.run(NO_TAKES["quiet"])
    assert np.array_equal(engine.run(TAKES[:1]), CHAIN.predict(TAKES[:1]))


def test_the_c_driver_tells_no_event_from_no_answer(tmp_path):
    host = Host(tmp_path, core_header(chain_core(CHAIN, "serial")), spi_port(CHAIN).exchange)
    assert host.start() == OK
    for take, other in zip(TAKES[:, None], NO_TAKES.values(), strict=False):
        assert host.ask(pack_transfers(CHAIN, other), len(CHAIN.outputs))[0] == NO_EVENT
        assert host.ask(pack_transfers(CHAIN, take), len(CHAIN.outputs)) == (
            OK,
            CHAIN.predict(take)[0].tolist(),
        )


def many_bands(bits):
    bands = tuple(dict.fromkeys(map(band_near, np.geomspace(0.02, 0.45, 20))))
    front = ResonatorFront((InputFormat("x", bits, True, 0.0, 0),), 256, bands, 4, True, ())
    return loudest_feature_chain(front.with_every_feature().keeping([0, 30, 50, -2]))


@pytest.mark.parametrize(("bits", "connect"), [(5, spi_port), (10, lambda chain: uart_port(chain, 1.02))])
def test_a_slow_bank_keeps_up_at_its_highest_rate(bits, connect):
    chain = many_bands(bits)
    assert least_uart_divisor(chain) > MIN_DIVISOR and least_spi_divisor(chain) > LEAST_BIT_CLOCKS
    windows, engine = (
        random_samples(chain.front, 8, np.random.default_rng(0)),
        BoardEngine(chain, connect(chain)),
    )
    assert np.array_equal(engine.run(windows), chain.predict(windows)) and engine.resent == 0


def test_a_rate_that_the_bank_cannot_follow_is_refused_or_stated():
    core = chain_core(chain := many_bands(5), "serial")
    with pytest.raises(InputError, match="lower --baud"):
        UartLink(core, divisor=least_uart_divisor(chain) - 1)
    assert f"up to 1/{least_spi_divisor(chain)} of the" in core_header(core)
