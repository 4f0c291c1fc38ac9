"""Confidence intervals for the shares, by inverting a test of the misfit.

A share is in the interval if some prevalence with that share has a misfit within the 95% point of
chi-squared(1) of the least. So an interval's ends are the extremes of one region of the simplex.
It should miss once in twenty times; benchmarks/peers.py and surveys.py count how often it does.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import minimize
from scipy.stats import chi2

from companion._shared.arrays import Floats
from companion.prevalence._moments import Misfit, minimise

CONFIDENCE = 0.95
_LEAST_CURVATURE = 16  # no axis is longer than a quarter of the simplex, however flat the misfit
_ON_EDGE = 1e-9  # a smaller share is the solver's rounding of 0


class Region:
    """The prevalences that the data does not reject, around an `estimate` that is one of them.

    The solver works in coordinates u, with chi = centre + axes @ u. There the region is near a ball
    of radius 2, however many rows there are.
    """

    def __init__(self, misfit: Misfit, estimate: Floats) -> None:
        self.misfit = misfit
        self.centre = estimate
        best = minimise(misfit, estimate)
        self.level = misfit(best)[0] + chi2.ppf(CONFIDENCE, 1)
        # Where classes overlap the region need not be convex, and may take in a far vertex.
        vertices = [chi for chi in np.eye(misfit.n_classes) if misfit(chi)[0] <= self.level]
        self.members = [estimate, best, *vertices]

        plane = null_space(np.ones((1, misfit.n_classes)))
        slopes = misfit.means.T @ plane
        curvature = slopes.T @ np.linalg.solve(misfit.covariance(estimate), slopes)
        values, vectors = np.linalg.eigh(curvature)
        self.axes = plane @ vectors / np.sqrt(values + _LEAST_CURVATURE)

    def _shares(self, u: Floats) -> Floats:
        return self.centre + self.axes @ u

    def _prevalence(self, u: Floats) -> Floats:
        chi = self._shares(u)
        chi[chi < _ON_EDGE] = 0
        return chi / chi.sum()

    def _room(self, u: tuple[float, ...]) -> tuple[float, Floats]:
        """How far inside the region a point lies, and the gradient of that.

        It is measured by the root of the misfit, which grows about linearly and so keeps the
        solver's steps sound. Adding 1 under the root keeps its slope finite at a perfect fit.
        """
        value, gradient = self.misfit(self._prevalence(np.array(u)))
        root = np.sqrt(value + 1)
        return np.sqrt(self.level + 1) - root, -gradient @ self.axes / (2 * root)

    def furthest(self, direction: Floats) -> Floats:
        """The point of the region that lies furthest in a direction."""
        if np.ptp(direction) == 0:
            return self.centre
        heading = direction @ self.axes
        heading /= np.linalg.norm(heading)

        room = lru_cache(1)(self._room)  # the solver asks for the value and the gradient in turn
        in_simplex = {"type": "ineq", "fun": self._shares, "jac": lambda u: self.axes}
        in_region = {
            "type": "ineq",
            "fun": lambda u: room(tuple(u))[0],
            "jac": lambda u: room(tuple(u))[1],
        }
        for start in (heading, np.zeros_like(heading), -heading):
            found = minimize(
                lambda u: (-heading @ u, -heading),
                start,
                jac=True,
                method="SLSQP",
                constraints=[in_simplex, in_region],
                options={"maxiter": 200, "ftol": 1e-5},
            )
            if found.success:
                candidates = [self._prevalence(found.x), *self.members]
                return max(candidates, key=lambda chi: direction @ chi)
        # An end that cannot be found is left open: too wide an interval misleads no one.
        return np.eye(len(direction))[direction.argmax()]

    def intervals(self) -> Floats:
        """The least and greatest share of each class, ``(K, 2)``."""
        ends = []
        for k, towards in enumerate(np.eye(self.misfit.n_classes)):
            ends.append([self.furthest(-towards)[k], self.furthest(towards)[k]])
        return np.array(ends)
