"""One set of log densities from pairwise log ratios that need not agree."""

import numpy as np
from scipy.special import logsumexp, softmax

from companion.bounds import RatioBounds
from companion.grid import Floats, count_classes


def couple(log_ratios: Floats) -> Floats:
    """Log densities ``(n, K)``, up to a constant in each row, from log ratios ``(pairs, n)``.

    Each class j offers the log densities ``log R_jk``. They are averaged, trusting j as far as the
    row resembles it, because a pair's model knows nothing about rows far from both its classes.
    Ratios that agree are reproduced exactly.
    """
    n_classes = count_classes(len(log_ratios))
    square = np.zeros((n_classes, n_classes, log_ratios.shape[1]))
    j, k = np.triu_indices(n_classes, 1)
    square[j, k], square[k, j] = log_ratios, -log_ratios
    trust = softmax(-logsumexp(square, axis=1), axis=0)
    return np.einsum("jn,jkn->nk", trust, square)


def into_feasible_set(log_densities: Floats, bounds: RatioBounds) -> Floats:
    """Move the densities of the classes in W* into the feasible set; feasible ones stay put.

    The least feasible densities above the given ones and the greatest below them are averaged,
    which is feasible because the set is convex in logs.
    """
    support = bounds.support
    with np.errstate(divide="ignore"):
        paths = np.log(bounds.tightened().lower)
    paths[~(support[:, :, None] & support[:, None, :])] = -np.inf
    above = (log_densities[:, :, None] + paths).max(axis=1)
    below = (log_densities[:, None, :] - paths).min(axis=2)
    with np.errstate(invalid="ignore"):
        return np.where(support, (above + below) / 2, log_densities)
