"""Checks of what users pass to the estimator. What a cell of X may hold is up to their model."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import mannwhitneyu
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, assert_all_finite, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from companion._shared.arrays import Codes, Floats, Mask, as_floats, check_prevalence
from companion.estimator._models import Model
from companion.estimator._rows import Rows, as_rows
from companion.grid import pairs

_MOST_CLASSES = 200  # 19,900 pairs; a column with more values is seldom a label
_HEAVIEST_TYPICAL = 4  # rows, so that one very light row cannot switch a penalty off
_WEIGHT_DECIMALS = 10  # so that the weights' unit leaves no trace in their last bits
_LEAST_LOGIT = -1e100  # stands for the logarithm of 0
_PROBABILITY_DECIMALS = 6  # float32 may overshoot 0 and 1 beyond these
_STRAY = 0.1  # how far a new score may stray from [0, 1], if those of fit were never probabilities
_REVERSED_AUC = 0.3  # a useless score lies near 0.5, and is let through
_REVERSED_LEVEL = 1e-3  # the most that such scores are refused, over all pairs together
_KINDS = "'scores' takes a column for each pair; 'probabilities' and 'logits', one for each class"


def check_rows(X: Any) -> Rows:
    """X in a form whose rows can be picked. Only text may come as a flat list."""
    X = as_rows(X)
    flat_numbers = len(X.shape) == 1 and X.dtype.kind not in "OUS"
    if X.shape == () or flat_numbers:
        raise ValueError(
            f"X must have a row for each sample, but has shape {X.shape}. Reshape your data with "
            "X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one sample"
        )
    if X.shape[0] == 0:
        raise ValueError(f"X has 0 samples (shape={X.shape}), but at least 1 is required")
    return X


def as_counts(weights: Floats, classes: Codes) -> Floats:
    """How many rows each row counts for. Small multiples of the lightest weight are repeats.

    A class's total weight is its prevalence, and says nothing about its density. So a heavy class
    is measured by its own lightest row, and counts for a few times Kish's effective size at most.
    """
    counts = np.empty_like(weights)
    for k in range(classes.max() + 1):
        own = weights[classes == k]
        typical = np.average(own, weights=own / own.max())
        least_unit = typical / _HEAVIEST_TYPICAL
        is_heavy = least_unit > weights.min() * (1 + 10**-_WEIGHT_DECIMALS)
        unit = max(own.min(), least_unit) if is_heavy else weights.min()
        counts[classes == k] = own / unit
    return counts.round(_WEIGHT_DECIMALS)


def check_labels(y: ArrayLike, X: Rows, kept: Mask) -> tuple[np.ndarray, Codes]:
    """The sorted labels of the rows that are `kept`, and each such row's index among them."""
    labels = column_or_1d(y, warn=True)
    if len(labels) != X.shape[0]:
        swapped = X.shape[1:2] == labels.shape
        hint = ". The rows must come first: use X.swapaxes(0, 1)" if swapped else ""
        raise ValueError(f"X has {X.shape[0]} rows, but y has {len(labels)}{hint}")
    missing = np.flatnonzero(pd.isna(labels) & kept)
    if len(missing):
        raise ValueError(f"y is missing (None or NaN) at row {missing[0]}; every row needs a label")

    labels = labels[kept]
    assert_all_finite(labels, input_name="y")
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("y mixes text and numbers; convert it with y.astype(str)")
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; a ratio needs two")
    if len(classes) > _MOST_CLASSES:
        raise ValueError(f"y has {len(classes)} classes, over {_MOST_CLASSES}. Is it a label?")
    return classes, codes


def _is_positional(prevalence: object, n_classes: int) -> bool:
    """Whether this is a series with the default index, which holds no labels.

    pandas makes a RangeIndex of any evenly spaced labels, so only 0, 1, ... means positions.
    """
    if not (isinstance(prevalence, pd.Series) and isinstance(prevalence.index, pd.RangeIndex)):
        return False
    return prevalence.index.tolist() == list(range(n_classes))


def check_shares(prevalence: Any, names: list[Any]) -> Floats:
    """A prevalence in the order of the classes, from an array, a mapping or a labelled series."""
    if hasattr(prevalence, "keys") and not _is_positional(prevalence, len(names)):
        if set(prevalence.keys()) != set(names):
            raise ValueError(f"prevalence needs each of {names}, not {list(prevalence.keys())}")
        prevalence = [prevalence[name] for name in names]
    return check_prevalence(prevalence, len(names))


def are_shares(values: Floats) -> bool:
    """Whether all the values lie in [0, 1]."""
    return bool(values.min() >= 0 and values.max() <= 1)


def check_still_shares(scores: Floats) -> None:
    """Refuse new scores that lie well outside [0, 1], where all those of `fit` lay."""
    outside = scores[(scores < -_STRAY) | (scores > 1 + _STRAY)]
    if len(outside):
        raise ValueError(
            f"The scores at fit all lay between 0 and 1, but these include {outside[0]:.3g}. "
            "If they are percentages or logits, put them on the scale of fit"
        )


def headings(X: Rows) -> list[str]:
    """The names of a data frame's columns as text. Other rows have none."""
    return [str(column) for column in getattr(X, "columns", ())]


def _is_named(heading: str, label: object) -> bool:
    if isinstance(label, int | float):  # 1 and 1.0 are one label
        return heading in (str(label), f"{label:.15g}", str(float(label)))
    return heading == str(label)


def class_positions(columns: list[str], names: list[Any]) -> list[int] | None:
    """Which column belongs to each class, if the columns are named after the classes."""
    positions = [i for name in names for i, text in enumerate(columns) if _is_named(text, name)]
    is_one_each = len(columns) == len(names) and sorted(positions) == list(range(len(names)))
    return positions if is_one_each else None


def _check_columns(values: Floats, count: int, each: str) -> None:
    if values.shape[1:] != (count,):
        raise ValueError(f"X is {values.shape}, not a column for each {each}. {_KINDS}")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(f"The score in row {row}, column {column} is {values[row, column]}")


def pair_columns(X: Rows, names: list[Any]) -> Floats:
    """Saved scores, ``(n, pairs)``."""
    values = as_floats(X, "X")
    _check_columns(values, len(pairs(len(names))), "pair")
    return values


def class_columns(X: Rows, names: list[Any], logits: bool) -> Floats:
    """Logits or probabilities ``(n, K)``. Columns that are named after the classes go by name.

    For two classes, a single column is the second class's.
    """
    values = as_floats(X, "X")
    columns = headings(X)
    positions = class_positions(columns, names)
    if positions is not None:
        values = values[:, positions]
    if len(names) == 2 and values.shape[1:] == (1,):
        other = np.zeros_like(values) if logits else 1 - values
        values = np.hstack([other, values])
    if logits:
        values = values.clip(min=_LEAST_LOGIT)
    _check_columns(values, len(names), "class")
    if logits:
        return values
    if not are_shares(values.round(_PROBABILITY_DECIMALS)):
        raise ValueError(f"Probabilities must lie between 0 and 1. {_KINDS}")
    return values.clip(min=0)


def saved_labels(X: Rows, names: list[Any], grid_size: int) -> Mask:
    """``(pairs, n, G)``: where saved labels ``(n, pairs, G)`` name their pair's second class."""
    labels = np.asarray(X)
    pair_labels = np.array(names)[np.array(pairs(len(names)))]
    if labels.shape[1:] != (len(pair_labels), grid_size):
        raise ValueError(
            f"Saved labels must have shape (rows, pairs, len(grid)) = (rows, {len(pair_labels)}, "
            f"{grid_size}), not {labels.shape}. If the pairs come first, use swapaxes(0, 1)"
        )
    says_first = labels == pair_labels[:, :1]
    says_second = labels == pair_labels[:, 1:]
    foreign = np.argwhere(~says_first & ~says_second)
    if len(foreign):
        row, pair, step = foreign[0]
        first, second = pair_labels[pair].tolist()
        raise ValueError(
            f"The saved labels of pair {pair} must be {first!r} or {second!r}, as in y, but "
            f"include {labels.item(row, pair, step)!r}"
        )
    return says_second.swapaxes(0, 1)


def _is_reversed(on_first: Floats, on_second: Floats, level: float) -> bool:
    """Whether a score is much lower on the second class, by Mann and Whitney's one-sided test.

    A score that has nothing to do with the classes is called reversed at most `level` of the time.
    """
    if np.median(on_second) >= np.median(on_first):
        return False
    wins, p_value = mannwhitneyu(on_second, on_first, alternative="less", method="asymptotic")
    auc = wins / (len(on_first) * len(on_second))
    return bool(auc < _REVERSED_AUC and p_value < level)


def check_rising(scores: Floats, classes: Codes, names: list[Any]) -> None:
    """Refuse scores ``(pairs, n)`` if one plainly favours the wrong class of its pair."""
    level = _REVERSED_LEVEL / len(scores)
    for values, (j, k) in zip(scores, pairs(len(names)), strict=True):
        if _is_reversed(values[classes == j], values[classes == k], level):
            raise ValueError(
                f"The scores favour {names[j]!r} on the rows of {names[k]!r}, and the reverse. "
                f"Check their sign, and that the columns follow the order {names}. {_KINDS}"
            )


def inherit_tags(tags: Tags, model: Model) -> None:
    """Accept the input that the wrapped model accepts."""
    inner = get_tags(model).input_tags
    tags.input_tags.sparse = inner.sparse
    tags.input_tags.positive_only = inner.positive_only
    # A pipeline's own tag is always false. Its first step is the one that meets the missing cells.
    while isinstance(model, Pipeline) and hasattr(model[0], "__sklearn_tags__"):
        model = model[0]
    tags.input_tags.allow_nan = get_tags(model).input_tags.allow_nan
