"""Load a file as the arrays that a model needs, with a note of everything done to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from zipfile import is_zipfile

import numpy as np

from companion._shared.arrays import Codes, Floats, Mask
from companion.audit.reading import columns, extras, labels
from companion.audit.reading.cells import Cells, Marks, Sides
from companion.audit.reading.decimals import Decimals
from companion.audit.reading.features import Feature
from companion.audit.reading.measurements import Measurement, Source, cell_notes, read_feature
from companion.audit.reading.options import Options
from companion.audit.reading.roles import Role, role
from companion.audit.reading.schema import Schema
from companion.audit.reading.table import Table, read_table
from companion.audit.reading.wells import Wells, read_wells
from companion.audit.reading.words import as_typed, listing

#: In a text file larger than this, the first rows are tried before the rest is read.
LARGE_BYTES = 2_000_000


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
        ``(n,)``, or None: each row's group as a number, its survey weight, and its site.
    identifiers, sample
        The columns that may be written out, and the name of the one that names a row best.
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
    def beyond_cells(self) -> Codes:
        """``(n,)``: the number of readings in each row that lie beyond a limit or the range."""
        return np.count_nonzero(self.beyond, axis=1)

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
    options = replace(options, label=schema.label, apply_sheet=options.apply_sheet or options.sheet)
    data, _ = _load_new(path, options, schema, lenient=False)
    return data


def load_both(path: Path, new_path: Path, options: Options) -> tuple[Dataset, Dataset]:
    """Load a labelled file and a new one. Either may hold a column of --weights, --by or --keep."""
    data, absent = _load(path, options, lenient=True)
    # The schema brings the group, which a new file may lack.
    for_new = replace(options, where=(), group=None)
    new, absent_from_new = _load_new(new_path, for_new, data.schema, lenient=True)
    for request in absent:
        if request in absent_from_new:
            raise ValueError(f"neither file has a column {request}.")
    if options.where:
        new.notes.append("--where chose rows of the audited file only.")
    return data, new


def _load(path: Path, options: Options, *, lenient: bool) -> tuple[Dataset, list[str]]:
    """Return the labelled file's dataset, and the optional columns that it lacks."""
    marks = Marks(options)
    with _naming(path):
        if path.stat().st_size > LARGE_BYTES and not is_zipfile(path):
            _try_first_rows(path, options, marks)
        table = read_table(
            path, [options.label], marks, title=options.sheet, encoding=options.encoding
        )
        with _doubting_encoding(table):
            return _audited_dataset(path, table, options, marks, lenient)


def _audited_dataset(
    path: Path, table: Table, options: Options, marks: Marks, lenient: bool
) -> tuple[Dataset, list[str]]:
    """Choose the rows and the measurements, and learn the schema from them."""
    label = table.find(options.label, "--label")
    classes, y, _ = labels.read_labels(table, label, options)
    labels.check_classes(table.rows, classes, y, units=table.rows)

    jobs = extras.find_jobs(table, options, label, lenient=lenient)
    source = Source(table, marks, Decimals(table, options.decimal), options.missing)
    used, left_out = columns.select(source, y, options, jobs.claims)
    table.notes += cell_notes(table, used)

    blank = _drop_unmeasured(used)
    unmeasured = Unmeasured(table.rows[blank], y[blank])
    table.drop(blank, "without any measurement")
    y = y[~blank]
    groups = labels.read_groups(table, jobs.group) if jobs.group else None
    units = table.rows if groups is None else groups
    labels.check_classes(table.rows, classes, y, units)

    schema = Schema(
        classes=classes,
        features=[column.feature for column in used],
        label=label,
        group=options.group,
        smallest_class=min(len(np.unique(units[y == k])) for k in range(len(classes))),
        missing=tuple(options.missing),
        above=tuple(options.above),
        below=tuple(options.below),
        merge=tuple(options.merge),
        drop_label=tuple(options.drop_label),
        separator=table.separator,
        decimal=source.decimals.chosen or "".join(sorted(source.decimals.shown)),
    )
    data = _assemble(path, schema, source, used, jobs, left_out, y, groups)
    return replace(data, unmeasured=unmeasured), jobs.absent


def _load_new(
    path: Path, options: Options, schema: Schema, *, lenient: bool
) -> tuple[Dataset, list[str]]:
    """Return the new file's dataset, and the optional columns that it lacks."""
    options = schema.extend(options)
    marks = Marks(options)
    with _naming(path):
        names = [feature.name for feature in schema.features]
        table = read_table(path, names, marks, title=options.apply_sheet, encoding=options.encoding)
        with _doubting_encoding(table):
            return _new_dataset(path, table, options, marks, schema, lenient)


def _new_dataset(
    path: Path, table: Table, options: Options, marks: Marks, schema: Schema, lenient: bool
) -> tuple[Dataset, list[str]]:
    """Read the schema's measurements in every row."""
    jobs = extras.find_jobs(table, options, table.lookup(options.label), lenient=lenient)
    labels.filter_rows(table, options.where)
    y = np.full(len(table.rows), -1)
    if jobs.label:
        y = labels.read_new_labels(table, jobs.label, schema.classes, options)

    # The audited file's decimal mark is a guide only to a file that was saved in the same way.
    alike = schema.separator == table.separator and len(schema.decimal) == 1
    decimals = Decimals(table, options.decimal, habit=schema.decimal if alike else None)
    source = Source(table, marks, decimals, options.missing)
    used = [read_feature(source, feature) for feature in schema.features]
    table.notes += cell_notes(table, used) + _empty_columns(table, used)
    used_names = {column.name for column in used}
    left_out = {n: "not used by the audit" for n in table.columns if n not in used_names}

    jobs.group = jobs.group or _audited_group(table, schema)
    groups = labels.read_groups(table, jobs.group) if jobs.group else None
    data = _assemble(path, schema, source, used, jobs, left_out, y, groups)
    if data.sample is None:
        data.notes.append(_no_identifier(data))
    return data, jobs.absent


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Start each error with the file's name: an audit may read two."""
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise ValueError(f"{path} {problem}.")
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


@contextmanager
def _doubting_encoding(table: Table) -> Iterator[None]:
    """A wrongly guessed code page shows as a name, label or unit that does not match."""
    try:
        yield
    except ValueError as error:
        if not table.guessed_encoding or str(error).isascii():
            raise
        raise ValueError(
            f"{error} The file was read as {table.guessed_encoding}. If names look garbled, give "
            "its encoding, as in --encoding cp1250, or save it as 'CSV UTF-8'."
        ) from None


def _try_first_rows(path: Path, options: Options, marks: Marks) -> None:
    """Refuse a wrong --label at once, and not after a minute of reading."""
    top = read_table(
        path, [options.label], marks, title=options.sheet, encoding=options.encoding, whole=False
    )
    with _doubting_encoding(top):
        label = top.find(options.label, "--label")
        if not options.where:
            labels.read_labels(top, label, options, whole=False)


def _drop_unmeasured(used: list[Measurement]) -> Mask:
    """Take the rows in which every value is missing out of each measurement, and return them."""
    blank = np.ones(len(used[0].values), dtype=bool)
    for column in used:
        # A row with a suspected code such as -999 stays, so that the checks can name it.
        written = column.values[:, 0] if column.untamed is None else column.untamed
        blank &= np.isnan(written)
    if blank.any():
        for column in used:
            column.values = column.values[~blank]
            column.beyond = column.beyond[~blank]
            if column.untamed is not None:
                column.untamed = column.untamed[~blank]
    return blank


def _audited_group(table: Table, schema: Schema) -> str | None:
    """Return the column of the audit's --group, if the new file has it and fills it."""
    name = table.lookup(schema.group) if schema.group else None
    return name if name and (table.columns[name] != "").any() else None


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


def _no_identifier(data: Dataset) -> str:
    note = "No column was taken for the samples' identifier, so they go by their row numbers."
    hidden = [name for name in data.left_out if name not in data.identifiers]
    if hidden:
        note += f" To copy a column to the output, name it as in {as_typed('--keep', hidden[0])}."
    return note


def _assemble(
    path: Path,
    schema: Schema,
    source: Source,
    used: list[Measurement],
    jobs: extras.Jobs,
    left_out: dict[str, str],
    y: Codes,
    groups: Codes | None,
) -> Dataset:
    """Join the measurements, and add the columns that go with them."""
    table = source.table
    X = np.hstack([column.values for column in used])
    beyond = np.zeros(X.shape, dtype=np.int8)
    tamed = {}
    j = 0
    for column in used:
        beyond[:, j] = column.beyond
        if column.untamed is not None:
            tamed[j] = column.untamed
        j += column.values.shape[1]

    # The columns that are no input may name the rows, or give the checks their context.
    others = {*left_out, jobs.group, jobs.by} - {jobs.label, jobs.weights}
    roles = {name: role(name, cells) for name, cells in table.columns.items() if name in others}
    identifiers, sample = extras.find_identifiers(table, roles, jobs)
    shown = {*identifiers, jobs.by, *jobs.kept}
    context = {}
    for name, kind in roles.items():
        is_text = left_out.get(name) in (columns.TEXT, columns.NO_NAME)
        if kind != Role.ANY or is_text or name == jobs.by:
            context[name] = table.columns[name]

    return Dataset(
        name=path.name,
        schema=schema,
        X=X,
        beyond=beyond,
        tamed=tamed,
        y=y,
        rows=table.rows,
        groups=groups,
        weights=extras.read_weights(source, jobs.weights) if jobs.weights else None,
        by=extras.read_sites(table.columns[jobs.by]) if jobs.by else None,
        identifiers={name: cells for name, cells in table.columns.items() if name in shown},
        sample=sample,
        wells=read_wells(table, sample, used),
        context=context,
        left_out=left_out,
        skipped_rows=sorted(table.skipped),
        unmeasured=Unmeasured(table.rows[:0], y[:0]),
        notes=table.notes,
    )
