"""Check a notebook's parameters before any work starts.

A rule is a callable that returns the cleaned value, or raises `ValueError` to say what it wants.
"""

import ast
import difflib
import math
import numbers
import os
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

Rule = Callable[[Any], Any]


def integer(low: int, high: int = 2**32 - 1) -> Rule:
    """A whole number from `low` to `high`."""

    def rule(value: Any) -> int:
        whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        if not (whole and low <= value <= high):
            raise ValueError(f"it must be a whole number from {low} to {high}")
        return int(value)

    return rule


def number(low: float, high: float = math.inf) -> Rule:
    """A finite number from `low` to `high`."""

    def rule(value: Any) -> float:
        real = isinstance(value, int | float) and not isinstance(value, bool)
        if not (real and math.isfinite(value) and low <= value <= high):
            raise ValueError(f"it must be a number from {low:g} to {high:g}")
        return float(value)

    return rule


def choice(*options: Any) -> Rule:
    """One of `options`."""

    def rule(value: Any) -> Any:
        if value not in options:
            raise ValueError(f"it must be one of {', '.join(map(repr, options))}")
        return value

    return rule


def scales(value: Any) -> tuple[float, ...]:
    """Two or more positive numbers, as a sequence or as text with commas between them.

    Examples
    --------
    >>> from companion.parameters import scales
    >>> scales("1, 1/2, 0.25")
    (1.0, 0.5, 0.25)
    """
    wanted = "it must be two or more positive numbers, as in 1,2,4 or 1,1/2,1/4"
    items = value.split(",") if isinstance(value, str) else value
    try:
        found = tuple(float(Fraction(str(item))) for item in items)
    except (TypeError, ValueError, ArithmeticError):
        raise ValueError(wanted) from None
    if len(found) < 2 or min(found) <= 0:
        raise ValueError(wanted)
    return found


def optional(rule: Rule) -> Rule:
    """None, an empty string, or whatever `rule` accepts."""
    return lambda value: None if value is None or value == "" else rule(value)


def optional_path(value: Any) -> Path | None:
    """A path, or None.

    A number is refused: papermill's ``-p`` reads the name 2024_01 as 202401, which is another path.
    """
    if value is None or value == "":
        return None
    if not isinstance(value, str | os.PathLike):
        raise ValueError("it must be a path; give papermill a name like a number with -r, not -p")
    return Path(value).expanduser()


def _injected_names(namespace: dict[str, Any]) -> list[str]:
    """The names that papermill assigned, read from the cell that it inserts before this one."""
    cells = [cell for cell in namespace.get("In", [])[-2:] if cell.startswith("# Parameters\n")]
    return [
        node.id
        for cell in cells
        for node in ast.walk(ast.parse(cell))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]


def check_parameters(namespace: dict[str, Any], /, **rules: Rule) -> None:
    """Clean each parameter in `namespace` by its rule, and refuse names that have no rule.

    papermill itself only warns of a mistyped name, and then runs with the default.

    Examples
    --------
    >>> from companion.parameters import check_parameters, integer
    >>> check_parameters({"seed": -1}, seed=integer(0, 9))
    Traceback (most recent call last):
    ValueError: Bad parameter seed=-1: it must be a whole number from 0 to 9
    """
    for name in _injected_names(namespace):
        if name not in rules:
            close = difflib.get_close_matches(name, rules, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise ValueError(
                f"Unknown parameter {name}.{hint} This notebook takes: {', '.join(rules)}"
            )
    for name, rule in rules.items():
        try:
            namespace[name] = rule(namespace[name])
        except ValueError as error:
            raise ValueError(f"Bad parameter {name}={namespace[name]!r}: {error}") from None
