"""The one size of a circuit: what the Pareto front lists, `--pick` names and `--max-cells` limits.

It is the logic cells of the circuit's smallest core, with the part of any front end that it reads.
"""

from functools import cache

from ..spec.model import FixedModel
from .options import QuantizeOptions
from .pricing import Pricing
from .problem import Attempt

# Pricing a larger circuit takes many seconds, so its quick estimate stands. A size that can be picked is
# worth a longer wait.
_QUICK_TO_PRICE, _WORTH_PRICING = 5000, 20_000


class Sizer:
    """Turns an attempt's quick estimate for its classifier into that size, or into a guess at it."""

    def __init__(self, options: QuantizeOptions, pricing: Pricing) -> None:
        self.front_end, self._core_cells = cache(pricing.front_cells), pricing.core_cells
        self._most = max(_WORTH_PRICING, options.max_cells or 0) if options.label_only else _QUICK_TO_PRICE
        self._priced: dict[int, Attempt] = {}

    def front_end_of(self, model: FixedModel) -> int:
        return self.front_end(tuple(index for index, field in enumerate(model.inputs) if field.bits))

    def roughly(self, attempt: Attempt) -> Attempt:
        return attempt._replace(cells=attempt.cells + self.front_end_of(attempt.model))

    def can_price(self, attempt: Attempt) -> bool:
        return attempt.cells <= self._most

    def priced(self, attempt: Attempt) -> Attempt:
        """Returns the attempt with the cells of the smallest core that `export` can build for it."""
        if (key := id(model := attempt.model)) not in self._priced:
            cells = self._core_cells(model) if self.can_price(attempt) else self.roughly(attempt).cells
            self._priced[key] = attempt._replace(cells=cells)
        return self._priced[key]
