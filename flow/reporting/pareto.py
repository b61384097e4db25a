"""What the report says of the Pareto front of accuracy against size."""

from pathlib import Path
from typing import NamedTuple

from ...common.text import command
from ..store.contents import Run
from ..store.pareto import CIRCUITS


class ParetoRow(NamedTuple):
    family: str
    logic_cells: int
    accuracy: float
    chosen: bool
    """Whether it is the circuit that the folder now holds."""
    command: str | None
    """Takes this circuit. It is None where an earlier release searched, and so stored none."""


def pareto_rows(run: Run, folder: Path = Path()) -> list[ParetoRow]:
    """Returns the front, with commands for `folder`.

    By default they are for use inside the run folder, so that a report shows no path, and can be moved.
    """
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
    """Says what the front's sizes count, and why the chosen circuit is missing from it if it is."""
    assert run.quantization is not None
    if not run.folder.has(CIRCUITS):
        alone = ", and its sizes leave out the front end" if run.front else ""
        return f"An earlier release found this front{alone}. To pick from it, quantize again."
    form = "with the front end that it needs" if run.front else "in one stage"
    note = f"A size is the estimate of the core's iCE40 logic cells, {form}."
    if not any(row.chosen for row in pareto_rows(run)):
        note += (
            f" The chosen circuit, of {run.quantization.search.logic_cells:,} cells, is not listed: the "
            "search judges on all its rows, and a smaller circuit does better on these."
        )
    return note


front_rows, front_note = pareto_rows, pareto_note
