"""What core.v takes by itself in each family of chips, as Yosys maps it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from ...common.errors import InputError
from ...common.progress import Progress, silent
from ..families import FAMILIES
from .tools import yosys_json


class _Mapping(NamedTuple):
    """A synthesis command, and for each resource the patterns of its cell types, with each one's worth."""

    synthesis: str
    lookup_tables: dict[str, int]
    registers: dict[str, int]
    block_rams: dict[str, int]


_MAPPINGS = {
    "ice40": _Mapping(FAMILIES["ice40"].synthesis, {"SB_LUT4": 1}, {"SB_DFF.*": 1}, {"SB_RAM40_4K.*": 1}),
    "ecp5": _Mapping(
        FAMILIES["ecp5"].synthesis, {"LUT4": 1, "CCU2C": 2}, {"TRELLIS_FF": 1}, {"P?DPW?16KD": 1}
    ),
    "gowin": _Mapping(
        FAMILIES["gowin"].synthesis, {r"LUT\d|ALU": 1}, {"DFF.*": 1}, {"(SP|SDP|DP|p?ROM)(X9)?B?": 1}
    ),
    "xilinx": _Mapping(
        "synth_xilinx -flatten -noiopad -noclkbuf -nodsp -nowidelut -top top",
        {r"LUT\d|INV": 1},
        {"FD.E": 1},
        {"RAMB18E1": 1, "RAMB36E1": 2},
    ),
}
_TAKES_NO_ROOM = re.compile(r"[IO]BUF|GND|VCC|\$scopeinfo")


@dataclass(frozen=True, kw_only=True)
class Size:
    """A core after synthesis for `target`. No multiplier is ever used."""

    target: str
    lookup_tables: int
    """They have four inputs, or up to six for Xilinx. Those within ECP5's and Gowin's adders count too."""
    registers: int
    block_rams: int
    """In units of 4 kbit for iCE40, and of 18 kbit for the others."""
    cells: dict[str, int]
    """All cells by their type, so also carry chains, multiplexers and distributed RAMs."""


def synthesise(verilog: str, module: str, target: str, progress: Progress = silent) -> Size:
    if target not in _MAPPINGS:
        raise InputError(f"--target must be one of {', '.join(_MAPPINGS)}, not {target!r}")
    script = ["read_verilog core.v", f"hierarchy -check -top {module}", "rename -top top"]
    script += [_MAPPINGS[target].synthesis, "setattr -mod -unset keep_hierarchy", "flatten"]
    script += ["tee -q -o out.json stat -json -top top"]
    task = f"Synthesising for {target}"
    progress(task, 0, 0)
    found = yosys_json(verilog, "; ".join(script), progress=progress)["design"]["num_cells_by_type"]
    progress(task, 1, 1)
    cells = {kind: count for kind, count in found.items() if not _TAKES_NO_ROOM.fullmatch(kind)}
    tables, registers, rams = (
        sum(
            cells[kind] * each for types, each in worth.items() for kind in cells if re.fullmatch(types, kind)
        )
        for worth in _MAPPINGS[target][1:]
    )
    return Size(target=target, lookup_tables=tables, registers=registers, block_rams=rams, cells=cells)
