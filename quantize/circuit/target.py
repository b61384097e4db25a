"""What a chip charges for a circuit, in logic cells, block RAMs and nanoseconds."""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil

from .cells import LOGIC, Cell, Circuit, Kind

_CONSTANT_CELLS = 2  # nextpnr drives 0 and 1 from a cell each


@dataclass(frozen=True)
class Cost:
    logic_cells: int
    """Includes a register on each input bit."""
    block_rams: int
    stages: int


@dataclass(frozen=True, kw_only=True)
class Target:
    """A family of chips. A logic cell is a lookup table or one bit of an adder, with a single output."""

    name: str
    """As `--target` takes it."""
    title: str
    unit: str = "cell"
    """What messages call a logic cell."""
    ram_shapes: tuple[tuple[int, int], ...]
    """The depths and widths that one block RAM can take."""
    register_cells: int
    """For a register with no logic before it: 0 where registers have sites of their own."""
    chain_cells: int
    """For each adder, beyond its bits: its chain's two ends, and the logic that its cells cannot take in."""
    product_cells: float
    """For each pair of bits that a multiplier multiplies."""
    lut_inputs: int = 4
    # Routing is included. ECP5 and Gowin parts are near enough to these, which are the iCE40 HX's.
    lut_ns: float = 1.3
    adder_ns: float = 1.2
    carry_bit_ns: float = 0.15
    ram_address_ns: float = 0.6
    register_ns: float = 1.5

    @property
    def size_name(self) -> str:
        return "logic cells" if self.unit == "cell" else f"{self.unit}s"

    def block_rams(self, depth: int, width: int) -> int:
        """Returns the blocks of a memory. Yosys lets the last rows of several columns share one."""
        return min(ceil(ceil(depth / rows) * width / columns) for rows, columns in self.ram_shapes)

    def delay(self, cell: Cell) -> float:
        match cell.kind:
            case Kind.ADD:
                return self.adder_ns + self.carry_bit_ns * (len(cell.result) - 1)
            case Kind.SELECT | Kind.LUT:
                return self.lut_ns
            case Kind.DIFFER:
                return self.lut_ns * (1 + (len(cell.operands[0]) > self.lut_inputs))
            case Kind.TABLE:
                return self.ram_address_ns
        return 0.0

    def megahertz(self, circuit: Circuit) -> float:
        """Returns the clock rate that the slowest stage allows."""
        arrival = {0: 0.0}
        for cell in circuit.cells:
            latest = max((arrival[net] for net in cell.reads), default=0.0)
            clocked = cell.kind in (Kind.REGISTER, Kind.TABLE)
            arrival |= {bit >> 1: 0.0 if clocked else latest + self.delay(cell) for bit in cell.result}
        return 1000 / (max(arrival.values()) + self.register_ns)

    def price(self, circuit: Circuit) -> Cost:
        makers = {bit >> 1: cell.kind for cell in circuit.cells for bit in cell.result}
        readers: defaultdict[int, list[tuple[Kind | None, int]]] = defaultdict(list)
        for kind, operands in [*(cell[:2] for cell in circuit.cells), (None, circuit.outputs)]:
            for bit in {bit for bits in operands for bit in bits}:
                readers[bit >> 1].append((kind, bit & 1))

        def absorbs(bit: int, *kinds: Kind) -> bool:
            """Returns whether the bit's one reader can move into the cell that makes it."""
            return bit > 1 and makers[bit >> 1] in kinds and len(readers[bit >> 1]) == 1

        cells, rams, registers = _CONSTANT_CELLS, 0, circuit.stages + 1  # the valid bit's
        for cell in circuit.cells:
            match cell.kind:
                case Kind.INPUT:
                    registers += sum(bit >> 1 in readers for bit in cell.result)
                case Kind.ADD:
                    cells += len(cell.result) + self.chain_cells
                case Kind.SELECT:
                    cells += sum(
                        y > 1 or not absorbs(x, Kind.ADD) for x, y in zip(*cell.operands[1:], strict=True)
                    )
                case Kind.LUT:
                    cells += 1
                case Kind.DIFFER:
                    cells += ceil((len(cell.operands[0]) - 1) / (self.lut_inputs - 1))
                case Kind.REGISTER:
                    registers += sum(not absorbs(bit, Kind.ADD, *LOGIC) for bit in cell.operands[0])
                case Kind.TABLE:
                    rams += self.block_rams(len(cell.entries), len(cell.result))
        cells += sum(_needs_inverter(makers[net], uses) for net, uses in readers.items() if net)
        return Cost(cells + self.register_cells * registers, rams, circuit.stages)


def _needs_inverter(maker: Kind, uses: list[tuple[Kind | None, int]]) -> bool:
    # Logic and registers have a lookup table of their own to invert in; carries and ports do not.
    wanted = {flip for kind, flip in uses if kind in (None, Kind.ADD, Kind.TABLE)}
    return 1 in wanted if maker in (Kind.INPUT, Kind.REGISTER, Kind.TABLE) else len(wanted) == 2


_RAM_4K = ((256, 16), (512, 8), (1024, 4), (2048, 2))
_RAM_18K = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))

# The charges in cells are fitted to nextpnr's counts.
ICE40 = Target(
    name="ice40", title="iCE40", ram_shapes=_RAM_4K, register_cells=1, chain_cells=0, product_cells=2.9
)
ECP5 = Target(
    name="ecp5", title="ECP5", ram_shapes=_RAM_18K, register_cells=0, chain_cells=10, product_cells=5.5
)
GOWIN = Target(
    name="gowin", title="Gowin", ram_shapes=_RAM_18K, register_cells=0, chain_cells=16, product_cells=6.0
)
XILINX = Target(
    name="xilinx",
    title="Xilinx",
    unit="LUT",
    ram_shapes=_RAM_18K,
    register_cells=0,
    chain_cells=0,
    product_cells=2.9,
    lut_inputs=6,
)
TARGETS = {target.name: target for target in (ICE40, ECP5, GOWIN, XILINX)}
