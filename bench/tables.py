"""Test accuracy for a budget of cells, on real tables, with the defaults and through Yosys and nextpnr.

    python bench/tables.py [TABLE ...] [--budgets CELLS ...] [--seeds N ...] [--plot docs/fronts.png]

It needs the tables in the folder that GATEMINT_DATA names. The search's defaults were chosen on the
validation rows of the first three tables, with seeds from 100; the last three played no part. Exits 1 if a
target is missed.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from gatemint import flow
from gatemint.quantize.circuit.cost import estimate_cost
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from size_harness import count_cells, harnessed, measure

MAX_MODEL_ERROR = 0.1
MIN_MHZ, MAX_PIPELINE_RATIO = 150, 1.5


class Case(NamedTuple):
    file: str
    targets: dict[int, float | None]
    """The least mean accuracy, in percent, for each budget."""
    treelut: tuple[tuple[int, float], ...] = ()
    """Cells and accuracy of TreeLUT 1.0.2 for seed 0, from a separate trial with the same tools."""


CASES = {
    "pendigits": Case(
        "pendigits_R.csv", {175: 96.0, 350: 98.0, 570: 98.3}, ((491, 96.0), (696, 98.0), (1133, 98.3))
    ),
    "dry-bean": Case("Dry_Bean_Dataset.xlsx", {105: 91.3, 320: 92.0}, ((210, 91.5), (637, 91.8))),
    "phoneme": Case("phoneme.csv", {35: 82.3, 100: 84.5}, ((47, 83.8), (153, 86.3))),
    "ionosphere": Case("ionosphere.csv", {50: None}),
    "occupancy": Case("occupancy_datatest.txt", {30: None}),
    "wine-quality": Case("winequality-red.csv", {100: None}),
}


class Design(NamedTuple):
    family: str
    accuracy: float
    float_accuracy: float
    estimate: int
    cells: int
    pipelined_cells: int
    mhz: float


def design(case: Case, budget: int, seed: int) -> Design:
    """`run` fails unless the core is bit-exact and proved."""
    with tempfile.TemporaryDirectory() as folder:
        result = flow.run(
            Path(os.environ["GATEMINT_DATA"]) / "tables" / case.file,
            folder,
            training=flow.TrainOptions(seed=seed),
            quantizing=flow.QuantizeOptions(max_cells=budget, seed=seed),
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


def misses(designs: list[Design], budget: int, target: float | None) -> Iterator[str]:
    checks = {
        "the accuracy": target is None or mean(one.accuracy for one in designs) >= target,
        "the budget": all(one.cells <= budget for one in designs),
        "the cost model": all(abs(one.estimate / one.cells - 1) <= MAX_MODEL_ERROR for one in designs),
        "the pipelined clock rate": all(one.mhz >= MIN_MHZ for one in designs),
        "the pipelined size": all(one.pipelined_cells <= MAX_PIPELINE_RATIO * one.cells for one in designs),
    }
    return (check for check, passed in checks.items() if not passed)


def plot(fronts: dict[str, list[tuple[float, float]]], path: Path) -> None:
    compared = [name for name in fronts if CASES[name].treelut]
    figure = Figure(figsize=(3.2 * len(compared), 2.9), layout="constrained")
    for name, axes in zip(compared, figure.subplots(1, len(compared), squeeze=False)[0], strict=True):
        axes.plot(*zip(*fronts[name], strict=True), "o-", label="gatemint, mean over seeds")
        axes.plot(*zip(*CASES[name].treelut, strict=True), "s--", color="grey", label="TreeLUT, seed 0")
        axes.set(title=name, xlabel="iCE40 logic cells", xscale="log")
        least, most = axes.get_xlim()
        ticks = [tick for tick in (30, 50, 100, 200, 500, 1000) if least <= tick <= most]
        axes.set_xticks(ticks, map(str, ticks))
        axes.xaxis.set_minor_formatter(NullFormatter())
    figure.axes[0].set_ylabel("Test accuracy, %")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=100)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(CASES))
    parser.add_argument("--budgets", nargs="+", type=int, help="only these of the tables' budgets")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    arguments = parser.parse_args()
    missed, fronts = [], {}
    for name in arguments.tables or CASES:
        for budget, target in CASES[name].targets.items():
            if arguments.budgets and budget not in arguments.budgets:
                continue
            designs = []
            for seed in arguments.seeds:
                designs.append(design(CASES[name], budget, seed))
                print(f"  seed {seed}: {designs[-1]}", flush=True)
            cells, accuracy = mean(one.cells for one in designs), mean(one.accuracy for one in designs)
            print(
                f"{name} in {budget}: {accuracy:.2f}% (target {target}; the float model has "
                f"{mean(one.float_accuracy for one in designs):.2f}%) in {cells:.0f} cells; pipelined, "
                f"{mean(one.pipelined_cells for one in designs):.0f} cells at "
                f"{min(one.mhz for one in designs):.0f} MHz or more",
                flush=True,
            )
            fronts.setdefault(name, []).append((cells, accuracy))
            missed += [f"{name} in {budget}: {check}" for check in misses(designs, budget, target)]
    if arguments.plot:
        plot(fronts, arguments.plot)
    print("\n".join(["Missed:", *missed]) if missed else "Every target is met.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
