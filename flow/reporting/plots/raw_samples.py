"""Frames and windows: samples with their verdicts, the misclassified ones, and where the features look."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ....common.arrays import Ints
from ....spec.front.image import EXTREMES, ImageFront
from ....spec.front.signal import SignalFront
from ...store.contents import Run
from ..front import built_front
from ..rows import Answers
from .style import ACCENT, BAD, INK, WARM, Plot, class_colour, finish, new_axes, short

_MOST_CLIPS = 12
_WIDTH_INCHES = 4.8
_LETTERS_AN_INCH = 13  # of a caption under a clip
_SHADES = LinearSegmentedColormap.from_list("shades", ["#ffffff", "#7fc4b8"])


def draw_clips(run: Run, answers: Answers) -> dict[str, Plot]:
    front, kept, labels = built_front(run), run.examples.kept_rows, run.table.labels
    assert labels is not None
    turn = np.zeros(len(kept), dtype=np.int64)  # so that the classes take turns
    for label in np.unique(labels[kept]):
        turn[labels[kept] == label] = np.arange(np.count_nonzero(labels[kept] == label))
    shown = kept[np.lexsort((labels[kept], turn))][: min(max(len(run.table.classes), 4), _MOST_CLIPS)]
    if isinstance(front, ImageFront):
        title, caption = "Sample images", "The region is outlined, and its zones are ruled."
    else:
        channels = ", ".join(short(field.name) for field in front.inputs if field.bits)
        title, caption = "Sample windows", f"Each line is a channel ({channels}), and all have one scale."
    caption += f" Under each is the {answers.judge}'s verdict, in red after the true class if it is wrong."
    plots = {"samples": finish(_grid(run, answers, shown), title, caption), "features": _draw_features(run)}
    if len(wrong := answers.wrong[np.isin(answers.wrong, kept)][:_MOST_CLIPS]):
        caption = "The first of the list, with their numbers, true classes and verdicts."
        plots["misses"] = finish(_grid(run, answers, wrong, numbered=True), "Misclassified", caption)
    return plots


def _grid(run: Run, answers: Answers, rows: Ints, *, numbered: bool = False) -> Figure:
    front, table, clips = built_front(run), run.table, run.examples.raw_samples().read(rows)
    assert table.labels is not None
    columns = 2 if len(rows) <= 4 else 3
    aspect = np.clip(front.height / front.width, 0.3, 1.3) if isinstance(front, ImageFront) else 0.5
    lines, letters = -(-len(rows) // columns), int(_LETTERS_AN_INCH * _WIDTH_INCHES / columns)
    figure = Figure(
        figsize=(_WIDTH_INCHES, lines * (aspect * _WIDTH_INCHES / columns + 0.4)), layout="constrained"
    )
    for place, (row, clip) in enumerate(zip(rows.tolist(), clips, strict=True), 1):
        axes = figure.add_subplot(lines, columns, place, xticks=[], yticks=[])
        if isinstance(front, ImageFront):
            _show_frame(axes, front, clip)
        else:
            for channel in (n for n, field in enumerate(front.inputs) if field.bits):
                axes.plot(clip[:, channel], color=class_colour(channel), linewidth=0.6, rasterized=True)
            axes.set_ylim(clips.min() - 1, clips.max() + 1)
        truth, verdict = (
            short(table.classes[each[row]], letters - 2) for each in (table.labels, answers.labels)
        )
        right = table.labels[row] == answers.labels[row]
        text = f"{row + 1}: " * numbered + (verdict if right else f"{truth}\n\N{RIGHTWARDS ARROW} {verdict}")
        axes.set_xlabel(text, color=INK if right else BAD, fontsize=8, labelpad=2)
    return figure


def _show_frame(axes: Axes, front: ImageFront, pixels: np.ndarray) -> None:
    x, y, width, height = front.region
    extent = (0, front.width, front.height, 0)
    axes.imshow(pixels.reshape(front.height, front.width), cmap="gray", vmin=0, vmax=255, extent=extent)
    axes.add_patch(Rectangle((x, y), width, height, fill=False, edgecolor=WARM, linewidth=1.4, clip_on=False))
    rule: dict[str, Any] = {"colors": WARM, "linewidth": 0.5}
    axes.vlines(range(x + front.zone_width, x + width, front.zone_width), y, y + height, **rule)
    axes.hlines(range(y + front.zone_height, y + height, front.zone_height), x, x + width, **rule)
    axes.set_frame_on(False)


def _draw_features(run: Run) -> Plot:
    front, title = built_front(run), "Where the features look"
    if isinstance(front, SignalFront):
        places = [
            (short(front.inputs[one.channel].name), f"detail\n{one.level}" if one.level else one.band)
            for one in front.features
        ]
        figure, axes = new_axes(height=1 + 0.4 * len({row for row, _ in places}))
        _tally(axes, places)
        return finish(
            figure, title, "By channel. Detail 1 is the fastest wiggle, and each level is twice as slow."
        )
    assert isinstance(front, ImageFront)
    figure = Figure(figsize=(_WIDTH_INCHES, 5.2), layout="constrained")
    above, below = figure.subplots(2, height_ratios=(3, 2))
    _show_frame(above, front, run.examples.kept_samples[0])
    above.set(xticks=[], yticks=[])
    zones = Counter((one.row, one.column) for one in front.features if one.band not in EXTREMES)
    x, y, width, height = front.region
    for (row, column), count in zones.items():
        left, top = column * front.zone_width, row * front.zone_height
        size = min(front.zone_width, width - left), min(front.zone_height, height - top)
        above.add_patch(
            Rectangle((x + left, y + top), *size, color=ACCENT, alpha=0.5 * count / max(zones.values()))
        )
        middle, box = (x + left + size[0] / 2, y + top + size[1] / 2), {"boxstyle": "round", "color": "white"}
        above.text(*middle, str(count), ha="center", va="center", bbox=box)
    _tally(below, [(one.band, f"{1 << one.level} x {1 << one.level}") for one in front.features])
    below.set_xlabel("pixels in a square")
    return finish(
        figure, title, "The number of features in each zone, and then in each band and size of square."
    )


def _tally(axes: Axes, places: list[tuple[str, str]]) -> None:
    """A grid of how often each pair of a row's and a column's names occurs."""
    rows = sorted({row for row, _ in places})
    columns = sorted({column for _, column in places}, key=lambda name: (len(name), name))
    counts = np.array([[places.count((row, column)) for column in columns] for row in rows], ndmin=2)
    axes.set_frame_on(False)
    if places:
        axes.pcolormesh(counts, cmap=_SHADES, vmin=0, edgecolors="white", linewidth=2)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.tick_params(length=0, labelcolor=INK)
    axes.invert_yaxis()
    for row, column in np.argwhere(counts):
        axes.text(column + 0.5, row + 0.5, str(counts[row, column]), ha="center", va="center")
