"""Plain rounding for the serial core, where digits cost nothing. Behind a front end it is often smallest."""

from ...common.progress import Progress
from ...train.model import FloatModel
from ..options import QuantizeOptions
from ..problem import Attempt, Problem
from .plain import plain_widths, round_plainly


def applies(model: FloatModel, options: QuantizeOptions) -> bool:
    return model.family == "network" and not options.bits


def candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    widths = plain_widths(problem) if problem.pricing.streamed_features else ()
    return [problem.assess_serial(round_plainly(problem, bits)) for bits in widths]
