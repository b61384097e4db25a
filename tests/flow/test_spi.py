# amaranth: UnusedElaboratable=no
"""The C driver in core.h, against simulated boards that were built with --link spi."""

import numpy as np
import pytest
from gatemint import flow
from gatemint.common.progress import silent
from gatemint.flow.store.contents import Run
from gatemint.hdl.export.templates import core_header
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.ports.link import SpiLink
from gatemint.hdl.serial.core import SerialCore
from gatemint.sim.board.bridges import SpiPort
from gatemint.sim.board.pins import compile_gateware
from gatemint.sim.board.unpacking import unpack_bitstream
from gatemint.spec.chain import pack_transfers
from gatemint.spec.unknown import Limits
from msgspec.structs import replace
from support.chains import chain_core, image_front, noise, revealing_chain, signal_front
from support.cores import SumCore, sum_model
from support.flow_tools import gatemint, needs
from support.models import random_codes, random_model
from support.spi_host import NO_ANSWER, OK, OTHER_MODEL, Host
from support.uno import UNO_FLASH, UNO_RAM, build_for_uno, needs_uno
from support.value_models import as_regressor

pytestmark = needs("gcc", "g++")

MODEL = sum_model()


def simulated(core):
    return SpiPort(compile_gateware(SpiLink(core)), clock_hz=12e6)


def check(host, reference, codes):
    for words, expected in zip(pack_transfers(reference, codes), reference.predict(codes), strict=True):
        assert host.ask(words, len(expected)) == (OK, expected.tolist())


def damage(port, bits, rng):
    """Flip bits on either wire, cut the transfer short, or add a clock."""
    kind, at = rng.integers(4), rng.integers(len(bits))
    noise = (rng.random(len(bits)) < rng.choice([0, 0.1])) | (np.arange(len(bits)) == at)
    if kind == 0:
        return port.exchange(bits ^ noise)
    if kind == 1:
        return port.exchange(bits) ^ noise
    if kind == 2:
        return np.pad(port.exchange(bits[:at]), (0, len(bits) - at), constant_values=1)
    return np.delete(port.exchange(np.insert(bits, at, bits[at])), at)


@pytest.mark.acceptance
@needs("icebox_vlog")
def test_the_driver_gets_right_answers_from_the_bitstream_through_200_faults(exported, tmp_path):
    assert "cs 43" in gatemint("build", exported, "--link", "spi", "--pin", "cs=pmod_1:1").err
    run = Run.open(exported)
    bench = unpack_bitstream(run.folder.read("bitstream.bin"), run.require_build(), silent)
    (port := SpiPort(bench, clock_hz=12e6, bit_clocks=6)).wait(600)
    check_through_faults(
        Host(tmp_path, (exported / "core.h").read_text(), port.exchange), port, run.fixed_model
    )


def test_the_driver_gets_right_answers_from_the_gateware_through_200_faults(tmp_path):
    port = simulated(ParallelCore(MODEL))
    check_through_faults(Host(tmp_path, core_header(ParallelCore(MODEL)), port.exchange), port, MODEL)


def check_through_faults(host, port, model):
    rng, faults = np.random.default_rng(0), []
    assert host.start() == OK
    check(host, model, random_codes(model, 30))

    def faulty(bits):
        faults.append(rng.random() < 0.2)
        return damage(port, bits, rng) if faults[-1] else port.exchange(bits)

    host.exchange, statuses, codes = faulty, [], random_codes(model, 1000)
    for words, expected in zip(pack_transfers(model, codes), model.predict(codes), strict=True):
        before = host.transfers
        status, result = host.ask(words, len(expected))
        assert status == NO_ANSWER or (status, result) == (OK, expected.tolist())
        assert host.transfers - before < 100
        statuses.append(status)
        if sum(faults) >= 200:
            break
    assert sum(faults) >= 200 and statuses.count(OK) > 0.8 * len(statuses)
    host.exchange = port.exchange
    check(host, model, codes[:3])


def test_the_driver_refuses_another_model_and_gives_up_on_silence(tmp_path):
    port, other = simulated(ParallelCore(MODEL)), random_model(3, readout="probability")
    host = Host(tmp_path, core_header(ParallelCore(other)), port.exchange)
    words = pack_transfers(other, random_codes(other, 1))
    assert host.start() == host.ask(words, 2)[0] == OTHER_MODEL
    for host.exchange in (np.ones_like, np.zeros_like, np.copy):
        assert host.start() == host.ask(words, 2)[0] == NO_ANSWER


def test_the_arduino_sketch_names_the_class(tmp_path):
    core, codes = ParallelCore(MODEL), random_codes(MODEL, 20)
    host = Host(tmp_path, core_header(core), simulated(core).exchange, sketch=True)
    host.start()
    rows = np.column_stack(
        [field.decode(column) for field, column in zip(MODEL.inputs, codes.T, strict=True)]
    )
    said = [host.type(" ".join(map(repr, row))) for row in rows.tolist()]
    assert said == [MODEL.classes[label] for label in MODEL.predict(codes)[:, 0]]
    assert len(set(said)) == 2
    assert "each feature" in host.type("1")
    assert "not a number" in host.type("nan " * len(MODEL.inputs))
    first, second = (" ".join(map(repr, row)) for row in rows[:2].tolist())
    assert host.type(f" {first}\textra\r\n{second}\n") == said[0] + said[1]
    for bad in ("1 2 3 4x", "1 2 x 4 5", "1 2 3 " + "4" * 41):
        assert host.type(f"{bad}\n{first}") == "Give a number for each feature." + said[0]


@pytest.mark.parametrize(("model", "answer"), [(MODEL, "c0"), (as_regressor(MODEL, frac=4), "20.00")])
def test_the_arduino_sketch_gives_no_answer_for_unknown_input(tmp_path, model, answer):
    core = ParallelCore(replace(model, unknown=Limits((-9.0,) * 4, (9.0,) * 4)))
    host = Host(tmp_path, core_header(core), simulated(core).exchange, sketch=True)
    host.start()
    assert [host.type(line) for line in ("9 -9 -1 -3", "9.1 -9 -1 -3")] == [answer, "unknown"]


@needs_uno
@pytest.mark.parametrize(
    ("features", "classes", "limits"), [(60, 2, False), (200, 10, False), (200, 10, True), (200, 0, True)]
)
def test_the_arduino_sketch_fits_an_uno_with_room_for_its_stack(tmp_path, features, classes, limits):
    model = sum_model(features=features, classes=classes or 2)
    model = model if classes else as_regressor(model)
    if limits:
        model = replace(model, unknown=Limits((-1.5,) * features, (2.5,) * features))
    named = (replace(field, name=f"spectral energy of band {field.name}") for field in model.inputs)
    sizes = build_for_uno(tmp_path, core_header(SumCore(replace(model, inputs=tuple(named)))))
    assert 4 * features < sizes.data  # so the linker has kept the values
    assert sizes.data + sizes.stack <= UNO_RAM
    assert sizes.flash <= UNO_FLASH


@pytest.mark.acceptance
@pytest.mark.parametrize("kind", ["serial", "image", "signal"])
def test_the_driver_serves_slow_cores_and_front_ends(tmp_path, kind):
    rng = np.random.default_rng(0)
    if kind == "serial":
        core = SerialCore(random_model(1, features=16, hidden=(30,), classes=10))
        codes = random_codes(core.model, 5)
    else:
        front = (
            image_front(16, 8, (0, 0, 16, 8), (8, 8), 2, 5, rng)
            if kind == "image"
            else signal_front(3, 11, 32, 5, rng)
        )
        core, codes = chain_core(revealing_chain(front, rng), "serial"), noise(front, 4, rng)
    host = Host(tmp_path, core_header(core), simulated(core).exchange)
    assert host.start() == OK
    check(host, core.reference, codes)


@pytest.mark.acceptance
def test_the_virtual_board_speaks_spi(exported):
    with flow.emulate(exported, link="spi") as port:
        answers = flow.predict(exported, engine="board", port=port)
    assert np.array_equal(answers.outputs["probability"], flow.predict(exported).outputs["probability"])
