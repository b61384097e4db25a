"""Measures a Verilog design on an iCE40 HX8K, the same way for gatemint and for its peer."""

import json
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from gatemint.fpga.families import FAMILIES
from gatemint.fpga.toolchain.tools import run_placer, run_tool
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.quantize.circuit.cells import Kind, nets_of
from gatemint.spec.model import FixedModel

SEEDS = (1, 2, 3)
_INPUT_PINS = 160  # of the package's 206, which leaves enough for the outputs


@dataclass(frozen=True)
class Size:
    cells: int
    rams: int
    mhz: float | None
    """The median over the seeds, or None if the design was not placed."""


def measure(
    files: dict[str, str], *, seeds: tuple[int, ...] = SEEDS, chip: str = "--hx8k --package ct256"
) -> Size:
    """Returns the size of the module `top`, placed once for each seed. With no seeds it is only packed."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in files.items():
            (folder / file).write_text(text)
        sources = " ".join(file for file in files if file.endswith(".v"))
        script = "; ".join(
            [f"read_verilog -sv {sources}", FAMILIES["ice40"].synthesis, "write_json top.json"]
        )
        run_tool("yosys", ["-q", "-p", script], cwd=folder)

        part = [*chip.split(), "--json", "top.json", "--timing-allow-fail"]
        flags = [*part, "--report", "report.json", *([] if seeds else ["--pack-only"])]
        reports, last = [], 0
        for seed in seeds or (1,):
            # A seed on which the router never finishes gives way to the next one not yet used.
            last = run_placer("nextpnr-ice40", flags, seed=max(seed, last + 1), cwd=folder)
            reports.append(json.loads((folder / "report.json").read_text()))
    used = reports[0]["utilization"]
    rates = [clock["achieved"] for report in reports for clock in report["fmax"].values()]
    mhz = statistics.median(rates) if seeds and rates else None
    return Size(used["ICESTORM_LC"]["used"], used["ICESTORM_RAM"]["used"], mhz)


def count_cells(model: FixedModel, stages: int | None = 1) -> int:
    """Returns the core's logic cells, from packing alone."""
    return measure(harnessed(model, stages), seeds=()).cells


def _input_registers(core: ParallelCore) -> tuple[int, str]:
    """Returns the number of pins, and Verilog that fills `held` from them. Synthesis drops unused bits."""
    width = core.input_packing.width
    if width <= _INPUT_PINS:
        return (
            width,
            f"""reg [{width - 1}:0] held;
  reg held_valid;
  always @(posedge clk) {{held, held_valid}} <= {{x, x_valid}};""",
        )
    # With too few pins, the bits that are used form a shift register, which takes the same cells.
    read = nets_of([bits for cell in core.circuit.cells for bits in cell.operands])
    places = [
        core.input_packing.lsbs[cell.constant] + n
        for cell in core.circuit.cells
        if cell.kind is Kind.INPUT
        for n, bit in enumerate(cell.result)
        if bit >> 1 in read
    ]
    bits = (f"used[{places.index(n)}]" if n in places else "1'b0" for n in reversed(range(width)))
    return (
        _INPUT_PINS,
        f"""reg [{max(len(places), 1) - 1}:0] used;
  reg held_valid;
  wire [{width - 1}:0] held = {{{", ".join(bits)}}};
  always @(posedge clk) {{used, held_valid}} <= {{used, x, x_valid}};""",
    )


def harnessed(model: FixedModel, stages: int | None) -> dict[str, str]:
    """Returns Verilog files of the core, never stalled or reset, with a register on each used input bit."""
    core = ParallelCore(model, stages=stages)
    (inputs, registers), outputs = _input_registers(core), core.output_packing.width
    top = f"""
module top(input clk, input [{inputs - 1}:0] x, input x_valid, output [{outputs - 1}:0] y, output y_valid);
  {registers}
  gatemint_core core(.clk(clk), .rst(1'b0), .s_axis_tdata(held), .s_axis_tvalid(held_valid),
                     .m_axis_tdata(y), .m_axis_tvalid(y_valid), .m_axis_tready(1'b1));
endmodule
"""
    return {"core.v": core_verilog(core), "top.v": top}
