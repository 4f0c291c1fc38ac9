"""Split the UTF-8 bytes of a CSV or TSV file into rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from companion.audit.reading import limits
from companion.audit.reading.cells import numbers_in
from companion.audit.reading.rows import Row, names_in

#: In order of preference. The comma loses ties, since it may be a decimal mark.
SEPARATORS = "\t;|,"
BLOCK_BYTES = 1 << 22

_EXCEL_HINT = re.compile(rb'"?sep=([,;\t|])"?[\r\n]', re.IGNORECASE)
_QUOTED_NAMES_OF_R = re.compile(rb'"[^"\n]+" "')


def find_separator(data: bytes, wanted: set[str]) -> str:
    r"""Return the separator that shows most `wanted` names, and then most rows of one width.

    >>> from companion.audit.reading.delimited import find_separator
    >>> find_separator(b"id;IgG\nS1;0,5\n", {"igg"})
    ';'
    """
    hint = _EXCEL_HINT.match(data)
    if hint:
        return hint[1].decode()
    if _QUOTED_NAMES_OF_R.match(data):
        return " "

    def fit(separator: str) -> tuple[int, int]:
        split = [cells for cells in _head(data, separator) if len(cells) > 1]
        named = max((names_in(cells, wanted) for cells in split), default=0)
        widths = Counter(map(len, split))
        return named, max(widths.values(), default=0)

    return max(SEPARATORS, key=fit)


def read_rows(data: bytes, separator: str) -> Iterator[Row]:
    r"""Yield the rows that are not empty.

    >>> from companion.audit.reading.delimited import read_rows
    >>> list(read_rows(b"id,IgG\n\nS1,0.5\n", ","))[1]
    Row(number=3, cells=['S1', '0.5'])
    """
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", errors="replace", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    number = 0
    lines_read = 0
    above = [""]
    try:
        for number, cells in enumerate(reader, 1):
            spans_lines = reader.line_num > lines_read + 1
            if spans_lines and any(_swallowed_rows(cell, separator, above) for cell in cells):
                raise _open_quote(number)
            lines_read = reader.line_num
            if not any(map(str.strip, cells)):
                continue
            if number == 1 and cells[0].lower().startswith("sep="):
                continue
            above = cells
            yield Row(number, cells)
    except csv.Error:
        raise _open_quote(number + 1) from None


def check_size(path: Path, start: bytes, wanted: set[str]) -> None:
    """Refuse too large a table before it is held in memory. `start` is the file's first bytes."""
    start = start.replace(b"\0", b"")  # UTF-16 then splits like UTF-8.
    separator = find_separator(start, wanted)
    counts = Counter[str]()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(BLOCK_BYTES), b""):
            for mark in ("\n", "\r", separator):
                counts[mark] += block.count(mark.encode())
    head = _head(start, separator)
    headings = sum(not numbers_in(cells) for cells in head)
    lines = (counts["\n"] or counts["\r"]) - headings
    width = max(map(len, head), default=0)
    # Empty lines inflate the first count of cells, and separators within quotes the second.
    cells = min(lines * width, lines + counts[separator])
    limits.check_table(min(lines, cells), cells)


def _head(data: bytes, separator: str) -> list[list[str]]:
    """Return the first rows, up to any error: that returns if this separator is chosen."""
    head = []
    with suppress(ValueError):
        for row in islice(read_rows(data, separator), limits.HEAD_ROWS):
            head.append(row.cells)
    return head


def _swallowed_rows(cell: str, separator: str, above: list[str]) -> bool:
    """Tell a remark with line breaks from swallowed rows, which have numbers like the row above."""
    if len(above) < 2:
        return False
    numeric = [i for i, text in enumerate(above) if numbers_in([text])] or range(len(above))
    for line in cell.splitlines()[1:]:
        cells = line.split(separator)
        if len(cells) >= len(above) and numbers_in(cells[i] for i in numeric):
            return True
    return False


def _open_quote(number: int) -> ValueError:
    return ValueError(
        f"row {number} opens a quotation mark that is not closed, or holds an enormous cell."
    )
