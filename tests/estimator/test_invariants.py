"""What holds for any data: recalibration does no harm, and names and units are of no account."""

import numpy as np
import pytest
from scipy.special import rel_entr, softmax
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from companion import SwitchingClassifier
from companion.grid import pairwise_log_ratios
from tests.estimator.test_estimator import COARSE, blobs, without_range

ROWS = 2000
#: A fitted number costs half a nat over all the rows, on average. This allows for 12 and bad luck.
HARM = 12 / ROWS
BASE = make_pipeline(StandardScaler(), LogisticRegression())
#: Readings, from a normal and a uniform draw.
READINGS = {
    "a floor under nine tenths": lambda z, u: np.where(u < 0.9, 0, 40 * (u - 0.9)),
    "a floor under nearly all": lambda z, u: np.where(u < 0.98, 0, 3 + z),
    "a ceiling": lambda z, u: np.minimum(2 * z + 2, 1),
    "both": lambda z, u: np.clip(6 * z, -2, 2),
    "near ties": lambda z, u: np.where(u < 0.85, 1e-4 * z, 2 + z),
    "ties at even odds": lambda z, u: np.where(u < 0.8, 1, 1 + 3 * z),
    "two values": lambda z, u: 3.0 * (u < 0.1),
    "three values": lambda z, u: 1.0 * (u < 0.3) + 3 * (u < 0.1),
    "one value": lambda z, u: 0 * z,
    "log odds that look like probabilities": lambda z, u: 1.1 + 0.8 * u,
    "a long tail": lambda z, u: np.exp(1.5 * z),
}
#: Weights that say nothing about a row's reading, from its class and a normal draw.
WEIGHTS = {
    "a heavy class": lambda y, z: np.where(y == 0, 1e4, 1),
    "a light class": lambda y, z: np.where(y == 0, 1e-12, 1),
    "one light row": lambda y, z: np.where(z == z.min(), 1e-9, 1),
    "one heavy row": lambda y, z: np.where(z == z.min(), 100, 1),
    "spread widely": lambda y, z: np.exp(1.5 * z),
}


def draw(reading, n_classes, rng):
    """Rows for which logistic regression is right, their classes, and their true posteriors."""
    X = reading(rng.normal(size=ROWS), rng.random(ROWS))[:, None]
    truth = softmax((X - 1) * np.linspace(0, 1, n_classes), axis=1)
    return X, (rng.random((ROWS, 1)) > truth.cumsum(axis=1)).sum(axis=1), truth


def regret(truth, probabilities):
    return rel_entr(truth, np.maximum(probabilities, 1e-12)).sum(axis=1).mean()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", READINGS)
def test_recalibration_does_no_harm_to_a_right_model(name, n_classes):
    rng = np.random.default_rng(0)
    train, known, (X, _, truth) = (draw(READINGS[name], n_classes, rng) for _ in range(3))
    base = clone(BASE).fit(*train[:2])
    fitted = without_range(random_state=0).fit(*train[:2])
    frozen = without_range(FrozenEstimator(base), random_state=0).fit(*known[:2])
    for model in (fitted, frozen):
        assert regret(truth, model.predict_proba(X)) < regret(truth, base.predict_proba(X)) + HARM


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", WEIGHTS)
def test_nor_does_it_under_extreme_weights(name, n_classes):
    rng = np.random.default_rng(0)
    X, y, truth = draw(lambda z, u: 1 + 2 * z, n_classes, rng)
    weights = WEIGHTS[name](y, rng.normal(size=ROWS))
    shares = np.bincount(y) / ROWS
    within = weights * (np.bincount(y) / np.bincount(y, weights))[y]
    base = clone(BASE).fit(X, y, logisticregression__sample_weight=within)
    allowed = regret(truth, base.predict_proba(X)) + HARM * np.mean(within**2)
    for estimator, rows in [(None, X), ("logits", np.log(truth))]:
        model = without_range(estimator, random_state=0).fit(rows, y, sample_weight=weights)
        assert regret(truth, model.predict_proba(rows, shares)) < allowed


@pytest.mark.parametrize("factor", [1e-12, 1e4])
def test_a_classs_weight_sets_its_prevalence_and_nothing_else(factor):
    X, y = blobs([40] * 3)
    plain = without_range(grid=COARSE, random_state=0).fit(X, y)
    weighted = clone(plain).fit(X, y, sample_weight=np.where(y == 1, factor, 1))
    assert weighted.prevalence_ == pytest.approx(np.array([1, factor, 1]) / (2 + factor))
    expected = plain.predict_proba(X)
    assert weighted.predict_proba(X, plain.prevalence_) == pytest.approx(expected, abs=1e-9)


MODELS = {
    "default": {},
    "saturated": {"estimator": GaussianNB()},
    "network": {"estimator": MLPClassifier(3, solver="lbfgs", max_iter=5), "resamples": 2},
    "refit": {
        "estimator": KNeighborsClassifier(4),
        "method": "refit",
        "grid": COARSE,
        "resamples": 0,
    },
    "logits": {"estimator": "logits"},
    "scores": {"estimator": "scores"},
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", MODELS)
def test_renaming_the_classes_changes_no_probability_and_no_range(name):
    X, y = blobs([24, 24, 18], 2.5)
    noise = np.random.default_rng(0).normal(size=(3, 3, len(y)))
    found = []
    for names in np.array([[0, 1, 2], [2, 0, 1], [2, 1, 0]]):
        order = names.argsort()
        rows = X[:, order] if name == "logits" else X
        if name == "scores":
            j, k = order[np.array(np.triu_indices(3, 1))]
            rows = (pairwise_log_ratios(X[:, order]) + noise[j, k] - noise[k, j]).T
        model = SwitchingClassifier(cv=3, resamples=4, random_state=0).set_params(**MODELS[name])
        model.fit(rows, names[y], groups=np.arange(len(y)) // 2)
        answers = model.assess(rows)[:3] if model.resamples else [model.predict_proba(rows)]
        found.append(np.array(answers)[..., names])
    for other in found[1:]:
        assert other == pytest.approx(found[0], abs=1e-4, nan_ok=True)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_refit_that_ignores_the_prevalence_is_not_taken_at_its_word(n_classes):
    new, _ = blobs([200] * n_classes, 1, seed=1)
    truth = softmax(new, axis=1)
    model = without_range(DecisionTreeClassifier(), method="refit", cv=3, random_state=0)
    with pytest.warns(UserWarning, match="softened"):
        model.fit(*blobs([100] * n_classes, 1))
    assert regret(truth, model.predict_proba(new)) < regret(truth, 1 / n_classes)
