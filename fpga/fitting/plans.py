"""Which cores are worth building for a board, best first."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from math import ceil, inf

from ...hdl.front import settles
from ...hdl.front.cost import format_cells, front_and_check_cost
from ...hdl.ports.frames import GROUP_BITS, payload_groups
from ...hdl.serial.schedule import can_schedule
from ...quantize.circuit.cells import Circuit
from ...quantize.circuit.cost import cheapest_circuit, least_cells, stages_within
from ...quantize.circuit.lowering import can_unroll
from ...quantize.circuit.target import ICE40, Target
from ...spec.chain import Chain, Reference
from ...spec.front.bank.resonators import BankFront
from ..boards import BOARDS, Board
from ..build_info import Resources, check_core_options
from ..families import FAMILIES
from .cores import core_cost

_MAX_FILL = 0.95  # of the logic cells: placement needs some room
_FRONT_END_MHZ = 1.1 * 48 * 2.4  # a margin over a UP5K's own oscillator, on an HX, which is that much faster
_STREAMING_GROUPS = 24  # worth of registers, for the counters and for regrouping; fitted to nextpnr
_BANK_GROUPS = 18  # worth of registers, for the queue that lasts a filter bank's pauses, and an event's timer
_WORTH_TRYING = 1.25  # an estimate within this of the capacity may be wrong, so the tools get the last word


@dataclass(frozen=True)
class Estimate:
    """What a core and its link will take on a board."""

    board: Board
    needs: Resources
    is_lower_bound: bool = False
    """Whether the core is far too large, and was not priced."""

    @property
    def fits(self) -> bool:
        cells, rams = self.needs.logic_cells, self.needs.block_rams
        return Resources(round(cells / _MAX_FILL), rams).fits(self.board.capacity)

    @property
    def may_fit(self) -> bool:
        least = (round(count / _WORTH_TRYING) for count in (self.needs.logic_cells, self.needs.block_rams))
        return not self.is_lower_bound and Resources(*least).fits(self.board.capacity)


def estimate(
    reference: Reference, board: Board, kind: str, stages: int | None = None, built_for: Target = ICE40
) -> Estimate:
    target, link = FAMILIES[board.family].target, _link_cells(reference, board)
    if kind == "parallel":
        if (least := least_cells(reference.model) + link) > board.capacity.logic_cells:
            return Estimate(board, Resources(least, 0), is_lower_bound=True)
        link -= target.register_cells * sum(field.bits for field in reference.inputs)  # both count these
    cost = core_cost(reference, kind, stages, target, built_for)
    return Estimate(board, Resources(cost.logic_cells + link, cost.block_rams))


def _link_cells(reference: Reference, board: Board) -> int:
    family, (request, result) = FAMILIES[board.family], payload_groups(reference)
    if isinstance(reference, Chain):  # the link holds two transfers, and counts the others
        request = _STREAMING_GROUPS + 2 * sum(field.bits for field in reference.inputs) // GROUP_BITS
        request += _BANK_GROUPS * isinstance(reference.front, BankFront)
        result *= 2
    return family.link_cells + family.target.register_cells * GROUP_BITS * (request + result)


def room_for_core(reference: Reference, board: Board) -> int:
    """Returns a round `--max-cells` that fits the board beside the link."""
    cells = _MAX_FILL * board.capacity.logic_cells - _link_cells(reference, board)
    return max(int(cells) // 100 * 100, 50)


class Why(Enum):
    """The reason for a plan, with the words that `choose_core` fills in."""

    NAMED = "--core {kind} was given"
    NO_BOARD = "there is no board to fit"
    FITS = "it fits in {cells}"
    FEWER_STAGES = "it fits in {cells}, where more stages would not"
    OVER_BUDGET = "more stages than the budget allows meet the clock, in {cells}"
    SMALLER = "behind a front end the smaller core is taken"
    NO_SERIAL = "the serial core cannot compute this model, and the parallel core needs {cells}"
    # The rest are what rules out the parallel core.
    UNSUPPORTED = "the parallel core cannot compute this model"
    TOO_LARGE_FOR_ANY = "the parallel core would be too large for any of the boards"
    TOO_LARGE = "the parallel core would need {cells}"
    TOO_SLOW = "with few enough stages to fit, the parallel core would be too slow for the clock"
    ALL_TRIED = "no smaller parallel core is left to try"


@dataclass(frozen=True)
class Plan:
    kind: str
    stages: int | None
    why: Why
    parallel: Estimate | None = None
    serial: Estimate | None = None


@dataclass(frozen=True)
class Request:
    """What `--core` and `--stages` ask for, and the `--max-cells` and the target of the quantization."""

    reference: Reference
    core: str
    stages: int | None
    max_cells: int | None
    target: Target

    def __post_init__(self) -> None:
        check_core_options(self.core, self.stages)

    def estimate(self, board: Board, kind: str, stages: int | None = None) -> Estimate:
        return estimate(self.reference, board, kind, stages, self.target)

    def circuit(self, stages: int | None = None) -> Circuit:
        return cheapest_circuit(self.reference.model, stages, self.target)


def plans(request: Request, board: Board | None) -> Iterator[Plan]:
    """Yields the cores to try. For a board, `auto` ends with its last resort, whether or not that fits."""
    model, stages = request.reference, request.stages
    if isinstance(model, Chain):
        yield from _plans_behind_front(request, board)
        return
    if request.max_cells and stages is None and request.core != "serial" and can_unroll(model):
        stages = stages_within(model, request.max_cells, request.target)
    most_cells = max(other.capacity.logic_cells for other in BOARDS.values())
    if request.core != "auto":
        yield Plan(request.core, stages, Why.NAMED)
    elif not can_unroll(model):
        size = request.estimate(board, "serial") if board else None
        yield Plan("serial", None, Why.UNSUPPORTED, serial=size)
    elif board:
        yield from _plans_for(request, board, stages)
    elif stages is None and least_cells(model) > most_cells and can_schedule(model):
        yield Plan("serial", None, Why.TOO_LARGE_FOR_ANY)
    else:
        yield Plan("parallel", stages, Why.NO_BOARD)


def _plans_behind_front(request: Request, board: Board | None) -> Iterator[Plan]:
    """Yields the smaller core first: a frame or a window takes far longer than either, at any speed."""
    chain, model, target, kinds = request.reference, request.reference.model, request.target, [request.core]
    front_cells = front_and_check_cost(chain, target).logic_cells - format_cells(chain.built, model.inputs)
    stages = {"parallel": request.stages}

    def cells(kind: str) -> int:
        return core_cost(chain, kind, stages.get(kind), target, target).logic_cells

    if request.core == "auto":
        kinds = ["serial"] * (can_schedule(model) and request.stages is None)
        rival = cells("serial") - front_cells if kinds else inf
        kinds += ["parallel"] * (can_unroll(model) and least_cells(model) < rival)
    if "parallel" in kinds and request.stages is None and can_unroll(model) and not settles(chain.front):
        budget = request.max_cells and request.max_cells - front_cells
        most = (budget and stages_within(model, budget, target)) or request.circuit().stages
        fast = (n for n in range(1, most) if target.megahertz(request.circuit(n)) >= _FRONT_END_MHZ)
        stages["parallel"] = next(fast, most)
    for kind in sorted(kinds or ["serial"], key=cells):
        size = request.estimate(board, kind, stages.get(kind)) if board else None
        why = Why.SMALLER if request.core == "auto" else Why.NAMED
        yield Plan(kind, stages.get(kind), why, *((size, None) if kind == "parallel" else (None, size)))


def _plans_for(request: Request, board: Board, stages: int | None) -> Iterator[Plan]:
    family, exactly = FAMILIES[board.family], request.stages is not None

    def meets_clock(count: int | None) -> bool:
        megahertz = family.target.megahertz(request.circuit(count)) / family.slowdowns.get(board.size, 1)
        return megahertz >= board.clock_hz / 1e6

    for count in [stages] if exactly else _halvings(request, stages):
        parallel = request.estimate(board, "parallel", count)
        if not parallel.fits:
            obstacle = Why.TOO_LARGE
            # Pricing a large circuit takes seconds, so see first whether any count of stages can do.
            if not exactly and not (least := request.estimate(board, "parallel", 1)).fits:
                count, parallel = 1, least
                break
        elif count != stages and not meets_clock(count):
            obstacle = Why.TOO_SLOW
            break
        else:
            obstacle = Why.ALL_TRIED
            yield Plan("parallel", count, Why.FITS if count == stages else Why.FEWER_STAGES, parallel)
    if stages and not exactly:  # the budget's stages may prove too few for the board's clock
        for more in range(stages + 1, request.circuit().stages + 1):
            if meets_clock(more) and (size := request.estimate(board, "parallel", more)).fits:
                yield Plan("parallel", more, Why.OVER_BUDGET, size)
    if can_schedule(request.reference.model):
        yield Plan("serial", None, obstacle, parallel, request.estimate(board, "serial"))
    elif obstacle is not Why.ALL_TRIED:
        yield Plan("parallel", count, Why.NO_SERIAL, parallel)


def _halvings(request: Request, stages: int | None) -> Iterator[int | None]:
    """Yields `stages`, then half as many each time."""
    yield stages
    count = stages or request.circuit().stages
    while count > 1:
        count = ceil(count / 2)
        yield count
