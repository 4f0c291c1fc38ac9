"""What the closure says about posteriors, for a block of b points on the last axis."""

import numpy as np

from companion._shared.arrays import Floats, Mask
from companion.bounds._packing import unpack
from companion.bounds._speed import unbuffered
from companion.bounds.bayes import posterior_from_ratios

_LARGEST_RATIO = 1e100  # stands in for infinity, so that a sum of ratios stays finite


def odds(paths: Floats, active: Mask, chi: Floats) -> Floats:
    """Lower bounds on the posterior odds p_k / p_j, of shape ``(K, K, b)``. Reuses `paths`.

    `active` marks the classes that are in W* and have positive prevalence. The row of any other
    class is infinite, which gives it posterior 0 and takes it out of the other classes' sums.
    """
    with unbuffered():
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
    with np.errstate(invalid="ignore", over="ignore"):
        summed = np.nansum(least_odds / least_odds.sum(axis=1, keepdims=True), axis=0)
        return summed / summed.sum(axis=0)


def coupled_posterior(lower: Floats, upper: Floats, chi: Floats) -> Floats:
    """The paper's Eq. 21 at the middle of each interval, rescaled to sum to 1, ``(K, b)``."""
    with np.errstate(divide="ignore", over="ignore"):
        first = 1 / (1 + lower) + 1 / (1 + upper)
        second = 1 / (1 + 1 / lower) + 1 / (1 + 1 / upper)
        ratio = np.clip(second / first, 1 / _LARGEST_RATIO, _LARGEST_RATIO)
    weights = posterior_from_ratios(unpack(ratio, ratio).transpose(2, 0, 1), chi).T
    return weights / weights.sum(axis=0)
