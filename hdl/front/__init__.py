"""The front ends in hardware. A new one is added to `FRONT_ENDS`, and nowhere else."""

from ...spec.front.bank.resonators import ResonatorFront
from ...spec.front.base import FrontEnd
from ...spec.front.image import ImageFront
from ...spec.front.pixels import PixelFront
from ...spec.front.signal import SignalFront
from ...spec.front.sound import SoundFront
from .bank.circuit import BankLevels
from .circuit import FrontCircuit
from .image import ImageSums
from .pixels import BlockSums
from .signal import SignalSums

FRONT_ENDS: dict[type[FrontEnd], type[FrontCircuit]] = {
    ImageFront: ImageSums,
    PixelFront: BlockSums,
    ResonatorFront: BankLevels,
    SignalFront: SignalSums,
    SoundFront: BankLevels,
}
"""For the specification of each front end, the circuit that must equal it."""


def settles(front: FrontEnd) -> bool:
    """Returns whether the default parallel core behind `front` is a `SettlingCore`."""
    return type(front) in FRONT_ENDS and FRONT_ENDS[type(front)].settles
