"""Amaranth platforms for the boards that amaranth-boards lacks, and amendments where it differs from a board.

The new pins are from the makers' own constraint files: tinyvision-ai-inc's `upduino.pcf` and `pico_ice.pcf`,
and those of sipeed/TangNano-20K-example.
"""

from typing import Any

from amaranth.build import Attrs, Clock, Connector, Pins, Resource
from amaranth.vendor import GowinPlatform, LatticeICE40Platform
from amaranth_boards.resources import LEDResources, UARTResource
from amaranth_boards.upduino_v3 import UpduinoV3Platform

from ..hdl.top import BARE_LEDS, HIGH_PINS, IDLE_PINS

_ICE40_PIN, _GOWIN_PIN = Attrs(IO_STANDARD="SB_LVCMOS"), Attrs(IO_TYPE="LVCMOS33")
_RGB_LEDS = LEDResources(pins="41 39 40", invert=True, attrs=_ICE40_PIN)


class Upduino3Platform(UpduinoV3Platform):
    """Runs on the board's 12 MHz oscillator: the chip's own may be 10% off, which no UART forgives."""

    default_clk = "clk12"
    resources = [  # noqa: RUF012
        *UpduinoV3Platform.resources,
        *_RGB_LEDS,
        UARTResource(0, rx="15", tx="14", attrs=_ICE40_PIN),
        # This deselects the flash, which shares the UART's pins.
        Resource(HIGH_PINS, 0, Pins("16", dir="o"), _ICE40_PIN),
    ]


class PicoIcePlatform(LatticeICE40Platform):
    """The RP2040's default firmware gives the clock, and forwards the UART to its second serial port."""

    device, package, default_clk = "iCE40UP5K", "SG48", "clk12"
    resources = [  # noqa: RUF012
        Resource("clk12", 0, Pins("35", dir="i"), Clock(12e6), _ICE40_PIN),
        *_RGB_LEDS,
        UARTResource(0, rx="27", tx="25", attrs=Attrs(IO_STANDARD="SB_LVCMOS", PULLUP=1)),
    ]
    connectors = [  # noqa: RUF012
        Connector("pmod", 0, "4 2 47 45 - - 3 48 46 44 - -"),
        Connector("pmod", 1, "43 38 34 31 - - 42 36 32 28 - -"),
        Connector("pmod", 2, "27 25 21 19 - - 26 23 20 18 - -"),
    ]


class TangNano20kPlatform(GowinPlatform):
    part, family, default_clk = "GW2AR-LV18QN88C8/I7", "GW2AR-18C", "clk27"
    _chipdb_device = "GW2A-18C"  # the same die, without its SDRAM
    resources = [  # noqa: RUF012
        Resource("clk27", 0, Pins("4", dir="i"), Clock(27e6), _GOWIN_PIN),
        *LEDResources(pins="15 16 17 18 19 20", invert=True, attrs=_GOWIN_PIN),
        UARTResource(0, rx="70", tx="69", attrs=Attrs(IO_TYPE="LVCMOS33", PULL_MODE="UP")),
    ]
    connectors = ()


def limit_led_current(platform: Any) -> None:
    """The UPduino's RGB LED has no series resistors, so only the chip's LED driver may light it."""
    setattr(platform, BARE_LEDS, True)


def pull_up_wifi_gpio0(platform: Any) -> None:
    """An unused pin is pulled down, and with this one low the ULX3S's ESP32 may load its own bitstream.

    It is L2 on v3.0 boards and F1 on v3.1.6, and each is something else on the other: so neither is driven.
    """
    attrs = Attrs(IO_TYPE="LVCMOS33", PULLMODE="UP")
    platform.add_resources(
        Resource(IDLE_PINS, n, Pins(pin, dir="i"), attrs) for n, pin in enumerate(("L2", "F1"))
    )


def leds_at_1v8(platform: Any) -> None:
    """The Tang Nano 9K's LEDs are on a bank with a 1.8 V supply."""
    for (name, number), led in list(platform.resources.items()):
        if name == "led" and led.ios[0].names[0] in ("10", "11", "13", "14", "15", "16"):
            platform.resources[name, number] = Resource(name, number, *led.ios, Attrs(IO_TYPE="LVCMOS18"))
