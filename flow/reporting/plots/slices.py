"""A slice through the features: two of them vary, and the others are held at their training medians."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ....common.arrays import Bools, Floats
from ....common.text import listed
from ...store.contents import Run
from ..measures import readable
from ..rows import training_sample
from .style import short

GRID = 240
_LINES_AT_ONCE = 16
_TICK_CHARACTERS = 40  # as many as fit along the horizontal axis
_HATCH, _HATCH_COLOUR = "//", "#b4bcc6"


def span(values: Floats, points: int) -> Floats:
    """Returns evenly spaced points from just under the least of `values` to just over the greatest."""
    margin = 0.03 * np.ptp(values) or 0.5 * max(abs(values[0]), 1.0)
    return np.linspace(values.min() - margin, values.max() + margin, points)


class Slice:
    def __init__(self, run: Run, pair: tuple[int, ...]) -> None:
        self.run, self.pair = run, pair
        self.held = np.median(training_sample(run), axis=0)
        self.axes = [span(run.table.values[:, index], GRID) for index in pair]

    def bands(self) -> Iterator[tuple[slice, Floats]]:
        """Yields a few lines of the plane at a time, and their points. The points' array is reused."""
        band = np.tile(self.held, (_LINES_AT_ONCE * GRID, 1))
        band[:, self.pair[0]] = np.tile(self.axes[0], _LINES_AT_ONCE)
        for start in range(0, GRID, _LINES_AT_ONCE):
            lines = slice(start, start + _LINES_AT_ONCE)
            band[:, self.pair[1]] = np.repeat(self.axes[1][lines], GRID)
            yield lines, band

    def hatch(self, axes: Axes, chosen: Bools) -> Patch:
        """Hatches the part of the plane that is `chosen`, and returns a key for the legend."""
        area = axes.contourf(*self.axes, chosen.astype(float), [0.5, 1.5], colors="none", hatches=[_HATCH])
        area.set(edgecolor=_HATCH_COLOUR, linewidth=0)
        return Patch(fill=False, hatch=2 * _HATCH, edgecolor=_HATCH_COLOUR, linewidth=0)

    def name_axes(self, axes: Axes) -> None:
        names = [short(self.run.float_model.features[index]) for index in self.pair]
        axes.set(**dict(zip(("xlabel", "ylabel"), names, strict=False)))
        fit_ticks(axes)

    def notes(self, consequence: str) -> list[str]:
        """Returns sentences on the features that are held, if any are."""
        features, spans = self.run.float_model.features, np.ptp(self.run.table.values, axis=0)
        others = [n for n in range(len(features)) if n not in self.pair]
        medians = listed((f"{features[n]} = {readable(self.held[n], spans[n])}" for n in others), 6)
        return [
            f"This is a slice, with the other features held at their training medians ({medians}). Rows keep "
            f"their own values, so {consequence}."
        ] * bool(others)


def fit_ticks(axes: Axes) -> None:
    """Leaves the horizontal axis no more ticks than have room."""
    widest = max(len(f"{tick:.12g}") for tick in axes.get_xticks())
    axes.locator_params(axis="x", nbins=min(7, _TICK_CHARACTERS // (widest + 1)))
