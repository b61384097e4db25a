"""The pixel front end: a pixel every clock, added to the sum of its block in block RAM."""

from math import log2
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from ...quantize.circuit.target import Target
from ...spec.front.base import PIXEL
from ...spec.front.pixels import PixelFront
from ..values import register
from .circuit import Location
from .frames import FrameCircuit
from .sums import BLOCK_RAM

_SETTING_BITS = 16  # in a word of the readout's ROM, beside the address, if the features' formats differ
_SPARE_WORDS = 40  # in that ROM, for the clocks in which the readout starts and the classifier settles


class BlockSums(FrameCircuit):
    settles = True
    spec: PixelFront

    def __init__(self, spec: PixelFront) -> None:
        self._row_bits, self._column_bits = ((count - 1).bit_length() for count in spec.grid)
        self._side_bits = spec.block.bit_length() - 1
        self.drain = 3 if self._side_bits else 1
        self.lanes = {"mean": PIXEL.bits} if spec.features else {}
        self.locations = [Location("mean", row << self._column_bits | column) for row, column in spec.places]
        self.address_bits = self._row_bits + self._column_bits
        super().__init__(spec, spec.covered)

    @staticmethod
    def cost(front: PixelFront, target: Target) -> tuple[float, int]:
        """Leaves out the registers of the bits that are kept: those are the classifier's inputs."""
        address_bits = sum((count - 1).bit_length() for count in front.grid)
        sum_bits = PIXEL.bits + 2 * (front.block.bit_length() - 1)
        words = 1 << (len(front.features) + _SPARE_WORDS).bit_length()
        position_bits = (front.width - 1).bit_length() + (front.height - 1).bit_length()
        cells = 50 + 3.5 * position_bits + 1.5 * log2(words)
        if front.block > 1:
            cells += 2 * (address_bits + sum_bits) + PIXEL.bits
        program = target.block_rams(words, address_bits + _SETTING_BITS)
        return cells, target.block_rams(1 << address_bits, sum_bits) + program

    def elaborate(self, platform: Any) -> Module:
        m, side = Module(), self._side_bits
        pixel, counts, x, y = self.follow_frame(m)
        if not self.lanes:
            return m
        width, depth = PIXEL.bits + 2 * side, 1 << self.address_bits
        m.submodules.sums = sums = Memory(shape=width, depth=depth, init=[], attrs=BLOCK_RAM)
        read, write = sums.read_port(), sums.write_port()
        at = Cat(x.position[side : side + self._column_bits], y.position[side : side + self._row_bits])
        m.d.comb += self.totals.mean.eq(read.data[2 * side :])
        if side:
            m.d.comb += read.addr.eq(Mux(self.reading, self.address, at))
            self._add(m, pixel, counts, at, (x.position[:side], y.position[:side]), read.data, write)
        else:
            m.d.comb += [read.addr.eq(self.address), write.addr.eq(at), write.data.eq(pixel)]
            m.d.comb += write.en.eq(counts)
        return m

    def _add(
        self,
        m: Module,
        pixel: Value,
        counts: Value,
        at: Value,
        within: tuple[Value, Value],
        stored: Value,
        write: Any,
    ) -> None:
        """Adds each line of a block to the `stored` sum of the lines above, and writes that back `at` it."""
        across, down = within
        total, address = Signal(len(stored), reset_less=True), Signal(len(at), reset_less=True)
        adding = register(m, "adding", counts)
        continues = register(m, "continues", across.any())
        resumes = register(m, "resumes", ~across.any() & down.any())
        earlier = total & continues.replicate(len(total)) | stored & resumes.replicate(len(total))
        term = register(m, "term", pixel)
        with m.If(adding):
            m.d.sync += total.eq(earlier + term)
        # The write lags by two clocks, so the address may change no sooner than at a block's second pixel.
        with m.If(counts & across[0]):
            m.d.sync += address.eq(at)
        ends_line = register(m, "ends_line", counts & across.all())
        m.d.comb += [write.addr.eq(address), write.data.eq(total)]
        m.d.comb += write.en.eq(register(m, "storing", ends_line))
