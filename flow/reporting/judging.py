"""What the warnings of every task share: how sure a claim must be, and the advice for common faults."""

import numpy as np

from ...common.arrays import Floats
from ...common.text import counted
from ..store.contents import Run

SURE = 2.33  # standard deviations that luck passes once in a hundred times
SURE_AFTER_CHOOSING = 3.1  # once in a thousand, for rows that helped to choose the model and so flatter it
_SAMPLED_ROWS = 50_000  # bounds the time of answering rows again


def sampled_rows(run: Run) -> tuple[Floats, str]:
    """Returns rows to answer again where no record has the answers, and words for how many they are."""
    rows = run.table.values[np.random.default_rng(0).permutation(len(run.table))[:_SAMPLED_ROWS]]
    return rows, counted(len(rows), "row" if len(rows) == len(run.table) else "sampled row")


def circuit_remedy(run: Run) -> str:
    """Returns the advice for a fault that quantization brought in."""
    assert run.quantization is not None
    options = run.quantization.options
    causes = {
        "bits": "use more --bits",
        "max_cells": "raise --max-cells",
        "pick": "--pick a larger circuit",
        "raw_inputs": "leave out --raw-inputs",
        "ranges": "check that --range covers the rows",
        "max_accuracy_loss": "lower --max-accuracy-loss",
    }
    remedies = [remedy for option, remedy in causes.items() if options.get(option)]
    if not remedies:
        remedies = ["set --range for any feature whose range an outlier has stretched", "raise --effort"]
        remedies += ["use --goal faithful"] if options["goal"] == "smallest" else []
    return f"Quantization is the cause: {', or '.join(remedies)}."


def scaling_remedy(run: Run) -> str | None:
    """Returns the advice for an imported model that import found to be given the wrong scale."""
    training = run.training
    if not any(notice.code == "scaling" for notice in training.notices):
        return None
    return f"It does better {'without' if training.options.get('standardize') else 'with'} --standardize."


UNINFORMATIVE = (
    "The features may say nothing of the label: check --label and the columns that were read, or let "
    "`gatemint tune` try other models."
)
