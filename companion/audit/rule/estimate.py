"""Estimate the prevalence behind some wells, or say why that can't be done without bias."""

from dataclasses import dataclass, field

import numpy as np

from companion._shared.arrays import Codes, Floats, Mask
from companion.audit.model.fitted import Fitted
from companion.audit.model.gaps import Leeway
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.words import count
from companion.prevalence import PrevalenceEstimate

#: A limit such as "<5" matters if it leaves the density ratio open by over a quarter.
MATERIAL_SWING = np.log10(1.25)
#: Up to this share of the samples, such limits are taken as readings, and widen the interval.
FEW_LIMITS = 0.01
#: The values that are tried between a limit and the end of the audited range.
LIMIT_STEPS = 5
#: The words by which the estimator's own warning on the mixture check is known.
NO_MIXTURE_WORDS = "not a mixture"


@dataclass(frozen=True)
class Estimated:
    """The shares ``(K,)`` and their intervals ``(K, 2)``, if any, from so many rows."""

    rows: int = 0
    shares: Floats | None = None
    interval: Floats | None = None
    mixture_p_value: float | None = None
    checkable: bool = False
    caveats: list[str] = field(default_factory=list)


def estimate(fitted: Fitted, new: Dataset, rows: Codes, leeway: Leeway) -> Estimated:
    """Estimate from those of the `rows` that have their key readings. Each sample counts once.

    A reading written as a limit inside the audited range stands for every value beyond it. The
    audited classes are then compared with the file only as finely as such a reading allows.
    """
    rows = rows[~leeway.lacks_key_reading(new.X)[rows]]
    samples = new.wells.replicates[rows]
    weights = 1 / np.bincount(samples)[samples]
    if new.weights is not None:
        weights *= new.weights[rows]
    if not weights.any():
        return Estimated(caveats=["No sample has the readings to estimate a prevalence from."])

    X = new.X[rows]
    low, high = new.intervals(rows)
    swings = (leeway.fall + leeway.rise)[rows] > MATERIAL_SWING
    is_limit = (new.beyond[rows] != 0) & (low < high) & swings[:, None]
    limited = is_limit.any(axis=1)
    limited_share = weights @ limited / weights.sum()
    groups = samples if new.groups is None else new.groups[rows]
    if limited_share <= FEW_LIMITS:
        return _describe(fitted.estimate(X, groups, weights), len(rows), margin=limited_share)

    far_ends = np.where(is_limit, np.where(new.beyond[rows] < 0, low, high), X)
    found = fitted.estimate(X, groups, weights, _hidden_readings(X, far_ends, is_limit))
    if np.ptp(found.interval, axis=1).max() < 1:
        return _describe(found, len(rows))
    caveat = (
        f"In {count(int(limited.sum()), 'row')} a reading is only a limit inside the audited "
        "range, which hides too much to estimate a prevalence. Give the readings themselves."
    )
    return Estimated(caveats=[caveat])


def _hidden_readings(X: Floats, far_ends: Floats, is_limit: Mask) -> list[Floats]:
    """Move all the limits toward their far ends together, and then each column's alone."""
    together = list(np.linspace(X, far_ends, LIMIT_STEPS)[1:])
    columns = np.flatnonzero(is_limit.any(axis=0))
    alone = [np.where(np.arange(X.shape[1]) == j, far_ends, X) for j in columns]
    return together + alone if len(columns) > 1 else together


def _describe(found: PrevalenceEstimate, rows: int, margin: float = 0.0) -> Estimated:
    p_value = float(found.mixture_p_value)
    return Estimated(
        rows=rows,
        shares=found.estimate,
        interval=np.clip(found.interval + [-margin, margin], 0, 1),
        mixture_p_value=p_value if np.isfinite(p_value) else None,
        checkable=bool(found.checkable),
        caveats=[text for text in found.warnings if NO_MIXTURE_WORDS not in text],
    )
