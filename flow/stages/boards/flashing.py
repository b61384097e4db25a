"""The stage that programs a board, unless its bitstream is known to be bad."""

import msgspec

from ....common.errors import InputError
from ....common.text import command, counted
from ....fpga.build_info import DEFAULT_BAUD, BuildInfo
from ...store.contents import BITSTREAM, Run, record_name
from ...store.folder import StrPath

_FIRST_RELEASE, _SECOND_RELEASE = "0.1.0", "0.2.0"


class _Marks(msgspec.Struct):
    """The members of a build's record that tell which release wrote it."""

    link: str | None = None
    release: str | None = None


def flash(
    folder: StrPath,
    *,
    persist: bool = False,
    programmer: str | None = None,
    keep_bootloader: bool = False,
    replace_bootloader: bool = False,
) -> str:
    """Program the board, and say in a sentence what was done. InputError for a bitstream known to be bad."""
    from ....fpga.toolchain.flash import flash as program

    run = Run.open(folder)
    info = run.require_build()
    if fault := _failed_comparison(run) or _fault_of_release(run, info):
        raise InputError(f"{fault}, so it is not flashed. Run {_mending_commands(run, info)}")
    with run.folder.locked():  # the programmer reads the file itself
        return program(
            run.folder.path / (BITSTREAM + info.suffix),
            info,
            persist=persist,
            programmer=programmer,
            keep_bootloader=keep_bootloader,
            replace_bootloader=replace_bootloader,
        )


def _failed_comparison(run: Run) -> str | None:
    for one in run.failed_simulations:
        return (
            f"the {one.engine} engine found that this design differs from the fixed-point model on "
            f"{one.mismatches:,} of {counted(one.vectors, 'vector')}"
        )
    return None


def _fault_of_release(run: Run, info: BuildInfo) -> str | None:
    marks = run.folder.read_document(record_name("build"), _Marks)
    if marks.release:
        return None
    if marks.link is None:
        return f"gatemint {_FIRST_RELEASE} built this bitstream, and its synthesis could lose bits of a table"
    built = f"gatemint {_SECOND_RELEASE} built this bitstream"
    if info.board == "upduino3":
        return f"{built} with no limit on the current of the UPduino's LED"
    if fault := run.outdated_sensor_design:
        return f"{built}, and {fault}"
    return None


def _mending_commands(run: Run, info: BuildInfo) -> str:
    """The commands that build the same design afresh."""
    export, board = run.require_export(), ["--board", info.board]
    wiring = ["--sensor", info.sensor] if info.sensor else ["--link", "spi"] * (info.link == "spi")
    wiring += ["--baud", str(info.baud)] * (info.link == "uart" and info.baud != DEFAULT_BAUD)
    wiring += [f"--pin={wire}={pin}" for wire, pin in info.pins.wires.items()]
    building = f"`{command('build', run.folder.path, *board, *wiring)}`"
    if not run.folder.is_edited("core.v"):
        return building
    asked = {"--core": export.requested_core, "--stages": export.requested_stages, "--name": export.name}
    flags = [str(word) for pair in asked.items() if pair[1] not in (None, "auto") for word in pair]
    flags += ["--testbench"] * export.testbench
    return f"`{command('export', run.folder.path, *board, *flags)}` and then {building}"
