"""The peers of the comparison in peers.py, and their results on one split."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold

from companion._shared.arrays import Codes, Floats
from helpers.peers_data import SHIFTS, Split, TestSample
from helpers.peers_models import Arrays, Remembered

SCIKIT_LEARN = ("sigmoid", "isotonic", "temperature")
CALIBRATORS = (*SCIKIT_LEARN, "BCTS", "SMS", "SMS by fold")
QUAPY = ("EMQ", "calibrated EMQ", "PACC", "KDEy")
QUANTIFIERS = (*QUAPY, *(f"{calibrator} + EM" for calibrator in CALIBRATORS))
#: What the peers make of five folds. Ours gets the same ones.
FOLDS = StratifiedKFold(5)
FLOOR = 1e-6  # on every method's probabilities, since isotonic calibration returns zeros
_FINEST = 1e-16  # probability whose logarithm is taken, as a float resolves no less next to 1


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


def _bcts(held_out: Floats, y: Codes) -> Callable[[Floats], Floats]:
    """Bias-corrected temperature scaling: one slope, and an intercept for each class."""

    def logs(probabilities: Floats) -> Floats:
        return np.log(np.maximum(probabilities, _FINEST))

    def loss(parameters: Floats) -> float:
        logits = parameters[0] * logs(held_out) + parameters[1:]
        return -log_softmax(logits, axis=1)[np.arange(len(y)), y].mean()

    start = np.append(1.0, np.zeros(held_out.shape[1]))
    slope, *intercepts = minimize(loss, start, method="L-BFGS-B").x
    return lambda probabilities: softmax(slope * logs(probabilities) + intercepts, axis=1)


def calibrated(base: Remembered, data: Split) -> Arrays:
    """Each calibrator's probabilities on the pool, averaged over the models of five folds.

    probmetrics' structured matrix scaling has no cross-validation of its own, so it gets two tries:
    one map fitted to all held-out rows, and one for each fold, as in CalibratedClassifierCV.
    """
    held_out = np.empty((len(data.y), data.y.max() + 1))
    on_pool = []
    by_fold = []
    for train, test in FOLDS.split(data.X, data.y):
        model = clone(base).fit(data.X[train], data.y[train])
        held_out[test] = model.predict_proba(data.X[test])
        on_pool.append(model.predict_proba(data.pool))
        calibrator = _sms().fit(held_out[test], data.y[test])
        by_fold.append(calibrator.predict_proba(on_pool[-1]))
    found = {"SMS by fold": np.mean(by_fold, axis=0)}
    pooled = {"SMS": _sms().fit(held_out, data.y).predict_proba, "BCTS": _bcts(held_out, data.y)}
    for name, calibrate in pooled.items():
        found[name] = np.mean([calibrate(outputs) for outputs in on_pool], axis=0)
    for method in SCIKIT_LEARN:
        model = CalibratedClassifierCV(clone(base), method=method, cv=FOLDS).fit(data.X, data.y)
        found[method] = model.predict_proba(data.pool)
    return found


def _errors(aggregate: Callable[[Floats], Floats], on_pool: Floats, data: Split) -> Floats:
    """For each shift, the error of the estimates that `aggregate` makes of a sample's outputs."""
    errors = []
    for samples in data.samples.values():
        estimates = [aggregate(on_pool[sample.rows]) for sample in samples]
        errors.append(prevalence_error(estimates, samples))
    return np.array(errors)


def run_peers(base: Remembered, data: Split) -> Arrays:
    """Each peer's log loss or prevalence error, in the order of `SHIFTS`."""
    from quapy.method.aggregative import EMQ, PACC, KDEyML

    def em(probabilities: Floats) -> Floats:
        estimate, _ = EMQ.EM(data.training_prevalence, np.maximum(probabilities, FLOOR))
        return estimate

    results = {}
    for name, on_pool in calibrated(base, data).items():
        results[name] = np.array([shifted_log_loss(on_pool, data, shift) for shift in SHIFTS])
        results[f"{name} + EM"] = _errors(em, on_pool, data)
    # Where a model's exact zeros defeat QuaPy's calibration, it falls back on the raw outputs.
    calibrated_emq = partial(EMQ.EMQ_BCTS, on_calib_error="backup")
    for name, make in zip(QUAPY, (EMQ, calibrated_emq, PACC, KDEyML), strict=True):
        model = make(clone(base)).fit(data.X, data.y)
        results[name] = _errors(model.aggregate, model.classify(data.pool), data)
    return results
