"""Recognise units of measurement, and their spellings. Nothing is ever converted."""

import re

from companion.audit.reading.words import loosen

_MEASURE = r"([fpnumcdk]?(g|l|m|mol|eq|u|iu|iv|s)|[abenr]u|bau|copies|cells|cfu|pfu|min|h)[23]?"
_UNIT = re.compile(
    rf"""(x?10[\^*e]?\d+|1|{_MEASURE})?(/{_MEASURE})+  # mg/L, 10^9/L
    |(?=..){_MEASURE}                                 # mg, AU. One letter could be anything.
    |[%‰]|°[cf]|a\.u\.|od\d*|abs|mfi|r[fl]u|c[tq]|s/co|coi|mmhg|ppm
    |units?|index|ratio|cycles|counts?|years?|days?|tit(re|er)s?""",
    re.VERBOSE,
)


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
    >>> looks_like_unit("BAU/mL"), looks_like_unit("N/D")
    (True, False)
    """
    return bool(_UNIT.fullmatch(unit_key(text)))
