"""The plot of the decision boundary over one or two features."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from ....common.arrays import Floats, Ints
from ....common.text import counted
from ...store.contents import Run
from ..families import has_margins
from ..plots.slices import GRID, Slice, span
from ..plots.style import BAD, CIRCUIT, INK, MOST_POINTS, SOFT, Plot, finish, new_axes, series_colour, short
from ..rows import Answers, row_numbers

_MOST_MARKED = 25
_MOST_RINGS = 300
_MOST_CLASSES_NAMED = 10
_MARGINS = "margins at \N{PLUS-MINUS SIGN}1"

_Legend = dict[str, Any]


def draw_boundary(run: Run, pair: tuple[int, ...], answers: Answers) -> Plot:
    model, table = run.float_model, run.table
    plane = Slice(run, pair)
    figure, axes = new_axes(width=4.9, height=4.6 if len(model.classes) <= 3 else 5.1)
    legend: _Legend = {}
    if len(pair) == 2:
        _draw_plane(axes, legend, plane)
        heights = table.values[:, pair[1]]
    else:
        _draw_line(axes, legend, run)
        heights = model.scores(table.values).max(axis=1)
    points = np.column_stack([table.values[:, pair[0]], heights])
    notes = _draw_rows(axes, legend, run, points, answers)
    plane.name_axes(axes)
    columns = 3 if max(map(len, legend)) <= 18 else 2 if max(map(len, legend)) <= 30 else 1
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=columns, columnspacing=1)
    notes = [*plane.notes("one can lie on the wrong side here and still be classified correctly"), *notes]
    return finish(figure, "Decision boundary", " ".join(notes))


def _draw_plane(axes: Axes, legend: _Legend, plane: Slice) -> None:
    run, model, (xs, ys) = plane.run, plane.run.float_model, plane.axes
    scores = np.empty((GRID, GRID, model.task.scores))
    labels, circuit_labels = np.zeros((2, GRID, GRID), dtype=np.int64)
    unknown = np.zeros((GRID, GRID), dtype=np.bool_)
    for lines, band in plane.bands():
        found = model.scores(band)
        scores[lines] = found.reshape(-1, GRID, model.task.scores)
        labels[lines] = model.decide(found).reshape(-1, GRID)
        if run.folder.has("fixed.json"):
            outputs = run.fixed_model.run(band)
            circuit_labels[lines], unknown[lines] = (
                one.reshape(-1, GRID) for one in (outputs.labels, outputs.unknown)
            )

    def outline(field: Floats, level: float, name: str, colour: str, width: float, dash: Any = "-") -> None:
        if field.min() < level < field.max():
            axes.contour(xs, ys, field, [level], colors=colour, linewidths=width, linestyles=dash, zorder=3)
            legend[name] = Line2D([], [], color=colour, linewidth=width, linestyle=dash)

    tints = to_rgba_array([series_colour(index) for index in range(len(model.classes))], alpha=0.13)
    extent = (xs[0], xs[-1], ys[0], ys[-1])
    axes.imshow(tints[labels], extent=extent, origin="lower", aspect="auto", interpolation="none")
    if model.task.binary:
        outline(scores[..., 0], model.cut, "float", INK, 2.2)
        for level in (-1, 1) if has_margins(model) else ():
            outline(scores[..., 0], level, _MARGINS, SOFT, 1, "--")
    else:
        for index in np.unique(labels):
            outline(scores[..., index] - np.delete(scores, index, axis=2).max(axis=2), 0, "float", INK, 1.8)
            if has_margins(model):
                own = np.where(labels == index, scores[..., index], np.minimum(scores[..., index], 0.999))
                outline(own, 1, "margins at +1", SOFT, 0.8, "--")
    for index in np.unique(circuit_labels)[1:]:
        outline((circuit_labels == index).astype(float), 0.5, "hardware", CIRCUIT, 1)
    if unknown.any():
        legend["unknown"] = plane.hatch(axes, unknown)
    axes.set(xlim=extent[:2], ylim=extent[2:])


def _draw_line(axes: Axes, legend: _Legend, run: Run) -> None:
    """Draws the score against the model's only feature."""
    model = run.float_model
    across = span(run.table.values[:, 0], 8 * GRID)
    scores = model.scores(across[:, None])
    axes.plot(across, scores.max(axis=1), color=SOFT, linewidth=0.8)
    deciders = [("float", model.decide(scores), INK, 2.2)]
    if run.folder.has("fixed.json"):
        deciders.append(("hardware", run.fixed_model.run(across[:, None]).labels, CIRCUIT, 1.0))
    for name, labels, colour, width in deciders:
        for change in np.flatnonzero(np.diff(labels)):
            legend[name] = axes.axvline(across[change : change + 2].mean(), color=colour, linewidth=width)
    for level in (-1, 1) if has_margins(model) else ():
        legend[_MARGINS] = axes.axhline(level, color=SOFT, linewidth=1, linestyle="--")
    axes.set_ylabel("score" if model.task.binary else "largest score")


def _draw_rows(axes: Axes, legend: _Legend, run: Run, points: Floats, answers: Answers) -> list[str]:
    """Draws the rows, and returns the sentences that explain what was drawn."""
    table, notes, rng = run.table, [], np.random.default_rng(0)
    labels = answers.given if table.labels is None else table.labels
    wrong, marked, subject = answers.wrong, answers.wrong[:_MOST_MARKED], answers.subject
    support = np.array(run.training.support_rows, dtype=np.int64)
    ringed = rng.permutation(support)[:_MOST_RINGS]
    shown = np.union1d(rng.permutation(len(table))[:MOST_POINTS], np.concatenate([marked, ringed]))

    for index in np.unique(labels[shown]):
        own = points[shown[labels[shown] == index]]
        axes.scatter(own[:, 0], own[:, 1], s=9, color=series_colour(index), alpha=0.7, linewidths=0)
        if len(table.classes) <= _MOST_CLASSES_NAMED:
            positive = " (positive)" if run.float_model.task.binary and index else ""
            dot = Line2D([], [], linestyle="", marker="o", markersize=5, color=series_colour(index))
            legend[f"class {short(table.classes[index])}{positive}"] = dot
    if len(shown) < len(table):
        notes.append(f"A sample of {len(shown):,} rows is shown.")
    if len(ringed):
        style: dict[str, Any] = {"s": 38, "facecolors": "none", "edgecolors": INK, "linewidths": 0.5}
        legend["support vectors"] = axes.scatter(*points[ringed].T, **style)
        if len(ringed) < len(support):
            notes.append(f"{len(ringed)} of the {len(support):,} support vectors are ringed.")
    if len(marked):
        x, y = points[marked].T
        legend["misclassified"] = axes.scatter(x, y, s=34, marker="x", color=BAD, zorder=4)
        _number(axes, points, marked, row_numbers(table)[marked])
    if table.labels is None:
        notes.append(f"The table has no labels, so rows take the colour of the {subject}'s answer.")
    else:
        some = f"; {len(marked)} are marked, test rows first" if len(marked) < len(wrong) else ""
        notes.append(f"The {subject} misclassifies {len(wrong):,} of {counted(len(table), 'row')}{some}.")
    return notes


def _number(axes: Axes, points: Floats, rows: Ints, numbers: Ints) -> None:
    """Writes each row's number beside it, where it is furthest from the other numbers and marks."""
    size = np.array([295.0, 255.0])  # of the axes, roughly, in points
    places = axes.transLimits.transform(points[rows]) * size
    taken = list(places)
    offsets = np.array([(x * reach, y * reach) for reach in (1, 2, 3) for y in (9, -9, 0) for x in (19, -19)])
    for row, number, place in zip(rows, numbers, places, strict=True):
        spots = place + offsets
        room = (np.abs(spots[:, None] - np.array(taken)) / (26, 11)).max(axis=2)
        room[:, : len(places)] *= 1.6  # a mark is smaller than a number
        inside = ((spots > (14, 6)) & (spots < size - (14, 6))).all(axis=1)
        best = int(np.argmax(np.minimum(room.min(axis=1), 1) + inside))
        taken.append(spots[best])
        axes.annotate(
            str(number),
            tuple(points[row]),
            xytext=tuple(offsets[best]),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=7.5,
            color=BAD,
            zorder=5,
            bbox={"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none", "alpha": 0.85},
            arrowprops={"arrowstyle": "-", "color": BAD, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3},
        )
