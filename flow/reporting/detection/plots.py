"""The plots of a detector: its scores against the threshold, and the features behind its alarms."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ....common.arrays import Floats, Ints
from ....common.text import counted
from ...store.contents import Run
from ..classification.plots import draw_classification
from ..plots.style import ACCENT, INK, SOFT, Plot, finish, new_axes, new_figure, series_colour, short
from ..rows import Answers
from .causes import blame

_BINS = 60
_TICKS = 8  # as many as fit along the axis of the scores
_FURTHEST_SCORE = 1e6  # rows beyond it are counted there, so that the threshold's surroundings keep some room
_BLAMED_ROWS = 300  # enough for a mean, and quick even with a network of many features
_BLAMED_FEATURES = 12


def draw_detection(run: Run, pair: tuple[int, ...], answers: Answers) -> dict[str, Plot]:
    """Returns the plots that show alarms, by the names of their files."""
    plots = draw_classification(run, pair, answers, "--false-alarms") | {"scores": _draw_scores(run)}
    if len(alarms := np.flatnonzero(answers.given)):
        plots["blame"] = _draw_blame(run, alarms)
    return plots


def _draw_scores(run: Run) -> Plot:
    """Draws a histogram for each kind of row. Scores have long tails, so the axis is their asinh."""
    assert run.table.labels is not None
    scores, anomalous, split = (
        run.float_model.scores(run.table.values)[:, 0],
        run.table.labels == 1,
        run.split,
    )
    kinds = {
        "normal rows for training and validation": (scores[split.fitting], SOFT),
        "normal test rows": (scores[split.test[~anomalous[split.test]]], series_colour(0)),
        "anomalies": (scores[anomalous], series_colour(1)),
    }
    kinds = {name: kind for name, kind in kinds.items() if len(kind[0])}
    ends = _place(np.array([min(scores.min(), -1), max(scores.max(), 0.5)]))
    width = np.ptp(ends) / _BINS
    edges = width * np.arange(
        np.floor(ends[0] / width), np.floor(ends[1] / width) + 2
    )  # one is the threshold
    figure = new_figure(height=1.0 + 1.1 * len(kinds))
    panels = figure.subplots(len(kinds), sharex=True, squeeze=False)[:, 0]
    for axes, (name, (own, colour)) in zip(panels, kinds.items(), strict=True):
        counts = np.histogram(_place(own), edges)[0]
        # A lone row is what a false alarm is, so its bar must stay visible.
        axes.stairs(np.maximum(counts, 0.04 * counts.max()) * (counts > 0), edges, fill=True, color=colour)
        axes.axvspan(0, edges[-1], color="#fdeceb", zorder=0)
        axes.axvline(0, color=INK, linewidth=1.2)
        axes.set_title(f"{name}: {np.count_nonzero(own >= 0):,} of {len(own):,} over", loc="left", fontsize=9)
        axes.set(yticks=[], xlim=edges[[0, -1]])
        axes.spines.left.set_visible(False)
    _score_axis(panels[-1], edges[0], edges[-1])
    caption = (
        "The float model's scores. The line is the threshold, and the alarm is raised from there. A usual "
        "normal row scores about -1, and the axis is compressed far from 0."
    )
    return finish(figure, "Scores and the threshold", caption)


def _place(scores: Floats) -> Floats:
    return np.arcsinh(np.clip(scores, -_FURTHEST_SCORE, _FURTHEST_SCORE))


def _score_axis(axes: Axes, low: float, high: float) -> None:
    """Marks the threshold, and then the roundest scores that have room."""
    sizes = [factor * 10.0**power for factor in (1, 3) for power in range(7)]
    ticks = [0.0]
    for tick in (sign * size for size in (*sizes, 0.5) for sign in (-1, 1)):
        place = float(np.arcsinh(tick))
        room = (high - low) / _TICKS * max(len(f"{tick:,.7g}") / 5, 0.4)
        if low <= place <= high and np.abs(np.arcsinh(ticks) - place).min() >= room:
            ticks.append(tick)
    axes.set_xticks(np.arcsinh(ticks), [f"{tick:,.7g}" for tick in ticks])
    axes.set_xlabel("score")


def _draw_blame(run: Run, alarms: Ints) -> Plot:
    rows = np.random.default_rng(0).permutation(alarms)[:_BLAMED_ROWS]
    shares, names = blame(run, rows).mean(axis=0), run.float_model.features
    shown = np.argsort(-shares, kind="stable")[:_BLAMED_FEATURES]
    figure, axes = new_axes(height=1.0 + 0.24 * max(len(shown), 5))
    axes.barh(range(len(shown)), shares[shown], color=ACCENT, height=0.65)
    axes.set_yticks(range(len(shown)), [short(names[index], 32) for index in shown])
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params(axis="x", nbins=5, steps=(1, 2, 5, 10))
    axes.set_xlabel("mean share of the blame")
    axes.grid(axis="x")
    some = f"{len(rows)} of the " * (len(rows) < len(alarms))
    caption = f"Over {some}{counted(len(alarms), 'alarm')}."
    caption += f" The first {len(shown)} of {len(names):,} features are drawn." * (len(shown) < len(names))
    return finish(figure, "The features behind the alarms", caption)
