"""What all sensors of images share: their feed, their recorder, and captures as PNG files."""

import io
from typing import ClassVar

import numpy as np

from ...datasets.sampling import Sampling
from ...spec.front.base import FrameFront
from .base import Sensor
from .recorders import FrameRecorder
from .view import PIXELS, ViewFeed, plan_view


class ImageSensor(Sensor[ViewFeed]):
    """Its reader streams PIXELS in raster order, and its model takes arrays of shape (height, width)."""

    medium, suffix = "image", ".png"
    width: ClassVar[int]
    height: ClassVar[int]

    def feed(self, front: FrameFront, sampling: Sampling, view: str | None) -> ViewFeed:
        return plan_view(front, self.width, self.height, view)

    def recorder(self, feed: ViewFeed | None, chip: str | None) -> FrameRecorder | None:
        spram = chip == "iCE40UP5K"
        if feed and chip and not spram:  # a frame would take most of the block RAM
            return None
        return FrameRecorder(PIXELS, self.width * self.height, spram=spram)

    def request(self, samples: int) -> tuple[int, int]:
        return 1, self.width * self.height

    def decode(self, data: bytes, samples: int) -> np.ndarray:
        return np.frombuffer(data, dtype=np.uint8).reshape(self.height, self.width)

    def to_file(self, values: np.ndarray, rate_hz: float | None) -> bytes:
        from PIL import Image

        Image.fromarray(values).save(content := io.BytesIO(), "PNG")
        return content.getvalue()
