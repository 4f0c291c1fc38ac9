"""Gather the rows of a sheet into named columns of text."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import chain, islice
from pathlib import Path

import numpy as np

from companion._shared.arrays import Codes, Mask
from companion.audit.reading import limits
from companion.audit.reading.cells import Cells, Marks, Row, numbers_in
from companion.audit.reading.header import Expected, find_header
from companion.audit.reading.options import Options
from companion.audit.reading.sheets import Sheet, open_sheet
from companion.audit.reading.units import name_key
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
    marks
        The texts that stand in for a reading.
    unnamed
        The columns without a header, which are named after their position.
    separator, guessed_encoding
        As in `Sheet`.
    titles
        The lines above the column names.
    units
        The text under each name, if the table has a row of units.
    notes
        What was skipped, merged or assumed so far.
    skipped
        The numbers of the samples' rows that were left out.
    """

    columns: dict[str, Cells]
    rows: Codes
    marks: Marks
    unnamed: set[str]
    separator: str | None
    guessed_encoding: str | None
    titles: list[str]
    notes: list[str]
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
        if purpose.startswith("--"):  # A rule's column was not typed, so it is no slip.
            in_a_unit = [column for column in self.columns if name_key(column) == name_key(name)]
            if in_a_unit:
                message += f" Did you mean {quote(in_a_unit[0])}?"
            else:
                message += suggest(name, self.columns)
        message += f" The columns are {listing(self.columns, 100)}."
        if len(self.columns) == 1 and self.separator:
            message += " If there are more, say what parts them, as in --separator space."
        if self.guessed_encoding and not message.isascii():
            message += (
                f" The file was read as {self.guessed_encoding}. If names look garbled, give its "
                "encoding, as in --encoding cp1250."
            )
        raise ValueError(message)

    def resolve(self, requests: Sequence[str], option: str) -> dict[str, bool]:
        """Map the columns that `requests` mean to whether they were named in full.

        A request is a name, a list of names with commas, or a pattern in which ``*`` is any text.
        """
        found: dict[str, bool] = {}
        for request in requests:
            parts = [request] if self.lookup(request) else request.split(",")
            for part in filter(str.strip, parts):
                matched = self._matching(part) if "*" in part and not self.lookup(part) else []
                for name in matched:
                    found.setdefault(name, False)
                if not matched:
                    found[self.find(part.strip(), option)] = True
        return found

    def _matching(self, pattern: str) -> list[str]:
        pattern = spelling_key(pattern).replace("[", "[[]")  # A bracket is part of a unit.
        return [name for name in self.columns if fnmatchcase(spelling_key(name), pattern)]

    def holds_readings(self, name: str) -> bool:
        """Say whether most of a column's first filled cells are readings."""
        cells = [cell for cell in self.columns[name][: limits.HEAD_ROWS].tolist() if cell]
        return 2 * sum(self.marks.holds_reading([cell]) for cell in cells) > len(cells)

    def drop(self, mask: Mask, why: str, *, samples: bool = True) -> None:
        """Leave out the rows of `mask`, with a note. No row leaves a table in any other way."""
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


def read_table(path: Path, expected: Expected, options: Options) -> Table:
    """Read all the rows below the column names of a CSV, TSV or xlsx file."""
    marks = Marks(options)
    sheet = open_sheet(path, expected.keys, options)
    if not sheet.head:
        raise ValueError("the file is empty.")
    header = find_header(sheet, expected, marks)
    names = _distinct_names(header.names)

    top = sheet.head[header.last + 1 :]
    needed = _cells_needed(sheet, header.names, top)
    numbers, cells = _pack(_padded(chain(top, sheet.rest), len(names), needed, marks), len(names))
    repeats = _equal_to(sheet.head[header.last].cells, cells)
    if repeats.all():
        number = sheet.head[header.last].number
        raise ValueError(f"there are no data rows below the column names in row {number}.")

    unnamed = {name for name, given in zip(names, header.names, strict=True) if not given}
    table = Table(
        columns={
            name: column
            for name, column in zip(names, cells, strict=True)
            if name not in unnamed or (column != "").any()
        },
        rows=numbers,
        marks=marks,
        unnamed=unnamed,
        separator=sheet.separator,
        guessed_encoding=sheet.guessed_encoding,
        titles=[" ".join(row.cells) for row in sheet.head[: header.first]],
        notes=sheet.notes + header.notes,
    )
    table.drop(repeats, "that repeats the column names", samples=False)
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
        elif size > width and (extra := " ".join(row.cells[width:]).strip()):
            raise ValueError(
                f"row {row.number} has {quote(extra)} beyond the last of {count(width, 'column')}. "
                "Give each column a name, in its place: a first column of row names needs one too. "
                "Put quotes around cells that hold the separator, such as a decimal comma, or name "
                "another with --separator."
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
