"""Each trainer beside its scikit-learn counterpart, on the same splits and with the same objective.

The trainers' defaults were chosen on the banknotes and the tests' tables, with seeds from 0. So this takes
four other tables from scikit-learn, and its seeds start at 1000. Choose no default by its figures.
"""

import time
import warnings
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING

import numpy as np
from gatemint.train import Table, TrainOptions, table_from_arrays, train_model
from runner.benchmark import Benchmark
from runner.needs import SCIKIT_LEARN
from threadpoolctl import threadpool_limits

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

ALLOWED_GAP = 0.5  # percentage points that a trainer's mean may lie below its counterpart's
FIRST_SEED = 1000
SPLITS = 5
COUNTERPARTS = {"mlp": "MLPClassifier", "svm": "SVC(kernel='linear')", "rbf": "SVC(kernel='rbf')"}


@dataclass(frozen=True)
class Scores:
    """Test accuracies in percent, and the processor's seconds for training."""

    accuracy: float
    seconds: float
    peer_accuracy: float
    peer_seconds: float


def average(scores: list[Scores]) -> Scores:
    return Scores(*np.mean([astuple(one) for one in scores], axis=0))


def unseen_tables() -> dict[str, Table]:
    from sklearn import datasets

    patients, progression = datasets.load_diabetes(return_X_y=True)
    arrays = {
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "diabetes, past the median": (patients, progression > np.median(progression)),
        "moons (synthetic)": datasets.make_moons(1000, noise=0.25, random_state=FIRST_SEED),
        "shells (synthetic)": datasets.make_gaussian_quantiles(
            n_samples=1000, n_features=4, n_classes=3, random_state=FIRST_SEED
        ),
    }
    return {name: table_from_arrays(*pair) for name, pair in arrays.items()}


def counterpart(options: TrainOptions, rows: int) -> "Pipeline":
    """Returns the estimator that minimises the same cost as `options` over `rows` training rows."""
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    if options.model == "mlp":
        batch = min(options.batch_size, rows)
        estimator = MLPClassifier(
            options.hidden,
            alpha=options.regularization * batch,  # scikit-learn divides its penalty by the batch's size
            batch_size=batch,
            learning_rate_init=options.rate,
            max_iter=options.epochs,
            random_state=options.seed,
        )
    else:
        # Not LinearSVC, which penalises the bias too.
        kernel = {"kernel": "rbf", "gamma": options.gamma} if options.model == "rbf" else {"kernel": "linear"}
        estimator = OneVsRestClassifier(SVC(C=1 / (options.regularization * rows), **kernel))
    return make_pipeline(StandardScaler(), estimator)


def compare(table: Table, model: str) -> Scores:
    """Returns both trainers' mean scores over the splits of one table."""
    figures = []
    for seed in range(FIRST_SEED, FIRST_SEED + SPLITS):
        started = time.process_time()
        ours = train_model(table, TrainOptions(model=model, seed=seed))
        our_seconds = time.process_time() - started
        train, test = ours.split.train, ours.split.test
        with threadpool_limits(1):
            theirs = counterpart(ours.options, len(train))  # untimed, since it imports scikit-learn's modules
            started = time.process_time()
            theirs.fit(table.values[train], table.labels[train])
            their_seconds = time.process_time() - started
        their_accuracy = theirs.score(table.values[test], table.labels[test])
        figures.append(
            Scores(100 * ours.metrics["test"].accuracy, our_seconds, 100 * their_accuracy, their_seconds)
        )
    return average(figures)


def measure_case(model: str) -> dict[str, Scores]:
    from sklearn.exceptions import ConvergenceWarning

    warnings.simplefilter("ignore", ConvergenceWarning)
    return {name: compare(table, model) for name, table in unseen_tables().items()}


def describe(model: str, figures: list[dict[str, Scores]]) -> Iterator[str]:
    (found,) = figures
    for name, one in (found | {"mean": average(list(found.values()))}).items():
        yield (
            f"{name:26}{one.accuracy:6.2f}% in {one.seconds:.3f} s; {COUNTERPARTS[model]} has "
            f"{one.peer_accuracy:.2f}% in {one.peer_seconds:.3f} s"
        )


def targets(model: str, figures: list[dict[str, Scores]]) -> dict[str, bool]:
    (found,) = figures
    overall = average(list(found.values()))
    gap = overall.peer_accuracy - overall.accuracy
    return {f"at most {ALLOWED_GAP} points below {COUNTERPARTS[model]}": gap <= ALLOWED_GAP}


BENCHMARK = Benchmark(
    "trainers",
    {model: model for model in COUNTERPARTS},
    dict[str, Scores],
    measure_case,
    describe,
    targets,
    needs=lambda model: [SCIKIT_LEARN],
)
