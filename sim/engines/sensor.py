"""The `bitstream` engine for a design that reads a sensor."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import TypeVar

import numpy as np

from ...common.arrays import Ints
from ...common.progress import Progress, silent
from ...datasets.sampling import AXES, PER_G
from ...fpga.build_info import BuildInfo
from ...fpga.host.station import StationClient
from ...hdl.sensors.adxl345 import COUNT_BITS
from ...hdl.sensors.feeds import AxisFeed, CameraFeed, plan_feed
from ...spec.chain import Chain
from ...spec.packing import Packing
from ..board.bridges import PinPort
from ..board.pins import WiredLine
from ..board.sensors.scenes import CameraStage, Motion, MotionStage, filling_view
from ..board.unpacking import unpack_bitstream
from .engine import Engine, output_codes

_HASTY_HZ = 6400  # the accelerometer's model hurries to this rate, which its bus still keeps up with
_MOST_HASTE = 8  # at which half of its queue fills between two polls
_SETUP_SECONDS = 0.6  # until the camera's first verdict

T = TypeVar("T")


class SensorEngine(Engine):
    """The sensor's model is shown each frame or window, and the UART gives the outputs."""

    name = "bitstream"

    def __init__(
        self, model: Chain, bitstream: bytes, info: BuildInfo, *, progress: Progress = silent
    ) -> None:
        assert info.sensor is not None
        self.model, self._info, self._sensor = model, info, info.sensor
        self._feed = plan_feed(info.sensor, model.built, info.sampling, info.view)
        self._bench = unpack_bitstream(bitstream, info, progress)

    def deliverable(self, codes: np.ndarray) -> np.ndarray:
        """The nearest codes that the sensor can give, where the model's are finer or reach further."""
        if isinstance(self._feed, CameraFeed):
            return codes
        sums, nearest = self._feed.summed * _counts_for(codes, self._feed), codes.copy()
        for number, channel in enumerate(self._feed.channels):
            if channel.field.bits:
                nearest[..., number] = channel.encode(sums[..., channel.axis])
        return nearest

    def run(self, codes: Ints, progress: Progress = silent) -> Ints:
        """The outputs for `deliverable(codes)`, from power-up."""
        codes, info, feed, timeout = self.model.check_codes(codes), self._info, self._feed, _SETUP_SECONDS
        stage: CameraStage | MotionStage
        if isinstance(feed, CameraFeed):
            images = codes.reshape(-1, feed.height, feed.width).astype(np.uint8)
            stage = CameraStage(_then_last([filling_view(image, feed) for image in images]))
        else:
            haste = min(_HASTY_HZ / feed.sensor_hz, _MOST_HASTE)
            windows = _counts_for(codes, feed)[:, feed.periods] / PER_G["counts"]
            motions = [Motion(g, feed.sensor_hz, feed.window_seconds) for g in windows]
            stage = MotionStage(_then_last(motions), haste=haste)
            timeout += feed.window_seconds
        line = WiredLine(self._bench.another(), stage.device, info.clock_hz)
        port = PinPort(line, clock_hz=info.clock_hz, baud=info.baud, step_bytes=16)
        client = StationClient(port, self._sensor, baud=info.baud, timeout=timeout)
        size, words = Packing(self.model.outputs).size, b""
        for done in range(len(codes)):
            progress("Simulating", done, len(codes))
            words += client.next_word().to_bytes(size, "little")
        client.close()
        return output_codes(self.model, np.frombuffer(words, dtype=np.uint8).reshape(-1, size))

    def close(self) -> None:
        self._bench.close()


def _then_last(scenes: Sequence[T]) -> Iterator[T]:
    return chain(scenes, repeat(scenes[-1]))


def _counts_for(codes: np.ndarray, feed: AxisFeed) -> Ints:
    """For each sample, the counts on x, y and z that give the core those codes, or the nearest."""
    possible = np.arange(-1 << COUNT_BITS - 1, 1 << COUNT_BITS - 1)
    counts = np.zeros((*codes.shape[:2], len(AXES)), dtype=np.int64)
    for number, channel in enumerate(feed.channels):
        if channel.field.bits:
            given, firsts = np.unique(channel.encode(feed.summed * possible), return_index=True)
            nearest = np.searchsorted((given[:-1] + given[1:]) / 2, codes[..., number])
            counts[..., channel.axis] = possible[firsts[nearest]]
    return counts
