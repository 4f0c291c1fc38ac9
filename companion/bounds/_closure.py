"""The closure of lower bounds, and the classes that it leaves possible.

``edges[j, k]`` is the given lower bound on P_k / P_j, and ``paths[j, k]`` the best one that any
chain of pairs gives. The last axis runs over a block of b points.
"""

import numpy as np

from companion._shared.arrays import Floats, Mask
from companion.bounds._speed import aligned, products_are_safe, spread, unbuffered
from companion.grid import count_classes

#: A cycle contradicts itself when its log product exceeds this, so exact ties are consistent.
TOLERANCE = 1e-9
# Each bound gives way by this much, or the closure could double a rounding error at every class.
_SLACK = 1e-12
#: The exponential of this, and its reciprocal, are still ordinary floats.
LARGEST_LOG = 700


def unpack(lower: Floats, upper: Floats) -> Floats:
    """Unpack bounds of shape ``(pairs, b)`` into lower bounds of shape ``(K, K, b)``."""
    n_classes = count_classes(len(lower))
    edges = aligned((n_classes, n_classes, lower.shape[1]))
    start = 0
    for j in range(n_classes):
        stop = start + n_classes - 1 - j
        edges[j, j] = 1
        np.multiply(1 - _SLACK, lower[start:stop], out=edges[j, j + 1 :])
        np.divide(1 - _SLACK, upper[start:stop], out=edges[j + 1 :, j])
        start = stop
    return edges


def log_edges(lower: Floats, upper: Floats) -> Floats:
    """The log lower bounds, ``(K, K, b)``, from bounds of shape ``(pairs, b)``."""
    with unbuffered():
        return np.log(unpack(lower, upper))


def _floyd_warshall(paths: Floats, chain: np.ufunc, cycles_only: bool = False) -> Floats:
    """Close `paths` in place, and return it.

    With `cycles_only`, a third of the work gives just the diagonal, which then holds each class's
    best cycle through the classes before it.
    """
    through = aligned(paths.shape)
    for m in range(len(paths)):
        rest = slice(m + 1 if cycles_only else 0, None)
        chain(paths[rest, m, None], paths[None, m, rest], out=through[rest, rest])
        # An infinite bound chained to no bound gives NaN, which fmax reads as "no path".
        np.fmax(paths[rest, rest], through[rest, rest], out=paths[rest, rest])
    return paths


def support(lower: Floats, upper: Floats) -> Mask:
    """W*, of shape ``(K, b)``, from bounds of shape ``(pairs, b)``."""
    with unbuffered():
        edges = unpack(lower, upper)
        linked = edges > 0
        if products_are_safe(edges):
            cycles = np.diagonal(_floyd_warshall(edges, np.multiply, cycles_only=True)).T
            absent = cycles > 1 + TOLERANCE
        else:
            cycles = np.diagonal(_floyd_warshall(np.log(edges), np.add, cycles_only=True)).T
            absent = (cycles > TOLERANCE) | (edges.max(axis=1) == np.inf)
    # A class is absent too if it forces an absent one to be present.
    return ~spread(absent, linked)


def close(lower: Floats, upper: Floats) -> Floats:
    """The closure ``(K, K, b)`` of bounds ``(pairs, b)``. Only the rows of W* mean anything."""
    with unbuffered():
        edges = unpack(lower, upper)
        if products_are_safe(edges):
            return _floyd_warshall(edges, np.multiply)
        logs = _floyd_warshall(np.log(edges), np.add)
        return np.exp(np.clip(logs, -LARGEST_LOG, LARGEST_LOG)) * (logs > -np.inf)
