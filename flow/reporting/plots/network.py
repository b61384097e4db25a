"""The picture of the circuit: its network as built or, if it has no neurons, where it reads each feature."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from ....common.arrays import Floats, Ints
from ....spec.formats import Range
from ....spec.model import FixedModel
from ....spec.ops import Dense, Relu, Requantize, Threshold, TruthTable
from ....train.warping import Shape
from ..sections import MOST_FEATURES, bit_widths, op_view
from .style import ACCENT, SOFT, WARM, Plot, finish, new_axes, short

_MOST_NODES = 16
_MOST_FEATURES = 32
_TEXT_POINTS = 8.5
_GAP_INCHES = 0.12  # between two headings
_EDGE_INCHES = 0.5  # between the names and their circles, and around the figure


class _NodeColumn(NamedTuple):
    title: str
    ranges: tuple[Range, ...]
    weights: Floats
    """The weights from the column before, with a row for each of this column's nodes."""


def draw_network(model: FixedModel, score_titles: Sequence[str]) -> Plot:
    caption = "Each circle holds its value's width in bits. Green weights are positive and orange negative; "
    caption += "a weight of zero has no line, and no hardware."
    return finish(_draw_columns(model, _columns(model), score_titles), "The network as built", caption)


def draw_centres(model: FixedModel) -> Plot:
    """Draws a circuit that measures the distance to centres, with its many rounds of comparison as one."""
    inputs, whitened, *later = _columns(model)
    centres, score = next(one for one in later if one.title == op_view(Relu()).title), later[-1]
    count = len(centres.ranges)
    columns = [
        inputs,
        whitened._replace(title="whitened"),
        _NodeColumn("centres", centres.ranges, np.ones((count, len(whitened.ranges)))),
        _NodeColumn("nearest", score.ranges, np.ones((1, count))),
    ]
    caption = (
        "Each circle holds its value's width in bits. The inputs are whitened, so that normal rows spread "
        "alike in every direction. Those values and the sum of their squares give one sum for each centre, "
        "and the least distance gives the score."
    )
    return finish(_draw_columns(model, columns, ["score"]), "The detector as built", caption)


def _draw_columns(model: FixedModel, columns: list[_NodeColumn], score_titles: Sequence[str]) -> Figure:
    tallest = min(max(len(column.ranges) for column in columns), _MOST_NODES)
    inputs = [short(field.name) + ("" if field.bits else " (unused)") for field in model.inputs[:_MOST_NODES]]
    scores = [short(name) for name in score_titles[:_MOST_NODES]]
    headings = [_heading(column) for column in columns]
    # The names take what they need, and the figure grows until the headings fit between them.
    pitch = _inches(line for heading in headings for line in heading.splitlines()) + _GAP_INCHES
    width = _inches(inputs) + _inches(scores) + pitch * (len(columns) - 1) + _EDGE_INCHES
    figure, axes = new_axes(width=max(width, 4.9), height=1.7 + 0.27 * max(tallest, 5))
    heights = [_heights(len(column.ranges), tallest) for column in columns]
    for x, (column, ys) in enumerate(zip(columns, heights, strict=True)):
        if x:
            _draw_edges(axes, x, heights[x - 1], ys, column.weights)
        fills = ["#d3ebe6" if span.bits else "white" for span in column.ranges[: len(ys)]]
        xs = [x] * len(ys)
        axes.scatter(xs, ys, s=230, c=fills, edgecolors=SOFT, linewidths=0.8, zorder=3, clip_on=False)
        for y, span in zip(ys, column.ranges, strict=False):
            axes.text(x, y, str(span.bits), ha="center", va="center_baseline", fontsize=7.5, zorder=4)
        axes.text(x, 1.05, headings[x], ha="center", fontsize=_TEXT_POINTS)
        if len(column.ranges) > len(ys):
            more = f"and {len(column.ranges) - len(ys)} more"
            axes.text(x, -0.06, more, ha="center", va="top", fontsize=8, color=SOFT)

    for x, names, gap, align in ((0, inputs, -12, "right"), (len(columns) - 1, scores, 12, "left")):
        for y, name in zip(heights[x], names, strict=False):
            axes.annotate(
                name, (x, y), (gap, 0), textcoords="offset points", ha=align, va="center", size=_TEXT_POINTS
            )
    axes.set(xlim=(-0.01, len(columns) - 0.99), ylim=(-0.12, 1.2))
    axes.set_axis_off()
    return figure


def _heading(column: _NodeColumn) -> str:
    """Returns the title and the widths, in short lines."""
    widths = bit_widths(column.ranges).replace(" to ", "\N{EN DASH}")
    return "\n".join([*column.title.split(), widths])


def _inches(texts: Iterable[str]) -> float:
    """Returns the width of the widest text."""
    font = FontProperties(size=_TEXT_POINTS)
    return max(text_to_path.get_text_width_height_descent(text, font, False)[0] for text in texts) / 72


def _columns(model: FixedModel) -> list[_NodeColumn]:
    columns = [_NodeColumn("inputs", model.ranges[0], np.zeros((0, 0)))]
    copies = None  # shifted copies of a column's values are wires, and are drawn as part of the next weights
    for number, (op, after) in enumerate(zip(model.ops, model.ranges[1:], strict=True)):
        (_, title, edges), following = op_view(op), model.ops[number + 1 : number + 3]
        if isinstance(op, Dense) and op.copies and [type(one) for one in following] == [Requantize, Dense]:
            copies = np.array(op.weights, dtype=np.float64)
        elif copies is not None and isinstance(op, Requantize):
            copies *= 0.5 ** np.array(op.shifts)[:, None]
        elif edges:
            weights = edges(op, len(columns[-1].ranges if copies is None else copies))
            columns.append(_NodeColumn(title, after, weights if copies is None else weights @ copies))
            copies = None
        elif len(columns) > 1:
            columns[-1] = _NodeColumn(title or columns[-1].title, after, columns[-1].weights)
    return columns


def _heights(nodes: int, tallest: int) -> Floats:
    shown = min(nodes, _MOST_NODES)
    return 0.5 - (np.arange(shown) - (shown - 1) / 2) / max(tallest, shown + 1 if shown < 4 else 0)


def _draw_edges(axes: Axes, x: int, before: Floats, after: Floats, weights: Floats) -> None:
    shown = weights[: len(after), : len(before)]
    targets, sources = np.nonzero(shown)
    lines = [[(x - 1, start), (x, end)] for start, end in zip(before[sources], after[targets], strict=True)]
    colours = [ACCENT if weight > 0 else WARM for weight in shown[targets, sources]]
    faint = len(lines) > 80
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.5 if faint else 1, alpha=0.6))


def draw_input_usage(model: FixedModel, shape: Shape | None = None) -> Plot | None:
    """Returns None for a circuit that does not begin with comparisons or truth tables.

    With a `shape`, the features are the pixels of an image, and are drawn as one.
    """
    op, inputs = next(iter(model.ops), None), model.inputs
    uses: list[tuple[int, float]]  # a feature and a position along the axis, for each time that one is read
    if isinstance(op, Threshold):
        limits = zip(op.sources, op.limits, strict=True)
        uses = [(n, 100 * (limit - inputs[n].range.low) / (1 << inputs[n].bits)) for n, limit in limits]
        axis, caption = "place in the input's range (%)", "Each dot is a comparator, which all trees share."
    elif isinstance(op, TruthTable):
        uses = [(value, bit) for node in op.nodes for value, bit in node.inputs if value < len(inputs)]
        axis = "bit of the input's code (0 is the lowest)"
        caption = "Each dot is a bit that feeds the truth tables: the larger, the more tables read it."
    else:
        return None
    readers = np.bincount([feature for feature, _ in uses], minlength=len(inputs))
    if shape or (np.count_nonzero(readers) > _MOST_FEATURES and len(inputs) > MOST_FEATURES):
        return _draw_readers(readers, "comparators" if isinstance(op, Threshold) else "table inputs", shape)
    places, readers = np.unique(np.reshape(uses, (-1, 2)), axis=0, return_counts=True)
    read = np.unique(places[:, 0]).astype(int)
    features = read[:_MOST_FEATURES]
    shown = np.isin(places[:, 0], features)
    figure, axes = new_axes(width=4.9, height=1.0 + 0.24 * max(len(features), 5))
    areas = 18 + 110 * (readers[shown] - 1) / readers.max(initial=1)
    lines = np.searchsorted(features, places[shown, 0])
    axes.scatter(places[shown, 1], lines, s=areas, color=ACCENT, alpha=0.8)
    axes.set_yticks(range(len(features)), [short(inputs[index].name) for index in features])
    axes.set(xlabel=axis, ylim=(max(len(features), 1) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.margins(x=0.08)
    axes.grid(axis="y")
    more = f" The first {len(features)} of {len(read)} features are drawn." * (len(read) > len(features))
    return finish(figure, "What the circuit reads", caption + more)


def _draw_readers(readers: Ints, noun: str, shape: Shape | None) -> Plot:
    """Draws how many `readers` each feature has, where the features are too many to name."""
    figure, axes = new_axes(width=4.9, height=3.9 if shape else 3.0)
    whole = MaxNLocator(5, integer=True)
    if shape:
        colours = LinearSegmentedColormap.from_list("", ["#bfe2db", ACCENT, "#04302a"])
        pixels = np.ma.masked_equal(readers.reshape(shape.height, shape.width), 0)
        image = axes.imshow(pixels, cmap=colours, vmin=1, vmax=readers.max(initial=2), interpolation="none")
        figure.colorbar(image, label=noun, ticks=whole)
        axes.set(xlabel="column", ylabel="row")
    else:
        axes.stairs(readers, np.arange(len(readers) + 1) + 0.5, fill=True, color=ACCENT)
        axes.set(xlabel="number of the feature", ylabel=noun, xlim=(0, len(readers) + 1))
        axes.yaxis.set_major_locator(whole)
        axes.grid(axis="y")
    read = f"{np.count_nonzero(readers):,} of the {len(readers):,} {'pixels' if shape else 'features'}"
    caption = f"The circuit reads {read}. Each is drawn by the number of {noun} that it feeds."
    return finish(figure, "What the circuit reads", caption)
