"""A column as it was read, and the refusal of a cell that cannot be."""

import re
from dataclasses import dataclass, field

import numpy as np

from companion._shared.arrays import Floats, Mask
from companion.audit.reading.cells import Sides
from companion.audit.reading.table import Table
from companion.audit.reading.words import as_typed, listing, spelling_key

_NO_CYCLE_COUNT = re.compile(r"undet.*|noc[tq]|noamp.*")
_CLOCK_TIME = re.compile(r"\d+:\d\d(:\d\d)?|\d+ days?, .*")
TITRE_AS_TIME = (
    " A spreadsheet turns a titre such as 1:80 into a time or a fraction: "
    "format the column as text, and enter it again."
)


@dataclass
class Readings:
    """The cells of one column of numbers or titres. Each array has the shape ``(rows,)``.

    Attributes
    ----------
    values
        NaN where a cell gives no number: it is missing, or a mark such as ``OVRFLW``.
    beyond
        1 where the reading lay at or above its limit or the range, -1 at or below, and else 0.
    unit
        That of the cells or of the table's row of units, or ``""``.
    remarks
        The cells that need a note, under the words for what was done to them.
    """

    values: Floats
    beyond: Sides
    unit: str = ""
    remarks: dict[str, Mask] = field(default_factory=dict)

    @property
    def marked(self) -> Mask:
        """The cells that give a side but no number."""
        return np.isnan(self.values) & (self.beyond != 0)


def unreadable(table: Table, name: str, texts: list[str], kind: str) -> ValueError:
    """Return the error for the `texts` of a column that are not of its `kind`, such as "a number".

    A wrong guess here could turn the strongest sample into a negative, so the user is asked.
    """
    text, *others = texts
    problem = f"is not {kind}."
    if others:
        problem += f" Nor {'is' if len(others) == 1 else 'are'} {listing(others, 5)}."
    if _CLOCK_TIME.fullmatch(text):
        problem += TITRE_AS_TIME
    problem += (
        " Correct the cell, or say what it means:\n"
        f"  {as_typed('--above', text)} if the value was too high to measure. "
        "It then counts as higher than the audited readings.\n"
        f"  {as_typed('--below', text)} if the value was too low to measure. "
        "It then counts as lower than the audited readings.\n"
        f"  {as_typed('--missing', text)} if the reading was lost, and could be anything. "
        "The row then gets no result if that reading could change it.\n"
    )
    if _NO_CYCLE_COUNT.fullmatch(spelling_key(text)):
        problem += "A PCR that never crossed its threshold lies above the last cycle. "
    problem += "If the column is no measurement, leave it out of the audit with --ignore."
    return table.cell_error(name, np.argmax(table.columns[name] == text), problem)
