"""Which cores are worth building for a board, best first. `wording` puts these decisions into words."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from math import ceil, inf

from ...hdl.front.cost import front_cost
from ...hdl.ports.frames import GROUP_BITS, payload_groups
from ...hdl.serial.schedule import can_schedule
from ...quantize.circuit.cost import cheapest_circuit, least_cells, stages_within
from ...quantize.circuit.lowering import can_unroll
from ...quantize.circuit.target import ICE40
from ...spec.chain import Chain, Reference
from ...spec.model import FixedModel
from ..boards import BOARDS, Board
from ..build_info import Resources
from ..families import FAMILIES
from .cores import classifier_of, core_cost

_MAX_FILL = 0.95  # of the logic cells: placement needs some room
_FRONT_END_MHZ = 1.1 * 48 * 2.4  # a margin over a UP5K's own oscillator, on an HX, which is that much faster
_STREAMING_GROUPS = 24  # worth of registers, for the counters and for regrouping; fitted to nextpnr
_WORTH_TRYING = 1.25  # an estimate within this of the capacity may be wrong, so the tools get the last word


@dataclass(frozen=True)
class Estimate:
    """What a core and its link will take on a board."""

    board: Board
    needs: Resources
    is_lower_bound: bool = False
    """The core is far too large, and was not priced."""

    @property
    def fits(self) -> bool:
        cells, rams = self.needs.logic_cells, self.needs.block_rams
        return Resources(round(cells / _MAX_FILL), rams).fits(self.board.capacity)

    @property
    def may_fit(self) -> bool:
        least = (round(count / _WORTH_TRYING) for count in (self.needs.logic_cells, self.needs.block_rams))
        return not self.is_lower_bound and Resources(*least).fits(self.board.capacity)


def estimate(model: Reference, board: Board, kind: str, stages: int | None = None) -> Estimate:
    target, link = FAMILIES[board.family].target, _link_cells(model, board)
    if kind == "parallel":
        if (least := least_cells(classifier_of(model)) + link) > board.capacity.logic_cells:
            return Estimate(board, Resources(least, 0), is_lower_bound=True)
        link -= target.register_cells * sum(field.bits for field in model.inputs)  # both count these
    cost = core_cost(model, kind, stages, target)
    return Estimate(board, Resources(cost.logic_cells + link, cost.block_rams))


def _link_cells(model: Reference, board: Board) -> int:
    family, groups = FAMILIES[board.family], sum(payload_groups(classifier_of(model)))
    if isinstance(model, Chain):  # the link holds two transfers, and counts the others
        groups = _STREAMING_GROUPS + 2 * sum(field.bits for field in model.inputs) // GROUP_BITS
        groups += 2 * payload_groups(model)[1]
    return family.link_cells + family.target.register_cells * GROUP_BITS * groups


def room_for_core(model: Reference, board: Board) -> int:
    """A round `--max-cells` that fits the board beside the link."""
    cells = _MAX_FILL * board.capacity.logic_cells - _link_cells(model, board)
    return max(int(cells) // 100 * 100, 50)


class Why(Enum):
    NAMED = auto()
    NO_BOARD = auto()
    FITS = auto()
    FEWER_STAGES = auto()
    OVER_BUDGET = auto()
    SMALLER = auto()
    NO_SERIAL = auto()
    # The rest are what rules out the parallel core.
    UNSUPPORTED = auto()
    TOO_LARGE_FOR_ANY = auto()
    TOO_LARGE = auto()
    TOO_SLOW = auto()
    ALL_TRIED = auto()


@dataclass(frozen=True)
class Plan:
    kind: str
    stages: int | None
    why: Why
    parallel: Estimate | None = None
    serial: Estimate | None = None


@dataclass(frozen=True)
class Request:
    """What `--core` and `--stages` ask for, and the `--max-cells` that the model was quantized for."""

    core: str = "auto"
    stages: int | None = None
    max_cells: int | None = None


def plans(model: Reference, board: Board | None, request: Request) -> Iterator[Plan]:
    """For a board, `auto` ends with its last resort, whether or not that fits."""
    if isinstance(model, Chain):
        yield from _plans_behind_front(model, board, request)
        return
    stages = request.stages
    if request.max_cells and stages is None and request.core != "serial" and can_unroll(model):
        stages = stages_within(model, request.max_cells)
    most_cells = max(other.capacity.logic_cells for other in BOARDS.values())
    if request.core != "auto":
        yield Plan(request.core, stages, Why.NAMED)
    elif not can_unroll(model):
        yield Plan(
            "serial", None, Why.UNSUPPORTED, serial=estimate(model, board, "serial") if board else None
        )
    elif board:
        yield from _plans_for(model, board, stages, exactly=request.stages is not None)
    elif stages is None and least_cells(model) > most_cells and can_schedule(model):
        yield Plan("serial", None, Why.TOO_LARGE_FOR_ANY)
    else:
        yield Plan("parallel", stages, Why.NO_BOARD)


def _plans_behind_front(chain: Chain, board: Board | None, request: Request) -> Iterator[Plan]:
    """A frame or a window takes far longer than either core, so speed buys nothing: the smaller is first."""
    model, kinds = chain.model, [request.core]
    if request.core == "auto":
        kinds = ["serial"] * (can_schedule(model) and request.stages is None)
        rival = core_cost(chain, "serial").logic_cells - front_cost(chain.built).logic_cells if kinds else inf
        kinds += ["parallel"] * (can_unroll(model) and least_cells(model) < rival)
    stages = {"parallel": request.stages, "serial": None}
    if "parallel" in kinds and request.stages is None and can_unroll(model):
        budget = request.max_cells and request.max_cells - front_cost(chain.built).logic_cells
        most = (budget and stages_within(model, budget)) or cheapest_circuit(model, None).stages
        fast = (n for n in range(1, most) if ICE40.megahertz(cheapest_circuit(model, n)) >= _FRONT_END_MHZ)
        stages["parallel"] = next(fast, most)
    for kind in sorted(
        kinds or ["serial"], key=lambda kind: core_cost(chain, kind, stages[kind]).logic_cells
    ):
        size = estimate(chain, board, kind, stages[kind]) if board else None
        why = Why.SMALLER if request.core == "auto" else Why.NAMED
        yield Plan(kind, stages[kind], why, *((size, None) if kind == "parallel" else (None, size)))


def _plans_for(model: FixedModel, board: Board, stages: int | None, exactly: bool) -> Iterator[Plan]:
    for count in [stages] if exactly else _halvings(model, stages):
        parallel = estimate(model, board, "parallel", count)
        if not parallel.fits:
            obstacle = Why.TOO_LARGE
            # Pricing a large circuit takes seconds, so see first whether any count of stages can do.
            if not exactly and not (least := estimate(model, board, "parallel", 1)).fits:
                count, parallel = 1, least
                break
        elif count != stages and not _meets_clock(model, board, count):
            obstacle = Why.TOO_SLOW
            break
        else:
            obstacle = Why.ALL_TRIED
            yield Plan("parallel", count, Why.FITS if count == stages else Why.FEWER_STAGES, parallel)
    if stages and not exactly:  # the budget's stages may prove too few for the board's clock
        for more in range(stages + 1, cheapest_circuit(model, None).stages + 1):
            if _meets_clock(model, board, more) and (size := estimate(model, board, "parallel", more)).fits:
                yield Plan("parallel", more, Why.OVER_BUDGET, size)
    if can_schedule(model):
        yield Plan("serial", None, obstacle, parallel, estimate(model, board, "serial"))
    elif obstacle is not Why.ALL_TRIED:
        yield Plan("parallel", count, Why.NO_SERIAL, parallel)


def _meets_clock(model: FixedModel, board: Board, stages: int | None) -> bool:
    family = FAMILIES[board.family]
    megahertz = family.target.megahertz(cheapest_circuit(model, stages)) / family.slowdowns.get(board.size, 1)
    return megahertz >= board.clock_hz / 1e6


def _halvings(model: FixedModel, stages: int | None) -> Iterator[int | None]:
    """`stages`, then half as many each time."""
    yield stages
    count = stages or cheapest_circuit(model, None).stages
    while count > 1:
        count = ceil(count / 2)
        yield count


def remedies(model: Reference, board: Board, kind: str, stages: int | None) -> tuple[bool, Board | None]:
    """For a core that does not fit: whether `auto` finds one that does, and the least board that holds it."""
    other_core = kind == "parallel" and (
        (can_schedule(classifier_of(model)) and estimate(model, board, "serial").fits)
        or estimate(model, board, "parallel", 1).fits
    )
    by_size = sorted(BOARDS.values(), key=lambda other: other.capacity.logic_cells)
    larger = (other for other in by_size if other.capacity.logic_cells > board.capacity.logic_cells)
    return other_core, next((other for other in larger if estimate(model, other, kind, stages).fits), None)
