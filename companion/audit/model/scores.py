"""From the classes' probabilities to the score of one class, and to the class that leads."""

import numpy as np

from companion._shared.arrays import Codes, Floats
from companion._shared.ties import first_largest

#: Added to a probability before its logarithm is taken, so that a certain row has a finite score.
FLOOR = 1e-300


def evidence(probabilities: Floats, j: int | Codes, prevalence: Floats) -> Floats:
    """The score of class `j`: the log10 of its density ratio against the rest.

    The probabilities are ``(n, K)``, at this prevalence. `j` is one class, or one for each row.

    Examples
    --------
    >>> import numpy as np
    >>> from companion.audit.model.scores import evidence
    >>> evidence(np.array([[0.5, 0.5]]), 1, np.array([100 / 101, 1 / 101])).round(6)
    array([2.])
    """
    is_own = np.arange(len(prevalence)) == np.reshape(j, (-1, 1))
    own = (probabilities * is_own).sum(axis=1)
    rest = (probabilities * ~is_own).sum(axis=1)
    prior_odds = prevalence[j] / (1 - prevalence[j])
    return np.log10((own + FLOOR) / (rest + FLOOR)) - np.log10(prior_odds)


def leading_class(probabilities: Floats, without: int | None = None) -> Codes:
    """Each row's most probable class, leaving out one that a cut-off decides on."""
    logs = np.log(probabilities + FLOOR)
    if without is not None:
        logs[:, without] = -np.inf
    return first_largest(logs, axis=1)
