"""Load a file as the arrays that a model needs, with a note of everything done to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from companion._shared.arrays import Codes, Floats, Mask
from companion.audit.reading import columns, contract, groups, labels, margins, roles, wells
from companion.audit.reading.cells import Cells, Sides
from companion.audit.reading.columns import Jobs
from companion.audit.reading.features import Feature
from companion.audit.reading.header import Expected
from companion.audit.reading.measurements import Measurement, cell_notes
from companion.audit.reading.numbers import Decimals, read_numbers
from companion.audit.reading.options import Options
from companion.audit.reading.roles import Role
from companion.audit.reading.schema import Schema
from companion.audit.reading.table import Table, read_table
from companion.audit.reading.units import name_key
from companion.audit.reading.wells import Wells
from companion.audit.reading.words import as_typed, listing


class Unmeasured(NamedTuple):
    """The numbers (`rows`) and classes (`y`) of audited rows without any measurement."""

    rows: Codes
    y: Codes


@dataclass
class Dataset:
    """The n rows of a file that are audited or classified.

    Attributes
    ----------
    name
        The file's name.
    schema
        The classes and features: this file's if it is audited, and else the audited file's.
    X
        ``(n, inputs)``, with NaN where a reading is missing. In a new file a whole row may be NaN.
    beyond
        ``(n, inputs)``: 1 where the true value is at or above X, -1 at or below, and else 0.
    tamed
        The columns of X in which a code was emptied or a wild cell moved, as they were written.
    y
        ``(n,)``: indices into `classes`, and -1 for a row of a new file without a known label.
    rows
        ``(n,)``: the numbers that a spreadsheet shows.
    groups, weights, by
        ``(n,)``, or None: the number of each row's group, given or found, its weight and its site.
    identifiers, sample
        The columns that may be written out, and the name of the one that names the samples. They
        are that one, the plate and the well, and those of --by and --keep.
    wells
        What each row is: a sample, a replicate, a control, or a row that the rule is not for.
    context
        The columns that the checks may look at. They may be private, and are never written out.
    left_out
        The reason why the model does not use each of the other columns.
    skipped_rows
        The numbers of the samples' rows that are not among the n.
    unmeasured
        Those of them that have a label but no measurement. A new file keeps such rows.
    notes
        Everything that was skipped, merged or assumed.

    Examples
    --------
    See `load_new`.
    """

    name: str
    schema: Schema
    X: Floats
    beyond: Sides
    tamed: dict[int, Floats]
    y: Codes
    rows: Codes
    groups: Codes | None
    weights: Floats | None
    by: Cells | None
    identifiers: dict[str, Cells]
    sample: str | None
    wells: Wells
    context: dict[str, Cells]
    left_out: dict[str, str]
    skipped_rows: list[int]
    unmeasured: Unmeasured
    notes: list[str]

    @property
    def classes(self) -> list[str]:
        """The names of the classes."""
        return self.schema.classes

    @property
    def features(self) -> list[Feature]:
        """The columns that the model uses."""
        return self.schema.features

    @property
    def inputs(self) -> list[Feature]:
        """The feature behind each column of X. One with categories has a column for each."""
        return [feature for feature in self.features for _ in feature.inputs]

    @property
    def units(self) -> Codes:
        """``(n,)``: the groups, or else a number for each row."""
        return np.arange(len(self.y)) if self.groups is None else self.groups

    @property
    def missing_cells(self) -> Codes:
        """``(n,)``: the number of features that each row lacks."""
        widths = [len(feature.inputs) for feature in self.features]
        first_inputs = np.cumsum(widths) - widths
        return np.isnan(self.X)[:, first_inputs].sum(axis=1)

    @property
    def wild_cells(self) -> Codes:
        """``(n,)``: the number of missing-value codes and wild cells in each row."""
        counts = np.zeros(len(self.X), dtype=np.intp)
        for j, written in self.tamed.items():
            counts += ~np.isnan(written) & (written != self.X[:, j])
        return counts

    def intervals(self, rows: Codes | Mask | slice = slice(None)) -> tuple[Floats, Floats]:
        """Return the least and the greatest value that each cell of `rows` may truly have.

        Both have the shape of ``X[rows]``, and equal it at a plain reading. A missing reading may
        lie anywhere in its feature's `span`, and one such as >0.3 from there to the top of it. A
        limit at or past the edge of the audited values is as good as a reading: the model knows
        nothing further out.
        """
        X = self.X[rows]
        beyond = self.beyond[rows]
        inputs = self.inputs
        bottom, top = np.array([feature.span for feature in inputs]).T
        lowest, highest = np.array([f.range.seen if f.range else f.span for f in inputs]).T
        missing = np.isnan(X)
        low = np.where(missing | ((beyond < 0) & (lowest < X)), bottom, X)
        high = np.where(missing | ((beyond > 0) & (highest > X)), top, X)
        return low, high


def load(path: Path, options: Options) -> Dataset:
    """Load the labelled file at `path`, or raise a `ValueError` that names it and the cause.

    Rows without a label or without any measurement are left out, and listed. `load_new` has an
    example.
    """
    data, _ = _load(path, options, lenient=False)
    return data


def load_new(path: Path, options: Options, schema: Schema) -> Dataset:
    r"""Load a file to classify, or raise a `ValueError` that names it and the cause.

    Parameters
    ----------
    path
        The new file. Every sample in it keeps its row, unless `options` has a ``where``.
    options
        They add to those that the audit stored. Labels, if the file has any, serve as a check.
    schema
        The audited file's.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from companion.audit.reading.dataset import load, load_new
    >>> from companion.audit.reading.options import Options
    >>> folder = tempfile.TemporaryDirectory()
    >>> sera, plate = Path(folder.name, "sera.csv"), Path(folder.name, "plate.csv")
    >>> _ = sera.write_text("status,IgG\n" + "well,1\nill,3\n" * 5)
    >>> _ = plate.write_text("Tube,IgG\nA,2\nB,OVRFLW\nC,\n")
    >>> audited = load(sera, Options("status"))
    >>> new = load_new(plate, Options("status"), audited.schema)
    >>> new.identifiers["Tube"].tolist(), new.X[:, 0].tolist(), new.beyond[:, 0].tolist()
    (['A', 'B', 'C'], [2.0, 3.2, nan], [0, 1, 0])
    >>> [ends[:, 0].tolist() for ends in new.intervals()]
    [[2.0, 3.2, 0.8], [2.0, 3.2, 3.2]]
    >>> folder.cleanup()
    """
    data, _ = _load_new(path, options, schema, lenient=False)
    return data


def load_both(path: Path, new_path: Path, options: Options) -> tuple[Dataset, Dataset]:
    """Load a labelled file and a new one. Either may hold a column of --weights, --by or --keep."""
    data, absent = _load(path, options, lenient=True)
    # The schema brings the group, which a new file may lack.
    for_new = replace(options, where=(), group=None, sheet=options.apply_sheet)
    new, absent_from_new = _load_new(new_path, for_new, data.schema, lenient=True)
    for request in absent:
        if request in absent_from_new:
            raise ValueError(f"neither file has a column {request}.")
    if options.where and not data.schema.where:
        new.notes.append("--where chose rows of the audited file only.")
    return data, new


def _load(path: Path, options: Options, *, lenient: bool) -> tuple[Dataset, list[str]]:
    """Return the labelled file's dataset, and the optional columns that it lacks."""
    with _opened(path, Expected({name_key(options.label)}, is_label=True), options) as table:
        label = table.find(options.label, "--label")
        jobs = columns.find_jobs(table, options, label, lenient=lenient)
        filtered = contract.filtered_analytes(table, options.where)
        labels.choose_rows(table, label, options)
        wells.drop_controls(table, label)
        classes, y = labels.read_classes(table, label)

        decimals = Decimals(table, options.decimal)
        used, left_out = columns.learn_measurements(table, y, options, jobs, decimals)
        table.notes += cell_notes(table, used, rows=True)
        features = [column.name for column in used]
        where = contract.learn_filter(table, options, filtered, features, list(left_out))

        blank = np.logical_and.reduce([column.is_empty for column in used])
        unmeasured = Unmeasured(table.rows[blank], y[blank])
        if blank.any():
            table.drop(blank, "without any measurement")
            used = [column.take(~blank) for column in used]
            y = y[~blank]
            labels.check_classes(table.rows, classes, y)

        others = _other_columns(table, left_out, jobs)
        context = _context(table, others)
        group, numbers = groups.audited_groups(table, jobs.group, context, y)
        schema = Schema(
            classes=classes,
            features=[column.feature for column in used],
            label=label,
            group=group,
            smallest_class=groups.smallest_class(group, classes, y, numbers),
            missing=tuple(options.missing),
            above=tuple(options.above),
            below=tuple(options.below),
            merge=tuple(options.merge),
            drop_label=tuple(options.drop_label),
            separator=table.separator,
            decimal=decimals.chosen or "".join(sorted(decimals.shown)),
            where=where,
        )
        sample = wells.find_sample(table, others, jobs.kept)
        described = wells.of_audit(table, sample, others, y)
        data = _assemble(path, schema, table, used, y, jobs, decimals, sample, described)
    data = replace(data, groups=numbers, context=context, left_out=left_out, unmeasured=unmeasured)
    return data, jobs.absent


def _load_new(
    path: Path, options: Options, schema: Schema, *, lenient: bool
) -> tuple[Dataset, list[str]]:
    """Return the new file's dataset, and the optional columns that it lacks."""
    options = schema.extend(options)
    expected = Expected({name_key(feature.name) for feature in schema.features}, is_label=False)
    with _opened(path, expected, options) as table:
        names = [contract.find_column(table, feature) for feature in schema.features]
        jobs = columns.find_jobs(table, options, table.lookup(schema.label), lenient=lenient)
        labels.filter_rows(table, options.where)
        barred = contract.apply_filter(table, schema.where, names)
        y = labels.read_new_labels(table, jobs.label, schema.classes, options)
        y[barred != ""] = -1

        left_out = {name: "not used by the audit" for name in table.columns if name not in names}
        others = _other_columns(table, left_out, jobs)
        sample = wells.find_sample(table, others, jobs.kept)
        typed = {f.name: table.columns[n] for f, n in zip(schema.features, names, strict=True)}
        described = replace(wells.of_plate(table, sample, others, y, barred), typed=typed)
        if sample is None:
            table.notes.append(_no_identifier(list(others)))

        if (barred != "").any():  # Another analyte's cells may hold anything, in any unit.
            for name in [*names, *contract.unit_columns(table)]:
                table.columns[name] = np.where(barred == "", table.columns[name], "")
        # The audited file's decimal mark is a guide only to a file that was saved in the same way.
        alike = schema.separator == table.separator and len(schema.decimal) == 1
        decimals = Decimals(table, options.decimal, habit=schema.decimal if alike else None)
        used = [
            columns.read_measurement(table, name, feature, options, decimals)
            for name, feature in zip(names, schema.features, strict=True)
        ]
        table.notes += cell_notes(table, used, rows=barred == "") + _empty_columns(table, used)

        is_known = sample is not None and others[sample] != Role.ANY
        samples = described.replicates
        if is_known:  # A name ties its rows across plates and visits too.
            samples = wells.number_samples(table, sample, described.kinds)
        numbers = groups.new_groups(table, jobs.group, schema.group, samples)
        data = _assemble(path, schema, table, used, y, jobs, decimals, sample, described)
    return replace(data, groups=numbers, left_out=left_out), jobs.absent


@contextmanager
def _opened(path: Path, expected: Expected, options: Options) -> Iterator[Table]:
    """Give a file's samples, and start each error with its name: an audit may read two."""
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise ValueError(f"{path} {problem}.")
    try:
        table = read_table(path, expected, options)
        margins.set_aside(table, expected)
        yield table
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def _other_columns(table: Table, left_out: dict[str, str], jobs: Jobs) -> dict[str, Role]:
    """Return the roles of the columns that are no input, label or weight."""
    names = {*left_out, jobs.group, jobs.by} - {jobs.label, jobs.weights}
    found = {
        name: roles.role(name, cells) for name, cells in table.columns.items() if name in names
    }
    if jobs.by in found and found[jobs.by] == Role.ANY:
        found[jobs.by] = Role.SETTING
    return found


def _context(table: Table, others: dict[str, Role]) -> dict[str, Cells]:
    """Return the `others`' cells, but for the measurements that the user left out."""
    return {
        name: table.columns[name]
        for name, kind in others.items()
        if kind != Role.ANY or name in table.unnamed or not table.holds_readings(name)
    }


def _empty_columns(table: Table, used: list[Measurement]) -> list[str]:
    empty = [column.name for column in used if np.isnan(column.values).all()]
    if not empty or len(table.rows) == 1:
        return []
    note = f"No row has a reading of {listing(empty)}."
    if table.separator is None:
        note += (
            " If a script wrote formulas there, open the workbook and save it with their values."
        )
    return [note]


def _no_identifier(others: list[str]) -> str:
    note = "No column was taken for the samples' identifier, so they go by their row numbers."
    if others:
        note += f" To copy a column to the output, name it as in {as_typed('--keep', others[0])}."
    return note


def _assemble(
    path: Path,
    schema: Schema,
    table: Table,
    used: list[Measurement],
    y: Codes,
    jobs: Jobs,
    decimals: Decimals,
    sample: str | None,
    described: Wells,
) -> Dataset:
    """Join the measurements, and add what an audited file and a new one have in common."""
    X = np.hstack([column.values for column in used])
    beyond = np.zeros(X.shape, dtype=np.int8)
    tamed = {}
    j = 0
    for column in used:
        beyond[:, j] = column.beyond
        if column.untamed is not None:
            tamed[j] = column.untamed
        j += column.values.shape[1]

    inputs = {column.name for column in used}
    spare = [name for name in table.columns if name not in inputs]
    places = [*roles.named_like(roles.PLATE, spare)[:1], *roles.named_like(roles.WELL, spare)[:1]]
    shown = {sample, *places, jobs.by, *jobs.kept}
    return Dataset(
        name=path.name,
        schema=schema,
        X=X,
        beyond=beyond,
        tamed=tamed,
        y=y,
        rows=table.rows,
        groups=None,
        weights=_weights(table, jobs.weights, decimals, described.is_sample),
        by=_sites(table.columns[jobs.by]) if jobs.by else None,
        identifiers={name: cells for name, cells in table.columns.items() if name in shown},
        sample=sample,
        wells=described,
        context={},
        left_out={},
        skipped_rows=sorted(table.skipped),
        unmeasured=Unmeasured(table.rows[:0], y[:0]),
        notes=table.notes,
    )


def _weights(table: Table, name: str | None, decimals: Decimals, samples: Mask) -> Floats | None:
    """Read the survey weights. A control stands for nobody, and needs none."""
    if name is None:
        return None
    weights = np.where(samples, read_numbers(table, name, decimals).values, 0)
    bad = np.isnan(weights) | (weights < 0)
    if bad.any() or not weights.any():
        problem = "is no weight. Each must be 0 or more, and not all 0."
        raise table.cell_error(name, bad.argmax(), problem)
    return weights


def _sites(cells: Cells) -> Cells:
    levels = labels.read_levels(cells)
    return np.array([*levels.names, "(empty)"], dtype=object)[levels.codes]
