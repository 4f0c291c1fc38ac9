"""Cut-offs lie where the ranks put them, and reach the rates that they state."""

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import roc_auc_score

from companion.audit.study.cutoffs import choose_cutoffs
from companion.audit.study.detection import Detection, roc
from companion.audit.study.rates import Sample

NINETEEN = np.arange(1.0, 20.0)


def cut(negatives, positives, final=None, groups=None, survey=None, **targets):
    y = np.repeat([0, 1], [len(negatives), len(positives)])
    detection = Detection(Sample(y, groups, survey), 1, np.array([0.8, 0.2]))
    targets = {"specificity": None, "sensitivity": None} | targets
    return choose_cutoffs(detection, targets, np.r_[negatives, positives].astype(float), final)


def exact(hits, rows):
    interval = binomtest(hits, rows).proportion_ci()
    return {"value": hits / rows, "low": interval.low, "high": interval.high}


def test_without_a_target_there_is_no_cut_off():
    assert cut(NINETEEN, NINETEEN + 10) == []


@pytest.mark.parametrize(("target", "k"), [(0.85, 17), (0.851, 18), (0.9, 18), (0.95, 19)])
def test_a_cut_off_follows_the_least_k_with_k_over_n_plus_1_at_the_target(target, k):
    (found,) = cut(NINETEEN, NINETEEN + 10, specificity=target)
    assert found["score"] == k + 0.5 and found["unreachable"] == []
    assert found["specificity"] == pytest.approx(exact(k, 19) | {"value": k / 20})
    assert found["sensitivity"] == pytest.approx(exact(29 - k, 19))
    true_calls = 0.2 * (29 - k) / 19
    assert found["ppv"]["value"] == pytest.approx(true_calls / (true_calls + 0.8 * (1 - k / 20)))


@pytest.mark.parametrize("apart", [-3, 0, 3])
def test_a_sensitivity_is_a_specificity_seen_in_a_mirror(apart):
    final = np.r_[NINETEEN - apart, NINETEEN + 10 + apart]
    (upper,) = cut(NINETEEN, NINETEEN + 10, final=final, specificity=0.9)
    (lower,) = cut(-NINETEEN - 10, -NINETEEN, final=-np.roll(final, 19), sensitivity=0.9)
    assert lower["score"] == -upper["score"] and lower["unreachable"] == []
    assert lower["sensitivity"] == pytest.approx(upper["specificity"])
    assert lower["specificity"] == pytest.approx(upper["sensitivity"])


def test_a_target_beyond_the_rows_passes_them_all_and_counts_only_them():
    (found,) = cut(NINETEEN, np.arange(20.0, 200.0), specificity=0.99)
    assert found["score"] == 19.5 and found["specificity"]["value"] == pytest.approx(19 / 20)


@pytest.mark.parametrize("unit", [1e-12, 1e12, 1 / 3])
def test_the_unit_and_rounding_errors_change_nothing(unit):
    negatives = np.repeat([1, 2, 3], [10, 8, 1]) * unit * (1 + 1e-13 * np.arange(19))
    (found,) = cut(negatives, (NINETEEN + 2) * unit, specificity=0.8)
    assert found["score"] / unit == pytest.approx(2.5)


def test_two_targets_give_a_grey_zone():
    lower, upper = cut(NINETEEN, NINETEEN + 10, specificity=0.9, sensitivity=0.9)
    assert (lower["score"], upper["score"]) == (11.5, 18.5)


@pytest.mark.parametrize(("shift", "score"), [(31, 25.5), (17, 18.5)])
def test_one_cut_off_in_the_middle_meets_both_if_it_can(shift, score):
    (found,) = cut(NINETEEN, NINETEEN + shift, specificity=0.9, sensitivity=0.9)
    k = 19 if shift == 31 else 18
    assert found["score"] == score and found["unreachable"] == []
    assert found["sensitivity"]["value"] == found["specificity"]["value"] == pytest.approx(k / 20)


@pytest.mark.parametrize("tie", [2.0, -2000.0])
def test_the_middle_of_two_cut_offs_never_falls_on_a_tie(tie):
    scores = tie + np.repeat([-1, 1e-10, 1e-10, 1], [18, 1, 1, 18])
    (found,) = cut(scores[:19], scores[19:], specificity=0.9, sensitivity=0.9)
    assert found["score"] == pytest.approx(tie + 0.5)
    assert found["sensitivity"]["value"] == pytest.approx(18 / 20)
    assert found["specificity"]["value"] == pytest.approx(19 / 20)


def test_the_final_scores_are_believed_only_where_they_are_worse():
    held_out = np.r_[NINETEEN, NINETEEN + 10]
    apart = np.repeat([-3.0, 3.0], 19)
    (flattered,) = cut(NINETEEN, NINETEEN + 10, final=held_out + apart, specificity=0.9)
    assert flattered["score"] == 18.5
    assert flattered["specificity"]["value"] == pytest.approx(18 / 20)
    assert flattered["sensitivity"] == pytest.approx(
        exact(11, 19) | {"high": exact(14, 19)["high"]}
    )
    (worse,) = cut(NINETEEN, NINETEEN + 10, final=held_out - apart, specificity=0.9)
    assert worse["score"] == 21.5
    assert worse["specificity"]["value"] == pytest.approx(18 / 20)
    assert worse["sensitivity"] == pytest.approx(exact(5, 19) | {"high": exact(8, 19)["high"]})


@pytest.mark.parametrize("sensitivity", [None, 0.85])
def test_equal_rows_are_not_split_by_the_folds(sensitivity):
    final = np.repeat([1.0, 2.0, 2.0, 3.0], [17, 2, 2, 17])
    held_out = final + np.linspace(0.01, 0.02, 38)
    targets = {"specificity": 0.85 if sensitivity else 0.9, "sensitivity": sensitivity}
    (found,) = cut(held_out[:19], held_out[19:], final=final, **targets)
    assert found["score"] == 2.5


def test_the_last_tie_is_that_of_the_final_scores():
    final = np.repeat([1.0, 2.0, 2.0], [10, 9, 19])
    held_out = final + np.linspace(0.01, 0.2, 38)
    (found,) = cut(held_out[:19], held_out[19:], final=final, specificity=0.9)
    assert found["score"] == 1.5 and found["unreachable"] == ["specificity"]


def test_a_lone_final_score_does_not_move_the_cut_off():
    final = np.r_[NINETEEN - 1, NINETEEN + 50]
    (found,) = cut(np.r_[NINETEEN[:17], 17.6, 18.2], NINETEEN + 50, final=final, specificity=0.95)
    assert found["score"] == pytest.approx((18.2 + 51) / 2)
    final = np.r_[NINETEEN[:17], 17.5, 40, NINETEEN + 50]
    assert cut(NINETEEN, NINETEEN + 50, final=final, specificity=0.9)[0]["score"] == 18.5


def test_a_target_inside_the_last_tie_gives_the_nearest_cut_off_that_does_something():
    negatives = np.repeat([0, 1, 2], [64, 26, 10])
    positives = np.repeat([0, 1, 2, 3], [7, 8, 20, 65])
    (found,) = cut(negatives, positives, sensitivity=0.98)
    assert found["score"] == 0.5 and found["unreachable"] == ["sensitivity"]
    assert found["sensitivity"]["value"] == pytest.approx(93 / 101)
    assert found["specificity"]["value"] == pytest.approx(0.64)
    (mirrored,) = cut(5 - positives, 5 - negatives, specificity=0.98)
    assert mirrored["score"] == 4.5 and mirrored["unreachable"] == ["specificity"]
    (both,) = cut(negatives, positives, sensitivity=0.98, specificity=0.6)
    assert both["score"] == 0.5 and both["unreachable"] == ["sensitivity"]


def test_a_target_is_not_given_up_for_the_sake_of_one_row():
    final = np.r_[NINETEEN, NINETEEN + 0.5] / 10
    (found,) = cut(NINETEEN, NINETEEN, final=final, specificity=0.9)
    assert found["score"] == 18.5 and found["unreachable"] == ["specificity"]
    assert found["specificity"]["value"] == pytest.approx(0.9)


@pytest.mark.parametrize("value", [-2.0, 0.0, 2.0])
def test_a_constant_score_gets_a_cut_off_that_meets_the_target(value):
    (found,) = cut([value] * 19, [value] * 19, specificity=0.9)
    assert found["unreachable"] == ["specificity"]
    assert 0 < found["score"] - value < 1e-5


def test_copies_of_a_row_in_one_group_and_weights_of_zero_add_nothing():
    (plain,) = cut(NINETEEN, NINETEEN + 10, specificity=0.9)
    groups = np.arange(38).repeat(3)
    (copied,) = cut(NINETEEN.repeat(3), NINETEEN.repeat(3) + 10, groups=groups, specificity=0.9)
    survey = np.r_[np.zeros(5), np.full(38, 0.25)]
    (padded,) = cut(np.r_[[99] * 5, NINETEEN], NINETEEN + 10, survey=survey, specificity=0.9)
    for found in (copied, padded):
        assert found["score"] == plain["score"]
        assert found["specificity"] == pytest.approx(plain["specificity"], abs=0.005)


def test_a_group_of_unlike_rows_counts_for_more_than_one():
    scores = np.arange(1.0, 41.0)
    groups = np.r_[np.arange(40) % 10, 10 + np.arange(40)]
    (found,) = cut(scores, scores + 20, groups=groups, specificity=0.9)
    assert found["score"] == 37.5  # as for 40 independent rows; ten would give 40.5


def test_heavy_rows_pull_the_cut_off():
    scores = np.arange(1.0, 201.0)
    survey = np.r_[np.full(100, 9.0), np.ones(300)]
    (found,) = cut(scores, scores + 100, survey=survey, specificity=0.8)
    assert 88 < found["score"] < 92


def test_one_high_negative_does_not_blow_up_the_sensitivitys_interval():
    negatives = np.r_[np.linspace(-3, 0, 299), 5]
    (found,) = cut(negatives, np.r_[-1, np.linspace(2, 9, 149)], specificity=0.99)
    assert found["sensitivity"]["value"] == pytest.approx(0.9933, abs=1e-4)
    assert found["sensitivity"]["low"] > 0.96


def test_intervals_hold_the_rates_of_the_chosen_cut_off():
    rng = np.random.default_rng(0)
    held = []
    reached = []
    for _ in range(1500):  # so that a coverage is known to about half a point
        (found,) = cut(rng.normal(size=150), rng.normal(2.5, size=150), specificity=0.98)
        score = found["score"]
        truth = {"specificity": norm.cdf(score), "sensitivity": norm.sf(score - 2.5)}
        held.append([found[key]["low"] <= truth[key] <= found[key]["high"] for key in truth])
        reached.append([truth["specificity"], found["specificity"]["value"]])
    assert (np.mean(held, axis=0) > 0.94).all()
    assert np.mean(reached, axis=0) == pytest.approx([0.981, 0.981], abs=0.002)


def test_the_area_counts_a_tie_as_half_and_its_interval_is_delongs():
    y = np.repeat([0, 1], 400)
    score = np.random.default_rng(0).normal(y).round()
    area = roc(Detection(Sample(y, None), 1, np.full(2, 0.5)), score)["auc"]
    wins = (np.sign(score[y == 1, None] - score[y == 0]) + 1) / 2
    error = np.sqrt((wins.mean(axis=0).var() + wins.mean(axis=1).var()) / 400)
    assert area["value"] == pytest.approx(roc_auc_score(y, score))
    assert area["high"] - area["low"] == pytest.approx(2 * 1.96 * error, rel=0.01)
