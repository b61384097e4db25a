import re

import numpy as np
import pytest
from amaranth_boards.arty_a7 import ArtyA7_35Platform
from amaranth_boards.resources import LEDResources, UARTResource
from amaranth_boards.tinyfpga_bx import TinyFPGABXPlatform
from amaranth_boards.upduino_v3 import UpduinoV3Platform
from gatemint.common.errors import InputError
from gatemint.common.progress import silent
from gatemint.fpga.boards import BOARDS, find_board
from gatemint.fpga.build_info import IOConfig, Resources
from gatemint.fpga.host.driver import BoardEngine
from gatemint.fpga.io_config import check_io_config, device_pins, package_pins, prepare_top
from gatemint.fpga.toolchain.build import build_bitstream
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.ports.device import Device
from gatemint.sim.board.bridges import PinPort, SpiPort
from gatemint.sim.board.pins import WiredLine
from gatemint.sim.board.unpacking import unpack_bitstream
from gatemint.sim.engines.bitstream import BitstreamEngine
from support.cases import slow
from support.cores import SumCore, sum_model
from support.flow_tools import needs
from support.models import random_codes


@pytest.mark.parametrize(
    ("name", "family", "megahertz", "cells", "rams"),
    [
        ("icebreaker", "ice40", 12, 5280, 30),
        ("iCEstick", "ice40", 12, 1280, 16),
        ("ulx3s-12f", "ecp5", 25, 24288, 56),
        ("ulx3s-85f", "ecp5", 25, 83640, 208),
        ("tangnano9k", "gowin", 27, 8640, 26),
        ("amaranth_boards.ice40_hx8k_b_evn:ICE40HX8KBEVNPlatform", "ice40", 12, 7680, 32),
    ],
)
def test_boards_by_name(name, family, megahertz, cells, rams):
    board = find_board(name)
    assert (board.family, board.clock_hz, board.capacity) == (family, megahertz * 1e6, Resources(cells, rams))


@pytest.mark.parametrize("name", BOARDS)
def test_every_board_takes_both_usual_baud_rates_and_lights_a_led(name):
    BOARDS[name].check_baud(115_200)
    BOARDS[name].check_baud(1_000_000)
    assert "led_0__io" in prepared(name)["top.il"]


@pytest.mark.parametrize("name", BOARDS)
def test_only_the_tang_nanos_default_to_the_slow_rate(name):
    board = BOARDS[name]
    assert board.default_baud == (115_200 if name.startswith("tangnano") else 1_000_000)
    assert find_board(type("Mine", (board.platform_class,), {})).default_baud == board.default_baud


def test_a_rate_past_the_usb_bridge_is_refused():
    with pytest.raises(InputError, match=r"USB bridge goes up to 3000000.*default is 115200"):
        BOARDS["tangnano9k"].check_baud(4_500_000)


@pytest.mark.parametrize("baud", [1_785_714, 2_500_000])
def test_a_rate_between_those_of_the_usb_bridge_is_refused(baud):
    with pytest.raises(InputError, match=r"USB bridge cannot make.*use 1000000 or 115200"):
        BOARDS["ulx3s"].check_baud(baud)
    BOARDS["icebreaker"].check_baud(2_000_000)


def prepared(name, **io_config):
    platform, top = prepare_top(SumCore(sum_model()), find_board(name), IOConfig(baud=115_200, **io_config))
    return platform.prepare(top).files


@pytest.mark.parametrize("name", ["ulx3s", "amaranth_boards.ulx3s:ULX3S_85F_Platform"])
def test_the_ulx3s_pulls_up_both_places_of_wifi_gpio0_and_drives_neither(name):
    files = prepared(name)
    for pin in ("L2", "F1"):
        (port,) = re.findall(rf'COMP "(\w+)" SITE "{pin}"', files["top.lpf"])
        assert re.search(rf'PORT "{port}".*PULLMODE=UP', files["top.lpf"])
        assert re.search(rf"input \d+ +\\{port}$", files["top.il"], re.MULTILINE)


def test_the_tang_nanos_leds_are_at_1v8():
    assert re.findall(r'"led_\d__io" IO_TYPE=(\w+)', prepared("tangnano9k")["top.cst"]) == ["LVCMOS18"] * 6


def led_driver(files):
    """The lines of the design's SB_RGBA_DRV, or none."""
    found = re.search(r"(?s)cell \\SB_RGBA_DRV .*?\n *end\n", files["top.il"])
    return " ".join(found[0].split()) if found else ""


class MyUpduino(UpduinoV3Platform):
    default_clk = "clk12"
    resources = (
        *UpduinoV3Platform.resources,
        *LEDResources(pins="41 39 40 2", invert=True),
        UARTResource(0, rx="15", tx="14"),
    )


@pytest.mark.parametrize("name", ["upduino3", MyUpduino])
def test_the_upduinos_leds_are_driven_at_the_lowest_current(name):
    files = prepared(name)
    driver = led_driver(files)
    assert re.findall(r'_(CURRENT|MODE) "(\w+)"', driver) == [("MODE", "0b1"), *[("CURRENT", "0b000001")] * 3]
    for channel, pin in enumerate((39, 40, 41)):
        (port,) = re.findall(rf"set_io (\w+) {pin}$", files["top.pcf"], re.MULTILINE)
        assert f"connect \\RGB{channel} \\{port} " in driver
        assert f"PACKAGE_PIN \\{port} " not in files["top.il"]
    assert ("PACKAGE_PIN \\led_3__io " in files["top.il"]) == (name is MyUpduino)


@pytest.mark.parametrize("name", ["pico-ice", "icebreaker"])
def test_leds_that_have_resistors_keep_their_plain_outputs(name):
    files = prepared(name)
    assert not led_driver(files)
    assert "PACKAGE_PIN \\led_0__io " in files["top.il"]


@pytest.mark.parametrize("name", ["upduino3", MyUpduino])
@pytest.mark.parametrize(
    ("sensor", "wire", "pin"),
    [(None, "cipo", 39), ("adxl345", "sclk", 40), ("hm01b0", "sda", 41), ("hm01b0", "trig", 39)],
)
def test_no_wire_drives_the_upduinos_led(name, sensor, wire, pin):
    link, board = "uart" if sensor else "spi", find_board(name)
    free = map(str, (2, 3, 4, 6, 9, 10, 11, 12, 13))
    pins = {pin.name: next(free) for pin in device_pins(link, sensor)}
    check_io_config(board, IOConfig(link=link, sensor=sensor, pins=pins))
    with pytest.raises(InputError, match=f"pin {pin} .* no resistor, which {wire}"):
        check_io_config(board, IOConfig(link=link, sensor=sensor, pins=pins | {wire: str(pin)}))


@needs("icebox_vlog", "g++")
@pytest.mark.parametrize(
    "io_config", [IOConfig(), slow(IOConfig(link="spi", pins={"cs": "40"}))], ids=["uart", "spi"]
)
def test_the_upduinos_bitstream_answers_and_shows_each_label_on_its_leds(io_config):
    """Over SPI, a wire takes the pin of the third LED."""
    model = sum_model(features=8, bits=2, classes=8)
    build = build_bitstream(ParallelCore(model), BOARDS["upduino3"], io_config)
    bench, labels = unpack_bitstream(build.bitstream, build.info, silent), np.arange(8)
    if io_config.link == "spi":
        port = SpiPort(bench, clock_hz=12e6)
        line, shown = port._line, labels % 4
    else:
        line, shown = WiredLine(bench, Device(), 12e6), labels
        port = PinPort(line, clock_hz=12e6, baud=io_config.baud)
    line.clock(b"\x01" * 600)
    engine = BoardEngine(model, port, timeout=0.002)
    for label, leds in zip(labels, shown, strict=True):
        codes = np.eye(8, dtype=np.int64)[[label]]
        assert (engine.run(codes)[0, 0], line.leds) == (label, leds)
    codes = random_codes(model, 20)
    assert np.array_equal(
        BitstreamEngine(model, build.bitstream, build.info).run(codes), model.predict(codes)
    )


def test_a_led_that_shares_a_uart_pin_is_left_out():
    constraints = prepared("amaranth_boards.colorlight_5a75b_r7_0:Colorlight_5A75B_R70Platform")["top.lpf"]
    assert re.findall(r'COMP "(\w+)" SITE "P11"', constraints) == ["uart_0__tx__io"]


def test_a_platform_from_a_file_inherits_its_programmer(tmp_path):
    source = "from amaranth_boards.icestick import *\nclass Mine(ICEStickPlatform): pass\nx = 1\n"
    (tmp_path / "my board.py").write_text(source)
    board = find_board(f"{tmp_path}/my board.py:Mine")
    assert (board.title, board.device, board.programmer) == ("Mine", "iCE40HX1K", "ice40_generic")
    with pytest.raises(InputError, match="has no class 'x'"):
        find_board(f"{tmp_path}/my board.py:x")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("icebraker", "choose one of icebreaker, icestick"),
        ("no_such_module:Board", "No module named"),
        ("no such file.py:Board", "FileNotFoundError"),
        ("collections:OrderedDict", "not an iCE40, ECP5 or Gowin platform"),
        ("amaranth.vendor:GowinPlatform", "cannot make a platform"),
        (ArtyA7_35Platform, "not an iCE40, ECP5 or Gowin platform"),
        (TinyFPGABXPlatform, "a resource `uart` 0"),
    ],
)
def test_an_unusable_board_is_refused_with_the_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        find_board(name)


@pytest.mark.parametrize(
    "name", ["arty-a7", "basys3", "de10-lite", "amaranth_boards.arty_a7:ArtyA7_35Platform"]
)
def test_a_xilinx_or_intel_board_is_answered_with_how_to_use_the_core(name):
    with pytest.raises(InputError, match=r"add core\.v to your Vivado or Quartus project"):
        find_board(name).check_tools()


@pytest.mark.parametrize("name", BOARDS)
def test_every_board_has_pins_for_spi(name):
    assert len({*package_pins(BOARDS[name], IOConfig(link="spi")).values()}) == 4


@pytest.mark.parametrize(
    ("pins", "cause"),
    [({"miso": "4"}, "no wire"), ({"cs": "pmod_0:2"}, "both take"), ({"cs": "4\nset_io"}, "no pin")],
)
def test_a_bad_pin_is_refused(pins, cause):
    with pytest.raises(InputError, match=cause):
        package_pins(BOARDS["icebreaker"], IOConfig(link="spi", pins=pins))
