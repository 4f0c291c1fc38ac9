"""Decide what each column is for: an option's job, a measurement, or nothing, and then why."""

from dataclasses import dataclass, field

import numpy as np

from companion._shared.arrays import Codes
from companion.audit.reading import contract, limits, numbers
from companion.audit.reading.features import Feature
from companion.audit.reading.labels import read_levels
from companion.audit.reading.measurements import (
    Measurement,
    from_categories,
    from_readings,
    learn_feature,
)
from companion.audit.reading.numbers import Decimals, Readings
from companion.audit.reading.options import Options
from companion.audit.reading.roles import IDENTIFIERS, PRIVATE, WORKING_DILUTION, named_like, role
from companion.audit.reading.table import Table
from companion.audit.reading.words import listing, loosen, quote

#: The reasons for leaving a column out that other modules look for.
NOT_CHOSEN = "not chosen"
NO_NAME = "no name"
TEXT = "text"


@dataclass
class Jobs:
    """The column that each option names in one table.

    Attributes
    ----------
    label, group, weights, by
        None if the option was not given, or the table may lack the column and does.
    kept
        The columns of --keep.
    absent
        The requests of --weights, --by and --keep that this table could not meet.
    """

    label: str | None
    group: str | None = None
    weights: str | None = None
    by: str | None = None
    kept: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)


def find_jobs(table: Table, options: Options, label: str | None, *, lenient: bool) -> Jobs:
    """Find the columns that `options` name, given the table's column of the `label`.

    If `lenient`, those of --weights, --by and --keep may be absent: the other file may have them.
    """
    jobs = Jobs(label)

    def find(request: str | None, option: str) -> str | None:
        if not request:
            return None
        if lenient and option != "--group" and not table.lookup(request):
            jobs.absent.append(f"{quote(request)} ({option})")
            return None
        name = table.find(request, option)
        if name == label:
            raise _two_jobs(name, "--label", option)
        return name

    jobs.by = find(options.by, "--by")
    jobs.weights = find(options.weights, "--weights")
    jobs.group = find(options.group, "--group")
    for request in dict.fromkeys(options.keep):
        try:
            jobs.kept += table.resolve([request], "--keep")
        except ValueError:
            if not lenient:
                raise
            jobs.absent.append(f"{quote(request)} (--keep)")
    return jobs


def _two_jobs(name: str, first: str, second: str) -> ValueError:
    return ValueError(f"column {quote(name)} is given to both {first} and {second}.")


def learn_measurements(
    table: Table, y: Codes, options: Options, jobs: Jobs, decimals: Decimals
) -> tuple[list[Measurement], dict[str, str]]:
    """Read an audited table's measurements, and give a reason for leaving out each other column."""
    chosen = table.resolve(options.columns, "--columns")
    ignored = table.resolve(options.ignore, "--ignore")
    claims = {jobs.by: "--by", jobs.weights: "--weights", jobs.group: "--group"}
    claims[jobs.label] = "--label"
    used = []
    left_out = {}
    for name in table.columns:
        named_in_full = chosen.get(name, False)
        if name in claims:
            if not named_in_full:
                continue
            if claims[name] != "--by":  # A site may be reported by itself, and be an input too.
                raise _two_jobs(name, claims[name], "--columns")
        if name in ignored or (options.columns and name not in chosen):
            left_out[name] = NOT_CHOSEN
            continue
        result = _learn_column(table, name, y, options, decimals, named_in_full)
        if isinstance(result, str):
            left_out[name] = result
        else:
            used.append(result)

    notes = _notes(used, left_out)
    if not used:
        raise ValueError(" ".join(["no column holds measurements that vary.", *notes]))
    table.notes += notes
    # A fixed order, so that the order of the file's columns cannot change a random forest.
    return sorted(used, key=lambda column: loosen(column.name)), left_out


def _learn_column(
    table: Table, name: str, y: Codes, options: Options, decimals: Decimals, named_in_full: bool
) -> Measurement | str:
    """Return a column's measurement, or the reason to leave it out."""
    cells = table.columns[name]
    if (cells == "").all():
        # A workbook that a script wrote has formulas but not their results.
        return "empty" if table.separator else "empty, or formulas saved without their values"
    if not named_in_full:
        kind = role(name, cells)
        if name in table.unnamed:
            return NO_NAME
        if kind in IDENTIFIERS:
            return "identifier"
        if kind in PRIVATE:
            return kind.value

    texts = numbers.distinct_texts(cells, table.marks)
    # The dilution at which a sample was run is written like a titre, but is no result.
    is_setting = not named_in_full and named_like(WORKING_DILUTION, [name])
    titre = numbers.are_titres(texts) and not is_setting
    if not titre and not numbers.are_numbers(texts):
        return _learn_categories(table, name, options) if named_in_full else TEXT

    readings = _read(table, name, decimals, titre)
    values = readings.values[~np.isnan(readings.values)]
    if not len(values) or (values.min() == values.max() and not readings.marked.any()):
        return "constant"
    unit = contract.unit_of(table, name, readings.unit)
    return from_readings(learn_feature(name, unit, readings, y, titre), name, readings)


def _learn_categories(table: Table, name: str, options: Options) -> Measurement | str:
    levels = read_levels(table.columns[name], options.missing)
    if len(levels.names) > limits.MAX_CATEGORIES:
        raise ValueError(
            f"column {quote(name)} is text with {len(levels.names):,} different values; "
            f"the limit for categories is {limits.MAX_CATEGORIES}."
        )
    if np.ptp(levels.codes) == 0:
        return "constant"
    return from_categories(table, name, Feature(name, categories=levels.names), options.missing)


def read_measurement(
    table: Table, name: str, feature: Feature, options: Options, decimals: Decimals
) -> Measurement:
    """Read a new table's column `name` as a rule's `feature`."""
    if feature.categories is not None:
        return from_categories(table, name, feature, options.missing)
    readings = _read(table, name, decimals, feature.titre)
    contract.check_unit(table, name, feature, readings.unit)
    return from_readings(feature, name, readings)


def _read(table: Table, name: str, decimals: Decimals, titre: bool) -> Readings:
    if titre:
        return numbers.read_titres(table, name)
    return numbers.read_numbers(table, name, decimals)


def _notes(used: list[Measurement], left_out: dict[str, str]) -> list[str]:
    notes = []
    for column in used:
        if column.feature.categories:
            categories = listing(column.feature.categories)
            notes.append(f"Column {quote(column.name)} counts as the categories {categories}.")
    titres = [column.name for column in used if column.feature.titre]
    if titres:
        notes.append(f"Read {listing(titres)} as titres, on a log scale.")
    reasons = [f"{name!r} ({why})" for name, why in left_out.items() if why != NOT_CHOSEN]
    if reasons:
        notes.append(
            f"The model leaves out {listing(reasons, quoted=False)}. "
            "To use one, name it in --columns; text then counts as categories."
        )
    return notes
