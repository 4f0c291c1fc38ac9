"""Read a column of numbers or titres, as people and instruments write them."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from companion._shared.arrays import Floats, Mask
from companion.audit.reading import limits
from companion.audit.reading.cells import (
    Cells,
    Marks,
    Number,
    Sides,
    numbers_in,
    parse_number,
    parse_titre,
    spread_sample,
)
from companion.audit.reading.table import Table
from companion.audit.reading.units import looks_like_unit, unit_key
from companion.audit.reading.words import as_typed, listing, quote, spelling_key

#: A column is judged by this many cells, spread down it.
SAMPLE_CELLS = 300
#: A sample with no more distinct texts than this is too thin: the column is nearly empty, or coded.
THIN_SAMPLE = 20
MOST_JUDGED_TEXTS = 1000
#: More endings than this make a code, like the wells 1A to 12H, and not numbers with a unit.
MOST_UNITS = 3
#: A table's decimal mark is judged by this many columns, and this many cells of each.
JUDGED_COLUMNS = 100
JUDGED_CELLS = 50
#: So many whole numbers in a column suggest that its other cells are whole numbers too.
SEVERAL_WHOLE_NUMBERS = 3

_NO_CYCLE_COUNT = re.compile(r"undet.*|noc[tq]|noamp.*")
_CLOCK_TIME = re.compile(r"\d+:\d\d(:\d\d)?|\d+ days?, .*")
_TITRE_AS_TIME = (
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
        The one that follows the numbers in the cells, or ``""``.
    remarks
        The cells that need a note, under the words for what was done to them.
    """

    values: Floats
    beyond: Sides
    unit: str
    remarks: dict[str, Mask]

    @property
    def marked(self) -> Mask:
        """The cells that give a side but no number."""
        return np.isnan(self.values) & (self.beyond != 0)


class Decimals:
    """Decides whether 1,234 and 1.234 are a little over one, or over a thousand.

    `option` is that of --decimal. `habit` is the audited file's mark, for a file that shows none.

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
            self.shown |= _certain_marks(map(parse_number, spread_sample(cells, JUDGED_CELLS)))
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


def _certain_marks(numbers: Iterable[Number | None]) -> set[str]:
    """Return the decimal marks that some number leaves in no doubt, as 0,5 does."""
    certain = (number for number in numbers if number and len(number.values) == 1)
    return {mark for number in certain for mark in number.values}


def distinct_texts(cells: Cells, marks: Marks) -> list[str]:
    """Return enough of a column's distinct texts to judge its kind, without the `marks`."""
    texts = [text for text in spread_sample(cells, SAMPLE_CELLS) if marks.meaning(text) is None]
    if len(texts) <= THIN_SAMPLE:
        texts = [text for text in spread_sample(cells, len(cells)) if marks.meaning(text) is None]
    return texts[:MOST_JUDGED_TEXTS]


def are_numbers(texts: list[str]) -> bool:
    """Say whether numbers are the rule among distinct `texts`, so that anything else is a slip.

    >>> from companion.audit.reading.numbers import are_numbers
    >>> are_numbers(["0.4", "<0.1", "ND"]), are_numbers(["1A", "1B", "1C", "1D"])
    (True, False)
    """
    units = [unit_key(number.unit) for number in map(parse_number, texts) if number]
    numbers = len(units) if len(set(units)) <= MOST_UNITS else units.count("")
    return numbers > 0 and 2 * numbers >= len(texts)


def are_titres(texts: list[str]) -> bool:
    """Say whether titres are the rule among a column's distinct `texts`.

    >>> from companion.audit.reading.numbers import are_titres
    >>> are_titres(["<1:10", "1:160", "neg"]), are_titres(["1:20", "9:45", "10:15"])
    (True, False)
    """
    titres = sum(parse_titre(text) is not None for text in texts)
    return titres > 0 and 2 * titres >= len(texts)


def read_numbers(table: Table, name: str, decimals: Decimals) -> Readings:
    """Read the column `name`, or refuse the first cell that is neither a number nor a mark."""
    cells = table.columns[name]
    sample = spread_sample(cells, SAMPLE_CELLS)
    in_column = _certain_marks(map(parse_number, sample))

    # Bare numbers go at NumPy's speed, and only the odd cells through Python.
    safe = (sign for sign in ".," if decimals.settle(sign, in_column, sample) == sign)
    values = _bare_numbers(cells, next(safe, ""))
    odd = np.flatnonzero(np.isnan(values) & (cells != ""))
    texts = cells[odd].tolist()
    meanings = {text: table.marks.meaning(text) for text in dict.fromkeys(texts)}
    numbers = _parse_all(table, name, [text for text in meanings if meanings[text] is None])
    unit = _common_unit(table, name, numbers, is_bare=~np.isnan(values))

    in_column |= _certain_marks(numbers.values())
    settled = {sign: decimals.settle(sign, in_column, sample) for sign in ".,"}
    beyond = np.zeros(len(cells), dtype=np.int8)
    thousands = np.zeros(len(cells), dtype=bool)
    for i, text in zip(odd, texts, strict=True):
        meaning = meanings[text]
        if meaning is not None:
            beyond[i] = meaning
            continue
        number = numbers[text]
        as_decimal = min(number.values.values(), key=abs)
        as_thousands = max(number.values.values(), key=abs)
        mark = settled["." if "." in text else ","]
        if mark is None and as_decimal != as_thousands:
            problem = (
                f"could be {as_decimal:g} or {as_thousands:g}. "
                "Give --decimal point or --decimal comma."
            )
            raise table.cell_error(name, i, problem)
        # A cell that makes sense under one mark only is read that way, whatever the column's is.
        values[i] = number.values.get(mark or "", as_decimal)
        beyond[i] = number.side
        thousands[i] = values[i] != as_decimal

    for code, meaning in table.marks.codes.items():
        coded = (values == code) & (beyond == 0)
        values[coded] = np.nan
        beyond[coded] = meaning
    huge = np.abs(values) > limits.MAX_MAGNITUDE
    if huge.any():
        raise table.cell_error(name, huge.argmax(), f"is beyond ±{limits.MAX_MAGNITUDE:g}.")

    has_number = ~np.isnan(values)
    remarks = {
        "beyond a detection limit, taken as the limit itself": has_number & (beyond != 0),
        "read with a thousands mark": thousands,
        "with a unit, which was taken off": has_number & bool(unit),
    }
    if len(in_column) > 1 and table.separator:
        commas = np.strings.find(cells, ",") >= 0
        remarks["with commas, in a column that has both decimal marks"] = commas
    return Readings(values, beyond, unit, remarks)


def _bare_numbers(cells: Cells, mark: str) -> Floats:
    """Read the cells that hold only digits, signs, an exponent and `mark`. The others are NaN."""
    values = np.full(len(cells), np.nan)
    bare = np.strings.lstrip(cells, "0123456789eE+-" + mark) == ""
    bare &= np.strings.lstrip(cells, "eE+-.,") != ""
    texts = cells[bare]
    if mark == ",":
        texts = np.strings.replace(texts, ",", ".")
    with suppress(ValueError):  # A cell such as 1-2 sends the whole column the slow way.
        values[bare] = texts.astype(float)
    return values


def _parse_all(table: Table, name: str, texts: list[str]) -> dict[str, Number]:
    """Parse each of a column's `texts`, or refuse those that are no numbers."""
    numbers = {text: number for text in texts if (number := parse_number(text))}
    strange = [text for text in texts if text not in numbers]
    if strange and parse_titre(strange[0]):
        problem = (
            "is a titre, in a column of plain numbers. Write all of the column in one way, as the "
            "audited file does."
        )
        raise _refusal(table, name, strange[0], problem + _TITRE_AS_TIME)
    if strange:
        raise _unreadable(table, name, strange, "a number")
    return numbers


def _common_unit(table: Table, name: str, numbers: dict[str, Number], is_bare: Mask) -> str:
    """Return the unit that all of a column's cells carry, or refuse a cell that differs."""
    # A limit such as <0.01 may go without the unit.
    units = {text: n.unit for text, n in numbers.items() if n.unit or not n.side}
    first_of = {unit_key(unit): text for text, unit in reversed(units.items())}
    if is_bare.any():
        first_of[""] = table.columns[name][is_bare.argmax()]
    if len(first_of) <= 1:
        return next(iter(units.values()), "")
    strange = [text for text, unit in units.items() if unit and not looks_like_unit(unit)]
    if strange and "" in first_of:
        raise _unreadable(table, name, strange, "a number")
    one, other, *_ = first_of.values()
    problem = f"is not in the unit of {quote(one)}. Write all of the column in one unit."
    raise _refusal(table, name, other, problem)


def read_titres(table: Table, name: str) -> Readings:
    """Read the column `name`. A titre 1:d is held as log2(d), so that each doubling is one step.

    As is usual in serology, <1:10 counts as 1:5 and >1:640 as 1:1280.
    """
    texts = table.columns[name].tolist()
    value_of = {}
    side_of = {}
    for text in dict.fromkeys(texts):
        meaning = table.marks.meaning(text)
        titre = parse_titre(text)
        if meaning is not None:
            value_of[text] = np.nan
            side_of[text] = int(meaning)
        elif titre:
            value_of[text] = math.log2(titre.dilution) + (titre.side if titre.excluded else 0)
            side_of[text] = titre.side
        elif numbers_in([text]) and text != "0":  # A bare 4 could be 1:4 or the fourth dilution.
            problem = "is a plain number, in a column of titres. Write it like 1:160 or <1:10."
            raise _refusal(table, name, text, problem + _TITRE_AS_TIME)
        else:
            raise _unreadable(table, name, [text], "a titre")

    values = np.array([value_of[text] for text in texts])
    beyond = np.array([side_of[text] for text in texts], dtype=np.int8)
    limited = ~np.isnan(values) & (beyond != 0)
    remark = "at or past the end of the dilutions, where < or > counts as one dilution further"
    return Readings(values, beyond, "", {remark: limited})


def _refusal(table: Table, name: str, text: str, problem: str) -> ValueError:
    return table.cell_error(name, np.argmax(table.columns[name] == text), problem)


def _unreadable(table: Table, name: str, texts: list[str], kind: str) -> ValueError:
    """Return the error for the `texts` of a column that are not of its `kind`, such as "a number".

    A wrong guess here could turn the strongest sample into a negative, so the user is asked.
    """
    text, *others = texts
    problem = f"is not {kind}."
    if others:
        problem += f" Nor {'is' if len(others) == 1 else 'are'} {listing(others, 5)}."
    if _CLOCK_TIME.fullmatch(text):
        problem += _TITRE_AS_TIME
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
    problem += " If the row is no sample, delete it."
    return _refusal(table, name, text, problem)
