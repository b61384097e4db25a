"""Chooses a table's check for unknown input: a low and a high limit for each feature.

Real new rows need some margin beyond the rows' range, and input past a generous one is unlike any in
training. Between the two, the limits are the widest within which probes find no misleading answer.
"""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import msgspec
import numpy as np

from ....common.arrays import Floats, row_blocks
from ....common.notices import Notice, warning
from ....common.text import listed, quoted
from ....spec.formats import InputFormat
from ....spec.model import FixedModel
from ....spec.unknown import Limits
from ....train.model import FloatModel
from ...goals.domain import Domain
from ...options import QuantizeOptions
from .box import Box, short_decimal
from .errors import judge_of
from .margins import MISSED_SHARE
from .probing import Prober
from .territory import Territory

# The shares of a misleading error that probes must stay under, so that the points between them stay under 1.
# Room that real rows need is given up less readily than spare room.
_NEEDED_CAUTION, _SPARE_CAUTION = 0.75, 0.5
# To spare a wider circuit, one real row of as many as there are may be refused, but within these shares.
_SPARED_SHARE = (0.0025, 0.01)
_HARDLY_ANY = 0.0001  # of real rows: too few to show in an accuracy
_ANCHORS = 1000  # rows from which a wider domain's probes start
_ROUNDING = 0.1  # of its margin may be given up to make a limit short
_SLACK = 0.001  # of a feature's span lies between a limit and any value that must pass it
_OFTEN = 0.02  # the share of real rows that may be unknown before the user is told
_FEATURES_NAMED = 4


class Limiter:
    """Gives the domain to search in, and then the limits for the circuit that was found.

    `model` still has its bounds, and `rows` are the training and validation rows in their own order, clamped
    to those bounds. `truth` is their classes or values, or else the float model's.
    """

    def __init__(
        self, model: FloatModel, rows: Floats, truth: np.ndarray, domain: Domain, options: QuantizeOptions
    ) -> None:
        self._model, self._rows, self._truth, self._options = model, rows, truth, options
        self._given, self._judge = domain, judge_of(model, truth, options.tolerance)
        # A front end has its own check, and all far input raises the alarm of a faithful model that encloses.
        self._wanted = options.unknown and not domain.integers and (options.label_only or not model.encloses)

    @cached_property
    def _territory(self) -> Territory:
        labels = self._truth if self._model.classes else None
        return Territory.of(self._model, self._rows, labels, self._given)

    @cached_property
    def domain(self) -> Domain:
        """The domain that was given, or a wider one if limits that suit its fields would refuse real rows.

        Only a faithful search gains by that, since other circuits leave the float model where there are no
        rows. `--bits` and `--raw-inputs` fix the inputs' widths, and a detector widens its own.
        """
        domain, options = self._given, self._options
        if not self._wanted or options.label_only or options.bits or domain.raw or self._model.detects:
            return domain
        domain, wide = replace(domain, flat_ends=self._territory.flat_ends), self._territory.coverable
        if not self._is_too_narrow(domain):
            return domain
        rng = np.random.default_rng([options.seed, 6])
        anchors = wide.clamp(self._rows[rng.permutation(len(self._rows))[:_ANCHORS]])
        return replace(domain, low=wide.low, high=wide.high, anchors=anchors)

    def checked(self, fixed: FixedModel, *, met: bool = True) -> tuple[FixedModel, list[Notice]]:
        """Returns the circuit with its limits, and any warning. `met` is whether it meets its goal."""
        if not self._wanted:
            return fixed, []
        box = self._faithful_box(fixed) if met and not self._options.label_only else self._clamping_box(fixed)
        return msgspec.structs.replace(fixed, unknown=self._written(box)), list(self._notices(box))

    def _faithful_box(self, fixed: FixedModel) -> Box:
        """Returns the box within which the circuit does not mislead."""
        prober, territory, judge = self._prober(2), self._territory, self._judge
        least = territory.known | Box.between(self.domain.low, self.domain.high)
        error = judge.of_circuit(fixed, _SPARE_CAUTION)
        box = prober.narrowed(territory.far, territory.needed, error, hasty=True)
        return prober.narrowed(box, least, judge.of_circuit(fixed, _NEEDED_CAUTION))

    def _clamping_box(self, fixed: FixedModel) -> Box:
        """Returns the box within which clamping to the circuit's fields does not mislead the float model.

        The circuit is not the float model out there in any case, so real rows come first: if they need more
        than that box, it is one that refuses hardly any of them.
        """
        territory, missed = self._territory, self._territory.margins.missed
        covered = Box.between(self.domain.low, self.domain.high) | _covered_by(fixed.inputs)
        least = territory.known | territory.margins.usual | covered
        error = self._judge.of_clamping(covered, _SPARE_CAUTION)
        box = ample = territory.far
        for box in self._prober(2).narrowing(territory.far, least, error):
            if (share := missed(box).sum() - missed(territory.far).sum()) > MISSED_SHARE:
                return ample
            ample = box if share <= _HARDLY_ANY else ample
        return box

    def _is_too_narrow(self, domain: Domain) -> bool:
        """Returns whether limits within which the domain's fields clamp harmlessly would refuse many rows."""
        covered, wide = Box.between(domain.low, domain.high), self._territory.coverable
        if self._model.family != "trees":  # which lose any split that lies outside the domain
            covered |= Box.between(*domain.covered)
        missed = self._territory.margins.missed
        allowed = missed(wide).sum() + np.clip(1 / len(self._rows), *_SPARED_SHARE)
        if missed(wide & covered).sum() <= allowed:
            return False
        boxes = self._prober(1).narrowing(wide, covered, self._judge.of_clamping(covered, _NEEDED_CAUTION))
        return any(missed(box).sum() > allowed for box in boxes)

    def _prober(self, stream: int) -> Prober:
        return Prober(self._rows, self._given, np.random.default_rng([self._options.seed, 6, stream]))

    def _written(self, box: Box) -> Limits:
        """Returns the sides of `box` as short decimals. None is rounded into what real rows need."""
        territory = self._territory
        slack = _SLACK * (territory.margins.needed | Box.between(self._given.low, self._given.high)).spans
        with np.errstate(invalid="ignore"):  # an endless side has no limit
            spare = np.maximum(np.nan_to_num(box.sides - territory.needed.sides), 0)
        least = box.sides - _ROUNDING * spare + slack
        most = np.maximum(box.sides, least + 2 * slack)
        low, high = (
            [short_decimal(*ends) if np.isfinite(ends[0]) else None for ends in zip(*side, strict=True)]
            for side in zip(least.tolist(), most.tolist(), strict=True)
        )
        negated = tuple(None if one is None else 0.0 - one for one in low)
        return Limits(negated, tuple(high), unless_alarm=self._model.detects)

    def _notices(self, box: Box) -> Iterator[Notice]:
        """Yields a warning if the limits are so narrow that real rows will often be unknown."""
        rows, margins = self._rows, self._territory.margins
        shares = margins.missed(box).sum(axis=0)
        if (box.sides < margins.seen.sides).any():
            blocks = (rows[block] for block in row_blocks(*rows.shape))
            shares += np.sum([(box.clamp(one) != one).sum(axis=0) for one in blocks], axis=0) / len(rows)
        if (share := 1 - np.prod(1 - shares.clip(0, 1))) < _OFTEN:
            return
        worst = [n for n in np.argsort(-shares, kind="stable") if shares[n] >= shares.mean()]
        names, wider = self._given.features, margins.needed | Box.between(self._given.low, self._given.high)
        example = shlex.quote(f"{names[worst[0]]}={wider.low[worst[0]]:.4g}:{wider.high[worst[0]]:.4g}")
        yield warning(
            "often-unknown",
            f"about {share:.0%} of new rows like these may be unknown, because the inputs cover too little "
            f"of {listed((quoted(names[n]) for n in worst), _FEATURES_NAMED)}; give each the range that it "
            f"can take, as in --range {example}, or leave out the check with --no-unknown",
        )


def _covered_by(fields: Sequence[InputFormat]) -> Box:
    """Returns the values that the fields do not clamp. An unused feature has no field to clamp it."""
    ends = [
        one.decode(np.array(one.range) + np.array([-0.5, 0.5])) if one.bits else (-np.inf, np.inf)
        for one in fields
    ]
    return Box.between(*np.array(ends).T)
