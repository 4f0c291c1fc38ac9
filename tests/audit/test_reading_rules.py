"""The reader's two rules, over seeded tables and random mixtures of their disguises.

1. Every row is accounted for: it comes out, or it is a margin that the test itself added.
2. A rule is a contract: a disguised file gives the clean one's values, or a refusal with the cause.
"""

import csv
import io
import re
from dataclasses import dataclass, field

import numpy as np
import openpyxl
import pytest

from companion.audit.reading.dataset import load, load_new
from companion.audit.reading.options import Options

SEEDS = 100
#: Names that a reader could take for units, summaries or remarks.
AWKWARD = ["S2", "G2", "H3", "Q1", "Q3", "Max", "SD", "N", "Median QC", "Min 7", "pool", "Blank"]


@dataclass
class Sheet:
    """A table as it is typed. `samples` are the rows that must come out."""

    header: list
    samples: list
    titles: list = field(default_factory=list)
    first: list = field(default_factory=list)
    last: list = field(default_factory=list)
    separator: str = ","
    encoding: str = "utf-8"

    def place(self, name):
        return self.header.index(name)

    def row(self, **cells):
        return [cells.get(name, "") for name in self.header]

    def add(self, name, cells):
        self.header.append(name)
        for row, cell in zip(self.samples, cells, strict=False):
            row.append(cell)

    def readings(self):
        return np.array([float(row[self.place("IgG")] or "nan") for row in self.samples])

    def save(self, path):
        rows = [*self.titles, self.header, *self.first, *self.samples, *self.last]
        if self.encoding == "xlsx":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
            return path
        if self.separator == ";":
            rows = [[re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows]
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator).writerows(rows)
        path.write_bytes(text.getvalue().encode(self.encoding))
        return path


def draw(rng, labelled):
    """A clean table. A plate has awkward names and lost readings, often at its ends."""
    size = rng.integers(12, 30) if labelled else rng.integers(2, 30)
    style = rng.choice(["S{}", "{}", "Q{}", "24-{}"])
    names = [style.format(i + rng.choice([100, 1000])) for i in range(size)]
    values = [f"{value:.2f}" for value in rng.uniform(0.5, 3, size)]
    if not labelled:
        for i in {0, size - 1, rng.integers(size)}:
            names[i] = rng.choice([names[i], *AWKWARD])
        for i in rng.choice([0, size - 1], rng.integers(2)):
            values[i] = ""
    sheet = Sheet(["Sample"], [[str(name)] for name in names])
    sheet.add("IgG", values)
    if labelled:
        sheet.add("status", ["infecté", "well"] * size)
    return sheet


# Each disguise leaves the samples as they are. They are applied in this order.


def other_columns(sheet, rng):
    sheet.add("note", ["", "", "haemolysed; redrawn, twice"] * 10)
    sheet.add("Phone", [f"555-010-{1000 + i}" for i in range(30)])


def unit_column(sheet, rng):
    sheet.add("Unit", ["µg/mL"] * 30)


def shuffled_columns(sheet, rng):
    order = rng.permutation(len(sheet.header))
    for row in [sheet.header, *sheet.samples]:
        row[:] = [row[j] for j in order]


def titles(sheet, rng):
    lines = [["Analyte", "IgG"], ["IgG ELISA, plate 4"], [], ["Operator", "AB"], ["Filter", "450"]]
    sheet.titles = [line for line in lines if rng.random() < 0.6]


def unit_row(sheet, rng):
    sheet.first.append(sheet.row(IgG="ug/ml"))


def summaries(sheet, rng):
    for word, statistic in {"Mean": np.nanmean, "Total": np.nansum}.items():
        sheet.last.append(sheet.row(Sample=word, IgG=f"{statistic(sheet.readings()):.2f}"))


def remark(sheet, rng):
    sheet.last += [[], ["Checked on the night shift"]]


def separator(sheet, rng):
    sheet.separator = str(rng.choice([";", "\t", "|"]))


def encoding(sheet, rng):
    sheet.encoding = str(rng.choice(["utf-8-sig", "utf-16", "cp1252", "xlsx"]))


DISGUISES = [other_columns, unit_column, shuffled_columns, titles, unit_row, summaries, remark]
DISGUISES += [separator, encoding]


def disguise(sheet, rng, without=()):
    for change in DISGUISES:
        if rng.random() < 0.5 and change not in without:
            change(sheet, rng)
    return sheet


def assert_read_as_typed(data, sheet):
    assert data.wells.names.tolist() == [row[sheet.place("Sample")] for row in sheet.samples]
    np.testing.assert_array_equal(data.X[:, 0], sheet.readings())
    top = len(sheet.titles) + len(sheet.first) + 2
    assert data.rows.tolist() == list(range(top, top + len(sheet.samples)))
    assert list(data.identifiers) == ["Sample"]


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    sheet = draw(np.random.default_rng(0), labelled=True)
    sheet.add("Unit", ["µg/mL"] * 30)
    sheet.add("Dye", ["FAM"] * 30)
    return load(sheet.save(tmp_path_factory.mktemp("rule") / "sera"), Options("status")).schema


def test_a_disguised_table_gives_the_clean_one(tmp_path):
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        sheet = disguise(draw(rng, labelled=True), rng)
        data = load(sheet.save(tmp_path / f"seed {seed}"), Options("status"))
        assert_read_as_typed(data, sheet)
        assert [data.classes[k] for k in data.y] == [
            r[sheet.place("status")] for r in sheet.samples
        ]


def test_every_sample_of_a_disguised_plate_comes_out_or_is_refused_by_row(tmp_path, schema):
    refused = 0
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        sheet = disguise(draw(rng, labelled=False), rng)
        try:
            new = load_new(sheet.save(tmp_path / f"seed {seed}"), Options(), schema)
        except ValueError as error:
            # Only a sample that is called Max or the like, beside real summaries, is in doubt.
            assert re.search(r"row \d+, column 'Sample': '\w+' heads a row", str(error))
            refused += 1
            continue
        assert_read_as_typed(new, sheet)
    assert refused < SEEDS / 4


def other_unit(sheet, rng):
    sheet.add("Unit", ["ng/mL"] * 30)
    return "'ng/mL'"


def one_row_in_another_unit(sheet, rng):
    sheet.add("Unit", ["g/L"] + ["µg/mL"] * 30)
    return "'g/L'"


def other_dye_only(sheet, rng):
    sheet.add("Dye", ["VIC"] * 30)
    return "only 'VIC'"


def unheaded_column(sheet, rng):
    for row in sheet.samples:
        row.append(f"{rng.uniform(0.5, 3):.2f}")
    return r"row \d+ has .* beyond the last"


def false_mean(sheet, rng):
    sheet.last.append(sheet.row(Sample="Mean", IgG="7.5"))
    return r"row \d+, column 'Sample'"


def other_analyte(sheet, rng):
    sheet.header[sheet.place("IgG")] = "IgM"
    return "no column 'IgG'"


@pytest.mark.parametrize(
    "breach",
    [other_unit, one_row_in_another_unit, other_dye_only, unheaded_column, false_mean]
    + [other_analyte],
)
def test_a_breach_of_the_contract_is_refused_under_any_disguise(tmp_path, schema, breach):
    for seed in range(SEEDS // 5):
        rng = np.random.default_rng(seed)
        sheet = draw(rng, labelled=False)
        disguise(sheet, rng, without=[unit_column, unit_row, summaries, encoding])
        cause = breach(sheet, rng)
        with pytest.raises(ValueError, match=cause):
            load_new(sheet.save(tmp_path / f"seed {seed}"), Options(), schema)


def test_rows_of_another_dye_never_get_a_reading(tmp_path, schema):
    for seed in range(SEEDS // 5):
        rng = np.random.default_rng(seed)
        sheet = draw(rng, labelled=False)
        dyes = np.array(["FAM", *rng.choice(["FAM", "VIC"], len(sheet.samples) - 1)])
        sheet.add("Dye", dyes.tolist())
        disguise(sheet, rng, without=[summaries])
        new = load_new(sheet.save(tmp_path / f"seed {seed}"), Options(), schema)
        np.testing.assert_array_equal(
            new.X[:, 0], np.where(dyes == "FAM", sheet.readings(), np.nan)
        )
        np.testing.assert_array_equal(new.wells.barred != "", dyes == "VIC")
