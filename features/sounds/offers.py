"""The filter banks that training offers for sound. One pass of the finest serves them all."""

import numpy as np
from msgspec.structs import replace

from ...common.arrays import Ints
from ...spec.front.bank.resonators import band_near
from ...spec.front.sound import SAMPLE, SAMPLE_RATE, SoundFront
from ..choice import Offer
from .planning import Plan

_BANDS = 16  # each takes clocks, not cells; more would be narrower than a resonator is
_LOWEST_HZ, _HIGHEST_HZ = 220.0, 6500.0
_TOP_SHARE = 0.85  # of the recordings' bandwidth is the highest centre, so that the band lies within it
_LEAST_TOP_HZ = 3000.0  # bands above a low hum still show when something else is heard
_MEL_HZ = 700.0  # the ear's bands are evenly spaced below about this, and in equal ratios above it
_STRETCHES = {"onset": (4, 8, 2), "none": (1, 4)}
"""A detector takes the first. Windows that follow each other cut a sound anywhere, so need few."""
_BASE_CELLS, _BAND_CELLS = 600, 2


def finest_bank(plan: Plan) -> SoundFront:
    """Returns the bank with every band and the most stretches. Its totals are not trimmed."""
    top = np.clip(_TOP_SHARE * plan.highest_hz, _LEAST_TOP_HZ, _HIGHEST_HZ)
    centres = np.geomspace(_LOWEST_HZ + _MEL_HZ, top + _MEL_HZ, _BANDS) - _MEL_HZ
    bands = dict.fromkeys(replace(band_near(hertz / SAMPLE_RATE), trim=0) for hertz in centres)
    stretches = max(_STRETCHES[plan.trigger])
    return SoundFront((SAMPLE,), plan.window, tuple(bands), stretches, True, (), plan.trigger)


def sound_offers(finest: SoundFront) -> list[Offer]:
    """Returns all of the bands in each count of stretches, and every second band in the first count."""
    bands, counts = tuple(band_near(band.centre) for band in finest.bands), _STRETCHES[finest.trigger]
    layouts = [*((bands, count) for count in counts), (bands[1::2], counts[0])]
    fronts = (replace(finest, bands=some, stretches=count).with_every_feature() for some, count in layouts)
    return [Offer(front, _cells, watched_only=1) for front in fronts]  # the gain, which says nothing


def _cells(front: SoundFront) -> int:
    return _BASE_CELLS + _BAND_CELLS * len(front.bands)


def offered_features(offer: Offer, finest: SoundFront, totals: Ints) -> np.ndarray:
    """Returns the features of an offer, from the `finest` bank's totals."""
    front = offer.front
    assert isinstance(front, SoundFront)
    own = totals[:, [finest.bands.index(replace(band, trim=0)) for band in front.bands]]
    joined = own.reshape(len(own), len(front.bands), front.stretches, -1).sum(axis=3)
    trims = np.array([band.trim for band in front.bands])
    return front.features_of(joined >> trims[:, None]).astype(np.int16)
