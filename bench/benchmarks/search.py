"""The time and memory that the default search takes, on every core."""

import importlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.quantizer import quantize
from gatemint.train import FloatModel, TrainOptions, load_banknote, read_table, table_from_arrays, train_model
from runner.benchmark import Benchmark
from runner.needs import SCIKIT_LEARN, Banknote, Data, Need, Package

ROWS = 11_000
MAX_MEGABYTES = 1024
PENDIGITS = Data("tables/pendigits_R.csv")


class Inputs(NamedTuple):
    model: FloatModel
    rows: np.ndarray
    labels: np.ndarray
    held_out: int | None = None


def banknote() -> Iterator[Inputs]:
    table = load_banknote()
    training = train_model(table, TrainOptions(recipe="mlp-he"))
    yield Inputs(training.model, table.values[training.split.fitting], table.labels[training.split.fitting])


def synthetic() -> Iterator[Inputs]:
    from sklearn.datasets import make_classification

    shape = {"n_features": 16, "n_informative": 12, "n_classes": 10, "class_sep": 2.0}
    rows, labels = make_classification(10 * ROWS, **shape, random_state=0)
    model = train_model(table_from_arrays(rows[:ROWS], labels[:ROWS]), TrainOptions(hidden=(32,))).model
    yield Inputs(model, rows[:ROWS], labels[:ROWS])
    yield Inputs(model, rows, labels)


def pendigits() -> Iterator[Inputs]:
    table = read_table(PENDIGITS.path)
    training = train_model(table)
    rows, labels = table.values[training.split.fitting], table.labels[training.split.fitting]
    held = len(training.split.validation)  # the last rows, which are held out as `gatemint run` holds them
    more = rows.repeat(10, axis=0) + np.random.default_rng(0).normal(size=(10 * len(rows), rows.shape[1]))
    yield Inputs(training.model, rows, labels, held)
    yield Inputs(training.model, more, labels.repeat(10), 10 * held)


class Case(NamedTuple):
    inputs: Callable[[], Iterator[Inputs]]
    """Yields the inputs of the search, and then perhaps those of a second with ten times the rows."""
    data: tuple[Need, ...]
    options: QuantizeOptions
    most_seconds: float
    most_slowdown: float = 1
    """How many times as long as the first search the second may take."""


CASES = {
    "mlp-he": Case(banknote, (Banknote(),), QuantizeOptions(), 30),
    "16-32-10": Case(synthetic, (), QuantizeOptions(), 180, 10),
    "pendigits-smallest": Case(pendigits, (PENDIGITS,), QuantizeOptions(goal="smallest"), 120, 2),
    "pendigits-350": Case(pendigits, (PENDIGITS,), QuantizeOptions(max_cells=350), 120, 2),
}


@dataclass(frozen=True)
class Timing:
    rows: int
    seconds: float
    megabytes: int
    family: str
    cells: int
    meets_goal: bool


def timed(inputs: Inputs, options: QuantizeOptions) -> Timing:
    model, rows, labels, held_out = inputs
    start, peak = time.perf_counter(), 0
    with ThreadPoolExecutor(1) as pool:
        search = pool.submit(quantize, model, rows, labels, options, held_out=held_out)
        while wait([search], timeout=0.5).not_done:
            peak = max(peak, megabytes())
    seconds, found = time.perf_counter() - start, search.result().summary
    return Timing(len(rows), seconds, peak, found.family, found.logic_cells, found.meets_goal)


def megabytes() -> int:
    """Returns the memory that this process and its workers use together."""
    import psutil

    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(one.as_dict(["memory_info"])["memory_info"].rss for one in processes) >> 20


def measure_case(case: Case) -> list[Timing]:
    importlib.import_module("sklearn.datasets")  # one case needs it, and the memory of all counts it alike
    return [timed(inputs, case.options) for inputs in case.inputs()]


def _with_limits(case: Case, figures: list[list[Timing]]) -> Iterator[tuple[Timing, float]]:
    """Yields each search's timing, with the most seconds that it may take."""
    (timings,) = figures
    yield from zip(timings, (case.most_seconds, case.most_slowdown * timings[0].seconds), strict=False)


def describe(case: Case, figures: list[list[Timing]]) -> Iterator[str]:
    for one, limit in _with_limits(case, figures):
        yield (
            f"{one.rows:,} rows: {one.seconds:.0f} s (limit {limit:.0f}) and {one.megabytes} MB; "
            f"{one.family}, about {one.cells} cells"
        )


def targets(case: Case, figures: list[list[Timing]]) -> dict[str, bool]:
    met = {}
    for one, limit in _with_limits(case, figures):
        met[f"under {limit:.0f} s for {one.rows:,} rows"] = one.seconds < limit
        met[f"under {MAX_MEGABYTES} MB for {one.rows:,} rows"] = one.megabytes < MAX_MEGABYTES
        met[f"the search's goal for {one.rows:,} rows"] = one.meets_goal
    return met


BENCHMARK = Benchmark(
    "search",
    CASES,
    list[Timing],
    measure_case,
    describe,
    targets,
    needs=lambda case: (Package("psutil"), SCIKIT_LEARN, *case.data),
)
