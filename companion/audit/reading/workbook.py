"""Read the sheets of an xlsx workbook as rows of text."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from companion.audit.reading import limits
from companion.audit.reading.cells import Row
from companion.audit.reading.words import listing, quote, spelling_key

BLOCK_BYTES = 1 << 22
#: Longer than any cell's opening tag, which may straddle two blocks.
OVERLAP_BYTES = 200

_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d+)"[^>/]*>')


def read_workbook(path: Path, name: str | None) -> dict[str, Iterator[Row]]:
    """Return the rows of the sheet `name` or, without one, of each that Excel can show."""
    try:
        with zipfile.ZipFile(path) as archive, path.open("rb") as file:
            _check_size(archive)
            book = CalamineWorkbook.from_filelike(file)
        return {title: _rows(book.get_sheet_by_name(title)) for title in _titles(book, name)}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, CalamineError) as error:
        raise ValueError(
            f"this is not a readable xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from None


def _titles(book: CalamineWorkbook, name: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    shown = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.VeryHidden]
    if name is None and shown:
        return shown
    for sheet in sheets:
        if name is not None and spelling_key(sheet.name) == spelling_key(name):
            return [sheet.name]
    raise ValueError(f"there is no sheet {quote(name or '')}. It has {listing(shown, 50)}.")


def _check_size(archive: zipfile.ZipFile) -> None:
    """The library fills a sheet's whole rectangle, so one stray cell could exhaust the memory."""
    unpacked = sum(item.file_size for item in archive.infolist())
    limits.check_bytes(unpacked, limits.MAX_UNPACKED_BYTES)
    sheets = [name for name in archive.namelist() if re.search(r"worksheets/[^/]*\.xml$", name)]
    if not sheets:
        raise zipfile.BadZipFile("it has no worksheet")
    for name in sheets:
        column, row = _far_corner(archive, name)
        if row * _column_number(column) > limits.MAX_CELLS:
            raise ValueError(
                f"a sheet reaches to column {column.decode()} and row {row}, past the limit of "
                f"{limits.MAX_CELLS:,} cells. Delete any stray cells far from the table."
            )


def _far_corner(archive: zipfile.ZipFile, name: str) -> tuple[bytes, int]:
    """Return the letters of a sheet's last filled column, and the number of its last filled row."""
    columns = {b"A"}
    last_row = 0
    text = b""
    with archive.open(name) as xml:
        for block in iter(lambda: xml.read(BLOCK_BYTES), b""):
            text = text[-OVERLAP_BYTES:] + block
            cells = _FILLED_CELL.findall(text)
            columns.update(column for column, _ in cells)
            if cells:
                last_row = max(last_row, int(cells[-1][1]))
    return max(columns, key=_column_number), last_row


def _column_number(letters: bytes) -> int:
    """Return 1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if sheet.start is None:
        return
    left_margin = [""] * sheet.start[1]
    for number, values in enumerate(sheet.iter_rows(), 1):
        cells = list(map(_as_text, values))
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield Row(number, left_margin + cells)


def _as_text(value: object) -> str:
    """Write a cell as Excel writes it to a CSV file."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, bool):
        return str(value).upper()
    return str(value)
