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


def subsets(data: Dataset, rows: Codes) -> dict[str, Codes]:
    """Split some rows by the values of the --by column, less those that have no weight at all."""
    if data.by is None:
        return {}
    places = pd.Series(rows).groupby(data.by[rows], sort=False).indices
    if len(places) > MOST_SUBSETS:
        raise ValueError(
            f"--by: {data.name} has {len(places):,} values there. The limit is {MOST_SUBSETS}."
        )
    found = {name: rows[place] for name, place in places.items()}
    if data.weights is None:
        return found
    return {name: part for name, part in found.items() if data.weights[part].any()}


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


def describe_file(data: Dataset, calls: Calls, rows: Codes) -> FileSummary:
    """The counts of a file's samples, their consistency, and how the file was read."""
    assessed = calls.assessed
    status = calls.status[rows]
    inconsistent = status == "inconsistent"
    sure_loss = np.where(calls.no_result, 0, assessed.contradictions.sure_loss)[rows]
    return {
        "file": data.name,
        **tally(data, calls, rows),
        "weighted": data.weights is not None,
        "inconsistent": int(inconsistent.sum()),
        "contested": int((inconsistent & assessed.contradictions.contested[rows]).sum()),
        "undecided": int((status == "undecided").sum()),
        "inconsistent_rate": _mean(inconsistent),
        "sure_loss": _mean(sure_loss),
        "material_loss_rate": _mean(sure_loss > MATERIAL_LOSS),
        "mean_width": _mean(assessed.width[rows]),
        "non_monotone_rate": _mean(~assessed.monotone[rows]),
        "columns_left_out": data.left_out,
        "skipped_rows": data.skipped_rows,
        "notes": data.notes,
    }


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0  # A plate may hold only controls.
