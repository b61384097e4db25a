# amaranth: UnusedElaboratable=no
"""A sound core as it is handed over: core.json, core.v and the test bench."""

import numpy as np
import pytest
from gatemint.features.sounds.samples import array_samples
from gatemint.hdl.export.description import core_description
from gatemint.hdl.export.templates import core_header
from gatemint.sim import testbench
from gatemint.sim.proof.prover import prove
from gatemint.sim.testbench import bench_texts
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.bank.resonators import ResonatorFront, band_near
from support.chains import chain_core
from support.icarus import exported, needs_icarus, run_bench
from support.listening import chirps, loudest_feature_chain, play, small_sound_front

CHAIN = loudest_feature_chain(small_sound_front())
FILES = ("core_tb.v", "in.hex", "out.hex")


@pytest.fixture(scope="module")
def handed_over():
    return exported(chain_core(CHAIN, "serial"))


def test_core_json_says_how_to_feed_the_core(handed_over):
    _, described = handed_over
    assert list(described["front"].items()) == [
        ("kind", "sound"),
        ("sample_rate", 15625),
        ("window", 1024),
        ("trigger", "onset"),
        ("lead", 256),
    ]
    assert described["inputs"] == [
        {"name": "sound", "bits": 16, "signed": True, "offset": 0.0, "frac": 15, "lsb": 0}
    ]


def test_a_filter_bank_for_vibration_takes_a_signal():
    channel = InputFormat("x", 10, True, 0.0, 0)
    front = ResonatorFront((channel,), 64, tuple(map(band_near, (0.05, 0.1, 0.3))), 1, False, ())
    core = chain_core(loudest_feature_chain(front.with_every_feature()))
    assert exported(core)[1]["front"] == {"kind": "signal", "window": 64, "sample_rate": None, "unit": None}
    assert "NO_EVENT" not in core_header(core)


@needs_icarus
def test_a_stranger_with_icarus_gets_the_answers_of_predict(handed_over, tmp_path):
    verilog, described = handed_over
    sound = chirps(np.random.default_rng(0), (0.3, 0.03), gap=600)
    raw = array_samples(CHAIN.front, "chirps", sound)
    wanted = CHAIN.model.run(raw.table.values).codes
    results = play(tmp_path, verilog, described, sound)
    assert len({*wanted[:, 0]}) == len(wanted) == 2
    assert [one.start for one in results] == raw.origins.start.tolist()
    assert [one.codes for one in results] == wanted.tolist()
    assert {one.latency for one in results} == {described["latency_cycles"]}


def test_the_classifier_behind_a_sound_is_proved(handed_over):
    assert prove(handed_over[0], CHAIN, core_description(chain_core(CHAIN, "serial"))).proved


def bench(folder, core, verilog):
    for name, text in zip(FILES, bench_texts(core, None, FILES[1:], 0), strict=True):
        (folder / name).write_text(text)
    (folder / "core.v").write_text(verilog)
    return run_bench(folder)


@needs_icarus
def test_the_bench_keeps_to_its_clocks_and_tells_a_right_core_from_a_wrong_one(
    handed_over, tmp_path, monkeypatch
):
    core = chain_core(CHAIN, "serial")
    monkeypatch.setattr(testbench, "_MOST_BANK_CLOCKS", 4 * core.interval_cycles)
    done = bench(tmp_path, core, handed_over[0])
    assert done.returncode == 0 and "PASS: all 2 results" in done.stdout
    assert len({*(tmp_path / FILES[2]).read_text().split()}) == 2
    other = loudest_feature_chain(small_sound_front(centres=(0.035, 0.3)))
    assert "FAIL: result 1 is" in bench(tmp_path, core, exported(chain_core(other, "serial"))[0]).stdout
