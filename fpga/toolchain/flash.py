"""Programming a board with openFPGALoader, or a pico-ice with dfu-util."""

import re
import subprocess
from pathlib import Path

from ...common.errors import CheckError, InputError
from ...common.processes import run_process
from ..build_info import BuildInfo
from .tools import require_program

_INSTALL = "with `apt install openfpgaloader` (Debian, Ubuntu) or `brew install openfpgaloader` (macOS)"
_TIMEOUT_SECONDS = 600  # many times what the largest bitstream takes to write
# It exits with 0 after many failures. A step that fails ends in FAIL or Fail, or prints a line of its own.
_QUIET_FAILURE = re.compile(r"\b(?:FAIL|Fail)\b|^\W*(?:Error|timeout)\b", re.MULTILINE)
_AFTER_BOOTLOADER = {"ulx3s": 0x200000}  # where a board's optional bootloader looks for the bitstream
# openFPGALoader has no UPduino. It is wired as the generic board is, but to an FT232H and not an FT2232.
_UPDUINO = ("--board", "ice40_generic", "--cable", "ft232")
_UPDUINO_CLOCK = "20"  # the pin, which no other board with the generic programmer has

_PICO_ICE = "1209:b1c0"
_DFU_INTERFACE = re.compile(
    rf'^Found DFU: \[{_PICO_ICE}\](?:.*\bintf=(?P<number>\d+))?.*\balt=(?P<alt>\d+), name="(?P<name>[^"]*)"',
    re.MULTILINE,
)
_DFU_FLASH = "iCE40 DFU (Flash)"
# Every firmware reports the same version, so v1.0 is known by its interface's number, setting and spelling.
_DFU_FLASH_AT_48_MHZ = ("5", "0", "iCE40 DFU (flash)")
# dfu-util resets only after a whole download. It may then exit with an error, because the board has gone.
_DFU_RESET = re.compile(r"^Done!$.*^Resetting USB", re.MULTILINE | re.DOTALL)
_UPDATE_FIRMWARE = (
    "load the RP2040 with the default firmware from https://github.com/tinyvision-ai-inc/pico-ice/releases"
)


def flash(
    bitstream: Path,
    info: BuildInfo,
    *,
    persist: bool = False,
    programmer: str | None = None,
    keep_bootloader: bool = False,
    replace_bootloader: bool = False,
) -> str:
    """Loads `bitstream` into the board, and returns a sentence that says what was done.

    With `persist` it goes to the flash chip and outlasts a power cycle. An iCE40 is always loaded that way.
    `programmer` is the board's name in `openFPGALoader --list-boards`, for a platform of the user's own.
    A ULX3S may have a bootloader in its flash chip, so there `persist` needs either `keep_bootloader` or
    `replace_bootloader`.
    """
    programmer = programmer or info.programmer
    if programmer is None:
        raise InputError(
            f"gatemint does not know how to program {info.board}: give --programmer with the board's name "
            f"in `openFPGALoader --list-boards`, or load {bitstream} with the board's own tool"
        )
    if not re.fullmatch(r"\w[\w.+-]*", programmer):
        raise InputError(f"{programmer!r} is not a board's name in openFPGALoader")
    if not Path(bitstream).is_file():
        raise InputError(f"there is no bitstream at {bitstream}")
    _check_bootloader_choice(persist and programmer in _AFTER_BOOTLOADER, keep_bootloader, replace_bootloader)
    path = str(Path(bitstream).absolute())
    if programmer == "pico-ice":
        return _flash_by_dfu(path)
    loader = require_program("openFPGALoader", _INSTALL)

    persist = persist or info.family == "ice40"
    target = ["--write-flash" if persist else "--write-sram"]
    if keep_bootloader:
        target += ["--offset", str(_AFTER_BOOTLOADER[programmer])]
    done = _run([loader, *_board_options(programmer, info), *target, path])
    if done.returncode or _QUIET_FAILURE.search(done.stdout):
        remedy = "Check that it is plugged in and, on Linux, that openFPGALoader's udev rules are installed."
        if "block protection" in done.stdout:
            remedy = "The flash chip is write-protected; openFPGALoader's --unprotect-flash lifts that."
            if replace_bootloader:
                remedy += " If a bootloader is what it protects, give --keep-bootloader instead."
        raise CheckError(f"openFPGALoader could not program the board:\n{_last_lines(done)}\n{remedy}")
    if keep_bootloader:
        return f"Wrote the bitstream to the flash chip of {info.board}, where its bootloader will load it."
    if persist:
        return f"Wrote the bitstream to the flash chip of {info.board}; it loads at every power-up."
    return f"Loaded the bitstream into {info.board}; it stays until the power goes."


def _check_bootloader_choice(at_risk: bool, keep: bool, replace: bool) -> None:
    """Requires exactly one choice where a bootloader may be overwritten, and none anywhere else."""
    if at_risk and keep == replace:
        raise InputError(
            "on a ULX3S, --persist needs exactly one of --keep-bootloader, which writes after the board's "
            "DFU bootloader, and --replace-bootloader, which writes over it and suits a board that has none"
        )
    if not at_risk and (keep or replace):
        raise InputError(f"--{'keep' if keep else 'replace'}-bootloader is for --persist on a ULX3S")


def _board_options(programmer: str, info: BuildInfo) -> tuple[str, ...]:
    """Returns the options that tell openFPGALoader how the board is wired.

    A record may name the generic programmer for an UPduino, whose name or clock then shows what it is.
    """
    is_upduino = "upduino3" in (info.board, info.programmer) or (
        info.programmer == "ice40_generic" and info.pins.clock == _UPDUINO_CLOCK
    )
    if programmer == "upduino3" or (programmer == "ice40_generic" and is_upduino):
        return _UPDUINO
    return ("--board", programmer)


def _flash_by_dfu(path: str) -> str:
    """Writes the FPGA's flash chip through the pico-ice's RP2040, and restarts the board."""
    loader = require_program("dfu-util", "with `apt install dfu-util` or `brew install dfu-util`")
    setting = _flash_setting(_run([loader, "--list"]).stdout)
    done = _run([loader, "--device", _PICO_ICE, "--alt", setting, "--download", path, "--reset"])
    if done.returncode and not _DFU_RESET.search(done.stdout):
        raise CheckError(
            f"dfu-util could not program the board:\n{_last_lines(done)}\n"
            f"Check that it is plugged in and that you may open it. If so, {_UPDATE_FIRMWARE}"
        )
    # Some firmware reports this state after every download, good or bad.
    if "dfuERROR" in done.stdout.rpartition("Download done")[2]:
        return (
            "Sent the bitstream to the flash chip of pico-ice, but its firmware did not confirm that the "
            "FPGA started. `gatemint compare DIR --engine board --port DEVICE` shows whether it did."
        )
    return "Wrote the bitstream to the flash chip of pico-ice; it loads at every power-up."


def _flash_setting(listing: str) -> str:
    """Returns the value of `--alt` that reaches the flash chip, given what `dfu-util --list` printed.

    The flash chip and the FPGA's volatile memory change numbers between firmware versions, so only a name
    tells them apart.
    """
    offered = [one for one in _DFU_INTERFACE.finditer(listing) if one["name"] != "UNKNOWN"]
    if not offered:  # dfu-util will say why it cannot reach the board, and a name is never the wrong memory
        return _DFU_FLASH
    chips = [one for one in offered if "flash" in one["name"].lower()]
    if not chips:
        names = ", ".join(repr(one["name"]) for one in offered)
        raise CheckError(f"the pico-ice's firmware offers {names}, but no flash chip: {_UPDATE_FIRMWARE}")
    if len(chips) > 1:
        raise CheckError(f"{len(chips)} pico-ice boards are plugged in: unplug all but the one to flash")
    if chips[0].groups() == _DFU_FLASH_AT_48_MHZ:
        raise CheckError(
            "the pico-ice has firmware v1.0, which clocks the FPGA at 48 MHz where the design needs 12: "
            + _UPDATE_FIRMWARE
        )
    return chips[0]["alt"]


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    try:
        return run_process(command, stderr=subprocess.STDOUT, timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise CheckError(
            f"{Path(command[0]).name} had not finished after {_TIMEOUT_SECONDS} seconds"
        ) from None


def _last_lines(done: subprocess.CompletedProcess[str]) -> str:
    return "\n".join(done.stdout.strip().splitlines()[-8:])
