"""One pair's map from scores to log density ratios."""

import numpy as np
import pytest
from scipy.special import expit

from companion.estimator._calibration import Calibration

SECOND = np.arange(4000) % 2 == 1
#: The true log ratios of two unit Gaussians that lie 3 apart.
TRUTH = 3 * np.random.default_rng(0).normal(np.where(SECOND, 1.5, -1.5))


def error(scores):
    """The mean error of the recalibrated posterior."""
    found = Calibration.fit(scores, SECOND, np.ones(len(scores)), False)(scores)
    return np.abs(expit(found) - expit(TRUTH)).mean()


def test_saturated_probabilities_are_read_alike_whichever_class_comes_second():
    weights = np.ones(len(TRUTH))
    forwards, backwards = expit(20 * TRUTH), expit(-20 * TRUTH)
    assert (forwards == 1).mean() > 0.3 and forwards.min() > 0
    one = Calibration.fit(forwards, SECOND, weights, True)(forwards)
    other = Calibration.fit(backwards, ~SECOND, weights, True)(backwards)
    assert np.abs(expit(one) - expit(-other)).max() < 0.01


def test_a_score_that_is_overconfident_of_one_class_alone_is_mended():
    assert error(TRUTH) < 0.01
    assert error(np.where(TRUTH > 0, 1.5 * TRUTH, TRUTH)) < 0.02


@pytest.mark.parametrize("scores", [TRUTH, -TRUTH, np.abs(TRUTH), -np.abs(TRUTH - 3)])
def test_the_map_never_falls(scores):
    calibration = Calibration.fit(scores, SECOND, np.ones(len(scores)), False)
    assert (np.diff(calibration(np.linspace(-50, 50, 1001))) >= 0).all()


def test_a_map_saved_with_one_slope_for_both_sides_is_read_as_it_was():
    saved = Calibration.__new__(Calibration)
    vars(saved).update(floors=None, centre=1, scale=2, coefficients=np.array([0.5, 3, 0.25]))
    x = np.array([-2, 0, 1])
    assert saved(2 * x + 1) == pytest.approx(0.5 + 3 * 0.7 * np.arcsinh(x / 0.7) + 0.25 * x)
