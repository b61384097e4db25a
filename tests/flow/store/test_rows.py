"""The rows that a run folder stores."""

import io

import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.store.arrays import ROWS
from gatemint.flow.store.contents import Run


@pytest.mark.parametrize(
    ("cell", "size"),
    [(255, 1), (256, 2), (-1, 2), (40_000, 4), (0.5, 4), (-0.0, 4), (0.1, 8), (2**24 + 1, 8)],
)
def test_rows_are_stored_in_the_smallest_type_that_gives_back_every_bit(tmp_path, cell, size):
    values = np.random.default_rng(0).integers(0, 200, (40, 2)).astype(float)
    values[-1, -1] = cell
    options = flow.TrainOptions(epochs=1, ranges={"x2": (-1, 1e8)})
    flow.train(values, tmp_path, labels=np.arange(40) % 2, training=options)
    run = Run.open(tmp_path)
    assert run.table.values.tobytes() == values.tobytes()
    assert np.load(io.BytesIO(run.folder.read(ROWS)))["values"].itemsize == size
