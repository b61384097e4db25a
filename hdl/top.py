"""The whole design for a board: gateware, and its pads."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from amaranth import ClockDomain, Elaboratable, Module
from amaranth.build import Platform, ResourceError
from amaranth.lib import io

from .ports import led_driver
from .ports.pins import FAR_DOMAIN, Drive, Gateware, Pin

IDLE_PINS = "idle_pin"
"""Resources of this name become inputs that nothing reads, so that their pull resistors take effect."""
HIGH_PINS = "high_pin"
"""Resources of this name are driven high."""
DEVICE_PINS = "device_pin"
"""The resources for the pins of a sensor or an SPI controller, numbered in their order."""
BARE_LEDS = "has_bare_leds"
"""A platform sets this attribute where the LEDs on the pins of its chip's LED driver have no resistors."""


class Top(Elaboratable):
    """Suits any platform with a default clock. `gateware` is called with the number of free LEDs."""

    def __init__(self, gateware: Callable[[int], Gateware], pins: Sequence[Pin] = (), *, uart: bool = True):
        self._gateware, self._pins, self._uart = gateware, pins, uart
        self.leds: list[Any] = []
        """The LEDs' ports, once the design has been elaborated."""

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        ports = [platform.request(DEVICE_PINS, number, dir="-") for number in range(len(self._pins))]
        uart = platform.request("uart", 0, dir="-") if self._uart else None
        self.leds = leds = _free_ports(platform, "led")
        m.submodules.gateware = gateware = self._gateware(len(leds))
        for pin, port in zip(self._pins, ports, strict=True):
            _attach(m, gateware, pin, port)
        if uart:
            m.submodules.rx = io.Buffer("i", uart.rx)
            m.submodules.tx = io.Buffer("o", uart.tx)
            m.d.comb += [gateware.rx.eq(m.submodules.rx.i), m.submodules.tx.o.eq(gateware.tx)]

        # Spare LEDs are driven too, since a floating pin makes one glow.
        outputs = _limit_current(m, platform, [(port, gateware.leds >> bit) for bit, port in enumerate(leds)])
        outputs += [(port, 1) for port in _free_ports(platform, HIGH_PINS)]
        for number, (port, level) in enumerate(outputs):
            pad: Any = io.Buffer("o", port)
            m.submodules[f"output{number}"] = pad
            m.d.comb += pad.o.eq(level)
        m.submodules += [io.Buffer("i", port) for port in _free_ports(platform, IDLE_PINS)]
        return m


def _limit_current(m: Module, platform: Platform, leds: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """Connects the LEDs that have no resistors to the chip's LED driver, and returns the others."""
    if not getattr(platform, BARE_LEDS, False):
        return leds
    by_pin = {port.io.metadata[0].name: (port, level) for port, level in leds}
    if by_pin.keys() & led_driver.PINS:
        m.submodules.led_driver = led_driver.led_driver(by_pin)
    return [led for pin, led in by_pin.items() if pin not in led_driver.PINS]


def _attach(m: Module, gateware: Gateware, pin: Pin, port: Any) -> None:
    direction = {Drive.OUTPUT: "o", Drive.SELECTED: "o", Drive.OPEN_DRAIN: "io"}.get(pin.drive, "i")
    pad: Any = io.Buffer(direction, port)
    m.submodules[f"pad_{pin.name}"] = pad
    sensed, driven = gateware.sensed[pin.name], gateware.driven[pin.name]
    match pin.drive:
        case Drive.INPUT:
            m.d.comb += sensed.eq(pad.i)
        case Drive.CLOCK:
            m.domains += (far := ClockDomain(FAR_DOMAIN, reset_less=True))
            m.d.comb += far.clk.eq(pad.i)
        case Drive.OUTPUT:
            m.d.comb += pad.o.eq(driven)
        case Drive.SELECTED:
            m.d.comb += [pad.o.eq(driven), pad.oe.eq(~gateware.sensed.cs)]
        case Drive.OPEN_DRAIN:
            m.d.comb += [sensed.eq(pad.i), pad.o.eq(0), pad.oe.eq(~driven)]


def _free_ports(platform: Platform, name: str) -> list[Any]:
    """Returns the resources of this name whose pins are free: an LED may share a pin with the UART."""
    ports = []
    for number in sorted(number for other, number in platform.resources if other == name):
        with suppress(ResourceError):
            ports.append(platform.request(name, number, dir="-"))
    return ports
