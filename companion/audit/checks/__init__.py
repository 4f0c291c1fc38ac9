"""Look for the faults in a table that make an audit's figures too good, or a new file's wrong.

Each module holds one family of checks. A check that finds too little for a warning may add a note
to the table's notes. ``benchmarks/false_alarms.py`` measures how often they warn of clean tables.
"""

from companion.audit.checks import batches, cells, leaks, replicates
from companion.audit.checks.common import DataWarning
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.schema import Schema

__all__ = ["DataWarning", "check", "check_new"]


def check(data: Dataset) -> list[DataWarning]:
    """Check a labelled table. There is at most one warning on each topic."""
    found = [
        leaks.label_copies(data),
        leaks.telling_gaps(data),
        leaks.row_numbers(data),
        replicates.replicates(data),
        batches.batches(data),
        cells.missing_codes(data),
        cells.wild_cells(data),
    ]
    return [warning for warning in found if warning]


def check_new(new: Dataset, schema: Schema, audited: Dataset | None = None) -> list[DataWarning]:
    """Check a new file against the audited ranges, and against the `audited` rows if at hand.

    Only samples count: blanks and standards are meant to lie far out.
    """
    shifted = cells.shifted_columns(new, schema.smallest_class)
    found = [
        cells.other_units(new, shifted),
        cells.missing_codes(new),
        cells.wild_cells(new, explained=shifted),
        cells.out_of_range(new, schema.smallest_class, explained=shifted),
        replicates.overlap(new, audited) if audited else None,
    ]
    return [warning for warning in found if warning]
