"""The max-plus closure of lower bounds, and what it says about posteriors.

These kernels work on one block of points, with the points on the last axis so that every
operation is a long vector loop over data in the processor's cache. ``paths[j, k]`` is the log of
the best lower bound on P_k / P_j that any chain of pairs gives.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from companion.grid import Floats

Mask = NDArray[np.bool_]

#: A cycle contradicts itself when its log product exceeds this, so exact ties are consistent.
TOLERANCE = 1e-9
# Each bound gives way by this much, or the closure could double a rounding error at every class.
_SLACK = 1e-12
_BLOCK_ENTRIES = 49_152
_SMALLEST_BLOCK = 64


def blocks(n_points: int, n_classes: int) -> Iterator[slice]:
    """Split the points into runs whose K x K matrices fit in cache."""
    size = max(_SMALLEST_BLOCK, _BLOCK_ENTRIES // n_classes**2)
    return (slice(start, start + size) for start in range(0, n_points, size))


def log_edges(lower: Floats, upper: Floats, n_classes: int) -> Floats:
    """Unpack bounds of shape ``(pairs, b)`` into log lower bounds of shape ``(K, K, b)``."""
    edges = np.empty((n_classes, n_classes, lower.shape[1]))
    with np.errstate(divide="ignore"):
        above, below = np.log(lower), np.log(upper)
    start = 0
    for j in range(n_classes):
        stop = start + n_classes - 1 - j
        edges[j, j] = 0
        np.subtract(above[start:stop], _SLACK, out=edges[j, j + 1 :])
        np.subtract(-_SLACK, below[start:stop], out=edges[j + 1 :, j])
        start = stop
    return edges


def close(paths: Floats) -> Mask:
    """Close `paths` in place (Floyd-Warshall), and return W*, of shape ``(K, b)``."""
    n_classes = len(paths)
    through = np.empty_like(paths)
    # An infinite bound followed by no bound gives NaN, which fmax reads as "no path".
    with np.errstate(invalid="ignore", over="ignore"):
        for m in range(n_classes):
            np.add(paths[:, m, None], paths[None, m], out=through)
            np.fmax(paths, through, out=paths)
    on_cycle = np.diagonal(paths).T > TOLERANCE
    absent = paths.max(axis=1) == np.inf
    if on_cycle.any():
        absent |= ((paths > -np.inf) & on_cycle).any(axis=1)
    return ~absent


def odds(paths: Floats, active: Mask, chi: Floats) -> Floats:
    """Lower bounds on the posterior odds p_k / p_j, of shape ``(K, K, b)``. Reuses `paths`.

    `active` marks the classes that are in W* and have positive prevalence. The row of any other
    class is infinite, which gives it posterior 0 and takes it out of the other classes' sums.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        log_chi = np.log(chi)
        paths += (log_chi[None, :] - log_chi[:, None])[:, :, None]
        np.exp(paths, out=paths)
    if not active.all():
        np.copyto(paths, np.inf, where=~active[:, None, :])
    return paths


def posterior_bounds(least_odds: Floats) -> tuple[Floats, Floats]:
    """The least and greatest posterior of each class, each ``(K, b)``, from `odds`."""
    with np.errstate(divide="ignore", over="ignore"):
        high = 1 / least_odds.sum(axis=1)
        low = 1 / np.reciprocal(least_odds).sum(axis=0)
    return np.minimum(low, high, out=low), high


def uncertainty_bounds(least_odds: Floats) -> tuple[Floats, Floats]:
    """The least and greatest 1 - max p, each ``(b,)``, from `odds`."""
    with np.errstate(divide="ignore", over="ignore"):
        low = 1 - 1 / least_odds.sum(axis=1).min(axis=0)
        high = 1 - 1 / (1 / least_odds.max(axis=1)).sum(axis=0)
    return low, np.maximum(low, high)


def central_posterior(least_odds: Floats) -> Floats:
    """The mean of the feasible posteriors that favour each class most, ``(K, b)``."""
    totals = least_odds.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        summed = np.nansum(least_odds / totals, axis=0)
        return summed / summed.sum(axis=0)


def coupled_posterior(lower: Floats, upper: Floats, chi: Floats) -> Floats:
    """The paper's Eq. 21 at the middle of each interval, rescaled to sum to 1, ``(K, b)``."""
    n_classes = len(chi)
    with np.errstate(divide="ignore"):
        first = 1 / (1 + lower) + 1 / (1 + upper)
        ratio = np.clip((1 / (1 + 1 / lower) + 1 / (1 + 1 / upper)) / first, 1e-100, 1e100)
    ratios = np.exp(log_edges(ratio, ratio, n_classes))
    weights = chi[:, None] / np.einsum("jkb,k->jb", ratios, chi)
    return weights / weights.sum(axis=0)
