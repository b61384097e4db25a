"""Predicts a front end's size on an iCE40 without running the tools."""

from math import log2
from typing import NamedTuple

from ...quantize.circuit.target import ICE40, Target
from ...spec.chain import FrontEnd
from ...spec.front.image import EXTREMES, ImageFront
from ...spec.front.signal import SignalFront

# The counts of cells below are fitted to nextpnr's for 110 cores. They know nothing of the classifier's input
# formats, which move a count by up to 13% either way, and a budget must hold all the same.
_MARGIN = 1.1
_HANDSHAKE_CELLS = 50  # all that is left of a front end with no feature
_READOUT_RAMS = _BUFFER_RAMS = 2
_SUM_WORDS = 256  # every zone and level fits in this depth


class FrontCost(NamedTuple):
    logic_cells: int
    block_rams: int


def front_cost(front: FrontEnd, target: Target = ICE40) -> FrontCost:
    """Counts the logarithm, the clamp and the stream's control too, but no classifier."""
    cells, rams = _image_cost(front, target) if isinstance(front, ImageFront) else _signal_cost(front, target)
    return FrontCost(round(_MARGIN * cells) if front.features else _HANDSHAKE_CELLS, rams)


def _image_cost(front: ImageFront, target: Target) -> tuple[float, int]:
    bands = {one.band for one in front.features}
    pairs = [*zip(front.features, front.total_ranges, strict=True)]
    lanes = [max(span.bits for one, span in pairs if one.band == band) for band in bands - {*EXTREMES}]
    position_bits = (front.width - 1).bit_length() + (front.height - 1).bit_length()
    cells = 79 + 2.9 * position_bits + 17.5 * len(bands & {*EXTREMES}) + 15.7 * log2(len(pairs) or 1)
    if lanes:
        cells += 69 + 30 * front.levels + 3.2 * sum(lanes) + 35 * (front.zones != (1, 1))
    buffers = _BUFFER_RAMS * min(front.levels, 2)  # the lines, and with several levels their queue
    return cells, _READOUT_RAMS + buffers + (target.block_rams(_SUM_WORDS, sum(lanes)) if lanes else 0)


def _signal_cost(front: SignalFront, target: Target) -> tuple[float, int]:
    sum_bits = max((span.bits for span in front.total_ranges), default=1)
    channels = len({one.channel for one in front.features})
    cells = 87 + 6.7 * sum_bits + 11.8 * channels + 3.4 * front.levels + 21.4 * log2(len(front.features) or 1)
    cells += 18 * any(one.band == "mean" for one in front.features)
    return cells, _READOUT_RAMS + 1 + target.block_rams(_SUM_WORDS, sum_bits)
