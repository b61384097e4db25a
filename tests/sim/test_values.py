# amaranth: UnusedElaboratable=no
"""A regressor's vectors, and `compare` with them."""

from itertools import product

import numpy as np
import pytest
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.sim.compare import compare
from gatemint.sim.engines.engine import FixedEngine
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.sim.testbench import bench_codes
from gatemint.sim.vectors import corner_codes, uniform_codes
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Relu
from gatemint.train.model import DenseLayer, FloatModel
from support.value_models import network_regressor, tree_regressor

INPUTS = (InputFormat("a", 6, True, 0.0, 2), InputFormat("b", 6, True, 0.0, 2))
# The float model is 2a - b + 10, and the inputs step by a quarter.
FLOAT = FloatModel(("a", "b"), (), (DenseLayer(np.array([[2.0, -1.0]]), np.full(1, 10.0)),), "value")
FIXED = FixedModel(INPUTS, (), (Dense(((2, -1),), (0,)),), Readout("value", 2, (), 10.0), "value")
# -|a - 7| - |b + 12|, whose one greatest value is at no corner.
PEAK = FixedModel(
    INPUTS,
    (),
    (Dense(((1, 0), (-1, 0), (0, 1), (0, -1)), (-7, 7, 12, -12)), Relu(), Dense(((-1,) * 4,), (0,))),
    Readout("value", 0, (), 0.0),
    "value",
)
ROWS = np.array([[1.0, 0.5], [-0.1, 0.1], [-2.0, 1.0]])


@pytest.mark.parametrize("kind", [ParallelCore, SerialCore])
def test_float_fixed_and_hardware_values_side_by_side(kind):
    core = kind(FIXED)
    result = compare(AmaranthEngine(core), core, ROWS, float_model=FLOAT, vectors=20)
    assert (result.mismatches, result.flips, result.float_labels, len(result.differing)) == (0, 0, None, 0)
    assert core.reference.read(result.hardware).answers.tolist() == [11.5, 10.0, 5.0]
    assert result.max_error == pytest.approx(0.3)


def test_compare_finds_a_fault_at_the_greatest_value_alone():
    class Clipped(FixedEngine):
        def run(self, codes, progress):
            return np.minimum(super().run(codes), -1)

    assert PEAK.predict(corner_codes(PEAK, np.random.default_rng(0))).max() < -1
    result = compare(Clipped(PEAK), ParallelCore(PEAK), ROWS, vectors=0)
    assert [(one.codes, one.expected, one.actual) for one in result.examples] == [((7, -12), (0,), (-1,))]


@pytest.mark.parametrize("model", [PEAK, network_regressor(input_bits=4)], ids=["peak", "network"])
def test_a_bench_reaches_the_least_and_the_greatest_value(model):
    every = model.predict([*product(*(range(one.range.low, one.range.high + 1) for one in model.inputs))])
    values = model.predict(bench_codes(model, 6, np.random.default_rng(0)))
    assert (values.min(), values.max()) == (every.min(), every.max())


def test_a_bench_of_trees_has_every_value_that_many_more_random_codes_give():
    model, rng = tree_regressor(), np.random.default_rng(0)
    common = np.unique(model.predict(uniform_codes(model, 5000, rng)))
    assert len(common) > 5 and np.isin(common, model.predict(bench_codes(model, 600, rng))).all()


def test_a_waveform_gives_the_value_in_the_labels_units(tmp_path):
    AmaranthEngine(ParallelCore(FIXED), vcd=tmp_path / "wave.vcd").run(FIXED.encode(ROWS)[0])
    assert "\nr11.5 outputs0r\n" in (tmp_path / "wave.vcd").read_text()
