"""The base of both Haar circuits: running sums in block RAM, and their logarithm."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from ...spec.front.logarithm import MANTISSA_BITS
from ..values import register
from .circuit import FrontCircuit

# No result depends on a read that meets a write, so synthesis need not order the two.
BLOCK_RAM = {"ram_style": "block", "no_rw_check": 1}
SUM_WORDS = 256  # every zone and level fits in this depth
_KEPT_BITS = MANTISSA_BITS + 1


class LogSums(FrontCircuit):
    """A front end whose features are the `log_code` of its totals."""

    def __init__(self, spec: Any) -> None:
        self.compress_clocks = max(max(self.lanes.values(), default=0) - _KEPT_BITS, 0).bit_length()
        super().__init__(spec)

    def compress(self, m: Module, total: Value, settings: Any) -> Value:
        """Returns the logarithm of `total`. Each clock settles one bit of its shift, from the highest."""
        shift: Value = Const(0, 0)
        for stage in reversed(range(self.compress_clocks)):
            by = 1 << stage
            large = total[_KEPT_BITS + by - 1 :].any()
            total = register(m, f"mantissa{stage}", Mux(large, total >> by, total), _KEPT_BITS + by - 1)
            shift = register(m, f"shift{stage}", Cat(large, shift))
        return Cat(total[:MANTISSA_BITS], shift + total[MANTISSA_BITS:])

    def accumulate(
        self, m: Module, terms: Mapping[Any, Value], *, at: Value, valid: Value, fresh: Value
    ) -> None:
        """Adds each lane's term to its sum `at` an address, or if `fresh` starts that sum with it.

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
