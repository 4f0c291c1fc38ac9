"""Say what each row of a plate is: whose sample, in which well, or else which control."""

import re
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from companion._shared.arrays import Codes, Mask
from companion.audit.reading.cells import Cells
from companion.audit.reading.measurements import Measurement
from companion.audit.reading.table import Table


class Kind(StrEnum):
    """What a row is."""

    SAMPLE = "sample"
    BLANK = "blank"
    CONTROL = "control"
    STANDARD = "standard"
    EXCLUDED = "excluded"  # by the rule's --where, as another dye's row is


@dataclass(frozen=True)
class Wells:
    """What each of a dataset's n rows is.

    Attributes
    ----------
    names, positions
        ``(n,)``: the sample's name or ``""``, and its well if the file has such a column.
    kinds
        ``(n,)``: a `Kind`. An audited file keeps only its samples.
    replicates
        ``(n,)``: a number from 0 up, which the wells of one sample share.
    barred
        ``(n,)``: the reason why the row may get no result, or ``""``.
    typed
        Each feature's cells as the file has them. Only a new file keeps them.
    run_date
        As the file writes it, if it does.
    """

    names: Cells
    positions: Cells | None
    kinds: NDArray[np.object_]
    replicates: Codes
    barred: NDArray[np.object_]
    typed: dict[str, Cells]
    run_date: str | None

    @property
    def is_sample(self) -> Mask:
        """``(n,)``: the rows that stand for a person, and so count in an estimate."""
        return self.kinds == Kind.SAMPLE


_KINDS = {Kind.BLANK: "blank", Kind.CONTROL: ".*(ctrl|control|qc)", Kind.STANDARD: r"std\d*"}


def read_wells(table: Table, sample: str | None, used: list[Measurement]) -> Wells:
    """Describe the rows of `table`, which the column `sample` names."""
    n = len(table.rows)
    names = table.columns[sample] if sample else np.full(n, "", dtype="T")
    kinds = np.array([_kind(name) for name in names.tolist()], dtype=object)
    named = (names != "") & (kinds == Kind.SAMPLE)
    keys = np.where(named, names, np.strings.add(" ", table.rows.astype("T")))
    well = table.lookup("well")
    return Wells(
        names=names,
        positions=table.columns[well] if well else None,
        kinds=kinds,
        replicates=np.unique(keys.astype(object), return_inverse=True)[1],
        barred=np.full(n, "", dtype=object),
        typed={column.feature.name: table.columns[column.name] for column in used},
        run_date=None,
    )


def _kind(name: str) -> Kind:
    found = (kind for kind, words in _KINDS.items() if re.fullmatch(words, name.lower()))
    return next(found, Kind.SAMPLE)
