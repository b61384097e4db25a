"""The sentences that say why a core was chosen, or why none fits."""

from ...common.text import counted
from ...hdl.core import Core
from ..boards import Board
from .plans import Estimate, Plan, Request, Why, remedies, room_for_core

SHRINK = "quantize with --max-cells, --goal smallest, fewer --bits or a looser --tolerance"


def core_name(core: Core) -> str:
    stages = f" in {counted(core.classifier.latency_cycles, 'stage')}" if core.kind == "parallel" else ""
    return f"the {core.kind} core{stages}"


def reason(plan: Plan) -> str:
    cells = ""
    if size := plan.parallel:
        room = f"the {size.board.title}'s {size.board.capacity.logic_cells} logic cells"
        cells = f"{_about(size)} {size.needs.logic_cells} of {room}"
    serial = f"; the serial core needs about {plan.serial.needs}" if plan.serial else ""
    return plan.why.value.format(kind=plan.kind, cells=cells) + serial


def no_room(plan: Plan, size: Estimate) -> str:
    needs = f"the {plan.kind} core needs {_about(size)} {size.needs}"
    cause = needs if plan.why is Why.NAMED else reason(plan)
    return f"the model does not fit the {size.board.title}, which has {size.board.capacity}: {cause}"


def size_note(cells: int, max_cells: int | None) -> str:
    budget = f", against a budget of {max_cells}" if max_cells else ""
    return f"The core alone takes about {cells} iCE40 logic cells{budget}."


def advice(request: Request, board: Board, failed: Plan) -> str:
    other_core, other_board = remedies(request, board, failed)
    options = ["--core auto" + " without --stages" * (request.stages is not None)] * other_core
    options += [f"--board {other_board.name}"] if other_board else []
    shrink = f"{SHRINK}; --max-cells {room_for_core(request.reference, board)} leaves room for the link"
    if options:
        return f"It should fit with {', or with '.join(options)}. Otherwise, {shrink}."
    return f"No larger board holds it: {shrink}."


def _about(size: Estimate) -> str:
    return "over" if size.is_lower_bound else "about"
