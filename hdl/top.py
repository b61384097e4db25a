"""The whole design for a board: gateware, and its pads."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from amaranth import ClockDomain, Elaboratable, Module
from amaranth.build import Platform, ResourceError
from amaranth.lib import io

from .ports import led_driver
from .ports.pins import FAR_DOMAIN, Drive, Gateware, Lead

IDLE_PINS = "idle_pin"
"""Resources of this name become inputs that nothing reads, so that their pull resistors take effect."""
HIGH_PINS = "high_pin"
"""And those of this name are driven high."""
LEAD_PINS = "lead"
"""The leads' resources, numbered in their order."""
BARE_LEDS = "has_bare_leds"
"""A platform sets this attribute where the LEDs on the pins of its chip's LED driver have no resistors."""


class Top(Elaboratable):
    """For any platform with a default clock. `gateware` is given the number of LEDs that are free."""

    def __init__(self, gateware: Callable[[int], Gateware], leads: Sequence[Lead] = (), *, uart: bool = True):
        self._gateware, self._leads, self._uart = gateware, leads, uart
        self.leds: list[Any] = []
        """Their ports, once it has been elaborated."""

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        ports = [platform.request(LEAD_PINS, number, dir="-") for number in range(len(self._leads))]
        uart = platform.request("uart", 0, dir="-") if self._uart else None
        self.leds = leds = _free_ports(platform, "led")
        m.submodules.gateware = gateware = self._gateware(len(leds))
        for lead, port in zip(self._leads, ports, strict=True):
            _attach(m, gateware, lead, port)
        if uart:
            m.submodules.rx = io.Buffer("i", uart.rx)
            m.submodules.tx = io.Buffer("o", uart.tx)
            m.d.comb += [gateware.rx.eq(m.submodules.rx.i), m.submodules.tx.o.eq(gateware.tx)]

        # Spare LEDs are driven too, since a floating pin makes one glow.
        outputs = _limit_current(m, platform, [(port, gateware.leds >> bit) for bit, port in enumerate(leds)])
        for number, (port, level) in enumerate(
            [*outputs, *((one, 1) for one in _free_ports(platform, HIGH_PINS))]
        ):
            pin: Any = io.Buffer("o", port)
            m.submodules[f"output{number}"] = pin
            m.d.comb += pin.o.eq(level)
        m.submodules += [io.Buffer("i", port) for port in _free_ports(platform, IDLE_PINS)]
        return m


def _limit_current(m: Module, platform: Platform, leds: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """Gives the LEDs that have no resistors to the chip's LED driver, and returns the others."""
    if not getattr(platform, BARE_LEDS, False):
        return leds
    bare, others = {}, []
    for port, level in leds:
        if (pin := port.io.metadata[0].name) in led_driver.PINS:
            bare[pin] = port, level[0]
        else:
            others.append((port, level))
    if bare:
        m.submodules.led_driver = led_driver.led_driver(bare)
    return others


def _attach(m: Module, gateware: Gateware, lead: Lead, port: Any) -> None:
    direction = {Drive.OUTPUT: "o", Drive.SELECTED: "o", Drive.OPEN_DRAIN: "io"}.get(lead.drive, "i")
    pin: Any = io.Buffer(direction, port)
    m.submodules[f"lead_{lead.name}"] = pin
    sensed, driven = gateware.sensed[lead.name], gateware.driven[lead.name]
    match lead.drive:
        case Drive.INPUT:
            m.d.comb += sensed.eq(pin.i)
        case Drive.CLOCK:
            m.domains += (far := ClockDomain(FAR_DOMAIN, reset_less=True))
            m.d.comb += far.clk.eq(pin.i)
        case Drive.OUTPUT:
            m.d.comb += pin.o.eq(driven)
        case Drive.SELECTED:
            m.d.comb += [pin.o.eq(driven), pin.oe.eq(~gateware.sensed.cs)]
        case Drive.OPEN_DRAIN:
            m.d.comb += [sensed.eq(pin.i), pin.o.eq(0), pin.oe.eq(~driven)]


def _free_ports(platform: Platform, name: str) -> list[Any]:
    """The resources of this name, less those whose pins are taken: an LED may share the UART's."""
    ports = []
    for number in sorted(number for other, number in platform.resources if other == name):
        with suppress(ResourceError):
            ports.append(platform.request(name, number, dir="-"))
    return ports
