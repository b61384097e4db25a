"""An option is declared once, and the command line follows."""

import inspect
import re

import pytest
import typer
from gatemint import flow
from gatemint.flow.cli import app
from gatemint.flow.stages.options import BuildOptions, CompareOptions, ExportOptions
from support.flow_tools import gatemint

FLAGS = {
    name: {flag for one in command.params for flag in one.opts}
    for name, command in typer.main.get_command(app).commands.items()
}
GROUPS = {
    flow.TableOptions: ("run", "train", "import", "tune"),
    flow.TrainOptions: ("run", "train"),
    flow.QuantizeOptions: ("run", "quantize"),
}


@pytest.mark.parametrize("group", GROUPS)
def test_every_field_is_a_flag_of_each_command_that_takes_its_class(group):
    for name, field in inspect.signature(group).parameters.items():
        (flag,) = field.annotation.__metadata__
        spelled = flag.name.split("/")[0] or "--" + name.replace("_", "-")
        assert [command for command in GROUPS[group] if spelled not in FLAGS[command]] == []


@pytest.mark.parametrize("command", ["", *FLAGS])
def test_the_help_names_no_python_type(command):
    shown = gatemint(*command.split(), "--help").out
    assert "Show this message" in shown
    assert re.findall(r"<[\w |]+>|\b(?:TEXT|INTEGER|FLOAT|BOOLEAN)\b", shown) == []


@pytest.mark.parametrize(
    ("function", "groups"),
    [
        (flow.export, [ExportOptions]),
        (flow.CircuitClassifier.export, [ExportOptions]),
        (flow.build, [BuildOptions]),
        (flow.compare, [CompareOptions]),
        (flow.run, [ExportOptions, BuildOptions, CompareOptions]),
    ],
)
def test_a_stage_shows_its_options_as_keywords_and_names_a_misspelt_one(function, groups):
    shown = inspect.signature(function).parameters
    for name, field in (item for group in groups for item in inspect.signature(group).parameters.items()):
        assert (shown[name].kind, shown[name].default) == (inspect.Parameter.KEYWORD_ONLY, field.default)
    for wrong in ("bord", "options"):
        with pytest.raises(TypeError, match=f"{function.__name__}.*'{wrong}'"):
            function("nowhere", **{wrong: None})


def test_predict_takes_no_flag_that_the_folder_remembers():
    flags = FLAGS["predict"]
    assert "--encoding" in flags
    assert not {"--label", "--positive", "--ignore", "--keep"} & set(flags)
