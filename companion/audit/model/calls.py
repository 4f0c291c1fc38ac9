"""Turn a model's probabilities into a call for each row, and say which calls are in doubt.

Each row gets the first of these statuses that applies.

no result
    A reading that is missing, or known only as a limit, could change the result.
inconsistent
    The pairwise comparisons contradict each other beyond chance.
undecided
    With a cut-off: the score is near it, or in the grey zone. Without one: the call is more likely
    wrong than right, or it is not clear and sampling error could put another class first. A row
    with a reading that may be a slip is undecided too.
decided
    None of these.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from companion._shared.arrays import Codes, Floats, Mask
from companion.audit.model.consistency import Contradictions
from companion.audit.model.gaps import Leeway
from companion.audit.model.scores import FLOOR, evidence, leading_class
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.words import listing
from companion.bounds import RatioBounds

#: A score is near a cut-off if their density ratios are within this factor of each other.
NEAR_FACTOR = 2
#: A call this probable is decided whatever its interval. Classes that hardly overlap show that a
#: ratio is large but not how large, which gives the clearest rows the widest intervals. In trials
#: on small, weak assays, 0.8 let the share of decided rows with the Bayes label fall under 95%.
CLEAR_CONFIDENCE = 0.9

#: The zones of the score, from low to high. With one cut-off the middle one is empty.
NEGATIVE, GREY, POSITIVE = range(3)
ZONE_NAMES = ["negative", "grey zone", "positive"]
NO_RESULT = "no result"


@dataclass(frozen=True)
class Assessed:
    """What a model says of some rows, with any missing readings filled in.

    Attributes
    ----------
    probabilities, low, high : (n, K)
        The classes' probabilities, and their 95% intervals, which are NaN on an inconsistent row.
    least_lead : (n,)
        The log10 odds of the most probable class against the next, as low as sampling error allows.
    contradictions : Contradictions
    leeway : Leeway
    wild : (n,)
        Whether a reading was absurdly far from the audited range, and was moved to its edge.
    width, monotone : (n,)
        The mean width of the ratios' intervals on the grid, and whether each label switches once.
    """

    probabilities: Floats
    low: Floats
    high: Floats
    least_lead: Floats
    contradictions: Contradictions
    leeway: Leeway
    wild: Mask
    width: Floats
    monotone: Mask


@dataclass(frozen=True)
class Calls:
    """The decisions on some rows. All arrays are ``(n,)``.

    Attributes
    ----------
    assessed : Assessed
    call
        The class. In the grey zone it is the most probable one. On a row without a result it rests
        on the filling, and must not be reported.
    score, zone
        The positive class's score and its zone, if there is such a class. Without a cut-off a row
        is positive if that class is the most probable.
    status, reason
        As the module lists them, and why a row is not decided.
    """

    assessed: Assessed
    call: Codes
    score: Floats | None
    zone: Codes | None
    status: np.ndarray
    reason: np.ndarray

    @cached_property
    def no_result(self) -> Mask:
        """The rows with that status."""
        return self.status == NO_RESULT

    @cached_property
    def result(self) -> Codes:
        """The zone if there is a positive class, and else the class; -1 without a result."""
        return np.where(self.no_result, -1, self.call if self.zone is None else self.zone)

    @cached_property
    def grey(self) -> Mask:
        """The rows whose result is the grey zone."""
        return (self.result == GREY) & (self.zone is not None)

    def result_names(self, classes: list[str]) -> np.ndarray:
        """Each row's `result` in words."""
        names = classes if self.zone is None else ZONE_NAMES
        return np.array([*names, NO_RESULT], dtype=object)[self.result]

    def of_call(self, by_class: Floats) -> Floats:
        """Pick each row's call from an ``(n, K)`` array, such as the probabilities."""
        return by_class[np.arange(len(self.call)), self.call]

    def marked(
        self, rows: Mask | Codes, status: str | np.ndarray, reason: str | np.ndarray
    ) -> Self:
        """The same calls, with another status and reason for some rows."""
        changed = replace(self, status=self.status.copy(), reason=self.reason.copy())
        changed.status[rows] = status
        changed.reason[rows] = reason
        return changed


@dataclass(frozen=True)
class _Decision:
    call: Codes
    zone: Codes | None
    no_result: Mask
    doubt: np.ndarray  # a sentence, or ""


def least_lead(bounds: RatioBounds, best: Codes, prevalence: Floats) -> Floats:
    """The least log10 odds of the class `best` against any other, within the ratios' intervals.

    It is over 0 if `best` wins each of its comparisons beyond chance. That is an intersection-union
    test, so it passes a class that is not the most probable no more often than one interval misses.
    """
    each = np.arange(len(best))
    rival_odds = bounds.upper[each, best] * prevalence / prevalence[best, None]
    rival_odds[each, best] = 0
    return -np.log10(rival_odds.max(axis=1) + FLOOR)


def decide(
    assessed: Assessed, prevalence: Floats, positive: int | None, cutoffs: list[float]
) -> Calls:
    """Call each row its most probable class, unless cut-offs rule the class `positive` in or out.

    The leeway must have been found for the same prevalence, and for the same class with a cut-off.
    """
    score = None if positive is None else evidence(assessed.probabilities, positive, prevalence)
    if positive is not None and score is not None and cutoffs:
        decision = _by_cutoffs(assessed, positive, score, cutoffs)
    else:
        decision = _by_probability(assessed, positive)

    # A later status replaces an earlier one.
    status = np.where(decision.doubt == "", "decided", "undecided").astype(object)
    calls = Calls(assessed, decision.call, score, decision.zone, status, decision.doubt)
    slip = "A reading lies absurdly far from the audited range, and may be a slip."
    calls = calls.marked(assessed.wild, "undecided", slip)
    inconsistent = assessed.contradictions.inconsistent
    calls = calls.marked(inconsistent, "inconsistent", assessed.contradictions.reason[inconsistent])
    return calls.marked(decision.no_result, NO_RESULT, "")


def name_gaps(calls: Calls, data: Dataset) -> Calls:
    """Give each row without a result its reason: the readings that it lacks."""
    names = np.array([feature.name for feature in data.inputs], dtype=object)
    rows = np.flatnonzero(calls.no_result)
    low, high = data.intervals(rows)
    reasons = []
    for missing, is_open in zip(np.isnan(data.X[rows]), high > low, strict=True):
        reasons.append(_why_no_result(names, missing, only_a_limit=is_open & ~missing))
    return calls.marked(rows, NO_RESULT, np.array(reasons, dtype=object))


def _why_no_result(names: np.ndarray, missing: Mask, only_a_limit: Mask) -> str:
    if missing.all():
        return "Repeat this sample: it has no reading."
    causes = []
    if missing.any():
        causes.append(f"no reading of {listing(dict.fromkeys(names[missing]))}")
    if only_a_limit.any():
        causes.append(f"only a limit for {listing(names[only_a_limit])}")
    return f"Repeat this sample: it has {' and '.join(causes)}, which could change the result."


def _by_probability(assessed: Assessed, positive: int | None) -> _Decision:
    call = leading_class(assessed.probabilities)
    each = np.arange(len(call))
    confidence = assessed.probabilities[each, call]
    low = assessed.low[each, call]
    high = assessed.high[each, call]

    def is_sure(fall: Floats | float) -> Mask:
        least_confidence = _lower_odds(confidence, fall)
        surely_first = assessed.least_lead > fall
        return (least_confidence >= CLEAR_CONFIDENCE) | (surely_first & (least_confidence > 0.5))

    doubt = np.full(len(call), "", dtype=object)
    doubt[~is_sure(assessed.leeway.fall)] = "A missing reading could make the call a close one."
    for i in np.flatnonzero(~is_sure(0.0)):
        doubt[i] = (
            f"The call may well be wrong: its probability is {confidence[i]:.0%}, "
            f"with an interval from {low[i]:.0%} to {high[i]:.0%}."
        )
    zone = None if positive is None else np.where(call == positive, POSITIVE, NEGATIVE)
    return _Decision(call, zone, assessed.leeway.class_open, doubt)


def _lower_odds(probability: Floats, fall: Floats | float) -> Floats:
    """The probability that is left when the log10 of its odds falls by so much."""
    kept = probability * 10.0**-fall
    return kept / np.maximum(kept + 1 - probability, np.finfo(float).tiny)


def _by_cutoffs(
    assessed: Assessed, positive: int, score: Floats, cutoffs: list[float]
) -> _Decision:
    leeway = assessed.leeway
    lowest = score - leeway.fall
    highest = score + leeway.rise
    zone = _zone(score, cutoffs)
    no_result = _zone(lowest, cutoffs) != _zone(highest, cutoffs)

    call = leading_class(assessed.probabilities)
    call[zone == POSITIVE] = positive
    negative = zone == NEGATIVE
    call[negative] = leading_class(assessed.probabilities[negative], without=positive)

    # A later reason replaces an earlier one.
    doubt = np.full(len(call), "", dtype=object)
    doubt[negative & leeway.class_open] = (
        "The result is negative, but a missing reading could change which other class it is."
    )
    doubt[_is_near(lowest, cutoffs) | _is_near(highest, cutoffs)] = (
        "A missing reading could bring the score near the cut-off."
    )
    doubt[_is_near(score, cutoffs)] = "The score is near the cut-off."
    doubt[zone == GREY] = "The score is in the grey zone."
    return _Decision(call, zone, no_result, doubt)


def _zone(score: Floats, cutoffs: list[float]) -> Codes:
    return np.select([score > cutoffs[-1], score > cutoffs[0]], [POSITIVE, GREY], NEGATIVE)


def _is_near(score: Floats, cutoffs: list[float]) -> Mask:
    margin = np.log10(NEAR_FACTOR)
    return (cutoffs[0] - margin < score) & (score < cutoffs[-1] + margin)
