"""The arguments of ``fit``, checked and put in one record."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from companion._shared.arrays import Floats
from companion.estimator import _inputs
from companion.estimator._folds import drop_rows
from companion.estimator._rows import Keywords, Labelled, take, take_keywords
from companion.prevalence._groups import encode_groups, relative_weights


class TrainingSet(NamedTuple):
    """The rows of positive weight, their sorted labels and shares, and what a splitter needs."""

    data: Labelled
    labels: np.ndarray
    prevalence: Floats
    cv: Any
    given_groups: ArrayLike | None


def training_set(
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None,
    sample_weight: ArrayLike | None,
    keywords: Keywords,
    cv: Any,
) -> TrainingSet:
    """Check the arguments of `fit`, and leave out the rows of no weight."""
    X = _inputs.check_rows(X)
    n_rows = X.shape[0]
    weights = relative_weights(sample_weight, n_rows, "sample_weight")
    kept = weights > 0
    labels, classes = _inputs.check_labels(y, X, kept)
    if not kept.all():
        X = take(X, kept)
        weights = weights[kept]
        keywords = take_keywords(keywords, n_rows, kept)
        cv = drop_rows(cv, kept)
        if groups is not None:
            groups = encode_groups(groups, n_rows)[kept]
    prevalence = np.bincount(classes, weights) / weights.sum()
    weights = _inputs.as_counts(weights, classes)
    if (weights != 1).any():
        keywords = keywords | {"sample_weight": weights}
    data = Labelled(X, classes, encode_groups(groups, len(classes)), keywords)
    return TrainingSet(data, labels, prevalence, cv, groups)
