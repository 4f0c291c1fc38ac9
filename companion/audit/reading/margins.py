"""Set aside the rows that are provably no samples: units, remarks and summaries.

A sample that lost its readings looks much like the first two, and one called Q1 or Max like the
third. Without proof a row stays a sample, or is refused. It never just vanishes.
"""

import re

import numpy as np

from companion._shared.arrays import Mask
from companion.audit.reading import limits
from companion.audit.reading.cells import Meaning
from companion.audit.reading.header import Expected
from companion.audit.reading.summaries import drop_summaries
from companion.audit.reading.table import Table
from companion.audit.reading.units import looks_like_unit, name_key
from companion.audit.reading.words import shape

#: A sample may be called "Neg ctrl". A longer text is a sentence, unless other names are as long.
MOST_WORDS_IN_A_NAME = 2


def set_aside(table: Table, expected: Expected) -> None:
    """Drop a `table`'s margins, each with a note, and keep its units."""
    needed = [name for name in table.columns if name_key(name) in expected.keys]
    _refuse_other_names(table, needed)
    if _starts_with_units(table):
        for name, cells in table.columns.items():
            table.units[name] = cells[0] if table.marks.meaning(cells[0]) is None else ""
        table.drop(table.rows == table.rows[0], "of units", samples=False)
    label = needed if expected.is_label else []
    table.drop(_remarks(table, label), "of remarks below the table", samples=False)
    drop_summaries(table, needed)
    if not len(table.rows):
        raise ValueError("there are no samples below the column names.")


def _row(table: Table, i: int) -> list[str]:
    return [cells[i] for cells in table.columns.values()]


def _refuse_other_names(table: Table, needed: list[str]) -> None:
    """A second table below the first may have its columns in another order."""
    names = np.array(list(table.columns), dtype="T")
    for name in needed[:1]:
        for i in np.flatnonzero(np.isin(table.columns[name], names)).tolist():
            row = _row(table, i)
            if len(table.columns.keys() & row) > 1 and not table.marks.holds_reading(row):
                raise ValueError(
                    f"row {table.rows[i]} names the columns again, but not as they were named "
                    "above. Give each table a file of its own, or the same columns in one order."
                )


def _starts_with_units(table: Table) -> bool:
    """Say whether the first row has units, or dashes, above the readings, and names no sample."""
    marks = table.marks
    if len(table.rows) < 2 or marks.holds_reading(_row(table, 0)):
        return False
    above_readings = []
    above_texts = []
    for cells in table.columns.values():
        below = cells[1 : limits.HEAD_ROWS].tolist()
        if marks.holds_reading(below):
            above_readings.append(cells[0])
        elif marks.meaning(cells[0]) != Meaning.MISSING and shape(cells[0]) in map(shape, below):
            return False
        elif all(below):
            above_texts.append(cells[0])

    words = [text for text in above_texts if marks.meaning(text) is None]
    may_be_named = not all(re.match(r"[(\[]|unit|einheit", text.lower()) for text in words)
    units = [text for text in above_readings if looks_like_unit(text) or text[:1] in ("(", "[")]
    if may_be_named:
        return any("/" in unit for unit in units)  # "NM" may well mean "not measured".
    has_only_dashes = set("".join(_row(table, 0))) <= set("-–—")
    return bool(units) or (has_only_dashes and bool(above_texts))


def _remarks(table: Table, label: list[str]) -> Mask:
    """Mark the rows at the foot of the table that hold one remark and nothing else."""
    remarks = np.zeros(len(table.rows), dtype=bool)
    for i in range(len(table.rows) - 1, 0, -1)[: limits.HEAD_ROWS]:
        filled = [name for name, cells in table.columns.items() if cells[i]]
        cells = table.columns[filled[0]]
        text = cells[i]
        is_value = table.marks.holds_reading([text]) or table.marks.meaning(text) is not None
        if len(filled) > 1 or is_value:
            break
        above = cells[: min(i, limits.HEAD_ROWS)].tolist()
        # Labels recur, so a text that does not is none of them.
        is_no_label = filled[0] in label and (cells == text).sum() == 1
        remarks[i] = is_no_label or _is_sentence(text, above)
    return remarks


def _is_sentence(text: str, names: list[str]) -> bool:
    """Say whether `text` cannot be one more of the `names`, as "P49 not received" can."""
    if not any(names) or not any(map(str.isalnum, text)):
        return True
    first_word = text.split()[0].rstrip(":,")
    if shape(first_word) in map(shape, names):
        return False
    usual_words = np.median([len(name.split()) for name in names if name])
    return ": " in text or len(text.split()) > max(MOST_WORDS_IN_A_NAME, usual_words)
