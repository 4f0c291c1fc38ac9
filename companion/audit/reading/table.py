"""Gather the rows of a sheet into named columns of text."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np

from companion._shared.arrays import Codes, Mask
from companion.audit.reading import limits, margins
from companion.audit.reading.cells import Cells, Marks, numbers_in
from companion.audit.reading.header import find_header
from companion.audit.reading.roles import SUBJECTS, role
from companion.audit.reading.rows import Row, first_filled
from companion.audit.reading.sheets import Sheet, open_sheet
from companion.audit.reading.words import (
    count,
    listing,
    loosen,
    name_rows,
    quote,
    spelling_key,
    suggest,
)

#: Cells are packed into arrays this many at a time: Python's strings take four times the memory.
BLOCK_CELLS = 100_000


@dataclass
class Table:
    """Named columns of stripped text.

    Attributes
    ----------
    columns
        The cells under each name, ``(rows,)``, in the file's order.
    rows
        The numbers that a spreadsheet shows, ``(rows,)``.
    unnamed
        The columns without a header, which are named after their position.
    separator
        None for a workbook.
    notes
        What was skipped, merged or assumed so far.
    guessed_encoding
        The code page, if it was a guess.
    units
        The text under each name, if the table has a row of units.
    skipped
        The numbers of the samples' rows that were left out.

    Examples
    --------
    >>> import numpy as np
    >>> from companion.audit.reading.table import Table
    >>> table = Table({"IgG": np.array(["0.4", ""])}, np.array([2, 3]), set(), ",", [])
    >>> table.drop(table.columns[table.find("igg", "--columns")] == "", "without a reading")
    >>> table.notes
    ['Left out 1 row without a reading: row 3.']
    """

    columns: dict[str, Cells]
    rows: Codes
    unnamed: set[str]
    separator: str | None
    notes: list[str]
    guessed_encoding: str | None = None
    units: dict[str, str] = field(default_factory=dict)
    skipped: list[int] = field(default_factory=list)

    def lookup(self, name: str) -> str | None:
        """Return the column that `name` means, if any. The closest kind of match wins."""
        if name in self.columns:
            return name
        for key in (spelling_key, loosen):
            found = [column for column in self.columns if key(column) == key(name)]
            if len(found) > 1:
                raise ValueError(f"{quote(name)} could be any of the columns {listing(found)}.")
            if found:
                return found[0]
        return None

    def find(self, name: str, purpose: str) -> str:
        """Return the column that `name` means, or raise an error that names the `purpose`."""
        found = self.lookup(name)
        if found is not None:
            return found
        message = f"there is no column {quote(name)} ({purpose})."
        if 2 * numbers_in(self.columns) > len(self.columns):
            message += " The first row looks like data: add a row of column names above it."
        message += suggest(name, self.columns)
        message += f" The columns are {listing(self.columns, 100)}."
        raise ValueError(message)

    def drop(self, mask: Mask, why: str, *, samples: bool = True) -> None:
        """Leave out the rows of `mask`, with a note. Only `samples` count as skipped."""
        if not mask.any():
            return
        rows = self.rows[mask].tolist()
        self.notes.append(f"Left out {count(len(rows), 'row')} {why}: {name_rows(rows)}.")
        if samples:
            self.skipped += rows
        self.rows = self.rows[~mask]
        for name, cells in self.columns.items():
            self.columns[name] = cells[~mask]

    def cell_error(self, name: str, index: int | np.integer, problem: str) -> ValueError:
        """Return an error that gives a cell's row, column and text, and then the `problem`."""
        text = quote(self.columns[name][index])
        return ValueError(f"row {self.rows[index]}, column {quote(name)}: {text} {problem}")


def read_table(
    path: Path,
    expected: Iterable[str],
    marks: Marks,
    *,
    title: str | None,
    encoding: str | None,
    whole: bool = True,
) -> Table:
    """Read the table in a file.

    Parameters
    ----------
    path
        A CSV, TSV or xlsx file.
    expected
        Column names by which the header is recognised.
    marks
        The texts that stand in for a reading.
    title, encoding
        The worksheet and the text encoding. None leaves either to be found.
    whole
        If false, only the first rows are read.
    """
    wanted = set(map(loosen, expected))
    sheet = open_sheet(path, wanted, title, encoding)
    if not sheet.head:
        raise ValueError("the file is empty.")
    header = find_header(sheet, wanted, marks)
    names = _distinct_names(header.names)

    top = sheet.head[header.last + 1 :]
    needed = _cells_needed(sheet, header.names, top)
    rows = _padded(chain(top, sheet.rest if whole else ()), len(names), needed, marks)
    numbers, cells = _pack(rows, len(names))
    repeats = _equal_to(sheet.head[header.last].cells, cells)

    unnamed = {name for name, given in zip(names, header.names, strict=True) if not given}
    columns = {
        name: column
        for name, column in zip(names, cells, strict=True)
        if name not in unnamed or (column != "").any()
    }
    notes = sheet.notes + header.notes
    table = Table(columns, numbers, unnamed, sheet.separator, notes, sheet.guessed_encoding)
    table.drop(repeats, "that repeats the column names", samples=False)
    if not len(table.rows):
        number = sheet.head[header.last].number
        raise ValueError(f"there are no data rows below the column names in row {number}.")
    _drop_margins(table, marks)
    return table


def _distinct_names(titles: list[str]) -> list[str]:
    """Tidy the names, number the columns that have none, and refuse two of one name."""
    if len(titles) > limits.MAX_COLUMNS:
        raise ValueError(f"there are {len(titles):,} columns; the limit is {limits.MAX_COLUMNS:,}.")
    places: dict[str, int] = {}
    for place, title in enumerate(titles, 1):
        name = " ".join(unicodedata.normalize("NFC", title).split()) or f"column {place}"
        if name in places:
            raise ValueError(
                f"columns {places[name]} and {place} are both named {quote(name)}. "
                "Give each its own name."
            )
        places[name] = place
    return list(places)


def _cells_needed(sheet: Sheet, titles: list[str], top: list[Row]) -> int:
    """A line that stops before the last column of numbers may have lost a separator."""
    if sheet.separator is None:
        return 0
    for place in range(len(titles), 0, -1):
        column = (row.cells[place - 1] for row in top if len(row.cells) >= place)
        if titles[place - 1] and numbers_in(column):
            return place
    return 0


def _padded(rows: Iterable[Row], width: int, needed: int, marks: Marks) -> Iterator[Row]:
    """Give each row at least `width` cells, or refuse one whose cells may have slipped."""
    for row in rows:
        size = len(row.cells)
        if size < needed and marks.holds_reading(row.cells):
            raise ValueError(
                f"row {row.number} has {count(size, 'cell')} but there are {width} column names. "
                "Complete the row, with empty cells where values are missing."
            )
        if size < width:
            row.cells.extend([""] * (width - size))
        elif size > width and first_filled(row.cells[width:]):
            raise ValueError(
                f"row {row.number} has {quote(first_filled(row.cells[width:]))} beyond the last of "
                f"the {width} columns. Name that column, or put quotes around cells that hold the "
                "separator (such as a decimal comma)."
            )
        yield row


def _pack(rows: Iterator[Row], width: int) -> tuple[Codes, list[Cells]]:
    """Return the rows' numbers, and their first `width` columns."""
    numbers: list[int] = []
    parts = [[np.empty(0, dtype="T")] for _ in range(width)]
    block_rows = max(1, BLOCK_CELLS // width)
    for block in iter(lambda: list(islice(rows, block_rows)), []):
        numbers += [row.number for row in block]
        limits.check_table(len(numbers), len(numbers) * width)
        columns = zip(*(row.cells for row in block), strict=False)
        for part, column in zip(parts, columns, strict=False):
            part.append(np.array(list(map(str.strip, column)), dtype="T"))
    # Popping frees each column's blocks as soon as they are joined.
    return np.array(numbers, dtype=np.intp), [np.concatenate(parts.pop(0)) for _ in range(width)]


def _equal_to(row: list[str], columns: list[Cells]) -> Mask:
    """Mark the rows that start with the cells of `row`."""
    equal = np.ones(len(columns[0]), dtype=bool)
    for cell, column in zip(row, columns, strict=False):
        equal &= column == cell.strip()
    return equal


def _drop_margins(table: Table, marks: Marks) -> None:
    """Set aside a row of units above the samples, remarks below, and summaries anywhere."""
    if margins.starts_with_units(table.columns, marks):
        for name, cells in table.columns.items():
            table.units[name] = cells[0] if marks.meaning(cells[0]) is None else ""
        table.drop(table.rows == table.rows[0], "that looks like units", samples=False)
    remarks = margins.remark_rows(table.columns, marks)
    table.drop(remarks, "of remarks below the table", samples=False)
    # A summary is headed in an identifier or in the first column, or in the second if the table's
    # last row leaves the first empty.
    names = list(table.columns)
    leading = names[:1] if table.columns[names[0]][-1] else names[:2]
    for name in names:
        cells = table.columns[name]
        if name in leading or role(name, cells) in SUBJECTS:
            summaries = margins.summary_rows(cells)
            headings = listing(dict.fromkeys(cells[summaries].tolist()), 4)
            table.drop(summaries, f"of summaries ({headings})", samples=False)
