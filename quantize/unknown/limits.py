"""Chooses a table's check for unknown input: a low and a high limit for each feature.

Real new rows need some margin beyond the rows' range, and input past a generous one is unlike any in training.
Between the two, the limits are the widest within which probes find no misleading answer: a label that the
float model confidently rejects, or a value that is far from the float model's.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import msgspec
import numpy as np

from ...common.arrays import Bools, Floats, Ints
from ...common.notices import Notice, warning
from ...common.text import listed, quoted
from ...datasets.outliers import Bound
from ...spec.formats import InputFormat
from ...spec.model import FixedModel
from ...spec.unknown import Limits
from ...train.model import FloatModel
from ..goals.domain import Domain
from ..options import QuantizeOptions
from .limits_box import Box, short_decimal
from .limits_errors import Judge, judge_of
from .limits_margins import Margins
from .limits_probing import Prober

# Shares of a misleading error. Probes must stay under them, so that the points between them stay under 1.
_NEEDED_CAUTION, _SPARE_CAUTION = 0.75, 0.5
_TAIL_SHARE = 0.01  # of the rows: if more were clamped, training learned from them, so they are no accidents
_TAIL_ROOM = 10.0  # times as far past its bound as the farthest row, since a heavy tail has no scale
_ROUNDING = 0.05  # of its margin may be given up to make a limit short
_SLACK = 0.001  # of a feature's span lies between a limit and any value that must pass it
_OFTEN = 0.01  # the share of real rows that are unknown, from which the user is told
_FEATURES_NAMED = 4


class Limiter:
    """Gives the domain to search in, and then the limits for the circuit that was found.

    `model` still has its bounds, and `rows` are the training and validation rows, clamped to them.
    """

    def __init__(
        self, model: FloatModel, rows: Floats, labels: Ints | None, domain: Domain, options: QuantizeOptions
    ) -> None:
        self._model, self._rows, self._labels, self._options = model, rows, labels, options
        self._given = domain
        # A front end has its own check, and far input raises a faithful detector's alarm.
        self._wanted = options.unknown and not domain.integers and (options.label_only or not model.detects)

    @cached_property
    def domain(self) -> Domain:
        """The domain that was given, widened on each side where real rows would be clamped to their harm.

        Only a faithful search gains by that, since any other circuit leaves the float model where there are
        no rows. `--bits` and `--raw-inputs` fix the inputs' widths, so those stay too.
        """
        domain, options = self._given, self._options
        if not self._wanted or options.label_only or options.bits or domain.raw:
            return domain
        prober, domain = self._prober(0), replace(domain, flat=self._flat_ends())
        widest = (self._needed & self._unclamped).with_sides(self._by_hand, _box(domain)) | _box(domain)
        while True:
            error = self._judge.of_clamping(self._covered(domain), _NEEDED_CAUTION)
            if (sides := prober.first_blamed(widest, _box(domain), error)) is None:
                return domain
            box = _box(domain).with_sides(sides, widest)
            domain = replace(domain, low=box.low, high=box.high)

    def checked(self, fixed: FixedModel, *, met: bool = True) -> tuple[FixedModel, list[Notice]]:
        """Returns the circuit with its limits, and any warning. `met` is whether it meets its goal."""
        if not self._wanted:
            return fixed.unchecked, []
        prober, needed, judge = self._prober(1), self._needed, self._judge
        if met and not self._options.label_only:
            least = self._with_tails(_box(self.domain))
            box = prober.narrowed(self._far, needed, judge.of_circuit(fixed, _SPARE_CAUTION))
            box = prober.narrowed(box, least, judge.of_circuit(fixed, _NEEDED_CAUTION))
        else:  # such a circuit has no float model to follow out there, so real rows come first
            least, fields = needed, _fields(fixed.inputs) | _box(self.domain)
            box = prober.narrowed(self._far, needed, judge.of_clamping(fields, _SPARE_CAUTION))
        limits = self._written(box, least.with_sides(box.sides >= needed.sides, needed))
        return msgspec.structs.replace(fixed, unknown=limits), list(self._notices(limits, box))

    def _prober(self, stream: int) -> Prober:
        return Prober(self._rows, self._given, np.random.default_rng([self._options.seed, 6, stream]))

    @cached_property
    def _judge(self) -> Judge:
        return judge_of(self._model, self._rows, self._options.tolerance)

    @cached_property
    def _by_hand(self) -> Bools:
        return np.isin(np.arange(len(self._given.features)), self._given.by_hand)

    @cached_property
    def _margins(self) -> Margins:
        """The rows' margins. A `--range` that is narrower than the rows does not make them strange."""
        ordinary = _box(self._given)
        if self._given.by_hand:
            ordinary = ordinary.with_sides(self._by_hand, Box(np.full_like(ordinary.sides, np.inf)))
        return Margins.of(self._rows, self._labels, ordinary)

    @cached_property
    def _needed(self) -> Box:
        return self._with_tails(self._margins.needed | _box(self._given))

    @cached_property
    def _far(self) -> Box:
        return self._margins.far | self._needed

    @cached_property
    def _unclamped(self) -> Box:
        """The box within which the float model clamps nothing."""
        return self._box_of(self._model.bounds)

    @cached_property
    def _flat(self) -> Bools:
        """Whether the float model clamps at each side of the given domain."""
        return np.asarray(self._unclamped.sides == _box(self._given).sides)

    def _flat_ends(self) -> dict[int, float]:
        """Returns the end at which the float model clamps each such feature: of two, the one with more rows."""
        ends, shares = (self._given.low, self._given.high), self._flat * self._margins.at_end
        return {n: float(ends[shares[:, n].argmax()][n]) for n in np.flatnonzero(shares.any(axis=0)).tolist()}

    def _with_tails(self, box: Box) -> Box:
        """Returns the box with room for each heavy tail, which the rows hide because they are clamped."""
        heavy = self._flat & (self._margins.at_end > _TAIL_SHARE)
        reach = self._box_of(self._model.extremes).sides - _box(self._given).sides
        return box | box.with_sides(heavy, _box(self._given).grown(_TAIL_ROOM * reach))

    def _box_of(self, bounds: tuple[Bound, ...]) -> Box:
        """Returns the box of `bounds`, which is endless in the other features."""
        sides = np.full((2, len(self._given.features)), np.inf)
        for feature, low, high in bounds:
            sides[:, feature] = -low, high
        return Box(sides)

    def _covered(self, domain: Domain) -> Box:
        """Returns about the values that a search's circuits will tell apart. Trees lose any split outside."""
        if self._model.family == "trees":
            return _box(domain)
        return Box.between(*domain.covered) | _box(domain)

    def _written(self, box: Box, least: Box) -> Limits:
        """Returns limits in short decimals, a little within `box`, which every value in `least` passes."""
        slack = _SLACK * (self._margins.far.spans + _box(self._given).spans) / 4
        ...
