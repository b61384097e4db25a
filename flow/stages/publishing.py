"""The stage that writes report.html."""

from collections.abc import Sequence

from ...common.errors import InputError
from ...common.names import find_name
from ...common.progress import Progress, silent
from ..store.contents import Run
from ..store.folder import StrPath
from ..store.records import PageRecord
from .result import Result, save

PAGE = "report.html"


def report(
    folder: StrPath, *, pair: str | Sequence[str | int] | None = None, progress: Progress = silent
) -> Result:
    """Writes report.html and its plots. `pair` is the two features to draw the boundary or the value over."""
    run = Run.open(folder, claiming=[PAGE])
    page_step(run, find_pair(run.float_model.features, pair), progress)
    return save(run)


def page_step(run: Run, pair: tuple[int, ...], progress: Progress) -> None:
    progress("Drawing the report", 0, 0)
    from ..reporting.page import default_pair, render_page

    run.folder.retire("report")
    pair = pair or default_pair(run)
    page, plots = render_page(run, pair)
    for name, image in plots.items():
        run.folder.write("report", f"plots/{name}.svg", image)
    run.folder.write("report", PAGE, page)
    run.write_record("report", PageRecord(pair=pair))
    progress("Drawing the report", 1, 1)


def find_pair(features: Sequence[str], pair: str | Sequence[str | int] | None) -> tuple[int, ...]:
    """Returns the indices of the two features named, or none if the page is to choose."""
    if pair is None:
        return ()
    given = pair.split(",") if isinstance(pair, str) else pair
    indices = tuple(find_name(features, name, "--pair") for name in given)
    if len(indices) != 2 or indices[0] == indices[1]:
        raise InputError(f"--pair takes two different features, by name or number, such as 1,3; not {pair!r}")
    return indices
