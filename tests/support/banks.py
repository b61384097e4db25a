"""Filter banks for tests, and streams of sound that take the trigger through each of its ways."""

import numpy as np
from gatemint.spec.formats import InputFormat
from gatemint.spec.front.bank.resonators import Band, ResonatorFront, band_near
from gatemint.spec.front.onset import BLOCK
from gatemint.spec.front.sound import SAMPLE, SAMPLE_RATE, SoundFront

EVERY_BAND = tuple(dict.fromkeys(map(band_near, np.geomspace(0.005, 0.5, 400))))


def odd_bands(count, rng):
    """Bands with any coefficients, feeds and trims, such as `band_near` never gives."""
    seconds = rng.integers(100, 256, count).tolist()
    firsts = [int(rng.uniform(-1, 1) * 32 * second**0.5) for second in seconds]
    kinds = [(bool(n & 1), bool(n & 2), int(rng.integers(6))) for n in range(count)]
    return tuple(Band(0, *one, *kind) for *one, kind in zip(firsts, seconds, kinds, strict=True))


def mel_bands(count, lowest=150, highest=7000):
    hertz = np.geomspace(700 + lowest, 700 + highest, count) - 700
    return tuple(dict.fromkeys(band_near(one / SAMPLE_RATE) for one in hertz))


def sound_front(bands=4, window=768, stretches=3, trigger="onset", relative=True):
    chosen = mel_bands(bands) if isinstance(bands, int) else bands
    return SoundFront((SAMPLE,), window, chosen, stretches, relative, (), trigger).with_every_feature()


def resonator_front(channels, bits, window, bands, rng, stretches=1, relative=False):
    """Up to so many `bands`, of any centres and channels."""
    inputs = tuple(InputFormat(f"c{n}", bits, True, 0.0, 0) for n in range(channels))
    centres = np.exp(rng.uniform(np.log(0.007), np.log(0.5), bands))
    chosen = tuple(dict.fromkeys(band_near(one, int(rng.integers(channels))) for one in centres))
    return ResonatorFront(inputs, window, chosen, stretches, relative, ()).with_every_feature()


def tone(centre, height, samples):
    return np.rint(height * np.sin(2 * np.pi * centre * np.arange(samples))).astype(np.int64)


def restless_stream(blocks, rng):
    """Runs of noise and of silence, of every loudness and of many lengths, whose ends fall on no block's."""
    runs, height = [], 30.0
    while sum(map(len, runs)) < blocks * BLOCK:
        height = 2 ** rng.uniform(0, 16) if rng.random() < 0.4 else height * 2 ** rng.uniform(-1.5, 1.5)
        length = int(BLOCK * rng.uniform(0.5, rng.choice([3, 13])))
        runs.append(height * rng.normal(size=length) * (rng.random() > 0.08))
        if rng.random() < 0.1:  # steady noise after silence, and then a rise, which chance seldom gives
            steps = np.repeat([0, 1, 3], (BLOCK * rng.uniform([2, 7, 1], [14, 11, 3])).astype(int))
            runs.append(height * steps * rng.normal(size=len(steps)))
    return np.rint(np.concatenate(runs)[: blocks * BLOCK]).clip(*SAMPLE.range).astype(np.int16)
