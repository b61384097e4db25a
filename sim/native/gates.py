"""A gate-level iCE40 design as data for resources/gates.cc, which evaluates only what changes.

Yosys puts its own models in place of the iCE40 cells and reduces them to truth tables, plain registers and
memories. Compiling such a netlist with CXXRTL takes minutes; this needs no compiling for each design.
"""

import graphlib
import gzip
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np

from ...common.errors import CheckError
from ...common.progress import Progress, silent
from ...fpga.toolchain.tools import run_tool
from .library import Bench, cached, load_library

PORTS = (
    *("rst", "s_axis_tdata", "s_axis_tvalid", "s_axis_tready"),
    *("m_axis_tdata", "m_axis_tvalid", "m_axis_tready", "s_axis_tuser", "s_axis_tlast"),
    *("rx", "tx", "sensed", "driven", "leds"),
)
_CLOCKS = ("clk", "far")
_REDUCE = (
    "read_verilog -defer -DNO_ICE40_DEFAULT_ASSIGNMENTS +/ice40/cells_sim.v",
    "hierarchy -check -top top",
    "proc -norom",
    "setattr -mod -unset keep_hierarchy",
    "flatten -noscopeinfo",
    "delete t:$scopeinfo",  # notes of the modules that synthesis itself flattened
    "setattr -unset keep",
    "memory_collect",
    "async2sync",  # a reset synchroniser, on boards that have a reset pin
    "techmap t:$lut %n",
    "dffunmap",
    "setundef -zero -undriven",
    "opt_expr",
    "opt_clean",
    "abc -lut 6 -script +strash;if",  # fewer, larger tables, with no other optimisation
    "opt_clean",
    "write_json gates.json",
)
_RUN_ALIGNMENT = 64  # gates.cc marks nodes in words of this many

Net = int | str
"""As Yosys numbers them; "0" and "1" are the constants."""


@dataclass(frozen=True)
class _Node:
    output: Net | None = None
    inputs: Sequence[Net] = ()
    offset: int = 0
    """Where its entries start among the bits of all tables and memories."""
    clock: str = "clk"


def load_gates(
    ingredients: object,
    prepare: Callable[[Path], None],
    script: Sequence[str],
    *,
    trace: bool = False,
    task: str,
    progress: Progress = silent,
) -> Bench:
    """Returns the module `top` that `script` leaves. It reads files that `prepare` makes of `ingredients`."""
    steps = "\n".join([*script, *_REDUCE])

    def make(folder: Path) -> Path:
        prepare(folder)
        (folder / "gates.ys").write_text(steps, encoding="utf-8")
        run_tool("yosys", ["-q", "gates.ys"], cwd=folder, progress=progress)
        (folder / "gates.gz").write_bytes(gzip.compress((folder / "gates.json").read_bytes(), 3))
        return folder / "gates.gz"

    progress(task, 0, 0)
    library = load_library("gates.cc")
    with cached([ingredients, steps], make) as path:
        module = json.loads(gzip.decompress(path.read_bytes()))["modules"]["top"]
    bench = _GateBench(library, _Netlist(module), trace)
    progress(task, 1, 1)
    return bench


def _bits(text: str) -> bytes:
    """Returns the bits of a Yosys constant, lowest first. An unset bit is 0, as an iCE40 powers up."""
    return bytes(digit == "1" for digit in reversed(text))


class _Netlist:
    """Yosys's JSON as one-bit nodes. One bit of a memory's read port is a table like any other."""

    def __init__(self, module: dict[str, Any]) -> None:
        self.ports = {name: port["bits"] for name, port in module["ports"].items()}
        self.names = {name: net["bits"] for name, net in module["netnames"].items() if not net["hide_name"]}
        self.bits = bytearray()
        self.tables: dict[Net, _Node] = {}
        self.registers: list[_Node] = []
        self.writes: list[_Node] = []
        self.high: set[Net] = {"1"}
        for net in module["netnames"].values():
            initial = _bits(net["attributes"].get("init", ""))
            self.high.update(bit for bit, level in zip(net["bits"], initial, strict=False) if level)
        for cell in module["cells"].values():
            self._add(cell["type"], cell["connections"], cell["parameters"])
        self.high &= {"1", *(register.output for register in self.registers)}

    def _add(self, kind: str, pins: dict[str, list[Net]], parameters: dict[str, str]) -> None:
        if kind == "$lut":
            self.tables[pins["Y"][0]] = _Node(pins["Y"][0], pins["A"], len(self.bits))
            self.bits += _bits(parameters["LUT"])
        elif kind == "$_DFF_P_":
            clock = self._clock(pins["C"][0])
            self.registers.append(
                _Node(pins["Q"][0], pins["D"] if clock else pins["Q"], clock=clock or "clk")
            )
        elif kind == "$mem_v2" and "1" not in parameters["RD_CLK_ENABLE"]:
            self._add_memory(pins, parameters)
        else:
            raise CheckError(f"the netlist has a {kind} cell, which this engine cannot simulate")

    def _clock(self, net: Net) -> str | None:
        """Returns the port that this net is, or None for a constant."""
        clock = next((name for name in _CLOCKS if [net] == self.ports.get(name)), None)
        if isinstance(net, int) and clock is None:
            raise CheckError("the netlist has a clock other than `clk`, which this engine cannot simulate")
        return clock

    def _add_memory(self, pins: dict[str, list[Net]], parameters: dict[str, str]) -> None:
        width, depth, address_bits = (int(parameters[name], 2) for name in ("WIDTH", "SIZE", "ABITS"))
        used_bits = (depth - 1).bit_length()
        content = _bits(parameters["INIT"])
        offsets = [len(self.bits) + (column << used_bits) for column in range(width)]
        for column in range(width):
            self.bits += content[column::width].ljust(1 << used_bits, b"\0")

        def address(side: str, port: int) -> list[Net]:
            return pins[f"{side}_ADDR"][port * address_bits :][:used_bits]

        for position, output in enumerate(pins["RD_DATA"]):
            port, column = divmod(position, width)
            self.tables[output] = _Node(output, address("RD", port), offsets[column])
        for position, (data, enable) in enumerate(zip(pins["WR_DATA"], pins["WR_EN"], strict=True)):
            port, column = divmod(position, width)
            if enable != "0" and (clock := self._clock(pins["WR_CLK"][port])):
                self.writes.append(_Node(None, [*address("WR", port), data, enable], offsets[column], clock))

    def runs(self) -> list[list[_Node]]:
        """Returns the nodes in the runs that gates.cc expects."""
        needs = {net: [bit for bit in node.inputs if bit in self.tables] for net, node in self.tables.items()}
        try:
            tables = [self.tables[net] for net in graphlib.TopologicalSorter(needs).static_order()]
        except graphlib.CycleError:
            raise CheckError("the netlist has a combinational loop") from None
        nodes = [*tables, *self.registers, *self.writes]
        read = chain(*self.ports.values(), *(node.inputs for node in nodes))
        driven = {node.output for node in nodes}
        sources = [_Node(net) for net in dict.fromkeys(read) if net not in driven]
        runs = [sources, tables]
        for clock in _CLOCKS:
            runs += [[node for node in kind if node.clock == clock] for kind in (self.registers, self.writes)]
        return [run + [_Node()] * (-len(run) % _RUN_ALIGNMENT) for run in runs]


def _lists(lists: Sequence[Sequence[int]]) -> np.ndarray:
    return np.array([len(lists), *accumulate(map(len, lists), initial=0), *chain(*lists)], dtype=np.uint32)


class _GateBench(Bench):
    def __init__(self, library: Any, netlist: _Netlist, trace: bool) -> None:
        runs = netlist.runs()
        nodes = list(chain(*runs))
        starts = list(accumulate(map(len, runs)))[:-1]
        numbers = {node.output: number for number, node in enumerate(nodes)}
        readers = defaultdict(list)
        for number in range(starts[0], starts[1]):
            if nodes[number].inputs:
                readers[nodes[number].offset].append(number)
        fanout = [readers[node.offset] if node.inputs and node.output is None else [] for node in nodes]
        for number, node in enumerate(nodes):
            for position, net in enumerate(node.inputs):
                fanout[numbers[net]].append(32 * number + position)

        self._signals = {
            name: [numbers[bit] for bit in bits]
            for name, bits in netlist.names.items()
            if trace and name != "clk" and all(bit in numbers for bit in bits)
        }
        super().__init__(
            library,
            *starts,
            _lists(fanout),
            _lists([[numbers[bit] for bit in netlist.ports.get(name, [])] for name in PORTS]),
            np.array([node.offset for node in nodes], dtype=np.uint32),
            bytes(len(node.inputs) for node in nodes),
            bytes(node.output in netlist.high for node in nodes),
            bytes(netlist.bits),
            len(netlist.bits),
            trace,
        )

    def write_waveform(self, path: Path) -> None:
        """Writes the ports, and the named wires that outlast the reduction, as all registers do."""
        from vcd import VCDWriter

        trace = np.empty(self.call("trace_size"), dtype=np.uint32)
        self.call("copy_trace", trace)
        flips = defaultdict(list)
        for half_clock, node in trace.reshape(-1, 2).tolist():
            flips[half_clock].append(node)
        with path.open("w", encoding="utf-8") as file, VCDWriter(file, timescale="1 ns", date="") as writer:
            clock = writer.register_var("top", "clk", "wire", size=1, init=0)
            levels, places = {}, defaultdict(list)
            for name, nodes in self._signals.items():
                variable = writer.register_var("top", name, "wire", size=len(nodes), init=0)
                levels[variable] = 0
                for position, node in enumerate(nodes):
                    places[node].append((variable, position))
            for half_clock in range(self.call("half_clocks")):
                changed = [place for node in flips[half_clock] for place in places[node]]
                for variable, position in changed:
                    levels[variable] ^= 1 << position
                writer.change(clock, 5 * half_clock, half_clock % 2)
                for variable, _ in changed:
                    writer.change(variable, 5 * half_clock, levels[variable])
