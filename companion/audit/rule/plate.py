"""Classify a new file by a locked rule: a result for each sample, and the prevalence behind them.

A *doubt* is a sign that the rows are not what the rule was audited on: their unit, their range,
their mixture or their labels. It reaches each of them, and withholds their prevalence. So does a
rule that failed its audit.
"""

from dataclasses import dataclass, replace

import numpy as np

from companion._shared.arrays import Codes, Floats, Mask
from companion.audit import checks
from companion.audit.model.calls import Calls
from companion.audit.reading.dataset import Dataset
from companion.audit.records import (
    Estimate,
    NewFile,
    NewSubset,
    Outcome,
    PrevalenceSource,
    as_rate,
    no_rate,
)
from companion.audit.rule import samples
from companion.audit.rule.estimate import Estimated, estimate
from companion.audit.rule.locked import LockedRule
from companion.audit.study import comparison, counts
from companion.audit.study.rates import complement, predictive_value

#: A class counts as at least so many rows, so that one estimated at zero can still be called.
FEWEST_ROWS = 0.5
#: How often a sound file may fail the mixture check, over all its subsets.
NO_MIXTURE = 0.01


@dataclass(frozen=True)
class _Part:
    """The samples of the file or of one subset, with their estimate and the doubts about them."""

    rows: Codes
    estimated: Estimated
    doubts: list[str]


def classify(
    rule: LockedRule, new: Dataset, given: Floats | None = None, audited: Dataset | None = None
) -> tuple[NewFile, Calls]:
    """Check a new file, call its rows, and estimate its prevalence.

    `given` is a prevalence to use in place of the rule's. `audited` is the table that made the
    rule, within its audit. Only there may the calls follow the file's own estimate.
    """
    found = checks.check_new(new, rule.schema, audited)
    of_rows = [warning.text for warning in found if not warning.whole_file]
    of_file = [warning.text for warning in found if warning.whole_file]
    if rule.audit["level"] == "poor":
        of_file.append("The rule is not shown to do better than guessing.")

    calls = samples.join_wells(new, rule.call(new))
    counted = np.flatnonzero(new.wells.is_sample)
    subsets = counts.subsets(new, counted)
    looks = 1 + len(subsets)
    whole = _examine(rule, new, calls, counted, looks)
    whole = replace(whole, doubts=of_file + whole.doubts)
    parts = {name: _examine(rule, new, calls, rows, looks) for name, rows in subsets.items()}
    doubts = whole.doubts + [
        f"In “{name}”: {part.doubts[0]}" for name, part in parts.items() if part.doubts
    ]
    shown = _show(whole.estimated, doubts + of_rows, in_doubt=bool(doubts))

    may_follow = audited is not None and not rule.cutoffs
    prevalence, source = _prevalence_of_calls(rule, given, shown, may_follow)
    if prevalence is not rule.prevalence:
        calls = samples.join_wells(new, rule.call(new, prevalence))
    # A labelled row is there to test the statuses, and keeps its own unless the checks object.
    keeps_status = (new.y >= 0) & (not of_file)
    for part in [*parts.values(), whole]:
        calls = _pass_on_doubt(calls, part, keeps_status)

    by: list[NewSubset] = [
        {
            "name": name,
            **counts.tally(new, calls, part.rows),
            **_show(part.estimated, part.doubts, in_doubt=bool(whole.doubts or part.doubts)),
        }
        for name, part in parts.items()
    ]
    outcomes = samples.outcomes(rule, new, calls)
    assumed, assumed_source = _add_predictive_values(outcomes, rule, shown, prevalence, source)
    summary: NewFile = {
        **counts.describe_file(new, calls, counted),
        **shown,
        "samples": sum(outcome["count"] for outcome in outcomes),
        "controls": int(samples.is_control(new).sum()),
        "excluded": int(samples.is_excluded(new).sum()),
        "by": by,
        "outcomes": outcomes,
        "prevalence": prevalence.tolist(),
        "prevalence_source": source,
        "assumed_prevalence": assumed,
        "assumed_source": assumed_source,
    }
    return summary, calls


def _examine(rule: LockedRule, new: Dataset, calls: Calls, rows: Codes, looks: int) -> _Part:
    """Estimate from some rows, and test them. `looks` sets of rows share the false alarms."""
    estimated = estimate(rule.fitted, new, rows, calls.assessed.leeway)
    doubts = []
    tally = counts.tally(new, calls, rows)
    disagreement = comparison.shortfall(tally, new.classes, rule.audit["sensitivity"], looks)
    if estimated.interval is not None and not disagreement:
        disagreement = comparison.ruled_out(tally, estimated.interval, new.classes, looks)
    if disagreement:
        doubts.append(f"The file's own labels disagree: {disagreement}")
    if estimated.mixture_p_value is not None and estimated.mixture_p_value < NO_MIXTURE / looks:
        doubts.append(
            "The readings are no mixture of the audited classes. Something besides the prevalence "
            "has changed, such as the instrument, the population or a new class."
        )
    return _Part(rows, estimated, doubts)


def _show(estimated: Estimated, warnings: list[str], in_doubt: bool) -> Estimate:
    """What a summary says of an estimate: nothing, if the rows behind it are in doubt."""
    if in_doubt:
        estimated = Estimated(mixture_p_value=estimated.mixture_p_value)
    return {
        "prevalence_estimate": None if estimated.shares is None else estimated.shares.tolist(),
        "prevalence_interval": None if estimated.interval is None else estimated.interval.tolist(),
        "mixture_p_value": estimated.mixture_p_value,
        "checkable": estimated.checkable,
        "rows_estimated": estimated.rows,
        "calls_in_doubt": in_doubt,
        "warnings": warnings + estimated.caveats,
        "caveats": estimated.caveats,
    }


def _pass_on_doubt(calls: Calls, part: _Part, keeps_status: Mask) -> Calls:
    """Give each result of a doubted part the doubt as its reason, and make it undecided."""
    if not part.doubts:
        return calls
    doubt = f"In doubt with the rest of its file. {part.doubts[0]}"
    rows = part.rows[~calls.no_result[part.rows]]
    status = calls.status[rows]
    status[(status == "decided") & ~keeps_status[rows]] = "undecided"
    return calls.marked(rows, status, doubt)


def _off_zero(shown: Estimate) -> Floats:
    class_rows = np.multiply(shown["prevalence_estimate"] or [], shown["rows_estimated"])
    class_rows = np.maximum(class_rows, FEWEST_ROWS)
    return class_rows / class_rows.sum()


def _prevalence_of_calls(
    rule: LockedRule, given: Floats | None, shown: Estimate, may_follow: bool
) -> tuple[Floats, PrevalenceSource]:
    if given is not None:
        return given, "given"
    if rule.audit["prevalence_given"]:
        return rule.prevalence, "given"
    if may_follow and shown["prevalence_estimate"] and not shown["warnings"]:
        return _off_zero(shown), "estimate"
    return rule.prevalence, "audited file"


def _add_predictive_values(
    outcomes: list[Outcome],
    rule: LockedRule,
    shown: Estimate,
    prevalence: Floats,
    source: PrevalenceSource,
) -> tuple[float | None, PrevalenceSource]:
    """Say how often a result by a cut-off is right, and return the prevalence that this assumes.

    The audited file's mix is only a stand-in. Where the new file rules it out, the estimate takes
    its place, and the intervals allow for that one's own.
    """
    point = rule.audit["operating_point"]
    if not point or not point["cutoffs"] or rule.positive is None or shown["calls_in_doubt"]:
        return None, source
    share = prevalence[rule.positive]
    ill = as_rate(share, share, share)
    if source == "audited file" and shown["prevalence_interval"]:
        low, high = shown["prevalence_interval"][rule.positive]
        if not low <= share <= high:
            share = _off_zero(shown)[rule.positive]
            ill = as_rate(share, min(low, share), max(high, share))
            source = "estimate"

    upper = point["cutoffs"][-1]
    lower = point["cutoffs"][0]
    values = {
        "positive": predictive_value(ill, upper["sensitivity"], upper["specificity"]),
        "negative": predictive_value(complement(ill), lower["specificity"], lower["sensitivity"]),
    }
    for outcome in outcomes:
        outcome["predictive_value"] = values.get(outcome["kind"], no_rate())
    return ill["value"], source
