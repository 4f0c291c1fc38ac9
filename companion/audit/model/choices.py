"""The base classifiers that ``--model`` can name, and how the audit treats each."""

import os
import pkgutil
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

FEWEST_IN_LEAF = 5  # rows, so that no leaf of a saved tree is one patient's

# scikit-learn is imported where it is used, so that `companion --help` starts at once.


def _standardised(classifier: Any) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), classifier)


def _logistic(seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression

    return _standardised(LogisticRegression(max_iter=1000))


def _forest(seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(min_samples_leaf=FEWEST_IN_LEAF, random_state=seed)


def _boosting(seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(min_samples_leaf=FEWEST_IN_LEAF)


def _svm(seed: int) -> Any:
    from sklearn.svm import SVC

    return _standardised(SVC())


class BuiltIn(NamedTuple):
    """A model that has a name. `make` takes a seed."""

    description: str
    make: Callable[[int], Any]
    linear: bool = False
    trees: bool = False


MODELS = {
    "logistic": BuiltIn("logistic regression", _logistic, linear=True),
    "forest": BuiltIn("random forest", _forest, trees=True),
    "boosting": BuiltIn("gradient boosting", _boosting, trees=True),
    "svm": BuiltIn("support vector machine", _svm),
}


class Model(NamedTuple):
    """An unfitted classifier, and how it is to be fitted.

    Attributes
    ----------
    estimator
        A scikit-learn classifier.
    description
        Its name in the report.
    reshape
        Whether columns may be put on a log scale and fenced. A user's own model gets them as they
        are.
    linear
        Whether it is known to be linear, so that a range's ends give the extreme scores.
    seed, jobs
        The seed of the folds and the resamples, and the number of cores.
    trees
        Whether it is a built-in model of trees, which sees rounded readings.
    """

    estimator: Any
    description: str
    reshape: bool
    linear: bool
    seed: int
    jobs: int
    trees: bool = False


def make_model(model: Any, seed: int, jobs: int = 1) -> Model:
    """Take one of the names in `MODELS`, a path ``MODULE:NAME``, or a scikit-learn classifier.

    Examples
    --------
    >>> from companion.audit.model.choices import make_model
    >>> make_model("forest", seed=0).description
    'random forest'
    """
    from companion.audit.reading.words import quote
    from companion.estimator._options import is_classifier

    built_in = MODELS.get(model.strip().lower()) if isinstance(model, str) else None
    if built_in:
        description, make, linear, trees = built_in
        return Model(make(seed), description, True, linear, seed, jobs, trees)
    estimator = _imported(model) if isinstance(model, str) else model
    if not is_classifier(estimator):
        raise ValueError(f"--model {quote(model)} is not a scikit-learn classifier.")
    description = " ".join(str(model).split())
    return Model(estimator, description, reshape=False, linear=False, seed=seed, jobs=jobs)


def _imported(path: str) -> Any:
    """Import a classifier, or a class or function that makes one."""
    from companion.audit.reading.words import quote

    if ":" not in path:
        raise ValueError(f"--model {quote(path)} is none of {', '.join(MODELS)} or MODULE:NAME.")
    # The working folder is searched last, so that it cannot shadow an installed package.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(path.replace(".py:", ":"))
        is_maker = isinstance(found, type) or (callable(found) and not hasattr(found, "fit"))
        return found() if is_maker else found
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise ValueError(f"--model {quote(path)} could not be loaded: {error}") from error
