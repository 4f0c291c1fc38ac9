"""Decide which columns of an audited file are measurements, and say why the others are not."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from companion._shared.arrays import Codes
from companion.audit.reading import limits
from companion.audit.reading.features import Feature
from companion.audit.reading.labels import read_levels
from companion.audit.reading.measurements import (
    Measurement,
    Source,
    from_readings,
    learn_feature,
    read_feature,
)
from companion.audit.reading.numbers import are_numbers, distinct_texts
from companion.audit.reading.options import Options
from companion.audit.reading.roles import IDENTIFIERS, PRIVATE, role
from companion.audit.reading.table import Table
from companion.audit.reading.titres import are_titres
from companion.audit.reading.words import (
    as_typed,
    count,
    listing,
    loosen,
    name_words,
    quote,
    spelling_key,
)

#: The reasons for leaving a column out that other modules look for.
NOT_CHOSEN = "not chosen"
NO_NAME = "no name"
TEXT = "text"

#: A table of long format has one column of values, and perhaps an age or a dilution beside it.
MOST_FEATURES_IF_LONG = 3
#: Long format is judged by this many rows.
JUDGED_ROWS = 5000
#: In long format most samples have several rows, so fewer than this share of the names differ.
MOST_DISTINCT_SAMPLES = 0.7

# Each pattern must match a whole column name.
_ANALYTE = re.compile(
    r"(analyte|antigen|antibody|(bio)?marker|variable|parameter|isotype|gene)( name)?"
)
_REPEAT = re.compile(
    r".*\b(rep|replicate|repeat|duplicate|visit|time|timepoint|dilution|side|eye)\b.*"
)
_VALUE = re.compile(r"value|result|level")
_WORKING_DILUTION = re.compile(r"((sample|serum|pre) ?)?dil(ution)?( factor)?")


def resolve(table: Table, requests: Sequence[str], option: str) -> dict[str, bool]:
    """Map the columns that `requests` mean to whether they were named in full, not by a pattern.

    A request is a name, a list of names with commas, or a pattern in which ``*`` is any text.
    """
    found: dict[str, bool] = {}
    for request in requests:
        parts = [request] if table.lookup(request) else request.split(",")
        for part in filter(str.strip, parts):
            matched = _matching(table, part) if "*" in part and not table.lookup(part) else []
            for name in matched:
                found.setdefault(name, False)
            if not matched:
                found[table.find(part.strip(), option)] = True
    return found


def _matching(table: Table, pattern: str) -> list[str]:
    pattern = spelling_key(pattern).replace("[", "[[]")  # A bracket is part of a unit.
    return [name for name in table.columns if fnmatchcase(spelling_key(name), pattern)]


def two_jobs(name: str, first: str, second: str) -> ValueError:
    """Return the error for a column that two options claim."""
    return ValueError(f"column {quote(name)} is given to both {first} and {second}.")


def select(
    source: Source, y: Codes, options: Options, reserved: dict[str, str]
) -> tuple[list[Measurement], dict[str, str]]:
    """Read every measurement, and give a reason for leaving out each other column.

    `y` holds the rows' classes, and `reserved` the option that claims each of some columns.
    """
    table = source.table
    chosen = resolve(table, options.columns, "--columns")
    ignored = resolve(table, options.ignore, "--ignore")
    used = []
    left_out = {}
    for name in table.columns:
        named_in_full = chosen.get(name, False)
        if name in reserved:
            if not named_in_full:
                continue
            if reserved[name] != "--by":  # A site may be reported by itself, and be an input too.
                raise two_jobs(name, reserved[name], "--columns")
        if name in ignored or (options.columns and name not in chosen):
            left_out[name] = NOT_CHOSEN
            continue
        result = _read_column(source, name, y, named_in_full)
        if isinstance(result, str):
            left_out[name] = result
        else:
            used.append(result)

    notes = _notes(used, left_out)
    if not used:
        raise ValueError(" ".join(["no column holds measurements that vary.", *notes]))
    table.notes += notes
    if len(used) <= MOST_FEATURES_IF_LONG:
        for name in left_out:
            if left_out[name] == TEXT:
                _refuse_long_format(table, name, [column.name for column in used], options)
    # A fixed order, so that the order of the file's columns cannot change a random forest.
    return sorted(used, key=lambda column: loosen(column.name)), left_out


def _read_column(source: Source, name: str, y: Codes, named_in_full: bool) -> Measurement | str:
    """Return a column's measurement, or the reason to leave it out."""
    table = source.table
    cells = table.columns[name]
    if (cells == "").all():
        # A workbook that a script wrote has formulas but not their results.
        return "empty" if table.separator else "empty, or formulas saved without their values"
    if not named_in_full:
        if name in table.unnamed:
            return NO_NAME
        kind = role(name, cells)
        if kind in IDENTIFIERS:
            return "identifier"
        if kind in PRIVATE:
            return kind.value

    texts = distinct_texts(cells, source.marks)
    # The dilution at which a sample was run is written like a titre, but is no result.
    is_setting = not named_in_full and _WORKING_DILUTION.fullmatch(name_words(name))
    titre = are_titres(texts) and not is_setting
    if not titre and not are_numbers(texts):
        return _read_categories(source, name) if named_in_full else TEXT

    readings = source.read(name, titre=titre)
    numbers = readings.values[~np.isnan(readings.values)]
    if not len(numbers) or (numbers.min() == numbers.max() and not readings.marked.any()):
        return "constant"
    return from_readings(learn_feature(name, readings, y, titre), name, readings)


def _read_categories(source: Source, name: str) -> Measurement | str:
    levels = read_levels(source.table.columns[name], source.missing)
    if len(levels.names) > limits.MAX_CATEGORIES:
        raise ValueError(
            f"column {quote(name)} is text with {len(levels.names):,} different values; "
            f"the limit for categories is {limits.MAX_CATEGORIES}."
        )
    if np.ptp(levels.codes) == 0:
        return "constant"
    return read_feature(source, Feature(name, categories=levels.names))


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
            f"Left out {count(len(reasons), 'column')}: {listing(reasons, quoted=False)}. "
            "To use one, name it in --columns; text then counts as categories."
        )
    return notes


def _refuse_long_format(table: Table, name: str, features: list[str], options: Options) -> None:
    """Refuse a row for each sample and analyte, whose values would be pooled as one measurement.

    The column of text called `name` is the suspected list of analytes.
    """
    cells = table.columns[name][:JUDGED_ROWS]
    kinds = sorted(set(cells))
    if len(set(kinds) - {""}) < 2:
        return
    one_value = len(features) == 1 or any(_VALUE.fullmatch(loosen(other)) for other in features)
    others = [column for other, column in table.columns.items() if other not in features]
    crossed = any(_is_crossed(column[:JUDGED_ROWS].tolist(), cells.tolist()) for column in others)
    words = name_words(name)
    if _ANALYTE.fullmatch(words):
        is_long = crossed or one_value
    else:
        repeats = options.group or _REPEAT.fullmatch(words) or role(name, cells)
        is_long = crossed and one_value and not repeats
    if is_long:
        raise ValueError(
            f"the table is in long format, with a row for each sample and {quote(name)} "
            f"({listing(kinds, 4)}). Give each its own column, as a pivot table does, or pick one "
            f"with --where. If they are one measurement, give {as_typed('--ignore', name)}."
        )


def _is_crossed(samples: list[str], kinds: list[str]) -> bool:
    """Say whether the `samples` recur, but never with the same one of the `kinds`."""
    recur = len(set(kinds)) < len(set(samples)) <= MOST_DISTINCT_SAMPLES * len(samples)
    return recur and len(set(zip(samples, kinds, strict=True))) == len(samples)
