"""Fit any scikit-learn classifier to one pair of classes, which it sees as 0 and 1, and read it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from companion._shared.arrays import Codes, Floats, Mask
from companion.estimator._rows import Keywords, Labelled, Rows, as_rows, take, take_keywords

#: Anything with scikit-learn's interface; it need not inherit from ``BaseEstimator``.
Model: TypeAlias = Any

_FEWEST_RESAMPLED = 5  # rows of the rarer class, so that a model's own five folds each get one
_TINY = 1e-300  # keeps a quotient finite when both probabilities are 0


def option_name(key: str) -> str:
    """The last part of a nested option's key: "C" for "svc__C"."""
    return key.rpartition("__")[2]


def options(model: Model, *names: str) -> Keywords:
    """The options with one of these names, at any depth."""
    return {key: value for key, value in model.get_params().items() if option_name(key) in names}


def parts(model: Model) -> dict[str, Model]:
    """The model, under "", and every estimator inside it, under its key."""
    inner = {key: part for key, part in model.get_params().items() if hasattr(part, "get_params")}
    return {"": model} | inner


def last_step(model: Model) -> tuple[str, Model]:
    """The prefix that addresses the classifier at the end of nested pipelines, and that one."""
    prefix = ""
    while isinstance(model, Pipeline):
        name, model = model.steps[-1]
        prefix += f"{name}__"
    return prefix, model


def honours_weights(final: Model) -> bool:
    """Whether sample weights would reach every classifier inside, and keep their effect.

    Models that learn from minibatches are ruled out. Many divide each batch's loss by the sum of
    its weights, which cancels them in any batch that holds a single class.
    """
    inner = [part for part in parts(final).values() if part is final or hasattr(part, "predict")]
    all_take_them = all(has_fit_parameter(part, "sample_weight") for part in inner)
    return all_take_them and not options(final, "batch_size")


def _needs_labels(step: Model) -> bool:
    if not isinstance(step, BaseEstimator):
        return False
    inner = [part for part in parts(step).values() if isinstance(part, BaseEstimator)]
    return any(get_tags(part).target_tags.required for part in inner)


def split_off_preparation(model: Model) -> tuple[Model | None, Model]:
    """A pipeline's leading steps that use no labels (or None), and the rest.

    Imputers, encoders and the like are fitted on all classes, since a pair's model must also read
    the rows of the others. A scaler just before the classifier sets the penalty's units, and stays.
    """
    if type(model) is not Pipeline:
        return None, model
    candidates = [step for _, step in model.steps[:-1]]
    if candidates and type(candidates[-1]) is StandardScaler:
        candidates.pop()
    leading = []
    for step in candidates:
        if _needs_labels(step):
            break
        leading.append(step)
    if not any(hasattr(step, "fit") for step in leading):  # a step may be "passthrough"
        return None, model
    return model[: len(leading)], model[len(leading) :]


def seeded(model: Model, seed: int) -> Model:
    """An unfitted copy, with `seed` wherever the user has left a seed open."""
    unset = [key for key, value in options(model, "random_state").items() if value is None]
    copy = clone(model)
    if unset:
        copy.set_params(**dict.fromkeys(unset, seed))
    return copy


def _weight_keywords(model: Model, weights: Floats | None, prefix: str = "") -> Keywords:
    """The keywords that give the weights to each step that takes them."""
    if weights is None:
        return {}
    keywords: Keywords = {}
    if isinstance(model, Pipeline):
        for name, step in model.steps:
            keywords |= _weight_keywords(step, weights, f"{prefix}{name}__")
    elif has_fit_parameter(model, "sample_weight"):
        keywords[f"{prefix}sample_weight"] = weights
    return keywords


def _is_for(steps: Model | None, key: str) -> bool:
    return steps is not None and key.partition("__")[0] in steps.named_steps


def after_preparation(steps: Model | None, keywords: Keywords) -> Keywords:
    """The keywords that name none of the `steps` from `split_off_preparation`."""
    return {key: value for key, value in keywords.items() if not _is_for(steps, key)}


def fit_preparation(steps: Model, data: Labelled, seed: int) -> Model:
    """Fit a copy of the steps from `split_off_preparation`."""
    keywords = _weight_keywords(steps, data.keywords.get("sample_weight"))
    keywords |= {key: value for key, value in data.keywords.items() if _is_for(steps, key)}
    with config_context(enable_metadata_routing=False):
        return seeded(steps, seed).fit(data.X, data.classes, **keywords)


def prepare(steps: Model | None, X: Rows) -> Rows:
    """Pass X through fitted steps, if there are any."""
    return X if steps is None else as_rows(steps.transform(X))


def for_pair(model: Model, labels: tuple[object, object], seed: int) -> Model:
    """An unfitted copy, with `class_weight` and a booster's objective put for two classes."""
    copy = seeded(model, seed)
    for key, value in options(copy, "class_weight", "objective", "num_class").items():
        if isinstance(value, dict):
            renumbered = {code: value.get(label, 1.0) for code, label in enumerate(labels)}
            copy.set_params(**{key: renumbered})
        elif option_name(key) == "num_class":
            copy.set_params(**{key: None})
        elif isinstance(value, str) and value.startswith("multi"):
            is_xgboost = ":" in value  # "multi:softprob", where LightGBM has "multiclass"
            copy.set_params(**{key: "binary:logistic" if is_xgboost else "binary"})
    return copy


def prevalence_weights(second: Mask, q: float, weights: Floats | None = None) -> Floats:
    """Weights that give the first class the share `q`. Their mean, and so a penalty, is kept."""
    share_of_second = np.average(second, weights=weights)
    factors = np.where(second, (1 - q) / share_of_second, q / (1 - share_of_second))
    return factors if weights is None else factors * weights


def resample(second: Mask, q: float, seed: int, weights: Floats | None = None) -> Codes:
    """Rows in which the first class has the share `q`, by systematic resampling of the weights.

    There are about as many as before, or more where the rarer class would otherwise vanish.
    """
    rng = np.random.default_rng(seed)
    shares = np.array([q, 1 - q])
    n_rarer = max(round(len(second) * shares.min()), _FEWEST_RESAMPLED)
    n_first, n_second = np.rint(shares * n_rarer / shares.min()).astype(int)

    def draw(members: Mask, count: int) -> Codes:
        rows = rng.permutation(np.flatnonzero(members))
        if weights is None:
            return np.resize(rows, count)
        ends = weights[rows].cumsum()
        evenly_spaced = (np.arange(count) + rng.random()) * ends[-1] / count
        return rows[ends.searchsorted(evenly_spaced)]

    return rng.permutation(np.concatenate([draw(~second, n_first), draw(second, n_second)]))


def _is_skorch(model: Model, kind: str) -> bool:
    """Whether this is a skorch network of that kind. Asking imports neither skorch nor torch."""
    skorch = sys.modules.get("skorch")
    return skorch is not None and isinstance(model, getattr(skorch, kind))


@contextmanager
def _torch_seeded(final: Model, seed: int) -> Iterator[None]:
    """Seed torch for a skorch network, which has no random_state, and restore it afterwards."""
    if not _is_skorch(final, "NeuralNet"):
        yield
        return
    torch = sys.modules["torch"]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def fit(
    model: Model, X: Rows, second: Mask, keywords: Keywords, seed: int, q: float | None
) -> Model:
    """Fit to the rows as they are or, given `q`, with the first class at that prevalence.

    Weights reach the model if it honours them. Otherwise the rows are drawn by weight.
    """
    prefix, final = last_step(model)
    wants_floats = _is_skorch(final, "NeuralNetBinaryClassifier")
    y = second.astype(np.float32 if wants_floats else np.int64)
    keywords = dict(keywords)
    given = keywords.pop("sample_weight", None)
    weights = given if q is None else prevalence_weights(second, q, given)

    if weights is not None and honours_weights(final):
        key = f"{prefix}sample_weight"
        final_weights = weights * keywords.get(key, 1)
        keywords = _weight_keywords(model, given) | keywords | {key: final_weights}
    elif weights is not None:
        share_of_first = 1 - second.mean() if q is None else q
        rows = resample(second, share_of_first, seed, given)
        keywords = take_keywords(keywords, len(y), rows)
        X = take(X, rows)
        y = y[rows]

    with config_context(enable_metadata_routing=False), _torch_seeded(final, seed):
        model.fit(X, y, **keywords)
    return model


def has_margin(model: Model) -> bool:
    """Whether `score` reads a fitted model's decision function, and not its probability."""
    return hasattr(model, "decision_function")


def score(model: Model, X: Rows) -> Floats:
    """A score, ``(n,)``, that rises with the evidence for the second class."""
    if has_margin(model):
        values = np.asarray(model.decision_function(X), dtype=float).reshape(X.shape[0], -1)
        scores = values[:, 0] if values.shape[1] == 1 else values[:, 1] - values[:, 0]
    else:
        values = np.asarray(model.predict_proba(X), dtype=float)
        scores = values[:, 1] / np.maximum(values[:, 0] + values[:, 1], _TINY)
    if np.isnan(scores).any():
        _, final = last_step(model)
        raise ValueError(
            f"{type(final).__name__} gave NaN as a score. Look for missing values "
            "or constant columns in X, or for training that diverged"
        )
    return scores
