"""The filter bank's specification: its arithmetic, its bounds, and what it makes of tones and of silence."""

from itertools import pairwise

import msgspec
import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.sim.vectors import extreme_samples
from gatemint.spec.front.bank.bands import Band, band_near
from gatemint.spec.front.bank.filtering import band_totals
from gatemint.spec.front.bank.resonators import DEPTH, LOUDEST, BankFeature, ResonatorFront
from gatemint.spec.front.onset import BLOCK
from gatemint.spec.front.sound import SAMPLE, SAMPLE_RATE, SoundFront
from msgspec.structs import replace
from support.banks import EVERY_BAND, mel_bands, odd_bands, resonator_front, sound_front, tone
from support.chains import noise, revealing_chain, signal_front

EVERY = sound_front(EVERY_BAND, 4096, 2, "none")


def outputs_by_hand(codes, band, guard):
    """Each output of a band with the number of its sample, in Python's own integers."""
    fed = [b - a << guard for a, b in pairwise([codes[0], *codes])]
    if band.halved:
        padded = [0] * 4 + fed
        fed = [
            sum(w * one for w, one in zip((1, 4, 6, 4, 1), padded[n:], strict=False)) for n in range(len(fed))
        ]
        fed = fed[1::2]
    if band.steep:
        fed = [b - a for a, b in pairwise([0, *fed])]
    last = before = 0
    for number, one in enumerate(fed, 1):
        last, before = one + (band.first * last - band.second * before) // 256, last
        yield number * band.step - 1, last


@pytest.mark.parametrize("seed", range(6))
def test_the_totals_are_those_of_the_plain_recurrence(seed):
    rng, stretches = np.random.default_rng(seed), 1 + seed % 3
    front = resonator_front(2, (10, 16)[seed % 2], stretches * int(rng.integers(30, 90)), 8, rng, stretches)
    if seed > 3:  # these overflow 32 bits
        front = replace(front, bands=odd_bands(6, rng), features=())
    codes = np.concatenate([noise(front, 2, rng), *extreme_samples(front)])
    wanted = np.zeros((len(codes), len(front.bands), stretches), dtype=np.int64)
    for row, number in np.ndindex(wanted.shape[:2]):
        band = front.bands[number]
        for sample, output in outputs_by_hand(codes[row, :, band.channel].tolist(), band, front.guard_bits):
            wanted[row, number, sample // front.stretch_samples] += abs(output)
        wanted[row, number] >>= band.trim
    assert np.array_equal(front.totals(codes), wanted)


def test_totals_do_not_depend_on_the_batch_or_on_the_other_bands():
    front = replace(EVERY, window=16)
    codes = noise(front, 500, np.random.default_rng(0))
    totals = front.totals(codes)
    assert np.array_equal(totals[-3:], front.totals(codes[-3:]))
    assert np.array_equal(totals[:, 5::9], replace(front, bands=front.bands[5::9], features=()).totals(codes))
    assert front.extract(codes[:0]).shape == (0, len(front.features))


@pytest.mark.parametrize("band", EVERY_BAND[::6], ids=EVERY.band_name)
def test_the_extreme_patterns_come_within_a_hundredth_of_an_outputs_bound_and_near_a_sums(band):
    front = sound_front((band,), 2048, 1, "none")
    windows = np.concatenate([*extreme_samples(front)])
    furthest = max(abs(y) for one in windows for _, y in outputs_by_hand(one[:, 0].tolist(), band, 0))
    assert 0.99 * band.bound(front.span) < furthest <= band.bound(front.span)
    assert front.sum_bound(band) / 2 < front.totals(windows).max() << band.trim <= front.sum_bound(band)
    assert (front.extract(windows) <= [span.high for span in front.ranges]).all()


def test_the_bands_cover_speech_and_vibration_with_a_quality_near_four():
    for centre in np.geomspace(0.009, 0.46, 200):
        band = band_near(centre, 2)
        assert abs(band.centre / centre - 1) < 0.08 and 2.9 < band.centre / band.width < 6.1
        assert band.channel == 2
    assert len(mel_bands(24)) == len(mel_bands(24, highest=3800)) == 24


@pytest.mark.parametrize(("height", "error"), [(32767, 0.02), (30, 0.05)])
def test_a_tone_has_its_predicted_total_at_full_scale_and_when_quiet(height, error):
    # Off the centre by a little, so that no tone meets the same few phases again and again.
    centres = [1.003 * band.centre for band in EVERY_BAND]
    totals = EVERY.totals(np.array([tone(one, height, EVERY.window) for one in centres])[..., None])[..., 1]
    gains = np.array([band.gain(one) for band, one in zip(EVERY_BAND, centres, strict=True)])
    assert np.allclose(totals.diagonal(), gains * height * EVERY.stretch_samples * 2 / np.pi, rtol=error)
    emphasis = gains / (2 * np.sin(np.pi * np.array(centres)))
    assert emphasis.max() < 2.1 * emphasis.min()
    for centre, row in zip(centres, totals, strict=True):  # an octave away, aliases included, a band is weak
        far = [abs(np.log2(band.centre / centre)) > 1 for band in EVERY_BAND]
        assert row[far].max() < 0.55 * row.max()


def test_a_constant_gives_nothing_and_changes_nothing():
    codes = np.random.default_rng(0).integers(-300, 300, (1, EVERY.window, 1))
    assert np.array_equal(EVERY.totals(codes), EVERY.totals(codes + 32000))
    assert not EVERY.totals(np.full_like(codes, -32768)).any()


def test_what_rings_on_after_a_sound_is_less_than_a_tone_of_two_codes():
    rng = np.random.default_rng(0)
    codes = np.zeros((60, 3072, 1), dtype=np.int64)
    codes[:, :64] = noise(replace(EVERY, window=64), len(codes), rng)
    left = band_totals(codes, EVERY_BAND, 3, EVERY.span, 0)[..., -1].max(axis=0)
    assert (left < [2 * band.gain(band.centre) * 1024 * 2 / np.pi for band in EVERY_BAND]).all()


def test_relative_features_ignore_the_gain_and_the_loudest_level_follows_it():
    front = sound_front(12, 2048, 4, "none")
    codes = np.random.default_rng(0).integers(-500, 500, (3, front.window, 1))
    codes[:, 1024:] = 0
    quiet, loud = front.extract(codes), front.extract(32 * codes)
    assert front.features[-1] == LOUDEST and np.abs(loud[:, -1] - quiet[:, -1] - 5 * 16).max() <= 1
    assert np.abs(loud - quiet)[:, :-1].reshape(3, -1, 4)[..., :2].max() <= 2
    assert (loud[:, :-1].max(axis=1) == DEPTH).all() and (loud[:, 3:-1:4] == 0).all()


@pytest.mark.parametrize("relative", [False, True])
def test_keeping_changes_no_feature_and_drops_what_none_needs(relative):
    rng = np.random.default_rng(3)
    front = resonator_front(3, 10, 64, 9, rng, 2, relative)
    codes, indices = noise(front, 5, rng), [7, 2, 3]
    kept = front.keeping(indices)
    assert np.array_equal(kept.extract(codes), front.extract(codes)[:, indices])
    assert kept.names == tuple(front.names[n] for n in indices)
    assert kept.bands == (front.bands if relative else (front.bands[1], front.bands[3]))
    assert {n for n, field in enumerate(kept.inputs) if field.bits} == {band.channel for band in kept.bands}
    assert front.keeping([]).extract(codes).shape == (5, 0)


def test_each_pattern_raises_its_own_feature_most():
    front = sound_front(5, 1536, 3, relative=False)
    patterns = front.feature_patterns()
    codes = np.zeros((len(patterns), front.samples, 1), dtype=np.int64)
    for one, (at, channel, signs, _) in zip(codes, patterns, strict=True):
        one[at, channel] = 1000 * signs
    assert front.extract(codes).argmax(axis=1).tolist() == [*range(len(front.features))]


def test_every_admissible_take_is_one_event_and_listening_finds_them_all():
    rng, front = np.random.default_rng(0), sound_front()
    takes = front.admissible(np.concatenate([noise(front, 6, rng), np.zeros((1, front.samples, 1), int)]))
    chain = revealing_chain(front, rng, exact=True)
    starts, outputs = chain.listen(takes.ravel())
    assert starts.tolist() == [front.lead + n * front.samples for n in range(len(takes))]
    assert np.array_equal(outputs, chain.predict(takes))
    assert len(chain.listen(takes.ravel()[:-1])[0]) == len(takes) - 1
    assert chain.listen(np.zeros(9 * BLOCK, dtype=np.int16))[1].shape == (0, len(chain.outputs))


def test_without_a_trigger_windows_follow_each_other_and_any_codes_are_admissible():
    rng, front = np.random.default_rng(0), sound_front(window=60, trigger="none")
    codes, chain = noise(front, 3, rng), revealing_chain(front, rng, exact=True)
    starts, outputs = chain.listen(codes.ravel()[:-1])
    assert starts.tolist() == [0, 60] and np.array_equal(outputs, chain.predict(codes[:2]))
    assert front.admissible(codes) is codes


def test_listening_refuses_other_front_ends_and_other_codes():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="only a model of sounds"):
        revealing_chain(signal_front(1, 8, 8, 2, rng), rng).listen(np.zeros(8, dtype=int))
    chain = revealing_chain(sound_front(), rng)
    for stream, words in (np.zeros(9), "integer"), (np.zeros((9, 1), int), "one row"), ([1 << 15], "32767"):
        with pytest.raises(InputError, match=words):
            chain.listen(np.array(stream))


def test_both_kinds_survive_json():
    for front in sound_front(), resonator_front(2, 10, 50, 4, np.random.default_rng(0)):
        assert msgspec.json.decode(msgspec.json.encode(front), type=SoundFront | ResonatorFront) == front


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"stretches": 5}, "no 5 equal stretches"),
        ({"stretches": 0}, "from 1 to 64 bands"),
        ({"stretches": 2, "features": ()}, "a multiple of 256"),
        ({"window": 512, "stretches": 2, "features": ()}, "at least 768"),
        ({"bands": (band_near(0.1),) * 4}, "the same channel and centre"),
        ({"bands": (band_near(0.1, 1),)}, "no channel"),
        ({"features": (BankFeature(4),)}, "no such feature"),
        ({"features": (BankFeature(0, 3),)}, "no such feature"),
        ({"sample_rate": 16_000}, f"at {SAMPLE_RATE} Hz"),
        ({"inputs": (replace(SAMPLE, bits=12),)}, "16 bits"),
    ],
)
def test_an_impossible_front_end_is_refused(change, words):
    with pytest.raises(InputError, match=words):
        SoundFront(**msgspec.structs.asdict(sound_front()) | change)


def test_a_resonator_that_would_not_die_away_is_refused():
    for first, second in (0, 256), (512, 255), (0, 0):
        with pytest.raises(InputError, match="rings and dies away"):
            Band(0, first, second, False, False, 0)
    with pytest.raises(InputError, match="cycles a sample"):
        band_near(440)
