"""The estimator's public face: input checks, and the methods that users call."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from companion._shared.arrays import Floats, Mask, blocks
from companion.bounds import RatioBounds
from companion.estimator import _balance, _inputs, _models, _options
from companion.estimator._coupling import couple, fit_sharpness, into_feasible_set
from companion.estimator._folds import Folds, make_folds
from companion.estimator._intervals import admit
from companion.estimator._models import Model
from companion.estimator._resampling import SamplingError, draw_seed
from companion.estimator._routes import HeldOut, Route
from companion.estimator._rows import Keywords, Labelled, Rows, take
from companion.estimator._trained import ClassScores
from companion.estimator._training_set import TrainingSet, training_set
from companion.grid import check_grid
from companion.prevalence import PrevalenceEstimate
from companion.prevalence._estimate import estimate_from, summarise
from companion.prevalence._summary import Summary

_BLOCK_ENTRIES = 5_000_000  # rows times classes squared, which bounds the memory of a prediction
_TRAINED_FOLDS = 5  # for the recalibration of a model that is already trained, whatever cv says
_RESAMPLES = 15  # so that, with five folds, the range takes at most four times as many fits
_CONFIDENCE = 0.95


class Assessment(NamedTuple):
    """What `SwitchingClassifier.assess` returns for n rows of K classes.

    Attributes
    ----------
    probabilities : array of shape (n, K)
        As from `predict_proba`.
    low, high : arrays of shape (n, K)
        A range for the true probabilities, at the confidence. It is NaN on an inconsistent row.
    bounds : RatioBounds
        As from `ratio_bounds`, with the same confidence.
    grid_bounds : RatioBounds
        As from `ratio_bounds` with no confidence: the bins of the grid.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from companion import SwitchingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> found = SwitchingClassifier(random_state=0).fit(X, y).assess(X[:4])
    >>> found.low.shape
    (4, 3)
    >>> len(found.bounds)
    4
    """

    probabilities: Floats
    low: Floats
    high: Floats
    bounds: RatioBounds
    grid_bounds: RatioBounds


@dataclass(frozen=True, eq=False)
class Fit:
    """All that a fitted `SwitchingClassifier` knows.

    Attributes
    ----------
    classes, prevalence, method
        Its ``classes_``, ``prevalence_`` and ``method_``.
    route : Route
        The models and their recalibration.
    sharpness : float
        The factor on the coupled log densities.
    error : SamplingError or None
        None with ``resamples=0``.
    reference : Summary or None
        How each class's held-out rows score, for `estimate_prevalence`. None with ``cv=None``.
    columns : list of str
        The names of the columns of X, if it had any.
    """

    classes: np.ndarray
    prevalence: Floats
    method: str
    route: Route
    sharpness: float
    error: SamplingError | None
    reference: Summary | None
    columns: list[str]


class _Reading(NamedTuple):
    """One block of rows: its posteriors, and its bounds with and without the sampling error."""

    probabilities: Floats
    bounds: RatioBounds
    grid_bounds: RatioBounds


def _learn_from_held_out(
    held_out: list[HeldOut], rows: Mask, data: Labelled, method: str
) -> tuple[Summary, float]:
    """The reference for prevalence estimates, and the sharpness, from the reference `rows`."""
    log_densities = couple(np.array([ratios[rows[read]] for read, ratios in held_out]))
    classes = data.classes[rows]
    weights = data.weights[rows]
    reference = summarise(log_densities, classes, data.groups[rows], weights)
    if method == "refit":
        return reference, _balance.softening(log_densities, classes, weights)
    is_coupled = log_densities.shape[1] > 2
    return reference, fit_sharpness(log_densities, classes, weights) if is_coupled else 1.0


def _warn_of_leaks(folds: Folds, names: list[Any]) -> None:
    if folds.leaked:
        warnings.warn(
            f"The classes {[names[k] for k in folds.leaked]} have all their rows in one fold "
            "(a single row, or a single group), so they are judged on rows that the model was "
            "trained on. Their probabilities may be far too sure: go by the range from assess, "
            "until you have more samples of them.",
            stacklevel=3,
        )


class SwitchingClassifier(ClassifierMixin, BaseEstimator):
    """Density ratios, probabilities and prevalence estimates from any classifier.

    Each pair of classes gets its own copies of the model, so nothing forces the ratios to agree.
    By default a pair's score is cross-fitted and recalibrated once, and nothing is retrained when
    the prevalence changes. ``method="refit"`` retrains at each prevalence, as the paper does.

    Parameters
    ----------
    estimator : classifier or str, optional
        A scikit-learn classifier or pipeline; by default, logistic regression on standardised
        columns. A model that was trained on other rows comes in a ``FrozenEstimator``. Or pass its
        outputs as X, and name them here: ``"probabilities"`` or ``"logits"`` of shape (n, K),
        ``"scores"`` of shape (n, pairs), or ``"labels"`` of shape (n, pairs, G).
    method : {"auto", "threshold", "refit"}, default "auto"
        ``"threshold"`` recalibrates each pair's score, and needs ``decision_function`` or
        ``predict_proba``. ``"refit"`` trains each pair at each prevalence of the grid, and reads
        only the labels. ``"auto"`` takes the first if the model has a score.
    grid : array of shape (G,), optional
        Rising prevalences of a pair's first class, strictly between 0 and 1. The default is even
        in log odds. A finer or wider grid finds more rows inconsistent.
    cv : int, splitter, list of splits or None, default 5
        The folds for cross-fitting, which must hold each row out once. None is for a refit only: it
        saves the folds, and gives up `estimate_prevalence`. A model that is already trained ignores
        it, and is recalibrated in five folds.
    n_jobs : int, optional
        The number of joblib workers for pairs, folds and resamples; -1 uses every core.
    random_state : int or RandomState, optional
        Seeds the folds, the resamples, and every part of the model that has no seed of its own.
    resamples : int, optional
        How many refits measure the sampling error; by default, 15. With 0 a fit is quicker and
        gives the same probabilities, but no range.

    Attributes
    ----------
    classes_ : array of shape (K,)
        The sorted labels. Every result follows their order.
    prevalence_ : array of shape (K,)
        Their weighted shares of the training set, and the default prevalence of a prediction.
    grid_ : array of shape (G,)
        The grid in use.
    method_ : {"threshold", "refit"}
        The method in use.
    n_features_in_ : int
        The number of columns of X, if it has columns.
    feature_names_in_ : array of shape (n_features,)
        Their names, if all are text.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from companion import SwitchingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SwitchingClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.predict(X[[1, 51, 111]], prevalence=[0.5, 0.25, 0.25])
    array([0, 1, 2])
    """

    # Saved models name these attributes. The defaults serve those that were saved without them.
    resamples: int | None = None
    _route: Route
    _reference: Summary | None
    _sharpness: float
    _error: SamplingError | None = None
    #: The names of the columns at `fit`, as text. scikit-learn's omit any that are numbers.
    _columns: list[str] | None = None

    def __init__(
        self,
        estimator: Model = None,
        *,
        method: str = "auto",
        grid: ArrayLike | None = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        resamples: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.grid = grid
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.resamples = resamples

    def _check_options(self, trained: bool, method: str, fit_params: Keywords) -> None:
        if trained and method == "refit" and self.grid is None:
            raise ValueError("Saved labels need grid=, the prevalences at which they were made")
        if self.cv is None and method == "threshold" and not trained:
            raise ValueError("cv=None needs method='refit': thresholds are set on held-out rows")
        resamples = self.resamples
        if resamples and not (isinstance(resamples, int | np.integer) and resamples > 1):
            raise ValueError(
                f"resamples must be None, 0 or a whole number from 2, not {resamples!r}"
            )
        if trained and fit_params:
            raise TypeError(f"No model is fitted, so nothing takes the keywords {list(fit_params)}")

    def _make_route(self, model: Model, method: str, given: TrainingSet, seed: int) -> Route:
        if self.grid is None:
            grid = _options.default_grid(given.prevalence)
        else:
            grid = check_grid(self.grid).copy()
        names = given.labels.tolist()
        kind = _options.choose_route(model, method, given.data, names)
        if not _options.is_trained(model):
            model = _balance.neutral(model, names, refit=method == "refit")
        preparation, model = _models.split_off_preparation(model)
        return kind(model, names, grid, seed, preparation)

    def _sampling_error(self, route: Route, data: Labelled, seed: int) -> SamplingError | None:
        if self.resamples == 0:
            return None
        if self.resamples is not None:
            return SamplingError.fit(route, data, self.resamples, seed, self.n_jobs)
        try:
            return SamplingError.fit(route, data, _RESAMPLES, seed, self.n_jobs)
        except ValueError as error:
            warnings.warn(
                "The model cannot be fitted to half of the rows, so its error is unknown, and "
                f"every range from assess is 0 to 1. The cause: {error}",
                stacklevel=3,
            )
            return SamplingError.unknown(len(route.pairs))

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit every pair of classes. A fit that fails leaves an earlier one in place.

        Parameters
        ----------
        X : array, data frame, sparse matrix or list of texts, with n rows
            Whatever the model takes, or its saved outputs.
        y : array of shape (n,)
            The labels, of 2 to 200 classes.
        groups : array of shape (n,), optional
            Rows with the same value, such as a donor's, stay in one fold and count as dependent.
        sample_weight : array of shape (n,), optional
            How much of the population a row stands for, in any unit. Zero removes it.
        **fit_params
            For the model's ``fit``. A value with an entry for each row follows its rows.

        Returns
        -------
        self

        Examples
        --------
        >>> import numpy as np
        >>> from sklearn.datasets import load_iris
        >>> from companion import SwitchingClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> weights = np.where(y == 0, 2, 1)
        >>> SwitchingClassifier().fit(X, y, sample_weight=weights).prevalence_.tolist()
        [0.5, 0.25, 0.25]
        """
        model = _options.default_model() if self.estimator is None else self.estimator
        method = _options.choose_method(model, self.method)
        trained = _options.is_trained(model)
        self._check_options(trained, method, fit_params)
        cv = _TRAINED_FOLDS if trained else self.cv
        given = training_set(X, y, groups, sample_weight, fit_params, cv)
        data, labels, prevalence, cv, groups = given

        rng = check_random_state(self.random_state)
        route = self._make_route(model, method, given, draw_seed(rng))
        folds = make_folds(cv, data, groups, rng)
        if not trained:
            _warn_of_leaks(folds, route.names)
        held_out = route.fit(data, folds, self.n_jobs)

        reference = None
        sharpness = 1.0
        if folds.has_reference:
            reference, sharpness = _learn_from_held_out(held_out, folds.reference, data, method)
        else:  # a refit with cv=None has only its training rows to go by
            training_ratios = route.log_ratios(data.X, self.n_jobs)
            _balance.check_switching(training_ratios, data.classes, route.grid)
        error = self._sampling_error(route, data, draw_seed(rng))

        # Nothing has been stored until here, where nothing can fail any more.
        validate_data(self, data.X, skip_check_array=True)
        columns = _inputs.headings(data.X)
        self._keep(Fit(labels, prevalence, method, route, sharpness, error, reference, columns))
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A model that was saved before release 0.4 holds each held-out row. Summarise them."""
        weights = state.pop("_reference_weights", None)
        if isinstance(state.get("_reference"), tuple):
            log_densities, classes, groups = state["_reference"]
            state["_reference"] = summarise(log_densities, classes, groups, weights)
        super().__setstate__(state)

    def _keep(self, fit: Fit) -> None:
        self.classes_ = fit.classes
        self.prevalence_ = fit.prevalence
        self.method_ = fit.method
        self.grid_ = fit.route.grid
        self._route = fit.route
        self._sharpness = fit.sharpness
        self._error = fit.error
        self._reference = fit.reference
        self._columns = fit.columns

    @property
    def fitted_(self) -> Fit:
        """The fit as one record, for storing it."""
        check_is_fitted(self)
        return Fit(
            classes=self.classes_,
            prevalence=self.prevalence_,
            method=self.method_,
            route=self._route,
            sharpness=self._sharpness,
            error=self._error,
            reference=self._reference,
            columns=self._columns or list(getattr(self, "feature_names_in_", ())),
        )

    @classmethod
    def from_fit(cls, fit: Fit) -> Self:
        """The classifier whose `fitted_` this is. It was fitted on a data frame, or on an array."""
        model = cls(method=fit.method, resamples=0 if fit.error is None else None)
        model._keep(fit)
        if fit.columns:
            validate_data(model, pd.DataFrame(columns=fit.columns), skip_check_array=True)
        return model

    def _match_columns(self, X: Rows) -> Rows:
        """X, once it is sure that each column will be read as the same one was at `fit`."""
        fitted = self.fitted_.columns
        given = _inputs.headings(X)
        route = self._route
        by_name = type(route) is ClassScores and isinstance(route.estimator, str)
        positions = _inputs.class_positions(fitted, route.names) if by_name else None
        if positions is None:
            if given != fitted and sorted(given) == sorted(fitted):
                raise ValueError(
                    f"X has the columns {given}, but the feature names at fit were in the order "
                    f"{fitted}. Put them in that order"
                )
            return X
        if _inputs.class_positions(given, route.names) is None and positions != sorted(positions):
            raise ValueError(
                f"The columns of X are not named after the classes, so they could be in the order "
                f"that they had at fit, {fitted}, or in that of classes_. Pass a data frame that "
                "names them"
            )
        return X

    def _blocks(self, X: Any) -> Iterator[Rows]:
        """Check new rows, and cut them into blocks of bounded size."""
        check_is_fitted(self)
        X = validate_data(self, _inputs.check_rows(X), skip_check_array=True, reset=False)
        X = self._match_columns(X)
        runs = blocks(X.shape[0], _BLOCK_ENTRIES // len(self.classes_) ** 2)
        return (take(X, rows) for rows in runs)

    def _shares(self, prevalence: Any) -> Floats:
        check_is_fitted(self)
        given = self.prevalence_ if prevalence is None else prevalence
        return _inputs.check_shares(given, self.classes_.tolist())

    def _check_confidence(self, confidence: Any) -> None:
        if confidence is None:
            return
        if not (np.isreal(confidence) and 0 < confidence < 1):
            raise ValueError(f"confidence must lie between 0 and 1, like 0.95, not {confidence!r}")
        if self._error is None:
            raise ValueError(
                "A range needs resamples, and this fit has none. Fit again with resamples=None"
            )

    def _read(self, block: Rows, chi: Floats, confidence: float | None) -> _Reading:
        """Score a block of rows, couple its ratios, and apply Bayes' rule at prevalence `chi`."""
        log_ratios, bins = self._route.ratios(block, self.n_jobs)
        log_densities = self._sharpness * couple(log_ratios)
        bins_refuted = self.method_ == "refit" and self._sharpness < 1  # by the held-out rows
        if not bins_refuted:
            log_densities = into_feasible_set(log_densities, bins)
        with np.errstate(divide="ignore"):
            probabilities = softmax(log_densities + np.log(chi), axis=1)
        if confidence is None or self._error is None:
            return _Reading(probabilities, bins, bins)
        wide = self._error.bounds(self._route, block, log_ratios, bins, confidence, self.n_jobs)
        return _Reading(probabilities, admit(wide, log_densities), bins)

    def ratio_bounds(self, X: Any, confidence: float | None = None) -> RatioBounds:
        """An interval for each pair's density ratio, at each row. Classes count from 0.

        Parameters
        ----------
        X : n rows, like those of `fit`
        confidence : float, optional
            Without it, an interval is the bin of the grid in which the pair's label switches. With
            a level such as 0.95, it spans the ratio's sampling error. An inconsistent row
            is then more than chance, and the others' bounds hold `predict_proba`.

        Returns
        -------
        RatioBounds of length n

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from companion import SwitchingClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SwitchingClassifier(random_state=0).fit(X[::2], y[::2])
        >>> model.ratio_bounds(X[[1, 51]]).lower.shape
        (2, 3, 3)
        """
        chi = self._shares(None)
        self._check_confidence(confidence)
        if confidence is None:
            parts = [self._route.ratios(block, self.n_jobs)[1] for block in self._blocks(X)]
        else:
            parts = [self._read(block, chi, confidence).bounds for block in self._blocks(X)]
        return RatioBounds.concatenate(parts)

    def assess(
        self, X: Any, prevalence: Any = None, confidence: float | None = _CONFIDENCE
    ) -> Assessment:
        """`predict_proba`, `ratio_bounds` and a range for each probability, from one scoring of X.

        Parameters
        ----------
        X : n rows, like those of `fit`
        prevalence : optional
            As for `predict_proba`.
        confidence : float or None, default 0.95
            How often the range is to hold all of a row's true probabilities, if the model is right.
            None gives the bins of the grid, which allow for no error at all.

        Returns
        -------
        Assessment

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from companion import SwitchingClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SwitchingClassifier(random_state=0).fit(X[::2], y[::2])
        >>> found = model.assess(X[[1]])
        >>> bool(0.5 < found.low[0, 0] <= found.probabilities[0, 0] <= found.high[0, 0])
        True
        """
        chi = self._shares(prevalence)
        if confidence == _CONFIDENCE and self._error is None and self.resamples is None:
            warnings.warn(
                "This model was saved without resamples, so its range is only the grid's bins, and "
                "often misses the true probability. Fit it again for a 95% range.",
                stacklevel=2,
            )
            confidence = None
        self._check_confidence(confidence)
        readings = [self._read(block, chi, confidence) for block in self._blocks(X)]
        probabilities = np.vstack([reading.probabilities for reading in readings])
        bounds = RatioBounds.concatenate([reading.bounds for reading in readings])
        grid_bounds = RatioBounds.concatenate([reading.grid_bounds for reading in readings])
        low, high = bounds.posterior_bounds(chi)
        # The grid may rule out a class that keeps a small probability.
        low = np.minimum(low, probabilities)
        high = np.maximum(high, probabilities)
        return Assessment(probabilities, low, high, bounds, grid_bounds)

    def predict_proba(self, X: Any, prevalence: Any = None) -> Floats:
        """The posteriors. On an inconsistent row they are a compromise between the pairs.

        Parameters
        ----------
        X : n rows, like those of `fit`
        prevalence : array of shape (K,), or mapping or series from label to share, optional
            The shares of the classes in the population behind X; by default, ``prevalence_``.

        Returns
        -------
        array of shape (n, K)

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from companion import SwitchingClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SwitchingClassifier(random_state=0).fit(X[::2], y[::2])
        >>> model.predict_proba(X[[111]], prevalence={0: 0.5, 1: 0, 2: 0.5}).round(1)
        array([[0., 0., 1.]])
        """
        chi = self._shares(prevalence)
        return np.vstack([self._read(block, chi, None).probabilities for block in self._blocks(X)])

    def predict(self, X: Any, prevalence: Any = None) -> np.ndarray:
        """The most probable label of each row.

        Parameters
        ----------
        X, prevalence
            As for `predict_proba`.

        Returns
        -------
        array of shape (n,)

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from companion import SwitchingClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> SwitchingClassifier(random_state=0).fit(X[::2], y[::2]).predict(X[[1, 111]])
        array([0, 2])
        """
        best = self.predict_proba(X, prevalence).argmax(axis=1)
        return self.classes_[best]

    def _fold_log_densities(self, X: Any) -> Floats:
        """``(folds, n, K)``. Unlike an average of folds, each is distributed like held-out rows."""
        parts = []
        for block in self._blocks(X):
            parts.append([couple(ratios) for ratios in self._route.fold_ratios(block, self.n_jobs)])
        return np.concatenate(parts, axis=1)

    def estimate_prevalence(
        self,
        X: Any,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        alternatives: Sequence[Any] = (),
    ) -> PrevalenceEstimate:
        """The shares of the classes in the population behind unlabelled rows.

        The method is that of `companion.prevalence.estimate_prevalence`.

        Parameters
        ----------
        X : m rows, like those of `fit`
        groups, sample_weight : arrays of shape (m,), optional
            As in `fit`.
        alternatives : sequence of tables like X, optional
            Other values that the same rows may really have, such as the ends of the range behind
            a reading "<5". The estimate then uses only what all of them agree on.

        Returns
        -------
        PrevalenceEstimate

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from companion import SwitchingClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SwitchingClassifier(random_state=0).fit(X[::2], y[::2])
        >>> model.estimate_prevalence(X[1:100:2]).estimate.round(1)
        array([0.5, 0.5, 0. ])
        """
        check_is_fitted(self)
        if self._reference is None:
            raise ValueError("estimate_prevalence needs held-out rows; fit again without cv=None")
        new = self._fold_log_densities(X)
        others = [self._fold_log_densities(other) for other in alternatives]
        names = self.classes_.tolist()
        return estimate_from(self._reference, new, groups, sample_weight, names, others)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, BaseEstimator):
            _inputs.inherit_tags(tags, self.estimator)
        return tags
