"""Try a student's function on cases with known answers, and say how it missed."""

import copy
import linecache
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import FunctionType

import numpy as np
from numpy.typing import ArrayLike

from companion._shared.arrays import Floats

#: A student's function.
Answer = Callable[..., object]
#: Wide enough for floating-point error, and far narrower than the gap to any of the mistakes.
ROUNDING = 1e-6
#: The random cases of a problem. A mistake that shows in one case of ten escapes once in 38,000.
DRAWS = 100
#: A miss of up to this many tolerances is put down to a coarse step, and not to the mathematics.
NEAR = 10
#: The digits shown of a result, and those that tell a near miss from the truth.
_FEW_DIGITS = 4
_MANY_DIGITS = 8
#: No case is special enough to explain one of these errors.
_SLIPS = (NameError, AttributeError, TypeError, ImportError)
_SLIP_HINT = "Python stopped there. Look for a slip in that line, or in a value that it uses."
CLOSE_HINT = "That is close. Do not round it, and if you take steps, take smaller or more of them."


class NotYet(Exception):
    """The answer is wrong. The message says where, and `hint` says what to think about.

    If the answer raised an error, `line` is the line of the student's code that did.
    """

    def __init__(self, finding: str, hint: str, line: str = "") -> None:
        super().__init__(finding)
        self.hint = hint
        self.line = line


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
    edge : bool
        Whether it has a zero or an open end, so that `hint` may explain an error or a near miss.
    """

    arguments: tuple[object, ...]
    right: ArrayLike
    hint: str
    mistakes: Mapping[str, ArrayLike] = field(default_factory=dict)
    edge: bool = False


def generator() -> np.random.Generator:
    """The source of a problem's random cases. It is seeded, so an answer always fares alike."""
    return np.random.default_rng(0)


def short(values: ArrayLike) -> Floats:
    """Numbers cut to three digits, so that a student can type the case that failed."""
    return np.vectorize(lambda value: float(f"{value:.3g}"))(values)


def log_uniform(rng: np.random.Generator, low: float, high: float, size: int) -> Floats:
    """Short random numbers, as often in each decade between `low` and `high` as in any other."""
    return short(np.exp(rng.uniform(np.log(low), np.log(high), size)))


def shares(rng: np.random.Generator, size: int) -> Floats:
    """Random prevalences of `size` classes, in whole percent and none of them 0."""
    cuts = np.sort(rng.choice(np.arange(1, 100), size - 1, replace=False))
    return np.diff([0, *cuts, 100]) / 100


def shown(value: object, digits: int = _FEW_DIGITS) -> str:
    """A value as a student would type it, with a long array cut short."""
    if isinstance(value, FunctionType):
        return value.__name__.lstrip("_")
    if isinstance(value, tuple):
        return f"({', '.join(shown(part, digits) for part in value)})"
    text = np.array2string(
        np.asarray(value),
        separator=", ",
        threshold=40,
        formatter={"float": lambda number: f"{number:.{digits}g}"},
    )
    return " ".join(text.split())


def call_text(answer: Answer, arguments: tuple[object, ...]) -> str:
    """A call as a student would type it."""
    return answer.__name__ + shown(arguments, _MANY_DIGITS)


def call(
    answer: Answer, arguments: tuple[object, ...], shape: tuple[int, ...], edge_hint: str = ""
) -> Floats:
    """What `answer` returns, which must be numbers of that `shape`.

    `edge_hint` goes with an error that the arguments could have caused, such as a division by 0.
    """
    try:
        returned = answer(*copy.deepcopy(arguments))
    except (NotImplementedError, NotYet):
        raise
    except Exception as error:
        finding = f"{call_text(answer, arguments)} raised {type(error).__name__}: {error}"
        hint = edge_hint if edge_hint and not isinstance(error, _SLIPS) else _SLIP_HINT
        raise NotYet(finding, hint, _students_line(answer, error)) from error

    def wrong_form(what: str, hint: str) -> NotYet:
        return NotYet(f"{call_text(answer, arguments)} returned {what}.", hint)

    if returned is None:
        raise wrong_form("nothing", "Every way through it must end in `return`.")
    wanted = f"{shape[0]} numbers" if shape else "one value"
    try:
        numbers = np.asarray(returned, dtype=float)
    except (TypeError, ValueError):
        raise wrong_form(repr(returned), f"Return {wanted}, and no text.") from None
    if numbers.shape != shape:
        raise wrong_form(shown(returned), f"Return {wanted}.")
    return numbers


def _students_line(answer: Answer, error: Exception) -> str:
    """The last line of the student's own code that ran, and not one of a library that it called."""
    namespace = getattr(answer, "__globals__", None)
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals is namespace:
            code = linecache.getline(frame.f_code.co_filename, number).strip()
            return f"Line {number}, in {frame.f_code.co_name}: {code}"
    return ""


def try_cases(answer: Answer, cases: Iterable[Case], tolerance: float = ROUNDING) -> None:
    """Raise `NotYet` at the first case that `answer` misses by more than `tolerance`."""
    for case in cases:
        numbers = call(answer, case.arguments, np.shape(case.right), case.hint if case.edge else "")
        if _within(tolerance, numbers, case.right):
            continue
        text = call_text(answer, case.arguments)
        hints = [
            hint for hint, wrong in case.mistakes.items() if _within(tolerance, numbers, wrong)
        ]
        if not hints and _is_near(numbers, case.right, tolerance):
            raise NotYet(
                f"{text} gave {shown(numbers, _MANY_DIGITS)}, but should give "
                f"{shown(np.asarray(case.right), _MANY_DIGITS)}, "
                f"to within {np.format_float_positional(tolerance)}.",
                case.hint if case.edge else CLOSE_HINT,
            )
        is_verdict = isinstance(case.right, bool) and numbers in (0, 1)
        given = bool(numbers) if is_verdict else numbers
        finding = f"{text} gave {shown(given)}, but should give {shown(np.asarray(case.right))}."
        raise NotYet(finding, hints[0] if hints else case.hint)


def _within(tolerance: float, first: ArrayLike, second: ArrayLike) -> bool:
    return np.allclose(first, second, rtol=0, atol=tolerance)


def _is_near(numbers: Floats, right: ArrayLike, tolerance: float) -> bool:
    """Whether a wrong value is just outside the tolerance, is rounded, or would print the same."""
    roundings = [np.round(np.asarray(right, dtype=float), places) for places in range(2, 6)]
    is_rounded = any(_within(ROUNDING, numbers, rounded) for rounded in roundings)
    looks_right = np.allclose(numbers, right, rtol=10.0 ** (1 - _FEW_DIGITS), atol=NEAR * tolerance)
    return is_rounded or looks_right
