"""The picture of a circuit that has no neurons: where it reads each feature."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from ....spec.model import FixedModel
from ....spec.ops import Threshold, TruthTable
from .style import ACCENT, Plot, finish, new_axes, short

_MOST_FEATURES = 32


def draw_input_usage(model: FixedModel) -> Plot | None:
    """Returns None for a circuit that does not begin with comparisons or truth tables."""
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
