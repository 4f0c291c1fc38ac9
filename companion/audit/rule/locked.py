"""A locked rule: what classifies a new file. `storage` keeps it on disk."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from companion._shared.arrays import Codes, Floats
from companion.audit import storage
from companion.audit.model.calls import Calls, decide
from companion.audit.model.crossfit import Fitted
from companion.audit.model.gaps import Question
from companion.audit.model.scores import evidence
from companion.audit.model.transforms import Transform
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.schema import Schema
from companion.audit.reading.words import count
from companion.audit.records import (
    AuditRecord,
    Cutoff,
    Estimate,
    NewFile,
    NewSubset,
    PrevalenceSource,
)
from companion.audit.report.rows import Operating, outcomes
from companion.audit.study import comparison, counts
from companion.audit.study.units import cutoff_in_units

#: Rows added to each class's estimate, so that one estimated at zero can still be called.
PRIOR_ROWS = 0.5
#: The p-value under which the estimator warns that new rows are no mixture of the classes.
NO_MIXTURE = 0.01
#: The words by which that warning is known.
NO_MIXTURE_WORDS = "is not a mixture of the training classes"
#: Up to this share of the rows, their limits cannot move an estimate by more than a point.
FEW_LIMITS = 0.01


@dataclass
class LockedRule:
    """A fitted model, and all else that a call depends on.

    Attributes
    ----------
    fitted : Fitted
        The classifier and the transforms of its columns.
    schema : Schema
        The columns, their audited ranges, and how their cells are read.
    prevalence : list of K floats
        The population that the probabilities and the predictive values assume.
    positive : int or None
        The class to detect.
    cutoffs : list of floats
        None, one, or the two ends of a grey zone, on the positive class's score.
    audit : AuditRecord
        What the audit found.
    """

    fitted: Fitted
    schema: Schema
    prevalence: list[float]
    positive: int | None
    cutoffs: list[float]
    audit: AuditRecord

    @classmethod
    def from_stored(cls, stored: storage.StoredRule) -> Self:
        """The rule that `storage.read` found in a file of any format."""
        facts = stored.facts
        columns = facts["fitted"]
        transforms = [Transform(**step) for step in columns["transforms"]]
        rule = cls(
            Fitted(columns["classes"], columns["inputs"], transforms, stored.model),
            Schema.from_json(facts["schema"]),
            facts["prevalence"],
            facts["positive"],
            facts["cutoffs"],
            facts["audit"],
        )
        rule.add_units()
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
            "prevalence": self.prevalence,
            "positive": self.positive,
            "cutoffs": self.cutoffs,
            "audit": self.audit,
        }
        return storage.pack(facts, self.fitted.model)

    @property
    def operating(self) -> Operating:
        """The positive class, with the cut-offs' rates as the audit measured them."""
        point = self.audit["operating_point"]
        cutoffs: list[Cutoff] = point["cutoffs"] if point else []
        return Operating(self.positive, cutoffs, self.prevalence)

    def add_units(self) -> None:
        """Give each cut-off in the measurement's units, where the record of the audit does not."""
        for cutoff in self.operating.cutoffs:
            if "in_units" not in cutoff:
                features = list(self.schema.features)
                cutoff["in_units"] = cutoff_in_units(features, self.score, cutoff["score"])

    def score(self, X: Floats) -> Floats:
        """The positive class's score for ``(n, d)`` readings, with any missing ones filled in."""
        if self.positive is None:
            raise ValueError("a rule without a positive class has no score.")
        prevalence = np.array(self.prevalence)
        return evidence(self.fitted.probabilities(X, prevalence), self.positive, prevalence)

    def call(self, new: Dataset, prevalence: Floats | None = None) -> Calls:
        """Call each row by itself, at the rule's prevalence unless another is given."""
        prevalence = np.array(self.prevalence) if prevalence is None else prevalence
        question = Question(prevalence, with_cutoff=self.positive if self.cutoffs else None)
        assessed = self.fitted.assess(new, np.arange(len(new.X)), question)
        return decide(assessed, prevalence, self.positive, self.cutoffs)

    def classify(self, new: Dataset, warnings: list[str], follow: bool) -> tuple[NewFile, Calls]:
        """Call a new file's rows, and estimate its prevalence.

        `warnings` are those of the checks on its values. With `follow` the calls are made again at
        the estimate, unless a warning casts doubt on it, or the user has fixed a cut-off or a
        prevalence.
        """
        calls = self.call(new)
        subsets = counts.subsets(new)
        looks = 1 + len(subsets)
        whole = self._describe(new, calls, new.name, np.arange(len(new.X)), looks)
        parts = [self._describe(new, calls, name, rows, looks) for name, rows in subsets.items()]
        for part in parts:
            _drop_chance_warning(part, looks)
        calls_in_doubt = bool(warnings) or any(part["calls_in_doubt"] for part in [whole, *parts])
        warnings = warnings + whole["warnings"]

        prevalence = np.array(self.prevalence)
        source: PrevalenceSource = "given" if self.audit["prevalence_given"] else "audited file"
        estimate = whole["prevalence_estimate"]
        is_fixed = source == "given" or bool(self.cutoffs)
        if follow and estimate and not is_fixed and not warnings:
            class_rows = np.multiply(estimate, whole["rows_estimated"]) + PRIOR_ROWS
            prevalence = class_rows / class_rows.sum()
            source = "estimate"
            calls = self.call(new, prevalence)
            parts = [{**part, **counts.tally(new, calls, subsets[part["name"]])} for part in parts]

        summary: NewFile = {
            **counts.describe_file(new, calls),
            "prevalence_estimate": estimate,
            "prevalence_interval": whole["prevalence_interval"],
            "mixture_p_value": whole["mixture_p_value"],
            "checkable": whole["checkable"],
            "rows_estimated": whole["rows_estimated"],
            "warnings": warnings,
            "calls_in_doubt": calls_in_doubt,
            "by": parts,
            "outcomes": outcomes(new, calls, self.operating),
            "prevalence": prevalence.tolist(),
            "prevalence_source": source,
        }
        return summary, calls

    def _describe(
        self, new: Dataset, calls: Calls, name: str, rows: Codes, looks: int
    ) -> NewSubset:
        """Count and estimate some rows, and hold both to the rows' own labels if they have any."""
        usable = rows[~calls.assessed.leeway.lacks_key_reading(new.X)[rows]]
        estimate = self.fitted.estimate(new, usable)
        limited = _rows_with_inner_limit(new, usable)
        if limited > FEW_LIMITS * len(usable):
            cause = (
                f"In {count(limited, 'row')} a reading is written as a limit that lies inside the "
                "audited range. The estimate takes it at that limit, which can bias the estimate "
                "and make the file look like no mixture of the classes. Give the readings "
                "themselves, or audit a file that has the same limits."
            )
            estimate["warnings"].insert(0, cause)
        part: NewSubset = {
            "name": name,
            **counts.tally(new, calls, rows),
            **estimate,
            "calls_in_doubt": _is_no_mixture(estimate, looks),
        }
        classes = self.audit["classes"]
        worse = comparison.shortfall(part, classes, self.audit["sensitivity"], looks)
        disagreement = worse or comparison.ruled_out(part, classes, looks)
        if disagreement:
            part["warnings"].insert(0, f"The file's own labels disagree: {disagreement}")
            part["calls_in_doubt"] = True
        return part


def _rows_with_inner_limit(new: Dataset, rows: Codes) -> int:
    """Count the `rows` with a limit, such as "<11", beyond which the audited file had readings."""
    low, high = new.intervals(rows)
    is_inner_limit = (new.beyond[rows] != 0) & (low < high)
    return int(is_inner_limit.any(axis=1).sum())


def _is_no_mixture(estimate: Estimate, looks: int) -> bool:
    """Whether the mixture check fails, allowing for the `looks` sets of rows that take it."""
    p_value = estimate["mixture_p_value"]
    return p_value is not None and p_value < NO_MIXTURE / looks


def _drop_chance_warning(subset: NewSubset, looks: int) -> None:
    """The estimator sees one subset at a time, and would warn on one of twenty in 18% of files."""
    if not _is_no_mixture(subset, looks):
        subset["warnings"] = [text for text in subset["warnings"] if NO_MIXTURE_WORDS not in text]
