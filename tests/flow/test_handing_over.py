"""A core in someone else's design: its name, its bench, its waveform and its size."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from gatemint import flow
from gatemint.spec.packing import Packing
from support.cases import slow
from support.flow_tools import blobs, contents, gatemint, needs, read_json, shell
from support.icarus import run_bench
from vcd.reader import TokenKind, tokenize

BOTH = r"""
#include <stdio.h>
#include "one/core.h"
#include "two/core.h"
#include "one/core.h"
int main(void) {
    double values[3] = {2.5, 1.25, -1};
    int64_t a[PUMP_INPUTS], b[FAN_2_INPUTS];
    pump_encode(values, a);
    fan_2_encode(values, b);
    printf("%s %s %d %d", PUMP_FINGERPRINT, FAN_2_FINGERPRINT, (int)a[0], (int)b[0]);
}
"""


@pytest.fixture
def pair(exported, tmp_path):
    one, two = (shutil.copytree(exported, tmp_path / name) for name in ("one", "two"))
    gatemint("quantize", two, "--bits", 8, "--no-strict")
    return one, two


@needs("iverilog", "gcc")
def test_two_named_cores_share_a_design_and_a_program(pair, tmp_path):
    one = flow.export(pair[0], name="pump", testbench=True)
    gatemint("export", pair[1], "--name", "Fan_2", "--testbench", "--core", "serial")
    assert [read_json(folder, "core.json")["module"] for folder in pair] == ["pump", "Fan_2"]
    for folder in pair:
        shell(["iverilog", "-o", "tb", "core_tb.v", "../one/core.v", "../two/core.v"], cwd=folder)
        assert "PASS" in shell(["vvp", "tb"], cwd=folder)

    (tmp_path / "both.c").write_text(BOTH)
    shell(["gcc", "-std=c99", "-Wall", "-Werror", "-o", "both", "both.c"], cwd=tmp_path)
    models = one.fixed_model, flow.load(pair[1]).fixed_model
    codes = [str(model.encode(np.array([[2.5, 1.25, -1]]))[0][0, 0]) for model in models]
    assert shell([tmp_path / "both"]).split() == [*(model.fingerprint.hex() for model in models), *codes]
    assert codes[0] != codes[1]


@needs("gcc")
@pytest.mark.parametrize("names", [(None, None), slow(("pump", "PUMP")), slow((None, "gatemint"))])
def test_headers_that_would_clash_do_not_compile(pair, tmp_path, names):
    for folder, name in zip(pair, names, strict=True):
        flow.export(folder, name=name)
    (tmp_path / "both.c").write_text('#include "one/core.h"\n#include "two/core.h"\n')
    done = subprocess.run(["gcc", "-c", "both.c"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "--name" in done.stderr


@needs("gcc")
def test_fast_math_does_not_compile_unasked(exported):
    compile_it = ["gcc", "-fsyntax-only", "-x", "c", "core.h", "-ffast-math"]
    done = subprocess.run(compile_it, cwd=exported, capture_output=True, text=True)
    assert done.returncode and "-fno-fast-math" in done.stderr
    shell([*compile_it, "-DGATEMINT_ALLOW_FAST_MATH"], cwd=exported)


def test_the_bench_holds_none_of_the_rows_and_tries_every_class(tmp_path):
    values, labels = blobs(600, features=8, classes=5)
    flow.train(values, tmp_path, labels=labels, training=flow.TrainOptions(model="svm", epochs=5))
    model = flow.quantize(tmp_path, quantizing=flow.QuantizeOptions(bits=8), strict=False).fixed_model
    flow.export(tmp_path, board="none", testbench=True)
    rows = {word[::-1].tobytes().hex() for word in Packing(model.inputs).pack(model.encode(values)[0])}
    words = [line[1:] for line in (tmp_path / "core_tb_inputs.hex").read_text().split()]
    assert {len(word) for word in words} == {len(row) for row in rows}
    assert len(set(words)) > 1000 and not rows & set(words)
    assert {int(line, 16) & 7 for line in (tmp_path / "core_tb_outputs.hex").read_text().split()} == {*labels}


@needs("g++")
@pytest.mark.acceptance
def test_every_later_stage_keeps_the_name(exported):
    gatemint("export", exported, "--name", "top", "--testbench")
    before = contents(exported)
    gatemint("compare", exported, "--engine", "compiled")
    assert flow.prove(exported).report["proof"]["proved"]
    gatemint("compare", exported, "--vectors", 5)
    assert all(contents(exported)[name] == before[name] for name in ("core.v", "core_tb.v", "core.h"))
    gatemint("export", exported)
    assert not list(exported.glob("core_tb*"))


@pytest.mark.parametrize("name", ["", "2fast", "_own", "a b", "a;b", "ü", "a\n", "module", "logic", "x" * 65])
def test_a_bad_name_is_refused(exported, name):
    before = contents(exported)
    assert "--name" in gatemint("export", exported, "--name", name, status=2).err
    assert contents(exported) == before


@needs("iverilog")
@pytest.mark.parametrize(
    ("file", "pattern", "new", "said"),
    [
        ("core.v", r"(assign .*) \+ ", r"\1 - ", "should be"),
        ("core.v", r"assign m_axis_tvalid = .*;", "assign m_axis_tvalid = 0;", "stopped"),
        slow("core.v", r"assign m_axis_tvalid = .*;", "assign m_axis_tvalid = 1'bx;", "unknown"),
        slow("core.v", r"assign m_axis_tdata = .*;", "", "should be"),
        slow("core.v", r"advance = m_axis_tready", "advance = 1", "FAIL"),
        ("core_tb_outputs.hex", r"\w+\n", "", "cut short"),
    ],
)
def test_the_bench_fails_on_a_broken_core(exported, file, pattern, new, said):
    flow.export(exported, testbench=True)
    broken, count = re.subn(pattern, new, (exported / file).read_text(), count=1)
    assert count
    (exported / file).write_text(broken)
    done = run_bench(exported)
    assert done.returncode and said in done.stdout and "PASS" not in done.stdout


@pytest.mark.parametrize(
    "engine",
    [
        "amaranth",
        pytest.param("compiled", marks=needs("g++")),
        pytest.param("netlist", marks=[needs("g++"), pytest.mark.acceptance]),
    ],
)
def test_a_waveform_names_the_features_and_outputs(exported, tmp_path, engine):
    rows = np.array([[2.5, 1.25, -1.0], [-2.0, -1.0, 0.5]])
    answers = flow.predict(exported, rows, engine=engine, vcd=tmp_path / "wave.vcd")
    names, seen = {}, {}
    with (tmp_path / "wave.vcd").open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.VAR:
                names[token.var.id_code] = token.var.reference
            elif token.kind is TokenKind.CHANGE_REAL:
                seen.setdefault(names[token.data.id_code], set()).add(token.data.value)
    assert {"volts", "amps", "heat", "label", "probability"} <= {*names.values()}
    assert not re.search(r"\[\d+\] \$end", (tmp_path / "wave.vcd").read_text()) or engine == "netlist"
    volts = flow.load(exported).fixed_model.inputs[0]
    assert {*volts.decode(volts.encode(rows[:, 0])[0])} <= seen["volts_value"]
    assert {*answers.outputs["probability"]} <= seen["probability_value"]


@pytest.mark.acceptance
def test_size_agrees_with_the_build(built):
    size, build = flow.size(built), read_json(built, "state/build.json")
    assert (size.target, size.block_rams) == ("ice40", build["block_rams"])
    assert 0.2 * build["logic_cells"] < size.lookup_tables < build["logic_cells"]
    assert size.registers == sum(count for kind, count in size.cells.items() if "DFF" in kind) > 20
    assert "--target" in gatemint("size", built, "--target", "intel", status=2).err


@pytest.mark.acceptance
@pytest.mark.parametrize("target", ["ecp5", "gowin", "xilinx"])
def test_size_in_other_families(exported, target):
    ice40, other = flow.size(exported), flow.size(exported, target=target)
    assert 0.4 < other.lookup_tables / ice40.lookup_tables < 3
    assert 0.4 < other.registers / ice40.registers < 1.5
    assert other.block_rams == 1
    assert f"{other.lookup_tables:,}" in gatemint("size", exported, "--target", target).out
