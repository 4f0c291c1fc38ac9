"""Give a cut-off as the bench reads it: in the measurement's own units, or as a titre."""

from collections.abc import Callable

import numpy as np

from companion._shared.arrays import Floats
from companion.audit.reading.columns import Feature

STEPS = 500
PASSES = 3  # Each narrows the search to one step, which makes eight digits in all.


def describe_threshold(name: str, feature: Feature, value: float, upward: bool) -> str:
    """Return words such as "IgG 0.42 mg/L or more"."""
    if feature.categories:
        return name if upward else f"not {name}"
    return f"{name} {feature.threshold(value, upward)}"


def cutoff_in_units(
    features: list[Feature], score: Callable[[Floats], Floats], cutoff: float
) -> str | None:
    """Say which readings score above the cut-off, for a model of one measurement.

    `score` takes ``(n, 1)`` readings. The answer is None for a model of several measurements, and
    for one whose score does not cross the cut-off exactly once within the audited range.
    """
    feature = features[0]
    if len(features) > 1 or feature.range is None:
        return None
    low, high = feature.range.seen
    for _ in range(PASSES):
        readings = np.linspace(low, high, STEPS + 1)
        positive = score(readings[:, None]) > cutoff
        crossings = np.flatnonzero(positive[1:] != positive[:-1])
        if len(crossings) != 1:
            return None
        low = readings[crossings[0]]
        high = readings[crossings[0] + 1]
    return describe_threshold(feature.name, feature, (low + high) / 2, upward=bool(positive[-1]))
