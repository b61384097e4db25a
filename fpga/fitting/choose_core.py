# amaranth: UnusedElaboratable=no
"""`--core auto`: the fastest core that fits a board."""

from dataclasses import dataclass

from ...common.progress import Progress, silent
from ...hdl.core import Core
from ...spec.chain import Reference
from ..boards import Board
from ..build_info import IOConfig, check_core_options
from ..toolchain.build import Build, FitError, TimingError, build_bitstream
from . import wording
from .cores import make_core
from .plans import Plan, Request, Why, estimate, plans, remedies, room_for_core
from .size import core_cells


@dataclass(frozen=True)
class CoreChoice:
    core: Core
    stages: int | None
    """As `make_core` takes it."""
    reason: str
    logic_cells: int
    """The estimate for the core alone, on an iCE40."""


def choose_core(
    model: Reference,
    board: Board | None,
    *,
    core: str = "auto",
    stages: int | None = None,
    max_cells: int | None = None,
) -> CoreChoice:
    """Decide from the cost model alone. Only `auto` raises FitError: a core that is named is given."""
    check_core_options(core, stages)
    request = Request(core, stages, max_cells)
    plan = next(plans(model, board, request))
    if board and plan.why is not Why.NAMED:
        _refuse_hopeless(model, board, plan, request)
    return _choice(model, board, plan, request)


def build_fitting(
    model: Reference,
    board: Board,
    *,
    core: str = "auto",
    stages: int | None = None,
    max_cells: int | None = None,
    io_config: IOConfig | None = None,
    progress: Progress = silent,
) -> tuple[CoreChoice, Build]:
    """Choose a core and build it. Where the tools prove the cost model wrong, `auto` moves on to the next."""
    check_core_options(core, stages)
    request, preface = Request(core, stages, max_cells), ""
    failure: FitError | TimingError | None = None
    failed_stages = 0
    for plan in plans(model, board, request):
        if failure is None:
            _refuse_hopeless(model, board, plan, request)
        elif not _worth_trying(plan, failure, failed_stages):
            continue
        choice = _choice(model, board, plan, request, preface)
        try:
            return choice, build_bitstream(choice.core, board, io_config, progress=progress)
        except (FitError, TimingError) as error:
            failure, failed_stages, failed = error, choice.core.classifier.latency_cycles, plan
            preface = f"{wording.core_name(choice.core)} failed to build ({error}); "
    cause = f"with {wording.core_name(choice.core)}, {failure}"
    if isinstance(failure, FitError):
        raise FitError(f"{cause}. {_advice(model, board, failed, request)}", failure.needed)
    raise TimingError(f"{cause}: {'use more --stages' if failed.kind == 'parallel' else wording.SHRINK}")


def _worth_trying(plan: Plan, failure: FitError | TimingError, failed_stages: int) -> bool:
    """Fewer stages are smaller, and more are faster."""
    if plan.serial:
        return plan.serial.may_fit
    assert plan.stages is not None  # the default only ever comes first
    return plan.stages < failed_stages if isinstance(failure, FitError) else plan.stages > failed_stages


def _choice(
    model: Reference, board: Board | None, plan: Plan, request: Request, preface: str = ""
) -> CoreChoice:
    core = make_core(model, plan.kind, plan.stages)
    cells = core_cells(model, plan.kind, plan.stages)
    unused = " (--stages does not apply to it)" if request.stages and plan.kind == "serial" else ""
    reason = f"Using {wording.core_name(core)}: {preface}{wording.reason(plan)}{unused}."
    if board is None or request.max_cells:
        reason += f" {wording.size_note(cells, request.max_cells)}"
    return CoreChoice(core, plan.stages, reason, cells)


def _refuse_hopeless(model: Reference, board: Board, plan: Plan, request: Request) -> None:
    """Spares the user minutes of synthesis."""
    size = estimate(model, board, plan.kind, plan.stages)
    if not size.may_fit:
        raise FitError(f"{wording.no_room(plan, size)}. {_advice(model, board, plan, request)}", size.needs)


def _advice(model: Reference, board: Board, failed: Plan, request: Request) -> str:
    options = remedies(model, board, failed.kind, failed.stages)
    return wording.advice(*options, request.stages, room_for_core(model, board))
