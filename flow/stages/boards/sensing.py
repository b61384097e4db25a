"""What the stages that use a sensor have in common."""

import logging
from typing import TYPE_CHECKING

import msgspec

from ....datasets.sampling import Sampling
from ....fpga.build_info import BuildInfo, IOConfig
from ....fpga.sensors import find_sensor
from ...store.contents import Run

if TYPE_CHECKING:
    from ....fpga.boards import Board

log = logging.getLogger("gatemint")


def suit_sensor(run: Run, io_config: IOConfig, sampling: Sampling | None = None) -> IOConfig:
    """Returns `io_config` with what its sensor must deliver to the model, or refuses a sensor that cannot."""
    if not io_config.sensor:
        return io_config
    sampling, record = sampling or run.sampling, run.training.front
    view = io_config.view or (record.view if record else None)
    log.info("%s", find_sensor(io_config.sensor).plan_feed(run.front, sampling, view).summary)
    if run.unit_by_gravity not in (None, sampling.unit):
        log.warning("The size of gravity in the recordings suggests --unit %s.", run.unit_by_gravity)
    if io_config.view:
        run.amend_front(view=view)
    return msgspec.structs.replace(io_config, sampling=sampling, view=view)


def announce_pins(board: "Board", info: BuildInfo) -> None:
    from ....fpga.io_config import bare_led_wires, grounded_pins

    if board.note:
        log.warning("%s", board.note)
    if info.pins.wires:
        wires = ", ".join(f"{wire} {pin}" for wire, pin in info.pins.wires.items())
        log.info("The chip's pins for the %s: %s.", info.sensor or "SPI controller", wires)
    for name, pin in bare_led_wires(board, info.pins.wires).items():
        log.warning("Wire %s through 1 kilohm: pin %s has an LED with no resistor of its own.", name, pin)
    for wire in grounded_pins(info.sensor):
        if wire.name not in info.pins.wires:
            log.warning("Wire the sensor's %s to ground, or give it a pin with --pin.", wire.name)
