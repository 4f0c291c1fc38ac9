"""The construction of the intervals, on refits whose answers are known."""

import numpy as np
import pytest
from scipy.stats import norm, t
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from companion import RatioBounds
from companion.estimator._intervals import admit, open_tails
from companion.estimator._resampling import (
    Reading,
    SamplingError,
    agreement,
    plan_halving,
    reliability,
)
from companion.estimator._routes import HeldOut, Refit, Route, Threshold
from companion.estimator._rows import Labelled

GRID = np.array([0.2, 0.5, 0.8])


def table(classes, groups=None, **keywords):
    """Rows whose one feature is their number."""
    numbers = np.arange(len(classes))
    groups = numbers if groups is None else np.asarray(groups)
    return Labelled(numbers[:, None].astype(float), np.asarray(classes), groups, keywords)


def of_sizes(*sizes):
    return table(np.repeat(np.arange(len(sizes)), sizes))


class Recording(Route):
    def fit(self, data, folds, n_jobs):
        self.data, self.folds = data, folds
        return [HeldOut(folds.held_out, data.X[folds.held_out, 0])] * len(self.pairs)


class Constant(Route):
    """A refit that gives the same log ratios whatever it is shown."""

    def __init__(self, values):
        self.values = values

    def log_ratios(self, X, n_jobs):
        return self.values


def intervals(route, estimate, changes, freedom=3, scale=1.0, cautious=False):
    """The logs of the ends at 90%, as (pairs, n), if refits differ from `estimate` by `changes`."""
    estimate = np.array(estimate, dtype=float)
    refits = [Constant(estimate + change) for change in changes]
    each = np.ones(len(estimate), int)
    error = SamplingError(refits, scale * each, freedom * each, cautious)
    bins = RatioBounds.from_log_ratios(estimate, GRID)
    bounds = error.bounds(route, None, estimate, bins, 0.9, None)
    j, k = np.triu_indices(bins.n_classes, 1)
    with np.errstate(divide="ignore"):
        return np.log([bounds.lower[:, j, k].T, bounds.upper[:, j, k].T])


@pytest.mark.parametrize(
    ("n_pairs", "cautious", "tail"),
    [(1, False, 0.05), (6, False, 0.025), (1, True, 0.05), (3, True, 0.025), (6, True, 0.1 / 6)],
)
def test_the_interval_is_students_with_the_miss_shared_by_the_classes(n_pairs, cautious, tail):
    changes = [0.1, 0.3, 0.5, 0.9]
    estimate = np.full((n_pairs, 1), 0.7)
    low, high = intervals(Constant(None), estimate, changes, scale=0.5, cautious=cautious)
    margin = t.ppf(1 - tail, 3) * 0.5 * np.std(changes, ddof=1)
    assert low == pytest.approx(0.7 - margin) and high == pytest.approx(0.7 + margin)


def test_one_degree_of_freedom_gives_an_interval_and_none_gives_the_whole_line():
    margin = t.ppf(0.95, 1) * np.std([-0.1, 0.1], ddof=1)
    assert intervals(Constant(None), [[0]], [-0.1, 0.1], 1).ravel() == pytest.approx(
        [-margin, margin]
    )
    assert intervals(Constant(None), [[0]], [-0.1, 0.1], 0).ravel().tolist() == [-np.inf, np.inf]


def test_a_threshold_counts_bias_and_reaches_outward_where_the_recalibration_is_unsure():
    route = Threshold(None, [0, 1], GRID, 0)
    route.variances = lambda X, n_jobs: np.array([[0, 0.24**2, 0.81, 0.81]])
    estimate = np.array([[2, 2, 0.5, -0.5]])
    low, high = intervals(route, estimate, [0.4, 0.4], scale=0.5)  # all bias: an error of 0.2
    near, far = 0.2 * t.ppf(0.95, 3), 0.9 * norm.ppf(0.95)
    assert (estimate - low)[0] == pytest.approx([near, near, near, far])
    assert (high - estimate)[0] == pytest.approx([near, near, far, near])
    low, high = intervals(route, estimate, [0.4, 0.4], scale=0.5, cautious=True)
    assert (estimate - low)[0] / t.ppf(0.95, 3) == pytest.approx([0.2, 0.24, 0.3, 0.9])
    assert (high - estimate)[0] / t.ppf(0.95, 3) == pytest.approx([0.2, 0.24, 0.9, 0.3])


def test_a_refits_bin_stretches_to_where_the_held_out_rows_put_the_ratio():
    route, margin = Refit(None, [0, 1], GRID, 0), t.ppf(0.95, 3) * np.std([0, 0.2], ddof=1)
    assert intervals(route, [[0.7]], [1.9, 2.1]).ravel() == pytest.approx([0, 2.7 + margin])
    assert intervals(route, [[0.7]], [-1.9, -2.1]).ravel() == pytest.approx(
        [-1.3 - margin, np.log(4)]
    )


@pytest.mark.parametrize(
    ("rows", "taken"),
    [
        ([40, 100], [20, 50]),
        ([10_000, 300], [2000, 150]),
        ([3000] * 10, [500] * 10),
    ],
)
def test_a_resample_takes_half_of_a_class_up_to_a_limit(rows, taken):
    data = of_sizes(*rows)
    halving = plan_halving(data.classes, data.groups)
    assert halving.shares == pytest.approx(np.divide(taken, rows))
    training, held_out = halving.draw(data, np.random.RandomState(0))
    assert not (training & held_out).any()
    for half in (training, held_out):
        assert np.bincount(data.classes[half]).tolist() == taken


def test_large_groups_are_not_cut_to_a_handful():
    groups = np.arange(80_000) // 200
    assert plan_halving(groups % 2, groups).sizes.tolist() == [50, 50]


def test_a_mixed_group_goes_with_the_class_that_has_fewer_groups():
    groups = np.r_[np.arange(8), 0, 1]
    halving = plan_halving(np.repeat([0, 1], [8, 2]), groups)
    assert halving.strata.tolist() == [1, 1, 0, 0, 0, 0, 0, 0]
    assert halving.sizes.tolist() == [3, 1] and halving.n_groups.tolist() == [8, 2]


def test_a_stratum_of_one_group_or_none_has_a_share_between_0_and_a_half():
    assert plan_halving(np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])).shares.tolist() == [0.5] * 2
    data = table([0, 0, 0, 1, 1], [0, 1, 2, 3, 3])
    halving = plan_halving(data.classes, data.groups)
    assert halving.shares.tolist() == [0.5, 0]
    assert all(half[3:].all() for half in halving.draw(data, np.random.RandomState(0)))


def test_a_pair_is_scaled_by_its_larger_share_and_freed_by_its_fewer_groups():
    route = Recording(None, [0, 1, 2], GRID, 0)
    error = SamplingError.fit(route, of_sizes(4, 6665, 13_330), 6, 0, None)
    assert error.scales == pytest.approx([1, 1, 0.5])
    assert error.freedom.tolist() == [3, 3, 5] and len(error.refits) == 6


def test_each_refit_gets_its_own_seed_and_halves_of_the_prepared_rows():
    model = make_pipeline(SimpleImputer(strategy="constant", fill_value=-1), GaussianNB())
    data = table(np.arange(40) % 2, np.arange(40) // 4, sample_weight=np.arange(40.0))
    data.X[0] = np.nan
    route = Recording(model[1:], [0, 1], GRID, 0, preparation=model[:1])
    refits = SamplingError.fit(route, data, 3, 0, None).refits
    assert len({refit.seed for refit in refits}) == 3
    assert all(1000 < refit.seed < 2**31 for refit in refits)  # what a signed 32-bit seed can hold
    for refit in refits:
        assert refit.data.X[:, 0].tolist() == [-1, *refit.data.weights[1:]]
        assert (refit.folds.training[0] == ~refit.folds.held_out).all()
        assert refit.folds.held_out.sum() == 20


@pytest.mark.parametrize("share", [0.1, 0.5])
@pytest.mark.parametrize("signal", [0.2, 0.9])
def test_the_share_of_signal_is_recovered_from_refits_that_share_some_noise(signal, share):
    rng, classes = np.random.default_rng(0), np.arange(4000) % 2
    common = rng.normal(9 * classes, np.sqrt(signal + share * (1 - signal)))
    readings = [Reading(np.arange(4000), np.zeros(4000))]
    for slope in range(1, 16):
        rows = rng.permutation(4000)[:2000]
        own = rng.normal(common[rows], np.sqrt((1 - share) * (1 - signal)))
        readings.append(Reading(rows, slope * own))
    correlation = np.array(agreement(readings, classes))
    assert reliability(correlation, share, 100) == pytest.approx(signal, abs=0.03)
    assert reliability(correlation, share, 1) == 1
    assert reliability(np.array(agreement(readings[:2], classes)), share, 100) == 0.01


def test_far_ends_move_outward_and_no_flag_is_lost():
    far = np.log(100)
    low = np.array([[1, 1], [far + 1, far + 6], [-far - 2, 1]])
    high = np.array([[far + 9, 2], [far + 2, far + 7], [2, far + 1]])
    bounds = RatioBounds.from_log_ratios(low).with_log_intervals(low, high)
    opened = open_tails(bounds)
    assert opened.consistent.tolist() == bounds.consistent.tolist() == [True, False]
    low[2, 0] = -far - 6
    high[:2, 0] = far + 27, far + 6
    assert np.allclose(opened.log_intervals(), [low, high])


def test_only_consistent_rows_are_stretched_to_admit_the_densities():
    bounds = RatioBounds.from_log_ratios(np.array([[0, 3], [0, -3], [0, 3]]), [0.4, 0.6])
    assert bounds.consistent.tolist() == [True, False]
    wide = admit(bounds, np.array([[0, 2, -2]] * 2))
    assert np.log([wide.upper[0, 0, 1], wide.lower[0, 0, 2]]) == pytest.approx([2, -2])
    assert wide.lower[0, 0, 1] == pytest.approx(bounds.lower[0, 0, 1])
    assert wide.upper[0, 0, 2] == pytest.approx(bounds.upper[0, 0, 2])
    assert np.allclose(wide.lower[1], bounds.lower[1])
    assert np.allclose(wide.upper[1], bounds.upper[1])
