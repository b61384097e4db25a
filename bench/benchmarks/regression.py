"""A regressor's test RMSE with the defaults, and its logic cells beside alkaid's for the same error."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean
from typing import NamedTuple

import numpy as np
from gatemint import flow
from gatemint.flow.store.contents import Run
from gatemint.quantize.circuit.cost import estimate_cost
from gatemint.spec.model import FixedModel
from runner.benchmark import Benchmark
from runner.needs import ALKAID, Data
from size_harness import count_cells, measure

from .peer import Answer, peer_files, search_widths
from .size import MAX_MODEL_ERROR, MAX_RATIO, TEST_TOLERANCE, TOLERANCE


class Case(NamedTuple):
    data: Data
    """A folder with train.csv and test.csv."""
    group: str | None
    rmse: float
    """The most that the mean test RMSE may be."""


CASES = {
    "turbofan": Case(Data("tables/turbofan"), "engine", 17.5),
    "air-quality": Case(Data("tables/air-quality"), None, 0.65),
}


@dataclass(frozen=True)
class Figures:
    rmse: float
    """The simulated core's, on the test rows."""
    float_rmse: float
    good: bool
    """Whether our circuit passes the test of fidelity that the peer's must pass."""
    peer_widths: str
    estimate: int
    """The cost model's count of `cells`."""
    cells: int
    peer_cells: int
    """Both are in one stage. The peer has two-input adders: its others were larger, and slow to map."""


class Trial:
    """A run's float model, and the test of fidelity that both tools must pass.

    The peer is spared the probes, at which gatemint also bounds its error, and the wider input ranges that
    gatemint's limits on unknown input may ask for.
    """

    def __init__(self, run: Run) -> None:
        self.model, table, split = run.float_model, run.table, run.split
        self.rows, self.deviation = table.values[split.fitting], table.targets[split.fitting].std()
        # No circuit is asked to follow the float model past the range of its inputs.
        test = table.values[split.test].clip(self.rows.min(axis=0), self.rows.max(axis=0))
        parts = ((test, TEST_TOLERANCE), (self.rows, TOLERANCE))
        self._tests = [(rows, self.model.scores(rows), share * self.deviation) for rows, share in parts]

    def good(self, fixed: FixedModel, run: Answer) -> bool:
        return all(
            np.abs(fixed.decode(run(fixed.encode(rows)[0])) - wanted).max() <= allowed
            for rows, wanted, allowed in self._tests
        )


def run_case(case: Case, seed: int, folder: str) -> flow.Result:
    """Returns a run with the defaults. It fails unless the core is bit-exact and proved."""
    result = flow.run(
        case.data.path / "train.csv",
        folder,
        reading=flow.TableOptions(task="regression", group=case.group, test=case.data.path / "test.csv"),
        training=flow.TrainOptions(seed=seed),
        quantizing=flow.QuantizeOptions(seed=seed),
        board="none",
    )
    assert result.report["proof"]["proved"]
    return result


def measure_case(case: Case, seed: int) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        result = run_case(case, seed, folder)
        report, fixed, trial = result.report, result.fixed_model, Trial(Run.open(folder))
    peer = search_widths(trial.model, trial.rows, flow.QuantizeOptions(), trial.good)
    return Figures(
        rmse=report["hardware"]["test"]["rmse"],
        float_rmse=report["float"]["test"]["rmse"],
        good=trial.good(fixed, fixed.predict),
        peer_widths=peer.widths,
        estimate=estimate_cost(fixed, 1).logic_cells,
        cells=count_cells(fixed),
        peer_cells=measure(peer_files(peer.logic, stages=1, ternary=False), seeds=()).cells,
    )


def _ratio(figures: list[Figures]) -> float:
    return mean(one.cells for one in figures) / mean(one.peer_cells for one in figures)


def describe(case: Case, figures: list[Figures]) -> Iterator[str]:
    yield (
        f"test RMSE {mean(one.rmse for one in figures):.4g} (target {case.rmse:g}; the float model has "
        f"{mean(one.float_rmse for one in figures):.4g}) in {_ratio(figures):.2f} of alkaid's cells"
    )
    yield "each seed: " + ", ".join(
        f"{one.rmse:.4g} in {one.cells} against {one.peer_cells}" for one in figures
    )


def targets(case: Case, figures: list[Figures]) -> dict[str, bool]:
    return {
        "the RMSE": mean(one.rmse for one in figures) <= case.rmse,
        "the fidelity that the peer must meet": all(one.good for one in figures),
        "the cost model": all(abs(one.estimate / one.cells - 1) <= MAX_MODEL_ERROR for one in figures),
        f"at most {MAX_RATIO} of the peer's cells": _ratio(figures) <= MAX_RATIO,
    }


BENCHMARK = Benchmark(
    "regression",
    CASES,
    Figures,
    measure_case,
    describe,
    targets,
    needs=lambda case: (ALKAID, case.data),
    seeds=range(5),
)
