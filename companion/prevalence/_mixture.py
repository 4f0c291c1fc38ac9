"""A test of whether new rows can be a mixture of the training classes.

The rows are sorted into cells by the class they most resemble, the runner-up and the margin
between the two. A likelihood ratio then compares the counts with the best-fitting mixture, in
which each class's cell probabilities are unknown too, since the training set is finite.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.stats import chi2, ncx2

from companion._shared.arrays import Codes, Floats
from companion.prevalence._groups import Sample

LEVEL = 0.01  # the rate of false alarms; low, since a laboratory runs the check on every batch
_DEPARTURE = 0.4  # Cohen's w, the root mean square of the cells' relative errors, for the power
_ROWS_PER_CELL = 12  # of the smaller sample, were the two alike; enough for the chi-squared law
_MOST_BINS = 6  # of the margin; more would spend degrees of freedom on detail
_LARGEST_SAMPLE = 20_000  # rows read to tell how alike a group's rows are, to bound the memory
_DECIMALS = 9  # kept of whatever decides a row's cell, so that no tie hangs on the last bits
_EMPTY_COUNT = 1e-4  # added to every count, which keeps the logarithms finite
_BISECTIONS = 44  # to 13 digits
_START_FLOOR = 0.01  # spread over the shares at the start, since a search by roots can't leave 0
_ABSENT_ROWS = 0.1  # a class that is given fewer of the new rows has stopped at a share of 0


class MixtureCheck(NamedTuple):
    """The p-value, and the chance of one below `LEVEL` under a departure of `_DEPARTURE`."""

    p_value: float
    power: float


def _row_masses(classes: Sequence[Sample], new: Sample) -> Floats:
    """What each fold's reading of each row counts for, when the cells are drawn.

    The training rows and the new rows get equal totals, which sum to the smaller sample's size.
    """
    samples = [*classes, new]
    sizes = np.array([sample.least_size for sample in samples])
    training_size = sizes[:-1].sum()
    smaller = min(training_size, sizes[-1])
    totals = smaller / 2 * np.append(sizes[:-1] / training_size, 1)
    masses = []
    for sample, total in zip(samples, totals, strict=True):
        n_folds = len(sample.logs)
        masses.append(np.tile(total * sample.shares / n_folds, n_folds))
    return np.concatenate(masses)


def _quantile_bins(values: Floats, masses: Floats) -> Codes:
    """Bins of about `_ROWS_PER_CELL` in mass, numbered from 0. Ties go by their mid-rank."""
    total = masses.sum().round(_DECIMALS)
    n_bins = int(np.clip(round(total / _ROWS_PER_CELL), 1, _MOST_BINS))
    _, ranks = np.unique(values.round(_DECIMALS), return_inverse=True)
    tied = np.bincount(ranks, masses / masses.sum())
    quantiles = tied.cumsum() - tied / 2
    bins = (n_bins * quantiles).round(_DECIMALS).astype(int)
    return np.minimum(bins, n_bins - 1)[ranks]


def _assign_cells(logs: Floats, masses: Floats) -> Codes:
    """The cell of each row of log densities ``(n, K)``, numbered from 0."""
    n_classes = logs.shape[1]
    best_two = np.argsort(-logs.round(_DECIMALS), axis=1, kind="stable")[:, :2]
    margins = np.ptp(np.take_along_axis(logs, best_two, axis=1), axis=1)
    best, runner_up = best_two.T
    # Runners-up that are too rare to fill two cells are pooled, within their best class.
    pair = best * n_classes + runner_up
    common = np.bincount(pair, masses).round(_DECIMALS)[pair] >= 2 * _ROWS_PER_CELL
    kinds = best * n_classes + np.where(common, runner_up, best)

    cells = kinds * _MOST_BINS
    for kind in np.unique(kinds):
        inside = kinds == kind
        cells[inside] += _quantile_bins(margins[inside], masses[inside])
    return np.unique(cells, return_inverse=True)[1]


def _effective_counts(cells: Codes, sample: Sample, n_cells: int) -> Floats:
    """The counts of `cells` ``(folds, n)``, scaled to as many independent rows as they equal."""
    shares = np.mean([np.bincount(fold, sample.shares, n_cells) for fold in cells], axis=0)
    # Only every step-th group is read. Its size is scaled back up to all rows, by at most `step`.
    step = 1 + len(sample.groups) // _LARGEST_SAMPLE
    _, groups = np.unique(sample.groups, return_inverse=True)
    read = groups % step == 0
    indicators = cells[0, read, None] == np.flatnonzero(shares)
    size_of_read = sample[read].size(indicators.astype(float))
    return shares * size_of_read * min(len(read) / read.sum(), step)


def _count_table(classes: Sequence[Sample], new: Sample) -> Floats:
    """Effective counts ``(K + 1, cells)``: a line for each class, and then the new rows'."""
    samples = [*classes, new]
    readings = [sample.logs.reshape(-1, new.n_classes) for sample in samples]
    cells = _assign_cells(np.vstack(readings), _row_masses(classes, new))
    stops = np.cumsum([len(part) for part in readings])
    table = []
    for sample, own in zip(samples, np.split(cells, stops[:-1]), strict=True):
        by_fold = own.reshape(len(sample.logs), -1)
        table.append(_effective_counts(by_fold, sample, cells.max() + 1))
    return np.array(table)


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


def check_mixture(classes: Sequence[Sample], new: Sample, start: Floats) -> MixtureCheck:
    """Test that the `new` rows are a mixture of the `classes`, from a guess at their shares.

    It is a likelihood-ratio test, referred to chi-squared. If only the prevalence has changed, the
    p-value falls below `LEVEL` about that often; benchmarks/surveys.py counts the false alarms.
    """
    table = _count_table(classes, new)
    known_counts = table[:-1]
    new_counts = table[-1]
    deviance, shares = _deviance(known_counts, new_counts, start)
    # A share that stops at 0, or that the cells cannot resolve, uses up no degree of freedom.
    present = shares * new_counts.sum() > _ABSENT_ROWS
    freedom = len(new_counts) - int(np.linalg.matrix_rank(known_counts[present]))
    p_value = float(chi2.sf(deviance, max(freedom, 1)))
    return MixtureCheck(p_value, _power(freedom, known_counts, new_counts, shares))
