"""Every sample of a plate is read, under its identifier, and no reading is made up."""

import json
import math
import re
import shlex

import numpy as np
import pytest

from companion.audit.reading.dataset import load, load_both, load_new
from companion.audit.reading.features import Feature
from companion.audit.reading.options import Options
from companion.audit.reading.schema import Schema

# IgG runs from 0.1 to 2.0, and IgM from 0.2 to 0.6.
SERA = "status,IgG,IgM\n" + "".join(
    f"{'ill' if i > 10 else 'well'},{i / 10},{0.2 + i % 5 / 10:.1f}\n" for i in range(1, 21)
)
BOTTOM, TOP = 0.05, 2.19
WHOLE = [f"P{i:02},0.{i + 10},0.3" for i in range(1, 13)]


def lines(*rows):
    return "\n".join(rows) + "\n"


@pytest.fixture
def audited(tmp_path):
    def audited(content=SERA, **options):
        path = tmp_path / "sera.csv"
        path.write_text(content, "utf-8")
        return load(path, Options("status", **options))

    return audited


@pytest.fixture
def plate(tmp_path, audited):
    def plate(*rows, rule=None, **options):
        stored = json.dumps((rule or audited()).schema.to_json())
        path = tmp_path / "plate.csv"
        path.write_text(lines(*rows), "utf-8")
        return load_new(path, Options("status", **options), Schema.from_json(json.loads(stored)))

    return plate


def samples(data):
    return data.identifiers[data.sample].tolist()


@pytest.mark.parametrize("place", [0, 5, 12])
@pytest.mark.parametrize("name", ["P99", "Blank", "Neg ctrl", "Max", "P99: tube not received"])
@pytest.mark.parametrize("cells", ["", ",,", ",n/a,#VALUE!", ",OVRFLW,OOR <"])
def test_a_sample_without_a_number_keeps_its_place(plate, place, name, cells):
    rows = [*WHOLE[:place], name + cells, *WHOLE[place:]]
    new = plate("sample_id,IgG,IgM", *rows)
    assert samples(new) == [row.split(",")[0] for row in rows]
    assert new.missing_cells[place] + np.count_nonzero(new.beyond[place]) == 2
    assert new.missing_cells.sum() + np.count_nonzero(new.beyond) == 2


@pytest.mark.parametrize("place", [0, 12])
@pytest.mark.parametrize("row", ["P99,ND,N/D", "Blank,ND,N/D", ",ND,"])
def test_unknown_words_in_the_first_or_last_row_are_no_units_or_remarks(plate, place, row):
    rows = [*WHOLE[:place], row, *WHOLE[place:]]
    if row.startswith(","):
        rows = [row[row.index(",") + 1 :] for row in rows]
    with pytest.raises(ValueError, match=f"row {place + 2}, column 'IgG': 'ND' is not a number"):
        plate("IgG,IgM" if row.startswith(",") else "id,IgG,IgM", *rows)


def test_a_first_sample_without_a_label_is_no_row_of_units(plate):
    with pytest.raises(ValueError, match="row 2, column 'IgG': 'ND' is not a number"):
        plate("id,IgG,IgM,status", "P0,ND,ND,", "P1,1,0.3,ill", "P2,0.2,0.3,well")


def test_codes_name_the_samples_before_wells_do(plate):
    new = plate("Well,IgG,IgM,Auftrag", "A1,1,0.3,X-17", "A2,0.2,0.3,X-40")
    assert samples(new) == ["X-17", "X-40"] and list(new.identifiers) == ["Well", "Auftrag"]


def test_remarks_and_summaries_below_a_lost_sample_are_still_skipped(plate):
    ends = ["P99,,", "Mean,0.2,0.3", "SD,0.1,0", "Read by: AB", "Checked on the night shift"]
    assert samples(plate("id,IgG,IgM", *WHOLE, *ends))[-2:] == ["P12", "P99"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("SID", ["1042", "1187", "2001"]),
        ("Tube", ["a", "b", "c"]),
        ("Lab no.", ["007", "019", "120"]),
        ("Name", ["P1", "P2", "P3"]),
        ("Well", ["A1", "A2", "A3"]),
        ("Auftrag", ["X-17", "X-18", "X-40"]),
        ("Muestra", ["1042", "1187", "2001"]),
        ("Sample ID", ["20240301", "20240302", "20240303"]),
        ("Sample ID", ["24.001", "24.002", "24.007"]),
        ("", ["blank", "low", "high"]),
        ("Code", ["K7"]),
    ],
)
def test_an_identifier_is_found_whatever_it_is_called(plate, name, cells):
    new = plate(f"{name},IgG,IgM,kit,IgA", *(f"{c},1,0.3,K2,0.{i}5" for i, c in enumerate(cells)))
    assert samples(new) == cells and len(new.identifiers) == 1


def test_one_column_names_the_samples_and_other_codes_are_not_copied(audited):
    rows = SERA.splitlines()
    rows = [f"{row},{100 + 7 * i * i},X-{i}" for i, row in enumerate(rows[1:])]
    data = audited(lines("status,IgG,IgM,SID,Auftrag", *rows))
    assert list(data.identifiers) == ["SID"] and len(data.features) == 2


@pytest.mark.parametrize("name", ["Name", "Wer"])
def test_peoples_names_are_copied_only_after_the_advice_to_keep_them(plate, name):
    rows = [f"{name},IgG,IgM", "Aa Bb,1,0.3", "Cc Dd,2,0.3"]
    new = plate(*rows)
    assert new.identifiers == {} and f'--keep "{name}"' in new.notes[-1]
    kept = plate(*rows, keep=[name])
    assert samples(kept) == ["Aa Bb", "Cc Dd"] and kept.notes == []


@pytest.mark.parametrize(
    ("cell", "value", "side", "interval"),
    [
        ("0.7", 0.7, 0, (0.7, 0.7)),
        ("", np.nan, 0, (BOTTOM, TOP)),
        ("-999", np.nan, 0, (BOTTOM, TOP)),
        (">0.3", 0.3, 1, (0.3, TOP)),
        ("<1", 1, -1, (BOTTOM, 1)),
        (">4", 4, 1, (4, 4)),
        ("<0.1", 0.1, -1, (0.1, 0.1)),
        ("OVRFLW", TOP, 1, (TOP, TOP)),
        ("oor>", TOP, 1, (TOP, TOP)),
        ("OOR <", BOTTOM, -1, (BOTTOM, BOTTOM)),
    ],
)
def test_a_cell_says_where_its_true_value_may_lie(plate, cell, value, side, interval):
    new = plate("id,IgG,IgM", "P0,1.5,0.4", f"P1,{cell},0.3")
    low, high = new.intervals(np.array([1]))
    np.testing.assert_allclose(new.X[1], [value, 0.3])
    np.testing.assert_allclose([low[0], high[0]], [[interval[0], 0.3], [interval[1], 0.3]])
    assert new.beyond.tolist() == [[0, 0], [side, 0]]


@pytest.mark.parametrize(
    "text", ["ND", "<LOD", "too high", "-x-", "can't read", "$$$", "inf", "4x"]
)
def test_each_meaning_that_a_refusal_offers_works_as_pasted(plate, text):
    rows = ["id,IgG,IgM", *WHOLE, f"P99,{text},0.3"]
    with pytest.raises(ValueError) as refusal:
        plate(*rows)
    offers = re.findall(r"^  (--.*) if the", str(refusal.value), re.MULTILINE)
    found = {}
    for offer in offers:
        option, value = re.split(
            "[ =]", " ".join(shlex.split(offer)).removeprefix("--"), maxsplit=1
        )
        found[option] = plate(*rows, **{option: [value]}).X[-1, 0]
    assert found == pytest.approx({"above": TOP, "below": BOTTOM, "missing": np.nan}, nan_ok=True)


def test_a_number_may_mark_the_end_of_the_range(plate):
    new = plate("IgG,IgM", "0.000,0.3", "9.999,0.3", below=["0"], above=["9.999"])
    assert new.X[:, 0] == pytest.approx([BOTTOM, TOP]) and new.beyond[:, 0].tolist() == [-1, 1]


CYCLES = lines(
    "status,N1", *["well,Undetermined"] * 9, "well,40", *(f"ill,{c}" for c in range(20, 30))
)


def test_marks_keep_their_rows_and_the_rule_keeps_the_marks(audited, plate):
    data = audited(CYCLES, above=["undetermined"])
    assert data.X[:10, 0].tolist() == [42] * 9 + [40] and not data.wild_cells.any()
    assert data.features[0].range.usual[1] == 42
    new = plate("N1", "Undetermined", "25", "Undetermined", rule=data)
    assert new.X[:, 0].tolist() == [42, 25, 42]
    with pytest.raises(ValueError, match="audit read 'undetermined' with --above"):
        plate("N1", "25", rule=data, below=["Undetermined"])


def test_zero_is_no_reading_only_where_the_audited_ones_keep_clear_of_it(audited, plate):
    rule = audited(CYCLES, above=["Undetermined"])
    assert np.isnan(plate("N1", "0.00", rule=rule).X[0, 0])
    assert plate("N1", "0.00", rule=rule, above=["0"]).X[0, 0] == 42
    assert plate("IgG,IgM", "0.00,0.3").X[0, 0] == 0
    grades = audited(lines("status,grade", *["well,1", "well,2", "ill,3"] * 5))
    assert plate("grade", "0", rule=grades).X[0, 0] == 0


def test_a_lost_sample_below_replicates_is_no_remark(plate):
    new = plate("sample,IgG,IgM", *["low,0.2,0.3", "high,1.9,0.3"] * 3, "blank,,")
    assert samples(new)[-1] == "blank"


def test_a_wild_cell_does_not_move_the_stand_in(audited):
    data = audited(SERA + "well,5000.5,0.3\nill,OVRFLW,0.3\n")
    assert data.X[-2:, 0] == pytest.approx([TOP, TOP]) and data.wild_cells.sum() == 1


def test_a_row_with_only_a_suspected_code_stays_for_the_checks_to_name(audited):
    data = audited(SERA + "ill,9999,\nill,,\n")
    assert data.rows[data.wild_cells > 0].tolist() == [22] and data.unmeasured.rows.tolist() == [23]


def test_a_text_that_the_audit_called_missing_stays_missing(audited, plate):
    rule = audited(missing=["HI"])
    assert np.isnan(plate("IgG,IgM", "HI,0.3", rule=rule).X[0, 0])
    with pytest.raises(ValueError, match="with --missing.*with --above, repeat the audit"):
        plate("IgG,IgM", "HI,0.3", rule=rule, above=["hi"])


@pytest.mark.parametrize("options", [{"above": ["ND"], "missing": ["nd"]}, {"below": [" "]}])
def test_a_text_has_one_meaning_and_an_empty_cell_no_direction(options):
    with pytest.raises(ValueError, match="both --missing and --above|always missing"):
        Options("status", **options)


def test_a_version_1_schema_reads_whole_plates_as_before_and_knows_overflow(tmp_path):
    known = {"usual": [0.2, 1.9], "seen": [0.1, 2.0], "far": [-3, 5], "wild": [-9, 11], "codes": []}
    stored = {
        **{"format_version": 1, "missing": ["ND"], "merge": [], "drop_label": [], "group": None},
        **{"label": "status", "separator": ",", "decimal": ".", "smallest_class": 10},
        "classes": ["ill", "well"],
        "features": [{"name": "IgG", "unit": "", "categories": None, "range": known}],
    }
    path = tmp_path / "plate.csv"
    path.write_text(lines("IgG", "0.7", ">3", "500", "ND", "OVRFLW"))
    new = load_new(path, Options("status"), Schema.from_json(stored))
    np.testing.assert_allclose(new.X[:, 0], [0.7, 3, 2, np.nan, TOP])


TITRES = lines("status,HI", *["well,<1:10", "well,1:10", "ill,1:40", "ill,1:640"] * 5)


def test_titres_are_doublings_and_a_limit_is_one_dilution_further(audited, plate):
    cells = {"<1:10": 5, "≤1:10": 10, "1 : 20": 20, "1/80": 80, ">1:640": 1280, "1:2.560": 2560}
    new = plate("HI", *cells, "neg", rule=audited(TITRES), below=["neg"])
    np.testing.assert_allclose(2 ** new.X[:, 0], [*cells.values(), 2.5])
    assert new.beyond[:, 0].tolist() == [-1, -1, 0, 0, 1, 0, -1]


def test_a_cut_off_is_the_next_dilution_even_if_no_audited_row_had_it(audited):
    (feature,) = audited(TITRES).features
    assert feature.threshold(math.log2(70), upward=True) == "1:80 or more"
    assert feature.threshold(math.log2(70), upward=False) == "1:40 or less"
    assert feature.threshold(math.log2(160), upward=True) == "1:160 or more"
    (threefold,) = audited(TITRES.replace("1:40", "1:30").replace("1:640", "1:270")).features
    assert threefold.threshold(math.log2(51.9), upward=True) == "1:52 or more"
    assert Feature("MFI").threshold(123456.7, upward=False) == "123457 or less"


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("4", "plain number.*like 1:160"),
        ("0.152777778", "format the column as text"),
        ("01:20:00", "format the column as text"),
        ("0", '--below "0"'),
    ],
)
def test_a_doubtful_titre_is_refused(audited, plate, cell, cause):
    with pytest.raises(ValueError, match=cause):
        plate("HI", "1:20", cell, rule=audited(TITRES))


def test_a_titre_is_not_read_by_a_rule_for_plain_numbers(plate):
    with pytest.raises(ValueError, match="is a titre, in a column of plain numbers"):
        plate("IgG,IgM", "1:160,0.3")


def test_a_working_dilution_is_no_measurement(audited):
    rows = [f"{row},1:{100 * (1 + i % 2)}" for i, row in enumerate(SERA.splitlines()[1:])]
    assert audited(lines("status,IgG,IgM,Dilution", *rows)).left_out == {"Dilution": "text"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group": "donr"}, "no column 'donr' .--group.. Did you mean 'donor'"),
        ({"where": ["type=serum,plsma"]}, "no row has 'plsma'"),
        ({"where": ["type!=contrl"]}, "no row has 'contrl'"),
    ],
)
def test_a_mistyped_option_is_refused_on_a_plate_too(plate, options, cause):
    with pytest.raises(ValueError, match=cause):
        plate("donor,type,IgG,IgM", "D1,serum,1,0.3", "D2,control,1,0.3", **options)


def test_a_new_file_may_lack_the_audits_own_group(tmp_path, audited, plate):
    rows = [f"{row},D{i}" for i, row in enumerate(SERA.splitlines()[1:])]
    rule = audited(lines("status,IgG,IgM,donor", *rows), group="donor")
    assert plate("donor,IgG,IgM", "D1,1,0.3", "D1,2,0.3", rule=rule).groups.tolist() == [0, 0]
    assert plate("IgG,IgM", "1,0.3", rule=rule).groups is None
    paths = tmp_path / "sera.csv", tmp_path / "plate.csv"
    assert load_both(*paths, Options("status", group="donor"))[1].groups is None


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        ([",mg/l,AU", "P1,0.7,0.3"], [0.7, 0.3]),
        (["Unit,[MG/L],", "P1,OVRFLW,"], [TOP, np.nan]),
        ([",-,-", "P1,0.7,0.3"], [0.7, 0.3]),
        (["P1,0.7,0.3", "Mean,0.7,0.3", "SD,0,0"], [0.7, 0.3]),
        (["P1,0.7 mg/l,0.3"], [0.7, 0.3]),
        (["P1,0.7,"], [0.7, np.nan]),
        (["P1,,"], [np.nan, np.nan]),
    ],
)
def test_one_sample_is_read_like_many(audited, plate, rows, values):
    rule = audited(SERA.replace("\n", "\n,mg/L,AU\n", 1))
    new = plate("id,IgG,IgM", *rows, rule=rule)
    assert samples(new) == ["P1"]
    np.testing.assert_allclose(new.X, [values])


def test_one_sample_in_another_unit_is_refused(audited, plate):
    rule = audited(SERA.replace("\n", "\n,mg/L,AU\n", 1))
    with pytest.raises(ValueError, match="'IgG' is in 'g/L'"):
        plate("id,IgG,IgM", ",g/L,AU", "P1,0.7,0.3", rule=rule)


def test_spellings_of_a_unit_agree_within_a_column(plate):
    new = plate("IgG,IgM", "0.7 µg/mL,0.3", "0.8 ug/ml,0.3", "<0.1,0.3")
    assert new.X[:, 0].tolist() == [0.7, 0.8, 0.1]


def test_a_missing_category_is_one_missing_cell_and_may_be_any_category(audited, plate):
    rows = [f"{row},{'FM'[i % 2]}" for i, row in enumerate(SERA.splitlines()[1:])]
    rule = audited(lines("status,IgG,IgM,sex", *rows), columns=["IgG", "sex"])
    new = plate("IgG,sex", "1,", rule=rule)
    assert new.missing_cells.tolist() == [1]
    assert [ends.tolist() for ends in new.intervals()] == [[[1, 0, 0]], [[1, 1, 1]]]


@pytest.mark.parametrize("first", ["S2,,,serum", "G2,,,", "H3,NM,,", "pool,failed,,", "pool,NM,,"])
def test_a_first_sample_that_lost_its_reading_is_no_row_of_units(plate, first):
    rows = [first, *(f"{row},serum" for row in WHOLE)]
    new = plate("id,IgG,IgM,Type", *rows, missing=["failed", "NM"])
    assert samples(new)[0] == first.split(",")[0] and np.isnan(new.X[0]).all()


def test_samples_that_are_named_like_summaries_come_out(plate):
    names = ["Median QC", *(f"Q{i}" for i in range(1, 5)), "TOTAL-0012", "Max"]
    rows = [f"{name},0.{i + 1},0.3" for i, name in enumerate(names)]
    assert samples(plate("id,IgG,IgM", *rows)) == names
    assert samples(plate("id,IgG,IgM", *rows[1:5], "Mean,0.35,0.3")) == names[1:5]


def test_the_mean_of_each_pair_of_wells_is_proved_by_that_pair(plate):
    rows = [row for i in range(1, 9) for row in (f"P{i},{i}.2", f"P{i},{i}.4", f"Mean,{i}.3")]
    assert len(plate("id,IgG,IgM", *(f"{row},0.3" for row in rows)).rows) == 16
    with pytest.raises(ValueError, match="row 25, column 'id': 'Mean' heads"):
        plate("id,IgG,IgM", *(f"{row}," for row in [*rows[:-1], "Mean,1.7"]))


@pytest.mark.parametrize("last", ["OK", "0.9"])
def test_an_unheaded_last_column_shifts_nothing(plate, last):
    rows = [f"{1001 + i},0.{i + 1},0.3,{last}" for i in range(6)]
    with pytest.raises(ValueError, match="row 2 has .* beyond the last of 3 columns"):
        plate("Sample,IgG,IgM", *rows)
    assert plate("Sample,IgG,IgM,flag", *rows).X[0].tolist() == [0.1, 0.3]


def test_a_title_that_names_the_analyte_is_no_header(audited, plate):
    rule = audited(columns=["IgG"])
    new = plate("Analyte,IgG", "Plate,4", "Run date,13.05.2024", "id,IgG", "P1,0.7", rule=rule)
    assert samples(new) == ["P1"] and new.wells.run_date == "13.05.2024"


def with_units(*units):
    header, *rows = SERA.splitlines()
    return lines(f"{header},Unit", *(f"{r},{units[i % len(units)]}" for i, r in enumerate(rows)))


@pytest.mark.parametrize(
    "rows",
    [
        ["id,IgG,Unit", "P1,0.7,{}"],
        ["Units,id,IgG", "{},P1,0.7"],
        ["id,IgG,IgG unit,IgA,IgA unit", "P1,0.7,{},3,g/L"],
        ["id,IgA,Unit,IgG,Unit.1", "P1,3,g/L,0.7,{}"],
        ["id,IgG ({})", "P1,0.7"],
        ["id,IgG", ",{}", "P1,0.7"],
        ["id,IgG", "P1,0.7 {}"],
    ],
)
def test_a_plate_is_held_to_the_audited_unit_wherever_it_gives_its_own(audited, plate, rows):
    rule = audited(with_units("nmol/L"), columns=["IgG"])
    assert plate(*(row.format("NMOL/l") for row in rows), rule=rule).X.tolist() == [[0.7]]
    with pytest.raises(ValueError, match="is in 'ng/mL'.*'nmol/L'"):
        plate(*(row.format("ng/mL") for row in rows), rule=rule)


def test_two_units_in_one_file_are_refused_and_wards_are_no_units(audited, plate):
    with pytest.raises(ValueError, match="more than one unit: 'ng/mL', 'nmol/L'"):
        audited(with_units("nmol/L", "ng/mL"))
    with pytest.raises(ValueError, match="more than one unit"):
        plate("IgG,IgM,Unit", "1,0.3,mg/L", "1,0.3,g/L")
    assert audited(with_units("ICU", "ER")).features[0].unit == ""


def test_a_unit_that_only_one_file_gives_is_asked_about_and_no_other_column_offered(plate):
    with pytest.raises(ValueError, match=r"rule reads 'IgG', and this file has 'IgG \(ug/L\)'"):
        plate("IgG (ug/L),IgM", "1,0.3")
    with pytest.raises(ValueError, match=r"no column 'IgG' \(used by the audit\). The columns"):
        plate("IgA,IgM", "1,0.3")


def with_dyes(*dyes, column="Fluor"):
    rows = enumerate(SERA.splitlines()[1:])
    return lines(f"id,{column},status,IgG,IgM", *(f"S{i},{d},{r}" for i, r in rows for d in dyes))


@pytest.mark.parametrize(
    ("column", "dyes", "where"),
    [("Fluor", ["FAM", "VIC"], ["Fluor=FAM"]), ("x", ["FAM", "VIC"], ["x!=VIC"])]
    + [("Fluor", ["FAM"], [])],
)
def test_another_dyes_rows_come_out_without_a_reading(audited, plate, column, dyes, where):
    rule = audited(with_dyes(*dyes, column=column), columns=["IgG"], where=where)
    new = plate(f"id,{column},IgG", "P1,fam,0.7", "P1,VIC,no Cq", "P2,,1", rule=rule)
    assert new.wells.kinds.tolist() == ["sample", "excluded", "excluded"]
    assert new.wells.barred[0] == "" and f"{column!r} is 'FAM'" in new.wells.barred[1]
    assert np.isnan(new.X[1:]).all() and new.wells.typed["IgG"].tolist() == ["0.7", "no Cq", "1"]
    with pytest.raises(ValueError, match="is 'FAM', and this file has only 'VIC'"):
        plate(f"id,{column},IgG", "P1,VIC,0.7", rule=rule)


def test_a_rule_that_knows_no_dye_refuses_two_until_one_is_picked(audited, plate):
    rule = audited(columns=["IgG"])
    rows = ["id,Dye,IgG", "P1,FAM,0.7", "P1,VIC,1.9"]
    with pytest.raises(ValueError, match='long format.*--where "Dye=FAM"'):
        plate(*rows, rule=rule)
    assert plate(*rows, rule=rule, where=["Dye=FAM"]).X.tolist() == [[0.7]]


def test_a_rule_from_one_panel_is_for_other_panels_too(audited, plate):
    header, *rows = SERA.splitlines()
    content = lines(f"{header},panel", *(f"{row},reference" for row in rows), "ill,1,1,survey")
    rule = audited(content, where=["panel=reference"])
    assert plate("IgG,IgM,panel", "1,0.3,survey", rule=rule).wells.is_sample.all()


KINDS = {
    "blank": ["BLANK", "Blank 2", "BLK", "Reagent blank"],
    "control": ["NEG CTRL", "Pos. control", "NTC", "NC1", "Low QC", "PosCtrl", "Control 1"],
    "standard": ["STD1", "Std 100", "Standard A", "CAL2", "STD3_P2"],
    "sample": ["P01", "HIV-POS-17", "Blanka", "S1", "B", "Pool", ""],
}


def test_controls_are_known_by_name_or_by_a_column_of_types(plate):
    kinds = {name: kind for kind, names in KINDS.items() for name in names}
    new = plate("Sample,IgG,IgM", *(f"{name},1,0.3" for name in kinds))
    assert dict(zip(samples(new), new.wells.kinds, strict=True)) == kinds
    rows = ["a,Unkn-01", "b,NTC", "c,Std-01", "d,Pos Ctrl"]
    typed = plate("Sample,Content,IgG,IgM", *(f"{row},1,0.3" for row in rows))
    assert typed.wells.kinds.tolist() == ["sample", "control", "standard", "control"]


def test_a_cohort_of_healthy_controls_is_people(audited, plate):
    cohort = plate("Sample,IgG,IgM", *(f"Control {i},1,0.3" for i in range(13)))
    assert cohort.wells.is_sample.all()
    header, *rows = SERA.splitlines()
    rows = [f"{'Case' if i > 9 else 'Control'} {i},{row}" for i, row in enumerate(rows)]
    data = audited(lines(f"Sample,{header}", *rows, "NEG CTRL,well,0.1,0.2"))
    assert len(data.y) == 20 and data.skipped_rows == [22]


def test_a_control_needs_no_survey_weight(plate):
    new = plate("id,IgG,IgM,w", "Blank,0.1,0.3,", "P1,1,0.3,2", weights="w")
    assert new.weights.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("header", "rows", "replicates", "groups"),
    [
        ("Sample,Well", ["P1,A1", "p1,A2", "P2,A3"], 2, 2),
        ("Sample,Well", ["Blank,A1", "Blank,A2", ",A3", ",A4", "Unknown,A5", "Unknown,A6"], 6, 6),
        ("Sample,Plate", ["1,A", "2,A", "1,B", "1,B"], 3, 2),
        ("Sample,Date", ["P1,2024-05-13 10:00", "P1,2024-05-13 10:01", "P1,2024-06-01"], 2, 1),
        ("donor,note", ["D1,", "D1,", "D2,", "D3,"], 4, 3),
        ("donor,Well", ["D1,A1", "D1,A2", "D2,A3", "D3,A4"], 3, 3),
        ("Sample,visit", ["P1,1", "P1,2", "P2,1"], 3, 2),
        ("age,note", ["41,", "41,", "52,", "63,"], 4, 4),
        ("Household ID,note", ["7,", "7,", "8,", "8,"], 4, 2),
        ("Muestra,note", ["7,", "7,", "8,", "8,"], 2, 2),
        ("Well,Plate", ["A1,1", "A2,1", "A1,2"], 3, 3),
    ],
)
def test_replicates_are_wells_of_one_sample_on_one_occasion(
    plate, header, rows, replicates, groups
):
    new = plate(f"{header},IgG,IgM", *(f"{row},1,0.3" for row in rows))
    assert len(set(new.wells.replicates)) == replicates and len(set(new.units)) == groups


@pytest.mark.parametrize(
    ("title", "column", "cells", "date"),
    [
        ("", "Run date", ["2024-05-13 10:00", "2024-05-13 10:01"], "2024-05-13"),
        ("", "Date", ["1.5.2024", "2.5.2024"], None),
        ("", "Birth date", ["1.5.1970", "1.5.1970"], None),
        ("Date: 13 May 2024", "note", ["", ""], "13 May 2024"),
        ("Kit expiry date: 2025-01-31", "note", ["", ""], None),
    ],
)
def test_only_the_runs_own_date_is_passed_on(plate, title, column, cells, date):
    rows = [f"P{i},A{i},1,0.3,{cell}" for i, cell in enumerate(cells, 1)]
    new = plate(title, f"id,Well,IgG,IgM,{column}", *rows)
    assert new.wells.run_date == date and list(new.identifiers) == ["id", "Well"]
    assert new.wells.positions.tolist() == ["A1", "A2"]


@pytest.mark.parametrize("name", ["Personnummer", "Kontakt", "Mobile"])
def test_a_personal_number_names_no_sample_even_in_the_first_column(plate, name):
    new = plate(f"{name},IgG,IgM", "19700101-1234,1,0.3", "19800202-2345,2,0.3")
    assert new.identifiers == {} and new.wells.names.tolist() == ["", ""]
