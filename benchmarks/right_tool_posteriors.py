"""Remake the comparisons of posteriors in the chapter "When is this the right tool?".

    python benchmarks/right_tool_posteriors.py [wave] [fan] [noisy_fan] [bent_fan] [logistic]

Each problem has two equally common classes and a known posterior. Every method gets the setting
with the least error on the validation seeds, and is then scored on other seeds. The five
comparisons together take about ten CPU minutes.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from right_tool_lines import (
    SIGMAS,
    curve_of_lines,
    homotopy_lines,
    posterior_of_lines,
    sigmoid_lines,
)
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.isotonic import IsotonicRegression
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import companion
from companion import RatioBounds
from companion._shared import environment
from companion._shared.arrays import Codes, Floats
from companion._shared.files import write_text
from companion.grid import uniform_grid

STORED = Path(companion.__file__).parent / "stored" / "right_tool"
FORMAT_VERSION = 1

NEW_POINTS = 1000  # at which an estimate is compared with the true posterior
ROWS = 2000
VALIDATION_SEEDS = range(100, 103)
SCORED_SEEDS = range(10)
MACHINE_GRID = uniform_grid(19)  # coarse, since a support vector machine is slow to fit
LINE_GRID = uniform_grid(49)
ENSEMBLE_SIZE = 5
NOISE_FEATURES = 8

#: Draws so many points, and returns them with the posterior of class 0 at each.
Problem = Callable[[int, np.random.Generator], tuple[Floats, Floats]]
Setting = dict[str, float]
Choices = dict[str, list[float]]


def wave(size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Points on a line, where the posterior is a sine wave."""
    x = rng.uniform(-1, 1, size)
    return x[:, None], 0.5 + 0.4 * np.sin(3 * x)


def fan(size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Points in a half ring, where the posterior is proportional to the angle."""
    angle = rng.uniform(0, np.pi, size)
    radius = rng.uniform(0.2, 2, size)
    points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    return points, angle / np.pi


def noisy_fan(size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The fan, with further features that say nothing about the class."""
    points, posterior = fan(size, rng)
    return np.hstack([points, rng.normal(size=(size, NOISE_FEATURES))]), posterior


def bent_fan(size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The fan with curved contours. The bend averages to 0 over the radius."""
    points, posterior = fan(size, rng)
    beyond_middle = np.linalg.norm(points, axis=1) - 1.1
    return points, posterior + 0.2 * beyond_middle * np.sin(np.pi * posterior)


def logistic(size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Points in the plane, where logistic regression is the true model."""
    points = rng.normal(size=(size, 2))
    return points, expit(points @ [2, 1])


@dataclass(frozen=True)
class Sample:
    """Training rows with their classes, and new points with the true posterior of class 0."""

    X: Floats
    y: Codes
    new: Floats
    truth: Floats


def draw(problem: Problem, seed: int) -> Sample:
    """A training set with equally many rows of each class, and new points."""
    rng = np.random.default_rng(seed)
    X, posterior = problem(2 * ROWS, rng)
    y = (rng.random(2 * ROWS) > posterior).astype(np.intp)
    kept = np.concatenate([np.flatnonzero(y == k)[: ROWS // 2] for k in (0, 1)])
    new, truth = problem(NEW_POINTS, rng)
    return Sample(X[kept], y[kept], new, truth)


# Each method below returns its estimate of class 0's posterior at the sample's new points.


def from_labels(labels: Sequence[Codes], grid: Floats) -> Floats:
    """The posterior that class switching reads from the labels at each prevalence."""
    answers = {(0, 1): np.column_stack(labels)}
    bounds = RatioBounds.from_labels(answers, grid, check_switching=False)
    return bounds.posterior([0.5, 0.5])[:, 0]


def switching(
    model: Callable[..., BaseEstimator], grid: Floats, sample: Sample, **setting: float
) -> Floats:
    """Refit a scikit-learn model at each prevalence, and read only its labels."""
    labels = []
    for q in grid:
        member = model(class_weight={0: 2 * q, 1: 2 * (1 - q)}, **setting)
        labels.append(member.fit(sample.X, sample.y).predict(sample.new))
    return from_labels(labels, grid)


def recalibrated(
    model: Callable[..., BaseEstimator], method: str, sample: Sample, **setting: float
) -> Floats:
    """Recalibrate a model's score on held-out rows, and average over five folds."""
    calibrated = CalibratedClassifierCV(model(**setting), method=method, cv=5)
    return calibrated.fit(sample.X, sample.y).predict_proba(sample.new)[:, 0]


def votes(
    model: Callable[..., BaseEstimator], members: int, sample: Sample, rows_per_class: int
) -> Floats:
    """An ensemble that reads only labels: the share of its votes, by isotonic regression.

    Each member trains on a few random rows, and has no vote on those.
    """
    rng = np.random.default_rng(0)
    classes = [np.flatnonzero(sample.y == k) for k in (0, 1)]
    held_out = np.empty((members, len(sample.X)))
    new = np.empty((members, len(sample.new)))
    for number in range(members):
        own = np.concatenate([rng.choice(rows, rows_per_class, replace=False) for rows in classes])
        member = model().fit(sample.X[own], sample.y[own])
        held_out[number] = member.predict(sample.X) == 0
        held_out[number, own] = np.nan
        new[number] = member.predict(sample.new) == 0
    isotonic = IsotonicRegression(out_of_bounds="clip")
    isotonic.fit(np.nanmean(held_out, axis=0), sample.y == 0)
    return isotonic.predict(new.mean(axis=0))


def separate_lines(fit: Callable[..., Floats], sample: Sample, **setting: float) -> Floats:
    """Fit a line at each prevalence on its own, and read only the labels."""
    lines = fit(sample.X, sample.y == 0, LINE_GRID, **setting)
    return posterior_of_lines(lines, LINE_GRID, sample.new)


def smooth_curve(sample: Sample, ridge: float) -> Floats:
    """Fit the lines together, and read only the labels."""
    curve = curve_of_lines(sample.X, sample.y == 0, ridge)
    return posterior_of_lines(curve(LINE_GRID), LINE_GRID, sample.new)


def kernel_logistic(sample: Sample, gamma: float, C: float) -> Floats:
    """The support vector machine's Gaussian kernel, under the logistic loss."""
    features = Nystroem(gamma=gamma, n_components=100, random_state=0)
    model = make_pipeline(features, LogisticRegression(C=C, solver="newton-cholesky"))
    return model.fit(sample.X, sample.y).predict_proba(sample.new)[:, 0]


def ensemble(sample: Sample, alpha: float) -> Floats:
    """The mean of small networks that start from different weights."""
    estimates = []
    for seed in range(ENSEMBLE_SIZE):
        network = MLPClassifier((16,), alpha=alpha, solver="lbfgs", random_state=seed)
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            network.fit(sample.X, sample.y)  # stops after 200 steps
        estimates.append(network.predict_proba(sample.new)[:, 0])
    return np.mean(estimates, axis=0)


def isotonic_on_angle(sample: Sample) -> Floats:
    """What someone would do who knew that only the angle matters."""

    def angle(X: Floats) -> Floats:
        return np.arctan2(X[:, 1:], X[:, :1])

    informed = Sample(angle(sample.X), sample.y, angle(sample.new), sample.truth)
    return recalibrated(LogisticRegression, "isotonic", informed)


@dataclass(frozen=True)
class Method:
    """A way to estimate the posterior, and the values from which each setting is chosen."""

    name: str
    estimate: Callable[..., Floats]
    choices: Choices = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    """A problem, and the methods that are tried on it."""

    problem: Problem
    methods: list[Method]


@dataclass(frozen=True)
class Result:
    """A method's chosen setting, and its errors and CPU seconds for each seed."""

    method: str
    setting: Setting
    rms_errors: list[float]
    mean_absolute_errors: list[float]
    seconds: list[float]


RECALIBRATIONS = {"Platt": "sigmoid", "Isotonic": "isotonic", "Temperature": "temperature"}
SWITCHING_CHOICES = {"C": [0.003, 0.03, 0.3, 3, 30], "gamma": [1, 3, 10.0]}
#: As many settings, among the strong penalties and narrow kernels that suit a recalibration.
RECALIBRATION_CHOICES = {"C": [0.003, 0.03, 0.3], "gamma": [1, 3, 10.0, 30, 100]}
#: Members that see many rows all draw one boundary, and their votes say no more than one label.
VOTE_CHOICES: Choices = {"rows_per_class": [1, 2, 4, 8, 25, 75]}
PENALTIES: Choices = {"C": [0.01, 1, 100]}
BOOSTING = partial(HistGradientBoostingClassifier, early_stopping=False, random_state=0)


def recalibrations(model: type[BaseEstimator], called: str, choices: Choices) -> list[Method]:
    """Each recalibration of one kind of model."""
    return [
        Method(f"{name}, {called}", partial(recalibrated, model, method), choices)
        for name, method in RECALIBRATIONS.items()
    ]


def flexible_methods(kernel_choices: Choices, alphas: list[float]) -> list[Method]:
    """Three flexible models that are trained by cross-entropy."""
    return [
        Method(
            "Calibrated boosting",
            partial(recalibrated, BOOSTING, "sigmoid"),
            {"max_depth": [1, 2, 4], "max_iter": [30, 60, 120]},
        ),
        Method("Kernel logistic", kernel_logistic, kernel_choices),
        Method("Ensemble of networks", ensemble, {"alpha": alphas}),
    ]


WAVE_METHODS = [
    Method("Switching, default SVM", partial(switching, SVC, MACHINE_GRID)),
    *recalibrations(SVC, "default SVM", {}),
    Method("Votes, default SVM", partial(votes, SVC, len(MACHINE_GRID)), VOTE_CHOICES),
    Method("Switching, tuned SVM", partial(switching, SVC, MACHINE_GRID), SWITCHING_CHOICES),
    *recalibrations(SVC, "tuned SVM", RECALIBRATION_CHOICES),
    *flexible_methods(
        {"gamma": [0.03, 0.1, 0.3, 1, 3], "C": [0.3, 3, 30, 300, 3000, 30_000]}, [0.01, 0.3, 3]
    ),
]
#: At the weakest penalty a few of the fits stop at this limit, with a warning.
HINGE = partial(LinearSVC, loss="hinge", max_iter=100_000, random_state=0)
#: These are tried on every problem that is classified by lines.
LINE_METHODS = [
    Method("Switching, smooth curve", smooth_curve, {"ridge": [10.0**k for k in range(-7, 1)]}),
    Method(
        "Switching, sigmoid loss",
        partial(separate_lines, sigmoid_lines),
        {"width": [0.025, 0.05, 0.1, 0.2, 0.4]},
    ),
    *[
        Method(f"{name}, one line", partial(recalibrated, LogisticRegression, method), PENALTIES)
        for name, method in [("Platt", "sigmoid"), ("Isotonic", "isotonic")]
    ],
    *flexible_methods(
        {"gamma": [0.001, 0.01, 0.03, 0.1, 0.3], "C": [3, 30, 300, 3000, 30_000, 300_000]},
        [0.03, 0.3, 3, 10, 30],
    ),
]
FAN_METHODS = [
    *LINE_METHODS,
    Method(
        "Switching, homotopy loss",
        partial(separate_lines, homotopy_lines),
        {"last_sigma": SIGMAS[1:]},
    ),
    Method(
        "Switching, logistic loss", partial(switching, LogisticRegression, LINE_GRID), PENALTIES
    ),
    Method(
        "Switching, hinge loss", partial(switching, HINGE, LINE_GRID), {"C": [0.01, 0.1, 1, 10]}
    ),
    Method("Votes of 49 lines", partial(votes, LogisticRegression, len(LINE_GRID)), VOTE_CHOICES),
    Method("Isotonic, on the angle", isotonic_on_angle),
]
COMPARISONS = {
    "wave": Comparison(wave, WAVE_METHODS),
    "fan": Comparison(fan, FAN_METHODS),
    "noisy_fan": Comparison(noisy_fan, LINE_METHODS),
    "bent_fan": Comparison(bent_fan, LINE_METHODS),
    "logistic": Comparison(logistic, LINE_METHODS),
}


def rms(errors: Floats) -> float:
    """The root mean square."""
    return float(np.sqrt(np.mean(errors**2)))


def choose_setting(method: Method, samples: list[Sample]) -> Setting:
    """The setting with the least error on the validation samples."""

    def error(setting: Setting) -> float:
        return sum(rms(method.estimate(sample, **setting) - sample.truth) for sample in samples)

    settings = list(ParameterGrid(method.choices))
    return min(settings, key=error) if method.choices else {}


def score(method: Method, setting: Setting, samples: list[Sample]) -> Result:
    """Run a method once on each sample. The time covers its fits and their answers."""
    result = Result(method.name, setting, [], [], [])
    for sample in samples:
        started = time.process_time()
        errors = method.estimate(sample, **setting) - sample.truth
        result.seconds.append(round(time.process_time() - started, 3))
        result.rms_errors.append(round(rms(errors), 5))
        result.mean_absolute_errors.append(round(float(np.abs(errors).mean()), 5))
    return result


def run(name: str) -> None:
    """Run one comparison, and store its results."""
    started = time.process_time()
    comparison = COMPARISONS[name]
    validation = [draw(comparison.problem, seed) for seed in VALIDATION_SEEDS]
    scored = [draw(comparison.problem, seed) for seed in SCORED_SEEDS]
    results = []
    for method in comparison.methods:
        result = score(method, choose_setting(method, validation), scored)
        print(f"{name}: {method.name} {result.setting}: {np.mean(result.rms_errors):.3f}")
        results.append(asdict(result))
    content = {
        "format_version": FORMAT_VERSION,
        "command": f"python benchmarks/right_tool_posteriors.py {name}",
        "cpu_seconds": round(time.process_time() - started),
        **environment.describe(),
        "rows": ROWS,
        "results": results,
    }
    write_text(STORED / f"{name}.json", json.dumps(content) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Remake the stored comparisons of posteriors.")
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(COMPARISONS)}; all if none")
    names = parser.parse_args().names or list(COMPARISONS)
    if not set(names) <= set(COMPARISONS):
        parser.error(f"the comparisons are {', '.join(COMPARISONS)}")
    for name in names:
        run(name)
