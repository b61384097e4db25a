"""The ONNX operators that are whole regressors."""

from collections.abc import Callable

import numpy as np

from .body import OnnxNode, Operator
from .heads import linear
from .trees import tree_regressor
from .values import Affine, UnsupportedError, affine_of


def _linear_regressor(node: OnnxNode) -> Affine:
    targets = node.attributes.get("targets", 1)
    bias = np.array(node.attributes.get("intercepts") or np.zeros(targets))
    if len(bias) != targets:
        raise UnsupportedError(f"has {len(bias)} intercepts for {targets} targets")
    return linear(node, np.array(node.attributes["coefficients"]), bias)


def _svm_regressor(node: OnnxNode) -> Affine:
    if node.attributes.get("one_class"):
        raise UnsupportedError("is a one-class SVM, and an outlier detector cannot be imported")
    weights = np.array(node.attributes["coefficients"])
    if vectors := node.attributes.get("n_supports", 0):  # without them, the coefficients are the weights
        if (kernel := node.attributes.get("kernel_type", "LINEAR")) != "LINEAR":
            raise UnsupportedError(f"has the kernel {kernel}, and only LINEAR can be imported")
        size = affine_of(node.inputs[0]).size
        weights = weights @ np.reshape(node.attributes["support_vectors"], (vectors, size))
    return linear(node, weights, np.array(node.attributes["rho"][:1]))


def _without_link(operator: Callable[[OnnxNode], Affine]) -> Operator:
    """Returns `operator`, made to refuse a `post_transform`."""

    def checked(node: OnnxNode) -> Affine:
        if (link := node.attributes.get("post_transform", "NONE")) != "NONE":
            raise UnsupportedError(
                f"has the post_transform {link}, which a circuit does not compute; a regressor needs NONE"
            )
        return operator(node)

    return checked


OPERATORS: dict[str, Operator] = {
    "LinearRegressor": _without_link(_linear_regressor),
    "SVMRegressor": _without_link(_svm_regressor),
    "TreeEnsembleRegressor": _without_link(tree_regressor),
}
