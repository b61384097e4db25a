"""A run at a glance, for a notebook to show."""

from html import escape

from ..store.contents import Run
from .doubts import find_doubts
from .families import describe_model
from .summary import describe_data, verdict

_COLOURS = {"good": "#1a7f37", "bad": "#cf222e", "open": "#9a6700"}  # legible on light and on dark


def summary_html(run: Run) -> str:
    def tag(name: str, text: str, tone: str = "", weight: str = "normal") -> str:
        style = f"text-align:left;font-weight:{weight};color:{_COLOURS.get(tone, 'inherit')}"
        return f'<{name} style="{style}">{escape(text)}</{name}>'

    doubts = (
        tag("p", f"Warning: {one.text}", "bad" if one.severity == "unfit" else "open")
        for one in find_doubts(run)
    )
    heading = tag("p", f"{describe_model(run.float_model)} for {describe_data(run)}", weight="bold")
    rows = (
        f"<tr>{tag('th', one.title)}{tag('td', one.value, one.tone, 'bold')}{tag('td', one.detail)}</tr>"
        for one in verdict(run)
        if one.tone != "missing"
    )
    return f"<div>{''.join(doubts)}{heading}<table>{''.join(rows)}</table></div>"
