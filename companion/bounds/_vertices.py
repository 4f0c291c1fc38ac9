"""The vertices of a three-class feasible set, over which the paper averages u(r)."""

from itertools import permutations

import numpy as np

from companion._shared.arrays import Floats, Mask

# Stands in for a zero lower bound. A vertex at infinity becomes the limit of the vertices of a
# large box, and lands on the boundary of the simplex once the densities are normalised.
_FAR = -1e4


def candidates(paths: Floats, support: Mask) -> tuple[Floats, Mask]:
    """Candidate vertices as densities ``(6, 3, b)`` that sum to 1, and which of them count.

    The set is a hexagon in log ratios. Each class j has a vertex where the others are as small as
    they can be against it, and one where they are as large. Repeated vertices count once.
    """
    with np.errstate(divide="ignore"):
        closed = np.where(support[:, None], np.maximum(np.log(paths), _FAR), -np.inf)
    closed[range(3), range(3)] = 0
    for j, m, k in permutations(range(3)):
        closed[j, k] = np.maximum(closed[j, k], closed[j, m] + closed[m, k])
    log_p = np.concatenate([closed, -closed.transpose(1, 0, 2)])
    log_p = np.where(support[None], log_p, -np.inf)
    with np.errstate(invalid="ignore"):
        log_p -= log_p.max(axis=1, keepdims=True)
    log_p[log_p < _FAR / 4] = -np.inf
    distinct = np.concatenate([support, support])
    for later in range(1, 6):
        same = np.isclose(log_p[:later], log_p[later], rtol=0, atol=1e-9).all(axis=1)
        distinct[later] &= ~(same & distinct[:later]).any(axis=0)
    densities = np.exp(log_p)
    return densities / densities.sum(axis=1, keepdims=True), distinct


def mean_uncertainty(paths: Floats, support: Mask, chi: Floats) -> Floats:
    """The mean of u over the vertices at which the posterior is defined, ``(b,)``."""
    densities, distinct = candidates(paths, support)
    joint = densities * chi[:, None]
    with np.errstate(invalid="ignore"):
        u = 1 - joint.max(axis=1) / joint.sum(axis=1)
        counted = distinct & ~np.isnan(u)
        return np.where(counted, u, 0).sum(axis=0) / counted.sum(axis=0)
