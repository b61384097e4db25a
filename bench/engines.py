"""Rows a second of the compiled engine and the NumPy reference, beside alkaid's RTL under Verilator.

All run the banknote MLP (recipe mlp-he) with the same integer weights on the same random codes, and must
give the same outputs. Exits 1 if they differ or a target is missed.
"""

import multiprocessing
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import msgspec
import numpy as np
from gatemint.datasets.banknote import load_banknote
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.quantize.quantizer import quantize
from gatemint.sim.engines.compiled import CompiledEngine
from gatemint.spec.model import FixedModel
from gatemint.train.options import TrainOptions
from gatemint.train.trainer import train_model

ROWS = 1_000_000
ROUNDS = 7
MANY_ROWS = 10_000_000
LEAST_REFERENCE_RATE = 5e6
MOST_MEGABYTES = 500
LEAST_VERILATOR = 5.048


def check_verilator() -> None:
    """Debian 12's is too old to read alkaid's Verilog."""
    found = shutil.which("verilator") and subprocess.check_output(["verilator", "--version"], text=True)
    if not found or float(found.split()[1]) < LEAST_VERILATOR:
        sys.exit(f"alkaid needs Verilator {LEAST_VERILATOR} or later first on PATH; conda-forge has it")


def banknote_model() -> FixedModel:
    table = load_banknote()
    training = train_model(table, TrainOptions(recipe="mlp-he"))
    fitting = training.split.fitting
    return quantize(training.model, table.values[fitting], table.labels[fitting]).model


def random_codes(model: FixedModel, rows: int) -> np.ndarray:
    low, high = np.array([field.range for field in model.inputs]).T
    return np.random.default_rng(0).integers(low, high + 1, (rows, len(low)), dtype=np.int16)


def best_times(runs: dict[str, Callable[[], np.ndarray]]) -> dict[str, tuple[float, float]]:
    """The least wall and processor seconds of each. They take turns, so a busy spell slows all alike."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, run in runs.items():
            wall, processor = time.perf_counter(), time.process_time()
            run()
            times[name].append((time.perf_counter() - wall, time.process_time() - processor))
    return {name: tuple(np.min(pairs, axis=0)) for name, pairs in times.items()}


def peak_megabytes(model_json: bytes, verilog: str | None) -> float:
    """Of a fresh process that holds the codes and the results: of core.v if given, else of the reference."""
    model = msgspec.json.decode(model_json, type=FixedModel)
    run = CompiledEngine(model, verilog).run if verilog else model.predict
    assert len(run(random_codes(model, MANY_ROWS))) == MANY_ROWS
    # getrusage would also count the parent's memory at the moment of the fork.
    status = Path("/proc/self/status").read_text(encoding="ascii")
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def main() -> int:
    from alkaid.codegen import RTLModel  # late, to keep it out of the processes whose memory is measured
    from peer import to_alkaid

    check_verilator()
    model = banknote_model()
    verilog = core_verilog(ParallelCore(model))
    pipelined = CompiledEngine(model, verilog)
    one_stage = CompiledEngine(model, core_verilog(ParallelCore(model, stages=1)))
    codes = random_codes(model, ROWS)
    floats = codes.astype(np.float64)  # alkaid's own input type, made outside the timing
    with tempfile.TemporaryDirectory() as folder:
        peer = RTLModel(to_alkaid(model), folder, prj_name="peer")
        peer.compile(o3=True)
        runs = {
            "NumPy reference": lambda: model.predict(codes),
            "compiled, pipelined": lambda: pipelined.run(codes),
            "compiled, one stage": lambda: one_stage.run(codes),
            "alkaid under Verilator": lambda: peer.predict(floats),
        }
        expected = model.predict(codes)
        failures = [f"{name} differs" for name, run in runs.items() if not np.array_equal(run(), expected)]
        times = best_times(runs)

    print(f"{'Million rows a second':26}{'wall':>8}{'processor':>11}{'to alkaid':>11}")
    peer_seconds = times["alkaid under Verilator"][0]
    for name, (wall, processor) in times.items():
        print(f"{name:26}{ROWS / wall / 1e6:8.2f}{ROWS / processor / 1e6:11.2f}{peer_seconds / wall:11.2f}")
        if name.startswith("compiled") and wall > peer_seconds:
            failures.append(f"{name} is slower than alkaid")
    if ROWS / times["NumPy reference"][0] < LEAST_REFERENCE_RATE:
        failures.append(f"the NumPy reference is under {LEAST_REFERENCE_RATE / 1e6:g} million rows a second")

    print(f"\nPeak memory for {MANY_ROWS:,} rows of 16-bit codes")
    for name, text in {"NumPy reference": None, "compiled": verilog}.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            megabytes = pool.submit(peak_megabytes, msgspec.json.encode(model), text).result()
        print(f"{name:26}{megabytes:8.0f} MB")
        if megabytes >= MOST_MEGABYTES:
            failures.append(f"{name} needs {MOST_MEGABYTES} MB or more")

    for failure in failures:
        print(f"MISSED: {failure}")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
