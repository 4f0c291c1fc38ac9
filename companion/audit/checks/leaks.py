"""Find inputs that give the class away without measuring it."""

import numpy as np
from scipy import stats

from companion._shared.arrays import Codes, Floats
from companion.audit.checks.common import (
    CHANCE,
    DataWarning,
    explained_share,
    independent_rows,
    joined,
    runs,
)
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.words import count, percent, quote

# A copy of the label
COPY_SHARE = 0.9  # of a class keeps to its value, which allows for slips in the copy
COPY_JITTER = 0.01  # of the distance between two classes' values

# A scale from which the label was cut
FEWEST_ON_A_SIDE = 30  # rows, for a quartile to be worth anything
ROWS_JUDGED = 5_000
MOST_GRADES = 11  # as on a scale from 0 to 10
GRADE_SLIPS = 0.02  # the share of a side that may lie across the cut
EDGE = 0.1  # the share of a side that lies nearest to the cut
#: How near the cut that share lies, in interquartile ranges. It is 0.2 for a flat distribution
#: that was cut, and about 0.7 for Gaussian classes far enough apart not to overlap.
CROWDED = 0.35

# A row number
RISING_SHARE = 0.9  # of the steps, which allows it to start again now and then
FEWEST_NUMBERS = 10
STRAIGHT = 0.995  # the correlation with the row's position
ORDER_EXPLAINS = 0.3  # of the class; less could not make a useless model look good


def label_copies(data: Dataset) -> DataWarning | None:
    """Name the inputs that are the label in another form, or that the label was made from."""
    judged = np.random.default_rng(0).permutation(len(data.y))[:ROWS_JUDGED]
    names = []
    for feature, values in zip(data.inputs, data.X.T, strict=True):
        is_source = not feature.titre and _label_is_cut_from(values[judged], data.y[judged])
        if is_source and _counts_rows(values[~np.isnan(values)]):
            continue  # `row_numbers` has the better words for it.
        if is_source or _is_copy(values, data):
            names.append(quote(feature.name))
    if not names:
        return None
    return DataWarning(
        "Label copy",
        f"The class can be read off {joined(names)}, as from a copy of the label or the scale that "
        "it was cut from. Unless it was measured without knowing the class, and the class was "
        "decided without it, leave it out with --ignore.",
    )


def _is_copy(values: Floats, data: Dataset) -> bool:
    """Say whether each class keeps to one value. Even a perfect assay varies within a class.

    A column that says nothing of the class passes about `CHANCE` of the time, or less.
    """
    known = ~np.isnan(values)
    classes = [values[known & (data.y == k)] for k in np.unique(data.y[known])]
    medians = [np.quantile(part, 0.5, method="lower") for part in classes]
    centres = np.unique(medians)
    if len(centres) < 2:
        return False
    gap = np.diff(centres).min()
    at_median = [
        np.mean(abs(part - median) <= COPY_JITTER * gap)
        for part, median in zip(classes, medians, strict=True)
    ]
    if np.mean(at_median) < COPY_SHARE:
        return False
    nearest_centre = np.where(known, np.searchsorted(centres[1:] - gap / 2, values), -1)
    return explained_share(nearest_centre, data, tests=len(data.inputs)) > 0


def _label_is_cut_from(values: Floats, y: Codes) -> bool:
    """Say whether some class is the top or the bottom of this column, sliced off at one value.

    Classes that are measured apart thin out towards each other, and where both are common they
    overlap. Classes that were cut apart crowd up to the cut from both sides and never cross it.
    This is a rule of thumb: two Gaussian classes at the worst distance pass it about one time in a
    hundred with 30 rows each, and hardly ever with 100.
    """
    known = ~np.isnan(values)
    grades = np.unique(values[known])
    is_graded = 2 < len(grades) <= MOST_GRADES and np.ptp(np.diff(grades)) == 0
    for k in np.unique(y):
        own = values[known & (y == k)]
        rest = values[known & (y != k)]
        if min(len(own), len(rest)) < FEWEST_ON_A_SIDE:
            continue
        lower, upper = (rest, own) if own.mean() > rest.mean() else (own, rest)
        if is_graded and _grades_meet(lower, upper, step=grades[1] - grades[0]):
            return True
        if not is_graded and _values_meet(lower, upper):
            return True
    return False


def _grades_meet(lower: Floats, upper: Floats, step: float) -> bool:
    crowded_below, top = np.quantile(lower, [1 - EDGE, 1 - GRADE_SLIPS], method="inverted_cdf")
    bottom, crowded_above = np.quantile(upper, [GRADE_SLIPS, EDGE], method="inverted_cdf")
    return bool(top < bottom and crowded_above - crowded_below <= step)


def _values_meet(lower: Floats, upper: Floats) -> bool:
    if lower.max() >= upper.min():
        return False
    cut = (lower.max() + upper.min()) / 2
    crowded_below = cut - np.quantile(lower, 1 - EDGE) < CROWDED * stats.iqr(lower)
    crowded_above = np.quantile(upper, EDGE) - cut < CROWDED * stats.iqr(upper)
    return bool(crowded_below and crowded_above)


def telling_gaps(data: Dataset) -> DataWarning | None:
    """Name the columns whose cells are empty in one class more often than in the others.

    Each column and class gets a one-sided Fisher's exact test. If cells are lost at random, any of
    them passes at most `CHANCE` of the time. The rows that were left out for having no measurement
    count as empty in every column.
    """
    rows = independent_rows(data)
    n_classes = len(data.classes)
    y = data.y[rows]
    unmeasured = np.bincount(data.unmeasured.y, minlength=n_classes)
    sizes = np.bincount(y, minlength=n_classes) + unmeasured
    level = CHANCE / len(data.features) / n_classes
    parts = []
    for feature, values in zip(data.inputs, data.X.T, strict=True):
        empty = np.bincount(y[np.isnan(values[rows])], minlength=n_classes) + unmeasured
        if not empty.any():
            continue
        p_values = stats.hypergeom.sf(empty - 1, sizes.sum(), sizes, empty.sum())
        k = int(p_values.argmin())
        if p_values[k] < level:
            elsewhere = (empty.sum() - empty[k]) / (sizes.sum() - sizes[k])
            parts.append(
                f"{quote(feature.name)} (empty in {percent(empty[k] / sizes[k])} of "
                f"{quote(data.classes[k])} and {percent(elsewhere)} of the rest)"
            )
    if not parts:
        return None
    dropped = ""
    if unmeasured.any():
        dropped = f", and they leave out {count(unmeasured.sum(), 'row')} without any measurement"
    return DataWarning(
        "Missing readings",
        f"Being missing predicts the label: {joined(parts)}. The rates describe only the samples "
        f"that could be read{dropped}. If such a cell means that the reading was beyond the "
        "instrument's range, give its text to --above or --below, and not to --missing.",
    )


def row_numbers(data: Dataset) -> DataWarning | None:
    """Name the inputs that count the rows of a file that is sorted by class."""
    names = [
        quote(feature.name)
        for feature, values in zip(data.inputs, data.X.T, strict=True)
        if _counts_rows(values[~np.isnan(values)])
        and explained_share(runs(values), data) > ORDER_EXPLAINS
    ]
    if not names:
        return None
    return DataWarning(
        "Row order",
        f"The class follows {joined(names)}, which runs down the file like a row number. "
        "Unless it is a measurement, leave it out with --ignore.",
    )


def _counts_rows(values: Floats) -> bool:
    """Say whether values climb in even steps. Sorted measurements climb in uneven fractions."""
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    climbs = steps.any() and np.mean(steps >= 0) > RISING_SHARE
    if not climbs or len(np.unique(values)) < FEWEST_NUMBERS:
        return False
    even = (values % 1 == 0).all() or stats.iqr(steps) <= np.median(steps) / 2
    straight = abs(np.corrcoef(values, np.arange(len(values)))[0, 1]) > STRAIGHT
    return bool(even and straight)
