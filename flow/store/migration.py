"""Brings the records that releases up to 0.2.0 stored to today's form, in memory."""

from typing import Any

from ...common.notices import Severity
from ...fpga.build_info import DEFAULT_BAUD, NO_BOARD, BuildInfo
from ...train.options import checked_ranges
from .records import ExportRecord, QuantizeRecord, Settings, TrainRecord, Wiring

# Those releases stored each notice as bare text. Their wording is final, so it tells the kinds apart.
_KINDS: dict[str, tuple[str, Severity]] = {
    "--support-vectors sets that budget": ("support-vectors", "note"),
    "The recipe ": ("recipe", "note"),
    "--standardize it gets": ("scaling", "warning"),
    "near chance": ("near-chance", "warning"),
    "--class-weight": ("imbalance", "warning"),
}


def upgrade_training(members: dict[str, Any]) -> None:
    _type_notices(members)


def upgrade_quantization(members: dict[str, Any]) -> None:
    search = members.get("search")
    if isinstance(search, dict) and (notices := _type_notices(search)) and not search.get("meets_goal"):
        notices[-1].update(code="goal-missed", severity="unfit")


def implied_settings(
    training: TrainRecord,
    quantization: QuantizeRecord | None,
    export: ExportRecord | None,
    build: BuildInfo | None,
) -> Settings:
    """Those releases stored no settings, but each stage's record shows what it was told."""
    ranges = dict(training.options.get("ranges") or {})
    ranges |= quantization.options.get("ranges") or {} if quantization else {}
    wiring = Wiring()
    if build:
        baud = build.baud if build.link == "uart" and build.baud != DEFAULT_BAUD else None
        wiring = Wiring(
            board=build.board, link=build.link, sensor=build.sensor, baud=baud, pins=build.pins.leads
        )
    return Settings(
        ranges=checked_ranges(ranges),
        board=export.board or NO_BOARD if export else None,
        name=export.name if export else None,
        wiring=wiring,
    )


def _type_notices(members: dict[str, Any]) -> list[dict[str, Any]]:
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
