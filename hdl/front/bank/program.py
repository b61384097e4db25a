"""The filter bank's whole program, and the clocks that it takes."""

from collections.abc import Iterable
from functools import cached_property

from ....spec.formats import Range
from ....spec.front.bank.resonators import BankFront
from ....spec.front.logarithm import MANTISSA_BITS
from ....spec.front.onset import BLOCK
from . import trigger
from .assembly import Assembly
from .filters import code_word, filter_steps, smooth, take_sample, total_word
from .steps import IDLE, ZERO, Condition, Effect, Keep, Routine, Step, Word, load, shifted

COUNT_BITS = [Condition(Condition.COUNT_BIT0 + bit) for bit in range(4)]

_LEAST_HALVINGS = 3  # in a shorter loop, the branch would come before the exponent has moved
_PARTIAL_SUMS = 6  # outputs: a partial sum weighs an output, and a slope of up to two, by less than 2 each


class BankProgram:
    """Clears the filters, runs them on each sample, and takes their totals' logarithms after each stretch."""

    def __init__(self, front: BankFront) -> None:
        self.front = front
        self.channels = sorted({band.channel for band in front.bands})
        self.period = BLOCK if self.front.triggered else front.stretch_samples
        """The samples from one `Condition.LAST_SAMPLE` to the next."""
        total_bits = max(front.sum_bound(band) >> band.trim for band in front.bands).bit_length()
        self.halvings = max(total_bits - MANTISSA_BITS, _LEAST_HALVINGS)
        """The clocks of each logarithm."""
        largest = [max(front.sum_bound(band), _PARTIAL_SUMS * band.bound(front.span)) for band in front.bands]
        self.word_bits = Range(-1, max(*largest, trigger.LARGEST * self.front.triggered)).bits
        """A width at which no value wraps, other than one that is only added to others."""

    @cached_property
    def assembly(self) -> Assembly:
        sampling = self._sample_routines()
        firsts = [take_sample(one, n)[0].into(code_word(one).earlier) for n, one in enumerate(self.channels)]
        clears = [ZERO.into(word) for word in _states([Routine(firsts, "sample"), *sampling.values()])]
        return Assembly(
            {
                "reset": Routine(trigger.RESET if self.front.triggered else [IDLE], "start"),
                "start": Routine([IDLE], "start", Condition.OFFERED, "clear"),
                "clear": Routine([IDLE.doing(Effect.RESTART), *firsts, *clears], "sample"),
                **sampling,
                **(trigger.block_routines() if self.front.triggered else {}),
                **self._level_routines(),
                "measured": Routine([IDLE.doing(Effect.MEASURED)], "start"),
            }
        )

    def _sample_routines(self) -> dict[str, Routine]:
        halved, full = ([one for one in self.front.bands if one.halved == rate] for rate in (True, False))
        steps: list[Step] = []
        for number, channel in enumerate(self.channels):
            take, difference = take_sample(channel, number)
            steps += [take, difference.doing(Effect.ACCEPT) if channel == self.channels[-1] else difference]
            steps += smooth(channel) * any(band.channel == channel for band in halved)
        *others, last = filter_steps(full) or [IDLE]
        ending = "block" if self.front.triggered else "levels"
        return {
            "sample": Routine(steps[:1], "sample", Condition.OFFERED, "feed"),
            "feed": Routine(steps[1:], "full", Condition.COUNT_BIT0, "halved"),
            "halved": Routine(filter_steps(halved) or [IDLE], "details" if self.front.triggered else "full"),
            **(trigger.detail_routines("full") if self.front.triggered else {}),
            "full": Routine([*others, last.doing(Effect.COUNT)], "sample", Condition.LAST_SAMPLE, ending),
        }

    def _level_routines(self) -> dict[str, Routine]:
        routines, name, steps = {}, "levels", [IDLE.doing(Effect.NEXT_STRETCH)]
        halve = Step(Keep.HALF, effect=Effect.LOGARITHM)
        for number, band in enumerate(self.front.bands):
            total, loop = total_word(band), f"logarithm{number}"
            routines[name] = Routine([*steps, load(total), *shifted(IDLE, band.trim) * bool(band.trim)], loop)
            name, steps = f"levels{number + 1}", [ZERO.into(total).doing(Effect.NEXT_LEVEL)]
            routines[loop] = Routine([halve], loop, Condition.LOGARITHM_DONE, name)
        ending = "judge" if self.front.triggered else "measured"
        return routines | {name: Routine([*steps, IDLE], "sample", Condition.WINDOW_DONE, ending)}

    def sample_clocks(self, count: int) -> int:
        """Returns the clocks of the sample that follows `count` others in its window."""
        taken = {Condition.OFFERED, *(one for bit, one in enumerate(COUNT_BITS) if count >> bit & 1)}
        path = ["sample"]
        while path[-1] != "full":
            routine = self.assembly.routines[path[-1]]
            path.append(routine.branch if routine.condition in taken else routine.then)
        return self.assembly.clocks(*path)

    @cached_property
    def _stretch_clocks(self) -> int:
        """The clocks that follow a stretch's last block or sample."""
        names = [name for name in self.assembly.routines if name.startswith("levels")]
        return self.assembly.clocks(*names) + len(self.front.bands) * self.halvings

    def _trigger_clocks(self, path: Iterable[str]) -> int:
        return self.assembly.clocks(*path) if self.front.triggered else 0

    @cached_property
    def clocks(self) -> int:
        """The clocks of one result's transfers, up to `Effect.MEASURED`."""
        front, start, cycle = self.front, self.assembly.clocks("start", "clear"), 1 << len(COUNT_BITS)
        clocks = sum(self.sample_clocks(n) * len(range(n, front.samples, cycle)) for n in range(cycle))
        clocks += start + front.stretches * self._stretch_clocks + self.assembly.clocks("measured")
        if self.front.triggered:
            clocks += (
                (start + self._trigger_clocks(trigger.LEAD_PATH)) * (front.samples - front.window) // BLOCK
            )
            clocks += self._trigger_clocks(trigger.LATER_PATH) * (front.window // BLOCK - 1)
            clocks += self._trigger_clocks(trigger.FIRST_PATH + trigger.LAST_PATH)
        return clocks

    @cached_property
    def lag(self) -> int:
        """The clocks from the last sample's `Effect.ACCEPT` to `Effect.MEASURED`."""
        effects = [step.effect for step in self.assembly.routines["feed"].steps]
        rest = self.sample_clocks(self.front.window - 1) - effects.index(Effect.ACCEPT) - 1
        return rest + self._trigger_clocks(trigger.LATER_PATH + trigger.LAST_PATH) + self._stretch_clocks

    @cached_property
    def longest_pause(self) -> int:
        """Clocks that the time from one `Effect.ACCEPT` to the next does not pass, within one result."""
        paths = trigger.FIRST_PATH, trigger.LATER_PATH
        staying = max(map(self._trigger_clocks, paths)) + self._stretch_clocks * (self.front.stretches > 1)
        leaving = self._trigger_clocks((*trigger.LEAD_PATH, "start", "clear"))
        return self.sample_clocks(-1) + max(staying, leaving)


def _states(routines: Iterable[Routine]) -> list[Word]:
    """Returns the words that are read before they are stored, if the routines run in turn."""
    is_state: dict[Word, bool] = {}
    for step in (step for routine in routines for step in routine.steps):
        if step.source and is_state.setdefault(step.source, True) and step.source.step:
            is_state.setdefault(step.source.earlier, True)  # which takes its place, even if no step names it
        if step.target:
            is_state.setdefault(step.target, False)
    return [word for word in is_state if is_state[word]]
