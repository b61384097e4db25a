"""Every stage in one go."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from numpy.typing import ArrayLike

from ...common.cluster import use_scheduler
from ...common.errors import CheckError, InputError
from ...common.progress import Progress, silent
from ...fpga.build_info import IOConfig
from ...quantize.options import QuantizeOptions
from ...train.importing.files import is_model_file
from ...train.model import FloatModel
from ...train.options import TrainOptions
from ..sources.tables import Source, TableOptions
from ..store.contents import Run
from ..store.folder import ConflictError, StrPath
from ..store.records import Settings, Wiring
from .boards.building import (
    Pins,
    build_step,
    check_buildable,
    make_io_config,
    remember_wiring,
    rewire,
)
from .boards.sensing import suit_sensor
from .checking import VerdictError, check_comparable, compare_step, prove_step
from .engines import BUILT_ENGINES, EngineChoice
from .exporting import ExportChoice, export_step, named_board, remembered_board
from .importing import import_step
from .publishing import PAGE, find_pair, page_step
from .quantizing import quantize_step
from .result import Result, check_strictly, save
from .training import DEFAULT_OUT, train_step

if TYPE_CHECKING:
    from ...fpga.boards import Board

_NO_BITSTREAM = "and --board none builds none: name a board"

log = logging.getLogger("gatemint")


class _Target(NamedTuple):
    board: "Board"
    wiring: Wiring
    io_config: IOConfig


def run(
    source: Source | FloatModel | Run = None,
    out: StrPath = DEFAULT_OUT,
    *,
    labels: ArrayLike | None = None,
    reading: TableOptions | None = None,
    data: Source = None,
    standardize: bool = False,
    training: TrainOptions | None = None,
    quantizing: QuantizeOptions | None = None,
    scheduler: str | None = None,
    core: str = "auto",
    stages: int | None = None,
    board: str | type | None = None,
    name: str | None = None,
    testbench: bool = False,
    baud: int | None = None,
    link: str | None = None,
    sensor: str | None = None,
    pins: Pins | None = None,
    view: str | None = None,
    engine: str | None = None,
    port: str | None = None,
    vectors: int | None = None,
    all_rows: bool = False,
    vcd: StrPath | None = None,
    pair: str | Sequence[str | int] | None = None,
    strict: bool = True,
    progress: Progress = silent,
) -> Result:
    """Train on a table or a folder, or import a model with `data`; then every later stage, and the report.

    A failure leaves earlier results in `out` whole. After a failed check or an interrupt, the stages that
    finished are kept: in `out` if it held no results, and otherwise in a new temporary folder. An unfit
    circuit is saved in `out`, and then raises CheckError if `strict`.
    """
    # All that can be refused is refused before the first long step.
    reading, training, choice = (
        reading or TableOptions(),
        training or TrainOptions(),
        EngineChoice(engine, port, vcd=vcd),
    )
    if quantizing and quantizing.ranges:  # training must not clamp what the circuit is to cover
        training = msgspec.structs.replace(training, ranges={**quantizing.ranges, **(training.ranges or {})})
    if quantizing:
        quantizing.check_searchable()
    asked = ExportChoice(core, stages, name, testbench)
    check_comparable(choice, vectors)
    work = Run.begin(out, claiming=["fixed.json", *asked.files, "predictions.csv", PAGE], source=source)
    named = None if board is None else named_board(board)

    def plan(settings: Settings) -> _Target | None:
        """The bitstream to build, by the flags and else by `settings`."""
        target = remembered_board(settings, to_build=True) if board is None else named
        if target is not None:
            wiring = rewire(settings.wiring, target, baud, link, sensor, pins)
            check_buildable(work, target, io_config := make_io_config(target, wiring, view))
            return _Target(target, wiring, io_config)
        if sensor or pins or view or link not in (None, "uart"):
            raise InputError(f"--sensor, --link, --view and --pin are for a bitstream, {_NO_BITSTREAM}")
        if engine in BUILT_ENGINES:
            raise InputError(f"--engine {engine} needs a bitstream, {_NO_BITSTREAM}")
        return None

    # Only once the source is read is it known whether the folder's settings apply, so either may serve here.
    try:
        plan(work.settings)
    except InputError:
        plan(Settings())

    def check() -> None:
        work.folder.checkpoint()
        if work.simulation is None and (work.build or engine not in BUILT_ENGINES):
            compare_step(work, choice, progress, vectors=vectors, all_rows=all_rows)
            work.folder.checkpoint()
        if work.proof is None:
            prove_step(work, progress)
            work.folder.checkpoint()

    with _keeping_finished_stages(work):
        with use_scheduler(scheduler):
            if isinstance(source, Run):  # what a CircuitClassifier has fitted
                work.adopt(source)
            elif model := _model_to_import(source, data, standardize):
                import_step(work, model, data, labels, reading, standardize, training, progress)
            else:
                assert not isinstance(source, FloatModel)
                train_step(work, source, labels, reading, training, progress)
            work.folder.checkpoint()
            if target := plan(work.settings):
                remember_wiring(work, target.wiring)
                target = target._replace(io_config=suit_sensor(work, target.io_config))
            elif board is None:
                log.warning("No bitstream is built, since the folder keeps --board none.")
            features = find_pair(work.float_model.features, pair)
            if work.quantization is None:
                quantize_step(work, quantizing, progress)
            work.folder.checkpoint()
        try:
            export_step(work, target.board if target else None, asked, progress)
            check()
            if target is not None:
                build_step(work, target.board, target.io_config, progress)
                check()  # for an engine that needs the bitstream, or a core that the build replaced
        except CheckError:
            work.folder.checkpoint()  # the failed verdict is a result too
            page_step(work, features, progress)
            work.folder.checkpoint()
            raise
        page_step(work, features, progress)
        work.folder.checkpoint()
        result = save(work)
    if strict:
        check_strictly(work)
    return result


def _model_to_import(
    source: Source | FloatModel, data: Source, standardize: bool
) -> StrPath | FloatModel | None:
    is_file = isinstance(source, str | os.PathLike) and is_model_file(source, has_data=data is not None)
    if not is_file and not isinstance(source, FloatModel):
        if data is not None or standardize:
            raise InputError(
                "--data and --standardize go with a trained model: gatemint run MODEL --data TABLE"
            )
        return None
    assert isinstance(source, str | os.PathLike | FloatModel)
    return source


@contextmanager
def _keeping_finished_stages(work: Run) -> Iterator[None]:
    """After a failed check, an interrupt or a conflict, save what had been done by the last checkpoint."""
    try:
        yield
    except (CheckError, ConflictError, KeyboardInterrupt) as error:
        work.roll_back()
        if work.folder.has_changes:
            _save_without_replacing(work)
            log.warning("The stages that finished are in %s.", work.folder.path)
        if isinstance(error, VerdictError):
            raise error.with_waveform_command(work) from None
        raise


def _save_without_replacing(work: Run) -> Result:
    if work.folder.was_empty:
        with suppress(ConflictError):
            return save(work)
    log.warning("The results already in %s are left as they are.", work.folder.path)
    work.folder.divert(Path(tempfile.mkdtemp(prefix="gatemint-failed-")))
    return save(work)
