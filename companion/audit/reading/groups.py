"""Find the rows that come from one donor or one sample, and so are no fresh evidence."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from companion._shared.arrays import Codes
from companion.audit.reading import limits
from companion.audit.reading.cells import UNKNOWN, Cells
from companion.audit.reading.labels import read_levels, recurs
from companion.audit.reading.roles import WORD, Role, mostly, role, role_of_name
from companion.audit.reading.table import Table
from companion.audit.reading.words import count, name_rows, quote

#: Replicates share their class. Numbers that start again on each plate do not.
SAME_CLASS = 0.9
#: A column of fewer words than this, or of two codes, holds categories, whatever its name.
FEWEST_IDENTIFIERS = 10
#: So does one whose texts are shared by more rows than this, unless it is named for donors.
MOST_ROWS_EACH = 12
#: An unfamiliar column names donors only if chance would have mixed the classes so many times.
FEWEST_BY_CHANCE = 5


def _given_groups(table: Table, column: str) -> Codes:
    """Number the groups of the column of --group. A row without one is a group by itself."""
    levels = _levels(table.columns[column])
    if (levels < 0).all():
        raise ValueError(f"column {quote(column)} (--group) is empty.")
    if (levels < 0).any():
        alone = name_rows(table.rows[levels < 0])
        table.notes.append(f"No group is given in {alone}; each counts as its own group.")
    return link([levels])


def repeating_columns(columns: dict[str, Cells], y: Codes, units: Codes) -> dict[str, Codes]:
    """Return the levels of each column that names one donor or sample in several `units`.

    Donors come first. `y` holds the rows' classes.
    """
    found = {}
    for name, cells in columns.items():
        kind = Role.PERSON if role_of_name(name) == Role.PERSON else role(name, cells)
        if kind not in (Role.PERSON, Role.SAMPLE, Role.SERIAL, Role.PERSONAL, Role.ANY):
            continue
        if not recurs(cells, units):
            continue
        levels = _levels(cells)
        repeats, first = _repeats(levels, units)
        if not len(repeats):
            continue
        differing = int(np.sum(y[repeats] != y[first]))
        if _names_recur(kind, cells, levels, y, len(repeats), differing):
            found[name] = levels
    donors_first = sorted(found, key=lambda name: role_of_name(name) != Role.PERSON)
    return {name: found[name] for name in donors_first}


def _names_recur(
    kind: Role, cells: Cells, levels: Codes, y: Codes, repeats: int, differing: int
) -> bool:
    """Say whether a column's `repeats`, of which some are of a `differing` class, are names'."""
    if kind == Role.PERSON:  # A donor may change class between visits.
        return _names_donors(cells, levels)
    if kind in (Role.SAMPLE, Role.SERIAL):
        return _names_donors(cells, levels) and differing < (1 - SAME_CLASS) * repeats
    by_chance = repeats * (1 - np.sum((np.bincount(y) / len(y)) ** 2))
    is_identifier = levels.max() >= max(FEWEST_IDENTIFIERS, len(y) / MOST_ROWS_EACH)
    keeps_class = by_chance >= FEWEST_BY_CHANCE and differing < (1 - SAME_CLASS) * by_chance
    return bool(is_identifier and keeps_class)


def audited_groups(
    table: Table, given: str | None, columns: dict[str, Cells], y: Codes
) -> tuple[str | None, Codes | None]:
    """Return the groups' column and numbers: as `given`, or by the `columns` that repeat."""
    if given:
        return given, _given_groups(table, given)
    found = repeating_columns(columns, y, table.rows)
    if not found:
        return None, None
    column = next(iter(found))
    groups = link(list(found.values()))
    table.notes.append(
        f"Column {quote(column)} repeats, so the {count(len(y), 'row')} count as "
        f"{count(groups.max() + 1, 'group')}, each held out as a whole. --group names other groups."
    )
    return column, groups


def new_groups(
    table: Table, given: str | None, audited: str | None, samples: Codes
) -> Codes | None:
    """Group a new table's rows as `given`, or by their `samples`, donors and `audited` groups."""
    if given:
        return _given_groups(table, given)
    columns = [samples]
    known = table.lookup(audited) if audited else None
    for name, cells in table.columns.items():
        # A control's name recurs too, but `samples` has left those out.
        is_group = name == known and role_of_name(name) != Role.SAMPLE
        if is_group or (role_of_name(name) == Role.PERSON and _names_donors(cells, _levels(cells))):
            columns.append(_levels(cells))
    groups = link(columns)
    return groups if groups.max() + 1 < len(groups) else None


def smallest_class(column: str | None, classes: list[str], y: Codes, groups: Codes | None) -> int:
    """Return the fewest groups, or else rows, that a class has. Refuse too few to hold any out."""
    units = np.arange(len(y)) if groups is None else groups
    sizes = [len(np.unique(units[y == k])) for k in range(len(classes))]
    if min(sizes) < limits.MIN_CLASS_SIZE:
        raise ValueError(
            f"the class {quote(classes[np.argmin(sizes)])} occurs in only "
            f"{count(min(sizes), 'group')} of {quote(column)}, and each class needs "
            f"{limits.MIN_CLASS_SIZE} so that whole groups can be held out. --group should name "
            "the donor or subject, not something as broad as the class."
        )
    return min(sizes)


def link(columns: list[Codes]) -> Codes:
    """Number the rows so that those which share a level in any column share a number.

    The level -1 is shared with none. One column keeps the order of its levels.

    >>> import numpy as np
    >>> from companion.audit.reading.groups import link
    >>> link([np.array([0, 0, 1, -1, -1]), np.array([0, 1, 1, 2, 3])]).tolist()
    [0, 0, 0, 1, 2]
    """
    n = len(columns[0])
    if len(columns) == 1:
        own = np.where(columns[0] < 0, n + np.arange(n), columns[0])
        return np.unique(own, return_inverse=True)[1]
    pairs = np.hstack([_repeats(levels, np.arange(n)) for levels in columns])
    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(n, n))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def _levels(cells: Cells) -> Codes:
    return read_levels(cells, UNKNOWN).codes


def _repeats(levels: Codes, units: Codes) -> tuple[Codes, Codes]:
    """Return the rows whose level came earlier in another unit, and where it came first."""
    _, starts, inverse = np.unique(levels, return_index=True, return_inverse=True)
    first = starts[inverse]
    repeats = np.flatnonzero((levels >= 0) & (units != units[first]))
    return repeats, first[repeats]


def _names_donors(cells: Cells, levels: Codes) -> bool:
    """A column called patient may just say yes or no, and one called specimen serum or plasma."""
    n_levels = levels.max() + 1
    return bool(n_levels >= FEWEST_IDENTIFIERS or (n_levels > 2 and not mostly(WORD, cells)))
