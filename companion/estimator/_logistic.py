"""Penalised logistic regression on a few columns, by Newton's method.

Ten classes take a thousand small fits, of the default model and of its recalibration. A general
optimiser would spend nearly all of that time on its own overhead, and would stop short of the
minimum at a point that depends on rounding.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import expit

from companion._shared.arrays import Floats, Mask

_MOST_STEPS = 100  # six are usual
_BOLD_STEPS = 2  # are doubled: the loss curves most at the start, so the first steps fall short
_MOST_HALVINGS = 40  # of one step, by when it is lost in rounding
_SETTLED = 1e-6  # a fall in the loss so small that the step which made it was the last one needed
_DAMPING = 1e-10  # of the curvature, so that columns which say the same can be solved for


@dataclass(frozen=True)
class Regression:
    """The loss of coefficients b: the weighted log loss of ``design @ b + offset``, + b'Pb / 2.

    Attributes
    ----------
    design : array of shape (n, terms)
    targets, weights : arrays of shape (n,)
        Each row's share of the second class, and its weight.
    penalty : array of shape (terms, terms)
        The matrix P.
    offset : float
    """

    design: Floats
    targets: Floats
    weights: Floats
    penalty: Floats
    offset: float

    def loss(self, coefficients: Floats) -> float:
        log_odds = self.design @ coefficients + self.offset
        log_loss = self.weights @ (np.logaddexp(0, log_odds) - self.targets * log_odds)
        return float(log_loss + coefficients @ self.penalty @ coefficients / 2)

    def _newton_step(self, coefficients: Floats, at_limit: Mask) -> Floats:
        """The step to the minimum of the loss's parabola. A limit that presses holds its term."""
        p = expit(self.design @ coefficients + self.offset)
        gradient = (self.weights * (p - self.targets)) @ self.design + self.penalty @ coefficients
        rooted = self.design * np.sqrt(self.weights * p * (1 - p))[:, None]
        curvature = rooted.T @ rooted + self.penalty
        np.fill_diagonal(curvature, (1 + _DAMPING) * curvature.diagonal() + _DAMPING**2)
        held = at_limit & (gradient >= 0)
        if held.any():
            curvature[held] = curvature[:, held] = gradient[held] = 0
            curvature[held, held] = 1
        _, step, _ = dposv(curvature, -gradient)  # Cholesky's method
        return step

    def solve(self, lowest: Floats) -> Floats:
        """The coefficients of least loss, each at least its `lowest`, which is 0 or -inf."""
        coefficients = np.zeros(len(lowest))
        loss = self.loss(coefficients)
        for number in range(_MOST_STEPS):
            step = self._newton_step(coefficients, coefficients <= lowest)
            if number < _BOLD_STEPS:
                step *= 2
            for _ in range(_MOST_HALVINGS):
                moved = np.maximum(coefficients + step, lowest)
                new_loss = self.loss(moved)
                if new_loss <= loss:
                    break
                step /= 2
            if loss - new_loss <= _SETTLED and number >= _BOLD_STEPS:
                return moved
            coefficients = moved
            loss = new_loss
        return coefficients
