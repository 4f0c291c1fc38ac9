"""Turn held-out scores into log density ratios: one pair's, or all classes' at once."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from companion._shared.arrays import Codes, Floats, Mask
from companion.estimator._logistic import Regression

# These were chosen on the development data sets of benchmarks/peers.py. None of them matters in
# a large sample whose score is linear in the log ratio.
_DOUBT = 0.08  # of a row, moved to the other class, so that a perfect split has a finite slope
_BEND = 0.7  # where the arcsinh bends, in typical distances from the boundary
_LINEAR_PENALTY = 0.3  # on the straight term, so that the bent one is preferred
_ASYMMETRY_PENALTY = 0.25  # on the difference between the slopes on the boundary's two sides
_INTERCEPT_PENALTY = 1.0  # on each class's own intercept
_MATRIX_PENALTY = 3.0  # on each entry of the matrix
_COARSEST_VOTE = 0.02  # the highest floor, for a model that gives nothing but 0 and 1

# A float tells probabilities apart down to 1e-308, but only to within this of 1. Reading the two
# ends to different depths would put the centre of an overconfident model far from its boundary.
_FINEST_PROBABILITY = 1e-16
_LARGEST_SCORE = 1e100  # stands for infinity
_FURTHEST = 100  # typical distances, out to which the straight term always rises
_WILD = 1e9  # typical distances, beyond which it never does: such a score stands for infinity
_NO_SPREAD = 1e-9  # of the scores' size: what rounding leaves of the spread of equal scores
_RIDGE = 1e-6  # keeps the information of a constant score invertible

_FREE = (None, None)
_NOT_NEGATIVE = (0, None)


def floor(probabilities: Floats) -> float:
    """A unanimous vote says only that the probability is below the least that was seen."""
    least = probabilities[probabilities > 0].min(initial=_COARSEST_VOTE)
    return float(max(least, _FINEST_PROBABILITY))


def median(values: Floats, weights: Floats) -> float:
    """The median, as if each value were repeated as often as its weight says."""
    order = values.argsort(kind="stable")
    below = weights[order].cumsum()
    low = order[below.searchsorted(below[-1] / 2, "left")]
    high = order[below.searchsorted(below[-1] / 2, "right")]
    return float(values[low] + values[high]) / 2


def _doubt(class_sizes: Floats) -> Floats:
    """How much of a row's target goes to the other classes, as in Platt's scaling."""
    return _DOUBT / (class_sizes + 2 * _DOUBT)


def _centre_and_scale(values: Floats, second: Mask, weights: Floats) -> tuple[float, float]:
    """The point midway between the classes' medians, and a typical distance from it."""
    sides = (~second, second)
    centre = sum(median(values[rows], weights[rows]) for rows in sides) / 2
    distances = np.abs(values - centre)
    by_median = sum(median(distances[rows], weights[rows]) for rows in sides) / 2
    by_mean = sum(distances[rows] @ weights[rows] / weights[rows].sum() for rows in sides) / 2
    for scale in (by_median, by_mean):  # the median is 0 if most scores are tied
        if scale > _NO_SPREAD * abs(centre):
            return centre, float(scale)
    return centre, np.inf


def _log_odds_of_second(second: Mask, weights: Floats) -> float:
    return np.log(weights[second].sum() / weights[~second].sum())


def _reach(distances: Floats) -> float:
    """How far the straight term rises: past all the scores that were seen, but for wild ones.

    Where most rows nearly tie, as at a detection limit, the typical distance is tiny, and all that
    the score knows lies thousands of them away. The reach is rounded up, so that a stored map does
    not give away one row's score.
    """
    furthest = distances[distances < _WILD].max(initial=_FURTHEST)
    return float(_FURTHEST * 2 ** np.ceil(np.log2(furthest / _FURTHEST)))


def _logistic_fit(basis: Floats, second: Mask, counts: Floats) -> Floats:
    """The penalised coefficients of a log density ratio on the terms of `Calibration`."""
    class_sizes = np.where(second, counts[second].sum(), counts[~second].sum())
    doubt = _doubt(class_sizes)
    targets = np.where(second, 1 - doubt, doubt)
    # Halfway between the training balance and an even one, as the test balance is unknown.
    balancing = class_sizes**-0.5
    weights = counts * balancing * counts.sum() / (counts @ balancing)
    asymmetry = np.array([0, -1, 1, 0])
    straight = np.array([0, 0, 0, 1])
    penalty = _ASYMMETRY_PENALTY * np.outer(asymmetry, asymmetry)
    penalty += _LINEAR_PENALTY * np.outer(straight, straight)
    regression = Regression(basis, targets, weights, penalty, _log_odds_of_second(second, weights))
    return regression.solve(lowest=np.array([-np.inf, 0, 0, 0]))


def _log_odds(scores: Floats, floors: list[float] | None) -> Floats:
    if floors is None:
        return np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE)
    p = np.clip(scores, 0, 1)
    return np.log(p + floors[0]) - np.log(1 - p + floors[1])


@dataclass
class Calibration:
    """A monotone map from a score to log(P_second / P_first).

    It is a logistic regression on the score and its arcsinh. The second term lets the evidence
    level off where an outlying row would make the model far too sure. It has a slope of its
    own on each side of the centre, since a model is often more overconfident of one class than of
    the other.

    Attributes
    ----------
    floors : list of two floats, or None
        For probabilities, what is added to p and to 1 - p before their logarithms are taken.
    centre, scale : float
        They standardise the log odds.
    coefficients : array of shape (4,)
        Of the intercept, the arcsinh below the centre and above it, and the straight term.
    information : nested list of shape (4, 4)
        Their Fisher information, without the penalty.
    two_sided : bool
        False in a stored map whose sides share one slope, and which has three coefficients.
    reach : float
        The standardised distance beyond which the straight term is level.
    """

    floors: list[float] | None
    centre: float
    scale: float
    coefficients: Floats = field(default_factory=lambda: np.empty(0))
    information: list[list[float]] = field(default_factory=list)
    two_sided: bool = False
    reach: float = _FURTHEST

    @classmethod
    def fit(cls, scores: Floats, second: Mask, counts: Floats, probabilities: bool) -> Self:
        """The map that never falls, and best predicts the classes of held-out scores.

        Parameters
        ----------
        scores, second, counts : arrays of shape (n,)
            The scores, whether each row is of the second class, and the rows' weights.
        probabilities : bool
            Whether the scores are probabilities, which are first turned into log odds.
        """
        floors = [floor(scores), floor(1 - scores)] if probabilities else None
        log_odds = _log_odds(scores, floors)
        centre, scale = _centre_and_scale(log_odds, second, counts)
        reach = _reach(np.abs(log_odds - centre) / scale)
        fitted = cls(floors, centre, scale, two_sided=True, reach=reach)
        basis = fitted._basis(scores)
        fitted.coefficients = _logistic_fit(basis, second, counts)
        p = expit(basis @ fitted.coefficients + _log_odds_of_second(second, counts))
        fitted.information = (basis.T * counts * p * (1 - p) @ basis).tolist()
        return fitted

    def inverted(self) -> Self:
        """The map from the same scores to log(P_first / P_second)."""
        return replace(self, coefficients=-self.coefficients)

    def _basis(self, scores: Floats) -> Floats:
        x = (_log_odds(scores, self.floors) - self.centre) / self.scale
        bent = _BEND * np.arcsinh(x / _BEND)
        straight = x.clip(-self.reach, self.reach)
        sides = [np.minimum(bent, 0), np.maximum(bent, 0)] if self.two_sided else [bent]
        return np.stack([np.ones_like(x), *sides, straight], axis=-1)

    def __call__(self, scores: Floats) -> Floats:
        """The log ratios of scores of any shape."""
        return self._basis(scores) @ self.coefficients

    def variance(self, scores: Floats) -> Floats:
        """The log ratios' variance by the delta method, were the map fitted with no penalty.

        The penalty would hide that uncertainty from a resample.
        """
        basis = self._basis(scores)
        covariance = np.linalg.inv(self.information + _RIDGE * np.eye(len(self.coefficients)))
        return (basis @ covariance * basis).sum(axis=1).clip(min=0)


@dataclass
class JointCalibration:
    """A map from logits ``(n, K)`` to log densities: matrix scaling, held close to a temperature.

    Each logit is measured from the boundary between the row's two best classes. The classes share
    a slope for it and one for its arcsinh, as in `Calibration`. A penalised matrix adds the rest.

    Attributes
    ----------
    scale : float
        A typical distance from that boundary.
    mean : array of shape (K,)
        The mean of the bent logits, about which the matrix acts.
    log_sizes : array of shape (K,)
        The logarithms of the classes' total weights, which turn posteriors into densities.
    coefficients : array of shape (2 + K + K * K,)
        The two shared slopes, the intercepts, and the matrix line by line.
    reach : float
        As in `Calibration`.
    """

    scale: float
    log_sizes: Floats
    mean: Floats = field(default_factory=lambda: np.empty(0))
    coefficients: Floats = field(default_factory=lambda: np.empty(0))
    reach: float = _FURTHEST

    @classmethod
    def fit(cls, logits: Floats, classes: Codes, counts: Floats) -> Self:
        """Fit to the logits, classes and weights of rows that the model was not trained on."""
        margins = np.ptp(_best_two(logits), axis=1) / 2
        scale = median(margins, counts) or float(margins.max()) or 1.0  # the first above 0
        fitted = cls(scale, log_sizes=np.log(np.bincount(classes, counts)))
        fitted.reach = _reach(np.abs(_from_boundary(logits)) / scale)
        terms = fitted._terms(logits)
        fitted.mean = np.average(terms[0], axis=0, weights=counts)
        fitted.coefficients = fitted._fit(terms, classes, counts)
        return fitted

    def _terms(self, logits: Floats) -> Floats:
        """The bent and the straight logits, ``(2, n, K)``."""
        x = _from_boundary(logits) / self.scale
        bent = np.arcsinh(x / _BEND) / np.arcsinh(1 / _BEND)
        return np.stack([bent, x.clip(-self.reach, self.reach)])

    def _apply(self, coefficients: Floats, terms: Floats) -> Floats:
        n_classes = len(self.mean)
        slopes, intercepts, entries = np.split(coefficients, [2, 2 + n_classes])
        matrix = entries.reshape(n_classes, n_classes)
        return np.tensordot(slopes, terms, 1) + intercepts + (terms[0] - self.mean) @ matrix

    def _fit(self, terms: Floats, classes: Codes, counts: Floats) -> Floats:
        """The coefficients of least penalised log loss."""
        n_classes = len(self.mean)
        doubt = _doubt(np.exp(self.log_sizes))[classes, None]
        is_own_class = classes[:, None] == np.arange(n_classes)
        targets = np.where(is_own_class, 1 - doubt, doubt / (n_classes - 1))
        penalty = np.repeat(
            [0, _LINEAR_PENALTY, _INTERCEPT_PENALTY, _MATRIX_PENALTY],
            [1, 1, n_classes, n_classes**2],
        )

        def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
            logs = log_softmax(self._apply(coefficients, terms), axis=1)
            log_loss = -counts @ (targets * logs).sum(axis=1)
            errors = counts[:, None] * (np.exp(logs) - targets)
            by_slopes = np.tensordot(terms, errors)
            by_matrix = (terms[0] - self.mean).T @ errors
            gradient = np.concatenate([by_slopes, errors.sum(axis=0), by_matrix.ravel()])
            return log_loss + penalty @ coefficients**2 / 2, gradient + penalty * coefficients

        start = np.zeros(len(penalty))
        start[0] = 1
        limits = [_NOT_NEGATIVE] * 2 + [_FREE] * (len(penalty) - 2)
        return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=limits).x

    def __call__(self, logits: Floats) -> Floats:
        """Log densities ``(n, K)``, up to a constant in each row."""
        return self._apply(self.coefficients, self._terms(logits)) - self.log_sizes


def _best_two(logits: Floats) -> Floats:
    return np.sort(logits)[:, -2:]


def _from_boundary(logits: Floats) -> Floats:
    return logits - _best_two(logits).mean(axis=1, keepdims=True)
