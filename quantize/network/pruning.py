"""Shrinks a network by the neuron or feature that the others can best stand in for."""

import math
from typing import NamedTuple

import numpy as np

from ...common.arrays import Floats, Ints
from ..goals.losses import Loss
from .newton import Network, NewtonFit, damped

_DECAY = 2e-3  # without it, a fit drifts towards huge neurons that cancel, which need many digits
_HARM_NOISE = 0.5  # octaves, so that restarts prune differently
_FRESH_OUTPUT = 0.1  # a neuron drawn afresh starts with this share of the old one's say
_FRESH_FITS, _FRESH_STEPS = 3, 12  # a fit from nothing is further from its end than one after a cut
_REFIT_STEPS = {150: 12, 300: 6, math.inf: 2}  # up to so many parameters: a step's time is their cube
_CUTS_TRIED = {80: 4, 200: 2, math.inf: 1}  # likewise: a small network's refit is quick enough to try several
_HASTY_SHARE = 0.8  # of the weights stay in a hasty step, for sizes that only fill in the Pareto front
_PARAMETERS_PER_CUT = 400  # a larger network takes several cuts at once, to bound the number of refits


class _Cut(NamedTuple):
    """The removal of one input from one layer."""

    harm: float
    """The loss that it adds for each parameter that it removes, before any refit."""
    layer: int
    column: int
    stand_in: Floats
    """Its least-squares estimate from the layer's other inputs and a constant."""


def refit(network: Network, loss: Loss, rng: np.random.Generator, steps: int = 0) -> float:
    """Fits every parameter in place, for fewer steps the more there are, and returns the loss."""
    steps = steps or next(steps for most, steps in _REFIT_STEPS.items() if len(network.theta) <= most)
    network.balance()
    return NewtonFit(network, loss, _DECAY).refit(network.unpinned(), steps, rng)


def prune(network: Network, loss: Loss, rng: np.random.Generator, *, hasty: bool = False) -> Network | None:
    """Returns a smaller network, refitted, or None if every layer is down to one input."""
    size, left = len(network.theta), _HASTY_SHARE * network.weights
    tries = 1 if hasty else next(tries for most, tries in _CUTS_TRIED.items() if size <= most)
    candidates = []
    for cut in _cuts(network, loss, rng)[:tries]:
        candidate, count = _apply(network, cut), 0
        while candidate.weights > left if hasty else count < size // _PARAMETERS_PER_CUT:
            if not (more := _cuts(candidate, loss, rng)):
                break
            candidate, count = _apply(candidate, more[0]), count + 1
        candidates.append((refit(candidate, loss, rng), candidate))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def perturb(network: Network, loss: Loss, rng: np.random.Generator) -> Network:
    """Returns the better of the network and one with a neuron negated or redrawn, as no gradient would."""
    changed = network.copy()
    number = rng.integers(len(network.neurons))
    layer, neuron = changed.layers[number], rng.integers(len(network.neurons[number]))
    if rng.random() < 0.5:
        layer[neuron] *= -1
    else:
        given = network.run(loss.unit_points[:, network.features])[number]
        weights = rng.standard_normal(given.shape[1]) * layer[:, :-1].std()
        layer[neuron] = [*weights, -weights @ given[rng.integers(len(given))]]
        changed.layers[number + 1][:, neuron] *= rng.choice([-_FRESH_OUTPUT, _FRESH_OUTPUT])
    refit(changed, loss, rng)
    return min(network, changed, key=lambda candidate: refit(candidate, loss, rng))


def fresh(features: Ints, hidden: int, scores: int, loss: Loss, rng: np.random.Generator) -> Network:
    """Returns a network over `features`, fitted from nothing, with a layer of `hidden` neurons or none."""
    layers = [np.zeros((scores, len(features) + 1))]
    if hidden:
        unit = loss.unit_points.take(features, axis=1)
        weights = rng.standard_normal((hidden, len(features))) / np.maximum(unit.std(axis=0), 0.1)
        bias = -(weights * unit[rng.integers(len(unit), size=hidden)]).sum(axis=1)  # each bends at a row
        layers = [np.column_stack([weights, bias]), _FRESH_OUTPUT * rng.standard_normal((scores, hidden + 1))]
    network = Network(layers, [np.full(hidden, -1)] if hidden else [], features)
    for _ in range(_FRESH_FITS):
        refit(network, loss, rng, _FRESH_STEPS)
    return network


def _cuts(network: Network, loss: Loss, rng: np.random.Generator) -> list[_Cut]:
    """Returns every possible cut, roughly the most harmless first."""
    fit = NewtonFit(network, loss)
    model = fit.linearise(np.arange(1))
    values = network.run(fit.inputs[model.points])
    importance = (model.slopes[-1] ** 2).sum(axis=1)
    cuts = []
    for number, layer in enumerate(network.layers):
        if layer.shape[1] <= 2:
            continue
        given = np.column_stack([values[number], np.ones(len(importance))])
        precision = np.linalg.inv(damped(given.T @ (given * importance[:, None]), 1e-6))
        stand_ins = np.eye(len(precision)) - precision / np.diag(precision)
        errors = (given - given @ stand_ins)[:, :-1] * (model.slopes[number] @ layer[:, :-1])
        removed = len(layer) + (network.layers[number - 1].shape[1] if number else 0)
        harms = (errors**2).sum(axis=0) / removed * 2 ** rng.normal(0, _HARM_NOISE, errors.shape[1])
        cuts += [_Cut(harm, number, column, stand_ins[:, column]) for column, harm in enumerate(harms)]
    return sorted(cuts, key=lambda cut: cut.harm)


def _apply(network: Network, cut: _Cut) -> Network:
    layers, neurons, features = list(network.layers), list(network.neurons), network.features
    layer = layers[cut.layer]
    layers[cut.layer] = np.delete(layer + np.outer(layer[:, cut.column], cut.stand_in), cut.column, axis=1)
    if cut.layer:
        layers[cut.layer - 1] = np.delete(layers[cut.layer - 1], cut.column, axis=0)
        neurons[cut.layer - 1] = np.delete(neurons[cut.layer - 1], cut.column)
    else:
        features = np.delete(features, cut.column)
    return Network(layers, neurons, features)
