# amaranth: UnusedElaboratable=no
"""The pixel front end and the settling core behind it, against their reference."""

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.fpga.boards import BOARDS
from gatemint.fpga.fitting.choose_core import choose_core
from gatemint.fpga.fitting.cores import make_core
from gatemint.fpga.fitting.size import smallest_core_cells
from gatemint.hdl.export.description import core_description
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.front.core import ChainCore
from gatemint.hdl.front.cost import front_cost
from gatemint.hdl.front.settling import SettlingCore
from gatemint.quantize.circuit.cells import LOGIC, Kind, nets_of
from gatemint.quantize.circuit.cost import budget_cells
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.sim.proof.prover import prove
from gatemint.sim.vectors import worst_samples
from gatemint.spec.chain import Chain
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.base import Region
from gatemint.spec.front.pixels import PixelFront
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Lookup, Relu, Requantize
from msgspec.structs import replace
from support.cases import seeds, slow
from support.chains import noise, pixel_front, pixel_graph, revealing_chain
from support.flow_tools import ROOT
from support.logic_models import odd_logic, tree_ensemble
from support.streams import FAULTS, check_chain, stream, transfers_of

FORMS = {"settling": ("parallel", None), "pipeline": ("parallel", 2), "serial": ("serial", None)}


def blocks(front, count, rng):
    """Frames in which neighbouring pixels, and neighbouring blocks, have nothing in common."""
    return rng.integers(256, size=(count, front.samples, 1))


def test_a_feature_is_the_mean_of_a_whole_block_rounded_down():
    frame = np.random.default_rng(0).integers(256, size=(11, 15))
    front = pixel_front(15, 11, (1, 2, 13, 9), 4)
    means = [frame[y : y + 4, x : x + 4].sum() // 16 for y in (2, 6) for x in (1, 5, 9)]
    assert front.names == ("r0c0", "r0c1", "r0c2", "r1c0", "r1c1", "r1c2")
    assert front.extract(frame[None].astype(np.uint8)).tolist() == [means]
    assert front.keeping([4, 1]).extract(frame.reshape(1, -1, 1)).tolist() == [[means[4], means[1]]]


@pytest.mark.parametrize(
    ("block", "features", "message"),
    [(3, (), "power of two"), (0, (), "power of two"), (8, (), "1 x 1 blocks"), (4, (4,), "from 0 to 3")],
)
def test_a_grid_that_the_hardware_cannot_follow_is_refused(block, features, message):
    with pytest.raises(InputError, match=message):
        PixelFront(8, 8, Region(0, 0, 8, 8), block, features)


@pytest.mark.parametrize("seed", seeds(6, 18))
def test_any_region_block_and_formats(seed):
    rng, block = np.random.default_rng(seed), 1 << seed % 3
    size = [int(rng.integers(least * block, 3 * block + 2)) for least in (2, 1)]
    x, y, right, below = rng.integers(3, size=4).tolist() if seed % 2 else (0, 0, 0, 0)
    front = pixel_front(x + size[0] + right, y + size[1] + below, (x, y, *size), block)
    chain = revealing_chain(front, rng, exact=seed % 4 == 0)
    core = make_core(chain, *[*FORMS.values()][seed // 2 % 3])
    for codes, pause in (noise(front, 3, rng), 0), (blocks(front, 2, rng), 0.3):
        check_chain(core, codes, pause)


@pytest.mark.parametrize("block", [1, 2, 4])
def test_a_region_only_two_blocks_wide_keeps_up_and_wraps_no_sum(block):
    rng, side = np.random.default_rng(block), 2 * block
    chain = revealing_chain(pixel_front(side, side, (0, 0, side, side), block), rng, exact=True)
    white = np.full((1, chain.samples, 1), 255)
    check_chain(make_core(chain, "parallel"), np.concatenate([blocks(chain.front, 2, rng), white]))


@pytest.mark.parametrize("form", ["settling", slow("serial")])
@pytest.mark.parametrize(("region", "block"), [((0, 0, 8, 12), 4), ((2, 0, 3, 2), 1)])
def test_a_short_long_or_cut_frame_gives_no_verdict_and_costs_no_other(form, region, block):
    rng = np.random.default_rng(3)
    chain = revealing_chain(pixel_front(8, 12, region, block), rng, exact=True)
    codes = blocks(chain.front, len(FAULTS) + 1, rng)
    good, bad = transfers_of(chain, codes), transfers_of(chain, blocks(chain.front, len(FAULTS), rng))
    transfers = bad[0][20:] + good[0]
    for spoil, frame, following in zip(FAULTS.values(), bad, good[1:], strict=True):
        transfers += spoil(frame) + following
    _, results = stream(make_core(chain, *FORMS[form]), transfers)
    assert [codes for _, codes in results] == chain.predict(codes).tolist()


def behind_pixels(model):
    """The model with a pixel for each input, whose codes cover the input's whole range."""
    front = pixel_front(len(model.inputs), 2, (0, 1, len(model.inputs), 1), 1)
    inputs = tuple(
        InputFormat(name, field.bits, field.signed, 128.0 * field.signed, field.bits - 8)
        for name, field in zip(front.names, model.inputs, strict=True)
    )
    return Chain(front, replace(model, inputs=inputs))


def network(rng):
    inputs = tuple(InputFormat(f"x{n}", 3 + n, n % 2 == 0, 0.0, 0) for n in range(3))
    first, last = (
        Dense.of(rng.integers(-7, 8, shape), rng.integers(-9, 9, shape[0])) for shape in ((4, 3), (1, 4))
    )
    readout = Readout("probability", 4, (Requantize((3,)), Lookup(-8, tuple(range(16)))))
    return FixedModel(inputs, ("no", "yes"), (first, Relu(), Requantize((1,) * 4), last), readout)


CHAINS = {
    "graph": lambda rng: pixel_graph(pixel_front(5, 4, (0, 0, 5, 4), 1), rng, read=0.7),
    "two bits": lambda rng: pixel_graph(pixel_front(6, 4, (0, 0, 6, 4), 2), rng, tables=20, bits=2),
    "network": lambda rng: behind_pixels(network(rng)),
    "trees": lambda rng: behind_pixels(tree_ensemble(0, trees=6)),
    "odd tables": lambda rng: behind_pixels(odd_logic(4)),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_settling_core_gives_the_reference_and_is_proved(name):
    rng = np.random.default_rng(0)
    chain = CHAINS[name](rng)
    core, codes = make_core(chain, "parallel"), blocks(chain.front, 12, rng)
    assert isinstance(core.classifier, SettlingCore) and len(np.unique(chain.predict(codes), axis=0)) > 1
    check_chain(core, codes)
    proof = prove(core_verilog(core), chain, core_description(core))
    assert proof.proved, proof.reason
    assert f"has stood on the input for {core.settling_cycles} clocks" in proof.claims[0]


def test_a_clock_less_to_settle_gives_wrong_verdicts_and_no_proof():
    rng = np.random.default_rng(0)
    chain = CHAINS["graph"](rng)
    classifier, codes = SettlingCore(chain.model), blocks(chain.front, 30, rng)
    classifier.settling_cycles -= 1
    core = ChainCore(chain, classifier)
    assert not np.array_equal(AmaranthEngine(core).run(codes), chain.predict(codes))
    proof = prove(core_verilog(core), chain, core_description(core))
    assert not proof.proved and "depends on more than the fields of its own sample" in proof.reason


def test_a_settling_graph_has_one_table_in_a_clock_and_the_size_of_one_stage():
    chain = pixel_graph(
        pixel_front(12, 12, (0, 0, 12, 12), 1), np.random.default_rng(0), tables=200, read=0.5
    )
    size = smallest_core_cells(chain)
    assert size == front_cost(chain.built).logic_cells + budget_cells(chain.model, 1)
    choice = choose_core(chain, BOARDS["icebreaker"], max_cells=size)
    cells = choice.core.classifier.circuit.cells
    made = nets_of([cell.result for cell in cells if cell.kind in LOGIC])
    assert choice.logic_cells == size and "which settles in" in choice.reason
    assert all(cell.kind is Kind.REGISTER for cell in cells if cell.reads & made)


@pytest.mark.parametrize("fault", ["rounds up", "loses a unit", "wraps"])
def test_the_worst_cases_show_a_faulty_sum_through_features_of_one_bit(fault):
    rng = np.random.default_rng(0)
    chain = pixel_graph(pixel_front(16, 16, (0, 0, 16, 16), 4), rng)
    frames = np.concatenate([*worst_samples(chain, rng)]).astype(np.int64)
    sums = frames.reshape(-1, 4, 4, 4, 4).sum(axis=(2, 4)).reshape(len(frames), -1)
    faulty = {"rounds up": sums + 1, "loses a unit": sums - 1, "wraps": sums % 2048}[fault]
    assert np.array_equal(chain.model.run(sums // 16).labels, chain.predict(frames)[:, 0])
    assert not np.array_equal(chain.model.run(faulty // 16).labels, chain.predict(frames)[:, 0])


def test_a_classifier_that_reads_no_pixel_still_answers_each_frame():
    front = pixel_front(4, 3, (0, 0, 4, 3), 2)
    inputs = tuple(InputFormat(name, 0, False, 0.0, 0) for name in front.names)
    chain = Chain(front, FixedModel(inputs, ("no", "yes"), (Dense.of(np.zeros((1, 2)), np.ones(1)),)))
    check_chain(make_core(chain, "parallel"), blocks(front, 2, np.random.default_rng(0)))


MEASURED = {
    "every pixel": (pixel_front(30, 26, (0, 0, 30, 26), 1), 0.5, 1),
    "small blocks": (pixel_front(40, 40, (3, 2, 32, 32), 2), 0.4, 2),
    "large blocks": (pixel_front(324, 244, (0, 0, 324, 244), 16), 0.5, 1),
}


@pytest.mark.acceptance
@pytest.mark.parametrize("name", MEASURED)
def test_the_stated_size_covers_the_count_of_nextpnr_and_a_up5k_runs_at_48_mhz(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    harness, (front, read, bits) = pytest.importorskip("size_harness"), MEASURED[name]
    chain = pixel_graph(front, np.random.default_rng(0), tables=400, read=read, bits=bits)
    verilog, stated = core_verilog(make_core(chain, "parallel"), "top"), smallest_core_cells(chain)
    size = harness.measure({"core.v": verilog}, seeds=(1,), chip="--up5k --package sg48 --freq 48")
    assert 0.88 * stated <= size.cells <= stated and size.mhz >= 48
    assert size.rams <= front_cost(chain.built).block_rams
