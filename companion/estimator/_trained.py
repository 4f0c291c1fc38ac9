"""The routes for one trained model, which has a score for each class.

Its ratios agree by construction. So the classes are recalibrated together: a map for each pair
would make contradictions of its own.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import logit

from companion._shared.arrays import Floats
from companion.estimator import _inputs
from companion.estimator._calibration import JointCalibration, floor
from companion.estimator._folds import Folds
from companion.estimator._routes import HeldOut, Route
from companion.estimator._rows import Labelled, Rows
from companion.grid import count_classes, pairwise_log_ratios

_ROUNDING = 5e-3  # of a typical score: what saving it with two decimals would leave in most rows
_WORST_ROUNDING = 10 * _ROUNDING  # and in any row
_EDGE = 1e-15  # keeps the log odds of 0 and 1 finite
_LAST_ACCURATE_LOG_ODDS = 12  # of a probability in float32, whose log odds end near 16


@dataclass(eq=False)
class ClassScores(Route):
    """X is ``(n, K)`` "logits" or "probabilities", or the input of a frozen model.

    Attributes
    ----------
    floor : float or None
        What is added to probabilities before their logarithm is taken.
    calibrations : list of JointCalibration
        One for each fold.
    """

    floor: float | None = None
    calibrations: list[JointCalibration] = field(default_factory=list)

    def _gives_logits(self) -> bool:
        if isinstance(self.estimator, str):
            return self.estimator == "logits"
        return hasattr(self.estimator, "decision_function")

    def _frozen_outputs(self, X: Rows) -> Floats:
        """A frozen model's logits or probabilities, in the order of the sorted labels."""
        model = self.estimator
        outputs = model.decision_function(X) if self._gives_logits() else model.predict_proba(X)
        outputs = np.reshape(outputs, (len(outputs), -1))
        if outputs.shape[1] == len(self.names):
            return outputs[:, np.argsort(model.classes_)]
        if outputs.shape[1] == 1 and model.classes_[0] != self.names[0]:
            return -outputs if self._gives_logits() else 1 - outputs
        return outputs

    def shared(self, X: Rows) -> Floats:
        """The logits, ``(n, K)``. The first rows that are read, those of `fit`, set the floor."""
        outputs = X if isinstance(self.estimator, str) else self._frozen_outputs(X)
        values = _inputs.class_columns(outputs, self.names, logits=self._gives_logits())
        if self._gives_logits():
            return values
        if self.floor is None:
            self.floor = floor(values)
        return np.log(values + self.floor)

    def blank(self, seed: int) -> Route:
        return ClassScores("logits", self.names, self.grid, seed)

    def fit(self, data: Labelled, folds: Folds, n_jobs: int | None) -> list[HeldOut]:
        logits = self.shared(data.X)
        if folds.has_reference:  # a resample's rows have been checked
            _inputs.check_rising(pairwise_log_ratios(logits), data.classes, self.names)
        self.calibrations = []
        held_out = np.empty_like(logits)
        for fold, train in enumerate(folds.training):
            classes = data.classes[train]
            calibration = JointCalibration.fit(logits[train], classes, data.weights[train])
            self.calibrations.append(calibration)
            rows = folds.reference & (folds.held_out_by == fold)
            held_out[rows] = calibration(logits[rows])
        log_ratios = pairwise_log_ratios(held_out[folds.reference])
        return [HeldOut(folds.reference, ratios) for ratios in log_ratios]

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        logits = self.shared(X)
        log_densities = [calibration(logits) for calibration in self.calibrations]
        return np.array([pairwise_log_ratios(logs) for logs in log_densities])


def _log_odds(scores: Floats, are_probabilities: bool) -> Floats:
    return logit(scores.clip(_EDGE, 1 - _EDGE)) if are_probabilities else scores


def _nearest_logits(log_odds: Floats) -> tuple[Floats, Floats]:
    """The logits ``(n, K)`` whose differences best fit `log_odds`, and the residuals of the fit."""
    n_classes = count_classes(log_odds.shape[1])
    differencing = pairwise_log_ratios(np.eye(n_classes))
    logits = log_odds @ differencing / n_classes
    return logits, log_odds - logits @ differencing.T


def are_differences(scores: Floats) -> bool:
    """Whether saved scores ``(n, pairs)`` of three or more classes agree, as a softmax's do."""
    if scores.shape[1] == 1:
        return False
    log_odds = _log_odds(scores, _inputs.are_shares(scores))
    _, residuals = _nearest_logits(log_odds)
    typical_residual = np.median(np.abs(residuals).max(axis=1))
    return bool(typical_residual < _ROUNDING * np.median(np.abs(log_odds)))


@dataclass(eq=False)
class Differences(ClassScores):
    """X is ``(n, pairs)``, scores that `are_differences`. A new row keeps any contradiction it has.

    Attributes
    ----------
    bounded : bool
        Whether the scores are probabilities.
    typical : float
        The median size of their log odds.
    slope : float
        The typical size of a recalibrated log ratio over that, which converts a residual.
    """

    bounded: bool = False
    typical: float = 1.0
    slope: float = 1.0

    def _log_odds(self, X: Rows) -> Floats:
        return _log_odds(_inputs.pair_columns(X, self.names), self.bounded)

    def shared(self, X: Rows) -> Floats:
        logits, _ = _nearest_logits(self._log_odds(X))
        return logits

    def fit(self, data: Labelled, folds: Folds, n_jobs: int | None) -> list[HeldOut]:
        self.bounded = _inputs.are_shares(_inputs.pair_columns(data.X, self.names))
        held_out = super().fit(data, folds, n_jobs)
        log_ratios = [ratios for _, ratios in held_out]
        self.typical = float(np.median(np.abs(self._log_odds(data.X))))
        self.slope = float(np.median(np.abs(log_ratios))) / self.typical
        return held_out

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        if self.bounded:
            _inputs.check_still_shares(_inputs.pair_columns(X, self.names))
        log_odds = self._log_odds(X)
        _, residuals = _nearest_logits(log_odds)
        only_rounding = np.abs(residuals).max(axis=1) < _WORST_ROUNDING * self.typical
        if self.bounded:
            only_rounding |= np.abs(log_odds).max(axis=1) > _LAST_ACCURATE_LOG_ODDS
        residuals[only_rounding] = 0
        return super().fold_ratios(X, n_jobs) + self.slope * residuals.T
