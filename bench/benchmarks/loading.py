"""Time and memory to load a large CSV file.

Each file is written to a temporary folder and read in a fresh process, whose peak memory is reported.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from runner.benchmark import Benchmark

FEATURES = 16
BLOCK_ROWS = 50_000
MILLION = 1_000_000
SECONDS_FOR_A_MILLION = 10
BYTES_FOR_A_MILLION = 1.5e9
SLOWDOWN_ALLOWED = 1.2
"""The most time for each row of a longer file, as a multiple of that in a file of a million."""


class Case(NamedTuple):
    digits: int
    """The significant digits in each number."""
    rows: tuple[int, ...]
    """The length of each file. The first has a million rows, and sets the time allowed for the others."""


CASES = {"6-digits": Case(6, (MILLION, 10 * MILLION)), "17-digits": Case(17, (MILLION,))}


@dataclass(frozen=True)
class Load:
    rows: int
    file_bytes: int
    seconds: float
    processor_seconds: float
    peak: int
    """The most memory in use, in bytes."""


def block() -> np.ndarray:
    return np.random.default_rng(0).normal(0, 10, (BLOCK_ROWS, FEATURES))


def write_table(path: Path, rows: int, digits: int) -> None:
    """Writes one block of rows many times, since formatting every row would take longer than reading it."""
    lines = [
        ",".join(f"{value:.{digits}g}" for value in row) + (",pass\n" if row[0] > 0 else ",fail\n")
        for row in block().tolist()
    ]
    with path.open("w") as file:
        file.write(",".join(f"sensor{index}" for index in range(FEATURES)) + ",result\n")
        for start in range(0, rows, BLOCK_ROWS):
            file.writelines(lines[: rows - start])


def load(path: Path, rows: int, digits: int) -> Load:
    """Reads the file, and returns what that took. The times include the import of gatemint."""
    clock, processor = time.perf_counter(), time.process_time()
    from gatemint.datasets.reading.reader import read_table

    table = read_table(path)
    clock, processor = time.perf_counter() - clock, time.process_time() - processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    assert table.values.shape == (rows, FEATURES)
    np.testing.assert_allclose(table.values[-1], block()[(rows - 1) % BLOCK_ROWS], rtol=10.0 ** (1 - digits))
    return Load(rows, path.stat().st_size, clock, processor, peak)


def measure_case(case: Case) -> list[Load]:
    loads = []
    for rows in case.rows:
        spawn = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as process:
            path = Path(folder, "table.csv")
            write_table(path, rows, case.digits)
            loads.append(process.submit(load, path, rows, case.digits).result())
    return loads


def describe(case: Case, figures: list[list[Load]]) -> Iterator[str]:
    (loads,) = figures
    for one in loads:
        yield (
            f"{one.rows:,} rows in {one.file_bytes / 1e6:.0f} MB: {one.seconds:.1f} s, "
            f"{one.processor_seconds:.1f} s on the processor, and a peak of {one.peak / 1e6:.0f} MB"
        )


def targets(case: Case, figures: list[list[Load]]) -> dict[str, bool]:
    ((million, *longer),) = figures
    met = {
        f"a million rows in under {SECONDS_FOR_A_MILLION} s": million.seconds < SECONDS_FOR_A_MILLION,
        f"a million rows in under {BYTES_FOR_A_MILLION / 1e9} GB": million.peak < BYTES_FOR_A_MILLION,
    }
    for one in longer:
        allowed = SLOWDOWN_ALLOWED * one.rows / MILLION
        met[f"{one.rows:,} rows in {allowed:g} times as long"] = one.seconds <= allowed * million.seconds
    return met


BENCHMARK = Benchmark("loading", CASES, list[Load], measure_case, describe, targets)
