"""Chooses a front end's features on the validation rows, against their cost in cells.

A small network learns from all that a layout offers. It then loses the feature that the others best replace,
again and again, and is retrained and judged at each of `_COUNTS`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ..common.arrays import Floats, Ints
from ..common.errors import InputError
from ..common.progress import Progress
from ..spec.front.base import FrontEnd
from ..spec.front.image import EXTREMES, ImageFront
from ..spec.front.signal import SignalFront
from ..train.fitting import ScaledRows
from ..train.network.backprop import Perceptron
from ..train.network.descent import Adam
from ..train.scaling import Scaling
from ..train.task import Task

HIDDEN = 16
"""Neurons in the network that chooses, and by default in the one that is trained on its choice."""
_COUNTS = (80, 64, 48, 32, 24, 16, 12, 8, 6, 4, 3, 2)  # with 80, a serial core still answers in 2000 clocks
_FEATURE_CELLS = 6  # what one more input adds to a small classifier
_CELL_PRICE = 2e-5  # in error rate: a point of accuracy is worth 500 cells
_TRAINING_SHARE = 0.5  # of its error counts: a few validation files can favour too few features by luck
_STEPS = (2500, 600)  # to train the network at first, and to recover after each round of losses
_BATCH, _RATE, _PENALTY = 128, 0.01, 5e-4
_MOST_ROWS = 12_000  # of each part: more do not change the order of the features
_RIDGE = 1e-3  # so that two features that are all but equal do not replace each other with huge weights


class Layout(NamedTuple):
    """A front end with every feature that it could have, and their values in each row."""

    front: FrontEnd
    values: np.ndarray


class _Option(NamedTuple):
    price: float
    layout: int
    features: list[int]


def choose_features(
    layouts: Sequence[Layout], labels: Ints, weights: Floats, held: Ints, seed: int, progress: Progress
) -> tuple[int, list[int]]:
    """A layout and some of its features, by index. `held` are the validation rows; none is a test row."""
    rng = np.random.default_rng([seed, 8])
    fitted = np.setdiff1d(np.arange(len(labels)), held)
    parts = [rng.permutation(rows)[:_MOST_ROWS] for rows in (fitted, held if len(held) else fitted)]
    jobs = (
        delayed(_options)(
            number, front, [(values[rows], labels[rows], weights[rows]) for rows in parts], seed
        )
        for number, (front, values) in enumerate(layouts)
    )
    options: list[_Option] = []
    for done, found in enumerate(Parallel(n_jobs=-1 if layouts[1:] else 1, return_as="generator")(jobs), 1):
        options += found
        progress("Choosing the features", done, len(layouts))
    if not options:
        raise InputError("the files are all alike to the front end: none of its features varies")
    return min(options)[1:]


def _options(
    number: int, front: FrontEnd, parts: Sequence[tuple[np.ndarray, Ints, Floats]], seed: int
) -> list[_Option]:
    scaling = Scaling.fit(parts[0][0].astype(np.float64))
    varying = np.flatnonzero(scaling.gain)
    train, held = (
        ScaledRows.of(scaling.apply(x)[:, varying], labels, weights) for x, labels, weights in parts
    )
    options = []
    with threadpool_limits(1):  # the order of a threaded sum could change the result
        for kept, error in (
            _eliminate(train, held, np.random.default_rng([seed, 8, number])) if len(varying) else ()
        ):
            features = varying[kept].tolist()
            cells = shared_cells(front.keeping(features)) + _FEATURE_CELLS * len(features)
            options.append(_Option(error + _CELL_PRICE * cells, number, features))
    return options


def _eliminate(train: ScaledRows, held: ScaledRows, rng: np.random.Generator) -> Iterator[tuple[Ints, float]]:
    """Ever fewer columns, each time with their error, which is mostly that on `held`."""
    task = Task(int(max(train.labels.max(), held.labels.max())) + 1)
    kept = np.arange(train.x.shape[1])
    network = Perceptron([len(kept), HIDDEN, task.scores])
    network.initialise("he", rng.standard_normal)
    _descend(network, task, train, _STEPS[0], rng)
    # Past the most that may be kept, halve the features between retrainings.
    halves = [len(kept) >> n for n in range(1, len(kept).bit_length()) if len(kept) >> n > _COUNTS[0]]
    for count in [len(kept), *halves, *(count for count in _COUNTS if count < len(kept))]:
        if count < len(kept):
            network, left = _without_weakest(network, train.x[:, kept], count)
            kept = kept[left]
            _descend(network, task, train._replace(x=train.x[:, kept]), _STEPS[1], rng)
        if count <= _COUNTS[0]:
            errors = [_expected_error(network.scores(rows.x[:, kept]), task, rows) for rows in (held, train)]
            yield kept, errors[0] + _TRAINING_SHARE * errors[1]


def _expected_error(scores: Floats, task: Task, rows: ScaledRows) -> float:
    """Returns the mean probability given to wrong classes, which is steadier than a count of errors."""
    missed = task.loss.expected_errors(scores, task.targets(rows.labels))
    return float(np.average(missed, weights=rows.weights))


def _descend(
    network: Perceptron, task: Task, train: ScaledRows, steps: int, rng: np.random.Generator
) -> None:
    adam, targets = Adam(len(network.parameters)), task.targets(train.labels)
    for step, rows in enumerate(rng.integers(len(targets), size=(steps, _BATCH))):
        weights = None if train.weights is None else train.weights[rows]
        gradient = network.gradient(train.x[rows], targets[rows], task.loss, _PENALTY, weights)
        network.parameters -= adam.step(gradient, _RATE, step / steps)


def _without_weakest(network: Perceptron, x: Floats, count: int) -> tuple[Perceptron, Ints]:
    """Each lost feature's weights pass to those that predict it, and the scores lose only the remainder."""
    first, last = network.weights[0].copy(), network.weights[1]
    awake = (x @ first.T + network.biases[0] > 0).astype(np.float64)
    sway = awake.T @ awake / len(x) * (last.T @ last)
    precision = np.linalg.inv(x.T @ x / len(x) + _RIDGE * np.eye(x.shape[1]))
    left = np.arange(x.shape[1])
    while len(left) > count:
        gone = left[np.argmin((first * (sway @ first)).sum(axis=0)[left] / precision[left, left])]
        share = precision[gone] / precision[gone, gone]
        first -= np.outer(first[:, gone], share)
        precision -= np.outer(precision[:, gone], share)
        left = left[left != gone]
    smaller = Perceptron([count, *network.sizes[1:]])
    for target, source in zip(
        (*smaller.weights, *smaller.biases), (first[:, left], last, *network.biases), strict=True
    ):
        target[:] = source
    return smaller, left


def shared_cells(front: FrontEnd) -> int:
    """Returns a rough price for the parts that features share, by which one choice of them beats another."""
    if isinstance(front, SignalFront):
        return 200 + 12 * len({one.channel for one in front.features})
    assert isinstance(front, ImageFront)
    bands = {one.band for one in front.features}
    cells = 250 + 80 * len(bands - {*EXTREMES}) + 30 * len(bands & {*EXTREMES}) + 30 * front.levels
    return cells + 50 * (front.zones != (1, 1))
