"""Made-up rows and a rule's answers to them, which it must give again whenever it is opened."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from companion._shared.arrays import Floats
from companion.audit.storage.facts import Facts
from companion.audit.transforms import Transform
from companion.estimator import SwitchingClassifier

_ROWS = 16
# In a log probability. Processors differ by far less, and a report prints far fewer digits.
_TOLERANCE = 1e-6


def median_row(facts: Facts) -> Floats:
    """The audited columns' medians as the model sees them, ``(1, columns)``."""
    steps = [Transform(**step) for step in facts["fitted"]["transforms"]]
    return np.column_stack([step(np.array([step.fill])) for step in steps])


def make_rows(facts: Facts) -> Floats:
    """Rows of which none is a sample's: the medians, and others between the columns' fences.

    A column without fences stays at its median, since a user's model may refuse other values.
    """
    rows = np.repeat(median_row(facts), _ROWS, axis=0)
    rng = np.random.default_rng(0)
    for column, step in enumerate(facts["fitted"]["transforms"]):
        if step["fences"]:
            low, high = step["fences"]
            rows[1:, column] = rng.uniform(low, high, size=_ROWS - 1)
    return rows


def answers(facts: Facts, model: SwitchingClassifier, rows: ArrayLike) -> Floats:
    """The log probabilities ``(rows, K)`` at the rule's prevalence, in the rule's order."""
    fitted = facts["fitted"]
    by_name = np.argsort(fitted["classes"])  # the model's order
    prevalence = np.array(facts["prevalence"])[by_name]
    probabilities = model.predict_proba(pd.DataFrame(rows, columns=fitted["inputs"]), prevalence)
    return np.log(probabilities[:, by_name.argsort()] + 1e-300)


def check(facts: Facts, model: SwitchingClassifier, rows: ArrayLike, expected: ArrayLike) -> None:
    """Raise `ValueError` unless the model still gives the `expected` answers."""
    if not np.allclose(answers(facts, model, rows), expected, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise ValueError("it gives other answers than when it was saved")
