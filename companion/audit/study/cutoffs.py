"""Set a cut-off for a specificity or a sensitivity, and say what it will do on new rows.

A cut-off at the k-th lowest of n negative scores clears k / n of those rows, but k / (n + 1) of
new ones, since a new score is equally likely to take any of n + 1 ranks. So we take the least k at
which k / (n + 1) reaches the target. A target of 100% takes k = n. A sensitivity is the same
problem with the scores negated.

There are two sets of scores. The held-out ones come from the folds' models. The final ones come
from the model that will be used, which has seen these rows and is flattered by them. They are
believed only where they are the worse, and they show which rows tie.
"""

from dataclasses import dataclass

import numpy as np

from companion._shared.arrays import Floats
from companion.audit.records import Cutoff, Rate, RateName, Targets, as_rate
from companion.audit.study.detection import Detection
from companion.audit.study.rates import Sample, exact_rate, four_rates

#: Scores this close, relative to their size, differ only by rounding.
TIE = 1e-9
#: How far beyond the last score a cut-off goes if no score follows, relative to its size.
CLEARANCE = 1e-6


@dataclass(frozen=True)
class _Side:
    """One target's view of the rows: `below` should lie under the cut-off, and `above` over it."""

    sample: Sample
    held_out: Floats
    final: Floats
    below: Floats
    above: Floats


def choose_cutoffs(
    detection: Detection, targets: Targets, held_out: Floats, final: Floats | None = None
) -> list[Cutoff]:
    """Return no cut-off, one, or the two ends of a grey zone in rising order.

    Parameters
    ----------
    detection : Detection
        The labelled rows, and the class to detect.
    targets : Targets
        The specificity and the sensitivity to reach. Either may be None.
    held_out, final : (n,) floats
        The two sets of scores. A score that was not fitted, such as a measurement, has only one.

    Examples
    --------
    With 19 negative rows, a specificity of 90% takes the lowest 18.

    >>> import numpy as np
    >>> from companion.audit.study.cutoffs import choose_cutoffs
    >>> from companion.audit.study.detection import Detection
    >>> from companion.audit.study.rates import Sample
    >>> sample = Sample(np.repeat([0, 1], 19), None)
    >>> detection = Detection(sample, 1, np.array([0.5, 0.5]))
    >>> targets = {"specificity": 0.9, "sensitivity": None}
    >>> choose_cutoffs(detection, targets, np.arange(1.0, 39.0))[0]["score"]
    18.5
    """
    final = held_out if final is None else final
    upward = _Side(detection.sample, held_out, final, detection.others, detection.cases)
    downward = _Side(detection.sample, -held_out, -final, detection.cases, detection.others)

    cutoffs = []
    if targets["sensitivity"]:
        cut, reachable = _place(downward, targets["sensitivity"])
        sensitivity = _chosen_rate(downward, cut)
        specificity = _other_rate(downward, cut)
        unreachable: list[RateName] = [] if reachable else ["sensitivity"]
        cutoffs.append(_describe(detection, -cut, sensitivity, specificity, unreachable))
    if targets["specificity"]:
        cut, reachable = _place(upward, targets["specificity"])
        sensitivity = _other_rate(upward, cut)
        specificity = _chosen_rate(upward, cut)
        unreachable = [] if reachable else ["specificity"]
        cutoffs.append(_describe(detection, cut, sensitivity, specificity, unreachable))
    if len(cutoffs) < 2 or cutoffs[0]["score"] < cutoffs[1]["score"]:
        return cutoffs

    # Any score between the two meets both targets, so no grey zone is needed.
    cut = _clear_of_ties(final, (cutoffs[0]["score"] + cutoffs[1]["score"]) / 2)
    sensitivity = _chosen_rate(downward, -cut)
    specificity = _chosen_rate(upward, cut)
    unreachable = cutoffs[0]["unreachable"] + cutoffs[1]["unreachable"]
    return [_describe(detection, cut, sensitivity, specificity, unreachable)]


def _describe(
    detection: Detection,
    cut: float,
    sensitivity: Rate,
    specificity: Rate,
    unreachable: list[RateName],
) -> Cutoff:
    rates = four_rates(detection.prevalence[detection.positive], sensitivity, specificity)
    return {"score": cut, **rates, "unreachable": unreachable}


def _place(side: _Side, target: float) -> tuple[float, bool]:
    """Return the cut-off, and whether the target is met without putting every row below it.

    Where a tie at the top blocks the target, as at the highest titre, the cut-off goes just under
    that tie. In every other case it meets the target, even if no row lies above it.
    """
    share = target / _discount(side)
    last = max(_quantile(side, side.held_out, share), _quantile(side, side.final, share))
    cut = _clear_of_ties(side.final, _halfway_to_next(side.held_out, last))
    if (side.final > cut).any():
        return cut, True
    at_the_top = np.isclose(side.final, side.final.max(), rtol=TIE, atol=0)
    is_blocked_by_a_tie = 1 < at_the_top.sum() < len(at_the_top)
    if not is_blocked_by_a_tie:
        return cut, False
    just_under_the_top = -_halfway_to_next(-side.final, -side.final.max())  # Mirrored, it is next.
    return just_under_the_top, False


def _quantile(side: _Side, score: Floats, share: float) -> float:
    """The lowest score with this share of the rows `below` at or under it."""
    weights = side.below * side.sample.survey
    used = weights > 0
    share = min(share - TIE, 1)  # Rounding must not turn exactly k rows into k + 1.
    return float(np.quantile(score[used], share, weights=weights[used], method="inverted_cdf"))


def _discount(side: _Side) -> float:
    """The factor n / (n + 1), where n is the effective number of the rows `below`.

    How alike a group's rows are is judged at the median, since few rows lie out in the tail.
    """
    upper_half = side.held_out > _quantile(side, side.held_out, 0.5)
    size = side.sample.size(upper_half, side.below)
    return size / (size + 1)


def _halfway_to_next(score: Floats, last: float) -> float:
    """The point halfway from `last` to the next higher score, or just past it if there is none."""
    higher = score[score > last + TIE * abs(last)]
    if len(higher) == 0:
        return float(last + max(CLEARANCE * abs(last), np.finfo(float).tiny))
    return float(last + higher.min()) / 2


def _clear_of_ties(final: Floats, cut: float) -> float:
    """Raise a cut-off that lies just over a tie, such as one titre, to midway to the next score.

    The folds' models score equal rows a little differently, and a cut-off among those scores would
    give equal rows different results.
    """
    passed = final[final <= cut + TIE * abs(cut)]
    if len(passed) == 0:
        return cut
    level = passed.max()
    tied = np.isclose(passed, level, rtol=TIE, atol=0).sum() > 1
    return max(cut, _halfway_to_next(final, level)) if tied else cut


def _counted(side: _Side, hits: np.ndarray, rows: Floats) -> Rate:
    return exact_rate(side.sample.share(hits, rows), side.sample.size(hits, rows))


def _chosen_rate(side: _Side, cut: float) -> Rate:
    """The rate that the cut-off was chosen for, as new rows will show it: k / (n + 1).

    For a cut-off placed by rank the true rate has a beta distribution, and Clopper and Pearson's
    interval holds it at least 95% of the time.
    """
    rates = [_counted(side, score <= cut, side.below) for score in (side.held_out, side.final)]
    worse = min(rates, key=lambda rate: rate["value"])
    expected = max(worse["value"] * _discount(side), worse["low"])
    return as_rate(expected, worse["low"], worse["high"])


def _other_rate(side: _Side, cut: float) -> Rate:
    """The rate on the rows `above`, which had no say in the cut-off.

    For a fixed score, Clopper and Pearson's interval would hold at least 95% of the time. The final
    model's score is not quite that of the folds' models, so the interval spans both of theirs.
    """
    rates = [_counted(side, score > cut, side.above) for score in (side.held_out, side.final)]
    return as_rate(
        min(rate["value"] for rate in rates),
        min(rate["low"] for rate in rates),
        max(rate["high"] for rate in rates),
    )
