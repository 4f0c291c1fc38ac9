"""The estimate, its intervals and its warnings, put together."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from companion._shared.arrays import Floats, Mask, as_floats
from companion.prevalence._cells import join_within_reach, locate
from companion.prevalence._groups import Sample, encode_groups, relative_weights
from companion.prevalence._mixture import check_mixture
from companion.prevalence._moments import Misfit, match_moments, minimise
from companion.prevalence._region import Region
from companion.prevalence._summary import Summary, summarise_rows
from companion.prevalence._warnings import PrevalenceWarning, look_alikes, reasons_for_doubt

_ENOUGH_POWER = 0.8  # the customary aim of a study's design
_LEAST_LOG = -700  # below a row's largest; its exponential is still a normal float
_NO_SHARE = 1e-6  # a smaller end of an interval is the solver's rounding of 0
_RARE = 0.02  # a smaller share rests on the tails of the scores, which the cells blur
_REJECTED = 3.84  # an excess of misfit: the 95% point of chi-squared(1)


@dataclass(frozen=True, eq=False)
class PrevalenceEstimate:
    """The shares of K classes in the population that some new rows were drawn from.

    Attributes
    ----------
    estimate : array of shape (K,)
        A point of the simplex.
    interval : array of shape (K, 2)
        A 95% confidence interval for each share, which counts the sampling error of both the new
        rows and the training rows.
    mixture_p_value : float
        Small if the new rows are no mixture of the training classes. Below 0.01 there is a warning.
    warnings : tuple of str
        Reasons for doubt, in plain sentences. Each is also issued as a `PrevalenceWarning`.
    mixture_power : float
        The chance of that warning, were the new rows' counts off by 40% from the nearest mixture's
        (Cohen's w = 0.4). It is low if the new rows or the training rows are few.
    names : tuple of length K
        What the classes are called when the estimate is printed.

    Examples
    --------
    A perfect classifier, shown 80 new rows of one class and 20 of the other:

    >>> import numpy as np
    >>> from companion.prevalence import estimate_prevalence
    >>> classes = np.repeat([0, 1], 1000)
    >>> unseen = np.repeat([0, 1], [80, 20])
    >>> log_densities = np.array([[0, -50], [-50, 0]])
    >>> result = estimate_prevalence(log_densities[classes], classes, log_densities[unseen])
    >>> result.estimate.round(2)
    array([0.8, 0.2])
    >>> print(result)
    0: 80.0% (71.1% to 86.7%)
    1: 20.0% (13.3% to 28.9%)
    """

    estimate: Floats
    interval: Floats
    mixture_p_value: float
    warnings: tuple[str, ...]
    mixture_power: float = float("nan")
    names: tuple[object, ...] = ()

    def __str__(self) -> str:
        """Any warnings, and then a line for each class."""
        lines = list(self.warnings)
        for k, name in enumerate(self.names or range(len(self.estimate))):
            low, high = self.interval[k]
            if self.detected[k]:
                lines.append(f"{name}: {self.estimate[k]:.1%} ({low:.1%} to {high:.1%})")
            else:
                rounded_up = np.ceil(1000 * high) / 1000
                lines.append(f"{name}: not detected, below {rounded_up:.1%}")
        return "\n".join(lines)

    @property
    def detected(self) -> Mask:
        """Whether each interval starts above 0. If not, report its upper end, not the estimate."""
        return self.interval[:, 0] > 0

    @property
    def checkable(self) -> bool:
        """Whether `mixture_power` is 80% or more. If not, the lack of a warning means little."""
        return self.mixture_power >= _ENOUGH_POWER


def _by_fold(values: ArrayLike, name: str, ranks: tuple[int, ...]) -> Floats:
    """Log densities as ``(folds, n, K)``, if their number of dimensions is one of `ranks`."""
    logs = as_floats(values, name)
    if logs.ndim not in ranks or logs.shape[-1] < 2 or logs.size == 0:
        raise ValueError(f"{name} must have shape (rows, K) with rows and K >= 2: {logs.shape}")
    return logs if logs.ndim == 3 else logs[None]


def _weighted_rows(logs: Floats, groups: np.ndarray, weights: Floats, name: str) -> Sample:
    """The rows of positive weight, with each one's largest log density moved to 0."""
    kept = weights > 0
    logs = logs[:, kept]
    largest = logs.max(axis=-1, keepdims=True)
    if not np.isfinite(largest).all():
        raise ValueError(f"{name} contains NaN, +inf, or a row in which every density is zero")
    return Sample(np.maximum(logs - largest, _LEAST_LOG), groups[kept], weights[kept])


def _read_new(new: ArrayLike, groups: ArrayLike | None, weights: ArrayLike | None) -> Sample:
    logs = _by_fold(new, "new", ranks=(2, 3))
    n_rows = logs.shape[1]
    relative = relative_weights(weights, n_rows, "sample_weight")
    return _weighted_rows(logs, encode_groups(groups, n_rows), relative, "new")


def summarise(
    reference: ArrayLike,
    classes: ArrayLike,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Summary:
    """Check the labelled rows of `estimate_prevalence`, and reduce them to what it needs."""
    logs = _by_fold(reference, "reference", ranks=(2,))
    _, n_rows, n_classes = logs.shape
    relative = relative_weights(weights, n_rows, "reference_weights")
    group_codes = encode_groups(groups, n_rows, "reference_groups")
    sample = _weighted_rows(logs, group_codes, relative, "reference")
    codes = np.asarray(classes)
    kept = relative > 0
    if codes.shape != (n_rows,) or set(codes[kept].tolist()) != set(range(n_classes)):
        raise ValueError(
            f"classes must hold one of 0 to {n_classes - 1} for each of the {n_rows} rows of "
            "reference, and every class at least once with a weight above 0"
        )
    return summarise_rows(sample, codes[kept].astype(np.intp))


def _check_column_order(reference: ArrayLike, new: ArrayLike) -> None:
    """Refuse two data frames that have the same columns in different orders."""
    expected = list(getattr(reference, "columns", ()))
    given = list(getattr(new, "columns", ()))
    if given != expected and set(given) == set(expected):
        raise ValueError(
            f"new has the columns {given}, but reference has {expected}. Put both in the order of "
            "the classes"
        )


def _with_likelihood(matched: Floats, misfit: Misfit, new: Sample) -> Floats:
    """Move the `matched` estimate to, or towards, the likelihood's maximum, which EM finds.

    That is the more precise where the recalibrated densities are right, and biased where they are
    not. So its say falls with its misfit: to nothing, once enough rows show the bias. Unless
    they do, a rare class gets no more than EM gives it, so that an absent one gets next to nothing.
    """
    densities = softmax(new.logs.mean(axis=0), axis=1)
    counts = misfit.new_size * new.shares

    def deviance(chi: Floats) -> tuple[float, Floats]:
        mixture = densities @ chi
        return -2 * counts @ np.log(mixture), -2 * (counts / mixture) @ densities

    likeliest = minimise(deviance, (matched + misfit.observed) / 2)
    excess = max(misfit(likeliest)[0] - misfit(matched)[0], 0)
    estimate = matched + np.exp(-excess / 2) * (likeliest - matched)
    if excess < _REJECTED:
        estimate = np.where(estimate < _RARE, np.minimum(estimate, likeliest), estimate)
    return estimate / estimate.sum()


def _intervals(region: Region, alike: Mask) -> Floats:
    """The region's intervals. Classes that look `alike` may divide their total in any way."""
    interval = region.intervals()
    interval[interval[:, 0] < _NO_SHARE, 0] = 0
    for k in np.flatnonzero(alike.any(axis=1)):
        together = alike[k].astype(float)
        together[k] = 1
        greatest_total = region.furthest(together) @ together
        interval[k, 0] = 0
        interval[k, 1] = min(max(greatest_total, interval[k, 1]), 1)
    return interval


def estimate_from(
    summary: Summary,
    new: ArrayLike,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    names: Sequence[object] | None = None,
    alternatives: Sequence[ArrayLike] = (),
) -> PrevalenceEstimate:
    """`estimate_prevalence`, given the summary of the labelled rows.

    Each of the `alternatives` is like `new`, and holds other scores that its rows may really have.
    """
    rows = _read_new(new, groups, sample_weight)
    n_classes = len(summary.intercepts)
    if rows.n_classes != n_classes:
        raise ValueError(f"reference has {n_classes} classes, but new has {rows.n_classes}")
    names = tuple(range(n_classes) if names is None else names)
    if len(names) != n_classes:
        raise ValueError(f"names must name {n_classes} classes, not {len(names)}")
    others = [_read_new(other, None, sample_weight) for other in alternatives]
    if any(other.logs.shape != rows.logs.shape for other in others):
        raise ValueError("Each of the alternatives must have a row for each new row")

    rows = summary.recalibrated(rows)
    reach = [summary.recalibrated(other).logs for other in others]
    numbers = join_within_reach(summary.starts, rows.logs, reach)
    table = summary.table.joined(numbers)
    cells = numbers[locate(summary.starts, rows.logs)]
    misfit, estimate = match_moments(table, rows, cells)
    if len(table.posteriors) == len(summary.starts):  # the likelihood needs exact scores
        estimate = _with_likelihood(estimate, misfit, rows)
    alike = look_alikes(table)
    interval = _intervals(Region(misfit, estimate), alike)
    mixture = check_mixture(table, rows, cells, estimate)

    reasons = reasons_for_doubt(mixture.p_value, alike, interval, table.sizes, names)
    for reason in reasons:
        warnings.warn(reason, PrevalenceWarning, stacklevel=3)
    return PrevalenceEstimate(estimate, interval, mixture.p_value, reasons, mixture.power, names)


def estimate_prevalence(
    reference: ArrayLike,
    classes: ArrayLike,
    new: ArrayLike,
    *,
    reference_groups: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    reference_weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    names: Sequence[object] | None = None,
) -> PrevalenceEstimate:
    r"""Estimate the shares of the classes among new rows, from a model's log densities.

    If only the prevalence :math:`\chi` has changed, the mean posterior of the new rows is
    :math:`\sum_k \chi_k M_k`, where :math:`M_k` is the mean posterior of held-out rows of class
    :math:`k`. The intervals span the prevalences at which the two sides agree within the sampling
    error of both. The model need not be calibrated: a poor one only makes them wider.

    The estimate lies between the best such match and that of EM on the recalibrated scores. It is
    never exactly 0. To ask whether a class is present at all, read `detected`.

    Parameters
    ----------
    reference : array of shape (n, K)
        Log densities, up to a constant in each row, of labelled rows that the model was not fitted
        on. Log posteriors work too.
    classes : array of shape (n,)
        Their classes, from 0 to K - 1.
    new : array of shape (m, K) or (folds, m, K)
        The same for the new rows. If `reference` came from cross-validation, give each fold's
        model's values.
    reference_groups, groups : arrays of shape (n,) and (m,), optional
        Rows with the same value, such as a donor's, count as dependent.
    reference_weights, sample_weight : arrays of shape (n,) and (m,), optional
        Survey weights. Their scale does not matter, and a weight of 0 removes the row. They are
        not counts: unequal weights make the rows worth fewer, never more.
    names : sequence of length K, optional
        What the warnings call the classes.

    Returns
    -------
    PrevalenceEstimate

    Examples
    --------
    >>> import numpy as np
    >>> from companion.prevalence import estimate_prevalence
    >>> rng = np.random.default_rng(0)
    >>> def log_densities(classes):
    ...     r = rng.normal(3.0 * classes)
    ...     return -np.square(r[:, None] - [0, 3]) / 2
    ...
    >>> classes = np.repeat([0, 1], 300)
    >>> unseen = np.repeat([0, 1], [800, 200])
    >>> result = estimate_prevalence(log_densities(classes), classes, log_densities(unseen))
    >>> result.estimate.round(1), result.warnings
    (array([0.8, 0.2]), ())
    """
    _check_column_order(reference, new)
    summary = summarise(reference, classes, reference_groups, reference_weights)
    return estimate_from(summary, new, groups, sample_weight, names)
