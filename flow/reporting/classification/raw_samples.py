"""The plots of frames or windows with their verdicts: some of each class, and the misclassified ones."""

import numpy as np

from ....common.arrays import Ints
from ...store.contents import Run
from ..front import built_front
from ..front_views import front_view
from ..media import MEDIA
from ..plots.style import BAD, INK, WIDTH_INCHES, Plot, finish, new_figure, short
from ..rows import Answers

_MOST_SHOWN = 12
_LETTERS_AN_INCH = 13  # of the caption under a frame or a window


def draw_raw_samples(run: Run, answers: Answers) -> dict[str, Plot]:
    front, medium, classes = built_front(run), MEDIA[run.medium], run.table.classes
    raw, view, kept, labels = medium.raw, front_view(front), run.examples.kept_rows, run.table.labels
    assert raw is not None and labels is not None

    def grid(rows: Ints, title: str, caption: str, *, numbered: bool = False) -> Plot:
        shown, columns = run.examples.raw_samples().read(rows), 2 if len(rows) <= 4 else 3
        lines, letters = -(-len(rows) // columns), int(_LETTERS_AN_INCH * WIDTH_INCHES / columns) - 2
        figure = new_figure(height=lines * (raw.aspect(front) * WIDTH_INCHES / columns + 0.4))
        for place, (row, samples) in enumerate(zip(rows.tolist(), shown, strict=True), 1):
            axes = figure.add_subplot(lines, columns, place, xticks=[], yticks=[])
            raw.draw(axes, front, samples, shown)
            view.overlay(axes, front)
            right = labels[row] == answers.labels[row]
            text = short(classes[answers.labels[row]], letters)
            if not right:
                text = f"{short(classes[labels[row]], letters)}\n\N{RIGHTWARDS ARROW} {text}"
            number = f"{row + 1}: " if numbered else ""
            axes.set_xlabel(number + text, color=INK if right else BAD, fontsize=8, labelpad=2)
        return finish(figure, title, caption)

    turn = np.zeros(len(kept), dtype=np.int64)  # so that the classes take turns
    for label in np.unique(labels[kept]):
        turn[labels[kept] == label] = np.arange(np.count_nonzero(labels[kept] == label))
    some = kept[np.lexsort((labels[kept], turn))][: min(max(len(classes), 4), _MOST_SHOWN)]
    caption = f"{raw.caption(front)}{view.overlay_caption}. Under each is the {answers.subject}'s verdict, "
    caption += "in red after the true class if it is wrong."
    plots = {"samples": grid(some, f"Sample {medium.row_noun}s", caption)}
    if len(wrong := answers.wrong[np.isin(answers.wrong, kept)][:_MOST_SHOWN]):
        caption = "The first of the list, with their numbers, true classes and verdicts."
        plots["misses"] = grid(wrong, "Misclassified", caption, numbered=True)
    return plots
