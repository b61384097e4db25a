"""The training curves, and the plot of the circuit against the float model."""

import numpy as np
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from ....quantize.goals.fidelity import MARGIN_CLIP
from ....train.fitting import History
from ..families import has_margins
from ..rows import Answers
from ..task_view import TaskView
from .slices import fit_ticks
from .style import ACCENT, BAD, MOST_POINTS, SOFT, WARM, Plot, finish, new_axes


def draw_history(view: TaskView, history: History, step: str) -> dict[str, Plot]:
    measure = view.history_measure

    def curves(series: dict[str, tuple[float, ...]], quantity: str, caption: str) -> Plot:
        figure, axes = new_axes()
        for (name, values), colour in zip(series.items(), (ACCENT, WARM), strict=False):
            if values:
                axes.plot(values, color=colour, linewidth=1.4, label=name)
        axes.axvline(history.kept_epoch, color=SOFT, linestyle=":", linewidth=1, label="model kept")
        everything = [value for values in series.values() for value in values]
        if quantity == measure.title and measure.is_share:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        elif quantity == measure.title:
            if min(everything) < 0 < max(everything):  # an untrained model's R2 can lie far under 0
                axes.set_ylim(0, 1.02)
        elif max(everything) > 30 * min(everything) > 0:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axes.yaxis.set_minor_formatter(NullFormatter())
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.set(xlabel=step, ylabel=quantity)
        axes.grid(axis="y")
        figure.legend(loc="outside upper center", ncols=3)
        return finish(figure, f"{quantity.capitalize()} against {step}", caption)

    losses = {"training": history.train_loss, "validation": history.validation_loss}
    accuracies = {"training": history.train_accuracy, "validation": history.validation_accuracy}
    kept = f"The model after {step} {history.kept_epoch:,} was kept."
    plots = {
        "loss": curves(losses, "loss", view.loss_caption),
        measure.field: curves(accuracies, measure.title, kept),
    }
    if has_margins(view.model):
        caption = "What the SVM minimises: the hinge loss plus the penalty on the weights."
        plots["cost"] = curves({"training": history.cost}, "cost", caption)
    return plots


def draw_agreement(view: TaskView, answers: Answers) -> Plot:
    assert answers.circuit_values is not None
    quantity, tolerance = view.error_name, view.tolerance
    shown = np.random.default_rng(0).permutation(len(answers.float_values))[:MOST_POINTS]
    x, y, worst = answers.float_values, answers.circuit_values, answers.worst
    ends = np.array([0.0, 1.0] if quantity == "probability" else [x.min(), x.max()])

    figure, axes = new_axes(height=4.0)
    if view.search.goal == "faithful":
        band = ends - tolerance, ends + tolerance
        axes.fill_between(ends, *band, color="#d3ebe6", label=f"within {tolerance:.4g}")
    axes.plot(ends, ends, color=SOFT, linewidth=0.7)
    axes.scatter(x[shown], y[shown], s=9, color=ACCENT, alpha=0.6, linewidths=0, label="rows")
    axes.scatter(x[worst], y[worst], s=34, facecolors="none", edgecolors=BAD, label="furthest apart")
    axes.set(xlabel=f"float {quantity}", ylabel=f"circuit's {quantity}")
    fit_ticks(axes)
    axes.legend(loc="upper left")
    caption = "A point for each row." if len(shown) == len(x) else f"A sample of {len(shown):,} rows."
    if view.model.head == "margin" and np.abs(x).max() == MARGIN_CLIP:
        caption += f" Scores are clipped to \N{PLUS-MINUS SIGN}{MARGIN_CLIP:g}."
    return finish(figure, f"Hardware against software {quantity}", caption)
