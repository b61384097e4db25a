# amaranth: UnusedElaboratable=no
import msgspec
import numpy as np
import pytest
from gatemint.common.errors import CheckError, InputError
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.sim.compare import compare
from gatemint.sim.engines.engine import StoppedError
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.sim.vectors import MAX_CORNERS, corner_codes, random_codes, vector_budget
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel, Readout
from gatemint.spec.ops import Dense, Lookup, Threshold
from gatemint.train.model import DenseLayer, FloatModel
from gatemint.train.tasks.losses import sigmoid
from support.models import random_model
from support.odd_models import kernel_model

# The float model is 2a - b; the inputs step by a quarter, and so does the table.
FLOAT = FloatModel(("a", "b"), ("no", "yes"), (DenseLayer(np.array([[2.0, -1.0]]), np.zeros(1)),), "sigmoid")
TABLE = Lookup(-16, tuple(np.rint(256 * sigmoid(np.arange(-16, 16) / 4)).astype(int).tolist()))
FIXED = FixedModel(
    (InputFormat("a", 6, True, 0.0, 2), InputFormat("b", 6, True, 0.0, 2)),
    FLOAT.classes,
    (Dense(((2, -1),), (0,)),),
    Readout("probability", 8, (TABLE,)),
)
ROWS = np.array([[1.0, 0.5], [-0.1, 0.1], [-2.0, 1.0], [100.0, 0.0]])


class Reference:
    """As fast as NumPy, under the budget of a slow engine."""

    name = "amaranth"

    def __init__(self, model, drop=0):
        self.model, self.drop = model, drop

    def run(self, codes, progress):
        return self.model.predict(codes)[self.drop :]


def test_float_fixed_and_hardware_side_by_side():
    core = ParallelCore(FIXED)
    result = compare(AmaranthEngine(core), core, ROWS, float_model=FLOAT, vectors=50)
    assert (result.engine, result.vectors, result.mismatches, result.examples) == (
        "amaranth",
        4 + 4 + 50,
        0,
        (),
    )
    assert result.hardware.tolist() == result.fixed.tolist() == [[1, 209], [1, 128], [0, 5], [1, 250]]
    assert result.float_labels.tolist() == [1, 0, 0, 1]
    assert (result.flips, result.differing.tolist(), result.clamped, result.coverage) == (1, [1], 1, 1.0)
    assert result.max_error == pytest.approx(0.5 - 1 / (1 + np.exp(0.3)))


@pytest.mark.parametrize("kind", [ParallelCore, SerialCore])
def test_a_circuit_broken_on_purpose_fails(kind):
    entries = list(TABLE.entries)
    entries[16 + 6] ^= 1
    broken = msgspec.structs.replace(FIXED, readout=Readout("probability", 8, (Lookup(-16, tuple(entries)),)))
    result = compare(AmaranthEngine(kind(broken)), kind(FIXED), ROWS, vectors=200)
    assert result.mismatches > 1
    assert result.differing.tolist() == [0]
    first, *others = result.examples
    assert (first.row, first.codes, first.values) == (0, (4, 2), (1.0, 0.5))
    assert (first.expected, first.actual) == ((1, 209), (1, 208))
    for example in others:
        assert example.row is None
        assert FIXED.encode([example.values])[0].tolist() == [list(example.codes)]


def test_past_the_budget_a_seeded_sample_is_run():
    core = SerialCore(kernel_model(0, centres=64))
    engine, budget = Reference(core.model), vector_budget("amaranth", core)
    rows = np.random.default_rng(0).uniform(-100, 100, (3 * budget, 4))
    result, again, other = (compare(engine, core, rows, seed=seed) for seed in (0, 0, 1))
    assert result.vectors == budget
    assert result.coverage == pytest.approx(0.3, abs=0.01)
    assert result.row_indices.tolist() == again.row_indices.tolist() != other.row_indices.tolist()
    assert (result.hardware == core.model.predict(core.model.encode(rows[result.row_indices])[0])).all()

    assert compare(engine, core, rows, all_rows=True).coverage == 1
    assert compare(engine, core, rows, vectors=5000).vectors > 5000 + 0.9 * budget
    assert compare(engine, core, rows[: budget - budget // 10]).coverage == 1


@pytest.mark.parametrize("engine", ["amaranth", "compiled", "netlist", "bitstream", "board"])
def test_every_engine_can_afford_a_small_table(engine):
    model = random_model(0, features=4, hidden=(10,), readout="probability", input_bits=8, weight_bits=8)
    assert vector_budget(engine, ParallelCore(model)) > 2500


def test_bad_requests():
    core = ParallelCore(FIXED)
    with pytest.raises(InputError, match="--vectors"):
        compare(Reference(FIXED), core, ROWS, vectors=-1)
    with pytest.raises(InputError, match="not a finite number"):
        compare(Reference(FIXED), core, [[np.nan, 0]])
    with pytest.raises(CheckError, match="7 results for 8 vectors"):
        compare(Reference(FIXED, drop=1), core, ROWS, vectors=0)


class Stopping(Reference):
    def run(self, codes, progress):
        raise StoppedError(self.model.predict(codes)[:3], len(codes))


def test_vectors_without_a_result_are_mismatches():
    result = compare(Stopping(FIXED), ParallelCore(FIXED), ROWS, float_model=FLOAT, vectors=2)
    assert (result.vectors, result.mismatches, result.examples) == (10, 7, ())
    assert "stopped answering after 3 of 10" in result.fault
    assert (result.row_indices.tolist(), len(result.hardware), len(result.float_labels)) == ([0, 1, 2], 3, 3)


def test_a_silent_board_is_an_error_and_no_verdict_on_the_circuit():
    engine = Stopping(FIXED)
    engine.name = "board"
    with pytest.raises(CheckError, match="stopped answering"):
        compare(engine, ParallelCore(FIXED), ROWS)


def test_corners_reach_the_ends_of_the_first_layers_sums():
    model = random_model(0, features=20, hidden=(6,))
    corners = corner_codes(model, np.random.default_rng(0))
    sums = model.ops[0].apply(corners.T)
    assert len(corners) == MAX_CORNERS
    assert list(zip(sums.min(axis=1), sums.max(axis=1), strict=True)) == list(model.ranges[1])


def test_random_codes_stand_on_both_sides_of_every_threshold():
    inputs = tuple(InputFormat(name, 14, False, 0.0, 0) for name in "abc")
    limits = Threshold((0, 1, 2) * 4, (1, 16383, 77, 4096, 9000, 9001, 12, 13, 14, 16000, 8192, 5555))
    model = FixedModel(inputs, ("no", "yes"), (limits, Dense(((1,) * 12,), (-6,))))
    codes = random_codes(model, 1000, np.random.default_rng(0))
    for source, limit in zip(limits.sources, limits.limits, strict=True):
        assert {limit - 1, limit} <= set(codes[:, source].tolist())


def test_random_codes_reach_every_table_address_where_uniform_ones_saturate():
    inputs = tuple(InputFormat(name, 12, True, 0.0, 0) for name in "ab")
    model = msgspec.structs.replace(FIXED, inputs=inputs)
    scores = model.ops[0].apply(random_codes(model, 4000, np.random.default_rng(0)).T)
    assert set(range(-16, 16)) <= set(scores[0].tolist())
