"""The terminal: notices and progress on standard error, results on standard output.

Everything is printed as `Text`, so that no name from a user's table is ever read as markup.
"""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...common.progress import Progress
from ...common.text import printable

_WIDTH_OF_A_FILE = 160

_errors = Console(stderr=True, highlight=False, soft_wrap=True)


def say(message: str = "", style: str = "") -> None:
    _output().print(Text(printable(message, keep="\n"), style), soft_wrap=True)


def complain(prefix: str, message: str, style: str) -> None:
    _errors.print(Text.assemble((prefix, style), printable(message, keep="\n")))


def show_table(
    header: Sequence[str], rows: Sequence[Sequence[str | Text]], right: Sequence[int] = ()
) -> None:
    """Prints a table. `right` lists the columns that hold numbers."""
    table = Table(box=box.SIMPLE_HEAD if header else None, show_header=bool(header), show_edge=False)
    for column in range(len(rows[0])):
        justify: Literal["left", "right"] = "right" if column in right else "left"
        table.add_column(Text(printable(header[column]) if header else ""), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    _output().print(table)


def _output() -> Console:
    return Console(highlight=False, width=None if sys.stdout.isatty() else _WIDTH_OF_A_FILE)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain("note: " if record.levelno >= logging.WARNING else "", record.getMessage(), "yellow")


@contextmanager
def notices() -> Iterator[None]:
    log, handler = logging.getLogger("gatemint"), _Notices()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def held_notices() -> Iterator[None]:
    """Holds back the notices that are logged within it, until it ends."""
    log, held = logging.getLogger("gatemint"), list[logging.LogRecord]()

    def hold(record: logging.LogRecord) -> bool:
        held.append(record)
        return False

    log.addFilter(hold)
    try:
        yield
    finally:
        log.removeFilter(hold)
        for record in held:
            log.handle(record)


@contextmanager
def progress_bars(*, lines: bool = True) -> Iterator[Progress]:
    """Yields a reporter that draws a bar. Off a terminal it prints a line for each task, if `lines`."""
    display = bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=_errors,
        transient=True,
        redirect_stdout=False,
    )
    current: dict[str, bars.TaskID] = {}
    announced: set[str] = set()

    def announce(task: str, done: int, total: int) -> None:
        if lines and task not in announced:
            announced.add(task)
            complain("", f"{task}...", "")

    def draw(task: str, done: int, total: int) -> None:
        if task not in current:
            for earlier in current.values():
                display.remove_task(earlier)
            current.clear()
            current[task] = display.add_task(printable(task), total=total or None)
        display.update(current[task], completed=done, total=total or None, visible=not 0 < total <= done)

    if _errors.is_interactive:
        with display:
            yield draw
    else:
        yield announce
