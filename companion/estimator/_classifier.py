"""The estimator's public face: options, input checks, and the methods that users call."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import assert_all_finite, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from companion.bounds import RatioBounds
from companion.estimator import _models, _routes
from companion.estimator._coupling import couple, into_feasible_set
from companion.estimator._folds import make_folds
from companion.grid import Floats, check_grid, check_prevalence, log_odds_grid
from companion.prevalence import PrevalenceEstimate, estimate_prevalence
from companion.prevalence._groups import encode_groups

_SAVED = {"scores": _routes.SavedScores, "labels": _routes.SavedLabels}
_BLOCK_ENTRIES = 40_000_000


class SwitchingClassifier(ClassifierMixin, BaseEstimator):
    """Density ratios, probabilities and prevalence estimates from any classifier."""

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str = "auto",
        grid: ArrayLike | None = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.grid = grid
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _base(self) -> Any:
        if self.estimator is None:
            return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        return self.estimator

    def _choose_route(self) -> type[_routes.Route]:
        base = self._base()
        if self.method not in ("auto", "threshold", "refit"):
            raise ValueError(f"method must be 'auto', 'threshold' or 'refit', not {self.method!r}")
        if isinstance(base, str) and base in _SAVED:
            if base == "labels" and self.grid is None:
                raise ValueError("Saved labels need grid=, the prevalences that they were made at")
            return _SAVED[base]
        if isinstance(base, type) or not all(
            hasattr(base, name) for name in ("fit", "predict", "get_params")
        ):
            raise ValueError(
                f"estimator must be a classifier instance, None, 'scores' or 'labels', not {base!r}"
            )
        if self.method == "refit" or (self.method == "auto" and not _models.has_scores(base)):
            return _routes.Refit
        if not _models.has_scores(base):
            raise ValueError(
                "method='threshold' needs decision_function or predict_proba, which "
                f"{type(base).__name__} lacks; method='refit' needs only predict"
            )
        return _routes.Threshold

    def _check_rows(self, X: Any, reset: bool) -> Any:
        """Record or compare the columns. What the cells may hold is up to the wrapped model."""
        if sparse.issparse(X):
            X = X.tocsr()
        elif not hasattr(X, "columns"):
            X = np.asarray(X)
            if X.ndim == 0 or (X.ndim == 1 and X.dtype.kind not in "OUS"):
                raise ValueError(
                    f"X must have a row for each sample, but has shape {X.shape}. Reshape your "
                    "data with X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one sample"
                )
        if not X.shape[0]:
            raise ValueError(f"X has 0 samples (shape={X.shape}); at least 1 is required")
        return validate_data(self, X, skip_check_array=True, reset=reset)

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        route = self._choose_route()
        grid = log_odds_grid(15, 7.0) if self.grid is None else check_grid(self.grid)
        X = self._check_rows(X, reset=True)
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        check_consistent_length(X, y)
        classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; a ratio needs two")
        rng = check_random_state(self.random_state)
        group_codes = encode_groups(groups, len(y))
        folds = make_folds(self.cv, X, codes, group_codes, groups is not None, rng)
        fitted = route(self._base(), classes.tolist(), grid, rng.randint(2**31 - 1))
        held_out = fitted.fit(X, folds, self.n_jobs)
        self._route = fitted
        self._reference = _couple(held_out), codes[folds.reference], group_codes[folds.reference]
        self.classes_, self.prevalence_, self.grid_ = classes, counts / len(y), grid
        return self

    def _blocks(self, X: Any) -> Iterator[Any]:
        check_is_fitted(self, "classes_")
        X = self._check_rows(X, reset=False)
        size = max(_BLOCK_ENTRIES // (len(self.classes_) ** 2 * 8), 1)
        if X.shape[0] <= size:
            yield X
        else:
            yield from (_models.take(X, slice(i, i + size)) for i in range(0, X.shape[0], size))

    def ratio_bounds(self, X: Any) -> RatioBounds:
        return RatioBounds.concatenate(
            [self._route.ratios(block, self.n_jobs)[1] for block in self._blocks(X)]
        )

    def predict_proba(self, X: Any, prevalence: ArrayLike | None = None) -> Floats:
        check_is_fitted(self, "classes_")
        chi = self.prevalence_ if prevalence is None else prevalence
        with np.errstate(divide="ignore"):
            shift = np.log(check_prevalence(chi, len(self.classes_)))
        parts = []
        for block in self._blocks(X):
            log_ratios, bounds = self._route.ratios(block, self.n_jobs)
            parts.append(softmax(into_feasible_set(couple(log_ratios), bounds) + shift, axis=1))
        return np.vstack(parts)

    def predict(self, X: Any, prevalence: ArrayLike | None = None) -> Any:
        best = self.predict_proba(X, prevalence).argmax(axis=1)
        return self.classes_[best]

    def _fold_log_densities(self, X: Any) -> Floats:
        parts = [
            [couple(fold) for fold in self._route.fold_ratios(block, self.n_jobs)]
            for block in self._blocks(X)
        ]
        return np.concatenate(parts, axis=1)

    def estimate_prevalence(self, X: Any, groups: ArrayLike | None = None) -> PrevalenceEstimate:
        new = self._fold_log_densities(X)
        reference, classes, reference_groups = self._reference
        return estimate_prevalence(
            reference,
            classes,
            new,
            reference_groups=reference_groups,
            groups=groups,
            names=self.classes_.tolist(),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        return tags


def _couple(log_ratios: Floats) -> Floats:
    return np.vstack(
        [couple(log_ratios[:, i : i + 4096]) for i in range(0, log_ratios.shape[1], 4096)]
    )
