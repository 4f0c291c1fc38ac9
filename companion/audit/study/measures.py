"""Measure a classifier on its held-out calls."""

from dataclasses import dataclass

import numpy as np

from companion._shared.arrays import Codes, Floats
from companion.audit.model.calls import Calls
from companion.audit.model.crossfit import HeldOut, input_names
from companion.audit.model.scores import evidence, leading_class
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.limits import MIN_CLASS_SIZE
from companion.audit.records import (
    ClassRates,
    Cutoff,
    Measured,
    OperatingPoint,
    Rates,
    Targets,
)
from companion.audit.study import counts
from companion.audit.study.detection import Detection, roc
from companion.audit.study.rates import Sample, against_prevalence, performance
from companion.audit.study.reliability import reliability
from companion.audit.study.single import Columns, best_single, centred_ranks

NO_TARGETS: Targets = {"specificity": None, "sensitivity": None}


@dataclass(frozen=True)
class Goal:
    """What the calls are for: a population, and perhaps a class to detect at given rates."""

    prevalence: Floats
    positive: int | None
    targets: Targets

    @property
    def with_cutoff(self) -> int | None:
        """The positive class, if it is to have a cut-off."""
        return self.positive if any(self.targets.values()) else None


@dataclass(frozen=True)
class Rated:
    """The rows on which rates are measured and cut-offs set, with their held-out results."""

    rows: Codes
    sample: Sample
    probabilities: Floats
    folds: Codes


def rated_rows(data: Dataset, held_out: HeldOut) -> Rated:
    """Leave out the rows that lack a key reading, or add a note that too few would be left."""
    sample = Sample(data.y, data.groups, data.weights)
    usable = ~held_out.assessed.leeway.lacks_key_reading(data.X)
    left = np.bincount(data.y[usable & (sample.survey > 0)], minlength=len(data.classes))
    rows = np.flatnonzero(usable)
    if left.min() < MIN_CLASS_SIZE:
        rows = np.arange(len(data.y))
        data.notes.append(
            "Too few rows of some class have their key readings, so the rates and the rule also "
            "use the rows whose gaps were filled with the median."
        )
    probabilities = held_out.assessed.probabilities[rows]
    return Rated(rows, sample.take(rows), probabilities, held_out.folds[rows])


def measure(
    data: Dataset,
    warnings: list[str],
    calls: Calls,
    rated: Rated,
    goal: Goal,
    cutoffs: list[Cutoff],
) -> Measured:
    """Gather the counts of all the rows, and the rates of the `rated` ones."""
    sample = rated.sample
    n_classes = len(data.classes)
    correct = calls.call[rated.rows] == sample.y
    inconsistent = calls.assessed.contradictions.inconsistent[rated.rows]

    # By Bayes' rule, the probabilities in an even population and in the sample's own.
    densities = rated.probabilities / goal.prevalence
    even = np.full(n_classes, 1 / n_classes)
    at_own_shares = densities * sample.shares
    at_own_shares /= at_own_shares.sum(axis=1, keepdims=True)

    per_class, point = _each_class(data, calls, rated, goal, cutoffs)
    return {
        "classes": data.classes,
        **counts.describe_file(data, calls),
        "by": [
            {"name": name, **counts.tally(data, calls, rows)}
            for name, rows in counts.subsets(data).items()
        ],
        "warnings": warnings,
        "columns": [feature.name for feature in data.features],
        "groups": None if data.groups is None else len(np.unique(data.groups)),
        "rows_rated": len(rated.rows),
        "prevalence": goal.prevalence.tolist(),
        "expected_accuracy": sample.rate(correct, sample.weights(goal.prevalence)),
        "balanced_accuracy": sample.rate(
            leading_class(densities) == sample.y, sample.weights(even)
        ),
        "accuracy_if_consistent": sample.rate_if_any(correct, ~inconsistent),
        "accuracy_if_inconsistent": sample.rate_if_any(correct, inconsistent),
        "median_contradiction": _median_contradiction(calls),
        "confusion": _confusion(data, calls),
        "reliability": reliability(sample, at_own_shares),
        "per_class": per_class,
        "operating_point": point,
        "against_prevalence": [
            against_prevalence(sample, j, at_own_shares) for j in range(n_classes)
        ],
    }


def _each_class(
    data: Dataset, calls: Calls, rated: Rated, goal: Goal, cutoffs: list[Cutoff]
) -> tuple[list[ClassRates], OperatingPoint | None]:
    """Each class's rates against the rest, and the fuller account of the positive class."""
    values = data.X if len(rated.rows) == len(data.X) else data.X[rated.rows]  # It may be large.
    columns = Columns(values, centred_ranks(values), input_names(data), data.inputs)
    per_class: list[ClassRates] = []
    point: OperatingPoint | None = None
    for j, name in enumerate(data.classes):
        detection = Detection(rated.sample, j, goal.prevalence)
        targets = goal.targets if j == goal.positive else NO_TARGETS
        curve = roc(detection, evidence(rated.probabilities, j, goal.prevalence))
        single = best_single(detection, targets, columns, rated.folds)
        counted = performance(rated.sample, j, calls.call[rated.rows], goal.prevalence)
        per_class.append(
            {
                **counted,
                **(_rates_of_cutoff(j, goal, cutoffs) or counted),
                "auc": curve["auc"],
                "best_single": {"column": single["column"], "auc": single["auc"]},
            }
        )
        if j == goal.positive:
            grey_share = None
            if len(cutoffs) == 2:
                every_row = np.ones(len(rated.rows))
                grey_share = rated.sample.rate(calls.grey[rated.rows], every_row)
            point = {
                "positive": name,
                "targets": targets,
                "cutoffs": cutoffs,
                **curve,
                "best_single": single,
                "grey_share": grey_share,
            }
    return per_class, point


def _rates_of_cutoff(j: int, goal: Goal, cutoffs: list[Cutoff]) -> Rates | None:
    """Class `j`'s rates if one cut-off settles them. Counts would flatter a cut-off set on them."""
    if len(cutoffs) != 1:
        return None
    cut = cutoffs[0]
    if j == goal.positive:
        return {
            "sensitivity": cut["sensitivity"],
            "specificity": cut["specificity"],
            "ppv": cut["ppv"],
            "npv": cut["npv"],
        }
    if len(goal.prevalence) == 2:
        return {
            "sensitivity": cut["specificity"],
            "specificity": cut["sensitivity"],
            "ppv": cut["npv"],
            "npv": cut["ppv"],
        }
    return None


def _confusion(data: Dataset, calls: Calls) -> list[list[int]]:
    n_classes = len(data.classes)
    table = np.zeros((n_classes, n_classes), dtype=int)
    called = ~calls.no_result
    np.add.at(table, (data.y[called], calls.call[called]), 1)
    return table.tolist()


def _median_contradiction(calls: Calls) -> float | None:
    factors = calls.assessed.contradictions.factor[calls.inconsistent]
    factors = factors[factors > 1].clip(max=1e300)  # JSON has no infinity.
    return float(np.median(factors)) if len(factors) else None
