"""What an audit's calls are for."""

from dataclasses import dataclass
from typing import Self

from companion._shared.arrays import Floats
from companion.audit.options import Request
from companion.audit.reading.dataset import Dataset
from companion.audit.records import Targets
from companion.audit.study.rates import Sample


@dataclass(frozen=True)
class Goal:
    """A population, and perhaps a class to detect at given rates."""

    prevalence: Floats
    prevalence_given: bool
    positive: int | None
    targets: Targets

    @classmethod
    def of(cls, request: Request, data: Dataset) -> Self:
        """Match what the user asked for to the table's classes."""
        shares = Sample(data.y, data.groups, data.weights).shares
        if not shares.all():
            weightless = data.classes[shares.argmin()]
            raise ValueError(f"--weights are all zero for the class {weightless!r}.")
        prevalence = request.shares(data.classes, shares)
        positive = request.positive_class(data.classes)
        return cls(prevalence, bool(request.prevalence), positive, request.targets)

    @property
    def with_cutoff(self) -> int | None:
        """The positive class, if it is to have a cut-off."""
        return self.positive if any(self.targets.values()) else None
