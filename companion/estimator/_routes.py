"""The two ways from data, or saved outputs, to ratios: move a threshold, or refit along the grid.

No pair ever sees another pair's model, so their agreement is a finding.

Saved models name these classes and their attributes. A new attribute needs a default on the class.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from companion._shared.arrays import Floats, Mask
from companion.bounds import RatioBounds
from companion.estimator import _inputs, _models, _pairs
from companion.estimator._calibration import Calibration
from companion.estimator._folds import Folds
from companion.estimator._models import Model
from companion.estimator._pairs import FittedPair, PairTask, run, says_second, switch_points
from companion.estimator._rows import Labelled, Rows, take, take_keywords
from companion.grid import pairs


@dataclass
class Fold:
    """The fitted steps that a fold's pairs share, and each pair's model or family of models."""

    preparation: Model | None
    models: list[Model]


class HeldOut(NamedTuple):
    """The training rows that one pair has read while they were held out, and their scores."""

    rows: Mask
    scores: Floats


def _read(
    read: Callable[[Model, Rows], np.ndarray], folds: list[Fold], X: Rows, n_jobs: int | None
) -> np.ndarray:
    """What `read` makes of X with every model, ``(folds, pairs, n, ...)``."""
    calls = []
    for fold in folds:
        prepared = _models.prepare(fold.preparation, X)
        calls += [(model, prepared) for model in fold.models]
    values = np.array(run(read, calls, n_jobs))
    return values.reshape(len(folds), -1, *values.shape[1:])


class Route:
    """A way to the log ratios of the pairs, fitted once for each fold.

    Attributes
    ----------
    preparation, estimator
        The user's unfitted model in two parts: see `split_off_preparation`. For a model that is
        already trained, `estimator` is that model or the name of its saved outputs.
    names : list of length K
        The sorted labels.
    pairs : list of (int, int)
        The pairs of classes.
    grid : array of shape (G,)
        The prevalences of a pair's first class.
    seed : int
        For every model that has none.
    steps : model or None
        `preparation`, fitted on all the rows, which the resamples share.
    """

    steps: Model | None = None

    def __init__(self, estimator: Model, names: list[Any], grid: Floats, seed: int) -> None:
        self.preparation, self.estimator = _models.split_off_preparation(estimator)
        self.names = names
        self.pairs = pairs(len(names))
        self.grid = grid
        self.seed = seed

    def fit(self, data: Labelled, folds: Folds, n_jobs: int | None) -> Floats:
        """Fit, and return the held-out log ratios of the reference rows, ``(pairs, rows)``."""
        raise NotImplementedError

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        """Log ratios ``(folds, pairs, n)``, each distributed like the held-out ones."""
        raise NotImplementedError

    def log_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        """Log ratios ``(pairs, n)``."""
        return self.fold_ratios(X, n_jobs).mean(axis=0)

    def ratios(self, X: Rows, n_jobs: int | None) -> tuple[Floats, RatioBounds]:
        """The log ratios, and their bounds on the grid."""
        log_ratios = self.log_ratios(X, n_jobs)
        return log_ratios, RatioBounds.from_log_ratios(log_ratios, self.grid)

    def shared(self, X: Rows) -> Rows:
        """X after the work that all resamples share: fitted leading steps, or a frozen model."""
        return _models.prepare(self.steps, X)

    def blank(self, seed: int) -> "Route":
        """An unfitted route for a resample, which reads what `shared` gives."""
        return type(self)(self.estimator, self.names, self.grid, seed)

    def _rows_read(self, pair: tuple[int, int], data: Labelled, folds: Folds) -> Mask:
        """A pair reads its own held-out rows, and the reference rows of every class."""
        return (np.isin(data.classes, pair) | folds.reference) & folds.held_out

    def _tasks(self, data: Labelled, folds: Folds, fitted: list[Fold]) -> Iterator[tuple[PairTask]]:
        """Fold by fold, the task of each pair. They are made on demand, since they copy rows."""
        keywords = _models.after_preparation(self.preparation, data.keywords)
        for number, fold in enumerate(fitted):
            prepared = _models.prepare(fold.preparation, data.X)
            for j, k in self.pairs:
                train = np.isin(data.classes, (j, k)) & folds.training[number]
                read = self._rows_read((j, k), data, folds) & (folds.held_out_by == number)
                task = PairTask(
                    template=self.estimator,
                    seed=self.seed,
                    labels=(self.names[j], self.names[k]),
                    X=take(prepared, train),
                    second=data.classes[train] == k,
                    keywords=take_keywords(keywords, len(data), train),
                    held_out=take(prepared, read) if read.any() else None,
                )
                yield (task,)

    def _in_row_order(
        self, results: list[FittedPair], data: Labelled, folds: Folds
    ) -> Iterator[HeldOut]:
        """Pair by pair, gather the folds' held-out scores."""
        for number, pair in enumerate(self.pairs):
            rows = self._rows_read(pair, data, folds)
            scores = np.empty(rows.sum())
            for fold, result in enumerate(results[number :: len(self.pairs)]):
                scores[folds.held_out_by[rows] == fold] = result.scores
            yield HeldOut(rows, scores)

    def _cross_fit(
        self,
        fit_pair: Callable[[PairTask], FittedPair],
        data: Labelled,
        folds: Folds,
        n_jobs: int | None,
    ) -> tuple[list[Fold], Iterator[HeldOut]]:
        """Fit every pair in every fold. Return the folds, and each pair's held-out scores."""
        if self.preparation is None:
            fitted = [Fold(None, []) for _ in folds.training]
        else:
            calls = ((self.preparation, data[train], self.seed) for train in folds.training)
            fitted = [Fold(steps, []) for steps in run(_models.fit_preparation, calls, n_jobs)]
        results = run(fit_pair, self._tasks(data, folds, fitted), n_jobs)
        for number, result in enumerate(results):
            fitted[number // len(self.pairs)].models.append(result.model)
        return fitted, self._in_row_order(results, data, folds)


class Threshold(Route):
    """Cross-fit a score for each pair, and recalibrate it on the pair's held-out rows.

    Attributes
    ----------
    folds : list of Fold
    forms : array of shape (folds, pairs, features + 1), or None
        Each model's `linear_form`. With dozens of classes, one matrix product then stands for
        thousands of calls, and a fold keeps at most one model, to check the input.
    calibrations : list of Calibration
        One for each pair.
    """

    folds: list[Fold]
    forms: Floats | None
    calibrations: list[Calibration]

    def _held_out(self, data: Labelled, folds: Folds, n_jobs: int | None) -> Iterator[HeldOut]:
        """Fit the models, and return each pair's held-out scores."""
        self.folds, held_out = self._cross_fit(_pairs.fit_scorer, data, folds, n_jobs)
        forms = [[_models.linear_form(model) for model in fold.models] for fold in self.folds]
        self.forms = None if forms[0][0] is None else np.array(forms)
        if self.forms is not None:
            is_resample = not folds.has_reference  # whose input the main fit has checked
            for fold in self.folds:
                fold.models = [] if is_resample else fold.models[:1]
        return held_out

    def _scores(self, X: Rows, n_jobs: int | None) -> Floats:
        """The models' scores, ``(folds, pairs, n)``."""
        if self.forms is None:
            return _read(_models.score, self.folds, X, n_jobs)
        scores = []
        for fold, forms in zip(self.folds, self.forms, strict=True):
            prepared = _models.prepare(fold.preparation, X)
            if fold.models:
                _models.score(fold.models[0], prepared)  # raises the model's own error on bad input
            slopes = forms[:, :-1]
            intercepts = forms[:, -1:]
            scores.append(slopes @ np.asarray(prepared, dtype=float).T + intercepts)
        return np.array(scores)

    def fit(self, data: Labelled, folds: Folds, n_jobs: int | None) -> Floats:
        held_out = self._held_out(data, folds, n_jobs)
        self.calibrations = []
        log_ratios = []
        for (j, k), (rows, scores) in zip(self.pairs, held_out, strict=True):
            classes = data.classes[rows]
            own = np.isin(classes, (j, k))
            calibration = Calibration(scores[own], classes[own] == k, data.weights[rows][own])
            self.calibrations.append(calibration)
            log_ratios.append(calibration(scores[folds.reference[rows]]))
        return np.array(log_ratios)

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        by_pair = zip(self.calibrations, self._scores(X, n_jobs).swapaxes(0, 1), strict=True)
        return np.stack([calibration(scores) for calibration, scores in by_pair], axis=1)

    def variances(self, X: Rows, n_jobs: int | None) -> Floats:
        """Each pair's `Calibration.variance`, ``(pairs, n)``."""
        by_pair = zip(self.calibrations, self._scores(X, n_jobs).mean(axis=0), strict=True)
        return np.array([calibration.variance(scores) for calibration, scores in by_pair])


class Switches(Threshold):
    """A resample of `Refit`: its switch points are recalibrated on held-out rows, like scores."""

    def _held_out(self, data: Labelled, folds: Folds, n_jobs: int | None) -> Iterator[HeldOut]:
        fit_family = partial(_pairs.fit_family, grid=self.grid)
        self.folds, held_out = self._cross_fit(fit_family, data, folds, n_jobs)
        return held_out

    def _scores(self, X: Rows, n_jobs: int | None) -> Floats:
        return switch_points(_read(says_second, self.folds, X, n_jobs), self.grid)


class Refit(Route):
    """Fit each pair at each prevalence of the grid, and read nothing but labels.

    Attributes
    ----------
    whole : list of one Fold
        The families that were fitted on all the rows. They give the ratios.
    folds : list of Fold
        The cross-fitted families, which serve prevalence estimates. ``cv=None`` leaves them out.
    """

    whole: list[Fold]
    folds: list[Fold]

    def _labels(self, X: Rows, n_jobs: int | None) -> Mask:
        """``(pairs, n, G)``: whether each model names its pair's second class."""
        return _read(says_second, self.whole, X, n_jobs)[0]

    def fit(self, data: Labelled, folds: Folds, n_jobs: int | None) -> Floats:
        fit_family = partial(_pairs.fit_family, grid=self.grid)
        self.whole, _ = self._cross_fit(fit_family, data, Folds.whole(len(data)), n_jobs)
        if not folds.has_reference:
            return np.empty((len(self.pairs), 0))
        self.folds, held_out = self._cross_fit(fit_family, data, folds, n_jobs)
        return np.array([scores[folds.reference[rows]] for rows, scores in held_out])

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        return switch_points(_read(says_second, self.folds, X, n_jobs), self.grid)

    def log_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        return switch_points(self._labels(X, n_jobs), self.grid)

    def ratios(self, X: Rows, n_jobs: int | None) -> tuple[Floats, RatioBounds]:
        labels = self._labels(X, n_jobs)
        first, second = np.array(self.pairs, np.int16).T[:, :, None, None]
        bounds = RatioBounds.from_labels(np.where(labels, second, first), self.grid)
        return switch_points(labels, self.grid), bounds

    def blank(self, seed: int) -> Route:
        return Switches(self.estimator, self.names, self.grid, seed)


class SavedScores(Threshold):
    """X is ``(n, pairs)``: a score for each pair that rises with its second class."""

    def _held_out(self, data: Labelled, folds: Folds, n_jobs: int | None) -> Iterator[HeldOut]:
        rows = folds.held_out
        return (HeldOut(rows, scores[rows]) for scores in self._scores(data.X, n_jobs)[0])

    def _scores(self, X: Rows, n_jobs: int | None) -> Floats:
        return _inputs.pair_columns(X, self.names).T[None]

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        if all(calibration.floors is not None for calibration in self.calibrations):
            _inputs.check_still_shares(_inputs.pair_columns(X, self.names))
        return super().fold_ratios(X, n_jobs)


class SavedLabels(Refit):
    """X is ``(n, pairs, G)``: the class that each pair's model named at each prevalence."""

    def _labels(self, X: Rows, n_jobs: int | None) -> Mask:
        return _inputs.saved_labels(X, self.names, len(self.grid))

    def fit(self, data: Labelled, folds: Folds, n_jobs: int | None) -> Floats:
        return self.log_ratios(data.X, n_jobs)[:, folds.reference]

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        return self.log_ratios(X, n_jobs)[None]

    def shared(self, X: Rows) -> Floats:
        return self.log_ratios(X, None).T

    def blank(self, seed: int) -> Route:
        return SavedScores("scores", self.names, self.grid, seed)
