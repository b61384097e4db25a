"""Holding a kernel SVM to a budget: choosing its centres and refitting their weights."""

import numpy as np

from ...common.arrays import Floats, Ints

# Added to the kernel's diagonal. Without one, close centres get huge weights that cancel and need wide words.
_RIDGES = (0.003, 0.03, 0.3)
_SMOOTHING = (2.0, 0.5, 0.1)  # widths of the hinge's rounded corner; each solution starts the next
_NEWTON_STEPS = 30  # a bound only: the cost is piecewise quadratic, so a few steps reach its minimum
_NEIGHBOURS = 3  # with two, either row follows from the other; more are no more accurate


def neighbourhoods(rows: Floats, labels: Ints, support: Ints) -> list[Ints]:
    """Returns the nearest distinct rows of each support vector's class, itself among them."""
    distinct = np.unique(np.column_stack([rows, labels]), axis=0, return_index=True)[1]
    groups = []
    for row in support:
        own = distinct[labels[distinct] == labels[row]]
        own = own if len(own) >= _NEIGHBOURS else distinct
        distances = ((rows[own] - rows[row]) ** 2).sum(axis=1)
        groups.append(own[np.argsort(distances, kind="stable")[:_NEIGHBOURS]])
    return groups


def choose_columns(columns: Floats, targets: Floats, count: int) -> Ints:
    """Returns up to `count` columns that, with a constant, best explain `targets`, chosen greedily."""
    basis = np.full((len(columns), 1), len(columns) ** -0.5)
    # Both are kept for the part of each column that the basis does not already span.
    norms = np.einsum("rc,rc->c", columns, columns) + _RIDGES[-1]
    overlaps = columns.T @ targets
    chosen: list[int] = []
    for _ in range(min(count, columns.shape[1])):
        newest = basis[:, -1]
        shared = newest @ columns
        norms -= shared**2
        overlaps -= np.outer(shared, newest @ targets)
        gains = (overlaps**2).sum(axis=1) / norms
        gains[chosen] = -1
        best = int(gains.argmax())
        fresh = columns[:, best] - basis @ (columns[:, best] @ basis)
        if chosen and np.linalg.norm(fresh) < 1e-6:  # nothing is left to explain
            break
        chosen.append(best)
        basis = np.column_stack([basis, fresh / max(float(np.linalg.norm(fresh)), 1e-6)])
    return np.array(chosen, dtype=np.int64)


def refit(
    columns: Floats, gram: Floats, signs: Floats, regularization: float, *, largest: float, weights: Floats
) -> tuple[Floats, Floats]:
    """Returns the weights (scores, centres) and biases that minimise the SVM's cost on only these centres.

    `columns` is the kernel between rows and centres, and `gram` that among the centres; `weights` are the
    rows'. Each score takes the least ridge that keeps its solution within `largest`, or else the greatest.
    """
    design = np.column_stack([columns, np.ones(len(columns))])
    penalty = np.diag(np.full(design.shape[1], 1e-9))  # keeps Newton's system solvable for the bias
    solutions = np.zeros((signs.shape[1], design.shape[1]))
    for solution, column in zip(solutions, signs.T, strict=True):
        for ridge in _RIDGES:
            penalty[:-1, :-1] = regularization * len(design) * (gram + ridge * np.eye(len(gram)))
            for width in _SMOOTHING:
                _newton(solution, design, column, weights, penalty, width)
            if np.abs(solution[:-1]).max() <= largest:
                break
    return solutions[:, :-1], solutions[:, -1]


def _newton(
    solution: Floats, design: Floats, signs: Floats, weights: Floats, penalty: Floats, width: float
) -> None:
    """Improves `solution` in place, on a hinge whose corner is a parabola `width` across."""

    def cost(point: Floats, shortfall: Floats) -> float:
        rounded = np.clip(shortfall, 0.0, width)
        return float((weights * rounded) @ (shortfall - rounded / 2) / width + point @ penalty @ point / 2)

    for _ in range(_NEWTON_STEPS):
        shortfall = 1 + width / 2 - signs * (design @ solution)
        in_corner = (shortfall > 0) & (shortfall <= width)
        curved = design[in_corner] * np.sqrt(weights[in_corner, None])
        gradient = penalty @ solution - (weights * signs * np.clip(shortfall / width, 0.0, 1.0)) @ design
        step = np.linalg.solve(penalty + curved.T @ curved / width, gradient)
        before, change = cost(solution, shortfall), signs * (design @ step)
        if gradient @ step < 1e-6 * before:
            return
        for fraction in 0.5 ** np.arange(48):
            if cost(solution - fraction * step, shortfall + fraction * change) < before:
                solution -= fraction * step
                break
        else:
            return
