"""All that an estimate needs of the labelled rows: a table of classes by cells, and no row."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from companion._shared.arrays import Codes, Floats
from companion.prevalence import _cells
from companion.prevalence._groups import Sample

# The penalties that hold the recalibration to the scores as they are. That on the intercepts is
# light, since posteriors may come from a model that was trained at any prevalence.
_SLOPE_PENALTY = 10.0
_INTERCEPT_PENALTY = 0.1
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
        The cells of the recalibrated log densities, from `draw_cells`.
    table : Table
    slope : float
    intercepts : array of shape (K,)
        They recalibrate log densities, as ``slope * logs + intercepts``.
    """

    starts: Codes
    table: Table
    slope: float
    intercepts: Floats

    def recalibrated(self, rows: Sample) -> Sample:
        return replace(rows, logs=self.slope * rows.logs + self.intercepts)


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


def _fit_recalibration(rows: Sample, classes: Codes) -> Floats:
    """The slope and then the intercepts: bias-corrected temperature scaling, with a penalty."""
    logs = rows.logs[0]
    n_classes = rows.n_classes
    counts = np.empty(len(classes))  # a class's weights are relative, whatever their total
    for k in range(n_classes):
        own = rows[classes == k]
        counts[classes == k] = own.least_size * own.shares
    is_own_class = classes[:, None] == np.arange(n_classes)
    log_sizes = np.log(counts @ is_own_class)
    as_they_are = np.append(1.0, np.zeros(n_classes))
    penalty = np.append(_SLOPE_PENALTY, np.full(n_classes, _INTERCEPT_PENALTY))

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        log_posteriors = log_softmax(parameters[0] * logs + parameters[1:] + log_sizes, axis=1)
        errors = counts[:, None] * (np.exp(log_posteriors) - is_own_class)
        change = parameters - as_they_are
        loss = penalty @ change**2 / 2 - counts @ log_posteriors[is_own_class]
        return loss, penalty * change + np.append((errors * logs).sum(), errors.sum(axis=0))

    limits = [(0, None)] + [(None, None)] * n_classes
    return minimize(loss_and_gradient, as_they_are, jac=True, bounds=limits, tol=1e-12).x


def tabulate(rows: Sample, classes: Codes) -> tuple[Codes, Table]:
    """The cells of some labelled rows, and the table of their classes."""
    starts = _cells.draw_cells(rows.logs[0], rows.groups)
    cells = _cells.locate(starts, rows.logs[0])
    posteriors = _cell_posteriors(rows, cells, starts)
    shares = []
    sizes = []
    for k in range(rows.n_classes):
        own = classes == k
        shares.append(np.bincount(cells[own], rows[own].shares, len(starts)))
        sizes.append(rows[own].size(posteriors[cells[own]]))
    return starts, Table(np.array(shares), np.array(sizes), posteriors)


def summarise_rows(rows: Sample, classes: Codes) -> Summary:
    """The summary of held-out rows, of one fold, whose classes count from 0."""
    parameters = _fit_recalibration(rows, classes)
    slope = float(parameters[0])
    intercepts = parameters[1:]
    starts, table = tabulate(replace(rows, logs=slope * rows.logs + intercepts), classes)
    return Summary(starts, table, slope, intercepts)
