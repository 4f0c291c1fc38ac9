"""One class against the rest: its rows, and its ROC curve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.metrics import roc_curve

from companion._shared.arrays import Floats, Mask
from companion.audit.records import Roc
from companion.audit.study.rates import Sample, wilson_rate

CURVE_POINTS = 200  # enough to draw a smooth curve
NO_VARIANCE = 1e-15  # what rounding leaves of zero


@dataclass(frozen=True)
class Detection:
    """The search for the class `positive`, in a population with this prevalence of each class."""

    sample: Sample
    positive: int
    prevalence: Floats

    @cached_property
    def is_case(self) -> Mask:
        """The rows of the class."""
        return self.sample.y == self.positive

    @cached_property
    def cases(self) -> Floats:
        """A weight for each row of the class, and zero for the rest."""
        return self.sample.weights(self.prevalence) * self.is_case

    @cached_property
    def others(self) -> Floats:
        """Weights that mix the other classes as the population does, and zero for the cases."""
        return self.sample.weights(self.prevalence) * ~self.is_case


def roc(detection: Detection, score: Floats) -> Roc:
    """The ROC curve of a score, and the area under it with a 95% interval.

    The area is a mean of *placements*: for each case, the share of the other rows that it beats,
    and the reverse. DeLong's variance is that of the two means. The interval is Wilson's, for the
    number of rows at which a plain share would have this variance.
    """
    sample = detection.sample
    weights = (detection.cases + detection.others) * sample.survey
    false_rate, true_rate, thresholds = roc_curve(
        detection.is_case, score, sample_weight=weights, drop_intermediate=False
    )
    area = min(float(np.trapezoid(true_rate, false_rate)), 1)

    step = np.searchsorted(-thresholds[:-1], -score)  # where the curve takes each row in
    variance = 0.0
    sizes = []
    for rate, rows in [(false_rate, detection.cases), (true_rate, detection.others)]:
        placement = (rate[step] + rate[step - 1]) / 2  # A tie counts half.
        size = sample.size(placement, rows)
        variance += float(np.cov(placement, aweights=rows * sample.survey, ddof=0)) / size
        sizes.append(size)

    # Near an area of 1 the variance rests on a few rows, and is too often too small. So the size is
    # at most that of a balanced table built on the smaller class.
    equivalent_size = 2 * min(sizes)
    if variance > NO_VARIANCE:
        equivalent_size = min(equivalent_size, area * (1 - area) / variance)

    along = np.linspace(0, 2 - 1e-9, CURVE_POINTS)  # The two rates add up to 2 at the far corner.
    shown = np.unique(np.searchsorted(false_rate + true_rate, along))
    points = np.column_stack([false_rate, true_rate])[shown]
    return {"auc": wilson_rate(area, equivalent_size), "roc": points.round(4).tolist()}
