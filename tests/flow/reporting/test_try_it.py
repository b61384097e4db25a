"""The page's "try it": entering a row, and the circuit's arithmetic in the browser."""

import shutil

import msgspec
import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.store.documents import encode_document
from gatemint.spec.model import Readout
from gatemint.spec.ops import Dense, Lookup, Node, Op, Relu, Requantize, Square, Threshold, TruthTable
from support.pages import PASTE, PUMP, check_try_it, opened, plots


def replace_circuit(folder, **changes):
    model = msgspec.structs.replace(flow.load(folder).fixed_model, **changes)
    (folder / "fixed.json").write_bytes(encode_document(model))
    flow.report(folder)


@pytest.mark.acceptance
def test_a_row_can_be_pasted_and_a_phone_shows_the_answer(browser, pump):
    line = PUMP.read_text().splitlines()[2]
    values = line.split(",")[:4]
    with opened(browser, pump) as page:
        boxes, row = page.locator("#try-it input").all(), page.get_by_label("paste a row")
        forms = [line, line + "\n", "\t".join(values), "  ".join(values), f"[{', '.join(values)}]"]
        for text in [*forms, ";".join(values).replace(".", ","), ",".join([*values, '"worn, badly"'])]:
            page.get_by_role("button").first.click()
            row.fill(text)
            assert [float(box.input_value()) for box in boxes] == [*map(float, values)], text
        for text, fault in (("1,2,3", "needs 4 values, or all 5"), (f"{line}\n{line}", "one row at a time")):
            row.fill(text)
            assert fault in page.inner_text("#try-notice")
            assert page.inner_text("#try-label") == "\N{EN DASH}"
        row.fill("")
        boxes[2].evaluate(PASTE, "1 2 3 4")
        assert [box.input_value() for box in boxes] == ["1", "2", "3", "4"]

        page.set_viewport_size({"width": 360, "height": 320})  # what the keyboard leaves
        for box in [*boxes, row]:
            box.evaluate("box => box.scrollIntoView({ block: 'center' })")
            answer, place = page.locator("#try-label").bounding_box(), box.bounding_box()
            assert 0 <= answer["y"] < answer["y"] + answer["height"] <= place["y"] < 320


@pytest.mark.acceptance
def test_arithmetic_is_exact_beyond_53_bits(browser, exported):
    ops = (
        Dense(((3**13, -(5**8), 7), (-11, 7**7, 3**12)), (-(2**20) - 1, 5)),
        Square(),
        Dense(((1, 0, 37, -41), (3, -1, -29, 43)), (2**57 + 1, -1)),
        Requantize((1, 3)),
        Relu(),
        Dense(((1, -9),), (-(2**56) - 3,)),
    )
    readout = Readout(
        "probability", 60, (Requantize((53,)), Lookup(-9, tuple(2**60 - 3**n for n in range(20))))
    )
    assert {type(op) for op in (*ops, *readout.ops)} | {Threshold, TruthTable} == set(Op.__args__)
    for ending in (readout, Readout("score", 0)):
        replace_circuit(exported, ops=ops, readout=ending)
        with opened(browser, exported) as page:
            check_try_it(page, exported)


def random_tables(rng, widths, outputs, top):
    """Tables over any bits of the values before them, sign bits included; the last few give 0 to `top`."""
    widths, nodes = list(widths), []
    for most in [1] * 30 + [top] * outputs:
        values = rng.choice(len(widths), 4).tolist()
        inputs = tuple((value, int(rng.integers(widths[value] + (widths[value] > 1)))) for value in values)
        nodes.append(Node(inputs, tuple(rng.integers(0, most + 1, 16).tolist())))
        widths.append(1)
    return TruthTable(tuple(nodes), tuple(range(len(widths) - outputs, len(widths))))


@pytest.mark.parametrize("family", ["logic", "trees"])
@pytest.mark.acceptance
def test_circuits_of_tables(browser, pump, tmp_path, family):
    folder, rng = shutil.copytree(pump, tmp_path / "out"), np.random.default_rng(0)
    inputs = flow.load(folder).fixed_model.inputs
    if family == "logic":
        ops = (random_tables(rng, [field.bits for field in inputs], 1, 5),)
        replace_circuit(folder, ops=ops, readout=None, decision="index")
    else:
        limits = [int(rng.integers(*field.range)) for field in inputs * 3]
        sums = Dense.of(np.eye(6), np.zeros(6))
        ops = (Threshold((0, 1, 2, 3) * 3, tuple(limits)), random_tables(rng, [1] * 12, 6, 200), sums)
        replace_circuit(folder, ops=ops)
    with opened(browser, folder) as page:
        check_try_it(page, folder)
        steps = page.inner_text("#circuit .steps")
        assert ("31 truth tables of at most 4 bits" if family == "logic" else "12 comparisons") in steps
    assert "network" not in plots(folder)
    assert "latitude" in plots(folder)["inputs"]
