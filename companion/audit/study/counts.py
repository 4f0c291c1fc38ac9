"""Count the calls of a file, and of each of its subsets."""

import numpy as np
import pandas as pd

from companion._shared.arrays import Codes
from companion.audit.model.calls import Calls
from companion.audit.model.consistency import MATERIAL_LOSS
from companion.audit.reading.dataset import Dataset
from companion.audit.records import FileSummary, Tally
from companion.audit.study.rates import Sample

MOST_SUBSETS = 200


def subsets(data: Dataset) -> dict[str, Codes]:
    """The rows of each value of the --by column, unless they have no weight at all."""
    if data.by is None:
        return {}
    found = pd.Series(data.y).groupby(data.by, sort=False).indices
    if len(found) > MOST_SUBSETS:
        raise ValueError(
            f"--by: {data.name} has {len(found):,} values there. The limit is {MOST_SUBSETS}."
        )
    if data.weights is None:
        return found
    return {name: rows for name, rows in found.items() if data.weights[rows].any()}


def tally(data: Dataset, calls: Calls, rows: Codes) -> Tally:
    """Count some rows' calls, and compare them with their labels where they have any.

    A row in the grey zone counts as its most probable class. A row without a result counts as not
    right in ``accuracy``, which is a share of all the labelled rows. The other rates leave it out.
    """
    sample = Sample(data.y, data.groups, data.weights).take(rows)
    y = sample.y
    call = calls.call[rows]
    grey = calls.grey[rows]
    no_result = calls.no_result[rows]
    labelled = y >= 0
    compared = labelled & ~no_result
    classes = range(len(data.classes))
    accuracy = sample.rate_if_any((call == y) & ~no_result, labelled)
    of_calls = sample.rate_if_any(call == y, compared)
    return {
        "rows": len(rows),
        "class_counts": np.bincount(y[labelled], minlength=len(classes)).tolist(),
        "call_counts": np.bincount(call[~grey & ~no_result], minlength=len(classes)).tolist(),
        "grey": int(grey.sum()),
        "no_result": int(no_result.sum()),
        "accuracy": accuracy["value"],
        "accuracy_interval": [accuracy["low"], accuracy["high"]],
        "call_accuracy": of_calls["value"],
        "call_accuracy_interval": [of_calls["low"], of_calls["high"]],
        "labelled_share": [sample.rate_if_any(y == j, labelled) for j in classes],
        "sensitivity": [sample.rate_if_any(call == j, compared & (y == j)) for j in classes],
        "specificity": [sample.rate_if_any(call != j, compared & (y != j)) for j in classes],
    }


def describe_file(data: Dataset, calls: Calls) -> FileSummary:
    """The counts of all the rows, their consistency, and how the file was read."""
    assessed = calls.assessed
    sure_loss = np.where(calls.no_result, 0, assessed.contradictions.sure_loss)
    return {
        "file": data.name,
        **tally(data, calls, np.arange(len(data.y))),
        "weighted": data.weights is not None,
        "inconsistent": int(calls.inconsistent.sum()),
        "contested": int((calls.inconsistent & assessed.contradictions.contested).sum()),
        "undecided": int(calls.undecided.sum()),
        "inconsistent_rate": float(calls.inconsistent.mean()),
        "sure_loss": float(sure_loss.mean()),
        "material_loss_rate": float(np.mean(sure_loss > MATERIAL_LOSS)),
        "mean_width": float(assessed.width.mean()),
        "non_monotone_rate": float(1 - assessed.monotone.mean()),
        "columns_left_out": data.left_out,
        "skipped_rows": data.skipped_rows,
        "notes": data.notes,
    }
