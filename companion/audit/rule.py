"""A locked rule: what classifies a new file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from companion.audit import storage
from companion.audit.calls import decide
from companion.audit.crossfit import Fitted
from companion.audit.reading.dataset import Dataset
from companion.audit.summary import describe_file, sites, tally
from companion.audit.transforms import Transform
from companion.audit.verdict import disagreement


@dataclass
class LockedRule:
    """A fitted model, the columns that it reads, and the prevalence and cut-offs of its calls."""

    fitted: Fitted
    schema: dict[str, Any]
    prevalence: list[float]
    positive: int | None
    cutoffs: list[float]
    audit: dict[str, Any]  # what the audit found

    def classify(self, new: Dataset, follow: bool) -> tuple[dict[str, Any], pd.DataFrame]:
        """Estimate and call a new file. With `follow`, a sound estimate moves the calls."""
        chi = np.array(self.prevalence)
        calls = decide(self.fitted.assess(new.X, chi), chi, self.positive, self.cutoffs)
        parts, found = [slice(None), *(rows for _, rows in sites(new))], []
        for rows in parts:
            found.append(estimate := self.fitted.estimate(new, rows))
            own = estimate | tally(new, calls["call"].to_numpy(), rows)
            estimate["warnings"][:0] = disagreement(own, self.audit, len(parts))
        new.warnings += found[0].pop("warnings")
        source = "given" if self.audit["prevalence_given"] else "audited file"
        if follow and source != "given" and not (new.warnings or self.cutoffs):
            # Half a row for each class: one estimated at zero could otherwise never be called.
            counts = np.multiply(found[0]["prevalence_estimate"], len(new.X)) + 0.5
            source, chi = "estimate", counts / counts.sum()
            calls = decide(self.fitted.assess(new.X, chi), chi, self.positive, [])
        summary = describe_file(new, calls) | found[0]
        summary["by"] = [site | part for site, part in zip(summary["by"], found[1:], strict=True)]
        return summary | {"prevalence": chi.tolist(), "prevalence_source": source}, calls

    def to_bytes(self) -> bytes:
        """The content of the rule's file."""
        steps = [asdict(step) for step in self.fitted.transforms]
        fitted = {"classes": self.fitted.classes, "inputs": self.fitted.inputs, "transforms": steps}
        return storage.pack({**vars(self), "fitted": fitted}, self.fitted.model)


def load_rule(path: Path) -> LockedRule:
    """Open a rule, and refuse it unless it is whole and still gives the answers it gave."""
    stored = storage.read(path)
    facts = dict(stored.facts)
    fitted = facts.pop("fitted")
    transforms = [Transform(**step) for step in fitted["transforms"]]
    return LockedRule(
        Fitted(fitted["classes"], fitted["inputs"], transforms, stored.model), **facts
    )
