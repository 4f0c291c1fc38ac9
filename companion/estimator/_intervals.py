"""Intervals for the pairs' log ratios. Every array here has the shape ``(pairs, n)``."""

from typing import NamedTuple

import numpy as np

from companion._shared.arrays import Floats
from companion.bounds import RatioBounds
from companion.grid import pairwise_log_ratios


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


def admit(bounds: RatioBounds, log_densities: Floats) -> RatioBounds:
    """Stretch the consistent rows' intervals until these densities ``(n, K)`` are feasible."""
    given = Interval(*bounds.log_intervals())
    exact = pairwise_log_ratios(log_densities)
    stretched = given.joined(Interval(exact, exact))
    low = np.where(bounds.consistent, stretched.low, given.low)
    high = np.where(bounds.consistent, stretched.high, given.high)
    return bounds.with_log_intervals(low, high)
