"""What makes the closure fast. None of it changes a result.

The points lie on the last axis and are taken in blocks, so that every operation is a long vector
loop over data in the processor's cache.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from companion._shared import arrays
from companion._shared.arrays import Floats, Mask

_BLOCK_ENTRIES = 73_728
_SMALLEST_BLOCK = 64
#: The exponential of this, and its reciprocal, are still ordinary floats.
LARGEST_LOG = 700
# Below this a chain can neither overflow, nor make up for a part of it that underflowed.
_LARGEST_PRODUCT = 1e150


def blocks(n_points: int, n_classes: int) -> Iterator[slice]:
    """Split the points into runs whose K x K matrices fit in cache."""
    size = max(_SMALLEST_BLOCK, _BLOCK_ENTRIES // n_classes**2 // 8 * 8)
    return arrays.blocks(n_points, size)


@contextmanager
def unbuffered() -> Iterator[None]:
    """Allow 0 and infinity, and stop NumPy from copying broadcast operands into buffers."""
    with np.errstate(all="ignore"):
        np.setbufsize(16)  # errstate restores it
        yield


def aligned(shape: tuple[int, ...]) -> Floats:
    """An empty array that starts on a cache line, so that vector loads do not straddle two."""
    size = math.prod(shape)
    room = np.empty(size + 8)
    start = -room.ctypes.data % 64 // 8  # 64 bytes to a line, and 8 to a float
    return room[start : start + size].reshape(shape)


class Paths:
    """The best products so far, ``(K, K, b)``, which start as the `edges` and overwrite them.

    They are kept as they are where that is safe, since it is faster, and otherwise as logarithms.
    Use them within `unbuffered`.
    """

    def __init__(self, edges: Floats) -> None:
        self._in_logs = edges.max() >= _LARGEST_PRODUCT ** (1 / len(edges))
        self.has_infinite_edge = edges.max(axis=1) == np.inf if self._in_logs else False
        self._best = np.log(edges, out=edges) if self._in_logs else edges
        self._through = aligned(edges.shape)

    def pass_through(self, m: int, among: slice = slice(None)) -> None:
        """For j and k `among` these classes, take the chain j, m, k wherever it is better."""
        chain = np.add if self._in_logs else np.multiply
        best = self._best[among, among]
        through = self._through[among, among]
        chain(self._best[among, m, None], self._best[None, m, among], out=through)
        # An infinite bound chained to no bound gives NaN, which fmax reads as "no path".
        np.fmax(best, through, out=best)

    def _as_products(self, values: Floats) -> Floats:
        if not self._in_logs:
            return values
        return np.exp(np.clip(values, -LARGEST_LOG, LARGEST_LOG)) * (values > -np.inf)

    def products(self) -> Floats:
        """All the products, ``(K, K, b)``."""
        return self._as_products(self._best)

    def round_trips(self) -> Floats:
        """The products from each class back to itself, ``(K, b)``."""
        return self._as_products(np.diagonal(self._best).T)


def leads_to(marked: Mask, linked: Mask) -> Mask:
    """The classes ``(K, b)`` from which the links ``(K, K, b)`` lead to a marked one."""
    links = np.packbits(linked, axis=-1)  # eight points to a byte
    reached = np.packbits(marked, axis=-1)
    before = b""
    while reached.tobytes() != before:
        before = reached.tobytes()
        reached = np.bitwise_or.reduce(links & reached, axis=1)
    return np.unpackbits(reached, axis=-1, count=marked.shape[-1]).view(bool)
