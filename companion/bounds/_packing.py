"""How `RatioBounds` keeps its intervals: checked, and packed as arrays of shape ``(pairs, n)``."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from companion._shared.arrays import Floats, as_floats
from companion.bounds._speed import aligned, blocks, unbuffered
from companion.grid import bin_edges, check_grid, count_classes

_LARGEST_RATIO = 1e300  # near the end of the floats, with a reciprocal that is one too
# Each bound gives way by this much, or the closure could double a rounding error at every class.
_SLACK = 1e-12


def unpack(lower: Floats, upper: Floats) -> Floats:
    """The lower bounds ``(K, K, b)`` in both directions, from intervals ``(pairs, b)``."""
    n_classes = count_classes(len(lower))
    edges = aligned((n_classes, n_classes, lower.shape[1]))
    start = 0
    with unbuffered():
        for j in range(n_classes):
            stop = start + n_classes - 1 - j
            edges[j, j] = 1
            np.multiply(1 - _SLACK, lower[start:stop], out=edges[j, j + 1 :])
            np.divide(1 - _SLACK, upper[start:stop], out=edges[j + 1 :, j])
            start = stop
    return edges


def pack_bounds(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    """The entries j < k of two ``(n, K, K)`` arrays."""
    low = as_floats(lower, "lower")
    high = as_floats(upper, "upper")
    if low.ndim != 3 or low.shape[1] != low.shape[2] or low.shape[1] < 2:
        raise ValueError(f"lower must have shape (n, K, K) with K >= 2, not {low.shape}")
    if high.shape != low.shape:
        raise ValueError(f"upper has shape {high.shape}, but lower has shape {low.shape}")
    n_points, n_classes, _ = low.shape
    j, k = np.triu_indices(n_classes, 1)
    packed = np.empty((2, len(j), n_points))
    for rows in blocks(n_points, n_classes):
        a = low[rows].transpose(1, 2, 0)[j, k]
        b = high[rows].transpose(1, 2, 0)[j, k]
        valid = (a >= 0) & (a <= b)
        if not valid.all():
            i, pair = np.argwhere(~valid.T)[0]
            raise _bad_interval(a[pair, i], b[pair, i], rows.start + i, j[pair], k[pair])
        np.abs(a, out=packed[0, :, rows])  # -0.0 would have a negative reciprocal
        np.abs(b, out=packed[1, :, rows])
    return packed[0], packed[1]


def _bad_interval(low: float, high: float, i: int, j: int, k: int) -> ValueError:
    if np.isnan(low) or np.isnan(high):
        cause = "NaN is no bound (use 0 and inf for an unknown ratio)"
    elif low < 0 or high < 0:
        cause = "a density ratio cannot be negative"
    else:
        cause = "crossed bounds, lower exceeds upper"
    return ValueError(f"{cause}: point {i}, pair ({j}, {k}) has lower {low:g} and upper {high:g}")


def pack_log_ratios(log_ratios: Floats, grid: ArrayLike | None) -> tuple[Floats, Floats]:
    """Exact or binned bounds. NaN stands for 0/0, and gives the interval [0, inf]."""
    if grid is None:
        with np.errstate(over="ignore"):
            lower = upper = np.exp(log_ratios)
        # A finite ratio beyond the range of floats is known only to lie beyond it.
        finite = np.isfinite(log_ratios)
        limit = _LARGEST_RATIO
        lower = np.where(finite & (lower < 1 / limit), 0, lower)
        upper = np.where(finite & (upper > limit), np.inf, upper)
        lower = np.where(finite, np.minimum(lower, limit), lower)
        upper = np.where(finite, np.maximum(upper, 1 / limit), upper)
    else:
        grid = check_grid(grid)
        edges = bin_edges(grid)
        bins = np.searchsorted(logit(grid), log_ratios)
        lower = edges[bins]
        upper = edges[bins + 1]
    unknown = np.isnan(log_ratios)
    return np.where(unknown, 0, lower), np.where(unknown, np.inf, upper)
