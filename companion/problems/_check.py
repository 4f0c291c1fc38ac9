"""Find a problem by its function's name, and say how the answer fared."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from companion.problems import _lecture_1, _lecture_2, _lecture_3
from companion.problems._cases import Answer, NotYet

#: Each problem's test, by the name of the function that it asks for.
PROBLEMS: dict[str, Callable[[Answer], None]] = {
    "bayes_label": _lecture_1.bayes_label,
    "ratio_interval": _lecture_1.ratio_interval,
    "measure_ratio": _lecture_1.measure_ratio,
    "posterior": _lecture_1.posterior,
    "is_consistent": _lecture_2.is_consistent,
    "posterior_range": _lecture_2.posterior_range,
    "densities_fit": _lecture_2.densities_fit,
    "winning_stakes": _lecture_2.winning_stakes,
    "sample_weights": _lecture_3.sample_weights,
    "ratio_from_output": _lecture_3.ratio_from_output,
    "inverse_link": _lecture_3.inverse_link,
    "estimate_prevalence": _lecture_3.estimate_prevalence,
}
#: The columns of a notebook's page.
_WIDTH = 79


@dataclass(frozen=True)
class Result:
    """How an answer fared.

    Attributes
    ----------
    right : bool
        Whether it passed every case.
    finding : str
        A sentence that says so, or that names the first case that it failed.
    hint : str
        What to think about. It is empty if the answer is right.
    line : str
        If the answer raised an error, the number and the text of the line that did.
    """

    right: bool
    finding: str
    hint: str = ""
    line: str = ""


def judge(answer: Answer) -> Result:
    """Try an answer to one of the problems.

    Parameters
    ----------
    answer : function
        It must have the name that its problem gives it.

    Examples
    --------
    >>> from companion.problems import judge
    >>> def bayes_label(p1, p2, alpha):
    ...     return 1 if p1 > p2 else 2
    ...
    >>> result = judge(bayes_label)
    >>> result.right, result.finding
    (False, 'Not yet: bayes_label(0.2, 0.6, 0.9) gave 2, but should give 1.')
    """
    name = getattr(answer, "__name__", None)
    if name not in PROBLEMS:
        raise ValueError(
            "pass the function itself, under the name that its problem gives it: "
            + ", ".join(PROBLEMS)
        )
    try:
        PROBLEMS[name](answer)
    except NotImplementedError:
        hint = "Put your code in place of `raise NotImplementedError`, and run the cell again."
        return Result(False, f"Not yet: {name} is still blank.", hint)
    except NotYet as fault:
        return Result(False, f"Not yet: {fault}", fault.hint, fault.line)
    return Result(True, f"Right: {name} passes every case.")


def check(answer: Answer) -> None:
    """Print whether an answer is right, and a hint if it is not.

    Parameters
    ----------
    answer : function
        It must have the name that its problem gives it.

    Examples
    --------
    >>> from companion.problems import check
    >>> def bayes_label(p1, p2, alpha):
    ...     return 1 if alpha * p1 > (1 - alpha) * p2 else 2
    ...
    >>> check(bayes_label)
    Right: bayes_label passes every case.
    """
    result = judge(answer)
    print(textwrap.fill(result.finding, _WIDTH))
    if result.line:
        print(result.line)
    if result.hint:
        print(textwrap.fill(f"Hint: {result.hint}", _WIDTH))
