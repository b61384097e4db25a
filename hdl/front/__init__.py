"""The front ends in hardware. A new one is added to `FRONT_ENDS`, and nowhere else."""

from ...spec.front.base import FrontEnd
from ...spec.front.image import ImageFront
from ...spec.front.signal import SignalFront
from .circuit import FrontCircuit
from .image import ImageSums
from .signal import SignalSums

FRONT_ENDS: dict[type[FrontEnd], type[FrontCircuit]] = {ImageFront: ImageSums, SignalFront: SignalSums}
"""For the specification of each front end, the circuit that must equal it."""
