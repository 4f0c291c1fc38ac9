"""Intervals for the pairs' log ratios. Every array here has the shape ``(pairs, n)``."""

from typing import NamedTuple

import numpy as np

from companion._shared.arrays import Floats
from companion.bounds import RatioBounds
from companion.grid import pairwise_log_ratios

# Chosen on simulated Gaussian classes, so that the tails hold as often as the rest.
_FAR = np.log(100)  # odds of 100 to 1
_FAR_STRETCH = 3  # the factor on an end's distance beyond them


class Interval(NamedTuple):
    """The two ends of each log ratio."""

    low: Floats
    high: Floats

    def joined(self, other: "Interval") -> "Interval":
        """The least interval that holds both."""
        return Interval(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


class Spread(NamedTuple):
    """How far from an estimate of the log ratios their refits put the truth, at one confidence.

    Attributes
    ----------
    estimate, shift
        The estimate, and how far above it the refits' mean lies.
    about_mean, about_estimate
        Margins of error, by the refits' distances from their own mean and from the estimate.
    quantile
        What turns a standard error from a formula into such a margin.
    inward
        By what factor that may stretch the margin on the side of even odds.
    """

    estimate: Floats
    shift: Floats
    about_mean: Floats
    about_estimate: Floats
    quantile: Floats
    inward: float


def _widened(bounds: RatioBounds, wider: Interval) -> RatioBounds:
    """The bounds, out to `wider` on the consistent rows. No verdict changes."""
    given = Interval(*bounds.log_intervals())
    both = given.joined(wider)
    low = np.where(bounds.consistent, both.low, given.low)
    high = np.where(bounds.consistent, both.high, given.high)
    return bounds.with_log_intervals(low, high)


def open_tails(bounds: RatioBounds) -> RatioBounds:
    """Move the ends that lie far out further still.

    Few rows test a ratio out there, and a recalibration levels off for want of them. So do all its
    refits, and the truth often lies beyond every one.
    """
    low, high = bounds.log_intervals()
    low = np.where(low < -_FAR, -_FAR + _FAR_STRETCH * (low + _FAR), low)
    high = np.where(high > _FAR, _FAR + _FAR_STRETCH * (high - _FAR), high)
    return _widened(bounds, Interval(low, high))


def admit(bounds: RatioBounds, log_densities: Floats) -> RatioBounds:
    """Stretch the consistent rows' intervals until these densities ``(n, K)`` are feasible."""
    exact = pairwise_log_ratios(log_densities)
    return _widened(bounds, Interval(exact, exact))
