import itertools

import numpy as np
import pytest

from companion import RatioBounds
from companion.grid import uniform_grid
from companion.theory.budget import inherent_uncertainty, prevalence_bracket


def log_ratios(n, seed=0):
    rng = np.random.default_rng(seed)
    return 2 * rng.normal(np.where(rng.random(n) < 0.7, -1, 1))[None]


def estimate(logs):
    return prevalence_bracket(RatioBounds.from_log_ratios(logs))[0][0]


def test_inherent_uncertainty_agrees_with_exact_ratio_bounds():
    densities, chi = np.random.default_rng(0).random((50, 4)), [0.1, 0.2, 0.3, 0.4]
    expected, _ = RatioBounds.from_log_densities(np.log(densities)).uncertainty_bounds(chi)
    np.testing.assert_allclose(inherent_uncertainty(densities, chi), expected)


def test_a_point_that_cannot_occur_has_no_uncertainty_value():
    assert np.isnan(inherent_uncertainty([[0, 0], [0, 1]], [1, 0])).all()


@pytest.mark.parametrize("densities", [[-1, 2], [np.nan, 1], [np.inf, 1], 3.0])
def test_bad_densities_are_refused(densities):
    with pytest.raises(ValueError, match="densities"):
        inherent_uncertainty(densities, [0.5, 0.5])


def test_exact_ratios_give_the_maximum_of_the_likelihood():
    logs, shares = log_ratios(200), np.linspace(0, 1, 2001)[:, None]
    likelihood = np.log(shares + (1 - shares) * np.exp(logs)).sum(axis=1)
    low, high = prevalence_bracket(RatioBounds.from_log_ratios(logs))
    np.testing.assert_allclose(low, high)
    assert low[0] == pytest.approx(shares[likelihood.argmax(), 0], abs=5e-4)


def test_bracket_is_the_range_over_all_corners_of_the_intervals():
    logs = np.array([[-1.5, -1.0, -0.3, 0.4, 1.6]])
    bounds = RatioBounds.from_log_ratios(logs, uniform_grid(9))
    ends = zip(bounds.lower[:, 0, 1], bounds.upper[:, 0, 1], strict=True)
    estimates = [estimate(np.log([corner])) for corner in itertools.product(*ends)]
    low, high = prevalence_bracket(bounds)
    np.testing.assert_allclose([low[0], high[0]], [min(estimates), max(estimates)])
    np.testing.assert_allclose(low + high[::-1], 1)
    assert low[0] < estimate(logs) < high[0]


def test_bracket_shrinks_with_the_grid_and_not_with_the_sample():
    def width(n, size):
        bounds = RatioBounds.from_log_ratios(log_ratios(n), uniform_grid(size))
        low, high = prevalence_bracket(bounds)
        return high[0] - low[0]

    assert width(100_000, 19) == pytest.approx(width(1000, 19), rel=0.15)
    assert width(1000, 199) < width(1000, 19) / 8


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [
        ([0, 0], [np.inf, np.inf], [0, 1]),
        ([1, 1], [1, 1], [0, 1]),
        ([0, 0, 0, np.inf], [0, 0, 0, np.inf], [0.75, 0.75]),
        ([2, 3], [4, np.inf], [0, 0]),
        ([0, 0.1], [0.5, 0.5], [1, 1]),
    ],
)
def test_bracket_at_the_extremes(lower, upper, expected):
    bounds = RatioBounds(*(np.multiply.outer(end, np.ones((2, 2))) for end in (lower, upper)))
    np.testing.assert_allclose(np.array(prevalence_bracket(bounds))[:, 0], expected)


def test_bracket_refuses_three_classes_and_no_points():
    with pytest.raises(ValueError, match="two classes"):
        prevalence_bracket(RatioBounds.from_log_densities(np.zeros((1, 3))))
    with pytest.raises(ValueError, match="no points"):
        prevalence_bracket(RatioBounds.from_log_ratios([[0.0]])[:0])
