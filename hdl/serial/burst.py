"""The serial core as it stands behind a front end: it takes a feature a clock, and has shorter paths."""

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib.data import View

from ...quantize.circuit.target import ICE40, Target
from ...spec.formats import InputFormat
from ...spec.model import FixedModel
from ..values import register, shape_of
from .core import SerialCore
from .program import BITS_A_STAGE, Program


class BurstCore(SerialCore):
    """A sample is the features in `order`: the first as it is accepted, and one in each clock after that.

    So it keeps no copy of the sample. `latency_cycles` counts from the first feature.
    """

    def __init__(self, model: FixedModel, *, target: Target = ICE40) -> None:
        program = Program(model, target, staged=True)
        self.order = program.schedule.features
        self._lane = shape_of(model.inputs[n].range for n in self.order)
        self._adopt(model, program, [InputFormat("feature", self._lane.width, self._lane.signed, 0.0, 0)])

    def _hold_sample(self, m: Module, running: Signal) -> Value:
        return register(m, "lane", self.i.payload, self._lane)

    def _is_step(self, m: Module, step: Signal, number: int) -> Value:
        """Returns whether `step` is `number`, decoded a clock ahead. No row ends before that step."""
        flag = Signal(name=f"step{number}")
        m.d.sync += flag.eq(step == number - 1)
        return flag

    def _is_last_step(self, m: Module, step: Signal, row: View, running: Signal) -> Value:
        """Returns whether this step ends the row, decoded a clock ahead from a second counter."""
        last, ahead = Signal(), Signal(len(step), init=1)
        going_on = running & ~last
        m.d.sync += [ahead.eq(Mux(going_on, ahead + 1, 1)), last.eq(going_on & (ahead == row.last_step))]
        return last

    def _keep_best(self, m: Module, row: View, summed: Value, score: Value, label: Signal) -> None:
        """The comparison takes a clock of its own, which every row has to spare.

        The best score is kept inverted, so that comparing with it is one carry chain and nothing more.
        """
        score = score if score.shape().signed else Cat(score, 0).as_signed()
        inverted, wins = Signal(score.shape(), reset_less=True), Signal()
        m.d.sync += wins.eq(summed & row.score & ((row.slot == 0) | ~(score + inverted)[-1]))
        challenger = register(m, "later", score)
        with m.If(wins):
            m.d.sync += [inverted.eq(~challenger), label.eq(row.slot)]

    def _multiply(self, m: Module, value: Value, factor: Value) -> Value:
        """Returns the product by long multiplication, in a cell a bit: a third of what `*` takes."""
        if not self.program.product_stages:
            return value * factor
        product: Value = Const(0, 0)
        is_signed, bits = factor.shape().signed, len(factor)
        for place in range(bits):
            if place and not place % BITS_A_STAGE:
                product, value, factor = (register(m, "later", one) for one in (product, value, factor))
            negative, term = is_signed and place == bits - 1, value << place
            row = Signal(Shape(len(value) + place + 1, negative or value.shape().signed), name=f"row{place}")
            m.d.comb += row.eq(Mux(factor[place], product - term if negative else product + term, product))
            product = row
        return product
