"""The stage from a core to a bitstream."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ....common.errors import InputError
from ....common.progress import Progress, silent
from ....common.text import listed
from ....datasets.folders.conversion import could_be
from ....datasets.sampling import Sampling
from ....fpga.build_info import IOConfig
from ...store.contents import BITSTREAM, Run, record_name
from ...store.folder import StrPath
from ...store.records import Wiring
from ..checking import adding_to, compare_step, prove_step
from ..engines import EngineChoice
from ..exporting import (
    DEFAULT_BOARD,
    ExportChoice,
    cell_budget,
    export_record,
    named_board,
    refresh_export,
    remember_board,
    remembered_board,
    store_core,
)
from ..result import Result, save
from .sensing import announce_pins, suit_sensor

if TYPE_CHECKING:
    from ....fpga.boards import Board

Pins = Mapping[str, str | int]
"""For each wire to a sensor or an SPI controller, a pin of the chip, or a connector's such as "pmod_0:1"."""

log = logging.getLogger("gatemint")


def build(
    folder: StrPath,
    *,
    board: str | type | None = None,
    baud: int | None = None,
    link: str | None = None,
    sensor: str | None = None,
    pins: Pins | None = None,
    view: str | None = None,
    sample_rate: float | None = None,
    unit: str | None = None,
    progress: Progress = silent,
) -> Result:
    """Build a bitstream, by default for the board last named. CheckError if it misses fit or timing.

    `sample_rate` and `unit` are those of the recordings that the model was trained on. The run folder keeps
    every option for the next build.
    """
    told, run = Sampling(sample_rate, unit), Run.open(folder)
    run.require_export()
    if board is None:
        target = remembered_board(run.settings, to_build=True) or named_board(DEFAULT_BOARD)
    else:
        target = named_board(board)
    if target is None:
        raise InputError("build needs a board: `gatemint boards` lists them")
    wiring = rewire(run.settings.wiring, target, baud, link, sensor, pins)
    io_config = make_io_config(target, wiring, view)
    check_buildable(run, target, io_config)
    remember_wiring(run, wiring)
    _record_sampling(run, told)
    io_config = suit_sensor(run, io_config)
    with adding_to(run, progress):
        compared, proved = run.simulation is not None, run.proof is not None
        failed = {one.engine for one in run.failed_simulations}
        refresh_export(run, progress, always=bool(failed))
        build_step(run, target, io_config, progress)
        # A core that was exported again gets the checks that the old one had, and those that it failed.
        for engine in sorted(failed - ({"bitstream"} if target.family != "ice40" else set())):
            compare_step(run, EngineChoice(engine), progress)
        if compared and run.simulation is None:
            compare_step(run, EngineChoice(), progress)
        if proved and run.proof is None:
            prove_step(run, progress)
    return save(run)


def _record_sampling(run: Run, told: Sampling) -> None:
    """Keep what the user says of the model's recordings, and pass it on to core.json."""
    from ....hdl.export.description import with_sampling

    record = run.training.front
    if told == Sampling():
        return
    if record is None or run.front is None or run.front.medium != "signal":
        raise InputError(
            "--sample-rate and --unit describe recordings, and this model was not trained on any"
        )
    if told.rate and record.sample_rate and record.clocked and not could_be(told.rate, record.sample_rate):
        raise InputError(
            f"the times in the model's recordings give {record.sample_rate:g} samples a second, and "
            f"--sample-rate says {told.rate:g}: leave the flag out, and the board will deliver their rate"
        )
    sampling = told.otherwise(run.sampling)
    run.amend_front(sample_rate=sampling.rate, unit=sampling.unit)
    run.remember(sample_rate=told.rate or run.settings.sample_rate, unit=told.unit or run.settings.unit)
    run.folder.write_document("export", "core.json", with_sampling(run.description(), sampling))


def rewire(
    last: Wiring, board: "Board", baud: int | None, link: str | None, sensor: str | None, pins: Pins | None
) -> Wiring:
    """Returns the `last` wiring, as the flags change it.

    A link that is named replaces the sensor, and a sensor or a baud rate calls for the UART.
    """
    sensor = sensor.lower() if sensor else None if link else last.sensor
    link = link or ("uart" if sensor or baud is not None else last.link)
    same_board = last.board == board.name
    if baud is None and same_board and link == last.link:
        baud = last.baud
    named = {name.lower(): str(pin) for name, pin in (pins or {}).items()}
    if same_board and (link, sensor) == (last.link, last.sensor):
        named = last.pins | named
    return Wiring(board=board.name, link=link, sensor=sensor, baud=baud, pins=named)


def remember_wiring(run: Run, wiring: Wiring) -> None:
    last = run.settings.wiring
    moved = listed(name for name in last.pins if name not in wiring.pins)
    if moved and (last.link, last.sensor) == (wiring.link, wiring.sensor):
        log.warning("The --pin of %s was for another board, so this one's default is used.", moved)
    run.remember(wiring=wiring)


def make_io_config(board: "Board", wiring: Wiring, view: str | None = None) -> IOConfig:
    if wiring.baud is not None and wiring.link == "spi":
        raise InputError("--baud is for the UART, and does not apply to --link spi")
    baud = board.default_baud if wiring.baud is None else wiring.baud
    return IOConfig(baud=baud, link=wiring.link, sensor=wiring.sensor, pins=wiring.pins, view=view)


def check_buildable(run: Run, board: "Board", io_config: IOConfig) -> None:
    """Refuse at once what would stop a build."""
    from ....fpga.io_config import check_io_config

    board.check_tools()
    check_io_config(board, io_config)
    run.folder.claim([BITSTREAM + board.suffix])


def build_step(run: Run, board: "Board", io_config: IOConfig, progress: Progress) -> None:
    """Build a bitstream. Where the board calls for another core, that core is exported first."""
    from ....fpga.fitting.choose_core import build_fitting

    old = run.require_export()
    asked = ExportChoice.recorded(old)
    choice, build = build_fitting(
        run.reference,
        board,
        core=asked.core,
        stages=asked.stages,
        max_cells=cell_budget(run),
        io_config=io_config,
        progress=progress,
    )
    new = export_record(choice, board.name, asked)
    if (new.core, new.stages) != (old.core, old.stages):
        log.warning("Exporting again, for %s.", board.title)
        store_core(run, new, progress)
    else:
        run.retire("build")
        run.folder.write_document("export", record_name("export"), new)
    run.folder.write("build", BITSTREAM + build.info.suffix, build.bitstream)
    run.folder.write_document("build", record_name("build"), build.info)
    remember_board(run, board)
    announce_pins(board, build.info)
    if io_config.sensor and (classes := len(run.fixed_model.classes)) >> len(build.info.pins.leds):
        log.warning("The LEDs are too few to tell %d classes apart; the UART names each.", classes)
