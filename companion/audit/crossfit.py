"""Fit the model so that no row, and no group, is judged by a model that saw it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from tqdm import tqdm

from companion.audit.calls import call_rows
from companion.audit.dataset import Dataset
from companion.estimator import SwitchingClassifier

FOLDS = 5


def assign_folds(y: np.ndarray, groups: np.ndarray | None, seed: int) -> np.ndarray:
    """Deal whole groups to the folds, class by class from the rarest, in time linear in the rows.

    scikit-learn's StratifiedGroupKFold takes minutes on 100,000 groups.
    """
    rng = np.random.default_rng(seed)
    groups = np.arange(len(y)) if groups is None else pd.factorize(groups)[0]
    fold = np.full(groups.max() + 1, -1)
    for j in np.argsort(np.bincount(y), kind="stable"):
        sizes = np.bincount(groups[y == j], minlength=len(fold))
        dealt = fold >= 0
        free = rng.permutation(np.flatnonzero((sizes > 0) & ~dealt))
        free = free[np.argsort(-sizes[free], kind="stable")]
        held = np.bincount(fold[dealt], sizes[dealt], FOLDS)
        neediest = np.lexsort((np.bincount(fold[dealt], minlength=FOLDS), held))
        # There and back, so that the fold with the largest group gets the smallest next.
        fold[free] = np.resize(np.r_[neediest, neediest[::-1]], len(free))
    return fold[groups]


@dataclass
class Fitted:
    """A classifier, and the medians that fill its missing values, from the same rows."""

    classifier: SwitchingClassifier
    imputer: SimpleImputer
    inputs: list[str]

    def prepare(self, X: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(self.imputer.transform(X), columns=self.inputs, copy=False)


def fit(data: Dataset, train: np.ndarray | slice, template: dict[str, Any]) -> Fitted:
    """Fit on the rows `train` alone. `template` holds the classifier's arguments."""
    X = data.X[train]
    fitted = Fitted(
        SwitchingClassifier(**template),
        SimpleImputer(strategy=_median, keep_empty_features=True).fit(X),
        [name for feature in data.features for name in feature.inputs],
    )
    groups = None if data.groups is None else data.groups[train]
    fitted.classifier.fit(fitted.prepare(X), data.y[train], groups=groups)
    return fitted


def _median(values: np.ndarray) -> float:
    """Faster than the imputer's own, which sorts a masked array."""
    return float(np.median(values)) if len(values) else 0.0


def cross_fit(data: Dataset, template: dict[str, Any], prevalence: np.ndarray) -> pd.DataFrame:
    """Return `call_rows` for every row, each from the model that held its fold out."""
    folds, parts = assign_folds(data.y, data.groups, template["random_state"]), []
    for fold in tqdm(np.unique(folds), "Fitting", unit="fold", disable=None, leave=False, delay=2):
        test = folds == fold
        fitted = fit(data, ~test, template)
        X = fitted.prepare(data.X[test]).set_index(np.flatnonzero(test))
        parts.append(call_rows(fitted.classifier, X, data.classes, prevalence))
    return pd.concat(parts).sort_index().assign(fold=folds + 1)
