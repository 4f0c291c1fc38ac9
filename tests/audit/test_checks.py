"""Each kind of fault in the data is named, and the harmless table most like it is not."""

import numpy as np
import pandas as pd
import pytest

from companion.audit.checks import check, check_new
from companion.audit.reading.dataset import load, load_new
from companion.audit.reading.options import Options

N = 120
Y = np.arange(N) % 2
SORTED = np.sort(Y)
THREE = np.arange(N) % 3
SCALE = 1 + np.arange(N) % 5
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(N), "D")


def noise(*shape, seed=1):
    return np.random.default_rng(seed).normal(size=shape or N)


def assay(y=Y, width=4, seed=0, **columns):
    X = 10 + noise(len(y), width, seed=seed)
    X[:, 0] += 3 * y
    return pd.DataFrame(X.round(3)).add_prefix("m").assign(status=y, **columns)


def slipped(values, value, rows=(3, 10)):
    return pd.Series(values).astype(object).mask(np.isin(np.arange(len(values)), rows), value)


def repeated(times, width, error=0.05, **columns):
    table = assay(width=width).loc[np.arange(N).repeat(times)].reset_index(drop=True)
    table.iloc[:, :width] += error * noise(N * times, width)
    return table.assign(**columns)


@pytest.fixture
def read(tmp_path):
    def read(table, audited=None, **options):
        table.to_csv(path := tmp_path / "table.csv", index=False)
        options = Options("status", **options)
        return load(path, options) if audited is None else load_new(path, options, audited)

    return read


FAULTS = {
    "copy with gaps": ("Label copy", "'x'", assay(x=slipped(Y, ""))),
    "recoded copy with errors": ("Label copy", "'x'", assay(x=slipped(7.5 - 2 * Y, 5.5, range(8)))),
    "jittered copy": ("Label copy", "'x'", assay(x=Y + 0.001 * noise())),
    "copy of merged classes": ("Label copy", "'x'", assay(THREE, x=1 * (THREE == 1))),
    "copy of a rare class": (
        "Label copy",
        "'x'",
        assay(1 * (np.arange(N) < 6), x=1 * (np.arange(N) < 6)),
    ),
    "scale that the label was cut from": ("Label copy", "'x'", assay(1 * (SCALE > 3), x=SCALE)),
    "scale with a slip": ("Label copy", "'x'", assay(1 * (SCALE > 3), x=slipped(SCALE, 5, [0]))),
    "scale cut in three": ("Label copy", "'x'", assay(np.digitize(SCALE, [3, 4]), x=SCALE)),
    "number that the label was cut from": (
        "Label copy",
        "'x'",
        assay(1 * (noise() > 0), x=noise()),
    ),
    "empty for one class": ("Missing readings", "'x'", assay(x=np.where(Y, noise(), np.nan))),
    "often empty in one class": (
        "Missing readings",
        "'m0' (empty in 25% of '1' and 0% of the rest)",
        assay(m0=slipped(assay().m0, "", range(1, 30, 2))),
    ),
    "unmeasured rows of one class": (
        "Missing readings",
        "leave out 20 rows without any measurement",
        assay(width=1, m0=slipped(assay().m0, "", range(1, 40, 2))),
    ),
    "clock": ("Row order", "'x'", assay(SORTED, x=np.cumsum(1 + 0.1 * noise()))),
    "unnamed duplicates": ("Replicates", "near twin", repeated(2, 4)),
    "unnamed noisy triplicates": ("Replicates", "near twin", repeated(3, 30, 0.3)),
    "unnamed sextuplicates": ("Replicates", "near twin", repeated(6, 10)),
    "copied rows": ("Replicates", "rows 122, 123", pd.concat([assay(), assay()[:5]])),
    "plates": ("Batches", "'plate'", assay(plate=slipped(np.arange(N) % 4, 0))),
    "a plate for each class": ("Batches", "'x'", assay(x=[f"B{k}" for k in Y])),
    "numbered sites": ("Batches", "'site'", assay(site=np.arange(N) % 6)),
    "operators": ("Batches", "'x'", assay(x=np.array([*"abcd"])[np.arange(N) % 4])),
    "dates": ("Batches", "'x'", assay(SORTED, x=DAYS)),
    "dates with the day first": ("Batches", "'x'", assay(SORTED, x=DAYS.strftime("%d.%m.%Y"))),
    "spreadsheet dates": (
        "Batches",
        "'run date'",
        assay(SORTED, **{"run date": 45000 + np.arange(N)}),
    ),
    "drift": ("Batches", "'order'", assay(SORTED, order=range(N), m1=noise() + np.arange(N) / 20)),
    "code": (
        "Missing-value codes",
        "-999 in 'm0' (rows 5, 12)",
        assay(m0=slipped(assay().m0, -999)),
    ),
    "common code": ("Missing-value codes", "9999 in", assay(x=slipped(noise(), 9999, range(50)))),
    "minus one": ("Missing-value codes", "-1 in 'x'", assay(x=slipped(np.exp(2 * noise()), -1))),
    "code in a score": ("Missing-value codes", "99 in 'x'", assay(x=slipped(THREE, 99))),
    "code inside the range": (
        "Missing-value codes",
        "999 in 'x'",
        assay(x=slipped(np.exp(5 + 2 * noise()), 999, range(6))),
    ),
    "lost decimal point": (
        "Wild cells",
        "1013 in 'm0' (rows 5, 12)",
        assay(m0=slipped(assay().m0, 1013)),
    ),
    "unusual code": ("Wild cells", "-12345 in 'x'", assay(x=slipped(noise(), -12345, range(12)))),
    "some rows in another unit": (
        "Wild cells",
        "'x'",
        assay(x=(10 + noise()) * np.where(np.arange(N) < 20, 1000, 1)),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(read, fault):
    topic, words, table = FAULTS[fault]
    (finding,) = check(read(table))
    assert finding.topic == topic and words in finding.text


RARE = 1 * (np.arange(N) < 5)
HARMLESS = {
    "excellent assay": assay(x=noise() + 30 * Y),
    "excellent assay of a rare class": assay(RARE, x=np.exp(0.2 * noise() + 9 * RARE)),
    "negatives below the limit": assay(x=np.where(Y, (5 + noise()).astype(str), "<0.1")),
    "positives above the limit": assay(
        x=np.where(np.arange(N) % 60 == 1, ">999", (5 + noise()).astype(str))
    ),
    "titres": assay(x=10 * 2 ** np.round(noise() + 5 * Y).clip(0)),
    "gaps at random": assay(m0=slipped(assay().m0, "", range(0, N, 3))),
    "a good score": assay(x=np.round(2 + 2 * Y + 0.7 * noise()).clip(0, 6)),
    "a score that keeps its distance": assay(x=np.arange(N) // 2 % 2 + 3 * Y),
    "classes that just fail to overlap": assay(x=noise() + 5 * Y),
    "long tails": assay(**{f"x{j}": np.exp(2.5 * noise(seed=j)) for j in range(1, 30)}),
    "scores": assay(width=1, m0=THREE - 1, x=np.round(noise()), z=np.round(noise(seed=2) + Y)),
    "one rounded measurement": assay(width=1).round(1),
    "sorted and numbered": assay(
        SORTED, id=range(N), x=np.r_[:60, 1000:1060], z=range(0, 10 * N, 10)
    ),
    "sorted by a measurement": assay().sort_values("m0"),
    "numbers that restart": assay(SORTED, no=np.arange(N) % 60),
    "mixed plates and days": assay(
        plate=np.arange(N) // 10, date=DAYS, well=np.arange(N) % 10 // 2
    ),
    "sites that differ in prevalence": assay(site=np.where(noise() + Y > 0.5, "a", "b")),
    "the label in words, unused": assay(diagnosis=np.where(Y, "ill", "well")),
}


@pytest.mark.parametrize("case", HARMLESS)
def test_a_harmless_table_is_left_alone(read, case):
    data = read(HARMLESS[case])
    assert check(data) == [] and not data.wild_cells.any() and data.groups is None


@pytest.mark.parametrize(
    ("table", "topic"),
    [
        (assay(x=slipped(np.where(Y, "ill", "well"), "")), "Label copy"),
        (assay(SORTED, x=range(N)), "Row order"),
    ],
)
def test_a_column_that_is_left_out_leaks_only_once_it_is_chosen(read, table, topic):
    assert check(read(table)) == []
    assert [finding.topic for finding in check(read(table, columns=["*", "x"]))] == [topic]


@pytest.mark.parametrize(
    ("column", "size", "table"),
    [
        ("sample_id", N, repeated(3, 1, sample_id=np.arange(3 * N) // 3)),
        ("donor", N - 1, assay(donor=[0, *range(N - 1)])),
        ("x", N, repeated(2, 2, 1, x=[f"T{i // 2}" for i in range(2 * N)])),
        ("donor", N // 2, repeated(2, 1, SID=np.arange(2 * N) // 2, donor=np.arange(2 * N) // 4)),
    ],
)
def test_repeat_donors_and_samples_are_grouped_unasked(read, column, size, table):
    data = read(table)
    assert data.schema.group == column and len(set(data.groups)) == size
    assert f"Column {column!r} repeats" in data.notes[-1] and check(data) == []


def test_given_groups_that_cut_through_donors_are_named(read):
    table = assay(donor=np.arange(N) // 2, x=np.arange(N) % 11)
    (finding,) = check(read(table, group="x"))
    assert '--group "donor"' in finding.text


def test_too_few_donors_are_refused_and_a_yes_or_no_is_no_donor(read):
    with pytest.raises(ValueError, match="only 3 groups of 'donor'"):
        read(assay(donor=np.arange(N) % 6))
    assert read(assay(patient=np.where(noise() > 0, "yes", "no"))).groups is None


def test_blanks_and_standards_are_not_held_to_the_audited_range(read):
    stored = read(assay()).schema
    plate = assay(Y[:20], seed=5, sample=[f"STD{i % 8}" for i in range(14)] + [*"abcdef"])
    plate.loc[:13, "m0"] = [0, 5000] * 7
    assert check_new(read(plate, stored), stored) == []
    assert check_new(read(plate.drop(columns="sample"), stored), stored) != []


def test_following_the_advice_ends_the_caution(read):
    assert check(read(repeated(3, 10, x=np.arange(3 * N) // 3), group="x")) == []
    assert check(read(assay(plate=np.arange(N) % 12), group="plate")) == []
    assert check(read(FAULTS["copy with gaps"][2], ignore=["x"])) == []
    assert check(read(FAULTS["code"][2], missing=["-999"])) == []


def test_codes_are_emptied_and_wild_cells_moved_to_the_edge(read):
    clean = assay()
    data = read(clean.assign(m0=slipped(slipped(clean.m0, -999, [3]), 1e6, [10])))
    expected = clean.m0.to_numpy(copy=True)
    expected[[3, 10]] = np.nan, clean.m0.drop([3, 10]).max()
    np.testing.assert_array_equal(data.X[:, 0], expected)
    assert np.flatnonzero(data.wild_cells).tolist() == [3, 10]


NEW = assay(Y[:20], seed=5)


@pytest.mark.parametrize(
    ("topic", "values"),
    [
        ("Units", NEW.m0 * 1000),
        ("Units", NEW.m0 / 1000),
        ("Units", np.log10(NEW.m0)),
        ("Units", NEW.m0 * 1.6),
        ("Range", slipped(NEW.m0, 26)),
        ("Range", slipped(NEW.m0, 17.5, range(7))),
        ("Wild cells", slipped(NEW.m0, 12345)),
        ("Missing-value codes", slipped(NEW.m0, -99)),
    ],
)
def test_new_values_are_judged_by_the_schema(read, topic, values):
    stored = read(assay()).schema
    (finding,) = check_new(read(NEW.assign(m0=values), stored), stored)
    assert finding.topic == topic and "'m0'" in finding.text


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_one_new_row_in_the_wrong_unit_is_named(read, factor):
    stored = read(assay()).schema
    (finding,) = check_new(read(NEW[:1].assign(m0=NEW.m0[0] * factor), stored), stored)
    assert "'m0'" in finding.text


@pytest.mark.parametrize("size", [1, 20, 2000])
@pytest.mark.parametrize("only", [0, 1])
def test_a_change_of_prevalence_is_no_change_of_unit(read, size, only):
    stored = read(assay(RARE)).schema
    assert check_new(read(assay(np.full(size, only), seed=5), stored), stored) == []


def test_audited_rows_in_the_new_file_are_named(read):
    data = read(assay())
    (finding,) = check_new(read(pd.concat([NEW, assay()[:2]]), data.schema), data.schema, data)
    assert "also holds rows 22, 23" in finding.text


def test_a_single_copied_row_gets_a_note_and_no_caution(read):
    data = read(pd.concat([assay(), assay()[:1]]))
    assert check(data) == [] and "recur exactly in row 122" in data.notes[-1]
