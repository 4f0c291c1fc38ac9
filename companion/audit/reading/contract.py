"""What a table says it measures: its columns' units, and each row's analyte.

An audit learns these terms, and its schema keeps them. A new file is then held to them.
"""

from collections.abc import Sequence
from functools import cache
from itertools import islice

import numpy as np

from companion.audit.reading import roles
from companion.audit.reading.cells import Cells
from companion.audit.reading.features import Feature
from companion.audit.reading.labels import read_levels
from companion.audit.reading.options import Options
from companion.audit.reading.roles import Role, named_like, role
from companion.audit.reading.table import Table
from companion.audit.reading.units import looks_like_unit, name_key, split_unit, unit_key
from companion.audit.reading.words import as_typed, listing, loosen, name_words, quote

#: A table of long format has one column of values, and perhaps an age or a dilution beside it.
MOST_FEATURES_IF_LONG = 3
#: Long format is judged by this many rows and columns.
JUDGED_ROWS = 5000
JUDGED_COLUMNS = 30
#: In long format most samples have several rows, so fewer than this share of the names differ.
MOST_DISTINCT_SAMPLES = 0.7


def unit_of(table: Table, name: str, in_cells: str) -> str:
    """Return the one unit that a table gives for a column, or ``""``. Two are refused.

    It may follow the numbers (`in_cells`), or stand in a row of units or in a column beside them.
    """
    stated = [in_cells, table.units.get(name, "")]
    has_its_own = any(stated) or bool(split_unit(name)[1])
    stated += _units_beside(table, name, shared=not has_its_own)
    units = {unit_key(unit): unit for unit in reversed(stated) if unit}
    if len(units) > 1:
        raise ValueError(
            f"column {quote(name)} is in more than one unit: {listing(sorted(units.values()))}. "
            "Convert the values to one, and write that unit in every row."
        )
    return next(iter(units.values()), "")


def unit_columns(table: Table) -> list[str]:
    """Return the columns that hold units. One called Unit may as well hold hospital wards."""
    named = filter(_is_named_for_units, table.columns)
    texts = {name: set(table.columns[name].tolist()) for name in named}
    return [name for name in texts if any(map(looks_like_unit, texts[name]))]


@cache  # Each of a table's columns asks about all the others.
def _is_named_for_units(name: str) -> bool:
    return bool(roles.UNIT_WORD.search(name_words(name)))


def _units_beside(table: Table, name: str, *, shared: bool) -> list[str]:
    """Return the units in the column that names `name` or follows it, or in one `shared` by all."""
    columns = unit_columns(table)
    if not columns:
        return []
    order = list(table.columns)
    subjects = {column: loosen(roles.UNIT_WORD.sub("", name_words(column))) for column in columns}
    own_key = loosen(name_words(split_unit(name)[0]))
    own = [column for column in subjects if subjects[column] == own_key]
    keys = {loosen(name_words(split_unit(column)[0])) for column in order}
    general = [column for column in subjects if subjects[column] not in keys]
    following = [column for column in general if order[order.index(column) - 1] == name]
    is_alone = shared and len(general) == 1
    found = own or following or (general if is_alone else [])
    texts = dict.fromkeys(text for column in found for text in table.columns[column].tolist())
    return [text for text in texts if table.marks.meaning(text) is None]


def find_column(table: Table, feature: Feature) -> str:
    """Return the column of a rule's feature, whose name may have gained or lost its unit."""
    found = table.lookup(feature.name)
    alike = [name for name in table.columns if name_key(name) == name_key(feature.name)]
    if found is None and len(alike) == 1:
        return alike[0]
    return table.find(feature.name, "used by the audit")


def check_unit(table: Table, name: str, feature: Feature, in_cells: str) -> None:
    """Refuse a column that is in another unit than the audited one, or may be."""
    in_name = split_unit(name)[1]
    audited = feature.unit or split_unit(feature.name)[1]
    stated = [unit for unit in (unit_of(table, name, in_cells), in_name) if unit]
    is_renamed = loosen(name) != loosen(feature.name)
    for unit in stated:
        is_as_named = unit == in_name and not is_renamed
        if audited and unit_key(unit) != unit_key(audited) and not is_as_named:
            raise ValueError(
                f"column {quote(name)} is in {quote(unit)}, but the audited file has it in "
                f"{quote(audited)}. Convert the values, and write the unit as that file does."
            )
    if is_renamed and not (audited and stated):
        raise ValueError(
            f"the rule reads {quote(feature.name)}, and this file has {quote(name)}. Only one of "
            f"them gives a unit. If the unit is the same, rename the column {quote(feature.name)}."
        )


def filtered_analytes(table: Table, conditions: Sequence[str]) -> list[str]:
    """Return the columns of --where that choose what is measured, and not in whom.

    A rule made from one panel or site is meant for others. One made for a dye is not.
    """
    asked = (table.lookup(condition.partition("=")[0].rstrip("! ")) for condition in conditions)
    return [
        name
        for name in filter(None, asked)
        if named_like(roles.ANALYTE, [name])
        or named_like(roles.SPECIMEN, [name])
        or _recurs_with_samples(table, name)
    ]


def learn_filter(
    table: Table, options: Options, filtered: list[str], features: list[str], others: list[str]
) -> dict[str, list[str]]:
    """Return the audited values of the columns that say what was measured.

    Those are the `filtered` ones, and any of the `others` that is named for the job. A row for each
    sample and analyte is refused, since the values would be pooled as one measurement.
    """
    pooled = table.resolve(options.ignore, "--ignore")
    is_narrow = len(features) <= MOST_FEATURES_IF_LONG
    texts = [name for name in others if is_narrow and not table.holds_readings(name)]
    analytes = named_like(roles.ANALYTE, texts)
    # Under --group a column of another name may be what tells a donor's rows apart.
    for name in analytes if options.group else texts:
        kinds = read_levels(table.columns[name][:JUDGED_ROWS]).names
        if len(kinds) > 1 and name not in pooled and _is_long(table, name, features):
            advice = f" If they are one measurement, give {as_typed('--ignore', name)}."
            raise ValueError(_long_format(name, kinds) + advice)

    where = {name: read_levels(table.columns[name]).names for name in [*filtered, *analytes]}
    for name in filtered:
        table.notes.append(
            f"The rule is for rows whose {quote(name)} is {listing(where[name])}. "
            "In a new file the others get no result."
        )
    # A column of several values that is no list of analytes is about the people, as a gene is.
    is_term = {name: name in filtered or name in pooled or len(where[name]) == 1 for name in where}
    return {name: values for name, values in where.items() if values and is_term[name]}


def apply_filter(table: Table, where: dict[str, list[str]], features: list[str]) -> Cells:
    """Return the reason why each row of a new file is not for the rule, or ``""``."""
    barred = np.full(len(table.rows), "", dtype=object)
    known = []
    for column, values in where.items():
        name = table.lookup(column)
        if name is None:
            table.notes.append(
                f"The rule is for rows whose {quote(column)} is {listing(values)}. "
                "This file has no such column, so all its rows were taken for those."
            )
            continue
        known.append(name)
        levels = read_levels(table.columns[name])
        others = ~levels.rows_with(values)
        terms = f"rule is for rows whose {quote(name)} is {listing(values)}"
        if others.all():
            raise ValueError(
                f"the {terms}, and this file has only {listing(levels.names) or 'empty cells'}."
            )
        barred[others] = f"No result: the {terms}."
        if others.any():
            table.notes.append(f"The {terms}. The {others.sum():,} others get no result.")

    for name in named_like(roles.ANALYTE, table.columns):
        kinds = read_levels(table.columns[name][barred == ""]).names
        is_open = name not in known and name not in features and len(kinds) > 1
        if is_open and not table.holds_readings(name) and _is_long(table, name, features):
            raise ValueError(_long_format(name, kinds))
    return barred


def _long_format(name: str, kinds: list[str]) -> str:
    return (
        f"the table is in long format, with a row for each sample and {quote(name)} "
        f"({listing(kinds, 4)}). Give each its own column, as a pivot table does, or pick one, "
        f"as in {as_typed('--where', f'{name}={kinds[0]}')}."
    )


def _is_long(table: Table, name: str, features: list[str]) -> bool:
    """Say whether the column `name`, which has several values, lists each sample's analytes."""
    if len(features) > MOST_FEATURES_IF_LONG:
        return False
    one_value = len(features) == 1 or bool(named_like(roles.VALUE, features))
    if named_like(roles.ANALYTE, [name]):
        return one_value or _recurs_with_samples(table, name)
    return one_value and _recurs_with_samples(table, name)


def _recurs_with_samples(table: Table, name: str) -> bool:
    """Say whether samples recur, each time with another value of a column that is no visit."""
    kinds = table.columns[name][:JUDGED_ROWS]
    is_repeat = named_like(roles.OCCASION, [name]) or named_like(roles.REPLICATE, [name])
    if is_repeat or role(name, kinds) != Role.ANY:
        return False
    n_kinds = len(set(kinds.tolist()))
    for cells in islice(table.columns.values(), JUDGED_COLUMNS):
        samples = cells[:JUDGED_ROWS].tolist()
        recur = n_kinds < len(set(samples)) <= MOST_DISTINCT_SAMPLES * len(samples)
        if recur and len(set(zip(samples, kinds.tolist(), strict=True))) == len(samples):
            return True
    return False
