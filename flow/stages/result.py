"""Saves a stage's work, and gives the `Result` that the stage returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...common.errors import CheckError
from ...spec.model import FixedModel
from ...train.model import FloatModel
from ..reporting.document import report_document
from ..reporting.notebook import summary_html
from ..reporting.warnings import find_warnings
from ..store.contents import Run
from ..store.folder import StrPath


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """A run folder, as a stage left it. It serves wherever a folder's path does."""

    path: Path
    float_model: FloatModel = field(repr=False)
    fixed_model: FixedModel | None = field(repr=False)
    """The circuit's specification, or None before `quantize`."""
    report: dict[str, Any] = field(repr=False)
    """The members of report.json."""
    _run: Run = field(repr=False)
    """What the stage saved. The folder itself may by now hold another command's results."""

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        return summary_html(self._run)


def load(folder: StrPath) -> Result:
    """Returns what a run folder holds. Nothing is written."""
    return _result(Run.open(folder))


def save(run: Run) -> Result:
    """Brings report.json up to date, and commits every change."""
    result = _result(run)
    run.folder.write_document("report", "report.json", result.report)
    run.folder.commit()
    return result


def check_strictly(run: Run) -> None:
    """Raises CheckError if the circuit is unfit. Call it after the results are saved."""
    if reasons := [one.text for one in find_warnings(run) if one.severity == "unfit"]:
        kept = f"The results are kept in {run.folder.path}, and --no-strict accepts them."
        raise CheckError("\n  ".join(["the circuit is unfit:", *reasons]) + f"\n{kept}")


def _result(run: Run) -> Result:
    fixed = run.fixed_model if run.folder.has("fixed.json") else None
    return Result(
        path=run.folder.path,
        float_model=run.float_model,
        fixed_model=fixed,
        report=report_document(run),
        _run=run,
    )
