import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gatemint import flow
from gatemint.datasets.sample import load_sample
from support.flow_tools import gatemint
from support.icarus import needs_icarus

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("examples") / "an out folder"
    gatemint("train", "--epochs", 30, "-o", out)
    gatemint("quantize", out, "--bits", 6, "--no-strict")
    gatemint("export", out)
    return out


def run_example(script, folder, *arguments):
    command = [sys.executable, EXAMPLES / script, folder, *arguments]
    done = subprocess.run(command, cwd=folder.parent, check=True, capture_output=True, text=True)
    return done.stdout.splitlines()


@pytest.mark.acceptance
def test_the_amaranth_alarm_trips_after_three_positives(folder):
    lines = [line.split() for line in run_example("amaranth/alarm.py", folder)]
    labels = flow.load(folder).fixed_model.predict([list(map(int, line[1:-2])) for line in lines])[:, 0]
    expected = [int(n >= 2 and labels[n - 2 : n + 1].all()) for n in range(len(labels))]
    assert [int(line[-1]) for line in lines] == expected
    assert set(expected) == {0, 1}


@needs_icarus
def test_the_verilog_tally_counts_each_class(folder):
    model = flow.load(folder).fixed_model
    rows = np.vstack([load_sample().values[::17], [[1e6, -1e6, 0, 0]]])
    counts = np.bincount(model.predict(model.encode(rows)[0])[:, 0])
    lines = run_example("verilog/run.py", folder, *(",".join(map(str, row)) for row in rows.tolist()))
    assert lines == [f"class {name}: {count}" for name, count in zip(model.classes, counts, strict=True)]
    assert counts.all()
