"""The real-valued network that a search reshapes, and its second-order fit to a loss."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...common.arrays import Bools, Floats, Ints
from ..goals.losses import Loss, margins_of

MAX_ACTIVE = 900
"""The most parameters that are fitted at once; the cost grows with its cube."""
_MARGINS_PER_PARAMETER, _MARGINS = 25, (1000, 8 * MAX_ACTIVE)  # sampled for a Hessian, which may be rough
_STEP_LENGTHS = (1.0, 2.0, 0.3)  # Newton's own; then a longer one if that helped, or else a shorter
_FIRST_DAMPING, _LEAST_DAMPING = 1e-3, 1e-5  # as shares of the Hessian's diagonal
_EASE, _STIFFEN = 4, 20  # the damping, after a step that helped and one that did not
_CONVERGED = 3e-3  # a step that gains less than this share of the loss would be lost in rounding


class Network:
    """Dense layers over unit coordinates with a ReLU between them. Each bias is its layer's last column."""

    def __init__(self, layers: Sequence[Floats], neurons: Sequence[Ints], features: Ints) -> None:
        self.theta = np.concatenate([layer.ravel() for layer in layers])
        self._shapes = [layer.shape for layer in layers]
        self.layers = self.views(self.theta)
        self.neurons = list(neurons)
        """For each hidden layer, where its neurons were in the float model."""
        self.features = features
        """The features that the first layer weighs."""
        self.gain = 1.0
        """The scores are this multiple of the last layer's sums."""
        self.steps = [np.zeros(len(layer)) for layer in layers[:-1]]
        """What each hidden neuron is rounded down to a multiple of; 0 for not at all."""

    def views(self, flat: np.ndarray) -> list[np.ndarray]:
        """Returns an array with an entry for each parameter, split and shaped as the layers."""
        ends = np.cumsum([rows * columns for rows, columns in self._shapes])
        return list(map(np.reshape, np.split(flat, ends[:-1]), self._shapes))

    @property
    def weights(self) -> int:
        return sum(layer.size - len(layer) for layer in self.layers)

    def copy(self) -> "Network":
        return Network(self.layers, self.neurons, self.features)

    def balance(self) -> None:
        """Gives every hidden neuron incoming weights of length 1, which leaves the scores as they are."""
        for layer, following in pairwise(self.layers):
            lengths = np.linalg.norm(layer, axis=1)
            lengths[lengths == 0] = 1
            layer /= lengths[:, None]
            following[:, :-1] *= lengths

    def run(self, inputs: Floats) -> list[Floats]:
        """Returns what goes into each layer, then the scores. `inputs` has a column for each feature."""
        values = [inputs]
        for layer, steps in zip(self.layers, self.steps, strict=False):
            hidden = layer[:, :-1] @ values[-1].T
            hidden += layer[:, -1:]
            np.maximum(hidden, 0, out=hidden)
            if (coarse := np.flatnonzero(steps)).size:
                hidden[coarse] = np.floor(hidden[coarse] / steps[coarse, None]) * steps[coarse, None]
            values.append(hidden.T)
        last = self.gain * self.layers[-1]
        return [*values, values[-1] @ last[:, :-1].T + last[:, -1]]

    def back(self, values: Sequence[Floats], by_score: Floats) -> list[Floats]:
        """Returns the derivatives by each layer's sums, given those by the scores."""
        slopes = [self.gain * by_score]
        for layer, hidden in zip(self.layers[:0:-1], values[-2:0:-1], strict=True):
            slopes.append((slopes[-1] @ layer[:, :-1]) * (hidden > 0))
        return slopes[::-1]

    def unpinned(self, settled: Sequence[Bools] | None = None) -> Bools:
        """Returns a mask of all but each unsettled neuron's extreme outgoing weights, which pin its scale."""
        free = np.ones(len(self.theta), dtype=bool)
        for number, (layer, mask) in enumerate(zip(self.layers[1:], self.views(free)[1:], strict=True)):
            columns = np.arange(layer.shape[1] - 1)
            if settled is not None:
                columns = columns[~settled[number]]
            # Two, since a softmax could move all of a neuron's weights alike around a single pin.
            mask[layer[:, columns].argmax(axis=0), columns] = False
            mask[layer[:, columns].argmin(axis=0), columns] = False
        return free


class Linearised(NamedTuple):
    """A loss's quadratic model, over a sample of its margins."""

    gradient: Floats
    hessian: Floats
    points: Ints
    """The point of each of those margins."""
    slopes: list[Floats]
    """Each margin's derivatives by each layer's sums, times the root of the loss's second derivative."""


class NewtonFit:
    """A network, a loss, and the network's inputs at the loss's points."""

    def __init__(self, network: Network, loss: Loss, decay: float = 0.0) -> None:
        """`decay` penalises the square of each neuron's incoming weights times its outgoing ones."""
        self.network, self.loss, self.inputs = network, loss, loss.unit_points[:, network.features]
        self._decay = np.zeros(len(network.theta))
        for decays, following in zip(network.views(self._decay), network.layers[1:], strict=False):
            decays[:] = decay * (following[:, :-1] ** 2).sum(axis=0)[:, None]

    def value(self) -> float:
        margins = margins_of(self.network.run(self.inputs)[-1], self.loss.reference)
        return self.loss.value(margins) + float(self._decay @ self.network.theta**2)

    def linearise(self, active: Ints) -> Linearised:
        """Returns the gradient and the Gauss-Newton Hessian over the parameters at `active`."""
        network, reference = self.network, self.loss.reference
        values = network.run(self.inputs)
        first, second = self.loss.slopes(margins_of(values[-1], reference))
        gradient = [
            np.column_stack([slope.T @ given, slope.sum(axis=0)]).ravel()
            for slope, given in zip(network.back(values, _by_score(first, reference)), values, strict=False)
        ]
        chosen, curvatures = _sample(second.ravel(), np.clip(_MARGINS_PER_PARAMETER * len(active), *_MARGINS))
        points, columns = np.divmod(chosen, second.shape[1])
        unit = np.zeros((len(points), second.shape[1]))
        unit[np.arange(len(points)), columns] = np.sqrt(curvatures)
        values = [value[points] for value in values]
        slopes = network.back(values, _by_score(unit, None if reference is None else reference[points]))

        jacobian = np.empty((len(active), len(points)), dtype=np.float32)
        start = 0
        for layer, slope, given in zip(network.layers, slopes, values, strict=False):
            inside = (start <= active) & (active < start + layer.size)
            neurons, sources = np.divmod(active[inside] - start, layer.shape[1])
            padded = np.vstack([given.T, np.ones(len(points))]).astype(np.float32, order="C")
            jacobian[inside] = slope.T.astype(np.float32, order="C")[neurons] * padded[sources]
            start += layer.size
        hessian = (jacobian @ jacobian.T).astype(np.float64)
        hessian[np.diag_indices(len(active))] += 2 * self._decay[active]
        total = np.concatenate(gradient) + 2 * self._decay * network.theta
        return Linearised(total[active], hessian, points, slopes)

    def descend(self, active: Ints, model: Linearised, damping: float, before: float) -> float:
        """Takes a damped Newton step of whichever length lowers the loss `before`. Returns the new loss."""
        theta = self.network.theta
        start, best, best_length = theta[active], before, 0.0
        step = np.linalg.solve(damped(model.hessian, damping), -model.gradient)
        for length in _STEP_LENGTHS:
            if length != 1.0 and (length > 1) != (best_length > 0):
                continue
            theta[active] = start + length * step
            if (value := self.value()) < best:
                best, best_length = value, length
        theta[active] = start + best_length * step
        return best

    def refit(self, free: Bools, steps: int, rng: np.random.Generator) -> float:
        """Runs Levenberg-Marquardt on the `free` parameters, or a random share, and returns the loss."""
        damping, value = _FIRST_DAMPING, self.value()
        for _ in range(steps):
            active = np.flatnonzero(free)
            if len(active) > MAX_ACTIVE:
                active = np.sort(rng.choice(active, MAX_ACTIVE, replace=False))
            before, value = value, self.descend(active, self.linearise(active), damping, value)
            if value < before and before - value < _CONVERGED * value:
                break
            damping = max(damping / _EASE, _LEAST_DAMPING) if value < before else damping * _STIFFEN
        return value


def damped(hessian: Floats, damping: float) -> Floats:
    """Returns the Hessian made positive definite, even where a parameter has no effect."""
    diagonal = np.diag(hessian)
    return hessian + np.diag(damping * diagonal + 1e-9 * diagonal.mean() + 1e-12)


def _sample(weights: Floats, count: int) -> tuple[Ints, Floats]:
    """Returns about `count` indices, mostly of heavy entries, and weights that make them stand for all."""
    least = weights.sum() / count
    for _ in range(3):
        heavy = weights >= least
        least = max(weights[~heavy].sum() / max(count - heavy.sum(), 1), 1e-9 * least)
    passed = np.floor(np.cumsum(np.minimum(weights / least, 1)) + 0.5)
    chosen = np.flatnonzero(np.diff(passed, prepend=0))
    return chosen, np.maximum(weights[chosen], least)


def _by_score(by_margin: Floats, reference: Ints | None) -> Floats:
    if reference is None:
        return by_margin
    by_score = -by_margin
    by_score[np.arange(len(by_score)), reference] += by_margin.sum(axis=1)
    return by_score
