"""Measure a classifier on its held-out calls."""

import numpy as np

from companion.audit.model.calls import Calls
from companion.audit.model.fitted import input_names
from companion.audit.model.scores import evidence, leading_class
from companion.audit.reading.dataset import Dataset
from companion.audit.records import (
    ClassRates,
    Cutoff,
    Measured,
    OperatingPoint,
    Performance,
    Rates,
    Targets,
)
from companion.audit.study import counts
from companion.audit.study.crossfit import Rated
from companion.audit.study.detection import Detection, roc
from companion.audit.study.goal import Goal
from companion.audit.study.rates import (
    against_prevalence,
    four_rates,
    locked_against_prevalence,
    performance,
)
from companion.audit.study.reliability import reliability
from companion.audit.study.single import Columns, best_single, centred_ranks

NO_TARGETS: Targets = {"specificity": None, "sensitivity": None}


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
    every_row = np.arange(len(data.y))
    correct = calls.call[rated.rows] == sample.y

    # By Bayes' rule, the probabilities in an even population and in the sample's own.
    densities = rated.probabilities / goal.prevalence
    at_own_shares = densities * sample.shares
    at_own_shares /= at_own_shares.sum(axis=1, keepdims=True)
    evenly = sample.weights(np.full(len(data.classes), 1 / len(data.classes)))
    separation = sample.rate(leading_class(densities) == sample.y, evenly)

    per_class, point = _each_class(data, calls, rated, goal, cutoffs)
    return {
        "classes": data.classes,
        **counts.describe_file(data, calls, every_row),
        "by": [
            {"name": name, **counts.tally(data, calls, rows)}
            for name, rows in counts.subsets(data, every_row).items()
        ],
        "warnings": warnings,
        "columns": [feature.name for feature in data.features],
        "group": data.schema.group,
        "groups": None if data.groups is None else len(np.unique(data.groups)),
        "rows_rated": len(rated.rows),
        "prevalence": goal.prevalence.tolist(),
        "prevalence_given": goal.prevalence_given,
        "expected_accuracy": sample.rate(correct, sample.weights(goal.prevalence)),
        "balanced_accuracy": sample.rate(correct, evenly) if cutoffs else separation,
        "separation": separation,
        "confusion": _confusion(data, calls),
        "reliability": reliability(sample, at_own_shares),
        "per_class": per_class,
        "operating_point": point,
        "against_prevalence": [
            _curve(calls, rated, goal, j, rates) for j, rates in enumerate(per_class)
        ],
    }


def _curve(calls: Calls, rated: Rated, goal: Goal, j: int, rates: Rates) -> list[Performance]:
    """What becomes of class `j`'s `rates` in other populations."""
    if goal.with_cutoff is None:
        return against_prevalence(rated.sample, j, rated.probabilities, goal.prevalence)
    locked = np.where(calls.grey, -1, calls.call)[rated.rows]  # The grey zone finds no class.
    return locked_against_prevalence(rated.sample, j, locked, rates, goal.prevalence)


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
    """Class `j`'s rates if a cut-off settles them. Counts would flatter a cut-off set on them."""
    if cutoffs and j == goal.positive:
        upper = cutoffs[-1]
        return four_rates(goal.prevalence[j], upper["sensitivity"], upper["specificity"])
    if cutoffs and len(goal.prevalence) == 2:
        lower = cutoffs[0]
        return four_rates(goal.prevalence[j], lower["specificity"], lower["sensitivity"])
    return None


def _confusion(data: Dataset, calls: Calls) -> list[list[int]]:
    n_classes = len(data.classes)
    table = np.zeros((n_classes, n_classes), dtype=int)
    called = ~calls.no_result
    np.add.at(table, (data.y[called], calls.call[called]), 1)
    return table.tolist()
