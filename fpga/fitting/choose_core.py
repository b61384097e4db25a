# amaranth: UnusedElaboratable=no
"""`--core auto`: the fastest core that fits a board, and the sentences that say why, or why none fits."""

from dataclasses import dataclass

from ...common.progress import Progress, silent
from ...common.text import counted
from ...hdl.core import Core
from ...hdl.front.settling import SettlingCore
from ...hdl.serial.schedule import can_schedule
from ...quantize.circuit.target import ICE40, Target
from ...spec.chain import Reference
from ..boards import BOARDS, Board
from ..build_info import IOConfig
from ..toolchain.build import Build, FitError, TimingError, build_bitstream
from .cores import make_core
from .plans import Estimate, Plan, Request, Why, plans, room_for_core
from .size import core_cells

_SHRINK = "quantize with --max-cells, --goal smallest, fewer --bits or a looser --tolerance"


@dataclass(frozen=True)
class CoreChoice:
    core: Core
    stages: int | None
    """The argument for `make_core`."""
    reason: str
    logic_cells: int
    """The estimate for the core alone, on its target."""


def choose_core(
    model: Reference,
    board: Board | None,
    *,
    core: str = "auto",
    stages: int | None = None,
    max_cells: int | None = None,
    target: Target = ICE40,
) -> CoreChoice:
    """Returns the core that the cost model picks. Only `auto` raises FitError: a named core is given."""
    request = Request(model, core, stages, max_cells, target)
    plan = next(plans(request, board))
    if board and plan.why is not Why.NAMED:
        _refuse_hopeless(request, board, plan)
    return _choice(request, board, plan)


def build_fitting(
    model: Reference,
    board: Board,
    *,
    core: str = "auto",
    stages: int | None = None,
    max_cells: int | None = None,
    target: Target = ICE40,
    io_config: IOConfig | None = None,
    progress: Progress = silent,
) -> tuple[CoreChoice, Build]:
    """Returns a core and its build. Where the tools prove the cost model wrong, `auto` tries the next."""
    request, preface = Request(model, core, stages, max_cells, target), ""
    failure: FitError | TimingError | None = None
    failed_stages = 0
    for plan in plans(request, board):
        if failure is None:
            _refuse_hopeless(request, board, plan)
        elif not _worth_trying(plan, failure, failed_stages):
            continue
        choice = _choice(request, board, plan, preface)
        try:
            return choice, build_bitstream(choice.core, board, io_config, progress=progress)
        except (FitError, TimingError) as error:
            failure, failed_stages, failed = error, choice.core.classifier.latency_cycles, plan
            preface = f"{_core_name(choice.core)} failed to build ({error}); "
    cause = f"with {_core_name(choice.core)}, {failure}"
    if isinstance(failure, FitError):
        raise FitError(f"{cause}. {_advice(request, board, failed)}")
    raise TimingError(f"{cause}: {'use more --stages' if failed.kind == 'parallel' else _SHRINK}")


def _worth_trying(plan: Plan, failure: FitError | TimingError, failed_stages: int) -> bool:
    """Returns whether `plan` could mend `failure`: fewer stages are smaller, and more are faster."""
    if plan.serial:
        return plan.serial.may_fit
    if plan.stages is None:  # a settling core, after the serial one; any other default comes first
        return plan.parallel is not None and plan.parallel.may_fit
    return plan.stages < failed_stages if isinstance(failure, FitError) else plan.stages > failed_stages


def _choice(request: Request, board: Board | None, plan: Plan, preface: str = "") -> CoreChoice:
    core = make_core(request.reference, plan.kind, plan.stages, request.target)
    cells = core_cells(request.reference, plan.kind, plan.stages, request.target)
    unused = " (--stages does not apply to it)" if request.stages and plan.kind == "serial" else ""
    reason = f"Using {_core_name(core)}: {preface}{_reason(plan)}{unused}."
    if board is None or request.max_cells:
        budget = f", against a budget of {request.max_cells}" if request.max_cells else ""
        reason += (
            f" The core alone takes about {cells} {request.target.title} {request.target.size_name}{budget}."
        )
    return CoreChoice(core, plan.stages, reason, cells)


def _refuse_hopeless(request: Request, board: Board, plan: Plan) -> None:
    """Spares the user minutes of synthesis."""
    size = request.estimate(board, plan.kind, plan.stages)
    if not size.may_fit:
        needs = f"the {plan.kind} core needs {_about(size)} {size.needs}"
        raise FitError(
            f"the model does not fit the {board.title}, which has {board.capacity}: "
            f"{needs if plan.why is Why.NAMED else _reason(plan)}. {_advice(request, board, plan)}"
        )


def _core_name(core: Core) -> str:
    if isinstance(core.classifier, SettlingCore):
        return f"the parallel core, which settles in {counted(core.classifier.settling_cycles + 1, 'clock')}"
    stages = f" in {counted(core.classifier.latency_cycles, 'stage')}" if core.kind == "parallel" else ""
    return f"the {core.kind} core{stages}"


def _reason(plan: Plan) -> str:
    cells = ""
    if size := plan.parallel:
        room = f"the {size.board.title}'s {size.board.capacity.logic_cells} logic cells"
        cells = f"{_about(size)} {size.needs.logic_cells} of {room}"
    serial = f"; the serial core needs about {plan.serial.needs}" if plan.serial else ""
    return plan.why.value.format(kind=plan.kind, cells=cells) + serial


def _about(size: Estimate) -> str:
    return "over" if size.is_lower_bound else "about"


def _advice(request: Request, board: Board, failed: Plan) -> str:
    """Returns sentences that offer `auto` if it finds a core, and the smallest board that holds `failed`."""
    options = []
    if failed.kind == "parallel" and (
        (can_schedule(request.reference.model) and request.estimate(board, "serial").fits)
        or request.estimate(board, "parallel", 1).fits
    ):
        options.append("--core auto" + " without --stages" * (request.stages is not None))
    for other in sorted(BOARDS.values(), key=lambda one: one.capacity.logic_cells):
        is_larger = other.capacity.logic_cells > board.capacity.logic_cells
        if is_larger and request.estimate(other, failed.kind, failed.stages).fits:
            options.append(f"--board {other.name}")
            break
    flags = f"--max-cells {room_for_core(request.reference, board)}"
    if request.target.name not in ("ice40", board.family):
        flags = f"--target {board.family} {flags}"
    shrink = f"{_SHRINK}; {flags} leaves room for the link"
    if options:
        return f"It should fit with {', or with '.join(options)}. Otherwise, {shrink}."
    return f"No larger board holds it: {shrink}."
