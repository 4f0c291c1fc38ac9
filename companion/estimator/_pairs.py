"""One pair's models, as tasks that joblib can hand to any worker."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib import effective_n_jobs
from scipy.special import logit
from sklearn.utils.parallel import Parallel, delayed

from companion._shared.arrays import Floats, Mask
from companion.estimator import _models
from companion.estimator._models import Model
from companion.estimator._rows import Keywords, Rows

Result = TypeVar("Result")


def run(
    function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], n_jobs: int | None
) -> list[Result]:
    """Call `function` with each tuple of arguments, in parallel, and keep the order."""
    try:
        if effective_n_jobs(n_jobs) == 1:  # joblib's own overhead would exceed a linear fit
            return [function(*arguments) for arguments in calls]
        return Parallel(n_jobs=n_jobs)(delayed(function)(*arguments) for arguments in calls)
    except IndexError as error:
        raise ValueError(
            f"A pair's model failed on a row: {error}. "
            "If a category is new to it, allow for that, as with min_categories"
        ) from error


def says_second(family: list[Model], X: Rows) -> Mask:
    """``(n, G)``: whether the model for each prevalence of the grid names the second class."""
    return np.column_stack([np.asarray(model.predict(X)).ravel() == 1 for model in family])


def switch_points(labels: Mask, grid: Floats) -> Floats:
    """The log ratio in the middle of the bin where labels ``(..., G)``, once sorted, would switch.

    A label that never switches is put one step beyond the end of the grid.
    """
    edges = logit(grid)
    steps = np.diff(edges) if len(edges) > 1 else np.ones(1)
    middles = (edges[1:] + edges[:-1]) / 2
    centres = np.concatenate([[edges[0] - steps[0]], middles, [edges[-1] + steps[-1]]])
    return centres[labels.sum(axis=-1)]


@dataclass(frozen=True)
class PairTask:
    """What it takes to fit one pair of classes in one fold.

    Attributes
    ----------
    template, seed
        The unfitted model, and a seed for its copies.
    labels : tuple
        The user's labels of the two classes.
    X, second, keywords
        The training rows, which of them are of the second class, and the keywords of ``fit``.
    held_out : rows or None
        Further rows, for the fitted model to read.
    swapped : bool
        Whether `labels` and `second` have the pair's classes the other way round.
    """

    template: Model
    seed: int
    labels: tuple[object, object]
    X: Rows
    second: Mask
    keywords: Keywords
    held_out: Rows | None
    swapped: bool

    def fit(self, q: float | None = None) -> Model:
        """A fitted copy of the template; given `q`, with the first class at that prevalence."""
        try:
            model = _models.for_pair(self.template, self.labels, self.seed)
            return _models.fit(model, self.X, self.second, self.keywords, self.seed, q)
        except Exception as error:
            where = "" if q is None else f" at prevalence {q:.3g}"
            error.add_note(
                f"While fitting the classes {self.labels[0]!r} and {self.labels[1]!r}{where}, on "
                f"{(~self.second).sum()} and {self.second.sum()} rows."
            )
            raise


class FittedPair(NamedTuple):
    """A pair's model, or its family of models, and its scores on the task's held-out rows."""

    model: Model | list[Model]
    scores: Floats


def fit_scorer(task: PairTask) -> FittedPair:
    """Fit one model."""
    model = task.fit()
    if task.held_out is None:
        return FittedPair(model, np.empty(0))
    return FittedPair(model, _models.score(model, task.held_out))


def fit_family(task: PairTask, grid: Floats) -> FittedPair:
    """Fit a model at each prevalence of the grid. The scores are their `switch_points`."""
    family = [task.fit(1 - q if task.swapped else q) for q in grid]
    if task.held_out is None:
        return FittedPair(family, np.empty(0))
    labels = says_second(family, task.held_out) ^ task.swapped
    return FittedPair(family, switch_points(labels, grid))
