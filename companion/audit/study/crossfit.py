"""Assess each row by a model that saw neither it nor its group."""

from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from companion._shared.arrays import Codes, Floats
from companion.audit.model.calls import Assessed
from companion.audit.model.choices import Model
from companion.audit.model.fitted import Fitted
from companion.audit.model.gaps import Question
from companion.audit.model.rowwise import concatenate, take
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.limits import MIN_CLASS_SIZE
from companion.audit.reading.words import quote
from companion.audit.study.rates import Sample
from companion.estimator._folds import deal_folds
from companion.prevalence._groups import encode_groups

FOLDS = 5


@dataclass(frozen=True)
class HeldOut:
    """Each row as the model of the other folds assessed it, and the number of its own fold."""

    assessed: Assessed
    folds: Codes


@dataclass(frozen=True)
class Rated:
    """The rows on which rates are measured and cut-offs set, with their held-out results."""

    rows: Codes
    sample: Sample
    probabilities: Floats
    folds: Codes


def cross_fit(data: Dataset, model: Model, question: Question) -> HeldOut:
    """Deal the rows into folds, and assess each fold by a model fitted to the others."""
    if model.linear:
        question = replace(question, sweep_steps=2)
    groups = encode_groups(data.groups, len(data.y))
    folds = deal_folds(data.y, groups, FOLDS, np.random.default_rng(model.seed))
    parts = []
    tested = []
    for fold in tqdm(np.unique(folds), "Fitting", unit="fold", disable=None, leave=False, delay=2):
        train = np.flatnonzero(folds != fold)
        test = np.flatnonzero(folds == fold)
        _check_every_class(data, train)
        parts.append(Fitted.fit(data, train, model).assess(data, test, question))
        tested.append(test)
    file_order = np.concatenate(tested).argsort()
    return HeldOut(take(concatenate(parts), file_order), folds + 1)


def rated_rows(data: Dataset, held_out: HeldOut) -> Rated:
    """Leave out the rows that lack a key reading, or add a note that too few would be left."""
    sample = Sample(data.y, data.groups, data.weights)
    usable = ~held_out.assessed.leeway.lacks_key_reading(data.X)
    left = np.bincount(data.y[usable & (sample.survey > 0)], minlength=len(data.classes))
    rows = np.flatnonzero(usable)
    if left.min() < MIN_CLASS_SIZE:
        rows = np.arange(len(data.y))
        data.notes.append(
            "Too few rows of some class have their key readings, so the rates and the rule also "
            "use the rows whose gaps were filled with the median."
        )
    probabilities = held_out.assessed.probabilities[rows]
    return Rated(rows, sample.take(rows), probabilities, held_out.folds[rows])


def _check_every_class(data: Dataset, train: Codes) -> None:
    weight_left = np.bincount(data.y[train], take(data.weights, train), len(data.classes))
    if not weight_left.all():
        name = quote(data.classes[weight_left.argmin()])
        raise ValueError(f"the groups or weights put all of {name} in one fold. Vary --seed.")
