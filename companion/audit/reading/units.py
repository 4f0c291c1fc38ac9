"""Recognise units of measurement, and their spellings. Nothing is ever converted."""

import re
from collections.abc import Iterable

from companion.audit.reading.words import loosen

_MEASURE = r"([fpnumcdk]?(g|l|m|mol|kat|eq|u|iu|iv|s)|[abenr]u|bau|copies|cells|cfu|pfu|min|h)"
_UNIT = re.compile(
    rf"""(x?10[\^*e]?\d+|1|{_MEASURE})?(/(100)?{_MEASURE}[23]?)+  # mg/L, 10^9/L
    |(?=..){_MEASURE}|[mc]m[23]                      # mg, AU. One letter could be anything.
    |[%‰]|°[cf]|a\.u\.|od\d*|abs|mfi|r[fl]u|c[tq]|s/co|coi|mmhg|ppm
    |units?|index|ratio|cycles|counts?|years?|days?|tit(re|er)s?""",
    re.VERBOSE,
)
_NAME_AND_BRACKETS = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]\s*")


def unit_key(unit: str) -> str:
    """Return the key shared by the spellings of one unit.

    >>> from companion.audit.reading.units import unit_key
    >>> unit_key("[µg/mL]") == unit_key("ug/ml") == unit_key("MCG / ML")
    True
    """
    return loosen(unit).strip("()[]").replace("μ", "u").replace("mcg", "ug")


def looks_like_unit(text: str) -> bool:
    """Say whether `text` is a common unit.

    >>> from companion.audit.reading.units import looks_like_unit
    >>> looks_like_unit("BAU/mL"), looks_like_unit("N/D"), looks_like_unit("S2")
    (True, False, False)
    """
    return bool(_UNIT.fullmatch(unit_key(text)))


def split_unit(name: str) -> tuple[str, str]:
    """Split a column's name from the unit in its brackets, if it has one.

    >>> from companion.audit.reading.units import split_unit
    >>> split_unit("IgG (ug/L)"), split_unit("IgG (spike)")
    (('IgG', 'ug/L'), ('IgG (spike)', ''))
    """
    match = _NAME_AND_BRACKETS.fullmatch(name)
    return (match[1], match[2]) if match and looks_like_unit(match[2]) else (name, "")


def name_key(name: str) -> str:
    """Return the key shared by the spellings of a column's name, in any unit."""
    return loosen(split_unit(name)[0])


def names_in(cells: Iterable[str], wanted: set[str]) -> int:
    """Count the expected column names in a row. `wanted` holds the `name_key` of each.

    >>> from companion.audit.reading.units import names_in
    >>> names_in(["Sample", "IGG [mg/L]"], {"igg", "igm"})
    1
    """
    return len(wanted.intersection(map(name_key, cells)))
