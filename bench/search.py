"""How long the default search takes, on every core. Exits 1 if a target is missed."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from gatemint.datasets.banknote import load_banknote
from gatemint.datasets.reading.reader import read_table
from gatemint.datasets.table import table_from_arrays
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.quantizer import quantize
from gatemint.train.model import FloatModel
from gatemint.train.options import TrainOptions
from gatemint.train.trainer import train_model
from sklearn.datasets import make_classification

ROWS = 11_000
MAX_MEGABYTES = 1024


class Timing(NamedTuple):
    seconds: float
    passed: bool
    """The search met its goal within the limits of time and memory."""


def timed(
    name: str,
    model: FloatModel,
    rows: np.ndarray,
    labels: np.ndarray,
    limit: float,
    held_out: int | None = None,
    **options: Any,
) -> Timing:
    start, peak = time.perf_counter(), 0
    with ThreadPoolExecutor(1) as pool:
        search = pool.submit(quantize, model, rows, labels, QuantizeOptions(**options), held_out=held_out)
        while wait([search], timeout=0.5).not_done:
            peak = max(peak, megabytes())
    seconds, found = time.perf_counter() - start, search.result().summary
    print(
        f"{name}, {len(rows):,} rows: {seconds:.0f} s (limit {limit:.0f}) and {peak} MB; "
        f"{found.family}, about {found.logic_cells} cells",
        flush=True,
    )
    return Timing(seconds, seconds < limit and peak < MAX_MEGABYTES and found.meets_goal)


def megabytes() -> int:
    """Of this process and its workers."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(one.as_dict(["memory_info"])["memory_info"].rss for one in processes) >> 20


def main() -> int:
    table = load_banknote()
    training = train_model(table, TrainOptions(recipe="mlp-he"))
    fitting = training.split.fitting
    times = [timed("banknote, mlp-he", training.model, table.values[fitting], table.labels[fitting], 30)]

    shape = {"n_features": 16, "n_informative": 12, "n_classes": 10, "class_sep": 2.0}
    rows, labels = make_classification(10 * ROWS, **shape, random_state=0)
    model = train_model(table_from_arrays(rows[:ROWS], labels[:ROWS]), TrainOptions(hidden=(32,))).model
    times.append(timed("16-32-10", model, rows[:ROWS], labels[:ROWS], 180))
    times.append(timed("16-32-10", model, rows, labels, 10 * times[-1].seconds))

    table = read_table(Path(os.environ["GATEMINT_DATA"]) / "tables/pendigits_R.csv")
    training = train_model(table)
    rows, labels = table.values[training.split.fitting], table.labels[training.split.fitting]
    held = len(training.split.validation)  # the last rows, which are held out as `gatemint run` holds them
    more = rows.repeat(10, axis=0) + np.random.default_rng(0).normal(size=(10 * len(rows), rows.shape[1]))
    for name, options in (("smallest", {"goal": "smallest"}), ("350 cells", {"max_cells": 350})):
        case = f"pendigits, {name}", training.model
        times.append(timed(*case, rows, labels, 120, held, **options))
        times.append(timed(*case, more, labels.repeat(10), 2 * times[-1].seconds, 10 * held, **options))
    return int(not all(timing.passed for timing in times))


if __name__ == "__main__":
    sys.exit(main())
