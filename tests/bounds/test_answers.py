"""Answers as people have them: by name, with gaps, repeats and ties, or only one for each pair."""

from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from companion import RatioBounds
from companion.grid import bayes_labels, bisect_labels, log_odds_grid, pairs, uniform_grid
from companion.metrics import scorecard

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["well", "viral", "bacterial"]
GRID = log_odds_grid(15, 5)
LOG_P = np.random.default_rng(0).normal(0, 3, (60, 3))
LABELS = bayes_labels(LOG_P, GRID)
WORDS = np.array(NAMES)[LABELS]
CLEAN = RatioBounds.from_labels(LABELS, GRID)
EVEN = [1 / 3] * 3


def assert_same(found, expected):
    assert_allclose([found.lower, found.upper], [expected.lower, expected.upper], rtol=1e-12)


def interval(labels, grid=(0.25, 0.5, 0.75), **options):
    bounds = RatioBounds.from_labels(labels, grid, **options)
    return pytest.approx((bounds.lower[0, 0, 1], bounds.upper[0, 0, 1]))


def test_names_give_the_same_bounds_as_places():
    keyed = dict(zip(combinations(NAMES, 2), WORDS, strict=True))
    frames = {key: pd.DataFrame(value, dtype="string") for key, value in keyed.items()}
    assert_same(RatioBounds.from_labels(WORDS, GRID, names=np.array(NAMES)), CLEAN)
    assert_same(
        RatioBounds.from_labels(np.array([7, -1, 2])[LABELS], GRID, names=[7, -1, 2]), CLEAN
    )
    assert_same(RatioBounds.from_labels(frames, GRID), CLEAN)
    assert_same(RatioBounds.from_labels(keyed, GRID, names=NAMES[::-1]), CLEAN.restrict([2, 1, 0]))


def test_the_names_stay_with_the_bounds_and_cannot_be_mixed_up():
    bounds = RatioBounds.from_labels(WORDS, GRID, names=NAMES)
    joined = RatioBounds.concatenate([bounds[:5], bounds[5:].tightened()])
    assert joined.restrict([2, 0]).names == ("bacterial", "well")
    truth = LOG_P.argmax(axis=1)
    assert scorecard(bounds, np.array(NAMES)[truth], EVEN) == scorecard(CLEAN, truth, EVEN)
    with pytest.raises(ValueError, match="in their order"):
        scorecard(bounds, np.array(NAMES)[truth], EVEN, names=sorted(NAMES))
    with pytest.raises(ValueError, match="names"):
        RatioBounds.concatenate([bounds, bounds.restrict([1, 0, 2])])


def test_an_unanswered_question_is_as_if_never_asked():
    asked = np.isin(np.arange(15), [1, 2, 6, 7, 11])
    expected = RatioBounds.from_labels(LABELS[:, :, asked], GRID[asked])
    masked = np.ma.array(np.where(asked, LABELS, 0), mask=np.broadcast_to(~asked, LABELS.shape))
    by_pair = dict(zip(pairs(3), masked, strict=True))
    blanked = [np.where(asked, LABELS, blank) for blank in (-1, np.nan, None)]
    for labels in (masked, list(masked), by_pair, *blanked):
        assert_same(RatioBounds.from_labels(labels, GRID), expected)
    for blank in ("", None, np.nan):
        words = np.where(asked, WORDS.astype(object), blank).tolist()
        assert_same(RatioBounds.from_labels(words, GRID, names=NAMES), expected)
    frame = pd.DataFrame([["b", pd.NA, "a"]], dtype="string")
    assert interval({("a", "b"): frame}) == (1 / 3, 3)
    assert interval({("a", "b"): [[None] * 3]}) == (0, np.inf)


@pytest.mark.parametrize(
    ("middle", "expected"),
    [("aab", (1 / 3, 1)), ("b=b", (1, 3)), ("ab=", (1 / 3, 3)), ("===", (1, 1)), ("==b", (1, 3))],
)
def test_repeats_vote(middle, expected):
    assert interval({("a", "b"): [[list("bbb"), list(middle), list("aaa")]]}, tie="=") == expected


def test_the_other_order_has_the_grid_of_its_own_first_class():
    grid = np.array([0.2, 0.5, 0.6])
    labels = {("a", "b"): [["b", "b", "b"]], ("b", "a"): [["a", "b", "b"]]}
    assert interval(labels, grid) == (1.5, 4)


def test_a_system_that_names_whichever_comes_first_has_said_nothing():
    labels = {key: [key[0]] for key in permutations("abc", 2)}
    assert RatioBounds.from_labels(labels, [0.5]).width == 1


@pytest.mark.parametrize(
    ("sequence", "expected", "monotone"),
    [
        ("b=a", (1, 1), True),
        ("==a", (1 / 3, 1), True),
        ("bb=", (3, 3), True),
        ("=ba", (1 / 3, 3), False),
        ("ba=", (1 / 3, 3), False),
        ("a=b", (0, np.inf), False),
    ],
)
def test_a_tie_is_a_switch_at_that_prevalence(sequence, expected, monotone):
    labels = {("a", "b"): [list(sequence)]}
    assert interval(labels, tie="=") == expected
    assert RatioBounds.from_labels(labels, uniform_grid(3), tie="=").monotone[0] == monotone


@pytest.mark.parametrize("n_classes", [3, 4])
def test_single_answers_are_consistent_exactly_when_some_ranking_gives_them(n_classes):
    j, k = np.array(pairs(n_classes)).T
    rankings = np.array(list(product(range(n_classes), repeat=n_classes)))
    possible = np.sign(rankings[:, j] - rankings[:, k])
    verdicts = np.array(list(product([1, -1, 0, np.nan], repeat=len(j))))
    fits = (verdicts[:, None] == np.unique(possible, axis=0)) | np.isnan(verdicts[:, None])
    labels = np.select([verdicts == 1, verdicts == -1, verdicts == 0], [j, k, 9], -1).T
    bounds = RatioBounds.from_labels(labels, [0.5], tie=9)
    assert_array_equal(bounds.consistent, fits.all(axis=2).any(axis=1))
    assert_array_equal(bounds.sure_loss([1 / n_classes] * n_classes) > 0, ~bounds.consistent)

    among_gaps = np.stack([np.full_like(labels, -1), labels], axis=-1)
    assert_same(RatioBounds.from_labels(among_gaps, [0.1, 0.5], tie=9), bounds)


def test_a_circle_is_explained_as_one():
    bounds = RatioBounds.from_labels(
        {("A", "B"): ["A"], ("B", "C"): ["B"], ("C", "A"): ["C"]}, [0.5]
    )
    assert bounds.reason(0).endswith("P(A) > P(B) > P(C) > P(A).")


def test_intervals_from_a_grid_stay_closed_as_in_the_paper():
    labels = {(0, 1): [[1, 0, 0]], (1, 2): [[2, 1, 1]], (0, 2): [[2, 2, 0]]}
    assert RatioBounds.from_labels(labels, uniform_grid(3)).consistent[0]


@pytest.mark.parametrize("n", [40, 300])
@pytest.mark.parametrize("slips", [0, 0.02, 0.1])
def test_labels_that_ignore_the_prevalence_claim_no_confidence(slips, n):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=(1, n, 1)) ^ (rng.random((1, n, 15)) < slips)
    with pytest.warns(UserWarning, match="do not follow the prevalence"):
        bounds = RatioBounds.from_labels(labels, GRID)
    assert_same(bounds, RatioBounds.from_labels(labels[:, :, 7], [0.5]))
    assert_allclose(bounds.uncertainty_bounds([0.5, 0.5])[1], 0.5)
    vouched = RatioBounds.from_labels(labels, GRID, check_switching=False)
    assert vouched.posterior([0.5, 0.5]).max() > 0.99


def test_one_clean_switch_shows_that_a_good_system_heeds_the_prevalence():
    log_p = np.array([[0, 20]] * 500 + [[0, 1]])
    bounds = RatioBounds.from_labels(bayes_labels(log_p, GRID), GRID)
    assert_same(bounds, RatioBounds.from_log_densities(log_p, GRID))


def test_bisection_finds_the_same_bounds_with_four_questions_in_place_of_fifteen():
    questions = []

    def ask(log_p, first, second, q):
        questions.append(q)
        log_ratio = log_p[NAMES.index(second)] - log_p[NAMES.index(first)]
        return first if np.log(q / (1 - q)) >= log_ratio else second

    assert_same(RatioBounds.from_labels(bisect_labels(ask, LOG_P, NAMES, GRID), GRID), CLEAN)
    assert len(questions) == 4 * 3 * len(LOG_P)


def test_bisection_stops_at_a_refusal_and_sees_through_fixed_labels():
    refused = bisect_labels(lambda item, a, b, q: b if q < 0.6 else None, [0], "ab", GRID)
    assert interval(refused, GRID) == (1, np.inf)
    fixed = bisect_labels(lambda item, a, b, q: item, "ab" * 10, "ab", GRID)
    with pytest.warns(UserWarning, match="do not follow"):
        assert interval(fixed, GRID) == (0, 1)


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        ({("a", "b"): ["a", "A"]}, {}, "point 1 has 'A'"),
        ({("a", "b"): ["a"]}, {"names": ["a", "c"]}, r"has the pair \('a', 'b'\)"),
        ({("a", "b"): ["a"], ("a", "c"): ["a"]}, {}, r"missing the pair \('b', 'c'\)"),
        ({(1, 2): [1]}, {}, "list them with names="),
        ({("a", "b"): ["a"]}, {"tie": "a"}, "name of a class"),
        ({("a", "b"): [["a"], ["a", "b"]]}, {}, "rectangular"),
        ({("a", "b"): ["a"], ("b", "a"): ["a", "b"]}, {}, "shape"),
        ([["a"]], {}, "names="),
        ([["a"]], {"names": "aa"}, "different"),
        ([["a"]], {"names": "abc"}, "pairs of 2 classes"),
        ([[-1], [-1], [-1]], {"names": [-1, 0, 1]}, "point 0 has -1"),
    ],
)
def test_bad_answers_name_their_cause(labels, options, cause):
    with pytest.raises(ValueError, match=cause):
        RatioBounds.from_labels(labels, [0.5], **options)


def test_a_system_that_heeds_the_prevalence_is_believed_though_it_slips():
    slips = np.random.default_rng(0).random(LABELS[:1].shape) < 0.1
    labels = np.concatenate([LABELS[:1] ^ slips, np.ones_like(LABELS[:1, :20])], axis=1)
    bounds = RatioBounds.from_labels(np.tile(labels, (1, 2, 1)), GRID)
    assert_same(bounds[:80], RatioBounds.from_labels(labels, GRID, check_switching=False))


def test_a_few_slips_at_the_grids_ends_do_not_pass_for_switches():
    labels = [[1, 1, 1]] * 20 + [[1, 1, 0]] * 3 + [[0, 1, 1], [1, 0, 1]]
    with pytest.warns(UserWarning, match="3 switch the right way and 1 the wrong"):
        RatioBounds.from_labels({(0, 1): labels}, uniform_grid(3))
