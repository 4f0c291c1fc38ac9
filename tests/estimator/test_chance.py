"""Bounds that count the sampling error. benchmarks/sampling_error.py measures them at length."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from companion import SwitchingClassifier
from companion.estimator import _resampling
from companion.grid import bayes_labels, log_odds_grid, pairwise_log_ratios
from tests.estimator.test_estimator import COARSE, blobs

QUICK = SwitchingClassifier(LinearDiscriminantAnalysis(), cv=3, resamples=12, random_state=0)
NEW = {n_classes: blobs([100] * n_classes, seed=99)[0] for n_classes in (2, 3)}


def holds(found, truth):
    return ((found.low - 0.005 <= truth) & (truth <= found.high + 0.005)).all(axis=1).mean()


def reach(model, X):
    """Half the width of the first pair's interval for the log ratio."""
    bounds = model.ratio_bounds(X, 0.95)
    return np.median(np.log(bounds.upper[:, 0, 1] / bounds.lower[:, 0, 1])) / 2


def test_a_right_model_is_covered_and_a_wrong_one_is_flagged():
    X, chi, rates = NEW[3], [1 / 3] * 3, []
    for seed in range(4):
        model, truth = clone(QUICK).fit(*blobs([100] * 3, seed=seed)), softmax(2 * X, axis=1)
        wide, plain = model.assess(X, chi), model.assess(X, chi, None)
        rates.append([holds(wide, truth), holds(plain, truth), wide.bounds.consistent.mean()])
    covered, by_the_grid, consistent = np.mean(rates, axis=0)
    assert covered > 0.9 and by_the_grid < 0.7 and consistent > 0.95
    X, y = blobs([1000] * 3)
    found = clone(QUICK).fit(X, y).assess(NEW[3], confidence=0.95)
    assert np.nanmean(found.high - found.low) < 0.15
    X = (X - 2 * np.eye(3)[y]) * np.array([0.5, 1, 2])[y, None] + 2 * np.eye(3)[y]
    assert clone(QUICK).fit(X, y).ratio_bounds(X, 0.95).consistent.mean() < 0.85


@pytest.mark.parametrize(("n_classes", "noise"), [(2, 30), (2, 100), (3, 60)])
def test_the_default_range_counts_the_shrinkage_of_a_wide_table(n_classes, noise):
    rng, rates = np.random.default_rng(0), []
    for seed in range(4):
        X, y = blobs([50] * n_classes, seed=seed)
        X, new = (np.hstack([Z, rng.normal(size=(len(Z), noise))]) for Z in (X, NEW[n_classes]))
        found = SwitchingClassifier(random_state=seed).fit(X, y).assess(new)
        rates.append(holds(found, softmax(2 * NEW[n_classes], axis=1)))
    assert np.mean(rates) > 0.93


def test_a_model_that_half_of_the_rows_cannot_fit_gets_the_whole_range():
    X, y = blobs([10, 10], 4)
    model = SwitchingClassifier(KNeighborsClassifier(11), random_state=0)
    with pytest.warns(UserWarning, match="half of the rows.*n_neighbors"):
        found = model.fit(X, y).assess(X)
    assert (found.low == 0).all() and (found.high == 1).all() and model.score(X, y) > 0.9
    with pytest.raises(ValueError, match="n_neighbors"):
        model.set_params(resamples=5).fit(X, y)


def test_a_classifier_made_from_its_fit_answers_alike():
    X, y = blobs([20] * 3)
    frame = pd.DataFrame(X, columns=list("abc"))
    model = SwitchingClassifier(resamples=3).fit(frame, y)
    again = SwitchingClassifier.from_fit(model.fitted_)
    assert np.array_equal(again.assess(frame)[:3], model.assess(frame)[:3], equal_nan=True)
    with pytest.raises(ValueError, match="feature names"):
        again.predict(frame[list("bac")])


def test_classes_far_apart_are_not_flagged_for_ratios_that_no_row_can_measure():
    rng, y = np.random.default_rng(0), np.arange(1200) % 4
    means = np.array([[0, 0], [1.5, 0], [5, 1], [9, 0]])
    X, new = means[y] + rng.normal(size=(2, len(y), 2))
    found = clone(QUICK).fit(X, y).assess(new, confidence=0.95)
    assert found.bounds.consistent.mean() > 0.97
    assert holds(found, softmax(new @ means.T - (means**2).sum(axis=1) / 2, axis=1)) > 0.9


def test_the_reach_is_that_of_fresh_training_sets_also_from_a_subsample(monkeypatch):
    X, model = NEW[2], clone(QUICK).set_params(resamples=0)
    p = np.array([model.fit(*blobs([3000] * 2, seed=s)).predict_proba(X) for s in range(25)])
    expected = 1.96 * np.median(np.log(p[..., 1] / p[..., 0]).std(axis=0))
    model.set_params(resamples=30)
    assert reach(model.fit(*blobs([3000] * 2)), X) == pytest.approx(expected, rel=0.35)
    monkeypatch.setattr(_resampling, "_ROWS", 0)
    assert reach(model.fit(*blobs([3000] * 2)), X) == pytest.approx(expected, rel=0.35)
    assert model._error.scales < 0.5


def test_copies_in_a_group_and_rows_of_no_weight_add_no_certainty():
    X, y = blobs([200, 200], 1)
    copies, model = np.arange(400).repeat(9), clone(QUICK).set_params(estimator=None, resamples=20)
    alone = reach(model.fit(X, y), NEW[2])
    assert reach(model.fit(X[copies], y[copies]), NEW[2]) < alone / 2
    assert reach(model.fit(X[copies], y[copies], copies), NEW[2]) > alone / 1.4
    weights = np.where(np.arange(3600) % 9, 1e-4, 1)
    assert reach(model.fit(*blobs([1800, 1800], 1), None, weights), NEW[2]) > alone / 1.4


FINE = log_odds_grid(15, 3.5)
ROUTES = {
    "refit": ({"estimator": GaussianNB(), "method": "refit", "cv": None, "grid": FINE}, np.copy),
    "logits": ({"estimator": "logits"}, np.copy),
    "scores": ({"estimator": "scores"}, lambda X: pairwise_log_ratios(X).T),
    "labels": (
        {"estimator": "labels", "grid": FINE},
        lambda X: bayes_labels(2 * X, FINE)[0, :, None],
    ),
}


@pytest.mark.parametrize("name", ROUTES)
def test_every_route_covers_the_truth_and_narrows_with_more_rows(name):
    (options, read), widths = ROUTES[name], []
    for rows in (80, 1500):
        X, y = blobs([rows] * 2)
        found = clone(QUICK).set_params(**options).fit(read(X), y).assess(read(NEW[2]), None, 0.95)
        assert holds(found, softmax(2 * NEW[2], axis=1)) > 0.9
        widths.append((found.high - found.low).mean())
    assert widths[1] < 0.7 * widths[0]


def test_a_penalty_that_pulls_on_the_switch_points_is_covered():
    model = SwitchingClassifier(method="refit", grid=log_odds_grid(7, 4.5), cv=None, resamples=6)
    model.set_params(random_state=0).fit(*blobs([60, 60]))
    assert holds(model.assess(NEW[2], confidence=0.95), softmax(2 * NEW[2], axis=1)) > 0.9


@pytest.mark.parametrize("method", ["threshold", "refit"])
def test_a_probability_lies_within_the_bounds_beside_it(method):
    X, y = load_digits(n_class=5, return_X_y=True)
    base = None if method == "threshold" else DecisionTreeClassifier(max_depth=2, max_features=9)
    model = SwitchingClassifier(base, method=method, cv=2, resamples=3, random_state=0)
    model.set_params(grid=COARSE).fit(X[::2], y[::2])
    X, chi = X[1::2], [0.6, 0.1, 0.1, 0.1, 0.1]
    p, low, high = model.predict_proba(X, chi), *model.ratio_bounds(X).posterior_bounds(chi)
    assert ((p < low - 1e-6) | (p > high + 1e-6)).any(), "the grid should rule some classes out"
    flagged, widths = [], []
    for confidence in (None, 0.05, 0.5, 0.99):
        found, bounds = model.assess(X, chi, confidence), model.ratio_bounds(X, confidence)
        assert np.array_equal(found.probabilities, p)
        assert np.array_equal(found.bounds.lower, bounds.lower)
        assert np.array_equal(((found.low <= p) & (p <= found.high)).all(axis=1), bounds.consistent)
        if confidence:
            low, high = bounds.posterior_bounds(chi)
            assert not ((p < low - 1e-9) | (p > high + 1e-9)).any()
            flagged.append((~bounds.consistent).sum())
            widths.append(bounds.width.mean())
    assert flagged[0] >= flagged[1] >= flagged[2] and widths[0] < widths[1] < widths[2]


def test_resampling_changes_no_other_answer_and_is_the_same_in_parallel():
    X, y = blobs([30] * 3)
    plain, serial, threads = (
        clone(QUICK).set_params(resamples=n, n_jobs=jobs) for n, jobs in [(0, 1), (3, 1), (3, 2)]
    )
    assert np.array_equal(plain.fit(X, y).predict_proba(X), serial.fit(X, y).predict_proba(X))
    with joblib.parallel_config(backend="threading"):
        found = threads.fit(X, y).ratio_bounds(X, 0.9)
    assert np.array_equal(found.lower, serial.ratio_bounds(X, 0.9).lower)


@pytest.mark.filterwarnings("ignore:The classes")
def test_a_class_from_one_donor_has_unknown_ratios():
    X, y = blobs([30, 30, 10])
    bounds = clone(QUICK).fit(X, y, np.minimum(np.arange(70), 60)).ratio_bounds(X, 0.95)
    assert (bounds.lower[:, :2, 2] == 0).all() and (bounds.upper[:, :2, 2] == np.inf).all()
    assert (bounds.lower[:, 0, 1] > 0).all()


def test_bad_requests_are_named():
    X, y = blobs([10, 10])
    for resamples in (1, -3, 2.5, "40", True):
        with pytest.raises(ValueError, match="resamples must be"):
            SwitchingClassifier(resamples=resamples).fit(X, y)
    model = SwitchingClassifier(cv=2, resamples=0).fit(X, y)
    with pytest.raises(ValueError, match="Fit again with resamples"):
        model.ratio_bounds(X, confidence=0.95)
    with pytest.raises(ValueError, match="Fit again with resamples"):
        model.assess(X)
    for confidence in (0, 1, 95, "0.95", np.nan):
        with pytest.raises(ValueError, match="confidence must lie"):
            model.assess(X, confidence=confidence)
