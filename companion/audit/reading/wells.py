"""Say what each row of a plate is: whose sample, in which well, or else which control."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from companion._shared.arrays import Codes, Mask
from companion.audit.reading import roles
from companion.audit.reading.cells import UNKNOWN, Cells
from companion.audit.reading.groups import link
from companion.audit.reading.header import ROW_NAME
from companion.audit.reading.labels import read_levels, recurs
from companion.audit.reading.roles import Kind, Role, kind_of, mostly, named_like, stem
from companion.audit.reading.table import Table
from companion.audit.reading.words import name_rows, name_words, shape

__all__ = ["Kind", "Wells"]

#: A column tells the rows apart if its texts are at least this share of them. Samples are often
#: run in duplicate or triplicate, and some with several dyes.
DISTINCT_SHARE = 1 / 4
#: That is judged by this many rows.
JUDGED_ROWS = 2000
#: A row of a plate. No standard curve has more points, and no sample more replicates.
MOST_OF_A_KIND = 12
#: The share of names that have the usual number of replicates. A few wells may have been lost.
EVENLY_REPEATED = 0.75

_RUN_DATE = re.compile(
    r"((run|read|reading|assay|test|analysis|plate|measurement) ?)?(date|datum)( time)?|timestamp"
    r"|(run|read|measured|analy[sz]ed)( on| at| started)?|date (of )?(run|read|test|analysis)"
)
_SURE_CONTROL = re.compile(r"blank|blk|ntc|qc|(neg|pos)\w* (control|ctr?l)|standard|calibrator")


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
    kinds: Cells
    replicates: Codes
    barred: Cells
    typed: dict[str, Cells]
    run_date: str | None

    @property
    def is_sample(self) -> Mask:
        """``(n,)``: the rows that stand for a person, and so count in an estimate."""
        return self.kinds == Kind.SAMPLE


def find_sample(table: Table, others: dict[str, Role], kept: Collection[str]) -> str | None:
    """Return the column that names the samples best, among `others`, given with their roles.

    No list of headings is complete, so a column also counts by what it holds. People's names and
    numbers, and dates, count only if they are `kept`.
    """
    columns = table.columns
    filled = [name for name in others if (columns[name] != "").any()]
    distinct = [name for name in filled if _tells_rows_apart(columns[name])]
    # A bare row number is the poorest of names.
    by_role = [name for kind in roles.SUBJECTS for name in filled if others[name] == kind]
    by_role.sort(key=lambda name: (name not in distinct, name in table.unnamed or name == ROW_NAME))
    unknown = [name for name in distinct if others[name] == Role.ANY]

    candidates = by_role
    # Its numbers may have a point, as in 24.001.
    candidates += [name for name in unknown if roles.role_of_name(name) in roles.SUBJECTS]
    candidates += [name for name in unknown if mostly(roles.CODE, columns[name])]
    for name in set(unknown) & {next(iter(columns))}:
        if not mostly(roles.FRACTION, columns[name]) and not mostly(roles.FULL_NAME, columns[name]):
            candidates.append(name)
    candidates += [name for name in kept if name in distinct]
    candidates += named_like(roles.WELL, distinct)
    return next(iter(candidates), None)


def _tells_rows_apart(cells: Cells) -> bool:
    texts = cells[:JUDGED_ROWS].tolist()
    distinct = len(set(texts) - {""})
    return distinct >= DISTINCT_SHARE * len(texts) and distinct >= min(2, len(texts))


def of_audit(table: Table, sample: str | None, others: dict[str, Role], y: Codes) -> Wells:
    """Describe the rows of an audited table, which `drop_controls` has left with samples only."""
    kinds = np.array([Kind.SAMPLE] * len(y), dtype=object)
    return _describe(table, sample, others, y, kinds, np.full(len(y), "", dtype=object))


def of_plate(
    table: Table, sample: str | None, others: dict[str, Role], y: Codes, barred: Cells
) -> Wells:
    """Describe the rows of a new table. `others` are its columns that are no input or label."""
    kinds = _read_kinds(table, sample, others, labelled=False)
    kinds[barred != ""] = Kind.EXCLUDED
    controls = (kinds != Kind.SAMPLE) & (barred == "")
    if controls.any():
        table.notes.append(
            "Known by name or type as blanks, controls or standards, and left out of the "
            f"estimates: {name_rows(table.rows[controls])}."
        )
    return _describe(table, sample, others, y, kinds, barred)


def _describe(
    table: Table, sample: str | None, others: dict[str, Role], y: Codes, kinds: Cells, barred: Cells
) -> Wells:
    well = next(iter(named_like(roles.WELL, others)), None)
    samples = number_samples(table, sample, kinds)
    return Wells(
        names=table.columns[sample] if sample else np.full(len(y), "", dtype="T"),
        positions=table.columns[well] if well else None,
        kinds=kinds,
        replicates=link([_find_replicates(table, sample, samples, others, y)]),
        barred=barred,
        typed={},
        run_date=_find_run_date(table),
    )


def drop_controls(table: Table, label: str) -> None:
    """Leave an audited table's blanks, controls and standards out, though they have a label."""
    others = [name for name in table.columns if name != label]
    named = [name for name in others if roles.role_of_name(name) in roles.SUBJECTS]
    sample = next(iter(named + others), None)
    kinds = _read_kinds(table, sample, others, labelled=True)
    table.drop(kinds != Kind.SAMPLE, "of blanks, controls or standards")


def _read_kinds(
    table: Table, sample: str | None, others: Iterable[str], *, labelled: bool
) -> Cells:
    """Return each row's `Kind`, by its sample's name or by a column such as Type or Content.

    "Control 17" may be a healthy donor. It is taken for one if the rows are `labelled`, or if there
    are more such names than a plate has controls.
    """
    kinds = np.array([Kind.SAMPLE] * len(table.rows), dtype=object)
    names = table.columns[sample] if sample else table.rows
    for column in filter(None, [*named_like(roles.WELL_TYPE, others), sample]):
        rows_of = defaultdict(list)
        for i, text in enumerate(table.columns[column].tolist()):
            rows_of[shape(text)].append(i)
        for text, rows in rows_of.items():
            kind = kind_of(text)
            if kind == Kind.SAMPLE:
                continue
            are_many = len(set(names[rows].tolist())) > MOST_OF_A_KIND
            is_sure = bool(_SURE_CONTROL.search(stem(text)))
            if (is_sure and not are_many) if labelled else (is_sure or not are_many):
                kinds[rows] = kind
    return kinds


def number_samples(table: Table, sample: str | None, kinds: Cells) -> Codes:
    """Number the rows by their sample's name. A control, or a row without a name, gets -1."""
    if (
        sample is None
        or named_like(roles.WELL, [sample])
        or not recurs(table.columns[sample], table.rows)
    ):
        return np.full(len(table.rows), -1)
    levels = read_levels(table.columns[sample], [*UNKNOWN, "unknown", "unkn", "sample", "-"]).codes
    return np.where(kinds == Kind.SAMPLE, levels, -1)


def _are_replicates(sample: str, samples: Codes, others: dict[str, Role]) -> bool:
    """Say whether rows that share a name are one sample, and not one donor, household or age.

    They are if the column is named for samples, or the rows are wells. Under an unfamiliar heading
    they are also if most names recur equally often, as on a plate run in duplicate.
    """
    if others[sample] == Role.SAMPLE or name_words(sample) == "id":
        return True
    if roles.role_of_name(sample) in roles.SUBJECTS:
        return bool(named_like(roles.WELL, others))
    _, sizes = np.unique(samples[samples >= 0], return_counts=True)
    return bool(np.mean((sizes > 1) & (sizes == np.median(sizes))) > EVENLY_REPEATED)


def _find_replicates(
    table: Table, sample: str | None, samples: Codes, others: dict[str, Role], y: Codes
) -> Codes:
    """Return a level that the wells of one sample share, and -1 for a row that stands alone.

    Replicates agree in all that says who was sampled, when, and on which plate: names may start
    again on the next one.
    """
    if sample is None or (samples < 0).all() or not _are_replicates(sample, samples, others):
        return np.full(len(samples), -1)
    occasions = named_like(roles.OCCASION, others)
    keys = [samples, y]
    for name, cells in table.columns.items():
        if others.get(name) == Role.DATE:
            keys.append(read_levels(np.array(list(map(_day, cells.tolist())), dtype="T")).codes)
        elif others.get(name) in (Role.PERSON, Role.BATCH, Role.SETTING) or name in occasions:
            keys.append(read_levels(cells).codes)
    _, levels, sizes = np.unique(
        np.transpose(keys), axis=0, return_inverse=True, return_counts=True
    )
    return np.where((samples < 0) | (sizes[levels] > MOST_OF_A_KIND), -1, levels)


def _find_run_date(table: Table) -> str | None:
    """Return the day of the run, if a title gives it, or a column that has one day throughout."""
    for name in named_like(_RUN_DATE, table.columns):
        days = set(map(_day, set(table.columns[name].tolist()))) - {""}
        if len(days) == 1 and roles.DATE.fullmatch(day := days.pop()):
            return day
    for title in table.titles:
        for date in roles.DATE.finditer(title):
            words = name_words(title[: date.start()]).split()
            is_run = any(_RUN_DATE.fullmatch(word) for word in words[-2:])
            if is_run and not re.search("birth|expir|calib|collect|print", " ".join(words[-3:])):
                return date[1]
    return None


def _day(text: str) -> str:
    date = roles.DATE.fullmatch(text)
    return date[1] if date else text
