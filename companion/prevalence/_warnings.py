"""The reasons to doubt a prevalence estimate, and their wording."""

from collections.abc import Iterable, Sequence

import numpy as np

from companion._shared.arrays import Floats, Mask
from companion.grid import pairs
from companion.prevalence._mixture import LEVEL
from companion.prevalence._summary import Table

_SEPARATED = 3.5  # standard errors; many, because cross-fitted scores depend on each other
_NO_GAP = 1e-12  # what rounding leaves between the means of equal scores
_WIDE = 0.5  # an interval over half of the range says little
_FEW_ROWS = 10  # below this, the normal law is a poor guide to a class's mean
_SMALLEST_SHOWN = 1e-6  # the chi-squared law is not to be trusted further out
_MOST_NAMED = 3  # pairs of classes in one warning


class PrevalenceWarning(UserWarning):
    """A prevalence estimate should not be taken at face value.

    Examples
    --------
    >>> import warnings
    >>> from companion.prevalence import PrevalenceWarning
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", PrevalenceWarning)  # a doubtful estimate now raises
    ...
    """


def look_alikes(table: Table) -> Mask:
    """``(K, K)``: the pairs of classes that the model is not shown to tell apart.

    A one-sided z-test compares the pair's mean posterior on the held-out rows of its two classes.
    Were those rows independent, two identical classes would pass as distinct once in 4,000 times.
    """
    shares = table.shares
    sizes = table.sizes
    alike = np.zeros((len(sizes), len(sizes)), dtype=bool)
    for j, k in pairs(len(sizes)):
        says_second = table.posteriors[:, k] / table.posteriors[:, [j, k]].sum(axis=1)
        gap = (shares[k] - shares[j]) @ says_second
        pooled = np.average(shares[[j, k]], axis=0, weights=sizes[[j, k]])
        variance = pooled @ np.square(says_second - pooled @ says_second)
        error = np.sqrt(variance * (1 / sizes[j] + 1 / sizes[k]))
        alike[j, k] = gap <= _SEPARATED * error + _NO_GAP
    return alike | alike.T


def _listed(names: Sequence[object], chosen: Iterable[int]) -> str:
    *most, last = (f'"{names[k]}"' for k in chosen)
    return f"{', '.join(most)} and {last}" if most else last


def _no_mixture(p_value: float) -> str:
    shown = f"p = {p_value:.1g}" if p_value >= _SMALLEST_SHOWN else f"p < {_SMALLEST_SHOWN:f}"
    return (
        f"The new data is not a mixture of the training classes ({shown}): something besides "
        "the prevalence has changed, such as the population, the instrument or a new class. "
        "The estimate, its intervals and the probabilities may all be wrong."
    )


def _not_told_apart(alike: Mask, names: Sequence[object]) -> str:
    confused = [_listed(names, pair) for pair in pairs(len(alike)) if alike[pair]]
    shown = confused[:_MOST_NAMED]
    if len(confused) > _MOST_NAMED:
        shown.append(f"{len(confused) - _MOST_NAMED} more")
    return (
        "The training data does not show that the model can tell some classes apart "
        f"({'; '.join(shown)}), so their intervals allow any division of their total share."
    )


def reasons_for_doubt(
    p_value: float, alike: Mask, interval: Floats, sizes: Floats, names: Sequence[object]
) -> tuple[str, ...]:
    """The warnings, from the mixture check, `look_alikes`, the intervals and the classes' sizes."""
    reasons = []
    if p_value < LEVEL:
        reasons.append(_no_mixture(p_value))
    if alike.any():
        reasons.append(_not_told_apart(alike, names))
    wide = (np.ptp(interval, axis=1) > _WIDE) & ~alike.any(axis=1)
    if wide.any():
        reasons.append(
            f"The data says little about the share of {_listed(names, np.flatnonzero(wide))}: the "
            "interval covers more than half of the range. There are too few rows, or the classes "
            "overlap."
        )
    few = sizes.round(6) < _FEW_ROWS  # ten equal weights may come to 9.999...
    if few.any():
        reasons.append(
            f"There are fewer than {_FEW_ROWS} independent training rows of "
            f"{_listed(names, np.flatnonzero(few))}, so the intervals are rough."
        )
    return tuple(reasons)
