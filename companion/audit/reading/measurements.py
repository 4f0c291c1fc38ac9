"""Turn one column of a table into the model's inputs, and describe what was done to its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from companion._shared.arrays import Codes, Floats, Mask
from companion.audit.reading import ranges
from companion.audit.reading.cells import Sides
from companion.audit.reading.features import ROUNDING, Feature, stand_ins
from companion.audit.reading.labels import read_levels
from companion.audit.reading.numbers import Readings
from companion.audit.reading.table import Table
from companion.audit.reading.words import count, listing, name_rows, quote


@dataclass
class Measurement:
    """A feature's values in one table.

    Attributes
    ----------
    feature, name
        The feature, and its column in this table, which may be spelled otherwise.
    values
        ``(rows, inputs)``, with NaN where the reading is missing.
    beyond
        ``(rows,)``: 1 where the true value is at or above the given one, and -1 at or below.
    remarks
        The cells that need a note, under the words for what was done to them.
    untamed
        ``(rows,)``: the values as written, if a code was emptied or a wild cell moved.
    """

    feature: Feature
    name: str
    values: Floats
    beyond: Sides
    remarks: dict[str, Mask] = field(default_factory=dict)
    untamed: Floats | None = None

    @property
    def is_empty(self) -> Mask:
        """The cells without any reading. A suspected code counts, so that a check can name it."""
        return np.isnan(self.values[:, 0] if self.untamed is None else self.untamed)

    def take(self, rows: Mask) -> "Measurement":
        """Return the measurement of some `rows`."""
        untamed = None if self.untamed is None else self.untamed[rows]
        return replace(self, values=self.values[rows], beyond=self.beyond[rows], untamed=untamed)


def learn_feature(name: str, unit: str, readings: Readings, y: Codes, titre: bool) -> Feature:
    """Describe an audited column of numbers or titres, whose rows have the classes `y`."""
    censored = (readings.beyond != 0) | titre
    known = ranges.measure(readings.values, y, censored)
    ends = stand_ins(known.seen, titre)
    if readings.marked.any():
        # A class whose readings are mostly beyond the range makes the stand-in a usual value.
        known = ranges.measure(_with_stand_ins(readings, ends), y, censored)
    series = _doubling_series(readings) if titre else None
    return Feature(name, unit, range=known, stand_ins=ends, titre=titre, series=series)


def _doubling_series(readings: Readings) -> float | None:
    """Return the lowest measured titre if the others are doublings of it, and else None."""
    measured = np.unique(readings.values[(readings.beyond == 0) & ~np.isnan(readings.values)])
    if not len(measured):
        return None
    steps = measured - measured[0]
    return float(measured[0]) if np.abs(steps - steps.round()).max() < ROUNDING else None


def from_readings(feature: Feature, name: str, readings: Readings) -> Measurement:
    """Give marks their stand-ins, and tame codes and wild cells, all by the audited range."""
    assert feature.range is not None
    written = _with_stand_ins(readings, feature.span)
    # A limit or a titre is written on purpose, and is never a code or a slip of the decimal mark.
    deliberate = (readings.beyond != 0) | feature.titre
    values = np.where(deliberate, written, ranges.tame(written, feature.range))
    above = readings.marked & (readings.beyond > 0)
    below = readings.marked & (readings.beyond < 0)
    remarks = readings.remarks | {
        "above the range, taken as higher than the audited readings": above,
        "below the range, taken as lower than the audited readings": below,
        "without a value": np.isnan(written),
    }
    remarks = {what: cells for what, cells in remarks.items() if cells.any()}
    untamed = None if np.array_equal(values, written, equal_nan=True) else written
    return Measurement(feature, name, values[:, None], readings.beyond, remarks, untamed)


def _with_stand_ins(readings: Readings, ends: ranges.Interval) -> Floats:
    low, high = ends
    return np.where(readings.marked, np.where(readings.beyond > 0, high, low), readings.values)


def from_categories(
    table: Table, name: str, feature: Feature, missing: Sequence[str]
) -> Measurement:
    """Read a column of text. Only the texts of --missing empty it: a category may be "none"."""
    categories = feature.categories or []
    levels = read_levels(table.columns[name], missing)
    codes = levels.among(categories)
    empty = levels.codes < 0
    foreign = (codes < 0) & ~empty
    if foreign.any():
        problem = f"is not among the categories of the audited file, {listing(categories)}."
        raise table.cell_error(name, foreign.argmax(), problem)
    values = np.eye(len(categories))[codes]
    values[empty] = np.nan
    remarks = {"without a value": empty}
    return Measurement(feature, name, values, np.zeros(len(codes), dtype=np.int8), remarks)


def cell_notes(table: Table, measurements: list[Measurement], rows: Mask | bool) -> list[str]:
    """Give one note for each thing that was done to the cells of `rows`, in whichever columns."""
    touched: dict[str, dict[str, Mask]] = {}
    for measurement in measurements:
        for what, cells in measurement.remarks.items():
            if (cells & rows).any():
                touched.setdefault(what, {})[measurement.name] = cells & rows
    notes = []
    for what, columns in touched.items():
        first = next(iter(columns))
        example = table.columns[first][columns[first].argmax()]
        like = f"like {quote(example)}; " if example else ""
        in_row = np.sum(list(columns.values()), axis=0)
        notes.append(
            f"{'Column' if len(columns) == 1 else 'Columns'} {listing(columns, 4)}: "
            f"{count(in_row.sum(), 'cell')} {what} ({like}{name_rows(table.rows[in_row > 0])})."
        )
    return notes
