"""Made-up rows and a rule's answers to them, which it must give again whenever it is opened."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from companion._shared.arrays import Floats
from companion.audit.model.transforms import Transform
from companion.audit.reading.schema import Schema
from companion.audit.storage.facts import Facts
from companion.estimator import SwitchingClassifier

_ROWS = 16
_FLOOR = 1e-300  # added before the logarithm is taken; stored answers depend on it
# In a log probability. Processors differ by far less, and a report prints far fewer digits.
_TOLERANCE = 1e-6


def _transformed(facts: Facts, X: Floats) -> Floats:
    steps = [Transform(**step) for step in facts["fitted"]["transforms"]]
    return np.column_stack([step(column) for step, column in zip(steps, X.T, strict=True)])


def _medians(facts: Facts) -> Floats:
    return np.array([[step["fill"] for step in facts["fitted"]["transforms"]]], dtype=float)


def median_row(facts: Facts) -> Floats:
    """The audited columns' medians as the model sees them, ``(1, columns)``."""
    return _transformed(facts, _medians(facts))


def make_rows(facts: Facts, model: SwitchingClassifier) -> Floats:
    """The medians, and rows drawn from the columns' usual ranges. None is a sample's."""
    X = np.repeat(_medians(facts), _ROWS, axis=0)
    rng = np.random.default_rng(0)
    for feature in Schema.from_json(facts["schema"]).features:
        if feature.range:
            low, high = feature.range.usual
            column = facts["fitted"]["inputs"].index(feature.name)
            X[1:, column] = rng.uniform(low, high, size=_ROWS - 1)
    rows = _transformed(facts, X)
    try:
        answers(facts, model, rows)
    except ValueError:  # A user's model may take only values that it has seen, such as codes.
        return rows[:1]
    return rows


def answers(facts: Facts, model: SwitchingClassifier, rows: ArrayLike) -> Floats:
    """The log probabilities ``(rows, K)`` at the rule's prevalence, in the rule's order."""
    fitted = facts["fitted"]
    by_name = np.argsort(fitted["classes"])  # the model's order
    prevalence = np.array(facts["prevalence"])[by_name]
    probabilities = model.predict_proba(pd.DataFrame(rows, columns=fitted["inputs"]), prevalence)
    return np.log(probabilities[:, by_name.argsort()] + _FLOOR)


def check(facts: Facts, model: SwitchingClassifier, rows: ArrayLike, expected: ArrayLike) -> None:
    """Raise `ValueError` unless the model still gives the `expected` answers."""
    if not np.allclose(answers(facts, model, rows), expected, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise ValueError("it gives other answers than when it was saved")
