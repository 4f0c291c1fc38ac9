"""Models that are already trained: frozen, or known only by their outputs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, load_iris
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from companion import SwitchingClassifier
from companion.grid import pairwise_log_ratios
from tests.estimator.test_estimator import LabelsOnly, blobs, without_range


def thirds(X, y):
    order = np.random.default_rng(0).permutation(len(y))
    return [(X[order[i::3]], y[order[i::3]]) for i in range(3)]


@pytest.mark.parametrize(
    "base",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        RandomForestClassifier(30, random_state=0),
        GaussianNB(),
    ],
    ids=["logistic", "forest", "naive Bayes"],
)
def test_a_frozen_model_keeps_its_accuracy_and_beats_the_usual_calibration(base):
    train, known, (X, y) = thirds(*load_digits(return_X_y=True))
    frozen = FrozenEstimator(base.fit(*train))
    model = without_range(frozen, random_state=0).fit(*known)
    peer = CalibratedClassifierCV(frozen, cv=2).fit(*known)
    assert model.score(X, y) >= base.score(X, y) - 0.01
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, peer.predict_proba(X))
    assert model.ratio_bounds(X).consistent.all()


OUTPUTS = {
    "logits": lambda z: 5 * z + np.arange(z.shape[1]) + z[:, :1] ** 2,
    "probabilities": lambda z: softmax(z / 3, axis=1),
    "scores": lambda z: pairwise_log_ratios(3 * z).T,
}


@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("kind", OUTPUTS)
def test_miscalibrated_outputs_give_bayes_and_the_prevalence(kind, n_classes):
    sizes = np.arange(1, n_classes + 1)
    (X, y), (new, _) = blobs(600 * sizes[::-1]), blobs(300 * sizes, seed=1)
    model = without_range(kind, random_state=0).fit(OUTPUTS[kind](2 * X), y)
    rows, chi = OUTPUTS[kind](2 * new), sizes / sizes.sum()
    truth = softmax(2 * new + np.log(chi), axis=1)
    assert np.abs(model.predict_proba(rows, chi) - truth).mean() < 0.015
    assert model.estimate_prevalence(rows).estimate == pytest.approx(chi, abs=0.03)


@pytest.mark.parametrize("form", [np.float32, lambda s: s.round(2), expit])
def test_recalibration_invents_no_contradiction_and_hides_none(form):
    X, y = blobs([40] * 6, 3)
    differences = pairwise_log_ratios(1.5 * X).T
    model = SwitchingClassifier("scores", resamples=10, random_state=0).fit(form(differences), y)
    new = pairwise_log_ratios(1.5 * blobs([100] * 6, 3, seed=1)[0]).T
    circle = np.zeros((1, 15))
    circle[0, [0, 1, 5]] = 8, -8, 8
    for confidence in (None, 0.95):
        assert model.ratio_bounds(form(new), confidence).consistent.all()
        assert not model.ratio_bounds(form(circle), confidence).consistent.any()


def test_named_columns_and_a_single_column_are_understood():
    X, y = blobs([50] * 3)
    names, p = np.array(["b", "c", "a"]), softmax(2 * X, axis=1)
    model = without_range("probabilities", random_state=0)
    expected = model.fit(p[:, [2, 0, 1]], names[y]).predict_proba(p[:, [2, 0, 1]])
    frame = pd.DataFrame(p, columns=names)
    assert model.fit(frame, names[y]).predict_proba(frame) == pytest.approx(expected)
    X, y = blobs([50, 50])
    p = softmax(2 * X, axis=1)
    expected = model.fit(p, y).predict_proba(p)
    assert model.fit(p[:, 1:], y).predict_proba(p[:, 1:]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("kind", ["probabilities", "logits"])
@pytest.mark.parametrize(
    ("labels", "columns"),
    [(["b", "c", "a"], ["b", "c", "a"]), ([7, 9, 3], [7, 9, 3]), ([1.0, 2.0, 0.0], [1, 2, 0])],
)
def test_an_array_is_refused_where_its_columns_could_be_in_two_orders(kind, labels, columns):
    X, y = blobs([50] * 3, 3)
    frame = pd.DataFrame(softmax(3 * X, axis=1), columns=columns)
    model = without_range(kind, random_state=0).fit(frame, np.array(labels)[y])
    assert model.score(frame, np.array(labels)[y]) > 0.9
    for method in (model.predict, model.ratio_bounds, model.estimate_prevalence):
        with pytest.raises(ValueError, match="order that they had at fit"):
            method(frame.to_numpy())
    named = pd.DataFrame(frame.to_numpy()[:100], columns=columns)
    shares = model.estimate_prevalence(named).estimate
    assert shares == pytest.approx([0, 0.5, 0.5], abs=0.05)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_percentages_after_a_fit_on_probabilities_are_refused(n_classes, recwarn):
    X, y = blobs([30] * n_classes)
    scores = expit(pairwise_log_ratios(X).T)
    model = without_range("scores").fit(scores, y)
    model.predict(scores)
    assert not recwarn
    one_positive = np.where(np.arange(len(y))[:, None], scores, 100 * scores.max())
    for rows in (100 * scores, one_positive, -pairwise_log_ratios(X).T):
        with pytest.raises(ValueError, match="If they are percentages"):
            model.predict(rows)


def test_reordered_columns_with_numbers_for_names_go_by_class_or_are_refused():
    X, y = blobs([30] * 3)
    frame = pd.DataFrame(X)
    saved = without_range("logits").fit(frame, y)
    assert np.array_equal(saved.predict_proba(frame[[2, 0, 1]]), saved.predict_proba(X))
    with pytest.raises(ValueError, match="Put them in that order"):
        without_range(cv=2).fit(frame, y).predict(frame[[2, 0, 1]])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_frozen_model_with_text_labels_is_left_as_it_was(n_classes):
    train, known, (X, y) = thirds(*blobs([150] * n_classes, 3))
    names = np.array(["z", "y", "x"])
    base = SVC().fit(train[0], names[train[1]])
    before = base.dual_coef_.copy()
    model = without_range(FrozenEstimator(base)).fit(known[0], names[known[1]])
    assert model.score(X, names[y]) > 0.9 and np.array_equal(base.dual_coef_, before)


X, Y = load_iris(return_X_y=True)
SOFTMAX = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, Y)
P, Z, FROZEN = SOFTMAX.predict_proba(X), SOFTMAX.decision_function(X), FrozenEstimator(SOFTMAX)


@pytest.mark.parametrize(
    ("estimator", "rows", "message"),
    [
        ("scores", P, "use 'probabilities'"),
        ("scores", P.round(2), "use 'probabilities'"),
        ("scores", Z, "'logits', one for each class"),
        ("scores", np.log(P), "'logits', one for each class"),
        ("scores", -pairwise_log_ratios(Z).T, "Check their sign"),
        ("logits", pairwise_log_ratios(Z).T, "'scores' takes a column for each pair"),
        ("logits", Z[:, :2], "a column for each class"),
        ("logits", np.where(Z > 6, np.nan, Z), "is nan"),
        ("probabilities", Z, "between 0 and 1"),
        ("probabilities", P[:, [0, 2, 1]], "favour 1 on the rows of 2"),
        (make_pipeline(StandardScaler(), FROZEN), X, "Freeze the whole"),
        (CalibratedClassifierCV(FROZEN), X, "Freeze the whole"),
        (VotingClassifier([("a", FROZEN)], voting="soft"), X, "Freeze the whole"),
        (FrozenEstimator(GaussianNB().fit(X, Y + 1)), X, r"knows the classes \[1, 2, 3\]"),
        (FrozenEstimator(SVC(decision_function_shape="ovo").fit(X, Y)), X, "scores pairs"),
        (FrozenEstimator(GaussianNB()), X, "GaussianNB .* seems not to be fitted"),
        (FrozenEstimator(make_pipeline(StandardScaler(), SVC())), X, "seems not to be fitted"),
        (FrozenEstimator(LabelsOnly().fit(X, Y)), X, "needs decision_function"),
    ],
)
def test_outputs_that_would_be_misread_are_refused(estimator, rows, message):
    with pytest.raises(ValueError, match=message):
        without_range(estimator).fit(rows, Y)


def test_a_frozen_model_is_not_refitted():
    with pytest.raises(ValueError, match="cannot be refitted"):
        without_range(FROZEN, method="refit").fit(X, Y)
    with pytest.raises(TypeError, match="nothing takes the keywords"):
        without_range(FROZEN).fit(X, Y, epochs=3)
