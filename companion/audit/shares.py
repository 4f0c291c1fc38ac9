"""Read the prevalences, shares and classes that a user types."""

import re

import numpy as np

from companion._shared.arrays import Floats
from companion.audit.reading.words import level_key, listing, quote

SUM_TOLERANCE = 0.0101  # so that 33%, 33%, 33% will do

_CLASS_AND_SHARE = re.compile(
    r"""
    (.+?) = \s* ([-+\d.,eE]+? \s* %?) \s*        # CLASS=SHARE
    (?: [,;] \s*                                 # then a separator,
        (?! [\d.]+ \s* %? \s* (?:[,;]|$) )       # unless it is a decimal comma,
      | $ )                                      # or the end
    """,
    re.VERBOSE,
)


def parse_prevalence(given: str, classes: list[str], shares: Floats) -> Floats:
    """Return a share for each class. Those not named split the rest as they do in `shares`.

    Examples
    --------
    >>> import numpy as np
    >>> from companion.audit.shares import parse_prevalence
    >>> parse_prevalence("ill=20%", ["ill", "naive", "vaccinated"], np.array([0.6, 0.1, 0.3]))
    array([0.2, 0.2, 0.6])
    """
    prevalence = np.full(len(classes), np.nan)
    for name, value in _named_shares(given, classes):
        j = find_class(name, classes, "--prevalence")
        if not np.isnan(prevalence[j]):
            raise ValueError(f"--prevalence names {quote(name)} twice.")
        prevalence[j] = parse_share(value, "--prevalence")

    unnamed = np.isnan(prevalence)
    total = np.nansum(prevalence)
    if unnamed.any() and total >= 1:
        raise ValueError(
            f"--prevalence adds up to {total:.1%}, but must leave something for the other classes."
        )
    if not unnamed.any() and abs(total - 1) > SUM_TOLERANCE:
        raise ValueError(f"--prevalence adds up to {total:.1%}, but must add up to 100%.")
    prevalence[unnamed] = (1 - total) * shares[unnamed] / shares[unnamed].sum()
    return prevalence / prevalence.sum()


def _named_shares(given: str, classes: list[str]) -> list[tuple[str, str]]:
    """Pair each share with its class. A bare list must have a share for every class."""
    advice = f"Write CLASS=SHARE, such as {quote(classes[-1] + '=2%')}."
    if "=" in given:
        if _CLASS_AND_SHARE.sub("", given).strip():
            raise ValueError(f"--prevalence {quote(given)} was not understood. {advice}")
        return _CLASS_AND_SHARE.findall(given)
    values = given.split(";" if ";" in given else ",")
    if len(values) != len(classes):
        raise ValueError(f"--prevalence {quote(given)} does not say which class. {advice}")
    return list(zip(classes, values, strict=True))


def find_class(name: object, classes: list[str], flag: str) -> int:
    """Return the index of the class that `name` spells."""
    keys = [level_key(text) for text in classes]
    key = level_key(str(name))
    if key not in keys:
        raise ValueError(f"{flag}: {quote(name)} is not one of the classes {listing(classes, 20)}.")
    return keys.index(key)


def parse_share(value: object, flag: str, *, may_be_all: bool = False) -> float:
    """Read 0.02 or 2%."""
    text = str(value).strip().replace(",", ".")
    whole = 100 if text.endswith("%") else 1
    try:
        share = float(text.removesuffix("%")) / whole
    except ValueError:
        share = np.nan
    if not (0 < share < 1 or (may_be_all and share == 1)):
        raise ValueError(f"{flag}: {quote(value)} is not a share between 0 and 1, like 0.9 or 90%.")
    return share
