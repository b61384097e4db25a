"""Sequential minimal optimisation of a two-class soft-margin SVM's dual.

Pairs are chosen by second-order gain (Fan, Chen and Lin, JMLR 6, 2005).
"""

import numpy as np

from ...common.arrays import Floats

TOLERANCE = 1e-3
"""The solution is accepted when no pair of rows violates the optimality conditions by more."""


class Smo:
    """Maximises `signs @ c - c @ kernel @ c / 2` where `c` sums to 0 and each `signs * c` is in 0..`bound`.

    The scores are `kernel @ coefficients + bias`. The kernel's diagonal must be 1, as an RBF's is.
    A bound for each row weighs the rows.
    """

    def __init__(self, kernel: Floats, signs: Floats, bound: Floats | float) -> None:
        self._kernel, self._signs = kernel, signs
        self._low, self._high = np.minimum(signs * bound, 0.0), np.maximum(signs * bound, 0.0)
        self._slope = signs.astype(np.float64)  # of the objective: signs - kernel @ coefficients
        self.coefficients = np.zeros(len(signs))
        self.converged = bool(np.ptp(signs) == 0)  # with one class, only 0 meets the constraints

    def run(self, steps: int) -> None:
        """Improves up to `steps` pairs of coefficients."""
        kernel, slope, coefficients = self._kernel, self._slope, self.coefficients
        for _ in range(0 if self.converged else steps):
            up = np.where(coefficients < self._high, slope, -np.inf).argmax()
            gaps = np.maximum(slope[up] - slope, 0.0) * (coefficients > self._low)
            if gaps.max() < TOLERANCE:
                self.converged = True
                return
            curvatures = np.maximum(2 - 2 * kernel[up], 1e-12)  # 0 between repeated rows
            down = (gaps * gaps / curvatures).argmax()
            headroom, footroom = self._high[up] - coefficients[up], coefficients[down] - self._low[down]
            step = min(gaps[down] / curvatures[down], headroom, footroom)
            # A coefficient that reaches its bound must equal it, or it would stay movable for ever.
            coefficients[up] = self._high[up] if step == headroom else coefficients[up] + step
            coefficients[down] = self._low[down] if step == footroom else coefficients[down] - step
            slope -= step * (kernel[up] - kernel[down])

    @property
    def bias(self) -> float:
        """The middle of the biases that the optimality conditions allow."""
        rising = self._slope[self.coefficients < self._high]
        falling = self._slope[self.coefficients > self._low]
        if not len(rising) or not len(falling):
            return float(self._signs[0])
        return float(rising.max() + falling.min()) / 2

    @property
    def sums(self) -> Floats:
        """The scores without the bias."""
        return self._signs - self._slope
