# amaranth: UnusedElaboratable=no
"""The whole path as one core: a front end, its readout, a classifier and any check for unknown input."""

from typing import Any

from amaranth import Cat, Const, Module, ResetInserter, Signal, Value
from amaranth.lib import wiring

from ...quantize.circuit.settling import bits_read
from ...spec.chain import Chain
from ...spec.outputs import UNKNOWN
from ..core import Core
from ..parallel import ParallelCore
from ..serial.burst import BurstCore
from . import FRONT_ENDS
from .readout import FeatureReadout
from .settling import SettlingCore
from .unknown import RegionCheck


class ChainCore(Core):
    """Takes a frame or a window a transfer at a time, and gives one result for it.

    With `o.ready` high and no gaps, the result is valid `latency_cycles` clocks after the last transfer, and
    the next frame or window is taken once it has left. Pixels go in at one a clock, with `first` on a frame's
    first and `last` on each line's last. A frame whose lines are not all of the right length gives nothing,
    nor does one that `first` cuts short, or one that goes on before its result is out.
    """

    def __init__(self, chain: Chain, classifier: Core) -> None:
        self.chain, self._classifier, self.kind = chain, classifier, classifier.kind
        self.front = FRONT_ENDS[type(chain.built)](chain.built)
        self.first, self.last = self.front.first, self.front.last
        self.order = classifier.order if isinstance(classifier, BurstCore) else tuple(chain.used)
        self._kept: list[int] | None = None
        if self.front.settles and isinstance(classifier, ParallelCore):
            masks = bits_read(classifier.circuit)
            self._kept = [masks.get(index, 0) for index in self.order]
        self.settling_cycles = classifier.settling_cycles if isinstance(classifier, SettlingCore) else 0
        assert self.front.settles or not self.settling_cycles
        self._readout = FeatureReadout(chain, self.front, self.order, self._kept, self.settling_cycles)
        gathering = len(self.order) if isinstance(classifier, ParallelCore) and self._kept is None else 0
        work = self._readout.latency + gathering + classifier.latency_cycles
        if check := self._readout.check:
            work = max(work, self._readout.clocks + check.latency)
        self.latency_cycles = self.front.lag + max(work - self.front.trailing, 1) + 1
        self.interval_cycles = self.front.clocks - self.front.lag + self.latency_cycles
        super().__init__(chain.model, chain.inputs, chain.outputs)
        self.reference, self.marks = chain, Cat(self.first, self.last)

    @property
    def classifier(self) -> Core:
        return self._classifier

    def elaborate(self, platform: Any) -> Module:
        m, classifier = Module(), self.classifier
        m.submodules.front = front = self.front
        m.submodules.readout = readout = self._readout
        # A frame that turned out malformed leaves its result in the classifier until the next one starts.
        discard = Signal(init=1)  # reset does not clear the word that the readout's ROM is giving
        m.d.sync += discard.eq(front.restart)
        if hasattr(platform, "instantiate"):  # in core.v it is a module of its own, which the proof reads
            m.submodules.classifier = platform.instantiate(classifier, reset=discard)
        else:
            m.submodules.classifier = ResetInserter(discard)(classifier)
        wiring.connect(m, wiring.flipped(self.i), front.i)
        wiring.connect(m, front.totals, readout.totals)
        m.d.comb += [
            readout.begin.eq(front.measured),
            readout.cancel.eq(front.restart),
            front.reading.eq(readout.reading),
            front.address.eq(readout.address),
            self.o.payload.eq(classifier.o.payload),
            classifier.o.ready.eq(self.o.valid & self.o.ready),
        ]
        if isinstance(classifier, BurstCore):
            m.d.comb += [classifier.i.valid.eq(readout.start), classifier.i.payload.eq(readout.code)]
        elif self._kept is not None:
            self._shift_in(m, self._kept)
        else:
            self._gather(m, discard)

        finished = classifier.o.valid
        if readout.check:
            finished = finished & self._add_check(m, readout.check)
        with m.If(self.o.valid):
            m.d.sync += [self.o.valid.eq(~self.o.ready), front.hold.eq(~self.o.ready)]
        with m.Elif(front.hold):
            m.d.sync += [self.o.valid.eq(finished & ~front.overrun), front.hold.eq(~front.overrun)]
        with m.Else():
            m.d.sync += front.hold.eq(front.ended)
        return m

    def _add_check(self, m: Module, check: RegionCheck) -> Value:
        """Drives the output `unknown`. Returns whether the check is done."""
        assert self.chain.check is not None
        m.submodules.check = check
        unknown = Signal(reset_less=True)
        overruled = self.classifier.label.any() if self.chain.check.unless_alarm else Const(0)
        with m.If(~self.o.valid):
            m.d.sync += unknown.eq(check.fires & ~overruled)
        m.d.comb += [check.cancel.eq(self.front.restart | self.o.valid), self.output(UNKNOWN).eq(unknown)]
        return check.done

    def _gather(self, m: Module, discard: Signal) -> None:
        """Holds each feature in a register. Synthesis drops the bits that the classifier does not read."""
        later = Signal(len(self.order))
        turns = Cat(self._readout.start, later)
        m.d.sync += later.eq(turns & ~discard.replicate(len(turns)))
        m.d.comb += self.classifier.i.valid.eq(turns[-1])
        for turn, index in enumerate(self.order):
            code = Signal(self.model.inputs[index].bits, name=f"feature{index}", reset_less=True)
            m.d.comb += self.classifier.input_field(index).eq(code)
            with m.If(turns[turn]):
                m.d.sync += code.eq(self._readout.code)

    def _shift_in(self, m: Module, kept: list[int]) -> None:
        """Holds only the `kept` bits of each feature, in a shift register for each place of a code.

        That takes one cell a bit, and those cells share an enable, as the eight of an iCE40 tile must.
        """
        readout, lsbs = self._readout, self.classifier.input_packing.lsbs
        bits: list[Any] = [Const(0, 1)] * len(self.classifier.i.payload)
        for place in range(len(readout.keep)):
            if owners := [index for index, mask in zip(self.order, kept, strict=True) if mask >> place & 1]:
                plane = Signal(len(owners), name=f"feature_bits{place}", reset_less=True)
                with m.If(readout.keep[place]):
                    m.d.sync += plane.eq(Cat(plane[1:], readout.code[place]))
                for turn, index in enumerate(owners):
                    bits[lsbs[index] + place] = plane[turn]
        m.d.comb += [self.classifier.i.valid.eq(readout.start), self.classifier.i.payload.eq(Cat(bits))]
