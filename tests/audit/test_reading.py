"""A table reads the same however it was saved, or is refused with the cause."""

import csv
import io
import json

import numpy as np
import openpyxl
import pytest

from companion.audit.reading import limits
from companion.audit.reading.dataset import load, load_both, load_new
from companion.audit.reading.options import Options
from companion.audit.reading.schema import Schema
from companion.audit.reading.words import percent

CLASSES = ["négatif", "past infection", "positif"]
HEADER = ["sample", "status", "delta", "IgG"]
VALUES = np.random.default_rng(0).normal([0, 5], [2000, 1], (30, 2)).round(2)


def cells(classes=CLASSES):
    rows = [[f"S{i}", classes[i % 3], *map(str, row)] for i, row in enumerate(VALUES.tolist())]
    return [list(HEADER), *rows]


def text(rows=None, separator=",", **options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator="\n", **options).writerows(
        cells() if rows is None else rows
    )
    return buffer.getvalue()


def changed(row, column, value):
    """The table with one cell changed; `row` counts as a spreadsheet does."""
    rows = cells()
    rows[row - 1][HEADER.index(column)] = value
    return text(rows)


def respelled(spell, separator=","):
    return text(
        [HEADER] + [[*r[:2], *(spell(float(v)) for v in r[2:])] for r in cells()[1:]], separator
    )


def with_column(name, values, separator=","):
    return text([[*row, v] for row, v in zip(cells(), [name, *values], strict=True)], separator)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


NATIVE = [HEADER] + [[*row[:2], *map(float, row[2:])] for row in cells()[1:]]
GERMAN = str.maketrans(".,", ",.")


@pytest.fixture
def read(tmp_path):
    def read(content, label="status", **options):
        path = tmp_path / "assay.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, Options(label, **options))

    return read


def summary(statistic, rows=slice(None)):
    """The cells of a row that summarises some rows of the table."""
    return ",".join(f"{value:.2f}" for value in statistic(VALUES[rows], axis=0))


STATISTICS = {"Mean": np.mean, "SD": np.std, "n": np.count_nonzero}
SAME = {
    "plain": text(),
    "tabs": text(separator="\t"),
    "quotes": text(quoting=csv.QUOTE_ALL),
    "decimal commas": respelled(lambda v: str(v).translate(GERMAN), ";"),
    "quoted decimal commas": respelled(lambda v: str(v).translate(GERMAN)),
    "thousands points": respelled(lambda v: f"{v:,}".translate(GERMAN), ";"),
    "thousands commas": respelled(lambda v: f"{v:,}"),
    "thousands spaces": respelled(lambda v: f"{v:,}".replace(",", "\u00a0")),
    "exponents": respelled(lambda v: f"{v:.8E}"),
    "minus signs": respelled(lambda v: str(v).replace("-", "−")),
    "units": respelled(lambda v: f"{v} µg/mL"),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text(separator="\t").encode("utf-16"),
    "utf-16 without a mark": text().encode("utf-16-le"),
    "windows": text().replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": text().replace("\n", "\r"),
    "decomposed accent": text().replace("é", "e\u0301", 3),
    "title": "Serology, plate 4\n\nstatus,final\n" + text(),
    "two header rows": "Details,,Values,\n" + text(),
    "sep line": "sep=;\n" + text(separator=";"),
    "units row": text([HEADER, ["", "", "AU", "mg/L"], *cells()[1:]]),
    "empty rows": text().replace("\nS4,", "\n\n , ,,\nS4,") + ",,,\n\n",
    "repeated header": text([*cells()[:9], HEADER, *cells()[9:]]),
    "totals and a remark": text() + "Total,,12.5,150\nMeasured by the night shift\n",
    "stray spaces": text().replace(",", " , "),
    "trailing separators": text().replace("\n", ",\n"),
    "header case": text([[name.upper() for name in HEADER], *cells()[1:]]),
    "column order": text([row[::-1] for row in cells()]),
    "remark with a line break": with_column("note", ["haemolysed,\nredrawn"] + [""] * 29),
    "remark with a line of commas": with_column("note", [""] * 29 + ["late\na, b, c, d, e, 2"]),
    "row names": text([HEADER, *([i, *row] for i, row in enumerate(cells()[1:], 1))], "\t"),
    "row names with commas": text([HEADER[1:], *cells()[1:]]),
    "row names with spaces": text([HEADER[1:], *cells()[1:]], " ", quoting=csv.QUOTE_ALL),
    "class means": text()
    + "".join(
        f"{word},{name},{summary(statistic, slice(k, None, 3))}\n"
        for word, statistic in STATISTICS.items()
        for k, name in enumerate(CLASSES)
    ),
    "named class means": text() + "".join(f"{c} (mean),,1,2\nSEM {c},,1,2\n" for c in CLASSES),
    "means among the rows": text().replace(
        "\nS9,",
        f"\nAverage,positif,{summary(np.mean, slice(9))}\nMax,,{summary(np.max, slice(9))}\nS9,",
    ),
    "means under the label": text([row[1:] for row in cells()])
    + f"Mean,{summary(np.mean)}\nStd. Dev.,{summary(np.std)}\n",
    "means after an empty cell": text() + f",Median,{summary(np.median)}\n",
    "a title that holds the label": "Endpoint,status\n" + text(),
    "a donor called Max": text().replace("S7,", "Max,").replace("S9,", "SD,"),
    "negatives called N": text().replace("S28,", "N-1,").replace("S29,", "N-2,") + "Mean,,1,2\n",
    "merged heading": text(
        [["sample", "status", "Level", ""], ["", "", *HEADER[2:]], *cells()[1:]]
    ),
    "repeated heading": text([["sample", "status", "Level", "Level"], *cells()]),
    "xlsx merged heading": workbook(a=[[*HEADER[:2], "Level"], ["", "", *HEADER[2:]], *NATIVE[1:]]),
    "xlsx": workbook(data=NATIVE),
    "xlsx with numbers as text": workbook(data=cells()),
    "xlsx off the corner": workbook(data=[["Plate 4"], [], *([None, *row] for row in NATIVE)]),
    "xlsx after a key": workbook(key=[["status", "the true class"]], data=NATIVE),
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_data(read, form):
    data = read(SAME[form])
    assert data.classes == CLASSES
    np.testing.assert_array_equal(data.y, np.arange(30) % 3)
    np.testing.assert_array_equal(data.X, VALUES)
    assert not data.wild_cells.any()


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("title", "rows 1, 3 above"),
        ("units row", "row 2"),
        ("repeated header", "row 10"),
        ("totals and a remark", "row 32"),
        ("totals and a remark", "row 33"),
        ("windows", "cp1252"),
        ("units", "unit"),
        ("xlsx after a key", "not 'key'"),
        ("row names", "row names"),
        ("class means", "9 rows of summaries"),
        ("merged heading", "rows 1, 2"),
    ],
)
def test_nothing_is_skipped_or_guessed_in_silence(read, form, words):
    assert words in " ".join(read(SAME[form]).notes)


def test_rows_keep_their_spreadsheet_numbers(read):
    assert read(SAME["empty rows"]).rows[:6].tolist() == [2, 3, 4, 5, 8, 9]


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [
        ("cp1251", ["здоровый человек", "острая инфекция", "после прививки"]),
        ("cp932", ["ワクチン接種済み", "感染しています", "陰性です"]),
    ],
)
def test_other_windows_code_pages_are_detected(read, encoding, classes):
    assert read(text(cells(classes)).encode(encoding)).classes == classes


def test_text_full_of_control_characters_is_read_after_the_advice(read):
    content = text(cells("abc")).replace("S", "\x1b[1mS")
    with pytest.raises(ValueError, match="--encoding utf-8"):
        read(content)
    assert read(content, encoding="utf-8").classes == ["a", "b", "c"]


def test_a_named_encoding_overrides_the_guess(read):
    classes = ["chory", "słaby", "zdrowy"]
    assert read(text(cells(classes)).encode("cp1250"), encoding="cp1250").classes == classes


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    ("encoding", "classes"),
    [
        ("cp1252", ["négatif", "positif", "vacciné"]),
        ("cp1252", ["Übel", "gut", "mittel"]),
        ("cp1251", ["здоров", "болен", "привит"]),
        ("gb18030", ["阴性", "阳性", "已接种"]),
    ],
)
def test_two_exports_in_different_encodings_do_not_split_a_label(read, encoding, classes, named):
    first = text(cells(classes))
    second = text(cells(classes)[1:]).replace("S", "T")
    with pytest.raises(ValueError, match="mixes two encodings|not all UTF-8|is not gb18030"):
        read(first.encode() + second.encode(encoding), encoding=encoding if named else None)
    assert read(first + second).classes == sorted(classes, key=str.casefold)


def test_one_stray_byte_does_not_garble_the_labels_of_a_utf8_file(read):
    content = text().encode() + "µ1,positif,1,2\n".encode("cp1252")
    with pytest.raises(ValueError, match="not all UTF-8.*--encoding"):
        read(content)


def test_a_word_that_is_utf8_by_chance_is_no_mixture(read):
    assert "女".encode("gb18030").decode() == "Ů"
    content = text(cells(["女", "男", "未知的性别"])).encode("gb18030")
    assert read(content, encoding="gb18030").classes == sorted(["女", "男", "未知的性别"])


def test_labels_merge_by_case_and_spaces_under_the_commonest_spelling(read):
    data = read(changed(3, "status", " PAST  Infection"))
    assert data.classes == CLASSES and data.y[1] == 1
    assert "Merged 'PAST  Infection'" in " ".join(data.notes)


@pytest.mark.parametrize(
    "classes", [["01", "1", "1.5"], ["NA", "None", "null"], ["+", "++", "-"], ["2", "9", "10"]]
)
def test_other_labels_stay_as_written(read, classes):
    assert read(text(cells(classes))).classes == classes


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("<0.01", 0.01),
        ("≥ 250", 250),
        (">999", 999),
        ("", np.nan),
        ("n/a", np.nan),
        ("#DIV/0!", np.nan),
    ],
)
def test_limits_and_gaps_are_read_and_reported_by_row(read, cell, value):
    data = read(changed(7, "IgG", cell))
    np.testing.assert_array_equal(data.X[5], [VALUES[5, 0], value])
    assert any("'IgG'" in note and "row 7" in note for note in data.notes)


@pytest.mark.parametrize("cell", ["ND", "<LOD", "inf", "1e99", "1_0", "1:40", "10³", "4x", "1.2.3"])
def test_a_bad_number_is_refused_by_row_and_column(read, cell):
    with pytest.raises(ValueError, match="row 7, column 'IgG'"):
        read(changed(7, "IgG", cell))


@pytest.mark.parametrize(("cell", "declared"), [("nd", "ND"), ("-999.0", "-999")])
def test_declared_values_count_as_empty(read, cell, declared):
    assert np.isnan(read(changed(7, "IgG", cell), missing=[declared]).X[5, 1])


def test_an_ambiguous_number_follows_the_table_or_the_option_and_is_never_guessed(read):
    counts = ["1,234", "950"] * 15
    assert read(with_column("count", counts)).X[0, 0] == 1234
    alone = text([["status", "count"], *zip(CLASSES * 10, counts, strict=True)], "\t")
    with pytest.raises(ValueError, match="row 2, column 'count'.*1.234 or 1234.*--decimal"):
        read(alone)
    assert read(alone, decimal="comma").X[0, 0] == 1.234
    assert read(alone, decimal="point").X[0, 0] == 1234


def test_a_workbook_may_mix_its_own_numbers_with_decimal_commas_in_text(read):
    rows = [list(row) for row in NATIVE]
    rows[1][3], rows[2][3] = "<0,01", 1.234
    assert read(workbook(data=rows)).X[:2, 1].tolist() == [0.01, 1.234]
    rows = [[*row, value] for row, value in zip(rows, ["n", *["1.234", 950] * 15], strict=True)]
    with pytest.raises(ValueError, match="--decimal"):
        read(workbook(data=rows))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("PatientID", [7 * i for i in range(30)], "identifier"),
        ("order", range(101, 131), "identifier"),
        ("", range(30), "no name"),
        ("sex", "FM" * 15, "text"),
        ("drawn", [f"2024-03-{day:02}" for day in range(1, 31)], "date"),
        ("dilution", [100] * 30, "constant"),
        ("spare", [""] * 30, "empty"),
    ],
)
def test_columns_that_are_no_measurements_are_left_out_and_named(read, name, values, reason):
    data = read(with_column(name, values))
    assert data.X.shape == (30, 2) and data.left_out[name or "column 5"] == reason
    assert repr(name or "column 5") in " ".join(data.notes)


@pytest.mark.parametrize(
    ("name", "values"), [("patient age", [30, 41, 52] * 10), ("Index", VALUES[:, 1] / 7)]
)
def test_a_measurement_is_not_mistaken_for_an_identifier(read, name, values):
    assert name in [feature.name for feature in read(with_column(name, values)).features]


def test_columns_are_chosen_by_name_list_or_pattern(read):
    content = with_column("sex", "FM" * 15)

    def inputs(**options):
        return [name for feature in read(content, **options).features for name in feature.inputs]

    assert inputs(columns=["ig*"]) == inputs(ignore=["DELTA"]) == ["IgG"]
    assert inputs(columns=["IgG, delta"]) == inputs(columns=["*"]) == ["delta", "IgG"]
    assert inputs(columns=["*", "sex"]) == ["delta", "IgG", "sex = F", "sex = M"]


def test_rows_without_a_label_or_any_measurement_are_listed(read):
    rows = cells()
    rows[4][1], rows[8][2:] = "", ["", ""]
    data = read(text(rows))
    assert data.skipped_rows == [5, 9] and len(data.y) == len(data.identifiers["sample"]) == 28
    assert data.unmeasured.rows.tolist() == [9] and data.unmeasured.y.tolist() == [1]
    assert "row 5" in " ".join(data.notes) and "row 9" in " ".join(data.notes)


def test_spellings_of_a_group_agree_and_rows_without_one_stand_alone(read):
    donors = ["a1", "A 1", "7", "7.0", "", "", *range(100, 124)]
    groups = read(with_column("donor", donors), group="donor").groups
    assert groups[0] == groups[1] and groups[2] == groups[3] and len(set(groups)) == 28


REFUSED = {
    "row 32, column 'sample': 'Mean' heads a row that holds no such": (
        text() + "Mean,positif,1,2\n",
        {},
    ),
    "row 1 looks like a sample, but stands above": (text([cells()[1], HEADER, *cells()[2:]]), {}),
    "row 32 names the columns again": (text() + "sample,status,IgG,delta\nS,positif,1,2\n", {}),
    "the file is empty": ("\n\n", {}),
    "no data rows": ("status,IgG\n", {}),
    "Did you mean 'status'.*'sample', 'status', 'delta', 'IgG'": (text(), {"label": "staus"}),
    "no column 'positif'.*'sample', 'status'": (text(), {"label": "positif"}),
    r"no column 'donor' \(--group\)": (text(), {"group": "donor"}),
    r"no column 'IgA' \(--ignore\)": (text(), {"ignore": ["IgA"]}),
    "both --label and --columns": (text(), {"columns": ["status"]}),
    "add a row of column names": (text([row[1:] for row in cells()[1:]]), {}),
    "limit of 20 classes": (text(), {"label": "IgG"}),
    "row 2 has '87' beyond": (
        text([["status", "IgG"], *(r[1:4:2] for r in cells()[1:])]).replace(".", ","),
        {},
    ),
    r"no row has 'positve' \(--drop-label\)": (text(), {"drop_label": ["positve"]}),
    r"no row has 'b' \(--merge\)": (text(), {"merge": ["a=positif,b"]}),
    "to two classes": (text(), {"merge": ["a=positif", "b=positif"]}),
    r"no row has 'x' \(--where status\)": (text(), {"where": ["status!=x"]}),
    "no row meets": (text(), {"where": ["status=positif", "status!=positif"]}),
    r"no column 'site' \(--by\)": (text(), {"by": "site"}),
    "both --label and --weights": (text(), {"weights": "status"}),
    "row 3, column 'w': '-1' is no weight": (with_column("w", [1, -1] * 15), {"weights": "w"}),
    "row 3, column 'w': '' is no weight": (with_column("w", [1, ""] * 15), {"weights": "w"}),
    "only the class 'a'": (text(cells("aaa")), {}),
    r"'postif'.*\(row 4\).*Did you mean 'positif'": (changed(4, "status", "postif"), {}),
    "only 1 group": (with_column("site", "abc" * 10), {"group": "site"}),
    "no column holds measurements": (text([row[:2] for row in cells()]), {}),
    "columns 4 and 5 are both named 'IgG'": (with_column("IgG", range(30)), {}),
    "row 32 has '5' beyond": (text() + "S,positif,1,2,5\n", {}),
    "row 32 has 3 cells": (text() + "S,positif,1\n", {}),
    "row 6 opens a quotation mark": (text().replace("\nS4,", '\n"S4,'), {}),
    "column 'dose'.*not in the unit of": (with_column("dose", ["1 g"] + ["5 mg"] * 29), {}),
    "--separator space": (text().replace(",", " "), {}),
    "line 32 is not utf-8": (
        text().encode() + "S,vacciné,1,2\n".encode("cp1252"),
        {"encoding": "utf-8"},
    ),
    "mixes two encodings, and has 'négatif' in both": (
        text().encode() + "S,négatif,1,2\n".encode("cp1252"),
        {},
    ),
    "--encoding 'latin-99' is unknown": (text(), {"encoding": "latin-99"}),
    "not a text file": (bytes(range(256)) * 9, {}),
    "old .xls": (b"\xd0\xcf\x11\xe0" + bytes(99), {}),
    "not a readable xlsx": (SAME["xlsx"][:900], {}),
    "sheets 'a', 'b' could each": (workbook(a=NATIVE, b=NATIVE), {}),
    "no sheet 'b'. It has 'data'": (SAME["xlsx"], {"sheet": "b"}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(read, cause):
    content, options = REFUSED[cause]
    with pytest.raises(ValueError, match=f"^assay.csv: .*{cause}"):
        read(content, **options)


@pytest.mark.parametrize("form", ["plain", "xlsx"])
@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits_are_enforced(read, monkeypatch, limit, form):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(ValueError, match="limit"):
        read(SAME[form])


def test_a_stray_cell_in_a_far_corner_is_refused_before_it_fills_the_memory(read):
    book, buffer = openpyxl.load_workbook(io.BytesIO(SAME["xlsx"])), io.BytesIO()
    book.active["ZZ200000"] = "oops"
    book.save(buffer)
    with pytest.raises(ValueError, match="column ZZ and row 200000"):
        read(buffer.getvalue())


def test_a_separator_that_is_not_found_is_read_after_the_advice(read):
    assert read(text(cells("abc"), " "), separator="space").classes == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [
        ("gb18030", ["阳性", "阴性"]),
        ("gb18030", ["女", "男"]),
        ("cp950", ["陰性", "陽性"]),
        ("cp932", ["陰性", "陽性"]),
        ("cp949", ["양성", "음성"]),
        ("cp1251", ["да", "нет"]),
        ("cp1253", ["ναι", "όχι"]),
    ],
)
@pytest.mark.parametrize("size", [10, 96])
def test_short_words_of_another_script_are_read_rightly_or_refused(read, encoding, classes, size):
    content = table(status=classes * (size // 2), IgG=np.arange(size) / 7).encode(encoding)
    try:
        data = read(content)
    except ValueError as error:
        assert "--encoding" in str(error)
        data = read(content, encoding=encoding)
    assert data.classes == classes


@pytest.mark.parametrize("word", ["5 µg/mL", "Größe", "37 °C", "não", "a – b", "l’été", "kg/m²"])
def test_western_text_needs_no_option(read, word):
    assert word in read(text(cells(["x", "y", word])).encode("cp1252")).classes


def test_a_new_file_is_matched_by_column_name_and_category(read, tmp_path):
    options = Options("status", columns=["*", "sex"])
    audited = read(with_column("sex", "FM" * 15), columns=options.columns)
    path = tmp_path / "new.csv"
    path.write_text("New samples\nSEX;igg;Delta\nm;1,5;<2\n")
    new = load_new(path, options, audited.schema)
    assert new.X.tolist() == [[2, 1.5, 0, 1]] and new.y.tolist() == [-1]
    for content, cause in [
        ("sex,IgG\nM,1\n", "no column 'delta'"),
        ("sex,IgG,delta\nX,1,2\n", "row 2, column 'sex'"),
    ]:
        path.write_text(content)
        with pytest.raises(ValueError, match=f"new.csv: .*{cause}"):
            load_new(path, options, audited.schema)


def table(**columns):
    return text([list(columns), *zip(*columns.values(), strict=True)])


def names(data):
    return [feature.name for feature in data.features]


@pytest.mark.parametrize(
    ("encoding", "label", "word"),
    [
        ("cp1250", "zakażenie", "słaby"),
        ("cp1254", "teşhis", "sağlam"),
        ("cp1257", "būsena", "sveikė"),
        ("iso8859_2", "diagnoza końcowa ś", "słaby"),
        ("mac_roman", "état", "négatif"),
    ],
)
def test_a_code_page_that_is_not_detected_is_asked_for(read, encoding, label, word):
    content = table(**{label: ["a", word] * 15, "IgG": VALUES[:, 1]}).encode(encoding)
    with pytest.raises(ValueError, match="--encoding cp1250"):
        read(content, label)
    assert read(content, label, encoding=encoding).classes == ["a", word]


def test_labels_written_as_whole_numbers_and_as_decimals_are_one_class(read):
    data = read(table(status=["0.0", "1,0", "0.0", "1.00", "0", "1"] * 5, IgG=VALUES[:, 1]))
    assert data.classes == ["0", "1"] and data.y.tolist() == [0, 1] * 15
    assert "Merged '0.0' into the label '0'" in " ".join(data.notes)


@pytest.mark.parametrize(
    ("separator", "mark", "decimal"),
    [("\t", ".", "comma"), (",", ".", "comma"), (";", ",", "point")],
)
def test_thousands_among_whole_numbers_are_not_taken_for_decimals(read, separator, mark, decimal):
    counts = ["770", f"1{mark}180", "846"] * 10
    content = text([["status", "n"], *zip(CLASSES * 10, counts, strict=True)], separator)
    with pytest.raises(ValueError, match="row 3, column 'n'.*1.18 or 1180"):
        read(content)
    data = read(content, decimal=decimal)
    assert data.X[:3, 0].tolist() == [770, 1180, 846] and "thousands mark" in data.notes[-1]
    assert read(content.replace("770", "12").replace("846", f"2{mark}846")).X[1, 0] == 1.18


@pytest.mark.parametrize("first", [True, False])
def test_names_that_repeat_under_merged_headings_get_their_heading(read, first):
    upper, lower = ["status" * first, "IgG", "", "IgM", ""], ["status" * (not first), *"SNSN"]
    data = read(text([upper, lower, *([*r[1:], *r[2:]] for r in cells()[1:])]))
    assert names(data) == ["IgG N", "IgG S", "IgM N", "IgM S"]
    np.testing.assert_array_equal(data.X[:, 1], VALUES[:, 0])


def test_a_class_called_average_is_no_summary(read):
    rows = sorted(row[1:] for row in cells(["a", "b", "total"])[1:])
    assert len(read(text([HEADER[1:], *rows])).y) == 30


@pytest.mark.parametrize(("key", "value"), [("analyte", "value"), ("Antigen", "MFI"), ("x", "od")])
def test_long_format_is_refused_unless_one_analyte_is_chosen(read, key, value):
    columns = {"id": np.repeat(range(30), 2), "status": np.repeat(CLASSES * 10, 2)}
    content = table(**columns, **{key: ["IgG", "IgM"] * 30, value: VALUES.ravel()})
    with pytest.raises(ValueError, match=f"long format.*'{key}'"):
        read(content)
    np.testing.assert_array_equal(read(content, where=[f"{key}=igm"]).X[:, 0], VALUES[:, 1])
    assert len(read(content.replace(key, "replicate", 1)).y) == 60


def test_a_very_hidden_sheet_is_read_only_by_name(read):
    book, buffer = (
        openpyxl.load_workbook(io.BytesIO(workbook(a=NATIVE, b=NATIVE[:16]))),
        io.BytesIO(),
    )
    book["b"].sheet_state = "veryHidden"
    book.save(buffer)
    assert len(read(buffer.getvalue()).y) == 30 and len(read(buffer.getvalue(), sheet="b").y) == 15


def test_like_columns_share_one_note(read):
    columns = {f"m{j}": ["", "<0.1", *VALUES[2:, 1] + j] for j in range(45)}
    notes = read(table(status=CLASSES * 10, IgG=VALUES[:, 1], **columns)).notes
    assert len(notes) == 2 and all("and 41 more: 45 cells" in note for note in notes)


def test_labels_are_merged_and_dropped_without_touching_measurements(read):
    content = table(status=[*"0120120123"] * 3, score=[3, 1, 2] * 10)
    with pytest.raises(ValueError, match='--drop-label "3"'):
        read(content)
    data = read(content, merge=["1 or 2=1, 2"], drop_label=["3"])
    assert data.classes == ["0", "1 or 2"] and data.y.tolist() == [0, 1, 1] * 9
    assert data.skipped_rows == [11, 21, 31] and (data.X == 3).sum() == 9
    assert "without a label" not in " ".join(data.notes)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["site=a,B"], [2, 3]),
        (["site != a"], [3, 4, 5, 6]),
        (["site=c, d"], [4]),
        (["site!=", "site!=a,b"], [4, 6]),
    ],
)
def test_rows_are_chosen_by_their_values(read, where, kept):
    sites = ["a", "b", "c, d", "", "c"] * 12
    data = read(table(status=[*"pn"] * 30, site=sites, IgG=VALUES.ravel()), where=where)
    assert data.rows.tolist() == [5 * i + row for i in range(12) for row in kept]


@pytest.mark.parametrize("option", [{"merge": ["a"]}, {"where": ["site"]}, {"where": ["age>=5"]}])
def test_a_malformed_option_is_refused(option):
    with pytest.raises(ValueError, match="takes"):
        Options("status", **option)


def test_weights_and_by_are_no_measurements_and_may_be_in_either_file(read, tmp_path):
    content = table(
        status=CLASSES * 10, IgG=VALUES[:, 1], w=[0, 1.5] * 15, round=[1, "1.0", ""] * 10
    )
    data = read(content, weights="w", by="round")
    assert names(data) == ["IgG"] and data.weights.tolist() == [0, 1.5] * 15
    assert data.by.tolist() == ["1", "1", "(empty)"] * 10
    (plain := tmp_path / "plain.csv").write_text(
        table(status=CLASSES * 10, IgG=VALUES[:, 1]), "utf-8"
    )
    data, new = load_both(plain, tmp_path / "assay.csv", Options("status", weights="w", by="round"))
    assert data.weights is data.by is None and new.weights[1] == 1.5 and new.by[0] == "1"
    with pytest.raises(ValueError, match=r"neither file has a column 'w' \(--weights\)"):
        load_both(plain, plain, Options("status", weights="w"))


PERSONAL = {
    "plate": ["P1", "P2"] * 15,
    "run": ["1 Mar 2024", "2 Mar 2024"] * 15,
    "birth_date": range(25000, 28000, 100),
    "drawn": range(20240301, 20240331),
    "DOB": ["3.4.1970"] * 30,
    "patient": [f"{first} {last}" for first in ("Aa", "Bb", "Cc") for last in "DEFGHIJKLM"],
    "patient_name": "abc" * 10,
    "MRN": [7919 * i * i for i in range(30)],
    "phone": range(5550100, 5550130),
    "Social Sec #": [f"{100 + i}-45-6789" for i in range(30)],
    "Kontakt": [f"555-010-{1000 + i}" for i in range(30)],
    "Auftrag": [f"X-{i}" for i in range(30)],
    "donor": [f"D{i}" for i in range(30)],
    "Sample ID": [f"S{i}" for i in range(30)],
    "birth weight": VALUES[:, 1],
    "status": CLASSES * 10,
}


@pytest.mark.parametrize("options", [{}, {"columns": ["birth weight"]}, {"group": "MRN"}])
def test_dates_and_personal_columns_are_shown_only_on_request(read, tmp_path, options):
    data = read(table(**PERSONAL), **options)
    new = load_new(tmp_path / "assay.csv", Options("status"), data.schema)
    assert list(data.identifiers) == list(new.identifiers) == ["plate", "Sample ID"]
    assert names(data) == ["birth weight"] and data.sample == new.sample == "Sample ID"
    assert "DOB" in read(table(**PERSONAL), keep=["dob"], **options).identifiers


def test_a_stored_schema_reads_a_new_file_and_holds_no_identifier(read, tmp_path):
    options = {"merge": ["ill=positif,past infection"], "missing": ["ND"], "group": "sample"}
    stored = json.dumps(read(text(), where=["sample!=S7"], **options).schema.to_json())
    assert "S7" not in stored and "S1" not in stored
    (path := tmp_path / "new.csv").write_text("status,IgG,delta\npositif,ND,1\nother,5,2\n")
    new = load_new(path, Options("status"), Schema.from_json(json.loads(stored)))
    assert new.y.tolist() == [0, -1] and new.groups is None
    np.testing.assert_array_equal(new.X, [[1, np.nan], [2, 5]])


def test_a_new_row_is_read_the_same_whatever_rows_are_beside_it(read, tmp_path):
    stored, path = read(text()).schema, tmp_path / "new.csv"

    def values(*lines):
        path.write_text("delta,IgG\n" + "\n".join(lines))
        return load_new(path, Options("status"), stored).X

    lines = ["770,5000", "1.180,6000", "846,-999", "120,7", "5,9"]
    np.testing.assert_array_equal(values(*lines), np.vstack([values(line) for line in lines]))
    top = VALUES[:, 1].max()
    np.testing.assert_array_equal(values(*lines)[:, 1], [top, top, np.nan, 7, 9])


def test_a_row_of_units_must_agree_with_the_audited_one(read, tmp_path):
    data = read(SAME["units row"])
    (path := tmp_path / "new.csv").write_text(SAME["units row"].replace("mg/L", "g/L"), "utf-8")
    with pytest.raises(ValueError, match="'IgG' is in 'g/L'.*'mg/L'"):
        load_new(path, Options("status"), data.schema)


def test_a_damaged_or_later_schema_is_refused(read):
    good = read(text()).schema.to_json()
    feature = good["features"][0]
    ranges = [{"seen": [1e9, 0]}, {"far": [0]}, {"wild": [np.nan, 1]}, {"codes": ["x"]}]
    features = [feature | {"range": feature["range"] | part} for part in ranges]
    features += [feature | part for part in [{"stand_ins": [2, 1]}, {"titre": 1}, {"series": "x"}]]
    features += [feature | {"range": None}, feature | {"name": 3}, {}, "IgG"]
    damaged = [None, [], *({k: v for k, v in good.items() if k != key} for key in good)]
    damaged += [good | {key: {"a": 1}} for key in good] + [
        good | {"features": [f]} for f in features
    ]
    for broken in damaged:
        with pytest.raises(ValueError, match="damaged"):
            Schema.from_json(broken)
    with pytest.raises(ValueError, match="later version"):
        Schema.from_json(good | {"format_version": 4})


def test_shares_near_none_and_all_are_not_rounded_to_them():
    shares = [0, 1.2e-6, 0.0002, 0.00456, 0.1, 0.123, 0.9998, 1]
    shown = ["0%", "0.0001%", "0.02%", "0.5%", "10%", "12.3%", "99.98%", "100%"]
    assert list(map(percent, shares)) == shown
