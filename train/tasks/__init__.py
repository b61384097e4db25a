"""What a model can be asked to predict. Code that differs from one task to the next belongs here."""

from ...common.arrays import as_rows
from ...common.errors import InputError
from ...datasets.table import Table
from .base import Task
from .classification import Classification
from .detection import Detection
from .regression import Regression

__all__ = ["Classification", "Detection", "Regression", "Task", "task_of", "trainable_task"]


def task_of(table: Table) -> Task:
    if table.task == "classification":
        return Classification(len(table.classes))
    return Regression() if table.task == "regression" else Detection()


def trainable_task(table: Table) -> Task:
    """Returns the task that a table sets for training, and refuses a table that cannot be trained on."""
    if table.truth is None:
        raise InputError(f"{table.source} has no labels to train on")
    if not len(table) or not table.features:
        raise InputError(f"{table.source} has no {'features' if len(table) else 'rows'} to train on")
    as_rows(table.values, len(table.features))
    task = task_of(table)
    task.check_table(table)
    return task
