"""A test of whether a density ratio fits held-out data."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, ndtr

from companion._shared.arrays import Floats
from companion.theory._checks import as_logs


class OverlapTest(NamedTuple):
    """The outcome of `overlap_test`."""

    #: The overlap of the two classes, as estimated from class j's sample.
    from_j: float
    #: The same overlap, as estimated from class k's sample.
    from_k: float
    #: The standard error of the difference between the two.
    standard_error: float
    #: Two-sided, by the normal approximation.
    pvalue: float


def _sample(ratios: ArrayLike, name: str, log: bool) -> Floats:
    logs = as_logs(ratios, name, log)
    if logs.ndim != 1 or len(logs) < 2:
        raise ValueError(f"{name} must have shape (n,) with n >= 2, not {logs.shape}")
    if np.isnan(logs).any():
        raise ValueError(f"{name} holds NaN, but a ratio is defined at every point of its classes")
    return logs


def overlap_test(
    ratios_j: ArrayLike,
    ratios_k: ArrayLike,
    *,
    log: bool = False,
    within: tuple[float, float] = (0.0, 1.0),
) -> OverlapTest:
    r"""Test a claimed ratio :math:`R_{jk}` against held-out samples of both classes.

    For the true ratio, :math:`q^\star = R_{jk} / (1 + R_{jk})` satisfies

    .. math:: \mathrm{E}_j[q^\star] = \int \frac{P_j P_k}{P_j + P_k} = \mathrm{E}_k[1 - q^\star] ,

    and so does its restriction to any set of points. Both sides are means of numbers in [0, 1],
    which makes them far easier to estimate than the heavy-tailed :math:`\mathrm{E}_j[R_{jk}]`.

    Passing is necessary, not sufficient. Overconfidence that is symmetric between the classes
    cancels, unless `within` selects one side. The p-value needs some dozens of points of each
    class to fall where the classes overlap.

    Parameters
    ----------
    ratios_j, ratios_k : array_like, shapes (n_j,) and (n_k,)
        The claimed :math:`R_{jk} = P_k / P_j` (the same orientation in both) at independent
        points of class j and of class k that were not used to fit it.
    log : bool, default False
        Whether both hold log ratios.
    within : tuple of float, default (0, 1)
        Count only points whose :math:`q^\star` lies in this closed range. Choose it before
        seeing the data.

    Returns
    -------
    OverlapTest
        The two estimates, the standard error of their difference and the p-value.

    Examples
    --------
    For N(-1, 1) against N(1, 1) the true log ratio is 2r.

    >>> import numpy as np
    >>> from companion.theory import overlap_test
    >>> r_j, r_k = np.random.default_rng(0).normal([[-1], [1]], size=(2, 1000))
    >>> overlap_test(2 * r_j, 2 * r_k, log=True).pvalue > 0.05
    True
    >>> overlap_test(2 * r_j + 1, 2 * r_k + 1, log=True).pvalue > 0.05
    False
    """
    if np.shape(within) != (2,) or not 0 <= within[0] < within[1] <= 1:
        raise ValueError(f"within must be (low, high) with 0 <= low < high <= 1, not {within!r}")
    terms = []
    selected = 0
    for sign, ratios, name in [(1, ratios_j, "ratios_j"), (-1, ratios_k, "ratios_k")]:
        logs = _sample(ratios, name, log)
        inside = (within[0] <= expit(logs)) & (expit(logs) <= within[1])
        terms.append(expit(sign * logs) * inside)
        selected += int(inside.sum())
    if not selected:
        raise ValueError(f"no point has a switch point within {within!r}; widen the range")

    from_j, from_k = (float(term.mean()) for term in terms)
    error = float(np.sqrt(sum(term.var(ddof=1) / len(term) for term in terms)))
    gap = abs(from_j - from_k)
    pvalue = float(2 * ndtr(-gap / error)) if error > 0 else float(gap == 0)
    return OverlapTest(from_j, from_k, error, pvalue)
