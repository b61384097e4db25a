"""A program written against a release keeps working. A pinned file is never written again."""

import json
from pathlib import Path

import pytest
from released.surface import describe_commands, describe_names

RELEASES = [json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("surface-*.json"))]
# The parameters whose defaults CHANGELOG.md says have changed, with the new ones.
CHANGED_DEFAULTS = {"strict": "True", "board": "None", "link": "None"}
REMOVED_MEMBERS = {"typed_labels"}


def released(part):
    return [pytest.param(name, old, id=name) for release in RELEASES for name, old in release[part].items()]


@pytest.fixture(scope="module")
def names():
    return describe_names()


@pytest.fixture(scope="module")
def commands():
    return describe_commands()


def check_takes_the_same_calls(old, new):
    def positional(parameters):
        return [one["name"] for one in parameters if one["kind"].startswith("POSITIONAL")]

    assert positional(new)[: len(positional(old))] == positional(old)
    added = {one["name"]: one for one in new}
    for one in old:
        now = added.pop(one["name"])
        changed = one | {"default": CHANGED_DEFAULTS.get(one["name"], one["default"])}
        assert now in (one, changed) or now | {"default": None} == one  # a required one may become optional
    assert [name for name, one in added.items() if one["default"] is None] == []


@pytest.mark.parametrize(("name", "old"), released("names"))
def test_a_released_name_takes_the_same_calls(names, name, old):
    new = names[name]
    check_takes_the_same_calls(old["parameters"], new["parameters"])
    assert set(old["errors"]) <= set(new["errors"])
    for member, parameters in old["members"].items():
        if member in REMOVED_MEMBERS:
            assert member not in new["members"]
        else:
            check_takes_the_same_calls(parameters or [], new["members"][member] or [])


@pytest.mark.parametrize(("name", "old"), released("commands"))
def test_a_released_command_takes_the_same_flags(commands, name, old):
    new, count = commands[name], len(old["required_arguments"])
    pairs = zip(old["required_arguments"], new["required_arguments"][:count], strict=True)
    assert all(before or not now for before, now in pairs)
    assert not any(new["required_arguments"][count:])
    assert {flag: new["flags"].get(flag) for flag in old["flags"]} == old["flags"]
    assert not any(one["required"] for flag, one in new["flags"].items() if flag not in old["flags"])
