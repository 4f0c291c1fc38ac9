"""A row of a sheet, before anything is known of its columns."""

from collections.abc import Iterable
from typing import NamedTuple

from companion.audit.reading.words import loosen


class Row(NamedTuple):
    """The `cells` of a row that is not empty, and its `number` as a spreadsheet shows it."""

    number: int
    cells: list[str]


def names_in(cells: Iterable[str], wanted: set[str]) -> int:
    """Count the expected column names in a row. `wanted` holds their `words.loosen` keys.

    >>> from companion.audit.reading.rows import names_in
    >>> names_in(["Sample", "IGG"], {"igg", "igm"})
    1
    """
    return len(wanted.intersection(map(loosen, cells)))


def first_filled(cells: Iterable[str]) -> str:
    """Return the first cell that is not empty, or ``""``.

    >>> from companion.audit.reading.rows import first_filled
    >>> first_filled([" ", "IgG"])
    'IgG'
    """
    return next((cell.strip() for cell in cells if cell.strip()), "")
