"""The warnings that a regressor's values give, each with its remedy."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ....common.notices import Notice, unfit, warning
from ....common.text import counted
from ....train.tasks.metrics import RegressionMetrics, of_kind
from ...store.contents import Run
from ...store.records import QuantizeRecord
from ..judging import SURE, SURE_AFTER_CHOOSING, UNINFORMATIVE, circuit_remedy, sampled_rows, scaling_remedy
from ..measures import significant

_MUCH_VARIANCE = 0.1  # of the label's: as much of the way from chance to perfect as a classifier may lose

_Parts = Mapping[str, RegressionMetrics]


def judge_regressor(run: Run) -> Iterator[Notice]:
    record = run.quantization
    if not run.training.metrics:
        yield from _judge_unlabelled(run)
    elif record:
        yield from _much_worse(run, record)
        yield from _against_the_mean(run, of_kind(RegressionMetrics, record.metrics), "circuit")
    else:
        yield from _against_the_mean(run, of_kind(RegressionMetrics, run.training.metrics), "model")


def _pooled_rmse(metrics: _Parts, parts: tuple[str, ...]) -> float:
    chosen = [metrics[part] for part in parts if part in metrics]
    return math.sqrt(np.average([one.rmse**2 for one in chosen], weights=[one.rows for one in chosen]))


def _much_worse(run: Run, record: QuantizeRecord) -> Iterator[Notice]:
    before, after = (of_kind(RegressionMetrics, one) for one in (run.training.metrics, record.metrics))
    allowed, deviation = 1 + record.options.get("max_accuracy_loss", 0.0), record.search.deviation
    assert deviation is not None
    # An unknown row's value is clamped and withheld, so its error shows no fault of quantization.
    tested = None if "test" in after and after["test"].unknown else record.test
    for noun, parts, fidelity in (
        ("test row", ("test",), tested),
        ("training and validation row", ("train", "validation"), record.search.fitted),
    ):
        if fidelity is None or fidelity.rms_error is None:
            continue
        software, circuit = _pooled_rmse(before, parts), _pooled_rmse(after, parts)
        rows = sum(after[part].rows for part in parts if part in after)
        # The circuit's departures would add this much to the squared error, or take it off, by luck.
        luck = 2 * software * fidelity.rms_error / math.sqrt(rows)
        real = circuit**2 - software**2 > SURE * luck
        if real and circuit**2 - (allowed * software) ** 2 > _MUCH_VARIANCE * deviation**2:
            yield unfit(
                "much-worse",
                f"The circuit is much worse than its float model: an RMSE of {significant(circuit)} against "
                f"{significant(software)} on {counted(rows, noun)}. {circuit_remedy(run)}",
            )
            return


def _beats_the_mean(metrics: _Parts, imported: bool) -> bool:
    """Returns whether R2 is beyond luck on rows that were not fitted, by the t test of a correlation."""
    bars = {"test": SURE, "validation": SURE_AFTER_CHOOSING} | (
        {"train": SURE_AFTER_CHOOSING} if imported else {}
    )
    return any(
        one.r2 > 0 and (one.rows - 2) * one.r2 > bars[part] ** 2 * (1 - one.r2)
        for part, one in metrics.items()
        if part in bars
    )


def _surely_poor(metrics: _Parts) -> bool:
    """Returns whether there are rows enough to show an R2 nearer to 0 than to 1."""
    for parts in (("test",), ("validation", "test"), tuple(metrics)):
        if chosen := [metrics[part] for part in parts if part in metrics]:
            rows = [one.rows for one in chosen]
            unexplained = np.average([min(1 - one.r2, 1) for one in chosen], weights=rows)
            # Where R2 is a half, the logarithm of what is unexplained has a variance of 2 / rows.
            if unexplained * math.exp(-SURE * math.sqrt(2 / sum(rows))) > 0.5:
                return True
    return False


def _against_the_mean(run: Run, metrics: _Parts, subject: str) -> Iterator[Notice]:
    imported, test = run.training.imported_from is not None, metrics.get("test")
    if _beats_the_mean(metrics, imported):
        if test and test.r2 <= 0 and _surely_poor({"test": test}):
            yield warning(
                "test-drift",
                f"The {subject} fits other rows, but on the {counted(test.rows, 'test row')} its R2 is "
                f"{test.r2:.2f}, which is no better than their own mean. They may come from other "
                "conditions: train on rows that cover those.",
            )
    elif _surely_poor(metrics):
        shown, noun = (test, "test row") if test else (max(metrics.values(), key=lambda one: one.rows), "row")
        lost_later = _beats_the_mean(of_kind(RegressionMetrics, run.training.metrics), imported)
        yield unfit(
            "near-chance",
            f"The {subject} is no better than guessing the mean: on {counted(shown.rows, noun)} its R2 is "
            f"{shown.r2:.2f}, where the mean has 0 and a perfect fit 1. "
            + (circuit_remedy(run) if lost_later else _model_remedy(run)),
        )
    else:
        yield warning(
            "few-test-rows",
            f"With {counted(test.rows if test else 0, 'test row')}, there are too few to show that the "
            f"{subject} beats the mean. Measure more rows.",
        )


def _judge_unlabelled(run: Run) -> Iterator[Notice]:
    rows, tried = sampled_rows(run)
    values = run.float_model.predict(rows)
    if len(rows) > 1 and np.ptp(values) == 0:
        yield unfit(
            "constant",
            f"The model is constant on the table: it gives {significant(values[0])} for all {tried}. Give "
            "--data rows in the order and at the scale that the model was trained on (see --standardize).",
        )
    elif record := run.quantization:
        error, deviation = record.search.fitted.rms_error, record.search.deviation
        assert error is not None and deviation is not None
        if error > (math.sqrt(_MUCH_VARIANCE) + record.options.get("max_accuracy_loss", 0.0)) * deviation:
            yield unfit(
                "much-worse",
                f"The circuit departs far from its float model: by {significant(error)} as a root mean "
                f"square, where the values' own deviation is {significant(deviation)}. {circuit_remedy(run)}",
            )


def _model_remedy(run: Run) -> str:
    if run.training.imported_from is None:
        return UNINFORMATIVE
    return scaling_remedy(run) or (
        "Check the order of the columns, and whether the model was trained on scaled values (--standardize) "
        "or to give a scaled label."
    )
