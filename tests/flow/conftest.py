import shutil

import pytest
from support.flow_tools import gatemint, write_table

SMALL = ("--hidden", 3, "--epochs", 30, "--bits", 6, "--vectors", 50)


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("table") / "pumps.csv")


@pytest.fixture(scope="session")
def finished(tmp_path_factory, table):
    """A whole run, for reading only, and what it printed."""
    folder = tmp_path_factory.mktemp("finished") / "an out folder"
    return folder, gatemint("run", table, "-o", folder, *SMALL, "--no-strict")


@pytest.fixture
def built(finished, tmp_path):
    """A copy of the whole run. That it works shows that a folder can be moved."""
    return shutil.copytree(finished[0], tmp_path / "moved run")


@pytest.fixture(scope="session")
def _exported(tmp_path_factory, table):
    folder = tmp_path_factory.mktemp("exported") / "out"
    gatemint("train", table, "-o", folder, *SMALL[:4])
    gatemint("quantize", folder, *SMALL[4:6], "--no-strict")
    gatemint("export", folder)
    return folder


@pytest.fixture
def exported(_exported, tmp_path):
    """The same model, one stage at a time, as far as the core."""
    return shutil.copytree(_exported, tmp_path / "it's a run")
