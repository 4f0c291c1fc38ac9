"""Two entries of the uncertainty budget: the inherent part, and binning error in a prevalence."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from companion._shared.arrays import Floats
from companion.bounds import RatioBounds
from companion.theory.cross_entropy import optimal_softmax

_EDGE = 1e-12  # the search stays this far from 0 and 1, where the slope can be infinite


def inherent_uncertainty(densities: ArrayLike, prevalence: ArrayLike) -> Floats:
    r"""Return the chance that the best guess of the class is wrong (Definition 2).

    .. math:: u = 1 - \frac{\max_j \chi_j P_j}{\sum_k \chi_k P_k}

    With estimates in place of the densities and the prevalence, this is Eq. 8.

    Parameters
    ----------
    densities : array_like, shape (..., K)
        The class densities at each point. A common factor at a point makes no difference.
    prevalence : array_like, shape (K,)
        The test prevalence :math:`\chi`.

    Returns
    -------
    numpy.ndarray, shape (...)
        From 0 to 1 - 1/K; NaN at a point that the population cannot produce.

    Examples
    --------
    >>> from companion.theory.budget import inherent_uncertainty
    >>> inherent_uncertainty([[1, 3], [2, 2], [0, 5]], [0.5, 0.5])
    array([0.25, 0.5 , 0.  ])
    """
    return 1 - optimal_softmax(densities, prevalence).max(axis=-1)


def _likeliest_share(ratios: Floats, if_flat: float) -> float:
    """The first class's share that maximises the likelihood, given each point's P_2 / P_1."""
    first = 1 / (1 + ratios)
    second = 1 - first
    difference = 2 * first - 1
    if not difference.any():
        return if_flat

    def slope(share: float) -> float:
        return float((difference / (second + share * difference)).sum())

    if slope(_EDGE) <= 0:
        return 0.0
    if slope(1 - _EDGE) >= 0:
        return 1.0
    return float(brentq(slope, _EDGE, 1 - _EDGE))


def prevalence_bracket(bounds: RatioBounds) -> tuple[Floats, Floats]:
    r"""Bracket the maximum-likelihood prevalence of two classes, from intervals for the ratios.

    .. math:: \hat\chi_1 = \arg\max_{\chi_1} \sum_i \log(\chi_1 + (1 - \chi_1) R_{12}(r_i))

    The estimate falls as any ratio rises, so the intervals' upper and lower ends give its least
    and greatest value. The bracket is binning error. It does not shrink as the sample grows, and
    it is **not a confidence interval**.

    Parameters
    ----------
    bounds : companion.RatioBounds
        The intervals at the n points of an unlabelled sample, for two classes.

    Returns
    -------
    low, high : numpy.ndarray, shape (2,)
        The least and greatest estimate of each class's share. Exact ratios make them equal,
        unless every ratio is 1 and the sample says nothing.

    Examples
    --------
    >>> import numpy as np
    >>> from companion import RatioBounds
    >>> from companion.theory.budget import prevalence_bracket
    >>> log_ratios = np.log([[0.2, 0.2, 0.2, 5.0, 5.0]])
    >>> prevalence_bracket(RatioBounds.from_log_ratios(log_ratios))[0].round(3)
    array([0.65, 0.35])
    >>> binned = RatioBounds.from_log_ratios(log_ratios, grid=np.arange(1, 10) / 10)
    >>> np.round(prevalence_bracket(binned), 3)[:, 0]
    array([0.542, 0.75 ])
    """
    if bounds.n_classes != 2:
        raise ValueError(f"the bracket holds for two classes, not {bounds.n_classes}")
    if not len(bounds):
        raise ValueError("bounds has no points, so there is nothing to estimate a prevalence from")
    low = _likeliest_share(bounds.upper[:, 0, 1], if_flat=0.0)
    high = _likeliest_share(bounds.lower[:, 0, 1], if_flat=1.0)
    return np.array([low, 1 - high]), np.array([high, 1 - low])
