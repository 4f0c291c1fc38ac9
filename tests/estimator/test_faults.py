"""Faults that wrappers which reweight a classifier are prone to, each in all its forms."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from companion.estimator import _models
from companion.grid import log_odds_grid
from companion.prevalence import PrevalenceWarning
from tests.estimator.test_estimator import without_range

GRID = expit([-1.5, 0.0, 1.5])
PROBES = np.array([[-1.4], [-0.375], [0.375], [1.4]])  # one in each bin, as log R = 2 r


def two_gaussians(sizes=(300, 150), seed=0):
    y = np.repeat([0, 1], sizes)
    return np.random.default_rng(seed).normal(2 * y - 1)[:, None], y


def refit(base, X, y, grid=GRID):
    return without_range(base, method="refit", grid=grid, cv=None, random_state=0).fit(X, y)


def switches_correctly(model, probes=PROBES):
    bounds, ratios = model.ratio_bounds(probes), np.exp(2 * probes[:, 0])
    inside = (bounds.lower[:, 0, 1] <= ratios) & (ratios <= bounds.upper[:, 0, 1])
    return inside.all() and bounds.monotone.all()


@pytest.mark.parametrize("alpha", [0.001, 0.3, 0.99])
@pytest.mark.parametrize("sizes", [(5, 500), (70, 30)])
def test_weights_have_mean_one_and_give_the_prevalence(alpha, sizes):
    second = np.repeat([False, True], sizes)
    weights, rows = _models.prevalence_weights(second, alpha), _models.resample(second, alpha, 0)
    assert weights.mean() == pytest.approx(1)
    assert weights[~second].sum() / weights.sum() == pytest.approx(alpha)
    assert logit((~second[rows]).mean()) == pytest.approx(logit(alpha), abs=0.01)


@pytest.mark.parametrize(
    "base",
    [LogisticRegression(C=0.02), SVC(C=0.1), RidgeClassifier(alpha=300), KNeighborsClassifier()],
    ids=lambda base: type(base).__name__,
)
def test_at_the_training_prevalence_a_refit_is_the_plain_fit(base):
    X, y = two_gaussians((150, 50))
    says_second = refit(base, X, y, [0.75]).ratio_bounds(X).lower[:, 0, 1] > 0
    assert 0 < says_second.sum() < len(y)
    assert np.array_equal(says_second, clone(base).fit(X, y).predict(X) == 1)


WRAPPED = {
    "pipeline": make_pipeline(StandardScaler(), LogisticRegression()),
    "nested": make_pipeline(MinMaxScaler(), make_pipeline(StandardScaler(), LogisticRegression())),
    "passthrough": Pipeline([("skip", "passthrough"), ("model", GaussianNB())]),
    "lda": LinearDiscriminantAnalysis(),
    "qda in a pipeline": make_pipeline(StandardScaler(), QuadraticDiscriminantAnalysis()),
    "neighbours": KNeighborsClassifier(60),
    "search": GridSearchCV(make_pipeline(StandardScaler(), GaussianNB()), {}, cv=2),
    "vote": VotingClassifier([("a", GaussianNB()), ("b", LinearDiscriminantAnalysis())]),
    "bag": BaggingClassifier(make_pipeline(StandardScaler(), GaussianNB()), n_estimators=5),
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", WRAPPED)
def test_the_prevalence_reaches_models_that_refuse_a_bare_weight(name, routing):
    with config_context(enable_metadata_routing=routing):
        assert switches_correctly(refit(WRAPPED[name], *two_gaussians()))


@pytest.mark.parametrize(
    "base",
    [
        LogisticRegression(),
        LinearSVC(),
        DecisionTreeClassifier(max_depth=2),
        RandomForestClassifier(3, max_depth=2),
        HistGradientBoostingClassifier(max_iter=3),
    ],
    ids=lambda base: type(base).__name__,
)
def test_what_the_labels_are_called_changes_nothing_even_with_class_weight(base):
    X, y = two_gaussians((60, 60))
    results = []
    for names in ([0, 1], ["1", "2"], ["1", "x"], [-1, 7], [False, True], [1.0, 2.0]):
        weighted = clone(base).set_params(class_weight={names[0]: 1, names[1]: 9})
        model = without_range(weighted, cv=2, random_state=0).fit(X, np.array(names)[y])
        assert set(model.predict(X).tolist()) == set(names)
        results.append(model.predict_proba(X))
    assert all(np.array_equal(result, results[0]) for result in results)
    plain = without_range(base, cv=2, random_state=0).fit(X, y)
    assert not np.array_equal(plain.predict_proba(X), results[0])


def test_class_weight_follows_its_label_into_each_pair():
    base = make_pipeline(StandardScaler(), SVC(class_weight={"1": 2, "3": 5}))
    assert _models.for_pair(base, ("2", "3"), 0)[-1].class_weight == {0: 1, 1: 5}
    with pytest.raises(ValueError, match="has the keys"):
        without_range(base).fit(*two_gaussians())


@pytest.mark.parametrize(
    "base",
    [
        LogisticRegression(class_weight="balanced"),
        make_pipeline(StandardScaler(), LogisticRegression(class_weight={0: 1, 1: 20})),
        GaussianNB(priors=[0.5, 0.5]),
        LinearDiscriminantAnalysis(priors=[0.9, 0.1]),
        TunedThresholdClassifierCV(LogisticRegression()),
        make_pipeline(StandardScaler(), FixedThresholdClassifier(GaussianNB(), threshold=0.9)),
        GridSearchCV(LogisticRegression(), {"class_weight": ["balanced"], "C": [1]}, cv=2),
    ],
    ids=["balanced", "dict", "priors", "priors without weights", "tuned", "fixed", "search"],
)
def test_a_models_own_balance_cannot_undo_the_prevalence(base):
    with pytest.warns(UserWarning, match="is ignored"):
        assert switches_correctly(refit(base, *two_gaussians()))


@pytest.mark.parametrize(
    ("base", "idle"),
    [
        (BernoulliNB(fit_prior=False), BernoulliNB()),
        (NearestCentroid(), NearestCentroid(priors="empirical")),
    ],
)
def test_a_uniform_prior_cannot_undo_it_either(base, idle):
    X, y = two_gaussians()
    with pytest.warns(UserWarning, match="prior.* is ignored"):
        found = refit(base, X, y, log_odds_grid(9, 3)).ratio_bounds(X)
    assert np.array_equal(found.lower, refit(idle, X, y, log_odds_grid(9, 3)).ratio_bounds(X).lower)
    assert (found.lower > 0).all(axis=(1, 2)).mean() > 0.5


class Deaf(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y)


@pytest.mark.parametrize("cv", [None, 2])
def test_labels_that_hardly_switch_are_warned_of(cv, recwarn):
    model = without_range(GaussianNB(), method="refit", grid=GRID, cv=cv)
    model.fit(*two_gaussians())
    assert not recwarn
    with pytest.warns(UserWarning, match="hardly switch"):
        model.set_params(estimator=Deaf()).fit(*two_gaussians())


class Booster(GaussianNB):
    """Like XGBoost and LightGBM, it can't fit two classes under an objective for several."""

    def __init__(self, objective=None, num_class=None):
        super().__init__()
        self.objective, self.num_class = objective, num_class


@pytest.mark.parametrize(
    ("several", "two"), [("multi:softprob", "binary:logistic"), ("multiclass", "binary")]
)
def test_a_booster_gets_its_objective_for_two_classes(several, two):
    pair = _models.for_pair(Booster(several, 3), (0, 1), 0)
    assert (pair.objective, pair.num_class) == (two, None)


class WeightedMeanLearner(ClassifierMixin, BaseEstimator):
    """Logistic regression whose steps follow a weighted mean over each minibatch."""

    def __init__(self, batch_size=1):
        self.batch_size = batch_size

    def fit(self, X, y, sample_weight=None):
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        design, self.coef_ = np.column_stack([X, np.ones(len(y))]), np.zeros(2)
        rng = np.random.default_rng(0)
        for step in (0.2, 0.05, 0.01):
            for rows in rng.permutation(len(y)).reshape(-1, self.batch_size):
                errors = (expit(design[rows] @ self.coef_) - y[rows]) * weights[rows]
                self.coef_ -= step * errors @ design[rows] / weights[rows].sum()
        return self

    def predict(self, X):
        return (X @ self.coef_[:1] + self.coef_[1] > 0).astype(int)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "base",
    [
        WeightedMeanLearner(),
        make_pipeline(StandardScaler(), WeightedMeanLearner()),
        MLPClassifier((), batch_size=2, max_iter=4, learning_rate_init=0.02),
    ],
    ids=["by hand", "in a pipeline", "mlp"],
)
def test_minibatches_do_not_cancel_the_prevalence(base):
    assert switches_correctly(refit(base, *two_gaussians()))


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("method", ["threshold", "refit"])
def test_skorch_networks_switch_and_repeat(method, outputs):
    torch, skorch = pytest.importorskip("torch"), pytest.importorskip("skorch")
    options = {"lr": 0.3, "max_epochs": 5, "batch_size": 45, "train_split": None, "verbose": 0}
    options |= {"module__in_features": 1, "module__out_features": outputs}
    if outputs == 1:
        net = skorch.NeuralNetBinaryClassifier(torch.nn.Linear, **options)
    else:
        loss = torch.nn.CrossEntropyLoss
        net = skorch.NeuralNetClassifier(torch.nn.Linear, criterion=loss, **options)
    X, y = two_gaussians()
    X, y = X.astype(np.float32), np.array(["no", "yes"])[y]
    cv = 2 if method == "threshold" else None
    model = without_range(net, method=method, grid=GRID, cv=cv, random_state=0)
    first = model.fit(X, y).predict_proba(X)
    assert switches_correctly(model, PROBES.astype(np.float32))
    draw = torch.rand(1)
    assert np.array_equal(model.fit(X, y).predict_proba(X), first)
    assert torch.rand(1) != draw, "fitting must not reseed the user's generator"


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"estimator": DecisionTreeClassifier()},
        {"estimator": DummyClassifier()},
        {"estimator": GaussianNB(), "method": "refit", "grid": GRID},
    ],
    ids=["logistic", "overfitted", "constant", "refit"],
)
@pytest.mark.filterwarnings("ignore:Held-out rows show")
def test_classes_that_look_alike_get_wide_intervals_and_a_warning(options, n_classes):
    for seed in range(3):
        rng, y = np.random.default_rng(seed), np.arange(450) % n_classes
        X, new = rng.normal(size=(2, 450, 4)) + 4 * (y == 2)[:, None]
        model = without_range(cv=3, random_state=seed, **options).fit(X, y)
        with pytest.warns(PrevalenceWarning, match='apart \\("0" and "1"'):
            interval = model.estimate_prevalence(new).interval
        assert (interval[:2, 0] == 0).all() and (interval[:2, 1] >= 2 / n_classes - 0.02).all()
        if n_classes == 3 and not isinstance(model.estimator, DummyClassifier):
            assert np.ptp(interval[2]) < 0.15
