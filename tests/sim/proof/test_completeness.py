"""Every core that gatemint makes is proved."""

import pytest
from gatemint.datasets.banknote import load_banknote
from gatemint.hdl.export.description import core_description
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.quantize.circuit import cost
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.quantizer import quantize
from gatemint.sim.proof.prover import prove
from gatemint.train.trainer import TrainOptions, train_model
from support.cases import seeds
from support.models import random_model
from support.odd_models import any_model, kernel_model, odd_network
from support.table_models import any_tables, forest, logic_graph, tree_ensemble

SIZES = [{}, {"input_bits": 14, "weight_bits": 9}, {"input_bits": 4, "weight_bits": 3, "width": 9}]


@pytest.fixture(autouse=True)
def _keep_the_adders(monkeypatch):
    """The narrowest models would become tables alone, and leave the algebra untested on their sums."""
    monkeypatch.setattr(cost, "flatten", lambda *_: None)
    monkeypatch.setattr(cost, "_cheapest_circuit", cost._cheapest_circuit.__wrapped__)


def assert_proved(core):
    """By algebra: enumeration would hide a gap in it, for these small models alone."""
    proof = prove(core_verilog(core), core.model, core_description(core))
    assert proof.proved, proof.reason
    assert "linear forms" in proof.method


@pytest.mark.parametrize("seed", seeds(4, 60))
@pytest.mark.acceptance
def test_parallel_cores(seed):
    assert_proved(ParallelCore(odd_network(seed, **SIZES[seed % 3]), stages=[None, 1, 2, 5, 30][seed % 5]))


@pytest.mark.parametrize("seed", seeds(2, 24))
def test_serial_cores(seed):
    assert_proved(SerialCore(any_model(seed) if seed % 3 else odd_network(seed)))


@pytest.mark.parametrize("seed", seeds(1, 6))
def test_logic_graphs(seed):
    model = logic_graph(seed, features=10, bits=8, nodes=120, classes=[10, 2, 5][seed % 3])
    assert_proved(ParallelCore(model, stages=[None, 1][seed % 2]))


@pytest.mark.parametrize("seed", seeds(1, 12))
def test_tree_ensembles(seed):
    shape = {"bits": [8, 14, 3][seed % 3], "leaf_bits": 1 + seed % 5, "classes": [2, 3, 2, 5][seed % 4]}
    readout = ["probability", None, "score"][seed // 2 % 3]
    model = tree_ensemble(seed, features=6, trees=15, depth=1 + (seed + 2) % 3, readout=readout, **shape)
    assert_proved(ParallelCore(model, stages=[None, 1][seed // 3 % 2]))


@pytest.mark.parametrize("seed", seeds(1, 20))
def test_forests_whose_leaves_share_bits(seed):
    assert_proved(ParallelCore(forest(seed), stages=1))


@pytest.mark.parametrize("seed", seeds(0, 8))
def test_wide_tables_behind_thresholds_and_sums(seed):
    assert_proved(ParallelCore(any_tables(seed), stages=[1, None][seed % 2]))


@pytest.mark.acceptance
def test_a_logic_graph_of_2000_nodes():
    assert_proved(ParallelCore(logic_graph(0, features=16, bits=6, nodes=2000, classes=10), stages=1))


@pytest.mark.acceptance
@pytest.mark.parametrize(("classes", "readout"), [(2, "probability"), (10, None)])
def test_200_trees(classes, readout):
    model = tree_ensemble(0, features=16, bits=8, trees=200, depth=4, classes=classes, readout=readout)
    assert_proved(ParallelCore(model, stages=1))


@pytest.mark.parametrize("classes", [3, 5, 6])
def test_the_last_three_scores_compared_at_once(classes):
    assert_proved(ParallelCore(random_model(classes, hidden=(), classes=classes, input_bits=12)))


def test_a_kernel_model():
    assert_proved(SerialCore(kernel_model(0)))


@pytest.mark.acceptance
def test_two_hidden_layers_and_ten_classes():
    assert_proved(ParallelCore(random_model(1, features=5, hidden=(6, 5), classes=10, input_bits=8)))


@pytest.mark.acceptance
@pytest.mark.parametrize("kind", [ParallelCore, SerialCore])
def test_a_large_network(kind):
    assert_proved(kind(random_model(0, features=16, hidden=(32,), classes=10, input_bits=7, weight_bits=6)))


@pytest.mark.acceptance
@pytest.mark.parametrize(
    ("kind", "options"),
    [("mlp", {}), ("mlp", {"goal": "smallest"}), ("mlp", {"bits": 8}), ("svm", {}), ("rbf", {})],
)
def test_banknote_models(kind, options, data_dir):
    table = load_banknote()
    training = train_model(table, TrainOptions(model=kind))
    rows = [*training.split.train, *training.split.validation]
    model = quantize(training.model, table.values[rows], table.labels[rows], QuantizeOptions(**options)).model
    assert_proved(SerialCore(model) if kind == "rbf" else ParallelCore(model))
