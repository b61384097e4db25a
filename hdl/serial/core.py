"""The serial core: one multiply-accumulate unit, with the weights in block RAM."""

from collections.abc import Sequence
from typing import Any

from amaranth import Const, Module, Mux, ResetSignal, Shape, Signal, Value
from amaranth.lib.data import View
from amaranth.lib.memory import Memory

from ...quantize.circuit.target import ICE40, Target
from ...spec.decision import Argmax, Sign
from ...spec.dispatch import rule_for
from ...spec.formats import InputFormat
from ...spec.model import FixedModel
from ...spec.ops import Lookup
from ..core import Core
from ..rom import add_program, add_rom
from ..values import select, shape_of
from .program import MULTIPLY_STEP, Program


class SerialCore(Core):
    """Runs a network or a kernel model, at about one clock for each nonzero weight and one sample at a time.

    It copies a sample as it accepts it, and takes the next only once the result has been taken.
    """

    kind = "serial"

    def __init__(self, model: FixedModel, *, target: Target = ICE40) -> None:
        self._adopt(model, Program(model, target))

    def _adopt(self, model: FixedModel, program: Program, inputs: Sequence[InputFormat] = ()) -> None:
        super().__init__(model, inputs)
        self.program = program
        self.latency_cycles = program.clocks + 1
        self.interval_cycles = self.latency_cycles + 1

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        program = self.program
        row, term, running, step = self._sequence(m)

        # A read that meets a write is always multiplied by zero, so synthesis need not order the two.
        m.submodules.values = values = Memory(
            shape=program.value_shape, depth=1 << program.address_bits, init=[], attrs={"no_rw_check": 1}
        )
        read = values.read_port()  # Amaranth names its signals after this variable
        write = values.write_port()

        source = Signal(program.address_bits, reset_less=True)
        product = Signal(program.product_shape, reset_less=True)
        total = Signal(program.sum_shape, reset_less=True)
        squaring = row.square.any() & (step == MULTIPLY_STEP)
        factor = term.weight
        if len(row.square):
            factor = Mux(squaring, _narrow(read.data, program.root_shape), term.weight)
        summed = self._is_step(m, step, program.bias_step)
        m.d.comb += read.addr.eq(source)
        m.d.sync += [
            source.eq(Mux(step == 0, row.start, source + term.skip + 1)),
            product.eq(self._multiply(m, read.data, factor)),
            total.eq(Mux(summed, row.bias, total) + product),
        ]

        if self.model.has_label:
            self._decide(m, row, summed, total)
        result = self._finish(m, row, step, summed, total)
        writing = self._is_step(m, step, program.write_step)
        for slot, field in enumerate(self.model.readout_outputs):
            output = Signal(field.bits, name=field.name, reset_less=True)
            m.d.comb += self.output_field(int(self.model.has_label) + slot).eq(output)
            with m.If(writing & row.emit & (row.slot == slot)):
                m.d.sync += output.eq(result)

        destination = Signal(program.address_bits)
        m.d.comb += [
            write.addr.eq(destination),
            write.data.eq(Mux(row.load, self._hold_sample(m, running), result)),
            write.en.eq((running & row.load) | (writing & row.store)),
        ]
        m.d.sync += destination.eq(Mux(running, destination + write.en, 0))
        return m

    def _is_step(self, m: Module, step: Signal, number: int) -> Value:
        return step == number

    def _is_last_step(self, m: Module, step: Signal, row: View, running: Signal) -> Value:
        return running & (step == row.last_step)

    def _multiply(self, m: Module, value: Value, factor: Value) -> Value:
        return value * factor

    def _sequence(self, m: Module) -> tuple[View, View, Signal, Signal]:
        """Returns the row and the term in force, whether a sample is under way, and the row's step."""
        rows = add_program(m, "row_rom", self.program.rows)
        terms = add_program(m, "term_rom", self.program.terms)
        row, term = rows.data, terms.data

        running = Signal()
        step = Signal(len(row.last_step))
        next_row = Signal.like(rows.addr)
        clock = Signal.like(terms.addr)
        last = self._is_last_step(m, step, row, running)
        m.d.comb += [
            self.i.ready.eq(~running & ~self.o.valid & ~ResetSignal(allow_reset_less=True)),
            rows.addr.eq(next_row),
            rows.en.eq(~running | (last & ~row.end)),
            terms.addr.eq(clock),
        ]
        with m.If(running):
            m.d.sync += [step.eq(step + 1), clock.eq(clock + 1)]
            with m.If(last):
                m.d.sync += [step.eq(0), next_row.eq(next_row + 1)]
                with m.If(row.end):
                    m.d.sync += [running.eq(0), next_row.eq(0), clock.eq(0), self.o.valid.eq(1)]
        with m.Elif(self.o.valid):
            m.d.sync += self.o.valid.eq(~self.o.ready)
        with m.Elif(self.i.valid):
            m.d.sync += [running.eq(1), next_row.eq(1)]
        return row, term, running, step

    def _hold_sample(self, m: Module, running: Signal) -> Value:
        """Returns a feature each clock, from a shift register that follows the input while idle."""
        features = self.program.schedule.features
        shapes = lane_shapes(self.model, features)
        lanes = [Signal(shape, name=f"lane{n}", reset_less=True) for n, shape in enumerate(shapes)]
        if not lanes:
            return Const(0)
        with m.If(~running):
            m.d.sync += [lane.eq(self.input_field(n)) for lane, n in zip(lanes, features, strict=True)]
        with m.Else():
            m.d.sync += [lane.eq(behind) for lane, behind in zip(lanes, [*lanes[1:], 0], strict=True)]
        return lanes[0]

    def _decide(self, m: Module, row: View, summed: Value, total: Signal) -> None:
        label = Signal(len(self.label), reset_less=True)
        m.d.comb += self.label.eq(label)
        rules = {Sign: self._keep_sign, Argmax: self._keep_best}
        keep = rule_for(self.model.decision_op, rules, "the serial core")
        keep(m, row, summed, _narrow(total, self.program.score_shape), label)

    def _keep_sign(self, m: Module, row: View, summed: Value, score: Value, label: Signal) -> None:
        with m.If(summed & row.score):
            m.d.sync += label.eq(~score[-1] if score.shape().signed else 1)

    def _keep_best(self, m: Module, row: View, summed: Value, score: Value, label: Signal) -> None:
        with m.If(summed & row.score):
            best = Signal(score.shape(), reset_less=True)
            with m.If((row.slot == 0) | (score > best)):
                m.d.sync += [best.eq(score), label.eq(row.slot)]

    def _finish(self, m: Module, row: View, step: Signal, summed: Value, total: Signal) -> Value:
        """Returns the sum after its shift, ReLU and table, which is valid in the row's `write_step`."""
        program = self.program
        if not program.finished:
            return Const(0)
        shifted = Signal(program.shifted_shape, reset_less=True)
        choices = [_narrow(total >> shift, shifted.shape()) for shift in program.shifts]
        with m.If(summed):
            m.d.sync += shifted.eq(select(row.shift, choices))
        rectified = Mux(row.relu.any() & shifted[-1], 0, shifted) if shifted.shape().signed else shifted

        results = [rectified]
        for number, table in enumerate(program.tables):
            entries = padded_entries(table)
            port = add_rom(m, f"table{number}", shape_of(table.ranges([table.domain])), entries)
            bits = max(program.argument_range(table).bits, len(port.addr)) + 1
            argument = Signal(Shape(bits, signed=True), name=f"argument{number}", reset_less=True)
            with m.If(self._is_step(m, step, program.bias_step + 1)):
                m.d.sync += argument.eq(rectified + -table.first)
            above = argument[len(port.addr) : -1].any()
            m.d.comb += port.addr.eq(Mux(argument[-1], 0, Mux(above, len(entries) - 1, argument)))
            results.append(port.data)
        return select(row.table, results)


def _narrow(value: Value, shape: Shape) -> Value:
    """Returns `value`, which is known to lie within `shape`, in no more bits than that."""
    if len(value) < shape.width or (len(value) == shape.width and value.shape() == shape):
        return value
    return value[: shape.width].as_signed() if shape.signed else value[: shape.width]


def padded_entries(table: Lookup) -> list[int]:
    """Returns the entries padded to a power of two, which makes the clamp a few gates."""
    size = 1 << max(len(table.entries) - 1, 1).bit_length()
    return [*table.entries, *[table.entries[-1]] * (size - len(table.entries))]


def lane_shapes(model: FixedModel, features: Sequence[int]) -> list[Shape]:
    """Returns the shape of each lane of the shift register, which passes on every feature behind it."""
    ranges = [model.inputs[n].range for n in features]
    return [shape_of(ranges[n:]) for n in range(len(ranges))]
