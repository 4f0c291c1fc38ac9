"""Rows of whatever the user's model takes, and the labels, groups and weights that follow them."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _num_samples

from companion._shared.arrays import Codes, Floats, Mask

#: A data frame, a sparse matrix or an array, with a row for each sample.
Rows: TypeAlias = Any
#: The user's keywords for their model's ``fit``.
Keywords: TypeAlias = dict[str, Any]


def as_rows(X: Any) -> Rows:
    """X in a form whose rows can be picked, with its cells unchanged."""
    if sparse.issparse(X):
        return X.tocsr()
    if hasattr(X, "columns"):
        return X
    array = np.asarray(X)
    if isinstance(X, list) and array.dtype.kind == "U":
        return np.array(X, dtype=object)  # among text, NumPy turns numbers into text as well
    return array


def take(X: Rows, rows: Mask | Codes | slice) -> Rows:
    """Some of the rows of X."""
    return X[rows] if type(X) is np.ndarray else _safe_indexing(X, rows)  # the first is quicker


def take_keywords(keywords: Keywords, n_rows: int, rows: Mask | Codes) -> Keywords:
    """The keywords for some of the rows. A value with an entry for each row follows them."""
    taken = {}
    for key, value in keywords.items():
        is_sequence = isinstance(value, list) or getattr(value, "ndim", 0) > 0
        follows_rows = is_sequence and _num_samples(value) == n_rows
        taken[key] = take(value, rows) if follows_rows else value
    return taken


@dataclass(frozen=True)
class Labelled:
    """Training rows.

    Attributes
    ----------
    X : rows
        What the model reads.
    classes, groups : arrays of shape (n,)
        Each row's class and group, numbered from 0.
    keywords : dict
        For the model's ``fit``. They hold ``sample_weight``, unless all the weights are equal.
    """

    X: Rows
    classes: Codes
    groups: Codes
    keywords: Keywords

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: Mask | Codes) -> Self:
        return replace(
            self,
            X=take(self.X, rows),
            classes=self.classes[rows],
            groups=self.groups[rows],
            keywords=take_keywords(self.keywords, len(self), rows),
        )

    @property
    def weighted(self) -> bool:
        return "sample_weight" in self.keywords

    @property
    def weights(self) -> Floats:
        return self.keywords["sample_weight"] if self.weighted else np.ones(len(self))

    def of_pair(self, j: int, k: int) -> Mask:
        """The rows of these two classes."""
        return (self.classes == j) | (self.classes == k)


def first_rows(classes: Codes) -> Codes:
    """Where each class first appears. This orders the classes whatever they are called."""
    first = np.full(classes.max() + 1, len(classes))
    np.minimum.at(first, classes, np.arange(len(classes)))
    return first


def fewest_first(counts: Codes, classes: Codes) -> Codes:
    """The classes in the order of their `counts` ``(K,)``, and where those tie, as they appear."""
    return np.lexsort((first_rows(classes), counts))
