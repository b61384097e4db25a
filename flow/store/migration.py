"""Brings the records that releases up to 0.2.0 stored to today's form, in memory."""

from typing import Any

from ...common.notices import Severity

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
