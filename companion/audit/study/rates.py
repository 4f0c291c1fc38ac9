"""Error rates of held-out calls, with intervals that count a group of rows for less."""

from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import betaincinv, logit

from companion._shared.arrays import Codes, Floats, Mask
from companion._shared.ties import TIE
from companion.audit.model.rowwise import take
from companion.audit.model.scores import FLOOR, leading_class
from companion.audit.records import (
    NoRate,
    Performance,
    Rate,
    Rates,
    as_rate,
    no_rate,
)
from companion.metrics import wilson_interval
from companion.prevalence._groups import effective_size

#: The prevalences at which the report's curves are drawn.
CURVE = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *(i / 10 for i in range(1, 10)), 0.95)


class Sample:
    """Labelled rows, which need be neither independent nor of equal weight.

    Parameters
    ----------
    y : (n,) integers
        The true classes.
    groups : (n,) integers, or None
        Rows with one number, such as a donor's, resemble each other.
    survey : (n,) floats, optional
        How much of the population each row stands for.

    The methods' `rows` is a mask, or a weight for each row that multiplies the survey's.

    Examples
    --------
    >>> import numpy as np
    >>> from companion.audit.study.rates import Sample
    >>> sample = Sample(np.array([0, 0, 1, 1]), None)
    >>> calls = np.array([0, 1, 1, 1])
    >>> sample.rate(calls == 0, sample.y == 0)["value"]
    0.5
    """

    def __init__(self, y: Codes, groups: Codes | None, survey: Floats | None = None) -> None:
        self.y = y
        self.groups = groups
        self.survey = np.ones(len(y)) if survey is None else survey

    def take(self, rows: Codes | Mask) -> "Sample":
        """Some of the rows."""
        return Sample(self.y[rows], take(self.groups, rows), self.survey[rows])

    @cached_property
    def shares(self) -> Floats:
        """The classes' shares of the rows."""
        return np.bincount(self.y, self.survey) / self.survey.sum()

    def weights(self, prevalence: Floats) -> Floats:
        """Weigh the rows so that the classes have this prevalence."""
        return (prevalence / self.shares)[self.y]

    def share(self, hits: Mask, rows: Floats | Mask) -> float:
        """The weighted share of hits, which is exactly 1 if there is no miss."""
        weights = rows * self.survey
        found = weights @ hits
        missed = weights @ ~hits
        return float(found / (found + missed))

    def size(self, values: Floats | Mask, rows: Floats | Mask) -> float:
        """How many independent rows would tell as much about the mean of `values`."""
        weights = rows * self.survey
        used = np.flatnonzero(weights)
        column = values[used, None].astype(float)
        return effective_size(column, take(self.groups, used), weights[used])

    def rate(self, hits: Mask, rows: Floats | Mask) -> Rate:
        """The share of hits, with Wilson's 95% interval at the effective sample size."""
        share = self.share(hits, rows)
        return wilson_rate(share, self.size(hits, rows))

    def rate_if_any(self, hits: Mask, rows: Floats | Mask) -> Rate | NoRate:
        """As `rate`, for a set of rows that may be empty."""
        if not (rows * self.survey).any():
            return no_rate()
        return self.rate(hits, rows)


def wilson_rate(share: float, size: float) -> Rate:
    """A share of `size` independent rows, whose interval misses about one time in twenty."""
    low, high = wilson_interval(share * size, size)
    return as_rate(share, float(low), float(high))


def exact_rate(share: float, size: float, miss: float = 0.05) -> Rate:
    """As `wilson_rate`, with Clopper and Pearson's interval, which misses at most this often."""
    hits = share * size
    misses = size - hits
    low = betaincinv(hits, misses + 1, miss / 2) if share > 0 else 0
    high = betaincinv(hits + 1, misses, 1 - miss / 2) if share < 1 else 1
    return as_rate(share, low, high)


def predictive_value(prevalence: Rate, found: Rate, rejected: Rate) -> Rate | NoRate:
    """How often a call is right, by Bayes' rule.

    The call is made on the share `found` of its class, and withheld from the share `rejected` of
    the rest. The interval puts all three shares at their lower ends and then at their upper ends.
    That is cautious, since independent shares are seldom all so far off.
    """
    if found["value"] == 0 and rejected["value"] == 1:
        return no_rate()

    def bayes(end: Literal["value", "low", "high"]) -> float:
        true_calls = prevalence[end] * found[end]
        false_calls = (1 - prevalence[end]) * (1 - rejected[end])
        return true_calls / max(true_calls + false_calls, FLOOR)

    return as_rate(bayes("value"), bayes("low"), bayes("high"))


def four_rates(prevalence: float, sensitivity: Rate, specificity: Rate) -> Rates:
    """The two rates, and the predictive values that they give at this prevalence."""
    own = as_rate(prevalence, prevalence, prevalence)
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": predictive_value(own, sensitivity, specificity),
        "npv": predictive_value(complement(own), specificity, sensitivity),
    }


def complement(rate: Rate) -> Rate:
    """The share of all the rest."""
    return as_rate(1 - rate["value"], 1 - rate["high"], 1 - rate["low"])


def performance(sample: Sample, j: int, calls: Codes, prevalence: Floats) -> Performance:
    """How `calls` detect class `j` in a population with this prevalence."""
    weights = sample.weights(prevalence)
    sensitivity = sample.rate(calls == j, sample.y == j)
    specificity = sample.rate(calls != j, weights * (sample.y != j))
    share = float(prevalence[j])
    return {
        "prevalence": share,
        "accuracy": sample.share(calls == sample.y, weights),
        **four_rates(share, sensitivity, specificity),
    }


def against_prevalence(
    sample: Sample, j: int, probabilities: Floats, start: Floats
) -> list[Performance]:
    """Vary class `j`'s prevalence, with the others in proportion, and call every row anew.

    The ``(n, K)`` probabilities are those at the prevalence `start`. By Bayes' rule the other
    classes keep their order, so `j` only competes with the best of them.
    """
    rival = leading_class(probabilities, without=j)
    logs = np.log(probabilities + FLOOR)
    log_odds = logs[:, j] - logs[np.arange(len(rival)), rival]
    points = []
    for share in CURVE:
        wins = log_odds + logit(share) - logit(start[j]) > TIE
        points.append(performance(sample, j, np.where(wins, j, rival), _moved(start, j, share)))
    return points


def locked_against_prevalence(
    sample: Sample, j: int, calls: Codes, rates: Rates, start: Floats
) -> list[Performance]:
    """The same for calls by a cut-off. They keep their `rates`, and only their worth changes."""
    return [
        {
            "prevalence": share,
            "accuracy": sample.share(calls == sample.y, sample.weights(_moved(start, j, share))),
            **four_rates(share, rates["sensitivity"], rates["specificity"]),
        }
        for share in CURVE
    ]


def _moved(prevalence: Floats, j: int, share: float) -> Floats:
    """The prevalence in which class `j` has this share, and the others keep their proportions."""
    moved = prevalence * (1 - share) / (1 - prevalence[j])
    moved[j] = share
    return moved
