"""The parallel core as it stands behind a front end whose features stand still."""

from ...quantize.circuit.settling import settling_circuit
from ...quantize.circuit.target import ICE40, Target
from ...spec.model import FixedModel
from ..core import Core
from ..parallel import ParallelCore


class SettlingCore(ParallelCore):
    """Has a register after every lookup table and adder, at the size of the parallel core in one stage.

    A sample must stand on `i.payload` for `settling_cycles` clocks with `i.ready` high, before the clock in
    which it is accepted. Its result is valid a clock after that.
    """

    def __init__(self, model: FixedModel, *, target: Target = ICE40) -> None:
        self.circuit, self.settling_cycles = settling_circuit(model, target)
        self._target, self.latency_cycles = target, self.circuit.stages
        Core.__init__(self, model)
