"""core.v as Yosys parses it: operators, registers and memories over numbered nets."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ....common.core_name import MODULE
from ....common.progress import Progress
from ....fpga.toolchain.tools import ToolError, yosys_json
from .logic import FALSE, TRUE, UNKNOWN, Bits, NotProved, columns_of, number
from .operators import OPERATORS, Operator

Nets = tuple[int, ...]
"""Yosys's numbers, which start at 2. Nets 0 and 1 are the constants, and `UNDEFINED` is `x` or `z`."""
UNDEFINED = -1

# Only the passes that make cells of processes and drop unused ones, so little of Yosys is trusted.
# It runs with every warning an error: two drivers on a wire, an undeclared name, a slice out of range.
# `check` counts only cells as drivers, so `insbuf` makes a cell of each assignment, a constant's included.
_SCRIPT = (
    "read_verilog -nomem2reg core.v; hierarchy -check -top {top}; proc -norom -noopt; "
    "setattr -unset keep_hierarchy; setattr -mod -unset keep_hierarchy; flatten -noscopeinfo; "
    "insbuf; check; opt_clean; memory_collect; write_json -compat-int out.json"
)
# With these, Yosys would read one circuit and a simulator or another synthesis tool another.
_TOOL_DEPENDENT = re.compile(r"`|translate_off|full_case|parallel_case")


class Combinational(NamedTuple):
    operator: Operator
    operands: tuple[Nets, ...]
    result: Nets


class Register(NamedTuple):
    initial: Bits
    operands: tuple[Nets, ...]
    result: Nets


class ReadPort(NamedTuple):
    """A read that answers within the clock. Yosys leaves a registered read as this and a `Register`."""

    memory: "Memory"
    operands: tuple[Nets, ...]
    result: Nets


Cell = Combinational | Register | ReadPort


class WritePort(NamedTuple):
    address: Nets
    data: Nets
    enable: Nets


@dataclass(frozen=True, eq=False)
class Memory:
    width: int
    words: tuple[Bits, ...]
    """The contents at power-up."""
    write: WritePort | None

    @cached_property
    def columns(self) -> tuple[int, ...] | None:
        """The contents as `RomRead.columns`, if every word is defined."""
        entries = [number(word) for word in self.words]
        defined = [entry for entry in entries if entry is not None]
        return columns_of(defined, self.width) if len(defined) == len(entries) else None


@dataclass(frozen=True)
class Design:
    inputs: dict[str, Nets]
    outputs: dict[str, Nets]
    drivers: dict[int, Cell]
    """The cell that drives each net. Every register and write port runs on the rising edge of `clk`."""


def read_design(verilog: str, progress: Progress, top: str = MODULE) -> Design:
    if found := _TOOL_DEPENDENT.search(verilog):
        raise NotProved(f"core.v holds {found.group()!r}, which tools read in different ways")
    try:
        parsed = yosys_json(verilog, _SCRIPT.format(top=top), "-e", ".", progress=progress)
    except ToolError as error:
        raise NotProved(f"Yosys cannot read core.v: {str(error).splitlines()[-1]}") from error
    return _design(parsed["modules"][top])


def _nets(bits: list[int | str]) -> Nets:
    return tuple([bit if isinstance(bit, int) else {"0": 0, "1": 1}.get(bit, UNDEFINED) for bit in bits])


def _bits(value: int | str, width: int) -> Bits:
    """Returns the bits of a parameter or an attribute: a number, or digits from the highest down."""
    digits = f"{value % (1 << width):0{width}b}" if isinstance(value, int) else value.rjust(width, "x")
    return tuple([{"0": FALSE, "1": TRUE}.get(digit, UNKNOWN) for digit in reversed(digits)])


def _design(module: dict[str, Any]) -> Design:
    ports: dict[str, dict[str, Nets]] = {"input": {}, "output": {}}
    for name, port in module["ports"].items():
        if port["direction"] not in ports:
            raise NotProved(f"port {name} is neither an input nor an output")
        ports[port["direction"]][name] = _nets(port["bits"])

    initial: dict[int, int] = {}
    for wire in module["netnames"].values():
        if "init" in wire["attributes"]:
            values = _bits(wire["attributes"]["init"], len(wire["bits"]))
            for net, bit in zip(_nets(wire["bits"]), values, strict=False):
                if bit >= 0:
                    initial[net] = bit if initial.get(net, bit) == bit else UNKNOWN

    drivers: dict[int, Cell] = {}
    driven = [net for nets in ports["input"].values() for net in nets]
    for cell in module["cells"].values():
        for part in _parts(cell, ports["input"].get("clk"), initial):
            driven += part.result
            drivers.update(dict.fromkeys(part.result, part))
    if len(set(driven)) < len(driven) or min(driven, default=2) < 2:
        raise NotProved("a wire has more than one driver")
    return Design(ports["input"], ports["output"], drivers)


def _parts(cell: dict[str, Any], clock: Nets | None, initial: dict[int, int]) -> list[Any]:
    kind, settings = cell["type"], cell["parameters"]
    nets = {port: _nets(bits) for port, bits in cell["connections"].items()}
    if kind in OPERATORS:
        is_shift = kind in ("$shl", "$sshl", "$shr", "$sshr")
        signed = bool(settings.get("A_SIGNED") and (is_shift or settings.get("B_SIGNED", True)))
        operands = tuple(nets[port] for port in "ABS" if port in nets)
        return [Combinational(Operator(kind, len(nets["Y"]), signed), operands, nets["Y"])]
    if kind == "$dff":
        if nets["CLK"] != clock or _bits(settings["CLK_POLARITY"], 1) != (TRUE,):
            raise NotProved("a register does not run on the rising edge of clk")
        return [Register(tuple(initial.get(net, UNKNOWN) for net in nets["Q"]), (nets["D"],), nets["Q"])]
    if kind == "$mem_v2":
        return _read_ports(settings, nets, clock)
    raise NotProved(f"core.v holds a cell of type {kind}, which the prover does not know")


def _read_ports(settings: dict[str, Any], nets: dict[str, Nets], clock: Nets | None) -> list[ReadPort]:
    width, size, reads, writes = (settings[key] for key in ("WIDTH", "SIZE", "RD_PORTS", "WR_PORTS"))
    if settings["OFFSET"] or writes > 1 or TRUE in _bits(settings["RD_CLK_ENABLE"], max(reads, 1)):
        raise NotProved("core.v holds a kind of memory that the prover does not know")
    write = None
    if writes:
        edge = _bits(settings["WR_CLK_ENABLE"], 1) + _bits(settings["WR_CLK_POLARITY"], 1)
        if nets["WR_CLK"] != clock or edge != (TRUE, TRUE):
            raise NotProved("a memory is not written on the rising edge of clk")
        write = WritePort(nets["WR_ADDR"], nets["WR_DATA"], nets["WR_EN"])
    contents = _bits(settings["INIT"], width * size)
    memory = Memory(width, tuple(contents[n * width : (n + 1) * width] for n in range(size)), write)
    bits, address, data = settings["ABITS"], nets["RD_ADDR"], nets["RD_DATA"]
    return [ReadPort(memory, (address[n * bits :][:bits],), data[n * width :][:width]) for n in range(reads)]
