"""Fit any scikit-learn classifier to one pair of classes, and read it.

A pair's model always sees the labels 0 and 1, whatever the user's classes are called.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from companion.grid import Floats

Mask = NDArray[np.bool_]

# Options that fix the balance of the classes, and so would undo or skew a chosen prevalence.
_BALANCE_OPTIONS = ("class_weight", "priors", "class_prior")
_FEWEST_RESAMPLED = 5


def take(X: Any, rows: Any) -> Any:
    """Some rows of an array, a data frame, a sparse matrix or a list."""
    return _safe_indexing(X, rows)


def _options(model: Any, *names: str) -> dict[str, Any]:
    """The options with one of these names, at any depth."""
    return {k: v for k, v in model.get_params().items() if k.rpartition("__")[2] in names}


def _last_step(model: Any) -> tuple[str, Any]:
    """The classifier at the end of nested pipelines, and the prefix that addresses it."""
    prefix = ""
    while isinstance(model, Pipeline):
        name, model = model.steps[-1]
        prefix += f"{name}__"
    return prefix, model


def _is_skorch(model: Any, kind: str = "NeuralNet") -> bool:
    skorch = sys.modules.get("skorch")
    return skorch is not None and isinstance(_last_step(model)[1], getattr(skorch, kind))


def has_scores(model: Any) -> bool:
    """Whether the model gives more than labels."""
    return hasattr(model, "decision_function") or hasattr(model, "predict_proba")


def balance_options(model: Any) -> dict[str, Any]:
    """The options in use that set the balance of the classes."""
    return {k: v for k, v in _options(model, *_BALANCE_OPTIONS).items() if v is not None}


def honours_weights(model: Any) -> bool:
    """Whether sample weights would reach every classifier inside, and keep their effect.

    Models that learn from minibatches are ruled out. Many divide each batch's loss by the sum of
    its weights, which cancels them in any batch that holds a single class.
    """
    final = _last_step(model)[1]
    inner = [p for p in final.get_params().values() if hasattr(p, "fit") and hasattr(p, "predict")]
    return not _options(final, "batch_size") and all(
        has_fit_parameter(part, "sample_weight") for part in [final, *inner]
    )


def for_pair(model: Any, names: tuple[Any, Any], seed: int, keep_class_weight: bool) -> Any:
    """An unfitted copy for two classes, with the user's own seeds kept and the others set."""
    changes: dict[str, Any] = {
        key: seed for key, value in _options(model, "random_state").items() if value is None
    }
    for key, value in balance_options(model).items():
        if not (keep_class_weight and key.endswith("class_weight")):
            changes[key] = None
        elif isinstance(value, dict):
            changes[key] = {code: value.get(name, 1.0) for code, name in enumerate(names)}
    copy = clone(model)
    return copy.set_params(**changes) if changes else copy


def prevalence_weights(second: Mask, alpha: float) -> Floats:
    """Weights q/s that give the first class the share `alpha`, scaled to mean 1.

    At mean 1 the data weighs as much against a penalty as it does without weights.
    """
    share = second.mean()
    return np.where(second, (1 - alpha) / share, alpha / (1 - share))


def resample(second: Mask, alpha: float, seed: int) -> NDArray[np.intp]:
    """Rows in which the first class has the share `alpha`, each used as evenly as can be.

    There are about as many as before, or more where the rarer class would otherwise vanish.
    """
    rng = np.random.default_rng(seed)
    shares = np.array([alpha, 1 - alpha])
    rarer = max(round(len(second) * shares.min()), _FEWEST_RESAMPLED)
    counts = np.rint(shares * rarer / shares.min()).astype(int)
    members = [rng.permutation(np.flatnonzero(mask)) for mask in (~second, second)]
    rows = [np.resize(rows, count) for rows, count in zip(members, counts, strict=True)]
    return rng.permutation(np.concatenate(rows))


@contextmanager
def _seeded(model: Any, seed: int) -> Iterator[None]:
    """Seed torch for a skorch model, which has no `random_state`, and restore it afterwards."""
    if not _is_skorch(model):
        yield
        return
    torch = sys.modules["torch"]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def fit(template: Any, X: Any, second: Mask, seed: int, alpha: float | None = None) -> Any:
    """Fit a copy, to the rows as they are or with the first class at prevalence `alpha`."""
    model, weights = clone(template), {}
    y = second.astype(np.float32 if _is_skorch(model, "NeuralNetBinaryClassifier") else np.int64)
    if alpha is not None and honours_weights(model):
        weights = {f"{_last_step(model)[0]}sample_weight": prevalence_weights(second, alpha)}
    elif alpha is not None:
        rows = resample(second, alpha, seed)
        X, y = take(X, rows), y[rows]
    with config_context(enable_metadata_routing=False), _seeded(model, seed):
        model.fit(X, y, **weights)
    return model


def score(model: Any, X: Any) -> Floats:
    """A score that rises with the evidence for the second class, on the scale of log odds."""
    if hasattr(model, "decision_function"):
        values = np.asarray(model.decision_function(X), dtype=float)
        return values.ravel() if values.size == len(values) else values[:, 1] - values[:, 0]
    return probability_score(np.asarray(model.predict_proba(X), dtype=float))


def probability_score(probabilities: Floats) -> Floats:
    """Log odds from the first two columns, finite even where a forest's vote is unanimous."""
    return logit(np.clip(probabilities[:, 1], 1e-3, 1 - 1e-3))


def says_second(models: list[Any], X: Any) -> Mask:
    """The labels of models fitted along a grid, ``(n, G)``."""
    return np.column_stack([np.asarray(model.predict(X)).ravel() == 1 for model in models])
