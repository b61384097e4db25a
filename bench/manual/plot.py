"""The plot of test accuracy against logic cells, beside TreeLUT's quoted figures."""

import io
from collections.abc import Mapping, Sequence
from statistics import mean

from benchmarks import tables
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from runner.running import select

from .quoted import QUOTED
from .rewriting import CaseFigures, Picture
from .tables import TITLES

PEER = QUOTED["TreeLUT"]
_CELL_TICKS = (30, 50, 100, 200, 500, 1000)


def draw(points: Mapping[str, Sequence[tuple[float, float]]]) -> bytes:
    """Returns a PNG file with a panel for each table. `points` are gatemint's cells and accuracies."""
    figure = Figure(figsize=(3.2 * len(points), 2.9), layout="constrained")
    for name, axes in zip(points, figure.subplots(1, len(points), squeeze=False)[0], strict=True):
        axes.plot(*zip(*points[name], strict=True), "o-", label="gatemint, measured: mean of five seeds")
        axes.plot(
            [circuit.cells for circuit in PEER.results[name]],
            [circuit.accuracy for circuit in PEER.results[name]],
            "s--",
            color="grey",
            markerfacecolor="white",
            label=f"TreeLUT {PEER.version}, quoted from a separate trial: one seed",
        )
        axes.set(title=TITLES[name], xlabel="iCE40 logic cells", xscale="log")
        axes.margins(0.08)
        least, most = axes.get_xlim()
        ticks = [tick for tick in _CELL_TICKS if least <= tick <= most]
        axes.set_xticks(ticks, map(str, ticks))
        axes.xaxis.set_minor_formatter(NullFormatter())
    figure.axes[0].set_ylabel("Test accuracy, %")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


def _draw_means(figures: CaseFigures) -> bytes:
    points: dict[str, list[tuple[float, float]]] = {}
    for name, designs in figures.items():
        point = mean(one.cells for one in designs), mean(one.accuracy for one in designs)
        points.setdefault(tables.CASES[name].table, []).append(point)
    return draw(points)


PLOT = Picture(
    "fronts.png", select([tables.BENCHMARK], [f"tables/{name}-*" for name in PEER.results]), _draw_means
)
