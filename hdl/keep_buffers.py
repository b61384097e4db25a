"""Keep buffers: wires that synthesis may not look through, so that it builds the circuit as it was priced.

ABC looks through a wire that is only marked `keep`. It would remap a graph of tables for speed, into a tenth
more cells; and across the selectors of many adders with no register between them, it can search for ever.
A module that is kept apart stops both, and takes no cell.
"""

from typing import Any

from amaranth import Const, Instance, Module, Signal, Value

from ..common.core_name import MODULE
from ..quantize.circuit.cells import LOGIC, Cell, Circuit, Kind, nets_of
from ..quantize.circuit.target import Target

_MANY_ADDER_BITS = 450  # a smaller circuit synthesises in seconds, and may shrink when ABC sees all of it
_DEEP_STAGE_MHZ = 100  # more than about three adders in a row
_WIRE = f"{MODULE}_wire"
_WIRE_MODULE = f"""
// A plain wire. It keeps synthesis from remapping the logic around it, which takes cells and time.
(* keep_hierarchy = "yes" *)
module {_WIRE} #(parameter WIDTH = 1) (input wire [WIDTH-1:0] i, output wire [WIDTH-1:0] o);
  assign o = i;
endmodule
"""


class KeepBuffers:
    """Places the buffers of one circuit. Each table's address has its own, so a table stays one cell.

    No inverter can move through a buffer, so a net passes one in the polarity that it is made in.
    """

    def __init__(self, m: Module, platform: Any, circuit: Circuit, target: Target) -> None:
        self._m, self._platform = m, platform
        self._complemented = circuit.complemented_nets(Kind.ADD, *LOGIC)
        self._leave_tables = nets_of([x for c in circuit.cells if c.kind is not Kind.LUT for x in c.operands])
        many_adders = circuit.count(Kind.ADD) > _MANY_ADDER_BITS
        self._deep = many_adders and target.megahertz(circuit) < _DEEP_STAGE_MHZ

    def as_made(self, bit: int) -> int:
        """Returns the bit or its complement, whichever takes no inverter."""
        return bit & ~1 | (bit >> 1 in self._complemented)

    def around(self, value: Value, name: str) -> Value:
        if self._platform is None:  # a simulation
            return value
        self._platform.add_file(f"{_WIRE}.v", _WIRE_MODULE)
        kept = Signal(len(value), name=name)
        self._m.submodules[f"{name}_wire"] = Instance(_WIRE, p_WIDTH=len(value), i_i=value, o_o=kept)
        return kept

    def result(self, cell: Cell, value: Value, name: str) -> Value:
        """Returns `value`, buffered if it goes from a table to other cells, or from a deep selector."""
        leaves = cell.kind is Kind.LUT and cell.result[0] >> 1 in self._leave_tables
        if not (leaves or (cell.kind is Kind.SELECT and self._deep)):
            return value
        flips = Const(sum((self.as_made(bit) & 1) << n for n, bit in enumerate(cell.result)), len(value))
        if not flips.value:
            return self.around(value, f"{name}_kept")
        return self.around(value ^ flips, f"{name}_kept") ^ flips
