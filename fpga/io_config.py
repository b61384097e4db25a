# amaranth: UnusedElaboratable=no
"""From a `IOConfig` to the gateware around a core, and to the pins that its leads take on a board."""

import re
from collections.abc import Sequence
from typing import Any

from amaranth.build import Attrs, Pins, PinsN, Resource

from ..common.errors import InputError
from ..common.text import quoted
from ..datasets.sampling import AXES
from ..hdl.core import Core
from ..hdl.front.core import ChainCore
from ..hdl.ports import led_driver, spi
from ..hdl.ports.link import SpiLink, UartLink
from ..hdl.ports.pins import Drive, Gateware, Lead
from ..hdl.ports.uart import BITS_PER_BYTE, baud_divisor
from ..hdl.sensors import adxl345
from ..hdl.sensors.feeds import AxisFeed, Feed, plan_feed
from ..hdl.sensors.recorders import FrameRecorder, Recorder, SampleRecorder
from ..hdl.sensors.station import READERS, Station
from ..hdl.top import BARE_LEDS, HIGH_PINS, LEAD_PINS, Top
from .boards import Board
from .build_info import IOConfig
from .families import FAMILIES

_DIRECTIONS = {Drive.OUTPUT: "o", Drive.SELECTED: "oe", Drive.OPEN_DRAIN: "io"}
_LEAST_SENSOR_BAUD = round(2 * len(AXES) * BITS_PER_BYTE * adxl345.USUAL_HZ)  # for a capture to keep up


def leads_of(link: str, sensor: str | None) -> Sequence[Lead]:
    return READERS[sensor].leads if sensor else spi.LEADS if link == "spi" else ()


def grounded_leads(sensor: str | None) -> Sequence[Lead]:
    return READERS[sensor].grounded if sensor else ()


def feed_for(core: Core, io_config: IOConfig) -> Feed:
    assert io_config.sensor is not None
    front = core.chain.built if isinstance(core, ChainCore) else None
    return plan_feed(io_config.sensor, front, io_config.sampling, io_config.view)


def make_gateware(
    core: Core | None,
    io_config: IOConfig,
    *,
    clock_hz: float,
    divisor: int,
    leds: int,
    device: str | None = None,
) -> Gateware:
    """With no core, a design that only captures. `device` is None for a simulation."""
    if io_config.sensor is None:
        assert core is not None
        return SpiLink(core) if io_config.link == "spi" else UartLink(core, divisor=divisor)
    feed, classifier = core and feed_for(core, io_config), None
    if feed:
        assert isinstance(core, ChainCore)
        classifier = feed, core
    settings = {"rate_hz": feed.sensor_hz} if isinstance(feed, AxisFeed) else {}
    recorder: Recorder | None = None
    if io_config.sensor == adxl345.ADXL345.name:
        recorder = SampleRecorder()
    elif device in ("iCE40UP5K", None) or core is None:  # elsewhere a frame takes most of the block RAM
        recorder = FrameRecorder(spram=device == "iCE40UP5K")
    return Station(
        READERS[io_config.sensor](clock_hz=clock_hz, **settings),
        classifier,
        recorder,
        divisor=divisor,
        leds=leds,
    )


def check_io_config(board: Board, io_config: IOConfig) -> None:
    """Refuse at once what would stop a build."""
    if io_config.link == "uart":
        board.check_baud(io_config.baud)
    if io_config.sensor and io_config.baud < _LEAST_SENSOR_BAUD:
        raise InputError(f"a design with --sensor needs --baud {_LEAST_SENSOR_BAUD} or more")
    if io_config.sensor and board.clock_hz < (least := READERS[io_config.sensor].least_clock_hz):
        raise InputError(f"the {io_config.sensor} needs a board with a clock of {least / 1e6:g} MHz or more")
    driven = [lead for lead in leads_of(io_config.link, io_config.sensor) if lead.drive in _DIRECTIONS]
    on_leds = bare_led_wires(board, lead_pins(board, io_config))
    for lead in (*driven, *grounded_leads(io_config.sensor)):
        if lead.name in on_leds:
            raise InputError(
                f"pin {on_leds[lead.name]} of the {board.title} has an LED with no resistor, which "
                f"{lead.name} would drive with no limit on the current: give --pin {lead.name}=PIN with "
                f"none of {', '.join(led_driver.PINS)}"
            )


def bare_led_wires(board: Board, pins: dict[str, str]) -> dict[str, str]:
    """Returns those of the wires' `pins` that they share with an LED that has no resistor."""
    bare = led_driver.PINS if getattr(board.platform(), BARE_LEDS, False) else ()
    return {name: pin for name, pin in pins.items() if pin.lstrip("0") in bare}


def lead_pins(board: Board, io_config: IOConfig) -> dict[str, str]:
    """The package pin of each lead, and of each wire that is only held low if a pin is free for it."""
    leads, connectors = leads_of(io_config.link, io_config.sensor), board.platform()._conn_pins
    usual = {lead.name: lead.default for lead in leads} | (board.spi_pins if io_config.link == "spi" else {})
    grounded = {lead.name: lead.default for lead in grounded_leads(io_config.sensor)}
    for name in io_config.pins.keys() - usual.keys() - grounded.keys():
        known = (
            f"the wires are {', '.join(usual | grounded)}" if usual else "it goes with --sensor or --link spi"
        )
        raise InputError(f"--pin names no wire {quoted(name)}: {known}")
    pins: dict[str, str] = {}
    for name, given in (usual | grounded | io_config.pins).items():
        pin = given
        while pin in connectors:
            pin = connectors[pin]
        exists = re.fullmatch(r"[A-Za-z]{0,2}\d+", pin)
        if name in grounded.keys() - io_config.pins.keys() and (not exists or pin.upper() in pins.values()):
            continue
        if not exists:
            raise InputError(
                f"the {board.title} has no pin {quoted(given)} for {name}: give --pin {name}=PIN, with a pin "
                f"of the chip{f' or of a connector, such as {next(iter(connectors))}' if connectors else ''}"
            )
        for other in (other for other, taken in pins.items() if taken == pin.upper()):
            raise InputError(f"{other} and {name} would both take pin {pin}: move one with --pin")
        pins[name] = pin.upper()
    return pins


def prepare_top(core: Core | None, board: Board, io_config: IOConfig) -> tuple[Any, Top]:
    """A new platform that has the leads' pins, and the design for it."""
    platform, leads = board.platform(), leads_of(io_config.link, io_config.sensor)
    family, pins = FAMILIES[board.family], lead_pins(board, io_config)

    def attrs(lead: Lead) -> Attrs:
        return Attrs(**family.pulled_up if lead.pulled_up else family.floating)

    platform.add_resources(
        Resource(LEAD_PINS, number, Pins(pins[lead.name], dir=_DIRECTIONS.get(lead.drive, "i")), attrs(lead))
        for number, lead in enumerate(leads)
    )
    for lead in grounded_leads(io_config.sensor):
        if lead.name in pins:  # an inverted pin is low while it is driven high
            number = sum(name == HIGH_PINS for name, _ in platform.resources)
            platform.add_resources(
                [Resource(HIGH_PINS, number, PinsN(pins[lead.name], dir="o"), attrs(lead))]
            )
    if io_config.sensor:  # the iCEBreaker has five more LEDs on the part that can be broken off
        more = getattr(platform, "break_off_pmod", ())
        platform.add_resources(one for one in more if (one.name, one.number) not in platform.resources)
    uart = io_config.link == "uart"
    divisor = baud_divisor(board.clock_hz, io_config.baud) if uart else 0

    def gateware(leds: int) -> Gateware:
        return make_gateware(
            core, io_config, clock_hz=board.clock_hz, divisor=divisor, leds=leds, device=board.device
        )

    return platform, Top(gateware, leads, uart=uart)
