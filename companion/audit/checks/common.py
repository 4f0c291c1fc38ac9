"""What the checks share: their record, their level, and a test of whether the class follows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from companion._shared.arrays import Codes
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.words import listing

#: A pattern counts only if a clean table would show it less often than this.
CHANCE = 0.001
FEWEST_OF_A_CLASS = 5  # With fewer rows the F distribution is too poor a guide.
FEWEST_SPARE_ROWS = 3  # beyond one for each level
ROWS_IN_A_RUN = 10
MOST_RUNS = 100
MOST_NAMED = 6  # columns in one warning


class DataWarning(NamedTuple):
    """A reason to distrust a table: all its rows if `whole_file`, and else only those it names."""

    topic: str
    text: str
    whole_file: bool = True


def joined(parts: Iterable[str]) -> str:
    """List the first few parts of a warning, each once."""
    return listing(dict.fromkeys(parts), MOST_NAMED, quoted=False)


def independent_rows(data: Dataset) -> Codes:
    """One row of each group for each of its classes, since a group's rows are no fresh evidence."""
    _, first = np.unique(data.units * len(data.classes) + data.y, return_index=True)
    return first


def explained_share(levels: Codes, data: Dataset, tests: int = 1) -> float:
    """How much of one class's membership the rows' levels explain, or 0 if that may be chance.

    For each class this is a one-way analysis of variance of "is in the class" on the levels, of
    which -1 is left out. The answer is the largest adjusted R squared whose F test passes. If the
    levels say nothing of the class, any of `tests` such calls gives more than 0 about `CHANCE` of
    the time.
    """
    rows = independent_rows(data)
    rows = rows[levels[rows] >= 0]
    table = stats.contingency.crosstab(levels[rows], data.y[rows]).count
    n_rows = len(rows)
    n_levels, n_classes = table.shape
    spare = n_rows - n_levels
    if min(n_levels, n_classes) < 2 or spare < FEWEST_SPARE_ROWS:
        return 0.0

    class_sizes = table.sum(axis=0)
    level_sizes = table.sum(axis=1, keepdims=True)
    within_levels = (table - table**2 / level_sizes).sum(axis=0)
    total = class_sizes - class_sizes**2 / n_rows
    unexplained = within_levels / total
    statistic = (1 - unexplained) / (unexplained + 1e-12) * spare / (n_levels - 1)
    p_values = stats.f.sf(statistic, n_levels - 1, spare)

    significant = (p_values < CHANCE / tests / n_classes) & (class_sizes >= FEWEST_OF_A_CLASS)
    adjusted = 1 - unexplained * (n_rows - 1) / spare
    return float(np.where(significant, adjusted, 0).max())


def runs(values: np.ndarray | pd.Series) -> Codes:
    """Cut ordered values into levels of equal size. A missing value gets -1."""
    n_runs = np.clip(len(values) // ROWS_IN_A_RUN, 2, MOST_RUNS)
    ranks = pd.Series(values).rank(method="min", pct=True)
    just_under = ranks * n_runs - 1e-9  # so that the top rank falls in the last run
    return just_under.fillna(-1).to_numpy(int)
