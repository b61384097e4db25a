# amaranth: UnusedElaboratable=no
"""A regressor's value on each kind of core."""

import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from gatemint.hdl.serial.cost import estimate_serial
from gatemint.quantize.circuit.cells import Kind
from gatemint.quantize.circuit.cost import budget_cells, cheapest_circuit, stated_cells
from gatemint.sim.engines.interpreted import AmaranthEngine
from gatemint.spec.formats import InputFormat
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Dense, Relu
from support.circuits import evaluate
from support.models import random_codes
from support.odd_models import any_model, odd_network
from support.value_models import as_regressor, network_regressor, tree_regressor


def two_inputs(bits, *ops):
    inputs = (InputFormat("a", bits, True, 0.0, 0), InputFormat("b", bits, False, 0.0, 0))
    return as_regressor(FixedModel(inputs, ("no", "yes"), ops))


@pytest.mark.parametrize("stages", [1, None])
@pytest.mark.parametrize("seed", range(12))
def test_the_circuit_gives_the_value(seed, stages):
    model = as_regressor(odd_network(seed), shift=seed % 3)
    codes = random_codes(model, 200)
    assert np.array_equal(evaluate(cheapest_circuit(model, stages), model, codes)[0], model.predict(codes))


CORES = {
    "network": lambda: ParallelCore(network_regressor()),
    "trees": lambda: ParallelCore(tree_regressor(), stages=2),
    "serial": lambda: SerialCore(network_regressor()),
    **{
        f"serial odd {seed}": lambda seed=seed: SerialCore(as_regressor(any_model(seed))) for seed in range(4)
    },
    "constant": lambda: ParallelCore(two_inputs(0, Dense(((0, 0),), (-5,)))),
    "serial constant": lambda: SerialCore(two_inputs(0, Dense(((0, 0),), (-5,)))),
    "wire": lambda: ParallelCore(two_inputs(4, Dense(((1, 0),), (0,)))),
    "serial wire": lambda: SerialCore(two_inputs(4, Dense(((1, 0),), (0,)))),
}


@pytest.mark.parametrize("name", CORES)
def test_each_core_gives_the_value_alone(name):
    core = CORES[name]()
    codes = random_codes(core.model, 12)
    assert [field.name for field in core.output_packing.fields] == ["value"]
    assert AmaranthEngine(core).run(codes).tolist() == core.model.predict(codes).tolist()


def test_a_value_of_few_input_bits_is_built_from_its_truth_table():
    model = two_inputs(2, Dense(((11, -7), (-5, 13)), (3, 1)), Relu(), Dense(((3, -5),), (0,)))
    circuit, codes = cheapest_circuit(model, 1), random_codes(model, 200)
    assert not circuit.count(Kind.ADD)
    assert np.array_equal(evaluate(circuit, model, codes)[0], model.predict(codes))


def test_a_regressor_is_priced_as_a_budget_counts_it():
    model = network_regressor()
    assert stated_cells(model) == budget_cells(model) > 0
    assert estimate_serial(model).logic_cells > 0


def test_asking_a_regressor_for_its_label_names_its_output():
    with pytest.raises(InputError, match="no output 'label': it gives value"):
        _ = ParallelCore(network_regressor()).label
