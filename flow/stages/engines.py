"""Opens the engine that the user names, from a run folder's files."""

from dataclasses import dataclass
from pathlib import Path

from ...common.errors import InputError
from ...common.progress import Progress
from ...common.text import command
from ...fpga.build_info import DEFAULT_BAUD
from ...sim.engines.engine import Engine, FixedEngine
from ...spec.chain import Chain
from ...spec.front.bank.resonators import BankFront
from ..store.contents import BITSTREAM, Run
from ..store.folder import StrPath
from ..store.migration import outdated_sensor_design

ENGINES = ("float", "fixed", "amaranth", "compiled", "netlist", "bitstream", "board")
WAVEFORM_ENGINES = ("amaranth", "compiled", "netlist")
BUILT_ENGINES = ("bitstream", "board")
"""The engines that run what `build` made."""


@dataclass(frozen=True)
class EngineChoice:
    """The engine that a command runs the circuit on."""

    engine: str | None = None
    """None where the user named none, which leaves the choice of a simulator to `engine_name`."""
    port: str | None = None
    baud: int | None = None
    vcd: StrPath | None = None

    @property
    def name(self) -> str:
        return "amaranth" if self.engine is None else self.engine

    def __post_init__(self) -> None:
        if self.name not in ENGINES:
            raise InputError(f"--engine must be one of {', '.join(ENGINES)}, not {self.name!r}")
        if self.name == "board" and not self.port:
            raise InputError("--engine board needs --port DEVICE, such as /dev/ttyUSB1")
        if self.name != "board" and (self.port is not None or self.baud is not None):
            raise InputError(f"--port and --baud are for --engine board, not {self.name}")
        if self.vcd is not None:
            if self.name not in WAVEFORM_ENGINES:
                raise InputError(f"--vcd needs one of the engines {', '.join(WAVEFORM_ENGINES)}")
            if Path(self.vcd).is_dir() or not Path(self.vcd).parent.is_dir():
                raise InputError(f"--vcd must name a file in a folder that exists, not {self.vcd}")


def engine_name(run: Run, choice: EngineChoice) -> str:
    """Returns the engine to use. Given a compiler, the default is `compiled` where Amaranth would be slow.

    A frame takes Amaranth a second, and the default vectors take a detector's serial core a minute.
    """
    from ...sim.native.library import find_compiler

    if choice.engine is not None or not find_compiler():
        return choice.name
    if run.front or (run.float_model.task.name == "anomaly" and run.require_export().core == "serial"):
        return "compiled"
    return choice.name


def open_engine(run: Run, choice: EngineChoice, progress: Progress) -> Engine:
    """Returns any engine but `float`, which has no codes. The caller closes it."""
    model, vcd = run.reference, None if choice.vcd is None else Path(choice.vcd)
    name = engine_name(run, choice)
    if name == "amaranth":
        from ...sim.engines.interpreted import AmaranthEngine

        return AmaranthEngine(run.core(), vcd=vcd)
    if name in ("compiled", "netlist"):
        from ...sim.engines.compiled import CompiledEngine, NetlistEngine

        kind = CompiledEngine if name == "compiled" else NetlistEngine
        described = run.description()
        resting = isinstance(run.front, BankFront) and described.core == "parallel"
        apart = resting and not run.folder.is_edited("core.v")
        return kind(model, run.verilog(), module=described.module, vcd=vcd, apart=apart, progress=progress)
    if name == "bitstream":
        from ...sim.engines.bitstream import BitstreamEngine
        from ...sim.engines.sensor import SensorEngine

        info = run.require_build()
        bitstream = run.folder.read(BITSTREAM + info.suffix)
        if info.sensor and isinstance(model, Chain):
            if fault := outdated_sensor_design(run, info):
                again = command("build", run.folder.path, "--sensor", info.sensor)
                raise InputError(f"an earlier gatemint built this bitstream, and {fault}: run `{again}`")
            return SensorEngine(model, bitstream, info, progress=progress)
        return BitstreamEngine(model, bitstream, info, progress=progress)
    if name == "board":
        from ...fpga.host.driver import BoardEngine

        assert choice.port is not None
        small_fifo = run.build is not None and (run.build.programmer, run.build.link) == ("pico-ice", "uart")
        return BoardEngine(model, choice.port, baud=link_baud(run, choice.baud), small_fifo=small_fifo)
    return FixedEngine(model)


def link_baud(run: Run, baud: int | None) -> int:
    """Returns the rate that was asked for, or else the one that was built."""
    if baud is not None:
        if baud <= 0:
            raise InputError(f"--baud must be above 0, not {baud}")
        return baud
    return run.build.baud if run.build else DEFAULT_BAUD
