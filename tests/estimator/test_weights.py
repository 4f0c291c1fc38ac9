"""Weights, and the other keywords of fit."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler

from companion import SwitchingClassifier
from tests.estimator.test_estimator import COARSE, blobs

MODELS = {
    "weighted": SwitchingClassifier(cv=2),
    "resampled": SwitchingClassifier(LinearDiscriminantAnalysis(), cv=2),
    "refit": SwitchingClassifier(GaussianNB(), method="refit", grid=COARSE, cv=2),
    "refit, resampled": SwitchingClassifier(
        LinearDiscriminantAnalysis(), method="refit", grid=COARSE, cv=2
    ),
    "logits": SwitchingClassifier("logits"),
}


def answers(model, X):
    found = model.assess(X, confidence=0.9)
    shares = model.estimate_prevalence(X).interval
    return np.concatenate([found.probabilities, found.low, found.high, shares], axis=None)


@pytest.mark.parametrize("name", MODELS)
def test_zero_weights_equal_removal_and_the_unit_is_of_no_account(name):
    X, y = blobs([60, 60])
    rng, groups = np.random.default_rng(0), np.arange(120) // 2
    weights = rng.uniform(1, 3, 120) * (rng.random(120) < 0.8)
    kept, model = weights > 0, clone(MODELS[name]).set_params(resamples=3, random_state=0)
    expected = answers(model.fit(X[kept], y[kept], groups[kept], weights[kept]), X)
    model.fit(np.where(kept[:, None], X, np.nan), np.where(kept, y, 7), groups, 5000 * weights)
    assert answers(model, X) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_weights_undo_a_biased_sample(name):
    X, y = blobs([6000, 3000], 1.5)
    chance = np.where((y == 0) & (X[:, 1] > X[:, 0] - 0.5), 0.2, 1)
    drawn = np.random.default_rng(1).random(len(y)) < chance
    new, errors = blobs([200, 200], 1.5, seed=1)[0], []
    for weights in (None, 1 / chance[drawn]):
        model = clone(MODELS[name]).set_params(resamples=0, random_state=0)
        model.fit(X[drawn], y[drawn], sample_weight=weights)
        errors.append(np.abs(model.predict_proba(new, [0.5, 0.5]) - softmax(1.5 * new, 1)).mean())
    assert errors[1] < errors[0] / 1.5
    assert model.prevalence_ == pytest.approx([2 / 3, 1 / 3], abs=0.02)
    survey, classes = blobs([1000, 1000], 1.5, seed=2)
    found = model.estimate_prevalence(survey, sample_weight=np.where(classes, 1, 4))
    assert found.estimate == pytest.approx([0.8, 0.2], abs=0.04)


class Witness(LogisticRegression):
    def fit(self, X, y, *, first_column, word):
        assert np.array_equal(
            np.argsort(X[:, 0], stable=True), np.argsort(first_column, stable=True)
        )
        assert word == "same"
        return super().fit(X, y)


class Scaler(MinMaxScaler):
    def fit(self, X, y=None, *, first_column):
        assert np.array_equal(X[:, 0], first_column)
        return super().fit(X)


@pytest.mark.parametrize("method", ["threshold", "refit"])
def test_keywords_reach_their_step_and_follow_their_rows(method):
    X, y = blobs([30] * 3, 3)
    base = Pipeline([("scale", Scaler()), ("model", Witness(C=100))])
    model = SwitchingClassifier(base, method=method, grid=[0.2, 0.8], cv=2, resamples=2)
    keywords = {"scale__first_column": X[:, 0], "model__first_column": list(X[:, 0])}
    model.fit(X, y, sample_weight=np.arange(90) % 3, model__word="same", **keywords)
    assert model.score(X, y) > 0.8
    with pytest.raises(TypeError, match="word"):
        model.fit(X, y, **keywords)


def test_groups_reach_fit_under_cross_validation_by_routing():
    seen = []

    class Spy(GroupKFold):
        def split(self, X, y=None, groups=None):
            seen.append(len(set(groups)))
            return super().split(X, y, groups)

    X, y = blobs([20, 20])
    with config_context(enable_metadata_routing=True):
        model = SwitchingClassifier(cv=Spy(2), resamples=0).set_fit_request(groups=True)
        cross_val_score(model, X, y, cv=GroupKFold(2), params={"groups": np.arange(40) % 8})
    assert seen == [4, 4]


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1], "each of the 4 rows"), ([1, 1, -1, 1], "row 2"), ([0] * 4, "zero on every row")],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        SwitchingClassifier().fit(*blobs([2, 2]), sample_weight=weights)
