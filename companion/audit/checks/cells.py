"""Find cells, and whole columns, that lie far from the audited range."""

from collections.abc import Collection

import numpy as np
from scipy import stats

from companion._shared.arrays import Floats, Mask
from companion.audit.checks.common import CHANCE, DataWarning, joined
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.ranges import TAIL, Interval
from companion.audit.reading.words import listing, name_rows, quote

#: How often each of the two tests of a new file's columns may fail by chance, over all columns.
FILE_CHANCE = 5 * CHANCE
#: A long tail brings this share of rows far out by itself, beyond the one in n that is expected.
LONG_TAIL = 0.02


def missing_codes(data: Dataset) -> DataWarning | None:
    """Name the cells that the reader emptied, since they are written like -999."""
    parts = []
    for j, written in data.tamed.items():
        emptied = np.isnan(data.X[:, j]) & ~np.isnan(written) & data.wells.is_sample
        if emptied.any():
            parts.append(_name_cells(data, j, emptied))
    if not parts:
        return None
    return DataWarning(
        "Missing-value codes",
        f"These look like codes for a missing value, and were read as empty: {joined(parts)}. "
        "If that is right, give them to --missing. Write a true limit like >999.",
        whole_file=False,
    )


def wild_cells(data: Dataset, explained: Collection[int] = ()) -> DataWarning | None:
    """Name the cells that the reader moved, except in columns that have a warning already."""
    parts = []
    for j, written in data.tamed.items():
        moved = (np.abs(written - data.X[:, j]) > 0) & data.wells.is_sample
        if moved.any() and j not in explained:
            parts.append(_name_cells(data, j, moved))
    if not parts:
        return None
    return DataWarning(
        "Wild cells",
        f"These lie absurdly far from the audited range, and were moved to its edge: "
        f"{joined(parts)}. Check them for a slip or another unit.",
        whole_file=False,
    )


def shifted_columns(new: Dataset, smallest_class: int) -> list[int]:
    """Find the columns of which most values lie on one side of the usual ones.

    Whatever the prevalence, no more should lie on a side than the tail of a single class. The
    worst case is a file of the audited file's smallest class alone, whose tail is least well known.
    A file of the audited classes fails this test at most `FILE_CHANCE` of the time. One with too
    few rows for the test fails if most of its values are far out.
    """
    tail_rank = int(TAIL * (smallest_class - 1)) + 1
    shifted = []
    for j, feature in enumerate(new.inputs):
        values = _as_written(new, j)[_is_plain(new, j)]
        if feature.range is None or len(values) == 0:
            continue
        low, high = feature.range.usual
        one_sided = float(max(np.mean(values < low), np.mean(values > high)))
        if one_sided <= 0.5:
            continue
        size = _independent_size(new, len(values))
        mostly_far = _outside(values, feature.range.far).sum() > max(1, size / 2)
        if mostly_far or _too_many(one_sided, size, tail_rank, smallest_class, new):
            shifted.append(j)
    return shifted


def other_units(new: Dataset, shifted: list[int]) -> DataWarning | None:
    """Name the columns that `shifted_columns` found."""
    parts = []
    for j, feature in enumerate(new.inputs):
        if j in shifted and feature.range:
            median = feature.text(float(np.median(_as_written(new, j)[_is_plain(new, j)])))
            low, high = map(feature.text, feature.range.usual)
            parts.append(f"{quote(feature.name)} (median {median}; audited mostly {low} to {high})")
    if not parts:
        return None
    return DataWarning(
        "Units",
        "Most values of a column are outside the audited range. Check the unit, the dilution and "
        f"the calibration of {joined(parts)}.",
    )


def out_of_range(
    new: Dataset, smallest_class: int, explained: Collection[int]
) -> DataWarning | None:
    """Name the cells far outside the audited range. If few rows have any, it is only a note.

    Cells just outside are named too, where there are more of them than the two extremes of the
    smallest class allow. A file of the audited classes has so many at most `FILE_CHANCE` of the
    time.
    """
    parts = []
    affected = np.zeros(len(new.X), dtype=bool)
    for j, feature in enumerate(new.inputs):
        plain = _is_plain(new, j)
        if feature.range is None or j in explained or not plain.any():
            continue
        written = _as_written(new, j)
        size = _independent_size(new, int(plain.sum()))
        outside = _outside(written, feature.range.seen)
        if not _too_many(outside[plain].mean(), size, 2, smallest_class, new):
            outside = _outside(written, feature.range.far)
        outside &= plain & (written == new.X[:, j])  # Wild cells have their own warning.
        if outside.any():
            parts.append(_name_cells(new, j, outside))
            affected |= outside
    if not parts:
        return None
    text = (
        f"Readings lie outside the audited range, where the rule is untested. See {joined(parts)}."
    )
    if affected[new.wells.is_sample].mean() > LONG_TAIL + 1 / smallest_class:
        return DataWarning("Range", text)
    if text not in new.notes:
        new.notes.append(text)
    return None


def _too_many(share: float, size: int, rank: int, n_audited: int, new: Dataset) -> bool:
    """Test whether this share of `size` new values is too many to lie beyond an audited one.

    The true share beyond the `rank`-th most extreme of `n_audited` values has a beta distribution,
    so the count among new ones is beta-binomial.
    """
    p_value = stats.betabinom.sf(round(share * size) - 1, size, rank, n_audited + 1 - rank)
    return bool(p_value < FILE_CHANCE / len(new.features))


def _independent_size(data: Dataset, n_values: int) -> int:
    return min(len(np.unique(data.units[data.wells.is_sample])), n_values)


def _is_plain(data: Dataset, j: int) -> Mask:
    """The samples' cells that hold a reading, and not a gap or a limit."""
    return ~np.isnan(data.X[:, j]) & (data.beyond[:, j] == 0) & data.wells.is_sample


def _as_written(data: Dataset, j: int) -> Floats:
    return data.tamed.get(j, data.X[:, j])


def _outside(values: Floats, ends: Interval) -> Mask:
    return (values < ends[0]) | (values > ends[1])


def _name_cells(data: Dataset, j: int, cells: Mask) -> str:
    feature = data.inputs[j]
    distinct = np.unique(_as_written(data, j)[cells])
    values = [feature.text(value) if feature.titre else f"{value:g}" for value in distinct]
    shown = listing(values, 2, quoted=False)
    return f"{shown} in {quote(feature.name)} ({name_rows(data.rows[cells])})"
