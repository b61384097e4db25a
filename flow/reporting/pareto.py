"""What the report says of the Pareto front of accuracy against size."""

import numpy as np

from ...quantize.results import FrontPoint, SearchSummary

_FRONT_ROWS = 12


def front_rows(search: SearchSummary) -> list[FrontPoint]:
    """As many as a table can show: an even sample, with both ends and the circuit that was chosen."""
    kept = np.linspace(0, len(search.front) - 1, _FRONT_ROWS).round()
    return [one for n, one in enumerate(search.front) if n in kept or is_chosen(search, one)]


def is_chosen(search: SearchSummary, point: FrontPoint) -> bool:
    return (point.family, point.logic_cells) == (search.family, search.logic_cells)
