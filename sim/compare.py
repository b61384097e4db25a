"""Hardware against the fixed-point reference, bit for bit, with the float model beside them."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..common.arrays import Floats, Ints, as_rows
from ..common.errors import CheckError, InputError
from ..common.progress import Progress, silent
from ..features.examples import RawSamples, batch_size
from ..hdl.core import Core
from ..quantize.goals.fidelity import comparable, readout_values
from ..spec.chain import Chain, extract
from ..spec.model import FixedModel
from ..spec.outputs import LABEL, NO_CLASS, Outputs
from ..train.model import FloatModel
from .check_search import blended_samples, check_samples
from .class_search import class_codes
from .engines.engine import Engine, Sensed, StoppedError, read_samples
from .stalls import Stallable, alternating, plan_trial, trial_length
from .vectors import corner_codes, random_codes, random_samples, vector_budget, worst_samples

DEFAULT_VECTORS = 1000
DEFAULT_RANDOM_FRAMES = 40
MAX_VECTORS = 10_000_000
MAX_EXAMPLES = 20
_MOST_CHECK_PAIRS = 16  # of vectors astride the check for unknown input: each takes a bisection to find


@dataclass(frozen=True)
class Mismatch:
    """An input on which the hardware departs from the fixed-point reference."""

    row: int | None
    """The table's row, counted from 0; None for a corner or a random code."""
    codes: tuple[int, ...]
    values: tuple[float, ...]
    """Feature values that encode to `codes`."""
    expected: tuple[int, ...]
    actual: tuple[int, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """What `compare` found. The arrays have an entry for each of `row_indices`."""

    engine: str
    vectors: int
    """Rows, corners and random codes that the engine ran."""
    mismatches: int
    """Vectors whose result differs from the fixed-point reference in any bit, or is lost or mishandled."""
    fault: str | None
    """A sentence on how the core failed, if it did other than by a wrong result at the full rate."""
    examples: tuple[Mismatch, ...]
    """The first few wrong results."""
    flips: int
    """Simulated rows whose label differs from the float model's. A regressor has none."""
    max_error: float | None
    """The hardware's largest error in what `--tolerance` bounds; None for a label-only circuit."""
    clamped: int
    """Values in the table that lay outside their input fields."""
    rows: int
    """The number of rows in the table."""
    row_indices: Ints
    """The rows that were simulated and answered, in order: all of them, or a seeded sample."""
    hardware: Ints
    """The output codes, as the reference's `read` takes them."""
    fixed: Ints
    float_scores: Floats | None
    float_labels: Ints | None
    """None for a regressor, whose one score is its value."""
    differing: Ints
    """The positions in the arrays where the hardware differs from the reference or the float label."""

    @property
    def coverage(self) -> float:
        """The fraction of the table's rows that were simulated."""
        return len(self.row_indices) / self.rows if self.rows else 1.0


class _Batch(NamedTuple):
    """Vectors that an engine runs in one go."""

    vectors: np.ndarray
    """What the core takes: the codes of rows, or the samples of frames or windows."""
    codes: Ints
    """What its classifier takes."""
    expected: Ints
    progress: Progress = silent

    @classmethod
    def of(cls, chain: Chain, samples: np.ndarray, features: Ints, progress: Progress = silent) -> "_Batch":
        """Returns the batch for frames or windows, which have these `features` of `chain.built`."""
        return cls(samples, chain.encode_features(features), chain.predict_features(features), progress)


class _Answers(NamedTuple):
    codes: Ints
    expected: Ints
    actual: Ints
    """It is shorter than `expected` if the core failed, and then `fault` says how."""
    varied: tuple[np.ndarray, Ints]
    """A few of the vectors for the trial with stalls, and their right outputs."""
    fault: str | None


def compare(
    engine: Engine,
    core: Core,
    rows: ArrayLike | RawSamples,
    *,
    float_model: FloatModel | None = None,
    vectors: int | None = None,
    all_rows: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> Comparison:
    """Runs `rows` of feature values, the corners of the input ranges and `vectors` random codes.

    For a front end, `rows` are raw samples, and its worst cases take the place of the corners.
    Past the engine's budget, and unless `all_rows`, a seeded sample of the rows is run. A number of `vectors`
    that is given is always run in full. If every result is right, and the engine drives the core's own
    ports, some of the vectors are run again with stalls.
    """
    if vectors is not None and not 0 <= vectors <= MAX_VECTORS:
        raise InputError(f"--vectors must be from 0 to {MAX_VECTORS}, not {vectors}")
    model = core.model
    budget, rng = None if all_rows else vector_budget(engine.name, core), np.random.default_rng(seed)
    if isinstance(rows, RawSamples):
        assert isinstance(core.reference, Chain)
        values, clamped = rows.table.values, rows.clamped
        indices, batches = _sample_batches(core.reference, rows, vectors, budget, rng, progress)
    else:
        values = as_rows(rows, len(model.inputs))
        table_codes, clamped = model.encode(values)
        indices, extra = _choose(model, len(values), vectors, budget, rng)
        codes = np.concatenate([table_codes[indices], extra])
        batches = iter([_Batch(codes, codes, model.predict(codes), progress)])
    codes, expected, actual, varied, fault = _run(engine, core, batches)
    indices = indices[: len(actual)]
    wrong = np.flatnonzero((actual != expected[: len(actual)]).any(axis=1))
    mismatches = len(wrong) + len(expected) - len(actual)
    if not mismatches and isinstance(engine, Stallable):
        progress("Stalling the output", 0, 0)
        if stalled := engine.run_stalled(plan_trial(core, *varied, rng)):
            mismatches, fault = 1, str(stalled)  # the trial ends at the first
        progress("Stalling the output", 1, 1)

    def example(at: int) -> Mismatch:
        row = int(indices[at]) if at < len(indices) else None
        decoded = [field.decode(code) for field, code in zip(model.inputs, codes[at], strict=True)]
        return Mismatch(
            row,
            tuple(codes[at].tolist()),
            tuple(map(float, decoded if row is None else values[row])),
            tuple(expected[at].tolist()),
            tuple(actual[at].tolist()),
        )

    hardware = actual[: len(indices)]
    scores = labels = error = None
    flipped = np.zeros(len(indices), dtype=bool)
    if float_model is not None:
        scores = float_model.scores(values[indices])
        if model.has_label:
            labels = float_model.decide(scores)
            flipped = core.reference.read(hardware).labels != labels
        own = hardware[:, : len(model.outputs)]  # a chip's `unknown` comes after the model's outputs
        if len(indices) and (read := readout_values(float_model.head, model, own)) is not None:
            error = float(np.abs(read - comparable(float_model.head, scores)).max())
    return Comparison(
        engine=engine.name,
        vectors=len(codes),
        mismatches=mismatches,
        fault=fault,
        examples=tuple(map(example, wrong[:MAX_EXAMPLES])),
        flips=int(flipped.sum()),
        max_error=error,
        clamped=clamped,
        rows=len(values),
        row_indices=indices,
        hardware=hardware,
        fixed=expected[: len(indices)],
        float_scores=scores,
        float_labels=labels,
        differing=np.union1d(wrong[wrong < len(indices)], np.flatnonzero(flipped)),
    )


def _run(engine: Engine, core: Core, batches: Iterable[_Batch]) -> _Answers:
    """Returns the answers to the batches at the full rate, up to the first that the core fails to answer."""
    codes, expected, actual = [], [], []
    varied: tuple[np.ndarray, Ints] | None = None
    fault = None
    for batch in batches:
        if isinstance(engine, Sensed) and isinstance(core.reference, Chain):
            samples = engine.deliverable(batch.vectors)
            batch = _Batch.of(core.reference, samples, extract(core.reference.built, samples), batch.progress)
        codes.append(batch.codes)
        expected.append(right := batch.expected)
        pool = batch.vectors, right
        if varied is not None:
            pool = np.concatenate([varied[0], batch.vectors]), np.concatenate([varied[1], right])
        kept = alternating(_kinds(core.reference.read(pool[1])), trial_length(core))
        varied = pool[0][kept], pool[1][kept]
        try:
            actual.append(engine.run(batch.vectors, batch.progress))
        except CheckError as error:
            if engine.name == "board":  # its silence may be the cable's, and says nothing of the circuit
                raise
            actual.append(error.outputs if isinstance(error, StoppedError) else right[:0])
            fault = f"Every vector without a result counts as a mismatch: {error}."
            break
        if actual[-1].shape != right.shape:
            raise CheckError(
                f"the {engine.name} engine gave {len(actual[-1])} results for {len(right)} vectors"
            )
    assert varied is not None
    return _Answers(np.concatenate(codes), np.concatenate(expected), np.concatenate(actual), varied, fault)


def _kinds(outputs: Outputs) -> Ints:
    """Sorts results into a few kinds, of which no two are equal: by verdict, or into low and high values."""
    if outputs.has(LABEL):
        return outputs.verdicts
    values = outputs.answers
    return np.where(outputs.unknown, NO_CLASS, values > (values.min() + values.max()) / 2)


def _choose(
    model: FixedModel, rows: int, vectors: int | None, budget: int | None, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Returns the rows to run, and the codes to run after them. Rows get up to nine tenths of the budget."""
    corners = corner_codes(model, rng)
    if not model.has_label:  # behind a hidden layer, the least and the greatest value are at no corner
        corners = np.concatenate([class_codes(model, 2, rng), corners])
    randoms = DEFAULT_VECTORS if vectors is None else vectors
    indices = np.arange(rows)
    if budget is not None:
        spare = max(budget - rows, budget // 10)
        corners = corners[: max(spare // 2, spare - randoms)]
        if vectors is None:
            randoms = min(randoms, spare - len(corners))
        if rows > budget - spare:
            indices = np.sort(rng.choice(rows, budget - spare, replace=False))
    return indices, np.concatenate([corners, random_codes(model, randoms, rng)])


def _sample_batches(
    chain: Chain,
    raw: RawSamples,
    vectors: int | None,
    budget: int | None,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Ints, Iterator[_Batch]]:
    """Returns the rows to run, and the batches: first those rows, then worst cases and noise.

    With a check for unknown input, a last batch stands astride its limits.
    """
    randoms = DEFAULT_RANDOM_FRAMES if vectors is None else vectors
    spare = max(budget - len(raw.readable), budget // 3) if budget else MAX_VECTORS
    indices = np.sort(raw.readable[: budget and budget - spare])

    def batches() -> Iterator[_Batch]:
        features = left = raw.table.values[indices][:, chain.measured].astype(np.int64)
        for samples, share in read_samples(raw, indices, progress):
            yield _Batch.of(chain, samples, left[: len(samples)], share)
            left = left[len(samples) :]
        worst = itertools.islice(worst_samples(chain, rng), spare)
        noise = (random_samples(chain.front, 1, rng) for _ in range(randoms))
        made_up = itertools.islice(itertools.chain(worst, noise), spare if vectors is None else None)
        while some := list(itertools.islice(made_up, batch_size(chain.front))):
            yield _Batch.of(chain, samples := np.concatenate(some), extract(chain.built, samples))
        if chain.check:
            known, pairs = (
                indices[chain.strangeness(features) <= 0],
                min(max(spare // 8, 1), _MOST_CHECK_PAIRS),
            )
            samples = _astride_check(chain, raw, known, min(pairs, batch_size(chain.front)), rng)
            yield _Batch.of(chain, samples, extract(chain.built, samples))

    return indices, batches()


def _astride_check(
    chain: Chain, raw: RawSamples, known: Ints, pairs: int, rng: np.random.Generator
) -> np.ndarray:
    """Returns known and unknown frames or windows: blends of the `known` rows, where those can show both."""
    assert chain.check
    found = []
    if len(known):
        rows = np.sort(rng.choice(known, min(pairs, len(known)), replace=False))
        found.append(blended_samples(chain, raw.read(rows), rng))
    if chain.check.unless_alarm or not found:  # a blend that fails the check may well raise the alarm
        found.append(check_samples(chain, 2 * pairs, rng))
    return np.concatenate(found)
