"""The HM01B0 camera on a four-bit bus, as Arducam's module with its own 24 MHz oscillator has it."""

from ..images import ImageSensor
from ..stimulus import Stimulus
from ..view import PIXELS, ViewFeed
from .model import CameraModel
from .reader import GROUNDED, HEIGHT, PINS, SETTLING_FRAMES, WIDTH, CameraReader


class HM01B0(ImageSensor):
    width, height, pins, grounded = WIDTH, HEIGHT, PINS, GROUNDED

    def least_clock_hz(self, feed: ViewFeed | None) -> float:
        return 8e6  # a pixel takes two clocks

    def reader(self, feed: ViewFeed | None, clock_hz: float) -> CameraReader:
        return CameraReader(PINS, PIXELS, clock_hz=clock_hz)

    def model(self, stimulus: Stimulus, *, hurry: bool = False) -> CameraModel:
        return CameraModel(stimulus, brief_frames=SETTLING_FRAMES)
