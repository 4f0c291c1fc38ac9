"""The peers of the comparison in peers.py, and their results on one split."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold

from companion._shared.arrays import Floats
from helpers.peers_data import SHIFTS, Split, TestSample
from helpers.peers_models import Arrays, Remembered

SCIKIT_LEARN = ("sigmoid", "isotonic", "temperature")
CALIBRATORS = (*SCIKIT_LEARN, "SMS", "SMS by fold")
QUANTIFIERS = ("EMQ", "PACC", "KDEy")
FLOOR = 1e-6  # on every method's probabilities, since isotonic calibration returns zeros


def shifted_log_loss(probabilities: Floats, data: Split, shift: str) -> float:
    """Mean log loss over the test samples, after Bayes' correction to each true prevalence.

    `probabilities` are those of the pool, at the training prevalence.
    """
    losses = []
    for prevalence, rows in data.samples[shift]:
        joint = np.maximum(probabilities[rows], FLOOR) * prevalence / data.training_prevalence
        of_true_class = joint[np.arange(len(rows)), data.pool_y[rows]] / joint.sum(axis=1)
        losses.append(-np.log(np.maximum(of_true_class, FLOOR)).mean())
    return float(np.mean(losses))


def prevalence_error(estimates: Sequence[Floats], samples: Sequence[TestSample]) -> float:
    """The absolute error of a share, averaged over classes and test samples."""
    truth = [sample.prevalence for sample in samples]
    return float(np.abs(np.subtract(estimates, truth)).mean())


def _sms() -> BaseEstimator:
    """An unfitted calibrator. The peers are slow to import, and not needed once cached."""
    import torch

    if not hasattr(torch.jit, "script"):  # probmetrics' optimiser still asks for TorchScript
        torch.jit.script = lambda function: function  # type: ignore[assignment]
    from probmetrics.calibrators import SMSCalibrator

    return SMSCalibrator()


def matrix_scaling(base: Remembered, data: Split) -> Arrays:
    """probmetrics' structured matrix scaling, averaged over the models of five folds.

    It has no cross-validation of its own, so it gets two tries: one map fitted to all held-out
    rows, and one for each fold, as in CalibratedClassifierCV.
    """
    held_out = np.empty((len(data.y), data.y.max() + 1))
    on_pool = []
    by_fold = []
    for train, test in StratifiedKFold(5).split(data.X, data.y):
        model = clone(base).fit(data.X[train], data.y[train])
        held_out[test] = model.predict_proba(data.X[test])
        on_pool.append(model.predict_proba(data.pool))
        calibrator = _sms().fit(held_out[test], data.y[test])
        by_fold.append(calibrator.predict_proba(on_pool[-1]))
    pooled = _sms().fit(held_out, data.y)
    return {
        "SMS": np.mean([pooled.predict_proba(outputs) for outputs in on_pool], axis=0),
        "SMS by fold": np.mean(by_fold, axis=0),
    }


def calibrator_losses(base: Remembered, data: Split) -> Arrays:
    """Each calibrator's log loss, for each shift."""
    calibrated = matrix_scaling(base, data)
    for method in SCIKIT_LEARN:
        model = CalibratedClassifierCV(clone(base), method=method).fit(data.X, data.y)
        calibrated[method] = model.predict_proba(data.pool)
    return {
        name: np.array([shifted_log_loss(probabilities, data, shift) for shift in SHIFTS])
        for name, probabilities in calibrated.items()
    }


def quantifier_errors(base: Remembered, data: Split) -> Arrays:
    """Each quantifier's prevalence error, for each shift."""
    from quapy.method.aggregative import EMQ, PACC, KDEyML

    results = {}
    for name, quantifier in zip(QUANTIFIERS, (EMQ, PACC, KDEyML), strict=True):
        model = quantifier(clone(base)).fit(data.X, data.y)
        scores = model.classify(data.pool)
        errors = []
        for samples in data.samples.values():
            estimates = [model.aggregate(scores[sample.rows]) for sample in samples]
            errors.append(prevalence_error(estimates, samples))
        results[name] = np.array(errors)
    return results


def run_peers(base: Remembered, data: Split) -> Arrays:
    """Each peer's log loss or prevalence error, in the order of `SHIFTS`."""
    return calibrator_losses(base, data) | quantifier_errors(base, data)
