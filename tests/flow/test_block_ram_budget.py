"""A serial core has few cells whatever its weights, so it wins only while they fit the chip's block RAM."""

from dataclasses import replace

import numpy as np
import pytest
from gatemint.flow.stages.pricing import pricing_for
from gatemint.fpga.families import FAMILIES
from gatemint.quantize import families
from gatemint.quantize.circuit.target import ICE40, TARGETS
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.quantizer import quantize
from gatemint.train.model import DenseLayer, FloatModel
from support.chains import pixel_front, pixel_graph

FRONT = pixel_front(8, 8, (0, 0, 8, 8), 1)


def chosen_family(monkeypatch, rams, *, rival=True, **options):
    """The winner between a network's own weights and, as its rival, a graph of random tables."""
    rng = np.random.default_rng(0)
    graph, weights = pixel_graph(FRONT, rng).model, rng.standard_normal((4, 64))
    model = FloatModel(
        FRONT.names, graph.classes, (DenseLayer(weights, -128 * weights.sum(axis=1)),), "softmax"
    )

    def graphs(problem, _):
        return [problem.assess(graph)] * rival

    monkeypatch.setattr(
        families, "FAMILIES", (families.FAMILIES[0], families.CircuitFamily("logic", graphs, learns=True))
    )
    pricing, rows = pricing_for(FRONT, replace(ICE40, chip_rams=rams)), rng.integers(256, size=(400, 64))
    return quantize(model, rows, None, QuantizeOptions(**options), pricing=pricing).summary.family


@pytest.mark.parametrize(("rams", "family"), [(30, "network"), (None, "network"), (2, "logic")])
def test_a_budget_passes_over_weights_that_the_chip_cannot_hold(monkeypatch, rams, family):
    assert chosen_family(monkeypatch, rams, max_cells=1500) == family


@pytest.mark.parametrize("options", [{"max_cells": 1500, "rival": False}, {"goal": "smallest"}])
def test_they_are_taken_where_nothing_else_serves(monkeypatch, options):
    assert chosen_family(monkeypatch, 2, **options) == "network"


@pytest.mark.parametrize(("name", "chip"), [("ice40", "5k"), ("ecp5", "12k"), ("gowin", "9")])
def test_a_target_has_the_block_rams_of_its_usual_chip(name, chip):
    assert TARGETS[name].chip_rams == FAMILIES[name].capacities[chip][1]
