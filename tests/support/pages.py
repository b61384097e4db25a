"""Opening report.html in a browser, and reading what it shows."""

from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
from gatemint import flow
from support.flow_tools import ROOT, read_json

PUMP = ROOT / "tests/flow/reporting/pump.csv"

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


def plots(folder):
    """The text in each saved plot."""
    return {
        path.stem: "".join(ElementTree.parse(path).getroot().itertext()) for path in folder.glob("plots/*")
    }
