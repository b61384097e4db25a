"""What a graph's outputs cost at each point, and how that would change if some signals did."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Ints
from .coding import label_codes
from .distillation import Points
from .packed import Bytes, Words, number, unpack

Singles = NDArray[np.float32]
Changes = Mapping[int, Words]
"""New values for some signals."""

_TIE_MARGIN = 0.5  # of a vote, from the first class to the last, since a tie goes to the earlier one
_NEGLIGIBLE = 0.02  # of the mean change: leaving such points out saves most of the work and little else


class Picker:
    """Reads single points out of packed words."""

    def __init__(self, points: Ints) -> None:
        self.bytes, self.shifts = points >> 3, (points & 7).astype(np.uint8)

    def __call__(self, words: Words) -> Bytes:
        return words.view(np.uint8).take(self.bytes) >> self.shifts & np.uint8(1)


class VoteLoss:
    """Cross-entropy, with `gain` times each count of votes as a logit, so that a margin is rewarded."""

    def __init__(
        self, scores: int, outputs: Sequence[int], values: Sequence[Words], points: Points, gain: float
    ) -> None:
        width = len(outputs) // scores
        self._counters = [outputs[n * width : (n + 1) * width] for n in range(scores)]
        self._values = {n: values[n] for n in outputs}
        self._targets, self._weights, self._gain = points.targets[-scores:], points.weights, np.float32(gain)
        self._zeros = ((2**width - 1) / 2 + _TIE_MARGIN * np.arange(scores) / scores).astype(np.float32)
        self._logits = np.array([self._logit(score, {}) for score in range(scores)])
        self._powers = np.exp(self._logits).astype(np.float64)  # single precision would cancel to nothing
        self._total = self._powers.sum(axis=0) + (scores == 1)

    def _logit(self, score: int, changes: Changes) -> Singles:
        votes = number([unpack(changes.get(n, self._values[n])) for n in self._counters[score]])
        return (votes - self._zeros[score]) * self._gain

    def _new_logits(self, changes: Changes) -> dict[int, Singles]:
        touched = [score for score, bits in enumerate(self._counters) if not changes.keys().isdisjoint(bits)]
        return {score: self._logit(score, changes) for score in touched}

    def losses(self) -> np.ndarray:
        """Returns the loss at each point, before its weight."""
        return np.maximum(np.log(self._total) - np.einsum("sp,sp->p", self._targets, self._logits), 0)

    def effect(self, changes: Changes) -> tuple[Ints, Singles]:
        """Returns the points whose loss would change, and the weighted changes."""
        total, reward = self._total, np.zeros_like(self._weights)
        for score, logit in self._new_logits(changes).items():
            total = total - self._powers[score] + np.exp(logit)
            reward += self._targets[score] * (logit - self._logits[score])
        effect = (np.log((total / self._total).astype(np.float32)) - reward) * self._weights
        size = np.abs(effect)
        points = np.flatnonzero(size > _NEGLIGIBLE * size.mean())
        return points, effect.take(points)

    def apply(self, changes: Changes) -> None:
        for score, logit in self._new_logits(changes).items():
            power = np.exp(logit)
            self._total = self._total - self._powers[score] + power
            self._logits[score], self._powers[score] = logit, power
        self._values |= {n: changes[n] for n in self._values.keys() & changes}


class ZeroOneLoss:
    """The chance that the label is wrong. It has the `effect` and `apply` of a `VoteLoss`."""

    def __init__(self, outputs: Sequence[int], values: Sequence[Words], points: Points) -> None:
        self._outputs, self._values = outputs, [values[n] for n in outputs]
        self._targets, self._weights = points.targets.ravel(), points.weights
        self._starts = label_codes(len(points.targets)).astype(np.int64) * len(points.weights)
        codes = number([unpack(words) for words in self._values])
        self._chances = self._targets.take(self._starts.take(codes) + np.arange(len(codes)))
        """The chance that each point's label is right."""

    def _new_chances(self, changes: Changes) -> tuple[list[Words], Ints, Singles]:
        """Returns the label's new bits, the points where they differ, and the chance that each is right."""
        changed = [changes.get(n, words) for n, words in zip(self._outputs, self._values, strict=True)]
        differ = np.zeros_like(self._values[0])
        for old, new in zip(self._values, changed, strict=True):
            differ |= old ^ new
        points = np.flatnonzero(unpack(differ).view(bool))
        codes = number(list(map(Picker(points), changed)))
        return changed, points, self._targets.take(self._starts.take(codes) + points)

    def effect(self, changes: Changes) -> tuple[Ints, Singles]:
        _, points, chances = self._new_chances(changes)
        return points, (self._chances.take(points) - chances) * self._weights.take(points)

    def apply(self, changes: Changes) -> None:
        self._values, points, chances = self._new_chances(changes)
        self._chances[points] = chances
