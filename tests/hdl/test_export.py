# amaranth: UnusedElaboratable=no
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest
from gatemint.hdl.export.description import CoreDescription, core_description
from gatemint.hdl.export.templates import core_header
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.sim import testbench
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense
from support.cases import slow_but
from support.icarus import exported, keeps_its_promise, needs_icarus, run_bench, simulate
from support.logic_models import odd_logic, voting_graph
from support.models import random_codes, random_model
from support.odd_models import any_model, kernel_model, odd_network

MODEL = random_model(2, features=4, hidden=(5,), readout="probability", input_bits=7)
CORES = {
    "one stage": lambda: ParallelCore(MODEL, stages=1),
    "pipelined": lambda: ParallelCore(MODEL),
    "three classes": lambda: ParallelCore(random_model(3, hidden=(4, 3), classes=3), stages=3),
    "odd": lambda: ParallelCore(odd_network(7)),
    "logic": lambda: ParallelCore(voting_graph(0)),
    "thresholds": lambda: ParallelCore(odd_logic(2), stages=2),
    "serial": lambda: SerialCore(MODEL),
    "serial kernel": lambda: SerialCore(kernel_model(0)),
    "serial odd": lambda: SerialCore(any_model(5)),
}
each_core = pytest.mark.parametrize("name", slow_but(["pipelined", "logic", "serial"], CORES))
AWKWARD = (
    "</script>",
    "=1+1",
    "a b;",
    "wire",
    '*/ "q" \\',
    "??/\n`x`",
    "größe 温度",
    "synthesis translate_off",
)
needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")


@needs_icarus
@each_core
def test_core_v_runs_from_core_json_alone(name, tmp_path):
    core = CORES[name]()
    verilog, described = exported(core)
    codes = random_codes(core.model, 60)

    events = simulate(tmp_path, verilog, described, codes, standard="2012")
    assert keeps_its_promise(events, core.model, codes)
    ins, outs = ([e.clock for e in events if e.kind == kind] for kind in ("in", "out"))
    assert set(np.subtract(outs, ins)) == {described["latency_cycles"]}
    assert set(np.diff(ins)) == {described["interval_cycles"]}

    events = simulate(tmp_path, verilog, described, codes, pause=40, reset_at=ins[20] + 1)
    assert keeps_its_promise(events, core.model, codes)


@needs_icarus
@each_core
def test_the_bench_passes_for_each_kind_of_core(name, tmp_path, monkeypatch):
    monkeypatch.setattr(testbench, "_CLOCKS", 300)
    core, files = CORES[name](), ("core_tb.v", "in.hex", "out.hex")
    texts = testbench.bench_texts(core, "mine", files[1:], 0)
    for file, text in zip((*files, "core.v"), (*texts, core_verilog(core, "mine")), strict=True):
        (tmp_path / file).write_text(text)
    done = run_bench(tmp_path)
    assert (done.returncode, done.stdout[:4]) == (0, "PASS")


@pytest.mark.skipif(not shutil.which("verilator"), reason="Verilator is not installed")
@each_core
def test_core_v_passes_verilators_lint(name, tmp_path):
    (tmp_path / "core.v").write_text(core_verilog(CORES[name]()))
    subprocess.run(["verilator", "--lint-only", "core.v"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("name", ["pipelined", "serial"])
@pytest.mark.acceptance
def test_core_v_is_one_module_and_the_same_everywhere(name, tmp_path, monkeypatch):
    verilog = core_verilog(CORES[name]())
    assert verilog.count("endmodule") == 1
    assert "SB_" not in verilog
    assert ".py" not in verilog

    monkeypatch.setenv("PYTHONHASHSEED", "12345")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.setenv("AMARANTH_USE_YOSYS", "system")
    script = f"from hdl.test_export import *; print(core_verilog(CORES[{name!r}]()), end='')"
    again = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True, text=True
    )
    assert again.stdout == verilog


def test_core_json_is_as_the_contract_says():
    inputs = (
        InputFormat("a", 5, True, 1.5, 2),
        InputFormat("b", 0, False, 0.0, 0),
        InputFormat("c", 4, False, 0, -1),
    )
    model = FixedModel(inputs, ("no", "yes"), (Dense(((3, 0, -1),), (2,)),), Readout("score", 3))
    description = core_description(ParallelCore(model, stages=2))
    assert json.loads(msgspec.json.encode(description)) == {
        "format": 1,
        "module": "gatemint_core",
        "core": "parallel",
        "latency_cycles": 2,
        "interval_cycles": 1,
        "input_bits": 16,
        "output_bits": 8,
        "classes": ["no", "yes"],
        "inputs": [
            {"name": "a", "lsb": 0, "bits": 5, "signed": True, "offset": 1.5, "frac": 2},
            {"name": "b", "lsb": 5, "bits": 0, "signed": False, "offset": 0.0, "frac": 0},
            {"name": "c", "lsb": 5, "bits": 4, "signed": False, "offset": 0.0, "frac": -1},
        ],
        "outputs": [
            {"name": "label", "lsb": 0, "bits": 1, "signed": False, "frac": 0},
            {"name": "score", "lsb": 1, "bits": 7, "signed": True, "frac": 3},
        ],
        "fingerprint": model.fingerprint.hex(),
    }
    assert msgspec.json.decode(msgspec.json.encode(description), type=CoreDescription) == description


FIELDS = (
    (8, True, 0.0, 3),
    (5, False, -7.0421, 1),
    (0, False, 3.0, 0),
    (32, True, 1000.0, 20),
    (32, False, 0.0, 0),
    (1, True, 1e-300, 512),
    (12, True, -1e300, -512),
    (9, False, 2.5e6, -11),
)
HOST = r"""
#include <stdio.h>
#include "core.h"
int main(void) {
    double values[GATEMINT_INPUTS];
    int64_t codes[GATEMINT_INPUTS], result[GATEMINT_OUTPUTS];
    uint8_t request[GATEMINT_INPUT_BYTES], reply[GATEMINT_OUTPUT_BYTES];
    for (int n = 0; n < GATEMINT_INPUTS; n++)
        fprintf(stderr, "%s%c%s%c", gatemint_inputs[n].name, 0, gatemint_class(n), 0);
    while (fread(values, sizeof values, 1, stdin) && fread(reply, sizeof reply, 1, stdin)) {
        printf("%d", gatemint_encode(values, codes));
        gatemint_pack(codes, request);
        gatemint_unpack(reply, result);
        for (int n = 0; n < GATEMINT_INPUTS; n++) printf(" %lld", (long long)codes[n]);
        for (int n = 0; n < GATEMINT_INPUT_BYTES; n++) printf(" %d", request[n]);
        for (int n = 0; n < GATEMINT_OUTPUTS; n++) printf(" %lld", (long long)result[n]);
        printf(" %.17g\n", gatemint_decode(result, 1));
    }
    return gatemint_class(-1) || gatemint_class(GATEMINT_CLASSES);
}
"""
# With this in place of avr-libc's header, the tables that an AVR keeps in flash can be checked here.
AVR_FLASH = "#define PROGMEM\n#define pgm_read_byte(address) (*(address))\n"


def awkward_core():
    inputs = tuple(InputFormat(name, *field) for name, field in zip(AWKWARD, FIELDS, strict=True))
    weights = np.random.default_rng(0).integers(-(2**28), 2**28, (8, 8))
    weights[1] = np.sign(weights[1]) << 29
    return SerialCore(FixedModel(inputs, AWKWARD, (Dense.of(weights, np.arange(8)),), Readout("score", 7)))


def edge_values(field, rng):
    """Ties and their neighbours at both ends of the field and within it, then values far outside."""
    codes = np.concatenate(
        [np.add.outer([*field.range, 0], range(-2, 3)).ravel(), rng.integers(*field.range, 50, endpoint=True)]
    )
    ties = field.decode(codes + 0.5)
    far = [0.0, -0.0, 5e-324, 0.49999999999999994, 2.0**63, -(2.0**63), 1.7e308, -1.7e308, np.inf, -np.inf]
    return np.concatenate(
        [ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), field.decode(codes), far]
    )


@needs_gcc
@pytest.mark.parametrize(
    "flags",
    [
        "-std=c99 -pedantic -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover",
        "-O3 -march=native",
        "-x c++",
        "-std=c99 -pedantic -D__AVR__ -I.",
    ],
)
def test_core_h_gives_the_same_codes(flags, tmp_path):
    core = awkward_core()
    model, rng = core.model, np.random.default_rng(0)
    rows = np.column_stack([edge_values(field, rng) for field in model.inputs])
    rows = np.vstack([rows, np.where(np.arange(8) == 3, np.nan, 0.0)])
    encoded = [[field.encode(row[n : n + 1]) for n, field in enumerate(model.inputs)] for row in rows[:-1]]
    codes = np.array([[code[0] for code, _ in row] for row in encoded])
    outputs = model.predict(codes)
    replies = np.vstack([core.output_packing.pack(outputs)] * 2)

    (tmp_path / "core.h").write_text(core_header(core))
    (tmp_path / "host.c").write_text(HOST)
    (tmp_path / "avr").mkdir()
    (tmp_path / "avr/pgmspace.h").write_text(AVR_FLASH)
    warnings = ["-Wall", "-Wextra", "-Wconversion", "-Werror"]
    subprocess.run(["gcc", *flags.split(), *warnings, "-o", "host", "host.c"], cwd=tmp_path, check=True)
    data = b"".join(row.tobytes() + reply.tobytes() for row, reply in zip(rows, replies, strict=False))
    done = subprocess.run([tmp_path / "host"], input=data, check=True, capture_output=True)

    *lines, missing = (line.split() for line in done.stdout.decode().splitlines())
    clamped = [sum(count for _, count in row) for row in encoded]
    expected = np.column_stack([clamped, codes, core.input_packing.pack(codes), outputs])
    assert [[int(word) for word in line[:-1]] for line in lines] == expected.tolist()
    assert [float(line[-1]) for line in lines] == model.decode(outputs)[:, 0].tolist()
    assert missing[0] == "-1"
    assert done.stderr.decode().split("\0")[:-1] == [name for name in AWKWARD for _ in range(2)]


@needs_gcc
def test_core_h_needs_no_library(tmp_path):
    (tmp_path / "core.h").write_text(core_header(awkward_core()))
    (tmp_path / "use.c").write_text('#include "core.h"\n#include "core.h"\n')
    flags = [
        "-std=c99",
        "-ffreestanding",
        "-fno-stack-protector",
        "-fkeep-inline-functions",
        "-Wall",
        "-Werror",
    ]
    subprocess.run(["gcc", *flags, "-c", "use.c"], cwd=tmp_path, check=True)
    symbols = subprocess.run(["nm", "use.o"], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert "gatemint_encode" in symbols
    assert " U " not in symbols


def test_users_names_never_reach_the_verilog():
    verilog = core_verilog(awkward_core())
    assert [name for name in AWKWARD if name in verilog] == ["wire"]
