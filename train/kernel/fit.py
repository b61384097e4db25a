"""The RBF kernel SVM: one SMO problem for each score, over support vectors that all scores share."""

import numpy as np

from ...common.arrays import Floats, Ints
from ...common.errors import InputError
from ...common.limits import check_weights
from ...common.notices import note, warning
from ...common.progress import Progress
from ..fitting import Fit, Problem
from ..history import Entry, History, Standing
from ..model import DenseLayer, RbfLayer
from ..network.backprop import Hinge, as_targets
from ..options import Shape, TrainOptions
from .smo import Smo
from .support_vectors import choose_columns, refit

SMO_ROWS = 4096  # their kernel matrix takes 128 MB
_REFIT_CELLS = 1 << 22  # rows times support vectors, 32 MB
_STEPS_AN_EPOCH = 1 / 32  # for each row; it only sets how often the history gets an entry
_MAX_EPOCHS = 640  # 20 steps for each row; a problem that needs more is too weakly regularised
_C = 10  # bounds the support vectors' weights; the circuit's exponential table grows with them


def rbf_defaults(options: TrainOptions, shape: Shape) -> TrainOptions:
    if options.regularization == 0:
        raise InputError("--model rbf needs --regularization above 0")
    budget = min(16 * shape.classes, 64)  # the serial core's cycles and memory grow with it
    return TrainOptions(
        regularization=1 / (_C * shape.rows), gamma=2 / shape.features, support_vectors=budget
    )


def fit_rbf(problem: Problem, options: TrainOptions, progress: Progress) -> Fit:
    """Solve the SVM; if that takes more support vectors than the budget, keep the best and refit them."""
    train, validation, scores, rng = problem.train, problem.validation, problem.scores, problem.rng
    gamma, regularization, budget = options.gamma, options.regularization, options.support_vectors
    assert gamma and regularization and budget
    check_weights(min(budget, len(train.x)) * (train.x.shape[1] + scores))
    used = _sample(train.labels, SMO_ROWS, rng)
    seen, watched = train.take(used), validation.take(_sample(validation.labels, SMO_ROWS // 2, rng))
    x, labels = seen.x, seen.labels
    kernel, held_kernel = _kernel(x, x, gamma), _kernel(watched.x, x, gamma)
    worth = np.ones(len(train.x)) if train.weights is None else train.weights

    def entry(weights: Floats, bias: Floats, sums: Floats) -> Entry:
        """On the rows that SMO sees, whose scores without the bias are `sums`, and some validation rows."""
        held_scores = held_kernel @ weights.T + bias
        held = Standing.of(held_scores, watched.labels, Hinge, watched.weights) if len(watched.x) else None
        trained = Standing.of(sums + bias, labels, Hinge, seen.weights)
        return Entry(trained.loss + regularization / 2 * float((weights.T * sums).sum()), trained, held)

    log = []
    bound = 1 / (regularization * len(train.x))
    solvers = [Smo(kernel, signs, bound * worth[used]) for signs in 2 * as_targets(labels, scores).T - 1]
    for epoch in range(_MAX_EPOCHS + 1):
        weights, bias = np.array([s.coefficients for s in solvers]), np.array([s.bias for s in solvers])
        sums = np.column_stack([solver.sums for solver in solvers])
        log.append(entry(weights, bias, sums))
        if epoch == _MAX_EPOCHS or all(solver.converged for solver in solvers):
            break
        progress("Training", epoch, 0)
        for solver in solvers:
            solver.run(max(round(len(x) * _STEPS_AN_EPOCH), 8))

    notices = []
    if not all(solver.converged for solver in solvers):
        text = "SMO stopped before it had converged; more --regularization makes the problem easier."
        notices.append(warning("not-converged", text))
    support = np.flatnonzero(weights.any(axis=0))
    if len(support) > budget or len(used) < len(train.x):
        if len(support) > budget:
            text = (
                f"The SVM has {len(support)} support vectors; at most {budget} were kept, and refitted. "
                "--support-vectors sets that budget."
            )
            notices.append(note("support-vectors", text))
            support = np.sort(support[choose_columns(kernel[:, support], sums, budget)])
        rows = _sample(train.labels, _REFIT_CELLS // len(support), rng)
        signs = 2 * as_targets(train.labels[rows], scores) - 1
        gram = kernel[np.ix_(support, support)]
        weights = np.zeros_like(weights)
        weights[:, support], bias = refit(
            _kernel(train.x[rows], x[support], gamma),
            gram,
            signs,
            regularization,
            largest=2 * bound,
            weights=worth[rows],
        )
        log.append(entry(weights, bias, kernel @ weights.T))
    progress("Training", 1, 1)
    centres = RbfLayer(problem.raw[used[support]], gamma * problem.scaling.gain**2)
    layers = centres, DenseLayer(weights[:, support], bias)
    return Fit(layers, "margin", History.of(log, len(log) - 1), used[support].tolist(), tuple(notices))


def _kernel(rows: Floats, centres: Floats, gamma: float) -> Floats:
    layer = RbfLayer(centres, np.full(centres.shape[1], gamma))
    values = np.empty((len(rows), len(centres)))
    for start in range(0, len(rows), 256):  # in pieces, to keep the temporaries small
        values[start : start + 256] = layer.apply(rows[start : start + 256])
    return values


def _sample(labels: Ints, limit: int, rng: np.random.Generator) -> Ints:
    """All the rows, or about `limit` of them with each class in proportion; a rare class keeps a few more."""
    if len(labels) <= limit:
        return np.arange(len(labels))
    shuffled = rng.permutation(len(labels))
    classes, counts = np.unique(labels, return_counts=True)
    quotas = np.maximum(counts * limit // len(labels), limit // (16 * len(classes)) + 1)
    in_order = labels[shuffled]
    return np.sort(
        np.concatenate([shuffled[in_order == c][:n] for c, n in zip(classes, quotas, strict=True)])
    )
