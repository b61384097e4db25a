"""What the report says of classes. Its parts of the page are in `resources/classification.html.j2`."""

from ....common.text import listed, percent
from ....train.model import FloatModel
from ...store.contents import Run


def positive_class(model: FloatModel) -> str | None:
    """Returns the class that a lone score stands for, or None if each class has a score."""
    return model.classes[1] if model.task.binary else None


def describe_classes(model: FloatModel) -> str:
    if model.task.binary:
        return f'classes "{model.classes[0]}" and "{model.classes[1]}" (positive)'
    return f"{len(model.classes)} classes ({listed(model.classes, 12)})"


def value_names(model: FloatModel) -> list[str]:
    """Returns the name of each output beside the label."""
    if model.task.binary:
        return ["probability" if model.head == "sigmoid" else "score"]
    return [f"score{index}" for index in model.task.scored]


def score_titles(model: FloatModel) -> tuple[str, ...]:
    return ("score",) if model.task.binary else model.classes


def recall_table(run: Run) -> tuple[list[str], list[list[str]]]:
    """Returns a header, and each class's recall on the test rows, by the float model and any circuit."""
    metrics = {"float": run.training.metrics["test"]}
    if quantization := run.quantization:
        metrics["circuit"] = quantization.metrics["test"]
    rows = []
    for index, name in enumerate(run.float_model.classes):
        recalls = (one.recalls[index] for one in metrics.values())
        count = sum(metrics["float"].confusion[index])
        rows.append([name, f"{count:,}", *("-" if recall is None else percent(recall) for recall in recalls)])
    return ["class", "test rows", *(f"{subject} recall" for subject in metrics)], rows
