# amaranth: UnusedElaboratable=no
import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.fpga.boards import find_board
from gatemint.fpga.fitting.plans import estimate
from gatemint.fpga.toolchain.build import build_bitstream
from gatemint.hdl.serial.core import SerialCore
from gatemint.hdl.serial.cost import estimate_serial
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.sim.vectors import corner_codes
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Lookup
from support.cases import seeds
from support.models import random_codes, random_model
from support.odd_models import any_model, kernel_model, odd_network

LARGE = {
    "digits": lambda: random_model(0, features=64, hidden=(32,), classes=10, input_bits=8, weight_bits=12),
    "jet": lambda: random_model(0, features=16, hidden=(64, 32, 32), classes=5, input_bits=10, weight_bits=5),
    "kernel": lambda: kernel_model(0, centres=64, input_bits=10, weight_bits=16),
}


def assert_exact(model, codes):
    assert AmaranthEngine(SerialCore(model)).run(codes).tolist() == model.predict(codes).tolist()


def linear(weights, bits=6, readout=Readout("score", 0)):  # noqa: B008
    inputs = tuple(InputFormat(f"x{n}", bits, True, 0.0, 0) for n in range(len(weights)))
    return FixedModel(inputs, ("a", "b"), (Dense((tuple(weights),), (0,)),), readout)


@pytest.mark.parametrize("seed", seeds(8, 25))
@pytest.mark.parametrize("make", [odd_network, any_model])
def test_any_model_is_bit_exact(make, seed):
    model = make(seed)
    assert_exact(
        model, np.vstack([corner_codes(model, np.random.default_rng(0))[:6], random_codes(model, 6)])
    )


def test_a_kernel_model_is_bit_exact():
    model = kernel_model(1)
    assert_exact(model, random_codes(model, 40))


def test_sums_of_64_bits_are_exact():
    model = linear([2**30 - 1, -(2**30), 2**29 + 1], bits=32)
    assert model.outputs[1].bits == 64
    assert_exact(model, corner_codes(model, np.random.default_rng(0)))


def test_every_table_address_and_both_clamps():
    table = Lookup(-9, tuple(range(50, -13, -3)))
    assert_exact(linear([1], readout=Readout("score", 0, (table,))), np.arange(-32, 32)[:, None])


def test_a_tie_goes_to_the_first_class():
    inputs = tuple(InputFormat(f"x{n}", 1, False, 0.0, 0) for n in range(4))
    model = FixedModel(inputs, tuple("abcd"), (Dense.of(np.eye(4), np.zeros(4)),))
    assert_exact(model, corner_codes(model, np.random.default_rng(0)))


def test_an_index_is_not_taken_for_a_score():
    model = FixedModel(
        (InputFormat("x", 1, False, 0.0, 0),), ("a", "b"), (Dense(((1,),), (0,)),), decision="index"
    )
    with pytest.raises(InputError, match="ends in an index"):
        SerialCore(model)


def test_zero_weights_take_no_clocks():
    weights = [7, -3, 5, 1] * 50
    sparse = linear([weight * (n % 5 == 0) for n, weight in enumerate(weights)])
    assert SerialCore(linear(weights)).interval_cycles - SerialCore(sparse).interval_cycles == 160
    assert_exact(sparse, random_codes(sparse, 3))


@pytest.mark.parametrize("name", LARGE)
def test_large_models_are_bit_exact(name):
    model = LARGE[name]()
    assert_exact(model, random_codes(model, 2))
    assert estimate_serial(model).stages == SerialCore(model).latency_cycles


@pytest.mark.acceptance
@pytest.mark.parametrize(
    ("name", "board"),
    [*((name, "icebreaker") for name in LARGE), ("kernel", "ulx3s"), ("kernel", "tangnano9k")],
)
def test_large_models_fit_and_meet_timing(name, board):
    model = LARGE[name]()
    info = build_bitstream(SerialCore(model), find_board(board)).info
    assert info.fmax_mhz * 1e6 >= info.clock_hz
    needs = estimate(model, find_board(board), "serial").needs
    assert needs.logic_cells == pytest.approx(info.logic_cells, rel=0.12 if board == "icebreaker" else 0.3)
    assert info.block_rams <= needs.block_rams + 2
