"""The one size of a circuit: what the front lists, `--pick` names and `--max-cells` limits.

It is the iCE40 logic cells of the circuit's smallest core, with the part of any front end that it reads.
"""

from collections.abc import Callable, Sequence

from ..spec.model import FixedModel
from .circuit.cost import stated_cells
from .circuit.lowering import can_unroll
from .options import QuantizeOptions
from .problem import Attempt

CoreCells = Callable[[FixedModel], int]
FrontCells = Callable[[Sequence[int]], int]
"""Gives the cells of a front end that computes only the features with these indices."""

# Pricing a larger circuit takes many seconds, so its quick estimate stands. A size that can be picked is
# worth a longer wait.
_QUICK_TO_PRICE, _WORTH_PRICING = 5000, 20_000


class Sizer:
    """Turns an attempt's quick estimate for its classifier into that size, or into a guess at it."""

    def __init__(
        self, options: QuantizeOptions, core_cells: CoreCells | None, front_cells: FrontCells | None
    ) -> None:
        self._core_cells, self._front_cells = core_cells, front_cells
        self._most = max(_WORTH_PRICING, options.max_cells or 0) if options.label_only else _QUICK_TO_PRICE
        self._fronts: dict[tuple[int, ...], int] = {}
        self._priced: dict[int, Attempt] = {}

    def front_end(self, features: Sequence[int]) -> int:
        """Returns the cells that compute these features, which are none for a table."""
        if self._front_cells and (key := tuple(features)) not in self._fronts:
            self._fronts[key] = self._front_cells(key)
        return self._fronts.get(tuple(features), 0)

    def front_end_of(self, model: FixedModel) -> int:
        return self.front_end([index for index, field in enumerate(model.inputs) if field.bits])

    def roughly(self, attempt: Attempt) -> Attempt:
        return attempt._replace(cells=attempt.cells + self.front_end_of(attempt.model))

    def can_price(self, attempt: Attempt) -> bool:
        return attempt.cells <= self._most

    def priced(self, attempt: Attempt) -> Attempt:
        """Returns the attempt with the cells of the very core that `export` builds in the fewest."""
        if id(model := attempt.model) not in self._priced:
            if self.can_price(attempt) and (self._core_cells or can_unroll(model)):
                sized = attempt._replace(cells=(self._core_cells or stated_cells)(model))
            else:
                sized = self.roughly(attempt)
            self._priced[id(model)] = sized
        return self._priced[id(model)]
