"""The view of each task."""

from ...datasets.table import TaskName
from ..store.contents import Run
from .classification.view import ClassifierView
from .detection.view import DetectorView
from .regression.view import RegressorView
from .task_view import TaskView

_VIEWS: dict[TaskName, type[TaskView]] = {
    "classification": ClassifierView,
    "regression": RegressorView,
    "anomaly": DetectorView,
}


def view_of(run: Run) -> TaskView:
    return _VIEWS[run.float_model.task.name](run)
