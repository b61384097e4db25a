"""The kinds of circuit that the quantizer can build. Nothing else depends on which one is in use."""

from collections.abc import Callable
from typing import NamedTuple

from ..common.errors import InputError
from ..common.progress import Progress
from ..train.model import FloatModel
from .detector import search as centres
from .kernel import search as kernel
from .network import search as network
from .network.rounding import plain
from .options import FamilyName, QuantizeOptions
from .problem import Attempt, Problem
from .trees import search as trees


class CircuitFamily(NamedTuple):
    public_name: FamilyName
    """Its word in `--family` and in the report, which several families may share."""
    candidates: Callable[[Problem, Progress], list[Attempt]]
    """Returns every circuit that its search kept, whether or not it met the goal."""
    follows: str | None = None
    """The family of float model that it can round."""
    learns: bool = False
    """Whether it can learn the label or the value of any float model."""
    gives_values: bool = True
    """Whether it can build a regressor."""


def _logic_candidates(problem: Problem, progress: Progress) -> list[Attempt]:
    from .logic import search  # it loads Numba, which takes a second and 100 MB

    return search.candidates(problem, progress)


# They run in this order. The parallel network's search is last, to skip the sizes that the others have won.
FAMILIES = (
    CircuitFamily("network", plain.serial_candidates, follows="network"),
    CircuitFamily("centres", centres.candidates, follows="centres"),
    CircuitFamily("logic", _logic_candidates, learns=True, gives_values=False),
    CircuitFamily("trees", trees.candidates, follows="trees", learns=True),
    CircuitFamily("network", kernel.candidates, follows="kernel"),
    CircuitFamily("network", network.candidates, follows="network", learns=True),
)


def families_for(model: FloatModel, options: QuantizeOptions) -> list[CircuitFamily]:
    trees.check_size(model, options)
    possible = [one for one in FAMILIES if one.follows == model.family or (one.learns and options.retrains)]
    if not model.classes:
        if any(one.public_name == options.family and not one.gives_values for one in FAMILIES):
            raise InputError(
                f"--family {options.family} only classifies, and this model gives a value: leave out --family"
            )
        possible = [one for one in possible if one.gives_values]
    if model.detects:  # networks win there, and the other searches then stop early
        possible.sort(key=lambda one: one.public_name not in ("centres", "network"))
    if chosen := [family for family in possible if options.family in ("auto", family.public_name)]:
        return chosen
    names = " or ".join(sorted({family.public_name for family in possible}))
    remedy = (
        "" if options.retrains else "; other families need --goal smallest or --max-cells, without --bits"
    )
    raise InputError(f"--family {options.family} cannot build this model, but {names} can{remedy}")
