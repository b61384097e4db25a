"""Which of a front end's features the check for unknown input watches, whatever the classifier reads.

A classifier may need only two features, which cannot show a stuck axis or tell noise from a texture. The
rules here add as little hardware as they can to that of the features which the classifier was given.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import singledispatch
from typing import TypeVar

import numpy as np

from ..spec.front.bank.resonators import LOUDEST, BankFeature, ResonatorFront
from ..spec.front.base import FrontEnd
from ..spec.front.image import DETAILS, ImageFront
from ..spec.front.signal import SignalFeature, SignalFront
from ..spec.front.sound import SoundFront

_MOST_FEATURES = 32  # of a Haar front end or a bank: more hardly steady a sum
_MOST_ALIKE = 128  # of any other, such as pixels, each of which says little
_MOST_CHANNELS = 8  # each takes about 12 cells
_SLOPE_LEVELS = (2, 3)  # beside the first; noise shows in their ratios, and deeper sums have too few terms
_SLOPE_BANDS = 6  # serve the same purpose behind a filter bank
_ZONES_A_LEVEL = 3  # so that one blank zone of an image does not decide
_SPECTRUM_BANDS = 16  # of a sound, since a tone shows only in the bands beside it
_FADING_BANDS = 4  # in each of two later stretches, which show a click's end and a noise's steadiness

_Kind = TypeVar("_Kind")


@singledispatch
def watched_features(front: FrontEnd, chosen: Sequence[int]) -> list[int]:
    """Returns the indices of the features to watch, the most needed first. `chosen` are the classifier's."""
    # A fixed shuffle, since an even stride could take one column of a grid of pixels.
    return [chosen[n] for n in np.random.default_rng(0).permutation(len(chosen))[:_MOST_ALIKE]]


@watched_features.register
def _of_recordings(front: SignalFront, chosen: Sequence[int]) -> list[int]:
    """Returns each channel's finest detail and its mean, and the slope of one channel's spectrum."""
    channels = _watched_channels([one.channel for one in front.features], chosen)
    lead = channels[0]
    wanted = [one for c in channels for one in (SignalFeature("detail", c, 1), SignalFeature("mean", c))]
    wanted += [
        *(SignalFeature("detail", lead, level) for level in _SLOPE_LEVELS),
        SignalFeature("swing", lead),
    ]
    needed = [front.features.index(one) for one in wanted if one in front.features]
    return _first_distinct([*needed, *(n for n in chosen if front.features[n].channel in channels)])


@watched_features.register
def _of_resonators(front: ResonatorFront, chosen: Sequence[int]) -> list[int]:
    """Returns each channel's highest band, and a few across one channel's spectrum."""
    of_feature = [front.bands[one.band or 0].channel for one in front.features]
    channels = _watched_channels(of_feature, chosen)
    rising = sorted(range(len(front.bands)), key=lambda band: front.bands[band].centre)
    spectra = [[band for band in rising if front.bands[band].channel == channel] for channel in channels]
    wanted = map(BankFeature, [*(bands[-1] for bands in spectra), *_spread(spectra[0], _SLOPE_BANDS)])
    needed = [front.features.index(one) for one in wanted if one in front.features]
    return _first_distinct([*needed, *(n for n in chosen if of_feature[n] in channels)])


@watched_features.register
def _of_sound(front: SoundFront, chosen: Sequence[int]) -> list[int]:
    """Returns the spectrum in the first stretch, a little of it later, and with no trigger the loudness.

    All the bands are filtered to find the loudest, so these add no filter.
    """
    bands = range(len(front.bands))
    later = sorted({1, front.stretches - 1} & {*range(1, front.stretches)})
    wanted = [LOUDEST] * (front.trigger == "none")
    wanted += [BankFeature(band) for band in _spread(bands, _SPECTRUM_BANDS)]
    wanted += [BankFeature(band, stretch) for stretch in later for band in _spread(bands, _FADING_BANDS)]
    needed = [front.features.index(one) for one in wanted if one in front.features]
    if len(needed) == len(wanted):
        return needed
    # A detector keeps only the features that describe its normal input, so those fill the gaps.
    return _first_distinct([*needed, *(n for n in chosen if front.features[n] != LOUDEST)])


@watched_features.register
def _of_images(front: ImageFront, chosen: Sequence[int]) -> list[int]:
    """Returns one band of details, at the first level and at a deeper one. Any other band takes 60 cells."""
    features = front.features
    details = [features[n] for n in chosen if features[n].band in DETAILS]
    bands = _commonest(one.band for one in details or features if one.band in DETAILS)
    if not bands:
        return _first_distinct(chosen)
    ranked = [n for n in dict.fromkeys([*chosen, *range(len(features))]) if features[n].band == bands[0]]
    deeper = max([2, *(one.level for one in details if one.band == bands[0] and one.level in _SLOPE_LEVELS)])
    needed = [[n for n in ranked if features[n].level == level][:_ZONES_A_LEVEL] for level in (1, deeper)]
    return _first_distinct([*needed[0], *needed[1], *(n for n in chosen if n in ranked)])


def _watched_channels(of_feature: Sequence[int], chosen: Sequence[int]) -> list[int]:
    """Returns the channels to watch, given that of each feature: first those that are read most."""
    return [*dict.fromkeys([*_commonest(of_feature[n] for n in chosen), *of_feature])][:_MOST_CHANNELS]


def _spread(values: Sequence[_Kind], count: int) -> list[_Kind]:
    """Returns up to `count` of the values, evenly spaced from the first to the last."""
    return [values[n] for n in np.unique(np.linspace(0, len(values) - 1, count).round().astype(int))]


def _commonest(values: Iterable[_Kind]) -> list[_Kind]:
    return [value for value, _ in Counter(values).most_common()]


def _first_distinct(indices: Iterable[int]) -> list[int]:
    return [*dict.fromkeys(indices)][:_MOST_FEATURES]
