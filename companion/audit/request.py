"""Check what a user asks of an audit, before any work is done."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from companion._shared.arrays import Floats
from companion.audit.prevalence import Prevalence, find_class, parse_prevalence, parse_share
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.options import Options
from companion.audit.records import Targets
from companion.audit.study.measures import Goal
from companion.audit.study.rates import Sample

LARGEST_SEED = 2**32 - 1  # NumPy's limit


@dataclass(frozen=True)
class Request:
    """The options of `audit_file` that concern the calls and the fit, as the user gave them."""

    prevalence: Prevalence | None
    positive: str | None
    specificity: float | str | None
    sensitivity: float | str | None
    seed: int
    jobs: int

    def __post_init__(self) -> None:
        if not 0 <= self.seed <= LARGEST_SEED:
            raise ValueError(f"--seed must be from 0 to {LARGEST_SEED}, not {self.seed}.")
        if self.jobs < 1 and self.jobs != -1:
            raise ValueError(f"--jobs must be a number of cores, or -1 for all, not {self.jobs}.")
        for name, target in self.targets.items():
            if target and self.positive is None:
                raise ValueError(f"--{name} needs --positive CLASS, the class to detect.")

    @property
    def targets(self) -> Targets:
        """The specificity and the sensitivity as shares."""
        return {
            "specificity": _share_if_given(self.specificity, "--specificity"),
            "sensitivity": _share_if_given(self.sensitivity, "--sensitivity"),
        }

    def goal(self, data: Dataset) -> Goal:
        """Match the prevalence and the positive class to the table's classes."""
        prevalence = Sample(data.y, data.groups, data.weights).shares
        if not prevalence.all():
            weightless = data.classes[prevalence.argmin()]
            raise ValueError(f"--weights are all zero for the class {weightless!r}.")
        if self.prevalence is not None:
            prevalence = parse_prevalence(self.prevalence, data.classes, prevalence)
        positive = None
        if self.positive is not None:
            positive = find_class(self.positive, data.classes, "--positive")
        return Goal(prevalence, positive, self.targets)

    def prevalence_as_typed(self, prevalence: Floats) -> str | None:
        """The value of --prevalence that would give this one, if the user gave any."""
        if self.prevalence is None or isinstance(self.prevalence, str):
            return self.prevalence
        return ";".join(map(str, prevalence))


def _share_if_given(value: float | str | None, flag: str) -> float | None:
    return None if value is None else parse_share(value, flag)


def reading_options(**given: Any) -> Options:
    """Make the reader's options. None is the default, and one value may stand for a list."""
    takes_several = {field.name for field in fields(Options) if field.default == ()}
    chosen: dict[str, Any] = {}
    for name, value in given.items():
        if value is not None:
            chosen[name] = _texts(value) if name in takes_several else value
    return Options(**chosen)


def _texts(value: Any) -> list[str]:
    is_one = isinstance(value, str) or not np.iterable(value)
    return [str(value)] if is_one else [str(item) for item in value]
