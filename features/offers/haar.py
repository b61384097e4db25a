"""The Haar front ends that training offers to the choice of features, and their rough prices."""

from itertools import product

from ...spec.formats import InputFormat
from ...spec.front.base import Region
from ...spec.front.image import DETAILS, EXTREMES, ImageFeature, ImageFront
from ...spec.front.signal import MAX_LEVELS, SignalFeature, SignalFront
from ..choice import Offer

_LAYOUTS = ((1, 4), (2, 4), (4, 2), (4, 3))
"""Zones along each side, and levels. More zones than these learn where things lay in the training images."""
_FEWEST_TERMS = 4  # in a level's sum, which with fewer is mostly chance


def image_offers(width: int, height: int, region: Region) -> list[Offer]:
    fronts = []
    for zones, levels in _LAYOUTS:
        bare = ImageFront(width, height, region, -(-region.width // zones), -(-region.height // zones), ())
        bands = [*product(DETAILS, range(1, levels + 1)), ("mean", 1)]  # a mean is alike at every level
        summed = (ImageFeature(*band, *zone) for zone in product(*map(range, bare.zones)) for band in bands)
        features = (*filter(bare.squares, summed), *map(ImageFeature, EXTREMES))
        fronts.append(ImageFront(width, height, region, bare.zone_width, bare.zone_height, features))
    return [Offer(front, _image_cells) for front in dict.fromkeys(fronts)]


def _image_cells(front: ImageFront) -> int:
    bands = {one.band for one in front.features}
    cells = 250 + 80 * len(bands - {*EXTREMES}) + 30 * len(bands & {*EXTREMES}) + 30 * front.levels
    return cells + 50 * (front.zones != (1, 1))


def signal_offers(channels: tuple[InputFormat, ...], window: int) -> list[Offer]:
    levels = range(1, min(max((window // _FEWEST_TERMS).bit_length() - 1, 1), MAX_LEVELS) + 1)
    details = (SignalFeature("detail", *place) for place in product(range(len(channels)), levels))
    others = (SignalFeature(band, n) for n in range(len(channels)) for band in ("swing", "mean"))
    return [Offer(SignalFront(channels, window, (*details, *others)), _signal_cells)]


def _signal_cells(front: SignalFront) -> int:
    return 200 + 12 * len({one.channel for one in front.features})
