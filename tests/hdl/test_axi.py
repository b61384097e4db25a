import json
from pathlib import Path

import pytest
from cocotb_tools.runner import get_runner
from gatemint.common.core_name import MODULE
from gatemint.hdl.export.verilog import core_verilog
from gatemint.hdl.parallel import ParallelCore
from gatemint.hdl.serial.core import SerialCore
from support.cases import slow
from support.icarus import needs_icarus
from support.models import random_codes, random_model


@needs_icarus
@pytest.mark.parametrize(("kind", "rows"), [(ParallelCore, 400), slow(SerialCore, 60)])
def test_cocotbext_axi_streams_through_the_core(kind, rows, tmp_path, monkeypatch):
    core = kind(random_model(2, features=4, hidden=(5,), readout="probability", input_bits=7))
    codes = random_codes(core.model, rows)
    (tmp_path / "core.v").write_text(core_verilog(core))
    (tmp_path / "requests.json").write_text(json.dumps(core.input_packing.pack(codes).tolist()))

    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner = get_runner("icarus")
    runner.build(
        sources=[tmp_path / "core.v"], hdl_toplevel=MODULE, build_dir=tmp_path, timescale=("1ns", "1ps")
    )
    runner.test(test_module="axi_bench", hdl_toplevel=MODULE, test_dir=tmp_path)

    replies = json.loads((tmp_path / "replies.json").read_text())
    assert replies == core.output_packing.pack(core.model.predict(codes)).tolist()
