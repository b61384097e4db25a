"""What the defaults detect in real tables, recordings and images, as the mean of five seeds."""

from statistics import mean

import pytest
from gatemint import flow
from gatemint.flow.store.contents import Run
from support.flow_tools import needs
from support.handover import check_handover

pytestmark = [pytest.mark.acceptance, needs("gcc", "iverilog")]

SEEDS = range(5)


def detector(source, folder, seed, goal="faithful", **reading):
    """A proved core, and its figures on the test rows in simulation."""
    report = flow.run(
        source,
        folder,
        reading=flow.TableOptions(**reading),
        training=flow.TrainOptions(seed=seed),
        quantizing=flow.QuantizeOptions(goal=goal, seed=seed),
        board="none",
        engine="compiled",
        all_rows=True,
    ).report
    assert report["proof"]["proved"] and report["compare"]["mismatches"] == 0
    return report["hardware"]["test"] | {"cells": report["quantize"]["logic_cells"]}


def means(figures, record_property):
    names = [name for name in ("detected", "false_alarms", "auc", "cells") if figures[0][name] is not None]
    for name in names:
        record_property(name, [one[name] for one in figures])
    return {name: mean(one[name] for one in figures) for name in names}


@pytest.mark.parametrize(("goal", "detected", "cells"), [("faithful", 0.95, 1500), ("smallest", 0.9, 300)])
def test_genuine_notes_alone_reveal_forgeries(data_dir, tmp_path, record_property, goal, detected, cells):
    figures = []
    for seed in SEEDS:
        figures.append(detector("banknote", folder := tmp_path / str(seed), seed, goal, normal=["0"]))
        check_handover(folder, Run.open(folder).table.values[::20], tmp_path)
    found = means(figures, record_property)
    assert found["detected"] >= detected and found["false_alarms"] <= 0.02 and found["cells"] <= cells


def test_one_healthy_recording_reveals_a_bearings_faults(data_dir, tmp_path, record_property):
    root, figures = data_dir / "signals/cwru", []
    for seed in SEEDS:
        figures.append(detector(root, folder := tmp_path / str(seed), seed, normal=["normal"], window=256))
        check_handover(folder, min(root.glob("*/*")), tmp_path)
    found = means(figures, record_property)
    assert found["detected"] >= 0.99 and found["false_alarms"] <= 0.03


def test_each_defect_of_steel_stands_out_from_the_others(data_dir, tmp_path, record_property):
    root, figures = data_dir / "images/neu-steel", []
    classes = sorted(one.name for one in root.iterdir())
    for seed in SEEDS:
        for unseen in classes:
            folder, normal = tmp_path / f"{unseen}-{seed}", [name for name in classes if name != unseen]
            flow.train(
                root, folder, reading=flow.TableOptions(normal=normal), training=flow.TrainOptions(seed=seed)
            )
            report = flow.prove(
                flow.compare(flow.export(flow.quantize(folder, strict=False)), vectors=5)
            ).report
            assert report["proof"]["proved"] and report["compare"]["mismatches"] == 0
            # The folder keeps only some of the test images, so the figures are those of the circuit's model.
            figures.append(report["fixed"]["test"] | {"cells": report["quantize"]["logic_cells"]})
        check_handover(folder, min((root / unseen).iterdir()), tmp_path)
    assert means(figures, record_property)["auc"] >= 0.9
