r"""Prevalence grids, and the step from labels on a grid to an interval for a ratio.

For a pair :math:`j < k`, a grid holds class :math:`j`'s prevalence :math:`q`. The Bayes
classifier says :math:`k` while :math:`q / (1 - q) < R_{jk} = P_k / P_j`, and :math:`j`
afterwards, so the grid points on either side of the switch bracket the ratio.
"""

import math
from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

from companion._shared.arrays import Codes, Floats, Mask, as_floats


def pairs(n_classes: int) -> list[tuple[int, int]]:
    """The pairs of classes, in the order that every array of pairs uses.

    Parameters
    ----------
    n_classes : int
        The number K of classes, which have K(K-1)/2 pairs.

    Examples
    --------
    >>> from companion.grid import pairs
    >>> pairs(3)
    [(0, 1), (0, 2), (1, 2)]
    """
    return list(combinations(range(n_classes), 2))


def count_classes(n_pairs: int) -> int:
    """The number of classes that has `n_pairs` pairs.

    Examples
    --------
    >>> from companion.grid import count_classes
    >>> count_classes(45)
    10
    """
    n_classes = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    if n_pairs < 1 or math.comb(n_classes, 2) != n_pairs:
        raise ValueError(f"K classes have K(K-1)/2 pairs (1, 3, 6, 10, ...), not {n_pairs}")
    return n_classes


def uniform_grid(size: int = 99) -> Floats:
    """Evenly spaced prevalences. The default is the paper's 0.01, 0.02, ..., 0.99.

    Parameters
    ----------
    size : int
        The number of prevalences. They do not include 0 and 1.

    Examples
    --------
    >>> from companion.grid import uniform_grid
    >>> uniform_grid(3)
    array([0.25, 0.5 , 0.75])
    """
    return check_grid(np.arange(1, size + 1) / (size + 1))


def log_odds_grid(size: int, limit: float) -> Floats:
    """Prevalences whose log odds are evenly spaced from ``-limit`` to ``limit``.

    Parameters
    ----------
    size : int
        The number of prevalences.
    limit : float
        The natural logarithm of the largest odds.

    Examples
    --------
    >>> import numpy as np
    >>> from companion.grid import log_odds_grid
    >>> log_odds_grid(3, np.log(99)).round(2)
    array([0.01, 0.5 , 0.99])
    """
    return check_grid(expit(np.linspace(-limit, limit, size)))


def check_grid(grid: ArrayLike) -> Floats:
    """Return `grid` as an array, if it rises strictly between 0 and 1."""
    values = as_floats(grid, "grid")
    if values.ndim != 1 or not len(values):
        raise ValueError(f"grid must be a non-empty vector, but has shape {values.shape}")
    if np.isnan(values).any():
        raise ValueError("grid contains NaN")
    if values.min() <= 0 or values.max() >= 1:
        raise ValueError(
            f"grid must lie strictly between 0 and 1, but spans {values.min()} to {values.max()}; "
            "the ends are implied"
        )
    falls = np.flatnonzero(np.diff(values) <= 0)
    if len(falls):
        raise ValueError(
            "grid must be sorted and strictly increasing, "
            f"but {values[falls[0]]:g} is followed by {values[falls[0] + 1]:g}"
        )
    return values


def pairwise_log_ratios(log_densities: ArrayLike) -> Floats:
    """Turn log densities ``(n, K)`` into log ratios ``(pairs, n)``; 0/0 gives NaN."""
    log_p = as_floats(log_densities, "log_densities")
    if log_p.ndim != 2 or log_p.shape[1] < 2:
        raise ValueError(f"log_densities must have shape (n, K) with K >= 2, not {log_p.shape}")
    if not (log_p < np.inf).all():
        raise ValueError("log_densities contains NaN or +inf; densities must be bounded")
    j, k = np.triu_indices(log_p.shape[1], 1)
    with np.errstate(invalid="ignore"):
        return log_p.T[k] - log_p.T[j]


def bayes_labels(log_densities: ArrayLike, grid: ArrayLike) -> NDArray[np.int16]:
    """The labels of the pairwise Bayes classifiers, of shape ``(pairs, n, len(grid))``.

    A tie, and a point where both densities vanish, go to the pair's first class.

    Parameters
    ----------
    log_densities : array_like of shape (n, K)
        Each class's log density at each point, up to a constant for each point.
    grid : array_like
        Rising prevalences of each pair's first class.

    Examples
    --------
    >>> import numpy as np
    >>> from companion.grid import bayes_labels
    >>> bayes_labels(np.log([[1.0, 2.0]]), [0.25, 0.5, 0.75]).tolist()
    [[[1, 1, 0]]]
    """
    log_ratios = pairwise_log_ratios(log_densities)
    says_second = logit(check_grid(grid)) < log_ratios[:, :, None]
    classes = np.array(pairs(count_classes(len(log_ratios))), dtype=np.int16)
    first = classes[:, 0, None, None]
    second = classes[:, 1, None, None]
    return np.where(says_second, second, first)


def bin_edges(grid: Floats) -> Floats:
    """The ratios at which a label can be seen to switch: 0, the grid's odds, and infinity."""
    return np.concatenate([[0.0], grid / (1 - grid), [np.inf]])


class Sides(NamedTuple):
    """A pair's answers, ``(n, G)``. A question that got no answer is in none of the three."""

    first: Mask
    second: Mask
    tied: Mask

    @property
    def answered(self) -> Mask:
        return self.first | self.second | self.tied


def _first_true(mask: Mask) -> Codes:
    """Each row's first True, counting the columns from 1; one past the last if there is none."""
    return np.where(mask.any(axis=1), mask.argmax(axis=1), mask.shape[1]) + 1


def _last_true(mask: Mask) -> Codes:
    """Each row's last True, counting the columns from 1; 0 if there is none."""
    return mask.shape[1] + 1 - _first_true(mask[:, ::-1])


def switch_bins(sides: Sides) -> tuple[Codes, Codes, Mask]:
    """Indices into `bin_edges` that bracket every switch of a sequence, and whether it is monotone.

    A sequence is read as if it began with the second class at prevalence 0 and ended with the
    first at prevalence 1. A tie is a switch at the very prevalence at which it was declared.
    """
    earliest_first = _first_true(sides.first)
    latest_second = _last_true(sides.second)
    if (sides.first | sides.second).all():  # the paper's case, with neither gaps nor ties
        return earliest_first - 1, latest_second + 1, latest_second < earliest_first

    columns = np.arange(1, sides.first.shape[1] + 1)
    earliest_tie = _first_true(sides.tied)
    latest_tie = _last_true(sides.tied)

    before = _last_true((sides.second | sides.tied) & (columns < earliest_first[:, None]))
    after = _first_true((sides.first | sides.tied) & (columns > latest_second[:, None]))
    below = np.minimum(before, earliest_tie)
    above = np.maximum(after, latest_tie)
    seconds_lead = latest_second < np.minimum(earliest_tie, earliest_first)
    firsts_trail = latest_tie < earliest_first
    return below, above, seconds_lead & firsts_trail


def bisect_labels(
    ask: Callable[[Any, Any, Any, float], Any],
    items: Iterable[Any],
    names: Iterable[Any],
    grid: ArrayLike,
) -> dict[tuple[Any, Any], NDArray[np.object_]]:
    """Find each switch by bisection, when every answer costs: 4 questions for 15 prevalences.

    It **assumes that each label is monotone** and the same whenever it is asked. The bounds are
    then those of the whole grid. It cannot test that, and its labels always look monotone, so first
    ask the whole grid about a few dozen items. An answer that is neither class ends that search.

    Parameters
    ----------
    ask : callable
        ``ask(item, first, second, q)`` returns the class that the system chooses when ``first`` has
        the prevalence q, or None.
    items : iterable
        The n things to classify.
    names : iterable
        The classes.
    grid : array_like
        Rising prevalences.

    Returns
    -------
    dict
        Labels for `RatioBounds.from_labels`, with None where no question was needed.

    Examples
    --------
    >>> from companion.grid import bisect_labels, uniform_grid
    >>> def ask(ratio, first, second, q):
    ...     return first if q > (1 - q) * ratio else second
    ...
    >>> bisect_labels(ask, [2.0], ["well", "ill"], uniform_grid(7))["well", "ill"].tolist()
    [[None, None, None, 'ill', 'ill', 'well', None]]
    """
    prevalences = check_grid(grid).tolist()
    items = list(items)
    labels = {}
    for first, second in combinations(names, 2):
        answers = np.full((len(items), len(prevalences)), None)
        for row, item in zip(answers, items, strict=True):
            low, high = 0, len(prevalences)
            while low < high:
                middle = (low + high) // 2
                row[middle] = ask(item, first, second, prevalences[middle])
                if row[middle] == first:
                    high = middle
                elif row[middle] == second:
                    low = middle + 1
                else:
                    break
        labels[first, second] = answers
    return labels
