"""Turn one pair's held-out scores into log density ratios."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from companion.grid import Floats


class Calibration:
    """A rising map from a score to log(P_second / P_first)."""

    def __init__(self, scores: Floats, second: NDArray[np.bool_]) -> None:
        self.centre, self.scale = scores.mean(), scores.std() or 1.0
        n1, n0 = second.sum(), (~second).sum()
        targets = np.where(second, (n1 + 1) / (n1 + 2), 1 / (n0 + 2))
        basis = self._basis(scores)

        def loss(c: Floats) -> tuple[float, Floats]:
            z = basis @ c
            return (np.logaddexp(0, z) - targets * z).sum(), (expit(z) - targets) @ basis

        bounds = [(None, None), (0, None)]
        self.coefficients = minimize(loss, [0, 1], jac=True, method="L-BFGS-B", bounds=bounds).x
        self.coefficients[0] -= np.log(n1 / n0)

    def _basis(self, scores: Floats) -> Floats:
        return np.stack([np.ones_like(scores), (scores - self.centre) / self.scale], axis=-1)

    def __call__(self, scores: Floats) -> Floats:
        return self._basis(scores) @ self.coefficients
