"""Each caution fires when it should, and only then; cut-offs reach what they say."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from tests.audit import audit_tables
from tests.audit.audit_tables import assay, finding, set_resamples

audit = audit_tables.audit


@pytest.mark.parametrize(("gap", "level"), [(0, "poor"), (0.5, "caution"), (2.5, "ok")])
def test_a_weak_assay_is_not_ok(audit, gap, level):
    summary = audit(assay([300, 300], gap=gap))
    assert summary["verdict"]["level"] == finding(summary, "Accuracy")["level"] == level


def test_consistency_is_doubted_for_a_wrong_model_and_not_for_a_right_one(audit, monkeypatch):
    set_resamples(monkeypatch, 8)
    right = audit(assay([100] * 3, names=list("xyz")))
    assert finding(right, "Consistency")["level"] == "ok" and right["inconsistent"] < 5
    rng = np.random.default_rng(0)
    shapes = [[[3, 0], [0, 0.4]], [[0.4, 0], [0, 3]], [[2, 2], [-0.3, 0.3]]]
    X = np.vstack([rng.normal(size=(1000, 2)) @ shape for shape in shapes])
    X += np.repeat([[0, -1], [-1, 0], [1.5, -1.5]], 1000, axis=0)
    wrong = audit(pd.DataFrame(X, columns=["a", "b"]).assign(status=np.repeat(list("xyz"), 1000)))
    assert finding(wrong, "Consistency")["level"] == "caution" and wrong["sure_loss"] > 0


def test_a_new_file_is_judged_by_its_own_labels(audit, tmp_path):
    frame, new = assay([200, 200], gap=4), assay([300, 300], seed=1, gap=4)
    assert finding(audit(frame, new), "New file")["level"] == "ok"
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "It assumes that only" in page and "The calls follow the estimated" in page
    swapped = audit(frame, assay([300, 300], seed=1, names=("well", "ill")))
    assert finding(swapped, "New file")["text"].startswith("The file's own labels disagree")
    assert swapped["verdict"]["level"] == "caution"
    # The rare class alone is missed, so that nearly all the calls are right.
    missed = assay([0, 600], seed=1, gap=4).assign(status=["ill"] * 6 + ["well"] * 594)
    assert "0% of “ill” are called rightly" in finding(audit(frame, missed), "New file")["text"]


def test_a_small_new_file_is_said_to_be_unchecked(audit):
    summary = audit(assay([200, 200]), assay([15, 25], seed=1))
    assert finding(summary, "New file")["level"] == "unchecked"
    assert "too few rows" in finding(summary, "New file")["text"]


def test_each_site_gets_its_rates_and_its_prevalence(audit):
    sites = [assay([100, 100], seed, gap=gap) for seed, gap in enumerate([3, 3, 1])]
    frame = pd.concat(sites, keys=list("NSW"), names=["site"]).reset_index(0)
    rounds = [assay([30, 270], 5, gap=3), assay([150, 150], 6, gap=3)]
    new = pd.concat(rounds, keys=["May", "June"], names=["site"]).reset_index(0)
    summary = audit(frame, by="site")
    assert [(site["name"], site["accuracy"] > 0.9) for site in summary["by"]] == [
        *[("N", True), ("S", True), ("W", False)]
    ]
    assert "worse in “W”:" in finding(summary, "Subsets")["text"]
    summary = audit(frame[frame.site != "W"], new, by="site")
    estimates = [site["prevalence_estimate"][0] for site in summary["applied"]["by"]]
    np.testing.assert_allclose(estimates, [0.1, 0.5], atol=0.1)
    assert finding(summary, "Subsets")["level"] == "ok"


def test_the_area_and_the_best_single_measurement_are_those_of_the_rows(audit, tmp_path):
    frame = assay([80] * 3, names=list("xyz")).assign(b=lambda frame: -frame.b)
    point = audit(frame, positive="Y", specificity="90%")["operating_point"]
    rows, single = pd.read_csv(tmp_path / "out/rows.csv"), point["best_single"]
    assert point["auc"]["value"] == pytest.approx(roc_auc_score(rows.label == "y", rows.score))
    assert single["auc"]["value"] == pytest.approx(roc_auc_score(rows.label == "y", -frame.b))
    column, value, side = single["in_units"][0].split(maxsplit=2)
    assert (single["column"], column, side) == ("b", "b", "or less")
    assert (frame.b[frame.status != "y"] < float(value)).sum() == 160 - 145
    assert ((rows.predicted == "y") == (rows.score > point["cutoffs"][0]["score"])).all()


def test_the_best_single_measurement_follows_the_weights(audit):
    # Column a is the better on the many rows that stand for almost nobody, and b on the others.
    light = assay([150, 150], gap=3).assign(w=0.001, b=lambda frame: frame.c)
    heavy = assay([50, 50], seed=1, gap=3).assign(w=1.0, a=lambda frame: frame.c)
    frame = pd.concat([light, heavy]).drop(columns="c")
    assert audit(frame, ignore="w")["per_class"][0]["best_single"]["column"] == "a"
    assert audit(frame, weights="w")["per_class"][0]["best_single"]["column"] == "b"


def test_the_best_of_many_noisy_columns_is_not_flattered(audit):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 200))).add_prefix("m")
    summary = audit(noise.assign(status=["ill", "well"] * 30))
    assert summary["per_class"][0]["best_single"]["auc"]["low"] < 0.5


def test_both_targets_give_a_grey_zone_unless_one_cut_off_meets_them(audit, tmp_path):
    targets = {"positive": "ill", "specificity": 0.95, "sensitivity": 0.95}
    point = audit(assay([400, 400], gap=1.4), **targets)["operating_point"]
    rows, apart, z = pd.read_csv(tmp_path / "out/rows.csv"), 1.4 * 2**0.5, norm.ppf(0.95)
    assert point["grey_share"]["value"] == pytest.approx((rows.result == "grey zone").mean())
    assert point["grey_share"]["value"] == pytest.approx(0.95 - norm.cdf(apart - z), abs=0.06)
    assert (rows.status[rows.result == "grey zone"] == "undecided").all()
    assert (rows.result[rows.label == "ill"] == "negative").mean() <= 0.05
    assert (rows.result[rows.label == "well"] == "positive").mean() <= 0.05
    assert len(audit(assay([99, 99], gap=4), **targets)["operating_point"]["cutoffs"]) == 1


def test_a_target_beyond_the_rows_gets_a_caution_and_no_perfect_rate(audit):
    summary = audit(assay([50, 50]), positive="ill", specificity=0.99)
    assert finding(summary, "Cut-off")["level"] == "caution"
    assert "at least 99 independent rows" in finding(summary, "Cut-off")["text"]
    assert summary["per_class"][1]["sensitivity"]["value"] == pytest.approx(50 / 51)


def test_a_specificity_of_100_percent_lies_above_every_negative(audit, tmp_path):
    summary = audit(assay([50, 50], gap=4), positive="ill", specificity="100%")
    rows = pd.read_csv(tmp_path / "out/rows.csv")
    assert (rows.result[rows.label == "well"] == "negative").all()
    assert summary["per_class"][0]["specificity"]["value"] == pytest.approx(50 / 51)
    assert finding(summary, "Cut-off")["level"] == "ok"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"specificity": 0.99}, "needs --positive"),
        ({"positive": "sick"}, "not one of the classes"),
        ({"positive": "ill", "sensitivity": 99}, "--sensitivity: '99' is not a share"),
    ],
)
def test_an_unclear_operating_point_is_refused(audit, options, cause):
    with pytest.raises(ValueError, match=cause):
        audit(assay([9, 9]), **options)
