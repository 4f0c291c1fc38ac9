import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, ShuffleSplit
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from companion import RatioBounds, SwitchingClassifier
from companion.estimator import _classifier, _linear, _routes
from companion.grid import bayes_labels, log_odds_grid, pairwise_log_ratios
from companion.theory import gaussians

COARSE = log_odds_grid(5, 2.0)


def blobs(sizes, separation=2.0, seed=0):
    """Unit Gaussians centred on the axes. Their log densities are separation * X."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(y), len(sizes)))
    return noise + separation * np.eye(len(sizes))[y], y


def without_range(*arguments, **options):
    """A classifier that skips the resamples, which change no probability."""
    return SwitchingClassifier(*arguments, resamples=0, **options)


class LabelsOnly(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.model_ = GaussianNB().fit(X, y, sample_weight)
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        SwitchingClassifier(cv=2, resamples=2),
        SwitchingClassifier(
            GaussianNB(), method="refit", grid=[0.1, 0.5, 0.9], cv=None, resamples=0
        ),
    ],
    ids=["threshold", "refit"],
)
def test_scikit_learn_checks_pass(model):
    results = check_estimator(model, on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize(
    ("base", "method", "tolerance"),
    [
        (None, "threshold", 0.015),
        (GaussianNB(), "threshold", 0.015),
        (LabelsOnly(), "refit", 0.035),
    ],
)
def test_posteriors_are_bayes_at_any_prevalence(base, method, tolerance):
    model = without_range(base, cv=3, random_state=0).fit(*blobs([3000, 1500, 500]))
    X, _ = blobs([200] * 3, seed=1)
    assert model.method_ == method
    for chi in (None, [0.05, 0.05, 0.9], [0, 0.5, 0.5]):
        truth = softmax(2 * X, axis=1) * (chi or [0.6, 0.3, 0.1])
        truth /= truth.sum(axis=1, keepdims=True)
        assert np.abs(model.predict_proba(X, chi) - truth).mean() < tolerance
    assert model.ratio_bounds(X).consistent.mean() > 0.95
    result = model.estimate_prevalence(blobs([200, 600, 1200], seed=2)[0])
    assert result.estimate == pytest.approx([0.1, 0.3, 0.6], abs=0.03)


def test_a_hinge_svm_gives_ratios_by_refitting():
    base = SVC(kernel="linear")
    model = without_range(base, method="refit", grid=log_odds_grid(9, 2), cv=None)
    X, _ = blobs([100, 100], seed=1)
    estimate = model.fit(*blobs([400, 400])).predict_proba(X)
    truth = softmax(2 * X, axis=1).clip(estimate.min(), estimate.max())
    assert np.abs(estimate - truth).mean() < 0.03
    with pytest.raises(ValueError, match="without cv=None"):
        model.estimate_prevalence(X)


def test_inconsistency_is_found_for_a_wrong_model_and_not_for_a_right_one():
    X, y = gaussians.sample([1000] * 3, np.random.default_rng(0))
    right, wrong = (
        without_range(base, random_state=0).fit(X, y).ratio_bounds(X).consistent.mean()
        for base in (QuadraticDiscriminantAnalysis(), LogisticRegression())
    )
    assert right > 0.95 and wrong < right - 0.05


def test_a_pair_is_unmoved_by_a_third_class():
    X, y = blobs([60] * 3)
    moved = np.where(y[:, None] == 2, 5 * X - 3, X)
    first, second = (without_range(random_state=0).fit(Z, y) for Z in (X, moved))
    before, after = first.ratio_bounds(X).lower, second.ratio_bounds(X).lower
    assert np.array_equal(before[:, 0, 1], after[:, 0, 1])
    assert not np.array_equal(before[:, 0, 2], after[:, 0, 2])


@pytest.mark.parametrize("method", ["threshold", "refit"])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_probabilities_are_finite_everywhere_and_within_the_bounds(method, n_classes):
    X, y = blobs([25] * n_classes)
    base = DecisionTreeClassifier(min_samples_leaf=4)
    model = without_range(base, method=method, grid=COARSE, cv=2, random_state=0).fit(X, y)
    X = 2 * np.random.default_rng(1).normal(size=(400, n_classes))
    chi = softmax(np.arange(n_classes))
    p, bounds = model.predict_proba(X, chi), model.ratio_bounds(X)
    assert (p > 0).all() and p.sum(axis=1) == pytest.approx(1)
    assert n_classes == 2 or 0 < bounds.consistent.mean() < 1
    low, high = bounds.posterior_bounds(chi)
    full = bounds.support.all(axis=1)
    assert ((low - 1e-9 <= p) & (p <= high + 1e-9))[full].all()


def test_the_default_grid_is_even_in_log_odds_and_resolves_a_rare_class():
    model = without_range(random_state=0).fit(*blobs([3000, 3000, 15], 3))
    log_odds = logit(model.grid_)
    assert np.ptp(np.diff(log_odds)) < 1e-9 and log_odds[-1] >= np.log(2000)
    X, y = blobs([50] * 3, 3, seed=1)
    assert (model.predict(X, [1 / 3] * 3) == y).mean() > 0.9


@pytest.mark.parametrize("method", ["threshold", "refit"])
def test_data_frames_with_text_and_gaps_reach_a_pipeline(method):
    X, y = blobs([40] * 3, 3)
    # Each class has a site of its own, which the other two classes' pair never sees.
    frame = pd.DataFrame(X, columns=list("abc"), index=np.arange(120)[::-1]).assign(
        site=np.where(np.arange(120) % 2, "shared", y.astype(str))
    )
    frame.iloc[::9, 0] = np.nan
    columns = make_column_transformer((OneHotEncoder(), ["site"]), (SimpleImputer(), list("abc")))
    base = make_pipeline(columns, StandardScaler(), LogisticRegression())
    labels = pd.Series(np.array(["well", "ill", "unsure"])[y], dtype="category")
    model = without_range(base, method=method, grid=COARSE, cv=2, random_state=0)
    assert model.fit(frame, labels).score(frame, labels) > 0.9
    assert model.classes_.tolist() == ["ill", "unsure", "well"]
    shares = {"well": 0.7, "ill": 0.1, "unsure": 0.2}
    for given in (shares, pd.Series(shares)):
        assert np.array_equal(
            model.predict_proba(frame, given), model.predict_proba(frame, [0.1, 0.2, 0.7])
        )
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a", "c", "site"]])


@pytest.mark.parametrize("labels", [[0, 1], [1, 2], [10, 20, 30]])
def test_a_series_of_shares_is_read_by_label_though_its_index_is_a_range(labels):
    X, y = blobs([10] * len(labels))
    model = without_range(cv=2).fit(X, np.array(labels)[y])
    chi = softmax(2.0 * np.arange(len(labels)))
    backwards = pd.RangeIndex(labels[-1], labels[0] - 1, labels[0] - labels[1])
    for given in (pd.Series(chi[::-1], backwards), pd.Series(chi, labels), pd.Series(chi)):
        assert np.array_equal(model.predict_proba(X, given), model.predict_proba(X, chi))
    with pytest.raises(ValueError, match="each of"):
        model.predict(X, pd.Series(chi, backwards + 3))


def test_sharpening_makes_up_for_the_timidity_of_coupling(monkeypatch):
    (X, y), (new, truth) = blobs([200] * 5), blobs([2000] * 5, seed=1)
    rng = np.random.default_rng(0)
    known, unknown = (pairwise_log_ratios(Z).T + rng.normal(size=(len(Z), 10)) for Z in (X, new))
    model = without_range("scores", random_state=0)
    sharpened = log_loss(truth, model.fit(known, y).predict_proba(unknown))
    monkeypatch.setattr(_classifier, "fit_sharpness", lambda *held_out: 1.0)
    assert sharpened < 0.99 * log_loss(truth, model.fit(known, y).predict_proba(unknown))


RELEASED = {
    SwitchingClassifier: "estimator method grid cv n_jobs random_state n_features_in_ classes_ "
    "prevalence_ grid_ method_ _route _reference _sharpness",
    _routes.Route: "preparation estimator names grid seed folds forms calibrations whole",
}


@pytest.mark.parametrize("method", ["threshold", "refit"])
def test_the_attributes_in_a_released_pickle_are_enough(method):
    X, y = blobs([20] * 3)
    model = SwitchingClassifier(method=method, grid=[0.2, 0.8], cv=2, resamples=0).fit(X, y)
    expected = model.predict_proba(X), model.estimate_prevalence(X).estimate
    for part in [model, model._route]:
        kept = next(names for kind, names in RELEASED.items() if isinstance(part, kind)).split()
        part.__dict__ = {name: value for name, value in vars(part).items() if name in kept}
    with pytest.warns(UserWarning, match="saved without resamples"):
        assert np.array_equal(model.assess(X).probabilities, expected[0])
    assert np.array_equal(model.estimate_prevalence(X).estimate, expected[1])
    assert clone(model).resamples is None
    with pytest.raises(ValueError, match="needs resamples"):
        model.ratio_bounds(X, 0.95)


def test_text_and_sparse_rows_reach_the_model():
    texts, y = ["high fever", "fever rash", "no signs", "no complaint"] * 5, [1, 1, 0, 0] * 5
    model = without_range(make_pipeline(CountVectorizer(), MultinomialNB()))
    assert model.fit(texts, y).predict(["fever", "no"]).tolist() == [1, 0]
    counts = sparse.coo_array(CountVectorizer().fit_transform(texts))
    assert without_range(LogisticRegression()).fit(counts, y).score(counts, y) == 1


def test_feature_selection_does_not_leak_into_held_out_rows():
    X, y = np.random.default_rng(0).normal(size=(80, 2000)), np.arange(80) % 2
    base = make_pipeline(SimpleImputer(), SelectKBest(k=20), LogisticRegression())
    assert without_range(base, random_state=0).fit(X, y).predict_proba(X).max() < 0.9


@pytest.mark.parametrize("cv", [5, GroupKFold(4)])
def test_repeat_donors_do_not_pass_for_skill(cv):
    rng, donors = np.random.default_rng(0), np.arange(320) // 4
    X, y = rng.normal(size=(80, 3))[donors], donors % 2
    model = without_range(DecisionTreeClassifier(), random_state=0)
    assert model.fit(X, y).predict_proba(X).max() > 0.95
    model.set_params(cv=cv).fit(X, y, groups=[f"donor {d}" for d in donors])
    assert model.predict_proba(X).max() < 0.75


@pytest.mark.parametrize("rows", [1, 2, 4])
def test_a_class_with_fewer_rows_than_folds_is_fitted(rows, recwarn):
    X, y = blobs([40, 40, rows], 5)
    model = SwitchingClassifier(random_state=0).fit(X, y)
    assert any("one fold" in str(warning.message) for warning in recwarn) == (rows == 1)
    assert (model.predict(X, [1 / 3] * 3) == y).mean() > 0.95
    assert "fewer than 10" in model.estimate_prevalence(X).warnings[-1]


def test_a_predefined_split_follows_the_removal_of_rows():
    X, y = blobs([15, 15])
    folds, weights = np.arange(30) % 3, np.arange(30) > 0
    weighted = without_range(cv=PredefinedSplit(folds)).fit(X, y, sample_weight=weights)
    removed = without_range(cv=PredefinedSplit(folds[1:])).fit(X[1:], y[1:])
    assert weighted.predict_proba(X) == pytest.approx(removed.predict_proba(X))


@pytest.mark.parametrize("weights", [None, 1 + np.arange(120) % 3])
@pytest.mark.parametrize("most_columns", [0, 100])
def test_shortcuts_and_blocks_change_nothing(monkeypatch, most_columns, weights):
    X, y = blobs([30] * 4)
    X = np.column_stack([100 + X * [1, 10, 0.1, 1], np.full(120, 0.1)])
    monkeypatch.setattr(_linear, "_MOST_COLUMNS", most_columns)
    exact = make_pipeline(StandardScaler(), LogisticRegression(C=0.3, tol=1e-12, max_iter=1000))
    model = SwitchingClassifier(exact, resamples=0, random_state=0)
    expected = model.fit(X, y, sample_weight=weights).predict_proba(X)
    assert model.fitted_.route.forms is not None
    monkeypatch.setattr(_linear, "applies", lambda model, keywords: False)
    monkeypatch.setattr(_classifier, "_BLOCK_ENTRIES", 16 * 50)
    assert model.fit(X, y, sample_weight=weights).fitted_.route.forms is None
    assert model.predict_proba(X) == pytest.approx(expected, abs=1e-5)
    assert len(model.ratio_bounds(X)) == len(X)


@pytest.mark.parametrize("distort", [lambda s: 7 * s + 3, lambda s: 1 / (1 + np.exp(-s / 2))])
def test_saved_scores_are_recalibrated(distort):
    (X, y), (new, _) = blobs([1500, 1000, 500]), blobs([100, 300, 600], seed=1)
    known, unknown = (distort(pairwise_log_ratios(2 * Z).T) for Z in (X, new))
    model = without_range("scores", random_state=0).fit(known, y)
    truth = softmax(2 * new, axis=1)
    assert np.abs(model.predict_proba(unknown, [1 / 3] * 3) - truth).mean() < 0.015
    assert model.estimate_prevalence(unknown).estimate == pytest.approx([0.1, 0.3, 0.6], abs=0.04)


def test_saved_labels_give_the_same_bounds_as_ratio_bounds():
    (X, y), (new, _) = blobs([300] * 3), blobs([100, 300, 600], seed=1)
    known, unknown = (bayes_labels(2 * Z, COARSE) for Z in (X, new))
    names = np.array(["a", "b", "c"])
    model = without_range("labels", grid=COARSE).fit(names[known].swapaxes(0, 1), names[y])
    rows = names[unknown].swapaxes(0, 1)
    expected = RatioBounds.from_labels(unknown, COARSE)
    assert np.array_equal(model.ratio_bounds(rows).upper, expected.upper)
    assert model.estimate_prevalence(rows).estimate == pytest.approx([0.1, 0.3, 0.6], abs=0.05)
    with pytest.raises(ValueError, match="'a' or 'b', as in y, but include [01]"):
        model.predict(unknown.swapaxes(0, 1))
    with pytest.raises(ValueError, match="swapaxes"):
        model.fit(names[known], names[y])


X8, Y8 = blobs([4, 4])


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"method": "fast"}, {}, "method must be"),
        ({"estimator": "svm"}, {}, "instance of a classifier"),
        ({"estimator": SVC}, {}, "instance of a classifier"),
        ({"estimator": LinearRegression()}, {}, "instance of a classifier"),
        ({"estimator": LabelsOnly(), "method": "threshold"}, {}, "needs decision_function"),
        ({"estimator": SVC(kernel="precomputed")}, {"X": X8 @ X8.T}, "precomputed kernel"),
        ({"estimator": CategoricalNB()}, {"X": np.arange(8)[:, None]}, "min_categories"),
        ({"estimator": "labels"}, {}, "need grid="),
        ({"estimator": "scores"}, {}, "a column for each pair"),
        ({"estimator": "scores"}, {"X": np.full((8, 1), np.nan)}, "row 0, column 0 is nan"),
        ({"estimator": "scores", "method": "refit"}, {}, "cannot take"),
        ({"grid": [0.5, 0.2]}, {}, "increasing"),
        ({"cv": 1}, {}, "at least 2"),
        ({"cv": None}, {}, "needs method='refit'"),
        ({"cv": ShuffleSplit(2)}, {}, "exactly once"),
        ({"cv": KFold(2)}, {"groups": [0, 1] * 4}, "both sides"),
        ({"cv": KFold(2)}, {}, "no training rows of some class"),
        ({}, {"groups": [0, 1]}, "each of the 8 rows"),
        ({}, {"y": [1] * 8}, "only one class"),
        ({}, {"y": [0, 1]}, "8 rows, but y has 2"),
        ({}, {"y": ["a", "b", None, "a"] * 2}, "at row 2"),
        ({}, {"y": pd.Series(["a", 1] * 4)}, "mixes text and numbers"),
        ({}, {"y": np.linspace(0, 1, 8)}, "continuous"),
        ({}, {"X": np.zeros((600, 1)), "y": np.arange(600) // 2}, "300 classes"),
        ({}, {"X": np.full((8, 3), np.inf)}, "infinity"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_bad_input_is_named_and_leaves_an_earlier_fit_whole(options, data, message):
    model = without_range(LinearDiscriminantAnalysis(), cv=2).fit(X8, Y8)
    before = model.predict_proba(X8)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(**{"X": X8, "y": Y8} | data)
    assert np.array_equal(model.predict_proba(X8), before)


def test_bad_requests_are_named():
    model = without_range(cv=2)
    for method in (model.ratio_bounds, model.estimate_prevalence):
        with pytest.raises(NotFittedError):
            method(X8)
    model.fit(X8, Y8)
    for chi, message in [([1], "shape"), ([0.5, 0.6], "sum to 1"), ({"0": 1}, "each of")]:
        with pytest.raises(ValueError, match=message):
            model.predict(X8, prevalence=chi)
    with pytest.raises(ValueError, match="0 samples"):
        model.estimate_prevalence(X8[:0])
