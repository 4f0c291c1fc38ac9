"""All that an estimate needs of the labelled rows: a table of classes by cells, and no row."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from companion._shared.arrays import Codes, Floats
from companion.prevalence import _cells
from companion.prevalence._groups import Sample

_TRUST = 10.0  # the penalty, in rows, that holds the recalibration to the scores as they are
_LEAST_POSTERIOR = 1e-12  # keeps a cell's logarithms finite


@dataclass(frozen=True, eq=False)
class Table:
    """How K classes spread over C cells.

    Attributes
    ----------
    shares : array of shape (K, C)
        Each class's weighted shares of the cells.
    sizes : array of shape (K,)
        The effective number of its rows.
    posteriors : array of shape (C, K)
        The mean posterior in each cell, at equal prevalence.
    """

    shares: Floats
    sizes: Floats
    posteriors: Floats

    def joined(self, numbers: Codes) -> "Table":
        """The table in which the cells that have the same number are one."""
        members = numbers[:, None] == np.arange(numbers.max() + 1)
        masses = self.sizes @ self.shares + _LEAST_POSTERIOR  # so that an empty cell has a mean
        totals = members.T @ (masses[:, None] * self.posteriors)
        return Table(self.shares @ members, self.sizes, totals / totals.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Summary:
    """What is kept of the labelled rows.

    Attributes
    ----------
    starts : array of shape (C,)
        The cells, from `draw_cells`.
    table : Table
    slope : float
    intercepts : array of shape (K,)
        They recalibrate log densities, as ``slope * logs + intercepts``.
    """

    starts: Codes
    table: Table
    slope: float
    intercepts: Floats


def _cell_posteriors(rows: Sample, cells: Codes, starts: Codes) -> Floats:
    """The cells' means. That of a few sources would give them away, so it is not kept.

    Such a cell gets the mean of the full cells with the same best class, or else that class alone.
    """
    posteriors = softmax(rows.logs[0], axis=1)
    totals = np.zeros((len(starts), rows.n_classes))
    np.add.at(totals, cells, rows.weights[:, None] * posteriors)
    cell_of_each_source, _ = np.unique([cells, rows.groups], axis=1)
    few = np.bincount(cell_of_each_source, minlength=len(starts)) < _cells.FEWEST_SOURCES
    totals[few] = 0
    best = _cells.best_class(starts, rows.n_classes)
    by_best_class = _LEAST_POSTERIOR * np.eye(rows.n_classes)
    np.add.at(by_best_class, best, totals)
    totals[few] = by_best_class[best[few]]
    return np.maximum(totals / totals.sum(axis=1, keepdims=True), _LEAST_POSTERIOR)


def _recalibrate(logs: Floats, classes: Codes, counts: Floats) -> Floats:
    """The slope and then the intercepts: bias-corrected temperature scaling, with a penalty."""
    n_classes = logs.shape[1]
    is_own_class = classes[:, None] == np.arange(n_classes)
    log_sizes = np.log(counts @ is_own_class)
    as_they_are = np.append(1.0, np.zeros(n_classes))

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        log_posteriors = log_softmax(parameters[0] * logs + parameters[1:] + log_sizes, axis=1)
        errors = counts[:, None] * (np.exp(log_posteriors) - is_own_class)
        change = parameters - as_they_are
        loss = _TRUST * change @ change / 2 - counts @ log_posteriors[is_own_class]
        return loss, _TRUST * change + np.append((errors * logs).sum(), errors.sum(axis=0))

    limits = [(0, None)] + [(None, None)] * n_classes
    return minimize(loss_and_gradient, as_they_are, jac=True, bounds=limits, tol=1e-12).x


def summarise_rows(rows: Sample, classes: Codes) -> Summary:
    """The summary of held-out rows, of one fold, whose classes count from 0."""
    logs = rows.logs[0]
    starts = _cells.draw_cells(logs, rows.groups)
    cells = _cells.locate(starts, logs)
    posteriors = _cell_posteriors(rows, cells, starts)

    shares = np.empty((rows.n_classes, len(starts)))
    sizes = np.empty(rows.n_classes)
    counts = np.empty(len(classes))
    for k in range(rows.n_classes):
        own = classes == k
        sample = rows[own]
        shares[k] = np.bincount(cells[own], sample.shares, len(starts))
        sizes[k] = sample.size(posteriors[cells[own]])
        counts[own] = sizes[k] * sample.shares
    parameters = _recalibrate(logs, classes, counts)
    return Summary(starts, Table(shares, sizes, posteriors), float(parameters[0]), parameters[1:])
