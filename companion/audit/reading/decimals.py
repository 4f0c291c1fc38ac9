"""Decide whether 1,234 and 1.234 are a little over one, or over a thousand."""

from collections.abc import Iterable
from itertools import islice

from companion.audit.reading.cells import Number, parse_number, spread_sample
from companion.audit.reading.table import Table

#: A table's convention is judged by this many columns, and this many cells of each.
JUDGED_COLUMNS = 100
JUDGED_CELLS = 50
#: So many whole numbers in a column suggest that its other cells are whole numbers too.
SEVERAL_WHOLE_NUMBERS = 3


def certain_marks(numbers: Iterable[Number | None]) -> set[str]:
    """Return the decimal marks that some number leaves in no doubt.

    >>> from companion.audit.reading.cells import parse_number
    >>> from companion.audit.reading.decimals import certain_marks
    >>> certain_marks(map(parse_number, ["0,5", "1.234", "7"]))
    {','}
    """
    found: set[str] = set()
    for number in numbers:
        if number and len(number.values) == 1:
            found.update(number.values)
    return found


class Decimals:
    """The evidence for a table's decimal mark.

    Parameters
    ----------
    table
        The table, whose cells may show the mark.
    option
        ``"point"`` or ``"comma"`` from --decimal, or None.
    habit
        The audited file's mark, for a new file that shows none.

    Attributes
    ----------
    chosen
        The mark of `option`, or None.
    shown
        The marks that some cell of the table leaves in no doubt.
    """

    def __init__(self, table: Table, option: str | None, habit: str | None = None) -> None:
        self.chosen = {None: None, "point": ".", "comma": ","}[option]
        self.shown: set[str] = set()
        for cells in islice(table.columns.values(), JUDGED_COLUMNS):
            self.shown |= certain_marks(map(parse_number, spread_sample(cells, JUDGED_CELLS)))
        self._habit = habit
        self._separator = table.separator

    def settle(self, sign: str, in_column: set[str], sample: list[str]) -> str | None:
        """Return the decimal mark of a column's doubtful cells, or None if it stays in doubt.

        Those cells hold the `sign` "." or ",". The marks `in_column` are certain from its other
        cells, of which `sample` is a part.
        """
        point_in_workbook = self._separator is None and sign == "."
        if point_in_workbook and "." in in_column:
            return "."  # A workbook's own numbers come with a point, whatever its text cells use.
        if self.chosen:
            return self.chosen
        if len(in_column) == 1:
            (mark,) = in_column
            return mark
        if point_in_workbook and "," in self.shown:
            return None

        # The nearest evidence counts: the column's, the table's, the audit's, the separator's.
        by_separator = "," if self._separator == ";" else "."
        candidates = in_column or self.shown or {self._habit or by_separator}
        if len(candidates) > 1:
            return None
        (mark,) = candidates
        if self._habit:
            return mark
        if mark == sign:
            return None if self._suggests_thousands(sample) else mark
        # The separator alone is too weak a reason to multiply by a thousand.
        return mark if self.shown else None

    def _suggests_thousands(self, sample: list[str]) -> bool:
        """Whole numbers beside three decimals, as in 770 and 1.180, suggest thousands instead."""
        whole = [text for text in sample if text.isdecimal() and text.strip("09")]  # not 0 or 999
        has_hundreds = any(len(text) == 3 for text in whole)
        return len(whole) >= SEVERAL_WHOLE_NUMBERS or (has_hundreds and not self.shown)
