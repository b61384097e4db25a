"""report.html: one page, with its plots and its script inside it."""

import base64
from importlib import resources

import jinja2
import msgspec

from ...common.text import counted, percent
from ..store.contents import Run
from ..store.records import PARTS
from . import families, front, pareto, rows, sections, summary
from . import warnings as doubts
from .notebook import with_code
from .plots import draw_figures
from .proof import proof_heading, reported_proof
from .try_it import try_it

_MOST_CELLS_A_ROW = 100
"""Of a wider table, the listed rows would make the page too large if each could be tried."""


def render_page(run: Run, pair: tuple[int, ...]) -> tuple[bytes, dict[str, bytes]]:
    """The page, and the SVG of each of its plots, by name."""
    fixed = run.fixed_model if run.quantization else None
    answers = rows.answer_rows(run)
    figures = draw_figures(run, pair, answers)
    examples = rows.list_rows(run, answers, rows.example_rows(run, answers))
    folder = resources.files(__package__) / "resources"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "percent": percent,
        "counted": counted,
        "with_code": with_code,
        "thousands": "{:,}".format,
        "exact": lambda number: msgspec.json.encode(number).decode(),  # as core.json spells it
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    page = environment.get_template("report.html.j2").render(
        run=run,
        proof=reported_proof(run),
        proof_heading=run.proof and proof_heading(run),
        doubts=doubts.find_warnings(run),
        notes=doubts.find_notes(run),
        families=families,
        front=front,
        pareto=pareto,
        summary=summary,
        sections=sections,
        parts=PARTS,
        figures=figures,
        answers=answers,
        list_rows=lambda chosen: rows.list_rows(run, answers, chosen),
        rows_can_be_tried=fixed and not run.front and len(fixed.inputs) <= _MOST_CELLS_A_ROW,
        fixed=fixed,
        try_it=fixed and try_it(run, examples[0].cells),
        examples=examples,
    )
    return page.encode(), {name: figure.svg for name, figure in figures.items()}
