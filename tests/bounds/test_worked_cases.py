"""Small cases worked on paper, for details that the tests against oracles leave free."""

import numpy as np
import pytest
from scipy import stats

from companion import RatioBounds, theory
from companion.grid import pairs
from companion.metrics import confidence_bins, reliability, scorecard, wilson_interval
from companion.theory import gaussians
from companion.theory.budget import inherent_uncertainty, prevalence_bracket

INF = np.inf


def point(n_classes, intervals):
    """Bounds at one point. A pair that is not given is unbounded."""
    lower, upper = np.zeros((1, n_classes, n_classes)), np.full((1, n_classes, n_classes), INF)
    for (j, k), interval in intervals.items():
        lower[0, j, k], upper[0, j, k] = interval
    return RatioBounds(lower, upper)


def exact(*ratios):
    return RatioBounds.from_log_ratios(np.log(ratios)[:, None])


def test_the_worst_triangle_ignores_longer_cycles():
    ring = {(0, 1): (2, 2), (1, 2): (2, 2), (2, 3): (2, 2), (0, 3): (0.5, 0.5)}
    assert point(4, ring).worst_triangle()[0].tolist() == [1]
    factor, classes = point(4, ring | {(1, 3): (0.5, 0.5)}).worst_triangle()
    assert factor == pytest.approx([8]) and classes.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("ratios", "words"),
    [
        ((2, 3, 6), "P(b)/P(a) ≥ 2 and P(c)/P(b) ≥ 6 imply P(c)/P(a) ≥ 12, but"),
        ((1.23456, 3, 20), "P(b)/P(a) ≥ 1.23 and"),
        ((2, 6, 3.000369), "by a factor of 1.00012."),
        ((1e200, 1e200, 1e200), "imply P(c)/P(a) ≥ 10^400,"),
    ],
)
def test_a_reason_gives_the_right_ratios_with_enough_digits(ratios, words):
    assert words in exact(*ratios).reason(0, "abc")


def test_a_reason_passes_over_a_tie_to_reach_the_contradiction():
    ring = {(0, 1): (2, 2), (1, 2): (2, 2), (2, 3): (2, 2), (0, 3): (0.5, 0.5)}
    tie = {(0, 4): (1, 1), (4, 5): (1, 1), (0, 5): (1 - 1e-10, 1 - 1e-10)}
    first = point(6, ring | tie).reason(0).partition(". ")[0]
    assert first.endswith("by a factor of 16") and first.count(" and ") == 2


@pytest.mark.parametrize(("n_classes", "rest"), [(4, False), (5, True)])
def test_the_bets_sum_up_the_classes_past_the_fourth(n_classes, rest):
    bounds = exact(*(9 if k == j + 1 else 1 / 9 for j, k in pairs(n_classes)))
    assert ("other classes" in bounds.winning_bets(0, [1 / n_classes] * n_classes)) == rest


def test_tightening_closes_the_ratio_of_an_absent_class():
    # Class 1 is absent, since it would force class 2 to be infinitely dense.
    tight = point(3, {(0, 1): (0, 5), (1, 2): (INF, INF), (0, 2): (2, 3)}).tightened()
    assert (tight.lower[0, 0, 1], tight.upper[0, 0, 1]) == (0, 0)


def test_each_vertex_counts_once_and_sums_to_one():
    assert exact(2, 6, 3).vertices(0) == pytest.approx(np.array([[1, 2, 6]]) / 9)


@pytest.mark.parametrize(
    ("interval", "cause"),
    [((0.5, 0.2), "crossed"), ((0.5, 0), "crossed"), ((-1, 2), "negative"), ((1, -1), "negative")],
)
def test_a_bad_interval_is_refused_for_its_own_cause(interval, cause):
    with pytest.raises(ValueError, match=cause):
        point(2, {(0, 1): interval})


@pytest.mark.parametrize("labels", [{(1, 1): 0}, {(0, 1, 2): 0}, {range(2): 0}])
def test_labels_must_be_keyed_by_pairs(labels):
    with pytest.raises(ValueError, match="keyed by pairs"):
        RatioBounds.from_labels(labels, [0.5])


@pytest.mark.parametrize("shape", [(2, 3, 1, 1), (2,)])
def test_an_array_of_labels_must_have_a_known_shape(shape):
    with pytest.raises(ValueError, match="or have shape"):
        RatioBounds.from_labels(np.zeros(shape), [0.5])


def test_a_bin_holds_its_lower_edge_and_the_last_holds_both():
    stated = [0.4, 0.5, 0.7, 0.8 - 1e-12, 0.9, 0.95, np.nan]
    assert confidence_bins(stated, [0.5, 0.8, 0.9]).tolist() == [-1, 0, 0, 1, 1, -1, -1]


def test_reliability_of_a_worked_case():
    table = reliability([0.6, 0.9, 1.0, 0.3], [True, True, False, True], [0.5, 0.7, 0.8, 1])
    expected = [[1, 1, 0.6, 1], [0, 0, np.nan, np.nan], [2, 1, 0.95, 0.5]]
    np.testing.assert_allclose(table[["count", "correct", "confidence", "accuracy"]], expected)


def test_scorecard_of_a_worked_case():
    # A plain image; one whose last pair wavers; and two at which the three pairs form a ring.
    plain, wavering, ring = [[0, 0], [0, 0], [1, 1]], [[0, 0], [0, 0], [1, 2]], [[1, 1], [0, 0]]
    labels = np.array([plain, wavering, plain, plain, [*ring, [2, 2]]]).transpose(1, 0, 2)
    bounds, chi = RatioBounds.from_labels(labels, [0.2, 0.8]), [0.4, 0.3, 0.3]
    truth = [0, 0, 0, 1, 1]
    score, posterior = scorecard(bounds, truth, chi), bounds.posterior(chi)
    assert (score["inconsistent"], score["non-monotone"], score["accuracy"]) == (0.2, 0.2, 0.6)
    assert score["log loss"] == pytest.approx(-np.log(posterior[range(5), truth]).mean())
    assert score["width"] == pytest.approx((14 * 0.2 + 1) / 15)


def test_wilsons_interval_holds_its_estimate_to_the_last_bit():
    n = np.arange(1, 200)
    assert (wilson_interval(n, n)[1] == 1).all() and (wilson_interval(0 * n, n)[0] == 0).all()


def test_the_gaussians_are_those_of_eq_42():
    means, variances = [(0, 1), (0, -1), (1, 0)], [(0.49, 0.09), (0.16, 0.64), (0.25, 0.01)]
    points, classes = gaussians.sample([3000, 4000, 5000], np.random.default_rng(0))
    assert np.bincount(classes).tolist() == [3000, 4000, 5000]
    for j, (mean, variance) in enumerate(zip(means, variances, strict=True)):
        expected = stats.multivariate_normal(mean, np.diag(variance)).logpdf(points)
        assert gaussians.log_densities(points)[:, j] == pytest.approx(expected)
        assert points[classes == j].mean(axis=0) == pytest.approx(mean, abs=0.04)
        assert points[classes == j].var(axis=0) == pytest.approx(variance, rel=0.08)


def test_leading_axes_are_only_batches():
    densities, chi = np.random.default_rng(0).uniform(size=(2, 4, 3)), np.array([0.2, 0.3, 0.5])
    mixture, ratios = densities @ chi, theory.ratio_matrix(densities)
    expected = 1 - (densities * chi).max(axis=2) / mixture
    assert gaussians.log_densities(densities[..., :2]).shape == (2, 4, 3)
    assert inherent_uncertainty(densities, chi) == pytest.approx(expected)
    assert theory.recover_densities(mixture, ratios, chi) == pytest.approx(densities)


def test_the_likeliest_share_leaves_the_ends_as_soon_as_the_slope_allows():
    # The likelihood of class 0's share s is (1 + s)(1 - 0.4 s), which peaks at 3/4.
    for sign, share in [(1, 0.75), (-1, 0.25)]:
        bounds = RatioBounds.from_log_ratios(sign * np.log([[1 / 2, 1 / 0.6]]))
        assert prevalence_bracket(bounds)[0][0] == pytest.approx(share)
    assert prevalence_bracket(exact(0.9))[0][0] == 1 and prevalence_bracket(exact(1.1))[1][0] == 0


def test_the_overlap_test_is_welchs_with_a_normal_tail():
    found = theory.overlap_test([1, 3, 9], [1, 4], within=(0.5, 0.8))
    first, second = [0.5, 0.75, 0], [0.5, 0.2]
    welch = stats.ttest_ind(first, second, equal_var=False).statistic
    assert (found.from_j, found.from_k) == pytest.approx((np.mean(first), np.mean(second)))
    assert found.pvalue == pytest.approx(2 * stats.norm.sf(abs(welch)))


def test_cells_have_volume_one_by_default():
    assert theory.binary_densities([0.5, 2]).sum(axis=0) == pytest.approx([1, 1])


def test_a_certificate_is_scaled_to_one():
    found = theory.normalizability(theory.ratio_matrix([[2, 6, 3], [6, 2, 3]]))
    assert np.abs(found.certificate).max() == pytest.approx(1)


TWO = theory.ratio_matrix([1, 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wilson_interval(3, 2), "between 0 and"),
        (lambda: wilson_interval(-1, 2), "between 0 and"),
        (lambda: reliability([0.5, 0.6], [True]), "equally long"),
        (lambda: reliability([[0.5]], [[True]]), "equally long"),
        (lambda: theory.standard_form([1, 1]), "must have shape"),
        (lambda: theory.standard_form(np.ones((2, 3))), "must have shape"),
        (lambda: theory.standard_form(np.ones((4, 1, 1))), "must have shape"),
        (lambda: theory.standard_form(TWO, tolerance=INF), "tolerance"),
        (lambda: gaussians.log_densities(np.ones((2, 2, 1))), "must have shape"),
        (lambda: theory.ratio_matrix([1, INF]), "NaN or infinite"),
        (lambda: theory.recover_densities(INF, TWO, [0.5, 0.5]), "finite"),
        (lambda: theory.recover_densities(1, theory.ratio_matrix([1, 2, 3]), [0, 0.5, 0.5]), "pos"),
        (lambda: theory.total_probability_defect([[1, 2], [0.45, 1]], [0.5, 0.5]), "reciprocal"),
        (lambda: theory.overlap_test([1, 2], [1, 2], within=(0.5, 0.5)), "within must"),
        (lambda: theory.overlap_test([1, 2], [1, 2], within=(0, 1.5)), "within must"),
    ],
)
def test_input_just_outside_the_domain_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
