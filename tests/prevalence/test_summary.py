"""The table of classes by cells holds no row, and is all that an estimate needs."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import kstest
from sklearn.linear_model import LogisticRegression

from companion import SwitchingClassifier
from companion.prevalence import estimate_prevalence
from companion.prevalence._cells import locate
from companion.prevalence._estimate import _read_new, estimate_from, summarise
from companion.prevalence._mixture import check_mixture
from companion.prevalence._summary import tabulate
from tests.prevalence.test_prevalence import holds, problem

pytestmark = pytest.mark.filterwarnings("ignore::companion.prevalence.PrevalenceWarning")


@pytest.mark.parametrize("sizes", [[3, 2], [20, 20], [200, 200, 1], [30] * 6])
@pytest.mark.parametrize("repeats", [1, 4])
def test_a_cell_of_few_donors_has_no_edge_and_keeps_nothing_of_their_scores(sizes, repeats):
    rng = np.random.default_rng(0)
    known, classes, _ = problem(rng, sizes, np.eye(len(sizes))[0], 1)
    donors = np.arange(len(classes)).repeat(repeats)
    known = known[donors] + rng.normal(0, 0.1, known[donors].shape)
    starts, table = tabulate(_read_new(known, donors, None), classes[donors])
    cells = locate(starts, known)
    sources = np.array([len(set(donors[cells == c])) for c in range(len(starts))])
    kinds = starts // 128
    assert all((kinds == kind).sum() == 1 for kind in kinds[sources < 5])

    moved = np.where((sources[cells] < 5)[:, None], 3 * known, known)
    moved_starts, moved_table = tabulate(_read_new(moved, donors, None), classes[donors])
    assert np.array_equal(moved_starts, starts)
    assert np.array_equal(moved_table.posteriors, table.posteriors)


def test_no_edge_follows_the_most_extreme_row():
    known, classes, _ = problem(np.random.default_rng(0), [50, 50], [1, 0], 1)
    starts, table = tabulate(_read_new(known, None, None), classes)
    known[np.ptp(known, axis=1).argmax()] *= 5
    moved_starts, moved_table = tabulate(_read_new(known, None, None), classes)
    assert np.array_equal(moved_starts, starts)
    assert np.array_equal(moved_table.shares, table.shares)


def test_posteriors_that_are_all_small_still_serve():
    known, classes, new = problem(np.random.default_rng(0), [300, 300], [0.8, 0.2], 1000)
    plain = estimate_prevalence(known, classes, new)
    timid = estimate_prevalence(0.05 * known + [5, 0], classes, 0.05 * new + [5, 0])
    assert holds(timid, [0.8, 0.2]).all() and not timid.warnings
    assert np.ptp(timid.interval[1]) < 1.5 * np.ptp(plain.interval[1])


def p_value(known, classes, new):
    summary = summarise(known, classes)
    rows = summary.recalibrated(_read_new(new, None, None))
    even = np.full(rows.n_classes, 1 / rows.n_classes)
    return check_mixture(summary.table, rows, locate(summary.starts, rows.logs), even).p_value


def test_p_values_are_uniform_when_only_the_prevalence_changes():
    rng = np.random.default_rng(0)
    found = [p_value(*problem(rng, [300, 300], [0.3, 0.7], 300, 1.2)) for _ in range(100)]
    assert kstest(found, "uniform").pvalue > 0.01


def test_p_values_are_uniform_on_so_few_cells_that_one_degree_of_freedom_shows():
    rng = np.random.default_rng(0)
    scores = np.array([[2.0, 0], [0, 0.5], [0, 3]])
    laws = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    classes = np.repeat([0, 1], 300)
    found = []
    for _ in range(100):
        known = np.concatenate([rng.choice(3, 300, p=law) for law in laws])
        new = rng.choice(3, 300, p=[0.3, 0.7] @ laws)
        found.append(p_value(scores[known], classes, scores[new]))
    assert kstest(found, "uniform").pvalue > 0.01


def levels(readings, n_classes=2):
    """The log densities of unit Gaussians at 0, 3, ..."""
    return -np.square(np.subtract.outer(readings, 3 * np.arange(n_classes))) / 2


@pytest.mark.parametrize("chi", [[0.95, 0.05], [0.7, 0.2, 0.1]])
@pytest.mark.parametrize("limit", [0.5, 1.6, 2.5])
def test_a_detection_limit_does_not_bias_the_estimate(limit, chi):
    rng = np.random.default_rng(0)
    K = len(chi)
    classes = np.arange(1000 * K) % K
    summary = summarise(levels(rng.normal(3 * classes), K), classes)
    readings = rng.normal(3 * rng.choice(K, 3000, p=chi))
    at_limit = levels(np.maximum(readings, limit), K)
    lowest = levels(np.where(readings < limit, -5, readings), K)
    result = estimate_from(summary, at_limit, alternatives=[lowest])
    assert holds(result, chi).all() and not result.warnings
    assert np.ptp(result.interval, axis=1).max() < 0.1
    assert estimate_from(summary, at_limit).mixture_p_value < 0.01


def test_readings_that_could_be_anything_say_nothing():
    known, classes, new = problem(np.random.default_rng(0), [100, 100], [0.5, 0.5], 100)
    ends = [np.tile(end, (100, 1)) for end in ([0, -99], [-99, 0])]
    result = estimate_from(summarise(known, classes), new, alternatives=ends)
    assert result.interval.tolist() == [[0, 1], [0, 1]] and "apart" in result.warnings[0]


def test_an_absent_class_gets_no_more_than_from_em_and_is_not_detected():
    rng = np.random.default_rng(0)
    ours, by_em, lines = [], [], []
    for _ in range(25):
        known, classes, new = problem(rng, [300, 300], [1, 0], 1000, 1.5)
        result = estimate_prevalence(known, classes, new, names=["well", "ill"])
        densities = LogisticRegression().fit(known, classes).predict_proba(new)
        chi = np.full(2, 0.5)
        for _ in range(300):
            chi *= (densities.T / (densities @ chi)).mean(axis=1)
        ours.append(result.estimate[1])
        by_em.append(chi[1])
        if not result.detected[1]:
            lines.append(str(result).splitlines()[-1])
            assert float(lines[-1].split()[-1][:-1]) >= 100 * result.interval[1, 1]
    assert np.mean(ours) < np.mean(by_em) + 0.001
    assert len(lines) >= 23 and lines[0].startswith("ill: not detected, below ")


def test_a_model_with_one_label_gets_the_correction_of_rogan_and_gladen():
    classes = np.repeat([0, 1], 1000)
    said = np.repeat([0, 1, 0, 1], [900, 100, 200, 800])
    with np.errstate(divide="ignore"):
        logs = np.log(np.eye(2))
    result = estimate_prevalence(logs[said], classes, logs[np.repeat([0, 1], [760, 240])])
    assert result.estimate[1] == pytest.approx((0.24 - 0.1) / (0.8 - 0.1), abs=0.002)
    assert not result.checkable


def test_a_pickle_that_holds_the_rows_opens_with_their_summary():
    known, classes, new = problem(np.random.default_rng(0), [60, 60], [0.3, 0.7], 80)
    model = SwitchingClassifier("probabilities", resamples=0).fit(softmax(known, axis=1), classes)
    weights = np.linspace(1, 2, 120)
    model._reference = (known, classes, np.arange(120))
    model._reference_weights = weights
    opened = pickle.loads(pickle.dumps(model))
    expected = summarise(known, classes, None, weights)
    assert np.array_equal(opened.fitted_.reference.table.shares, expected.table.shares)
    assert not hasattr(opened, "_reference_weights")
    assert opened.estimate_prevalence(softmax(new, axis=1)).detected.all()
