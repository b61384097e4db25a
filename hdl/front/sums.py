"""What both front ends share: their ports, and running sums in block RAM."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ...quantize.circuit.target import Target
from ..values import register

# No result depends on a read that meets a write, so synthesis need not order the two.
BLOCK_RAM = {"ram_style": "block", "no_rw_check": 1}
SUM_WORDS = 256  # every zone and level fits in this depth


class Place(NamedTuple):
    """Where a feature's total is: on this lane of `Front.totals`, a clock after this address."""

    lane: str
    address: int = 0


class Front(wiring.Component):
    """Adds up a frame or a window. It takes no transfer while `hold` is high.

    `restart` marks the start of one. `measured` comes with the last transfer that counts, and `ended` with
    the last of a sound frame or window; both are `lag` clocks after it was accepted. From `drain` clocks
    after `measured`, the totals can be read. `stray` says that the transfer on offer cannot start a frame.
    """

    lag: int
    drain: int
    trailing: int = 0
    """Transfers after the last that counts."""
    clocks: int
    """From the first transfer's offer to `ended`, both included, at the full rate."""
    places: list[Place]

    i: Any
    first: Signal
    last: Signal
    hold: Signal
    restart: Signal
    measured: Signal
    ended: Signal
    stray: Signal
    reading: Signal
    address: Signal
    totals: Any

    def __init__(self, *, word_bits: int, address_bits: int, lanes: Mapping[str, int]) -> None:
        self.lanes = dict(lanes)
        super().__init__(
            {
                "i": In(stream.Signature(unsigned(word_bits))),
                **dict.fromkeys(("first", "last", "hold", "reading"), In(1)),
                **dict.fromkeys(("restart", "measured", "ended", "stray"), Out(1)),
                "address": In(address_bits),
                "totals": Out(wiring.Signature({lane: Out(bits) for lane, bits in lanes.items()})),
            }
        )

    @staticmethod
    def cost(front: Any, target: Target) -> tuple[float, int]:
        """Returns an estimate of the logic cells and the block RAMs for the specification `front`."""
        raise NotImplementedError

    def accumulate(
        self, m: Module, terms: Mapping[Any, Value], *, at: Value, valid: Value, fresh: Value
    ) -> None:
        """Add each lane's term to its sum `at` an address, or if `fresh` start that sum with it.

        One address may come at most every other clock.
        """
        width = sum(self.lanes[lane] for lane in terms)
        m.submodules.sums = sums = Memory(shape=width, depth=1 << len(self.address), init=[], attrs=BLOCK_RAM)
        read, write = sums.read_port(), sums.write_port()
        starting = register(m, "starting", fresh)
        totals = [getattr(self.totals, lane) for lane in terms]
        results = []
        for (lane, value), total in zip(terms.items(), totals, strict=True):
            term, result = register(m, f"{lane}_term", value), Signal(len(total), name=f"{lane}_sum")
            m.d.comb += result.eq(Mux(starting, term, total + term))
            results.append(result)
        m.d.comb += [
            read.addr.eq(Mux(self.reading, self.address, at)),
            Cat(totals).eq(read.data),
            write.addr.eq(register(m, "sum_address", at)),
            write.data.eq(Cat(results)),
            write.en.eq(register(m, "adding", valid)),
        ]
