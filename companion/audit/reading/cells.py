"""Read one cell: a number, a titre, or a mark that stands in for a reading."""

import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from companion.audit.reading.options import Options
from companion.audit.reading.units import looks_like_unit
from companion.audit.reading.words import spelling_key

#: A column of stripped text, ``(rows,)``, in NumPy's string type of variable width.
Cells = NDArray[Any]
#: For each cell: 1 if the true value is at or above the number, -1 if at or below, and else 0.
Sides = NDArray[np.int8]

# The texts that stand in for a value, as `words.spelling_key` writes them.

#: In a column of names, where "-" and "none" may be real values: the name is not known.
UNKNOWN = frozenset({"", "na", "n/a", "nan", "#n/a"})
#: In a column of measurements: there is no reading.
MISSING = UNKNOWN | (
    {"n.a.", "null", "none", "missing", "?", ".", "-", "--", "–", "—"}
    | {"#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
#: The reading lay beyond the instrument's range. "<LOD" and "ND" are not among these, because they
#: speak of the analyte: too little of it gives a low absorbance, but a high cycle count.
ABOVE = frozenset(
    {"ovrflw", "ovrflow", "overflow", "over", "overrange", "aboverange", "sat", "saturated"}
    | {"oor>", ">oor", ">range", ">max"}
)
BELOW = frozenset(
    {"underflow", "under", "underrange", "belowrange", "oor<", "<oor", "<range", "<min"}
)

#: No number is written with more characters. The limit keeps the patterns quick on long remarks.
LONGEST_NUMBER = 60

_LOOKS_NUMERIC = re.compile(r"[<>≤≥=\s]*[-+−]?[.,]?\d[\d.,\s]*([eE][-+]?\d+)?\s*%?\s*")
_NUMBER = re.compile(
    r"""(?P<limit>[<>]=?|[≤≥])? \s*
    (?P<sign>[-+]?) (?P<digits>[.,]?\d(?:[\d.,'\ ]*\d)?[.,]?) (?P<power>[eE][-+]?\d+)? \s*
    (?P<unit>[%‰°]\w?|[^\W\d_][^\s\d]{0,11}[23]?)?""",
    re.VERBOSE,
)
# The digits that make sense under each decimal mark, with or without marks between thousands.
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ])\d{3}(\2\d{3})*)(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])\d{3}(\2\d{3})*)(,\d*)?"),
}
_RAISED_OR_FRACTION = re.compile(r"\d[²³¹⁰-⁹¼-¾]")
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_TITRE = re.compile(
    r"""(?P<limit>[<>]=?|[≤≥])? \s* 1 \s* [:/] \s*
    (?P<dilution>[1-9]\d{0,8} | [1-9]\d{0,2}([.,'\ ]\d{3}){1,2})""",
    re.VERBOSE,
)
_SIDE_OF_LIMIT = {None: 0, "<": -1, "<=": -1, "≤": -1, ">": 1, ">=": 1, "≥": 1}


class Row(NamedTuple):
    """The `cells` of a row that is not empty, and its `number` as a spreadsheet shows it."""

    number: int
    cells: list[str]


class Number(NamedTuple):
    """A cell that holds a number.

    Attributes
    ----------
    values
        Its value under each decimal mark that makes sense of it.
    side
        1 for a limit such as ``>250``, -1 for one such as ``<0.01``, and else 0.
    unit
        What follows the number, or ``""``.
    """

    values: dict[str, float]
    side: int
    unit: str


class Titre(NamedTuple):
    """A cell such as ``<1:10``: its `dilution` 10, its `side` -1, and that 10 is `excluded`."""

    dilution: int
    side: int
    excluded: bool


def parse_number(cell: str) -> Number | None:
    """Return the number in `cell`, or None if it holds anything else.

    >>> from companion.audit.reading.cells import parse_number
    >>> parse_number(">1,250 mg/L")
    Number(values={'.': 1250.0, ',': 1.25}, side=1, unit='mg/L')
    """
    # Normalising would turn 10³ into 103.
    if len(cell) > LONGEST_NUMBER or _RAISED_OR_FRACTION.search(cell):
        return None
    match = _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY))
    if not match:
        return None
    values = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(match["digits"]):
            digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            values[mark] = float(match["sign"] + digits + (match["power"] or ""))
    if not values:
        return None
    return Number(values, _SIDE_OF_LIMIT[match["limit"]], match["unit"] or "")


def parse_titre(cell: str) -> Titre | None:
    """Return the titre in `cell`, or None if it holds anything else.

    >>> from companion.audit.reading.cells import parse_titre
    >>> parse_titre("<1:10")
    Titre(dilution=10, side=-1, excluded=True)
    """
    match = _TITRE.fullmatch(unicodedata.normalize("NFKC", cell))
    if not match:
        return None
    dilution = int(re.sub(r"\D", "", match["dilution"]))
    return Titre(dilution, _SIDE_OF_LIMIT[match["limit"]], match["limit"] in ("<", ">"))


def numbers_in(cells: Iterable[str]) -> int:
    """Count the cells that look like numbers. This quick test tells data from headings.

    >>> from companion.audit.reading.cells import numbers_in
    >>> numbers_in(["S1", "0,5", "<2"])
    2
    """
    return sum(bool(_LOOKS_NUMERIC.fullmatch(cell)) for cell in cells)


def spread_sample(cells: Cells, size: int) -> list[str]:
    """Return the distinct texts among about `size` filled cells, spread evenly down a column."""
    filled = np.flatnonzero(cells != "")
    step = max(1, len(filled) // size)
    return list(dict.fromkeys(cells[filled[::step]].tolist()))


class Meaning(IntEnum):
    """What a mark says of a reading. The value is the side on which the reading lies."""

    BELOW = -1
    MISSING = 0
    ABOVE = 1


class Marks:
    """The texts that stand in for a reading: the common ones, overruled by those of `options`.

    Attributes
    ----------
    codes
        The meaning of each mark that is itself a number, such as -999.

    Examples
    --------
    >>> from companion.audit.reading.cells import Marks
    >>> from companion.audit.reading.options import Options
    >>> marks = Marks(Options("status", below=["ND"]))
    >>> [marks.meaning(text).name for text in ["nd", "OOR >", "n/a"]]
    ['BELOW', 'ABOVE', 'MISSING']
    """

    def __init__(self, options: Options) -> None:
        self._meanings = dict.fromkeys(MISSING, Meaning.MISSING)
        self._meanings |= dict.fromkeys(ABOVE, Meaning.ABOVE)
        self._meanings |= dict.fromkeys(BELOW, Meaning.BELOW)
        self.codes: dict[float, Meaning] = {}
        self._declare(options.missing, Meaning.MISSING)
        self._declare(options.above, Meaning.ABOVE)
        self._declare(options.below, Meaning.BELOW)

    def _declare(self, texts: Iterable[str], meaning: Meaning) -> None:
        for text in texts:
            self._meanings[spelling_key(text)] = meaning
            number = parse_number(text)
            if number and not number.side and not number.unit:
                self.codes[next(iter(number.values.values()))] = meaning

    def meaning(self, text: str) -> Meaning | None:
        """Return what `text` stands for, or None if it is no mark."""
        return self._meanings.get(spelling_key(text))

    def holds_reading(self, cells: Iterable[str]) -> bool:
        """Say whether any cell is a number, a titre, or a mark for a reading beyond the range."""
        return any(map(self._is_reading, cells))

    def _is_reading(self, cell: str) -> bool:
        number = parse_number(cell)
        if number and looks_like_unit(number.unit):
            return True
        is_beyond = self.meaning(cell) in (Meaning.ABOVE, Meaning.BELOW)
        return is_beyond or bool(numbers_in([cell]) or parse_titre(cell))
