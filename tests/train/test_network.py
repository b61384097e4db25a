import numpy as np
import pytest
from gatemint.train.network.backprop import Perceptron
from gatemint.train.network.descent import Adam
from gatemint.train.tasks import Classification
from gatemint.train.tasks.losses import BinaryCrossEntropy, CrossEntropy, Hinge, sigmoid, softmax
from sklearn.metrics import hinge_loss, log_loss


@pytest.mark.parametrize("hinge", [False, True])
@pytest.mark.parametrize("sizes", [(4, 1), (3, 4), (4, 10, 1), (3, 5, 4, 3), (2, 3, 3, 3, 1)])
def test_gradients_match_finite_differences(sizes, hinge):
    task = Classification(max(sizes[-1], 2))
    loss = Hinge() if hinge else task.loss
    rng = np.random.default_rng(0)
    network = Perceptron(sizes)
    network.parameters[:] = rng.normal(size=len(network.parameters))
    x = rng.normal(size=(20, sizes[0]))
    targets = task.targets(rng.integers(task.classes, size=20))
    weights = rng.uniform(0, 2, 20) if len(sizes) % 2 else None
    gradient = network.gradient(x, targets, loss, 0.3, weights).copy()

    def cost(index, change):
        network.parameters[index] += change
        value = loss.value(network.scores(x), targets, weights) / len(x) + network.penalty(0.3)
        network.parameters[index] -= change
        return value

    differences = [(cost(n, 1e-6) - cost(n, -1e-6)) / 2e-6 for n in range(len(gradient))]
    assert gradient == pytest.approx(differences, abs=1e-7)


def test_losses_equal_scikit_learns():
    rng = np.random.default_rng(1)
    scores, labels = rng.normal(size=(30, 3)), np.arange(30) % 3
    assert CrossEntropy().value(scores, Classification(3).targets(labels)) / 30 == pytest.approx(
        log_loss(labels, softmax(scores))
    )
    lone, targets = scores[:, :1], Classification(2).targets(labels % 2)
    assert BinaryCrossEntropy().value(lone, targets) / 30 == pytest.approx(
        log_loss(labels % 2, sigmoid(lone))
    )
    assert Hinge().value(lone, targets) / 30 == pytest.approx(hinge_loss(labels % 2, lone[:, 0]))


def test_cross_entropy_is_exact_for_huge_scores():
    assert BinaryCrossEntropy().value(np.array([[5000.0], [-5000.0]]), np.zeros((2, 1))) == 5000
    assert CrossEntropy().value(np.array([[5000.0, 0, 0]]), np.array([[0.0, 1, 0]])) == 5000


@pytest.mark.parametrize(("init", "deviations"), [("he", [0.1, 0.2]), ("small", [0.01, 0.01])])
def test_initial_weights_have_the_stated_deviation(init, deviations):
    network = Perceptron((200, 50, 100))
    network.initialise(init, np.random.default_rng(0).standard_normal)
    assert [weights.std() for weights in network.weights] == pytest.approx(deviations, rel=0.03)
    assert not np.concatenate(network.biases).any()


def test_adam_corrects_its_first_steps():
    adam = Adam(2)
    assert adam.step(np.array([3.0, -0.5]), rate=1, done=0) == pytest.approx([1, -1])
    second = (0.9 * 3 + 1) / 1.9 / np.sqrt((0.999 * 9 + 1) / 1.999)
    assert adam.step(np.array([1.0, -0.5]), rate=1, done=0) == pytest.approx([second, -1])
