r"""How well a prevalence explains the mean posterior of the new rows.

Let :math:`g(r)` be the vector of posteriors at some fixed prevalence, and :math:`M_k` its mean
over class :math:`k`. In a mixture with shares :math:`\chi` the mean of :math:`g` is
:math:`\sum_k \chi_k M_k`, whether or not :math:`g` is calibrated. With :math:`m` new rows, and
:math:`n_k` held-out rows of class :math:`k`, the observed difference :math:`d` has covariance

.. math::

    \Sigma(\chi) = \operatorname{Cov}_\chi(g) / m + \sum_k \chi_k^2 \operatorname{Cov}_k(g) / n_k,

and the misfit :math:`d^\top \Sigma^{-1} d` is close to chi-squared at the true prevalence.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import chi2

from companion.grid import Floats

# No error among a few held-out rows doesn't prove that there are none, so each class's covariance
# counts this many extra rows, given with certainty to a class at random.
_DOUBTFUL_ROWS = 2.0
# The weight of the barrier sum(log chi). Against an edge of the simplex it puts the estimate
# 0.7 standard errors inside, near the median of a normal law that is cut off there.
_BARRIER = 0.5


class Misfit:
    """The misfit as a function of the prevalence.

    `posteriors` holds each class's held-out rows and `sizes` their effective numbers. `observed`
    is the mean posterior of `new_size` new rows.
    """

    def __init__(
        self, posteriors: Sequence[Floats], sizes: Floats, observed: Floats, new_size: float
    ) -> None:
        self.observed, self.new_size, self.n_classes = observed, new_size, len(observed)
        self.means = np.array([rows.mean(axis=0) for rows in posteriors])
        self.squares = np.array([rows.T @ rows / len(rows) for rows in posteriors])
        scatter = self.squares - self.means[:, :, None] * self.means[:, None, :]
        corners = np.eye(self.n_classes) - self.means[:, None, :]
        doubt = corners.transpose(0, 2, 1) @ corners / self.n_classes
        n = sizes[:, None, None]
        #: The covariance of each class's mean.
        self.errors = (n * scatter + _DOUBTFUL_ROWS * doubt) / (n * np.maximum(n - 1, 1))

    def _solve(self, covariance: Floats, difference: Floats) -> Floats:
        # Posteriors sum to 1, so a covariance is singular along (1, ..., 1), where no difference
        # has a component. Adding a constant fills that direction and changes nothing else.
        filled = covariance + np.trace(covariance) / self.n_classes**2
        return np.linalg.solve(filled, difference)

    def __call__(self, chi: Floats) -> tuple[float, Floats]:
        """The misfit and its gradient."""
        mean = chi @ self.means
        sampling = np.tensordot(chi, self.squares, 1) * chi.sum() - np.outer(mean, mean)
        covariance = sampling / self.new_size + np.tensordot(chi**2, self.errors, 1)
        difference = self.observed * chi.sum() - mean
        z = self._solve(covariance, difference)
        along, second = self.means @ z, self.squares @ z @ z
        growth = (second * chi.sum() + chi @ second - 2 * (mean @ z) * along) / self.new_size
        growth += 2 * chi * (self.errors @ z @ z)
        return float(difference @ z), 2 * (self.observed @ z - along) - growth

    def separation(self, j: int, k: int) -> float:
        """How many standard errors apart two classes are in the difference of their posteriors."""
        contrast = np.zeros(self.n_classes)
        contrast[[j, k]] = -1, 1
        error = contrast @ (self.errors[j] + self.errors[k]) @ contrast
        return float((self.means[k] - self.means[j]) @ contrast / np.sqrt(error))

    def estimate(self, start: Floats, barrier: float | None = None) -> Floats:
        """The prevalence that minimises half the misfit less ``barrier * sum(log chi)``."""
        weight = _BARRIER if barrier is None else barrier

        def objective(logits: Floats) -> tuple[float, Floats]:
            chi = softmax(logits)
            value, gradient = self(chi)
            slope = chi * (gradient - chi @ gradient) / 2 - weight * (1 - len(chi) * chi)
            return value / 2 - weight * log_softmax(logits).sum(), slope

        return softmax(minimize(objective, np.log(start), jac=True, method="BFGS").x)


class Region:
    """The prevalences whose misfit is within the 95% point of chi-squared(1) of the least."""

    def __init__(self, misfit: Misfit, estimate: Floats) -> None:
        self.misfit = misfit
        self.best = misfit.estimate(estimate, barrier=1e-4)
        self.level = misfit(self.best)[0] + chi2.ppf(0.95, 1)
        # Where classes overlap the region need not be convex, and may take in a far corner.
        corners = [c for c in np.eye(misfit.n_classes) if misfit(c)[0] <= self.level]
        self.known = [estimate, self.best, *corners]

    def furthest(self, direction: Floats) -> Floats:
        """The point of the region that lies furthest in a direction."""

        # The root of the misfit grows about linearly, which keeps the solver's steps sound.
        def room(chi: Floats) -> float:
            return np.sqrt(self.level + 1) - np.sqrt(self.misfit(chi)[0] + 1)

        def room_gradient(chi: Floats) -> Floats:
            value, gradient = self.misfit(chi)
            return -gradient / (2 * np.sqrt(value + 1))

        found = minimize(
            lambda chi: (-direction @ chi, -direction),
            self.known[0],
            jac=True,
            method="SLSQP",
            bounds=[(1e-12, 1)] * len(direction),
            constraints=[
                {"type": "eq", "fun": lambda chi: chi.sum() - 1, "jac": np.ones_like},
                {"type": "ineq", "fun": room, "jac": room_gradient},
            ],
            options={"maxiter": 300, "ftol": 1e-6},
        ).x
        found[found < 1e-9] = 0
        return max([found / found.sum(), *self.known], key=lambda chi: direction @ chi)

    def intervals(self) -> Floats:
        """The least and greatest share of each class, ``(K, 2)``."""
        axes = np.eye(self.misfit.n_classes)
        points = np.array([self.furthest(sign * axis) for axis in axes for sign in (-1, 1)])
        return np.column_stack([points.min(axis=0), points.max(axis=0)])
