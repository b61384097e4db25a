"""Opening report.html in a browser, and reading what it shows."""

import re
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
from gatemint import flow
from gatemint.flow.store.contents import Run
from support.flow_tools import ROOT, read_json

PUMP = ROOT / "tests/flow/reporting/pump.csv"
NONE = "\N{EN DASH}"

TYPE_ROWS = """rows => rows.map(row => {
    const boxes = document.querySelectorAll("#try-it input");
    boxes.forEach((box, n) => box.value = row[n]);
    boxes[0].dispatchEvent(new Event("input"));
    const text = selector => [...document.querySelectorAll(selector)].map(node => node.textContent);
    return [...["#try-label", "#try-output-codes", "#try-notice"].flatMap(text), text("#try-it .output")];
})"""

WARNINGS = """() => [...document.querySelectorAll("#warnings span")].map(span =>
    [...span.childNodes].map(node => node.tagName ? "`" + node.textContent + "`" : node.textContent).join("")
)"""

PASTE = """(box, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", text);
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""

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
    const texts = [...holder.querySelectorAll("text")];
    const overprint = (a, b) =>
        a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
    const outside = texts.filter(text => {
        const box = text.getBoundingClientRect();
        const rivals = image.alt.endsWith(" as built") ? texts.filter(other => other !== text) : [];
        const overprinted = rivals.some(other => overprint(box, other.getBoundingClientRect()));
        return overprinted || box.left < frame.left - 2 || box.right > frame.right + 2;
    });
    holder.remove();
    return outside.map(text => `${image.alt}: ${text.textContent}`);
})"""


@contextmanager
def opened(browser, folder):
    """The page, which must show no error, make no request, load every image and cut nothing off."""
    address, events = (folder / "report.html").as_uri(), []
    page = browser.new_page(offline=True)
    page.on("request", lambda request: events.append(request.url))
    page.on("pageerror", lambda error: events.append(error))
    page.on("console", lambda message: events.append(message.text))
    page.goto(address)
    assert page.evaluate(WARNINGS) == read_json(folder)["warnings"]
    yield page
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for width in (360, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == [], width
    assert page.evaluate(CUT_OFF_IN_PLOTS) == []
    page.close()
    assert events == [address]


def check_rows(page, model, rows):
    """Types each row into "try it", which must answer as the fixed-point model does. Returns its notices."""
    outputs = model.run(rows)
    shown = page.evaluate(TYPE_ROWS, [list(map(repr, row)) for row in rows.tolist()])
    for n, (answer, codes, notice, cells) in enumerate(shown):
        assert codes == " ".join(map(str, outputs.codes[n]))
        assert notice.count("was clamped") == model.encode([rows[n]])[1]
        assert ("far from all that training saw" in notice) == outputs.unknown[n]
        if outputs.unknown[n]:
            assert (answer, set(cells) - {NONE}) == ("unknown", set())
            continue
        assert list(map(float, cells)) == outputs.values[n].tolist()
        if model.has_label:
            assert answer == model.classes[outputs.labels[n]]
        else:
            assert abs(float(answer) - outputs.answers[n]) < 2.0**-model.readout.frac / 10
    page.locator("#try-it button").first.dispatch_event("click")
    return [notice for _, _, notice, _ in shown]


def check_try_it(page, folder):
    """Some of the run's rows, and 200 more: within the input fields, beyond them, and between two codes."""
    run, rng = Run.open(folder), np.random.default_rng(0)
    model, columns = run.fixed_model, []
    for field in model.inputs:
        low, high = field.range
        codes = [
            rng.uniform(low, high, 150),
            rng.integers(low - 2, high + 3, 30) + 0.5,
            rng.normal(0, 3 * high + 1, 20),
        ]
        columns.append(field.decode(np.concatenate(codes)))
    rows = np.vstack([np.column_stack(columns), rng.permutation(run.table.values)[:30]])
    check_rows(page, model, rows)
    outputs = model.run(rows)
    assert len(set(outputs.answers[~outputs.unknown])) > 1


def check_port_list(page, folder):
    """The table of ports says what core.v's top module declares."""
    verilog = (folder / "core.v").read_text()
    top = re.search(rf"module {read_json(folder, 'core.json')['module']}\(.*?endmodule", verilog, re.DOTALL)[
        0
    ]
    declared = re.findall(r"^  (in|out)put (?:\[(\d+):0\] )?(\w+);", top, re.MULTILINE)
    shown = {name: rest for name, *rest in cells(page, "#ports")}
    assert {name: rest[:2] for name, rest in shown.items()} == {
        name: [way, str(int(high or 0) + 1)] for way, high, name in declared
    }
    assert "synchronous and active high" in shown["rst"][2]
    assert set(re.findall(r"always @\((.*edge.*)\)", verilog)) == {"posedge clk"}


def shown_answer(page):
    """The label and the outputs that "try it" shows, or None if it gives no answer."""
    label, *outputs = page.locator("#try-label, #try-it .output").all_text_contents()
    return None if label == NONE else [label, *(float(one) for one in outputs if one != NONE)]


def predicted(folder, file, **reading):
    """The same from `predict`, for each row, image or window."""
    answers = flow.predict(folder, file, reading=flow.TableOptions(**reading))
    return [
        ["unknown"] if unknown else [str(label), *values]
        for unknown, label, *values in zip(
            answers.unknown, answers.labels, *answers.outputs.values(), strict=True
        )
    ]


def choose_file(page, file):
    """Give "try it" a file, and return its notice."""
    page.set_input_files("#try-file", file)
    page.wait_for_function("document.getElementById('try-flag').textContent !== 'reading'", polling=5)
    return page.text_content("#try-notice")


def cells(page, selector):
    return page.eval_on_selector_all(
        f"{selector} tbody tr", "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def plots(folder):
    """The text in each saved plot."""
    return {
        path.stem: "".join(ElementTree.parse(path).getroot().itertext()) for path in folder.glob("plots/*")
    }
