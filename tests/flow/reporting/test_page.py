"""report.html, in a real browser."""

import json
import shutil

import numpy as np
import pytest
from gatemint import flow
from gatemint.flow.reporting.measures import readable
from gatemint.flow.reporting.notebook import with_code
from gatemint.flow.reporting.verdict import verdict
from gatemint.flow.store.contents import Run
from gatemint.fpga.fitting.size import core_cells
from support.flow_tools import ROOT, blobs, gatemint, read_json, write_table
from support.pages import PUMP, cells, check_port_list, check_try_it, opened, plots

ROUNDED = flow.QuantizeOptions(bits=7)
QUICK = ("--board", "none", "--bits", 7, "--vectors", 0, "--no-strict")


def check_ports(page, folder):
    check_port_list(page, folder)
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
    return shutil.copytree(ROOT / "tests/released/folders/0.1.0" / name, tmp_path / name)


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
        check_ports(page, folder)
        assert report["data"]["split"][1:] in page.inner_text("#split")
        assert "shows some of your rows" in page.inner_text("header")
        assert folder.parents[1].name not in page.content()
        assert "held at their training medians (heat = " in page.inner_text("#boundary")
        check_try_it(page, folder)

        page.get_by_label("volts").fill("1.5 V")
        assert "volts needs a number" in page.inner_text("#try-notice")
        page.get_by_role("button", name="class ok").click()
        assert (page.inner_text("#try-label"), page.inner_text("#try-notice")) == ("ok", "")
    assert set(plots(folder)) == {"loss", "accuracy", "boundary", "agreement", "network", "roc"}
    assert "hardware" in plots(folder)["boundary"]
    assert f"AUC {report['float']['test']['auc']:.3f}" in plots(folder)["roc"]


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
    flow.quantize(tmp_path, quantizing=quantizing, strict=False)
    flow.report(tmp_path)
    with opened(browser, tmp_path) as page:
        check_try_it(page, tmp_path)
    for name, text in drawn.items():
        assert text in plots(tmp_path)[name]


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
    gatemint("run", write_table(tmp_path / "<b>&.csv", names, classes), "-o", folder, *options, "--no-strict")
    with opened(browser, folder) as page:
        check_try_it(page, folder)
        assert page.locator("script").count() == 2
        assert page.title().startswith("<b>&.csv")
        for name in (*names, *classes):
            assert name in page.inner_text("main")
    assert all(name in plots(folder)["network"] for name in names)


@pytest.mark.parametrize(
    ("message", "html"),
    [
        ("run `gatemint prove` <now>", "run <code>gatemint prove</code> &lt;now&gt;"),
        (
            "the model's `a<b` and its classes' `c`",
            "the model&#x27;s <code>a&lt;b</code> and its classes&#x27; <code>c</code>",
        ),
        ("class '`x`' or 'y`': `z`", "class &#x27;`x`&#x27; or &#x27;y`&#x27;: <code>z</code>"),
    ],
)
def test_commands_become_code_and_names_stay_text(message, html):
    assert with_code(message) == html


def test_warnings_show_code_on_the_page_and_in_a_notebook(tmp_path):
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(600, 2)), rng.integers(2, size=600)
    flow.train(values, tmp_path, labels=labels, training=flow.TrainOptions(hidden=(4,), epochs=30))
    notebook = flow.report(tmp_path)._repr_html_()
    for html in (notebook, (tmp_path / "report.html").read_text()):
        assert "<code>gatemint tune</code>" in html and "`" not in html


@pytest.mark.acceptance
def test_a_logic_graph_is_titled_as_one(browser, pump, tmp_path):
    folder = shutil.copytree(pump, tmp_path / "out")
    gatemint("quantize", folder, "--goal", "smallest", "--family", "logic", "--max-cells", 100, "--no-strict")
    assert ">logic graph for" in flow.report(folder)._repr_html_()
    with opened(browser, folder) as page:
        assert page.inner_text("h1") == "Logic graph"
        assert "The float model: 4-6-6 MLP." in page.inner_text("header")


def test_the_size_of_an_unbuilt_run_is_that_of_the_exported_core(exported):
    sizes = []
    for core, stages in (("parallel", 1), ("parallel", 4), ("serial", None)):
        flow.export(exported, board="none", core=core, stages=stages)
        run = Run.open(exported)
        (size,) = (one.value for one in verdict(run) if one.title == "Logic cells")
        assert size == f"about {core_cells(run.reference, core, stages):,}"
        sizes.append(size)
    assert len(set(sizes)) == 3


@pytest.mark.acceptance
def test_long_names_leave_room_for_the_diagram_of_a_kernel(browser, tmp_path):
    flow.train(PUMP, tmp_path, training=flow.TrainOptions(model="rbf"))
    flow.quantize(tmp_path, quantizing=ROUNDED, strict=False)
    flow.report(tmp_path)
    with opened(browser, tmp_path):  # which finds texts that overprint
        assert "squares" in plots(tmp_path)["network"]


def test_rows_that_were_dropped_keep_their_numbers(tmp_path):
    values, labels = blobs(features=2)
    values = values / 10 + labels[:, None] * 10
    labels[136] = 1 - labels[136]
    lines = [f"{a},{b},{label}" for (a, b), label in zip(values, labels, strict=True)]
    (tmp_path / "gaps.csv").write_text("\n".join(["a,b,class", *lines[:5], "1,,0", *lines[5:]]))
    gatemint("train", tmp_path / "gaps.csv", "-o", tmp_path / "out", "--model", "svm", "--drop-incomplete")
    flow.report(tmp_path / "out")
    assert "138" in plots(tmp_path / "out")["boundary"].split()
    assert "<th>138</th>" in (tmp_path / "out/report.html").read_text()
