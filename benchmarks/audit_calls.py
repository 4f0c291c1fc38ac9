"""Check by simulation that a row's status can be relied on.

lost_readings  Plates are called whole, and again with a tenth of each column's readings lost: at
               random, or the highest. "Filled in" is what would come of taking the median for a
               lost reading and saying nothing.
undecided      With known Gaussian densities: how many rows are undecided, how many of the decided
               ones get the Bayes label, and how often the interval holds the true probability.
near_cutoff    The same for results by a cut-off, against the ideal cut-off on the true ratio.
limits         Surveys whose readings under a detection limit are written as "<LIMIT": how often the
               interval holds the true prevalence.

    python benchmarks/audit_calls.py [PART ...] [--repeats N]
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from helpers import audit_trials as trials
from helpers.audit_trials import Assay, Figures, as_table
from numpy.random import Generator
from scipy.special import softmax
from scipy.stats import norm

from companion._shared.arrays import Codes, Floats, Mask
from companion.audit.model.calls import Calls, decide
from companion.audit.model.choices import make_model
from companion.audit.model.fitted import Fitted
from companion.audit.model.gaps import Leeway, Question
from companion.audit.rule.plate import classify

RESULT = Path(__file__).parent / "results" / "audit_calls.json"
LOST_SHARE = 0.1
NEW_ROWS = 1_200
SPECIFICITY = 0.95
SURVEY_ROWS = 3_000
RARE = 0.05
LIMITS = (0, 1, 5, 20)


class Plates(NamedTuple):
    """An assay, the audited rows of each class, the model, and the target of any cut-off."""

    assay: Assay
    counts: list[int]
    model: str = "logistic"
    specificity: float | None = None


PLATES = {
    "two antibodies, cut-off at 99%": Plates(trials.sera, [300, 90], specificity=0.99),
    "three classes, five columns": Plates(trials.gaussian, [100] * 3),
    "two classes, ten skewed columns, svm": Plates(trials.skewed, [100] * 2, "svm"),
}


class Densities(NamedTuple):
    """Gaussian classes, each moved by `gap` along a column of its own."""

    classes: int
    rows_each: int
    columns: int
    gap: float


DENSITIES = {
    "2 clear classes of 100 rows": Densities(2, 100, 2, 3.3),
    "6 clear classes of 40 rows": Densities(6, 40, 6, 4.5),
    "2 overlapping classes of 20 rows": Densities(2, 20, 5, 1.2),
    "2 overlapping classes of 500 rows": Densities(2, 500, 5, 1.2),
    "3 overlapping classes of 100 rows, 30 columns": Densities(3, 100, 30, 2.0),
    "2 overlapping classes of 50 rows, 30 columns": Densities(2, 50, 30, 2.0),
    "2 overlapping classes of 100 rows, 100 columns": Densities(2, 100, 100, 2.0),
    "2 clear classes of 30 rows, 100 columns": Densities(2, 30, 100, 4.0),
}


def is_decided(calls: Calls) -> Mask:
    """The rows with the status "decided"."""
    return calls.status == "decided"


def wrongly_decided(calls: Calls, y: Codes) -> int:
    """Count the decided calls that are not the true class."""
    return int(np.sum(is_decided(calls) & (calls.call != y)))


def lose(X: Floats, how: str, rng: Generator) -> Floats:
    """Empty some cells of each column."""
    order = X if how == "highest lost" else rng.random(X.shape)
    return np.where(order > np.quantile(order, 1 - LOST_SHARE, axis=0), np.nan, X)


def lost_readings(rng: Generator) -> Figures:
    for name, plates in PLATES.items():
        data = as_table(plates.assay(rng, plates.counts))
        positive = "1" if plates.specificity else None
        options = {"positive": positive, "specificity": plates.specificity, "model": plates.model}
        _, rule = trials.audit(data, **options)

        X, y = plates.assay(rng, [round(NEW_ROWS * share) for share in rule.prevalence])
        whole = rule.call(as_table((X, y), rule.schema))
        yield f"{name}: whole: wrong and decided", wrongly_decided(whole, y), len(y)
        for how in ("lost at random", "highest lost"):
            calls = rule.call(as_table((lose(X, how, rng), y), rule.schema))
            none = np.zeros(len(y))
            trusting = replace(calls.assessed, leeway=Leeway(none, none, none.astype(bool)))
            filled = decide(trusting, rule.prevalence, rule.positive, rule.cutoffs)
            changed = is_decided(calls) & (calls.call != whole.call)
            yield f"{name}: {how}: wrong and decided", wrongly_decided(calls, y), len(y)
            yield f"{name}: {how}: the same, filled in", wrongly_decided(filled, y), len(y)
            yield f"{name}: {how}: decided otherwise than whole", changed.sum(), len(y)
            yield f"{name}: {how}: no result", calls.no_result.sum(), len(y)
            yield f"{name}: {how}: decided", is_decided(calls).sum(), len(y)
        yield f"{name}: whole: decided", is_decided(whole).sum(), len(y)


def undecided(rng: Generator) -> Figures:
    for name, (n_classes, rows_each, columns, gap) in DENSITIES.items():
        data = as_table(trials.gaussian(rng, [rows_each] * n_classes, gap, columns))
        fitted = Fitted.fit(data, np.arange(len(data.y)), make_model("logistic", seed=0))
        X, y = trials.gaussian(rng, [NEW_ROWS // n_classes] * n_classes, gap, columns)
        even = np.full(n_classes, 1 / n_classes)
        assessed = fitted.assess(as_table((X, y), data.schema), np.arange(len(y)), Question(even))
        calls = decide(assessed, even, None, [])

        posterior = softmax(gap * X[:, :n_classes], axis=1)
        is_bayes = calls.call == posterior.argmax(axis=1)
        truth = calls.of_call(posterior)
        held = (calls.of_call(assessed.low) <= truth) & (truth <= calls.of_call(assessed.high))
        decided = is_decided(calls)
        doubted = calls.status == "undecided"
        yield f"{name}: undecided", doubted.sum(), len(y)
        yield f"{name}: Bayes label if decided", is_bayes[decided].sum(), int(decided.sum())
        yield f"{name}: Bayes label if undecided", is_bayes[doubted].sum(), int(doubted.sum())
        given = calls.status != "inconsistent"
        widths = calls.of_call(assessed.high - assessed.low)
        yield f"{name}: interval holds", held[given].sum(), int(given.sum())
        yield f"{name}: interval's width", widths[given].sum(), int(given.sum())


def near_cutoff(rng: Generator) -> Figures:
    for name, gap in {"strong assay": 3.3, "weak assay": 1.2}.items():
        data = as_table(trials.gaussian(rng, [200, 100], gap))
        _, rule = trials.quick_audit(data, positive="1", specificity=SPECIFICITY)
        X, y = trials.gaussian(rng, [NEW_ROWS // 2] * 2, gap)
        calls = rule.call(as_table((X, y), rule.schema))

        ideal = X[:, 1] - X[:, 0] > norm.ppf(SPECIFICITY, loc=-gap, scale=np.sqrt(2))
        agrees = calls.call == ideal
        decided = is_decided(calls)
        doubted = calls.status == "undecided"
        yield f"{name}: undecided", doubted.sum(), len(y)
        yield f"{name}: ideal result if decided", agrees[decided].sum(), int(decided.sum())
        yield f"{name}: ideal result if undecided", agrees[doubted].sum(), int(doubted.sum())


def limits(rng: Generator) -> Figures:
    _, rule = trials.quick_audit(as_table(trials.antibody(rng, [300, 300])))
    X, y = trials.antibody(rng, rng.multinomial(SURVEY_ROWS, [1 - RARE, RARE]).tolist())
    for limit in LIMITS:
        written = np.where(limit > X, f"<{limit}", X.astype(str))
        found, _ = classify(rule, as_table((written, np.full(len(y), "")), rule.schema))
        yield f"limit {limit}: readings under it", int(np.sum(limit > X)), len(y)
        yield f"limit {limit}: withheld", found["prevalence_interval"] is None, 1
        if found["prevalence_estimate"] and found["prevalence_interval"]:
            low, high = found["prevalence_interval"][1]
            yield f"limit {limit}: estimate", found["prevalence_estimate"][1], 1
            yield f"limit {limit}: interval holds", bool(low <= RARE <= high), 1


if __name__ == "__main__":
    trials.run_trials(
        __doc__, {lost_readings: 4, undecided: 30, near_cutoff: 10, limits: 100}, RESULT
    )
