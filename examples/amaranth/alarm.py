"""A gatemint core inside your own Amaranth design: an alarm for several positive samples in a row.

gatemint run -o gatemint-out --board none
python examples/amaranth/alarm.py gatemint-out
"""

import sys
from pathlib import Path

import numpy as np
from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext
from gatemint import flow
from gatemint.hdl import ParallelCore
from gatemint.quantize import FixedModel


class Alarm(wiring.Component):
    """`tripped` is high while the last `patience` samples were all positive.

    A sample is positive if it is of the last class, or if a regressor's value is above the core's offset.
    """

    def __init__(self, model: FixedModel, *, patience: int = 3) -> None:
        self.core = ParallelCore(model, stages=4)
        self.patience = patience
        super().__init__({"samples": In(stream.Signature(self.core.input_packing.width)), "tripped": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        wiring.connect(m, wiring.flipped(self.samples), core.i)

        classes = core.model.classes
        positive = core.label == len(classes) - 1 if classes else core.output("value") > 0
        streak = Signal(range(self.patience + 1))
        m.d.comb += [core.o.ready.eq(1), self.tripped.eq(streak == self.patience)]
        with m.If(core.o.valid):
            m.d.sync += streak.eq(Mux(positive, streak + ~self.tripped, 0))
        return m


def main(folder: Path) -> None:
    model = flow.load(folder).fixed_model
    if model is None:
        sys.exit(f"run `gatemint quantize {folder}` first")
    alarm = Alarm(model)
    low, high = np.array([field.range for field in model.inputs]).T
    codes = np.random.default_rng(0).integers(low, high + 1, (4000, len(low)))  # or from model.encode(rows)
    rows = np.column_stack(
        [field.decode(column) for field, column in zip(model.inputs, codes.T, strict=True)]
    )
    # A table's core answers for anything, so whatever feeds it must hold back the rows that are unknown.
    codes = codes[~model.run(rows).unknown][:40]
    if not len(codes):
        sys.exit("every random row is unknown to this model: feed it rows of your own")

    async def sensor(ctx: SimulatorContext) -> None:
        for row, word in zip(codes, alarm.core.input_packing.pack(codes), strict=True):
            ctx.set(alarm.samples.payload, int.from_bytes(word.tobytes(), "little"))
            ctx.set(alarm.samples.valid, 1)
            await ctx.tick().until(alarm.samples.ready)
            ctx.set(alarm.samples.valid, 0)
            await ctx.tick().repeat(alarm.core.latency_cycles)
            print("codes", *row, "alarm", ctx.get(alarm.tripped))

    simulator = Simulator(alarm)
    simulator.add_clock(1 / 12e6)
    simulator.add_testbench(sensor)
    simulator.run()


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "gatemint-out"))
