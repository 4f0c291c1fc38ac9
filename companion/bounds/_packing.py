"""How `RatioBounds` keeps its intervals: checked, and packed as arrays of shape ``(pairs, n)``."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from companion._shared.arrays import Floats, Mask, as_floats
from companion.bounds._speed import aligned, blocks, unbuffered
from companion.grid import bin_edges, check_grid, count_classes, pairs, switch_bins

Labels = Mapping[tuple[int, int], ArrayLike] | ArrayLike

# A few points may switch the wrong way by chance. A reversed grid turns nearly all of them.
_FEWEST_BACKWARDS = 7
_BACKWARDS_PER_FORWARDS = 5
_LARGEST_RATIO = 1e300  # near the end of the floats, with a reciprocal that is one too
# Each bound gives way by this much, or the closure could double a rounding error at every class.
_SLACK = 1e-12


def unpack(lower: Floats, upper: Floats) -> Floats:
    """The lower bounds ``(K, K, b)`` in both directions, from intervals ``(pairs, b)``."""
    n_classes = count_classes(len(lower))
    edges = aligned((n_classes, n_classes, lower.shape[1]))
    start = 0
    with unbuffered():
        for j in range(n_classes):
            stop = start + n_classes - 1 - j
            edges[j, j] = 1
            np.multiply(1 - _SLACK, lower[start:stop], out=edges[j, j + 1 :])
            np.divide(1 - _SLACK, upper[start:stop], out=edges[j + 1 :, j])
            start = stop
    return edges


def pack_bounds(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    """The entries j < k of two ``(n, K, K)`` arrays."""
    low = as_floats(lower, "lower")
    high = as_floats(upper, "upper")
    if low.ndim != 3 or low.shape[1] != low.shape[2] or low.shape[1] < 2:
        raise ValueError(f"lower must have shape (n, K, K) with K >= 2, not {low.shape}")
    if high.shape != low.shape:
        raise ValueError(f"upper has shape {high.shape}, but lower has shape {low.shape}")
    n_points, n_classes, _ = low.shape
    j, k = np.triu_indices(n_classes, 1)
    packed = np.empty((2, len(j), n_points))
    for rows in blocks(n_points, n_classes):
        a = low[rows].transpose(1, 2, 0)[j, k]
        b = high[rows].transpose(1, 2, 0)[j, k]
        valid = (a >= 0) & (a <= b)
        if not valid.all():
            i, pair = np.argwhere(~valid.T)[0]
            raise _bad_interval(a[pair, i], b[pair, i], rows.start + i, j[pair], k[pair])
        np.abs(a, out=packed[0, :, rows])  # -0.0 would have a negative reciprocal
        np.abs(b, out=packed[1, :, rows])
    return packed[0], packed[1]


def _bad_interval(low: float, high: float, i: int, j: int, k: int) -> ValueError:
    if np.isnan(low) or np.isnan(high):
        cause = "NaN is no bound (use 0 and inf for an unknown ratio)"
    elif low < 0 or high < 0:
        cause = "a density ratio cannot be negative"
    else:
        cause = "crossed bounds, lower exceeds upper"
    return ValueError(f"{cause}: point {i}, pair ({j}, {k}) has lower {low:g} and upper {high:g}")


def _by_pair(labels: Labels) -> list[Any]:
    if isinstance(labels, Mapping):
        for key in labels:
            if not (isinstance(key, tuple) and len(key) == 2 and 0 <= key[0] < key[1]):
                raise ValueError(f"labels must be keyed by pairs (j, k) with j < k, not {key!r}")
        wanted = pairs(1 + max((k for _, k in labels), default=1))
        missing = [pair for pair in wanted if pair not in labels]
        if missing:
            raise ValueError(f"labels is missing the pair {missing[0]}")
        return [labels[pair] for pair in wanted]
    array = np.asarray(labels)
    if array.ndim == 3:
        return list(array)
    if array.ndim == 4 and array.shape[0] == array.shape[1]:
        return [array[pair] for pair in pairs(len(array))]
    raise ValueError(
        "labels must be a dict keyed by pairs (j, k), or have shape (pairs, n, len(grid)) "
        f"or (K, K, n, len(grid)), not {array.shape}"
    )


def pack_labels(labels: Labels, grid: ArrayLike) -> tuple[Floats, Floats, Mask]:
    """Bounds from label sequences, and which of the sequences switch only once."""
    grid = check_grid(grid)
    sequences = [np.asarray(sequence) for sequence in _by_pair(labels)]
    edges = bin_edges(grid)
    n_classes = count_classes(len(sequences))
    n_points = len(np.atleast_1d(sequences[0]))
    lower, upper = np.empty((2, len(sequences), n_points))
    monotone = np.empty(lower.shape, dtype=bool)
    forwards = backwards = 0
    for pair, (j, k) in enumerate(pairs(n_classes)):
        sequence = sequences[pair]
        if sequence.shape != (n_points, len(grid)):
            raise ValueError(
                f"labels[{j}, {k}] must have shape (n, len(grid)) = ({n_points}, {len(grid)}), "
                f"not {sequence.shape}"
            )
        says_first = sequence == j
        valid = says_first | (sequence == k)
        if not valid.all():
            i, step = np.argwhere(~valid)[0]
            value = sequence.item(i, step)
            raise ValueError(
                f"labels[{j}, {k}] must hold only the classes {j} and {k}, "
                f"but point {i} has {'NaN' if value != value else repr(value)}"
            )
        below, above = switch_bins(says_first)
        lower[pair] = edges[below]
        upper[pair] = edges[above]
        monotone[pair] = above == below + 1
        forwards += int(np.count_nonzero(says_first[:, -1] & ~says_first[:, 0]))
        backwards += int(np.count_nonzero(says_first[:, 0] & ~says_first[:, -1]))
    if _looks_reversed(forwards, backwards):
        warnings.warn(
            f"Of the {forwards + backwards} sequences whose label switches, {backwards} switch the "
            "wrong way: for a pair (j, k) they go from j to k as the grid rises. The grid must "
            "hold the prevalence of j. If it holds that of k, pass labels[..., ::-1] and the grid "
            "1 - grid[::-1]. As they are, these sequences bound no ratio, and so look consistent.",
            stacklevel=3,
        )
    return lower, upper, monotone


def _looks_reversed(forwards: int, backwards: int) -> bool:
    """Whether so many sequences switch the wrong way that the grid must be the other class's.

    The counts are over all pairs, since one badly trained pair can run backwards by itself. Labels
    that are coin flips pass for reversed less than once in a hundred times, however many there are.
    """
    return backwards >= _FEWEST_BACKWARDS + _BACKWARDS_PER_FORWARDS * forwards


def pack_log_ratios(log_ratios: Floats, grid: ArrayLike | None) -> tuple[Floats, Floats]:
    """Exact or binned bounds. NaN stands for 0/0, and gives the interval [0, inf]."""
    if grid is None:
        with np.errstate(over="ignore"):
            lower = upper = np.exp(log_ratios)
        # A finite ratio beyond the range of floats is known only to lie beyond it.
        finite = np.isfinite(log_ratios)
        limit = _LARGEST_RATIO
        lower = np.where(finite & (lower < 1 / limit), 0, lower)
        upper = np.where(finite & (upper > limit), np.inf, upper)
        lower = np.where(finite, np.minimum(lower, limit), lower)
        upper = np.where(finite, np.maximum(upper, 1 / limit), upper)
    else:
        grid = check_grid(grid)
        edges = bin_edges(grid)
        bins = np.searchsorted(logit(grid), log_ratios)
        lower = edges[bins]
        upper = edges[bins + 1]
    unknown = np.isnan(log_ratios)
    return np.where(unknown, 0, lower), np.where(unknown, np.inf, upper)
