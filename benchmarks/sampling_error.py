"""Does the default range of `assess` hold the true posteriors, and is a flag more than chance?

    python benchmarks/sampling_error.py [PART ...]

The classes are unit Gaussians, for which logistic regression and linear discriminant analysis are
well specified. Training sets take turns: the means are 2 along an axis each, or drawn afresh in
four dimensions, which leaves some classes far apart and others close. Further columns are pure
noise. Spreads of 0.5, 1 and 2 make the same models misspecified.
Naming parts reruns those alone, and keeps the stored results of the others.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from tqdm import tqdm

from companion import SwitchingClassifier
from companion._shared.arrays import Codes, Floats
from companion._shared.environment import describe
from companion._shared.files import write_text
from companion.grid import pairwise_log_ratios

RESULTS = Path(__file__).parent / "results" / "sampling_error.json"
TOLERANCE = 0.005  # a miss of the posterior by less is of no practical account
TEST_ROWS = 600
COMMONEST = 0.99  # the first class's share of a skewed population
WRONG_SPREADS = np.array([0.5, 1, 2])
#: The estimator's options for each model.
MODELS: dict[str, dict[str, Any]] = {
    "default": {},
    "discriminant": {"estimator": LinearDiscriminantAnalysis()},
    "refit": {"method": "refit", "cv": None},
    "logits": {"estimator": "logits"},
    "scores": {"estimator": "scores"},
}


class Case(NamedTuple):
    """So many training `sets`, each with `rows` of every class and columns of `noise`."""

    classes: int
    rows: int
    sets: int
    noise: int = 0
    model: str = "default"
    right: bool = True


PARTS = {
    "narrow": [
        Case(classes=2, rows=50, sets=100),
        Case(classes=2, rows=1000, sets=60),
        Case(classes=3, rows=50, sets=40),
        Case(classes=3, rows=1000, sets=20),
        Case(classes=5, rows=200, sets=12),
        Case(classes=10, rows=50, sets=6),
        Case(classes=10, rows=1000, sets=4),
    ],
    "noisy": [
        Case(classes=2, rows=50, noise=15, sets=100),
        Case(classes=2, rows=1000, noise=100, sets=20),
        Case(classes=3, rows=100, noise=30, sets=30),
        Case(classes=10, rows=200, noise=50, sets=2),
    ],
    "wide": [
        Case(classes=2, rows=50, noise=100, sets=60),
        Case(classes=2, rows=1000, noise=2000, sets=2),
        Case(classes=3, rows=100, noise=300, sets=8),
        Case(classes=10, rows=50, noise=500, sets=2),
    ],
    "others": [
        Case(classes=3, rows=100, sets=20, model="discriminant"),
        Case(classes=3, rows=100, noise=30, sets=20, model="discriminant"),
        Case(classes=3, rows=100, sets=10, model="refit"),
        Case(classes=3, rows=100, sets=40, model="logits"),
        Case(classes=3, rows=100, sets=40, model="scores"),
    ],
    "wrong": [
        Case(classes=3, rows=1000, sets=10, right=False),
        Case(classes=3, rows=1000, sets=2, model="refit", right=False),
    ],
}


class Problem:
    """Gaussian classes, and rows from them in the form that a model takes."""

    def __init__(self, case: Case, seed: int) -> None:
        self.model = case.model
        self.rng = np.random.default_rng([seed, case.classes, case.rows, case.noise, 2])
        on_axes = 2 * np.eye(case.classes)
        means = self.rng.normal(0, 1.2, (case.classes, 4)) if seed % 2 else on_axes
        self.means = np.hstack([means, np.zeros((case.classes, case.noise))])
        self.spreads = np.ones(case.classes) if case.right else WRONG_SPREADS

    def draw(self, rows: int) -> tuple[Floats, Codes, Floats]:
        """So many rows of each class, their classes, and their true posteriors."""
        n_classes, n_features = self.means.shape
        y = np.repeat(np.arange(n_classes), rows)
        X = self.means[y] + self.spreads[y, None] * self.rng.normal(size=(len(y), n_features))
        distances = np.square(X[:, None] - self.means).sum(axis=2)
        log_densities = -distances / (2 * self.spreads**2) - n_features * np.log(self.spreads)
        if self.model == "scores":
            X = pairwise_log_ratios(log_densities).T * [1, 2, 4]  # each pair on a scale of its own
        elif self.model == "logits":
            X = 3 * log_densities  # overconfident
        return X, y, softmax(log_densities, axis=1)


def held(truth: Floats, low: Floats, high: Floats) -> float:
    """The share of rows whose every posterior is within the tolerance of its range."""
    return ((low - TOLERANCE <= truth) & (truth <= high + TOLERANCE)).all(axis=1).mean()


def trial(case: Case, seed: int) -> dict[str, float]:
    """The rates over new rows, for one training set. A flagged row's range holds nothing."""
    problem = Problem(case, seed)
    X, y, _ = problem.draw(case.rows)
    start = time.process_time()
    model = SwitchingClassifier(random_state=seed, **MODELS[case.model]).fit(X, y)
    seconds = time.process_time() - start
    new, _, truth = problem.draw(TEST_ROWS // case.classes)
    found = model.assess(new)

    skewed = np.full(case.classes, (1 - COMMONEST) / (case.classes - 1))
    skewed[0] = COMMONEST
    skewed_truth = truth * skewed / (truth @ skewed)[:, None]

    return {
        "flagged": 1 - found.bounds.consistent.mean(),
        "held exactly": ((found.low <= truth) & (truth <= found.high)).mean(),
        "held": held(truth, found.low, found.high),
        "held when skewed": held(skewed_truth, *found.bounds.posterior_bounds(skewed)),
        "width": np.nanmean(found.high - found.low),
        "error": np.abs(found.probabilities - truth).mean(),
        "grid flagged": 1 - found.grid_bounds.consistent.mean(),
        "grid held": held(truth, *found.grid_bounds.posterior_bounds(model.prevalence_)),
        "seconds": seconds,
    }


def run_part(part: str) -> list[dict[str, object]]:
    """The mean rates of each case, and the standard error of the share that is held."""
    records = []
    for case in tqdm(PARTS[part], desc=part, disable=None):
        rates = pd.DataFrame(trial(case, seed) for seed in range(case.sets))
        means = rates.mean().round(4).to_dict()
        doubt = round(rates["held"].sem(), 4)
        records.append({"part": part, **case._asdict(), **means, "held error": doubt})
    return records


def main() -> None:
    """Run the chosen parts, and write the mean rates of all."""
    parser = argparse.ArgumentParser(description="Measure the coverage of the default range.")
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    chosen = parser.parse_args().parts
    if not set(chosen) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    records = []
    for part in PARTS:
        if part in chosen:
            records += run_part(part)
        else:
            stored = json.loads(RESULTS.read_text())["cases"]
            records += [record for record in stored if record["part"] == part]
    print(pd.DataFrame(records).to_string(index=False))
    design = {"tolerance": TOLERANCE, "test rows": TEST_ROWS}
    write_text(
        RESULTS, json.dumps(describe() | {"design": design, "cases": records}, indent=1) + "\n"
    )


if __name__ == "__main__":
    main()
