import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from companion import RatioBounds
from companion.bounds import _sure_loss
from companion.grid import pairwise_log_ratios, uniform_grid
from companion.metrics import scorecard
from companion.plots import plot_inconsistent
from tests import oracle

EVEN = [1 / 3] * 3


def cycle(odds):
    """Each of three classes is beaten by the next at these odds."""
    return RatioBounds.from_log_ratios(np.log([odds, 1 / np.array(odds), odds]))


@pytest.mark.parametrize("zeros", [0, 1, 2])
@pytest.mark.parametrize("n_classes", range(2, 11))
def test_sure_loss_equals_the_gamblers_linear_program(n_classes, zeros):
    rng = np.random.default_rng([n_classes, zeros])
    chi = rng.dirichlet(np.ones(n_classes))
    chi[rng.permutation(n_classes)[: min(zeros, n_classes - 1)]] = 0
    chi /= chi.sum()
    logs = pairwise_log_ratios(rng.normal(size=(12, n_classes)) * rng.choice([1, 4, 15], (12, 1)))
    logs += rng.normal(size=logs.shape) * rng.choice([1e-5, 0.03, 1], 12)
    bounds = RatioBounds.concatenate(
        [
            RatioBounds(*oracle.random_bounds(rng, 16, n_classes)),
            RatioBounds.from_log_ratios(logs),
            RatioBounds.from_log_ratios(logs[:, :4], uniform_grid()),
        ]
    )
    expected = [
        oracle.sure_loss(*both, chi) for both in zip(bounds.lower, bounds.upper, strict=True)
    ]
    loss = bounds.sure_loss(chi)
    assert_allclose(loss, expected, atol=1e-8)
    assert (loss[bounds.consistent] == 0).all()
    assert n_classes - zeros < 3 or loss.max() > 1e-3


def test_a_cycle_loses_a_third_of_the_edge_that_each_pair_gives():
    odds = np.array([1, 1 + 1e-6, 2, 99, 1e200])
    assert_allclose(cycle(odds).sure_loss(EVEN), (odds - 1) / (odds + 1) / 3, atol=1e-11)


def test_every_inconsistent_point_loses_when_all_classes_occur():
    bounds = RatioBounds(*oracle.random_bounds(np.random.default_rng(0), 20_000, 4))
    loss = bounds.sure_loss([0.1, 0.2, 0.3, 0.4])
    assert_array_equal(loss == 0, bounds.consistent)
    assert_allclose(loss[-50:], bounds[-50:].sure_loss([0.1, 0.2, 0.3, 0.4]))
    assert bounds[:0].sure_loss([0.25] * 4).shape == (0,)


def test_a_contradiction_between_absent_classes_costs_nothing():
    # Classes 0, 1 and 2 beat each other in a cycle, and class 3 beats them all.
    def contradiction(lead):
        return RatioBounds.from_log_ratios(np.log([[9], [1 / 9], [lead], [9], [lead], [lead]]))

    assert (
        not contradiction(1e6).consistent[0] and contradiction(1e6).sure_loss([0.25] * 4)[0] < 1e-6
    )
    assert 0 < contradiction(1e30).sure_loss([0.25] * 4)[0] < 1e-9
    assert contradiction(1e-6).sure_loss([0.25] * 4)[0] > 0.2
    assert contradiction(1).sure_loss([0, 0, 0.5, 0.5])[0] == 0


@pytest.mark.parametrize("n_classes", [3, 4])
def test_the_stated_bets_are_on_offer_and_win_the_loss_whatever_the_class(n_classes):
    rng = np.random.default_rng(n_classes)
    bounds = RatioBounds(*oracle.random_bounds(rng, 100, n_classes))
    chi = rng.dirichlet(np.full(n_classes, 5))
    for i, loss in enumerate(bounds.sure_loss(chi)):
        text = bounds.winning_bets(i, chi)
        assert text.startswith("No bets") == bounds.consistent[i]
        gain, total = np.zeros(n_classes), 0
        for words in re.findall(r"(\S+) on (\d) against (\d) at (\S+)[,.] ", text):
            size, j, k, price = float(words[0]), int(words[1]), int(words[2]), float(words[3])
            offered = chi[j] / (chi[j] + chi[k] * bounds.lower[i, j, k])
            assert size > 0 and price == pytest.approx(offered, abs=6e-4)
            gain[[j, k]] += size * (1 - price), -size * price
            total += size
        assert_allclose(gain, loss, atol=2e-3)
        assert loss == 0 or (abs(total - 1) < 2e-3 and f"gain {loss:.3g} " in text)


def test_the_bets_on_many_classes_stay_short_and_add_up():
    bounds = RatioBounds.from_log_ratios(np.random.default_rng(0).normal(size=(45, 1)))
    text = bounds.winning_bets(0, [0.1] * 10, "ABCDEFGHIJ")
    sizes = [float(size) for size in re.findall(r"([\d.]+) on ", text)]
    assert len(text) < 400 and sum(sizes) == pytest.approx(1, abs=3e-3)
    assert sizes[:4] == sorted(sizes[:4], reverse=True) and sizes[3] >= sizes[4] / 6


def test_the_scorecard_reports_the_mean_loss():
    assert scorecard(cycle([1, 2]), [0, 0], EVEN)["sure loss"] == pytest.approx(1 / 18)


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_the_plot_colours_the_inconsistent_rows_by_their_loss(columns):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(4, columns))).add_prefix("level ")
    figure, ax = plt.subplots()
    plot_inconsistent(cycle([5, 1, 2, 1]), X, EVEN, ax)
    plain, coloured = ax.collections
    assert len(plain.get_offsets()) == 2
    assert_allclose(coloured.get_array(), [1 / 9, 2 / 9])
    if columns <= 2:
        assert_allclose(coloured.get_offsets()[:, :columns], X.iloc[[2, 0]])
    assert ax.get_xlabel() == ("level 0" if columns <= 2 else "first principal component")
    with pytest.raises(ValueError, match="each of 2 points"):
        plot_inconsistent(cycle([5, 1]), X, EVEN, ax)
    plot_inconsistent(cycle([1] * 4), X, EVEN, ax)
    figure.canvas.draw()
    plt.close(figure)


def jittered(log_ratios, copies=40):
    """One point many times over, as processors that round differently might compute it."""
    noise = np.random.default_rng(0).normal(0, 1e-15, (len(log_ratios), copies))
    return RatioBounds.from_log_ratios(np.array(log_ratios)[:, None] + noise)


def test_equal_bets_come_in_the_order_of_their_classes():
    bounds = jittered(np.log([9, 1 / 9, 9]))
    (text,) = {bounds.winning_bets(i, EVEN, "abc") for i in range(len(bounds))}
    assert re.findall(r"on (.) against (.)", text) == [("a", "b"), ("b", "c"), ("c", "a")]


@pytest.mark.parametrize("odds", [2.2, 3, 7, 15])
@pytest.mark.parametrize("n_classes", [3, 4, 5, 8])
def test_no_words_and_no_order_hang_on_rounding(n_classes, odds):
    # Each class is beaten by the next few and beats the rest, so rivals, bets and cycles all tie.
    # Odds of 2.2 give the price 0.3125, which lies halfway between two printed values.
    j, k = np.triu_indices(n_classes, 1)
    bounds = jittered(np.log(odds) * np.sign(n_classes / 2 - (k - j)))
    even = np.full(n_classes, 1 / n_classes)
    assert len({bounds.winning_bets(i, even) for i in range(len(bounds))}) == 1
    assert len({bounds.reason(i) for i in range(len(bounds))}) == 1
    assert len(np.unique(bounds.worst_triangle()[1], axis=0)) == 1


def test_a_search_that_does_not_settle_stops_and_says_so(monkeypatch):
    monkeypatch.setattr(_sure_loss, "_PROGRESS", -1e-9)  # so that standing still counts
    with pytest.raises(RuntimeError, match="did not settle at 1 points"):
        cycle([2]).sure_loss(EVEN)


def test_bets_that_really_differ_come_largest_first_and_four_are_all_named():
    log_odds = np.log(9) - np.array([0, 1e-7, 0, 0])  # of each class against the next, in a cycle
    first, second, third, last = log_odds
    bounds = RatioBounds.from_log_ratios([[first], [0], [-last], [second], [0], [third]])
    text = bounds.winning_bets(0, [0.25] * 4)
    named = [int(j) for j in re.findall(r"on (\d) against", text)]
    payoffs = np.diag(expit(log_odds)) - np.roll(np.diag(expit(-log_odds)), 1, axis=0)
    assert named == np.argsort(-np.linalg.solve(payoffs, np.ones(4))).tolist() != [0, 1, 2, 3]
    assert "other classes" not in text
