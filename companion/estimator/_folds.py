"""Cross-fitting folds that survive rare classes and keep each group together."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator, RandomState
from sklearn.model_selection import PredefinedSplit, check_cv

from companion._shared.arrays import Codes, Mask
from companion.estimator._rows import Labelled, fewest_first, first_rows

# Past this many rows of a class, more would cost time and add little to a prevalence estimate.
_REFERENCE_ROWS = 5_000
_NO_FOLD = -1


@dataclass(frozen=True)
class Folds:
    """Which rows each fold's models are fitted on, and which they are judged on.

    Attributes
    ----------
    training : mask of shape (folds, n)
        The rows that each fold's models are fitted on.
    held_out_by : array of shape (n,)
        The fold whose models are judged on a row, or -1 for none.
    reference : mask of shape (n,)
        The held-out rows that every pair reads, also those of other classes than its own. New rows
        are compared with them to estimate a prevalence.
    leaked : tuple of int
        The classes that some fold trains on although it holds them out, for want of other rows.
    """

    training: Mask
    held_out_by: Codes
    reference: Mask
    leaked: tuple[int, ...] = ()

    @classmethod
    def single(cls, training: Mask, held_out: Mask) -> Self:
        """One fold, with no reference rows."""
        return cls(training[None], np.where(held_out, 0, _NO_FOLD), np.zeros_like(training))

    @classmethod
    def whole(cls, n_rows: int) -> Self:
        """One fold that trains on every row, and holds none out."""
        return cls.single(training=np.ones(n_rows, bool), held_out=np.zeros(n_rows, bool))

    @property
    def has_reference(self) -> bool:
        """True for the main fit's cross-fitting; false for a resample, and for ``cv=None``."""
        return bool(self.reference.any())

    @property
    def held_out(self) -> Mask:
        """The rows that some fold is judged on."""
        return self.held_out_by != _NO_FOLD

    def read_by(self, own: Mask) -> Mask:
        """A pair reads its `own` held-out rows, and the reference rows of every class."""
        return (own | self.reference) & self.held_out


def deal_folds(classes: Codes, groups: Codes, n_folds: int, rng: Generator | RandomState) -> Codes:
    """The fold of each row. Whole groups are dealt out class by class, from the rarest class.

    The time is linear in the rows; scikit-learn's StratifiedGroupKFold takes minutes on 100,000
    groups.
    """
    fold_of_group = np.full(groups.max() + 1, _NO_FOLD)
    for k in fewest_first(np.bincount(classes), classes):
        sizes = np.bincount(groups[classes == k], minlength=len(fold_of_group))
        dealt = fold_of_group != _NO_FOLD
        shuffled = rng.permutation(np.flatnonzero((sizes > 0) & ~dealt))
        largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]

        rows_held = np.bincount(fold_of_group[dealt], sizes[dealt], n_folds)
        groups_held = np.bincount(fold_of_group[dealt], minlength=n_folds)
        neediest_first = np.lexsort((groups_held, rows_held))
        # There and back, so that the fold with the largest group gets the smallest next.
        turns = np.concatenate([neediest_first, neediest_first[::-1]])
        fold_of_group[largest_first] = np.resize(turns, len(largest_first))
    return fold_of_group[groups]


def drop_rows(cv: Any, kept: Mask) -> Any:
    """`cv` for the rows that are `kept`. Only splits that are fixed have to be renumbered."""
    if isinstance(cv, PredefinedSplit):
        cv = list(cv.split())
    if not isinstance(cv, Iterable) or hasattr(cv, "split"):
        return cv
    new_numbers = kept.cumsum() - 1
    return [[new_numbers[rows][kept[rows]] for rows in split] for split in cv]


def _dealt(n_folds: int, data: Labelled, rng: RandomState) -> tuple[Mask, Codes]:
    """`Folds.training` and `Folds.held_out_by`, from a number of folds."""
    if n_folds < 2:
        raise ValueError(f"cv must be at least 2 folds, not {n_folds}")
    held_out_by = deal_folds(data.classes, data.groups, n_folds, rng)
    in_use = np.arange(held_out_by.max() + 1)
    return held_out_by != in_use[:, None], held_out_by


def _split(cv: Any, data: Labelled, given_groups: Any) -> tuple[Mask, Codes]:
    """The same from one of scikit-learn's splitters, or a list of splits."""
    splitter = check_cv(cv, data.classes, classifier=True)
    splits = list(splitter.split(data.X, data.classes, given_groups))
    held_out = np.concatenate([test for _, test in splits]) if splits else np.empty(0)
    if not np.array_equal(np.sort(held_out), np.arange(len(data))):
        raise ValueError("cv must hold each row out exactly once, as KFold and GroupKFold do")

    training = np.zeros((len(splits), len(data)), bool)
    held_out_by = np.empty(len(data), np.intp)
    for fold, (train, test) in enumerate(splits):
        if np.isin(data.groups[test], data.groups[train]).any():
            raise ValueError("cv puts a group's rows on both sides of a split; try GroupKFold")
        for k in np.setdiff1d(data.classes[test], data.classes[train]):
            if len(np.unique(data.groups[data.classes == k])) > 1:
                raise ValueError(
                    "cv leaves a fold with no training rows of some class. Give a number of folds, "
                    "or a stratified splitter such as StratifiedGroupKFold"
                )
        training[fold, train] = True
        held_out_by[test] = fold
    return training, held_out_by


def make_folds(cv: Any, data: Labelled, given_groups: Any, rng: RandomState) -> Folds:
    """Split by a number of folds, or by a splitter, which sees the groups as they were given."""
    if cv is None:
        return Folds.whole(len(data))
    if isinstance(cv, int | np.integer):
        training, held_out_by = _dealt(int(cv), data, rng)
    else:
        training, held_out_by = _split(cv, data, given_groups)

    reference = np.zeros(len(data), bool)
    leaked = []
    for k in first_rows(data.classes).argsort().tolist():
        members = np.flatnonzero(data.classes == k)
        reference[rng.permutation(members)[:_REFERENCE_ROWS]] = True
        folds_without = ~training[:, members].any(axis=1)
        if folds_without.any():
            training[np.ix_(folds_without, members)] = True
            leaked.append(k)
    return Folds(training, held_out_by, reference, tuple(leaked))
