"""What the manual, the README and the examples of 0.1.0 (5143e3c) and 0.2.0 (6f1e6bd) show keeps working.

The lists are copied from those pages, as `git show 6f1e6bd:docs/python.md` gives them. A release adds to
them, and an entry goes only with a step in CHANGELOG.md. Whatever no page showed is free to change.
"""

import dataclasses
import inspect
import io
import pkgutil
import typing
from pathlib import Path

import pytest
import typer
from amaranth.hdl import Fragment
from gatemint import flow, hdl, train
from gatemint.flow.cli import app
from support.flow_tools import blobs, gatemint

MLP = Path(__file__).with_name("folders") / "0.1.0/mlp"

# architecture.md promises the names in each `__all__`, even those whose use no page shows.
NAMES = {
    "train": """CheckError DivergenceError FloatModel GatemintError Grid InputError Metrics MissingToolError
        Selection Split Table TrainOptions Training cross_validate from_arrays from_sklearn import_onnx
        load_banknote load_sample measure read_table split_rows table_from_arrays train_model""",
    "quantize": "FixedModel QuantizeOptions",
    "hdl": "ParallelCore SerialCore",
    "flow": """CheckError CircuitClassifier GatemintError InputError Prediction QuantizeOptions Result Size
        TableOptions TrainOptions build capture compare emulate export flash from_arrays from_sklearn
        import_model load predict prove quantize report run size train tune""",
}

READING = "label positive ignore keep group encoding drop_incomplete skip header decimal sheet region window"
TRAINING = """model hidden recipe seed optimizer init rate epochs batch_size patience regularization gamma
    support_vectors trees depth class_weight threshold ranges"""
QUANTIZING = "goal tolerance max_accuracy_loss max_cells family bits ranges raw_inputs effort seed"
EXPORTING = "core stages board name testbench progress"
BUILDING = "board baud link sensor pins progress"
LATER_STAGES = f"{EXPORTING} {BUILDING} engine port vectors all_rows vcd pair strict"

# Each call, and the keywords that it may be given. An argument in the brackets goes by position or by name;
# `_` is one whose name no page shows, and `name=` is a keyword that the call needs.
CALLS = {
    "flow.run(source, out)": f"labels reading data standardize training quantizing scheduler {LATER_STAGES}",
    "flow.train(table, out)": "labels reading training progress",
    "flow.import_model(model, out, data=)": """labels reading standardize seed class_weight threshold ranges
        progress""",
    "flow.tune(table, out)": """labels reading models hidden rates regularizations epochs trees depths folds
        seed class_weight ranges scheduler progress""",
    "flow.quantize(folder)": "quantizing scheduler strict progress",
    "flow.export(folder)": EXPORTING,
    "flow.size(folder)": "target progress",
    "flow.compare(folder)": "engine port baud vectors all_rows vcd progress",
    "flow.compare(folder, table)": "labels reading",
    "flow.prove(folder)": "progress",
    "flow.build(folder)": BUILDING,
    "flow.flash(folder)": "persist programmer keep_bootloader",
    "flow.emulate(folder)": "baud link sensor play progress",
    "flow.capture(folder, sensor=, port=)": "count samples pause baud flash board pins progress",
    "flow.predict(folder)": "engine port baud vcd progress",
    "flow.predict(folder, table)": "reading",
    "flow.report(folder)": "pair progress",
    "flow.load(folder)": "",
    "flow.from_sklearn(_)": "features",
    "flow.from_arrays(_, _)": "mean deviation head classes features",
    "flow.TableOptions()": READING,
    "flow.TrainOptions()": TRAINING,
    "flow.QuantizeOptions()": QUANTIZING,
    "flow.CircuitClassifier()": f"{TRAINING} {QUANTIZING}",
    "flow.CircuitClassifier.fit(_, _, _)": "",
    "flow.CircuitClassifier.predict(_, _)": "",
    "flow.CircuitClassifier.predict_proba(_, _)": "",
    "flow.CircuitClassifier.decision_function(_, _)": "",
    "flow.CircuitClassifier.export(_, folder)": EXPORTING,
    "flow.CircuitClassifier.build(_, folder)": "",  # it hands its keywords to `flow.run`
    "flow.Prediction.write_csv(_, file)": "",
    "train.load_sample()": "",
    "train.train_model(_, _)": "",
    "train.cross_validate(_, _)": "folds",
    "train.Grid()": "models",
    "train.FloatModel.scores(_, rows)": "",
    "train.FloatModel.predict(_, rows)": "",
    "quantize.FixedModel.encode(_, rows)": "",
    "quantize.FixedModel.predict(_, codes)": "",
    "quantize.FixedModel.decode(_, outputs)": "",
    "hdl.ParallelCore(_)": "stages",
    "hdl.SerialCore(_)": "",
}

FILE_FLAGS = "--encoding=cp1252 --drop-incomplete --skip=2 --header --no-header --decimal=, --sheet=A"
TABLE_FLAGS = f"""{FILE_FLAGS} --label=a --positive=yes --ignore=b --ignore=c --keep=d --keep=e --group=f
    --region=0,0,32,32 --window=64 -o out --out=out --seed=1 --class-weight=a=2 --class-weight=b=3
    --range=a=0:1 --range=b=0:1"""
TRAIN_FLAGS = """--model=mlp --hidden=10,8 --recipe=mlp-he --init=he --optimizer=adam --rate=0.1
    --batch-size=8 --epochs=9 --patience=0 --regularization=0.1 --gamma=1 --support-vectors=8
    --trees=9 --depth=2 --threshold=0.4"""
QUANTIZE_FLAGS = """--goal=smallest --tolerance=0.1 --max-accuracy-loss=0.01 --max-cells=99 --family=logic
    --bits=8 --range=a=0:1 --range=b=0:1 --raw-inputs --effort=0.5 --seed=1 --scheduler=address --strict"""
EXPORT_FLAGS = "--core=serial --stages=3 --name=top --testbench --board=none"
BUILD_FLAGS = "--board=ulx3s --baud=9600 --link=spi --sensor=adxl345 --pin=sck=1 --pin=cs=2"
ENGINE_FLAGS = "--engine=compiled --port=device --baud=9600 --vcd=wave.vcd"

# Each command with what it needs, and the flags that it may be given. One that is here twice repeats.
COMMANDS = {
    "run": f"{TABLE_FLAGS} {TRAIN_FLAGS} {BUILD_FLAGS}",
    "run table": f"{QUANTIZE_FLAGS} {EXPORT_FLAGS} {ENGINE_FLAGS} --vectors=9 --all-rows --pair=a,b",
    "run model.onnx --data table": "--standardize",
    "train": TRAIN_FLAGS,
    "train table": TABLE_FLAGS,
    "import model.onnx --data table": f"{TABLE_FLAGS} --standardize --threshold=0.4",
    "tune": """--model=mlp,svm --hidden=3 --hidden=6,3 --rate=0.1,0.2 --regularization=0,0.1 --epochs=9,99
        --trees=9,99 --depth=2,3 --folds=3 --scheduler=address""",
    "tune table": TABLE_FLAGS,
    "quantize folder": QUANTIZE_FLAGS,
    "export folder": EXPORT_FLAGS,
    "size folder": "--target=xilinx",
    "compare folder": f"{ENGINE_FLAGS} --vectors=9 --all-rows",
    "compare folder table": FILE_FLAGS,
    "prove folder": "",
    "build folder": BUILD_FLAGS,
    "flash folder": "--persist --keep-bootloader --programmer=name",
    "emulate folder": "--baud=9600 --link=spi --sensor=hm01b0 --play=files",
    "emulate --sensor hm01b0 --play files": "",
    "capture folder --sensor hm01b0 --port device": """--count=9 --samples=64 --pause=0.5 --baud=9600 --flash
        --board=icebreaker --pin=a=1 --pin=b=2""",
    "predict folder": f"{ENGINE_FLAGS} --values=1,-2 --values=3,4",
    "predict folder table": FILE_FLAGS,
    "report folder": "--pair=a,b",
    "boards": "",
}

BOARDS = "icebreaker icestick upduino3 pico-ice ulx3s ulx3s-25f ulx3s-45f ulx3s-85f tangnano9k tangnano20k"
CHOICES = [
    (flow.TrainOptions, "model", "mlp svm rbf trees"),
    (flow.TrainOptions, "recipe", "mlp-baseline mlp-he svm-ordered"),
    (flow.TrainOptions, "optimizer", "adam mini-batch full-batch"),
    (flow.TrainOptions, "init", "he small"),
    (flow.QuantizeOptions, "goal", "faithful smallest"),
    (lambda family: flow.QuantizeOptions(max_cells=99, family=family), "family", "auto network logic trees"),
]


@pytest.mark.parametrize("package", NAMES)
def test_each_public_name_is_still_there(package):
    module = pkgutil.resolve_name(f"gatemint.{package}")
    assert set(NAMES[package].split()) <= {name for name in module.__all__ if hasattr(module, name)}


def keywords_of(function):
    """Returns the names that `function` takes, with those of an `**options: Unpack[...]`."""
    names = set()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            for options in typing.get_args(parameter.annotation):
                names |= set(getattr(options, "__annotations__", ()))
        else:
            names.add(name)
    return names


@pytest.mark.parametrize("call", CALLS)
def test_each_call_still_binds(call):
    name, listed = call.removesuffix(")").split("(")
    function = pkgutil.resolve_name(f"gatemint.{name}")
    arguments = listed.replace(",", " ").split()
    positional = [one for one in arguments if not one.endswith("=")]
    needed = dict.fromkeys(one[:-1] for one in arguments if one.endswith("="))
    signature = inspect.signature(function)

    bound = signature.bind(*positional, **needed)
    assert all(bound.arguments.get(one) == one for one in positional if one != "_")
    signature.bind(*positional, **needed, **dict.fromkeys(CALLS[call].split()))
    assert set(CALLS[call].split()) <= keywords_of(function)


@pytest.fixture(scope="module")
def commands():
    return typer.main.get_command(app).commands


@pytest.mark.parametrize("line", COMMANDS)
def test_each_command_line_still_parses(commands, line):
    (name, *needed), flags = line.split(), COMMANDS[line].split()
    commands[name].make_context(name, list(needed))
    commands[name].make_context(name, needed + flags)

    names = [flag.split("=")[0] for flag in flags]
    repeatable = {flag for option in commands[name].params if option.multiple for flag in option.opts}
    assert {flag for flag in names if names.count(flag) > 1} <= repeatable


def test_each_named_choice_is_still_taken():
    for options, field, values in CHOICES:
        for value in values.split():
            options(**{field: value})
    assert set(BOARDS.split()) <= set(gatemint("boards").out.split())
    assert gatemint("--version").out


def test_the_errors_keep_their_bases():
    assert issubclass(flow.InputError, ValueError)
    assert issubclass(flow.InputError, flow.GatemintError) and issubclass(flow.CheckError, flow.GatemintError)


def lacking(value, members):
    return [name for name in members.split() if not hasattr(value, name)]


def test_the_results_keep_their_members():
    result = flow.load(MLP)
    rows, _ = blobs(rows=5, features=4)
    assert not lacking(result, "path report float_model fixed_model")
    assert not lacking(result.float_model, "features classes")
    assert len(result.float_model.scores(rows)) == len(result.float_model.predict(rows)) == 5

    prediction = flow.predict(result, rows)  # `typed_labels` went in 0.3.0
    assert not lacking(prediction, "labels indices classes outputs clamped sources windows")
    assert len(prediction.outputs["probability"]) == 5
    prediction.write_csv(io.StringIO())

    fixed = result.fixed_model
    codes, _clamped = fixed.encode(rows)
    outputs = fixed.predict(codes)
    assert outputs[:, 0].tolist() == prediction.indices.tolist()
    assert len(fixed.decode(outputs)) and len(fixed.classes) == 2
    assert [len(field.range) for field in fixed.inputs] == [2] * 4

    sizes = {field.name for field in dataclasses.fields(flow.Size)} | set(dir(flow.Size))
    assert {"lookup_tables", "registers", "block_rams", "cells"} <= sizes


@pytest.mark.parametrize("kind", [hdl.ParallelCore, hdl.SerialCore])
def test_the_cores_keep_their_members(kind):
    fixed = flow.load(MLP).fixed_model
    core = kind(fixed)
    assert not lacking(core, "i o model latency_cycles")
    assert core.input_packing.width == len(core.i.payload) and len(core.output_field(0)) == 1
    assert len(core.input_packing.pack(fixed.encode(blobs(rows=5, features=4)[0])[0])) == 5
    assert callable(core.output_packing.unpack)
    Fragment.get(core, platform=None)


def test_the_results_of_training_keep_their_members():
    table = train.load_sample()
    training = train.train_model(table, train.TrainOptions(hidden=(2,), epochs=2))
    assert training.metrics["test"].accuracy > 0 and training.options.epochs == 2
    selection = train.cross_validate(table, train.Grid(models=("svm",), epochs=(2,)), folds=2)
    assert not lacking(selection.best, "options mean spread")
