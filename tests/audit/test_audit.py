"""An audit's figures are out of sample and right, and its files are safe to open."""

import hashlib
import html
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

from companion import RatioBounds
from companion.audit.model.choices import MODELS, make_model
from companion.audit.model.consistency import contradictions
from companion.audit.model.gaps import Question
from companion.audit.model.transforms import fit_transforms
from companion.audit.reading.dataset import load
from companion.audit.reading.options import Options
from companion.audit.report import terminal
from companion.audit.study import crossfit
from companion.audit.study.rates import Sample, against_prevalence
from companion.audit.study.reliability import judge_bin, reliability
from companion.estimator._folds import deal_folds
from companion.grid import log_odds_grid
from tests.audit import audit_tables
from tests.audit.audit_tables import assay, run, save, set_resamples

audit = audit_tables.audit
HOSTILE = ["<script>alert(1)</script>", "=1+1", "$\\x$ 陽性"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    frame = assay([60, 60, 60], names=HOSTILE).assign(sample_id=[f"@{i}" for i in range(180)])
    new = assay([20, 40, 140], seed=1, names=HOSTILE).drop(columns="status")
    file, new = save(frame, folder / "a&b.csv"), save(new, folder / "new.csv")
    with pytest.MonkeyPatch.context() as patch:
        set_resamples(patch, 5)
        assert run("audit", file, "--label", "STATUS", "--apply", new, "--out", folder / "out") == 0
        yield folder / "out"


def test_the_summary_counts_what_the_rows_say(out):
    summary, rows = json.loads((out / "summary.json").read_text()), pd.read_csv(out / "rows.csv")
    assert summary["format_version"] == 1 and summary["classes"] == sorted(HOSTILE)
    assert summary["rows"] == len(rows) == 180 and rows["row"].tolist() == list(range(2, 182))
    assert summary["accuracy"] == pytest.approx((rows.label == rows.predicted).mean())
    assert summary["accuracy"] == pytest.approx(np.trace(summary["confusion"]) / 180)
    assert 0.85 < summary["accuracy"] < 1
    assert summary["undecided"] == (rows.status == "undecided").sum() > 0
    assert rows.confidence[rows.status == "undecided"].max() < 0.9
    assert rows.confidence[rows.status == "decided"].min() > 0.5
    assert (rows.reason.notna() == (rows.status != "decided")).all()
    np.testing.assert_allclose(rows.filter(regex="^p_").sum(axis=1), 1, atol=1e-5)
    bounded = rows.dropna(subset="confidence_low")
    assert bounded.confidence.between(
        bounded.confidence_low - 2e-6, bounded.confidence_high + 2e-6
    ).all()


def test_the_manual_names_every_key_and_column(out):
    manual = (Path(__file__).parents[2] / "book/outputs.md").read_text("utf-8")
    summary = json.loads((out / "summary.json").read_text())
    new = summary["applied"]
    columns = pd.read_csv(out / "rows.csv").filter(regex="^(?!p_|sample_id)").columns
    names = {*summary, *new, *new["outcomes"][0], *summary["per_class"][0], *columns}
    assert {name for name in names if f"`{name}`" not in manual} == set()


def test_the_new_file_gets_its_prevalence_and_its_calls(out):
    summary = json.loads((out / "summary.json").read_text())
    truth = dict(zip(HOSTILE, [0.1, 0.2, 0.7], strict=True))
    intervals = summary["applied"]["prevalence_interval"]
    for name, (low, high) in zip(summary["classes"], intervals, strict=True):
        assert low < truth[name] < high < low + 0.3
    assert len(pd.read_csv(out / "applied.csv")) == 200


def test_users_text_stays_text(out):
    page, rows = (out / "report.html").read_text("utf-8"), pd.read_csv(out / "rows.csv")
    assert "<script" not in page and "&lt;script&gt;" in page and "a&amp;b.csv" in page
    assert set(rows.label) == {HOSTILE[0], "'=1+1", HOSTILE[2]}
    assert rows.sample_id.str.startswith("'@").all()


def test_the_report_is_self_contained_and_starts_with_the_verdict(out):
    page = (out / "report.html").read_text("utf-8")
    assert all(url.startswith(("data:", "#")) for url in re.findall(r'(?:src|href)="(.*?)"', page))
    sections = " ".join(re.findall(r'<section id="(\w+)"', page))
    assert (
        sections == "verdict estimate performance reliability consistency prevalence reading record"
    )
    assert page.index("Specificity") < page.index("<h2")
    assert page.count("<img") == 4 and "can be gamed" in page and "non-monotone" in page


def test_two_classes_are_told_that_consistency_says_nothing(audit, tmp_path):
    assert audit(assay([5, 5]))["inconsistent"] == 0
    assert "the check says nothing" in (tmp_path / "out/report.html").read_text("utf-8")


def test_noise_gets_a_poor_verdict_even_from_a_model_that_memorises(audit):
    summary = audit(assay([100, 100], gap=0), model=KNeighborsClassifier(1))
    assert summary["accuracy"] < 0.62 and summary["verdict"]["level"] == "poor"


def test_groups_stop_a_model_from_recognising_donors(audit):
    donors = assay([25, 25], gap=0).rename_axis("donor").reset_index()
    frame = donors.loc[donors.index.repeat(5)]
    nameless = frame.drop(columns=frame.filter(["donor", "sample_id"]).columns)
    leaky = audit(nameless, model=KNeighborsClassifier(1))
    assert leaky["accuracy"] > 0.95 and leaky["verdict"]["level"] == "caution"
    for group in (None, "donor"):
        assert audit(frame, model=KNeighborsClassifier(1), group=group)["accuracy"] < 0.7


def test_a_row_is_judged_without_the_rest_of_its_fold(tmp_path, monkeypatch):
    set_resamples(monkeypatch, 2)
    data = load(save(assay([40, 40]), tmp_path / "assay.csv"), Options("status"))
    data.X[::2, 0] = np.nan
    model = make_model("logistic", 0)
    question = Question(np.full(2, 0.5))
    held_out = crossfit.cross_fit(data, model, question)
    before = held_out.assessed.probabilities
    same_fold = held_out.folds == held_out.folds[0]
    # This would move a median or a scale taken from all the rows.
    data.X[np.flatnonzero(same_fold)[1:]] += 1000
    after = crossfit.cross_fit(data, model, question).assessed.probabilities
    assert after[0] == pytest.approx(before[0], abs=1e-12)
    assert not np.allclose(after[~same_fold], before[~same_fold])


def test_folds_keep_groups_whole_and_share_out_a_rare_class():
    rng = np.random.default_rng(0)
    y, groups = np.r_[np.ones(5, int), np.zeros(500, int)], np.r_[:5, rng.integers(80, size=500)]
    folds = deal_folds(y, groups, 5, rng)
    assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
    assert sorted(folds[:5]) == [0, 1, 2, 3, 4] and np.ptp(np.bincount(folds)) < 30


def test_a_rare_prevalence_makes_calls_rarer_and_leaves_the_reliability_check(audit):
    usual, rare = (
        audit(assay([80, 80], gap=1.5)),
        audit(assay([80, 80], gap=1.5), prevalence="ill=2%"),
    )
    assert rare["prevalence"] == pytest.approx([0.02, 0.98])
    assert rare["expected_accuracy"]["value"] > 0.95 and rare["verdict"]["level"] == "caution"
    assert re.search(
        r"accuracy. The classifier finds \d?\d(\.\d)?% of “ill”", rare["verdict"]["headline"]
    )
    assert rare["call_counts"][0] < usual["call_counts"][0] / 2
    assert [b["rows"] for b in rare["reliability"]] == [b["rows"] for b in usual["reliability"]]
    (on_curve,) = [point for point in usual["against_prevalence"][0] if point["prevalence"] == 0.02]
    assert on_curve["accuracy"] == pytest.approx(rare["expected_accuracy"]["value"])


def test_a_new_file_that_is_no_mixture_reaches_the_headline(audit):
    between = assay([200, 0], seed=1, gap=0).assign(a=lambda frame: frame.a / 5, b=0.1)
    summary = audit(assay([100, 100]), between)
    assert summary["verdict"]["headline"].startswith("The results for new.csv are in doubt.")
    assert summary["applied"]["prevalence_source"] == "audited file"


def test_results_follow_the_class_names_whatever_their_order_as_text(audit, tmp_path):
    names = ["2", "9", "10"]
    new = assay([60, 0, 20], seed=1, names=names, gap=4)
    summary = audit(assay([30, 30, 8], names=names, gap=4), new, prevalence="9=10%")
    rows = pd.read_csv(tmp_path / "out/rows.csv")
    assert rows.confidence.between(rows.confidence_low, rows.confidence_high).all()
    assert summary["classes"] == names and summary["accuracy"] > 0.9
    assert summary["applied"]["accuracy"] > 0.9
    np.testing.assert_allclose(summary["applied"]["prevalence_estimate"], [0.75, 0, 0.25], atol=0.1)
    assert '"10"' in " ".join(summary["applied"]["warnings"])


def test_curves_and_reliability_match_two_known_gaussians():
    y = np.arange(60_000) % 2
    x = 2 * y - 1 + norm.ppf((np.arange(60_000) // 2 + 0.5) / 30_000)
    sample, p = Sample(y, None), softmax(np.c_[-x, x], axis=1)
    for point in against_prevalence(sample, 1, p, sample.shares)[4:]:
        share = point["prevalence"]
        cut = np.log((1 - share) / share) / 2
        found, false = share * norm.sf(cut - 1), (1 - share) * norm.sf(cut + 1)
        assert point["ppv"]["value"] == pytest.approx(found / (found + false), abs=0.005)
        npv = (1 - share - false) / (1 - found - false)
        assert point["npv"]["low"] < npv < point["npv"]["high"] < point["npv"]["low"] + 0.1
        assert point["accuracy"] == pytest.approx(found + 1 - share - false, abs=0.005)
    assert {entry["finding"] for entry in reliability(sample, p)} == {"agrees"}
    bold = softmax(np.c_[-3 * x, 3 * x], axis=1)
    assert "too high" in {entry["finding"] for entry in reliability(sample, bold)}


@pytest.mark.parametrize("right", [14, 20])
def test_copies_within_a_group_do_not_narrow_an_interval(right):
    hits = np.arange(20) < right
    once = Sample(np.zeros(20, int), None).rate(hits, np.ones(20))
    copied = Sample(np.zeros(200, int), np.arange(200) // 10).rate(hits.repeat(10), np.ones(200))
    assert copied == pytest.approx(once)


def test_reasons_name_the_classes_and_the_size_of_the_doubt():
    # Pairs ab, ac, bc: a clear row, and a circle a < b < c < a at odds of at least e^2.
    ratios, even = np.array([[-3.5, 2.5], [-3.5, -2.5], [0.5, 2.5]]), np.full(3, 1 / 3)
    bounds = RatioBounds.from_log_ratios(ratios, log_odds_grid(15, 7))
    found = contradictions(bounds, np.zeros(2, int), list("abc"), even)
    assert found.contested.tolist() == found.inconsistent.tolist() == [False, True]
    assert found.reason[0] == "" and "among “a”, “b” and “c”" in found.reason[1]
    assert f"sure loss of {np.tanh(1) / 3:.3f}. Compared directly, “b” beats “a”" in found.reason[1]


def test_a_stray_call_or_two_cannot_bring_a_caution_on_reliability():
    assert judge_bin(stated=0.99, accuracy=0, size=1) == "agrees"
    assert judge_bin(stated=0.9999, accuracy=28 / 30, size=30) == "agrees"
    assert judge_bin(stated=0.99, accuracy=0, size=3) == "too high"
    assert judge_bin(stated=0.6, accuracy=1, size=30) == "too low"
    assert judge_bin(stated=0.95, accuracy=0.93, size=100_000) == "agrees"


def test_the_confidence_interval_narrows_with_more_rows(audit, tmp_path):
    widths = []
    for rows in (40, 1000):
        audit(assay([rows, rows], gap=1))
        table = pd.read_csv(tmp_path / "out/rows.csv")
        widths.append((table.confidence_high - table.confidence_low).median())
    assert widths[0] > 3 * widths[1] > 0


def test_skewed_levels_are_put_on_a_log_scale_and_gaussian_ones_left_alone(audit, tmp_path):
    frame = assay([150, 150], gap=2)
    plain = audit(frame)
    skewed = audit(frame.assign(a=np.exp(2 * frame.a), b=50 + np.exp(2 * frame.b)))
    assert plain["log_scale"] == [] and skewed["log_scale"] == ["a", "b"]
    assert skewed["accuracy"] > plain["accuracy"] - 0.015 > 0.88
    assert "log scale</b>: “a”, “b”" in (tmp_path / "out/report.html").read_text("utf-8")


def test_transforms_keep_a_rare_high_class_and_pull_in_an_outlier():
    y = np.repeat([0, 1], [480, 20])
    x = np.random.default_rng(0).normal(10 + 30 * y, 1 + 3 * y)
    floored = np.where(y, x, 0)
    for step, column in zip(fit_transforms(np.c_[x, floored], y, True), [x, floored], strict=True):
        assert len(np.unique(step(column))) == len(np.unique(column))
    (step,) = fit_transforms(x[:, None], y, True)
    assert (step(x) == x).all() and step(np.array([1e6]))[0] < 70


def test_survey_weights_reach_the_fit_the_rates_and_the_estimate(audit):
    frame, new = assay([150, 150], gap=1.5), assay([200, 200], seed=1, gap=1.5)
    frame["w"], new["w"] = (np.where(f.status == "ill", 1, 9) for f in (frame, new))
    summary = audit(frame, new, weights="w")
    assert summary["prevalence"] == pytest.approx([0.1, 0.9]) and "w" not in summary["columns"]
    assert summary["accuracy"] == pytest.approx(np.diag(summary["confusion"]) @ [0.1, 0.9] / 150)
    assert summary["applied"]["prevalence_estimate"][0] == pytest.approx(0.1, abs=0.1)
    # Half of the rows have their labels swapped, and almost no weight.
    swapped = assay([150, 150], seed=2, names=("well", "ill"), gap=1.5).assign(w=1e-4)
    assert audit(pd.concat([frame.assign(w=1), swapped]), weights="w")["accuracy"] > 0.8


def test_the_report_alone_repeats_the_run(out, tmp_path, monkeypatch):
    monkeypatch.chdir(out.parent)
    page = (out / "report.html").read_text("utf-8")
    words = shlex.split(html.unescape(re.search("<pre>(.*?)</pre>", page)[1]))
    assert words[:2] == ["companion", "audit"] and run(*words[1:], "--out", tmp_path) == 0
    for name in ("rows.csv", "applied.csv", "figure-reliability.svg", "figure-prevalence-3.svg"):
        assert (tmp_path / name).read_bytes() == (out / name).read_bytes()
    assert hashlib.sha256((out.parent / "new.csv").read_bytes()).hexdigest() in page
    assert f"numpy {np.__version__}" in page and re.search(r"Run on 20\d\d-", page)


def test_the_terminal_gives_the_rates_and_the_first_notes(audit):
    summary = audit(assay([30, 30]), prevalence="well=99.98%")
    summary["classes"][0] = "i\x1bll"
    summary["notes"] = [f"Column 'm{i}' has {i} empty cell{'s' * (i > 1)}." for i in range(45)]
    text = terminal.audit_text(summary)
    assert text.count("Note on") == 8 and "37 more in the report" in text and "\x1b" not in text
    assert all(
        word in text for word in ("prevalence 0.02%", "Sensitivity", "Specificity", "PPV", "NPV")
    )


@pytest.mark.parametrize("name", [*MODELS, "sklearn.naive_bayes:GaussianNB"])
def test_every_named_model_learns(name):
    frame = assay([30, 30])
    model = make_model(name, 0).estimator.fit(frame[list("abc")], frame.status)
    new = assay([30, 30], seed=1)
    assert model.score(new[list("abc")], new.status) > 0.8


@pytest.mark.parametrize("model", ["tree", "no_such_module:model", "math:pi", LinearRegression()])
def test_what_is_no_classifier_is_refused(model):
    with pytest.raises(ValueError, match="--model"):
        make_model(model, 0)


def test_the_command_loads_lightly_and_runs_without_the_books_toolchain(tmp_path):
    file = save(assay([9, 9]), tmp_path / "assay.csv")
    script = f"""
import sys
from pathlib import Path
import companion.audit.command
assert not {{"pandas", "sklearn", "matplotlib"}} & set(sys.modules)
companion.audit.audit_file({str(file)!r}, "status", {str(tmp_path)!r})
assert not {{"torch", "IPython", "papermill", "sphinx", "nbformat"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert (tmp_path / "report.html").exists()


def test_accuracy_can_be_recounted_from_the_rows_when_some_have_no_result(audit, tmp_path):
    rng = np.random.default_rng(0)
    status = np.repeat(["well", "ill"], 60)
    frame = pd.DataFrame({"status": status, "IgG": rng.normal(4.0 * (status == "ill"))})
    frame["IgM"] = rng.normal(size=120)
    frame.loc[[3, 70], "IgG"] = np.nan
    summary = audit(frame)
    rows = pd.read_csv(tmp_path / "out/rows.csv")
    right = (rows.label == rows.predicted).sum()
    assert summary["no_result"] == 2
    assert summary["accuracy"] == pytest.approx(right / 120)
    assert summary["call_accuracy"] == pytest.approx(right / 118)
