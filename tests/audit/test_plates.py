"""A plate's results are safe to sign: no call comes from a reading that isn't there."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from companion.audit import audit_file
from companion.audit.rule import plate as plates
from companion.audit.rule.estimate import Estimated
from tests.audit import audit_tables
from tests.audit.audit_tables import applied, assay, finding, make_quick, page_text, run, save, sera

audit = audit_tables.audit
AIM = {"positive": "infected", "specificity": 0.99}


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sera")
    file = save(sera(300, 90), folder / "sera.csv")
    with pytest.MonkeyPatch.context() as patch:
        make_quick(patch)
        summary = audit_file(file, "status", folder, save=folder / "sera.rule", **AIM)
    return folder, summary


@pytest.fixture
def rule(audited):
    return audited[0] / "sera.rule"


@pytest.fixture
def plate():
    """48 samples as text, and the places of the infected and the healthy, by falling IgG."""
    frame = sera(40, 8, seed=1)
    order = frame.sort_values("IgG", ascending=False)
    ill = order.index[order.status == "infected"]
    well = order.index[order.status == "healthy"]
    return frame.drop(columns="status").astype(str), ill, well


def test_a_lost_reading_gives_no_result_unless_it_says_little(rule, plate, tmp_path):
    frame, ill, well = plate
    _, whole = applied(rule, frame, tmp_path)
    frame.loc[ill[:3], "IgG"] = ["", "#VALUE!", "n/a"]
    frame.loc[well[5], ["IgG", "IgM"]] = ""
    frame.loc[[ill[3], well[-1]], "IgM"] = ""
    summary, rows = applied(rule, frame, tmp_path)
    lost = sorted([*ill[:3], well[5]])

    assert rows.sample_id.tolist() == frame.sample_id.tolist()
    assert rows.index[rows.status == "no result"].tolist() == lost
    assert (rows.result[lost] == "no result").all()
    figures = ["predicted", "confidence", "p_infected", "score", "predictive_value"]
    assert rows.loc[lost, figures].isna().all(axis=None)
    assert "no reading of 'IgG'" in rows.reason[ill[0]]
    assert rows.result.drop(lost).equals(whole.result.drop(lost))
    assert (rows.status[[ill[3], well[-1]]] == "decided").all()

    assert summary["verdict"]["level"] == finding(summary, "Repeats")["level"] == "caution"
    assert f"No result (repeat) 4 Samples: {' '.join(frame.sample_id[lost])}" in page_text(
        tmp_path / "plate"
    )


@pytest.mark.parametrize("code", ["-999", "QNS"])
def test_a_code_for_a_missing_value_is_a_lost_reading(rule, plate, tmp_path, code):
    frame, ill, _ = plate
    frame.loc[ill[0], "IgG"] = code
    _, rows = applied(rule, frame, tmp_path, missing="QNS")
    assert rows.index[rows.status == "no result"].tolist() == [ill[0]]


def test_a_lost_decimal_point_is_no_decided_positive(rule, plate, tmp_path):
    frame, _, well = plate
    frame.loc[well[9], "IgG"] = "151"
    _, rows = applied(rule, frame, tmp_path)
    assert rows.status[well[9]] == "undecided" and "may be a slip" in rows.reason[well[9]]


def test_a_limit_gives_a_result_only_if_all_beyond_it_agree(rule, plate, tmp_path):
    frame = plate[0][:4].assign(IgG=[">2", ">0.1", "<0.1", "<2"], IgM="<0.03")
    _, rows = applied(rule, frame, tmp_path)
    assert rows.result.tolist() == ["positive", "no result", "negative", "no result"]
    assert "only a limit for 'IgG', which" in rows.reason[1]


def test_a_plate_on_which_nothing_was_read_is_all_repeats(rule, plate, tmp_path):
    summary, rows = applied(rule, plate[0].assign(IgG=""), tmp_path)
    assert (rows.result == "no result").all() and len(rows) == 48
    assert summary["applied"]["prevalence_estimate"] is None


def test_a_single_sample_casts_doubt_on_the_estimate_and_not_on_its_result(rule, plate, tmp_path):
    frame, ill, _ = plate
    summary, _ = applied(rule, frame.loc[[ill[3]]], tmp_path)
    assert summary["verdict"]["headline"] == "1 sample: 1 positive."
    assert summary["verdict"]["level"] == "ok" and summary["applied"]["caveats"]
    assert not summary["applied"]["calls_in_doubt"]


def test_readings_beyond_the_range_are_not_missing(rule, plate, tmp_path):
    frame, ill, well = plate
    marked = [ill[0], ill[1], well[0]]
    frame.loc[marked, "IgG"] = ["OVRFLW", "OOR >", "OOR <"]
    _, rows = applied(rule, frame, tmp_path)
    assert rows.result[marked].tolist() == ["positive", "positive", "negative"]
    assert (rows.status[marked] == "decided").all()


def test_each_piece_of_advice_on_unknown_text_is_safe(rule, plate, tmp_path, capsys):
    frame, ill, _ = plate
    frame.loc[ill[0], "IgG"] = "bright"
    command = ["apply", rule, save(frame, tmp_path / "plate.csv"), "--out", tmp_path / "out"]
    assert run(*command) == 2
    message = capsys.readouterr().err
    for flag, result in {
        "--above": "positive",
        "--below": "negative",
        "--missing": "no result",
    }.items():
        assert flag in message and run(*command, flag, "bright") == 0
        assert pd.read_csv(tmp_path / "out/applied.csv").result[ill[0]] == result


def lose(frame, how, rng):
    readings = frame[["IgG", "IgM"]]
    lost = rng.random(readings.shape) < 0.15 if how == "random" else readings.rank(pct=True) > 0.85
    return frame.assign(**readings.mask(lost))


def wrongly_decided(rows):
    return ((rows.status == "decided") & (rows.predicted != rows.label)).sum()


@pytest.mark.parametrize("how", ["random", "highest"])
def test_lost_readings_add_no_wrong_decided_calls(rule, tmp_path, how):
    frame = sera(1500, 500, seed=2)
    _, whole = applied(rule, frame, tmp_path)
    _, rows = applied(rule, lose(frame, how, np.random.default_rng(0)), tmp_path)
    assert wrongly_decided(rows) <= wrongly_decided(whole)
    decided = rows.status == "decided"
    assert rows.predicted[decided].equals(whole.predicted[decided])
    assert (decided & (rows.filled_cells > 0)).sum() > 50


@pytest.mark.parametrize("aim", [{}, {"positive": "infected", "sensitivity": 0.95}])
def test_the_audit_treats_its_own_rows_alike(audit, tmp_path, aim):
    frame = sera(200, 100)
    whole = audit(frame, **aim)
    lost = frame.index % 7 == 0
    summary = audit(frame.assign(IgG=frame.IgG.mask(lost)), **aim)
    rows = pd.read_csv(tmp_path / "out/rows.csv")
    assert (rows.status == "no result").tolist() == lost.tolist()
    assert summary["no_result"] == 300 - summary["rows_rated"] == lost.sum()
    assert np.sum(summary["confusion"]) == sum(summary["call_counts"]) == 300 - lost.sum()
    assert finding(summary, "Missing readings")["level"] == "caution"
    for key in ("sensitivity", "specificity"):  # Filled-in rows do not drag the rates down.
        assert summary["per_class"][1][key]["value"] > whole["per_class"][1][key]["value"] - 0.03


def test_limits_that_the_audited_file_shares_bring_no_warning(audit):
    def floored(frame):
        return frame.assign(IgG=frame.IgG.astype(str).mask(frame.IgG < 0.25, "<0.25"))

    found = audit(floored(sera(300, 90)), floored(sera(400, 100, seed=3)))["applied"]
    assert found["warnings"] == []
    assert found["prevalence_estimate"][1] == pytest.approx(0.2, abs=0.02)


@pytest.fixture
def twenty_sites():
    return sera(800, 200, seed=4).assign(site=[f"S{i % 20}" for i in range(1000)])


@pytest.mark.parametrize(("p_value", "level"), [(0.005, "ok"), (0.0001, "caution")])
def test_the_mixture_check_allows_for_the_number_of_subsets(
    rule, twenty_sites, tmp_path, monkeypatch, p_value, level
):
    estimate = plates.estimate

    def unlucky(fitted, new, rows, leeway):
        is_first_site = len(rows) == 50 and rows[0] == 0
        found = estimate(fitted, new, rows, leeway)
        return replace(found, mixture_p_value=p_value if is_first_site else 0.5, checkable=True)

    monkeypatch.setattr(plates, "estimate", unlucky)
    summary, _ = applied(rule, twenty_sites, tmp_path, by="site")
    assert finding(summary, "New file")["level"] == level


@pytest.mark.parametrize(("errors", "in_doubt"), [(3.3, False), (4.5, True)])
def test_the_check_by_labels_allows_for_the_number_of_subsets(
    rule, twenty_sites, tmp_path, monkeypatch, errors, in_doubt
):
    def off_by_errors(fitted, new, rows, leeway):
        error = 0.02
        middle = np.bincount(new.y[rows]) / len(rows) + errors * error * np.array([-1, 1])
        return Estimated(len(rows), middle, middle[:, None] + 1.96 * error * np.array([-1, 1]))

    monkeypatch.setattr(plates, "estimate", off_by_errors)
    summary, _ = applied(rule, twenty_sites, tmp_path, by="site")
    assert summary["applied"]["calls_in_doubt"] == in_doubt


def test_gaps_in_the_audited_file_cast_no_doubt_on_a_whole_plate(audit):
    frame = assay([400, 400], gap=4).drop(columns=["b", "c"]).assign(b=np.arange(800) % 7 / 3)
    new = assay([500, 500], seed=1, gap=4).assign(b=np.arange(1000) % 7 / 3)
    summary = audit(frame.assign(a=frame.a.mask(frame.index % 6 == 0)), new)
    assert summary["applied"]["warnings"] == []


def cycle_counts():
    rng = np.random.default_rng(0)
    ill = np.arange(200) < 100
    counts = rng.normal(np.where(ill, 26, 38.5), np.where(ill, 3, 0.7), (2, 200)).round(2).T
    frame = pd.DataFrame(counts, columns=["N1", "N2"]).astype(str)
    frame[108:] = "Undetermined"
    return frame.assign(status=np.where(ill, "infected", "healthy"))


def test_undetermined_lies_above_the_last_cycle_and_the_rule_remembers(audit, tmp_path):
    summary = audit(cycle_counts(), above="Undetermined", save=tmp_path / "ct.rule")
    assert summary["rows"] == 200 and summary["accuracy"] >= 0.98 and not summary["warnings"]
    _, rows = applied(tmp_path / "ct.rule", cycle_counts()[-3:], tmp_path)
    assert (rows.predicted == "healthy").all() and (rows.status == "decided").all()


def test_rows_whose_gaps_predict_the_label_are_never_dropped_under_a_green_verdict(audit):
    summary = audit(cycle_counts(), missing="Undetermined")
    assert summary["verdict"]["level"] != "ok"
    (warning,) = summary["warnings"]
    assert "predicts the label" in warning and "92 rows" in warning and "--above" in warning


def test_a_titres_cut_off_is_a_titre(audit, tmp_path):
    titres = ["<1:10", "1:10", "1:20", "1:40", "1:80", "1:160", "1:320"]
    frame = pd.DataFrame(
        {"titre": np.repeat(titres * 2, [71, 19, 8, 2, 0, 0, 0, 0, 0, 4, 22, 32, 28, 14])}
    )
    frame["status"] = np.repeat(["healthy", "infected"], 100)
    summary = audit(frame, positive="infected", specificity=0.95, save=tmp_path / "my.rule")
    point = summary["operating_point"]
    assert summary["log_scale"] == []  # It is on one already.
    assert point["cutoffs"][0]["in_units"] == "titre 1:40 or more"
    assert point["best_single"]["in_units"] == ["titre 1:40 or more"]
    held_out = pd.read_csv(tmp_path / "out/rows.csv")
    assert (held_out.result == "positive").equals(frame.titre.isin(titres[3:]))
    _, rows = applied(tmp_path / "my.rule", pd.DataFrame({"titre": titres}), tmp_path)
    assert rows.result.tolist() == ["negative"] * 3 + ["positive"] * 4
    assert "titre 1:40 or more" in page_text(tmp_path / "plate")


@pytest.mark.parametrize(("sign", "side"), [(1, "more"), (-1, "less")])
def test_one_measurements_cut_off_is_in_its_units(audit, tmp_path, sign, side):
    frame = sera(150, 60).drop(columns="IgM")
    summary = audit(frame.assign(IgG=sign * frame.IgG), save=tmp_path / "my.rule", **AIM)
    words = summary["operating_point"]["cutoffs"][0]["in_units"]
    value = float(re.fullmatch(rf"IgG (\S+) or {side}", words)[1])
    _, rows = applied(
        tmp_path / "my.rule", pd.DataFrame({"IgG": [0.999 * value, 1.001 * value]}), tmp_path
    )
    assert rows.result.tolist() == ["negative", "positive"]
    assert (rows.reason == "The score is near the cut-off.").all()


def test_a_scale_that_the_label_was_cut_from_gets_a_caution(audit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"marker": rng.normal(size=200), "recovery_scale": rng.integers(1, 6, 200)}
    )
    summary = audit(frame.assign(status=np.where(frame.recovery_scale > 3, "good", "poor")))
    assert summary["verdict"]["level"] == "caution"
    assert "'recovery_scale'" in finding(summary, "Data")["text"]


def test_a_target_that_no_cut_off_meets_is_said_to_be_so(audit, tmp_path):
    score = np.repeat([0, 1, 2, 0, 1, 2, 3, 4], [64, 26, 10, 7, 8, 20, 35, 30])
    frame = pd.DataFrame({"score": score, "status": np.repeat(["negative", "positive"], 100)})
    found = finding(audit(frame, positive="positive", sensitivity=0.98), "Cut-off")
    assert found["level"] == "caution" and "No cut-off meets a sensitivity of 98%" in found["text"]
    assert "sensitivity of 92.1% and a specificity of 64%" in found["text"]
    rows = pd.read_csv(tmp_path / "out/rows.csv")
    assert (rows.result == "positive").equals(frame.score > 0)


def test_doubt_does_not_hang_on_the_prevalence_but_the_predictive_value_does(
    audit, audited, tmp_path
):
    usual = pd.read_csv(audited[0] / "rows.csv")
    summary = audit(sera(300, 90), prevalence="infected=2%", **AIM)
    rare = pd.read_csv(tmp_path / "out/rows.csv")
    assert rare.status.equals(usual.status) and 0 < summary["undecided"] < 0.05 * 390
    (cutoff,) = summary["operating_point"]["cutoffs"]
    expected = np.where(rare.result == "positive", cutoff["ppv"]["value"], cutoff["npv"]["value"])
    np.testing.assert_allclose(rare.predictive_value, expected, atol=1e-6)
    assert cutoff["ppv"]["value"] < 0.8 and (rare.assumed_prevalence == 0.02).all()


def test_the_report_starts_with_the_rule_and_the_positives(audited, rule, plate, tmp_path, capsys):
    frame, ill, _ = plate
    assert run("apply", rule, save(frame, tmp_path / "p.csv"), "--out", tmp_path / "out") == 0
    checksum = audited[1]["rule"]["checksum"]
    assert checksum in page_text(audited[0]) and checksum in page_text(tmp_path / "out")
    first_screen = page_text(tmp_path / "out").partition("Checks")[0]
    for text in (first_screen, capsys.readouterr().out):
        assert "sera.rule" in text and checksum[:12] in text
        assert all(name in text for name in frame.sample_id[ill])
        assert re.search(
            r"Predictive value [\d.]+% \(.*?\) for a positive.*prevalence of 23.1%", text
        )


@pytest.mark.parametrize(
    "aim", [{}, {"positive": "ill"}, {"positive": "ill", "specificity": 0.95, "sensitivity": 0.95}]
)
def test_the_counts_add_up_to_the_plate(audit, aim):
    new = assay([30, 66], seed=1, gap=1.4).assign(sample_id=[f"S{i}" for i in range(96)])
    new.loc[:2, ["a", "b"]] = np.nan
    found = audit(assay([150, 150], gap=1.4), new, **aim)["applied"]
    assert sum(outcome["rows"] for outcome in found["outcomes"]) == 96
    assert sum(found["call_counts"]) + found["grey"] + found["no_result"] == 96
    assert (found["grey"] > 0) == ("specificity" in aim)
    (repeats,) = [outcome for outcome in found["outcomes"] if outcome["kind"] == "repeat"]
    assert repeats["samples"] == ["S0", "S1", "S2"]


def test_saving_over_a_different_rule_says_where_it_went(audit, rule, tmp_path):
    (tmp_path / "my.rule").write_bytes(rule.read_bytes())
    kept = audit(sera(30, 30), save=tmp_path / "my.rule")["rule"]["earlier_kept_as"]
    assert (tmp_path / kept).read_bytes() == rule.read_bytes()
    assert f"is kept as {kept}" in page_text(tmp_path / "out")
