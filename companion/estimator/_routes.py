"""The two ways from data, or saved outputs, to ratios: move a threshold, or refit along the grid.

No pair ever sees another pair's model, so their agreement is a finding.

Stored models name these classes and their fields. A new field needs a plain default.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from companion._shared.arrays import Floats, Mask
from companion.bounds import RatioBounds
from companion.estimator import _inputs, _linear, _models, _pairs
from companion.estimator._calibration import Calibration
from companion.estimator._folds import Folds
from companion.estimator._intervals import Interval, Spread
from companion.estimator._models import Model
from companion.estimator._pairs import FittedPair, PairTask, run, says_second, switch_points
from companion.estimator._rows import Labelled, Rows, first_rows, take, take_keywords
from companion.grid import pairs


@dataclass
class Fold:
    """The fitted steps that a fold's pairs share, and each pair's model or family of models."""

    preparation: Model | None
    models: list[Model]


class HeldOut(NamedTuple):
    """The training rows that one pair has read while they were held out, and what it read."""

    rows: Mask
    values: Floats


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


@dataclass(eq=False)
class Route:
    """A way to the log ratios of the pairs, fitted once for each fold.

    Attributes
    ----------
    estimator, preparation
        The user's unfitted model in two parts: see `split_off_preparation`. For a model that is
        already trained, `estimator` is that model or the name of its saved outputs.
    names : list of length K
        The sorted labels.
    grid : array of shape (G,)
        The prevalences of a pair's first class.
    seed : int
        For every model that has none.
    steps : model or None
        `preparation`, fitted on all the rows, which the resamples share.
    swapped : tuple of int
        The pairs whose models know the second class as 0 and the first as 1.
    """

    estimator: Model
    names: list[Any]
    grid: Floats
    seed: int
    preparation: Model | None = None
    steps: Model | None = None
    swapped: tuple[int, ...] = ()

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return pairs(len(self.names))

    def fit(self, data: Labelled, folds: Folds, n_jobs: int | None) -> list[HeldOut]:
        """Fit, and return each pair's held-out log ratios. They include the reference rows'."""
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

    def interval(self, X: Rows, spread: Spread, bins: RatioBounds, n_jobs: int | None) -> Interval:
        """Where the log ratios of X lie, given how their refits spread, and the grid's `bins`."""
        return Interval(spread.estimate - spread.about_mean, spread.estimate + spread.about_mean)

    def shared(self, X: Rows) -> Rows:
        """X after the work that all resamples share: fitted leading steps, or a frozen model."""
        return _models.prepare(self.steps, X)

    def blank(self, seed: int) -> "Route":
        """An unfitted route for a resample, which reads what `shared` gives."""
        return type(self)(self.estimator, self.names, self.grid, seed)

    def _orient(self, data: Labelled) -> None:
        """Let each pair's model know as 0 the class that appears first, whatever it is called.

        A network, for one, does not treat its two labels alike.
        """
        first = first_rows(data.classes)
        self.swapped = tuple(n for n, (j, k) in enumerate(self.pairs) if first[k] < first[j])

    def _tasks(
        self, data: Labelled, folds: Folds, fitted: list[Fold], convert: Callable[[Rows], Rows]
    ) -> Iterator[tuple[PairTask]]:
        """Fold by fold, the task of each pair. They are made on demand, since they copy rows."""
        keywords = _models.after_preparation(self.preparation, data.keywords)
        swapped = set(self.swapped)
        for number, fold in enumerate(fitted):
            prepared = convert(_models.prepare(fold.preparation, data.X))
            for index, pair in enumerate(self.pairs):
                j, k = pair[::-1] if index in swapped else pair
                own = data.of_pair(j, k)
                train = own & folds.training[number]
                read = folds.read_by(own) & (folds.held_out_by == number)
                task = PairTask(
                    template=self.estimator,
                    seed=self.seed,
                    labels=(self.names[j], self.names[k]),
                    X=take(prepared, train),
                    second=data.classes[train] == k,
                    keywords=take_keywords(keywords, len(data), train),
                    held_out=take(prepared, read) if read.any() else None,
                    swapped=index in swapped,
                )
                yield (task,)

    def _in_row_order(
        self, results: list[FittedPair], data: Labelled, folds: Folds
    ) -> Iterator[HeldOut]:
        """Pair by pair, gather the folds' held-out scores."""
        n_pairs = len(self.pairs)
        for number, (j, k) in enumerate(self.pairs):
            rows = folds.read_by(data.of_pair(j, k))
            scores = np.empty(rows.sum())
            for fold, result in enumerate(results[number::n_pairs]):
                scores[folds.held_out_by[rows] == fold] = result.scores
            yield HeldOut(rows, scores)

    def _cross_fit(
        self,
        fit_pair: Callable[[PairTask], FittedPair],
        data: Labelled,
        folds: Folds,
        n_jobs: int | None,
        convert: Callable[[Rows], Rows] = lambda X: X,
    ) -> tuple[list[Fold], Iterator[HeldOut]]:
        """Fit every pair in every fold. Return the folds, and each pair's held-out scores."""
        if self.preparation is None:
            fitted = [Fold(None, []) for _ in folds.training]
        else:
            calls = ((self.preparation, data[train], self.seed) for train in folds.training)
            fitted = [Fold(steps, []) for steps in run(_models.fit_preparation, calls, n_jobs)]
        results = run(fit_pair, self._tasks(data, folds, fitted, convert), n_jobs)
        n_pairs = len(self.pairs)
        for number, result in enumerate(results):
            fitted[number // n_pairs].models.append(result.model)
        return fitted, self._in_row_order(results, data, folds)


@dataclass(eq=False)
class Threshold(Route):
    """Cross-fit a score for each pair, and recalibrate it on the pair's held-out rows.

    Attributes
    ----------
    folds : list of Fold
    forms : array of shape (folds, pairs, columns + 1), or None
        The slopes and intercepts of linear models, which then stand for the folds' models.
    calibrations : list of Calibration
        One for each pair.
    """

    folds: list[Fold] = field(default_factory=list)
    forms: Floats | None = None
    calibrations: list[Calibration] = field(default_factory=list)

    def _held_out(self, data: Labelled, folds: Folds, n_jobs: int | None) -> Iterator[HeldOut]:
        """Fit the models, and return each pair's held-out scores."""
        self._orient(data)
        keywords = _models.after_preparation(self.preparation, data.keywords)
        if not _linear.applies(self.estimator, keywords):
            self.folds, held_out = self._cross_fit(_pairs.fit_scorer, data, folds, n_jobs)
            return held_out
        fitted, held_out = self._cross_fit(_linear.fit_form, data, folds, n_jobs, _linear.numbers)
        self.forms = np.array([fold.models for fold in fitted])
        self.folds = [Fold(fold.preparation, []) for fold in fitted]
        return held_out

    def _scores(self, X: Rows, n_jobs: int | None) -> Floats:
        """The models' scores, ``(folds, pairs, n)``."""
        if self.forms is None:
            return _read(_models.score, self.folds, X, n_jobs)
        scores = []
        for fold, forms in zip(self.folds, self.forms, strict=True):
            prepared = _linear.numbers(_models.prepare(fold.preparation, X))
            scores.append(_linear.scores(forms, prepared))
        return np.array(scores)

    def _are_probabilities(self, data: Labelled, pair: int) -> bool:
        return self.forms is None and not _models.has_margin(self.folds[0].models[0])

    def fit(self, data: Labelled, folds: Folds, n_jobs: int | None) -> list[HeldOut]:
        held_out = self._held_out(data, folds, n_jobs)
        swapped = set(self.swapped)
        self.calibrations = []
        log_ratios = []
        for index, (pair, (rows, scores)) in enumerate(zip(self.pairs, held_out, strict=True)):
            j, k = pair[::-1] if index in swapped else pair
            own = data.of_pair(j, k) & rows
            own_scores = scores[own[rows]]
            second = data.classes[own] == k
            probabilities = self._are_probabilities(data, index)
            calibration = Calibration.fit(own_scores, second, data.weights[own], probabilities)
            if index in swapped:
                calibration = calibration.inverted()
            self.calibrations.append(calibration)
            log_ratios.append(HeldOut(rows, calibration(scores)))
        return log_ratios

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        by_pair = zip(self.calibrations, self._scores(X, n_jobs).swapaxes(0, 1), strict=True)
        return np.stack([calibration(scores) for calibration, scores in by_pair], axis=1)

    def variances(self, X: Rows, n_jobs: int | None) -> Floats:
        """Each pair's `Calibration.variance`, ``(pairs, n)``."""
        by_pair = zip(self.calibrations, self._scores(X, n_jobs).mean(axis=0), strict=True)
        return np.array([calibration.variance(scores) for calibration, scores in by_pair])

    def interval(self, X: Rows, spread: Spread, bins: RatioBounds, n_jobs: int | None) -> Interval:
        """The spread is taken about the estimate itself, which counts a penalty's bias too.

        But rows that barely overlap show that a ratio is large and not how large, which no resample
        reveals. There the recalibration's own variance takes over, on the side away from even odds.
        """
        by_formula = spread.quantile * np.sqrt(self.variances(X, n_jobs))
        outward = np.maximum(spread.about_estimate, by_formula)
        inward = np.minimum(outward, spread.inward * spread.about_estimate)
        positive = spread.estimate > 0
        low = spread.estimate - np.where(positive, inward, outward)
        high = spread.estimate + np.where(positive, outward, inward)
        return Interval(low, high)


class Switches(Threshold):
    """A resample of `Refit`: its switch points are recalibrated on held-out rows, like scores."""

    def _held_out(self, data: Labelled, folds: Folds, n_jobs: int | None) -> Iterator[HeldOut]:
        fit_family = partial(_pairs.fit_family, grid=self.grid)
        self.folds, held_out = self._cross_fit(fit_family, data, folds, n_jobs)
        return held_out

    def _scores(self, X: Rows, n_jobs: int | None) -> Floats:
        return switch_points(_read(says_second, self.folds, X, n_jobs), self.grid)

    def _are_probabilities(self, data: Labelled, pair: int) -> bool:
        return False


@dataclass(eq=False)
class Refit(Route):
    """Fit each pair at each prevalence of the grid, and read nothing but labels.

    Attributes
    ----------
    whole : list of one Fold
        The families that were fitted on all the rows. They give the ratios.
    folds : list of Fold
        The cross-fitted families, which serve prevalence estimates. ``cv=None`` leaves them out.
    """

    whole: list[Fold] = field(default_factory=list)
    folds: list[Fold] = field(default_factory=list)

    def _fold_labels(self, folds: list[Fold], X: Rows, n_jobs: int | None) -> Mask:
        labels = _read(says_second, folds, X, n_jobs)
        labels[:, list(self.swapped)] ^= True
        return labels

    def _labels(self, X: Rows, n_jobs: int | None) -> Mask:
        """``(pairs, n, G)``: whether each model names its pair's second class."""
        return self._fold_labels(self.whole, X, n_jobs)[0]

    def fit(self, data: Labelled, folds: Folds, n_jobs: int | None) -> list[HeldOut]:
        self._orient(data)
        fit_family = partial(_pairs.fit_family, grid=self.grid)
        self.whole, held_out = self._cross_fit(fit_family, data, Folds.whole(len(data)), n_jobs)
        if folds.has_reference:
            self.folds, held_out = self._cross_fit(fit_family, data, folds, n_jobs)
        return list(held_out)

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        return switch_points(self._fold_labels(self.folds, X, n_jobs), self.grid)

    def log_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        return switch_points(self._labels(X, n_jobs), self.grid)

    def ratios(self, X: Rows, n_jobs: int | None) -> tuple[Floats, RatioBounds]:
        labels = self._labels(X, n_jobs)
        first, second = np.array(self.pairs, np.int16).T[:, :, None, None]
        classes = np.where(labels, second, first)
        bounds = RatioBounds.from_labels(classes, self.grid, check_switching=False)
        return switch_points(labels, self.grid), bounds

    def interval(self, X: Rows, spread: Spread, bins: RatioBounds, n_jobs: int | None) -> Interval:
        """The refits are recalibrated, and the switch points are not.

        So the interval moves to where held-out rows put the ratio, and stretches back to the bin.
        """
        low, high = super().interval(X, spread, bins, n_jobs)
        moved = Interval(low + spread.shift, high + spread.shift)
        return moved.joined(Interval(*bins.log_intervals()))

    def blank(self, seed: int) -> Route:
        return Switches(self.estimator, self.names, self.grid, seed)


class SavedScores(Threshold):
    """X is ``(n, pairs)``: a score for each pair that rises with its second class."""

    def _held_out(self, data: Labelled, folds: Folds, n_jobs: int | None) -> Iterator[HeldOut]:
        rows = folds.held_out
        return (HeldOut(rows, scores[rows]) for scores in self._scores(data.X, n_jobs)[0])

    def _scores(self, X: Rows, n_jobs: int | None) -> Floats:
        return _inputs.pair_columns(X, self.names).T[None]

    def _are_probabilities(self, data: Labelled, pair: int) -> bool:
        return _inputs.are_shares(np.asarray(data.X)[:, pair].astype(float))

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        bounded = [calibration.floors is not None for calibration in self.calibrations]
        _inputs.check_still_shares(_inputs.pair_columns(X, self.names)[:, bounded])
        return super().fold_ratios(X, n_jobs)


class SavedLabels(Refit):
    """X is ``(n, pairs, G)``: the class that each pair's model named at each prevalence."""

    def _labels(self, X: Rows, n_jobs: int | None) -> Mask:
        return _inputs.saved_labels(X, self.names, len(self.grid))

    def fit(self, data: Labelled, folds: Folds, n_jobs: int | None) -> list[HeldOut]:
        rows = folds.reference
        return [HeldOut(rows, ratios[rows]) for ratios in self.log_ratios(data.X, n_jobs)]

    def fold_ratios(self, X: Rows, n_jobs: int | None) -> Floats:
        return self.log_ratios(X, n_jobs)[None]

    def shared(self, X: Rows) -> Floats:
        return self.log_ratios(X, None).T

    def blank(self, seed: int) -> Route:
        return SavedScores("scores", self.names, self.grid, seed)
