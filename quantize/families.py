"""The kinds of circuit that the quantizer can build. Nothing else depends on which one is in use."""

from collections.abc import Callable
from typing import NamedTuple

from ..common.errors import InputError
from ..common.progress import Progress
from ..train.model import FloatModel
from .kernel import search as kernel
from .logic import search as logic
from .network import search as network
from .options import QuantizeOptions
from .problem import Attempt, Problem
from .trees import search as trees


class Family(NamedTuple):
    name: str
    """As `--family` and the report have it."""
    applies: Callable[[FloatModel, QuantizeOptions], bool]
    candidates: Callable[[Problem, Progress], list[Attempt]]
    """Every circuit that its search kept, whether or not it met the goal."""


# In the order in which they run. The network search is last, to skip what the others have won.
FAMILIES = (
    Family("network", lambda model, options: model.family == "network", network.serial_candidates),
    Family("logic", lambda model, options: options.retrains, logic.candidates),
    Family("trees", trees.applies, trees.candidates),
    # Kernels need the serial core, whose size a budget does not count.
    Family(
        "network",
        lambda model, options: model.family == "kernel" and not options.max_cells,
        kernel.candidates,
    ),
    Family(
        "network", lambda model, options: model.family == "network" or options.retrains, network.candidates
    ),
)


def families_for(model: FloatModel, options: QuantizeOptions) -> list[Family]:
    trees.check_size(model, options)
    possible = [family for family in FAMILIES if family.applies(model, options)]
    if chosen := [family for family in possible if options.family in ("auto", family.name)]:
        return chosen
    names = " or ".join(sorted({family.name for family in possible}))
    remedy = (
        "" if options.retrains else "; other families need --goal smallest or --max-cells, without --bits"
    )
    raise InputError(f"--family {options.family} cannot build this model, but {names} can{remedy}")
