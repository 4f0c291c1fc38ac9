"""The sampling error of the log ratios, from refits to random halves of the rows.

A resample trains on half of each class's groups, and recalibrates on the other half. An estimate
from a share f of the rows varies about the full one by (1 - f) / f times the full one's variance,
so at a half the two are equal. Unlike random weights, halves also move a model that interpolates.

The interval of a log ratio is built in three steps:

1. The refits' spread, rescaled from their share of the rows to all, is a standard error.
2. It is divided by the root of the refits' `reliability`. A score that is partly noise is shrunk by
   its recalibration, and so is its spread, while the truth stays where it is.
3. The interval reaches t standard errors to each side. Student's t allows for few resamples or few
   groups. Each route may then stretch it: see `Route.interval`, and `open_tails`.

With a well-specified model, at 95% the bounds should hold a row's true posteriors at least that
often. benchmarks/sampling_error.py counts how often they do.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.random import RandomState
from scipy.stats import norm, t

from companion._shared.arrays import Codes, Floats, Mask
from companion.bounds import RatioBounds
from companion.estimator import _models
from companion.estimator._folds import Folds
from companion.estimator._intervals import Spread, open_tails
from companion.estimator._options import is_trained
from companion.estimator._pairs import run
from companion.estimator._routes import Route
from companion.estimator._rows import Labelled, Rows, fewest_first

# To bound the time, a resample of a large table trains on fewer than half of the rows:
_ROWS = 4_000  # about this many in all,
_CLASS_ROWS = 500  # or this many of a class, if that is more,
_CLASS_GROUPS = 50  # but never so few groups that a single one would sway it.
_NO_SPREAD = 1e-9  # of a log ratio: what rounding leaves of the spread of a constant
_TEXT_COLUMNS = 1000  # what rows that have no columns, such as texts, are taken to be worth
_CAUTIOUS_INWARD = 1.5  # see `SamplingError.cautious`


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
        shuffled = rng.permutation(len(self.strata))
        for k, size in enumerate(self.sizes):
            members = shuffled[self.strata[shuffled] == k]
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
    for k in fewest_first(n_groups, classes)[::-1]:  # the class with the fewest groups goes last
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


class Reading(NamedTuple):
    """One refit's log ratios of one pair, on the pair's own `rows` that it was not trained on."""

    rows: Codes
    log_ratios: Floats


def _refit(route: Route, data: Labelled, halves: Folds, rows: Codes) -> tuple[Route, list[Reading]]:
    held_out = route.fit(data, halves, n_jobs=None)
    return route, [Reading(rows[read], log_ratios) for read, log_ratios in held_out]


def agreement(readings: list[Reading], classes: Codes) -> float:
    """The correlation of two refits within a class, on the rows that both held out.

    A refit that gives one value to every row has no say. If no two have one, this is 0.
    """
    totals, squares, counts = np.zeros((3, len(classes)))
    for rows, log_ratios in readings:
        own = classes[rows]
        class_means = np.bincount(own, log_ratios) / np.bincount(own).clip(min=1)
        deviations = log_ratios - class_means[own]
        spread = deviations.std()
        if spread > _NO_SPREAD:
            totals[rows] += deviations / spread
            squares[rows] += (deviations / spread) ** 2
            counts[rows] += 1
    products = (totals**2 - squares).sum()  # of every two refits, on each row
    if_identical = squares @ (counts - 1)
    return float(products / if_identical) if if_identical > 0 else 0.0


def reliability(correlation: Floats, share: Floats, n_columns: int) -> Floats:
    """How much of a refit's score is signal: the correlation of two refits with no row in common.

    Two refits that each take a `share` of the rows have that share of their noise in common, so
    their `correlation` is reliability + share (1 - reliability). A direction picked at random among
    the columns still has 1 / `n_columns` of the signal, and no fit is taken to do worse.
    """
    return ((correlation - share) / (1 - share)).clip(1 / n_columns, 1)


def _refits(
    route: Route, data: Labelled, halving: Halving, n_resamples: int, seed: int
) -> Iterator[tuple[Route, Labelled, Folds, Codes]]:
    """The arguments of `_refit`, for each resample."""
    rng = RandomState(seed)
    for _ in range(n_resamples):
        training, held_out = halving.draw(data, rng)
        rows = np.flatnonzero(training | held_out)
        halves = Folds.single(training[rows], held_out[rows])
        yield route.blank(draw_seed(rng)), data[rows], halves, rows


@dataclass(eq=False)
class SamplingError:
    """A route's refits. Steps that use no labels, and models that are frozen, are not refitted.

    Attributes
    ----------
    refits : list of Route
        Empty if the model cannot be fitted to half of the rows. Nothing is then known of the error.
    scales : array of shape (pairs,)
        The factor from the refits' spread to the standard error of the full fit.
    freedom : array of shape (pairs,)
        The degrees of freedom of that error. They are 0 if a class has a single group.
    cautious : bool
        True in a stored fit whose scales leave out the reliability. It keeps its own margins,
        which are wider near even odds, and its tails are not opened.
    """

    refits: list[Route]
    scales: Floats
    freedom: Codes
    cautious: bool = True

    @classmethod
    def unknown(cls, n_pairs: int) -> Self:
        """An error that bounds nothing."""
        return cls([], np.ones(n_pairs), np.zeros(n_pairs, np.intp), cautious=False)

    @classmethod
    def fit(
        cls, route: Route, data: Labelled, n_resamples: int, seed: int, n_jobs: int | None
    ) -> Self:
        """Refit the route to `n_resamples` halves of the data."""
        if route.preparation is not None:
            route.steps = _models.fit_preparation(route.preparation, data, seed)
        keywords = _models.after_preparation(route.preparation, data.keywords)
        shared = replace(data, X=route.shared(data.X), keywords=keywords)
        halving = plan_halving(data.classes, data.groups)
        results = run(_refit, _refits(route, shared, halving, n_resamples, seed), n_jobs)

        pair_classes = np.array(route.pairs)
        share = halving.shares[pair_classes].max(axis=1)
        scales = np.sqrt(share / (1 - share))
        if not is_trained(route.estimator):
            by_pair = zip(*(readings for _, readings in results), strict=True)
            correlation = np.array([agreement(list(each), data.classes) for each in by_pair])
            shape = shared.X.shape
            n_columns = math.prod(shape[1:]) if len(shape) > 1 else _TEXT_COLUMNS
            scales /= np.sqrt(reliability(correlation, share, n_columns))
        fewest_groups = halving.n_groups[pair_classes].min(axis=1)
        freedom = np.minimum(n_resamples, fewest_groups) - 1
        return cls([refit for refit, _ in results], scales, freedom, cautious=False)

    def _miss_each_end(self, confidence: float, n_classes: int) -> float:
        """How often a ratio may lie beyond one end of its interval.

        All K posteriors are to be held at once. Bonferroni's rule would share the misses among the
        2 (K - 1) ends behind one of them. But its bounds take every ratio at its worst together,
        which leaves room: sharing among K ends keeps the level in simulations.
        """
        n_ends = 2 * (n_classes - 1) if self.cautious else n_classes
        return (1 - confidence) / n_ends

    def _spread(self, shared: Rows, estimate: Floats, miss: float, n_jobs: int | None) -> Spread:
        total = np.zeros_like(estimate)
        squares = np.zeros_like(estimate)
        for refit in self.refits:
            change = refit.log_ratios(shared, n_jobs) - estimate
            total += change
            squares += change**2
        n = len(self.refits)
        shift = total / n
        variance = (squares - n * shift**2).clip(min=0) / (n - 1)

        freedom = self.freedom[:, None]
        students = t.isf(miss, freedom.clip(min=1))
        factor = students * self.scales[:, None]
        return Spread(
            estimate,
            shift,
            about_mean=np.where(freedom > 0, factor * np.sqrt(variance), np.inf),
            about_estimate=np.where(freedom > 0, factor * np.sqrt(squares / n), np.inf),
            quantile=students if self.cautious else norm.isf(miss),
            inward=_CAUTIOUS_INWARD if self.cautious else 1,
        )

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
        if not self.refits:
            return bins.with_log_intervals(estimate - np.inf, estimate + np.inf)
        miss = self._miss_each_end(confidence, bins.n_classes)
        spread = self._spread(route.shared(X), estimate, miss, n_jobs)
        bounds = bins.with_log_intervals(*route.interval(X, spread, bins, n_jobs))
        return bounds if self.cautious else open_tails(bounds)
