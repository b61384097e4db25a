"""Logic graphs: their parts against plain arithmetic, and the search from rows to a proved circuit."""

import itertools

import numpy as np
import pytest
from gatemint import flow
from gatemint.datasets.table import table_from_arrays
from gatemint.quantize.circuit.cost import budget_cells
from gatemint.quantize.goals.domain import Domain
from gatemint.quantize.logic.coding import label_codes
from gatemint.quantize.logic.distillation import Teacher
from gatemint.quantize.logic.graph import Gate, Graph, levelize, tidy
from gatemint.quantize.logic.packed import look_up, pack, unpack
from gatemint.quantize.logic.voting import VOTE_WEIGHTS, argmax_tree, counted_votes
from gatemint.train import TrainOptions, train_model
from support.networks import labels_of, network, rows_for, run
from support.problems import blobs, rings


def numbers(graph, bits):
    """For each point, the number that the graph's outputs spell."""
    values = graph.simulate(list(pack(bits)))
    return sum(unpack(values[n]).astype(int) << place for place, n in enumerate(graph.outputs))


def random_graph(rng, bits=6, nodes=30):
    graph = Graph.over(bits)
    for _ in range(nodes):
        inputs = rng.integers(len(graph.gates), size=rng.integers(5)).tolist()
        graph.add(Gate(tuple(inputs), int(rng.integers(1 << (1 << len(inputs))))))
    graph.outputs = list(range(len(graph.gates) - 8, len(graph.gates)))
    return graph


def learned(table, **options):
    training = train_model(table, TrainOptions(epochs=30))
    split = training.split
    given = table.values[split.fitting], table.labels[split.fitting], len(split.validation)
    result = run(training.model, *given, family="logic", effort=0.1, **options)
    return result, np.mean(labels_of(result.model, table.values[split.test]) == table.labels[split.test])


def test_a_table_on_packed_words_gives_its_entries():
    addresses = np.arange(64) % 16
    inputs = [pack(addresses >> n & 1) for n in range(4)]
    for table in [0, 0xFFFF, 0x6996, *np.random.default_rng(0).integers(1 << 16, size=300).tolist()]:
        assert unpack(look_up(table, inputs, 1)).tolist() == (table >> addresses & 1).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_tidying_and_levelling_keep_the_function(seed):
    rng = np.random.default_rng(seed)
    graph, bits = random_graph(rng), np.array(list(itertools.product((0, 1), repeat=6))).T.copy()
    levelled, levels = levelize(tidy(graph), None, rng)
    assert numbers(levelled, bits).tolist() == numbers(graph, bits).tolist()
    assert all(levels[n] < levels[node] for node, gate in enumerate(levelled.gates) for n in gate.inputs)


@pytest.mark.parametrize("weights", VOTE_WEIGHTS[:6])
@pytest.mark.parametrize("scores", [1, 3, 7, 10])
def test_the_argmax_tree_gives_the_first_largest_count(weights, scores):
    bits = np.random.default_rng(scores).integers(2, size=(scores * len(weights), 512))
    graph = counted_votes(len(bits), scores, weights)
    voters = [n for n in range(graph.bits, len(graph.gates)) if n not in graph.frozen]
    for bit, voter in enumerate(voters):
        graph.gates[voter] = Gate((bit,), 0b10)
    counts = np.array(weights) @ bits.reshape(scores, len(weights), -1)
    expected = counts.argmax(axis=0) if scores > 1 else 2 * counts[0] > sum(weights)
    assert numbers(argmax_tree(graph, scores), bits).tolist() == expected.tolist()


@pytest.mark.parametrize("classes", [2, 3, 5, 8, 10])
def test_every_value_of_the_label_s_bits_is_a_class(classes):
    codes = label_codes(classes).tolist()
    assert (codes[:classes], max(codes)) == (list(range(classes)), classes - 1)


@pytest.mark.parametrize(("table", "cells"), [(rings(1000), 40), (blobs(1000, classes=5, noise=0.3), 60)])
@pytest.mark.acceptance
def test_a_graph_learns_within_its_budget(table, cells):
    result, accuracy = learned(table, max_cells=cells)
    assert result.summary.family == "logic"
    assert budget_cells(result.model) <= cells
    assert accuracy > 0.9


def test_points_are_jittered_in_a_feature_that_is_constant_within_each_class():
    labels = np.arange(200) % 2
    rows = np.column_stack([labels, np.arange(200)]).astype(float)
    model = train_model(table_from_arrays(rows, labels), TrainOptions(epochs=1)).model
    given = Domain.of(model.features, rows, flow.QuantizeOptions()), rows, labels, np.ones(2), model, 0.25
    plain, jittered = (
        Teacher(*given, like_probes).draw(1000, np.random.default_rng(0)).columns[0]
        for like_probes in (False, True)
    )
    assert set(plain) == {0, 1}
    assert 200 < len(set(jittered)) < 300  # half are jittered, and half of those are clamped back


def test_a_graph_follows_a_model_without_labels_on_raw_inputs():
    model = network((3, 4, 1), seed=3, scale=0.5)
    rows, fresh = (np.round(3 * rows_for(model, 1000, seed)).clip(-8, 7) for seed in (1, 2))
    fixed = run(model, rows, max_cells=40, family="logic", raw_inputs=True, effort=0.1).model
    assert all((field.offset, field.frac) == (0, 0) for field in fixed.inputs if field.bits)
    expected = model.predict(fresh)
    assert np.mean(labels_of(fixed, fresh) != expected) < np.bincount(expected).min() / len(fresh) / 2


@pytest.mark.acceptance
def test_a_graph_goes_through_every_stage(tmp_path):
    quantizing = flow.QuantizeOptions(goal="smallest", family="logic", effort=0.05)
    table, training = blobs(classes=3, noise=0.2), TrainOptions(epochs=30)
    report = flow.run(
        table, tmp_path, training=training, quantizing=quantizing, board="none", vectors=20
    ).report
    assert (report["quantize"]["family"], report["quantize"]["meets_goal"]) == ("logic", True)
    assert (report["compare"]["mismatches"], report["proof"]["proved"]) == (0, True)


@pytest.mark.acceptance
def test_a_cluster_learns_the_same_graph(tmp_path):
    from distributed import LocalCluster

    quantizing = flow.QuantizeOptions(max_cells=40, family="logic", effort=0.3)
    flow.train(rings(), tmp_path)
    here = flow.quantize(tmp_path, quantizing=quantizing).fixed_model
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        there = flow.quantize(tmp_path, quantizing=quantizing, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 2
    assert there.fixed_model.fingerprint == here.fingerprint


@pytest.mark.acceptance
@pytest.mark.parametrize("family", ["logic", "trees"])
def test_each_family_builds_for_each_board(tmp_path, family):
    from gatemint.fpga.boards import BOARDS

    flow.train(blobs(classes=3), tmp_path)
    flow.quantize(tmp_path, quantizing=flow.QuantizeOptions(max_cells=80, family=family, effort=0.2))
    flow.export(tmp_path)
    for board in BOARDS:
        build = flow.build(tmp_path, board=board).report["build"]
        assert build["fmax_mhz"] >= build["clock_hz"] / 1e6
    flow.build(tmp_path, board="icebreaker")
    for engine in ("amaranth", "compiled", "netlist", "bitstream"):
        assert flow.compare(tmp_path, engine=engine).report["compare"]["mismatches"] == 0


@pytest.mark.acceptance
def test_a_large_imported_network_fits_a_budget_at_a_sample_a_clock(data_dir, tmp_path):
    rows, quantizing = (
        np.random.default_rng(0).normal(size=(20_000, 16)),
        flow.QuantizeOptions(max_cells=2000),
    )
    # The float model gives one class to a dozen of these rows, which the circuit may never predict.
    model = data_dir / "models/keras_jet.onnx"
    report = flow.run(model, tmp_path, data=rows, quantizing=quantizing, strict=False).report
    assert (report["core"]["interval_cycles"], report["build"]["board"]) == (1, "icebreaker")
    assert (report["compare"]["mismatches"], report["proof"]["proved"]) == (0, True)
    test = flow.load(tmp_path).report["quantize"]["test"]
    print(report["quantize"]["family"], report["quantize"]["logic_cells"], test)
    # The manual gives 4.8%. Another processor finds another circuit, and the standard error is 0.34 points.
    assert test["flips"] <= 0.055 * test["points"]
