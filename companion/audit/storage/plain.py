"""Two-class models as plain arrays, each with the few lines of NumPy that apply it.

They answer as the scikit-learn models that they were copied from, and need no scikit-learn to do
so. Their fields are part of a rule's format.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from companion._shared.arrays import Codes, Floats, blocks

LEAF = -1  # in place of a node's children
_BLOCK_ENTRIES = 30_000  # rows times trees or support vectors: few enough to stay in the cache


def _row_blocks(X: Floats, entries_per_row: int) -> list[Floats]:
    return [X[rows] for rows in blocks(len(X), _BLOCK_ENTRIES // entries_per_row)]


@dataclass(frozen=True)
class Trees:
    """The nodes of several decision trees, in one table.

    A row starts at each of the `roots`. From node ``i`` it goes to ``left[i]`` if its entry in
    ``column[i]`` is at most ``threshold[i]``, and otherwise to ``right[i]``, until it reaches a
    leaf, whose `value` is the tree's answer.
    """

    roots: Codes
    column: Codes
    threshold: Floats
    left: Codes
    right: Codes
    value: Floats

    def __post_init__(self) -> None:
        # Children stand after their parent, so every walk ends, and ends inside the table.
        parents = np.flatnonzero(self.left != LEAF)
        children = np.array([self.left[parents], self.right[parents]])
        if (children <= parents).any() or (children >= len(self.value)).any():
            raise ValueError("a tree has a branch that leads nowhere")
        if (self.column[parents] < 0).any():
            raise ValueError("a tree reads a column that does not exist")

    def total(self, X: Floats) -> Floats:
        """The sum of the trees' answers for each row, ``(n,)``."""
        parts = _row_blocks(X, len(self.roots))
        return np.concatenate([self.value[self._leaves(block)].sum(axis=0) for block in parts])

    def _leaves(self, X: Floats) -> Codes:
        """The leaf that each row reaches in each tree, ``(trees, n)``. All walk at once."""
        # Flat arrays, since NumPy is faster with one index than with two.
        cells = X.ravel()
        children = np.column_stack([self.left, self.right]).ravel()

        nodes = np.repeat(self.roots, len(X))
        walking = np.flatnonzero(self.left[nodes] != LEAF)
        row_start = walking % len(X) * X.shape[1]
        here = nodes[walking]
        while len(walking):
            goes_right = cells[row_start + self.column[here]] > self.threshold[here]
            here = children[2 * here + goes_right]
            nodes[walking] = here
            going_on = np.flatnonzero(self.left[here] != LEAF)
            walking = walking[going_on]
            row_start = row_start[going_on]
            here = here[going_on]
        return nodes.reshape(len(self.roots), len(X))


@dataclass(frozen=True, kw_only=True)
class PlainModel:
    """A model that reads ``(X - mean) / scale``."""

    mean: Floats | float = 0.0
    scale: Floats | float = 1.0

    def _standardised(self, X: ArrayLike) -> Floats:
        values = np.asarray(X, dtype=float)
        if not np.isfinite(values).all():
            raise ValueError("A stored model reads only finite numbers")
        return (values - self.mean) / self.scale


@dataclass(frozen=True)
class Linear(PlainModel):
    """Logistic regression: the score is linear in the row."""

    slopes: Floats
    intercept: float

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log odds of the second class, ``(n,)``."""
        return self._standardised(X) @ self.slopes + self.intercept


@dataclass(frozen=True)
class GaussianKernel(PlainModel):
    """A support vector machine: the score is a weighted sum of ``exp(-gamma |x - v|^2)``."""

    vectors: Floats
    weights: Floats
    gamma: float
    intercept: float

    def decision_function(self, X: ArrayLike) -> Floats:
        """A score that rises with the second class, ``(n,)``."""
        sums = []
        for block in _row_blocks(self._standardised(X), len(self.vectors)):
            kernel = np.exp(-self.gamma * cdist(block, self.vectors, "sqeuclidean"))
            sums.append(kernel @ self.weights)
        return np.concatenate(sums) + self.intercept


@dataclass(frozen=True)
class Boosting(PlainModel):
    """Gradient boosting: each tree adds to the log odds."""

    trees: Trees
    intercept: float

    def decision_function(self, X: ArrayLike) -> Floats:
        """The log odds of the second class, ``(n,)``."""
        return self.trees.total(self._standardised(X)) + self.intercept


@dataclass(frozen=True)
class Forest(PlainModel):
    """A random forest: the second class's share of a row's leaf, averaged over the trees."""

    trees: Trees

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The two classes' probabilities, ``(n, 2)``."""
        # scikit-learn grows and reads these trees in single precision, which decides close cases.
        rounded = self._standardised(X).astype(np.float32).astype(float)
        second = self.trees.total(rounded) / len(self.trees.roots)
        return np.column_stack([1 - second, second])
