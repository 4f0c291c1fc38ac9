"""All that a user asks of ``companion audit`` or ``apply``, checked before any work is done.

The command's flags, the keywords of `audit_file` and `apply_rule`, and the command that a report
records are all made from the fields of `Request`.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from companion._shared.arrays import Floats
from companion.audit.reading.options import Options, option
from companion.audit.reading.words import listing
from companion.audit.shares import find_class, parse_prevalence, parse_share

if TYPE_CHECKING:
    from companion.audit.records import Targets

Command = Literal["audit", "apply"]
File = str | os.PathLike[str]

LARGEST_SEED = 2**32 - 1  # NumPy's limit


@dataclass(frozen=True, kw_only=True)
class Request(Options):
    """The options for reading, and those for the fit and the calls. Make one with `of`."""

    command: Command = "audit"
    positive: str | None = option("CLASS", "the class to detect: allows a cut-off")
    specificity: float | str | None = option("SHARE", "set the cut-off for this, such as 0.99")
    sensitivity: float | str | None = option("SHARE", "the same; both give a grey zone")
    prevalence: Sequence[str] = option(
        "CLASS=SHARE", "the population, such as ill=2% (default: the audit's)", (), for_apply=True
    )
    save: File | None = option("RULE", "store the fitted rule in this file, for companion apply")
    apply: File | None = option("NEW_FILE", "classify new samples and estimate their prevalence")
    model: Any = option(
        "NAME", "logistic (default), forest, boosting, svm, or your own as MODULE:NAME", "logistic"
    )
    seed: int = option("N", "decides the folds (default: 0)", 0)
    jobs: int = option("N", "cores to use, -1 for all (default: 1)", 1)

    @classmethod
    def of(cls, command: Command, **given: Any) -> Self:
        """Check a command's options. None is the default, and one value may stand for a list.

        Examples
        --------
        >>> from companion.audit.options import Request
        >>> Request.of("apply", below="ND", prevalence={"ill": 0.02}).prevalence
        ['ill=0.02']
        """
        known = options_of(command)
        chosen: dict[str, Any] = {}
        for name, value in given.items():
            if name not in known:
                raise ValueError(
                    f"companion {command} has no option {flag(name)}. "
                    f"It takes {listing(map(flag, known), len(known), quoted=False)}."
                )
            if value is None:
                continue
            if name == "prevalence":
                chosen[name] = _shares_as_typed(value)
            else:
                chosen[name] = _texts(value) if known[name].default == () else value
        return cls(command=command, **chosen)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.seed <= LARGEST_SEED:
            raise ValueError(f"--seed must be from 0 to {LARGEST_SEED}, not {self.seed}.")
        if self.jobs < 1 and self.jobs != -1:
            raise ValueError(f"--jobs must be a number of cores, or -1 for all, not {self.jobs}.")
        for name, target in self.targets.items():
            if target and self.positive is None:
                raise ValueError(f"--{name} needs --positive CLASS, the class to detect.")

    @property
    def targets(self) -> "Targets":
        """The specificity and the sensitivity as shares, which may be 1."""
        return {
            "specificity": _target(self.specificity, "--specificity"),
            "sensitivity": _target(self.sensitivity, "--sensitivity"),
        }

    def shares(self, classes: list[str], default: Floats) -> Floats:
        """The prevalence of each class. Those that it does not name follow the `default`."""
        if not self.prevalence:
            return default
        return parse_prevalence(";".join(self.prevalence), classes, default)

    def positive_class(self, classes: list[str]) -> int | None:
        """The index of the class to detect, if there is one."""
        return None if self.positive is None else find_class(self.positive, classes, "--positive")


def options_of(command: Command) -> dict[str, Field[Any]]:
    """The fields of `Request` that are options of a command. Each has its `Usage` as metadata."""
    declared = [field for field in fields(Request) if field.metadata]
    return {
        field.name: field
        for field in declared
        if command == "audit" or field.metadata["usage"].for_apply
    }


def flag(name: str) -> str:
    """Write a keyword as it is typed on the command line."""
    return "--" + name.replace("_", "-")


def _target(value: float | str | None, name: str) -> float | None:
    return None if value is None else parse_share(value, name, may_be_all=True)


def _texts(value: Any) -> list[str]:
    is_one = isinstance(value, str) or not np.iterable(value)
    return [str(value)] if is_one else [str(item) for item in value]


def _shares_as_typed(value: Any) -> list[str]:
    """Write a mapping, or a Series as value_counts gives it, as CLASS=SHARE."""
    is_series = hasattr(value, "items") and not isinstance(value, Mapping)
    is_bare_series = is_series and list(value.keys()) == list(range(len(value)))
    if hasattr(value, "items") and not is_bare_series:
        return [f"{name}={share}" for name, share in value.items()]
    return _texts(value)
