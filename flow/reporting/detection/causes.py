"""Which features made each alarm: in the page's lists, and for "try it" to work out for itself."""

from typing import Any

import msgspec
import numpy as np

from ....common.arrays import Floats, Ints
from ....train.arrays import encode_array
from ....train.detection.blame import feature_blame
from ...store.contents import Run

MOST_NAMED = 3
LEAST_SHARE = 0.1  # under which a feature is not named, unless it has the most
_TYPICAL_ROWS = 200  # they go into the page, if its model is a network
_MOST_NUMBERS = 200_000  # of the float model in the page: a few megabytes


def _typical_rows(run: Run) -> Floats:
    rows = run.split.train
    most = min(_TYPICAL_ROWS, max(_MOST_NUMBERS // (4 * len(run.float_model.features)), 1))
    return run.table.values[rows[:: -(-len(rows) // most)]]


def blame(run: Run, rows: Ints) -> Floats:
    """Returns each feature's share of the blame, for these rows of the run's table."""
    return feature_blame(run.float_model, run.table.values[rows], _typical_rows(run))


def describe_blame(run: Run, rows: Ints) -> list[str]:
    """Returns, for each row, the few features that have most of the blame, with their shares."""
    names, texts = run.float_model.features, []
    for shares in blame(run, rows):
        first, *others = np.argsort(-shares, kind="stable")[:MOST_NAMED]
        named = [first, *(index for index in others if shares[index] >= LEAST_SHARE)]
        texts.append(", ".join(f"{names[index]}\N{NO-BREAK SPACE}{shares[index]:.0%}" for index in named))
    return texts


def blame_settings(run: Run) -> dict[str, Any]:
    """Returns what blame.js needs. `layers` is None for a float model that is too large for a page."""
    model = run.float_model
    numbers = sum(np.size(array) for layer in model.layers for array in msgspec.structs.astuple(layer))
    if numbers > _MOST_NUMBERS:
        return {"layers": None}
    return {
        "layers": msgspec.to_builtins(model.layers, enc_hook=encode_array),
        "typical": [] if model.family == "centres" else _typical_rows(run).tolist(),
        "most_named": MOST_NAMED,
        "least_share": LEAST_SHARE,
    }
