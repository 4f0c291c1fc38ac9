"""How often a classifier is right, and whether its confidence says so."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from companion._shared.arrays import Codes, Floats, as_floats
from companion._shared.ties import first_largest
from companion.bounds import RatioBounds

#: The confidence bins of the paper's Table 2, with the bottom and top ones that it leaves out.
EDGES = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98, 1.0)
#: Probabilities are compared to so many decimals, so that no bin or order hangs on rounding.
TIED_DECIMALS = 9


def wilson_interval(
    successes: ArrayLike, trials: ArrayLike, level: float = 0.95
) -> tuple[Floats, Floats]:
    """Wilson's interval for a binomial proportion.

    It holds the proportions that a score test does not reject. Its coverage is near `level` on
    average, but can be well below it when fewer than about two successes or failures are expected.

    Parameters
    ----------
    successes, trials : array_like
        Counts, of shapes that broadcast together.
    level : float
        The intended coverage, between 0 and 1.

    Returns
    -------
    low, high : arrays
        The ends of each interval; NaN where there are no trials.

    Examples
    --------
    >>> import numpy as np
    >>> from companion.metrics import wilson_interval
    >>> np.round(wilson_interval(43, 56), 3)
    array([0.642, 0.859])
    """
    k = np.asarray(successes, dtype=float)
    n = np.asarray(trials, dtype=float)
    if not ((k >= 0) & (k <= n)).all():
        raise ValueError("successes must lie between 0 and the number of trials")
    if not 0 <= level <= 1:
        raise ValueError(f"level must lie between 0 and 1, as 0.95 does, not {level}")
    z = ndtri((1 + level) / 2)
    with np.errstate(invalid="ignore"):
        centre = (k + z**2 / 2) / (n + z**2)
        half_width = z * np.sqrt(k * (n - k) / n + z**2 / 4) / (n + z**2)
        # Rounding must not push an end past 0 or 1, or past the observed proportion.
        low = np.clip(centre - half_width, 0, k / n)
        high = np.clip(centre + half_width, k / n, 1)
    return low, high


def confidence_bins(confidence: ArrayLike, edges: ArrayLike = EDGES) -> Codes:
    """The bin of each confidence, as `reliability` counts them.

    Parameters
    ----------
    confidence : array_like of shape (n,)
    edges : array_like of shape (bins + 1,)
        Rising. A bin includes its lower edge, and the last includes both.

    Returns
    -------
    array of shape (n,)
        The bins, counted from 0; -1 for NaN or a value outside the edges.

    Examples
    --------
    >>> from companion.metrics import confidence_bins
    >>> confidence_bins([0.4, 0.5, 0.8, 1.0], edges=[0.5, 0.8, 1]).tolist()
    [-1, 0, 1, 1]
    """
    stated = np.round(as_floats(confidence, "confidence"), TIED_DECIMALS)
    bins = as_floats(edges, "edges")
    inside = (stated >= bins[0]) & (stated <= bins[-1])
    return np.where(inside, np.digitize(stated, bins[1:-1]), -1)


def reliability(
    confidence: ArrayLike, correct: ArrayLike, edges: ArrayLike = EDGES
) -> pd.DataFrame:
    """Compare stated confidence with accuracy, bin by bin.

    Parameters
    ----------
    confidence : array_like of shape (n,)
        The probability that was given to each point's label.
    correct : array_like of shape (n,)
        Whether that label was right.
    edges : array_like of shape (bins + 1,)
        As in `confidence_bins`. Points outside the edges, or NaN, are not counted.

    Returns
    -------
    DataFrame
        A row for each bin, with the columns ``from``, ``to``, ``count``, ``correct``,
        ``confidence`` (the mean), ``accuracy``, and ``low`` and ``high`` (its 95% Wilson interval).

    Examples
    --------
    >>> from companion.metrics import reliability
    >>> reliability([0.6, 0.9, 1.0], [False, True, True], [0.5, 0.8, 1])["accuracy"].tolist()
    [0.0, 1.0]
    """
    stated = as_floats(confidence, "confidence")
    right = as_floats(correct, "correct")
    bins = as_floats(edges, "edges")
    if stated.ndim != 1 or stated.shape != right.shape:
        raise ValueError(
            f"confidence and correct must be equally long, not {stated.shape} and {right.shape}"
        )
    index = confidence_bins(stated, bins)
    counted = index >= 0

    def sum_by_bin(values: Floats) -> Floats:
        return np.bincount(index[counted], values[counted], minlength=len(bins) - 1).astype(float)

    table = pd.DataFrame({"from": bins[:-1], "to": bins[1:]})
    table["count"] = sum_by_bin(np.ones(len(stated))).astype(int)
    hits = sum_by_bin(right)
    table["correct"] = hits.round().astype(int)
    table["confidence"] = sum_by_bin(stated) / table["count"]
    table["accuracy"] = table["correct"] / table["count"]
    table["low"], table["high"] = wilson_interval(hits, table["count"])
    return table


def calibration_error(confidence: ArrayLike, correct: ArrayLike) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy.

    The gap is taken in each default bin of `reliability`, and weighted by the bin's count. Chance
    alone makes it positive, the more so the fewer the points.

    Parameters
    ----------
    confidence, correct : array_like of shape (n,)
        As in `reliability`.

    Examples
    --------
    >>> from companion.metrics import calibration_error
    >>> round(calibration_error([0.75] * 4, [True, True, False, False]), 2)
    0.25
    """
    table = reliability(confidence, correct).dropna()
    gaps = (table["accuracy"] - table["confidence"]).abs()
    return float(np.average(gaps, weights=table["count"]))


def class_indices(classes: ArrayLike, n_classes: int, names: ArrayLike | None = None) -> Codes:
    """Each point's class as its place among the classes, which is how `RatioBounds` knows it.

    Parameters
    ----------
    classes : array_like of shape (n,)
        The true classes. Without `names` they must already be places, from 0 to ``n_classes - 1``.
    n_classes : int
    names : array_like of shape (n_classes,), optional
        The classes in their order, such as a family's ``classes``.

    Examples
    --------
    >>> from companion.metrics import class_indices
    >>> class_indices([7, 1, 7], 3, names=[1, 2, 7]).tolist()
    [2, 0, 2]
    """
    given = np.asarray(classes)
    if given.ndim != 1:
        raise ValueError(f"classes must hold one class for each point, but has shape {given.shape}")
    known = list(range(n_classes)) if names is None else np.asarray(names).tolist()
    place_of = {name: place for place, name in enumerate(known)}
    if len(known) != n_classes or len(place_of) != n_classes:
        raise ValueError(f"names must list {n_classes} different classes, not {known}")

    codes, found = pd.factorize(given, use_na_sentinel=False)
    unknown = [name for name in found.tolist() if name not in place_of]
    if unknown and names is not None:
        raise ValueError(f"classes holds {unknown[0]!r}, which is not among the names {known}")
    if unknown:
        raise ValueError(
            f"classes must be indices from 0 to {n_classes - 1}, but holds {unknown[0]!r}. For "
            "classes coded in another way, list them in their order, as in names=family.classes"
        )
    places = np.array([place_of[name] for name in found.tolist()], dtype=np.intp)
    return places[codes]


def true_classes(bounds: RatioBounds, classes: ArrayLike, names: ArrayLike | None = None) -> Codes:
    """`class_indices` for the points of `bounds`, by its own names unless others are given.

    Examples
    --------
    >>> from companion import RatioBounds
    >>> from companion.metrics import true_classes
    >>> bounds = RatioBounds.from_labels({("well", "ill"): ["ill", "well"]}, [0.5])
    >>> true_classes(bounds, ["ill", "ill"]).tolist()
    [1, 1]
    """
    if bounds.names and names is not None and tuple(np.asarray(names, object)) != bounds.names:
        raise ValueError(f"names must be those of the bounds, in their order: {bounds.names}")
    truth = class_indices(classes, bounds.n_classes, bounds.names or names)
    if len(truth) != len(bounds):
        raise ValueError(f"classes must have shape ({len(bounds)},), not {truth.shape}")
    return truth


def most_probable(posterior: Floats) -> Codes:
    """The index of the most probable class in each row. A tie goes to the earlier class.

    Parameters
    ----------
    posterior : ndarray of shape (n, K)

    Returns
    -------
    ndarray of shape (n,)

    Examples
    --------
    >>> import numpy as np
    >>> from companion.metrics import most_probable
    >>> most_probable(np.array([[0.2, 0.8], [0.5, 0.5 + 1e-16]])).tolist()
    [1, 0]
    """
    return first_largest(posterior, axis=1)


def scorecard(
    bounds: RatioBounds, classes: ArrayLike, prevalence: ArrayLike, names: ArrayLike | None = None
) -> dict[str, float]:
    """Consistency beside accuracy and calibration, since a constant classifier is consistent too.

    Parameters
    ----------
    bounds : RatioBounds
        The ratios at n points.
    classes : array_like of shape (n,)
        The true classes: indices from 0, or else entries of `names`.
    prevalence : array_like of shape (K,)
        The share of each class, for the posterior.
    names : array_like of shape (K,), optional
        The classes in the order of `bounds`, such as a family's ``classes``.

    Returns
    -------
    dict
        The ``accuracy``, ``log loss`` and ``calibration error`` of `RatioBounds.posterior`, so that
        inconsistent points count with their best guess, and a tie goes to the earlier class; the
        shares of points that are ``inconsistent`` and ``non-monotone``; and the mean ``width`` and
        ``sure loss``.

    Examples
    --------
    >>> import numpy as np
    >>> from companion import RatioBounds
    >>> from companion.metrics import scorecard
    >>> bounds = RatioBounds.from_log_densities(np.log([[9, 1], [1, 3]]))
    >>> scorecard(bounds, ["ill", "ill"], [0.5, 0.5], names=["ill", "well"])["accuracy"]
    0.5
    """
    posterior = bounds.posterior(prevalence)
    truth = true_classes(bounds, classes, names)
    correct = most_probable(posterior) == truth
    of_truth = np.maximum(posterior[np.arange(len(truth)), truth], np.finfo(float).eps)
    return {
        "accuracy": float(correct.mean()),
        "log loss": float(-np.log(of_truth).mean()),
        "calibration error": calibration_error(posterior.max(axis=1), correct),
        "inconsistent": float((~bounds.consistent).mean()),
        "non-monotone": float((~bounds.monotone).mean()),
        "width": float(bounds.width.mean()),
        "sure loss": float(bounds.sure_loss(prevalence).mean()),
    }
