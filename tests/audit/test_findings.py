"""Each threshold of the verdict, from both sides, on summaries that are written by hand."""

import numpy as np
import pytest

from companion.audit.report import pages, wording
from companion.audit.report.verdict import judge_audit, judge_plate
from companion.audit.study import comparison


def rate(value, below=0.02, above=0.02):
    return {"value": value, "low": value - below, "high": min(value + above, 1)}


def class_rates(sensitivity=0.95, auc=0.98, single_auc=0.9):
    return {
        "sensitivity": rate(sensitivity),
        "specificity": rate(0.95),
        "auc": rate(auc),
        "best_single": {"column": "IgG", "auc": rate(single_auc)},
    }


def measured(**changes):
    """An audit of 1,000 rows without a fault."""
    sound = {
        "classes": ["ill", "well"],
        "rows": 1000,
        "rows_rated": 1000,
        "no_result": 0,
        "warnings": [],
        "grey": 0,
        "call_accuracy": 0.93,
        "call_accuracy_interval": [0.91, 0.95],
        "separation": rate(0.95),
        "per_class": [class_rates(), class_rates(0.9)],
        "sensitivity": [rate(0.95), rate(0.9)],
        "operating_point": None,
        "reliability": [],
        "inconsistent": 0,
        "inconsistent_rate": 0.0,
        "material_loss_rate": 0.0,
        "non_monotone_rate": 0.0,
        "by": [],
    }
    return sound | changes


def point(reached=0.99, sensitivity=0.9, single=0.8, unreachable=()):
    cutoff = {"specificity": rate(reached), "sensitivity": rate(sensitivity)}
    return {
        "positive": "ill",
        "targets": {"specificity": 0.99, "sensitivity": None},
        "cutoffs": [cutoff | {"unreachable": list(unreachable)}],
        "best_single": {"column": "IgG", "cutoffs": [{"sensitivity": rate(single)}]},
    }


def confidence_bin(finding, rows=400, stated=0.95, right=0.75):
    return {"finding": finding, "rows": rows, "confidence": stated, "accuracy": rate(right)}


def site(accuracy, ill=0.95, error=0.02):
    return {
        "name": "West",
        "rows": 100,
        "class_counts": [50, 50],
        "call_accuracy": accuracy,
        "call_accuracy_interval": [accuracy - error, accuracy + error],
        "labelled_share": [rate(0.5), rate(0.5)],
        "sensitivity": [rate(ill, error, error), rate(0.9)],
    }


def outcome(kind, name, count, in_doubt=0):
    return {"kind": kind, "name": name, "count": count, "count_in_doubt": in_doubt}


def new_file(repeats=0, **changes):
    sound = {
        "file": "plate.csv",
        "rows": 48,
        "samples": 48,
        "weighted": False,
        "caveats": [],
        "warnings": [],
        "calls_in_doubt": False,
        "by": [],
        "checkable": True,
        "prevalence_estimate": [0.1, 0.9],
        "prevalence_interval": [[0.05, 0.2], [0.8, 0.95]],
        "prevalence_source": "given",
        "call_accuracy": None,
        "outcomes": [
            outcome("positive", "positive", 5),
            outcome("repeat", "no result", repeats),
            outcome("negative", "negative", 43 - repeats),
        ],
    }
    return sound | changes


def test_a_sound_audit_is_ok_on_every_topic():
    verdict = judge_audit(measured())
    assert {entry["level"] for entry in verdict["findings"]} == {verdict["level"]} == {"ok"}
    assert verdict["headline"] == (
        "The classifier finds 95% of “ill” and 90% of “well”, and no check found a fault."
    )


THREE = {"classes": list("abc"), "per_class": [class_rates()] * 3, "inconsistent": 90}
# The topic, words of its text, what just brings the caution, and what just does not.
CAUTIONS = [
    ("Data", "Plates.", {"warnings": ["Plates."]}, {}),
    ("Missing readings", "51 rows", {"no_result": 51}, {"no_result": 50}),
    ("Missing readings", "leave out 51", {"rows_rated": 949}, {"rows_rated": 950}),
    ("Accuracy", "a weak", {"separation": rate(0.79)}, {"separation": rate(0.81)}),
    (
        "Accuracy",
        "too few rows",
        {"separation": rate(0.9, below=0.16)},
        {"separation": rate(0.9, below=0.14)},
    ),
    (
        "Accuracy",
        "only 49% of “well”",
        {"per_class": [class_rates(), class_rates(0.49)]},
        {"per_class": [class_rates(), class_rates(0.5)]},
    ),
    (
        "Accuracy",
        "“IgG” does better alone",
        {"per_class": [class_rates(auc=0.9, single_auc=0.935)] * 2},
        {"per_class": [class_rates(auc=0.9, single_auc=0.925)] * 2},
    ),
    ("Cut-off", "at least 99", {"operating_point": point(0.98)}, {"operating_point": point()}),
    (
        "Cut-off",
        "sensitivity of only 49%",
        {"operating_point": point(sensitivity=0.49, single=0.4)},
        {"operating_point": point(sensitivity=0.5, single=0.4)},
    ),
    (
        "Cut-off",
        "higher sensitivity alone",
        {"operating_point": point(single=0.93)},
        {"operating_point": point(single=0.91)},
    ),
    (
        "Cut-off",
        "No cut-off meets a specificity of 99%, short of calling every row negative",
        {"operating_point": point(0.9, unreachable=["specificity"])},
        {"operating_point": point(unreachable=["sensitivity"])},
    ),
    (
        "Reliability",
        "too high: of 400 rows given about 95% for one class, 75% were",
        {"reliability": [confidence_bin("too low", 20, 0.6, 1), confidence_bin("too high")]},
        {"reliability": [confidence_bin("agrees")]},
    ),
    (
        "Consistency",
        "on 5.1%",
        THREE | {"material_loss_rate": 0.051},
        THREE | {"material_loss_rate": 0.05},
    ),
    ("Consistency", "more than once", {"non_monotone_rate": 0.11}, {"non_monotone_rate": 0.1}),
    ("Subsets", "“West”: 85% of the rows", {"by": [site(0.85)]}, {"by": [site(0.85, error=0.06)]}),
    ("Subsets", "85% of “ill”", {"by": [site(0.92, 0.85)]}, {"by": [site(0.92, 0.92)]}),
]


@pytest.mark.parametrize(("topic", "words", "over", "under"), CAUTIONS)
def test_a_caution_starts_at_its_threshold(topic, words, over, under):
    verdict = judge_audit(measured(**over))
    (caution,) = [entry for entry in verdict["findings"] if entry["level"] != "ok"]
    assert caution["topic"] == topic and words in caution["text"]
    assert verdict["level"] == "caution" and verdict["headline"].startswith("Take care with")
    assert judge_audit(measured(**under))["level"] == "ok"


def test_an_audit_is_poor_unless_guessing_is_ruled_out():
    poor = judge_audit(measured(separation=rate(0.75, below=0.25), warnings=["Plates."]))
    assert poor["level"] == "poor" and "not shown to tell" in poor["headline"]
    assert judge_audit(measured(separation=rate(0.75, below=0.24)))["level"] == "caution"


def test_the_headline_names_each_doubt_once():
    faults = {"warnings": ["A.", "B."], "no_result": 99, "non_monotone_rate": 1}
    headline = judge_audit(measured(**faults))["headline"]
    assert headline.startswith("Take care with the data, the missing readings and its consistency.")


@pytest.mark.parametrize("level", ["ok", "caution", "poor"])
def test_a_plate_fares_no_better_than_its_rule(level):
    audit = {"level": level, "file": "sera.csv", "classes": ["ill", "well"]}
    verdict = judge_plate(audit, new_file())
    assert verdict["level"] == level
    assert verdict["headline"].endswith("48 samples: 5 positive and 43 negative.")


WIDE = {"warnings": ["Too wide."], "caveats": ["Too wide."], "checkable": False}


@pytest.mark.parametrize(
    ("changes", "tone", "words"),
    [
        ({}, "ok", "48 samples: 5 positive and 43 negative."),
        ({"checkable": False}, "unchecked", "5 positive"),
        ({"warnings": ["Units."], "calls_in_doubt": True}, "caution", "are in doubt. The"),
        ({"warnings": ["A code."]}, "caution", "Take care with the new file."),
        (WIDE, "unchecked", "5 positive"),
        (WIDE | {"weighted": True}, "caution", "weighted. Estimated prevalence of “ill”: 10% (5%"),
        ({"repeats": 1}, "caution", "5 positive, 1 to repeat and 42 negative."),
    ],
)
def test_only_a_new_file_that_passed_every_check_is_green(changes, tone, words):
    verdict = judge_audit(measured(), new_file(**changes))
    assert pages.tone({"verdict": verdict}) == tone and words in verdict["headline"]


def test_consistency_of_two_classes_earns_no_green():
    consistency = judge_audit(measured())["findings"][-1]
    assert pages.badge(consistency, 2).word == "Not testable"
    assert pages.badge(consistency, 3).word == "OK"


def test_a_share_that_may_be_zero_is_only_bounded():
    absent = new_file(prevalence_interval=[[0, 0.013], [0.987, 1]])
    assert wording.prevalence(absent, measured()).endswith("“ill”: not detected (below 1.3%).")


def test_ten_long_names_stay_out_of_a_headline():
    classes = [f"Convalescent after infection with lineage BA.{i}, unvaccinated" for i in range(10)]
    audit = measured(classes=classes, per_class=[class_rates()] * 10, file="a.csv", level="ok")
    outcomes = [outcome("class", name, 4) for name in classes]
    new = new_file(outcomes=[outcome("repeat", "no result", 8), *outcomes])
    headline = judge_plate(audit, new)["headline"]
    assert headline == "48 samples: 40 called (in 10 of 10 classes) and 8 to repeat."
    assert judge_audit(audit)["headline"].startswith("The classifier finds 95% or more of each")


def test_a_headline_counts_the_results_in_doubt_but_not_the_grey_zone_again():
    outcomes = [outcome("positive", "positive", 8, 2), outcome("grey", "grey zone", 40, 40)]
    outcomes.append(outcome("repeat", "no result", 0))
    headline = judge_audit(measured(), new_file(outcomes=outcomes))["headline"]
    assert headline.endswith("8 positive and 40 in the grey zone. In doubt: 2 results.")


def test_labels_rule_an_estimate_out_only_if_every_row_has_one():
    classes = ["ill", "well"]
    near = np.array([[0.35, 0.48], [0.52, 0.65]])
    far = np.array([[0.33, 0.46], [0.54, 0.67]])
    assert comparison.ruled_out(site(0.9), near, classes) is None
    assert "50% are “ill”" in comparison.ruled_out(site(0.9), far, classes)
    assert comparison.ruled_out(site(0.9) | {"rows": 101}, far, classes) is None
