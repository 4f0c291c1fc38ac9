"""Describe a column's range, and tame the cells that lie absurdly far from it."""

import re
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from companion._shared.arrays import Codes, Floats, Mask

Interval = tuple[float, float]

#: The share of a class that may lie on either side of the usual values.
TAIL = 0.1
#: The smallest gap before a wild cell, on the scale of `_Scale`: a factor of about six.
LEAST_GAP = 1.8
#: Scores and titres take fewer values than this and move in leaps, so they need a factor of twenty.
FEW_VALUES = 20
LEAST_GAP_AMONG_FEW = 3.0
#: Far values that make up this share of the rows are a part of the data.
MOST_STRAYS = 0.4
#: Far values are signal if at least so many gather in one class, with less than this chance.
FEWEST_GATHERED = 3
CHANCE = 0.001
#: A value heaps up if it is this many times as frequent as the average one.
HEAP = 3
#: A heap says something only if this share of the other values are fractions, which hardly repeat.
FRACTIONAL = 0.8
#: Smaller codes, such as -1 and -9, are plausible readings inside a range.
SMALLEST_HEAPED_CODE = 99
#: A scale of whole numbers up to this may use -1 or 0 as one of its scores.
LONGEST_SCALE = 10
#: Where the readings keep this share of their range clear of zero, as cycle counts do, an exact
#: zero is a code: some instruments write it for a well without a result.
CLEAR_OF_ZERO = 0.25
#: This only keeps a column of one value from dividing by zero.
LEAST_SPREAD = 1e-60

_MISSING_CODE = re.compile(r"-1|-?(9{2,}(\.9+|8|7)?|8{3,}|7{3,})|-(9|77|88|10{3,})")


class Range(NamedTuple):
    """Four nested intervals about a column's values, and its missing-value codes.

    Attributes
    ----------
    usual
        All but the tails of the outermost classes.
    seen
        All but the codes and wild cells.
    far
        A value outside it is surprising.
    wild
        A value outside it is taken for a slip.
    codes
        The values, such as -999, that stood for an empty cell.
    """

    usual: Interval
    seen: Interval
    far: Interval
    wild: Interval
    codes: tuple[float, ...]


class _Scale(NamedTuple):
    """Linear near the centre and logarithmic far out, so that a long tail leaves no gaps."""

    centre: float
    spread: float

    def distance(self, values: Floats) -> Floats:
        return np.arcsinh(np.abs(values - self.centre) / self.spread)

    def value(self, distance: float, sign: int) -> float:
        return float(self.centre + sign * self.spread * np.sinh(distance))


def measure(values: Floats, y: Codes, censored: Mask) -> Range:
    """Find a column's range, leaving out codes and wild cells.

    Parameters
    ----------
    values
        The column, ``(rows,)``, with NaN for an empty cell.
    y
        Each row's class.
    censored
        The limits, such as >999. They are neither codes nor wild.

    Examples
    --------
    >>> import numpy as np
    >>> from companion.audit.reading.ranges import measure
    >>> values = np.array([1.0, 2.0, 3.0, -999.0, 4.0, 5.0, 6000.0])
    >>> found = measure(values, np.arange(7) % 2, np.zeros(7, dtype=bool))
    >>> found.seen, found.codes
    ((1.0, 5.0), (-999.0,))
    """
    codes = _find_codes(values, censored)
    values = np.where(np.isin(values, codes), np.nan, values)
    distinct = np.unique(values[~np.isnan(values)])
    centre = float(np.median(distinct))
    spread = 2 * float(np.median(np.abs(distinct - centre)))  # about the interquartile range
    scale = _Scale(centre, max(spread, LEAST_SPREAD))
    least_gap = LEAST_GAP if len(distinct) >= FEW_VALUES else LEAST_GAP_AMONG_FEW

    seen = []
    far = []
    wild = []
    # On each side, walk out from the centre, and stop at the first wide gap before stray values.
    for sign in (-1, 1):
        outwards = distinct[sign * distinct >= sign * centre][::sign]
        distances = scale.distance(outwards)
        # The further out a value lies, the wider the gap that may follow it.
        allowed = np.maximum(distances, least_gap)
        last = len(outwards) - 1
        for i in np.flatnonzero(np.diff(distances) > allowed[:-1]):
            tail = sign * values > sign * outwards[i]
            if not censored[tail].any() and _is_stray(tail, y):
                last = int(i)
                break
        seen.append(float(outwards[last]))
        far.append(scale.value(distances[last] + allowed[last] / 2, sign))
        wild.append(scale.value(distances[last] + allowed[last], sign))

    usual = _usual(values.clip(seen[0], seen[1]), y)
    return Range(usual, (seen[0], seen[1]), (far[0], far[1]), (wild[0], wild[1]), codes)


def tame(values: Floats, known: Range) -> Floats:
    """Return `values` with the codes emptied, and wild cells moved to the edge of the range.

    >>> import numpy as np
    >>> from companion.audit.reading.ranges import Range, tame
    >>> known = Range((2, 4), (1, 5), (-10, 16), (-50, 56), codes=())
    >>> tame(np.array([7.0, -999.0, 6000.0]), known).tolist()
    [7.0, nan, 5.0]
    """
    low, high = known.seen
    outside = np.unique(values[(values < low) | (values > high)])
    new_codes = [code for code in _written_like_codes(outside) if _is_apart(code, low, high)]
    if low > CLEAR_OF_ZERO * (high - low) and not _is_scale(low, high):
        new_codes.append(0.0)
    tamed = np.where(values < known.wild[0], low, values)
    tamed[values > known.wild[1]] = high
    tamed[np.isin(values, [*known.codes, *new_codes])] = np.nan
    return tamed


def _usual(values: Floats, y: Codes) -> Interval:
    present = ~np.isnan(values)
    classes = [values[present & (y == k)] for k in np.unique(y[present])]
    low = min(np.quantile(part, TAIL, method="lower") for part in classes)
    high = max(np.quantile(part, 1 - TAIL, method="higher") for part in classes)
    return float(low), float(high)


def _find_codes(values: Floats, censored: Mask) -> tuple[float, ...]:
    """Return the values that are written like a code, and stand apart or heap up."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    suspects = _written_like_codes(np.setdiff1d(distinct, values[censored]))
    others = distinct[~np.isin(distinct, suspects)]
    if len(others) < 2:
        return ()
    heaps = []
    if np.mean(others % 1 != 0) > FRACTIONAL:
        frequent = distinct[counts >= HEAP * counts.mean()]
        # A heap at the very top is more likely the instrument's ceiling.
        heaps = [v for v in frequent if abs(v) >= SMALLEST_HEAPED_CODE and v < others[-1]]
    return tuple(v for v in suspects if _is_apart(v, others[0], others[-1]) or v in heaps)


def _written_like_codes(distinct: Floats) -> list[float]:
    """Pick the values, such as -999 or 99.9, that often stand for a missing one."""
    # Only whole numbers and those that end in 99.9 need be tried against the pattern.
    likely = distinct[(distinct % 1 == 0) | (np.abs(distinct) % 100 > 99.8)]
    return [value for value in likely.tolist() if _MISSING_CODE.fullmatch(f"{value:.12g}")]


def _is_apart(value: float, low: float, high: float) -> bool:
    """Say whether a value lies outside a range by more than its width, or has the wrong sign."""
    if value == -1 and _is_scale(low, high):
        return False
    width = high - low
    return value < low - width or value > high + width or value < 0 <= low


def _is_scale(low: float, high: float) -> bool:
    return low in (0, 1) and high % 1 == 0 and high <= LONGEST_SCALE


def _is_stray(tail: Mask, y: Codes) -> bool:
    """Say whether far values are slips. If they gather in one class they are the assay's signal.

    The test is Fisher's, for each class. It takes slips that fall at random for signal with a
    chance of at most `CHANCE` times the number of classes.
    """
    if tail.mean() >= MOST_STRAYS:
        return False
    if tail.sum() < FEWEST_GATHERED:
        return True
    sizes = np.bincount(y)
    gathered = np.bincount(y[tail], minlength=len(sizes))
    chances = hypergeom.sf(gathered - 1, len(y), sizes, tail.sum())
    return bool(chances.min() > CHANCE)
