"""The statistics of an audit, from a table in memory to its rates and its final model."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from companion._shared.arrays import Codes
from companion.audit import checks
from companion.audit.model.calls import Calls, decide, name_gaps
from companion.audit.model.choices import Model
from companion.audit.model.fitted import Fitted
from companion.audit.model.gaps import Question
from companion.audit.model.scores import evidence
from companion.audit.reading.dataset import Dataset
from companion.audit.records import Cutoff, Measured
from companion.audit.study.crossfit import Rated, cross_fit, rated_rows
from companion.audit.study.cutoffs import choose_cutoffs
from companion.audit.study.detection import Detection
from companion.audit.study.goal import Goal
from companion.audit.study.measures import measure
from companion.audit.study.units import cutoff_in_units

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
    final : Fitted or None
        The model of all the folds' rows, if one was asked for or a cut-off needed it.
    """

    measured: Measured
    calls: Calls
    folds: Codes
    final: Fitted | None


def run_study(data: Dataset, model: Model, goal: Goal, *, with_final: bool) -> Study:
    """Check the table, cross-validate the model, set its cut-offs, and measure its calls."""
    data_warnings = [warning.text for warning in checks.check(data)]
    final = None
    with _warnings_as_notes(data.notes):
        held_out = cross_fit(data, model, Question(goal.prevalence, goal.with_cutoff))
        rated = rated_rows(data, held_out)
        if with_final or goal.with_cutoff is not None:
            # Filled-in rows would become part of the classes that new files are compared with.
            final = Fitted.fit(data, rated.rows, model)

    cutoffs = _set_cutoffs(data, rated, final, goal) if final else []
    scores = [cutoff["score"] for cutoff in cutoffs]
    calls = name_gaps(decide(held_out.assessed, goal.prevalence, goal.positive, scores), data)
    measured = measure(data, data_warnings, calls, rated, goal, cutoffs)
    return Study(measured, calls, held_out.folds, final)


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
    score = partial(final.score, positive=positive, prevalence=goal.prevalence)
    cutoffs = choose_cutoffs(
        Detection(rated.sample, positive, goal.prevalence),
        goal.targets,
        held_out=evidence(rated.probabilities, positive, goal.prevalence),
        final=score(data.X)[rated.rows],
    )
    for cutoff in cutoffs:
        cutoff["in_units"] = cutoff_in_units(data.features, score, cutoff["score"])
    return cutoffs
