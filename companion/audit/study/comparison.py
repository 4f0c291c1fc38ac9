"""Compare some labelled rows, a site's or a new file's, with the audit as a whole."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from companion._shared.arrays import Floats
from companion.audit.reading.words import percent
from companion.audit.records import NoRate, Rate, Tally, is_known

#: How often sets of rows that are as good as the audit's may be called worse, over all of them.
FALSE_ALARMS = 0.01
#: With enough rows any shortfall is significant, so it must also be this large.
MATERIAL_SHORTFALL = 0.03
#: The labels of a lone file may lie this many half-widths of its 95% interval from the middle. That
#: is three standard errors, which they pass by chance about three times in a thousand.
HALF_WIDTHS = 1.5
LEAST_SLACK = 0.01  # A miss of under a point does not matter, however narrow the interval.


def shortfall(
    found: Tally, classes: list[str], audited: Sequence[Rate | NoRate], looks: int = 1
) -> str | None:
    """Say where the calls on some labelled rows do worse than the audit's, beyond chance.

    `audited` is each class's sensitivity in the audit, and `looks` counts the sets of rows that are
    judged like this. The accuracy is compared first, and then each class. Each is a one-sided test
    of a difference of two shares, whose error is Newcombe's, from their Wilson intervals.
    """
    level = FALSE_ALARMS / (len(classes) + 1) / looks
    widening = ndtri(level) / ndtri(0.025)  # from the end of a 95% interval to this level

    def sentence(subject: str, value: float, high: float, expected: Rate) -> str | None:
        error = np.hypot(high - value, expected["value"] - expected["low"])
        if expected["value"] - value <= max(widening * error, MATERIAL_SHORTFALL):
            return None
        return (
            f"{percent(value)} of {subject} are called rightly, where the whole audit leads one to "
            f"expect {percent(expected['value'])}."
        )

    sentences = []
    accuracy = found["call_accuracy"]
    accuracy_high = found["call_accuracy_interval"][1]
    overall = _expected_accuracy(found["labelled_share"], audited)
    if accuracy is not None and accuracy_high is not None and overall is not None:
        sentences.append(sentence("the rows", accuracy, accuracy_high, overall))
    for name, rate, expected in zip(classes, found["sensitivity"], audited, strict=True):
        if is_known(rate) and is_known(expected):
            sentences.append(sentence(f"“{name}”", rate["value"], rate["high"], expected))
    return next(filter(None, sentences), None)


def _expected_accuracy(
    shares: Sequence[Rate | NoRate], sensitivities: Sequence[Rate | NoRate]
) -> Rate | None:
    """The accuracy that these sensitivities give on this mix of the classes."""
    mix = np.array([share["value"] for share in shares if is_known(share)])
    known = [rate for rate in sensitivities if is_known(rate)]
    if len(mix) < len(shares) or len(known) < len(shares):
        return None
    value = float(mix @ [rate["value"] for rate in known])
    below = float(np.linalg.norm(mix * [rate["value"] - rate["low"] for rate in known]))
    above = float(np.linalg.norm(mix * [rate["high"] - rate["value"] for rate in known]))
    return {"value": value, "low": value - below, "high": value + above}


def ruled_out(found: Tally, intervals: Floats, classes: list[str], looks: int = 1) -> str | None:
    """Say whether the labels, if every row has one, lie well outside the estimate's `intervals`.

    `looks` counts the sets of rows that are judged like this, which share one chance of an alarm.
    """
    level = ndtr(HALF_WIDTHS * ndtri(0.025)) / looks
    widening = ndtri(level) / ndtri(0.025)
    if sum(found["class_counts"]) < found["rows"]:
        return None
    for name, share, (low, high) in zip(classes, found["labelled_share"], intervals, strict=True):
        slack = max(LEAST_SLACK, (widening - 1) * (high - low) / 2)
        if is_known(share) and not low - slack <= share["value"] <= high + slack:
            return f"{percent(share['value'])} are “{name}”, which the estimate rules out."
    return None
