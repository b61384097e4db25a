"""The rules of the source tree, and of the tests themselves."""

import sys
import tomllib
from types import ModuleType

from hypothesis import given, settings
from hypothesis import strategies as st
from support.flow_tools import ROOT

SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
FOLDERS = {
    module.parent.relative_to(ROOT)
    for package in ROOT.glob("*/__init__.py")
    for module in package.parent.rglob("*.py")
}


def test_the_wheel_holds_every_package():
    """An editable install finds a package that the list lacks, so no other quick test would notice."""
    assert set(SETUPTOOLS["packages"]) == {".".join(("gatemint", *folder.parts)) for folder in FOLDERS}
    assert set(SETUPTOOLS["package-dir"].values()) == {folder.parts[0] for folder in FOLDERS}


def test_property_tests_draw_the_same_whatever_has_been_imported(tmp_path, monkeypatch):
    def draws():
        drawn = []

        @settings(max_examples=300)
        @given(st.integers())
        def collect(number):
            drawn.append(number)

        collect()
        return drawn

    before, module = draws(), ModuleType("numbers_of_our_own")
    module.__file__ = str(tmp_path / "numbers_of_our_own.py")
    (tmp_path / "numbers_of_our_own.py").write_text(f"NUMBERS = {list(range(7_000_001, 7_000_900))}")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert draws() == before
