"""What the parallel and the serial core have in common."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Value, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..spec.chain import Reference
from ..spec.formats import InputFormat
from ..spec.model import FixedModel
from ..spec.outputs import LABEL
from ..spec.packing import Packing


class Core(wiring.Component):
    """A classifier with a stream of samples in (`i`) and a stream of results out (`o`), in order.

    Payloads are the words that `input_packing` and `output_packing` describe. With `o.ready` high, a
    result is valid `latency_cycles` clocks after its sample was accepted, and a sample can be accepted
    every `interval_cycles` clocks. Reset discards every sample in flight.
    """

    kind: str
    """The name that `--core` takes."""
    latency_cycles: int
    interval_cycles: int
    i: stream.Interface
    o: stream.Interface

    def __init__(self, model: FixedModel, inputs: Sequence[InputFormat] = ()) -> None:
        self.model = model
        self.reference: Reference = model
        """The specification that the ports must equal."""
        self.marks: Any = Cat()
        """The inputs that take `FrontEnd.marks`. Only a core with a front end has any."""
        self.input_packing = Packing(inputs or model.inputs)
        self.output_packing = Packing(model.outputs)
        super().__init__(
            {
                "i": In(stream.Signature(unsigned(self.input_packing.width))),
                "o": Out(stream.Signature(unsigned(self.output_packing.width))),
            }
        )

    @property
    def classifier(self) -> "Core":
        """The part behind any front end."""
        return self

    @property
    def label_bits(self) -> slice:
        """The place of the class's index in an output word."""
        field, lsb = next(place for place in self.output_packing.places if place[0].name == LABEL)
        return slice(lsb, lsb + field.bits)

    @property
    def label(self) -> Value:
        """The class's index, in the result on offer."""
        return self.o.payload[self.label_bits]

    def input_field(self, index: int) -> Value:
        """Returns feature `index` of the sample on offer."""
        field, lsb = self.model.inputs[index], self.input_packing.lsbs[index]
        bits = self.i.payload[lsb : lsb + field.bits]
        return bits.as_signed() if field.signed and field.bits else bits

    def output_field(self, index: int) -> Value:
        """Returns the bits of `o.payload` that carry output `index`."""
        lsb = self.output_packing.lsbs[index]
        return self.o.payload[lsb : lsb + self.model.outputs[index].bits]
