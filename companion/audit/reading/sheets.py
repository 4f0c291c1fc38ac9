"""Open a CSV, TSV or xlsx file as numbered rows of text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from companion.audit.reading import limits, text
from companion.audit.reading.cells import Row, numbers_in
from companion.audit.reading.options import SEPARATORS, Options
from companion.audit.reading.units import names_in
from companion.audit.reading.words import listing, quote
from companion.audit.reading.workbook import read_workbook

XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
ZIP_SIGNATURE = b"PK\x03\x04"


@dataclass
class Sheet:
    """The rows of a text file, or of one worksheet.

    Attributes
    ----------
    head, rest
        The first rows, and those that are still to be read.
    separator
        None for a workbook.
    notes
        What was chosen on the user's behalf.
    guessed_encoding
        The code page, if the file is not Unicode and the user named none.
    """

    head: list[Row]
    rest: Iterator[Row]
    separator: str | None
    notes: list[str]
    guessed_encoding: str | None = None


def open_sheet(path: Path, wanted: set[str], options: Options) -> Sheet:
    """Open `path` by its content, whatever its extension.

    `wanted` holds the `units.name_key` of each expected column. They settle the worksheet and the
    separator, unless `options` do.
    """
    limits.check_bytes(path.stat().st_size, limits.MAX_BYTES)
    with path.open("rb") as file:
        signature = file.read(len(ZIP_SIGNATURE))
    if signature == XLS_SIGNATURE:
        raise ValueError(
            "this is an old .xls workbook, or one with a password. Save it as plain xlsx or CSV."
        )
    if signature == ZIP_SIGNATURE:
        return _choose_worksheet(read_workbook(path, options.sheet), wanted)
    if options.sheet is not None:
        raise ValueError(f"this is a text file, so it has no sheet {quote(options.sheet)}.")

    decoded, guessed = text.decode(path.read_bytes(), options.encoding)
    data = decoded.encode()
    named = SEPARATORS.get(options.separator or "", options.separator)
    separator = named or text.find_separator(data, wanted)
    rows = text.read_rows(data, separator)
    notes = [f"The file is not UTF-8, and was read as {guessed}."] if guessed else []
    return Sheet(list(islice(rows, limits.HEAD_ROWS)), rows, separator, notes, guessed)


def _choose_worksheet(book: dict[str, Iterator[Row]], wanted: set[str]) -> Sheet:
    """Take the sheet with the expected names above some numbers, or else the fullest one."""
    heads = {title: list(islice(rows, limits.HEAD_ROWS)) for title, rows in book.items()}
    fits = {title: _fit(head, wanted) for title, head in heads.items()}
    best = [title for title in book if fits[title] == max(fits.values())]
    chosen = best[0]
    named, _ = fits[chosen]
    if named and len(best) > 1:
        raise ValueError(
            f"the sheets {listing(best)} could each be the table. "
            "Choose one with --sheet (or --apply-sheet for the new file)."
        )
    others = [title for title in book if title != chosen]
    notes = [f"Read the sheet {quote(chosen)}, and not {listing(others)}."] if others else []
    return Sheet(heads[chosen], book[chosen], None, notes)


def _fit(head: list[Row], wanted: set[str]) -> tuple[int, int]:
    """Score a worksheet: the expected names that it has, and a tie-break."""
    named = max((names_in(row.cells, wanted) for row in head), default=0)
    if not named:
        return 0, len(head)
    # A sheet that only explains the columns has their names too, but few numbers.
    holds_data = 2 * sum(numbers_in(row.cells) for row in head) >= len(head)
    return named, holds_data
