"""What is known of a column that the model sees."""

import math
from dataclasses import dataclass

from companion.audit.reading.ranges import Interval, Range

#: A mark such as OVRFLW stands this share of the range past its edge. That puts it beyond every
#: reading, without giving it the pull of an outlier on the fit.
STAND_IN_MARGIN = 0.1
#: A cut-off is printed with this many significant digits.
DIGITS = 4
#: Logarithms that differ by less than this stand for the same dilution.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Feature:
    """A column that the model sees: a number in some unit, a titre, or one of several categories.

    Attributes
    ----------
    name, unit
        As the audited file writes them.
    categories
        The values of a column of text, and None for any other.
    range
        Where the audited values lay. None for categories.
    stand_ins
        The values taken for a reading below the instrument's range, and for one above it.
    titre
        Whether a value is log2(d) for the titre 1:d.
    series
        One value of a titre's series of doublings, if the audited titres formed one.

    Examples
    --------
    >>> from companion.audit.reading.features import Feature
    >>> Feature("IgG", "mg/L").threshold(0.41234, upward=True)
    '0.4123 mg/L or more'
    >>> Feature("HI", titre=True, series=3.0).threshold(5.4, upward=True)
    '1:64 or more'
    """

    name: str
    unit: str = ""
    categories: list[str] | None = None
    range: Range | None = None
    stand_ins: Interval | None = None
    titre: bool = False
    series: float | None = None

    @property
    def inputs(self) -> list[str]:
        """The names of the model's inputs: one for a number, and one for each category."""
        if self.categories is None:
            return [self.name]
        return [f"{self.name} = {category}" for category in self.categories]

    @property
    def span(self) -> Interval:
        """Where an input may lie when nothing is known of it: anywhere that a reading could."""
        return self.stand_ins or (0.0, 1.0)

    def text(self, value: float) -> str:
        """Write a value as the table would."""
        if self.titre:
            dilution = 2**value
            return f"1:{dilution:.0f}" if dilution >= 10 else f"1:{dilution:.2g}"
        number = f"{value:.0f}" if 10**DIGITS <= abs(value) < 1e12 else f"{value:.{DIGITS}g}"
        return f"{number} {self.unit.strip('()[]')}".rstrip()

    def threshold(self, value: float, upward: bool) -> str:
        """Describe the values from `value` up, or down. A titre moves to the next dilution."""
        if self.titre and self.series is None:
            value = math.log2(max(1, _whole(2**value, upward)))
        elif self.series is not None:
            value = self.series + _whole(value - self.series, upward)
        return f"{self.text(value)} or {'more' if upward else 'less'}"


def _whole(number: float, upward: bool) -> int:
    return math.ceil(number - ROUNDING) if upward else math.floor(number + ROUNDING)


def stand_ins(seen: Interval, titre: bool = False) -> Interval:
    """Return values a little below and a little above the readings that were `seen`.

    For a titre that is one dilution. Readings that are never negative stay so: the lower value is
    no less than half the lowest, as is usual below a detection limit.

    >>> from companion.audit.reading.features import stand_ins
    >>> stand_ins((20.0, 40.0)), stand_ins((0.5, 20.5))
    ((18.0, 42.0), (0.25, 22.5))
    """
    low, high = seen
    if titre:
        return low - 1, high + 1
    margin = STAND_IN_MARGIN * (high - low or abs(high) or 1)
    below = low - margin if low < 0 else max(low - margin, low / 2)
    return below, high + margin
