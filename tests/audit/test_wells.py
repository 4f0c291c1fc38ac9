"""What the audit notices, it acts on: controls, replicates, limits and doubts, on seeded plates."""

import numpy as np
import pandas as pd
import pytest

from companion.audit import audit_file
from tests.audit import audit_tables
from tests.audit.audit_tables import applied, assay, make_quick, page_text, run, save, sera

audit = audit_tables.audit
AIM = {"positive": "infected", "specificity": 0.99}
CONTROLS = ["BLANK", "NEG CTRL", "POS CTRL", "Low QC", "STD1", "STD2", "Standard 3"]
SEEDS = range(4)


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    """Rules on IgG and IgM: one with a cut-off, and one that calls the most probable class."""
    folder = tmp_path_factory.mktemp("rules")
    file = save(sera(300, 90), folder / "sera.csv")
    with pytest.MonkeyPatch.context() as patch:
        make_quick(patch)
        for name, aim in {"cut": AIM, "plain": {}}.items():
            audit_file(file, "status", folder / name, save=folder / f"{name}.rule", **aim)
    return folder / "cut.rule", folder / "plain.rule"


def unlabelled(healthy, infected, seed):
    return sera(healthy, infected, seed + 10).drop(columns="status")


def estimate(summary):
    found = summary["applied"]
    return np.column_stack([found["prevalence_estimate"], found["prevalence_interval"]])


def counts(summary):
    return {outcome["name"]: outcome["count"] for outcome in summary["applied"]["outcomes"]}


@pytest.mark.parametrize("seed", SEEDS)
def test_controls_and_copies_of_wells_change_no_count_and_no_estimate(rules, tmp_path, seed):
    rng = np.random.default_rng(seed)
    rule = rules[seed % 2]
    frame = unlabelled(60, rng.integers(3, 20), seed)
    clean, _ = applied(rule, frame, tmp_path)

    names = rng.choice(CONTROLS, 14)
    controls = pd.DataFrame({"sample_id": names, "IgG": rng.uniform(0.5, 2, 14), "IgM": 0.2})
    copies = frame.loc[frame.index.repeat(rng.integers(1, 4, len(frame)))]
    plate = pd.concat([controls.round(3), copies]).sample(frac=1, random_state=rng)
    summary, rows = applied(rule, plate, tmp_path)

    assert counts(summary) == counts(clean)
    np.testing.assert_allclose(estimate(summary), estimate(clean), atol=0.003)
    found = summary["applied"]
    assert (found["samples"], found["rows"], found["controls"]) == (len(frame), len(copies), 14)
    assert summary["rows"] == len(rows) == len(plate)
    apart = rows[rows.sample_id.isin(CONTROLS)]
    assert apart.result.isin(["blank", "control", "standard"]).all()
    assert apart.predicted.isna().all() and apart.reason.str.contains("It reads").all()
    assert "14 wells of blanks, controls or standards" in page_text(tmp_path / "plate")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sample_has_one_result_whatever_its_wells_read(rules, tmp_path, seed):
    rng = np.random.default_rng(seed)
    frame = unlabelled(30, 10, seed).loc[lambda frame: frame.index.repeat(3)]
    frame = frame.reset_index(drop=True)
    mishaps = rng.choice(len(frame), 16, replace=False)
    frame.loc[mishaps[:10], "IgG"] = frame.IgG.sample(10, random_state=rng).to_numpy()
    frame.loc[mishaps[10:], "IgG"] = np.nan
    _, alone = applied(rules[seed % 2], frame.drop(columns="sample_id"), tmp_path)
    summary, rows = applied(rules[seed % 2], frame, tmp_path)

    read = alone.result.where(alone.result != "no result").groupby(frame.sample_id)
    disagree = read.transform("nunique") > 1
    assert disagree.any() and (rows.result[disagree] == "no result").all()
    assert rows.reason[disagree].str.startswith("Repeat this sample").all()
    assert rows.result[~disagree].equals(alone.result[~disagree])
    assert counts(summary)["no result"] == (read.nunique() != 1).sum()
    assert sum(counts(summary).values()) == 40


def test_a_plate_of_controls_alone_has_no_samples(rules, tmp_path):
    plate = pd.DataFrame({"sample_id": CONTROLS, "IgG": 0.2, "IgM": 0.2})
    summary, rows = applied(rules[0], plate, tmp_path)
    assert summary["verdict"]["headline"] == "0 samples." and len(rows) == len(CONTROLS)


def test_another_dyes_rows_get_no_result_and_no_repeat(audit, tmp_path):
    def export(frame):
        return pd.concat([frame.assign(Fluor="FAM"), frame.assign(Fluor="VIC", IgG=2.0)])

    audit(export(sera(60, 30)), where="Fluor=FAM", save=tmp_path / "my.rule", positive="infected")
    summary, rows = applied(tmp_path / "my.rule", export(unlabelled(20, 4, 0)), tmp_path)
    assert (rows.result[24:] == "no result").all() and (rows.status[24:] == "excluded").all()
    assert counts(summary) == {"positive": 4, "no result": 0, "negative": 20}


def spoil(frame, how, rng):
    if how == "unit":
        return frame.assign(IgG=frame.IgG * rng.choice([10, 1000]))
    if how == "drift":
        return frame.assign(IgG=frame.IgG * rng.uniform(1.8, 2.4))
    return frame.assign(status=rng.permutation(frame.status))


@pytest.mark.parametrize("how", ["unit", "drift", "labels"])
@pytest.mark.parametrize("seed", range(2))
def test_a_doubt_about_a_file_reaches_each_row_and_withholds_its_figures(
    rules, tmp_path, how, seed
):
    frame = sera(150, 50, seed + 10)
    sound, rows = applied(rules[seed], frame, tmp_path)
    assert not sound["applied"]["calls_in_doubt"] and (rows.status == "decided").mean() > 0.9

    frame = frame if how == "labels" else frame.drop(columns="status")
    summary, rows = applied(rules[seed], spoil(frame, how, np.random.default_rng(seed)), tmp_path)
    found = summary["applied"]
    assert summary["verdict"]["headline"].startswith("The results for plate.csv are in doubt.")
    rows = rows[rows.result != "no result"]  # A reading such as 999 is taken for a code.
    assert len(rows) > 190 and (rows.status == "undecided").all() == (how != "labels")
    assert rows.reason.str.endswith(found["warnings"][0]).all()
    assert found["prevalence_estimate"] is None and found["prevalence_interval"] is None
    assert rows.filter(["predictive_value"]).isna().all(axis=None)
    assert "Predictive value" not in page_text(tmp_path / "plate")


def test_a_positive_that_is_more_likely_false_says_so(rules, tmp_path):
    _, rows = applied(rules[0], unlabelled(150, 50, 10), tmp_path, prevalence=["infected=0.1%"])
    positives = rows[(rows.result == "positive") & (rows.status == "decided")]
    warned = positives.reason.fillna("").str.contains("false alarm")
    doubtful = (positives.confidence < 0.5) | (positives.predictive_value < 0.5)
    assert warned.any() and (warned == doubtful).all()


def test_a_confident_positive_among_the_healthy_says_what_positives_are_worth(rules, tmp_path):
    plate = unlabelled(2000, 0, 10)
    plate.loc[0, ["IgG", "IgM"]] = 1.1, 0.2
    _, rows = applied(rules[0], plate, tmp_path)
    assert rows.confidence[0] > 0.9 and rows.predictive_value[0] < 0.5
    assert "of positives are right" in rows.reason[0]
    _, rows = applied(rules[0], unlabelled(150, 50, 10), tmp_path)
    assert not rows.reason.fillna("").str.contains("of positives are right").any()


def test_a_column_named_without_its_unit_is_not_taken_for_its_neighbour(tmp_path):
    file = save(sera(20, 20).rename(columns={"IgG": "IgG (ug/L)"}), tmp_path / "sera.csv")
    with pytest.raises(ValueError, match=r"Did you mean 'IgG \(ug/L\)'"):
        audit_file(file, "status", tmp_path / "out", ignore=["IgG"])


def test_the_predictive_values_assume_the_estimate_that_is_shown(rules, tmp_path):
    found = applied(rules[0], unlabelled(190, 10, 10), tmp_path)[0]["applied"]
    assert found["assumed_source"] == "estimate"
    assert found["assumed_prevalence"] == pytest.approx(found["prevalence_estimate"][1])


def test_a_doubt_about_one_subset_reaches_its_rows_and_the_whole_estimate(rules, tmp_path):
    sound = unlabelled(3000, 1000, 0).assign(site="North")
    drifted = unlabelled(90, 0, 1).assign(site="South", IgG=lambda frame: frame.IgG * 1.8)
    plate = pd.concat([sound, drifted]).drop(columns="sample_id")
    summary, rows = applied(rules[0], plate, tmp_path, by="site")
    north, south = summary["applied"]["by"]
    assert north["prevalence_estimate"][1] == pytest.approx(0.25, abs=0.02)
    assert south["prevalence_estimate"] is summary["applied"]["prevalence_estimate"] is None
    decided = (rows.status == "decided").groupby(rows.site).mean()
    assert decided["North"] > 0.9 and decided["South"] == 0


def test_a_rule_that_may_be_guessing_decides_nothing(audit, tmp_path):
    summary = audit(assay([30, 30], gap=0), assay([9, 9], gap=0), positive="ill", specificity=0.9)
    assert summary["verdict"]["level"] == "poor" and summary["applied"]["calls_in_doubt"]
    assert pd.read_csv(tmp_path / "out/applied.csv").reason.str.contains("guessing").all()


def test_one_slip_casts_doubt_on_its_own_row_only(rules, tmp_path):
    frame = unlabelled(80, 16, 0)
    frame.loc[[0, 1], "IgG"] = [-999, 151]
    summary, rows = applied(rules[0], frame, tmp_path)
    assert rows.status[:2].tolist() == ["no result", "undecided"]
    assert (rows.status == "decided").mean() > 0.9 and summary["verdict"]["level"] == "caution"


@pytest.mark.parametrize("seed", range(8))
def test_a_detection_limit_leaves_the_estimate_right_or_withholds_it(rules, tmp_path, seed):
    rng = np.random.default_rng(seed)
    infected = int(rng.choice([50, 200, 500]))
    frame = unlabelled(1000 - infected, infected, seed)
    sign = "<>"[seed % 2]
    limit = [0.15, 1.2, 0.25, 0.8, 0.4, 0.4, 4.0, 0.05][seed]
    beyond = frame.IgG < limit if sign == "<" else frame.IgG > limit
    written = frame.IgG.astype(str).mask(beyond, f"{sign}{limit}")
    found = applied(rules[0], frame.assign(IgG=written), tmp_path)[0]["applied"]
    assert not found["calls_in_doubt"]
    if beyond.mean() > 0.99:
        assert found["prevalence_estimate"] is None and "only a limit" in found["warnings"][0]
    else:
        low, high = found["prevalence_interval"][1]
        assert low < infected / 1000 < high < low + 0.2 and found["rows_estimated"] == 1000


def test_predictive_values_leave_a_prevalence_that_the_file_rules_out(rules, tmp_path):
    frame = unlabelled(500, 0, 0)
    frame.loc[:2, "IgG"] = 0.6
    summary, rows = applied(rules[0], frame, tmp_path)
    positives = rows[rows.result == "positive"]
    assert len(positives) >= 3 and summary["applied"]["assumed_source"] == "estimate"
    assert (positives.assumed_prevalence < 0.02).all() and (positives.predictive_value < 0.6).all()
    assert summary["applied"]["outcomes"][0]["predictive_value"]["low"] == 0
    assert "not detected (below" in summary["verdict"]["headline"]


def test_a_given_prevalence_changes_no_result_by_a_cut_off(audit, tmp_path):
    names = list("xyz")
    rule = tmp_path / "my.rule"
    summary = audit(assay([40] * 3, names=names), positive="x", specificity=0.9, save=rule)
    plate = assay([30] * 3, seed=1, names=names).drop(columns="status")
    _, usual = applied(rule, plate, tmp_path)
    options = ["--prevalence", "x=1%", "y=90%", "--out", tmp_path / "rare"]
    assert run("apply", rule, tmp_path / "plate.csv", *options) == 0
    rare = pd.read_csv(tmp_path / "rare/applied.csv")
    locked = ["result", "status", "predicted", "score"]
    pd.testing.assert_frame_equal(rare[locked], usual[locked])

    rates = summary["per_class"][0]
    true_calls = 0.01 * rates["sensitivity"]["value"]
    expected = true_calls / (true_calls + 0.99 * (1 - rates["specificity"]["value"]))
    positives = rare[rare.result == "positive"]
    np.testing.assert_allclose(positives.predictive_value, expected, atol=1e-6)
    assert (rare.assumed_prevalence == 0.01).all() and (rare.p_x < usual.p_x).mean() > 0.9
    weak = positives[(positives.confidence < 0.5) & (positives.status == "decided")]
    assert len(weak) and weak.reason.str.contains("its own confidence").all()


def test_without_a_cut_off_the_calls_follow_a_given_prevalence(rules, tmp_path):
    frame = unlabelled(3, 0, 0).assign(IgG=[0.1, 0.55, 2.0])
    _, usual = applied(rules[1], frame, tmp_path)
    _, rare = applied(rules[1], frame, tmp_path, prevalence={"infected": 0.001})
    assert usual.result.tolist() == ["healthy", "infected", "infected"]
    assert rare.result.tolist() == ["healthy", "healthy", "infected"]


@pytest.mark.parametrize("aim", [{"sensitivity": 0.99}, {"specificity": 0.99}, {}])
def test_every_figure_describes_the_calls_in_the_rows(audit, tmp_path, aim):
    summary = audit(assay([300, 100], gap=1.8), positive="well", **aim)
    rows = pd.read_csv(tmp_path / "out/rows.csv")
    assert rows.columns[:3].tolist() == ["row", "result", "status"]
    right = rows.label == rows.predicted
    first_screen = page_text(tmp_path / "out").partition("How well each class")[0]
    assert f"calls, {100 * right.mean():.1f}".removesuffix(".0") + "% (" in first_screen
    by_class = right.groupby(rows.label).mean()
    if aim:
        assert summary["balanced_accuracy"]["value"] == pytest.approx(by_class.mean())
    curve = {point["prevalence"]: point for point in summary["against_prevalence"][1]}
    found = [curve[share]["sensitivity"]["value"] for share in (0.2, 0.3)]
    assert found[0] - 0.03 <= by_class["well"] <= found[1] + 0.03
    assert (curve[0.001]["sensitivity"] == summary["per_class"][1]["sensitivity"]) == bool(aim)
