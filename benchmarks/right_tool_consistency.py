"""Remake the comparison of checks on a model, in the chapter "When is this the right tool?".

    python benchmarks/right_tool_consistency.py

The classes are Gaussian, and each pair is fitted by logistic regression. That model is well
specified if the classes share their covariance, and misspecified if they do not. Three checks try
to tell which. The run takes about one CPU minute.
"""

import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.special import softmax
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import companion
from companion import SwitchingClassifier
from companion._shared import environment
from companion._shared.arrays import Codes, Floats
from companion._shared.files import write_text

STORED = Path(companion.__file__).parent / "stored" / "right_tool" / "consistency.json"
FORMAT_VERSION = 1

CLASS_COUNTS = (2, 3, 4, 5)
SEEDS = 10
DIMENSIONS = 4
ROWS_PER_CLASS = 1000
#: New rows of all the classes together, for the checks that need to know their classes.
LABELLED_ROWS = (300, 3000)
UNLABELLED_ROWS = 1000  # for the consistency test
RESAMPLES = 20
SIMULATIONS = 199  # of labels under which the model is calibrated, for a p-value
BINS = 10
#: Along each of its own axes, a class's standard deviation is within this factor of 1. So with a
#: factor of 1 the covariances are equal, and the model is well specified.
STRETCHES = (1.0, 1.3, 2.0)


@dataclass(frozen=True)
class Gaussians:
    """Classes with the given means ``(K, d)`` and covariances ``(K, d, d)``."""

    means: Floats
    covariances: Floats

    def rows(self, classes: Codes, rng: np.random.Generator) -> Floats:
        """One row of each class that is listed."""
        noise = rng.normal(size=(len(classes), DIMENSIONS, 1))
        factors = np.linalg.cholesky(self.covariances)[classes]
        return self.means[classes] + (factors @ noise)[:, :, 0]

    def posterior(self, X: Floats) -> Floats:
        """The true posteriors at equal prevalences."""
        log_densities = [
            stats.multivariate_normal.logpdf(X, mean, covariance)
            for mean, covariance in zip(self.means, self.covariances, strict=True)
        ]
        return softmax(log_densities, axis=0).T


def random_classes(count: int, stretch: float, rng: np.random.Generator) -> Gaussians:
    """Classes with random means, and covariances that are stretched along random axes."""
    means = rng.normal(size=(count, DIMENSIONS))
    covariances = []
    for _ in range(count):
        axes = np.linalg.qr(rng.normal(size=(DIMENSIONS, DIMENSIONS))).Q
        deviations = stretch ** rng.uniform(-1, 1, DIMENSIONS)
        covariances.append(axes * deviations**2 @ axes.T)
    return Gaussians(means, np.array(covariances))


def binned_gap(stated: Floats, happened: Floats) -> float:
    """The expected calibration error: the mean gap between chance and outcome, over equal bins."""
    bins = np.minimum(stated * BINS, BINS - 1).astype(np.intp)
    return float(np.abs(np.bincount(bins, stated - happened)).sum() / len(stated))


def top_label_error(posterior: Floats, classes: Codes) -> float:
    """What the usual calibration plot shows: the confidence of the label against its accuracy."""
    return binned_gap(posterior.max(axis=1), posterior.argmax(axis=1) == classes)


def classwise_error(posterior: Floats, classes: Codes) -> float:
    """The mean over a calibration plot for each class."""
    gaps = [binned_gap(column, classes == k) for k, column in enumerate(posterior.T)]
    return float(np.mean(gaps))


def calibration_p_values(posterior: Floats, classes: Codes, rng: np.random.Generator) -> Floats:
    """Test each of the two calibration errors against classes drawn from the model itself.

    If the posteriors are true, each p-value is at most 0.05 with a chance of 5%.
    """

    def errors(outcomes: Codes) -> list[float]:
        return [top_label_error(posterior, outcomes), classwise_error(posterior, outcomes)]

    simulated = [errors(rng.multinomial(1, posterior).argmax(axis=1)) for _ in range(SIMULATIONS)]
    as_large = (np.array(simulated) >= errors(classes)).sum(axis=0)
    return (1 + as_large) / (1 + SIMULATIONS)


def better_model_p_value(posterior: Floats, rival: Floats, classes: Codes) -> float:
    """A one-sided paired t-test of whether the rival has the lower log loss on new rows.

    If it does not, the p-value is at most 0.05 with a chance of about 5% or less.
    """
    rows = np.arange(len(classes))
    gains = np.log(rival[rows, classes]) - np.log(posterior[rows, classes])
    return float(stats.ttest_1samp(gains, 0, alternative="greater").pvalue)


@dataclass(frozen=True)
class LabelledChecks:
    """What the checks that need true classes found, on so many rows."""

    rows: int
    calibration_error: float
    top_label_p: float
    classwise_p: float
    better_model_p: float


def check_with_labels(
    posterior: Floats, rival: Floats, classes: Codes, rng: np.random.Generator
) -> LabelledChecks:
    """Test a model's calibration, and compare it with a richer model."""
    top_label_p, classwise_p = calibration_p_values(posterior, classes, rng)
    return LabelledChecks(
        rows=len(classes),
        calibration_error=round(top_label_error(posterior, classes), 4),
        top_label_p=float(top_label_p),
        classwise_p=float(classwise_p),
        better_model_p=round(better_model_p_value(posterior, rival, classes), 4),
    )


@dataclass(frozen=True)
class Result:
    """What the checks found for one model."""

    classes: int
    stretch: float
    seed: int
    total_variation: float  #: the mean distance from the true posterior
    labelled: list[LabelledChecks]
    flagged: float  #: the share of new rows that are inconsistent beyond chance
    seconds: float  #: of the fit with its resamples


def trial(count: int, stretch: float, seed: int) -> Result:
    """Draw a problem, fit the pairs, and run every check on the same new rows."""
    rng = np.random.default_rng(seed)
    problem = random_classes(count, stretch, rng)
    y = np.repeat(np.arange(count), ROWS_PER_CLASS)
    X = problem.rows(y, rng)
    new_y = rng.integers(count, size=max(LABELLED_ROWS))
    new_X = problem.rows(new_y, rng)

    started = time.process_time()
    model = SwitchingClassifier(resamples=RESAMPLES, random_state=seed).fit(X, y)
    seconds = time.process_time() - started
    posterior = model.predict_proba(new_X)
    bounds = model.ratio_bounds(new_X[:UNLABELLED_ROWS], confidence=0.95)
    quadratic = QuadraticDiscriminantAnalysis().fit(X, y).predict_proba(new_X)

    distance = np.abs(posterior - problem.posterior(new_X)).sum(axis=1) / 2
    labelled = [
        check_with_labels(posterior[:rows], quadratic[:rows], new_y[:rows], rng)
        for rows in LABELLED_ROWS
    ]
    return Result(
        classes=count,
        stretch=stretch,
        seed=seed,
        total_variation=round(float(distance.mean()), 4),
        labelled=labelled,
        flagged=float((~bounds.consistent).mean()),
        seconds=round(seconds, 2),
    )


def main() -> None:
    """Run every trial, and store the results."""
    started = time.process_time()
    results = [
        asdict(trial(count, stretch, seed))
        for count in CLASS_COUNTS
        for stretch in STRETCHES
        for seed in range(SEEDS)
    ]
    content = {
        "format_version": FORMAT_VERSION,
        "command": "python benchmarks/right_tool_consistency.py",
        "cpu_seconds": round(time.process_time() - started),
        **environment.describe(),
        "results": results,
    }
    write_text(STORED, json.dumps(content) + "\n")


if __name__ == "__main__":
    main()
