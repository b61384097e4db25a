"""Run folders of releases up to 0.2.0: their records in today's form, and the faults of their bitstreams."""

from typing import TYPE_CHECKING, Any

from ...common.notices import Severity
from ...fpga.build_info import DEFAULT_BAUD, NO_BOARD, BuildInfo
from ...fpga.sensors import find_sensor
from ...train.options import checked_ranges
from .records import Settings, Wiring, record_name, record_of

if TYPE_CHECKING:
    from .contents import Run

# Those releases stored each notice as bare text. Their wording is final, so it tells the kinds apart.
_KINDS: dict[str, tuple[str, Severity]] = {
    "--support-vectors sets that budget": ("support-vectors", "note"),
    "The recipe ": ("recipe", "note"),
    "--standardize it gets": ("scaling", "warning"),
    "near chance": ("near-chance", "warning"),
    "--class-weight": ("imbalance", "warning"),
}


def upgrade_quantization(members: dict[str, Any]) -> None:
    search = members.get("search")
    if isinstance(search, dict) and (notices := upgrade_notices(search)) and not search.get("meets_goal"):
        notices[-1].update(code="goal-missed", severity="unfit")


def implied_settings(run: "Run") -> Settings:
    """Returns what each stage's record shows that it was told, since those releases stored no settings."""
    quantization, export, build = run.quantization, run.export, run.build
    ranges = dict(run.training.options.get("ranges") or {})
    ranges |= quantization.options.get("ranges") or {} if quantization else {}
    wiring = Wiring()
    if build:
        baud = build.baud if build.link == "uart" and build.baud != DEFAULT_BAUD else None
        wiring = record_of(build, Wiring, baud=baud, pins=build.pins.wires)
    return Settings(
        ranges=checked_ranges(ranges),
        board=export.board or NO_BOARD if export else None,
        name=export.name if export else None,
        wiring=wiring,
    )


def fault_of_release(run: "Run", info: BuildInfo) -> str | None:
    """Returns why the bitstream must not be flashed, if an earlier release built it with a known fault."""
    if info.release:
        return None
    if "link" not in run.folder.read_document(record_name("build"), dict[str, Any]):
        return "gatemint 0.1.0 built this bitstream, and its synthesis could lose bits of a table"
    built = "gatemint 0.2.0 built this bitstream"
    if info.board == "upduino3":
        return f"{built} with no limit on the current of the UPduino's LED"
    fault = outdated_sensor_design(run, info)
    return fault and f"{built}, and {fault}"


def outdated_sensor_design(run: "Run", info: BuildInfo) -> str | None:
    """Returns what is wrong with the bitstream, if an earlier release built it for a sensor."""
    record = run.training.front
    if not (info.sensor and record) or info.release:
        return None
    if find_sensor(info.sensor).medium == "image":  # that release had one camera
        return "it pulls the camera's 2.8 V pins up to 3.3 V"
    if not record.whole or run.sampling.otherwise(info.sampling) != info.sampling:
        return "it does not give the model the unit and the rate of its recordings"
    return None


def upgrade_notices(members: dict[str, Any]) -> list[dict[str, Any]]:
    """Gives each notice in `members` a code and a severity, and returns the notices."""
    texts = members.get("notices")
    if not isinstance(texts, list):
        return []
    notices = []
    for text in texts:
        kinds = (kind for words, kind in _KINDS.items() if words in str(text))
        code, severity = next(kinds, ("other", "warning"))
        notices.append({"code": code, "severity": severity, "text": text})
    members["typed_notices"] = notices
    return notices
