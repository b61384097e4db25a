import itertools
import random

import numpy as np
import pytest
from gatemint.quantize.circuit.adders.adder_graph import AdderGraph, Source, Style
from gatemint.quantize.circuit.digits import count_digits, signed_digits
from gatemint.quantize.circuit.lowering import unroll
from gatemint.quantize.circuit.pipeline import pipeline
from gatemint.quantize.circuit.target import ICE40
from gatemint.spec.formats import Range
from support.cases import seeds
from support.circuits import evaluate
from support.logic_models import odd_logic, voting_graph
from support.models import random_codes, random_model

STYLES = [Style(*flags) for flags in itertools.product([False, True], repeat=3)]


def test_signed_digits_are_exact_and_fewest():
    fewest = {0: 0}
    for count in range(1, 7):
        for value in list(fewest):
            for step in (sign << shift for shift in range(11) for sign in (1, -1)):
                fewest.setdefault(value + step, count)
    values = range(-600, 600)
    assert [sum(sign << shift for shift, sign in signed_digits(value)) for value in values] == list(values)
    assert [len(signed_digits(value)) for value in values] == [fewest[value] for value in values]
    assert count_digits(np.array(values)).tolist() == [fewest[value] for value in values]


@pytest.mark.parametrize("seed", seeds(60, 200))
def test_circuit_equals_the_model(seed):
    rng = random.Random(seed)
    readout = rng.choice(["probability", "score", None])
    model = random_model(
        seed,
        features=rng.randint(1, 6),
        hidden=[rng.randint(1, 5) for _ in range(rng.randint(0, 2))],
        classes=2 if readout == "probability" else rng.randint(2, 6),
        readout=readout,
        weight_bits=rng.randint(1, 7),
    )
    assert_equal(model, rng.choice(STYLES), rng.choice([None, rng.randint(1, 12)]))


@pytest.mark.parametrize(("readout", "weight_bits", "stages"), [("probability", 7, 3), ("score", 5, None)])
def test_an_adder_of_two_constants(readout, weight_bits, stages):
    model = random_model(286, features=1, hidden=[3, 4], readout=readout, weight_bits=weight_bits)
    assert_equal(model, STYLES[0], stages)


@pytest.mark.parametrize("seed", seeds(15, 60))
def test_circuits_of_tables_equal_their_models(seed):
    assert_equal(odd_logic(seed), STYLES[seed % 8], [None, 1, 2, 4, 9][seed % 5])


@pytest.mark.parametrize("stages", [1, 3, None])
def test_a_voting_graph_equals_its_model(stages):
    assert_equal(voting_graph(0), STYLES[0], stages)


def assert_equal(model, style, stages):
    circuit = pipeline(unroll(model, style), stages, ICE40)
    codes = random_codes(model, 400)
    outputs, ages = evaluate(circuit, model, codes)
    assert np.array_equal(outputs, model.predict(codes))
    assert ages <= {circuit.stages}
    assert stages in (None, circuit.stages)


@pytest.mark.parametrize(
    ("weights", "alone", "shared"),
    [([[1, 1, 1], [2, 2, 0], [-1, -1, 0]], 4, 2), ([[5, 5, 0]], 3, 2), ([[1, 0, 0], [0, 4, 0]], 0, 0)],
)
def test_subexpressions_are_shared_within_and_across_neurons(weights, alone, shared):
    sources = [Source(Range(-128, 127), 0, True)] * 3
    assert len(AdderGraph(weights, sources, Style(False, False, False)).pairs) == alone
    assert len(AdderGraph(weights, sources, Style(True, False, False)).pairs) == shared


def test_more_stages_shorten_the_longest_path():
    circuit = unroll(random_model(1, features=6, hidden=(5,), weight_bits=7), STYLES[-1])

    def longest(stages):
        return 1000 / ICE40.megahertz(pipeline(circuit, stages, ICE40)) - ICE40.register_ns

    assert longest(2) < 0.62 * longest(1)
    assert longest(4) < 0.36 * longest(1)


def test_the_default_pipeline_is_as_fast_as_its_stages_allow_where_that_is_free(monkeypatch):
    circuits = [unroll(random_model(seed, features=6, input_bits=7), STYLES[-1]) for seed in range(12)]
    tight = [pipeline(circuit, None, ICE40) for circuit in circuits]
    monkeypatch.setattr("gatemint.quantize.circuit.pipeline._WORTH_TIGHTENING", 0)
    gains = []
    for circuit, after in zip(circuits, tight, strict=True):
        before = pipeline(circuit, None, ICE40)
        assert after.stages == before.stages
        assert ICE40.price(after).logic_cells <= ICE40.price(before).logic_cells
        gains.append(ICE40.megahertz(after) / ICE40.megahertz(before))
    assert min(gains) >= 1 and max(gains) > 1.1
