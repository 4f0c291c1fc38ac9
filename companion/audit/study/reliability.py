"""Compare the confidence that the calls state with how often they are right."""

from typing import Literal

import numpy as np

from companion._shared.arrays import Floats
from companion.audit.model.scores import leading_class
from companion.audit.records import ReliabilityBin
from companion.audit.study.rates import Sample, exact_rate
from companion.metrics import confidence_bins

CONFIDENCE_EDGES = (0.0, 0.6, 0.7, 0.8, 0.9, 0.98, 1.0)
#: How often one bin of a calibrated model may fail, so that any of the six fails 1% of the time.
BIN_FALSE_ALARMS = 0.002
#: With enough rows any gap is significant, so it must also be this large.
MATERIAL_GAP = 0.03
#: A wrong label or two turn up in most tables, so the gap must amount to more calls than this.
STRAY_CALLS = 2


def reliability(sample: Sample, probabilities: Floats) -> list[ReliabilityBin]:
    """Bin the rows by the probability of their most probable class, and judge each bin."""
    confidence = probabilities.max(axis=1)
    correct = leading_class(probabilities) == sample.y
    bins = confidence_bins(confidence, CONFIDENCE_EDGES)
    table: list[ReliabilityBin] = []
    for i in np.unique(bins[sample.survey > 0]):
        inside = bins == i
        stated = float(np.average(confidence, weights=inside * sample.survey))
        accuracy = sample.rate(correct, inside)
        table.append(
            {
                "from": CONFIDENCE_EDGES[i],
                "to": CONFIDENCE_EDGES[i + 1],
                "rows": int(inside.sum()),
                "confidence": stated,
                "accuracy": accuracy,
                "finding": judge_bin(stated, accuracy["value"], sample.size(correct, inside)),
            }
        )
    return table


def judge_bin(
    stated: float, accuracy: float, size: float
) -> Literal["agrees", "too high", "too low"]:
    """Test whether `size` independent calls are right as often as they state.

    This is the exact binomial test, so a calibrated bin fails at most `BIN_FALSE_ALARMS` of the
    time. A gap that is too small to matter passes as well.
    """
    plausible = exact_rate(accuracy, size, BIN_FALSE_ALARMS)
    gap = abs(stated - accuracy)
    if plausible["low"] <= stated <= plausible["high"]:
        return "agrees"
    if gap <= MATERIAL_GAP or gap * size <= STRAY_CALLS:
        return "agrees"
    return "too high" if stated > accuracy else "too low"
