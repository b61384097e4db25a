# amaranth: UnusedElaboratable=no
import numpy as np
import pytest
from gatemint.common.errors import InputError
from gatemint.datasets.table import table_from_arrays
from gatemint.fpga.boards import BOARDS, find_board
from gatemint.fpga.build_info import Resources
from gatemint.fpga.fitting import choose_core as fit
from gatemint.fpga.fitting.choose_core import build_fitting, choose_core, make_core
from gatemint.fpga.fitting.plans import estimate
from gatemint.fpga.toolchain.build import FitError, TimingError
from gatemint.quantize.circuit.cost import budget_cells, estimate_cost
from gatemint.quantize.circuit.target import XILINX
from gatemint.quantize.options import QuantizeOptions
from gatemint.quantize.quantizer import quantize
from gatemint.sim.engines.bitstream import BitstreamEngine
from gatemint.train.options import TrainOptions
from gatemint.train.trainer import train_model
from support.flow_tools import needs
from support.logic_models import voting_graph
from support.models import random_codes, random_model
from support.odd_models import kernel_model

SMALL = random_model(1, features=6, hidden=(4, 3))
LARGE = random_model(1, features=64, hidden=(32,), classes=10, input_bits=8, weight_bits=8)
HUGE = random_model(1, features=64, hidden=(300,), classes=10, input_bits=8, weight_bits=8)
LOGIC = voting_graph(0, classes=4)
ICEBREAKER = BOARDS["icebreaker"]


def board_with(**facts):
    board = find_board(ICEBREAKER.platform_class)
    vars(board).update(facts)
    return board


@pytest.fixture
def tools(monkeypatch):
    """In place of the tools: `errors` are raised in turn, then a build succeeds. `tried` lists the cores."""

    def build(core, board, io_config, **options):
        build.tried.append((core.kind, core.latency_cycles))
        if build.errors:
            raise build.errors.pop(0)
        return "a build"

    build.tried, build.errors = [], []
    monkeypatch.setattr(fit, "build_bitstream", build)
    return build


def test_a_small_model_gets_the_whole_pipeline_with_no_tool_run(tools):
    for board in (None, *BOARDS.values()):
        choice = choose_core(SMALL, board)
        assert (choice.core.kind, choice.stages) == ("parallel", None)
        assert choice.reason.startswith(f"Using the parallel core in {choice.core.latency_cycles} stages")
    assert tools.tried == []


def test_fewer_stages_where_that_makes_it_fit():
    full = estimate(SMALL, ICEBREAKER, "parallel", None).needs.logic_cells
    choice = choose_core(SMALL, board_with(capacity=Resources(full, 30)))
    assert choice.core.kind == "parallel"
    assert choice.stages == choice.core.latency_cycles < make_core(SMALL, "parallel").latency_cycles
    assert estimate(SMALL, ICEBREAKER, "parallel", choice.stages).needs.logic_cells < 0.95 * full


def test_serial_where_fewer_stages_would_miss_the_clock():
    full = estimate(SMALL, ICEBREAKER, "parallel", None).needs.logic_cells
    choice = choose_core(SMALL, board_with(capacity=Resources(full, 30), clock_hz=70e6))
    assert choice.core.kind == "serial"
    assert "too slow" in choice.reason


@pytest.mark.parametrize("model", [LARGE, kernel_model(0)], ids=["large", "kernel"])
def test_serial_for(model):
    assert choose_core(model, ICEBREAKER).reason.startswith("Using the serial core: the parallel core")


def test_what_is_asked_for_is_given():
    assert choose_core(SMALL, ICEBREAKER, stages=3).core.latency_cycles == 3
    assert choose_core(SMALL, ICEBREAKER, core="serial").core.kind == "serial"
    assert "--stages does not apply" in choose_core(LARGE, ICEBREAKER, stages=3).reason


@pytest.mark.parametrize("options", [{"core": "quick"}, {"core": "serial", "stages": 2}, {"stages": 0}])
def test_bad_requests(options):
    with pytest.raises(InputError, match=r"--core|--stages"):
        choose_core(SMALL, ICEBREAKER, **options)


@pytest.mark.acceptance
def test_when_nothing_fits_another_board_is_named():
    with pytest.raises(
        FitError, match=r"has 5280 logic cells and 30 block RAMs.*needs about.*--board (\S+)\."
    ) as caught:
        choose_core(HUGE, ICEBREAKER)
    advised = str(caught.value).partition("--board ")[2].partition(".")[0]
    assert choose_core(HUGE, BOARDS[advised]).core.kind == "serial"


def test_a_hopeless_core_is_refused_before_synthesis(tools):
    with pytest.raises(FitError, match=r"has 1280.*needs over \d+ logic cells"):
        build_fitting(HUGE, BOARDS["icestick"], core="parallel", stages=1)
    assert tools.tried == []


def test_an_estimate_that_proves_low_moves_on_to_fewer_stages(tools):
    tools.errors.append(FitError("too large"))
    choice, build = build_fitting(SMALL, ICEBREAKER)
    (_, first), (kind, second) = tools.tried
    assert (kind, build, choice.stages) == ("parallel", "a build", second)
    assert second < first
    assert "too large" in choice.reason


def test_a_timing_miss_moves_on_to_the_serial_core(tools):
    tools.errors.append(TimingError("too slow"))
    assert build_fitting(SMALL, ICEBREAKER)[0].core.kind == "serial"
    assert [kind for kind, _ in tools.tried] == ["parallel", "serial"]


def test_a_named_core_is_never_replaced(tools):
    tools.errors += [TimingError("too slow"), FitError("too large")]
    with pytest.raises(TimingError, match="too slow: use more --stages"):
        build_fitting(SMALL, ICEBREAKER, core="parallel", stages=1)
    with pytest.raises(FitError, match=r"too large.*--core auto"):
        build_fitting(SMALL, ICEBREAKER, core="parallel")
    assert len(tools.tried) == 2


def test_a_budget_sets_the_stages_unless_they_are_given():
    budget = budget_cells(LOGIC, 2)
    for board, core in [(None, "auto"), (ICEBREAKER, "auto"), (ICEBREAKER, "parallel")]:
        choice = choose_core(LOGIC, board, core=core, max_cells=budget)
        assert 1 < choice.stages < make_core(LOGIC, "parallel").latency_cycles
        assert f"about {choice.logic_cells} iCE40 logic cells, against a budget of {budget}" in choice.reason
        assert choice.logic_cells <= budget
    assert choose_core(LOGIC, ICEBREAKER, stages=9, max_cells=budget).stages == 9


def test_a_budget_gives_way_only_when_the_tools_miss_the_clock(tools):
    tools.errors.append(TimingError("too slow"))
    choice, _ = build_fitting(LOGIC, ICEBREAKER, max_cells=budget_cells(LOGIC, 1))
    assert tools.tried == [("parallel", 1), ("parallel", 2)]
    assert "more stages than the budget allows" in choice.reason


def test_with_no_board_the_cells_are_given():
    assert f"about {estimate_cost(SMALL).logic_cells} iCE40 logic cells" in choose_core(SMALL, None).reason


def test_a_core_for_another_chip_that_does_not_fit_is_told_the_board_s_target():
    with pytest.raises(FitError, match=r"--target ice40 --max-cells \d+ leaves room"):
        choose_core(voting_graph(0, features=400, classes=10), BOARDS["icestick"], target=XILINX)


def test_tables_never_go_to_the_serial_core(tools):
    with pytest.raises(InputError, match="serial core does not support the operation TruthTable"):
        choose_core(LOGIC, ICEBREAKER, core="serial")
    with pytest.raises(FitError, match=r"serial core cannot compute.*--board icebreaker.*--max-cells \d+"):
        choose_core(voting_graph(0, features=400, classes=10), BOARDS["icestick"])
    tools.errors.append(TimingError("too slow"))
    with pytest.raises(TimingError, match="use more --stages"):
        build_fitting(LOGIC, ICEBREAKER)
    assert len(tools.tried) == 1


@pytest.mark.acceptance
@needs("icebox_vlog", "g++")
def test_the_digits_network_builds_for_the_icebreaker_and_its_bitstream_is_exact():
    from sklearn.datasets import load_digits

    table = table_from_arrays(*load_digits(return_X_y=True))
    training = train_model(table, TrainOptions(hidden=(32,)))
    rows = training.split.fitting
    model = quantize(training.model, table.values[rows], table.labels[rows], QuantizeOptions(bits=8)).model
    choice, build = build_fitting(model, ICEBREAKER)
    codes = np.concatenate([model.encode(table.values[:100])[0], random_codes(model, 100)])
    assert choice.core.kind == "serial"
    assert np.array_equal(
        BitstreamEngine(model, build.bitstream, build.info).run(codes), model.predict(codes)
    )
