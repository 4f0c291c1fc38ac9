"""The statistics of an audit, from a table in memory to its rates and its rule."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from companion._shared.arrays import Codes
from companion.audit import checks, provenance
from companion.audit.model.calls import Calls, decide
from companion.audit.model.choices import Model
from companion.audit.model.crossfit import Fitted, cross_fit
from companion.audit.model.gaps import Question
from companion.audit.model.scores import evidence
from companion.audit.reading.dataset import Dataset
from companion.audit.records import AuditRecord, Cutoff, Measured
from companion.audit.report import verdict
from companion.audit.rule.locked import LockedRule
from companion.audit.study.cutoffs import choose_cutoffs
from companion.audit.study.detection import Detection
from companion.audit.study.measures import Goal, Rated, measure, rated_rows

MOST_MODEL_WARNINGS = 5


@dataclass(frozen=True)
class Study:
    """An audit's results.

    Attributes
    ----------
    measured : Measured
        The rates and the counts.
    calls, folds
        Each row's held-out call, and the fold that held it out.
    rule : LockedRule or None
        The rule from all the folds' rows, if one was asked for or a cut-off needed it.
    """

    measured: Measured
    calls: Calls
    folds: Codes
    rule: LockedRule | None


def run_study(
    data: Dataset, model: Model, goal: Goal, *, prevalence_given: bool, with_rule: bool
) -> Study:
    """Check the table, cross-validate the model, set its cut-offs, and measure its calls."""
    data_warnings = [warning.text for warning in checks.check(data)]
    final = None
    with _warnings_as_notes(data.notes):
        held_out = cross_fit(data, model, Question(goal.prevalence, goal.with_cutoff))
        rated = rated_rows(data, held_out)
        if with_rule or goal.with_cutoff is not None:
            # Filled-in rows would become part of the classes that new files are compared with.
            final = Fitted.fit(data, rated.rows, model)

    cutoffs = _set_cutoffs(data, rated, final, goal) if final else []
    scores = [cutoff["score"] for cutoff in cutoffs]
    calls = decide(held_out.assessed, goal.prevalence, goal.positive, scores)
    measured = measure(data, data_warnings, calls, rated, goal, cutoffs)

    rule = None
    if final:
        record = _remember(measured, prevalence_given)
        prevalence = goal.prevalence.tolist()
        rule = LockedRule(final, data.schema, prevalence, goal.positive, scores, record)
        rule.add_units()  # to the cut-offs' records, which `measured` shares
    return Study(measured, calls, held_out.folds, rule)


@contextmanager
def _warnings_as_notes(notes: list[str]) -> Iterator[None]:
    """Put the first line of a model's warnings in the report, and not on the terminal."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        yield
    first_lines = [str(warning.message).strip().partition("\n")[0] for warning in caught]
    distinct = list(dict.fromkeys(first_lines))
    notes += [f"The model warned: {text}" for text in distinct[:MOST_MODEL_WARNINGS]]


def _set_cutoffs(data: Dataset, rated: Rated, final: Fitted, goal: Goal) -> list[Cutoff]:
    positive = goal.with_cutoff
    if positive is None:
        return []
    prevalence = goal.prevalence
    final_probabilities = final.probabilities(data.X, prevalence)[rated.rows]
    return choose_cutoffs(
        Detection(rated.sample, positive, prevalence),
        goal.targets,
        held_out=evidence(rated.probabilities, positive, prevalence),
        final=evidence(final_probabilities, positive, prevalence),
    )


def _remember(measured: Measured, prevalence_given: bool) -> AuditRecord:
    return {
        "file": measured["file"],
        "classes": measured["classes"],
        "rows": measured["rows"],
        "sensitivity": measured["sensitivity"],
        "per_class": measured["per_class"],
        "prevalence_given": prevalence_given,
        "operating_point": measured["operating_point"],
        "level": verdict.judge_audit(measured)["level"],
        "date": provenance.now(),
    }
