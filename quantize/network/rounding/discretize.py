"""Turns a real-valued network into a fixed-point model, one neuron at a time.

Every choice (the bits of an input, the digits of a weight, the bits that a neuron keeps) minimises
`logic cells + loss / price`. After each neuron, those still real-valued move to make up for its error.
"""

import math

import numpy as np

from ....common.arrays import Floats, Ints
from ....spec.formats import InputFormat
from ....spec.model import FixedModel
from ...goals.losses import Loss
from ...problem import Problem
from ..newton import MAX_ACTIVE, Linearised, Network, NewtonFit, damped
from .assembly import DyadicLayer, assemble, fraction_bits, unit_frame
from .digit_beam import choose_digits

_MAX_INPUT_BITS = 20  # finer than any tolerance that the output table can meet
_SCALES = 12  # tried for a neuron, evenly over an octave; a factor of 2 is free
_SHORT_WEIGHTS = np.array([1, *(1 + sign * 0.5**shift for shift in (2, 3, 4) for sign in (1, -1))])
_SMALL, _BATCHES = 150, 3  # up to so many parameters, linearise for every neuron; past that, so often a layer
_LOG_DAMPING = (-3.7, -2.2)  # drawn for each attempt: it limits how far weights move to stand in for others
_JOINT_DAMPING = 5  # with several scores two layers move at once; the quadratic model misses their product
_INPUT_NOISE, _ORDER_NOISE, _STEP_NOISE = 0.7, 0.8, 0.3  # octaves, so that attempts differ
# Logic cells, about as the cost model charges:
_INPUT_BIT, _INPUT_BIT_PER_NEURON = 1.5, 0.9  # its register, and a bit of an adder in most neurons
_HIDDEN_BIT = 1.3  # for each weight that reads it
_DIGIT, _OUTPUT_DIGIT = 2, 3  # an adder's, beyond the width of what it weighs
_BIAS, _BIAS_BIT = 2, 0.7  # a constant adder's; carry-ins take some of its bits for nothing


class Rounding:
    """One random rounding of a network. `price` is the loss that one logic cell is worth."""

    def __init__(
        self, network: Network, loss: Loss, problem: Problem, price: float, rng: np.random.Generator
    ) -> None:
        network = network.copy()
        network.balance()
        if problem.stage.absorbs_gain:
            network.gain = 2 ** rng.random()
            network.layers[-1] /= network.gain
        self.network, self.problem, self.price, self.rng = network, problem, price, rng
        joint = _JOINT_DAMPING if len(network.layers[-1]) > 1 else 1
        self.damping = 10 ** rng.uniform(*_LOG_DAMPING) * joint
        self.open = np.ones(len(network.theta), dtype=bool)
        self.places = network.views(np.arange(len(network.theta)))
        self.settled = [np.zeros(len(layer), dtype=bool) for layer in network.layers]

        domain, used = problem.domain, network.features
        self.fit = NewtonFit(network, loss)
        self.inputs = self._choose_inputs()
        fracs, origin = unit_frame(domain, self.inputs)
        codes = [self.inputs[index].encode(loss.points[:, index])[0] for index in used]
        self.fit.inputs = np.ldexp(np.array(codes, dtype=np.float64).T, -fracs[used])
        network.layers[0][:, -1] += network.layers[0][:, :-1] @ origin[used]

        # For what goes into each layer: its fraction bits, and the largest magnitude that it can have.
        self.fracs = [fracs[used], *(np.zeros(len(layer), dtype=np.int64) for layer in network.layers[:-1])]
        reach = np.array([max(-field.range.low, field.range.high) for field in self.inputs])
        self.reach = [np.ldexp(reach, -fracs)[used], *(np.ones(len(layer)) for layer in network.layers[:-1])]

    def run(self) -> FixedModel:
        network, problem = self.network, self.problem
        for number in range(len(network.layers)):
            if number + 1 == len(network.layers) and self.fit.loss.reference is not None:
                # Only differences between scores matter, so each column can have a zero for nothing.
                last = network.layers[-1]
                last -= np.sort(last, axis=0)[len(last) // 2]
            queue = self._order(number)
            batch = 1 if len(network.theta) <= _SMALL else math.ceil(len(queue) / _BATCHES)
            batch = min(batch, max(1, MAX_ACTIVE // 2 // network.layers[number].shape[1]))
            while queue:
                self._linearise(number, queue)
                for neuron in queue[:batch]:
                    if number < len(network.neurons):
                        self._round_hidden(number, neuron)
                    else:
                        self._round_weights(number, neuron, np.ones(1), np.zeros(1))
                        self._round_bias(number, neuron, 0.0)
                    self.settled[number][neuron] = True
                del queue[:batch]

        weights = [layer[:, :-1] for layer in network.layers]
        weights[0] = np.zeros((len(weights[0]), len(self.inputs)))
        weights[0][:, network.features] = network.layers[0][:, :-1]
        layers = [
            DyadicLayer(weight, layer[:, -1], fracs)
            for weight, layer, fracs in zip(weights, network.layers, [*self.fracs[1:], None], strict=True)
        ]
        fracs, _ = unit_frame(problem.domain, self.inputs)
        return assemble(self.inputs, fracs, layers, problem.model.classes, problem.stage, network.gain)

    def _choose_inputs(self) -> list[InputFormat]:
        domain, network, first = self.problem.domain, self.network, self.network.layers[0]
        model = self.fit.linearise(np.arange(1))
        stiffness = (model.slopes[0] @ first[:, :-1]) ** 2
        noise = 2 ** self.rng.normal(0, _INPUT_NOISE, len(network.features))
        cells_per_bit = (_INPUT_BIT + _INPUT_BIT_PER_NEURON * len(first)) * noise
        inputs = [InputFormat(name, 0, False, 0.0, 0) for name in domain.features]
        for column, index in enumerate(network.features):
            values = self.fit.loss.points[model.points, index]
            guess = 1 + round(self._ideal_frac(stiffness[:, column].sum(), cells_per_bit[column]))
            guess = min(max(guess, 2), _MAX_INPUT_BITS)
            options = []
            # The real rounding errors decide, since whole numbers have none once the step is 1.
            for field in dict.fromkeys(domain.field(index, bits) for bits in range(guess - 1, guess + 2)):
                error = np.ldexp(field.decode(field.encode(values)[0]) - values, -domain.exponents[index])
                loss = stiffness[:, column] @ error**2 / 2
                options.append((field.bits * cells_per_bit[column] + loss / self.price, field))
            inputs[index] = min(options, key=lambda option: option[0])[1]
        return inputs

    def _ideal_frac(self, stiffness: float, cells_per_bit: float) -> float:
        """Returns where one more bit costs the loss it saves. Rounding adds `stiffness * step**2 / 24`."""
        return math.log2(max(stiffness * math.log(4) / (24 * self.price * cells_per_bit), 1e-12)) / 2

    def _order(self, number: int) -> list[int]:
        """Returns a layer's neurons, roughly the weightiest first, while most can still make up for it."""
        layer = self.network.layers[number]
        size = np.linalg.norm(layer[:, :-1], axis=1)
        if number + 1 < len(self.network.layers):
            size *= np.linalg.norm(self.network.layers[number + 1][:, :-1], axis=0)
        return np.argsort(-size * 2 ** self.rng.normal(0, _ORDER_NOISE, len(size))).tolist()

    def _linearise(self, number: int, queue: list[int]) -> None:
        """Refits the open parameters nearest in the queue, and finds how they can replace each other."""
        ahead = np.concatenate([self.places[number][queue], *self.places[number + 1 :]], axis=None)
        ahead = ahead[(self.open & self.network.unpinned(self.settled))[ahead]]
        self.active = ahead[: max(MAX_ACTIVE, self.network.layers[number].shape[1])]
        self.model: Linearised = self.fit.linearise(self.active)
        before = self.fit.value()
        gain = before - self.fit.descend(self.active, self.model, self.damping, before)
        if gain > self.price * len(self.active):  # a step that large has left the quadratic model behind
            self.model = self.fit.linearise(self.active)
            self.fit.descend(self.active, self.model, self.damping, self.fit.value())
        self.covariance = self.price * np.linalg.inv(damped(self.model.hessian, self.damping))

    def _round_hidden(self, number: int, neuron: int) -> None:
        """Fixes a hidden neuron's weights and scale, then the bits that it keeps, then its bias."""
        outgoing = self.network.layers[number + 1][:, neuron]
        lone = number + 1 == len(self.network.neurons) and len(outgoing) == 1
        if lone and outgoing[0]:  # with one score, the scale makes the outgoing weight one digit, or two
            scales = abs(outgoing[0]) / _SHORT_WEIGHTS
            cells = (_SHORT_WEIGHTS != 1) * (self._widths(number).max() + _OUTPUT_DIGIT)
        else:
            scales = 2 ** (np.arange(_SCALES) / _SCALES) * 2 ** (self.rng.random() / _SCALES)
            cells = np.zeros(_SCALES)
        scale, finest = self._round_weights(number, neuron, scales, cells), self._finest(number, neuron)

        stiffness = (self.model.slopes[number][:, neuron] ** 2).sum() / scale**2
        ideal = self._ideal_frac(stiffness, _HIDDEN_BIT * len(outgoing)) + self.rng.normal(0, _STEP_NOISE)
        frac = self.fracs[number + 1][neuron] = min(round(ideal), finest)
        self.network.steps[number][neuron] = 0.5**frac
        most = self._round_bias(number, neuron, (0.5**frac - 0.5**finest) / 2)
        self.reach[number + 1][neuron] = max(most, 0)
        if lone:
            outgoing[:] = np.rint(outgoing * 16) / 16  # it is a short weight, but for floating-point error
            self.open[self.places[-1][0, neuron]] = False

    def _round_weights(self, number: int, neuron: int, scales: Floats, scale_cells: Floats) -> float:
        """Fixes a neuron's open weights at signed digits, and returns which of `scales` it took."""
        places = self.places[number][neuron, :-1]
        cells, places = self._widths(number)[self.open[places]] + _DIGIT, places[self.open[places]]
        if not len(places):
            return 1.0
        covariance = self.covariance[np.ix_(self._inside(places), self._inside(places))]
        weights, scale = choose_digits(self.network.theta[places], covariance, cells, scales, scale_cells)
        if number < len(self.network.neurons):
            self._rescale(number, neuron, scale)
        self._fix(places, weights)
        return scale

    def _round_bias(self, number: int, neuron: int, half_step: float) -> float:
        """Fixes a bias, with `half_step` added to round the result, and returns the largest sum."""
        row, place = self.network.layers[number][neuron], self.places[number][neuron, -1:]
        reach, finest = np.abs(row[:-1]) @ self.reach[number], self._finest(number, neuron)
        wanted, variance = row[-1] + half_step, self.covariance.diagonal()[self._inside(place)]
        # A constant adder spans from the bias's lowest set bit to the top of the sum; 0 needs none.
        top = math.frexp(max(reach, abs(wanted)))[1]
        fracs = np.arange(-top, max(finest, -top) + 4)
        values = np.ldexp(np.rint(np.ldexp(wanted, fracs)), -fracs)
        cells = np.where(values == 0, 0, _BIAS_BIT * (top + fracs) + _BIAS) + np.maximum(fracs - finest, 0)
        bias = float(values[np.argmin(cells + (values - wanted) ** 2 / (2 * variance))])
        self._fix(place, np.array([bias - half_step]))
        row[-1] = bias
        return reach + bias

    def _widths(self, number: int) -> Floats:
        """Returns the bits of each value that goes into a layer. Only inputs have a sign."""
        return np.log2(np.maximum(self.reach[number] * 2.0 ** self.fracs[number], 1)) + (number == 0)

    def _finest(self, number: int, neuron: int) -> int:
        """Returns the fraction bits of a neuron's exact sum."""
        weights, fracs = self.network.layers[number][neuron, :-1], self.fracs[number]
        return int((fraction_bits(weights) + fracs).max() if weights.any() else fracs.max())

    def _inside(self, places: Ints) -> Ints:
        order = np.argsort(self.active)
        return order[np.searchsorted(self.active, places, sorter=order)]

    def _rescale(self, number: int, neuron: int, scale: float) -> None:
        """Scales a neuron, and its outgoing weights inversely: ReLU passes a positive factor through."""
        factors = np.ones(len(self.network.theta))
        factors[self.places[number][neuron]] = scale
        factors[self.places[number + 1][:, neuron]] = 1 / scale
        self.network.theta *= factors
        self.covariance *= np.outer(factors[self.active], factors[self.active])

    def _fix(self, places: Ints, values: Floats) -> None:
        """Sets parameters for good, and moves the open ones to their best values given that."""
        theta, inside = self.network.theta, self._inside(places)
        self.open[places] = False
        rest = np.flatnonzero(self.open[self.active])
        block, across = self.covariance[np.ix_(inside, inside)], self.covariance[np.ix_(inside, rest)]
        pull = np.linalg.solve(block, across)
        theta[self.active[rest]] += (values - theta[places]) @ pull
        theta[places] = values
        self.covariance = self.covariance[np.ix_(rest, rest)] - across.T @ pull
        self.active = self.active[rest]
