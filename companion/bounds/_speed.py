"""What makes the closure fast. None of it changes a result.

The points lie on the last axis and are taken in blocks, so that every operation is a long vector
loop over data in the processor's cache.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from companion._shared.arrays import Floats, Mask

_BLOCK_ENTRIES = 73_728
_SMALLEST_BLOCK = 64


def blocks(n_points: int, n_classes: int) -> Iterator[slice]:
    """Split the points into runs whose K x K matrices fit in cache."""
    size = max(_SMALLEST_BLOCK, _BLOCK_ENTRIES // n_classes**2 // 8 * 8)
    return (slice(start, start + size) for start in range(0, n_points, size))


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


def products_are_safe(edges: Floats) -> bool:
    """Whether every chain stays too small to overflow, or to make up for a part that underflowed.

    Products are faster than sums of logs, so they are used where they can be.
    """
    return bool(edges.max() < 1e150 ** (1 / len(edges)))


def spread(marked: Mask, linked: Mask) -> Mask:
    """The classes ``(K, b)`` from which the links ``(K, K, b)`` lead to a marked one."""
    links = np.packbits(linked, axis=-1)  # eight points to a byte
    reached = np.packbits(marked, axis=-1)
    before = b""
    while reached.tobytes() != before:
        before = reached.tobytes()
        reached = np.bitwise_or.reduce(links & reached, axis=1)
    return np.unpackbits(reached, axis=-1, count=marked.shape[-1]).view(bool)
