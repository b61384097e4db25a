"""The warnings that a detector's alarms give, each with its remedy."""

import math
from collections.abc import Iterator

import numpy as np

from ....common.notices import Notice, unfit, warning
from ....common.text import counted, percent
from ....spec.formats import field_ends
from ....spec.model import FixedModel
from ....train.options import FALSE_ALARMS
from ...store.contents import Run
from ...store.records import PartMetrics, QuantizeRecord
from ..classification.evidence import pooled, pooled_unknown
from ..judging import SURE, circuit_remedy

_FAR_MORE = 0.04  # of the normal rows beyond the share that was asked; a large share may itself double
_MUCH_DETECTION = 0.25  # of the anomalies: as much as a classifier may lose of one class
_POOR_DETECTION = 0.5
_PROBES = 2048  # of each kind: corners of the input ranges, and points within them


def asked_rate(run: Run) -> float:
    """Returns the share of false alarms that the threshold was set for."""
    return float(run.training.options.get("false_alarms", FALSE_ALARMS))


def judge_detector(run: Run) -> Iterator[Notice]:
    record = run.quantization
    metrics, subject = (record.metrics, "circuit") if record else (run.training.metrics, "model")
    if record and not pooled(metrics)[:, 1].any() and not _can_alarm(run.fixed_model):
        yield unfit(
            "never-alarms",
            f"The circuit never raises the alarm: not for any row, nor for {2 * _PROBES:,} inputs from all "
            f"over its input ranges and their corners. {circuit_remedy(run)}",
        )
        return
    yield from _judge_false_alarms(run, metrics, subject)
    if record and (lost := _lost_anomalies(run, record)):
        yield lost
        return
    found, anomalies = _alarms(metrics, 1)
    if anomalies and 1 - _least_share(anomalies - found, anomalies) < _POOR_DETECTION:
        yield warning(
            "poor-detection",
            f"The {subject} detects only {found:,} of {counted(anomalies, 'anomaly', 'anomalies')}: the "
            "others look like normal rows in these features. Allow more --false-alarms, or measure "
            "something in which they differ.",
        )


def _alarms(metrics: PartMetrics, label: int, *parts: str) -> tuple[int, int]:
    """Returns how many rows of a true class raised the alarm, and how many rows it has."""
    answered = pooled(metrics, *parts)[label]
    return int(answered[1]), int(answered.sum() + pooled_unknown(metrics, *parts)[label])


def _least_share(count: int, rows: int) -> float:
    """Returns a share that the true one is unlikely to lie under, by Wilson's interval."""
    if not rows:
        return 0.0
    spread = SURE * math.sqrt(count * (rows - count) / rows + SURE**2 / 4)
    return (count + SURE**2 / 2 - spread) / (rows + SURE**2)


def _can_alarm(fixed: FixedModel) -> bool:
    rng, (low, high) = np.random.default_rng(0), field_ends(fixed.inputs)
    shape = _PROBES, len(fixed.inputs)
    probes = np.where(rng.random(shape) < 0.5, low, high), rng.integers(low, high, shape, endpoint=True)
    return any(fixed.labels(codes).any() for codes in probes)


def _judge_false_alarms(run: Run, metrics: PartMetrics, subject: str) -> Iterator[Notice]:
    asked = asked_rate(run)
    somewhat_more = asked * (2 - asked)
    for make, bar in ((unfit, max(asked + _FAR_MORE, somewhat_more)), (warning, somewhat_more)):
        for noun, parts in (("test", ["test"]), ("training and validation", ["train", "validation"])):
            count, rows = _alarms(metrics, 0, *parts)
            if _least_share(count, rows) <= bar:
                continue
            # It is the float model's fault if that raises half as many.
            lost_later = 2 * _alarms(run.training.metrics, 0, *parts)[0] < count
            remedy = (
                "They differ from the normal rows that set the threshold: train on more normal rows, from "
                "every condition that is normal, or lower --false-alarms."
            )
            yield make(
                "false-alarms",
                f"The {subject} raises the alarm for {count:,} of {counted(rows, f'normal {noun} row')} "
                f"({percent(count / rows)}), where {100 * asked:g}% was asked. "
                + (circuit_remedy(run) if lost_later else remedy),
            )
            return


def _lost_anomalies(run: Run, record: QuantizeRecord) -> Notice | None:
    """Judges what quantization lost. An anomaly that is unknown was not passed as normal."""
    (software, anomalies), (circuit, _) = _alarms(run.training.metrics, 1), _alarms(record.metrics, 1)
    lost = software - circuit - pooled_unknown(record.metrics)[1]
    if lost <= max(SURE**2, (_MUCH_DETECTION + record.options.get("max_accuracy_loss", 0.0)) * anomalies):
        return None
    return unfit(
        "much-worse",
        f"The circuit is much worse than its float model: it detects {circuit:,} of "
        f"{counted(anomalies, 'anomaly', 'anomalies')}, against {software:,}. {circuit_remedy(run)}",
    )
