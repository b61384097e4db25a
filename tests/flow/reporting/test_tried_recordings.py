"""A recording in "try it" gets the answers of `predict`, or the command that will give them."""

import json

import msgspec
import numpy as np
import pytest
from gatemint import flow
from support.cases import slow_but
from support.chains import noise, signal_front
from support.flow_tools import gatemint
from support.pages import cells, choose_file, opened, predicted, shown_answer

FEATURES = "([front, windows]) => JSON.parse(windows).map(codes => extractFeatures(codes, front))"
SAMPLES = 110


def motion(seed, shake):
    """Three axes, in g."""
    return np.random.default_rng(seed).normal((0, 0, 1), shake, (SAMPLES, 3)).round(4)


def text(header, *columns, separator=","):
    rows = [separator.join(map(str, row)) for row in zip(*columns, strict=True)]
    return "".join(f"{line}\n" for line in [*filter(None, [header]), *rows])


def times(step, start=0):
    return (start + step * np.arange(SAMPLES)).round(6)


def stamps(rate):
    return [f"2024-05-01 12:00:{seconds:06.3f}" for seconds in times(1 / rate)]


def make_run(root, write, *flags):
    for name, shake in {"calm": 0.03, "rough": 0.15}.items():
        (root / "in" / name).mkdir(parents=True)
        for number in range(5):
            (root / "in" / name / f"{number}.csv").write_text(write(*motion([number, len(name)], shake).T))
    return finish_run(root / "in", root / "out", *flags)


def finish_run(source, folder, *flags):
    gatemint("train", source, "-o", folder, "--window", 32, "--model", "svm", "--epochs", 20, *flags)
    gatemint("quantize", folder, "--bits", 9, "--no-strict", "--no-unknown")  # so that every score shows
    flow.report(folder)
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return make_run(
        tmp_path_factory.mktemp("recordings"), lambda *axes: text("time_ms,x,y,z", times(10), *axes)
    )


@pytest.fixture(scope="module")
def page(browser, run):
    with opened(browser, run) as page:
        yield page


def tried(page, folder, content):
    """Returns the file, the page's answer for each window, and its notice."""
    (file := folder / "one.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    page.set_input_files("#try-file", [])
    notice = choose_file(page, file)
    rows = cells(page, "#try-windows")
    return file, [[label, *map(float, outputs.split(","))] for _, label, outputs in rows], notice


LAYOUTS = {
    "as in training": lambda *axes: text("time_ms,x,y,z", times(10, 500), *axes),
    "channels alone": lambda *axes: text("x,y,z", *axes),
    "another order": lambda x, y, z: text('Z, "heat", y, X', z, x + 20, y, x),
    "no header": lambda *axes: text("", *axes),
    "no header, and a clock": lambda *axes: text("", times(10, 81234), *axes, separator="\t"),
    "no header, and dates": lambda *axes: text("", stamps(100), *axes),
    "decimal commas": lambda *axes: text("t;x;y;z", times(0.01), *axes, separator=";").replace(".", ","),
    "a title and units": lambda *axes: "Logger 7\n\n" + text("x y z\n(g) (g) (g)", *axes, separator="  "),
    "from Windows": lambda *axes: "\ufeff" + text("x,y,z", *axes).replace("\n", ",\r\n"),
    "from NumPy": lambda *axes: text("# x y z", *axes, separator=" ") + "# the end\n",
    "from pandas": lambda *axes: text(",x,y,z", times(1), *axes),
    "from R": lambda *axes: text('"x" "y" "z"', [f'"{n}"' for n in times(1, 1)], *axes, separator=" "),
    "two joined": lambda *axes: text("x,y,z", *axes) * 2,
    "a drifting clock": lambda *axes: text("timestamp,x,y,z", times(0.0105, 1.7e9), *axes),
    "a column of units": lambda *axes: text(
        "x,y,z,unit", *np.rint(np.array(axes) * 256), ["counts"] * SAMPLES
    ),
    "beyond the range": lambda x, y, z: text("x,y,z", x * 9, y * 9, z),
}


@pytest.mark.parametrize("layout", slow_but([*LAYOUTS][:10], LAYOUTS))
def test_a_recording_gets_the_answers_of_predict(page, run, tmp_path, layout):
    number = [*LAYOUTS].index(layout)
    file, answers, notice = tried(
        page, tmp_path, LAYOUTS[layout](*motion(number, (0.03, 0.15)[number % 2]).T)
    )
    assert answers == predicted(run, file) and len({score for _, score in answers}) > 1
    assert shown_answer(page) == answers[0]
    if layout == "beyond the range":
        assert f"Clamped {flow.predict(run, file).clamped} values" in notice
    else:
        assert answers[0][0] == ("calm", "rough")[number % 2]


def test_another_unit_is_converted_once_it_is_chosen(page, run, tmp_path):
    file, answers, notice = tried(page, tmp_path, text("x,y,z", *np.rint(motion(0, 0.1) * 1000).T))
    assert answers == [] and "shows the unit mg, and the model's is g" in notice
    page.select_option("#try-unit", "mg")
    page.get_by_role("button", name="2", exact=True).click()
    assert shown_answer(page) == predicted(run, file, unit="mg")[2]
    page.select_option("#try-unit", "")


@pytest.mark.parametrize(
    ("write", "notice"),
    [
        (lambda *axes: text("time_ms,x,y,z", times(5), *axes), "200 samples a second"),
        (lambda *axes: text("", times(0.02), *axes), "50 samples a second"),
        (lambda *axes: text("when,x,y,z", stamps(400), *axes), "cannot resample. Run gatemint predict"),
        (lambda *axes: text("x,y,w", *axes), "needs the channels"),
        (lambda x, y, z: text("", x, y), "finds 2 channels"),
        (lambda *axes: text("0,1,2", *axes), "may number the columns"),
        (lambda x, y, z: text("x,y,z", x, ["?", *y[1:]], z), "Line 2, column 2"),
        (lambda *axes: text("x,y,z", *axes) + "1,2\n", "Line 112 has 2 cells"),
        (lambda *axes: text("x;y;z", *[["1,234"] * SAMPLES] * 3, separator=";"), "--decimal"),
        (lambda *axes: text("x,y,z", *(axis[:31] for axis in axes)), "fewer than a window of 32"),
        (lambda *axes: text("x,y,z", *axes).encode("utf-16"), "only UTF-8"),
        (lambda *axes: "", "no rows of numbers"),
    ],
)
def test_what_the_page_cannot_answer_is_named(page, tmp_path, write, notice):
    _, answers, said = tried(page, tmp_path, write(*motion(0, 0.1).T))
    assert answers == [] and shown_answer(page) is None and notice in said


@pytest.mark.parametrize(("bits", "window"), [(5, 37), (16, 300)])
def test_every_feature_is_the_reference_s(page, bits, window):
    rng = np.random.default_rng(0)
    front = signal_front(2, bits, window, 100, rng)
    windows = noise(front, 6, rng)
    other = msgspec.json.decode(msgspec.json.encode(front))
    other |= {"inputs": [one.range._asdict() for one in front.inputs]}
    assert (
        page.evaluate(FEATURES, [other, json.dumps(windows.mT.tolist())]) == front.extract(windows).tolist()
    )


@pytest.mark.acceptance
def test_a_model_of_unnamed_channels_leaves_out_what_training_did(browser, tmp_path):
    def write(x, y, z):
        return text("", times(10), x, x[::-1], y, z)

    run = make_run(tmp_path, write, "--ignore", 3)
    with opened(browser, run) as page:
        for header in ("", "ms,a,b,c,d\n"):
            file, answers, _ = tried(page, tmp_path, header + write(*motion(9, 0.1).T))
            assert answers == predicted(run, file)


@pytest.mark.acceptance
def test_a_model_of_one_long_table(browser, tmp_path):
    states = [("calm", 0.03), ("rough", 0.15)] * 5
    body = "".join(text("", [name] * SAMPLES, *motion(n, shake).T) for n, (name, shake) in enumerate(states))
    (tmp_path / "log.csv").write_text(f"state,x,y,z\n{body}")
    run = finish_run(tmp_path / "log.csv", tmp_path / "out", "--label", "state")
    with opened(browser, run) as page:
        for content in (f"state,x,y,z\n{body}", body, text("", *motion(9, 0.1).T)):
            file, answers, _ = tried(page, tmp_path, content)
            assert answers == predicted(run, file)
