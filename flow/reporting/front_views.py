"""What the report adds for each front end that it knows: pixels, and the two Haar front ends."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...common.text import counted
from ...spec.front.base import FrontEnd
from ...spec.front.image import EXTREMES, ImageFront
from ...spec.front.pixels import PixelFront
from ...spec.front.signal import SignalFront
from ..store.contents import Run
from .media import draw_frame
from .plots.style import ACCENT, INK, WARM, Plot, add_box, finish, new_axes, new_figure, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TITLE = "Where the features look"
_AVERAGED_FRAMES = 1000  # enough to show where the subjects lie
_DOT_SPAN = 130  # points: dots side by side would span about half of the frame


class FrontView(NamedTuple):
    """What the report adds for one front end, for which `Any` stands. By default it adds nothing."""

    scripts: tuple[str, ...] = ()
    """The scripts that define `extractFeatures`. Without them the page has no "try it"."""
    draw_features: Callable[[Run, Any], Plot] | None = None
    detail: Callable[[Any], str] = lambda _: ""
    """Returns the end of the sentence that describes the front end."""
    overlay: Callable[["Axes", Any], None] = lambda *_: None
    """Draws over one row's raw samples."""
    overlay_caption: str = ""


def _levels_and_zones(front: ImageFront) -> str:
    rows, columns = front.zones
    return f", in {counted(front.levels, 'level')}" + f" and {columns} x {rows} zones" * (rows * columns > 1)


def _rule_zones(axes: "Axes", front: ImageFront) -> None:
    x, y, width, height = front.region
    rule: dict[str, Any] = {"colors": WARM, "linewidth": 0.5}
    axes.vlines(range(x + front.zone_width, x + width, front.zone_width), y, y + height, **rule)
    axes.hlines(range(y + front.zone_height, y + height, front.zone_height), x, x + width, **rule)


def _draw_image_features(run: Run, front: ImageFront) -> Plot:
    figure = new_figure(height=5.2)
    above, below = figure.subplots(2, height_ratios=(3, 2))
    draw_frame(above, front, run.examples.kept_samples[0])
    _rule_zones(above, front)
    above.set(xticks=[], yticks=[])
    zones = Counter((one.row, one.column) for one in front.features if one.band not in EXTREMES)
    x, y, width, height = front.region
    for (row, column), count in zones.items():
        left, top = column * front.zone_width, row * front.zone_height
        size = min(front.zone_width, width - left), min(front.zone_height, height - top)
        add_box(above, (x + left, y + top), *size, color=ACCENT, alpha=0.5 * count / max(zones.values()))
        middle, box = (x + left + size[0] / 2, y + top + size[1] / 2), {"boxstyle": "round", "color": "white"}
        above.text(*middle, str(count), ha="center", va="center", bbox=box)
    _draw_counts(below, [(one.band, f"{1 << one.level} x {1 << one.level}") for one in front.features])
    below.set_xlabel("pixels in a square")
    caption = "The number of features in each zone, and then in each band and size of square."
    return finish(figure, _TITLE, caption)


def _grid(front: PixelFront) -> str:
    rows, columns = front.grid
    blocks = "pixels" if front.block == 1 else f"means of {front.block} x {front.block} pixels"
    return f", out of its {columns} x {rows} {blocks}"


def _draw_pixel_features(run: Run, front: PixelFront) -> Plot:
    figure, axes = new_axes(height=4)
    draw_frame(axes, front, run.examples.kept_samples[:_AVERAGED_FRAMES].mean(axis=0))
    rows, columns = (np.array(front.places).reshape(-1, 2).T + 0.5) * front.block
    size = (_DOT_SPAN / max(front.height, front.width) * front.block) ** 2
    axes.scatter(front.region.x + columns, front.region.y + rows, size, ACCENT, edgecolors="white", lw=0.4)
    axes.set(xticks=[], yticks=[])
    axes.grid(False)
    noun = "pixel" if front.block == 1 else "block"
    return finish(figure, _TITLE, f"A dot marks each {noun} that is read, on the mean of the images.")


def _draw_signal_features(_: Run, front: SignalFront) -> Plot:
    places = [
        (short(front.inputs[one.channel].name), f"detail\n{one.level}" if one.level else one.band)
        for one in front.features
    ]
    figure, axes = new_axes(height=1 + 0.4 * len({row for row, _ in places}))
    _draw_counts(axes, places)
    caption = "By channel. Detail 1 is the fastest wiggle, and each level is twice as slow."
    return finish(figure, _TITLE, caption)


def _draw_counts(axes: "Axes", places: list[tuple[str, str]]) -> None:
    """Draws a grid of how often each pair of a row's and a column's names occurs."""
    from matplotlib.colors import LinearSegmentedColormap

    rows = sorted({row for row, _ in places})
    columns = sorted({column for _, column in places}, key=lambda name: (len(name), name))
    counts = np.array([[places.count((row, column)) for column in columns] for row in rows], ndmin=2)
    axes.set_frame_on(False)
    if places:
        shades = LinearSegmentedColormap.from_list("shades", ["#ffffff", "#7fc4b8"])
        axes.pcolormesh(counts, cmap=shades, vmin=0, edgecolors="white", linewidth=2)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.tick_params(length=0, labelcolor=INK)
    axes.invert_yaxis()
    for row, column in np.argwhere(counts):
        axes.text(column + 0.5, row + 0.5, str(counts[row, column]), ha="center", va="center")


_VIEWS: dict[type, FrontView] = {
    ImageFront: FrontView(
        ("logarithm", "haar-image"),
        _draw_image_features,
        _levels_and_zones,
        _rule_zones,
        ", and its zones are ruled",
    ),
    PixelFront: FrontView(("pixels",), _draw_pixel_features, _grid),
    SignalFront: FrontView(("logarithm", "haar-signal"), _draw_signal_features),
}


def front_view(front: FrontEnd | None) -> FrontView:
    """Returns the view of exactly this class, since a subclass may compute other features."""
    return _VIEWS.get(type(front), FrontView())
