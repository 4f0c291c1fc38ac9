"""Find the row, or the two rows, that name a sheet's columns."""

from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from companion.audit.reading.cells import Marks, numbers_in
from companion.audit.reading.roles import IDENTIFIERS, role
from companion.audit.reading.rows import first_filled, names_in
from companion.audit.reading.sheets import Sheet
from companion.audit.reading.words import name_rows, quote

#: A row that fills no more than this share of a usual row's cells is a title.
TITLE_WIDTH = 0.6
#: The name given to the column of row names, which R leaves without one.
ROW_NAME = "row name"


@dataclass
class Header:
    """The column names of a sheet.

    Attributes
    ----------
    names
        One for each column, and ``""`` where there is none.
    last
        The index, in the sheet's head, of the last row of names.
    notes
        What was skipped or joined.
    """

    names: list[str]
    last: int
    notes: list[str]


def find_header(sheet: Sheet, wanted: set[str], marks: Marks) -> Header:
    """Find the names in a `sheet`. `wanted` holds the `words.loosen` keys of the expected ones."""
    rows = [[cell.strip() for cell in row.cells] for row in sheet.head]
    first = _likeliest_row(rows, wanted)
    last = first
    names = rows[first]

    joined = _with_row_below(rows, first, marks)
    if joined and names_in(joined, wanted) >= names_in(names, wanted):
        names = joined
        last = first + 1
    elif first > 0 and _has_repeats(names):
        first -= 1
        names = _join(rows[first], names) or names

    numbers = [row.number for row in sheet.head]
    notes = []
    if first > 0:
        notes.append(f"Skipped {name_rows(numbers[:first])} above the column names.")
    if last > 0:
        notes.append(f"The column names are in {name_rows(numbers[first : last + 1])}.")

    if sheet.separator is None:
        names = names + [""] * (max(map(len, rows)) - len(names))
    elif _has_row_names(names, rows[last + 1 :], sheet.separator):
        names = [ROW_NAME, *names]
        notes.append("The header is one name short, so the first column was read as row names.")
    return Header(names, last, notes)


def _likeliest_row(rows: list[list[str]], wanted: set[str]) -> int:
    """Return the fullest row with most of the expected names, or else the first below any title."""
    filled = [sum(map(bool, cells)) for cells in rows]
    named = [names_in(cells, wanted) for cells in rows]
    title_width = TITLE_WIDTH * np.median(filled)
    top = next(i for i, size in enumerate(filled) if size > title_width)
    if not any(named):
        if max(filled) == 1:
            raise ValueError(
                f"no columns were found in {quote(first_filled(rows[top]))}. "
                "Separate them with commas, semicolons or tabs."
            )
        return top
    best = max(range(len(rows)), key=lambda i: (named[i], filled[i]))
    # A name given by mistake may be a value in the table, such as one of the labels.
    below_names = best > top and not numbers_in(rows[top]) and filled[top] >= filled[best]
    return top if below_names and numbers_in(rows[best]) else best


def _with_row_below(rows: list[list[str]], first: int, marks: Marks) -> list[str] | None:
    """Return the names that two rows give together, if the readings start only below the second."""
    if first + 2 >= len(rows):
        return None
    if marks.holds_reading(rows[first + 1]) or not marks.holds_reading(rows[first + 2]):
        return None
    return _join(rows[first], rows[first + 1])


def _has_repeats(names: list[str]) -> bool:
    filled = [name for name in names if name]
    return len(set(filled)) < len(filled)


def _join(upper: list[str], lower: list[str]) -> list[str] | None:
    """Name the columns under merged headings, or return None if no heading spans several."""
    columns = []
    heading = ""
    for top, bottom in zip_longest(upper, lower, fillvalue=""):
        heading = top or heading  # A merged cell has its text in its first column.
        columns.append((heading, top, bottom))
    spans = Counter(heading for heading, _, bottom in columns if bottom)
    if max(spans.values()) < 2:
        return None
    needs_heading = _has_repeats(lower)
    names = []
    for heading, top, bottom in columns:
        if not bottom or spans[heading] < 2:
            names.append(top or bottom)
        elif needs_heading:
            names.append(f"{heading} {bottom}".strip())
        else:
            names.append(bottom)
    return names


def _has_row_names(names: list[str], body: list[list[str]], separator: str) -> bool:
    """Say whether each row starts with a name of its own, for which the header has no cell."""
    if {len(cells) for cells in body} != {len(names) + 1}:
        return False
    starts = np.array([cells[0] for cells in body], dtype=str)
    if len(set(starts)) < len(body):
        return False
    # A remark without a heading also makes rows one cell too long, and so does a decimal comma.
    if not all(cells[-1] for cells in body):
        return False
    if role(names[0], starts) in IDENTIFIERS and not np.strings.isdecimal(starts).all():
        return False
    return separator != "," or any("." in cell for cells in body for cell in cells)
