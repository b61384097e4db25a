"""What the report shows for each medium that a model can read: a table, images or recordings."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...common.text import counted, listed
from ...datasets.folders.listing import ROW_NOUNS
from ...spec.front.base import FrameFront, WindowFront
from ..store.contents import Run
from .plots.style import WARM, add_box, series_colour, short
from .try_it import image_settings, recording_settings, table_settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RawView(NamedTuple):
    """How the report shows the raw samples that a front end reads. `Any` stands for that front end."""

    describe: Callable[[Run, Any], str]
    describe_file: Callable[[Run, Any], str]
    """Returns what "try it" asks of a file."""
    file_noun: str
    draw: Callable[["Axes", Any, np.ndarray, np.ndarray], None]
    """Draws one row's samples. It also gets those of all the plot's rows, to give them one scale."""
    aspect: Callable[[Any], float]
    """Returns the height of that drawing over its width."""
    caption: Callable[[Any], str]


class MediumView(NamedTuple):
    row_noun: str
    data_noun: str
    transfer: str
    """What one word on `s_axis_tdata` carries."""
    order: str
    """A sentence on how transfers make results, to be formatted with `front`."""
    form: str
    """The name of the template and of the script of the form in "try it"."""
    readers: tuple[str, ...]
    """The scripts that read what that form is given."""
    settings: Callable[[Run], dict[str, Any]]
    """Returns what those scripts must know of the run."""
    marks: tuple[tuple[str, str], ...] = ()
    """The name and the meaning of each further input port of one bit."""
    windowed: bool = False
    """Whether a file gives a row for each of its windows."""
    raw: RawView | None = None


def _describe_frame(_: Run, front: FrameFront) -> str:
    return f"the region {','.join(map(str, front.region))} of a {front.width} x {front.height} frame"


def _describe_image_file(run: Run, front: FrameFront) -> str:
    resized = run.training.front and run.training.front.resized
    rule = "is scaled and cropped about its centre to" if resized else "must be"
    size = f"{front.width} x {front.height} pixels"
    return f"A PNG, or any other image that the browser reads. It {rule} {size}."


def draw_frame(axes: "Axes", front: FrameFront, pixels: np.ndarray, _: object = None) -> None:
    x, y, width, height = front.region
    extent = (0, front.width, front.height, 0)
    axes.imshow(pixels.reshape(front.height, front.width), cmap="gray", vmin=0, vmax=255, extent=extent)
    add_box(axes, (x, y), width, height, fill=False, edgecolor=WARM, linewidth=1.4, clip_on=False)
    axes.set_frame_on(False)


def _describe_window(run: Run, front: WindowFront) -> str:
    channels = listed((field.name for field in front.inputs if field.bits), 12)
    rate, unit = run.sampling.rate, run.sampling.unit
    sampling = (f", at {rate:g} Hz" if rate else "") + (f", in {unit}" if unit else "")
    return f"{front.samples} samples of {channels}{sampling}"


def _describe_recording_file(run: Run, front: WindowFront) -> str:
    channels = counted(len(front.inputs), "channel")
    if run.training.front and run.training.front.named:
        channels += f" ({listed((field.name for field in front.inputs), 12)})"
    rate = f" at {run.sampling.rate:g} Hz" if run.sampling.rate else ""
    return f"CSV or its like, with {channels}{rate}. Each window of {front.samples} samples gets an answer."


def _draw_window(axes: "Axes", front: WindowFront, codes: np.ndarray, shown: np.ndarray) -> None:
    for channel in (n for n, field in enumerate(front.inputs) if field.bits):
        axes.plot(codes[:, channel], color=series_colour(channel), linewidth=0.6, rasterized=True)
    axes.set_ylim(shown.min() - 1, shown.max() + 1)


def _window_caption(front: WindowFront) -> str:
    channels = ", ".join(short(field.name) for field in front.inputs if field.bits)
    return f"Each line is a channel ({channels}), and all have one scale"


MEDIA = {
    "table": MediumView(
        row_noun="row",
        data_noun="rows",
        transfer="sample",
        order="Results keep the order of their samples.",
        form="row-form",
        readers=("numbers", "cells", "row"),
        settings=table_settings,
    ),
    "image": MediumView(
        row_noun=ROW_NOUNS["image"],
        data_noun="images",
        transfer="pixel",
        order="Pixels go in raster order, and each whole frame gives one result.",
        form="file-form",
        readers=("png", "frame"),
        settings=image_settings,
        marks=(
            ("s_axis_tuser", "High with a frame's first pixel."),
            ("s_axis_tlast", "High with each line's last pixel."),
        ),
        raw=RawView(
            _describe_frame,
            _describe_image_file,
            "an image",
            draw_frame,
            aspect=lambda front: np.clip(front.height / front.width, 0.3, 1.3),
            caption=lambda _: "The region is outlined",
        ),
    ),
    "signal": MediumView(
        row_noun=ROW_NOUNS["signal"],
        data_noun="recordings",
        transfer="sample of all channels",
        order="Each {front.samples} transfers, counted from reset, give one result.",
        form="file-form",
        readers=("numbers", "cells", "delimited", "clock", "recording"),
        settings=recording_settings,
        windowed=True,
        raw=RawView(
            _describe_window,
            _describe_recording_file,
            "a recording",
            _draw_window,
            aspect=lambda _: 0.5,
            caption=_window_caption,
        ),
    ),
}
