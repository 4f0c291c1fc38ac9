"""Turn a reader's rows and classes into arrays, or say why they cannot be."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

#: Rows of any shape: 32-bit floats, or whole numbers for a network that looks them up.
Rows = NDArray[Any]


def as_rows(X: ArrayLike, keep_integers: bool) -> Rows:
    """`X` as 32-bit floats, unless it holds whole numbers and those are to be kept."""
    if isinstance(X, Dataset | DataLoader):
        raise TypeError(
            f"X must be one array or tensor of all the rows, not a {type(X).__name__}. For a "
            "dataset of (row, class) pairs: X, y = torch.utils.data.default_collate(list(dataset))"
        )
    try:
        rows = np.asarray(X.detach().cpu() if isinstance(X, Tensor) else X)
        is_integer = rows.dtype.kind in "iu"
        dtype = np.int64 if keep_integers and is_integer else np.float32
        # A frame with columns of several types gives objects, which may all be numbers.
        casting: Literal["unsafe", "same_kind"] = "unsafe" if rows.dtype == object else "same_kind"
        rows = rows.astype(dtype, order="C", casting=casting, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must be a rectangular array of real numbers: {error}") from None
    if not rows.ndim or not rows.size:
        raise ValueError(f"X must hold at least one row, but has shape {rows.shape}")
    bad = rows_not_finite(rows)
    if len(bad):
        raise ValueError(f"X has NaN or infinity in {len(bad)} of its rows, first in row {bad[0]}")
    return rows


def rows_not_finite(rows: Rows) -> NDArray[np.intp]:
    """The indices of the rows that hold NaN or infinity."""
    finite = np.isfinite(rows).reshape(len(rows), -1).all(axis=1)
    return np.flatnonzero(~finite)


def encode(y: ArrayLike, n_rows: int, fewest: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The sorted classes and the index of each row's class, if each class has the `fewest` rows."""
    if isinstance(y, Tensor):
        y = y.detach().cpu()
    labels = np.asarray(y)
    if labels.shape != (n_rows,):
        raise ValueError(f"y must have one label for each of X's {n_rows} rows, not {labels.shape}")
    # As objects, since among strings NumPy has turned a NaN into the text "nan".
    missing = np.flatnonzero(pd.isna(np.asarray(y, dtype=object)))
    if len(missing):
        raise ValueError(f"y has {len(missing)} missing (NaN) labels, first in row {missing[0]}")

    codes, classes = pd.factorize(labels, sort=True)
    counts = np.bincount(codes)
    needed = f"y needs two or more classes of {fewest} rows or more"
    if len(classes) < 2:
        raise ValueError(f"{needed}, but has one")
    if counts.min() < fewest:
        raise ValueError(f"{needed}, but has {counts.min()} of {classes[counts.argmin()]}")
    return np.asarray(classes), codes.astype(np.int64)


def _column_names(X: object) -> list[str] | None:
    columns = getattr(X, "columns", None)
    return None if columns is None else [str(name) for name in columns]


def _only_numbered(names: list[str]) -> bool:
    """Whether these are the 0, 1, 2, ... that a frame gets when its columns have no names."""
    return names == [str(number) for number in range(len(names))]


@dataclass(frozen=True)
class Layout:
    """What the training rows looked like, so that new rows can be held to it.

    Attributes
    ----------
    columns : list of str, or None
        The names of the columns, if the rows came as a data frame.
    examples : array of shape (3, ...)
        The least, the mean and the greatest value at each place in a row. They have the shape and
        type of real rows, so a network can be tried on them, but no training row need be kept.
    """

    columns: list[str] | None
    examples: Rows

    @classmethod
    def of(cls, X: ArrayLike, rows: Rows) -> Self:
        """Describe the training data `X`, which `as_rows` turned into `rows`."""
        examples = [rows.min(axis=0), rows.mean(axis=0, dtype=float), rows.max(axis=0)]
        return cls(_column_names(X), np.array(examples).astype(rows.dtype))

    def conform(self, X: ArrayLike) -> Rows:
        """New rows in the form of the training rows."""
        rows = as_rows(self._in_training_order(X), keep_integers=self.examples.dtype.kind == "i")
        wanted = self.examples.shape[1:]
        if rows.shape[1:] != wanted:
            raise ValueError(f"X has rows of shape {rows.shape[1:]}, not {wanted}")
        return rows

    def _in_training_order(self, X: Any) -> Any:
        """Pick a frame's columns by name. If training had no names to go by, keep the order."""
        given = _column_names(X)
        if self.columns is None or given == self.columns:
            return X
        missing = [name for name in self.columns if name not in (given or [])]
        if missing and _only_numbered(self.columns):
            return X
        if given is None or (missing and _only_numbered(given)):
            raise ValueError(
                f"the family was trained on the columns {self.columns}, but those of X have no "
                "names, so their order cannot be checked; pass pandas.DataFrame(X, columns=[...])"
            )
        if missing:
            raise ValueError(f"X lacks the columns {missing}, on which the family was trained")
        ambiguous = [
            name for name in self.columns if given.count(name) > 1 or self.columns.count(name) > 1
        ]
        if ambiguous:
            raise ValueError(
                f"several columns are called {ambiguous[0]!r}, so they cannot be matched by name; "
                f"give X exactly the columns {self.columns}"
            )
        by_name = dict(zip(given, X.columns, strict=True))
        return X[[by_name[name] for name in self.columns]]
