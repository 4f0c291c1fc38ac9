"""One set of log densities from pairwise log ratios that need not agree."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax

from companion._shared.arrays import Codes, Floats, blocks
from companion.bounds import RatioBounds
from companion.grid import count_classes

_BLOCK_ENTRIES = 250_000  # rows times classes squared, few enough to stay in the processor's cache
_LEAST_SHARE = 1e-13  # below this, a solution is rounding error
_UNSHARPENED = 10.0  # the penalty on log(sharpness) squared, against the held-out log likelihood
_SHARPNESS_LIMITS = (-4, 1)  # of its logarithm


def _couple_block(log_ratios: Floats, n_classes: int) -> Floats:
    j, k = np.triu_indices(n_classes, 1)
    n_rows = log_ratios.shape[1]
    r = np.zeros((n_rows, n_classes, n_classes))
    r[:, j, k] = expit(log_ratios.T)
    r[:, k, j] = 1 - r[:, j, k]
    # The minimum solves Q P = constant, with Q_jj = sum_k r_jk^2 and Q_jk = -r_jk r_kj. Adding 1 to
    # every entry makes Q invertible, and changes only the scale of the solution.
    system = 1 - r * r.transpose(0, 2, 1)
    diagonal = np.arange(n_classes)
    system[:, diagonal, diagonal] += np.einsum("njk,njk->nj", r, r)
    shares = np.linalg.solve(system, np.ones((n_rows, n_classes, 1)))[:, :, 0]
    return np.log(np.maximum(shares, _LEAST_SHARE))


def couple(log_ratios: Floats) -> Floats:
    """Log densities ``(n, K)``, up to a constant in each row, from log ratios ``(pairs, n)``.

    This is Wu, Lin and Weng's second method. With r_jk = P_k / (P_j + P_k) from each pair, the
    densities minimise the sum of (r_jk P_j - r_kj P_k)^2 over the simplex. Ratios that agree are
    reproduced. A pair of classes that are both unlikely has little say, which is as it should be:
    its model has never seen such a row.
    """
    n_classes = count_classes(len(log_ratios))
    if n_classes == 2:
        return np.column_stack([-log_ratios[0], log_ratios[0]]) / 2
    runs = blocks(log_ratios.shape[1], _BLOCK_ENTRIES // n_classes**2)
    return np.vstack([_couple_block(log_ratios[:, rows], n_classes) for rows in runs])


def fit_sharpness(log_densities: Floats, classes: Codes, counts: Floats) -> float:
    """The factor on held-out log densities that best predicts their classes, at equal prevalence.

    Coupling hedges between pairs that disagree, which tends to leave it too timid.
    """
    weights = counts / np.bincount(classes, counts)[classes]
    weights *= counts.sum() / weights.sum()

    def loss(log_factor: float) -> float:
        logs = log_softmax(np.exp(log_factor) * log_densities, axis=1)
        return _UNSHARPENED * log_factor**2 - weights @ logs[np.arange(len(classes)), classes]

    found = minimize_scalar(loss, bounds=_SHARPNESS_LIMITS, options={"xatol": 1e-3})
    return float(np.exp(found.x))


def into_feasible_set(log_densities: Floats, bounds: RatioBounds) -> Floats:
    """Move the densities of the classes in W* into the feasible set; feasible ones stay put.

    The least feasible densities above the given ones and the greatest below them are averaged,
    which is feasible because the set is convex in logs.
    """
    if bounds.n_classes == 2:
        return log_densities
    support = bounds.support
    with np.errstate(divide="ignore"):
        least_ratios = np.log(bounds.tightened().lower)
    both_supported = support[:, :, None] & support[:, None, :]
    least_ratios[~both_supported] = -np.inf
    above = (log_densities[:, :, None] + least_ratios).max(axis=1)
    below = (log_densities[:, None, :] - least_ratios).min(axis=2)
    with np.errstate(invalid="ignore"):
        return np.where(support, (above + below) / 2, log_densities)
