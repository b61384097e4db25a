"""The report of a table with more features than a page can list."""

import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.reporting.page import default_pair
from gatemint.flow.store.contents import Run
from support.flow_tools import read_json
from support.pages import cells, check_try_it, opened

WIDTH, HEIGHT, TELLING = 15, 8, (47, 72)


@pytest.mark.parametrize("shape", [pytest.param(None, marks=pytest.mark.acceptance), (WIDTH, HEIGHT)])
def test_a_wide_table_gets_a_short_page(browser, tmp_path, shape):
    rows = np.random.default_rng(0).integers(256, size=(1500, WIDTH * HEIGHT)).astype(float)
    labels = (rows[:, TELLING].sum(axis=1) > 255).astype(int)
    flow.train(rows, tmp_path, labels=labels, training=flow.TrainOptions(model="svm", shape=shape))
    searching = flow.QuantizeOptions(max_cells=60, family="trees", effort=0.02, target="xilinx")
    flow.quantize(tmp_path, quantizing=searching, strict=False)
    flow.export(tmp_path, board="none")
    flow.report(tmp_path)

    assert Run.open(tmp_path).page.pair == TELLING
    used = [field["name"] for field in read_json(tmp_path, "core.json")["inputs"] if field["bits"]]
    with opened(browser, tmp_path) as page:
        assert not page.locator("#try-it .fields input:visible").count()
        check_try_it(page, tmp_path)
        assert [row[0] for row in cells(page, "#s_axis_tdata")] == used[:12]
        assert f"Of 120 fields, {len(used)} have bits" in page.inner_text("#s_axis_tdata")
        assert (f"reads {len(used)} of the 120 pixels" in page.inner_text("#circuit")) == bool(shape)
        assert "Xilinx LUTs" in page.inner_text("#pareto")
        assert "gatemint build" not in page.inner_text("body")


def test_the_boundary_of_a_small_image_is_not_over_its_blank_corner(tmp_path):
    rows = np.random.default_rng(0).integers(256, size=(300, 16)) * (np.arange(16) > 1)
    training = flow.TrainOptions(model="svm", shape=(4, 4), warp=0)
    flow.train(rows, tmp_path, labels=rows[:, 5] > rows[:, 10], training=training)
    assert default_pair(Run.open(tmp_path)) == (5, 10)
