"""The sampling error of the log ratios, from refits to random halves of the rows.

A resample trains on half of each class's groups, and recalibrates on the other half. An estimate
from a share f of the rows varies about the full one by (1 - f) / f times the full one's variance,
so at a half the two are equal. Unlike random weights, halves also move a model that interpolates.

The interval of a log ratio is built in three steps:

1. The refits' spread, rescaled from their share of the rows to all, is a standard error.
2. The interval reaches t standard errors to each side. Student's t allows for few resamples or few
   groups, and Bonferroni's correction for the K - 1 ratios behind a posterior.
3. On the refit route, it is joined to the grid's bin.

With a well-specified model, at 95% the bounds should hold a row's true posteriors at least that
often. benchmarks/sampling_error.py counts how often they do.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from scipy.stats import t

from companion._shared.arrays import Codes, Floats, Mask
from companion.bounds import RatioBounds
from companion.estimator import _models
from companion.estimator._folds import Folds
from companion.estimator._pairs import run
from companion.estimator._routes import Refit, Route, Threshold
from companion.estimator._rows import Labelled, Rows
from companion.grid import pairwise_log_ratios

# To bound the time, a resample of a large table trains on fewer than half of the rows:
_ROWS = 4_000  # about this many in all,
_CLASS_ROWS = 500  # or this many of a class, if that is more,
_CLASS_GROUPS = 50  # but never so few groups that a single one would sway it.
_INWARD = 1.5  # resampled errors: how far the end of an interval nearer to even odds may be moved


def draw_seed(rng: RandomState) -> int:
    """A seed that every library accepts."""
    return rng.randint(2**31 - 1)


@dataclass(frozen=True)
class Halving:
    """How to draw two disjoint sets of groups, stratified by class.

    Attributes
    ----------
    strata : array of shape (groups,)
        Each group's class. One with several classes goes with the class that has the fewest groups.
    sizes : array of shape (K,)
        How many groups of each stratum a set takes.
    shares : array of shape (K,)
        The expected share of each class's rows in a set, at most a half.
    n_groups : array of shape (K,)
        How many groups hold rows of each class.
    """

    strata: Codes
    sizes: Codes
    shares: Floats
    n_groups: Codes

    def draw(self, data: Labelled, rng: RandomState) -> tuple[Mask, Mask]:
        """The rows to train on, and the rows to recalibrate on."""
        trains = np.zeros(len(self.strata), bool)
        recalibrates = np.zeros(len(self.strata), bool)
        for k, size in enumerate(self.sizes):
            members = rng.permutation(np.flatnonzero(self.strata == k))
            trains[members[:size]] = True
            recalibrates[members[size : 2 * size]] = True
        return self._rows(trains, data), self._rows(recalibrates, data)

    def _rows(self, chosen_groups: Mask, data: Labelled) -> Mask:
        """The rows of these groups, and all the rows of any class that they would leave out."""
        rows = chosen_groups[data.groups]
        left_out = np.bincount(data.classes[rows], minlength=len(self.sizes)) == 0
        return rows | left_out[data.classes]


def plan_halving(classes: Codes, groups: Codes) -> Halving:
    """Decide how many groups of each class a resample takes."""
    class_rows = np.bincount(classes)
    n_classes = len(class_rows)
    n_groups = np.array([len(np.unique(groups[classes == k])) for k in range(n_classes)])
    strata = np.empty(groups.max() + 1, np.intp)
    for k in n_groups.argsort(kind="stable")[::-1]:  # the class with the fewest groups goes last
        strata[groups[classes == k]] = k

    available = np.bincount(strata, minlength=n_classes)
    wanted_share = max(_ROWS / n_classes, _CLASS_ROWS) / class_rows
    wanted = np.maximum(wanted_share * available, _CLASS_GROUPS)
    sizes = np.minimum(wanted, available / 2).round().astype(np.intp)

    chance_of_stratum = sizes / available.clip(min=1)
    expected_rows = np.bincount(classes, chance_of_stratum[strata[groups]])
    # Of an odd number of groups one set gets more than half and the other less: a half on average.
    shares = np.minimum(expected_rows / class_rows, 0.5)
    return Halving(strata, sizes, shares, n_groups)


def _refit(route: Route, data: Labelled, halves: Folds) -> Route:
    route.fit(data, halves, n_jobs=None)
    return route


class Changes(NamedTuple):
    """How the refits' log ratios differ from the estimate: arrays of shape ``(pairs, n)``."""

    mean: Floats
    mean_square: Floats


class SamplingError:
    """A route's refits. Steps that use no labels, and models that are frozen, are not refitted.

    Attributes
    ----------
    refits : list of Route
    scales : array of shape (pairs,)
        The factor from the refits' spread to the standard error of the full fit.
    freedom : array of shape (pairs,)
        The degrees of freedom of that error. They are 0 if a class has a single group.
    """

    def __init__(
        self, route: Route, data: Labelled, n_resamples: int, seed: int, n_jobs: int | None
    ) -> None:
        halving = plan_halving(data.classes, data.groups)
        pair_classes = np.array(route.pairs)
        share = halving.shares[pair_classes].max(axis=1)
        fewest_groups = halving.n_groups[pair_classes].min(axis=1)
        self.scales = np.sqrt(share / (1 - share))
        self.freedom = np.minimum(n_resamples, fewest_groups) - 1

        if route.preparation is not None:
            route.steps = _models.fit_preparation(route.preparation, data, seed)
        keywords = _models.after_preparation(route.preparation, data.keywords)
        shared = replace(data, X=route.shared(data.X), keywords=keywords)

        def resamples(rng: RandomState) -> Iterator[tuple[Route, Labelled, Folds]]:
            for _ in range(n_resamples):
                training, held_out = halving.draw(data, rng)
                used = training | held_out
                halves = Folds.single(training[used], held_out[used])
                yield route.blank(draw_seed(rng)), shared[used], halves

        self.refits = run(_refit, resamples(RandomState(seed)), n_jobs)

    def _changes(self, shared: Rows, estimate: Floats, n_jobs: int | None) -> Changes:
        total = np.zeros_like(estimate)
        squares = np.zeros_like(estimate)
        for refit in self.refits:
            change = refit.log_ratios(shared, n_jobs) - estimate
            total += change
            squares += change**2
        return Changes(total / len(self.refits), squares / len(self.refits))

    def _standard_error(self, changes: Changes) -> Floats:
        """The standard error, from the refits' spread about their own mean."""
        n = len(self.refits)
        variance = (changes.mean_square - changes.mean**2).clip(min=0) * n / (n - 1)
        return self.scales[:, None] * np.sqrt(variance)

    def _threshold_errors(
        self, changes: Changes, estimate: Floats, calibration_variance: Floats
    ) -> tuple[Floats, Floats]:
        """The standard errors below and above a recalibrated score.

        The spread is taken about the estimate itself, which counts a penalty's bias too. But rows
        that barely overlap show that a ratio is large and not how large, which no resample reveals.
        There the recalibration's own variance takes over, mostly on the side away from even odds.
        """
        resampled = self.scales[:, None] * np.sqrt(changes.mean_square)
        outward = np.maximum(resampled, np.sqrt(calibration_variance.clip(min=0)))
        inward = np.minimum(outward, _INWARD * resampled)
        positive = estimate > 0
        return np.where(positive, inward, outward), np.where(positive, outward, inward)

    def _margin(self, error: Floats, confidence: float, n_classes: int) -> Floats:
        """The distance from an estimate to one end of its interval; infinite with no freedom."""
        miss_each_ratio = (1 - confidence) / (n_classes - 1)
        miss_each_end = miss_each_ratio / 2
        freedom = self.freedom[:, None]
        quantile = t.isf(miss_each_end, freedom.clip(min=1))
        return np.where(freedom > 0, quantile * error, np.inf)

    def bounds(
        self,
        route: Route,
        X: Rows,
        estimate: Floats,
        bins: RatioBounds,
        confidence: float,
        n_jobs: int | None,
    ) -> RatioBounds:
        """Intervals around the `estimate` ``(pairs, n)`` that the route made of the rows X."""
        changes = self._changes(route.shared(X), estimate, n_jobs)
        if isinstance(route, Threshold):
            below, above = self._threshold_errors(changes, estimate, route.variances(X, n_jobs))
        else:
            below = above = self._standard_error(changes)
        low = estimate - self._margin(below, confidence, bins.n_classes)
        high = estimate + self._margin(above, confidence, bins.n_classes)

        if isinstance(route, Refit):
            # The refits are recalibrated and the switch points are not. So the interval moves to
            # where held-out rows put the ratio, and stretches back to hold the grid's bin.
            with np.errstate(divide="ignore"):
                low = np.minimum(np.log(bins._lower), low + changes.mean)
                high = np.maximum(np.log(bins._upper), high + changes.mean)
        # `_lower` and `_upper` are the bounds as RatioBounds packs them, ``(pairs, n)``.
        lower = RatioBounds.from_log_ratios(low)._lower
        upper = RatioBounds.from_log_ratios(high)._upper
        return RatioBounds._packed(lower, upper, bins._monotone)


def admit(bounds: RatioBounds, log_densities: Floats) -> RatioBounds:
    """Stretch the consistent rows' intervals until these densities ``(n, K)`` are feasible."""
    exact = RatioBounds.from_log_ratios(pairwise_log_ratios(log_densities))
    consistent = bounds.consistent
    lower = np.where(consistent, np.minimum(bounds._lower, exact._lower), bounds._lower)
    upper = np.where(consistent, np.maximum(bounds._upper, exact._upper), bounds._upper)
    return RatioBounds._packed(lower, upper, bounds._monotone)
