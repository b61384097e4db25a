"""What the readers of all sensors have in common."""

from typing import Any, ClassVar

from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..ports.pins import Lead, levels
from .lines import Fault


class Reader(wiring.Component):
    """Sets a sensor up, and streams what it measures to `o`. After a fault it starts again by itself.

    `sensed` and `driven` are the levels of its leads. `fault` is other than NONE for one clock whenever
    the stream breaks: what came before it does not join what comes after, and an item on offer is withdrawn.
    """

    name: ClassVar[str]
    """The one that `--sensor` takes."""
    leads: ClassVar[tuple[Lead, ...]]
    grounded: ClassVar[tuple[Lead, ...]] = ()
    """More of its pins, which must be held low. One that the board has no pin for is wired to ground."""
    item: ClassVar[Any]
    """The layout of `o.payload`. Its field `data` holds whole bytes."""
    least_clock_hz: ClassVar[float]

    sensed: Any
    driven: Any
    o: Any
    fault: Any

    def __init__(self, *, clock_hz: float) -> None:
        self.clock_hz = clock_hz
        word, fault = levels(self.leads), Fault
        super().__init__(
            {
                "sensed": In(word),
                "driven": Out(word),
                "o": Out(stream.Signature(self.item)),
                "fault": Out(fault),
            }
        )

    @property
    def title(self) -> str:
        """What the line before captured data calls it."""
        return self.name
