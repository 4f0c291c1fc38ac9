"""Rows that come from one source, such as a repeat donor, are not independent."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from companion.grid import Floats

Codes = NDArray[np.intp]


def encode_groups(groups: ArrayLike | None, n_rows: int, name: str = "groups") -> Codes:
    """Number the groups from 0. Without `groups`, each row is a group of its own."""
    if groups is None:
        return np.arange(n_rows)
    values = np.asarray(groups, dtype=object)
    if values.shape != (n_rows,):
        raise ValueError(
            f"{name} must have one entry for each of the {n_rows} rows, not shape {values.shape}"
        )
    numbers: dict[object, int] = {}
    for row, value in enumerate(values):
        # NaN and NaT differ from themselves, and pandas' NA will not say.
        if value is None or str(value != value) != "False":
            raise ValueError(
                f"{name} is missing at row {row}; give each such row a group of its own"
            )
        numbers.setdefault(value, len(numbers))
    return np.array([numbers[value] for value in values], dtype=np.intp)


def effective_size(values: Floats, groups: Codes) -> float:
    """How many independent rows would pin down the mean of `values` ``(n, d)`` as well.

    The answer lies between n and the size that holds when each group's rows are copies.
    """
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    n_rows, n_groups = len(values), len(sizes)
    fewest = n_rows**2 / np.square(sizes).sum()
    centred = values - values.mean(axis=0)
    spread = np.square(centred).sum()
    if n_groups in (1, n_rows) or spread < 1e-12:
        return float(fewest)
    totals = sum(np.square(np.bincount(members, column)).sum() for column in centred.T)
    inflation = totals / spread * n_groups / (n_groups - 1)
    return float(np.clip(n_rows / max(inflation, 1), fewest, n_rows))
