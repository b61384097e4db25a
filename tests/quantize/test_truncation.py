import numpy as np
import pytest
from gatemint.quantize.circuit.cost import quick_cells
from gatemint.quantize.goals.output_stage import OutputStage
from gatemint.quantize.network import search
from gatemint.quantize.network.rounding.truncation import build, layers_of, truncate
from support.models import random_codes
from support.networks import largest_error, network, rows_for, run

SCORES = OutputStage("score")


@pytest.mark.parametrize("sizes", [(5, 3), (4, 5, 3), (3, 4, 4, 4)])
def test_truncation_saves_cells_for_little_error_and_its_terms_can_be_read_back(sizes):
    model = network(sizes)
    rows = rows_for(model)
    plain = run(model, rows, bits=9).model
    short = truncate(plain, rows, SCORES, np.random.default_rng(0))
    assert quick_cells(short) < 0.9 * quick_cells(plain)
    assert largest_error(model, short, rows) < 2.5 * largest_error(model, plain, rows)
    codes = random_codes(plain, 200)
    for fixed in (plain, short):
        rebuilt = build(fixed, layers_of(fixed), 2.0**-fixed.readout.frac, SCORES)
        assert np.array_equal(rebuilt.predict(codes), fixed.predict(codes))


@pytest.mark.acceptance
def test_polishing_gives_a_smaller_circuit_within_the_same_tolerance(monkeypatch):
    model = network((5, 3), seed=1)
    rows = rows_for(model)
    polished = run(model, rows, effort=0.018)
    monkeypatch.setattr(search, "polish", lambda *_: [])
    assert polished.summary.logic_cells < run(model, rows, effort=0.018).summary.logic_cells
    assert largest_error(model, polished.model, rows) <= 0.05
