"""One XGBoost model through gatemint and through conifer's VHDL back end, both pipelined."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from gatemint import flow
from gatemint.spec.decision import decide
from gatemint.train import read_table, split_rows
from runner.benchmark import Benchmark
from runner.needs import ALKAID, COMPILER, SCIKIT_LEARN, Data, Package, Program
from size_harness import harnessed, measure

if TYPE_CHECKING:
    from xgboost import XGBClassifier

WIDTH = 10
PRECISION = f"ap_fixed<{WIDTH},4,AP_RND_CONV,AP_SAT>"  # rounding costs conifer no cells: the host does it
MAX_RATIO = 1 / 3  # of our cells to conifer's
NEEDS = (
    Package("conifer"),
    Package("pybind11"),
    Package("xgboost", alternative="xgboost-cpu"),
    SCIKIT_LEARN,
    ALKAID,  # for its copy of the ap_fixed headers, which conifer compiles against
    COMPILER,
    Program("ghdl", "apt install ghdl"),
)


class Case(NamedTuple):
    data: Data
    gain: float
    """A power of two that brings the table's values within conifer's one number format."""


CASES = {
    "phoneme": Case(Data("tables/phoneme.csv"), 1),
    "pendigits": Case(Data("tables/pendigits_R.csv"), 1 / 16),
}


@dataclass(frozen=True)
class Design:
    cells: int
    agreement: float
    """The share of the test rows that get XGBoost's label."""


@dataclass(frozen=True)
class Figures:
    ours: Design
    peer: Design


def with_conifer(booster: "XGBClassifier", test: np.ndarray) -> tuple[int, np.ndarray]:
    """Returns conifer's cells, and its labels under GHDL. It gives scores alone, so it pays for no argmax."""
    import alkaid
    import conifer

    os.environ["XILINX_AP_INCLUDE"] = f"{Path(alkaid.__file__).parent}/codegen/hls/source/ap_types/include"
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # it runs python3
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        config = conifer.backends.vhdl.auto_config() | {"Precision": PRECISION, "OutputDir": "design"}
        design = conifer.converters.convert_from_xgboost(booster, config)
        design.compile()
        scores = design.decision_function(test)
        synthesis = ["ghdl", "--synth", "--std=08", "--work=BDT", "--out=verilog", "BDTTop"]
        verilog = subprocess.run(synthesis, cwd="design", capture_output=True, text=True, check=True).stdout
    inputs, outputs = WIDTH * test.shape[1], scores.shape[1]
    top = f"""
module top(input clk, input [{inputs - 1}:0] x, input x_valid,
           output [{WIDTH * outputs - 1}:0] y, output y_valid);
  reg [{inputs - 1}:0] held;
  reg held_valid;
  always @(posedge clk) {{held, held_valid}} <= {{x, x_valid}};
  BDTTop core(.clk(clk), .X(held), .X_vld(held_valid), .y(y), .y_vld(y_valid));
endmodule
"""
    return measure({"core.v": verilog, "top.v": top}, seeds=()).cells, decide(scores)


def with_gatemint(
    booster: "XGBClassifier", rows: np.ndarray, labels: np.ndarray, test: np.ndarray
) -> tuple[int, np.ndarray]:
    """Returns our cells and labels, with every default. It fails unless the core is bit-exact and proved."""
    with tempfile.TemporaryDirectory() as folder:
        fixed = flow.run(
            flow.from_sklearn(booster), folder, data=rows, labels=labels, board="none"
        ).fixed_model
    return measure(harnessed(fixed, None), seeds=()).cells, fixed.run(test).labels


def measure_case(case: Case) -> Figures:
    """Fits XGBoost to gatemint's training rows for seed 0, and returns both tools' designs for it."""
    from xgboost import XGBClassifier

    table = read_table(case.data.path)
    split, rows = split_rows(table, 0), table.values * case.gain
    # conifer misreads the base scores that XGBoost 3 fits for several classes.
    booster = XGBClassifier(n_estimators=20, max_depth=4, base_score=0.5, n_jobs=1)
    booster.fit(rows[split.train], table.labels[split.train])
    test = rows[split.test]
    results = with_gatemint(booster, rows, table.labels, test), with_conifer(booster, test)
    return Figures(*(Design(cells, np.mean(labels == booster.predict(test))) for cells, labels in results))


def describe(case: Case, figures: list[Figures]) -> Iterator[str]:
    (found,) = figures
    for tool, design in (("gatemint", found.ours), ("conifer", found.peer)):
        yield f"{tool} takes {design.cells} cells, and agrees on {design.agreement:.2%} of the test rows"


def targets(case: Case, figures: list[Figures]) -> dict[str, bool]:
    (found,) = figures
    return {
        "at most a third of conifer's cells": found.ours.cells <= MAX_RATIO * found.peer.cells,
        "at least conifer's agreement with XGBoost": found.ours.agreement >= found.peer.agreement,
    }


BENCHMARK = Benchmark(
    "trees", CASES, Figures, measure_case, describe, targets, needs=lambda case: (*NEEDS, case.data)
)
