# amaranth: UnusedElaboratable=no
"""A regressor's value and the checks for unknown input, in the files that are exported."""

import json
import subprocess

import msgspec
import numpy as np
import pytest
from gatemint.hdl.export.description import CoreDescription, core_description
from gatemint.hdl.export.templates import core_header
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.sim import testbench
from gatemint.spec.chain import Chain
from gatemint.spec.unknown import Limits
from msgspec.structs import replace
from support.chains import chain_core, noise, revealing_chain, signal_front
from support.checks import checked_chain
from support.cores import sum_model
from support.flow_tools import needs, shell
from support.icarus import exported, keeps_its_promise, needs_icarus, run_bench, simulate
from support.models import random_codes
from support.value_models import as_regressor, network_regressor, tree_regressor

LIMITS = Limits((-0.1, None, 0.0, None), (1e-7 + 1, 33.0, None, None))
# It reads a row of values and a reply, and prints what the header makes of them.
HOST = r"""
#include <stdio.h>
#include "core.h"
int main(void) {
    double values[GATEMINT_INPUTS];
    int64_t result[GATEMINT_OUTPUTS];
    uint8_t reply[GATEMINT_OUTPUT_BYTES];
    while (fread(values, sizeof values, 1, stdin) && fread(reply, sizeof reply, 1, stdin)) {
        gatemint_unpack(reply, result);
        printf("%.17g\n", (double)(ANSWER));
    }
    return 0;
}
"""
COMPILERS = ["-std=c99 -pedantic", "-x c++ -O3 -march=native", "-std=c99 -pedantic -D__AVR__ -I."]


def ask_header(folder, core, answer, rows, outputs, flags=COMPILERS[0]):
    """The C expression `answer`, for each of `rows` with its output codes."""
    (folder / "core.h").write_text(core_header(core))
    (folder / "host.c").write_text(HOST.replace("ANSWER", answer))
    (folder / "avr").mkdir(exist_ok=True)
    (folder / "avr/pgmspace.h").write_text("#define PROGMEM\n#define pgm_read_byte(at) (*(at))\n")
    shell(["gcc", *flags.split(), "-Wall", "-Wextra", "-Wconversion", "-Werror", "host.c"], cwd=folder)
    pairs = zip(np.asarray(rows, dtype=float), core.output_packing.pack(outputs), strict=True)
    data = b"".join(row.tobytes() + reply.tobytes() for row, reply in pairs)
    done = subprocess.run([folder / "a.out"], input=data, check=True, capture_output=True)
    return [*map(float, done.stdout.split())]


def window_chain(*, regressor=False):
    rng = np.random.default_rng(0)
    chain = revealing_chain(signal_front(2, 8, 8, 4, rng), rng, exact=True)
    return checked_chain(Chain(chain.front, as_regressor(chain.model)) if regressor else chain, rng)


def test_core_json_and_core_v_give_a_values_offset():
    model = as_regressor(sum_model(), frac=2, offset=-7.5)
    verilog, described = exported(ParallelCore(model))
    value = {"name": "value", "lsb": 0, "bits": 10, "signed": True, "frac": 2, "offset": -7.5}
    assert (described["classes"], described["outputs"]) == ([], [value])
    assert "// m_axis_tdata[9:0]: value, signed, worth code * 2**-2 + -7.5\n" in verilog


@pytest.mark.parametrize("kind", [ParallelCore, SerialCore])
def test_limits_are_in_core_json_and_leave_core_v_as_it_is(kind):
    plain, checked = kind(sum_model()), kind(replace(sum_model(), unknown=LIMITS))
    assert core_verilog(checked) == core_verilog(plain)
    text = msgspec.json.encode(core_description(checked))
    described = json.loads(text)
    limits = described.pop("unknown")
    assert (limits["low"], limits["high"], limits["unless_alarm"]) == ([*LIMITS.low], [*LIMITS.high], False)
    assert described == json.loads(msgspec.json.encode(core_description(plain)))
    assert msgspec.json.decode(text, type=CoreDescription).unknown == LIMITS
    assert "unknown" not in core_header(plain).lower()


@needs("gcc")
@pytest.mark.parametrize("flags", COMPILERS)
def test_core_h_gives_the_value_in_the_labels_units(flags, tmp_path):
    core = ParallelCore(as_regressor(sum_model(), frac=5, offset=0.1))
    codes = random_codes(core.model, 50)
    outputs = core.model.predict(codes)
    values = ask_header(tmp_path, core, "gatemint_value(result)", codes, outputs, flags)
    assert values == (outputs[:, 0] / 32 + 0.1).tolist()
    assert "gatemint_class(" not in core_header(core)


@needs("gcc")
@pytest.mark.parametrize("flags", COMPILERS)
@pytest.mark.parametrize("task", ["classes", "value", "alarm"])
def test_core_h_finds_the_same_rows_unknown(task, flags, tmp_path):
    model = as_regressor(sum_model()) if task == "value" else sum_model()
    model = replace(model, unknown=replace(LIMITS, unless_alarm=task == "alarm"))
    edges = np.array([-0.1, 1e-7 + 1, 33.0, 0.0, 1e300, -1e300])
    tried = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    usual = np.array([[0.5, 3.0, 2.0, 50.0], [0.5, 3.0, 2.0, -50.0]])
    rows = np.array([np.where(np.arange(4) == n, x, row) for row in usual for n in range(4) for x in tried])
    outputs, missing = model.run(rows), np.where(np.eye(4, dtype=bool), np.nan, usual[0])
    codes = np.vstack([outputs.codes, np.repeat(model.run(usual[:1]).codes, 4, axis=0)])
    call, core = "gatemint_unknown(values, result)", ParallelCore(model)
    said = ask_header(tmp_path, core, call, np.vstack([rows, missing]), codes, flags)
    assert said == [*outputs.unknown.tolist(), 1, 1, 1, 1]
    assert 0 < outputs.unknown.sum() < len(rows)
    assert (LIMITS.fires(rows) & ~outputs.unknown).any() == (task == "alarm")


@needs("gcc")
@pytest.mark.parametrize("regressor", [False, True])
def test_core_h_reads_the_chips_unknown(regressor, tmp_path):
    chain = window_chain(regressor=regressor)
    core, codes = chain_core(chain), noise(chain.front, 30, np.random.default_rng(1))
    outputs = chain.read(chain.predict(codes))
    answer = (
        f"gatemint_unknown(result) ? -1e9 : {'gatemint_value(result)' if regressor else '(double)result[0]'}"
    )
    said = ask_header(tmp_path, core, answer, codes[:, 0], outputs.codes)
    assert said == np.where(outputs.unknown, -1e9, outputs.answers).tolist()
    assert set(outputs.unknown) == {False, True}
    described = core_description(core)
    assert (described.outputs[-1].name, described.unknown) == ("unknown", msgspec.UNSET)


REGRESSORS = {
    "network": lambda: ParallelCore(network_regressor()),
    "trees": lambda: ParallelCore(tree_regressor()),
    "serial": lambda: SerialCore(network_regressor()),
}


@needs_icarus
@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressors_core_v_runs_from_core_json_alone(name, tmp_path):
    core = REGRESSORS[name]()
    codes = random_codes(core.model, 30)
    events = simulate(tmp_path, *exported(core), codes, pause=30, reset_at=40)
    assert keeps_its_promise(events, core.model, codes)


def bench_passes(folder, core, built=None):
    files = ("core_tb.v", "in.hex", "out.hex")
    texts = (*testbench.bench_texts(core, None, files[1:], 0), core_verilog(built or core))
    for file, text in zip((*files, "core.v"), texts, strict=True):
        (folder / file).write_text(text)
    return run_bench(folder).returncode == 0


@needs_icarus
def test_the_bench_passes_a_regressor_and_fails_another(tmp_path, monkeypatch):
    monkeypatch.setattr(testbench, "_CLOCKS", 100)
    model = as_regressor(sum_model())
    assert bench_passes(tmp_path, ParallelCore(model))
    assert not bench_passes(tmp_path, ParallelCore(model), ParallelCore(as_regressor(sum_model(bias=1))))


@needs_icarus
def test_the_bench_passes_a_check_and_fails_a_looser_one(tmp_path, monkeypatch):
    monkeypatch.setattr(testbench, "_CLOCKS", 3000)
    chain = window_chain()
    looser = replace(chain.check, limits=tuple(replace(one, most=one.most + 4) for one in chain.check.limits))
    assert bench_passes(tmp_path, chain_core(chain))
    other = chain_core(Chain(chain.front, replace(chain.model, unknown=looser)))
    assert not bench_passes(tmp_path, chain_core(chain), other)
