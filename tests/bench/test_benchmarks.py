"""The real benchmarks, without measuring anything: they import, list their cases, and fill the manual."""

import os
import pickle
import re
import shutil
import subprocess
import sys

import msgspec
import pytest
from PIL import Image
from support.flow_tools import ROOT

WITHOUT_PEERS = """
import runpy, sys
sys.modules.update(dict.fromkeys(["alkaid", "conifer", "psutil", "pybind11", "sklearn", "xgboost"]))
sys.path.insert(0, sys.argv.pop(1))
runpy.run_module("run", run_name="__main__")
"""
NAMED = {
    "engines": ["NumPy reference", "compiled, pipelined", "compiled, one stage", "alkaid under Verilator"],
    "trainers": ["a table"],
}


def made_up_figures(kind, keys):
    """Returns JSON values for a type of figures, in which every number is 7."""
    match kind:
        case msgspec.inspect.DataclassType():
            return {field.name: made_up_figures(field.type, keys) for field in kind.fields}
        case msgspec.inspect.UnionType():
            return made_up_figures(kind.types[0], keys)
        case msgspec.inspect.ListType():
            return [made_up_figures(kind.item_type, keys)] * 2
        case msgspec.inspect.DictType():
            return dict.fromkeys(keys, made_up_figures(kind.value_type, keys))
    return {msgspec.inspect.BoolType: True, msgspec.inspect.StrType: "text"}.get(type(kind), 7)


@pytest.fixture
def stored(bench_path):
    """A made-up record for every job of every real benchmark."""
    from run import BENCHMARKS
    from runner.running import select
    from runner.store import Record

    records = {}
    for job in select(BENCHMARKS, []):
        kind = job.benchmark.figures
        figures = made_up_figures(msgspec.inspect.type_info(kind), NAMED.get(job.benchmark.name))
        records[job] = Record(msgspec.convert(figures, kind), "", "", 0, {"processor": "Z80"})
    return records


def test_every_benchmark_lists_its_cases_without_the_peers(tmp_path):
    command = [sys.executable, "-P", "-c", WITHOUT_PEERS, ROOT / "bench", "--list", "--store", tmp_path]
    environment = os.environ | {"GATEMINT_DATA": str(tmp_path)}
    lines = subprocess.check_output(command, text=True, env=environment).splitlines()
    scripts = [
        path for path in (ROOT / "bench/benchmarks").glob("*.py") if "\nBENCHMARK =" in path.read_text()
    ]
    assert {line.partition("/")[0] for line in lines} == {path.stem for path in scripts}
    assert all(line.endswith("  missing") for line in lines)


def test_the_loading_benchmark_imports_gatemint_only_on_the_clock():
    script = "import sys, benchmarks.loading; sys.exit('gatemint' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT / "bench", check=True)


def test_the_script_that_fits_the_sample_imports(bench_path):
    import fit_sample

    assert fit_sample.fit_mixture


def test_a_missing_banknote_table_is_one_line(bench_path, tmp_path, monkeypatch):
    from runner.needs import Banknote

    monkeypatch.setenv("GATEMINT_DATA", str(tmp_path))
    assert re.fullmatch(rf"cannot read {re.escape(str(tmp_path))}.*GATEMINT_DATA.*", Banknote().problem())


def test_every_case_can_be_sent_to_a_process_and_judged(stored):
    for job, record in stored.items():
        benchmark, case = job.benchmark, job.benchmark.cases[job.case]
        assert pickle.dumps((benchmark.measure, case))
        assert list(benchmark.describe(case, [record.figures]))
        assert benchmark.targets(case, [record.figures])


def test_every_table_keeps_its_headings_and_shape_when_rewritten(stored, tmp_path):
    from manual.plot import PLOTS
    from manual.rewriting import rewrite_manual
    from manual.tables import TABLES

    def tables(page):
        found = re.findall(r"<!--bench:(\w+)-->\n(.*?)<!--/bench-->", page.read_text(), re.DOTALL)
        return {name: re.findall(r"^\|.*", text, re.MULTILINE) for name, text in found}

    page = shutil.copyfile(ROOT / "docs/performance.md", tmp_path / "performance.md")
    before = tables(page)
    rewrite_manual(page, [*TABLES, *PLOTS], stored)
    assert set(before) == {job.benchmark.name for job in stored}
    for name, lines in tables(page).items():
        assert lines[:2] == before[name][:2] and lines != before[name]
        assert {line.count("|") for line in lines} == {lines[0].count("|")}
    assert Image.open(tmp_path / "fronts.png").size == (960, 290)
    assert Image.open(tmp_path / "mnist.png").size == (960, 340)


def test_the_manual_quotes_the_peers_as_their_data_has_them(bench_path):
    from manual.quoted import PUBLISHED, QUOTED

    section = (ROOT / "docs/performance.md").read_text().partition("## Quoted figures")[2].partition("##")[0]
    assert all(f"{name} {peer.version}" in section for name, peer in QUOTED.items())
    assert f"{QUOTED['HGQ2'].results['mlp-he-smallest'][0].cells} cells" in section
    words = " ".join(section.split())
    assert all(f"{one.accuracy}% in {one.cells}" in words for each in PUBLISHED.values() for one in each)
