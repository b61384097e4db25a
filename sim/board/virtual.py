"""The boards that `emulate` runs: the real gateware, simulated clock by clock at its pins."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...common.progress import Progress, silent
from ...fpga.build_info import IOConfig
from ...fpga.io_config import feed_for, make_gateware
from ...hdl.core import Core
from ...hdl.front.core import ChainCore
from ...hdl.ports.frames import IDENTITY_GROUPS, OVERHEAD
from ...hdl.ports.link import SpiLink, UartLink
from ...hdl.ports.uart import BITS_PER_BYTE, MIN_DIVISOR, baud_divisor
from ...hdl.sensors.adxl345 import CLOCKS_A_SAMPLE
from ...hdl.sensors.feeds import AxisFeed
from ...hdl.sensors.hm01b0 import HM01B0
from ...hdl.sensors.lines import REQUEST
from ...hdl.sensors.station import READERS
from ..native.library import find_compiler
from .bridges import PinPort, SpiPort
from .pins import CompiledLine, InterpretedLine, Line, WiredLine, compile_gateware
from .sensors.scenes import CameraStage, MotionStage

_STEP_BYTES = 64
_LEDS = 8
_CHANGE_SECONDS = 0.004  # for the last scene's samples to leave the accelerometer


class VirtualBoard:
    """It is `working` until it has been silent for `drain` steps."""

    port: PinPort | SpiPort
    simulator = "CXXRTL (compiled)"

    def __init__(self, drain: float) -> None:
        self._drain, self._quiet = drain, 0

    @property
    def working(self) -> bool:
        return self._quiet < self._drain

    def write(self, data: bytes) -> None:
        self.port.write(data)
        self._quiet = 0

    def step(self) -> bytes:
        data = self.port.read()
        self._quiet = 0 if data or self.port.backlog else self._quiet + 1
        return data


class LinkBoard(VirtualBoard):
    """A core behind its link. With SPI, each byte written is exchanged for one to read."""

    def __init__(
        self, core: Core, io_config: IOConfig, *, clock_hz: float = 12e6, progress: Progress = silent
    ) -> None:
        divisor, step_bytes = baud_divisor(clock_hz, io_config.baud), _STEP_BYTES
        if isinstance(core, ChainCore) or not find_compiler():
            divisor = MIN_DIVISOR  # no client can tell, and here every clock is dear
        line: Line
        if io_config.link == "spi":
            self.port = SpiPort(compile_gateware(SpiLink(core), progress), clock_hz=clock_hz)
        else:
            link = UartLink(core, divisor=divisor)
            if find_compiler():
                line = CompiledLine(compile_gateware(link, progress))
            else:
                line, step_bytes = InterpretedLine(link), 4
                self.simulator = "Amaranth's simulator (with a C++ compiler it would be far faster)"
            self.port = PinPort(line, clock_hz=clock_hz, baud=clock_hz / divisor, step_bytes=step_bytes)
        inside = 3 * core.latency_cycles / (BITS_PER_BYTE * divisor) + core.output_packing.width
        super().__init__((inside + OVERHEAD + IDENTITY_GROUPS) // step_bytes + 2)


class SensorBoard(VirtualBoard):
    """A board with a model of its sensor, on the slowest clock that suits that.

    With a core it never rests, and judges each scene in turn. Without, each capture gets the next scene.
    The scenes are images for a camera, and each is a `Motion` for an accelerometer.
    """

    def __init__(
        self, core: Core | None, io_config: IOConfig, scenes: Iterator[Any], progress: Progress = silent
    ) -> None:
        assert io_config.sensor is not None
        clock_hz = READERS[io_config.sensor].least_clock_hz
        if core and isinstance(feed := feed_for(core, io_config), AxisFeed):
            clock_hz = CLOCKS_A_SAMPLE * feed.sensor_hz
        gateware = make_gateware(core, io_config, clock_hz=clock_hz, divisor=MIN_DIVISOR, leds=_LEDS)
        self._stage = (CameraStage if io_config.sensor == HM01B0.name else MotionStage)(
            scenes, still=core is None
        )
        self._still, self._captures = core is None, 0
        self.line = WiredLine(compile_gateware(gateware, progress), self._stage.device, clock_hz)
        self.port = PinPort(self.line, clock_hz=clock_hz, baud=clock_hz / MIN_DIVISOR, step_bytes=_STEP_BYTES)
        step_seconds = _STEP_BYTES * BITS_PER_BYTE * MIN_DIVISOR / clock_hz
        super().__init__(1 / step_seconds if self._still else np.inf)

    def write(self, data: bytes) -> None:
        if self._still and data[0] == REQUEST and data[1:2] != b"\0":
            self._captures += 1
            if self._captures > 1:
                self._stage.advance()
                settled = self.port.now() + _CHANGE_SECONDS
                while self.port.now() < settled:
                    self.port.read()
        super().write(data)
