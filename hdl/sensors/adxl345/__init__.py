"""The ADXL345 accelerometer, on four-wire SPI."""

from collections.abc import Sequence

import numpy as np

from ....common.arrays import Floats
from ....common.errors import InputError
from ....datasets.sampling import AXES, PER_G, Sampling
from ....spec.front.base import WindowFront
from ..signals import SignalSensor, WindowFeed
from ..stimulus import Stimulus
from .feed import find_axes, plan_axes
from .model import AccelerometerModel
from .reader import PINS, USUAL_HZ, AccelerometerReader

_CLOCKS_A_SAMPLE = 2000  # give the bus the 400 kHz that the data sheet asks at 800 Hz


class ADXL345(SignalSensor):
    channels, usual_hz, pins = AXES, USUAL_HZ, PINS

    def feed(self, front: WindowFront, sampling: Sampling, view: str | None) -> WindowFeed:
        return plan_axes(self.name, front, sampling)

    def least_clock_hz(self, feed: WindowFeed | None) -> float:
        return _CLOCKS_A_SAMPLE * self.rate_hz(feed)

    def reader(self, feed: WindowFeed | None, clock_hz: float) -> AccelerometerReader:
        if clock_hz < (least := self.least_clock_hz(feed)):
            raise InputError(
                f"at {self.rate_hz(feed):g} Hz, the {self.name} needs a clock of {least / 1e6:g} MHz or more"
            )
        return AccelerometerReader(clock_hz=clock_hz, rate_hz=self.rate_hz(feed))

    def model(self, stimulus: Stimulus, *, hurry: bool = False) -> AccelerometerModel:
        return AccelerometerModel(stimulus, hurry=hurry)

    def physical(self, values: Floats, channels: Sequence[str], unit: str | None) -> Floats:
        assert unit
        axes, g = list(find_axes(self.name, channels)), np.zeros((len(values), len(AXES)))
        g[:, axes] = values / np.take(PER_G[unit], axes)
        return g
