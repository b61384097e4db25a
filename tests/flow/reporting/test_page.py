"""report.html, in a real browser."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.reporting.sections import readable
from gatemint.flow.store.documents import encode_document
from gatemint.quantize.fixed.model import Readout
from gatemint.quantize.fixed.ops import (
    Dense,
    Lookup,
    Node,
    Op,
    Relu,
    Requantize,
    Square,
    Threshold,
    TruthTable,
)
from support.flow_tools import ROOT, blobs, gatemint, read_json, write_table

ROUNDED = flow.QuantizeOptions(bits=7)
PUMP = Path(__file__).with_name("pump.csv")
QUICK = ("--board", "none", "--bits", 7, "--vectors", 0)

TYPE_ROWS = """rows => rows.map(row => {
    const boxes = document.querySelectorAll("#try-it input");
    boxes.forEach((box, n) => box.value = row[n]);
    boxes[0].dispatchEvent(new Event("input"));
    const text = selector => [...document.querySelectorAll(selector)].map(node => node.textContent);
    return [...["#try-label", "#try-output-codes", "#try-notice"].flatMap(text), text("#try-it .output")];
})"""

CUT_OFF = """() => {
    document.querySelectorAll("details").forEach(details => details.open = true);
    return [...document.querySelectorAll("html, main *")].filter(node => {
        const overflows = node.clientWidth > 0 && node.scrollWidth > node.clientWidth + 1;
        return overflows || node.getBoundingClientRect().right > innerWidth;
    }).map(node => node.outerHTML.slice(0, 200));
}"""

CUT_OFF_IN_PLOTS = """() => [...document.images].flatMap(image => {
    const holder = document.body.appendChild(document.createElement("div"));
    const bytes = Uint8Array.from(atob(image.src.split(",")[1]), letter => letter.charCodeAt(0));
    holder.innerHTML = new TextDecoder().decode(bytes);
    const frame = holder.querySelector("svg").getBoundingClientRect();
    const outside = [...holder.querySelectorAll("text")].filter(text => {
        const box = text.getBoundingClientRect();
        return box.left < frame.left - 2 || box.right > frame.right + 2;
    });
    holder.remove();
    return outside.map(text => `${image.alt}: ${text.textContent}`);
})"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("not installed: chromium")
    sync_playwright = pytest.importorskip("playwright.sync_api").sync_playwright

    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-first-run",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@contextmanager
def opened(browser, folder):
    """The page, which must show no error, make no request, load every image and cut nothing off."""
    address, events = (folder / "report.html").as_uri(), []
    page = browser.new_page(offline=True)
    page.on("request", lambda request: events.append(request.url))
    page.on("pageerror", lambda error: events.append(error))
    page.on("console", lambda message: events.append(message.text))
    page.goto(address)
    assert page.locator("#warnings span").all_text_contents() == read_json(folder)["warnings"]
    yield page
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for width in (360, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == [], width
    assert page.evaluate(CUT_OFF_IN_PLOTS) == []
    page.close()
    assert events == [address]


def check_try_it(page, folder):
    """200 rows: within the input fields, beyond them, and exactly between two codes."""
    model, rng = flow.load(folder).fixed_model, np.random.default_rng(0)
    columns = []
    for field in model.inputs:
        low, high = field.range
        codes = [
            rng.uniform(low, high, 150),
            rng.integers(low - 2, high + 3, 30) + 0.5,
            rng.normal(0, 3 * high + 1, 20),
        ]
        columns.append(field.decode(np.concatenate(codes)))
    rows = np.column_stack(columns)
    outputs = model.predict(model.encode(rows)[0])
    shown = page.evaluate(TYPE_ROWS, [list(map(repr, row)) for row in rows.tolist()])
    for row, expected, values, (label, codes, notice, cells) in zip(
        rows, outputs, model.decode(outputs), shown, strict=True
    ):
        assert (label, codes) == (model.classes[expected[0]], " ".join(map(str, expected)))
        assert list(map(float, cells)) == values.tolist()
        assert notice.count("was clamped") == model.encode([row])[1]
    assert len(set(outputs[:, 0])) > 1
    page.locator("#try-it button").first.dispatch_event("click")


def cells(page, selector):
    return page.eval_on_selector_all(
        f"{selector} tbody tr", "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def check_ports(page, folder):
    core = json.loads((folder / "core.json").read_text(), parse_float=str)
    for port, fields in (("s", core["inputs"]), ("m", core["outputs"])):
        for shown, field in zip(cells(page, f"#{port}_axis_tdata"), fields, strict=True):
            expected = [
                f"{field['lsb'] + field['bits'] - 1}:{field['lsb']}",
                f"{'signed' if field['signed'] else 'unsigned'}\N{NO-BREAK SPACE}{field['bits']}",
                *(str(field[name]) for name in ("frac", "offset") if name in field),
            ]
            assert shown == [field["name"], *(expected if field["bits"] else ["unused"])]
    assert [row[:2] for row in cells(page, "#codes")] == [
        [str(n), name] for n, name in enumerate(core["classes"])
    ]


def stored(name, tmp_path):
    return shutil.copytree(ROOT / "tests/released/folders" / name, tmp_path / name)


def replace_circuit(folder, **changes):
    model = msgspec.structs.replace(flow.load(folder).fixed_model, **changes)
    (folder / "fixed.json").write_bytes(encode_document(model))
    flow.report(folder)


def plots(folder):
    """The text in each saved plot."""
    return {
        path.stem: "".join(ElementTree.parse(path).getroot().itertext()) for path in folder.glob("plots/*")
    }


def test_a_whole_run(browser, finished):
    folder, report = finished[0], read_json(finished[0])
    with opened(browser, folder) as page:
        verdict = page.locator(".verdict strong").all_inner_texts()
        cells, clock = report["build"]["logic_cells"], report["build"]["fmax_mhz"]
        assert verdict[2:7] == [
            "yes",
            "yes",
            f"{cells:,}",
            f"{clock:.1f} MHz",
            f"{report['core']['latency_cycles']} clocks",
        ]
        matrices = page.locator(".confusion:visible td").all_inner_texts()
        expected = [report[model]["test"]["confusion"] for model in ("float", "hardware")]
        assert list(map(int, matrices)) == np.ravel(expected).tolist()
        assert "s_axis_tdata" in page.inner_text("#circuit")
        assert "held at their training medians (heat = " in page.inner_text("#boundary")
        check_try_it(page, folder)

        page.get_by_label("volts").fill("1,5")
        assert "volts needs a number" in page.inner_text("#try-notice")
        page.get_by_role("button", name="class ok").click()
        assert (page.inner_text("#try-label"), page.inner_text("#try-notice")) == ("ok", "")
    assert set(plots(folder)) == {"loss", "accuracy", "boundary", "agreement", "network", "roc"}
    assert "hardware" in plots(folder)["boundary"]
    assert f"AUC {report['float']['test']['auc']:.3f}" in plots(folder)["roc"]


@pytest.fixture(scope="module")
def pump(tmp_path_factory):
    """Six classes, long names, and a reading of 10 MHz that varies by hundredths."""
    folder = tmp_path_factory.mktemp("pump") / "out"
    flow.train(PUMP, folder, training=flow.TrainOptions(hidden=(6,), epochs=60))
    flow.quantize(folder, quantizing=flow.QuantizeOptions(bits=5))
    flow.export(folder, board="none", stages=1)
    flow.report(folder)
    return folder


@pytest.mark.acceptance
def test_the_ports_and_ranges_can_be_followed(browser, pump):
    with opened(browser, pump) as page:
        check_ports(page, pump)
        ranges = page.locator(".fields small").all_inner_texts()
        for text, field in zip(ranges, flow.load(pump).fixed_model.inputs, strict=True):
            assert field.encode(np.array(text.split(" to "), dtype=float))[0].tolist() == list(field.range)


@pytest.mark.acceptance
def test_the_misclassified_and_the_flipped_rows_are_listed(browser, pump):
    truth = [line.rpartition(",")[2] for line in PUMP.read_text().splitlines()[1:]]
    software, circuit = (
        [row["label"] for row in gatemint("predict", pump, "--engine", engine).rows]
        for engine in ("float", "fixed")
    )
    rows = [[str(n), *labels] for n, labels in enumerate(zip(truth, software, circuit, strict=True), 1)]
    with opened(browser, pump) as page:
        for name, column in (("misclassified", 1), ("flipped", 2)):
            shown = cells(page, f"#{name}")
            assert sorted([row[0], *row[2:]] for row in shown) == sorted(r for r in rows if r[column] != r[3])
            assert [row[1] == "test" for row in shown] == sorted(
                (row[1] == "test" for row in shown), reverse=True
            )
            page.locator(f"#{name} a").first.click()
            assert page.inner_text("#try-label") == shown[0][4]
        recalls = [float(row[3].rstrip("%")) / 100 for row in cells(page, "#recalls")]
        assert recalls == pytest.approx(read_json(pump)["fixed"]["test"]["recalls"], abs=1e-4)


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
            assert [box.input_value() for box in boxes] == values, text
        for text, fault in (("1,2,3", "needs 4 values, or all 5"), (f"{line}\n{line}", "one row at a time")):
            row.fill(text)
            assert fault in page.inner_text("#try-notice")
            assert page.inner_text("#try-label") == "\N{EN DASH}"
        row.fill("")
        paste = """(box, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text", text);
            box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }"""
        boxes[2].evaluate(paste, "1 2 3 4")
        assert [box.input_value() for box in boxes] == ["1", "2", "3", "4"]

        page.set_viewport_size({"width": 360, "height": 320})  # what the keyboard leaves
        for box in [*boxes, row]:
            box.evaluate("box => box.scrollIntoView({ block: 'center' })")
            answer, place = page.locator("#try-label").bounding_box(), box.bounding_box()
            assert 0 <= answer["y"] < answer["y"] + answer["height"] <= place["y"] < 320


@pytest.mark.parametrize(
    ("value", "span", "text"),
    [
        (10000000.0182, 0.06, "10000000.0182"),
        (65535, 65535, "65535"),
        (-7.04213, 14, "-7.042"),
        (3e-9, 1e-8, "3e-09"),
    ],
)
def test_a_number_has_the_digits_that_its_range_needs(value, span, text):
    assert readable(value, span) == text


@pytest.mark.parametrize(
    ("name", "drawn"),
    [
        ("rbf", {"boundary": "margins at", "network": "squares", "margins": "boundary"}),
        ("label-only", {"search": "chosen"}),
        ("serial", {"roc": "chosen point"}),
        ("imported", {"network": "ReLU"}),
        ("svm", {"boundary": "support vectors", "cost": "cost"}),
    ],
)
@pytest.mark.acceptance
def test_each_kind_of_run(browser, tmp_path, name, drawn):
    flow.report(folder := stored(name, tmp_path))
    with opened(browser, folder) as page:
        check_try_it(page, folder)
        check_ports(page, folder)
        assert "estimated for the iCE40" in page.inner_text(".verdict")
        assert f"{read_json(folder)['core']['core']} core" in page.inner_text(".verdict")
    for plot, text in drawn.items():
        assert text in plots(folder)[plot]


@pytest.mark.acceptance
def test_a_tuned_run(browser, tmp_path):
    flow.tune(PUMP, tmp_path, models=["mlp", "svm"], hidden=[(4, 3)], rates=[0.0123456], epochs=[10], folds=2)
    flow.report(tmp_path)
    with opened(browser, tmp_path) as page:
        assert len(cells(page, "#training")) == len(read_json(tmp_path)["tune"])


@pytest.mark.acceptance
def test_a_failed_check_opens_the_page_and_an_edit_qualifies_the_proof(browser, tmp_path):
    flow.report(folder := stored("label-only", tmp_path))
    verilog = (folder / "core.v").read_text()
    (folder / "core.v").write_text(verilog.replace("endmodule", "wire spare = ~clk;\nendmodule"))
    gatemint("prove", folder)
    with opened(browser, folder) as page:
        assert "yes, as Yosys reads it" in page.inner_text(".verdict .open")
        assert "Proved as Yosys reads it" in page.inner_text("#checks")

    (folder / "core.v").write_text(
        verilog.replace("assign m_axis_tdata = ", "assign m_axis_tdata = 8'h01 ^ ")
    )
    gatemint("prove", folder, status=1)
    with opened(browser, folder) as page:
        assert "was not proved" in page.inner_text("#warnings .severe")
        assert "NO" in page.inner_text(".verdict .bad")


@pytest.mark.acceptance
def test_a_run_whose_check_fails_has_a_page(browser, tmp_path, table, monkeypatch):
    from gatemint.sim.engines.interpreted import AmaranthEngine

    right = AmaranthEngine.run
    monkeypatch.setattr(AmaranthEngine, "run", lambda *given, **named: right(*given, **named) ^ 1)
    gatemint("run", table, "-o", tmp_path, "--hidden", 2, "--epochs", 20, *QUICK, status=1)
    with opened(browser, tmp_path) as page:
        assert "differs from the fixed-point model" in page.locator("#warnings .severe").first.inner_text()
        assert "the hardware does not match" in page.inner_text("#agreement")


@pytest.mark.parametrize(
    ("features", "classes", "training", "quantizing", "drawn"),
    [
        (4, 10, {"hidden": (6, 5), "epochs": 20}, ROUNDED, {"boundary": "class 9", "roc": "class 9"}),
        (3, 26, {"model": "svm", "epochs": 10}, ROUNDED, {"margins": "own class"}),
        (1, 2, {"hidden": (3,)}, ROUNDED, {"boundary": "hardware"}),
    ],
    ids=["ten classes", "an svm of 26 classes", "one feature"],
)
@pytest.mark.acceptance
def test_each_kind_of_model(browser, tmp_path, features, classes, training, quantizing, drawn):
    values, labels = blobs(200, features, classes)
    flow.train(values, tmp_path, labels=labels, training=flow.TrainOptions(**training))
    flow.quantize(tmp_path, quantizing=quantizing)
    flow.report(tmp_path)
    with opened(browser, tmp_path) as page:
        check_try_it(page, tmp_path)
    for name, text in drawn.items():
        assert text in plots(tmp_path)[name]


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


def test_a_model_with_no_labels_and_no_circuit(browser, tmp_path):
    flow.import_model(flow.from_arrays([np.ones((1, 3))], [np.zeros(1)]), tmp_path, data=blobs()[0])
    gatemint("report", tmp_path, "--pair", "x3,1")
    with opened(browser, tmp_path) as page:
        assert page.locator(".verdict strong").all_inner_texts() == ["unknown"] + ["not yet"] * 7
        assert "(x2 = " in page.inner_text("#boundary")


@pytest.mark.acceptance
def test_misclassified_rows_are_numbered_from_1(tmp_path):
    values, labels = blobs(features=2)
    values = values / 10 + labels[:, None] * 10
    labels[136] = 1 - labels[136]
    flow.train(values, tmp_path, labels=labels, training=flow.TrainOptions(model="svm"))
    flow.report(tmp_path)
    assert "137" in plots(tmp_path)["boundary"].split()
    assert "Of 150 rows, 1 on the wrong side" in (tmp_path / "report.html").read_text()


def test_names_stay_text(browser, tmp_path):
    names = ("</script>", "=1+1", "a b;", "wire", "$\\bad{$ <!--", "<img src=x> 温度")
    classes = ("</script><script>throw 1</script>", "{{ 7 * 7 }}'\"")
    folder = tmp_path / "out"
    options = ("--board", "none", "--bits", 5, "--hidden", 2, "--vectors", 0, "--pair", "1,5")
    gatemint("run", write_table(tmp_path / "<b>&.csv", names, classes), "-o", folder, *options)
    with opened(browser, folder) as page:
        check_try_it(page, folder)
        assert page.locator("script").count() == 2
        assert page.title().startswith("<b>&.csv")
        for name in (*names, *classes):
            assert name in page.inner_text("main")
    assert all(name in plots(folder)["network"] for name in names)
