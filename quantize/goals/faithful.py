"""The goal `faithful`: the float model's outputs, within a tolerance."""

from collections.abc import Mapping

import numpy as np

from ...common.arrays import Bools, Floats, Ints
from ...common.text import counted
from ...spec.decision import decide
from ...spec.model import FixedModel
from .bounded import BoundedGoal
from .fidelity import CONFIDENT_MARGIN, MARGIN_CLIP, comparable, near_tie, readout_values, winning_margin
from .goal import LabelGoal, Verdict
from .losses import BandLoss, margins_of, rivals

_SURE_MARGIN = 0.75 * CONFIDENT_MARGIN  # labels must agree past this, so fresh probes show no confident flip
_FLIP_RATIO = 1.1  # a forbidden flip fails, but as a near miss
_TIE_SHARE = 0.4  # the least of its band that a row near a tie keeps
_STEEP = 1e5  # scores that span this many tolerances use up most of the 24 bits
_QUICK_STRIDE = 16  # every so many points show most misses, in a small part of the time
_NO_LIMIT = 1e3  # the width of a band that is open on one side


class Faithful(LabelGoal, BoundedGoal):
    """The same labels, with errors within the tolerance on the rows and a multiple of it at the probes."""

    def _prepare(self, rng: np.random.Generator) -> None:
        self.head, rows, tolerance = self.model.head, len(self.rows), self.options.tolerance
        self._add_probes(tolerance, rng)
        self.table_error = min(self.stage.error, tolerance / 2)
        self.scores = self.model.scores(self.points)
        self.values = comparable(self.head, self.scores + self.stage.cut)
        self.float_labels = decide(self.scores)
        self.float_accuracy = float((self.float_labels[:rows] == self.rows.labels).mean())
        self.must_agree = winning_margin(self.model.task, self.scores) > _SURE_MARGIN
        self.must_agree[:rows] |= ~near_tie(self.model, self.scores[:rows], tolerance)
        self.tightness = 1 / np.minimum(*self._band(np.arange(len(self.points)))[2:]).min(axis=1)

    def _verdict(self, labels: Ints, values: Floats | None) -> Verdict:
        assert values is not None
        ratios, errors, flipped = self._compare(labels, values, slice(None))
        (error_ratio, hard_points), rows = self._worst(ratios), slice(len(self.rows))
        return Verdict(
            error_ratio=error_ratio,
            accuracy=float((labels[rows] == self.rows.labels).mean()),
            max_error=float(errors[rows].max()),
            flips=int(flipped[rows].sum()),
            hard_points=hard_points,
        )

    def surely_misses(self, fixed: FixedModel) -> bool:
        if self.jumps:
            return False
        some = slice(None, None, _QUICK_STRIDE)
        outputs = fixed.run(self.points[some])
        values = readout_values(self.head, fixed, outputs.codes)
        assert values is not None
        return bool(self._compare(outputs.labels, values, some)[0].max() > 1)

    def error_ratios_at(self, chosen: Ints, scores: Floats) -> Floats:
        return self._compare(decide(scores), comparable(self.head, scores + self.stage.cut), chosen)[0]

    def _compare(self, labels: Ints, values: Floats, chosen: Ints | slice) -> tuple[Floats, Floats, Bools]:
        """Returns each point's error ratio, its largest error, and whether its label flips."""
        errors = np.abs(values.T - self.values[chosen].T, order="C").max(axis=0)
        flipped = labels != self.float_labels[chosen]
        forbidden = self.must_agree[chosen] & flipped
        return np.maximum(errors / self.allowed[chosen], _FLIP_RATIO * forbidden), errors, flipped

    def shortfall(self, fixed: FixedModel) -> str:
        rows, tolerance = self.rows.values, self.options.tolerance
        labels, error = fixed.run(rows).labels, self.judge(fixed).max_error or 0.0
        flips = int((self.must_agree[: len(rows)] & (labels != self.float_labels[: len(rows)])).sum())
        found = f"the largest error is {error:.3g}"
        found += f", and the label changes on {counted(flips, 'row')} with no near-tie" if flips else ""
        if on_rows_met := error <= tolerance and not flips:
            found = "it holds on the rows, but not at the probes between them"
        remedies = self._remedies()
        if on_rows_met and self.options.ranges:
            remedies.append("narrow --range")
        if not remedies and tolerance > self.stage.error and np.ptp(self.scores) > _STEEP * tolerance:
            remedies.append("train with more --regularization, since the scores are very steep")
        if self.stage.error > tolerance:
            remedies.append(
                f"loosen --tolerance to {2 * self.stage.error:.1g}, which the sigmoid's table can meet"
            )
        elif error < 1 / 2:  # past that, no tolerance would leave a useful circuit
            remedies.append("loosen --tolerance")
        else:
            remedies.append("ask only for the label with --goal smallest")
        return f"the tolerance of {tolerance:g} was not met: {found}; {', or '.join(remedies)}"

    def loss(self, parameters: int, hard: Mapping[int, int], rng: np.random.Generator) -> BandLoss:
        chosen, boost = self._draw(parameters, hard, rng)
        reference, target, below, above = self._band(chosen)
        # A near-tie may flip, but seldom does if the band stops at the tie.
        row = (chosen < len(self.rows))[:, None]
        if self.head != "margin" or self.model.task.binary:
            below = np.where(row & (target >= 0), np.clip(target, _TIE_SHARE * below, below), below)
            above = np.where(row & (target < 0), np.clip(-target, _TIE_SHARE * above, above), above)
        if self.stage.cut:  # a tie can then lie where the output is flat, and the band alone would pass it
            sure, room = self.must_agree[chosen, None], np.maximum(np.abs(target), self.options.tolerance)
            below = np.where((row | sure) & (target >= 0), np.minimum(below, room), below)
            above = np.where((row | sure) & (target < 0), np.minimum(above, room), above)
        points, weights = self.points[chosen], boost * rivals(reference, target.shape)
        return BandLoss(points, self.domain.to_unit(points), reference, weights, target, below, above)

    def _band(self, chosen: Ints) -> tuple[Ints | None, Floats, Floats, Floats]:
        """Returns the reference class, each margin's target, and how far it may go below and above that."""
        scores, values, cut = self.scores[chosen], self.values[chosen], self.stage.cut
        allowed = self.allowed[chosen, None] - self.table_error
        if self.head == "margin":
            low = np.where(values - allowed > -MARGIN_CLIP, values - allowed, -np.inf)
            high = np.where(values + allowed < MARGIN_CLIP, values + allowed, np.inf)
            below, above = scores + cut - low, high - scores - cut
            if not self.model.task.binary:  # past the clip, the order of the best two still decides the label
                ranked = np.sort(scores, axis=1)
                middle = ranked[:, -2:].mean(axis=1, keepdims=True)
                room = np.maximum(np.abs(scores - middle), allowed / 2)
                room[~self.must_agree[chosen]] = np.inf
                below = np.minimum(below, np.where(scores >= middle, room, np.inf))
                above = np.minimum(above, np.where(scores < middle, room, np.inf))
            return None, scores, np.minimum(below, _NO_LIMIT), np.minimum(above, _NO_LIMIT)
        reference = self.float_labels[chosen] if self.head == "softmax" else None
        target = margins_of(scores, reference)
        odds = scores + cut
        if reference is not None:  # each rival's log-odds against all the other classes
            odds = -target + np.log(values.max(axis=1, keepdims=True) / np.maximum(1 - values, 1e-12))
        falls, rises = odds - _logit(values - allowed), _logit(values + allowed) - odds
        below, above = (falls, rises) if reference is None else (rises, falls)
        below = np.where(target > 1, np.minimum(below, target), below)
        above = np.where(target < -1, np.minimum(above, -target), above)
        unbound = _NO_LIMIT * (1 - rivals(reference, target.shape))
        least, most = allowed + unbound, _NO_LIMIT + np.abs(target)
        return reference, target, np.clip(below, least, most), np.clip(above, least, most)


def _logit(p: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(p, 0)) - np.log(np.maximum(1 - p, 0))
