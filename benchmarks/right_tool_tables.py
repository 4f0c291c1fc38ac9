"""Remake the trial of the curve of lines on real tables, in "When is this the right tool?".

    pip install ".[benchmarks]" && python benchmarks/right_tool_tables.py

Each development data set of peers.py gives one problem: its largest class against the rest. Every
setting is chosen by cross-validation within the training rows, and the other rows give the Brier
loss at equal prevalences. The run takes about five CPU minutes.
"""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from helpers import peers_data
from right_tool_lines import Flags, curve_of_lines, logistic_line, posterior_of_lines
from scipy.special import expit, logit
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, add_dummy_feature

import companion
from companion._shared import environment
from companion._shared.arrays import Floats
from companion._shared.files import write_text
from companion.grid import uniform_grid

STORED = Path(companion.__file__).parent / "stored" / "right_tool" / "tables.json"
FORMAT_VERSION = 1

SPLITS = 5
FOLDS = 5
MOST_TRAINING_ROWS = 2000  # as in the simulated problems
PENALTIES = [0.01, 0.1, 1, 10, 100, 1000]  # logistic regression's C
#: The last lets the lines hardly turn, so the curve can fall back on logistic regression.
RIDGES = [10.0**power for power in range(-6, 2)]
GRID = uniform_grid()

#: Fits to rows and their classes, and returns the first class's posterior at new rows.
Estimate = Callable[..., Floats]


def brier(posterior: Floats, first: Flags) -> float:
    """The Brier loss at equal prevalences."""
    return float(np.mean((1 - posterior[first]) ** 2) + np.mean(posterior[~first] ** 2)) / 2


def by_logistic(X: Floats, first: Flags, new: Floats, C: float) -> Floats:
    """One line, fitted to standardised columns."""
    scaler = StandardScaler().fit(X)
    line = logistic_line(scaler.transform(X), first, C)
    return expit(add_dummy_feature(scaler.transform(new)) @ line)


def by_curve(X: Floats, first: Flags, new: Floats, ridge: float, C: float) -> Floats:
    """The labels of a curve of lines, which starts from that line."""
    curve = curve_of_lines(X, first, ridge, C)
    return posterior_of_lines(curve(GRID), GRID, new)


def recalibrated(model: BaseEstimator, method: str, X: Floats, first: Flags, new: Floats) -> Floats:
    """A model's score, recalibrated on held-out rows and moved to equal prevalences."""
    calibrated = CalibratedClassifierCV(model, method=method, cv=FOLDS).fit(X, first)
    return expit(logit(calibrated.predict_proba(new)[:, 1]) - logit(first.mean()))


def choose(estimate: Estimate, values: list[float], X: Floats, first: Flags) -> float:
    """The value of the estimate's setting that has the least cross-validated loss."""
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(X, first))

    def loss(value: float) -> float:
        posterior = np.empty(len(X))
        for kept, left_out in folds:
            posterior[left_out] = estimate(X[kept], first[kept], X[left_out], value)
        return brier(posterior, first)

    return min(values, key=loss)


@dataclass(frozen=True)
class Result:
    """The settings that one training set chose, and each method's loss on the other rows."""

    table: str
    seed: int
    rows: int
    C: float
    ridge: float
    losses: dict[str, float]


def trial(table: str, seed: int, features: Floats, is_first: Flags) -> Result:
    """Split a table, choose the settings on one part, and score on the other."""
    size = min(len(features) // 2, MOST_TRAINING_ROWS)
    X, new, first, new_first = train_test_split(
        features, is_first, train_size=size, stratify=is_first, random_state=seed
    )
    C = choose(by_logistic, PENALTIES, X, first)
    ridge = choose(partial(by_curve, C=C), RIDGES, X, first)
    line = LogisticRegression(C=C, class_weight="balanced", solver="newton-cholesky")
    trees = HistGradientBoostingClassifier(max_depth=3, random_state=0)
    posteriors = {
        "Logistic": by_logistic(X, first, new, C),
        "Curve": by_curve(X, first, new, ridge, C),
        "Isotonic": recalibrated(make_pipeline(StandardScaler(), line), "isotonic", X, first, new),
        "Boosting": recalibrated(trees, "sigmoid", X, first, new),
    }
    losses = {name: round(brier(found, new_first), 6) for name, found in posteriors.items()}
    return Result(table, seed, size, C, ridge, losses)


def main() -> None:
    """Run every trial, and store the results."""
    started = time.process_time()
    results = []
    for table in peers_data.DEVELOPMENT:
        X, y = peers_data.load(table)
        is_largest = y == np.bincount(y).argmax()
        for seed in range(SPLITS):
            results.append(asdict(trial(table, seed, X, is_largest)))
            print(results[-1], flush=True)
    content = {
        "format_version": FORMAT_VERSION,
        "command": "python benchmarks/right_tool_tables.py",
        "cpu_seconds": round(time.process_time() - started),
        **environment.describe(),
        "results": results,
    }
    write_text(STORED, json.dumps(content) + "\n")


if __name__ == "__main__":
    main()
