"""Rewrites a page's marked tables, and its pictures, from stored figures.

A table stands between the lines `<!--bench:NAME-->` and `<!--/bench-->`. No other text is changed.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gatemint.common.errors import InputError
from runner.benchmark import Job
from runner.store import Record, write_atomically

CaseFigures = dict[str, list[Any]]
"""For each case's name, the figures of each of its seeds."""


@dataclass(frozen=True)
class Table:
    name: str
    jobs: Sequence[Job]
    headings: Sequence[str]
    rows: Callable[[CaseFigures], Iterable[Sequence[object]]]

    def markdown(self, figures: CaseFigures) -> str:
        rule = ["---", *["--:"] * (len(self.headings) - 1)]
        heading, *rows = (
            "|" + "".join(f" {cell} |" if cell != "" else " |" for cell in row)
            for row in (self.headings, *self.rows(figures))
        )
        return "\n".join([heading, f"|{'|'.join(rule)}|", *rows]) + "\n"


@dataclass(frozen=True)
class Picture:
    name: str
    """The name of its file, which is beside the page."""
    jobs: Sequence[Job]
    draw: Callable[[CaseFigures], bytes]


def rewrite_manual(page: Path, parts: Sequence[Table | Picture], stored: Mapping[Job, Record[Any]]) -> None:
    """Rewrites each part whose jobs are all in `stored`, and prints what it did with every part."""
    text = page.read_text(encoding="utf-8")
    for part in parts:
        if isinstance(part, Table):
            _find_table(text, part.name, page)  # a damaged page is refused before anything is written
    for part in parts:
        if missing := [job for job in part.jobs if job not in stored]:
            print(
                f"{part.name}: left alone, with {len(missing)} of {len(part.jobs)} runs missing or stale. "
                f"Run `make bench BENCHMARKS={missing[0].benchmark.name}`."
            )
            continue
        figures: CaseFigures = {}
        for job in part.jobs:
            figures.setdefault(job.case, []).append(stored[job].figures)
        if isinstance(part, Picture):
            path, content = page.with_name(part.name), part.draw(figures)
        else:
            start, end = _find_table(text, part.name, page)
            processor = stored[part.jobs[0]].conditions["processor"]  # any other would have been stale
            text = f"{text[:start]}{part.markdown(figures)}\nProcessor: {processor}.\n{text[end:]}"
            path, content = page, text.encode()
        if path.exists() and path.read_bytes() == content:
            print(f"{part.name}: up to date.")
        else:
            write_atomically(path, content)
            print(f"{part.name}: rewritten.")


def _find_table(text: str, name: str, page: Path) -> tuple[int, int]:
    """Returns where the text between the table's two marks starts and ends."""
    opening, closing = f"<!--bench:{name}-->", "<!--/bench-->"
    found = re.search(
        rf"^{re.escape(opening)}\n((?:(?!<!--bench:).)*?){closing}", text, re.MULTILINE | re.DOTALL
    )
    if found is None or text.count(opening) > 1:
        raise InputError(f"{page} must have one line {opening}, with {closing} after its table")
    return found.span(1)
