"""Test accuracy for a budget of cells, on real tables, with the defaults and through Yosys and nextpnr.

The search's defaults were chosen on these tables' validation rows, with seeds from 100. Occupancy played no
part.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean
from typing import NamedTuple

from gatemint import flow
from gatemint.quantize.circuit.cost import estimate_cost
from joblib import Parallel, delayed
from runner.benchmark import Benchmark
from runner.needs import Data
from size_harness import count_cells, harnessed, measure

MAX_MODEL_ERROR = 0.1  # of the cost model, as a share of the real cells
MIN_MHZ, MAX_PIPELINE_RATIO = 150, 1.5


class Case(NamedTuple):
    table: str
    data: Data
    budget: int
    accuracy: float | None
    """The least mean accuracy, in percent."""


_TABLES: dict[str, tuple[str, dict[int, float | None]]] = {
    "pendigits": ("pendigits_R.csv", {175: 96.0, 350: 98.0, 570: 98.3}),
    "dry-bean": ("Dry_Bean_Dataset.xlsx", {105: 91.3, 320: 92.0}),
    "phoneme": ("phoneme.csv", {35: 82.3, 100: 84.5}),
    "ionosphere": ("ionosphere.csv", {50: None}),
    "occupancy": ("occupancy_datatest.txt", {30: None}),
    "wine-quality": ("winequality-red.csv", {100: None}),
}
CASES = {
    f"{table}-{budget}": Case(table, Data(f"tables/{file}"), budget, accuracy)
    for table, (file, budgets) in _TABLES.items()
    for budget, accuracy in budgets.items()
}


@dataclass(frozen=True)
class Design:
    family: str
    accuracy: float
    float_accuracy: float
    estimate: int
    """The cost model's count of `cells`."""
    cells: int
    pipelined_cells: int
    mhz: float


def measure_case(case: Case, seed: int) -> Design:
    """Returns the figures of the circuit for one budget. It fails unless the core is bit-exact and proved."""
    with tempfile.TemporaryDirectory() as folder:
        result = flow.run(
            case.data.path,
            folder,
            training=flow.TrainOptions(seed=seed),
            quantizing=flow.QuantizeOptions(max_cells=case.budget, seed=seed),
            board="none",
            strict=False,  # a small budget may not reach a table's rarest classes
        )
    report, fixed = result.report, result.fixed_model
    assert report["proof"]["proved"]
    tools = (delayed(count_cells)(fixed), delayed(measure)(harnessed(fixed, None)))
    cells, pipelined = Parallel(n_jobs=2, prefer="threads")(tools)
    accuracies = (100 * report[model]["test"]["accuracy"] for model in ("hardware", "float"))
    family, estimate = report["quantize"]["family"], estimate_cost(fixed, 1).logic_cells
    return Design(family, *accuracies, estimate, cells, pipelined.cells, pipelined.mhz)


def describe(case: Case, designs: list[Design]) -> Iterator[str]:
    target = f"target {case.accuracy}%; " if case.accuracy else ""
    yield (
        f"{mean(one.accuracy for one in designs):.2f}% ({target}the float model has "
        f"{mean(one.float_accuracy for one in designs):.2f}%) "
        f"in {mean(one.cells for one in designs):.0f} cells"
    )
    yield (
        f"pipelined, {mean(one.pipelined_cells for one in designs):.0f} cells at "
        f"{min(one.mhz for one in designs):.0f} MHz or more"
    )
    yield "each seed: " + ", ".join(f"{one.accuracy:.2f}% in {one.cells} ({one.family})" for one in designs)


def targets(case: Case, designs: list[Design]) -> dict[str, bool]:
    return {
        "the accuracy": case.accuracy is None or mean(one.accuracy for one in designs) >= case.accuracy,
        "the budget": all(one.cells <= case.budget for one in designs),
        "the cost model": all(abs(one.estimate / one.cells - 1) <= MAX_MODEL_ERROR for one in designs),
        "the pipelined clock rate": all(one.mhz >= MIN_MHZ for one in designs),
        "the pipelined size": all(one.pipelined_cells <= MAX_PIPELINE_RATIO * one.cells for one in designs),
    }


BENCHMARK = Benchmark(
    "tables", CASES, Design, measure_case, describe, targets, needs=lambda case: [case.data], seeds=range(5)
)
