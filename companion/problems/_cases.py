"""Try a student's function on cases with known answers."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import FunctionType

import numpy as np
from numpy.typing import ArrayLike

from companion._shared.arrays import Floats

#: A student's function.
Answer = Callable[..., object]
#: Wide enough for rounding, and far narrower than the gap to any of the mistakes.
ROUNDING = 1e-6


class NotYet(Exception):
    """The answer is wrong. The message says where, and `hint` says what to think about."""

    def __init__(self, finding: str, hint: str) -> None:
        super().__init__(finding)
        self.hint = hint


@dataclass(frozen=True)
class Case:
    """One call of a student's function.

    Attributes
    ----------
    arguments : tuple
        What it is called with.
    right : array-like
        What it must return.
    hint : str
        The hint for a wrong value that is none of the `mistakes`.
    mistakes : dict
        For each more particular hint, the wrong value that calls for it.
    """

    arguments: tuple[object, ...]
    right: ArrayLike
    hint: str
    mistakes: Mapping[str, ArrayLike] = field(default_factory=dict)


def shown(value: object) -> str:
    """A value as a student would type it, with four digits, and a long array cut short."""
    if isinstance(value, FunctionType):
        return value.__name__.lstrip("_")
    if isinstance(value, tuple):
        return f"({', '.join(map(shown, value))})"
    text = np.array2string(
        np.asarray(value), separator=", ", threshold=40, formatter={"float": "{:.4g}".format}
    )
    return " ".join(text.split())


def call_text(answer: Answer, arguments: tuple[object, ...]) -> str:
    """A call as a student would type it."""
    return answer.__name__ + shown(arguments)


def call(
    answer: Answer, arguments: tuple[object, ...], shape: tuple[int, ...], hint: str
) -> Floats:
    """What `answer` returns, which must be numbers of that `shape`. `hint` goes with an error."""
    text = call_text(answer, arguments)
    try:
        returned = answer(*copy.deepcopy(arguments))
    except (NotImplementedError, NotYet):
        raise
    except Exception as error:
        raise NotYet(f"{text} raised {type(error).__name__}: {error}", hint) from error
    if returned is None:
        raise NotYet(f"{text} returned nothing.", "Every way through it must end in `return`.")
    wanted = f"{shape[0]} numbers" if shape else "one value"
    try:
        numbers = np.asarray(returned, dtype=float)
    except (TypeError, ValueError):
        raise NotYet(f"{text} returned {returned!r}.", f"Return {wanted}, and no text.") from None
    if numbers.shape != shape:
        raise NotYet(f"{text} returned {shown(returned)}.", f"Return {wanted}.")
    return numbers


def try_cases(answer: Answer, cases: Iterable[Case], tolerance: float = ROUNDING) -> None:
    """Raise `NotYet` at the first case that `answer` misses by more than `tolerance`."""

    def close(first: ArrayLike, second: ArrayLike) -> bool:
        return np.allclose(first, second, rtol=0, atol=tolerance)

    for case in cases:
        numbers = call(answer, case.arguments, np.shape(case.right), case.hint)
        if close(numbers, case.right):
            continue
        hints = [hint for hint, wrong in case.mistakes.items() if close(numbers, wrong)]
        given = bool(numbers) if isinstance(case.right, bool) else numbers
        finding = (
            f"{call_text(answer, case.arguments)} gave {shown(given)}, "
            f"but should give {shown(np.asarray(case.right))}."
        )
        raise NotYet(finding, hints[0] if hints else case.hint)
