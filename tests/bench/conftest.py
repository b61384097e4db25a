"""A made-up benchmark of made-up source code, with the real runner and store."""

import importlib
import sys
from types import SimpleNamespace

import pytest
from support.flow_tools import ROOT

SCRIPT = '''"""Squares numbers, and notes each job that it runs."""
import os
import signal
from pathlib import Path

from runner.benchmark import Benchmark
from runner.needs import Data, Package

from . import helper

HOME = Path(__file__).parents[1]
CASES = dict(two=2, three=3, large=11, raises=0, dies=0, nan=0, edits=0, peer=4, data=5)
NEEDS = {"peer": [Package("no-such-peer")], "data": [Data("tables/numbers.csv")]}


def measure(case, seed):
    with (HOME / "calls").open("a") as calls:
        print(case, seed, file=calls)
    if case == "raises":
        raise ValueError("out of numbers")
    if case == "dies":
        os.kill(os.getpid(), signal.SIGKILL)
    if case == "edits":
        (HOME / "product/late.py").write_text("LATE = 1")
    return float("nan") if case == "nan" else helper.square(CASES[case]) + seed


BENCHMARK = Benchmark(
    "squares",
    {name: name for name in CASES},
    float,
    measure,
    describe=lambda case, figures: [f"figures {figures}"],
    targets=lambda case, figures: {"under 100": max(figures) < 100},
    needs=lambda case: NEEDS.get(case, []),
    seeds=(0, 1),
)
'''
FILES = {
    "made_up/__init__.py": "",
    "made_up/squares.py": SCRIPT,
    "made_up/helper.py": "def square(number):\n    return float(number**2)\n",
    "made_up/other.py": "OTHER = 1\n",
    "product/core.py": '"""The product."""\n\n\ndef answer():\n    """Returns it."""\n    return 42\n',
    "product/resources/core.v.j2": "module core;\n",
}


@pytest.fixture
def bench_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")


@pytest.fixture
def made_up(bench_path, tmp_path, monkeypatch):
    from runner.running import Runner, select
    from runner.store import Store

    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("GATEMINT_DATA", raising=False)
    benchmark = importlib.import_module("made_up.squares").BENCHMARK
    runner = Runner(Store(tmp_path / "store"), [tmp_path / "product"], tmp_path)

    def jobs(*cases, seeds=(0,)):
        return select([benchmark], [f"squares/{case}" for case in cases], seeds)

    def run(*cases, seeds=(0,), force=False):
        """Returns the exit status, and the jobs that were measured."""
        calls = tmp_path / "calls"
        calls.write_text("")
        return runner.run(jobs(*cases, seeds=seeds), force=force), calls.read_text().splitlines()

    yield SimpleNamespace(benchmark=benchmark, runner=runner, jobs=jobs, run=run)
    for name in [name for name in sys.modules if name.partition(".")[0] == "made_up"]:
        del sys.modules[name]
