"""Choose among values that may be equal but for rounding, in the same way on every processor."""

from companion._shared.arrays import Codes, Floats

#: Logarithms or shares this close are tied: far above rounding, and below the closure's tolerance.
TIE = 1e-10


def first_largest(values: Floats, axis: int = 0) -> Codes:
    """Like ``argmax``, but the first of the values that tie for the largest."""
    return (values >= values.max(axis=axis, keepdims=True) - TIE).argmax(axis=axis)


def largest_first(values: Floats) -> list[int]:
    """The indices of `values` from the largest to the smallest. Tied values keep their order."""
    left = list(range(len(values)))
    return [left.pop(first_largest(values[left])) for _ in values]
