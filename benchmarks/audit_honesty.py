"""Check by simulation what the audit claims: its intervals, and how rarely it warns in vain.

cutoffs      The truth is the rule's own rates on 20,000 new rows a class.
right_model  The cautions on three classes of 100 rows that suit the model.
wrong_model  The same on three classes of 1,000 rows that do not.
new_files    A labelled plate and a survey from the audited classes, split by a meaningless column.

    python benchmarks/audit_honesty.py [PART ...] [--repeats N]
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from helpers import audit_trials as trials
from helpers.audit_trials import Assay, Figures, as_table
from numpy.random import Generator
from sklearn.metrics import roc_auc_score

from companion.audit.records import Rate
from companion.audit.report import findings
from companion.audit.rule.plate import classify

RESULT = Path(__file__).parent / "results" / "audit_honesty.json"
TRUTH_ROWS = 20_000


class Setting(NamedTuple):
    """An assay, its negative and positive rows, and the targets of its cut-offs."""

    assay: Assay
    counts: list[int]
    specificity: float | None = None
    sensitivity: float | None = None


CUTOFFS = {
    "Gaussian, 300 + 100 rows, specificity 99%": Setting(trials.gaussian, [300, 100], 0.99),
    "skewed, 60 + 60 rows, sensitivity 95%": Setting(trials.skewed, [60, 60], None, 0.95),
    "titres, 200 + 100 rows, specificity 98%": Setting(trials.titres, [200, 100], 0.98),
    "donors, 300 + 300 rows, grey zone at 95%": Setting(trials.donors, [300, 300], 0.95, 0.95),
}


def against_truth(name: str, rate: Rate, truth: float) -> Figures:
    """Compare a reported rate with the true one."""
    yield f"{name} covered", rate["low"] <= truth <= rate["high"], 1
    yield f"{name} reported minus true", rate["value"] - truth, 1
    yield f"{name} width", rate["high"] - rate["low"], 1


def cutoffs(rng: Generator) -> Figures:
    for name, setting in CUTOFFS.items():
        X, y = setting.assay(rng, setting.counts)
        extras = {"group": np.arange(len(y)) // 3} if setting.assay is trials.donors else {}
        data = as_table((X, y), None, **extras)
        targets = {"specificity": setting.specificity, "sensitivity": setting.sensitivity}
        measured, rule = trials.quick_audit(data, positive="1", **targets)
        point = measured["operating_point"]
        assert point

        X, y = setting.assay(rng, [TRUTH_ROWS] * 2)
        score = rule.score(X)
        yield from against_truth(f"{name}: auc", point["auc"], roc_auc_score(y, score))
        for cutoff in point["cutoffs"]:
            positive = score > cutoff["score"]
            sensitivity = positive[y == 1].mean()
            specificity = 1 - positive[y == 0].mean()
            yield from against_truth(f"{name}: sensitivity", cutoff["sensitivity"], sensitivity)
            yield from against_truth(f"{name}: specificity", cutoff["specificity"], specificity)


def cautions(rows: trials.Rows) -> Figures:
    """Whether an audit of these rows doubts the model's probabilities."""
    measured, _ = trials.audit(as_table(rows))
    for finding in (findings.consistency(measured), findings.reliability(measured["reliability"])):
        yield f"caution on {finding['topic']}", finding["level"] != "ok", 1


def right_model(rng: Generator) -> Figures:
    return cautions(trials.gaussian(rng, [100] * 3))


def wrong_model(rng: Generator) -> Figures:
    return cautions(trials.unequal(rng, [1000] * 3))


def new_files(rng: Generator) -> Figures:
    sites = rng.choice(list("NSEW"), 400)
    measured, rule = trials.quick_audit(as_table(trials.gaussian(rng, [200] * 2), by=sites))
    yield "caution on Subsets", findings.subsets(measured)[0]["level"] != "ok", 1
    for size in (96, 2000):
        counts = rng.multinomial(size, [0.9, 0.1]).tolist()
        new = as_table(trials.gaussian(rng, counts), rule.schema)
        summary, _ = classify(rule, new)
        finding = findings.new_file(summary)
        yield f"{size} rows: caution", finding["level"] == "caution", 1


if __name__ == "__main__":
    repeats: dict[trials.Trial, int] = {cutoffs: 30, right_model: 30, wrong_model: 5, new_files: 50}
    trials.run_trials(__doc__, repeats, RESULT)
