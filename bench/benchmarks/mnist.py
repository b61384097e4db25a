"""Test accuracy on MNIST for a budget of LUTs or cells, with the defaults and through the real tools.

The defaults were chosen on validation rows, with seeds from 100. The official test images only measure.
"""

import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from gatemint import flow
from runner.benchmark import Benchmark
from runner.needs import Data
from size_harness import count_cells

TRAIN, TEST = Data("tables/mnist/train.csv.gz"), Data("tables/mnist/test.csv.gz")
MOST_SECONDS, MOST_MEGABYTES = 360, 2500


class Budget(NamedTuple):
    target: str
    cells: int
    accuracy: float
    """The least mean accuracy, in percent."""
    depth: int | None = None
    """The most LUTs on a path."""


class Case(NamedTuple):
    shape: tuple[int, int] | None
    budgets: tuple[Budget, ...]
    """They share one float model."""


CASES = {
    "warped": Case(
        (28, 28),
        (
            Budget("xilinx", 340, 96.5),
            Budget("xilinx", 690, 97.8, depth=16),
            Budget("xilinx", 1400, 98.3),
            Budget("ice40", 1200, 97.4),
        ),
    ),
    "plain": Case(None, (Budget("xilinx", 690, 96.0),)),
}


@dataclass(frozen=True)
class Design:
    accuracy: float
    cells: int
    """Xilinx's LUTs as Yosys counts them, or the iCE40's cells as nextpnr does."""
    depth: int
    seconds: float
    """For `train` and `quantize`."""
    megabytes: int
    """The most that this process has taken so far."""


def measure_budget(budget: Budget, folder: Path, seed: int, training_seconds: float) -> Design:
    """Returns the figures of one circuit. A stage fails unless the core is bit-exact and proved."""
    start = time.perf_counter()
    flow.quantize(
        folder, quantizing=flow.QuantizeOptions(max_cells=budget.cells, target=budget.target, seed=seed)
    )
    seconds = training_seconds + time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    flow.export(folder, stages=1, board="none")
    result = flow.prove(flow.compare(folder, engine="compiled", all_rows=True))
    report = result.report
    assert report["proof"]["proved"]
    cells = flow.size(folder).lookup_tables if budget.target == "xilinx" else count_cells(result.fixed_model)
    accuracy = 100 * report["hardware"]["test"]["accuracy"]
    return Design(accuracy, cells, report["quantize"]["depth"], seconds, megabytes)


def measure_case(case: Case, seed: int) -> list[Design]:
    with tempfile.TemporaryDirectory() as name:
        start, trained = time.perf_counter(), Path(name, "trained")
        reading, training = flow.TableOptions(test=TEST.path), flow.TrainOptions(seed=seed, shape=case.shape)
        flow.train(TRAIN.path, trained, reading=reading, training=training)
        seconds = time.perf_counter() - start
        # Each search gets a copy, so that no circuit of the one before competes.
        return [
            measure_budget(budget, shutil.copytree(trained, Path(name, str(n))), seed, seconds)
            for n, budget in enumerate(case.budgets)
        ]


def by_budget(case: Case, figures: list[list[Design]]) -> Iterator[tuple[Budget, tuple[Design, ...]]]:
    return zip(case.budgets, zip(*figures, strict=True), strict=False)


def describe(case: Case, figures: list[list[Design]]) -> Iterator[str]:
    for budget, designs in by_budget(case, figures):
        yield (
            f"{budget.target} {budget.cells}: {mean(one.accuracy for one in designs):.2f}% (target "
            f"{budget.accuracy}%); "
            + ", ".join(
                f"{one.accuracy:.2f}% in {one.cells} ({one.depth} deep, {one.seconds:.0f} s, "
                f"{one.megabytes} MB)"
                for one in designs
            )
        )


def targets(case: Case, figures: list[list[Design]]) -> dict[str, bool]:
    met = {}
    for budget, designs in by_budget(case, figures):
        name = f"of {budget.target} {budget.cells}"
        met[f"the accuracy {name}"] = mean(one.accuracy for one in designs) >= budget.accuracy
        met[f"the budget {name}"] = all(one.cells <= budget.cells for one in designs)
        if budget.depth:
            met[f"the depth {name}"] = all(one.depth <= budget.depth for one in designs)
            met[f"the time {name}"] = all(one.seconds < MOST_SECONDS for one in designs)
            met[f"the memory {name}"] = all(one.megabytes < MOST_MEGABYTES for one in designs)
    return met


BENCHMARK = Benchmark(
    "mnist",
    CASES,
    list[Design],
    measure_case,
    describe,
    targets,
    needs=lambda case: [TRAIN, TEST],
    seeds=range(3),
)
