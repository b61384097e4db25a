"""The pixel front ends that training offers beside the Haar ones, and their rough prices."""

from ...spec.front.base import Region
from ...spec.front.pixels import MAX_BLOCKS, MIN_COLUMNS, PixelFront
from ...train.network.descent import HIDDEN
from ...train.options import TrainOptions
from ..choice import Offer

MOST_COPIED_WEIGHTS = 2600
"""In the first layer of a faithful circuit. The serial core then takes about half of a UP5K's block RAMs."""
_GRIDS = 3  # the finest that the hardware takes, and coarser ones, which fewer images can teach
_FEWEST_BLOCKS = 36  # a coarser grid shows no more than the means of the Haar front end's zones
_READ_SHARE = 0.5  # of the blocks, which a classifier then holds in a cell each


def pixel_offers(width: int, height: int, region: Region, copied: TrainOptions | None = None) -> list[Offer]:
    """Returns the offers of every block of a grid, from the finest grid.

    If the circuit is to hold every weight of a model that is trained with the options `copied`, the grids
    are coarse enough for that.
    """
    most = min(MOST_COPIED_WEIGHTS // (copied.hidden or HIDDEN)[0], MAX_BLOCKS) if copied else MAX_BLOCKS

    def blocks(side: int) -> int:
        return (region.width // side) * (region.height // side)

    sides = (1 << power for power in range((region.width // MIN_COLUMNS).bit_length()))
    suitable = [side for side in sides if _FEWEST_BLOCKS <= blocks(side) <= most][:_GRIDS]
    fronts = (PixelFront.of_every_block(width, height, region, side) for side in suitable)
    return [Offer(front, _pixel_cells, whole=True) for front in fronts]


def _pixel_cells(front: PixelFront) -> int:
    return 100 + 70 * (front.block > 1) + round(_READ_SHARE * len(front.features))
