"""Prepare each column as its training rows call for: fill it, take logs, pull outliers in."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from companion._shared.arrays import Codes, Floats

ROWS_JUDGED = 2_000  # rows of a class that are enough to show a column's shape
FENCE_IQRS = 2.5  # beyond the quartiles, which is four standard deviations of a Gaussian
TRIMMED = 50  # One value in this many is dropped from each end, so that outliers choose no scale.
SCALE_QUANTILES = [0.01, 0.1, 0.5]  # of the distances from the origin: the scales that are tried
#: A log scale must raise the log likelihood by more than chance does, and by enough for each row.
GAIN_BY_CHANCE = 3
GAIN_PER_ROW = 0.02
#: A class's variance counts as at least this share of the column's. Otherwise a class that lies
#: wholly at the detection limit would have an infinite likelihood.
LEAST_VARIANCE = 1e-4
#: Trees see a column in this many steps, or up to twice as many, so that no split tells a reading.
FEWEST_STEPS = 32


@dataclass
class Transform:
    """What is done to one column, in this order. It never reverses the order of two values.

    Attributes
    ----------
    fill
        The value that a missing one is given.
    origin, scale
        With a scale, x becomes arcsinh((x - origin) / scale): a logarithm that also takes zero.
    fences
        The lowest and the highest value that is let through.
    step
        With a step, the value is rounded to a multiple of it.

    Examples
    --------
    >>> import numpy as np
    >>> from companion.audit.model.transforms import Transform
    >>> Transform(fill=2.0, fences=[0.0, 10.0])(np.array([1.0, np.nan, 99.0]))
    array([ 1.,  2., 10.])
    """

    fill: float
    origin: float = 0.0
    scale: float | None = None
    fences: list[float] | None = None
    step: float | None = None

    def __call__(self, x: Floats) -> Floats:
        x = np.where(np.isnan(x), self.fill, x)
        if self.scale:
            x = np.arcsinh((x - self.origin) / self.scale)
        if self.fences:
            x = np.clip(x, self.fences[0], self.fences[1])
        if self.step:
            x = np.round(x / self.step) * self.step
        return x


def fit_transforms(
    X: Floats, y: Codes, reshape: bool, logarithms: Collection[int] = (), rounded: bool = False
) -> list[Transform]:
    """Fit a transform to each column of ``(n, d)`` rows. Without `reshape` it only fills.

    The columns `logarithms`, such as titres, are on a log scale already. A model of trees, whose
    splits would lie midway between two patients' readings, gets the columns `rounded`.
    """
    judged = []
    for j in np.unique(y):
        members = np.flatnonzero(y == j)
        judged.append(members[:: len(members) // ROWS_JUDGED + 1])
    transforms = [_fit_column(x, judged, reshape, j in logarithms) for j, x in enumerate(X.T)]
    if rounded:
        for transform, x in zip(transforms, X.T, strict=True):
            width = np.ptp(transform.fences or transform(x)) or 1.0
            transform.step = float(2 ** np.floor(np.log2(width / FEWEST_STEPS)))
    return transforms


def _fit_column(x: Floats, judged: list[Codes], reshape: bool, is_logarithm: bool) -> Transform:
    known = ~np.isnan(x)
    transform = Transform(fill=float(np.median(x[known])) if known.any() else 0.0)
    classes = [x[rows[known[rows]]] for rows in judged if known[rows].any()]
    has_shape = bool(classes) and len(np.unique(np.concatenate(classes))) > 2
    if reshape and has_shape:
        if not is_logarithm:
            transform.origin, transform.scale = _most_gaussian(classes)
        transform.fences = _fences([transform(values) for values in classes])
    return transform


def _fences(classes: list[Floats]) -> list[float]:
    """The fences outside those of every class."""
    # Of distinct values, so that a pile at the detection limit does not close the fences.
    quartiles = [np.quantile(np.unique(values), [0.25, 0.75]) for values in classes]
    lower, upper = np.transpose(quartiles)
    margin = FENCE_IQRS * (upper - lower)
    return [float(min(lower - margin)), float(max(upper + margin))]


def _most_gaussian(classes: list[Floats]) -> tuple[float, float | None]:
    """The origin and scale under which the classes, less their extremes, are likeliest Gaussian.

    This is Box and Cox's choice by likelihood. Each class is judged alone: together, two Gaussians
    of unequal size would look skewed. A column that gains too little gets no scale.
    """
    cores = [_trim(values) for values in classes if len(values) > 3]
    if not cores:
        return 0.0, None
    x = np.concatenate(cores)
    if np.ptp(x) == 0:
        return 0.0, None
    starts = np.cumsum([len(core) for core in cores[:-1]], dtype=int)

    largest = np.abs(x).max()
    unchanged = _log_likelihood(x / largest, np.full(len(x), 1 / largest), starts)
    to_beat = unchanged + GAIN_BY_CHANCE + GAIN_PER_ROW * len(x)
    best: tuple[float, float | None] = (0.0, None)
    for origin in (0.0, float(x.min())):
        distances = np.abs(x[x != origin] - origin)
        for scale in np.quantile(distances, SCALE_QUANTILES).tolist():
            transformed = np.arcsinh((x - origin) / scale)
            likelihood = _log_likelihood(transformed, 1 / np.hypot(x - origin, scale), starts)
            if likelihood > to_beat:
                to_beat = likelihood
                best = (origin, scale)
    return best


def _trim(values: Floats) -> Floats:
    dropped = len(values) // TRIMMED + 1
    return np.sort(values)[dropped:-dropped]


def _log_likelihood(transformed: Floats, slopes: Floats, starts: Codes) -> float:
    """Of one Gaussian for each class, up to a constant. `slopes` is the transform's derivative."""
    floor = LEAST_VARIANCE * transformed.var() + np.finfo(float).tiny
    total = np.log(slopes).sum()
    for values in np.split(transformed, starts):
        total -= len(values) * np.log(values.var() + floor) / 2
    return float(total)
