"""Turn held-out scores into log density ratios: one pair's, or all classes' at once."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from companion._shared.arrays import Codes, Floats, Mask
from companion.estimator._inputs import are_shares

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
_FURTHEST = 100  # typical distances; beyond them the straight term is level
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
    middle = [below.searchsorted(below[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middle]].mean())


def _doubt(class_sizes: Floats) -> Floats:
    """How much of a row's target goes to the other classes, as in Platt's scaling."""
    return _DOUBT / (class_sizes + 2 * _DOUBT)


def _centre_and_scale(values: Floats, second: Mask, weights: Floats) -> tuple[float, float]:
    """The point midway between the classes' medians, and a typical distance from it."""
    sides = (~second, second)
    centre = sum(median(values[rows], weights[rows]) for rows in sides) / 2
    distances = np.abs(values - centre)
    by_median = sum(median(distances[rows], weights[rows]) for rows in sides) / 2
    by_mean = sum(np.average(distances[rows], weights=weights[rows]) for rows in sides) / 2
    for scale in (by_median, by_mean):  # the median is 0 if most scores are tied
        if scale > _NO_SPREAD * abs(centre):
            return centre, float(scale)
    return centre, np.inf


def _log_odds_of_second(second: Mask, weights: Floats) -> float:
    return np.log(weights[second].sum() / weights[~second].sum())


def _logistic_fit(basis: Floats, second: Mask, counts: Floats) -> Floats:
    """The penalised coefficients of a log density ratio on the terms of `Calibration`."""
    class_sizes = np.where(second, counts[second].sum(), counts[~second].sum())
    doubt = _doubt(class_sizes)
    targets = np.where(second, 1 - doubt, doubt)
    # Halfway between the training balance and an even one, as the test balance is unknown.
    balancing = class_sizes**-0.5
    weights = counts * balancing / np.average(balancing, weights=counts)
    offset = _log_odds_of_second(second, weights)
    asymmetry = np.array([0, -1, 1, 0])
    straight = np.array([0, 0, 0, 1])
    penalty = _ASYMMETRY_PENALTY * np.outer(asymmetry, asymmetry)
    penalty += _LINEAR_PENALTY * np.outer(straight, straight)

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = basis @ coefficients + offset
        log_loss = weights @ (np.logaddexp(0, log_odds) - targets * log_odds)
        gradient = (weights * (expit(log_odds) - targets)) @ basis
        pull = penalty @ coefficients
        return log_loss + coefficients @ pull / 2, gradient + pull

    limits = [_FREE, _NOT_NEGATIVE, _NOT_NEGATIVE, _NOT_NEGATIVE]
    return minimize(loss_and_gradient, [0, 1, 1, 0], jac=True, method="L-BFGS-B", bounds=limits).x


class Calibration:
    """A map from a score to log(P_second / P_first) that never falls.

    It is a logistic regression on the score and its arcsinh. The second term lets the evidence
    level off where an outlying row would make the model far too sure. It has a slope of its
    own on each side of the centre, since a model is often more overconfident of one class than of
    the other. Scores that all lie in [0, 1] are read as probabilities, and turned into log odds.

    Parameters
    ----------
    scores, second, counts : arrays of shape (n,)
        Held-out scores, whether each row is of the second class, and the rows' weights.

    Attributes
    ----------
    floors : list of two floats, or None
        For probabilities, what is added to p and to 1 - p before their logarithms are taken.
    centre, scale : float
        They standardise the log odds.
    two_sided : bool
        False in a map that was saved by release 0.2 or earlier, where the sides share one slope.
    coefficients : array of shape (4,)
        Of the intercept, the arcsinh below the centre and above it, and the straight term.
    information : nested list of shape (4, 4)
        Their Fisher information, without the penalty.
    """

    two_sided = False

    def __init__(self, scores: Floats, second: Mask, counts: Floats) -> None:
        self.two_sided = True
        self.floors = [floor(scores), floor(1 - scores)] if are_shares(scores) else None
        self.centre, self.scale = _centre_and_scale(self._log_odds(scores), second, counts)
        basis = self._basis(scores)
        self.coefficients = _logistic_fit(basis, second, counts)
        p = expit(basis @ self.coefficients + _log_odds_of_second(second, counts))
        self.information = (basis.T * counts * p * (1 - p) @ basis).tolist()

    def _log_odds(self, scores: Floats) -> Floats:
        if self.floors is None:
            return np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE)
        p = np.clip(scores, 0, 1)
        return np.log(p + self.floors[0]) - np.log(1 - p + self.floors[1])

    def _basis(self, scores: Floats) -> Floats:
        x = (self._log_odds(scores) - self.centre) / self.scale
        bent = _BEND * np.arcsinh(x / _BEND)
        straight = x.clip(-_FURTHEST, _FURTHEST)
        sides = [bent.clip(max=0), bent.clip(min=0)] if self.two_sided else [bent]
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
        return (basis @ covariance * basis).sum(axis=1)


class JointCalibration:
    """A map from logits ``(n, K)`` to log densities: matrix scaling, held close to a temperature.

    Each logit is measured from the boundary between the row's two best classes. The classes share
    a slope for it and one for its arcsinh, as in `Calibration`. A penalised matrix adds the rest.

    Parameters
    ----------
    logits : array of shape (n, K)
        Of rows that the model was not trained on.
    classes, counts : arrays of shape (n,)
        Those rows' classes and weights.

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
    """

    def __init__(self, logits: Floats, classes: Codes, counts: Floats) -> None:
        margins = np.ptp(_best_two(logits), axis=1) / 2
        self.scale = median(margins, counts) or float(margins.max()) or 1.0  # the first above 0
        terms = self._terms(logits)
        self.mean = np.average(terms[0], axis=0, weights=counts)
        self.log_sizes = np.log(np.bincount(classes, counts))
        self.coefficients = self._fit(terms, classes, counts)

    def _terms(self, logits: Floats) -> Floats:
        """The bent and the straight logits, ``(2, n, K)``."""
        x = (logits - _best_two(logits).mean(axis=1, keepdims=True)) / self.scale
        bent = np.arcsinh(x / _BEND) / np.arcsinh(1 / _BEND)
        return np.stack([bent, x.clip(-_FURTHEST, _FURTHEST)])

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
