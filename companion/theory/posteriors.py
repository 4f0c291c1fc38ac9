"""What ratios say about a population: Eqs. 22, 25 and 48."""

import numpy as np
from numpy.typing import ArrayLike

from companion._shared.arrays import Floats, check_prevalence
from companion.bounds.bayes import posterior_from_ratios
from companion.theory._checks import (
    TOLERANCE,
    as_log_matrix,
    as_logs,
    first_index,
    support_of,
)


def _log_terms(logs: Floats, chi: Floats) -> tuple[Floats, Floats]:
    """Return log w_j and log A_jk, where A_jk = chi_k R_jk / chi_j and w_j = 1 / sum_k A_jk.

    Classes that are absent at the point or in the population get w_j = 0. Their rows of A, which
    may hold 0/0 or 0 * inf, are never evaluated.
    """
    live = support_of(logs) & (chi > 0)
    log_chi = as_logs(chi, "prevalence", log=False)
    live_rows = np.where(live[..., None], logs, 0.0)
    log_odds = live_rows + log_chi - np.where(live, log_chi, 0.0)[..., None]
    # Each row is divided by its largest ratio that counts, so that none overflows.
    counted = np.where(chi > 0, live_rows, -np.inf)
    largest = counted.max(axis=-1)
    scaled = posterior_from_ratios(np.exp(counted - largest[..., None]), chi)
    log_terms = as_logs(scaled, "posterior", log=False) - largest
    return np.where(live, log_terms, -np.inf), log_odds


def pairwise_posterior(ratios: ArrayLike, prevalence: ArrayLike, *, log: bool = False) -> Floats:
    r"""Compute each class's posterior from pairwise ratios alone (Eqs. 20-22).

    .. math:: p_j = \frac{\chi_j}{\sum_k \chi_k R_{jk}}

    A class whose row holds an infinity gets 0, whatever else the row holds, so spurious or
    indeterminate ratios between absent classes do no harm (Construction 2). Nothing is
    renormalized: the sum over classes is the left side of Eq. 25.

    Parameters
    ----------
    ratios : array_like, shape (..., K, K)
        Ratio matrices.
    prevalence : array_like, shape (K,)
        The test prevalence :math:`\chi`. Zeros are allowed.
    log : bool, default False
        Whether `ratios` holds log ratios.

    Returns
    -------
    numpy.ndarray, shape (..., K)
        Always finite. All zero at a point that no class of the population can produce.

    Examples
    --------
    >>> from companion.theory import pairwise_posterior, ratio_matrix
    >>> pairwise_posterior(ratio_matrix([0, 0, 1, 3]), [0.25, 0.25, 0.25, 0.25])
    array([0.  , 0.  , 0.25, 0.75])
    """
    logs = as_log_matrix(ratios, log)
    return np.exp(_log_terms(logs, check_prevalence(prevalence, logs.shape[-1]))[0])


def total_probability_defect(
    ratios: ArrayLike, prevalence: ArrayLike, *, log: bool = False
) -> Floats:
    r"""Measure the probability that goes missing from Eq. 25.

    With :math:`w_j` the terms of `pairwise_posterior`, :math:`S` their sum and
    :math:`A_{jk} = \chi_k R_{jk} / \chi_j`, the defect :math:`1 - S` satisfies

    .. math:: S (1 - S) = \sum_{j<k} \left(w_j \sqrt{A_{jk}} - w_k \sqrt{A_{kj}}\right)^2 .

    It is never negative. If no prevalence is zero, it vanishes exactly when the ratios are
    self-consistent. The sum of squares keeps its digits where subtracting from 1 would not.
    The defect is quadratic in the inconsistency, so `standard_form` is the sharper test.

    Parameters
    ----------
    ratios : array_like, shape (..., K, K)
        Ratio matrices with :math:`R_{kj} = 1 / R_{jk}`, as class switching gives.
    prevalence : array_like, shape (K,)
        The test prevalence :math:`\chi`.
    log : bool, default False
        Whether `ratios` holds log ratios.

    Returns
    -------
    numpy.ndarray, shape (...)
        Values in [0, 1].

    Examples
    --------
    Each class is four times as likely as the one before it, in a cycle.

    >>> from companion.theory import total_probability_defect
    >>> cycle = [[1, 4, 1 / 4], [1 / 4, 1, 4], [4, 1 / 4, 1]]
    >>> print(total_probability_defect(cycle, [1 / 3, 1 / 3, 1 / 3]).round(4))
    0.4286
    """
    logs = as_log_matrix(ratios, log)
    support = support_of(logs)
    unpaired = ~np.isclose(logs, -np.swapaxes(logs, -1, -2), rtol=0, atol=TOLERANCE)
    unpaired &= support[..., :, None]
    if unpaired.any():
        raise ValueError(
            f"ratios{first_index(unpaired)} is not the reciprocal of its mirror entry; "
            "the defect is defined only when R_kj = 1 / R_jk"
        )
    log_terms, log_odds = _log_terms(logs, check_prevalence(prevalence, logs.shape[-1]))
    total = np.exp(log_terms).sum(axis=-1)
    roots = np.exp(log_terms[..., None] + log_odds / 2)
    squares = np.square(roots - np.swapaxes(roots, -1, -2)).sum(axis=(-2, -1)) / 2
    return np.where(total > 0.5, squares / np.maximum(total, 0.5), 1 - total)


def recover_densities(
    mixture: ArrayLike, ratios: ArrayLike, prevalence: ArrayLike, *, log: bool = False
) -> Floats:
    r"""Split a population's density into its class densities (Eq. 48, for any K).

    .. math:: P_j = \frac{Q}{\sum_k \chi_k R_{jk}}

    Parameters
    ----------
    mixture : array_like, shape (...)
        The density :math:`Q = \sum_k \chi_k P_k` at each point. Estimating it takes no labels.
    ratios : array_like, shape (..., K, K)
        Ratio matrices at the same points.
    prevalence : array_like, shape (K,)
        The prevalence :math:`\chi` of the population that `mixture` describes, all positive.
    log : bool, default False
        Take the logarithms of `mixture` and `ratios`, and return log densities.

    Returns
    -------
    numpy.ndarray, shape (..., K)
        The class densities.

    Examples
    --------
    >>> from companion.theory import ratio_matrix, recover_densities
    >>> recover_densities(0.4, ratio_matrix([1, 3]), [0.5, 0.5])
    array([0.2, 0.6])
    """
    logs = as_log_matrix(ratios, log)
    chi = check_prevalence(prevalence, logs.shape[-1])
    if np.any(chi == 0):
        raise ValueError("every prevalence must be positive: the mixture must hold every class")
    log_mixture = as_logs(mixture, "mixture", log)
    if log_mixture.shape != logs.shape[:-2]:
        raise ValueError(
            f"mixture must have shape {logs.shape[:-2]}, one value for each ratio matrix, "
            f"not {log_mixture.shape}"
        )
    if not np.all(log_mixture < np.inf):
        raise ValueError("mixture must be finite")
    log_densities = log_mixture[..., None] + _log_terms(logs, chi)[0] - np.log(chi)
    return log_densities if log else np.exp(log_densities)
