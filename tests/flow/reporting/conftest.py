import shutil

import pytest
from gatemint import flow
from support.pages import PUMP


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


@pytest.fixture(scope="module")
def pump(tmp_path_factory):
    """Six classes, long names, and a reading of 10 MHz that varies by hundredths."""
    folder = tmp_path_factory.mktemp("pump") / "out"
    flow.train(PUMP, folder, training=flow.TrainOptions(hidden=(6,), epochs=60))
    flow.quantize(folder, quantizing=flow.QuantizeOptions(bits=5), strict=False)
    flow.export(folder, board="none", stages=1)
    flow.report(folder)
    return folder
