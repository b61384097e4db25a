"""The warnings that a regressor's values give, each with its remedy."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ....common.notices import Notice, unfit, warning
from ....common.text import counted
from ....train.tasks.metrics import RegressionMetrics, of_kind
from ...store.contents import Run
from ...store.records import QuantizeRecord
from ..judging import SURE, UNINFORMATIVE, circuit_remedy, sampled_rows, scaling_remedy
from ..measures import significant
from .evidence import Fit, beats_the_mean, fits_of, pooled, surely_poor

_MUCH_VARIANCE = 0.1  # of the label's: as much of the way from chance to perfect as a classifier may lose
_DRIFT = "The test rows may come from other conditions: train on rows that cover those."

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


def _much_worse(run: Run, record: QuantizeRecord) -> Iterator[Notice]:
    metrics = of_kind(RegressionMetrics, record.metrics)
    before, after = fits_of(run, of_kind(RegressionMetrics, run.training.metrics)), fits_of(run, metrics)
    allowed, deviation = 1 + record.options.get("max_accuracy_loss", 0.0), record.search.deviation
    assert deviation is not None
    # An unknown row's value is clamped and withheld, so its error shows no fault of quantization.
    tested = record.test if "test" in _without_unknown(after, metrics) else None
    for noun, parts, fidelity in (
        ("test row", ("test",), tested),
        ("training and validation row", ("train", "validation"), record.search.fitted),
    ):
        if fidelity is None or fidelity.rms_error is None:
            continue
        software, (rows, circuit, _) = pooled(before, *parts).rmse, pooled(after, *parts)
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


def _against_the_mean(run: Run, metrics: _Parts, subject: str) -> Iterator[Notice]:
    imported, fits = run.training.imported_from is not None, fits_of(run, metrics)
    test = fits.get("test")
    if beats_the_mean(fits, imported) or beats_the_mean(_without_unknown(fits, metrics), imported):
        if test and test.skill <= 0 and surely_poor({"test": test}) and not metrics["test"].unknown:
            yield warning(
                "test-drift",
                f"The {subject} beats the mean only on other rows: {_compared(test, 'test row')}. {_DRIFT}",
            )
    elif surely_poor(fits):
        compared = _compared(test, "test row") if test else _compared(pooled(fits, *fits), "row")
        lost_later = beats_the_mean(fits_of(run, of_kind(RegressionMetrics, run.training.metrics)), imported)
        yield unfit(
            "near-chance",
            f"The {subject} is no better than guessing the mean: {compared}. "
            + (circuit_remedy(run) if lost_later else _model_remedy(run, fits)),
        )
    else:
        yield warning(
            "few-test-rows",
            f"With {counted(test.rows if test else 0, 'test row')}, there are too few to show that the "
            f"{subject} beats the mean. Measure more rows.",
        )


def _without_unknown(fits: dict[str, Fit], metrics: _Parts) -> dict[str, Fit]:
    """Leaves out the test rows if some are unknown, since values that are withheld may rule their error."""
    return {part: fit for part, fit in fits.items() if part != "test" or not metrics[part].unknown}


def _compared(fit: Fit, noun: str) -> str:
    return (
        f"its RMSE on {counted(fit.rows, noun)} is {significant(fit.rmse)}, and that of the training rows' "
        f"mean is {significant(fit.mean_rmse)}"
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


def _model_remedy(run: Run, fits: dict[str, Fit]) -> str:
    if beats_the_mean({part: fit for part, fit in fits.items() if part == "validation"}, imported=False):
        return _DRIFT
    if run.training.imported_from is None:
        return UNINFORMATIVE
    return scaling_remedy(run) or (
        "Check the order of the columns, and whether the model was trained on scaled values (--standardize) "
        "or to give a scaled label."
    )
