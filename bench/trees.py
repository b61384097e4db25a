"""One XGBoost model through gatemint and through conifer's VHDL back end, both pipelined.

It needs GHDL, g++, and the tables in the folder that GATEMINT_DATA names. Run with names of tables to
measure only those. Exits 1 if gatemint takes over a third of conifer's cells, or agrees less with XGBoost.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import alkaid
import conifer
import numpy as np
from gatemint import flow
from gatemint.datasets.reading.reader import read_table
from gatemint.datasets.split import split_rows
from gatemint.spec.decision import decide
from size_harness import harnessed, measure
from xgboost import XGBClassifier

TABLES = {"phoneme": ("phoneme.csv", 1), "pendigits": ("pendigits_R.csv", 1 / 16)}
"""Each file, and a power of two that brings its values within conifer's one number format."""
WIDTH = 10
PRECISION = f"ap_fixed<{WIDTH},4,AP_RND_CONV,AP_SAT>"  # rounding costs conifer no cells: the host does it
MAX_RATIO = 1 / 3


def with_conifer(booster: XGBClassifier, test: np.ndarray) -> tuple[int, np.ndarray]:
    """Its cells, and its labels in GHDL's simulator. It gives scores alone, so it pays for no argmax."""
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


def with_gatemint(booster: XGBClassifier, rows: np.ndarray, labels: np.ndarray, test: np.ndarray) -> tuple:
    """Its cells and labels, with every default. `run` fails unless the core is bit-exact and proved."""
    with tempfile.TemporaryDirectory() as folder:
        fixed = flow.run(
            flow.from_sklearn(booster), folder, data=rows, labels=labels, board="none"
        ).fixed_model
    return measure(harnessed(fixed, None), seeds=()).cells, fixed.predict(fixed.encode(test)[0])[:, 0]


def fit(name: str) -> tuple[XGBClassifier, np.ndarray, np.ndarray, np.ndarray]:
    """XGBoost on gatemint's training rows for seed 0; the whole table, its labels, and the test rows."""
    file, gain = TABLES[name]
    table = read_table(Path(os.environ["GATEMINT_DATA"]) / "tables" / file)
    split, rows = split_rows(table, 0), table.values * gain
    # conifer misreads the base scores that XGBoost 3 fits for several classes.
    booster = XGBClassifier(n_estimators=20, max_depth=4, base_score=0.5, n_jobs=1)
    return booster.fit(rows[split.train], table.labels[split.train]), rows, table.labels, rows[split.test]


def main(names: list[str]) -> int:
    missed = False
    for name in names or TABLES:
        booster, rows, labels, test = fit(name)
        results = {
            "gatemint": with_gatemint(booster, rows, labels, test),
            "conifer": with_conifer(booster, test),
        }
        agreement = {
            tool: np.mean(answers == booster.predict(test)) for tool, (_, answers) in results.items()
        }
        for tool, (cells, _) in results.items():
            print(f"{name}: {tool} takes {cells} cells, and agrees on {agreement[tool]:.2%} of the test rows")
        missed |= results["gatemint"][0] > MAX_RATIO * results["conifer"][0]
        missed |= agreement["gatemint"] < agreement["conifer"]
    print("A target is missed." if missed else "Every target is met.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
