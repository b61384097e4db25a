"""What the parallel and the serial core have in common."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Value, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..common.errors import InputError
from ..spec.chain import Reference
from ..spec.formats import InputFormat, OutputFormat
from ..spec.model import FixedModel
from ..spec.outputs import LABEL, UNKNOWN
from ..spec.packing import Packing


class Core(wiring.Component):
    """A model with a stream of samples in (`i`) and a stream of results out (`o`), in order.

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

    def __init__(
        self, model: FixedModel, inputs: Sequence[InputFormat] = (), outputs: Sequence[OutputFormat] = ()
    ) -> None:
        """`inputs` and `outputs` are the fields of the two words, where they are not the model's own."""
        self.model = model
        self.reference: Reference = model
        """The specification that the ports must equal."""
        self.marks: Any = Cat()
        """The inputs that take `FrontEnd.marks`. Only a core with a front end has any."""
        self.input_packing = Packing(inputs or model.inputs)
        self.output_packing = Packing(outputs or model.outputs)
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
    def label(self) -> Value:
        """The class's index, in the result on offer. A regressor has none."""
        return self.output(LABEL)

    @property
    def checks(self) -> bool:
        """Whether the core has the output `unknown`."""
        return any(field.name == UNKNOWN for field in self.output_packing.fields)

    def output(self, name: str) -> Value:
        """Returns the code of the output of that name, in the result on offer."""
        return self.output_in(self.o.payload, name)

    def output_in(self, word: Value, name: str) -> Value:
        """Returns the code of the output of that name, in any output word."""
        for field, lsb in self.output_packing.places:
            if field.name == name:
                bits = word[lsb : lsb + field.bits]
                return bits.as_signed() if field.signed else bits
        names = ", ".join(field.name for field in self.output_packing.fields)
        raise InputError(f"this core has no output {name!r}: it gives {names}")

    def input_field(self, index: int) -> Value:
        """Returns feature `index` of the sample on offer."""
        field, lsb = self.model.inputs[index], self.input_packing.lsbs[index]
        bits = self.i.payload[lsb : lsb + field.bits]
        return bits.as_signed() if field.signed and field.bits else bits

    def output_field(self, index: int) -> Value:
        """Returns the bits of `o.payload` that carry output `index`."""
        lsb = self.output_packing.lsbs[index]
        return self.o.payload[lsb : lsb + self.output_packing.fields[index].bits]
