"""The filter bank that training offers for recordings, beside the Haar octaves, and its rough price.

It has one stretch of time. Nothing aligns a sensor's windows with a gesture, and a band's level has no sign
to show which way a hand moved, so more stretches cost cells and tell gestures apart no better than Haar does.
"""

import math

import numpy as np

from ...spec.formats import InputFormat
from ...spec.front.bank.resonators import ResonatorFront, band_near
from ..choice import Offer

_LOWEST, _HIGHEST = 0.007, 0.45  # cycles a sample; the lowest bands also show the check a slow shaking
_SPACING = 1.18  # between centres: the bands overlap, so that the choice can put one on a resonance
_FEWEST_CYCLES = 2  # of the lowest band in a window, since a resonator takes over one to build up
_MOST_BANDS = 48  # of all channels: each takes about five clocks a sample, and its share of training's time
_FEWEST_BANDS = 8  # of a channel: fewer are hardly finer than the Haar octaves
_BASE_CELLS, _CHANNEL_CELLS = 200, 14
_HANDICAP_CELLS = 200  # so that Haar wins a near tie: a bank takes three more block RAMs, and sees no tilt


def resonator_offers(channels: tuple[InputFormat, ...], window: int) -> list[Offer]:
    """Returns the bank. A short window or many channels get fewer bands, or no offer."""
    lowest = max(_LOWEST, _FEWEST_CYCLES / window)
    count = min(round(math.log(_HIGHEST / lowest, _SPACING)) + 1, _MOST_BANDS // len(channels))
    if count < _FEWEST_BANDS:
        return []
    centres = np.geomspace(lowest, _HIGHEST, count).tolist()
    bands = dict.fromkeys(band_near(one, channel) for channel in range(len(channels)) for one in centres)
    front = ResonatorFront(channels, window, tuple(bands), stretches=1, relative=False, features=())
    return [Offer(front.with_every_feature(), _cells, reserve=True)]


def _cells(front: ResonatorFront) -> int:
    return _BASE_CELLS + _HANDICAP_CELLS + _CHANNEL_CELLS * len({band.channel for band in front.bands})
