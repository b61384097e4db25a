"""Logic cells and clock rate of gatemint's circuits beside alkaid's, through the same Yosys and nextpnr.

Run with names of cases to measure only those. Exits 1 if a circuit is not bit-exact or misses a target.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from alkaid.types import CombLogic
from gatemint.datasets.banknote import load_banknote
from gatemint.datasets.table import Table, table_from_arrays
from gatemint.hdl.parallel import ParallelCore
from gatemint.quantize.circuit.cost import estimate_cost
from gatemint.quantize.goals.domain import Domain
from gatemint.quantize.goals.fidelity import CONFIDENT_LEAD, comparable, lead, near_ties, readout_values
from gatemint.quantize.options import Goal, QuantizeOptions
from gatemint.quantize.quantizer import quantize
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.spec.decision import decide
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Threshold, TruthTable
from gatemint.train.options import TrainOptions
from gatemint.train.trainer import train_model
from joblib import Parallel, delayed
from peer import Answer, answer, depth, peer_files, search_widths, to_alkaid
from size_harness import SEEDS, Size, count_cells, harnessed, measure
from sklearn import datasets

TOLERANCE = 0.05
TEST_TOLERANCE = 0.08
MAX_MODEL_ERROR = 0.1
MAX_SMALLEST = 60
MAX_RATIO = 0.7


def _bundled(load: Callable) -> Callable[[], Table]:
    return lambda: table_from_arrays(*load(return_X_y=True))


@dataclass(frozen=True)
class Case:
    load: Callable[[], Table]
    training: TrainOptions
    goal: Goal = "faithful"
    limits: tuple[int, int, int] | None = None
    """Cells in one stage; cells and MHz pipelined."""


CASES = {
    "mlp-he": Case(load_banknote, TrainOptions(recipe="mlp-he"), limits=(505, 690, 166)),
    "mlp-he-smallest": Case(load_banknote, TrainOptions(recipe="mlp-he"), "smallest", (80, 90, 227)),
    "svm": Case(load_banknote, TrainOptions(model="svm")),
    # Small models, because Yosys takes minutes over each thousand cells of the peer's.
    "iris": Case(_bundled(datasets.load_iris), TrainOptions(hidden=(6,))),
    "wine": Case(_bundled(datasets.load_wine), TrainOptions(hidden=(4,))),
}


class Trial:
    """One case's float model, and the test of fidelity that both tools must pass."""

    def __init__(self, case: Case) -> None:
        self.table, self.options = case.load(), QuantizeOptions(goal=case.goal, tolerance=TOLERANCE)
        training = train_model(self.table, case.training)
        self.model, self.split = training.model, training.split
        self.rows, self.labels = self.table.values[self.split.fitting], self.table.labels[self.split.fitting]
        self.test, self.test_labels = self.table.values[self.split.test], self.table.labels[self.split.test]
        domain = Domain.of(self.model.features, self.rows, self.options)
        self.probes = domain.uniform(100_000, np.random.default_rng(20_000))

    def quantized(self, seed: int = 0) -> FixedModel:
        options, held_out = replace(self.options, seed=seed), len(self.split.validation)
        return quantize(self.model, self.rows, self.labels, options, held_out=held_out).model

    def departure(
        self, fixed: FixedModel, run: Answer, points: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The float scores at the points whose label flips, the circuit's labels, and its largest error."""
        scores, outputs = self.model.scores(points), run(fixed.encode(points)[0])
        values = readout_values(self.model.head, fixed, outputs)
        error = 0.0 if values is None else np.abs(values - comparable(self.model.head, scores)).max()
        return scores[outputs[:, 0] != decide(scores)], outputs[:, 0], error

    def good(self, fixed: FixedModel, run: Answer) -> bool:
        """On the rows, the test rows and the probes. gatemint's search has seen only the first."""
        flipped, labels, error = self.departure(fixed, run, self.rows)
        test_flipped, test_labels, test_error = self.departure(fixed, run, self.test)
        if self.options.goal == "smallest":
            kept = (labels == self.labels).sum() >= (self.model.predict(self.rows) == self.labels).sum()
            return kept and (test_labels != self.test_labels).sum() <= 1
        if error > TOLERANCE or not near_ties(self.model.head, flipped, TOLERANCE).all():
            return False
        if test_error > TEST_TOLERANCE or len(test_flipped) > 1:
            return False
        return not (lead(self.departure(fixed, run, self.probes)[0]) > CONFIDENT_LEAD).any()

    def describe(self, fixed: FixedModel, run: Answer) -> str:
        flipped, labels, error = self.departure(fixed, run, self.test)
        return (
            f"{(labels != self.test_labels).sum()} of {len(labels)} test rows wrong, {len(flipped)} flips, "
            f"largest error {error:.3f} ({self.departure(fixed, run, self.probes)[2]:.3f} on the probes)"
        )


def _size(size: Size) -> str:
    return (
        f"{size.cells} cells"
        + f" + {size.rams} RAM" * bool(size.rams)
        + (f", {size.mhz:.0f} MHz" if size.mhz else "")
    )


def _measure_peer(logic: CombLogic, stages: int, seeds: tuple[int, ...]) -> Size:
    """The smaller of alkaid's circuits with and without three-input adders."""
    forms = [peer_files(logic, stages=stages, ternary=ternary) for ternary in (True, False)]
    sizes = Parallel(n_jobs=2, prefer="threads")(delayed(measure)(files, seeds=seeds) for files in forms)
    return min(sizes, key=lambda size: size.cells)


def over_seeds(trial: Trial, first: FixedModel, most_cells: float) -> Iterator[str]:
    """Prints the cells in one stage for seeds 0 to 4, and yields each target that they miss."""
    models = [first, *map(trial.quantized, range(1, 5))]
    cells = Parallel(n_jobs=2, prefer="threads")(map(delayed(count_cells), models))
    wrong = [
        int((trial.departure(one, one.predict, trial.test)[1] != trial.test_labels).sum()) for one in models
    ]
    print(f"  seeds 0 to 4: {cells} cells, mean {np.mean(cells):.0f}; test rows wrong: {wrong}", flush=True)
    if np.mean(cells) > most_cells:
        yield f"a mean of at most {most_cells:.0f} cells"
    yield from (f"fidelity, seed {n}" for n, one in enumerate(models) if not trial.good(one, one.predict))


def run_case(case: Case) -> Iterator[str]:
    """Prints the case's figures, and yields each target that it misses."""
    trial = Trial(case)
    fixed = trial.quantized()
    print(f"  gatemint: {trial.describe(fixed, fixed.predict)}")
    if not trial.good(fixed, fixed.predict):
        yield "the fidelity that the peer must meet"
    codes = fixed.encode(np.vstack([trial.table.values, trial.probes[:1000]]))[0]
    for stages in (1, None):
        if not np.array_equal(
            AmaranthEngine(ParallelCore(fixed, stages=stages)).run(codes), fixed.predict(codes)
        ):
            yield "bit-exact simulation"

    has_weights = not any(isinstance(op, Threshold | TruthTable) for op in fixed.ops)
    twin = to_alkaid(fixed) if has_weights else None
    if twin is not None and not np.array_equal(answer(twin)(codes), fixed.predict(codes)):
        yield "the peer's circuit for the same weights gives other outputs"
    best = search_widths(trial.model, trial.rows, trial.options, trial.good)
    print(f"  alkaid: {trial.describe(best.model, answer(best.logic))}; {best.widths}")

    stray = trial.departure(fixed, fixed.predict, trial.probes)[2]

    def as_close(other: FixedModel, run: Answer) -> bool:
        return trial.good(other, run) and trial.departure(other, run, trial.probes)[2] <= stray

    for name, stages in (("one stage", 1), ("pipelined", None)):
        cost = estimate_cost(fixed, stages)
        ours = measure(harnessed(fixed, stages))
        peer = _measure_peer(best.logic, stages or depth(best.logic), SEEDS)
        off = cost.logic_cells / ours.cells - 1
        print(f"  {name}: gatemint {_size(ours)}, latency {cost.stages}; cost model {off:+.1%}")
        print(f"    alkaid {_size(peer)}: ratio {ours.cells / peer.cells:.2f}", flush=True)
        if twin is not None:
            same = _measure_peer(twin, cost.stages, seeds=()).cells
            print(f"    alkaid with our weights and latency, {same} cells: ratio {ours.cells / same:.2f}")
            if ours.cells > same:
                yield f"no more cells than the peer for the same weights ({name})"
        if stages == 1 and ours.cells > MAX_RATIO * peer.cells:  # a miss; this shows what the cells buy
            close = search_widths(trial.model, trial.rows, trial.options, as_close).logic
            cells = _measure_peer(close, 1, seeds=()).cells
            print(f"    alkaid as close as ours on the probes, {cells} cells: ratio {ours.cells / cells:.2f}")
        checks = {
            f"at most {MAX_RATIO} of the peer's cells": ours.cells <= MAX_RATIO * peer.cells,
            "the cost model's accuracy": abs(off) <= MAX_MODEL_ERROR,
        }
        if case.limits:
            checks["size"] = ours.cells <= case.limits[stages is None]
            checks["clock rate"] = stages == 1 or (ours.mhz or 0) >= case.limits[2]
        yield from (f"{check} ({name})" for check, passed in checks.items() if not passed)
        if stages == 1 and case.goal == "smallest":
            yield from over_seeds(trial, fixed, MAX_SMALLEST)


def main(names: list[str]) -> int:
    missed = []
    for name in names or CASES:
        print(name, flush=True)
        missed += [f"{name}: {target}" for target in run_case(CASES[name])]
    print("\n".join(["Missed:", *missed]) if missed else "Every target is met.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
