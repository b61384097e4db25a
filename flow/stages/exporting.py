"""The stage from a fixed-point model to a core."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from ...common.core_name import MODULE
from ...common.errors import InputError
from ...common.progress import Progress, silent
from ...common.text import command
from ...fpga.build_info import NO_BOARD
from ...fpga.toolchain.size import Size, synthesise
from ..store.contents import Run
from ..store.folder import StrPath
from ..store.records import ExportRecord, Settings
from .options import BENCH_FILES, ExportOptions, options_as_keywords
from .result import Result, save

if TYPE_CHECKING:
    from ...fpga.boards import Board
    from ...fpga.fitting.choose_core import CoreChoice

DEFAULT_BOARD = "icebreaker"

log = logging.getLogger("gatemint")


def choose_board(asked: str | type | None, settings: Settings, *, to_build: bool = False) -> "Board | None":
    """Returns the board `asked` for, else the one last named, else the default. "none" gives None."""
    from ...fpga.boards import find_board, outlined_board

    name = NO_BOARD if settings.board_set_aside else settings.board or DEFAULT_BOARD
    if asked is not None or ":" not in name:
        chosen = name if asked is None else asked
        return None if chosen == NO_BOARD else find_board(chosen)
    # Naming a platform class runs its code, and a folder may have come from someone else.
    if to_build or settings.outline is None:
        raise InputError(f"this core was exported for the platform class {name}: name it again with --board")
    return outlined_board(name, settings.outline)


def remember_board(run: Run, board: "Board | None") -> None:
    outline = board.outline if board and ":" in board.name else None
    run.remember(board=board.name if board else NO_BOARD, outline=outline, board_set_aside=False)


def cell_budget(run: Run) -> int | None:
    """Returns the size that the model was quantized for: `--max-cells`, or that of `--pick`."""
    options = run.quantization.options if run.quantization else {}
    return options.get("max_cells") or options.get("pick")


def export_step(run: Run, board: "Board | None", asked: ExportOptions, progress: Progress) -> None:
    from ...fpga.fitting.choose_core import choose_core

    name = asked.name or run.settings.name
    asked = replace(asked, name=None if name == MODULE else name)
    progress("Choosing the core", 0, 0)
    choice = choose_core(
        run.reference,
        board,
        core=asked.core,
        stages=asked.stages,
        max_cells=cell_budget(run),
        target=run.target,
    )
    progress("Choosing the core", 1, 1)
    store_core(run, export_record(choice, board.name if board else None, asked), progress)
    run.remember(name=asked.name)
    if board or asked.board or not run.settings.board_set_aside:
        remember_board(run, board)


def refresh_export(run: Run, progress: Progress, *, always: bool = False) -> None:
    """Makes sure that core.v holds the design as it is generated now, so that what is checked is built.

    With `always`, the core is exported again even if it is the same, which drops the verdicts on it.
    """
    from ...hdl.export.verilog import bare_verilog, core_verilog

    record, core = run.require_export(), run.core()
    progress("Checking core.v", 0, 0)
    current = bare_verilog(core_verilog(core, record.name)) == bare_verilog(run.verilog())
    progress("Checking core.v", 1, 1)
    if current and not always:
        return
    if not current and run.folder.is_edited("core.v"):
        raise InputError(
            f"{run.folder.path / 'core.v'} has been changed since it was exported, and this command works "
            f"from the generated design. Run `{command('export', run.folder.path)}` to restore it, or check "
            "the file as it is with `prove` or `compare --engine compiled`"
        )
    if not current:
        log.warning("Exporting again: core.v came from another fixed.json or another release of gatemint.")
    timing = {"latency_cycles": core.latency_cycles, "interval_cycles": core.interval_cycles}
    store_core(run, msgspec.structs.replace(record, **timing), progress)


def export_record(choice: "CoreChoice", board: str | None, asked: ExportOptions) -> ExportRecord:
    return ExportRecord(
        requested_core=asked.core,
        requested_stages=asked.stages,
        board=board,
        core=choice.core.kind,
        stages=choice.stages,
        latency_cycles=choice.core.latency_cycles,
        interval_cycles=choice.core.interval_cycles,
        reason=choice.reason,
        name=asked.name,
        testbench=asked.testbench,
    )


def store_core(run: Run, record: ExportRecord, progress: Progress) -> None:
    from ...fpga.fitting.cores import make_core
    from ...hdl.export.description import core_description, with_sampling
    from ...hdl.export.templates import core_header
    from ...hdl.export.verilog import core_verilog
    from ...sim.testbench import bench_texts

    progress("Writing the core", 0, 0)
    run.retire("export")
    run.write_record("export", record)
    core = make_core(run.reference, record.core, record.stages, run.target)
    run.folder.write("export", "core.v", core_verilog(core, record.name).encode())
    run.folder.write("export", "core.h", core_header(core, record.name).encode())
    run.folder.write_document(
        "export", "core.json", with_sampling(core_description(core, record.name), run.sampling)
    )
    if record.testbench:
        texts = bench_texts(core, record.name, BENCH_FILES[1:], run.training.seed)
        for name, text in zip(BENCH_FILES, texts, strict=True):
            run.folder.write("export", name, text.encode())
    progress("Writing the core", 1, 1)
    log.info("%s", record.reason)


@options_as_keywords
def export(folder: StrPath, *, options: ExportOptions, progress: Progress = silent) -> Result:
    """Writes core.v, core.json and core.h. `board` is what the core must fit, or "none".

    The folder keeps `board` and `name`.
    """
    run = Run.open(folder, claiming=options.files)
    export_step(run, choose_board(options.board, run.settings), options, progress)
    return save(run)


def size(folder: StrPath, *, target: str | None = None, progress: Progress = silent) -> Size:
    """Synthesises core.v by itself, and writes nothing.

    By default it counts for the target of `quantize`, and where that is iCE40 for the family of the board.
    """
    run = Run.open(folder)
    run.require_export()
    if target is None and run.target.name != "ice40":
        target = run.target.name
    if target is None:
        if ":" in (run.settings.board or "") and run.settings.outline is None:
            raise InputError(f"the family of {run.settings.board} was not recorded: give --target")
        board = choose_board(None, run.settings)
        target = board.family if board else "ice40"
    return synthesise(run.verilog(), run.description().module, target, progress)
