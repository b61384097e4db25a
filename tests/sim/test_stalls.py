# amaranth: UnusedElaboratable=no
"""A core that mishandles back-pressure fails `compare` in every engine, and fails its test bench."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.front.core import ChainCore
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.burst import BurstCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.sim import testbench
from gatemint.sim.compare import compare
from gatemint.sim.engines.compiled import CompiledEngine, NetlistEngine
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.sim.stalls import alternating, plan_trial
from support.cases import slow_but
from support.chains import image_front, noise, revealing_chain, signal_front
from support.flow_tools import needs
from support.handshakes import FAULTS, rewired
from support.icarus import needs_icarus, run_bench
from support.models import random_model
from support.raw_samples import raw_samples_of

MODEL = random_model(2, readout="probability")
# A frame and a window each take longer than any of the spare clocks that a stall or a wait is given.
IMAGES = revealing_chain(
    image_front(20, 16, (0, 0, 20, 16), (20, 16), 1, 3, rng := np.random.default_rng(0)), rng, exact=True
)
RECORDINGS = revealing_chain(signal_front(1, 8, 32, 3, rng), rng, exact=True)
CORES = {
    "parallel": lambda: ParallelCore(MODEL, stages=3),
    "serial": lambda: SerialCore(MODEL),
    "images": lambda: ChainCore(IMAGES, ParallelCore(IMAGES.model, stages=1)),
    "recordings": lambda: ChainCore(RECORDINGS, BurstCore(RECORDINGS.model)),
}
CASES = list(product(CORES, [None, *FAULTS]))
"""None is the control: a core with a register on its output, which must pass."""
SAID = {
    "tied high": "before the result was taken",
    "overwritten": "changed m_axis_tdata",
    "waits for ready": "stopped answering",
}


def one_input(core):
    """The least that a user can give: one row or one file."""
    if core.reference is MODEL:
        return np.zeros((1, len(MODEL.inputs)))
    return raw_samples_of(core.reference, noise(core.reference.front, 1, np.random.default_rng(0)))


def check_verdict(engine, core, fault):
    found = compare(engine, core, one_input(core), vectors=0)
    assert found.examples == () and found.coverage == 1
    if fault is None:
        assert (found.mismatches, found.fault) == (0, None)
    else:
        assert found.mismatches == 1
        assert "m_axis_tready is held low" in found.fault and SAID.get(fault, "") in found.fault
    return found.fault


@pytest.mark.parametrize(("kind", "fault"), CASES)
def test_in_amaranths_simulator(kind, fault):
    check_verdict(AmaranthEngine(rewired(CORES[kind], fault)), CORES[kind](), fault)


@needs("g++")
@pytest.mark.parametrize(
    ("engine", "kind", "fault"),
    slow_but(
        [(CompiledEngine, "images", "overwritten"), (NetlistEngine, "parallel", "not held off")],
        [
            *((CompiledEngine, *case) for case in CASES),
            *((NetlistEngine, *case) for case in product(CORES, [None, "tied high", "not held off"])),
        ],
    ),
)
def test_the_native_engines_find_the_same_fault_at_the_same_result(engine, kind, fault):
    core, faulty = CORES[kind](), partial(rewired, CORES[kind], fault)
    native = check_verdict(engine(core.reference, core_verilog(faulty())), core, fault)
    assert native == check_verdict(AmaranthEngine(faulty()), core, fault)


@needs_icarus
@pytest.mark.parametrize(
    ("kind", "fault"),
    slow_but([*product(CORES, ["not held off"]), ("images", None), ("images", "overwritten")], CASES),
)
def test_in_the_test_bench(kind, fault, tmp_path, monkeypatch):
    monkeypatch.setattr(testbench, "_CLOCKS", 100)  # as few vectors as a large frame gets
    core, files = CORES[kind](), ("core_tb.v", "in.hex", "out.hex")
    texts = testbench.bench_texts(core, None, files[1:], 0)
    for file, text in zip(
        (*files, "core.v"), (*texts, core_verilog(rewired(CORES[kind], fault))), strict=True
    ):
        (tmp_path / file).write_text(text)
    done = run_bench(tmp_path)
    assert (done.returncode != 0, "FAIL" in done.stdout, "PASS" not in done.stdout) == (bool(fault),) * 3


@pytest.mark.parametrize("kind", CORES)
def test_a_trial_has_a_long_stall_or_two_and_no_more(kind):
    core, rng = CORES[kind](), np.random.default_rng(0)
    vectors = np.zeros((1, 3), dtype=int) if core.reference is MODEL else noise(core.reference.front, 1, rng)
    trial = plan_trial(core, vectors, core.reference.predict(vectors), rng)
    assert 1 <= (trial.stalls > 2 * core.interval_cycles + core.latency_cycles).sum() <= 2
    assert trial.stalls.sum() + trial.gaps.sum() + len(trial.stalls) * core.interval_cycles < 6000


def test_neighbours_in_a_trial_differ_even_if_one_label_is_rare():
    labels = np.array([0] * 50 + [2, 1, 0, 2])
    assert labels[alternating(labels, 20)].tolist() == [0, 1, 2, 0, 2]
    assert alternating(labels[:50], 3).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "engine", ["amaranth", pytest.param("compiled", marks=[needs("g++"), pytest.mark.acceptance])]
)
def test_the_waveform_shows_the_stalls_only_if_they_fail(engine, tmp_path):
    def waveform(fault, run):
        faulty, path = rewired(CORES["parallel"], fault), tmp_path / "wave.vcd"
        if engine == "amaranth":
            run(AmaranthEngine(faulty, vcd=path))
        else:
            run(CompiledEngine(MODEL, core_verilog(faulty), vcd=path))
        return sum(line.startswith("#") for line in path.read_text().splitlines())

    def whole(simulator):
        compare(simulator, core, one_input(core), vectors=0)

    core = CORES["parallel"]()
    assert waveform(None, whole) < 2 * 64 < waveform("not held off", whole)  # two edges for each clock
