import re
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import binom

from companion import RatioBounds
from companion.bounds import _switching
from companion.grid import bayes_labels, log_odds_grid, pairs, uniform_grid
from tests import oracle

quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)
seeds_and_sizes = given(st.integers(0, 2**32 - 1), st.integers(2, 7))


def one_point(n_classes, intervals):
    lower, upper = np.zeros((1, n_classes, n_classes)), np.full((1, n_classes, n_classes), np.inf)
    for (j, k), (low, high) in intervals.items():
        if j > k:
            j, k, low, high = k, j, 1 / high, 1 / low if low else np.inf
        lower[0, j, k], upper[0, j, k] = low, high
    return RatioBounds(lower, upper)


@pytest.mark.parametrize("n_classes", range(2, 7))
def test_verdict_equals_enumeration_of_definition_11(n_classes):
    lower, upper = oracle.random_bounds(np.random.default_rng(n_classes), 60, n_classes)
    bounds = RatioBounds(lower, upper)
    for i in range(len(bounds)):
        allowed = set().union(*oracle.present_sets(lower[i], upper[i]))
        assert set(np.flatnonzero(bounds.support[i])) == allowed
        assert bounds.consistent[i] == bool(allowed)
    assert bounds.consistent.any() and (n_classes == 2 or not bounds.consistent.all())


@pytest.mark.parametrize("zero_prevalence", [False, True])
@pytest.mark.parametrize("n_classes", range(2, 7))
def test_bounds_equal_linear_programs(n_classes, zero_prevalence):
    rng = np.random.default_rng(10 + n_classes)
    lower, upper = oracle.random_bounds(rng, 25, n_classes)
    chi = rng.dirichlet(np.full(n_classes, 3))
    chi[1] *= not zero_prevalence
    chi /= chi.sum()
    bounds = RatioBounds(lower, upper)
    expected = [oracle.answers(a, b, chi) for a, b in zip(lower, upper, strict=True)]
    low, high, most_u, possible = map(np.array, zip(*expected, strict=True))
    assert_allclose(bounds.posterior_bounds(chi), [low, high], atol=1e-6)
    assert_allclose(bounds.uncertainty_bounds(chi), [1 - high.max(axis=1), most_u], atol=1e-6)
    assert_array_equal(bounds.possible_labels(chi), possible)


@quick
@seeds_and_sizes
def test_relabelling_permutes_the_answers(seed, n_classes):
    rng = np.random.default_rng(seed)
    bounds = RatioBounds(*oracle.random_bounds(rng, 40, n_classes))
    order, chi = rng.permutation(n_classes), rng.dirichlet(np.ones(n_classes))
    other = RatioBounds(bounds.lower[:, order][:, :, order], bounds.upper[:, order][:, :, order])
    assert_array_equal(other.support, bounds.support[:, order])
    assert_array_equal(other.lower, bounds.restrict(order).lower)
    expected = np.array(bounds.posterior_bounds(chi))[:, :, order]
    assert_allclose(other.posterior_bounds(chi[order]), expected, atol=1e-9)
    assert_allclose(other.posterior(chi[order]), bounds.posterior(chi)[:, order], atol=1e-9)


@quick
@seeds_and_sizes
def test_widening_never_breaks_consistency(seed, n_classes):
    rng = np.random.default_rng(seed)
    lower, upper = oracle.random_bounds(rng, 40, n_classes)
    narrow = RatioBounds(lower, upper)
    wide = RatioBounds(
        lower / rng.uniform(1, 3, lower.shape), upper * rng.uniform(1, 3, lower.shape)
    )
    assert (wide.support >= narrow.support).all()
    chi, rows = rng.dirichlet(np.ones(n_classes)), narrow.consistent
    (a, b), (c, d) = narrow[rows].posterior_bounds(chi), wide[rows].posterior_bounds(chi)
    assert (c <= a + 1e-9).all() and (b <= d + 1e-9).all()


@quick
@seeds_and_sizes
@pytest.mark.filterwarnings("ignore:These labels do not follow")  # the widest spread never switches
def test_true_densities_are_always_inside(seed, n_classes):
    rng = np.random.default_rng(seed)
    log_p = rng.normal(0, rng.choice([1, 5, 500]), (50, n_classes))
    log_p[:, 1:][rng.random((50, n_classes - 1)) < 0.2] = -np.inf
    chi, grid = rng.dirichlet(np.ones(n_classes)), log_odds_grid(21, 5)
    truth = softmax(log_p + np.log(chi), axis=1)
    switched = RatioBounds.from_labels(bayes_labels(log_p, grid), grid)
    for bounds in [switched, *(RatioBounds.from_log_densities(log_p, g) for g in (None, grid))]:
        low, high = bounds.posterior_bounds(chi)
        assert ((low - 1e-9 <= truth) & (truth <= high + 1e-9)).all()
        low, high = bounds.uncertainty_bounds(chi)
        assert (
            (low - 1e-9 <= 1 - truth.max(axis=1)) & (1 - truth.max(axis=1) <= high + 1e-9)
        ).all()
        assert bounds.possible_labels(chi)[np.arange(50), truth.argmax(axis=1)].all()


@quick
@seeds_and_sizes
def test_point_estimate_is_finite_and_inside_the_bounds(seed, n_classes):
    rng = np.random.default_rng(seed)
    bounds = RatioBounds(*oracle.random_bounds(rng, 40, n_classes))
    chi = rng.dirichlet(np.ones(n_classes)) * np.r_[1, rng.random(n_classes - 1) < 0.8]
    chi /= chi.sum()
    estimate, (low, high) = bounds.posterior(chi), bounds.posterior_bounds(chi)
    assert_allclose(estimate.sum(axis=1), 1)
    assert not (estimate < low - 1e-9).any() and not (estimate > high + 1e-9).any()
    assert (estimate[:, chi == 0] == 0).all()


@quick
@seeds_and_sizes
def test_tightening_keeps_the_feasible_set(seed, n_classes):
    bounds = RatioBounds(*oracle.random_bounds(np.random.default_rng(seed), 40, n_classes))
    tight, chi = bounds.tightened(), np.full(n_classes, 1 / n_classes)
    assert (tight.lower >= bounds.lower).all() and (tight.upper <= bounds.upper).all()
    assert_allclose(tight.posterior_bounds(chi), bounds.posterior_bounds(chi), atol=1e-8)


def test_tightening_multiplies_along_a_chain():
    tight = one_point(3, {(0, 1): (2, 3), (1, 2): (5, 7)}).tightened()
    assert_allclose([tight.lower[0, 0, 2], tight.upper[0, 0, 2]], [10, 21])


def test_exact_ties_are_consistent_for_many_classes():
    log_p = np.random.default_rng(0).normal(0, 10, (50, 40))
    assert RatioBounds.from_log_densities(log_p).support.all()
    assert not RatioBounds.from_log_ratios([[1.0], [2.0 + 1e-7], [1.0]]).consistent[0]


def test_a_bad_cycle_among_absent_classes_is_no_proof():
    cycle = dict.fromkeys([(0, 1), (1, 2), (2, 0)], (2, 3))
    bounds = one_point(4, cycle | {(3, k): (0, 1 / 99) for k in range(3)})
    assert bounds.support.tolist() == [[False, False, False, True]]
    assert not bounds.triples_consistent()[0]


def test_triples_are_not_enough():
    cycle = dict.fromkeys([(0, 1), (1, 2), (2, 3), (3, 0)], (2, 3))
    bounds = one_point(4, cycle | {(0, 2): (1 / 5, 5), (1, 3): (1 / 5, 5)})
    assert bounds.triples_consistent()[0] and not bounds.consistent[0]
    assert "factor of 16" in bounds.reason(0)


@pytest.mark.parametrize("n_classes", [3, 4, 6])
def test_every_claim_in_a_reason_is_true(n_classes):
    bounds = RatioBounds(*oracle.random_bounds(np.random.default_rng(1), 200, n_classes))
    for i in range(len(bounds)):
        reason = bounds.reason(i)
        assert reason.startswith("Consistent") == bounds.consistent[i]
        if bounds.consistent[i]:
            continue
        assert set(re.findall(r"P\((\d)\)", reason)) == set(map(str, range(n_classes)))
        for k, j, value in re.findall(r"(?<!imply )P\((\d)\)/P\((\d)\) ≥ ([\d.e+-]+)", reason):
            assert float(value) == pytest.approx(bounds.lower[i, int(j), int(k)], rel=0.01)
        for implied, allowed, factor in re.findall(
            r"≥ (\S+), but.*?most (\S+):.*?of (\S+)\. ", reason
        ):
            assert float(factor) > 1
            assert float(implied) / float(allowed) == pytest.approx(float(factor), rel=0.02)


def test_vertex_mean_equals_intersecting_the_edges():
    rng = np.random.default_rng(0)
    centre = rng.normal(0, 0.4, (60, 3, 3))
    lower, upper = (
        np.exp(centre - rng.random(centre.shape)),
        np.exp(centre + rng.random(centre.shape)),
    )
    bounds, chi = RatioBounds(lower, upper), np.array([0.2, 0.3, 0.5])
    normals, expected = np.array([[1, 0], [0, 1], [-1, 1]] * 2), []
    for low, high in zip(np.log(lower), np.log(upper), strict=True):
        levels = np.array([side[pair] for side in (low, high) for pair in pairs(3)])
        meeting = [list(two) for two in combinations(range(6), 2) if two[1] - two[0] != 3]
        points = np.array([np.linalg.solve(normals[two], levels[two]) for two in meeting])
        values = points @ normals[:3].T
        points = points[((values > levels[:3] - 1e-9) & (values < levels[3:] + 1e-9)).all(axis=1)]
        u = [1 - softmax(np.r_[0, point] + np.log(chi)).max() for point in points]
        expected.append(np.mean(u) if u else np.nan)
    assert_allclose(bounds.vertex_mean(chi), expected, atol=1e-9)
    assert {len(bounds.vertices(i)) for i in range(60)} == {0, 3, 4, 5, 6}


def test_vertices_at_infinity_count_as_their_limits():
    bounds = one_point(3, {(0, 1): (0, 1 / 4), (0, 2): (0, 1 / 4)})
    corners = bounds.vertices(0)
    found = sorted((corners / corners[:, :1]).round(6).tolist())
    assert found == [[1, 0, 0], [1, 0, 0.25], [1, 0.25, 0], [1, 0.25, 0.25]]
    assert bounds.vertex_mean([1 / 3] * 3)[0] == pytest.approx((0 + 0.2 + 0.2 + 1 / 3) / 4)


def test_vertex_mean_lies_within_the_tight_bounds():
    bounds = RatioBounds(*oracle.random_bounds(np.random.default_rng(0), 3000, 3))
    mean, (low, high) = (
        bounds.vertex_mean([0.2, 0.3, 0.5]),
        bounds.uncertainty_bounds([0.2, 0.3, 0.5]),
    )
    assert_array_equal(np.isnan(mean), ~bounds.consistent)
    assert not (mean < low - 1e-8).any() and not (mean > high + 1e-8).any()


@pytest.mark.parametrize(
    ("sequence", "low", "high", "monotone"),
    [
        ([0, 0, 0], 0, 1 / 3, True),
        ([1, 0, 0], 1 / 3, 1, True),
        ([1, 1, 1], 3, np.inf, True),
        ([1, 0, 1], 1 / 3, np.inf, False),
        ([0, 1, 0], 0, 3, False),
        ([0, 0, 1], 0, np.inf, False),
    ],
)
def test_intervals_span_first_to_last_switch(sequence, low, high, monotone):
    bounds = RatioBounds.from_labels({(0, 1): [sequence]}, uniform_grid(3))
    assert_allclose([bounds.lower[0, 0, 1], bounds.upper[0, 0, 1]], [low, high])
    assert bounds.monotone[0] == monotone


def test_restricting_forgets_the_switching_back_of_dropped_pairs():
    labels = {
        (0, 1): [[1, 0, 0]] * 2,
        (0, 2): [[2, 0, 2], [2, 2, 0]],
        (1, 2): [[2, 1, 1], [1, 2, 1]],
    }
    bounds = RatioBounds.from_labels(labels, uniform_grid(3))
    assert bounds.monotone.tolist() == [False, False]
    assert bounds.restrict([0, 1]).monotone.tolist() == [True, True]
    assert bounds.tightened().restrict([2, 0]).monotone.tolist() == [False, True]
    joined = RatioBounds.concatenate([bounds[1], bounds[0]])
    assert joined.restrict([2, 1, 0]).restrict([0, 1]).monotone.tolist() == [False, True]


def test_a_state_with_one_monotone_flag_a_point_still_loads():
    state = vars(RatioBounds(ONES, ONES)) | {"_monotone": np.array([True, False])}
    bounds = RatioBounds.__new__(RatioBounds)
    bounds.__setstate__(state)
    assert bounds[::-1].restrict([0, 2]).monotone.tolist() == [False, True]


def test_the_guess_at_an_inconsistent_point_is_equation_21():
    # R_01 = 2, R_02 = 5 and R_12 = 3, and Eq. 21 is chi_j / sum_k chi_k R_jk.
    bounds = RatioBounds.from_log_ratios(np.log([[2], [5], [3]]))
    terms = np.array([5 / (5 + 3 * 2 + 2 * 5), 3 / (5 / 2 + 3 + 2 * 3), 2 / (5 / 5 + 3 / 3 + 2)])
    assert_allclose(bounds.posterior([0.5, 0.3, 0.2]), [terms / terms.sum()])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("chi", [[0.2, 0.3, 0.5], [1e-300, 0, 1]])
def test_extreme_bounds_give_answers_without_warnings(chi):
    ends = [0, 5e-324, 1e-308, 1e-160, 1, 1e160, 1.7e308, np.inf]
    bounds = RatioBounds(*np.sort(np.random.default_rng(0).choice(ends, (2, 3000, 3, 3)), axis=0))
    assert_allclose(bounds.posterior(chi).sum(axis=1), 1)
    for ask in ["posterior_bounds", "uncertainty_bounds", "vertex_mean", "possible_labels"]:
        assert np.nanmax(getattr(bounds, ask)(chi)) <= 1
    assert bounds.sure_loss(chi).max() <= 1 / 3 + 1e-9 and bounds.tightened().width.max() <= 1
    assert bounds.worst_triangle()[0].min() == 1
    assert all(bounds.reason(i) and bounds.winning_bets(i, chi) for i in range(100))


def test_every_layout_of_labels_gives_the_same_bounds():
    log_p, grid = np.random.default_rng(0).normal(size=(20, 4)), uniform_grid(9)
    stacked = bayes_labels(log_p, grid)
    square = np.full((4, 4, 20, 9), -1)
    square[np.triu_indices(4, 1)] = stacked
    for labels in (stacked, square, dict(zip(pairs(4), stacked, strict=True))):
        found = RatioBounds.from_labels(labels, grid)
        assert_array_equal(found.lower, RatioBounds.from_log_densities(log_p, grid).lower)


def test_answers_do_not_depend_on_blocks_or_on_later_edits_of_the_input():
    lower, upper = oracle.random_bounds(np.random.default_rng(0), 12_000, 3)
    lower[:, 1, 0] = lower[:, 2, 2] = np.nan  # never read
    bounds, tail = RatioBounds(lower, upper), RatioBounds(lower[-50:], upper[-50:])
    lower[:] = 0
    joined, chi = RatioBounds.concatenate([bounds[:-50], tail]), [0.2, 0.3, 0.5]
    assert_allclose(bounds.posterior_bounds(chi)[1][-50:], tail.posterior_bounds(chi)[1])
    assert_array_equal(joined.consistent, bounds.consistent)


def test_no_points_give_empty_answers():
    bounds = RatioBounds(*np.ones((2, 0, 3, 3)))
    assert bounds.consistent.shape == (0,) and bounds.posterior([1, 0, 0]).shape == (0, 3)


ONES = np.ones((2, 3, 3))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: RatioBounds(ONES * np.nan, ONES), "NaN.*point 0, pair"),
        (lambda: RatioBounds(ONES, ONES * np.nan), "NaN"),
        (lambda: RatioBounds(2 * ONES, ONES), "crossed"),
        (lambda: RatioBounds(-ONES, ONES), "negative"),
        (lambda: RatioBounds(ONES[0], ONES[0]), "shape"),
        (lambda: RatioBounds(ONES, ONES[:1]), "shape"),
        (lambda: RatioBounds("a", ONES), "numbers"),
        (lambda: RatioBounds.from_labels({(0, 1): [[1, 0]]}, [0.6, 0.4]), "sorted"),
        (lambda: RatioBounds.from_labels({(0, 1): [[1, 0]]}, [0, 0.4]), "between 0 and 1"),
        (lambda: RatioBounds.from_labels({(0, 1): [[1, 0]]}, [0.1, np.nan]), "NaN"),
        (lambda: RatioBounds.from_labels({(0, 1): [[1, 0]]}, [0.5]), "shape"),
        (lambda: RatioBounds.from_labels({(0, 1): [[1, 2]]}, [0.4, 0.6]), "point 0 has 2"),
        (lambda: RatioBounds.from_labels({(0, 2): [[0]]}, [0.5]), r"missing the pair \(0, 1\)"),
        (lambda: RatioBounds.from_labels(np.zeros((2, 1, 1)), [0.5]), "pairs"),
        (lambda: RatioBounds.from_log_ratios([[np.nan]]), "NaN"),
        (lambda: RatioBounds(ONES, ONES).posterior_bounds([0.5, 0.5]), "shape"),
        (lambda: RatioBounds(ONES, ONES).posterior_bounds([0.5, 0.5, 0.5]), "sum to 1"),
        (lambda: RatioBounds(ONES, ONES).uncertainty_bounds([1.5, -0.5, 0]), "negative"),
        (lambda: RatioBounds(ONES, ONES).possible_labels([np.nan, 1, 0]), "NaN"),
        (lambda: RatioBounds(ONES, ONES).restrict([0, 1]).vertex_mean([1, 0]), "3 classes"),
        (lambda: RatioBounds(ONES, ONES).restrict([0, 0]), "distinct"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_import_loads_no_heavy_library():
    code = "import sys, companion; print({'torch', 'matplotlib', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.filterwarnings("error")
def test_labels_ordered_by_the_other_prevalence_warn_and_the_advice_mends_them():
    log_densities = np.random.default_rng(0).normal(size=(30, 3))
    grid = np.array([0.05, 0.3, 0.6, 0.8])  # which holds the second class's prevalence
    j, k = np.triu_indices(3, 1)
    ratios = np.exp(log_densities[:, k] - log_densities[:, j]).T[:, :, None]
    labels = np.where(grid * ratios > 1 - grid, k[:, None, None], j[:, None, None])
    with pytest.warns(UserWarning, match=r"Of the (\d+) sequences .* \1 switch the wrong way"):
        RatioBounds.from_labels(labels, grid)
    mended = RatioBounds.from_labels(labels[..., ::-1], 1 - grid[::-1])
    assert_allclose(
        mended.lower, RatioBounds.from_log_densities(log_densities, 1 - grid[::-1]).lower
    )


def test_coin_flips_seldom_pass_for_a_reversed_grid():
    for n in range(1, 200):
        alarms = [
            back
            for back in range(n + 1)
            if _switching.Movement(n - back, back, back).looks_reversed
        ]
        assert binom.pmf(alarms, n, 0.5).sum() < 0.01


@pytest.mark.filterwarnings("error")
def test_one_badly_trained_pair_is_no_reversed_grid():
    labels = {(0, 1): [[0, 1]] * 20, (0, 2): [[2, 0]] * 20, (1, 2): [[2, 1]] * 20}
    assert not RatioBounds.from_labels(labels, [0.3, 0.7]).monotone.any()


@pytest.mark.parametrize("scale", [1, 1e120])  # the closure multiplies, or else adds logs
def test_a_contradiction_counts_from_one_part_in_a_billion(scale):
    gaps = np.array([3e-10, 3e-9])
    log_ratios = np.log([[2 * scale], [6 * scale], [3]]) + np.outer([0, 1, 0], gaps)
    assert RatioBounds.from_log_ratios(log_ratios).consistent.tolist() == [True, False]


def test_tightening_multiplies_up_to_the_end_of_the_floats():
    bounds = one_point(3, {(0, 1): (1e150, np.inf), (1, 2): (1e150, np.inf)})
    assert bounds.tightened().lower[0, 0, 2] == pytest.approx(1e300)


def test_the_guess_at_an_inconsistent_point_keeps_large_ratios():
    # Class 0 is 1e30 times less dense than the others, which they make out to differ twofold.
    bounds = RatioBounds.from_log_ratios(np.log([[1e30], [1e30], [2]]))
    assert not bounds.consistent[0]
    assert_allclose(bounds.posterior([1 / 3] * 3), [[0.5e-30, 1 / 3, 2 / 3]])


def test_other_log_intervals_keep_the_points_monotone_flags():
    bounds = RatioBounds.from_labels({(0, 1): [[1, 0, 1], [1, 0, 0]]}, uniform_grid(3))
    low, high = bounds.log_intervals()
    wider = bounds.with_log_intervals(low - np.log(2), high)
    assert_allclose([wider.lower[:, 0, 1], wider.upper[:, 0, 1]], [[1 / 6, 1 / 6], [np.inf, 1]])
    assert wider.monotone.tolist() == [False, True]
    with pytest.raises(ValueError, match="exceed"):
        bounds.with_log_intervals(high, low)
