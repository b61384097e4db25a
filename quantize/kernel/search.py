"""Chooses the widths, and the support vectors, of an RBF model's circuit."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ...common.progress import Progress
from ...spec.formats import MAX_INPUT_BITS
from ...spec.model import FixedModel
from ...train.kernel.support_vectors import choose_columns
from ...train.model import DenseLayer, RbfLayer
from ..goals.domain import IDLE, VANISHED, Domain
from ..goals.fidelity import MARGIN_CLIP
from ..goals.goal import Goal
from ..goals.jitter import Jitter
from ..problem import Attempt, Problem
from .rounding import Widths, add_scores, round_kernels

_SEARCH_ROWS = 16384  # the search's choice is then checked on every row
_FIT_POINTS = 2048  # of each kind (rows, jittered and uniform), for the output weights
_CLIPPED_WEIGHT = 0.04  # in that fit, since a clipped score need only stay clipped
_SPARE_SCORE_BITS = 5  # so that rounding the score takes a thirtieth of the tolerance
_ADDRESS_BITS = range(8, 17)  # from one block RAM's 256 entries up
_PLAIN_ADDRESS_BITS = 12  # about half of an iCEBreaker's block RAM
_PLAIN_INPUT_BITS = 16  # a weighted square has three times the bits, and their sum must fit in 64
# Whatever is trimmed first can use up the error, so try both the table and the multiplier's operands.
_ORDERS = (
    (("addresses", "fineness", "entry_bits", "gamma_bits", "output_bits"), ("centres",)),
    (("gamma_bits", "entry_bits", "fineness"), ("centres", "addresses", "output_bits")),
)
_TASK = "Choosing widths"


def _generous(bits: int, centres: int) -> Widths:
    """Returns widths at which the step of a table with `bits` address bits makes most of the error."""
    return Widths(1 << bits, bits + 1, bits - 4, bits + 3, centres, fineness=bits - 2)


def _trimmed(widths: Widths, name: str) -> Widths | None:
    """Returns the widths with one of them a step smaller, or None if that one is at its least."""
    least = {"addresses": 16, "fineness": -1, "output_bits": 2}.get(name, 1)
    # Tables shrink through 2**n and 3 * 2**n entries, which fill block RAMs.
    steps = {"addresses": 1 << (widths.addresses - 1).bit_length() - 2, "centres": widths.centres // 16}
    value = getattr(widths, name) - max(steps.get(name, 1), 1)
    return widths._replace(**{name: value}) if value >= least else None


class _Builder:
    """Rounds the kernels, then fits the output weights to make up for that and for dropped centres."""

    def __init__(self, problem: Problem, layer: RbfLayer) -> None:
        self.problem, self.layer = problem, layer
        rows, domain, rng = problem.rows, problem.domain, np.random.default_rng(problem.options.seed)
        some, jittered = rng.permutation(rows)[:_FIT_POINTS], Jitter(domain, rows, rng).draw(_FIT_POINTS)
        self.points = np.vstack([jittered, domain.uniform(_FIT_POINTS, rng), some])
        self.scores = problem.model.scores(self.points)
        self.ranking = choose_columns(layer.apply(self.points), self.scores, len(layer.centres))

    def __call__(self, widths: Widths) -> FixedModel:
        domain, gamma = self.problem.domain, self.layer.gamma
        spans = (domain.high - domain.low) * np.sqrt(gamma)  # in kernel widths
        input_bits = np.clip(np.frexp(spans)[1] + widths.fineness, 0, MAX_INPUT_BITS) * (spans > 0)
        layer = RbfLayer(self.layer.centres[np.sort(self.ranking[: widths.centres])], gamma)
        kernels = round_kernels(layer, domain, input_bits.tolist(), widths)
        design = np.column_stack([kernels.codes(self.points).T / kernels.one, np.ones(len(self.points))])
        clipped = (np.abs(self.scores + self.problem.stage.cut) > MARGIN_CLIP).all(axis=1)
        weighted = design.T * np.where(clipped, _CLIPPED_WEIGHT, 1.0)
        fitted = np.linalg.solve(weighted @ design + 1e-9 * np.eye(len(weighted)), weighted @ self.scores)
        frac = math.ceil(-math.log2(self.problem.options.tolerance)) + _SPARE_SCORE_BITS
        output = DenseLayer(fitted[:-1].T, fitted[-1])
        return add_scores(kernels, output, self.problem, widths.output_bits, frac)


def candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    """Returns plain rounding if `--bits` asks for it, or else the narrowest circuits that trimming finds."""
    if problem.budget:  # kernels need the serial core, whose size a budget does not count
        return []
    layer, output = problem.model.layers
    assert isinstance(layer, RbfLayer) and isinstance(output, DenseLayer)
    layer, output = _without_idle_centres(layer, output, problem.domain)
    if bits := problem.options.bits:
        narrow, addresses = min(bits, _PLAIN_INPUT_BITS), 1 << min(bits + 2, _PLAIN_ADDRESS_BITS)
        widths = Widths(addresses, bits, narrow, bits, len(layer.centres))
        kernels = round_kernels(layer, problem.domain, [narrow] * len(layer.gamma), widths)
        return [problem.assess(add_scores(kernels, output, problem, bits, bits))]

    build, centres = _Builder(problem, layer), len(layer.centres)
    bits = problem.first_to_meet(_ADDRESS_BITS, lambda bits: build(_generous(bits, centres)))
    widths = _generous(bits, centres)
    goal, rows = problem.goal, problem.goal.rows
    if len(rows) > _SEARCH_ROWS:
        goal = replace(goal, rows=rows.thinned(_SEARCH_ROWS, np.random.default_rng(problem.options.seed)))
    attempts = []
    for done, order in enumerate(_ORDERS):
        progress(_TASK, done, len(_ORDERS))
        for fixed in reversed([build(widths), *_narrowing(widths, order, build, goal)]):
            attempts.append(problem.assess(fixed))
            if attempts[-1].verdict.met:
                break
    progress(_TASK, 1, 1)
    return attempts


def _without_idle_centres(layer: RbfLayer, output: DenseLayer, domain: Domain) -> tuple[RbfLayer, DenseLayer]:
    """Returns the model without centres that no input nears or nothing weighs, so they set no scale."""
    nearest = np.exp(-((domain.clamp(layer.centres) - layer.centres) ** 2) @ layer.gamma)
    moves = nearest * np.abs(output.weights).max(axis=0)
    if not (kept := moves > max(IDLE * moves.max(), VANISHED)).any():
        return RbfLayer(domain.centre[None], layer.gamma), DenseLayer(0 * output.weights[:, :1], output.bias)
    return RbfLayer(layer.centres[kept], layer.gamma), DenseLayer(output.weights[:, kept], output.bias)


def _narrowing(
    widths: Widths, order: Iterable[Iterable[str]], build: _Builder, goal: Goal
) -> Iterator[FixedModel]:
    """Yields ever smaller circuits that meet the goal. A group's widths take turns, to share the error."""
    for names in order:
        before = None
        while widths != before:
            before = widths
            for name in names:
                if (smaller := _trimmed(widths, name)) and goal.judge(fixed := build(smaller)).met:
                    widths = smaller
                    yield fixed
