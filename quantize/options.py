"""What the quantizer is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from ..common.errors import InputError
from ..common.flag import Flag
from ..train.options import RANGE_FLAG, checked_ranges
from .circuit.target import ICE40, TARGETS, Target

GoalName = Literal["faithful", "smallest"]
FamilyName = Literal["auto", "network", "logic", "trees", "centres"]
TargetName = Literal["ice40", "ecp5", "gowin", "xilinx"]
MIN_BITS, MAX_BITS = 2, 24
MIN_CELLS = 5  # the handshake, and a register on one input bit of an iCE40


@dataclass(frozen=True, kw_only=True)
class QuantizeOptions:
    goal: Annotated[
        GoalName,
        Flag("faithful follows the float model; smallest keeps its accuracy or RMSE.", "faithful|smallest"),
    ] = "faithful"
    tolerance: Annotated[
        float, Flag("The largest error in a faithful probability, score, or value over its deviation.", "X")
    ] = 0.05
    bits: Annotated[int | None, Flag("Round plainly to this width, with no search or pruning.", "N")] = None
    ranges: Annotated[Mapping[str, tuple[float, float]], RANGE_FLAG] = field(default_factory=dict)
    raw_inputs: Annotated[bool, Flag("Use whole-number features, such as ADC counts, as codes.")] = False
    max_accuracy_loss: Annotated[
        float, Flag("What smallest may give up; 0.01 is one point, or 1% more RMSE.", "X")
    ] = 0.0
    effort: Annotated[float, Flag("Multiplies the number of steps in the search.", "X")] = 1.0
    seed: Annotated[int, Flag("For the search.", "N")] = 0
    max_cells: Annotated[
        int | None, Flag("The most accurate circuit within so many cells of the target.", "N")
    ] = None
    family: Annotated[
        FamilyName, Flag("What smallest and --max-cells may build.", "|".join(get_args(FamilyName)))
    ] = "auto"
    pick: Annotated[int | None, Flag("Take this size from the stored Pareto front.", "CELLS")] = None
    target: Annotated[
        TargetName | None,
        Flag(
            "The chip whose tables are learned and counted.  (default: the last named, or ice40)",
            "|".join(TARGETS),
        ),
    ] = None
    unknown: Annotated[
        bool, Flag("Give no answer for input unlike any in training.", name="--unknown/--no-unknown")
    ] = True

    @property
    def chip(self) -> Target:
        """The target's tables and prices. The iCE40's stand where no target is named."""
        return TARGETS[self.target] if self.target else ICE40

    @property
    def label_only(self) -> bool:
        """Whether only the label, or a regressor's RMSE, must be kept, and not the float model's scores."""
        return self.goal == "smallest" or self.max_cells is not None or self.pick is not None

    @property
    def retrains(self) -> bool:
        """Whether the circuit may be learned afresh, with the float model only as its teacher."""
        return self.label_only and not self.bits

    def check_searchable(self) -> None:
        """Refuses `pick` where a new model is to be searched, since that has no Pareto front yet."""
        if self.pick is not None:
            raise InputError(
                "--pick takes a circuit from the Pareto front of a search, and a new model has none: "
                "search with --goal smallest or --max-cells, then run `gatemint quantize DIR --pick CELLS`"
            )

    def __post_init__(self) -> None:
        if self.goal not in get_args(GoalName):
            raise InputError(f"--goal must be faithful or smallest, not {self.goal!r}")
        if not 0 < self.tolerance < 1:
            raise InputError(f"--tolerance must be between 0 and 1, not {self.tolerance}")
        if self.bits is not None and not MIN_BITS <= self.bits <= MAX_BITS:
            raise InputError(f"--bits must be from {MIN_BITS} to {MAX_BITS}, not {self.bits}")
        if not 0 <= self.max_accuracy_loss < 1:
            raise InputError(
                "--max-accuracy-loss is a fraction from 0 up to 1 (0.01 is one point, or 1% more RMSE), "
                f"not {self.max_accuracy_loss}"
            )
        if self.max_accuracy_loss and not self.label_only:
            raise InputError("--max-accuracy-loss needs --goal smallest")
        if self.family not in get_args(FamilyName):
            raise InputError(f"--family must be auto, network, logic, trees or centres, not {self.family!r}")
        if self.target not in (None, *TARGETS):
            raise InputError(f"--target must be one of {', '.join(TARGETS)}, not {self.target!r}")
        if self.max_cells is not None and self.max_cells < MIN_CELLS:
            least = f"{MIN_CELLS} {self.chip.unit}s"
            raise InputError(f"--max-cells {self.max_cells} is too small: the least budget is {least}")
        if self.max_cells and (self.bits or self.max_accuracy_loss):
            other = "--bits" if self.bits else "--max-accuracy-loss"
            raise InputError(f"--max-cells and {other} each set the size: give only one of them")
        if self.pick is not None and (self.bits or self.max_cells):
            other = "--bits" if self.bits else "--max-cells"
            raise InputError(f"--pick and {other} each set the size: give only one of them")
        if not 0 < self.effort <= 1000:
            raise InputError(f"--effort must be above 0 and at most 1000, not {self.effort}")
        if self.seed < 0:
            raise InputError(f"--seed must be 0 or more, not {self.seed}")
        checked_ranges(self.ranges)
