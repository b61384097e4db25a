"""The `bitstream` engine for a design that reads a sensor."""

from itertools import chain, repeat

import numpy as np

from ...common.arrays import Ints
from ...common.progress import Progress, silent
from ...fpga.build_info import BuildInfo
from ...fpga.host.sensor_client import SensorClient
from ...fpga.sensors import find_sensor
from ...hdl.sensors.stimulus import Stimulus
from ...spec.chain import Chain
from ...spec.packing import Packing
from ..board.bridges import PinPort
from ..board.pins import WiredLine
from ..board.unpacking import unpack_bitstream
from .engine import Engine, output_codes

_SETUP_SECONDS = 0.6  # from power-up to the first verdict, apart from the time of a window


class SensorEngine(Engine):
    """Plays each frame or window to the sensor's pin-level model, and reads the outputs from the UART."""

    name = "bitstream"

    def __init__(
        self, model: Chain, bitstream: bytes, info: BuildInfo, *, progress: Progress = silent
    ) -> None:
        assert info.sensor is not None
        self.model, self._info, self._sensor = model, info, find_sensor(info.sensor)
        self._feed = self._sensor.plan_feed(model.built, info.sampling, info.view)
        self._bench = unpack_bitstream(bitstream, info, progress)

    def deliverable(self, codes: np.ndarray) -> np.ndarray:
        return self._feed.deliverable(codes)

    def run(self, codes: Ints, progress: Progress = silent) -> Ints:
        """Returns the outputs for `deliverable(codes)`, from power-up."""
        info, items = self._info, self._feed.stimuli(self.model.check_codes(codes))
        device = self._sensor.model(Stimulus(chain(items, repeat(items[-1]))), hurry=True)
        line = WiredLine(self._bench.another(), device, info.clock_hz)
        port = PinPort(line, clock_hz=info.clock_hz, baud=info.baud, step_bytes=16)
        timeout = _SETUP_SECONDS + self._feed.window_seconds
        client = SensorClient(port, self._sensor, baud=info.baud, timeout=timeout)
        size, words = Packing(self.model.outputs).size, b""
        for done in range(len(items)):
            progress("Simulating", done, len(items))
            words += client.next_verdict().word.to_bytes(size, "little")
        port.close()
        return output_codes(self.model, np.frombuffer(words, dtype=np.uint8).reshape(-1, size))

    def close(self) -> None:
        self._bench.close()
