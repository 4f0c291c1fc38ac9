"""The best single measurement: the baseline that a model has to beat."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from companion._shared.arrays import Codes, Floats, Mask
from companion.audit.reading.columns import Feature
from companion.audit.records import BestSingle, Targets
from companion.audit.study.cutoffs import choose_cutoffs
from companion.audit.study.detection import Detection, roc
from companion.audit.study.units import describe_threshold

MERIT_DIGITS = 6  # Ranks are kept in single precision; columns that agree this far are tied.


@dataclass(frozen=True)
class Columns:
    """The ``(n, d)`` measurements and their ranks, with each column's name and feature."""

    values: Floats
    ranks: np.ndarray
    names: list[str]
    features: list[Feature]


def centred_ranks(X: Floats) -> np.ndarray:
    """Each column's ranks, from -0.5 to 0.5, with a missing value in the middle."""
    ranks = np.zeros(X.shape, np.float32)
    for i, values in enumerate(X.T):
        known = ~np.isnan(values)
        ranks[known, i] = (rankdata(values[known]) - 0.5) / max(known.sum(), 1) - 0.5
    return ranks


def best_single(
    detection: Detection, targets: Targets, columns: Columns, folds: Codes
) -> BestSingle:
    """Find the column that does best alone.

    The best of many columns looks good by chance, so the rates come from scoring each fold by the
    column that the other folds choose. The column that is named is the choice of all the rows.
    """
    held_out = np.empty(len(folds))
    for fold in np.unique(folds):
        inside = folds == fold
        column, sign = _best_column(detection, targets, columns.ranks, train=~inside)
        held_out[inside] = sign * columns.ranks[inside, column]

    every_row = np.ones(len(folds), dtype=bool)
    column, sign = _best_column(detection, targets, columns.ranks, train=every_row)
    name = columns.names[column]
    feature = columns.features[column]
    readings = columns.values[:, column]
    readings = np.nan_to_num(readings, nan=np.nanmedian(readings))
    values = [sign * cut["score"] for cut in choose_cutoffs(detection, targets, sign * readings)]
    return {
        "column": name,
        "in_units": [describe_threshold(name, feature, value, sign > 0) for value in values],
        "cutoffs": choose_cutoffs(detection, targets, held_out),
        **roc(detection, held_out),
    }


def _best_column(
    detection: Detection, targets: Targets, ranks: np.ndarray, train: Mask
) -> tuple[int, int]:
    """The column, and its sign, with the largest sum of the AUC and the rates at the targets."""
    weights = (detection.cases + detection.others) * detection.sample.survey
    is_case = train & detection.is_case & (weights > 0)
    is_other = train & ~detection.is_case & (weights > 0)
    if not (is_case.any() and is_other.any()):
        return 0, 1
    cases = _Rows(ranks[is_case], weights[is_case])
    others = _Rows(ranks[is_other], weights[is_other])

    # The difference of the mean ranks is the AUC less a half.
    area = cases.mean(cases.ranks) - others.mean(others.ranks)
    signs = (1, -1)
    merits = []
    for sign in signs:
        merit = sign * area
        if targets["specificity"]:
            merit += _share_beyond(cases, others, sign, targets["specificity"])
        if targets["sensitivity"]:
            merit += _share_beyond(others, cases, -sign, targets["sensitivity"])
        merits.append(merit)
    which, column = divmod(int(np.round(merits, MERIT_DIGITS).argmax()), ranks.shape[1])
    return column, signs[which]


@dataclass(frozen=True)
class _Rows:
    ranks: np.ndarray
    weights: Floats

    def mean(self, values: np.ndarray) -> Floats:
        return self.weights @ values / self.weights.sum()


def _share_beyond(counted: _Rows, reference: _Rows, sign: int, share: float) -> Floats:
    """For each column, the share of `counted` that lies beyond this share of `reference`."""
    weights = reference.weights if np.ptp(reference.weights) else None  # Weights force a sort.
    cut = np.quantile(sign * reference.ranks, share, axis=0, weights=weights, method="inverted_cdf")
    return counted.mean(sign * counted.ranks > cut)
