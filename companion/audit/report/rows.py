"""Set out the calls row by row: the CSV files, and the lists of samples in a report."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from companion._shared.arrays import Codes, Floats, Mask
from companion.audit.model.calls import NEGATIVE, POSITIVE, Calls
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.words import listing
from companion.audit.records import Cutoff, NoRate, Outcome, Rate, no_rate

DIGITS = 6
NO_RESULT = "no result"
MOST_NAMED = 400  # samples of one outcome, which is more than a plate of 384 wells has
MOST_DOUBTFUL = 12  # rows of each doubtful status that an audit's report explains


@dataclass(frozen=True)
class Operating:
    """The positive class if there is one, its cut-offs, and the prevalence of each class."""

    positive: int | None
    cutoffs: list[Cutoff]
    prevalence: list[float]


@dataclass(frozen=True)
class DoubtfulRow:
    """A row that a report explains."""

    row: int
    sample: str
    label: str
    call: str
    reason: str


@dataclass(frozen=True)
class DoubtfulList:
    """The worst of the `total` rows that have a status."""

    status: str
    total: int
    rows: list[DoubtfulRow]


def row_table(
    data: Dataset, calls: Calls, operating: Operating, folds: Codes | None = None
) -> pd.DataFrame:
    """One line for each row, in the file's order. A row without a result has no figures."""
    assessed = calls.assessed
    names = np.array([*data.classes, ""], dtype=object)  # The class -1 has no name.

    def figure(values: Floats) -> Floats:
        return np.where(calls.no_result, np.nan, values).round(DIGITS)

    columns = {
        "label": names[data.y],
        "predicted": names[np.where(calls.no_result, -1, calls.call)],
        "confidence": figure(calls.of_call(assessed.probabilities)),
        "confidence_low": figure(calls.of_call(assessed.low)),
        "confidence_high": figure(calls.of_call(assessed.high)),
    }
    for name, probability in zip(data.classes, assessed.probabilities.T, strict=True):
        columns[f"p_{name}"] = figure(probability)
    columns["status"] = _statuses(calls)
    columns["reason"] = _reasons(data, calls)
    columns["filled_cells"] = data.missing_cells
    if folds is not None:
        columns["fold"] = folds
    columns["sure_loss"] = figure(assessed.contradictions.sure_loss)
    if calls.score is not None:
        columns["score"] = figure(calls.score)
    if calls.zone is not None:
        results = np.array(["negative", "grey zone", "positive", NO_RESULT], dtype=object)
        columns["result"] = results[np.where(calls.no_result, -1, calls.zone)]
    columns["wild_cells"] = data.wild_cells
    if calls.zone is not None and operating.positive is not None:
        negative = operating.cutoffs[0]["npv"]["value"]
        positive = operating.cutoffs[-1]["ppv"]["value"]
        by_zone = np.array([negative, None, positive], dtype=float)
        columns["predictive_value"] = figure(by_zone[calls.zone])
        columns["assumed_prevalence"] = np.full(
            len(data.y), operating.prevalence[operating.positive]
        ).round(DIGITS)

    identifiers = {}
    for name, cells in data.identifiers.items():
        is_taken = name == "row" or name in columns
        identifiers[f"{name} (input)" if is_taken else name] = cells.astype(object)
    return pd.DataFrame({"row": data.rows, **identifiers, **columns})


def _statuses(calls: Calls) -> np.ndarray:
    status = np.full(len(calls.call), "decided", dtype=object)
    status[calls.undecided] = "undecided"
    status[calls.inconsistent] = "inconsistent"
    status[calls.no_result] = NO_RESULT
    return status


def _reasons(data: Dataset, calls: Calls) -> np.ndarray:
    reasons = calls.reason.copy()
    names = np.array([feature.name for feature in data.inputs], dtype=object)
    rows = np.flatnonzero(calls.no_result)
    low, high = data.intervals(rows)
    for i, is_open in zip(rows, high > low, strict=True):
        missing = np.isnan(data.X[i])
        reasons[i] = _why_no_result(names, missing, only_a_limit=is_open & ~missing)
    return reasons


def _why_no_result(names: np.ndarray, missing: Mask, only_a_limit: Mask) -> str:
    if missing.all():
        return "Repeat this sample: it has no reading."
    causes = []
    if missing.any():
        causes.append(f"no reading of {listing(dict.fromkeys(names[missing]), quoted=False)}")
    if only_a_limit.any():
        causes.append(f"only a limit for {listing(names[only_a_limit], quoted=False)}")
    return f"Repeat this sample: it has {' and '.join(causes)}, which could change the result."


def doubtful(data: Dataset, calls: Calls) -> list[DoubtfulList]:
    """The inconsistent rows that lose most, and the undecided ones that are least sure."""
    labels = [*data.classes, ""]
    samples = data.identifiers.get(data.sample or "")
    orders = {
        "inconsistent": (calls.inconsistent, -calls.assessed.contradictions.sure_loss),
        "undecided": (calls.undecided, calls.of_call(calls.assessed.probabilities)),
    }
    lists = []
    for status, (has_status, key) in orders.items():
        members = np.flatnonzero(has_status)
        worst = members[key[members].round(DIGITS).argsort(kind="stable")[:MOST_DOUBTFUL]]
        rows = [
            DoubtfulRow(
                row=int(data.rows[i]),
                sample="" if samples is None else str(samples[i]),
                label=labels[data.y[i]],
                call=labels[calls.call[i]],
                reason=calls.reason[i],
            )
            for i in worst
        ]
        if rows:
            lists.append(DoubtfulList(status, len(members), rows))
    return lists


def outcomes(new: Dataset, calls: Calls, operating: Operating) -> list[Outcome]:
    """Sort a new file's rows by their result, in the order of a report. Each row is in one."""
    called = ~calls.no_result
    repeat = _outcome(new, calls, "repeat", NO_RESULT, calls.no_result)
    if operating.positive is None:
        rarest_first = np.argsort(np.round(operating.prevalence, DIGITS), kind="stable")
        return [repeat] + [
            _outcome(new, calls, "class", new.classes[j], called & (calls.call == j))
            for j in rarest_first
        ]
    if calls.zone is None:
        is_positive = calls.call == operating.positive
        return [
            _outcome(new, calls, "positive", "positive", called & is_positive),
            repeat,
            _outcome(new, calls, "negative", "negative", called & ~is_positive),
        ]
    ppv = operating.cutoffs[-1]["ppv"]
    npv = operating.cutoffs[0]["npv"]
    grey = [_outcome(new, calls, "grey", "grey zone", calls.grey)]
    return [
        _outcome(new, calls, "positive", "positive", called & (calls.zone == POSITIVE), ppv),
        *(grey if len(operating.cutoffs) == 2 else []),
        repeat,
        _outcome(new, calls, "negative", "negative", called & (calls.zone == NEGATIVE), npv),
    ]


def _outcome(
    new: Dataset,
    calls: Calls,
    kind: Literal["positive", "grey", "repeat", "negative", "class"],
    name: str,
    members: Mask,
    predictive_value: Rate | NoRate | None = None,
) -> Outcome:
    # To be in the grey zone is itself the doubt, and needs no second mention.
    in_doubt = members & (calls.undecided | calls.inconsistent) & ~calls.grey
    return {
        "kind": kind,
        "name": name,
        "rows": int(members.sum()),
        "rows_in_doubt": int(in_doubt.sum()),
        "samples": [] if kind == "negative" else _sample_names(new, members & ~in_doubt),
        "samples_in_doubt": _sample_names(new, in_doubt),
        "predictive_value": predictive_value or no_rate(),
    }


def _sample_names(data: Dataset, members: Mask) -> list[str]:
    """Name rows by their identifier, and by their number where that is absent or not unique."""
    shown = np.flatnonzero(members)[:MOST_NAMED]
    if data.sample is None:
        return [f"row {data.rows[i]}" for i in shown]
    identifiers = data.identifiers[data.sample].tolist()
    uses = Counter(identifiers)
    names = []
    for i in shown:
        identifier = identifiers[i]
        if not identifier:
            names.append(f"row {data.rows[i]}")
        elif uses[identifier] > 1:
            names.append(f"{identifier} (row {data.rows[i]})")
        else:
            names.append(identifier)
    return names
