"""Rows that share a source, such as a repeat donor, or differ in weight, count for less."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from companion._shared.arrays import Codes, Floats, Mask, as_floats

_NO_VARIANCE = 1e-14  # what rounding leaves of the variance of equal values
_ROUNDING = 1e-15  # added above and below a ratio of variances, to settle 0 / 0


def _check_one_for_each_row(values: np.ndarray, n_rows: int, name: str) -> None:
    if values.shape != (n_rows,):
        raise ValueError(
            f"{name} must have one entry for each of the {n_rows} rows, not shape {values.shape}"
        )


def _is_missing(value: object) -> bool:
    # NaN and NaT differ from themselves, and pandas' NA gives neither True nor False.
    return value is None or str(value != value) != "False"


def encode_groups(groups: ArrayLike | None, n_rows: int, name: str = "groups") -> Codes:
    """Number the groups from 0. Without `groups`, each row is a group of its own."""
    if groups is None:
        return np.arange(n_rows)
    values = np.asarray(groups, dtype=object)
    _check_one_for_each_row(values, n_rows, name)
    numbers: dict[object, int] = {}
    for row, value in enumerate(values):
        if _is_missing(value):
            raise ValueError(
                f"{name} is missing at row {row}; give each such row a group of its own"
            )
        numbers.setdefault(value, len(numbers))
    return np.array([numbers[value] for value in values], dtype=np.intp)


def relative_weights(weights: ArrayLike | None, n_rows: int, name: str) -> Floats:
    """The weights over the largest of them. Without `weights`, all are 1."""
    values = np.ones(n_rows) if weights is None else as_floats(weights, name)
    _check_one_for_each_row(values, n_rows, name)
    bad = np.flatnonzero(~np.isfinite(values) | (values < 0))
    if len(bad):
        raise ValueError(f"{name} must be finite and at least 0: row {bad[0]} has {values[bad[0]]}")
    if not values.any():
        raise ValueError(f"{name} is zero on every row")
    return values / values.max()


def kish_size(shares: Floats) -> float:
    """Kish's effective number of independent rows, whose weights `shares` sum to 1."""
    return float(1 / (shares @ shares))


def effective_size(values: Floats, groups: Codes | None, weights: Floats | None = None) -> float:
    """How many independent rows would pin down the weighted mean of `values` ``(n, d)`` as well.

    It is the variance of one row over the cluster-robust variance of the mean, each summed over
    the columns. The answer is kept between the sizes that hold when a group's rows are independent,
    and when they are copies. Where no variation shows which is nearer, it is the latter.
    """
    if weights is None:
        shares = np.full(len(values), 1 / len(values))
        if_independent = float(len(values))
    else:
        shares = weights / weights.sum()
        if_independent = kish_size(shares)
    if groups is None:
        return if_independent
    labels, members = np.unique(groups, return_inverse=True)
    n_groups = len(labels)
    if n_groups == len(values):
        return if_independent
    if_copies = kish_size(np.bincount(members, shares).astype(float))

    centred = values - shares @ values
    row_variance = shares @ np.square(centred).sum(axis=1)
    if n_groups == 1 or row_variance < _NO_VARIANCE:
        return if_copies
    group_totals = np.array([np.bincount(members, shares * column) for column in centred.T])
    mean_variance = np.square(group_totals).sum() * n_groups / (n_groups - 1)
    size = row_variance / max(mean_variance, row_variance / if_independent)
    return float(max(size, min(if_copies, if_independent)))


@dataclass(frozen=True)
class Sample:
    """Some rows: their log densities ``(folds, n, K)``, groups ``(n,)`` and weights ``(n,)``."""

    logs: Floats
    groups: Codes
    weights: Floats

    def __getitem__(self, rows: Mask | Codes) -> Self:
        return type(self)(self.logs[:, rows], self.groups[rows], self.weights[rows])

    @property
    def n_classes(self) -> int:
        return self.logs.shape[2]

    @property
    def shares(self) -> Floats:
        """The weights, scaled to sum to 1."""
        return self.weights / self.weights.sum()

    def cell_shares(self, cells: Codes, n_cells: int) -> Floats:
        """The rows' shares of the cells, averaged over the folds' `cells` ``(folds, n)``."""
        return np.mean([np.bincount(fold, self.shares, n_cells) for fold in cells], axis=0)

    @property
    def least_size(self) -> float:
        """The effective number of rows, were the rows of each group copies."""
        return self.size(np.zeros((len(self.groups), 1)))

    def size(self, values: Floats) -> float:
        """The `effective_size` of these rows for the mean of `values` ``(n, d)``.

        It is smaller still if in some column the heavy rows lie furthest from the mean, as when a
        survey undersamples a class.
        """
        shares = self.shares
        squares = np.square(values - shares @ values)
        row_variances = shares @ squares + _ROUNDING * kish_size(shares)
        mean_variances = shares**2 @ squares + _ROUNDING
        worst_column = (row_variances / mean_variances).min()
        return min(effective_size(values, self.groups, self.weights), worst_column)
