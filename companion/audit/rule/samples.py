"""From a plate's rows to its samples: controls stand apart, and a sample's wells must agree."""

from collections import Counter
from typing import Literal

import numpy as np
import pandas as pd

from companion._shared.arrays import Codes, Mask
from companion._shared.ties import largest_first
from companion.audit.model.calls import GREY, NEGATIVE, NO_RESULT, POSITIVE, ZONE_NAMES, Calls
from companion.audit.reading.dataset import Dataset
from companion.audit.records import Outcome, no_rate
from companion.audit.rule.locked import LockedRule

MOST_NAMED = 400  # samples of one outcome, which is more than a plate of 384 wells has

OutcomeKind = Literal["positive", "grey", "repeat", "negative", "class"]


def is_excluded(new: Dataset) -> Mask:
    """The rows that the rule's contract does not cover, such as another dye's."""
    return new.wells.barred != ""


def is_control(new: Dataset) -> Mask:
    """The blanks, controls and standards. Like the excluded rows, they are in no count."""
    return ~new.wells.is_sample & ~is_excluded(new)


def join_wells(new: Dataset, calls: Calls) -> Calls:
    """Give a sample one result. Wells that disagree give none, and a lost well has no say."""
    counted = new.wells.is_sample
    read = counted & ~calls.no_result
    results = _distinct_in_sample(new, calls.result, read)
    classes = _distinct_in_sample(new, calls.call, read)

    lost = counted & ~read & (results == 1)
    reason = "This well has no result. The sample's is that of its other wells."
    calls = calls.marked(lost, NO_RESULT, reason)
    unsure = read & (classes > 1) & (calls.status == "decided")
    calls = calls.marked(unsure, "undecided", "The sample's wells disagree on which class it is.")
    disagree = read & (results > 1)
    own = calls.result_names(new.classes)[disagree]
    reasons = "Repeat this sample: its wells disagree. This one reads “" + own + "”."
    calls = calls.marked(disagree, NO_RESULT, reasons)
    excluded = is_excluded(new)
    return calls.marked(excluded, NO_RESULT, new.wells.barred[excluded])


def _distinct_in_sample(new: Dataset, values: Codes, read: Mask) -> Codes:
    """For each row, how many different values its sample has among the wells that were `read`."""
    by_sample = pd.Series(values).where(read).groupby(new.wells.replicates)
    return by_sample.transform("nunique").to_numpy()


def outcomes(rule: LockedRule, new: Dataset, calls: Calls) -> list[Outcome]:
    """Sort a new file's samples by their result, in the order of a report. Each is in one."""
    counted = np.flatnonzero(new.wells.is_sample)
    samples = new.wells.replicates
    results_first = counted[np.argsort(calls.no_result[counted], kind="stable")]
    _, first = np.unique(samples[results_first], return_index=True)
    spokesmen = np.sort(results_first[first])  # For each sample, the row that speaks for it.

    # To be in the grey zone is itself the doubt, and needs no second mention.
    doubted = (calls.status != "decided") & ~calls.no_result & ~calls.grey
    in_doubt = np.isin(samples[spokesmen], samples[doubted])
    names = _sample_names(new, spokesmen)

    found: list[Outcome] = []
    for kind, name, result in _possible_results(rule):
        members = calls.result[spokesmen] == result
        sure = [] if kind == "negative" else names[members & ~in_doubt][:MOST_NAMED].tolist()
        found.append(
            {
                "kind": kind,
                "name": name,
                "rows": int((calls.result[counted] == result).sum()),
                "count": int(members.sum()),
                "count_in_doubt": int((members & in_doubt).sum()),
                "samples": sure,
                "samples_in_doubt": names[members & in_doubt][:MOST_NAMED].tolist(),
                "predictive_value": no_rate(),
            }
        )
    return found


def _possible_results(rule: LockedRule) -> list[tuple[OutcomeKind, str, int]]:
    """The kind, the name and the code in `Calls.result` of each, with those to act on first."""
    repeat: tuple[OutcomeKind, str, int] = ("repeat", NO_RESULT, -1)
    if rule.positive is None:
        rarest_first = largest_first(-rule.prevalence)
        return [repeat, *(("class", rule.fitted.classes[j], j) for j in rarest_first)]
    results: list[tuple[OutcomeKind, str, int]] = [("positive", ZONE_NAMES[POSITIVE], POSITIVE)]
    if len(rule.cutoffs) == 2:
        results.append(("grey", ZONE_NAMES[GREY], GREY))
    return [*results, repeat, ("negative", ZONE_NAMES[NEGATIVE], NEGATIVE)]


def _sample_names(new: Dataset, rows: Codes) -> np.ndarray:
    """Name samples as the file does, and by their row where that name is absent or not unique."""
    given = new.wells.names[rows].tolist()
    uses = Counter(given)
    names = []
    for name, row in zip(given, new.rows[rows], strict=True):
        if name and uses[name] == 1:
            names.append(name)
        else:
            names.append(f"{name} (row {row})" if name else f"row {row}")
    return np.array(names, dtype=object)
