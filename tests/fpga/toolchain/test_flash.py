"""Scripts stand in for the loaders. The real openFPGALoader only gives its lists, which touch no device."""

import shutil
import subprocess
from pathlib import Path

import msgspec
import pytest
from amaranth_boards.resources import UARTResource
from amaranth_boards.upduino_v3 import UpduinoV3Platform
from gatemint.common.errors import CheckError, InputError, MissingToolError
from gatemint.fpga.boards import BOARDS, find_board
from gatemint.fpga.build_info import BuildInfo, Pinout
from gatemint.fpga.platforms import Upduino3Platform
from gatemint.fpga.toolchain.flash import flash


def info_for(name):
    board = find_board(name)
    facts = {
        key: getattr(board, key)
        for key in ("family", "device", "suffix", "programmer", "clock_hz", "capacity")
    }
    pins = Pinout("1", "2", "3")
    return BuildInfo(
        board=board.name, package="", pins=pins, baud=1, fmax_mhz=1, logic_cells=1, block_rams=0, **facts
    )


@pytest.fixture
def loader(tmp_path, monkeypatch):
    """Makes the stand-in, alone on PATH. It writes its arguments to `args`, then runs `ending`."""

    def make(ending="exit 0"):
        script = tmp_path / "openFPGALoader"
        script.write_text(f"#!/bin/sh\nprintf '%s\\n' \"$@\" > args\n{ending}\n")
        script.chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Path("-a b;.bit").write_bytes(b"bits")
    return make


@pytest.mark.parametrize(
    ("board", "persist", "name", "target"),
    [
        ("icebreaker", False, "ice40_generic", "--write-flash"),
        ("icestick", True, "ice40_generic", "--write-flash"),
        ("ulx3s-85f", False, "ulx3s", "--write-sram"),
        ("tangnano20k", False, "tangnano20k", "--write-sram"),
        ("tangnano9k", True, "tangnano9k", "--write-flash"),
    ],
)
def test_the_command(loader, board, persist, name, target):
    loader()
    said = flash(Path("-a b;.bit"), info_for(board), persist=persist)
    assert Path("args").read_text().splitlines() == ["--board", name, target, str(Path.cwd() / "-a b;.bit")]
    assert ("flash chip" in said) == (target == "--write-flash")


@pytest.mark.parametrize(
    "ending", ["echo no ftdi device >&2; exit 1", "echo no ftdi device; echo Wait for CDONE FAIL"]
)
def test_a_failure_is_passed_on(loader, ending):
    loader(ending)
    with pytest.raises(CheckError, match="no ftdi device"):
        flash(Path("-a b;.bit"), info_for("icebreaker"))


@pytest.mark.parametrize(
    "said",
    [
        r"Reset and Wait for CDONE:\nFail",
        r"Error: block protection is set\n       cannot unlock without --unprotect-flash",
        r"CRC check : FAIL\nRead: 0x00001234 checksum: 0x4321",
        "SRAM Flash: FAIL",
        r"Load SRAM: [====] 100.00%%\nDone\nFAIL",
    ],
)
def test_a_failure_with_exit_status_0_is_a_failure(loader, said):
    loader(f"printf 'Parse file DONE\\n{said}\\n'")
    with pytest.raises(CheckError, match="write-protected" if "protection" in said else "could not program"):
        flash(Path("-a b;.bit"), info_for("icebreaker"))


def test_a_success_is_not_taken_for_a_failure(loader):
    loader(r"printf 'Parse file DONE\nErasing: [==] 100.00%%\nDone\nCRC check: Success\n'")
    assert flash(Path("-a b;.bit"), info_for("tangnano9k"), persist=True).startswith("Wrote")


class MyUpduino(Upduino3Platform):
    pass


class UpduinoWithAnotherUart(UpduinoV3Platform):
    default_clk = "clk12"
    resources = (*UpduinoV3Platform.resources, UARTResource(0, rx="2", tx="3"))


@pytest.mark.parametrize(
    ("board", "stored"),
    [
        ("upduino3", {}),
        (MyUpduino, {}),
        (UpduinoWithAnotherUart, {}),
        ("upduino3", {"programmer": "ice40_generic"}),
        (MyUpduino, {"programmer": "ice40_generic", "pins": Pinout("20", "15", "14")}),
        (MyUpduino, {"programmer": "ice40_generic", "pins": Pinout("20", None, None), "link": "spi"}),
    ],
)
def test_an_upduino_is_sought_behind_an_ft232h(loader, board, stored):
    loader()
    assert "flash chip" in flash(Path("-a b;.bit"), msgspec.structs.replace(info_for(board), **stored))
    options = " ".join(Path("args").read_text().splitlines()[:-1])
    assert options == "--board ice40_generic --cable ft232 --write-flash"


@pytest.mark.parametrize("board", ["ulx3s", "ulx3s-85f", "amaranth_boards.ulx3s:ULX3S_45F_Platform"])
@pytest.mark.parametrize("both", [False, True])
def test_the_ulx3s_persists_only_with_one_choice_about_its_bootloader(loader, board, both):
    loader()
    with pytest.raises(InputError, match=r"--keep-bootloader.*--replace-bootloader"):
        flash(Path("-a b;.bit"), info_for(board), persist=True, keep_bootloader=both, replace_bootloader=both)
    assert not Path("args").exists()


@pytest.mark.parametrize(("choice", "offset"), [("keep", ["--offset", str(0x200000)]), ("replace", [])])
def test_the_ulx3s_keeps_or_replaces_its_bootloader(loader, choice, offset):
    loader()
    chosen = {f"{choice}_bootloader": True}
    for board, persist in [("icebreaker", True), ("ulx3s", False)]:
        with pytest.raises(InputError, match=f"--{choice}-bootloader is for --persist on a ULX3S"):
            flash(Path("-a b;.bit"), info_for(board), persist=persist, **chosen)
    assert not Path("args").exists()
    flash(Path("-a b;.bit"), info_for("ulx3s"), persist=True, **chosen)
    assert Path("args").read_text().splitlines()[2:-1] == ["--write-flash", *offset]


def listing(interface, *names, device="1209:b1c0"):
    """What `dfu-util --list` prints for one device, which has the highest setting first."""
    start = f'Found DFU: [{device}] ver=0100, devnum=57, cfg=1, intf={interface}, path="1-4"'
    return "".join(
        f'{start}, alt={n}, name="{name}", serial="DE62"\n' for n, name in [*enumerate(names)][::-1]
    )


FLASH, CRAM = "iCE40 DFU (Flash)", "iCE40 DFU (CRAM)"
NEWEST = listing(7, FLASH, CRAM)
DOWNLOADED = r"Download done.\nDFU state(7) = dfuMANIFEST, status(0) = No error condition is present\n"
RESET = r"Done!\nResetting USB to switch back to Run-Time mode\n"


@pytest.fixture
def dfu(loader):
    """Flashes a pico-ice with a dfu-util that lists `listed`, and ends a download with `ending`."""

    def run(listed, ending="exit 0"):
        loader(f"if [ $1 = --list ]; then printf '%s' '{listed}'; exit; fi\n{ending}")
        Path("openFPGALoader").rename("dfu-util")
        return flash(Path("-a b;.bit"), info_for("pico-ice"))

    return run


@pytest.mark.parametrize(
    ("listed", "setting"),
    [
        (NEWEST, "0"),
        (listing(7, CRAM, FLASH), "1"),
        (listing(5, CRAM, "iCE40 DFU (flash)"), "1"),
        (listing(0, "@Internal Flash", device="0483:df11") + listing(7, CRAM, FLASH), "1"),
    ],
    ids=["v1.5", "v1.4", "v1.1", "beside another device"],
)
def test_a_pico_ice_is_flashed_where_its_firmware_has_the_flash_chip(dfu, listed, setting):
    assert "it loads at every power-up" in dfu(listed)
    command = [
        "--device",
        "1209:b1c0",
        "--alt",
        setting,
        "--download",
        str(Path.cwd() / "-a b;.bit"),
        "--reset",
    ]
    assert Path("args").read_text().splitlines() == command


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        (listing(5, "iCE40 DFU (flash)", CRAM), "48 MHz.*pico-ice/releases"),
        (listing(7, CRAM), "no flash chip.*pico-ice/releases"),
        (NEWEST * 2, "unplug all but"),
    ],
    ids=["v1.0", "volatile only", "two boards"],
)
def test_a_pico_ice_that_cannot_work_is_left_alone(dfu, listed, cause):
    with pytest.raises(CheckError, match=cause):
        dfu(listed)
    assert Path("args").read_text() == "--list\n"


@pytest.mark.parametrize("listed", ["", listing(7, "UNKNOWN", "UNKNOWN")], ids=["absent", "not permitted"])
def test_a_pico_ice_that_cannot_be_listed_is_never_written_by_number(dfu, listed):
    with pytest.raises(CheckError, match=r"(?s)No DFU capable.*plugged in"):
        dfu(listed, "echo No DFU capable USB device available; exit 74")
    assert Path("args").read_text().splitlines()[2:4] == ["--alt", FLASH]


def test_only_the_reset_of_a_pico_ice_may_fail(dfu):
    assert "it loads at every power-up" in dfu(NEWEST, f"printf '{DOWNLOADED}{RESET}'; exit 251")
    with pytest.raises(CheckError, match="unable to read"):
        dfu(NEWEST, f"printf '{DOWNLOADED}unable to read DFU status after completion'; exit 74")


def test_a_pico_ice_that_reports_an_error_is_not_said_to_load(dfu):
    said = dfu(NEWEST, f"printf '{DOWNLOADED}DFU state(10) = dfuERROR, status(10)\\n{RESET}'")
    assert "did not confirm" in said
    assert "power-up" not in said


def test_a_pico_ice_needs_dfu_util(loader):
    loader()
    with pytest.raises(MissingToolError, match="dfu-util"):
        flash(Path("-a b;.bit"), info_for("pico-ice"))


def test_a_missing_loader_says_how_to_install_it(loader):
    with pytest.raises(MissingToolError, match="apt install openfpgaloader"):
        flash(Path("-a b;.bit"), info_for("icebreaker"))


def test_an_unknown_board_needs_its_programmer_named(loader):
    loader()
    info = info_for("amaranth_boards.ice40_hx8k_b_evn:ICE40HX8KBEVNPlatform")
    for programmer, cause in [(None, "--programmer"), ("--bulk-erase", "not a board's name")]:
        with pytest.raises(InputError, match=cause):
            flash(Path("-a b;.bit"), info, programmer=programmer)
    with pytest.raises(InputError, match="no bitstream"):
        flash(Path("absent.bit"), info, programmer="ice40_generic")
    assert not Path("args").exists()
    flash(Path("-a b;.bit"), info, programmer="ice40_generic")
    assert "ice40_generic" in Path("args").read_text()


@pytest.mark.skipif(not shutil.which("openFPGALoader"), reason="openFPGALoader is not installed")
def test_the_real_loader_knows_our_names_and_flags():
    boards, cables, usage = (
        subprocess.run(["openFPGALoader", flag], capture_output=True, text=True).stdout.split()
        for flag in ("--list-boards", "--list-cables", "--help")
    )
    # These need dfu-util, the generic board with another cable, and a loader newer than Debian 12's.
    others = {"pico-ice", "upduino3", "tangnano20k"}
    assert cables[cables.index("ft232") + 1] == "0x0403:6014"  # the FT232H
    assert {board.programmer for board in BOARDS.values()} - others <= set(boards)
    assert {"--board", "--cable", "--write-flash", "--write-sram", "--offset"} <= set(usage)
