"""Proves the stream protocol of a core, and so reduces it to one function from a sample to a result.

Each argument runs the design on bits that stand for every value at once, starting from a state of which
nothing is assumed, so what it shows holds after any history.
"""

from collections.abc import Sequence

from ....common.progress import Progress
from .design import Design
from .logic import FALSE, STALE, TRUE, UNKNOWN, Bits, Logic, NotProved
from .machine import Cycle, Machine, State, support

_CONTROL = ("s_axis_tready", "m_axis_tvalid")
_ALL = (*_CONTROL, "m_axis_tdata")
_TASK = "Running core.v on symbols"


def _inputs(
    *, rst: int = FALSE, valid: int = UNKNOWN, ready: int = UNKNOWN, data: Bits = ()
) -> dict[str, Bits]:
    ports: dict[str, Bits] = {"rst": (rst,), "s_axis_tvalid": (valid,), "m_axis_tready": (ready,)}
    return ports | {"s_axis_tdata": data} if data else ports


def _expect(step: Cycle, when: str, *, ready: int | None = None, valid: int | None = None) -> None:
    for port, level in zip(_CONTROL, (ready, valid), strict=True):
        if level is not None and step.outputs[port] != (level,):
            raise NotProved(f"{port} is not always {'high' if level else 'low'} {when}")


def check_outputs_are_registered(design: Design) -> None:
    """Checks that neither reset nor any other input can change a result, or offer one, within a clock."""
    read = support(design, [design.outputs["m_axis_tvalid"], design.outputs["m_axis_tdata"]])
    for name, nets in design.inputs.items():
        if not read.isdisjoint(nets):
            raise NotProved(
                f"m_axis_tvalid and m_axis_tdata do not come from registers alone: one reads {name}"
            )


def _after_reset(machine: Machine, logic: Logic, data: Bits = ()) -> State:
    step = machine.step(logic, machine.unknown, _inputs(rst=TRUE, data=data))
    _expect(step, "during reset, so a sample could be lost", ready=FALSE)
    return step.state


def _result(step: Cycle, latency: int) -> Bits:
    _expect(step, f"{latency} clock(s) after a sample is accepted", valid=TRUE)
    bits = step.outputs["m_axis_tdata"]
    if unknown := [n for n, bit in enumerate(bits) if bit < 0]:
        raise NotProved(
            f"m_axis_tdata[{unknown[0]}] depends on more than the fields of its own sample: "
            "on another sample (stages out of line), on padding, or on an undefined value "
            "such as a RAM holds until it is initialised or written"
        )
    return bits


def pipeline_function(
    design: Design, logic: Logic, sample: Bits, latency: int, progress: Progress, settling: int = 0
) -> Bits:
    """Returns the result for `sample` of a core that takes a sample every clock.

    A stall changes nothing, so it is enough to follow a pipeline that never stalls. The sample has
    stood on the input for `settling` clocks when it is accepted, and nothing is assumed of what came before.
    """
    machine, control = Machine(design, _ALL), Machine(design, _CONTROL)
    _check_stalls(machine, len(sample))

    flowing = _inputs(ready=TRUE)
    for state, when in ((_after_reset(control, logic), "reset"), (control.initial, "power-up")):
        for _ in range(latency):
            step = control.step(logic, state, flowing)
            _expect(step, f"between {when} and the first result", valid=FALSE)
            state = step.state

    gap = control.step(logic, control.unknown, _inputs(valid=FALSE, ready=TRUE))
    state = machine.unknown
    for clock in range(settling):
        progress(_TASK, clock, settling + latency)
        state = machine.step(logic, state, _inputs(ready=TRUE, data=sample)).state
    step = machine.step(logic, state, _inputs(valid=TRUE, ready=TRUE, data=sample))
    for clock in range(latency):
        progress(_TASK, settling + clock, settling + latency)
        gap, step = control.step(logic, gap.state, flowing), machine.step(logic, step.state, flowing)
    progress(_TASK, settling + latency, settling + latency)
    _expect(gap, f"{latency} clock(s) after a clock without a sample", valid=FALSE)
    return _result(step, latency)


def _check_stalls(machine: Machine, data_bits: int) -> None:
    """Checks that nothing is accepted and nothing moves while a result waits, and otherwise all advances."""
    logic = Logic()
    offered, *symbols = map(logic.input, range(1 + data_bits + len(machine.initial)))
    data, state = tuple(symbols[:data_bits]), symbols[data_bits:]
    outputs = machine.step(logic, state, {}).outputs
    (flag,) = outputs["m_axis_tvalid"]
    if flag & ~1 not in state or min(outputs["m_axis_tdata"]) < 0:
        raise NotProved("m_axis_tvalid and m_axis_tdata do not come from registers alone")

    def run(valid: int, ready: int) -> tuple[State, Cycle]:
        before = [valid ^ (flag & 1) if bit == flag & ~1 else bit for bit in state]
        return before, machine.step(logic, before, _inputs(valid=offered, ready=ready, data=data))

    before, waiting = run(valid=TRUE, ready=FALSE)
    _expect(waiting, "while a result waits", ready=FALSE)
    if waiting.state != before:
        raise NotProved("a register does not hold its value while a result waits")
    taken, empty, unasked = (run(*levels)[1] for levels in ((TRUE, TRUE), (FALSE, TRUE), (FALSE, FALSE)))
    for step in (taken, empty, unasked):
        _expect(step, "while no result waits", ready=TRUE)
    if empty.state != unasked.state or min(empty.state) < 0:
        raise NotProved("a register takes an undefined value, or one that depends on m_axis_tready")


def _join(a: Sequence[int], b: Sequence[int]) -> State:
    """Returns what holds in both states."""
    return [x if x == y >= 0 else STALE if x >= STALE <= y else UNKNOWN for x, y in zip(a, b, strict=True)]


def _settle(machine: Machine, logic: Logic, state: State, inputs: dict[str, Bits]) -> State:
    """Returns what holds in `state` and after any number of clocks with these inputs."""
    state = _join(state, state)
    while (wider := _join(state, machine.step(logic, state, inputs).state)) != state:
        state = wider
    return state


def sequence_function(
    design: Design, logic: Logic, sample: Bits, latency: int, progress: Progress, later: Sequence[Bits] = ()
) -> Bits:
    """Returns the result for `sample` of a core that works on one sample at a time.

    It is followed from idle, through every clock of its program and any wait for the result, back to idle.
    `later` are words that it takes in the clocks after `sample`; such a core's input is never undefined.
    """
    machine, other = Machine(design, _ALL), (STALE,) * len(sample) if later else ()
    ram = slice(machine.register_bits, None)
    initialised = UNKNOWN not in machine.initial[ram]

    def checked(state: State) -> State:
        """Returns `state` if its RAM is defined: after a reset in any clock, the next sample finds it so."""
        if initialised and min(state[ram], default=STALE) < STALE:
            raise NotProved("an undefined value can be written to a RAM")
        return state

    reset = _after_reset(machine, logic, other)
    reset[ram] = [STALE if initialised else UNKNOWN] * len(reset[ram])
    idle = checked(_settle(machine, logic, _join(reset, machine.initial), _inputs(valid=FALSE, data=other)))
    _expect(machine.step(logic, idle, _inputs()), "while the core is idle", ready=TRUE, valid=FALSE)

    step = machine.step(logic, idle, _inputs(valid=TRUE, data=sample))
    anything = _inputs(data=other)
    for clock in range(1, latency):
        progress(_TASK, clock, latency)
        inputs = _inputs(data=later[clock - 1]) if clock <= len(later) else anything
        step = machine.step(logic, checked(step.state), inputs)
        _expect(step, f"in clock {clock} of a sample's {latency}", ready=FALSE, valid=FALSE)
    progress(_TASK, latency, latency)

    waiting = checked(_settle(machine, logic, step.state, _inputs(ready=FALSE, data=other)))
    offer = machine.step(logic, waiting, anything)
    _expect(offer, "while a result waits", ready=FALSE)
    result = _result(offer, latency)
    if _join(idle, machine.step(logic, waiting, _inputs(ready=TRUE, data=other)).state) != idle:
        raise NotProved("the core does not return to idle when its result is taken")
    return result
