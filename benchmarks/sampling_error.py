"""Do the bounds at 95% confidence cover the true posterior, and is a flag more than chance?

    python benchmarks/sampling_error.py [ROUTE ...]

The classes are unit Gaussians, for which logistic regression is well specified. Their means are
2 along an axis each, or drawn afresh for each training set in four dimensions, which leaves some
classes far apart and others close. Spreads of 0.5, 1 and 2 make the same model misspecified.
Naming routes reruns those alone, and keeps the stored results of the others.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from tqdm import tqdm

from companion import SwitchingClassifier
from companion._shared.arrays import Codes, Floats
from companion._shared.environment import describe
from companion._shared.files import write_text
from companion.grid import pairwise_log_ratios

RESULTS = Path(__file__).parent / "results" / "sampling_error.json"
RESAMPLES = 40
CONFIDENCE = 0.95
TOLERANCE = 0.005  # a miss of the posterior by less is of no practical account
TEST_ROWS = 200  # of each class
WRONG_SPREADS = np.array([0.5, 1, 2])
#: The estimator's options for each route.
ROUTES: dict[str, dict[str, str | None]] = {
    "threshold": {},
    "refit": {"method": "refit", "cv": None},
    "logits": {"estimator": "logits"},
    "scores": {"estimator": "scores"},
}


class Case(NamedTuple):
    """A route, whether the model is `right`, and so many training `sets` of `rows` a class."""

    route: str
    right: bool
    classes: int
    rows: int
    sets: int


CASES = [
    Case("threshold", right=True, classes=2, rows=100, sets=20),
    Case("threshold", right=True, classes=3, rows=100, sets=10),
    Case("threshold", right=True, classes=5, rows=100, sets=5),
    Case("threshold", right=True, classes=10, rows=300, sets=2),
    Case("threshold", right=True, classes=3, rows=1000, sets=5),
    Case("threshold", right=False, classes=3, rows=1000, sets=5),
    Case("refit", right=True, classes=3, rows=100, sets=2),
    Case("refit", right=True, classes=3, rows=1000, sets=1),
    Case("refit", right=False, classes=3, rows=1000, sets=1),
    Case("logits", right=True, classes=3, rows=100, sets=10),
    Case("scores", right=True, classes=3, rows=100, sets=10),
]


class Problem:
    """Gaussian classes, and rows from them in the form that a route takes."""

    def __init__(self, case: Case, means: str, seed: int) -> None:
        self.route = case.route
        self.rng = np.random.default_rng([seed, case.classes, case.rows, 1])
        if means == "axes":
            self.means = 2 * np.eye(case.classes)
        else:
            self.means = self.rng.normal(0, 1.2, (case.classes, 4))
        self.spreads = np.ones(case.classes) if case.right else WRONG_SPREADS

    def draw(self, rows: int) -> tuple[Floats, Codes, Floats]:
        """So many rows of each class, their classes, and their true posteriors."""
        n_classes, n_features = self.means.shape
        y = np.repeat(np.arange(n_classes), rows)
        X = self.means[y] + self.spreads[y, None] * self.rng.normal(size=(len(y), n_features))
        distances = np.square(X[:, None] - self.means).sum(axis=2)
        log_densities = -distances / (2 * self.spreads**2) - n_features * np.log(self.spreads)
        if self.route == "scores":
            X = pairwise_log_ratios(log_densities).T * [1, 2, 4]  # each pair on a scale of its own
        elif self.route == "logits":
            X = 3 * log_densities  # overconfident
        return X, y, softmax(log_densities, axis=1)


def trial(case: Case, means: str, seed: int) -> dict[str, float]:
    """The rates over new rows for one training set, with a confidence and by the grid alone."""
    problem = Problem(case, means, seed)
    X, y, _ = problem.draw(case.rows)
    model = SwitchingClassifier(resamples=RESAMPLES, random_state=seed)
    model.set_params(**ROUTES[case.route]).fit(X, y)
    new, _, truth = problem.draw(TEST_ROWS)
    found = model.assess(new, confidence=CONFIDENCE)

    rates = {}
    for prefix, bounds in [("", found.bounds), ("grid ", found.grid_bounds)]:
        low, high = bounds.posterior_bounds(model.prevalence_)
        inside = (low - TOLERANCE <= truth) & (truth <= high + TOLERANCE)
        rates[f"{prefix}flagged"] = 1 - bounds.consistent.mean()
        rates[f"{prefix}held"] = inside.all(axis=1).mean()
        rates[f"{prefix}width"] = np.nanmean(high - low)
    return rates


def run_route(route: str) -> list[dict[str, object]]:
    """The mean rates of each case of a route, for both kinds of means."""
    records = []
    for case in tqdm([case for case in CASES if case.route == route], desc=route, disable=None):
        for means in ("axes", "random"):
            rates = pd.DataFrame(trial(case, means, seed) for seed in range(case.sets))
            records.append({**case._asdict(), "means": means, **rates.mean().round(4)})
    return records


def main() -> None:
    """Run the chosen routes, and write the mean rates of all."""
    parser = argparse.ArgumentParser(description="Measure the coverage of the ratios' bounds.")
    parser.add_argument("routes", nargs="*", default=list(ROUTES), help=", ".join(ROUTES))
    chosen = parser.parse_args().routes
    if not set(chosen) <= set(ROUTES):
        parser.error(f"the routes are {', '.join(ROUTES)}")
    records = []
    for route in ROUTES:
        if route in chosen:
            records += run_route(route)
        else:
            stored = json.loads(RESULTS.read_text())["cases"]
            records += [record for record in stored if record["route"] == route]
    print(pd.DataFrame(records).to_string(index=False))
    design = {"resamples": RESAMPLES, "confidence": CONFIDENCE, "tolerance": TOLERANCE}
    report = describe() | {"design": design, "cases": records}
    write_text(RESULTS, json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
