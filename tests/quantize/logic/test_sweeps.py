"""The compiled loops, against plain arithmetic and trying every case."""

import numpy as np
import pytest
from gatemint.quantize.logic.compiled.losses import CERTAIN
from gatemint.quantize.logic.compiled.state import Rules
from gatemint.quantize.logic.graph import Builder, count_cells, levelize, nodes_of, tidy
from gatemint.quantize.logic.pool import Draw
from gatemint.quantize.logic.sweeper import Sweeper
from support.truth_tables import nodes_in, number, outputs, pool_of, random_graph, signals

POINTS, CLASSES, VOTERS = 1024, 4, 3
EVERY = Draw(np.arange(POINTS, dtype=np.int32), np.full(POINTS, 1 / POINTS, dtype=np.float32))
UNIT = 0.7  # the logit of a vote
TABLES_ALONE = Rules(
    fan_in=6, bit_cells=1, price=0.0, memory=0.0, inherited=0.0, margin=0.0, rewires=False, restarts=0.0,
    growth=0.0, draws=4 * POINTS, room=0, surplus=0,
)  # fmt: skip
EVERY_MOVE = TABLES_ALONE._replace(rewires=True, restarts=0.5, growth=1.0, price=1e-4, room=5, surplus=5)


def sweeper_for(graph, roots, rng, classes=CLASSES):
    sweeper = Sweeper(len(graph.tables) + 20, classes, POINTS, 4 * POINTS, rng)
    steps = np.full(classes * VOTERS, np.exp(UNIT / 2**roots), dtype=np.float32)
    owners = np.arange(classes, dtype=np.int32).repeat(VOTERS if roots else 1)
    sweeper.use_loss(roots, owners, steps, np.ones(classes, dtype=np.float32))
    return sweeper


def plain_chances(rows, pool, roots):
    """Returns `p**q` of the right class given the votes or, with no roots, the chance of the label."""
    targets = pool.targets.T / CERTAIN
    if not roots:
        return targets[number(rows), np.arange(POINTS)]
    powers = np.exp(UNIT * rows.reshape(-1, VOTERS, POINTS).sum(axis=1))
    return (targets * (powers / powers.sum(axis=0)) ** (1 / 2**roots)).sum(axis=0)


def problem(seed, roots, inputs=70, fan_in=6):
    rng = np.random.default_rng(seed)
    graph, _ = random_graph(rng, inputs, 60, CLASSES * VOTERS if roots else 2, fan_in)
    bits = rng.integers(2, size=(inputs, POINTS))
    leaning = np.eye(CLASSES)[number(bits[:2] ^ bits[2:4] & bits[-2:])] + rng.random((POINTS, CLASSES)) / 4
    pool = pool_of(bits, leaning / leaning.sum(axis=1, keepdims=True))
    graph = levelize(graph, nodes_of(graph), int(graph.levels.max()), rng)
    return graph, bits, pool, sweeper_for(graph, roots, rng)


def downwards(graph):
    return nodes_of(graph)[::-1].copy()


@pytest.mark.parametrize("roots", [0, 1, 3])
@pytest.mark.parametrize(("inputs", "fan_in"), [(5, 4), (64, 6), (600, 6)])
def test_a_graph_s_values_and_loss_at_any_points(roots, inputs, fan_in):
    graph, bits, pool, sweeper = problem(inputs, roots, inputs, fan_in)
    points, rows = sweeper.rng.integers(POINTS, size=POINTS, dtype=np.int32), outputs(graph, bits)
    chances = sweeper.load(graph, pool, points)
    assert sweeper.outputs(graph, pool, points).tolist() == rows[:, points].tolist()
    assert chances == pytest.approx(plain_chances(rows, pool, roots)[points], abs=1e-5)


@pytest.mark.parametrize("roots", [0, 1, 3])
def test_a_visit_sums_what_each_entry_would_cost(roots):
    graph, bits, pool, sweeper = problem(1, roots)
    for node in downwards(graph)[:: len(nodes_of(graph)) // 4]:
        expected = []
        for address in range(1 << graph.arities[node]):
            chances = []
            for entry in (0, 1):
                nodes = nodes_in(graph)
                nodes[node - graph.bits][1][address] = entry
                chances.append(plain_chances(signals(nodes, bits)[graph.outputs], pool, roots).mean())
            expected.append((chances[0] - chances[1]) * 2**roots)
        # Small stakes in the votes are kept by chance, so those sums are right only on average.
        tries = 400 if roots else 1
        visits = (sweeper.sweep(graph, pool, EVERY, TABLES_ALONE, node[None])[0] for _ in range(tries))
        found = np.mean([one.sums[node, : len(expected)] for one in visits], axis=0)
        assert np.abs(expected).max() > 0
        assert found == pytest.approx(expected, abs=np.abs(expected).max() * (0.15 if roots else 1e-4))


@pytest.mark.parametrize("roots", [0, 1, 3])
@pytest.mark.parametrize(("inputs", "fan_in"), [(10, 4), (70, 6), (600, 6)])
def test_a_sweep_keeps_its_loss_and_its_count_of_cells_true(roots, inputs, fan_in):
    graph, bits, pool, sweeper = problem(2, roots, inputs, fan_in)
    rules, depth = EVERY_MOVE._replace(fan_in=fan_in), int(graph.levels.max())
    means = [plain_chances(outputs(graph, bits), pool, roots).mean()]
    for _ in range(5):
        cells = count_cells(graph, 1)
        graph = levelize(*sweeper.sweep(graph, pool, EVERY, rules, downwards(graph)), depth, sweeper.rng)
        expected = plain_chances(outputs(graph, bits), pool, roots)
        assert sweeper.loss.chances[:POINTS] == pytest.approx(expected, abs=1e-3)
        assert count_cells(graph, 1) <= cells + rules.room
        assert (graph.arities.max(), graph.levels.max()) <= (fan_in, depth)
        means.append(expected.mean())
    assert means[-1] > means[0] + 0.02


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("inputs", "fan_in"), [(30, 4), (600, 6)])
def test_a_visit_finds_the_best_of_all_replacements(seed, inputs, fan_in):
    rng = np.random.default_rng(seed)
    bits, own = rng.integers(2, size=(inputs, POINTS)), rng.permutation(inputs)[:fan_in].tolist()
    labels = (rng.normal(size=inputs) ** 3 @ (2 * bits - 1) > 0).astype(int)

    def errors(read):
        counts = np.bincount(2 * number(bits[read]) + labels, minlength=2 << len(read))
        return counts.reshape(-1, 2).min(axis=1).sum()

    least = min(errors([*own[:n], other, *own[n + 1 :]]) for n in range(fan_in) for other in range(inputs))
    builder = Builder.over(inputs)
    graph = builder.finish([builder.add(own, np.bitwise_count(np.arange(1 << fan_in)) & 1)])
    rules = TABLES_ALONE._replace(fan_in=fan_in, rewires=True)
    sweeper, pool = sweeper_for(graph, 0, rng, classes=2), pool_of(bits, np.eye(2)[labels])
    graph = tidy(*sweeper.sweep(graph, pool, EVERY, rules, nodes_of(graph)))
    assert (outputs(graph, bits)[0] != labels).sum() == least < errors(own)


def test_a_draw_favours_high_odds_and_its_weights_make_up_for_that():
    rng = np.random.default_rng(0)
    window, odds = np.arange(100, 4196, dtype=np.int32), rng.uniform(0.1, 1, 4096).astype(np.float32) ** 3
    weights, times = np.zeros(4196), np.zeros(4196)
    for _ in range(300):
        draw = Draw.of(window, odds, 1536, rng)
        drawn = draw.points[draw.weights > 0]
        assert len(set(drawn)) == len(drawn) > 1500
        weights[drawn] += draw.weights[draw.weights > 0] / 300
        times[drawn] += 1
    hard, easy = window[odds > 0.5], window[odds < 0.05]
    assert times[hard].mean() > 10 * times[easy].mean()
    assert [4096 * weights[one].mean() for one in (hard, easy)] == pytest.approx([1, 1], rel=0.03)
