"""A test of whether new rows can be a mixture of the training classes.

Neighbouring cells are joined until each holds enough rows. A likelihood ratio then compares the
counts with the best-fitting mixture, in which each class's cell probabilities are unknown too,
since the training set is finite.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.stats import chi2, ncx2

from companion._shared.arrays import Codes, Floats
from companion.prevalence._cells import DECIMALS, best_two
from companion.prevalence._groups import Sample
from companion.prevalence._summary import Table

LEVEL = 0.01  # the rate of false alarms; low, since a laboratory runs the check on every batch
_DEPARTURE = 0.4  # Cohen's w, the root mean square of the cells' relative errors, for the power
_ROWS_PER_CELL = 12  # of the smaller sample, were the two alike; enough for the chi-squared law
_MOST_BINS = 6  # of the margin; more would spend degrees of freedom on detail
_LARGEST_SAMPLE = 20_000  # rows read to tell how alike a group's rows are, to bound the memory
_EMPTY_COUNT = 1e-4  # added to every count, which keeps the logarithms finite
_BISECTIONS = 44  # to 13 digits
_START_FLOOR = 0.01  # spread over the shares at the start, since a search by roots can't leave 0
_ABSENT_ROWS = 0.1  # a class that is given fewer of the new rows has stopped at a share of 0


class MixtureCheck(NamedTuple):
    """The p-value, and the chance of one below `LEVEL` under a departure of `_DEPARTURE`."""

    p_value: float
    power: float


def _cell_masses(table: Table, new_shares: Floats, new_size: float) -> Floats:
    """What each cell counts for, when cells are joined.

    The training rows and the new rows get equal totals, which sum to the smaller sample's size.
    """
    training_size = table.sizes.sum()
    training_shares = table.sizes @ table.shares / training_size
    return min(training_size, new_size) * (training_shares + new_shares) / 2


def _quantile_bins(values: Floats, masses: Floats) -> Codes:
    """Bins of about `_ROWS_PER_CELL` in mass, numbered from 0. Ties go by their mid-rank."""
    total = masses.sum().round(DECIMALS)
    n_bins = int(np.clip(round(total / _ROWS_PER_CELL), 1, _MOST_BINS))
    _, ranks = np.unique(values.round(DECIMALS), return_inverse=True)
    tied = np.bincount(ranks, masses / masses.sum())
    quantiles = tied.cumsum() - tied / 2
    bins = (n_bins * quantiles).round(DECIMALS).astype(int)
    return np.minimum(bins, n_bins - 1)[ranks]


def _join_cells(logs: Floats, masses: Floats) -> Codes:
    """A new number, from 0, for each cell with these log densities ``(C, K)``."""
    n_classes = logs.shape[1]
    best, runner_up, margins = best_two(logs)
    # Runners-up that are too rare to fill two cells are pooled, within their best class.
    pair = best * n_classes + runner_up
    common = np.bincount(pair, masses).round(DECIMALS)[pair] >= 2 * _ROWS_PER_CELL
    kinds = best * n_classes + np.where(common, runner_up, best)

    cells = kinds * _MOST_BINS
    for kind in np.unique(kinds):
        inside = kinds == kind
        cells[inside] += _quantile_bins(margins[inside], masses[inside])
    return np.unique(cells, return_inverse=True)[1]


def _effective_counts(cells: Codes, sample: Sample, n_cells: int) -> Floats:
    """The counts of `cells` ``(folds, n)``, scaled to as many independent rows as they equal."""
    shares = sample.cell_shares(cells, n_cells)
    # Only every step-th group is read. Its size is scaled back up to all rows, by at most `step`.
    step = 1 + len(sample.groups) // _LARGEST_SAMPLE
    _, groups = np.unique(sample.groups, return_inverse=True)
    read = groups % step == 0
    indicators = cells[0, read, None] == np.flatnonzero(shares)
    size_of_read = sample[read].size(indicators.astype(float))
    return shares * size_of_read * min(len(read) / read.sum(), step)


def _counts(table: Table, new: Sample, cells: Codes) -> tuple[Floats, Floats]:
    """The effective counts in the joined cells: each class's ``(K, cells)``, and the new rows'."""
    new_shares = new.cell_shares(cells, len(table.posteriors))
    masses = _cell_masses(table, new_shares, new.least_size)
    used = masses > 0
    numbers = np.zeros(len(masses), np.intp)
    numbers[used] = _join_cells(np.log(table.posteriors[used]), masses[used])
    known = table.sizes[:, None] * table.joined(numbers).shares
    return known, _effective_counts(numbers[cells], new, numbers.max() + 1)


def _deviance(known: Floats, new: Floats, start: Floats) -> tuple[float, Floats]:
    """The least deviance of counts ``(K, cells)`` and ``(cells,)``, and the shares that give it.

    Let the new rows' expected count be sum_k s_k A_k, where A_k is that of class k. Given s, a
    cell's best A_k is known_k / (1 - s_k t), where t maximises the cell's half of the deviance,
    sum_k known_k log(1 - s_k t) + new log(1 + t). That leaves a search over s alone, which runs
    over the square roots of the shares so that none is negative.
    """
    known = known + _EMPTY_COUNT
    new = new + _EMPTY_COUNT
    scale = new.sum() / known.sum(axis=1)  # from a class's share to its s

    def best_t(s: Floats) -> Floats:
        """Bisect each cell's range, from -1 to 1 / max(s), by the sign of the slope."""
        step = (1 + 1 / s.max()) / 2
        t = np.full(len(new), step - 1)
        weighted = known * s
        for _ in range(_BISECTIONS):
            step /= 2
            slope = new / (1 + t) - (weighted / (1 - s * t)).sum(axis=0)
            t += np.copysign(step, slope)
        return t

    def deviance_and_gradient(roots: Floats) -> tuple[float, Floats]:
        s = (roots**2 * scale)[:, None]
        t = best_t(s)
        half = (known * np.log1p(-s * t)).sum() + new @ np.log1p(t)
        expected = known / (1 - s * t)
        return 2 * half, -4 * roots * scale * (expected @ t)

    roots = np.sqrt(start + _START_FLOOR / len(start))
    found = minimize(deviance_and_gradient, roots, jac=True, method="L-BFGS-B", tol=1e-6)
    return float(found.fun), found.x**2


def _power(freedom: int, known: Floats, new: Floats, shares: Floats) -> float:
    """The chance of a warning under `_DEPARTURE`, by the noncentral chi-squared law."""
    if freedom == 0:
        return 0.0
    size = 1 / (1 / new.sum() + shares**2 @ (1 / known.sum(axis=1)))  # both samples are finite
    critical = chi2.isf(LEVEL, freedom)
    noncentrality = size * _DEPARTURE**2  # Cohen's n w^2
    return float(ncx2.sf(critical, freedom, noncentrality))


def check_mixture(table: Table, new: Sample, cells: Codes, start: Floats) -> MixtureCheck:
    """Test that the `new` rows, in `cells`, are a mixture of the classes, from a guess at it.

    It is a likelihood-ratio test, referred to chi-squared. If only the prevalence has changed, the
    p-value falls below `LEVEL` about that often; benchmarks/surveys.py counts the false alarms.
    """
    known_counts, new_counts = _counts(table, new, cells)
    deviance, shares = _deviance(known_counts, new_counts, start)
    # A share that stops at 0, or that the cells cannot resolve, uses up no degree of freedom.
    present = shares * new_counts.sum() > _ABSENT_ROWS
    freedom = len(new_counts) - int(np.linalg.matrix_rank(known_counts[present]))
    p_value = float(chi2.sf(deviance, max(freedom, 1)))
    return MixtureCheck(p_value, _power(freedom, known_counts, new_counts, shares))
