r"""How well a prevalence explains the mean posterior of the new rows.

Let :math:`g(r)` be the posteriors, at some fixed prevalence, of the cell that :math:`r` lies in,
and :math:`M_k` their mean over class :math:`k`. In a mixture with shares :math:`\chi` the mean of
:math:`g` is :math:`\sum_k \chi_k M_k`, calibrated or not. With :math:`m` new rows, and
:math:`n_k` held-out rows of class :math:`k`, the observed difference :math:`d` has covariance

.. math::

    \Sigma(\chi) = \operatorname{Cov}_\chi(g) / m + \sum_k \chi_k^2 \operatorname{Cov}_k(g) / n_k,

and the misfit :math:`d^\top \Sigma^{-1} d` is close to chi-squared at the true prevalence. This is
the generalised method of moments, with a continuously updated weight.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from companion._shared.arrays import Codes, Floats
from companion.prevalence._groups import Sample
from companion.prevalence._summary import Table

# No error among a few held-out rows doesn't prove that there are none, so each class's covariance
# counts this many extra rows, given with certainty to a class at random.
_DOUBTFUL_ROWS = 2.0
# The weight of a barrier sum(log chi), just enough to keep a search's logits finite. A heavier one
# would act as a prior: it helps where all classes are common, and hurts more where one is rare.
_BARRIER = 1e-4
_ROUNDS = 2  # the first finds a prevalence at which to take the posteriors of the second
_WORKING_FLOOR = 0.2  # spread over that prevalence, which keeps the posteriors' tails light

#: A function of the prevalence that returns its value and its gradient.
Objective = Callable[[Floats], tuple[float, Floats]]


class Misfit:
    """The misfit as a function of the prevalence.

    Parameters
    ----------
    table : Table
        The held-out rows, with its posteriors at the working prevalence.
    observed : array of shape (K,)
        The mean posterior of the new rows.
    new_size : float
        Their effective number.
    """

    def __init__(self, table: Table, observed: Floats, new_size: float) -> None:
        self.observed = observed
        self.new_size = new_size
        self.n_classes = len(observed)
        g = table.posteriors
        squares = np.array([(g[w > 0].T * w[w > 0]) @ g[w > 0] for w in table.shares])
        self.means = squares.sum(axis=1)  # since each row of posteriors sums to 1

        scatter = squares - self.means[:, :, None] * self.means[:, None, :]
        to_vertices = np.eye(self.n_classes) - self.means[:, None, :]
        doubt = to_vertices.transpose(0, 2, 1) @ to_vertices / self.n_classes
        n = table.sizes[:, None, None]
        sampling = scatter / np.maximum(n - 1, 1)
        # A row's weight in the mean is 1 / (n + _DOUBTFUL_ROWS), and a variance squares that.
        doubtful = _DOUBTFUL_ROWS * doubt / (n + _DOUBTFUL_ROWS) ** 2
        errors = sampling + doubtful
        # Each class's second moments, and the covariance of its mean, as one line of K * K.
        self._squares = squares.reshape(self.n_classes, -1)
        self._errors = errors.reshape(self.n_classes, -1)

    def covariance(self, chi: Floats) -> Floats:
        """The covariance of the difference between the observed and the expected mean."""
        mean = chi @ self.means
        second_moments = chi / self.new_size @ self._squares + chi**2 @ self._errors
        # Posteriors sum to 1, so the covariance is singular along (1, ..., 1), where no difference
        # has a component. Adding a constant fills that direction and changes nothing else.
        filling = 1 / self.n_classes
        centring = (filling - mean[:, None] * mean) / self.new_size
        return second_moments.reshape(centring.shape) + centring

    def _gradient(self, chi: Floats, z: Floats, by_covariance: Floats) -> Floats:
        """The chain rule, from the slopes in the difference (2 z) and in the covariance."""
        mean = chi @ self.means
        flat = by_covariance.ravel()
        new_rows = (self._squares @ flat - 2 * self.means @ (by_covariance @ mean)) / self.new_size
        training_rows = chi * (self._errors @ flat)
        return new_rows + 2 * (training_rows - self.means @ z)

    def __call__(self, chi: Floats) -> tuple[float, Floats]:
        """The misfit and its gradient."""
        difference = self.observed - chi @ self.means
        z = np.linalg.inv(self.covariance(chi)) @ difference
        return float(difference @ z), self._gradient(chi, z, -np.outer(z, z))

    def deviance(self, chi: Floats) -> tuple[float, Floats]:
        """-2 log likelihood under the normal law, which adds log det Sigma, and its gradient."""
        difference = self.observed - chi @ self.means
        covariance = self.covariance(chi)
        precision = np.linalg.inv(covariance)
        z = precision @ difference
        value = difference @ z + np.linalg.slogdet(covariance)[1]
        return float(value), self._gradient(chi, z, precision - np.outer(z, z))


def minimise(objective: Objective, start: Floats) -> Floats:
    """The prevalence at which a -2 log likelihood is least. The search runs over logits."""

    def of_logits(logits: Floats) -> tuple[float, Floats]:
        logs = logits - np.logaddexp.reduce(logits)
        chi = np.exp(logs)
        value, gradient = objective(chi)
        slope = chi * (gradient - chi @ gradient) / 2 - _BARRIER * (1 - len(chi) * chi)
        return value / 2 - _BARRIER * logs.sum(), slope

    found = minimize(of_logits, np.log(start), jac=True, method="BFGS", tol=1e-4)
    return softmax(found.x)


def _misfit_at(working: Floats, table: Table, new: Sample, cells: Codes) -> Misfit:
    of_cells = softmax(np.log(table.posteriors * working), axis=1)
    of_rows = np.divide(sum(of_cells[fold] for fold in cells), len(cells))
    return Misfit(replace(table, posteriors=of_cells), new.shares @ of_rows, new.size(of_rows))


def match_moments(table: Table, new: Sample, cells: Codes) -> tuple[Misfit, Floats]:
    """The misfit of the `new` rows, in `cells` ``(folds, m)``, and its most likely prevalence.

    Posteriors at any working prevalence give a consistent estimate. Those that weigh each class by
    its part in the variance give the most precise one, so a first estimate is used to find them.
    """
    n_classes = new.n_classes
    working = np.full(n_classes, 1 / n_classes)
    estimate = working
    for _ in range(_ROUNDS):
        misfit = _misfit_at(working, table, new, cells)
        start = (misfit.observed + estimate) / 2  # near the answer, and off the simplex's edges
        estimate = minimise(misfit.deviance, start)
        variances = estimate / misfit.new_size + estimate**2 / table.sizes
        # Posteriors depend only on the ratios of these shares, so they need not sum to 1.
        working = variances / variances.sum() + _WORKING_FLOOR / n_classes
    return misfit, estimate
