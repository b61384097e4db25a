"""The plots of test accuracy against size, beside the peers' quoted figures."""

import io
from collections.abc import Mapping, Sequence
from statistics import mean

from benchmarks import mnist, tables
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from runner.running import select

from .quoted import PUBLISHED, QUOTED
from .rewriting import CaseFigures, Picture
from .tables import TITLES

PEER = QUOTED["TreeLUT"]
_CELL_TICKS = (30, 50, 100, 200, 500, 1000, 2000, 5000)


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
        axes.set_title(TITLES[name])
        _size_axis(axes, "iCE40 logic cells")
    figure.axes[0].set_ylabel("Test accuracy, %")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return _png(figure)


def _size_axis(axes: Axes, label: str) -> None:
    axes.set(xlabel=label, xscale="log")
    axes.margins(0.08)
    least, most = axes.get_xlim()
    ticks = [tick for tick in _CELL_TICKS if least <= tick <= most]
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


def _draw_means(figures: CaseFigures) -> bytes:
    points: dict[str, list[tuple[float, float]]] = {}
    for name, designs in figures.items():
        point = mean(one.cells for one in designs), mean(one.accuracy for one in designs)
        points.setdefault(tables.CASES[name].table, []).append(point)
    return draw(points)


def _draw_mnist(figures: CaseFigures) -> bytes:
    figure = Figure(figsize=(9.6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, found in figures.items():
        case = mnist.CASES[name]
        points = [
            (max(one.cells for one in designs), mean(one.accuracy for one in designs))
            for budget, designs in mnist.by_budget(case, found)
            if budget.target == "xilinx"
        ]
        label = f"gatemint {'with' if case.shape else 'without'} warps, measured with Yosys"
        axes.plot(*zip(*points, strict=True), "o-" if case.shape else "D", color="C0", label=label)
    for (name, circuits), marker in zip(PUBLISHED.items(), "s^vP", strict=True):
        axes.plot(
            [circuit.cells for circuit in circuits],
            [circuit.accuracy for circuit in circuits],
            marker + "--" * (len(circuits) > 1),
            color="grey",
            markerfacecolor="white",
            label=f"{name}, quoted as published",
        )
    axes.set(title="MNIST", ylabel="Test accuracy, %")
    _size_axis(axes, "Six-input LUTs")
    figure.legend(loc="outside right center")
    return _png(figure)


PLOTS = [
    Picture(
        "fronts.png", select([tables.BENCHMARK], [f"tables/{name}-*" for name in PEER.results]), _draw_means
    ),
    Picture("mnist.png", select([mnist.BENCHMARK], []), _draw_mnist),
]
