"""Reading the labels of a finished `Table` anew: for another task, or as a trained model understands them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...common.arrays import Ints
from ...common.errors import InputError
from ...common.text import listed, quoted
from ..table import Table
from .arrays import read_labels, spelled_labels
from .classes import Labels, find_gaps
from .truth import ANOMALY, LabelScheme, TaskName, Truth, has_answer, truth_of_classes


def own_labels(table: Table) -> tuple[Sequence[str], Ints] | None:
    """Returns the distinct labels as the user gave them, and an index into them for each row; or None.

    The classes of a detector's anomalies are no longer known, so they share one name.
    """
    if table.targets is not None:
        return spelled_labels(table.targets, len(table), "label")
    if table.labels is None:
        return None
    if table.normal_class is None:
        return table.classes, table.labels
    names = (*table.normal, *table.classes[ANOMALY:] * bool(table.anomalous.any()))
    return names, np.where(table.anomalous, len(table.normal), table.normal_class)


def with_task(table: Table, task: TaskName | None, normal: Sequence[str]) -> Table:
    """Returns `table` for the task that the user names. Naming none, or the table's own, changes nothing."""
    if task in (None, table.task) and (not normal or set(normal) == set(table.normal)):
        return table
    if (own := own_labels(table)) is None:
        return table.labelled(read_labels(None, table.values, task, normal)[0])
    texts, codes = own
    if table.task == "regression" or task == "regression":
        truth, notices = read_labels(np.array(texts)[codes], table.values, task, normal)
    elif table.anomalous.any():
        raise InputError(
            f"{table.source} was read for anomaly detection, which merges the classes of its anomalies: read "
            "it again for this task"
        )
    else:
        truth, notices = truth_of_classes(Labels(tuple(texts), codes), task, normal, table.source)
    return replace(table.labelled(truth), notices=(*table.notices, *notices), label_type=None, relations=None)


def for_model(table: Table, scheme: LabelScheme) -> Table:
    """Returns `table` with its labels as a model takes them, and with notices of the rows that it cannot."""
    notices = [*table.notices] if table.kept is not None else []
    truth = scheme.no_labels
    if table.task == scheme.task == "regression":
        truth = table.labelling
    elif table.task == scheme.task == "anomaly" and not (table.normal and scheme.normal):
        truth = replace(truth, labels=table.labels)
    elif (own := own_labels(table)) is not None:
        truth = _read(table, scheme, *own, notices)
    return replace(table.labelled(truth), notices=tuple(notices))


def _read(table: Table, scheme: LabelScheme, texts: Sequence[str], codes: Ints, notices: list[str]) -> Truth:
    found = scheme.read(texts)
    unknown = np.flatnonzero(~has_answer(found.labels, found.targets, len(texts))[codes])
    if len(unknown) == len(codes):
        if not find_gaps(texts).all():  # rows to predict may have an empty label column
            text = quoted(texts[int(np.argmin(find_gaps(texts)))])
            notices.append(f"the labels are not used, since {text} is not {scheme.title}")
        return scheme.no_labels
    if len(unknown):
        places = np.arange(len(table)) if table.kept is None else np.flatnonzero(table.kept)
        rows = listed(f"row {places[n] + 1} ({quoted(texts[codes[n]])})" for n in unknown)
        notices.append(f"{scheme.left_out}: {rows}")
    notices += scheme.assumptions(texts, found)
    return found[codes]
