"""Simulate surveys for a rare class: false alarms, power, an absent class, weights and limits.

    python benchmarks/surveys.py [PART ...] [--out FILE]

The classes are unit Gaussians in five dimensions, and the model is the default SwitchingClassifier.
Every run draws a new training set. Runs take turns over the distances between the classes' means.
"""

import argparse
import json
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from companion import SwitchingClassifier
from companion._shared.arrays import Codes, Floats
from companion._shared.environment import describe
from companion._shared.files import write_text
from companion.prevalence import PrevalenceWarning
from companion.prevalence._mixture import LEVEL

RESULTS = Path(__file__).parent / "results" / "surveys.json"
DISTANCES = (2, 3, 5)
FEATURES = 5
EM_STEPS = 1000


class Outcome(NamedTuple):
    """Whether the mixture check warned, and the last class's estimate and interval."""

    warned: bool
    estimate: float
    covered: bool
    width: float
    #: What a plainer method makes of the same rows, where there is one to compare with.
    plain: float = np.nan


#: The settings that name a cell of a table, and one survey's outcome there.
Surveys = Iterator[tuple[dict[str, object], Outcome]]


class Run:
    """A model fitted on so many rows a class, and new rows from the same classes."""

    def __init__(
        self, seed: int, n_classes: int = 2, rows: int = 300, one_column: bool = False
    ) -> None:
        self.rng = np.random.default_rng([seed, n_classes, rows])
        self.n_classes = n_classes
        self.distance = DISTANCES[seed % len(DISTANCES)]
        self.means = self.distance / np.sqrt(2) * np.eye(n_classes, FEATURES)
        if one_column:
            self.means = self.distance * np.arange(n_classes)[:, None]
        self.y = np.repeat(np.arange(n_classes), rows)
        self.X = self.rng.normal(self.means[self.y])
        self.model = SwitchingClassifier(resamples=0, random_state=seed).fit(self.X, self.y)

    def draw(self, prevalence: float, rows: int) -> tuple[Floats, Codes]:
        """Rows and classes. The last class has this prevalence, and the others share the rest."""
        rest = np.full(self.n_classes - 1, (1 - prevalence) / (self.n_classes - 1))
        y = self.rng.choice(self.n_classes, rows, p=[*rest, prevalence])
        return self.rng.normal(self.means[y]), y

    def judge(self, X: Floats, prevalence: float, **options: Any) -> Outcome:
        """Estimate the last class's share of X, whose true value is `prevalence`."""
        result = self.model.estimate_prevalence(X, **options)
        low, high = result.interval[-1]
        return Outcome(
            warned=result.mixture_p_value < LEVEL,
            estimate=result.estimate[-1],
            covered=low <= prevalence <= high,
            width=high - low,
        )


def plain_em(run: Run, X: Floats) -> float:
    """The last class's share by EM on a logistic regression, with no recalibration."""
    densities = LogisticRegression().fit(run.X, run.y).predict_proba(X)  # the classes are balanced
    chi = np.full(run.n_classes, 1 / run.n_classes)
    for _ in range(EM_STEPS):
        chi *= (1 / (densities @ chi)) @ densities / len(X)
    return chi[-1]


def _pure_shifts(n_classes: int, runs: int, prevalences: list[float]) -> Surveys:
    for seed in range(runs):
        run = Run(seed, n_classes)
        for prevalence, rows in product(prevalences, (50, 1000, 20_000)):
            X, _ = run.draw(prevalence, rows)
            yield (
                {"classes": n_classes, "prevalence": prevalence, "rows": rows},
                run.judge(X, prevalence),
            )


def false_alarms() -> Surveys:
    """Only the prevalence changes."""
    yield from _pure_shifts(n_classes=2, runs=60, prevalences=[0, 0.001, 0.05, 0.5])
    yield from _pure_shifts(n_classes=3, runs=30, prevalences=[0.001])


def power() -> Surveys:
    """At 5% prevalence, something else changes too."""
    prevalence = 0.05
    for seed in range(60):
        run = Run(seed)
        towards_rare = (run.means[1] - run.means[0]) / run.distance
        for rows in (50, 200, 2000):
            X, _ = run.draw(prevalence, rows)
            noise = run.rng.normal(size=X.shape)
            midway = run.rng.normal(run.means.mean(axis=0), 1, (rows // 4, FEATURES))
            changes = {
                "drift": X + 0.5 * towards_rare,
                "noise": X + noise,
                "third class": np.vstack([X[len(midway) :], midway]),
            }
            for change, changed in changes.items():
                yield {"change": change, "rows": rows}, run.judge(changed, prevalence)


def absent_class() -> Surveys:
    """The last of two classes is absent from 1,000 rows."""
    for rows, seed in product((30, 300), range(180)):
        run = Run(seed, rows=rows)
        X, _ = run.draw(0, 1000)
        outcome = run.judge(X, 0)._replace(plain=plain_em(run, X))
        yield {"rows": rows, "distance": run.distance}, outcome


def few_rows() -> Surveys:
    """The training set is tiny, and the survey has 500 rows."""
    for rows, seed in product((10, 30), range(120)):
        run = Run(seed, rows=rows)
        prevalence = run.rng.uniform()
        X, _ = run.draw(prevalence, 500)
        yield {"rows": rows}, run.judge(X, prevalence)


def detection_limit() -> Surveys:
    """At 5% prevalence, the 3,000 readings of a single column are cut off at a limit.

    The limit lies a share of the way from one class's mean to the other's.
    """
    prevalence = 0.05
    for seed in range(60):
        run = Run(seed, one_column=True)
        X, _ = run.draw(prevalence, 3000)
        for way in (0.25, 0.5):
            limit = way * run.distance
            at_limit = np.maximum(X, limit)
            lowest = np.where(limit > X, run.X.min(), X)
            plain = run.model.estimate_prevalence(at_limit).estimate[-1]
            outcome = run.judge(at_limit, prevalence, alternatives=[lowest])
            yield {"limit": way}, outcome._replace(plain=plain)


def weights() -> Surveys:
    """The last of three classes has 10% prevalence, and another share of the 1,000 sampled rows."""
    prevalence = 0.1
    for seed in range(90):
        run = Run(seed, n_classes=3)
        for sampled in (0.02, 0.5):
            X, y = run.draw(sampled, 1000)
            design = np.where(y == 2, prevalence / sampled, (1 - prevalence) / (1 - sampled))
            noisy = design * run.rng.lognormal(0, 0.5, len(y))
            yield {"sampled share": sampled}, run.judge(X, prevalence, sample_weight=noisy)


def summarise(part: Callable[[], Surveys]) -> pd.DataFrame:
    """The mean outcome, and the number of runs, in each cell."""
    cells, outcomes = zip(*part(), strict=True)
    settings = pd.DataFrame(cells)
    grouped = settings.join(pd.DataFrame(outcomes)).groupby(list(settings))
    return grouped.mean().dropna(axis=1).assign(runs=grouped.size()).round(4).reset_index()


def main() -> None:
    """Run the chosen parts, and keep the stored results of the others."""
    every = (false_alarms, power, absent_class, few_rows, weights, detection_limit)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description="Simulate surveys for a rare class.")
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--out", type=Path, default=RESULTS)
    options = parser.parse_args()
    warnings.simplefilter("ignore", PrevalenceWarning)
    report = json.loads(options.out.read_text()) if options.out.exists() else {}
    for name in options.parts:
        table = summarise(parts[name])
        print(name, table.to_string(index=False), sep="\n", flush=True)
        report[name] = table.to_dict("records")
        write_text(options.out, json.dumps(report | describe(), indent=1) + "\n")


if __name__ == "__main__":
    main()
