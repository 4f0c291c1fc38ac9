"""Newton's method against a general optimiser."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from companion.estimator._logistic import Regression


@pytest.mark.parametrize("kind", ["plain", "separable", "repeated", "in huge units"])
def test_the_minimum_is_found_within_the_limits(kind):
    rng, lowest = np.random.default_rng(0), np.array([-np.inf, 0, 0, 0])
    n_held = 0
    for _ in range(25):
        design = rng.normal(size=(60, 4)) + rng.normal(size=(60, 1))
        if kind == "repeated":
            design[:, 2] = design[:, 1]
        log_odds = design @ rng.normal(size=4) * (1000 if kind == "separable" else 1)
        targets = (rng.random(60) < expit(log_odds)).clip(1e-3, 1 - 1e-3)
        weights, penalty = rng.lognormal(size=60), np.diag([0, 0, 0, 0.3])
        units = np.array([1, 1, 1e6 if kind == "in huge units" else 1, 1])
        found = Regression(design * units, targets, weights, penalty, 0.5).solve(lowest) * units
        loss = Regression(design, targets, weights, penalty, 0.5).loss
        best = minimize(loss, np.zeros(4), bounds=[(low, None) for low in lowest])
        assert (found >= lowest).all() and loss(found) < best.fun + 1e-5
        n_held += (found == 0).any()
    assert n_held > 5
