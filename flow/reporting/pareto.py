"""What the report says of the Pareto front of accuracy against size."""

from pathlib import Path
from typing import NamedTuple

from ...common.text import command
from ..store.arrays import CIRCUITS
from ..store.contents import Run


class ParetoRow(NamedTuple):
    family: str
    logic_cells: int
    accuracy: float
    chosen: bool
    """Whether it is the circuit that the folder now holds."""
    command: str | None
    """The command that picks this circuit, or None if an earlier release searched and stored no circuits."""


def pareto_rows(run: Run, folder: Path = Path()) -> list[ParetoRow]:
    """Returns the Pareto front. Its commands name `folder`; by default no path, so that a report can move."""
    assert run.quantization is not None
    search, can_pick = run.quantization.search, run.folder.has(CIRCUITS)
    return [
        ParetoRow(
            one.family,
            one.logic_cells,
            one.accuracy,
            (one.family, one.logic_cells) == (search.family, search.logic_cells),
            command("quantize", folder, "--pick", str(one.logic_cells)) if can_pick else None,
        )
        for one in search.front
    ]


def pareto_note(run: Run) -> str:
    """Returns a note on what the sizes count, and on why the chosen circuit is not listed if it is not."""
    assert run.quantization is not None
    if not run.folder.has(CIRCUITS):
        alone = ", and its sizes leave out the front end" if run.front else ""
        return f"An earlier release found this Pareto front{alone}. To pick from it, quantize again."
    form = "with the front end that it needs" if run.front else "in one stage"
    note = f"A size is the estimate of the core's iCE40 logic cells, {form}."
    if not any(row.chosen for row in pareto_rows(run)):
        note += (
            f" The chosen circuit, of {run.quantization.search.logic_cells:,} cells, is not listed: the "
            "search judges on all its rows, and a smaller circuit does better on these."
        )
    return note
