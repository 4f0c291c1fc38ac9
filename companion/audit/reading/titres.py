"""Read and write titres. A titre 1:d is held as log2(d), so that each doubling is one step."""

import math

import numpy as np

from companion.audit.reading.cells import Marks, numbers_in, parse_titre
from companion.audit.reading.readings import TITRE_AS_TIME, Readings, unreadable
from companion.audit.reading.table import Table

#: Logarithms that differ by less than this stand for the same dilution.
ROUNDING = 1e-9


def are_titres(texts: list[str]) -> bool:
    """Say whether titres are the rule among a column's distinct `texts`.

    >>> from companion.audit.reading.titres import are_titres
    >>> are_titres(["<1:10", "1:160", "neg"]), are_titres(["1:20", "9:45", "10:15"])
    (True, False)
    """
    titres = sum(parse_titre(text) is not None for text in texts)
    return titres > 0 and 2 * titres >= len(texts)


def read_titres(table: Table, name: str, marks: Marks) -> Readings:
    """Read the column `name`. As is usual in serology, <1:10 counts as 1:5 and >1:640 as 1:1280."""
    texts = table.columns[name].tolist()
    value_of = {}
    side_of = {}
    strange = []
    for text in dict.fromkeys(texts):
        meaning = marks.meaning(text)
        titre = parse_titre(text)
        if meaning is not None:
            value_of[text] = np.nan
            side_of[text] = int(meaning)
        elif titre:
            value_of[text] = math.log2(titre.dilution) + (titre.side if titre.excluded else 0)
            side_of[text] = titre.side
        else:
            strange.append(text)
    if strange:
        raise _refusal(table, name, strange)

    values = np.array([value_of[text] for text in texts])
    beyond = np.array([side_of[text] for text in texts], dtype=np.int8)
    limited = ~np.isnan(values) & (beyond != 0)
    remark = "at or past the end of the dilutions, where < or > counts as one dilution further"
    return Readings(values, beyond, remarks={remark: limited})


def _refusal(table: Table, name: str, texts: list[str]) -> ValueError:
    """A bare 4 could be 1:4 or the fourth dilution. A bare 0 is a mark, like any other text."""
    text = texts[0]
    if not numbers_in([text]) or text == "0":
        return unreadable(table, name, texts, "a titre")
    problem = "is a plain number, in a column of titres. Write it like 1:160 or <1:10."
    if "." in text or "," in text:
        problem += TITRE_AS_TIME
    return table.cell_error(name, np.argmax(table.columns[name] == text), problem)


def doubling_series(readings: Readings) -> float | None:
    """Return the lowest measured titre if the others are doublings of it, and else None."""
    measured = np.unique(readings.values[(readings.beyond == 0) & ~np.isnan(readings.values)])
    if not len(measured):
        return None
    steps = measured - measured[0]
    return float(measured[0]) if np.abs(steps - steps.round()).max() < ROUNDING else None


def next_dilution(value: float, series: float | None, upward: bool) -> float:
    """Return the nearest titre from `value` up, or down: in the doubling `series`, or else whole.

    >>> import math
    >>> from companion.audit.reading.titres import next_dilution, write
    >>> write(next_dilution(math.log2(113), math.log2(10), upward=True))
    '1:160'
    """
    if series is None:
        return math.log2(max(1, _whole(2**value, upward)))
    return series + _whole(value - series, upward)


def _whole(number: float, upward: bool) -> int:
    return math.ceil(number - ROUNDING) if upward else math.floor(number + ROUNDING)


def write(value: float) -> str:
    """Write a logarithm as a titre.

    >>> import math
    >>> from companion.audit.reading.titres import write
    >>> write(3.0), write(math.log2(2.5))
    ('1:8', '1:2.5')
    """
    dilution = 2**value
    return f"1:{dilution:.0f}" if dilution >= 10 else f"1:{dilution:.2g}"
