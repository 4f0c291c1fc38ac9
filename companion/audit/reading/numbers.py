"""Read columns of numbers as people and instruments write them."""

from collections import Counter
from contextlib import suppress

import numpy as np

from companion._shared.arrays import Floats
from companion.audit.reading import limits
from companion.audit.reading.cells import (
    Cells,
    Marks,
    Number,
    parse_number,
    parse_titre,
    spread_sample,
)
from companion.audit.reading.decimals import Decimals, certain_marks
from companion.audit.reading.readings import Readings, unreadable
from companion.audit.reading.table import Table
from companion.audit.reading.units import unit_key
from companion.audit.reading.words import quote

#: A column is judged by this many cells, spread down it.
SAMPLE_CELLS = 300
#: A sample with no more distinct texts than this is too thin: the column is nearly empty, or coded.
THIN_SAMPLE = 20
MOST_JUDGED_TEXTS = 1000
#: More endings than this make a code, like the wells 1A to 12H, and not numbers with a unit.
MOST_UNITS = 3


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
    units = Counter(unit_key(number.unit) for number in map(parse_number, texts) if number)
    numbers = units.total() if len(units) <= MOST_UNITS else units[""]
    return numbers > 0 and 2 * numbers >= len(texts)


def read_numbers(table: Table, name: str, marks: Marks, decimals: Decimals) -> Readings:
    """Read the column `name`, or refuse the first cell that is neither a number nor a mark."""
    cells = table.columns[name]
    sample = spread_sample(cells, SAMPLE_CELLS)
    in_column = certain_marks(map(parse_number, sample))

    # Bare numbers go at NumPy's speed, and only the odd cells through Python.
    values = _bare_numbers(cells, _safe_mark(decimals, in_column, sample))
    odd = np.flatnonzero(np.isnan(values) & (cells != ""))
    texts = cells[odd].tolist()
    meanings = {text: marks.meaning(text) for text in dict.fromkeys(texts)}
    numbers = _parse_all(table, name, [text for text in meanings if meanings[text] is None])
    unit = _common_unit(table, name, numbers, Counter(texts), values)

    in_column |= certain_marks(numbers.values())
    settled = {sign: decimals.settle(sign, in_column, sample) for sign in ".,"}
    beyond = np.zeros(len(cells), dtype=np.int8)
    thousands = np.zeros(len(cells), dtype=bool)
    for i, text in zip(odd, texts, strict=True):
        meaning = meanings[text]
        if meaning is not None:
            beyond[i] = meaning
            continue
        number = numbers[text]
        as_decimal, as_thousands = _alternatives(number)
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

    for code, meaning in marks.codes.items():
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
    return Readings(values, beyond, unit or table.units.get(name, ""), remarks)


def _safe_mark(decimals: Decimals, in_column: set[str], sample: list[str]) -> str:
    """Return a sign that is a decimal mark wherever the column has it, or ``""``."""
    for sign in ".,":
        if decimals.settle(sign, in_column, sample) == sign:
            return sign
    return ""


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
    numbers = {}
    strange = []
    for text in texts:
        number = parse_number(text)
        if number:
            numbers[text] = number
        else:
            strange.append(text)
    if strange and parse_titre(strange[0]):
        index = np.argmax(table.columns[name] == strange[0])
        raise table.cell_error(
            name,
            index,
            "is a titre, in a column of plain numbers. Write all of the column in one way, "
            "as the audited file does. A spreadsheet turns some titres into fractions, unless the "
            "column is formatted as text.",
        )
    if strange:
        raise unreadable(table, name, strange, "a number")
    return numbers


def _common_unit(
    table: Table, name: str, numbers: dict[str, Number], counts: Counter[str], bare: Floats
) -> str:
    """Return the unit that a column's cells carry, or refuse a cell that differs.

    `numbers` and `counts` describe the odd cells, and `bare` holds the values of the others.
    """
    is_bare = ~np.isnan(bare)
    votes = Counter[str]()
    for text, number in numbers.items():
        votes[unit_key(number.unit)] += counts[text]
    votes[""] += int(is_bare.sum())
    common = max(votes, key=votes.__getitem__)
    strays = [text for text, number in numbers.items() if unit_key(number.unit) != common]
    if not common:
        if strays:
            raise unreadable(table, name, strays, "a number")
        return ""

    unit = next(number.unit for number in numbers.values() if unit_key(number.unit) == common)
    # A limit such as <0.01 may go without the unit.
    strays = [text for text in strays if numbers[text].unit or not numbers[text].side]
    if is_bare.any() or strays:
        wrong = is_bare if is_bare.any() else table.columns[name] == strays[0]
        problem = f"is not in {quote(unit)} like the rest of the column."
        raise table.cell_error(name, wrong.argmax(), problem)
    return unit


def _alternatives(number: Number) -> tuple[float, float]:
    """Return a number's value with its mark as a decimal one, and as one between thousands."""
    return min(number.values.values(), key=abs), max(number.values.values(), key=abs)
