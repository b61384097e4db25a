"""From a sensor's stream to a core's, so that the model gets what it was trained on."""

from ....common.errors import InputError
from ....datasets.sampling import Sampling
from ....spec.front.base import FrameFront, FrontEnd, WindowFront
from ..hm01b0 import HM01B0
from .axes import AxisFeed, plan_axes
from .camera import CameraFeed, plan_view

Feed = CameraFeed | AxisFeed


def plan_feed(sensor: str, front: FrontEnd | None, sampling: Sampling, view: str | None) -> Feed:
    """InputError if the sensor cannot feed this front end, or if too little is known to feed it rightly."""
    if front is None or isinstance(front, FrameFront) != (sensor == HM01B0.name):
        trained = "a table" if front is None else "images" if isinstance(front, FrameFront) else "recordings"
        wanted = "images" if sensor == HM01B0.name else "recordings"
        raise InputError(
            f"--sensor {sensor} needs a model of {wanted}, and this one was trained on {trained}"
        )
    if isinstance(front, FrameFront):
        return plan_view(front, view)
    assert isinstance(front, WindowFront)
    return plan_axes(front, sampling)
