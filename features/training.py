"""A float model behind a front end."""

from dataclasses import replace

import msgspec

from ..common.errors import InputError
from ..common.progress import Progress, silent
from ..datasets.split_notices import few_originals
from ..spec.front.base import FrontEnd
from ..train.metrics import measure_model
from ..train.notices import check_split, model_notices
from ..train.options import Ranges, TrainOptions
from ..train.rare_classes import fit_every_class
from ..train.trainer import Training, checked_labels, fit_model
from .choice import HIDDEN
from .examples import Examples, with_copies


def feature_ranges(front: FrontEnd) -> Ranges:
    """All that the features can be. None of it is a stray value, since no person typed it."""
    return {name: (0, max(span.high, 1)) for name, span in zip(front.names, front.ranges, strict=True)}


def train_examples(examples: Examples, options: TrainOptions, progress: Progress = silent) -> Training:
    """It learns from the rows and their copies, and is measured on the rows alone."""
    if options.recipe:
        raise InputError(f"--recipe {options.recipe} is for tables, not for images or recordings")
    table, split = examples.table, examples.split
    notices = check_split(table, checked_labels(table), split)
    if examples.front.medium == "image" and table.groups is not None:
        notices += few_originals(table.groups, split, "image")
    hidden = options.hidden or ((HIDDEN,) if options.model in (None, "mlp") else None)
    used = msgspec.structs.replace(options, hidden=hidden, ranges=feature_ranges(examples.front))
    copied = with_copies(table, split, examples.copies)

    def fit(asked: TrainOptions) -> Training:
        training = fit_model(*copied, asked, progress)
        return replace(training, metrics=measure_model(training.model, table, split))

    training = fit_every_class(fit, used)
    return replace(
        training,
        options=msgspec.structs.replace(training.options, ranges=options.ranges),
        support_rows=tuple(row for row in training.support_rows if row < len(table)),
        notices=(
            *notices,
            *model_notices(table.classes, training.metrics, training.options),
            *training.notices,
        ),
        split=split,
        table=table,
    )
