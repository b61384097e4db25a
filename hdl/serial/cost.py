"""Predicts the size of the serial core without running the tools."""

from ...quantize.circuit.target import ICE40, Cost, Target
from ...spec.model import FixedModel
from ..rom import word_layout
from ..values import shape_of
from .core import lane_shapes, padded_entries
from .program import Program

# These are fitted to nextpnr's counts.
_CONTROL_CELLS = 150
_SHIFTER_CELLS = 0.68  # for each bit of each shift
_STAGED_SHARE = 0.7  # of a multiplier's cells, for long multiplication and its registers
_ROM_BIT_CELLS = 0.05
_LOGIC_ROM_BITS = 1100  # Yosys builds a ROM from logic cells when it would put fewer bits in each block


def estimate_serial(
    model: FixedModel, target: Target = ICE40, *, burst: bool = False, built_for: Target | None = None
) -> Cost:
    """Returns the cost of `SerialCore`, or `BurstCore`, without DSP blocks. Its stages are its latency."""
    program = Program(model, built_for or target, staged=burst)
    row_layout, term_layout = word_layout(program.rows), word_layout(program.terms)
    roms = [(len(program.rows), row_layout.size), (program.clocks, term_layout.size)]
    roms += [(len(padded_entries(t)), shape_of(t.ranges([t.domain])).width) for t in program.tables]
    values = (1 << program.address_bits, program.value_shape.width)
    in_logic = [rom for rom in roms if rom[0] * rom[1] <= _LOGIC_ROM_BITS * target.block_rams(*rom)]
    factor = term_layout["weight"].width
    if row_layout["square"].width:
        factor = max(factor, program.root_shape.width + 1)
    lanes = lane_shapes(model, program.schedule.features)[: 1 if burst else None]
    product_cells = target.product_cells * (_STAGED_SHARE if program.product_stages else 1)
    cells = (
        sum(shape.width for shape in lanes)
        + target.register_cells * sum(field.bits for field in model.outputs)
        + product_cells * factor * program.value_shape.width
        + 2 * program.sum_shape.width
        + _SHIFTER_CELLS * len(program.shifts) * program.shifted_shape.width
        + _ROM_BIT_CELLS * sum(depth * width for depth, width in in_logic)
        + _CONTROL_CELLS
    )
    rams = target.block_rams(*values) + sum(target.block_rams(*rom) for rom in roms if rom not in in_logic)
    return Cost(round(cells), rams, program.clocks + 1)
