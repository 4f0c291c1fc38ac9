"""Find how far the readings that a row lacks could move its call.

A blank cell could have held any value of the audited range, and ">0.3" any value from 0.3 up.
Nothing is assumed about which values are likely, since the readings that get lost are often the
extreme ones. We try the values, and keep the most extreme answers of the model.

Each open cell is swept through its range with the others at their usual filling. Where a row has
several, they are then all set to their most extreme values together. For a linear score this finds
the true extremes. For a forest or a kernel it is a search, which can miss a narrow peak.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from companion._shared.arrays import Codes, Floats, Mask
from companion._shared.ties import TIE
from companion.audit.model.scores import FLOOR, evidence, leading_class

#: The values that are tried in an open cell. Two, the ends, are enough for a linear model.
SWEEP_STEPS = 9
#: Readings whose absence leaves the density ratio open by over a factor of 100 are *key* readings.
KEY_SWING = 2.0
BLOCK_CELLS = 5_000_000  # the size of the made-up rows that are scored at once


@dataclass(frozen=True)
class Leeway:
    """What each row's open cells leave open. All arrays are ``(n,)``.

    Attributes
    ----------
    fall, rise
        How far the score could fall and rise: that of the class with a cut-off if there is one, and
        otherwise that of the most probable class. Both are zero on a whole row.
    class_open
        Whether another class could take the lead, among those without a cut-off.
    """

    fall: Floats
    rise: Floats
    class_open: Mask

    def lacks_key_reading(self, X: Floats) -> Mask:
        """The rows of `X` with a missing reading, whose filled-in score is no guide to their class.

        Rates and estimates leave these rows out. Leaving out the rows without a result instead
        would flatter the rates, since those are the rows near the boundary. The width of a linear
        score's range depends only on which cells are open. A row with only limits always stays,
        since it is its value that made it a limit.
        """
        return (self.fall + self.rise > KEY_SWING) & np.isnan(X).any(axis=1)


@dataclass(frozen=True)
class OpenRows:
    """``(n, d)`` rows as the model sees them, and the ends between which each cell may lie."""

    filled: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Question:
    """The calls that are at stake: their prevalence, and the class that has a cut-off, if any."""

    prevalence: Floats
    with_cutoff: int | None = None
    sweep_steps: int = SWEEP_STEPS


def find_leeway(
    predict: Callable[[Floats], Floats], rows: OpenRows, probabilities: Floats, question: Question
) -> Leeway:
    """Search the open cells. `predict` gives ``(n, K)`` probabilities, as it did for the filling.

    Examples
    --------
    The log10 odds of class 1 are the sum of two readings, and the second is lost.

    >>> import numpy as np
    >>> from companion.audit.model.gaps import OpenRows, Question, find_leeway
    >>> def predict(rows):
    ...     odds = 10 ** rows.sum(axis=1)
    ...     return np.column_stack([1 / (1 + odds), odds / (1 + odds)])
    ...
    >>> filled = np.array([[3.0, 0.0], [0.5, 0.0]])
    >>> rows = OpenRows(filled, low=filled - [0, 1], high=filled + [0, 1])
    >>> find_leeway(predict, rows, predict(filled), Question(np.array([0.5, 0.5]))).class_open
    array([False,  True])
    """
    leader = leading_class(probabilities, without=question.with_cutoff)

    def pressures_of(trials: Floats, origin: Codes) -> Floats:
        return _pressures(predict(trials), leader[origin], question)

    start = _pressures(probabilities, leader, question)
    utmost = start.copy()
    is_open = rows.high > rows.low
    open_rows = np.flatnonzero(is_open.any(axis=1))
    cells_to_score = int(is_open.sum()) * question.sweep_steps * is_open.shape[1]
    for block in np.array_split(open_rows, 1 + cells_to_score // BLOCK_CELLS):
        if len(block):
            found = _search(pressures_of, rows, block, question.sweep_steps)
            utmost[block] = np.maximum(utmost[block], found)

    gain = utmost - start
    class_open = is_open.any(axis=1) & (utmost[:, 2:].max(axis=1) > TIE)
    return Leeway(fall=gain[:, 0], rise=gain[:, 1], class_open=class_open)


def _pressures(probabilities: Floats, leader: Codes, question: Question) -> Floats:
    """The ``(n, 2 + K)`` quantities whose rise could change a call.

    They are the score negated, the score, and each class's log odds against the leading class.
    """
    scored = leader if question.with_cutoff is None else question.with_cutoff
    score = evidence(probabilities, scored, question.prevalence)
    logs = np.log(probabilities + FLOOR)
    against_leader = logs - logs[np.arange(len(logs)), leader, None]
    if question.with_cutoff is not None:
        against_leader[:, question.with_cutoff] = 0
    return np.column_stack([-score, score, against_leader])


def _search(
    pressures_of: Callable[[Floats, Codes], Floats], rows: OpenRows, block: Codes, steps: int
) -> Floats:
    """The greatest value of each pressure that the open cells of the rows `block` can bring."""
    place, column = np.nonzero(rows.high[block] > rows.low[block])
    row = block[place]
    cell = np.arange(len(row))

    # One cell at a time.
    values = np.linspace(rows.low[row, column], rows.high[row, column], steps, axis=1)
    trials = rows.filled[row.repeat(steps)]
    trials[np.arange(len(trials)), column.repeat(steps)] = values.ravel()
    swept = pressures_of(trials, row.repeat(steps)).reshape(len(cell), steps, -1)
    n_pressures = swept.shape[2]
    utmost = np.full((len(block), n_pressures), -np.inf)
    np.maximum.at(utmost, place, swept.max(axis=1))

    # All of a row's cells together, each at the value that raised a pressure most.
    several = np.flatnonzero(np.bincount(place) > 1)
    if len(several):
        combined = []
        for best_step in swept.argmax(axis=1).T:
            trials = rows.filled[block]
            trials[place, column] = values[cell, best_step]
            combined.append(trials[several])
        together = pressures_of(np.vstack(combined), np.tile(block[several], n_pressures))
        together = together.reshape(n_pressures, len(several), n_pressures).max(axis=0)
        utmost[several] = np.maximum(utmost[several], together)
    return utmost
