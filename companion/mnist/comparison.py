"""Compare runs: their scores over seeds, their calibration, and what their flags find."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from companion._shared.arrays import Floats
from companion._shared.files import read_arrays
from companion.bounds import RatioBounds
from companion.metrics import TIED_DECIMALS, scorecard
from companion.mnist.runs import STORED, Run
from companion.mnist.tables import best_guess

PLAIN = STORED.parent / "plain.npz"
FIRST_NETWORKS = STORED.parent / "first_networks.npz"


class _Column(NamedTuple):
    """How `summarise` shows one score."""

    heading: str
    scale: float
    decimals: int


_COLUMNS = {
    "accuracy": _Column("accuracy, %", 100, 2),
    "log loss": _Column("log loss", 1, 4),
    "calibration error": _Column("calibration error, %", 100, 2),
    "inconsistent": _Column("inconsistent, %", 100, 2),
    "sure loss": _Column("mean sure loss, %", 100, 3),
    "non-monotone": _Column("non-monotone, %", 100, 2),
    "width": _Column("width", 1, 4),
    "cost": _Column("CPU minutes", 1 / 60, 1),
}


def summarise(runs: Iterable[Run]) -> dict[str, str]:
    """The scores of some runs on the test images, as text.

    Parameters
    ----------
    runs : iterable of Run
        Usually one method under several seeds.

    Returns
    -------
    dict of str
        By heading, each score's mean over the runs, ± its standard deviation if there are several.

    Examples
    --------
    >>> from companion.mnist.comparison import summarise
    >>> from companion.mnist.runs import stored_runs
    >>> summarise(stored_runs("joint-*").values())["inconsistent, %"]
    '0.00 ± 0.00'
    """
    rows = []
    for run in runs:
        row = scorecard(run.bounds(), run.classes["test"], run.prevalence())
        row["cost"] = run.record["cpu_seconds"]
        rows.append(row)
    if not rows:
        raise ValueError("there are no runs to summarise; check the pattern of their names")
    scores = pd.DataFrame(rows)

    summary = {"seeds": str(len(scores))}
    for key, (heading, scale, decimals) in _COLUMNS.items():
        summary[heading] = f"{scale * scores[key].mean():.{decimals}f}"
        if len(scores) > 1:
            summary[heading] += f" ± {scale * scores[key].std():.{decimals}f}"
    return summary


def plain_logits(split: str = "test") -> Floats:
    """The stored logits of one ordinary network for the digits 1, 2 and 7.

    Parameters
    ----------
    split : {"test", "unseen"}

    Examples
    --------
    >>> from companion.mnist.comparison import plain_logits
    >>> plain_logits().shape  # seeds, images, classes
    (3, 3195, 3)
    """
    return read_arrays(PLAIN)[split].astype(float)


def first_gaps(name: str, split: str) -> Floats:
    """What the networks of a stored run of Algorithm 1 say after their first minimisation.

    Parameters
    ----------
    name : str
        The name of a stored run at full size with sigma as printed.
    split : {"train", "test"}

    Returns
    -------
    ndarray of shape (pairs, images)
        The logit of each pair's second class less that of its first.

    Examples
    --------
    >>> from companion.mnist.comparison import first_gaps
    >>> first_gaps("paper-full", "test").shape
    (3, 3195)
    """
    return read_arrays(FIRST_NETWORKS)[f"{name}/{split}"].astype(float)


def outcomes(run: Run) -> tuple[Floats, NDArray[np.bool_]]:
    """What a run says of each test image, and whether that is right.

    Returns
    -------
    confidence : ndarray of shape (n,)
        The largest posterior probability.
    correct : ndarray of shape (n,)
        Whether its class is the true one.

    Examples
    --------
    >>> from companion.mnist.comparison import outcomes
    >>> from companion.mnist.runs import stored_runs
    >>> confidence, correct = outcomes(stored_runs("heads-0")["heads-0"])
    >>> bool(confidence[correct].mean() > confidence[~correct].mean())
    True
    """
    confidence = run.bounds().posterior(run.prevalence()).max(axis=1)
    correct = best_guess(run.bounds(), run.prevalence()) == run.classes["test"]
    return confidence, correct


def suspicion(bounds: RatioBounds, prevalence: Floats) -> dict[str, Floats]:
    """Four reasons to distrust a point, each as a score that rises with the distrust.

    Parameters
    ----------
    bounds : RatioBounds
    prevalence : array of shape (K,)

    Returns
    -------
    dict of ndarray of shape (n,)
        Under the keys ``inconsistency``, ``sure loss``, ``low confidence`` and ``width``.

    Examples
    --------
    >>> import numpy as np
    >>> from companion import RatioBounds
    >>> from companion.mnist.comparison import suspicion
    >>> bounds = RatioBounds.from_log_densities(np.log([[9, 1], [1, 1]]))
    >>> suspicion(bounds, [0.5, 0.5])["low confidence"]
    array([0.1, 0.5])
    """
    scores = {
        "inconsistency": (~bounds.consistent).astype(float),
        "sure loss": bounds.sure_loss(prevalence),
        "low confidence": 1 - bounds.posterior(prevalence).max(axis=1),
        "width": bounds.width,
    }
    return {name: score.round(TIED_DECIMALS) for name, score in scores.items()}


def caught(score: Floats, wanted: NDArray[np.bool_], budget: int) -> float:
    """How many `wanted` points are among the `budget` highest scores, with ties shared fairly.

    Parameters
    ----------
    score : ndarray of shape (n,)
    wanted : ndarray of shape (n,)
        True at the points that the score should find.
    budget : int
        How many points may be flagged.

    Examples
    --------
    >>> import numpy as np
    >>> from companion.mnist.comparison import caught
    >>> caught(np.array([3, 1, 1, 0]), np.array([True, True, False, True]), budget=2)
    1.5
    """
    if not 0 <= budget <= len(score):
        raise ValueError(f"budget must be from 0 to the {len(score)} points, not {budget}")
    if budget == 0:
        return 0.0
    cut = np.sort(score)[-budget]
    above = score > cut
    tied = score == cut
    places_left = budget - above.sum()
    return float(wanted[above].sum() + places_left * wanted[tied].mean())
