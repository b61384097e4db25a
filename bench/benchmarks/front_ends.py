"""Accuracy, size and speed from files to a verdict, on real images and recordings, with the defaults.

The defaults were chosen with seeds from 100. Sizes are of core.v on a UP5K, with a register on each input,
and without the check for unknown input, which `make acceptance` measures.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from statistics import mean
from typing import NamedTuple

from gatemint import flow
from runner.benchmark import Benchmark
from runner.needs import Data
from size_harness import SEEDS, Size, measure

MOST_LOSS = 1.5  # points of accuracy, from the faithful circuit to the smallest
LEAST_MHZ = 48
MOST_LATENCY = 2000  # clocks


class Case(NamedTuple):
    data: Data
    window: int | None
    accuracy: float
    """The least mean accuracy of the faithful circuit, in percent."""
    cells: int | None
    """The most cells for `--goal smallest`."""


CASES = {
    "taka": Case(Data("images/taka"), None, 90, 1500),
    "neu-steel": Case(Data("images/neu-steel"), None, 97, 1500),
    "cwru": Case(Data("signals/cwru"), 1024, 88, None),
    "fan": Case(Data("signals/fan"), 192, 96, 700),
}


@dataclass(frozen=True)
class Design:
    features: int
    core: str
    accuracy: float
    latency: int
    size: Size


@dataclass(frozen=True)
class Figures:
    faithful: Design
    smallest: Design
    seconds: float
    """The time that `run` took, from the files to the faithful circuit."""


def design(result: flow.Result, placements: tuple[int, ...]) -> Design:
    core = json.loads((result.path / "core.json").read_bytes())
    marks = ".s_axis_tuser(held[3]), .s_axis_tlast(held[4])," * (core["front"]["kind"] == "image")
    top = f"""
module top(input clk, input x, output y, output y_valid, output x_ready);
  reg [{core["input_bits"] + 4}:0] held;
  wire [{core["output_bits"] - 1}:0] result;
  always @(posedge clk) held <= {{held, x}};
  assign y = ^result;
  gatemint_core core(.clk(clk), .rst(held[0]), .s_axis_tdata(held[{core["input_bits"] + 4}:5]), {marks}
                     .s_axis_tvalid(held[1]), .s_axis_tready(x_ready),
                     .m_axis_tdata(result), .m_axis_tvalid(y_valid), .m_axis_tready(held[2]));
endmodule
"""
    size = measure(
        {"core.v": (result.path / "core.v").read_text(), "top.v": top},
        seeds=placements,
        chip="--up5k --package sg48",
    )
    assert result.fixed_model is not None
    features = sum(bool(field.bits) for field in result.fixed_model.inputs)
    accuracy = 100 * result.report["hardware"]["test"]["accuracy"]
    return Design(features, core["core"], accuracy, core["latency_cycles"], size)


def measure_case(case: Case, seed: int) -> Figures:
    """Returns the design for each goal. A stage fails unless the core is bit-exact and proved."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        result = flow.run(
            case.data.path,
            folder,
            reading=flow.TableOptions(window=case.window),
            training=flow.TrainOptions(seed=seed),
            quantizing=flow.QuantizeOptions(seed=seed, unknown=False),
            board="none",
        )
        seconds, faithful = time.perf_counter() - start, design(result, ())
        flow.quantize(folder, quantizing=flow.QuantizeOptions(goal="smallest", seed=seed, unknown=False))
        smallest = design(flow.prove(flow.compare(flow.export(folder))), SEEDS)
    return Figures(faithful, smallest, seconds)


def describe(case: Case, figures: list[Figures]) -> Iterator[str]:
    for goal in ("faithful", "smallest"):
        found = [getattr(one, goal) for one in figures]
        cells, rams, mhz = zip(*(astuple(one.size) for one in found), strict=True)
        yield (
            f"{goal}: {mean(one.accuracy for one in found):.2f}% in {mean(cells):.0f} cells "
            f"(at most {max(cells)}) and up to {max(rams)} RAMs, within "
            f"{max(one.latency for one in found)} clocks"
            + (f", at {min(mhz):.0f} MHz or more" if all(mhz) else "")
        )
    yield f"`run` takes {mean(one.seconds for one in figures):.0f} s"


def targets(case: Case, figures: list[Figures]) -> dict[str, bool]:
    faithful, smallest = [one.faithful for one in figures], [one.smallest for one in figures]
    accuracy = mean(one.accuracy for one in faithful)
    return {
        "the accuracy": accuracy >= case.accuracy,
        "the smallest's accuracy": mean(one.accuracy for one in smallest) >= accuracy - MOST_LOSS,
        "the size": case.cells is None or all(one.size.cells <= case.cells for one in smallest),
        "the clock rate": case.cells is None or all((one.size.mhz or 0) >= LEAST_MHZ for one in smallest),
        "the latency": all(one.latency <= MOST_LATENCY for one in faithful + smallest),
    }


BENCHMARK = Benchmark(
    "front_ends",
    CASES,
    Figures,
    measure_case,
    describe,
    targets,
    needs=lambda case: [case.data],
    seeds=range(5),
)
