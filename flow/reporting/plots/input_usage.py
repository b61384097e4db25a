"""The picture of a circuit that has no neurons: where it reads each feature."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from ....spec.model import FixedModel
from ..sections import InputUsage
from .style import ACCENT, Plot, finish, new_axes, short

_MOST_FEATURES = 32


def draw_input_usage(model: FixedModel, usage: InputUsage) -> Plot:
    places, readers = np.unique(np.reshape(usage.places(model), (-1, 2)), axis=0, return_counts=True)
    read = np.unique(places[:, 0]).astype(int)
    features = read[:_MOST_FEATURES]
    shown = np.isin(places[:, 0], features)
    figure, axes = new_axes(width=4.9, height=1.0 + 0.24 * max(len(features), 5))
    areas = 18 + 110 * (readers[shown] - 1) / readers.max(initial=1)
    lines = np.searchsorted(features, places[shown, 0])
    axes.scatter(places[shown, 1], lines, s=areas, color=ACCENT, alpha=0.8)
    axes.set_yticks(range(len(features)), [short(model.inputs[index].name) for index in features])
    axes.set(xlabel=usage.axis, ylim=(max(len(features), 1) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.margins(x=0.08)
    axes.grid(axis="y")
    more = f" The first {len(features)} of {len(read)} features are drawn." * (len(read) > len(features))
    return finish(figure, "What the circuit reads", usage.caption + more)
