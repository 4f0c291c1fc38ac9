"""Read a system's answers as people have them, and settle on one for each question."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from companion._shared.arrays import Codes, Floats, Mask
from companion._shared.ties import TIE
from companion.grid import Sides, check_grid, count_classes

Labels = Mapping[tuple[Any, Any], ArrayLike] | ArrayLike
Key = tuple[Hashable, Hashable]

#: What stands for no answer, beside a mask, None and NaN, unless it is a class's name.
_BLANKS = (-1, "")


@dataclass(frozen=True)
class Answers:
    """The labels that were given for each ordered pair of names, ``(n, len(grid), repeats)``."""

    labels: dict[Key, np.ma.MaskedArray]
    grid: Floats
    names: list[Hashable]
    tie: Hashable

    def __len__(self) -> int:
        return len(next(iter(self.labels.values())))

    def prevalences(self) -> Floats:
        """All those of a pair's earlier class. In the other order, the grid is the later one's."""
        if all(self.names.index(a) < self.names.index(b) for a, b in self.labels):
            return self.grid
        mirrored = 1 - self.grid
        is_new = np.abs(mirrored[:, None] - self.grid).min(axis=1) > TIE
        return np.union1d(self.grid, mirrored[is_new])

    def _read(self, key: Key) -> Sides:
        """Which of the labels name the key's first class, its second, or a tie."""
        labels = self.labels[key]
        first, second = (_holds(labels, name) for name in key)
        tied = np.zeros_like(first) if self.tie is None else _holds(labels, self.tie)
        others = labels[~(first | second | tied)].compressed()
        for value in dict.fromkeys(others.tolist()):
            is_blank = value is None or value != value or value in _BLANKS
            if not is_blank or value in self.names:
                point = np.argwhere(_holds(labels, value))[0, 0]
                raise ValueError(
                    f"labels[{key[0]!r}, {key[1]!r}] must hold only those two classes, but point "
                    f"{point} has {value!r}. If that is no answer, mask it or put None in its "
                    f"place. If it declares a tie, pass tie={value!r}."
                )
        return Sides(first, second, tied)

    def _majority(self, key: Key, prevalences: Floats) -> Sides:
        """Count the votes of the repeats in both orders.

        An even split is no answer, and a tie stands only if no vote takes a side.
        """
        votes = np.zeros((3, len(self), len(prevalences)), dtype=int)
        if key in self.labels:
            votes[:, :, _nearest(self.grid, prevalences)] += np.sum(self._read(key), axis=-1)
        if key[::-1] in self.labels:
            second, first, tied = np.sum(self._read(key[::-1]), axis=-1)
            votes[:, :, _nearest(1 - self.grid, prevalences)] += [first, second, tied]
        first, second, tied = votes
        return Sides(first > second, second > first, (tied > 0) & (first + second == 0))

    def by_pair(self) -> Iterator[Sides]:
        """Each pair's answers at the `prevalences`, of shape ``(n, G)``."""
        prevalences = self.prevalences()
        for key in combinations(self.names, 2):
            one_order = key[::-1] not in self.labels
            if one_order and self.labels[key].shape[1:] == (len(prevalences), 1):
                yield Sides(*(side[:, :, 0] for side in self._read(key)))  # nothing to count
            else:
                yield self._majority(key, prevalences)


def _holds(labels: np.ma.MaskedArray, value: Hashable) -> Mask:
    found = labels.data == value
    return found & ~labels.mask if np.ma.is_masked(labels) else found


def _nearest(shares: Floats, prevalences: Floats) -> Codes:
    return np.abs(shares[:, None] - prevalences).argmin(axis=1)


def read(labels: Labels, grid: ArrayLike, names: Iterable[Any] | None, tie: Hashable) -> Answers:
    """Check the arguments of `RatioBounds.from_labels`."""
    grid = check_grid(grid)
    listed = None if names is None else [_plain(name) for name in names]
    if listed is not None and not 2 <= len(listed) == len(set(listed)):
        raise ValueError(f"names must list two or more different classes, not {listed}")
    keyed = labels if isinstance(labels, Mapping) else _key_by_pair(labels, len(grid), listed)
    for key in keyed:
        if not isinstance(key, tuple) or len(key) != 2 or key[0] == key[1]:
            raise ValueError(f"labels must be keyed by pairs of different classes, not {key!r}")
    arrays = {(_plain(a), _plain(b)): _as_array(value) for (a, b), value in keyed.items()}
    classes = listed or _classes_of(list(arrays))
    _check_pairs(list(arrays), classes)
    if tie is not None and tie in classes:
        raise ValueError(f"tie must not be the name of a class, as {tie!r} is")
    return Answers(_with_repeats(arrays, len(grid)), grid, classes, tie)


def _plain(name: Any) -> Hashable:
    return name.item() if isinstance(name, np.generic) else name


def _as_array(labels: Any) -> np.ma.MaskedArray:
    if hasattr(labels, "to_numpy"):  # pandas, whose own missing value compares with nothing
        return np.ma.array(labels.to_numpy(dtype=object, na_value=None))
    try:
        array = np.ma.asarray(labels)
    except ValueError:
        raise ValueError(
            "labels must be rectangular: put None where a question was not asked"
        ) from None
    if array.dtype.kind == "U" and not isinstance(labels, np.ndarray):
        return np.ma.array(labels, dtype=object)  # or NaN would turn into the word "nan"
    return array


def _key_by_pair(labels: Any, size: int, names: list[Hashable] | None) -> dict[Key, Any]:
    array = _as_array(labels)
    if array.ndim == 4 and array.shape[0] == array.shape[1]:
        array = array[np.triu_indices(len(array), 1)]
    if array.ndim != 3 and (array.ndim, size) != (2, 1):
        raise ValueError(
            "labels must be a dict keyed by pairs (j, k), or have shape (pairs, n, len(grid)) "
            f"or (K, K, n, len(grid)), not {array.shape}. Repeats need the dict."
        )
    n_classes = count_classes(len(array))
    if names is None and any(isinstance(label, str) for label in array[0].compressed()[:1]):
        raise ValueError("labels holds names, so list the classes in their order with names=")
    classes: Sequence[Hashable] = names or range(n_classes)
    if len(classes) != n_classes:
        raise ValueError(f"labels has the pairs of {n_classes} classes, but names is {names}")
    return dict(zip(combinations(classes, 2), array, strict=True))


def _classes_of(keys: list[Key]) -> list[Hashable]:
    """Whole numbers are places, counted from 0. Other names come in the order of their mention."""
    mentioned: list[Any] = list(dict.fromkeys(name for key in keys for name in key))
    if all(isinstance(name, int) for name in mentioned):
        return list(range(1 + max([1, *mentioned])))
    return mentioned


def _check_pairs(keys: list[Key], classes: list[Hashable]) -> None:
    counted = classes == list(range(len(classes)))
    advice = " If the classes do not count from 0, list them with names=." if counted else ""
    for key in keys:
        if not set(key) <= set(classes):
            raise ValueError(f"labels has the pair {key}, but the classes are {classes}.{advice}")
    for key in combinations(classes, 2):
        if key not in keys and key[::-1] not in keys:
            raise ValueError(
                f"labels is missing the pair {key}. If it was never asked, fill it with None."
                + advice
            )


def _with_repeats(arrays: dict[Key, np.ma.MaskedArray], size: int) -> dict[Key, np.ma.MaskedArray]:
    """Give every array the shape ``(n, size, repeats)``."""
    n_points = len(np.atleast_1d(next(iter(arrays.values()))))
    shaped = {}
    for key, given in arrays.items():
        array = given[:, None] if given.ndim == 1 and size == 1 else given
        if array.ndim > 3 or array.shape[:2] != (n_points, size):
            raise ValueError(
                f"labels[{key[0]!r}, {key[1]!r}] must have shape (n, len(grid)) = "
                f"({n_points}, {size}), or that and a last axis of repeats, not {given.shape}"
            )
        shaped[key] = array if array.ndim == 3 else array[:, :, None]
    return shaped
