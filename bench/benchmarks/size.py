"""Logic cells and clock rate of gatemint's circuits beside alkaid's, through the same Yosys and nextpnr."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from gatemint.flow import QuantizeOptions, TrainOptions
from gatemint.hdl.parallel import ParallelCore
from gatemint.quantize.circuit.cost import estimate_cost
from gatemint.quantize.goals.domain import Domain
from gatemint.quantize.goals.fidelity import (
    CONFIDENT_MARGIN,
    comparable,
    near_tie,
    readout_values,
    winning_margin,
)
from gatemint.quantize.options import GoalName
from gatemint.quantize.quantizer import quantize
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.spec.decision import decide
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Threshold, TruthTable
from gatemint.train import Table, load_banknote, table_from_arrays, train_model
from joblib import Parallel, delayed
from runner.benchmark import Benchmark
from runner.needs import ALKAID, SCIKIT_LEARN, Banknote
from size_harness import SEEDS, Size, count_cells, harnessed, measure

from .peer import Answer, answer, depth, measure_peer, search_widths, to_alkaid

if TYPE_CHECKING:
    from alkaid.types import CombLogic

TOLERANCE = 0.05
TEST_TOLERANCE = 0.08
MAX_MODEL_ERROR = 0.1  # of the cost model, as a share of the real cells
MAX_SMALLEST = 60  # cells, as a mean over seeds 0 to 4
MAX_RATIO = 0.7  # of our cells to the peer's


def _bundled(name: str) -> Table:
    """Returns one of the tables that come with scikit-learn."""
    from sklearn import datasets

    return table_from_arrays(*getattr(datasets, f"load_{name}")(return_X_y=True))


@dataclass(frozen=True)
class Case:
    load: Callable[[], Table]
    training: TrainOptions
    goal: GoalName = "faithful"
    limits: tuple[int, int, int] | None = None
    """The most cells in one stage, the most cells pipelined, and the least MHz pipelined."""


CASES = {
    "mlp-he": Case(load_banknote, TrainOptions(recipe="mlp-he"), limits=(465, 630, 166)),
    "mlp-he-smallest": Case(load_banknote, TrainOptions(recipe="mlp-he"), "smallest", (80, 90, 227)),
    "svm": Case(load_banknote, TrainOptions(model="svm")),
    # Small models, because Yosys takes minutes over each thousand cells of the peer's.
    "iris": Case(partial(_bundled, "iris"), TrainOptions(hidden=(6,))),
    "wine": Case(partial(_bundled, "wine"), TrainOptions(hidden=(4,))),
}


@dataclass(frozen=True)
class Comparison:
    """Both tools' circuits, either in one stage or pipelined."""

    stages: int
    estimate: int
    """The cost model's count of our cells."""
    ours: Size
    peer: Size
    same_weights: int | None
    """The peer's cells for our weights and latency. It is None for a circuit that has no weights."""
    as_close: int | None
    """The peer's cells when it is as close as ours on the probes. Only a miss of MAX_RATIO measures it."""


@dataclass(frozen=True)
class SeedResult:
    cells: int
    wrong_test_rows: int
    good: bool


@dataclass(frozen=True)
class Figures:
    fidelity: str
    peer_fidelity: str
    good: bool
    """Whether our circuit passes the test of fidelity that the peer's must pass."""
    bit_exact: bool
    peer_agrees: bool
    """Whether the peer's circuit for our weights, if there is one, gives our outputs."""
    one_stage: Comparison
    pipelined: Comparison
    seeds: list[SeedResult]
    """The smallest circuit in one stage for seeds 0 to 4. It is empty for the other goal."""


class Trial:
    """One case's float model, and the test of fidelity that both tools must pass."""

    def __init__(self, case: Case) -> None:
        # The peer's inputs cover only the rows, so ours must not be widened for the limits on unknown input.
        self.options = QuantizeOptions(goal=case.goal, tolerance=TOLERANCE, unknown=False)
        self.table = case.load()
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
        """Returns the float scores where the label flips, the circuit's labels, and its largest error."""
        scores, outputs = self.model.scores(points), run(fixed.encode(points)[0])
        values = readout_values(self.model.head, fixed, outputs)
        error = 0.0 if values is None else np.abs(values - comparable(self.model.head, scores)).max()
        labels = fixed.read(outputs).labels
        return scores[labels != decide(scores)], labels, error

    def good(self, fixed: FixedModel, run: Answer) -> bool:
        """Returns whether the circuit passes on the rows, and on the unseen test rows and probes."""
        flipped, labels, error = self.departure(fixed, run, self.rows)
        test_flipped, test_labels, test_error = self.departure(fixed, run, self.test)
        if self.options.goal == "smallest":
            kept = (labels == self.labels).sum() >= (self.model.predict(self.rows) == self.labels).sum()
            return kept and (test_labels != self.test_labels).sum() <= 1
        if error > TOLERANCE or not near_tie(self.model, flipped, TOLERANCE).all():
            return False
        if test_error > TEST_TOLERANCE or len(test_flipped) > 1:
            return False
        probes_flipped = self.departure(fixed, run, self.probes)[0]
        return not (winning_margin(self.model.task, probes_flipped) > CONFIDENT_MARGIN).any()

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


def _compare(
    trial: Trial, fixed: FixedModel, stages: int | None, best: "CombLogic", twin: "CombLogic | None"
) -> Comparison:
    """Returns the sizes of our circuit, of the peer's `best`, and of its `twin`, which has our weights."""
    cost = estimate_cost(fixed, stages)
    ours = measure(harnessed(fixed, stages))
    peer = measure_peer(best, stages or depth(best), SEEDS)
    same_weights = None if twin is None else measure_peer(twin, cost.stages, seeds=()).cells
    as_close = None
    if stages == 1 and ours.cells > MAX_RATIO * peer.cells:  # a miss; this shows what the cells buy
        our_error = trial.departure(fixed, fixed.predict, trial.probes)[2]

        def is_as_close(other: FixedModel, run: Answer) -> bool:
            return trial.good(other, run) and trial.departure(other, run, trial.probes)[2] <= our_error

        close = search_widths(trial.model, trial.rows, trial.options, is_as_close).logic
        as_close = measure_peer(close, 1, seeds=()).cells
    return Comparison(cost.stages, cost.logic_cells, ours, peer, same_weights, as_close)


def _over_seeds(trial: Trial, first: FixedModel) -> list[SeedResult]:
    """Returns the results for seeds 0 to 4, where `first` is the model for seed 0."""
    models = [first, *map(trial.quantized, range(1, 5))]
    sizes = Parallel(n_jobs=2, prefer="threads")(map(delayed(count_cells), models))
    return [
        SeedResult(
            cells, int((one.run(trial.test).labels != trial.test_labels).sum()), trial.good(one, one.predict)
        )
        for one, cells in zip(models, sizes, strict=True)
    ]


def measure_case(case: Case) -> Figures:
    trial = Trial(case)
    fixed = trial.quantized()
    codes = fixed.encode(np.vstack([trial.table.values, trial.probes[:1000]]))[0]
    expected = fixed.predict(codes)
    simulated = [AmaranthEngine(ParallelCore(fixed, stages=stages)).run(codes) for stages in (1, None)]
    has_weights = not any(isinstance(op, Threshold | TruthTable) for op in fixed.ops)
    twin = to_alkaid(fixed) if has_weights else None
    best = search_widths(trial.model, trial.rows, trial.options, trial.good)
    return Figures(
        fidelity=trial.describe(fixed, fixed.predict),
        peer_fidelity=f"{trial.describe(best.model, answer(best.logic))}; {best.widths}",
        good=trial.good(fixed, fixed.predict),
        bit_exact=all(np.array_equal(outputs, expected) for outputs in simulated),
        peer_agrees=twin is None or np.array_equal(answer(twin)(codes), expected),
        one_stage=_compare(trial, fixed, 1, best.logic, twin),
        pipelined=_compare(trial, fixed, None, best.logic, twin),
        seeds=_over_seeds(trial, fixed) if case.goal == "smallest" else [],
    )


def describe(case: Case, figures: list[Figures]) -> Iterator[str]:
    (found,) = figures
    yield f"gatemint: {found.fidelity}"
    yield f"alkaid: {found.peer_fidelity}"
    for name, one in (("one stage", found.one_stage), ("pipelined", found.pipelined)):
        cells = one.ours.cells
        yield f"{name}: gatemint {_size(one.ours)}, latency {one.stages}; cost model {_model_error(one):+.1%}"
        yield f"  alkaid {_size(one.peer)}: ratio {cells / one.peer.cells:.2f}"
        others = {"with our weights and latency": one.same_weights, "as close on the probes": one.as_close}
        for how, theirs in others.items():
            if theirs:
                yield f"  alkaid {how}, {theirs} cells: ratio {cells / theirs:.2f}"
    if found.seeds:
        sizes, wrong = [one.cells for one in found.seeds], [one.wrong_test_rows for one in found.seeds]
        yield f"seeds 0 to 4: {sizes} cells, mean {np.mean(sizes):.0f}; test rows wrong: {wrong}"


def _model_error(comparison: Comparison) -> float:
    return comparison.estimate / comparison.ours.cells - 1


def targets(case: Case, figures: list[Figures]) -> dict[str, bool]:
    (found,) = figures
    met = {
        "the fidelity that the peer must meet": found.good,
        "bit-exact simulation": found.bit_exact,
        "the same outputs from the peer's circuit for the same weights": found.peer_agrees,
    }
    for name, one in (("one stage", found.one_stage), ("pipelined", found.pipelined)):
        met[f"at most {MAX_RATIO} of the peer's cells ({name})"] = (
            one.ours.cells <= MAX_RATIO * one.peer.cells
        )
        met[f"the cost model's accuracy ({name})"] = abs(_model_error(one)) <= MAX_MODEL_ERROR
        if one.same_weights is not None:
            met[f"no more cells than the peer for the same weights ({name})"] = (
                one.ours.cells <= one.same_weights
            )
    if case.limits:
        most_cells, most_pipelined_cells, least_mhz = case.limits
        met["size (one stage)"] = found.one_stage.ours.cells <= most_cells
        met["size (pipelined)"] = found.pipelined.ours.cells <= most_pipelined_cells
        met["clock rate (pipelined)"] = (found.pipelined.ours.mhz or 0) >= least_mhz
    if found.seeds:
        mean_cells = np.mean([one.cells for one in found.seeds])
        met[f"a mean of at most {MAX_SMALLEST} cells"] = mean_cells <= MAX_SMALLEST
    return met | {f"fidelity, seed {seed}": one.good for seed, one in enumerate(found.seeds)}


BENCHMARK = Benchmark(
    "size",
    CASES,
    Figures,
    measure_case,
    describe,
    targets,
    needs=lambda case: (ALKAID, Banknote() if case.load is load_banknote else SCIKIT_LEARN),
)
