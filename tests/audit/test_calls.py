"""A row's status means what it says."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from companion import RatioBounds
from companion.audit.model import gaps
from companion.audit.model.calls import Assessed, decide, least_lead
from companion.audit.model.choices import make_model
from companion.audit.model.consistency import Contradictions
from companion.audit.model.fitted import Fitted
from companion.audit.model.gaps import Leeway, OpenRows, Question, find_leeway
from companion.audit.reading.dataset import load, load_new
from companion.audit.reading.options import Options
from tests.audit import audit_tables
from tests.audit.audit_tables import save, set_resamples

audit = audit_tables.audit
EVEN = np.full(2, 0.5)


def assessed(p, lead=-1.0, fall=0.0, rise=0.0, class_open=False):
    p = np.atleast_2d(p)
    never = np.zeros(len(p), dtype=bool)
    zeros = np.zeros(len(p))
    consistent = Contradictions(never, never, zeros, np.full(len(p), "", dtype=object))
    leeway = Leeway(zeros + fall, zeros + rise, never | class_open)
    return Assessed(p, 0 * p, 0 * p + 1, zeros + lead, consistent, leeway, never, zeros, ~never)


def status(calls):
    (found,) = calls.status
    return found


@pytest.mark.parametrize(
    ("confidence", "extras", "expected"),
    [
        (0.7, {"lead": 0.1}, "decided"),
        (0.7, {"lead": 0.0}, "undecided"),
        (0.91, {}, "decided"),
        (0.89, {}, "undecided"),
        (0.99, {"fall": 1.0}, "decided"),
        (0.99, {"fall": 1.1}, "undecided"),
        (0.7, {"lead": 0.1, "fall": 0.2}, "undecided"),
        (0.999, {"lead": 2.0, "class_open": True}, "no result"),
    ],
)
def test_a_call_is_decided_if_it_is_clear_or_surely_the_likelier(confidence, extras, expected):
    calls = decide(assessed([confidence, 1 - confidence], **extras), EVEN, None, [])
    assert status(calls) == expected and bool(calls.reason[0]) == (expected == "undecided")


def test_a_call_that_is_more_likely_wrong_than_right_is_undecided():
    calls = decide(assessed([0.45, 0.3, 0.25], lead=0.1), np.full(3, 1 / 3), None, [])
    assert status(calls) == "undecided" and "its probability is 45%" in calls.reason[0]


def test_the_least_lead_is_that_over_the_best_placed_rival():
    # The densities are as 1 to 0.1 to 0.2, so at these prevalences class 1 is the nearer rival.
    bounds = RatioBounds.from_log_ratios(np.log([[0.1], [0.2], [2.0]]))
    lead = least_lead(bounds, np.array([0]), np.array([0.2, 0.7, 0.1]))
    assert lead == pytest.approx(np.log10(0.2 / 0.07))


@pytest.mark.parametrize("prevalence", [0.5, 0.001])
@pytest.mark.parametrize(
    ("score", "extras", "cutoffs", "expected"),
    [
        (1.31, {}, [1], "decided"),
        (1.29, {}, [1], "undecided"),
        (0.71, {}, [1], "undecided"),
        (0.69, {}, [1], "decided"),
        (3.0, {"fall": 1.4, "rise": 9}, [1], "decided"),
        (3.0, {"fall": 1.9}, [1], "undecided"),
        (3.0, {"fall": 2.1}, [1], "no result"),
        (-3.0, {"rise": 4.1}, [1], "no result"),
        (-3.0, {"class_open": True}, [1], "undecided"),
        (0.0, {"fall": 1, "rise": 1}, [-2, 2], "undecided"),
        (0.0, {"rise": 2.1}, [-2, 2], "no result"),
        (-3.0, {"rise": 1.1}, [-2, 2], "no result"),
    ],
)
def test_a_result_by_a_cut_off_is_in_doubt_near_it(score, extras, cutoffs, expected, prevalence):
    shares = np.array([1 - prevalence, prevalence])
    p = softmax(np.log(shares) + [0, score * np.log(10)])
    assert status(decide(assessed(p, **extras), shares, 1, cutoffs)) == expected


def test_the_search_finds_what_trying_every_corner_finds(monkeypatch):
    monkeypatch.setattr(gaps, "BLOCK_CELLS", 500)
    rng = np.random.default_rng(0)
    slopes = rng.normal(size=(4, 3))
    filled = rng.normal(scale=3, size=(200, 4))
    reach = rng.random(filled.shape) < 0.4

    def predict(rows):
        return softmax(rows @ slopes, axis=1)

    rows = OpenRows(filled, filled - reach, filled + 2 * reach)
    found = find_leeway(predict, rows, predict(filled), Question(np.full(3, 1 / 3)))
    corners = [np.where(corner, rows.high, rows.low) for corner in np.ndindex(2, 2, 2, 2)]
    leaders = np.array([predict(corner).argmax(axis=1) for corner in corners])
    np.testing.assert_array_equal(found.class_open, np.ptp(leaders, axis=0) > 0)
    assert 0.1 < found.class_open.mean() < 0.5


def test_the_search_finds_a_class_in_the_middle_of_the_range():
    def predict(rows):
        return softmax(np.c_[rows[:, 0] ** 2, np.ones(len(rows))], axis=1)

    rows = OpenRows(np.array([[3.0]]), np.array([[-4.0]]), np.array([[4.0]]))
    assert find_leeway(predict, rows, predict(rows.filled), Question(EVEN)).class_open[0]


def gaussians(rng, n_classes, rows, gap, width=6):
    y = np.arange(n_classes * rows) % n_classes
    return pd.DataFrame(rng.normal(gap * np.eye(width)[y])).add_prefix("m").assign(status=y)


def test_clearly_separate_classes_are_seldom_undecided(audit, monkeypatch):
    set_resamples(monkeypatch, 2)  # So few give the widest intervals, and the most doubt.
    summary = audit(gaussians(np.random.default_rng(0), 6, 40, gap=4.5))
    assert summary["accuracy"] > 0.98 and summary["undecided"] <= 0.15 * 240


@pytest.mark.parametrize(("n_classes", "rows", "gap"), [(2, 30, 1.0), (3, 60, 1.5)])
def test_decided_rows_get_the_bayes_label(tmp_path, n_classes, rows, gap):
    rng = np.random.default_rng(0)
    even = np.full(n_classes, 1 / n_classes)
    options = Options("status")
    is_bayes = []
    decided = []
    for _ in range(4):
        data = load(save(gaussians(rng, n_classes, rows, gap), tmp_path / "a.csv"), options)
        file = save(gaussians(rng, n_classes, 300, gap), tmp_path / "b.csv")
        new = load_new(file, options, data.schema)
        fitted = Fitted.fit(data, np.arange(len(data.y)), make_model("logistic", 0))
        found = fitted.assess(new, np.arange(len(new.y)), Question(even))
        calls = decide(found, even, None, [])
        is_bayes += list(calls.call == new.X[:, :n_classes].argmax(axis=1))
        decided += list(calls.status == "decided")
    assert np.mean(decided) > 0.1
    assert np.mean(is_bayes, where=decided) > 0.95 > np.mean(is_bayes)
