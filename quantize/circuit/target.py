"""What a chip charges for a circuit, in logic cells, block RAMs and nanoseconds."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

from .cells import LOGIC, Cell, Circuit, Kind


@dataclass(frozen=True)
class Cost:
    logic_cells: int
    """Includes a register on each input bit, where that takes a cell."""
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
    chip_rams: int | None = None
    """The block RAMs of the usual chip on a small board: a UP5K, an ECP5 12F or a GW1N-9."""
    base_cells: int = 2
    """For every core: the cells that nextpnr drives constants from, and on all but iCE40 the handshake."""
    register_cells: int = 0
    """For a register with no logic before it: 1, or 0 where registers have sites of their own."""
    chain_cells: int = 0
    """For the two ends of each adder's carry chain."""
    chain_step: int = 1
    """A carry chain's length is a multiple of this."""
    sums_in_logic: bool = False
    """Whether the carry chain lies outside the cells, and ordinary tables feed it each pair's difference."""
    product_cells: float
    """For each pair of bits that a multiplier multiplies."""
    lut_inputs: int = 4
    wide_table_cells: tuple[float, float] = (2, 4)
    """For another target's table of one or two more inputs, as Yosys maps random ones."""
    # Routing is included. These are the iCE40 HX's: ECP5 and Gowin are near them, and Xilinx is faster.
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
        if cell.kind is Kind.ADD:
            return self.adder_ns + self.carry_bit_ns * (len(cell.result) - 1)
        return self.ram_address_ns if cell.kind is Kind.TABLE else self.lut_ns * self.levels(cell)

    def megahertz(self, circuit: Circuit) -> float:
        """Returns the clock rate that the slowest stage allows."""
        return 1000 / (_longest_path(circuit, self.delay) + self.register_ns)

    def price(self, circuit: Circuit) -> Cost:
        tables = [cell for cell in circuit.cells if cell.kind is Kind.TABLE]
        rams = sum(self.block_rams(len(table.entries), len(table.result)) for table in tables)
        cells = self.base_cells + ceil(sum(map(self._own_cells, circuit.cells)))
        cells += _packed_cells(circuit) if self.register_cells else self._unpacked_cells(circuit)
        return Cost(cells, rams, circuit.stages)

    def levels(self, cell: Cell) -> int:
        """Returns the lookup tables on a path through `cell`. A carry chain adds none to its adder's one."""
        match cell.kind:
            case Kind.ADD | Kind.SELECT:
                return 1
            case Kind.LUT:
                return 1 + max(len(cell.operands[0]) - self.lut_inputs, 0)
            case Kind.DIFFER:
                return 1 + (len(cell.operands[0]) > self.lut_inputs)
        return 0

    def depth(self, circuit: Circuit) -> int:
        """Returns the most lookup tables on a path within one stage."""
        return round(_longest_path(circuit, self.levels))

    def _own_cells(self, cell: Cell) -> float:
        """Returns the cells that `cell` takes whatever lies around it."""
        match cell.kind:
            case Kind.ADD if self.sums_in_logic:  # equal pairs of bits share a table, and `x + 0` needs none
                pairs = {tuple(sorted(pair)) for pair in zip(*cell.operands, strict=True)}
                return sum(x >> 1 != y >> 1 and (x > 1 or x != y & 1) for x, y in pairs)
            case Kind.ADD:
                return ceil((len(cell.result) + self.chain_cells) / self.chain_step) * self.chain_step
            case Kind.LUT:
                return (1, *self.wide_table_cells)[max(len(cell.operands[0]) - self.lut_inputs, 0)]
            case Kind.DIFFER:
                return ceil((len(cell.operands[0]) - 1) / (self.lut_inputs - 1))
        return 0

    def _unpacked_cells(self, circuit: Circuit) -> int:
        """Returns the selectors and inverters of a chip whose adders and registers take no logic in."""
        wanted = {bit for bits in circuit.outputs for bit in bits}
        for cell in circuit.cells:
            if (
                cell.kind is Kind.ADD and cell.constant
            ):  # a subtraction, whose cells invert what they take off
                wanted.update(
                    cell.operands[0], () if self.sums_in_logic else (x ^ 1 for x in cell.operands[1])
                )
            elif cell.kind not in LOGIC:
                wanted.update(*cell.operands)
        free = circuit.complemented_nets(*LOGIC)
        return circuit.count(Kind.SELECT) + sum(bit > 1 and bit & 1 != (bit >> 1 in free) for bit in wanted)


def _longest_path(circuit: Circuit, length: Callable[[Cell], float]) -> float:
    """Returns the greatest sum of `length` over the cells between two registers."""
    arrival = {0: 0.0}
    for cell in circuit.cells:
        latest = max((arrival[net] for net in cell.reads), default=0.0)
        clocked = cell.kind in (Kind.REGISTER, Kind.TABLE)
        arrival |= {bit >> 1: 0.0 if clocked else latest + length(cell) for bit in cell.result}
    return max(arrival.values())


def _packed_cells(circuit: Circuit) -> int:
    """Returns the registers, selectors and inverters that find no room in another's cell, on an iCE40."""
    makers = {bit >> 1: cell.kind for cell in circuit.cells for bit in cell.result}
    readers: defaultdict[int, list[tuple[Kind | None, int]]] = defaultdict(list)
    for kind, operands in [*(cell[:2] for cell in circuit.cells), (None, circuit.outputs)]:
        for bit in {bit for bits in operands for bit in bits}:
            readers[bit >> 1].append((kind, bit & 1))

    def absorbs(bit: int, *kinds: Kind) -> bool:
        """Returns whether the bit's one reader can move into the cell that makes it."""
        return bit > 1 and makers[bit >> 1] in kinds and len(readers[bit >> 1]) == 1

    def is_selected_complement(bit: int) -> bool:
        is_sum = bit > 1 and makers[bit >> 1] is Kind.ADD
        return is_sum and bit & 1 == 1 and any(kind is Kind.SELECT for kind, _ in readers[bit >> 1])

    cells = circuit.stages + 1  # the valid bit's registers
    for cell in circuit.cells:
        match cell.kind:
            case Kind.INPUT:
                cells += sum(bit >> 1 in readers for bit in cell.result)
            case Kind.ADD:  # a selector keeps a sum true, and a comparison's cell has room for one inverter
                pairs = set(zip(*cell.operands, strict=True))
                cells += sum(all(map(is_selected_complement, pair)) for pair in pairs)
            case Kind.SELECT:
                cells += sum(
                    y > 1 or not absorbs(x, Kind.ADD) for x, y in zip(*cell.operands[1:], strict=True)
                )
            case Kind.REGISTER:
                cells += sum(not absorbs(bit, Kind.ADD, *LOGIC) for bit in cell.operands[0])
    return cells + sum(_needs_inverter(makers[net], uses) for net, uses in readers.items() if net)


def _needs_inverter(maker: Kind, uses: list[tuple[Kind | None, int]]) -> bool:
    # Logic and registers have a lookup table of their own to invert in; carries and ports do not.
    wanted = {flip for kind, flip in uses if kind in (None, Kind.ADD, Kind.TABLE)}
    return 1 in wanted if maker in (Kind.INPUT, Kind.REGISTER, Kind.TABLE) else len(wanted) == 2


_RAM_4K = ((256, 16), (512, 8), (1024, 4), (2048, 2))
_RAM_18K = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))

# The charges in cells are fitted to nextpnr's counts, and for Xilinx's 7 series to those of Yosys.
ICE40 = Target(
    name="ice40",
    title="iCE40",
    ram_shapes=_RAM_4K,
    chip_rams=30,
    register_cells=1,
    wide_table_cells=(3.5, 8.5),
    product_cells=2.9,
)
ECP5 = Target(
    name="ecp5",
    title="ECP5",
    ram_shapes=_RAM_18K,
    chip_rams=56,
    base_cells=3,
    chain_step=2,
    chain_cells=4,
    product_cells=5.5,
)
GOWIN = Target(
    name="gowin",
    title="Gowin",
    ram_shapes=_RAM_18K,
    chip_rams=26,
    chain_step=2,
    chain_cells=1,
    product_cells=6.0,
)
XILINX = Target(
    name="xilinx",
    title="Xilinx",
    unit="LUT",
    lut_inputs=6,
    ram_shapes=_RAM_18K,
    sums_in_logic=True,
    product_cells=2.9,
)
TARGETS = {target.name: target for target in (ICE40, ECP5, GOWIN, XILINX)}
