"""The host driver against the gateware, behind a mock of the pico-ice's firmware."""

import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from gatemint.common.progress import silent
from gatemint.flow.stages.engines import EngineChoice, open_engine
from gatemint.flow.store.contents import Run
from gatemint.fpga.build_info import IOConfig
from gatemint.fpga.host.driver import BoardEngine
from gatemint.fpga.host.pacing import FIFO_BYTES, PacedPort
from gatemint.hdl.ports.frames import FILLER
from gatemint.sim.board.emulator import Emulator
from gatemint.sim.board.virtual import LinkBoard
from support.cases import slow
from support.chains import chain_core, image_front, noise, revealing_chain
from support.cores import SumCore, simulated_port, sum_model
from support.flow_tools import gatemint, needs, read_json
from support.models import random_codes
from support.pico_ice import PicoIce

pytestmark = needs("g++")
MODEL = sum_model()
ROWS = random_codes(MODEL, 1372)
TIMEOUT = 0.02  # of simulated time
USB_FRAME = 0.001


@pytest.fixture(scope="module")
def image_core():
    """Its request takes 883 bytes, and gets no answer until the last."""
    rng = np.random.default_rng(0)
    return chain_core(revealing_chain(image_front(32, 24, (0, 0, 32, 24), (8, 8), 2, 5, rng), rng))


def images(core, count):
    return noise(core.chain.front, count, np.random.default_rng(1))


def check(reference, port, codes, **options):
    with closing(BoardEngine(reference, port, **{"timeout": TIMEOUT} | options)) as engine:
        assert np.array_equal(engine.run(codes), reference.predict(codes))
    return engine


@pytest.mark.parametrize("frame", [0, USB_FRAME])
def test_1372_rows_pass_though_nobody_names_the_board(frame):
    assert check(MODEL, PicoIce(simulated_port(SumCore(MODEL)), frame=frame), ROWS).resent == 0


@pytest.mark.parametrize("frame", [0, USB_FRAME])
def test_images_pass_though_nobody_names_the_board(image_core, frame):
    port = PicoIce(simulated_port(image_core), frame=frame)
    assert check(image_core.reference, port, images(image_core, 3)).resent == 0


@pytest.mark.parametrize(
    ("model", "latency", "divisor"),
    [
        (MODEL, 1, 12),
        slow(MODEL, 1, 104),
        slow(MODEL, 1500, 12),
        slow(MODEL, 5000, 12),
        slow(sum_model(features=1, bits=7, classes=10), 1, 12),
        slow(sum_model(features=64, classes=10), 1, 12),
    ],
    ids=["plain", "115200 baud", "filler", "a slow core", "longer replies", "wide words"],
)
def test_nothing_is_dropped_where_the_board_is_named(model, latency, divisor):
    port = PicoIce(simulated_port(SumCore(model, latency=latency), divisor=divisor))
    engine = check(model, port, random_codes(model, 100), baud=12_000_000 // divisor, small_fifo=True)
    assert (port.dropped, engine.resent) == (0, 0)


def test_an_image_is_sent_more_slowly_until_it_passes_a_firmware_that_stalls(image_core):
    port = PicoIce(simulated_port(image_core), frame=4 * USB_FRAME)
    assert check(image_core.reference, port, images(image_core, 2)).resent == 2


def test_a_fifo_that_holds_the_probe_but_not_a_window_is_found_by_its_losses():
    assert check(MODEL, PicoIce(simulated_port(SumCore(MODEL)), fifo=128), ROWS).paced


def test_slack_grows_once_for_each_lost_write_and_shrinks_after_many_good_ones():
    port = PacedPort(simulated_port(SumCore(MODEL), step_bytes=1), baud=1_000_000)

    def pause():
        start = port.now()
        port.write(FILLER * (FIFO_BYTES + 1), 1)
        return round((port.now() - start) / USB_FRAME)

    assert pause() == 1
    for _ in range(5):
        port.slow_down()
    pauses = [pause() for _ in range(100)]
    assert (set(pauses[:-1]), pauses[-1]) == ({2}, 1)


def test_an_ordinary_bridge_is_not_paced_even_if_noise_spoils_a_probe(image_core):
    assert not check(image_core.reference, simulated_port(image_core), images(image_core, 1)).paced
    port, cuts = simulated_port(SumCore(MODEL)), iter([30])
    write = port.write
    port.write = lambda data, timeout: write(data[: next(cuts, None)])
    assert not check(MODEL, port, ROWS).paced


@contextmanager
def behind_a_terminal(core):
    board = LinkBoard(core, IOConfig())
    board.port = PicoIce(board.port)
    with Emulator(board) as emulator:
        thread = threading.Thread(target=emulator.serve)
        thread.start()
        try:
            yield emulator
        finally:
            emulator.stop()
            thread.join()


def test_rows_pass_through_a_serial_device():
    with behind_a_terminal(SumCore(MODEL)) as emulator:
        check(MODEL, emulator.port, ROWS, timeout=10)


@pytest.mark.parametrize(("programmer", "paced"), [("pico-ice", True), ("ice40_generic", False)])
def test_a_folders_build_tells_the_driver_of_a_pico_ice(programmer, paced):
    run = SimpleNamespace(
        reference=MODEL, build=SimpleNamespace(programmer=programmer, link="uart", baud=9600)
    )
    with behind_a_terminal(SumCore(MODEL)) as emulator:
        with closing(open_engine(run, EngineChoice("board", emulator.port), silent)) as engine:
            assert engine.paced == paced


@pytest.mark.acceptance
def test_the_banknotes_pass_from_the_command_line(data_dir, tmp_path):
    gatemint("run", "banknote", "-o", tmp_path, "--board", "pico-ice")
    with behind_a_terminal(Run.open(tmp_path).core()) as emulator:
        gatemint("compare", tmp_path, "--engine", "board", "--port", emulator.port)
    compared = read_json(tmp_path)["compare"]
    assert (compared["engine"], compared["rows"], compared["mismatches"]) == ("board", 1372, 0)
    assert emulator.board.port.dropped == 0


def test_an_image_passes_through_a_serial_device(image_core):
    with behind_a_terminal(image_core) as emulator:
        check(image_core.reference, emulator.port, images(image_core, 1), timeout=1)
