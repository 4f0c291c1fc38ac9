"""Two densities with a given ratio (Proposition 4)."""

import numpy as np
from numpy.typing import ArrayLike

from companion._shared.arrays import Floats, as_floats
from companion.theory._checks import as_volumes


def binary_densities(ratio: ArrayLike, volumes: ArrayLike | None = None) -> Floats:
    r"""Build two densities whose ratio is `ratio`, as the proof of Proposition 4 does.

    :math:`P_1` is constant on each of the sets where :math:`R` is below, above and equal to 1,
    and :math:`P_2 = R P_1`. The first two constants are proportional to

    .. math:: \frac{1}{\int_{R<1} (1 - R)} \quad\text{and}\quad \frac{1}{\int_{R>1} (R - 1)} .

    The third is free, and is set to their geometric mean. Many other pairs of densities have the
    same ratio. For more classes, or ratios of 0 and infinity, use `normalizability`.

    Parameters
    ----------
    ratio : array_like, shape (n,)
        :math:`R = P_2 / P_1` on each of n cells, positive and finite.
    volumes : float or array_like of shape (n,), optional
        The size of each cell; 1 by default.

    Returns
    -------
    numpy.ndarray, shape (n, 2)
        Positive densities, each integrating to 1.

    Raises
    ------
    ValueError
        If the ratio leaves 1 on one side only. No densities exist then.

    Examples
    --------
    >>> from companion.theory import binary_densities
    >>> binary_densities([0.5, 3.0])
    array([[0.8, 0.4],
           [0.2, 0.6]])
    """
    values = as_floats(ratio, "ratio")
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"ratio must have shape (n,) with n >= 1, not {values.shape}")
    if not np.all(np.isfinite(values) & (values > 0)):
        raise ValueError("ratio must be positive and finite; normalizability allows 0 and inf")
    sizes = as_volumes(volumes, len(values))

    below = values < 1
    above = values > 1
    if below.any() != above.any():
        side, other = ("above", "below") if above.any() else ("below", "above")
        raise ValueError(
            f"the ratio is {side} 1 somewhere and {other} 1 nowhere, "
            "so the two densities cannot both integrate to 1"
        )
    first = np.ones_like(values)
    if below.any():
        shortfall = sizes[below] @ (1 - values[below])
        excess = sizes[above] @ (values[above] - 1)
        first[below] = np.sqrt(excess) / np.sqrt(shortfall)
        first[above] = np.sqrt(shortfall) / np.sqrt(excess)
    first /= sizes @ first
    return np.column_stack([first, values * first])
