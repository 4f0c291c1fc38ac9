"""The columns that go with the measurements: groups, weights, sites and identifiers."""

from dataclasses import dataclass, field

import numpy as np

from companion._shared.arrays import Floats
from companion.audit.reading.cells import Cells
from companion.audit.reading.columns import resolve, two_jobs
from companion.audit.reading.header import ROW_NAME
from companion.audit.reading.labels import read_levels
from companion.audit.reading.measurements import Source
from companion.audit.reading.options import Options
from companion.audit.reading.roles import (
    CODE,
    FRACTION,
    FULL_NAME,
    IDENTIFIERS,
    PRIVATE,
    SUBJECTS,
    Role,
    mostly,
    role_of_name,
)
from companion.audit.reading.table import Table
from companion.audit.reading.words import quote

#: A column tells the rows apart if its texts are at least this share of them. Samples are often
#: run in duplicate, and sometimes in triplicate.
DISTINCT_SHARE = 1 / 3
#: That is judged by this many rows.
JUDGED_ROWS = 2000


@dataclass
class Jobs:
    """The column that each option names in one table.

    Attributes
    ----------
    label, group, weights, by
        None if the option was not given, or the table may lack the column and does.
    kept
        The columns of --keep.
    absent
        The requests of --weights, --by and --keep that this table could not meet.
    """

    label: str | None = None
    group: str | None = None
    weights: str | None = None
    by: str | None = None
    kept: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)

    @property
    def claims(self) -> dict[str, str]:
        """The option that claims each column, which is therefore no measurement."""
        asked = {
            "--by": self.by,
            "--weights": self.weights,
            "--group": self.group,
            "--label": self.label,
        }
        return {name: option for option, name in asked.items() if name}


def find_jobs(table: Table, options: Options, label: str | None, *, lenient: bool) -> Jobs:
    """Find the columns that `options` name, given the table's column of the `label`.

    If `lenient`, those of --weights, --by and --keep may be absent: the other file may have them.
    """
    jobs = Jobs(label)

    def find(request: str | None, option: str) -> str | None:
        if not request:
            return None
        if lenient and option != "--group" and not table.lookup(request):
            jobs.absent.append(f"{quote(request)} ({option})")
            return None
        name = table.find(request, option)
        if name == label:
            raise two_jobs(name, "--label", option)
        return name

    jobs.by = find(options.by, "--by")
    jobs.weights = find(options.weights, "--weights")
    jobs.group = find(options.group, "--group")
    for request in dict.fromkeys(options.keep):
        try:
            jobs.kept += resolve(table, [request], "--keep")
        except ValueError:
            if not lenient:
                raise
            jobs.absent.append(f"{quote(request)} (--keep)")
    return jobs


def read_weights(source: Source, name: str) -> Floats:
    """Read the survey weights in the column `name`."""
    weights = source.read(name).values
    bad = np.isnan(weights) | (weights < 0)
    if bad.any() or not weights.any():
        problem = "is no weight. Each must be 0 or more, and not all 0."
        raise source.table.cell_error(name, bad.argmax(), problem)
    return weights


def read_sites(cells: Cells) -> Cells:
    """Return each row's level of --by.

    >>> import numpy as np
    >>> from companion.audit.reading.extras import read_sites
    >>> read_sites(np.array(["1", "1.0", ""])).tolist()
    ['1', '1', '(empty)']
    """
    levels = read_levels(cells)
    return np.array([*levels.names, "(empty)"], dtype=object)[levels.codes]


def find_identifiers(
    table: Table, roles: dict[str, Role], jobs: Jobs
) -> tuple[list[str], str | None]:
    """Return the columns that identify a row and may be shown, and the one that does so best.

    `roles` holds the role of each column that is no measurement. No list of names is complete, so
    a column also counts by what it holds. Names of people and dates count only if they are kept.
    """
    filled = [name for name in roles if (table.columns[name] != "").any()]
    named = [name for kind in IDENTIFIERS for name in roles if roles[name] == kind]
    # A bare row number is the poorest of names.
    named.sort(key=lambda name: name in table.unnamed or name == ROW_NAME)
    distinct = [name for name in filled if _tells_rows_apart(table.columns[name])]
    unknown = [name for name in distinct if roles[name] == Role.ANY]
    codes = [name for name in unknown if mostly(CODE, table.columns[name])]
    grouping = [jobs.group] if jobs.group and roles[jobs.group] not in PRIVATE else []

    candidates = [name for name in named if roles[name] in SUBJECTS and name in filled]
    candidates += codes
    candidates += [name for name in grouping if roles[name] not in (Role.BATCH, Role.POSITION)]
    # A "Lab no" or a "Well" names a sample if it differs from row to row.
    candidates += [name for name in reversed(named) if name in distinct]
    candidates += [name for name in unknown if _may_name_samples(table, name)]
    candidates += [name for name in jobs.kept if name in distinct]
    best = candidates[:1]
    return named + codes + grouping + best, best[0] if best else None


def _tells_rows_apart(cells: Cells) -> bool:
    texts = cells[:JUDGED_ROWS].tolist()
    distinct = len(set(texts) - {""})
    return distinct >= DISTINCT_SHARE * len(texts) and distinct >= min(2, len(texts))


def _may_name_samples(table: Table, name: str) -> bool:
    """Without a better one, the first column names the samples, unless it is a measurement."""
    cells = table.columns[name]
    if role_of_name(name) in SUBJECTS:
        return True  # Its numbers have a point, as in 24.001.
    is_first = name == next(iter(table.columns))
    return is_first and not mostly(FRACTION, cells) and not mostly(FULL_NAME, cells)
