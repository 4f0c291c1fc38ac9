"""Read columns of names: class labels, sites, and the values that choose rows."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from companion._shared.arrays import Codes, Mask
from companion.audit.reading import limits
from companion.audit.reading.cells import UNKNOWN, Cells
from companion.audit.reading.options import Options
from companion.audit.reading.table import Table
from companion.audit.reading.words import (
    as_typed,
    count,
    level_key,
    listing,
    name_rows,
    quote,
    suggest,
)

#: Such a label stays a class, since it may be one, and gets a note.
DOUBTFUL_LABELS = UNKNOWN | {"null", "?", "unknown"}


class Levels(NamedTuple):
    """The distinct names of a column.

    Attributes
    ----------
    names
        In natural order, so that 2 comes before 10.
    codes
        Each row's index in `names`, or -1 if its cell is empty, ``(rows,)``.
    merged
        The other spellings of each name that has some.
    """

    names: list[str]
    codes: Codes
    merged: dict[str, list[str]]

    def among(self, names: Iterable[str]) -> Codes:
        """Return each row's index in other `names`, or -1."""
        index = {level_key(name): i for i, name in enumerate(names)}
        # The code -1 picks the last entry, which stands for the empty cell.
        recoded = [index.get(level_key(name), -1) for name in [*self.names, ""]]
        return np.array(recoded)[self.codes]

    def rows_with(self, names: Iterable[str]) -> Mask:
        """Mark the rows that have one of `names`."""
        return self.among(names) >= 0

    def meant(self, request: str, option: str, *, strict: bool) -> list[str]:
        """Split a list, unless the whole is a name. If `strict`, refuse names that no row has."""
        known = {"", *map(level_key, self.names)}
        names = [request] if level_key(request) in known else request.split(",")
        absent = [name for name in names if level_key(name) not in known]
        if strict and absent:
            raise ValueError(
                f"no row has {listing(absent)} ({option}), only {listing(self.names)}."
            )
        return [name.strip() for name in names]


def read_levels(cells: Cells, missing: Iterable[str] = ()) -> Levels:
    """Merge spellings that differ only in case, spaces or a final .0, under the commonest.

    The texts of `missing` count as empty cells.

    >>> import numpy as np
    >>> from companion.audit.reading.labels import read_levels
    >>> read_levels(np.array(["pos", "neg", "POS", "", "pos"]))
    Levels(names=['neg', 'pos'], codes=array([ 1,  0,  1, -1,  1]), merged={'pos': ['POS']})
    """
    texts = cells.tolist()
    spellings = defaultdict(list)
    for text, _ in Counter(texts).most_common():
        spellings[level_key(text)].append(text)
    for key in ("", *map(level_key, missing)):
        spellings.pop(key, None)

    names: list[str] = []
    code_of = {}
    merged = {}
    for key in sorted(spellings, key=_natural_order):
        # "1" is preferred to "1.0", however common that is.
        preferred, *others = sorted(spellings[key], key=lambda text: not text.isdecimal())
        code_of.update(dict.fromkeys(spellings[key], len(names)))
        names.append(unicodedata.normalize("NFC", preferred))
        if others:
            merged[preferred] = others
    codes = np.array([code_of.get(text, -1) for text in texts], dtype=np.intp)
    return Levels(names, codes, merged)


def recurs(cells: Cells, units: Codes) -> bool:
    """Say whether a name is in several `units`. That is quicker to tell than a column's levels."""
    names = [text.casefold().replace(" ", "") for text in cells.tolist()]
    return len(set(zip(names, units.tolist(), strict=True))) > len(set(names))


def _natural_order(key: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), key), key


def filter_rows(table: Table, conditions: Sequence[str]) -> None:
    """Keep the rows that meet all `conditions` of --where. A value that no row has is a slip."""
    kept = np.ones(len(table.rows), dtype=bool)
    for condition in conditions:
        column, _, values = condition.partition("=")
        name = table.find(column.rstrip("! "), "--where")
        levels = read_levels(table.columns[name])
        wanted = levels.meant(values.removeprefix("="), f"--where {name}", strict=True)
        has_value = levels.rows_with(wanted)
        kept &= ~has_value if column.endswith("!") else has_value
    if not kept.any():
        raise ValueError(f"no row meets --where {listing(conditions)}.")
    table.drop(~kept, "by --where")


def merge_labels(table: Table, column: str, merges: Iterable[str], *, strict: bool) -> None:
    """Carry out the `merges` of --merge. If `strict`, refuse a label that no row has."""
    cells = table.columns[column]
    levels = read_levels(cells)
    done = np.zeros(len(cells), dtype=bool)
    for merge in merges:
        new, request = (side.strip() for side in merge.split("=", 1))
        old = levels.meant(request, "--merge", strict=strict)
        rows = levels.rows_with(old)
        if (done & rows & (cells != new)).any():
            raise ValueError(f"--merge sends one of {listing(old)} to two classes.")
        cells[rows] = new
        done |= rows
        if rows.any():
            table.notes.append(_merged(old, new))


def _merged(old: list[str], new: str) -> str:
    return f"Merged {listing(old)} into the label {quote(new)}."


def choose_rows(table: Table, column: str, options: Options) -> None:
    """Keep the rows of an audited table that have a label in `column`, and that `options` want."""
    merge_labels(table, column, options.merge, strict=True)
    levels = read_levels(table.columns[column])
    dropped = []
    for request in options.drop_label:
        dropped += levels.meant(request, "--drop-label", strict=True)

    filter_rows(table, options.where)
    table.drop(table.columns[column] == "", "without a label")
    table.drop(read_levels(table.columns[column]).rows_with(dropped), "by --drop-label")
    table.drop(read_levels(table.columns[column]).rows_with(options.missing), "by --missing")


def read_classes(table: Table, column: str) -> tuple[list[str], Codes]:
    """Return an audited table's classes, and each row's index among them."""
    levels = read_levels(table.columns[column])
    _check_class_count(column, levels.names)
    table.notes += [_merged(old, new) for new, old in levels.merged.items()]
    for name in levels.names:
        if level_key(name) in DOUBTFUL_LABELS:
            table.notes.append(
                f"The label {quote(name)} counts as a class. If it means that the class is not "
                f"known, give {as_typed('--drop-label', name)}."
            )
    check_classes(table.rows, levels.names, levels.codes)
    return levels.names, levels.codes


def _check_class_count(column: str, names: list[str]) -> None:
    if len(names) > limits.MAX_CLASSES:
        raise ValueError(
            f"column {quote(column)} has more than the limit of {limits.MAX_CLASSES} classes "
            f"({listing(names, 4)}). It looks like a measurement or an identifier; "
            "--label should name the column with each row's true class."
        )
    if not names:
        raise ValueError(f"column {quote(column)} (--label) is empty.")
    if len(names) == 1:
        raise ValueError(
            f"column {quote(column)} holds only the class {listing(names)}; "
            "an audit needs two or more."
        )


def read_new_labels(
    table: Table, column: str | None, classes: Sequence[str], options: Options
) -> Codes:
    """Return each row's index in the audited `classes`, or -1. No row is left out."""
    if column is None:
        return np.full(len(table.rows), -1)
    merge_labels(table, column, options.merge, strict=False)
    levels = read_levels(table.columns[column], options.missing)
    y = levels.among(classes)
    foreign = (y < 0) & (levels.codes >= 0)
    if foreign.any():
        table.notes.append(
            f"The labels of {name_rows(table.rows[foreign])} are not classes of the audited file. "
            "These rows were classified all the same."
        )
    return y


def check_classes(rows: Codes, classes: list[str], y: Codes) -> None:
    """Refuse a class that is too small to be tested out of sample."""
    least = limits.MIN_CLASS_SIZE
    sizes = np.bincount(y, minlength=len(classes))
    j = sizes.argmin()
    if sizes[j] < least:
        large = [name for name, size in zip(classes, sizes, strict=True) if size >= least]
        which = f" ({name_rows(rows[y == j])})" if sizes[j] else ""
        raise ValueError(
            f"the class {quote(classes[j])} has {count(sizes[j], 'usable row')}{which}, and each "
            f"class needs {least}.{suggest(classes[j], large)} Correct it, join it to another with "
            f"--merge, or leave it out with {as_typed('--drop-label', classes[j])}."
        )
