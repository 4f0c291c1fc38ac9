"""Find the row, or the two rows, that name a sheet's columns."""

from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from companion.audit.reading.cells import Marks, numbers_in
from companion.audit.reading.roles import ANALYTE, named_like
from companion.audit.reading.sheets import Sheet
from companion.audit.reading.units import name_key, names_in
from companion.audit.reading.words import name_rows, shape

#: A row that fills no more than this share of the cells of the table's rows is a title.
TITLE_WIDTH = 0.6
#: The name given to the column of row names, which R leaves without one.
ROW_NAME = "row name"

Rows = list[list[str]]


class Expected(NamedTuple):
    """The columns that a file must have: an audit's label, or else a rule's measurements.

    `keys` holds the `units.name_key` of each.
    """

    keys: set[str]
    is_label: bool


@dataclass
class Header:
    """The column names of a sheet.

    Attributes
    ----------
    names
        One for each column, and ``""`` where there is none.
    first, last
        The indices, in the sheet's head, of the rows of names.
    notes
        What was skipped or joined.
    """

    names: list[str]
    first: int
    last: int
    notes: list[str]


def find_header(sheet: Sheet, expected: Expected, marks: Marks) -> Header:
    """Find the names in a `sheet`."""
    rows = [[cell.strip() for cell in row.cells] for row in sheet.head]
    numbers = [row.number for row in sheet.head]
    first = last = _row_of_names(rows, expected.keys)
    names = rows[first]

    joined = _with_row_below(rows[first : first + 3], marks)
    if joined and names_in(joined, expected.keys) >= names_in(names, expected.keys):
        names = joined
        last += 1
    elif first > 0 and _has_repeats(names):
        first -= 1
        names = _join(rows[first], names) or names
    body = rows[last + 1 :]

    stray = _sample_among_titles(rows[:first], body, marks)
    if stray is not None and names_in(names, expected.keys):
        raise ValueError(
            f"row {numbers[stray]} looks like a sample, but stands above the column names in row "
            f"{numbers[first]}. Put one row of names above all the samples, or delete that row."
        )
    notes = []
    if first > 0:
        notes.append(f"Skipped {name_rows(numbers[:first])} above the column names.")
    if last > 0:
        notes.append(f"The column names are in {name_rows(numbers[first : last + 1])}.")

    if sheet.separator is None:
        names = names + [""] * (max(map(len, rows)) - len(names))
    elif _has_row_names(names, body, sheet.separator, expected, marks):
        names = [ROW_NAME, *names]
        notes.append("The header is one name short, so the first column was read as row names.")
    return Header(names, first, last, notes)


def _row_of_names(rows: Rows, wanted: set[str]) -> int:
    """Return the row with most of the `wanted` names, or else the one with most words."""
    filled = [sum(map(bool, cells)) for cells in rows]
    words = [size - numbers_in(cells) for size, cells in zip(filled, rows, strict=True)]
    named = [0 if _names_the_assay(cells) else names_in(cells, wanted) for cells in rows]
    wordiest = max(range(len(rows)), key=lambda i: (words[i], not _names_the_assay(rows[i])))
    most = max(named)
    if not most:
        return wordiest

    best, *others = (i for i, count in enumerate(named) if count == most)
    for i in others:
        # A title may hold a name too, as "Test,IgG" does.
        is_pair = filled[best] <= 2 and words[i] == filled[i] >= filled[best]
        if (is_pair or filled[best] <= TITLE_WIDTH * filled[i]) and rows[i] != rows[best]:
            best = i
    # A name given by mistake may be a value in the table, such as one of the labels.
    is_data = words[best] < filled[best] <= words[wordiest]
    return wordiest if is_data and wordiest < best else best


def _names_the_assay(cells: list[str]) -> bool:
    """Say whether a row is a title such as "Analyte,IgG"."""
    return sum(map(bool, cells)) == 2 and bool(named_like(ANALYTE, cells[:1]))


def _sample_among_titles(titles: Rows, body: Rows, marks: Marks) -> int | None:
    """Return a title that has a reading and starts as the table's rows do, if there is one."""
    starts = {_start(cells) for cells in body}
    for i, cells in enumerate(titles):
        if _start(cells) in starts and marks.holds_reading(cells):
            return i
    return None


def _start(cells: list[str]) -> tuple[int, str]:
    return next((place, shape(cell)) for place, cell in enumerate(cells) if cell)


def _with_row_below(rows: Rows, marks: Marks) -> list[str] | None:
    """Return the names that two `rows` give together, if the readings start in the third."""
    if len(rows) < 3 or marks.holds_reading(rows[1]) or not marks.holds_reading(rows[2]):
        return None
    # A first sample may lack its readings too. But a heading is merged sideways or downwards, so
    # a cell that is filled below a heading of one column is a sample's.
    upper, lower = rows[0], rows[1]
    for i, (top, bottom) in enumerate(zip(upper, lower, strict=False)):
        is_merged = upper[i + 1 : i + 2] in ([], [""]) or not top or upper.count(top) > 1
        if bottom not in ("", top) and not is_merged:
            return None
    return _join(upper, lower)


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


def _has_row_names(
    names: list[str], body: Rows, separator: str, expected: Expected, marks: Marks
) -> bool:
    """Say whether the data prove that each row's extra cell is its first, as R writes it.

    It could as well be a last column without a heading, or half of a number with a decimal comma.
    So the expected columns must make sense with the first cell as a name, and not otherwise.
    """
    if {len(cells) for cells in body} != {len(names) + 1}:
        return False
    if len({cells[0] for cells in body}) < len(body):
        return False
    if separator == " ":
        return True
    if separator == "," and not any("." in cell for cells in body for cell in cells):
        return False

    def make_sense(shift: int) -> bool:
        places = [i + shift for i, name in enumerate(names) if name_key(name) in expected.keys]
        columns = [[cells[place] for cells in body] for place in places]
        if expected.is_label:
            return all(any(column) and 2 * len(set(column)) <= len(column) for column in columns)
        return all(map(marks.holds_reading, columns))

    return make_sense(shift=1) and not make_sense(shift=0)
