"""The closure of lower bounds, and what it says about posteriors.

These kernels work on one block of points, with the points on the last axis so that every
operation is a long vector loop over data in the processor's cache. ``paths[j, k]`` is the
best lower bound on P_k / P_j that any chain of pairs gives.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from companion.grid import Floats, count_classes

Mask = NDArray[np.bool_]

#: A cycle contradicts itself when its log product exceeds this, so exact ties are consistent.
TOLERANCE = 1e-9
# Each bound gives way by this much, or the closure could double a rounding error at every class.
_SLACK = 1e-12
_BLOCK_ENTRIES = 73_728
_SMALLEST_BLOCK = 64


def blocks(n_points: int, n_classes: int) -> Iterator[slice]:
    """Split the points into runs whose K x K matrices fit in cache."""
    size = max(_SMALLEST_BLOCK, _BLOCK_ENTRIES // n_classes**2 // 8 * 8)
    return (slice(start, start + size) for start in range(0, n_points, size))


@contextmanager
def _unbuffered() -> Iterator[None]:
    """Allow 0 and infinity, and stop NumPy from copying broadcast operands into buffers."""
    with np.errstate(all="ignore"):
        np.setbufsize(16)  # errstate restores it
        yield


def _aligned(shape: tuple[int, ...]) -> Floats:
    """An empty array that starts on a cache line, so that vector loads do not straddle two."""
    size = math.prod(shape)
    room = np.empty(size + 8)
    return room[-room.ctypes.data % 64 // 8 :][:size].reshape(shape)


def _edges(lower: Floats, upper: Floats) -> Floats:
    """Unpack bounds of shape ``(pairs, b)`` into lower bounds of shape ``(K, K, b)``."""
    n_classes = count_classes(len(lower))
    edges, start = _aligned((n_classes, n_classes, lower.shape[1])), 0
    for j in range(n_classes):
        stop = start + n_classes - 1 - j
        edges[j, j] = 1
        np.multiply(1 - _SLACK, lower[start:stop], out=edges[j, j + 1 :])
        np.divide(1 - _SLACK, upper[start:stop], out=edges[j + 1 :, j])
        start = stop
    return edges


def log_edges(lower: Floats, upper: Floats) -> Floats:
    """The log lower bounds, ``(K, K, b)``, from bounds of shape ``(pairs, b)``."""
    with _unbuffered():
        return np.log(_edges(lower, upper))


def _products_are_safe(edges: Floats) -> bool:
    """Whether every chain stays too small to overflow, or to make up for a part that underflowed.

    Products are faster than sums of logs, so they are used where they can be.
    """
    return bool(edges.max() < 1e150 ** (1 / len(edges)))


def _floyd_warshall(paths: Floats, chain: np.ufunc, cycles_only: bool = False) -> Floats:
    """Close `paths` in place, and return it.

    With `cycles_only`, a third of the work gives just the diagonal, which then holds each class's
    best cycle through the classes before it.
    """
    through = _aligned(paths.shape)
    for m in range(len(paths)):
        rest = slice(m + 1 if cycles_only else 0, None)
        chain(paths[rest, m, None], paths[None, m, rest], out=through[rest, rest])
        # An infinite bound chained to no bound gives NaN, which fmax reads as "no path".
        np.fmax(paths[rest, rest], through[rest, rest], out=paths[rest, rest])
    return paths


def support(lower: Floats, upper: Floats) -> Mask:
    """W*, of shape ``(K, b)``, from bounds of shape ``(pairs, b)``."""
    with _unbuffered():
        edges = _edges(lower, upper)
        linked = np.packbits(edges > 0, axis=-1)  # eight points to a byte
        if _products_are_safe(edges):
            absent = np.diagonal(_floyd_warshall(edges, np.multiply, True)).T > 1 + TOLERANCE
        else:
            absent = np.diagonal(_floyd_warshall(np.log(edges), np.add, True)).T > TOLERANCE
            absent |= edges.max(axis=1) == np.inf
    # A class is absent too if it forces an absent one to be present.
    before, after = b"", np.packbits(absent, axis=-1)
    while before != (before := after.tobytes()):
        after = np.bitwise_or.reduce(linked & after, axis=1)
    return np.unpackbits(~after, axis=-1, count=lower.shape[1]).view(bool)


def close(lower: Floats, upper: Floats) -> Floats:
    """The closure ``(K, K, b)`` of bounds ``(pairs, b)``. Only the rows of W* mean anything."""
    with _unbuffered():
        edges = _edges(lower, upper)
        if _products_are_safe(edges):
            return _floyd_warshall(edges, np.multiply)
        logs = _floyd_warshall(np.log(edges), np.add)
        return np.exp(np.clip(logs, -700, 700)) * (logs > -np.inf)


def odds(paths: Floats, active: Mask, chi: Floats) -> Floats:
    """Lower bounds on the posterior odds p_k / p_j, of shape ``(K, K, b)``. Reuses `paths`.

    `active` marks the classes that are in W* and have positive prevalence. The row of any other
    class is infinite, which gives it posterior 0 and takes it out of the other classes' sums.
    """
    with _unbuffered():
        paths *= (chi[None, :] / chi[:, None])[:, :, None]
        if not active.all():
            np.fmax(paths, np.where(active, 0, np.inf)[:, None, :], out=paths)
    return paths


def posterior_bounds(least_odds: Floats) -> tuple[Floats, Floats]:
    """The least and greatest posterior of each class, each ``(K, b)``. Overwrites the `odds`."""
    with np.errstate(divide="ignore", over="ignore"):
        high = 1 / least_odds.sum(axis=1)
        low = 1 / np.divide(1, least_odds, out=least_odds).sum(axis=0)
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
    with np.errstate(divide="ignore"):
        first = 1 / (1 + lower) + 1 / (1 + upper)
        ratio = np.clip((1 / (1 + 1 / lower) + 1 / (1 + 1 / upper)) / first, 1e-100, 1e100)
    ratios = _edges(ratio, ratio)
    weights = chi[:, None] / np.einsum("jkb,k->jb", ratios, chi)
    return weights / weights.sum(axis=0)
