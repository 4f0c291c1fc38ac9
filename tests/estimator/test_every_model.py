"""Every classifier that scikit-learn lists comes close to its own accuracy, or is refused."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import all_estimators, get_tags

from tests.estimator.test_estimator import blobs, without_range

INNER = {"estimator": LogisticRegression()}
SEVERAL = {"estimators": [("a", LogisticRegression()), ("b", GaussianNB())]}
#: What a model can't do without, and what makes it quick.
OPTIONS = {
    "AdaBoostClassifier": {"n_estimators": 5},
    "BaggingClassifier": {"n_estimators": 5},
    "CalibratedClassifierCV": {"cv": 2},
    "CategoricalNB": {"min_categories": 20},
    "ClassifierChain": INNER,
    "ExtraTreesClassifier": {"n_estimators": 8},
    "FixedThresholdClassifier": INNER,
    "GaussianProcessClassifier": {"optimizer": None},
    "GradientBoostingClassifier": {"n_estimators": 8, "learning_rate": 0.5},
    "HistGradientBoostingClassifier": {"max_iter": 8, "learning_rate": 0.5},
    "LogisticRegressionCV": {"Cs": [0.1, 1], "cv": 2},
    "MLPClassifier": {"hidden_layer_sizes": 8, "solver": "lbfgs", "max_iter": 30},
    "MultiOutputClassifier": INNER,
    "OneVsOneClassifier": INNER,
    "OneVsRestClassifier": INNER,
    "OutputCodeClassifier": INNER | {"code_size": 3},
    "RadiusNeighborsClassifier": {"radius": 2.0, "outlier_label": "most_frequent"},
    "RandomForestClassifier": {"n_estimators": 8},
    "SelfTrainingClassifier": INNER,
    "StackingClassifier": SEVERAL | {"cv": 2},
    "TunedThresholdClassifierCV": INNER | {"cv": 2, "thresholds": 10},
    "VotingClassifier": SEVERAL,
}
REFUSED = {
    ("ClassifierChain", "threshold"): "several labels",
    ("ClassifierChain", "refit"): "several labels",
    ("MultiOutputClassifier", "threshold"): "several labels",
    ("MultiOutputClassifier", "refit"): "several labels",
    ("OutputCodeClassifier", "threshold"): "needs decision_function",
    ("VotingClassifier", "threshold"): "needs decision_function",
    ("ComplementNB", "refit"): "undoes the prevalence",
    ("NuSVC", "refit"): "nu",
}


def data(name, n_classes, seed):
    X, y = blobs([50] * n_classes, 3, seed)
    if name in ("BernoulliNB", "CategoricalNB", "ComplementNB", "MultinomialNB"):
        return (X - 1).clip(0).round(), y
    return X, y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["threshold", "refit"])
@pytest.mark.parametrize(("name", "kind"), all_estimators("classifier"))
def test_a_classifier_keeps_its_accuracy_or_is_refused_with_the_reason(name, kind, method):
    base = kind(**OPTIONS.get(name, {}))
    if "random_state" in base.get_params():
        base.set_params(random_state=0)
    options = {"cv": 3} if method == "threshold" else {"cv": None, "grid": [0.1, 0.4, 0.6, 0.9]}
    model = without_range(base, method=method, random_state=0, **options)
    n_classes = 3 if get_tags(base).classifier_tags.multi_class else 2
    train, test = data(name, n_classes, 0), data(name, n_classes, 1)
    if (name, method) in REFUSED:
        with pytest.raises(ValueError, match=REFUSED[name, method]):
            model.fit(*train)
        return
    own = clone(base).fit(*train).score(*test)
    assert own > 0.8 or name == "DummyClassifier"
    assert model.fit(*train).score(*test) >= own - 0.05
    assert np.isfinite(model.predict_proba(test[0])).all()
