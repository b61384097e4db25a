"""A sound file in "try it" gets the answers of `predict`, or the reason that it gets none."""

import msgspec
import numpy as np
import pytest
from gatemint import flow
from gatemint.datasets.folders.sounds import array_sound
from gatemint.features.sounds.clips import clip_codes
from gatemint.flow.reporting.try_it import bank_settings
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.bank.resonators import ResonatorFront, band_near
from gatemint.spec.front.onset import BLOCK, onsets
from gatemint.spec.front.sound import SAMPLE_RATE
from support.chirps import GLIDES, chirps, hiss, save, sound_run, write_chirps
from support.pages import cells, choose_file, opened, predicted, shown_answer

UP, DOWN = GLIDES
SPOKEN = [UP, DOWN, DOWN, UP]
FEATURES = "([front, windows]) => windows.map(channels => extractFeatures(channels, front))"
CODES = "async () => [...(await readSound(chooser.files[0], model.source)).codes]"
OUTLINED = """() => {
    const canvas = document.getElementById("try-samples");
    const copy = new OffscreenCanvas(canvas.width, 1).getContext("2d");
    copy.drawImage(canvas, 0, -canvas.height / 2);
    const row = copy.getImageData(0, 0, canvas.width, 1).data;
    const isWarm = x => x >= 0 && row[4 * x] > row[4 * x + 2] + 40;
    return [...Array(canvas.width).keys()].filter(x => isWarm(x) && !isWarm(x - 1)).length / 2;
}"""


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return write_chirps(tmp_path_factory.mktemp("chirps"), 10)


@pytest.fixture(scope="module")
def run(tmp_path_factory, clips):
    sound_run(clips, folder := tmp_path_factory.mktemp("run"), "--model", "svm", "--epochs", 20)
    return folder


@pytest.fixture(scope="module")
def page(browser, run):
    with opened(browser, run) as page:
        yield page


def tried(page, file):
    """Returns the page's answer for each event, and its notice."""
    page.set_input_files("#try-file", [])
    notice = choose_file(page, file)
    return [
        [label, *map(float, outputs.split(","))] for *_, label, outputs in cells(page, "#try-windows")
    ], notice


@pytest.mark.parametrize(
    ("name", "subtype", "gains"),
    [
        ("one.wav", "PCM_16", [1]),
        ("loud.wav", "FLOAT", [3]),
        ("stereo.wav", "PCM_24", [1, 0.3]),
        ("antiphase.wav", "PCM_32", [0.9, -1]),
        ("coarse.wav", "PCM_U8", [1]),
        ("extensible.wavex", "DOUBLE", [0.01]),
    ],
)
def test_a_wav_at_the_model_s_rate_gets_exactly_the_answers_of_predict(
    page, run, tmp_path, name, subtype, gains
):
    file = save(tmp_path / name, np.outer(chirps(SPOKEN, 1), gains), subtype=subtype)
    file = file.rename(file.with_suffix(".wav"))
    answers, notice = tried(page, file)
    assert answers == predicted(run, file) and [label for label, _ in answers] == SPOKEN and not notice
    times = [f"{time:.2f}\N{NO-BREAK SPACE}s" for time in flow.predict(run, file).times]
    assert [row[1] for row in cells(page, "#try-windows")] == times
    assert page.evaluate(OUTLINED) == len(SPOKEN) and page.inner_text("#try-tally").startswith("4 events")
    page.get_by_role("button", name="2", exact=True).click()
    assert shown_answer(page) == answers[2] and page.inner_text("#try-flag") == "event 2"


def test_every_16_bit_code_is_read_as_it_is(page, tmp_path):
    codes = np.arange(-(2**15), 2**15, dtype=np.int16)
    tried(page, save(tmp_path / "ramp.wav", codes))
    assert page.evaluate(CODES) == codes.tolist()


@pytest.mark.parametrize(
    ("name", "rate", "subtype"),
    [
        ("a.wav", 8000, "PCM_16"),
        ("a.wav", 8000, "ULAW"),
        ("a.flac", 44100, "PCM_24"),
        ("a.ogg", 22050, "VORBIS"),
        ("a.ogg", 48000, "OPUS"),
        ("a.mp3", 16000, None),
        ("a.mp3", 44100, None),
    ],
)
def test_other_rates_and_formats_get_the_labels_of_predict(page, run, tmp_path, name, rate, subtype):
    file = save(tmp_path / name, chirps(SPOKEN, 2, rate), rate, subtype)
    answers, notice = tried(page, file)
    labels = [label for label, _ in answers]
    assert labels == [label for label, _ in predicted(run, file)]
    assert labels[-4:] == SPOKEN  # Vorbis may begin with a click, which is an event too
    assert f"resampled from {rate:,} Hz, so the answers may differ slightly" in notice
    assert np.abs(np.array(page.evaluate(CODES)) - clip_codes(file)).max() <= 1


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_the_resampler_is_within_60_db_of_predict_s(page, rate):
    noise = np.random.default_rng(0).normal(0, 0.1, (3001, 1)).astype(np.float32)
    script = "([samples, ...rates]) => [...resample(samples, ...rates)]"
    found = np.array(page.evaluate(script, [noise[:, 0].tolist(), rate, SAMPLE_RATE]))
    wanted = array_sound(noise, rate, SAMPLE_RATE)
    assert np.linalg.norm(found - wanted) < 1e-3 * np.linalg.norm(wanted)


def test_the_trigger_is_the_reference_s(page):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 14 * BLOCK, 200)
    loudness = np.repeat(2 ** rng.uniform(0, 15, 200) * (rng.random(200) > 0.1), lengths)
    stream = (loudness * rng.uniform(-1, 1, len(loudness))).astype(np.int16)
    script = (
        "([text, windows]) => windows.map(window => onsets(JSON.parse(text), window, model.source.onset))"
    )
    wanted = [onsets(stream, blocks * BLOCK).tolist() for blocks in (3, 8, 24)]
    assert page.evaluate(script, [str(stream.tolist()), [3 * BLOCK, 8 * BLOCK, 24 * BLOCK]]) == wanted
    assert all(wanted) and sum(map(len, wanted)) > 30


@pytest.mark.parametrize(
    ("bits", "window", "stretches", "relative"), [(16, 2048, 1, False), (7, 111, 3, True)]
)
def test_every_feature_of_every_band_is_the_reference_s(page, bits, window, stretches, relative):
    rng, time = np.random.default_rng(0), np.arange(window)[:, None]
    inputs = tuple(InputFormat(name, bits, signed=True, offset=0.0, frac=0) for name in "xy")
    centres = dict.fromkeys(band_near(centre) for centre in np.geomspace(0.005, 0.5, 200))
    bands = tuple(band_near(band.centre, n % 2) for n, band in enumerate(centres))
    front = ResonatorFront(inputs, window, bands, stretches, relative, ()).with_every_feature()
    low, high = inputs[0].range
    squares = [np.where(np.sin(time * rng.uniform(0.05, 1, 2)) > 0, high, low) for _ in range(3)]
    windows = np.array([*squares, rng.integers(low, high, (window, 2)), rng.integers(-2, 2, (window, 2))])
    settings = msgspec.json.decode(msgspec.json.encode(front)) | bank_settings(front)
    assert page.evaluate(FEATURES, [settings, windows.mT.tolist()]) == front.extract(windows).tolist()


@pytest.mark.parametrize(("samples", "cause"), [(np.full(5, 0.5), "it is silent"), (hiss(), "its own noise")])
def test_a_sound_with_no_event_is_drawn_and_gets_no_answer(page, run, tmp_path, samples, cause):
    answers, notice = tried(page, file := save(tmp_path / "none.wav", samples))
    assert answers == predicted(run, file) == [] and shown_answer(page) is None
    assert "There is no event" in notice and cause in notice and page.inner_text("#try-flag") == "no event"
    assert page.is_visible("#try-samples") and page.evaluate(OUTLINED) == 0


def test_a_long_sound_is_drawn_around_the_chosen_event(page, run, tmp_path):
    answers, _ = tried(page, file := save(tmp_path / "long.wav", chirps(SPOKEN * 10)))
    assert answers == predicted(run, file) and "from 0.0 to" in page.inner_text("#try-caption")
    page.get_by_role("button", name="39", exact=True).click()
    assert "to 17.0 s of 17.0 s" in page.inner_text("#try-caption") and page.evaluate(OUTLINED) > 1


@pytest.mark.parametrize(
    ("suffix", "damage", "said"),
    [
        *((suffix, lambda data: data[: len(data) // 2], "cut short") for suffix in ("wav", "ogg", "mp3")),
        ("flac", lambda data: data[: len(data) // 2], "damaged"),
        ("wav", lambda data: data[:30], "cut short"),
        ("wav", lambda data: data[:22] + bytes(2) + data[24:], "states no format"),
        ("wav", lambda data: data[:24] + bytes(4) + data[28:], "a rate of 0 Hz"),
        ("wav", lambda data: b"", "It is empty"),
        ("wav", lambda data: b"These are words, and no sound.", "is no sound file"),
    ],
)
def test_a_damaged_file_is_named(page, tmp_path, suffix, damage, said):
    file = save(tmp_path / f"<b>&amp;.{suffix}", chirps(SPOKEN, rate=16000), 16000)
    file.write_bytes(damage(file.read_bytes()))
    answers, notice = tried(page, file)
    assert answers == [] and shown_answer(page) is None and not page.is_visible("#try-samples")
    assert notice.startswith(f"{file.name}: ") and said in notice


@pytest.mark.parametrize(
    ("samples", "said"), [([], "no samples"), ([0, np.nan], "NaN"), ([0, 3000.0], "as large as 3000")]
)
def test_samples_that_are_no_sound_are_refused(page, tmp_path, samples, said):
    answers, notice = tried(page, save(tmp_path / "odd.wav", np.array(samples), subtype="FLOAT"))
    assert answers == [] and said in notice


def test_windows_follow_each_other_with_no_trigger(browser, clips, tmp_path):
    said = sound_run(clips, run := tmp_path / "run", "--model", "svm", "--epochs", 20, "--trigger", "none")
    assert "on test windows" in said and "event" not in said
    with opened(browser, run) as page:
        sound = chirps(SPOKEN)
        for samples, count in ((sound, len(sound) // 2048), (sound[3500:4000], 1), (np.zeros(5000), 0)):
            answers, _ = tried(page, file := save(tmp_path / "one.wav", samples))
            assert answers == predicted(run, file) and len(answers) == count
