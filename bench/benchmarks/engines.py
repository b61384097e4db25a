"""Rows a second of the compiled engine and the NumPy reference, beside alkaid's RTL under Verilator.

All run the banknote MLP (recipe mlp-he) with the same integer weights on the same random codes, and must
give the same outputs.
"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.quantize.quantizer import quantize
from gatemint.sim.engines.compiled import CompiledEngine
from gatemint.spec.model import FixedModel
from gatemint.train import TrainOptions, load_banknote, train_model
from runner.benchmark import Benchmark
from runner.needs import ALKAID, COMPILER, Banknote, Program

from .peer import to_alkaid

ROWS = 1_000_000
ROUNDS = 7
MANY_ROWS = 10_000_000
LEAST_REFERENCE_RATE = 5e6
MOST_MEGABYTES = 500
REFERENCE, PEER = "NumPy reference", "alkaid under Verilator"
NEEDS = (
    ALKAID,
    # Debian 12's Verilator is too old to read alkaid's Verilog.
    Program("verilator", "conda install -c conda-forge verilator", least="5.048"),
    Program("make", "apt install make"),
    COMPILER,
    Banknote(),
)


@dataclass(frozen=True)
class Timing:
    seconds: float
    processor_seconds: float


@dataclass(frozen=True)
class Figures:
    timings: dict[str, Timing]
    agrees: dict[str, bool]
    """Whether each engine gives the reference's outputs."""
    megabytes: dict[str, float]


def banknote_model(recipe: str) -> FixedModel:
    table = load_banknote()
    training = train_model(table, TrainOptions(recipe=recipe))
    fitting = training.split.fitting
    return quantize(training.model, table.values[fitting], table.labels[fitting]).model


def random_codes(model: FixedModel, rows: int) -> np.ndarray:
    low, high = np.array([field.range for field in model.inputs]).T
    return np.random.default_rng(0).integers(low, high + 1, (rows, len(low)), dtype=np.int16)


def best_times(runs: dict[str, Callable[[], np.ndarray]]) -> dict[str, Timing]:
    """Returns the least times of each run. The runs take turns, so that a busy spell slows all alike."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, run in runs.items():
            wall, processor = time.perf_counter(), time.process_time()
            run()
            times[name].append((time.perf_counter() - wall, time.process_time() - processor))
    return {name: Timing(*np.min(pairs, axis=0)) for name, pairs in times.items()}


def peak_megabytes(model_json: bytes, verilog: str | None) -> float:
    """Runs `verilog`, or the reference if that is None, and returns the peak memory of this new process."""
    model = msgspec.json.decode(model_json, type=FixedModel)
    run = CompiledEngine(model, verilog).run if verilog else model.predict
    assert len(run(random_codes(model, MANY_ROWS))) == MANY_ROWS
    # getrusage would also count the parent's memory at the moment of the fork.
    status = Path("/proc/self/status").read_text(encoding="ascii")
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure_case(recipe: str) -> Figures:
    from alkaid.codegen import RTLModel

    model = banknote_model(recipe)
    verilog = core_verilog(ParallelCore(model))
    pipelined = CompiledEngine(model, verilog)
    one_stage = CompiledEngine(model, core_verilog(ParallelCore(model, stages=1)))
    codes = random_codes(model, ROWS)
    floats = codes.astype(np.float64)  # alkaid's own input type, made outside the timing
    with tempfile.TemporaryDirectory() as folder:
        peer = RTLModel(to_alkaid(model), folder, prj_name="peer")
        peer.compile(o3=True)
        runs = {
            REFERENCE: lambda: model.predict(codes),
            "compiled, pipelined": lambda: pipelined.run(codes),
            "compiled, one stage": lambda: one_stage.run(codes),
            PEER: lambda: peer.predict(floats),
        }
        expected = model.predict(codes)
        agrees = {name: np.array_equal(run(), expected) for name, run in runs.items()}
        timings = best_times(runs)
    megabytes = {}
    for name, text in {REFERENCE: None, "compiled": verilog}.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            megabytes[name] = pool.submit(peak_megabytes, msgspec.json.encode(model), text).result()
    return Figures(timings, agrees, megabytes)


def describe(recipe: str, figures: list[Figures]) -> Iterator[str]:
    (found,) = figures
    yield f"{'Million rows a second':26}{'wall':>8}{'processor':>11}{'to alkaid':>11}"
    for name, timing in found.timings.items():
        wall, processor = ROWS / timing.seconds / 1e6, ROWS / timing.processor_seconds / 1e6
        yield f"{name:26}{wall:8.2f}{processor:11.2f}{found.timings[PEER].seconds / timing.seconds:11.2f}"
    yield f"Peak memory for {MANY_ROWS:,} rows of 16-bit codes"
    yield from (f"{name:26}{megabytes:8.0f} MB" for name, megabytes in found.megabytes.items())


def targets(recipe: str, figures: list[Figures]) -> dict[str, bool]:
    (found,) = figures
    met = {f"the reference's outputs ({name})": agrees for name, agrees in found.agrees.items()}
    for name, timing in found.timings.items():
        if name.startswith("compiled"):
            met[f"as fast as alkaid ({name})"] = timing.seconds <= found.timings[PEER].seconds
    rate = ROWS / found.timings[REFERENCE].seconds
    met[f"{LEAST_REFERENCE_RATE / 1e6:g} million rows a second ({REFERENCE})"] = rate >= LEAST_REFERENCE_RATE
    for name, megabytes in found.megabytes.items():
        met[f"under {MOST_MEGABYTES} MB ({name})"] = megabytes < MOST_MEGABYTES
    return met


BENCHMARK = Benchmark(
    "engines", {"mlp-he": "mlp-he"}, Figures, measure_case, describe, targets, needs=lambda recipe: NEEDS
)
