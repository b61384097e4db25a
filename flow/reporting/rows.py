"""What the float model and the circuit answer on each of the run's rows, and the rows that the page lists."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints, row_blocks
from ...datasets.table import Table
from ...quantize.goals.fidelity import comparable, readout_values
from ..store.contents import Run
from ..store.records import PARTS
from .media import MEDIA

_WORST_ROWS = 8
_LISTED_ROWS = 200
_EXAMPLES = 10
_SAMPLE_VALUES = 1 << 22  # rows times features: ample for a median, and quick to copy


@dataclass(frozen=True, eq=False)
class Answers:
    """Each row's labels and values. Of several outputs, a row keeps the one with the largest error."""

    float_labels: Ints
    labels: Ints
    """The circuit's labels, or the float model's until there is a circuit."""
    subject: str
    """What gave `labels`, in words."""
    float_values: Floats
    """The probabilities or scores, whose error `--tolerance` bounds."""
    circuit_values: Floats | None
    """The circuit's, or None unless a circuit gives more than the label."""
    wrong: Ints
    """The misclassified rows, test rows first."""
    flipped: Ints
    """The rows where `labels` and `float_labels` differ, test rows first."""

    @property
    def worst(self) -> Ints:
        """The rows whose values differ most."""
        assert self.circuit_values is not None
        return np.argsort(-np.abs(self.float_values - self.circuit_values), kind="stable")[:_WORST_ROWS]


class ListedRow(NamedTuple):
    row: int
    """The index into the run's table."""
    number: int
    """The number that the user sees, from `row_numbers`."""
    part: str
    true_label: str | None
    float_label: str
    label: str
    cells: list[float]
    source: str | None
    """The file, and for a recording the window, that a front end took the row from."""


def answer_rows(run: Run) -> Answers:
    model, table = run.float_model, run.table
    fixed = run.fixed_model if run.quantization else None
    labels, values = np.empty((2, len(table)), dtype=np.int64), np.zeros((2, len(table)))
    for rows in row_blocks(*table.values.shape):
        scores = model.scores(table.values[rows])
        labels[:, rows] = model.decide(scores)
        if fixed is None:
            continue
        outputs = fixed.run(table.values[rows])
        labels[1, rows] = outputs.labels
        if (circuit := readout_values(model.head, fixed, outputs.codes)) is not None:
            software = comparable(model.head, scores)
            at = np.arange(len(scores)), np.abs(circuit - software).argmax(axis=1)
            values[:, rows] = software[at], circuit[at]
    order = np.concatenate([np.sort(getattr(run.split, part)) for part in reversed(PARTS)])
    truth = labels[1] if table.labels is None else table.labels
    return Answers(
        float_labels=labels[0],
        labels=labels[1],
        subject="circuit" if fixed else "float model",
        float_values=values[0],
        circuit_values=values[1] if fixed and fixed.readout else None,
        wrong=order[(truth != labels[1])[order]],
        flipped=order[(labels[0] != labels[1])[order]],
    )


def training_sample(run: Run) -> Floats:
    """Returns the training rows' values or, of a large table, those of evenly spaced rows."""
    rows, values = run.split.train, run.table.values
    return values[rows[:: len(rows) * values.shape[1] // _SAMPLE_VALUES + 1]]


def row_numbers(table: Table) -> Ints:
    """Returns each row's number in the user's table, counted from 1. Rows that were dropped count too."""
    return 1 + (np.arange(len(table)) if table.kept is None else np.flatnonzero(table.kept))


def list_rows(run: Run, answers: Answers, rows: Ints) -> list[ListedRow]:
    """Returns what the page lists of the first `_LISTED_ROWS` of `rows`."""
    table, rows = run.table, rows[:_LISTED_ROWS]
    parts = {row: part for part in PARTS for row in rows[np.isin(rows, getattr(run.split, part))].tolist()}
    return [
        ListedRow(
            row,
            number,
            parts[row],
            None if table.labels is None else table.classes[table.labels[row]],
            table.classes[answers.float_labels[row]],
            table.classes[answers.labels[row]],
            table.values[row].tolist(),
            _source(run, row),
        )
        for row, number in zip(rows.tolist(), row_numbers(table)[rows].tolist(), strict=True)
    ]


def _source(run: Run, row: int) -> str | None:
    if run.front is None:
        return None
    origins = run.examples.origins
    window = f", window {origins.window[row]}" if MEDIA[run.medium].windowed else ""
    return origins.files[origins.file[row]] + window


def example_rows(run: Run, answers: Answers) -> list[ListedRow]:
    """Returns a test row of each class, to fill the form of "try it" with."""
    rows = run.split.test if len(run.split.test) else run.split.train
    labels = answers.float_labels if run.table.labels is None else run.table.labels
    return list_rows(run, answers, rows[np.unique(labels[rows], return_index=True)[1][:_EXAMPLES]])
