"""Turn one column of a table into the model's inputs, and describe what was done to its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from companion._shared.arrays import Codes, Floats, Mask
from companion.audit.reading import ranges, titres
from companion.audit.reading.cells import Marks, Sides
from companion.audit.reading.decimals import Decimals
from companion.audit.reading.features import Feature, stand_ins
from companion.audit.reading.labels import read_levels
from companion.audit.reading.numbers import read_numbers
from companion.audit.reading.readings import Readings
from companion.audit.reading.table import Table
from companion.audit.reading.units import unit_key
from companion.audit.reading.words import count, listing, name_rows, quote


@dataclass
class Source:
    """A table, with what is needed to read its cells.

    Attributes
    ----------
    table, marks, decimals
        The cells, the texts that stand in for a reading, and the evidence for the decimal mark.
    missing
        The texts of --missing. Only they empty a category, which may well be called "none".
    """

    table: Table
    marks: Marks
    decimals: Decimals
    missing: Sequence[str]

    def read(self, name: str, *, titre: bool = False) -> Readings:
        """Read the column `name` as numbers, or as titres."""
        if titre:
            return titres.read_titres(self.table, name, self.marks)
        return read_numbers(self.table, name, self.marks, self.decimals)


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


def learn_feature(name: str, readings: Readings, y: Codes, titre: bool) -> Feature:
    """Describe an audited column of numbers or titres, whose rows have the classes `y`."""
    censored = (readings.beyond != 0) | titre
    known = ranges.measure(readings.values, y, censored)
    ends = stand_ins(known.seen, titre)
    if readings.marked.any():
        # A class whose readings are mostly beyond the range makes the stand-in a usual value.
        known = ranges.measure(_with_stand_ins(readings, ends), y, censored)
    series = titres.doubling_series(readings) if titre else None
    return Feature(name, readings.unit, range=known, stand_ins=ends, titre=titre, series=series)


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


def read_feature(source: Source, feature: Feature) -> Measurement:
    """Read a feature whose unit or categories are known, and refuse a column that has others."""
    name = source.table.find(feature.name, "used by the audit")
    if feature.categories is not None:
        return _read_categories(source, feature, name, feature.categories)
    readings = source.read(name, titre=feature.titre)
    if readings.unit and feature.unit and unit_key(readings.unit) != unit_key(feature.unit):
        raise ValueError(
            f"column {quote(name)} is in {quote(readings.unit)}, but the audited file has it in "
            f"{quote(feature.unit)}. Convert the values, and write the unit as that file does."
        )
    return from_readings(feature, name, readings)


def _read_categories(
    source: Source, feature: Feature, name: str, categories: list[str]
) -> Measurement:
    levels = read_levels(source.table.columns[name], source.missing)
    codes = levels.among(categories)
    empty = levels.codes < 0
    foreign = (codes < 0) & ~empty
    if foreign.any():
        problem = f"is not among the categories of the audited file, {listing(categories)}."
        raise source.table.cell_error(name, foreign.argmax(), problem)
    values = np.eye(len(categories))[codes]
    values[empty] = np.nan
    remarks = {"without a value": empty} if empty.any() else {}
    return Measurement(feature, name, values, np.zeros(len(codes), dtype=np.int8), remarks)


def cell_notes(table: Table, measurements: list[Measurement]) -> list[str]:
    """Give one note for each thing that was done to cells, however many columns it touched."""
    touched: dict[str, dict[str, Mask]] = {}
    for measurement in measurements:
        for what, cells in measurement.remarks.items():
            touched.setdefault(what, {})[measurement.name] = cells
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
