# amaranth: UnusedElaboratable=no
"""`--core auto`: the fastest core that fits a board."""

from dataclasses import dataclass

from ...common.progress import Progress, silent
from ...hdl.core import Core
from ...quantize.circuit.target import ICE40, Target
from ...spec.chain import Reference
from ..boards import Board
from ..build_info import IOConfig
from ..toolchain.build import Build, FitError, TimingError, build_bitstream
from . import wording
from .cores import make_core
from .plans import Plan, Request, Why, plans
from .size import core_cells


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
            preface = f"{wording.core_name(choice.core)} failed to build ({error}); "
    cause = f"with {wording.core_name(choice.core)}, {failure}"
    if isinstance(failure, FitError):
        raise FitError(f"{cause}. {wording.advice(request, board, failed)}")
    raise TimingError(f"{cause}: {'use more --stages' if failed.kind == 'parallel' else wording.SHRINK}")


def _worth_trying(plan: Plan, failure: FitError | TimingError, failed_stages: int) -> bool:
    """Returns whether `plan` could mend `failure`: fewer stages are smaller, and more are faster."""
    if plan.serial:
        return plan.serial.may_fit
    assert plan.stages is not None  # the default only ever comes first
    return plan.stages < failed_stages if isinstance(failure, FitError) else plan.stages > failed_stages


def _choice(request: Request, board: Board | None, plan: Plan, preface: str = "") -> CoreChoice:
    core = make_core(request.reference, plan.kind, plan.stages, request.target)
    cells = core_cells(request.reference, plan.kind, plan.stages, request.target)
    unused = " (--stages does not apply to it)" if request.stages and plan.kind == "serial" else ""
    reason = f"Using {wording.core_name(core)}: {preface}{wording.reason(plan)}{unused}."
    if board is None or request.max_cells:
        reason += f" {wording.size_note(cells, request.max_cells)}"
    return CoreChoice(core, plan.stages, reason, cells)


def _refuse_hopeless(request: Request, board: Board, plan: Plan) -> None:
    """Spares the user minutes of synthesis."""
    size = request.estimate(board, plan.kind, plan.stages)
    if not size.may_fit:
        raise FitError(f"{wording.no_room(plan, size)}. {wording.advice(request, board, plan)}")
