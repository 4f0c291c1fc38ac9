"""A locked rule: all that a call depends on. `storage` keeps it on disk."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from companion._shared.arrays import Floats
from companion.audit import storage
from companion.audit.model.calls import Assessed, Calls, decide, name_gaps
from companion.audit.model.fitted import Fitted
from companion.audit.model.gaps import Question
from companion.audit.model.transforms import Transform
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.schema import Schema
from companion.audit.records import AuditRecord, Level, LockedPoint, Measured
from companion.audit.study.units import cutoff_in_units


@dataclass
class LockedRule:
    """A fitted model, and its contract with the files that it will classify.

    Attributes
    ----------
    fitted : Fitted
        The classifier and the transforms of its columns.
    schema : Schema
        The columns, their audited ranges, and how their cells are read.
    prevalence : (K,) floats
        The population that the audit's calls were made for.
    positive : int or None
        The class to detect.
    cutoffs : list of floats
        None, one, or the two ends of a grey zone, on the positive class's score.
    audit : AuditRecord
        What the audit found.
    """

    fitted: Fitted
    schema: Schema
    prevalence: Floats
    positive: int | None
    cutoffs: list[float]
    audit: AuditRecord

    @classmethod
    def from_audit(cls, fitted: Fitted, schema: Schema, measured: Measured, level: Level) -> Self:
        """Lock a study's final model. `level` is that of the audit's verdict."""
        point = measured["operating_point"]
        positive = fitted.classes.index(point["positive"]) if point else None
        cutoffs = [cutoff["score"] for cutoff in point["cutoffs"]] if point else []
        prevalence = np.array(measured["prevalence"])
        return cls(fitted, schema, prevalence, positive, cutoffs, _remember(measured, level))

    @classmethod
    def from_stored(cls, stored: storage.StoredRule) -> Self:
        """The rule that `storage.read` found in a file of any format."""
        facts = stored.facts
        columns = facts["fitted"]
        transforms = [Transform(**step) for step in columns["transforms"]]
        rule = cls(
            Fitted(columns["classes"], columns["inputs"], transforms, stored.model),
            Schema.from_json(facts["schema"]),
            np.array(facts["prevalence"]),
            facts["positive"],
            facts["cutoffs"],
            _remember(facts["audit"], facts["audit"]["level"]),
        )
        point = rule.audit["operating_point"]
        for cutoff in point["cutoffs"] if point else []:
            if "in_units" not in cutoff:  # as in format 1
                features = rule.schema.features
                cutoff["in_units"] = cutoff_in_units(features, rule.score, cutoff["score"])
        return rule

    def to_bytes(self) -> bytes:
        """The content of the rule's file."""
        facts: storage.Facts = {
            "fitted": {
                "classes": self.fitted.classes,
                "inputs": self.fitted.inputs,
                "transforms": [asdict(transform) for transform in self.fitted.transforms],
            },
            "schema": self.schema.to_json(),
            "prevalence": self.prevalence.tolist(),
            "positive": self.positive,
            "cutoffs": self.cutoffs,
            "audit": {**self.audit, "date": None},  # type: ignore[typeddict-unknown-key]
        }
        return storage.pack(facts, self.fitted.model)

    def score(self, X: Floats) -> Floats:
        """The positive class's score for ``(n, d)`` readings, with any missing ones filled in."""
        if self.positive is None:
            raise ValueError("a rule without a positive class has no score.")
        return self.fitted.score(X, self.positive, self.prevalence)

    def call(self, new: Dataset, prevalence: Floats | None = None) -> Calls:
        """Call each row by itself, at the rule's prevalence unless another is given.

        With a cut-off, another prevalence changes the probabilities and nothing else.
        """
        if self.cutoffs and prevalence is not None:
            return replace(self.call(new), assessed=self._assess(new, prevalence))
        prevalence = self.prevalence if prevalence is None else prevalence
        calls = decide(self._assess(new, prevalence), prevalence, self.positive, self.cutoffs)
        return name_gaps(calls, new)

    def _assess(self, new: Dataset, prevalence: Floats) -> Assessed:
        question = Question(prevalence, with_cutoff=self.positive if self.cutoffs else None)
        return self.fitted.assess(new, np.arange(len(new.X)), question)


def _remember(audit: Measured | AuditRecord, level: Level) -> AuditRecord:
    """Take what a rule may pass on. Everything is named here, so that nothing comes by accident."""
    point = audit["operating_point"]
    locked: LockedPoint | None = None
    if point:
        locked = {
            "positive": point["positive"],
            "targets": point["targets"],
            "cutoffs": point["cutoffs"],
            "auc": point["auc"],
            "grey_share": point["grey_share"],
        }
    return {
        "file": audit["file"],
        "classes": audit["classes"],
        "rows": audit["rows"],
        "sensitivity": audit["sensitivity"],
        "per_class": audit["per_class"],
        "prevalence_given": audit["prevalence_given"],
        "operating_point": locked,
        "level": level,
    }
