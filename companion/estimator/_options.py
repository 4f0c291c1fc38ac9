"""What the estimator's options come to: a model, a route and a grid."""

import math
from typing import Any

import numpy as np
from sklearn import base
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from companion._shared.arrays import Floats
from companion.estimator import _inputs, _models
from companion.estimator._models import Model
from companion.estimator._routes import Refit, Route, SavedLabels, SavedScores, Threshold
from companion.estimator._rows import Labelled
from companion.estimator._trained import ClassScores, Differences, are_differences
from companion.grid import log_odds_grid

#: The kinds of saved outputs, and the method that reads each.
_SAVED = {
    "probabilities": "threshold",
    "logits": "threshold",
    "scores": "threshold",
    "labels": "refit",
}
_SUM_TOLERANCE = 0.02  # three probabilities, each rounded to two decimals, sum to 1 within this
_BINARY_STEP = math.sqrt(2)  # the factor between neighbouring odds, for two classes
_BINARY_ODDS = 1000  # how far out their grid goes
_MULTICLASS_ODDS = 100  # the paper's grid ends at 99 to 1
_PAST_IMBALANCE = 10  # so that the rarest class can be sure of its rows at the training balance
_MOST_ODDS = 1e9  # so that neighbouring prevalences near 1 stay apart in a float


def is_classifier(model: object) -> bool:
    """Whether `model` is an instance that can be cloned, fitted and asked for labels."""
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        return False
    if not hasattr(model, "__sklearn_tags__"):
        return hasattr(model, "predict")
    return base.is_classifier(model) or (hasattr(model, "predict") and not base.is_regressor(model))


def is_trained(model: Model) -> bool:
    """Whether the model is frozen, or known only by its saved outputs."""
    return isinstance(model, str | FrozenEstimator)


def _has_scores(model: Model) -> bool:
    if not hasattr(model, "predict"):  # a stack shows none of its methods until it is fitted
        return True
    return hasattr(model, "decision_function") or hasattr(model, "predict_proba")


def _check_frozen(model: FrozenEstimator, method: str) -> None:
    if not _has_scores(model):
        raise ValueError("A frozen model needs decision_function or predict_proba")
    if not hasattr(model, "classes_"):
        raise ValueError(
            f"The frozen {type(model.estimator).__name__} has no classes_, so it seems not to be "
            "fitted. Fit it on other rows before freezing it, or pass it without FrozenEstimator"
        )
    if method == "refit":
        raise ValueError("A frozen model cannot be refitted; leave method at 'auto'")


def _check_can_learn_pairs(model: Model, method: str) -> None:
    if method == "threshold" and not _has_scores(model):
        raise ValueError("This needs decision_function or predict_proba; try method='refit'")
    _, final = _models.last_step(model)
    for part in _models.parts(final).values():
        if isinstance(part, FrozenEstimator) and is_classifier(part):
            raise ValueError(
                "A frozen classifier can't learn a pair. Freeze the whole fitted model"
            )
    if not hasattr(model, "__sklearn_tags__"):
        return
    tags = get_tags(model)
    if not tags.target_tags.single_output:
        raise ValueError(f"{type(model).__name__} needs several labels a row, and y has one")
    if tags.input_tags.pairwise:
        raise ValueError("A precomputed kernel or distance can't be split by pairs; use a function")


def default_model() -> Model:
    """Logistic regression on standardised columns."""
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def choose_method(model: Model, method: str) -> str:
    """What `method` comes to for this model, "threshold" or "refit", unless it is unusable."""
    if method not in ("auto", "threshold", "refit"):
        raise ValueError(f"method must be 'auto', 'threshold' or 'refit', not {method!r}")
    if isinstance(model, str) and model in _SAVED:
        if method not in ("auto", _SAVED[model]):
            raise ValueError(f"Saved {model} cannot take method={method!r}; leave it at 'auto'")
        return _SAVED[model]
    if not is_classifier(model):
        raise ValueError(f"estimator must be an instance of a classifier, or one of {[*_SAVED]}")
    if isinstance(model, FrozenEstimator):
        _check_frozen(model, method)
    else:
        _check_can_learn_pairs(model, method)
    if method == "auto":
        return "threshold" if _has_scores(model) else "refit"
    return method


def _check_frozen_classes(model: FrozenEstimator, names: list[Any]) -> None:
    known = np.asarray(model.classes_).tolist()
    if sorted(known) != names:
        raise ValueError(f"The frozen model knows the classes {known}, but y has {names}")
    shapes = _models.options(model.estimator, "decision_function_shape").values()
    if "ovo" in shapes and len(names) > 2:
        raise ValueError("This model scores pairs: pass -decision_function(X) as 'scores'")


def _route_for_scores(data: Labelled, names: list[Any]) -> type[Route]:
    scores = _inputs.pair_columns(data.X, names)
    # Three classes have three pairs, so only the values can show that these are no pairs' scores.
    sum_to_one = np.allclose(scores.sum(axis=1), 1, rtol=_SUM_TOLERANCE)
    if len(names) == 3 and _inputs.are_shares(scores) and sum_to_one:
        raise ValueError("These rows sum to 1: with a column for each class, use 'probabilities'")
    _inputs.check_rising(scores.T, data.classes, names)
    return Differences if are_differences(scores) else SavedScores


def choose_route(model: Model, method: str, data: Labelled, names: list[Any]) -> type[Route]:
    """The route for this model and this data."""
    if isinstance(model, FrozenEstimator):
        _check_frozen_classes(model, names)
        return ClassScores
    if not isinstance(model, str):
        return Refit if method == "refit" else Threshold
    if model == "scores":
        return _route_for_scores(data, names)
    return SavedLabels if model == "labels" else ClassScores


def default_grid(counts: Floats) -> Floats:
    """Prevalences whose odds are powers of one number, out past the imbalance of the `counts`.

    The step is the slack in the consistency check. The worst of more cycles is further out by
    chance alone, so that number is K. Two classes have no cycle, and get a fine grid.
    """
    binary = len(counts) == 2
    step = math.log(_BINARY_STEP if binary else len(counts))
    least_odds = _BINARY_ODDS if binary else _MULTICLASS_ODDS
    last_odds = np.clip(_PAST_IMBALANCE * counts.max() / counts.min(), least_odds, _MOST_ODDS)
    n_steps = math.ceil(round(math.log(last_odds) / step, 9))  # an exact power needs no extra step
    return log_odds_grid(2 * n_steps + 1, n_steps * step)
