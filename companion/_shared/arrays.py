"""The package's array types, and the checks of input that every layer needs."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]


def blocks(n_rows: int, size: int) -> Iterator[slice]:
    """Split the rows into runs of `size`, or of one row if that is 0. The last may be shorter."""
    step = max(size, 1)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def as_floats(values: ArrayLike, name: str) -> Floats:
    """Convert to an array of floats, or say which argument is not one."""
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None


def check_prevalence(prevalence: ArrayLike, n_classes: int) -> Floats:
    """Return `prevalence` as an array, if it lies on the simplex. Zeros are allowed."""
    chi = as_floats(prevalence, "prevalence")
    if chi.shape != (n_classes,):
        raise ValueError(
            f"prevalence must have shape ({n_classes},), one share for each class, not {chi.shape}"
        )
    if np.isnan(chi).any():
        raise ValueError(f"prevalence contains NaN: {chi.tolist()}")
    if (chi < 0).any():
        raise ValueError(f"prevalence is off the simplex: {chi.tolist()} has a negative share")
    if abs(chi.sum() - 1) > 1e-6:
        raise ValueError(
            f"prevalence is off the simplex: it must sum to 1, but sums to {chi.sum():.8g}"
        )
    return chi / chi.sum()
