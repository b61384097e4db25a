"""The filter bank's circuit: its processor, what counts the samples, and what keeps the bands' levels."""

from math import log2
from typing import Any

from amaranth import Cat, Const, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib.memory import Memory

from ....quantize.circuit.target import Target
from ....spec.front.bank.resonators import DEPTH, LOUDEST, BankFront
from ....spec.front.logarithm import MANTISSA_BITS
from ....spec.packing import Packing
from ...rom import word_layout
from ...values import register
from ..circuit import FrontCircuit, Location
from ..sums import BLOCK_RAM
from .processor import Processor
from .program import COUNT_BITS, BankProgram
from .steps import Condition, Effect

_LEVEL, _LOUDEST = "level", "loudest"
_SWAP_PERIOD = 4  # samples, after which all pairs of words are back in their places


class BankLevels(FrontCircuit):
    """Reads a sample while it is on offer, and accepts it once it has every channel.

    Behind the trigger it takes any stream, and raises `measured` and `ended` only for a window of an event.
    """

    spec: BankFront
    settles = always_runs = True

    def __init__(self, spec: BankFront) -> None:
        self.program = program = BankProgram(spec)
        self.clocks, self.transfer_clocks = program.clocks, program.longest_pause
        self.lag = program.lag - 1  # `ready` is a register
        self._levels = len(spec.bands) * spec.stretches
        self._level_bits = MANTISSA_BITS + program.halvings.bit_length()
        self.address_bits = max((self._levels - 1).bit_length(), 1)
        self.locations = [
            Location(_LOUDEST)
            if one.band is None
            else Location(_LEVEL, one.stretch * len(spec.bands) + one.band)
            for one in spec.features
        ]
        self.lanes = dict.fromkeys([_LEVEL, *[_LOUDEST] * (LOUDEST in spec.features)], self._level_bits)
        self.settings = {"absolute": [int(one == LOUDEST) for one in spec.features]} if spec.relative else {}
        # The loudest level, inverted, so that a level is compared with it and loses it by an addition.
        self._headroom = Signal(self._level_bits, name="headroom", reset_less=True)
        super().__init__(spec)

    @staticmethod
    def cost(front: BankFront, target: Target) -> tuple[float, int]:
        """Leaves out the registers of the bits that are kept: those are the classifier's inputs."""
        program = BankProgram(front)
        words = program.assembly.words
        rams = target.block_rams(len(words), word_layout(words).size)
        rams += target.block_rams(program.assembly.memory_words, program.word_bits) + 1
        cells = 63 + 4.8 * program.word_bits + 20 * front.triggered + 23 * front.needs_loudest
        cells += 1.4 * front.bits * (len(program.channels) - 1)
        return cells + 5.3 * log2(len(front.bands) * front.stretches) + log2(len(front.features) or 1), rams

    def compress(self, m: Module, total: Value, settings: Any) -> Value:
        """Returns a level, with the gain taken off if the front end is relative."""
        if not self.spec.relative:
            return total
        bits = DEPTH.bit_length()
        # This is -1 for the loudest level, so its low bits are the feature while the others are all ones.
        below = (total + Cat(self._headroom, Const(-1, bits)))[: max(self._level_bits, bits)]
        feature = Mux(below[bits:].all(), below[:bits], 0)
        return Mux(settings.absolute, total, feature) if len(settings.absolute) else feature

    def elaborate(self, platform: Any) -> Module:
        m, spec, program = Module(), self.spec, self.program
        processor = Processor(m, program.assembly, program.word_bits)
        accepting, offered = Signal(), Signal()
        m.d.sync += [
            accepting.eq(processor.running & processor.does(Effect.ACCEPT)),
            offered.eq(self.i.valid),
        ]
        m.d.comb += [
            self.i.ready.eq(accepting & ~ResetSignal(allow_reset_less=True)),
            self.measured.eq(processor.running & processor.does(Effect.MEASURED)),
            self.ended.eq(self.measured),
        ]
        count, conditions = self._count_samples(m, processor)
        conditions |= {Condition.OFFERED: offered & ~self.hold, **self._keep_levels(m, processor)}
        lsbs = Packing(spec.inputs).lsbs
        codes = [
            self.i.payload[lsbs[n] :][: spec.bits].as_signed() << spec.guard_bits for n in program.channels
        ]
        processor.connect(codes, count, conditions)
        return m

    def _count_samples(self, m: Module, processor: Processor) -> tuple[Value, dict[Condition, Value]]:
        """Returns a count of samples whose low bits run on through the window, and its conditions."""
        length, restart = self.spec.stretch_samples, processor.does(Effect.RESTART)
        count = index = Signal(range(max(length + 1, _SWAP_PERIOD)), name="index", reset_less=True)
        _count(m, index, processor.does(Effect.COUNT), restart | processor.does(Effect.NEXT_STRETCH))
        if length % _SWAP_PERIOD and self.spec.stretches > 1:
            count = Signal(range(_SWAP_PERIOD), name="count", reset_less=True)
            _count(m, count, processor.does(Effect.COUNT), restart)
        conditions = {one: count[bit] for bit, one in enumerate(COUNT_BITS[: len(count)])}
        conditions[Condition.LAST_SAMPLE] = register(m, "last_sample", _has(index, self.program.period - 1))
        conditions[Condition.STRETCH_DONE] = _has(index, length)
        return count, conditions

    def _keep_levels(self, m: Module, processor: Processor) -> dict[Condition, Value]:
        """Stores each total's logarithm, and follows the loudest. Returns the conditions that this gives.

        As a total is halved, each of its ones in turn passes the place above the mantissa, and a level is
        stored as if it were the leading one. The last that is stored is right, and is the greatest.
        """
        total, restart = processor.accumulator, processor.does(Effect.RESTART)
        slot = Signal(range(self._levels + 1), name="slot", reset_less=True)
        _count(m, slot, processor.does(Effect.NEXT_LEVEL), restart)
        halving = register(m, "halving", processor.does(Effect.LOGARITHM))
        exponent = Signal(self._level_bits - MANTISSA_BITS, name="exponent", reset_less=True)
        m.d.sync += exponent.eq(Mux(halving, exponent + 1, 1))
        leading = total[MANTISSA_BITS]
        level = Cat(total[:MANTISSA_BITS], exponent[0] & leading, exponent[1:])

        depth = 1 << len(self.address)
        m.submodules.levels = levels = Memory(shape=self._level_bits, depth=depth, init=[], attrs=BLOCK_RAM)
        read, write = levels.read_port(), levels.write_port()
        m.d.comb += [
            write.addr.eq(slot),
            write.data.eq(level),
            write.en.eq(halving & (leading | ~register(m, "halved", halving))),
            read.addr.eq(self.address),
            self.totals.level.eq(read.data),
        ]
        with m.If(restart):
            m.d.sync += self._headroom.eq(-1)
        with m.Elif(write.en & (level + self._headroom)[-1]):
            m.d.sync += self._headroom.eq(~level)
        if _LOUDEST in self.lanes:
            m.d.comb += self.totals.loudest.eq(~self._headroom)
        return {
            Condition.LOGARITHM_DONE: _has(exponent, self.program.halvings - 1),
            Condition.WINDOW_DONE: _has(slot, self._levels),
        }


def _count(m: Module, counter: Signal, step: Value, clear: Value) -> None:
    with m.If(clear):
        m.d.sync += counter.eq(0)
    with m.Elif(step):
        m.d.sync += counter.eq(counter + 1)


def _has(counter: Value, number: int) -> Value:
    """Returns whether a counter has all the ones of `number`, which it first does on reaching it."""
    return Cat(counter[bit] for bit in range(number.bit_length()) if number >> bit & 1).all()
