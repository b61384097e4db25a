"""The choice of the chip's check behind the sound front end, on made-up words and machines."""

from dataclasses import replace

import numpy as np
import pytest
from gatemint.datasets.split import Split
from gatemint.datasets.table import Table
from gatemint.features.examples import Copies, Examples, Origins
from gatemint.features.watching import watched_features
from gatemint.quantize.unknown.chip.check import choose_check
from gatemint.spec.front.bank.resonators import LOUDEST
from gatemint.spec.front.sound import SAMPLE, SAMPLE_RATE
from support.banks import mel_bands, sound_front

WINDOW, ROWS = 2048, 300
WORDS = sound_front(mel_bands(12, 220, 3400), WINDOW, 4)
MACHINES = sound_front(mel_bands(12, 220, 3400), WINDOW, 1, "none")
SPLIT = Split(np.arange(200), np.arange(200, 250), np.arange(250, ROWS))
TIME = np.arange(WINDOW) / SAMPLE_RATE
FAINT, USUAL, CLIPPED = 58, 3000, 20_000  # deviations in codes; the first is -55 dBFS


def voiced(count, rng, pitch=120, tract=1.0):
    """Harmonics under two of a few resonances, which a shorter `tract` raises."""
    hertz = np.arange(1, 3600 // pitch) * pitch * rng.uniform(0.95, 1.05, (count, 1))
    peaks = np.array([(300, 2200), (700, 1200), (500, 1700)])[rng.integers(3, size=count)] / tract
    heights = sum(1 / np.hypot(1, (hertz - one[:, None]) / 150) for one in peaks.T) / hertz
    turns = hertz[..., None] * TIME + rng.random(hertz.shape)[..., None]
    sounds = np.einsum("nh,nht->nt", heights, np.sin(2 * np.pi * turns, dtype=np.float32))
    return sounds / sounds.std(axis=1, keepdims=True)


def words(count, rng, room=0.02, **voice):
    swell = np.sin(np.pi * (TIME / TIME[-1] / rng.uniform(0.6, 1, (count, 1))).clip(0, 1))
    return swell * voiced(count, rng, **voice) + rng.normal(0, room, swell.shape)


def features(front, values):
    return front.extract(front.takes(np.rint(values).clip(*SAMPLE.range).astype(np.int16)[..., None]))


def examples_of(front, values):
    """No samples are kept, as when the test rows fill the run folder's room for them."""
    table, rows = Table(front.names, features(front, values).astype(np.float64)), np.arange(ROWS)
    noises = np.random.default_rng(9).normal(size=values.shape) * np.geomspace(0.01, 0.3, ROWS)[::-1, None]
    copies = Copies(features(front, values + values.std(axis=1, keepdims=True) * noises), rows)
    origins = Origins(tuple(map(str, rows)), rows, 0 * rows)
    return Examples(front, table, SPLIT, origins, copies, {}, rows[:0], np.empty((0, front.samples, 1)))


def share_unknown(check, front, values):
    assert not check.ranges  # so the shared part is all of the check
    return check.shared.fires(features(front, values)).mean()


@pytest.fixture(scope="module")
def spoken():
    return examples_of(WORDS, USUAL * words(ROWS, np.random.default_rng(0)))


@pytest.mark.parametrize("level", [FAINT, USUAL, CLIPPED])
def test_another_voice_is_known_at_any_level_and_in_any_room(spoken, level):
    rng, check = np.random.default_rng(1), choose_check(spoken, 0)
    for room in 0, 0.2:
        assert share_unknown(check, WORDS, level * words(40, rng, room, pitch=200, tract=0.87)) == 0


def test_a_click_and_a_beep_are_no_words(spoken):
    rng, check = np.random.default_rng(2), choose_check(spoken, 0)
    clicks = 20_000 * np.exp(-TIME / 2e-4) * rng.normal(size=(20, WINDOW))
    beeps = USUAL * np.sin(2 * np.pi * rng.uniform(1000, 3400, (20, 1)) * TIME) * (TIME < 0.1)
    assert share_unknown(check, WORDS, clicks) == share_unknown(check, WORDS, beeps) == 1


def test_the_test_rows_steer_nothing(spoken):
    values = spoken.table.values.copy()
    values[SPLIT.test] = 0
    assert choose_check(replace(spoken, table=replace(spoken.table, values=values)), 0) == choose_check(
        spoken, 0
    )


def test_with_no_trigger_silence_and_noise_are_unknown_and_a_machine_is_known_at_any_level():
    rng = np.random.default_rng(3)
    check, noise = (
        choose_check(examples_of(MACHINES, USUAL * voiced(ROWS, rng)), 0),
        rng.normal(size=(20, WINDOW)),
    )
    stuck = np.linspace(*SAMPLE.range, 20)[:, None] + 0 * noise
    for values in 0 * noise, stuck, noise, FAINT * noise, USUAL * noise, 2 * voiced(20, rng):
        assert share_unknown(check, MACHINES, values) == 1
    for level in FAINT, USUAL, CLIPPED:
        assert share_unknown(check, MACHINES, level * voiced(40, rng)) == 0
    assert not check.knows_still


def test_a_class_that_hisses_is_known_and_the_microphones_own_hiss_is_not():
    rng = np.random.default_rng(4)
    values, noise = USUAL * voiced(ROWS, rng), rng.normal(size=(20, WINDOW))
    values[::3] = rng.normal(0, USUAL, values[::3].shape)
    check = choose_check(examples_of(MACHINES, values), 0)
    assert [share_unknown(check, MACHINES, level * noise) for level in (USUAL, FAINT, 2)] == [0, 0, 1]


def test_a_class_of_silence_stays_known():
    values = USUAL * voiced(ROWS, np.random.default_rng(5))
    values[::3] = 0
    check = choose_check(examples_of(MACHINES, values), 0)
    assert check.knows_still and share_unknown(check, MACHINES, np.zeros((1, WINDOW))) == 0


@pytest.mark.parametrize("front", [WORDS, MACHINES], ids=["onset", "none"])
def test_the_loudness_is_watched_only_where_silence_can_give_a_result(front):
    watched = [front.features[n] for n in watched_features(front, [1])]
    assert (LOUDEST in watched) == (front is MACHINES)
    assert {one.band for one in watched} - {None} == {*range(len(front.bands))}
