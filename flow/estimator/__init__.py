"""The flow as scikit-learn estimators, one for each task."""

from .classifier import CircuitClassifier
from .detector import CircuitDetector
from .regressor import CircuitRegressor

__all__ = ["CircuitClassifier", "CircuitDetector", "CircuitRegressor"]
