"""Predicts a front end's size without running the tools."""

from ...quantize.circuit.target import ICE40, Cost, Target
from ...spec.front.base import FrontEnd, IdentityFront
from . import FRONT_ENDS

# Each circuit's count of cells is fitted to nextpnr's for 110 iCE40 cores. It knows nothing of the
# classifier's input formats, which move a count by up to 13% either way, and a budget must hold all the same.
_MARGIN = 1.1
_HANDSHAKE_CELLS = 50  # all that is left of a front end with no feature
_READOUT_RAMS = 2


def front_cost(front: FrontEnd, target: Target = ICE40) -> Cost:
    """Returns the cost of `front`, its readout and the stream's control, without the classifier."""
    if isinstance(front, IdentityFront):
        return Cost(0, 0, 0)
    cells, rams = FRONT_ENDS[type(front)].cost(front, target)
    return Cost(round(_MARGIN * cells) if front.features else _HANDSHAKE_CELLS, _READOUT_RAMS + rams, 0)
