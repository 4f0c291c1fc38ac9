import numpy as np
import pytest
import torch
from scipy.special import expit, logit

from companion import RatioBounds
from companion.grid import uniform_grid
from companion.theory.links import (
    best_score,
    has_link,
    inverse_link,
    ratio_by_link,
    ratio_by_switching,
)
from companion.training.losses import homotopy_loss


def logistic(y, v):
    return torch.nn.functional.softplus(-y * v)


def exponential(y, v):
    return torch.exp(-y * v)


def square(y, v):
    return (1 - y * v) ** 2


def hinge(y, v):
    return (1 - y * v).clamp(min=0)


def homotopy(printed):
    def loss(y, v):
        logits = torch.stack([v, torch.zeros_like(v)], dim=-1)[..., None, :]
        return homotopy_loss(logits, torch.tensor([int(y < 0)]), torch.ones(1), 0.5, printed)

    return loss


RATIOS, GRID = np.array([0.003, 0.13, 0.9, 1.1, 7.0, 300.0]), uniform_grid(19)
PROPER = [(logistic, expit), (exponential, lambda v: expit(2 * v)), (square, lambda v: (1 + v) / 2)]
LINKLESS = [hinge, homotopy(True), homotopy(False)]


@pytest.mark.parametrize(("loss", "expected"), PROPER)
def test_autograd_finds_the_known_links(loss, expected):
    scores = np.linspace(-0.9, 0.9, 12).reshape(3, 4)
    with torch.no_grad():
        np.testing.assert_allclose(inverse_link(loss, scores), expected(scores))
    assert has_link(loss)


@pytest.mark.parametrize("loss", [logistic, exponential, square])
@pytest.mark.parametrize("q", [0.1, 0.5, 0.8])
def test_one_fit_at_any_prevalence_gives_the_ratio(loss, q):
    scores = best_score(loss, q / (q + (1 - q) * RATIOS))
    np.testing.assert_allclose(ratio_by_link(loss, scores, q), RATIOS, rtol=1e-3)


@pytest.mark.parametrize("loss", LINKLESS)
def test_losses_whose_best_score_is_a_step_have_no_link(loss):
    assert not has_link(loss)


@pytest.mark.parametrize("loss", [logistic, exponential, square, *LINKLESS])
def test_switching_gives_the_bayes_intervals(loss):
    found = ratio_by_switching(loss, RATIOS, GRID)
    expected = RatioBounds.from_log_ratios(np.log([RATIOS]), GRID)
    np.testing.assert_allclose([found.lower, found.upper], [expected.lower, expected.upper])


def test_a_lopsided_loss_keeps_its_link_but_misleads_switching():
    def lopsided(y, v):
        return (3 if y == 1 else 1) * logistic(y, v)

    assert has_link(lopsided)
    bounds = ratio_by_switching(lopsided, [2.1], GRID)
    assert bounds.lower[0, 0, 1] <= 2.1 / 3 <= bounds.upper[0, 0, 1] < 2


def test_a_well_defined_formula_at_a_maximum_is_no_link():
    def upside_down(y, v):
        return -logistic(y, v)

    np.testing.assert_allclose(inverse_link(upside_down, [1.0]), expit(1))
    assert not has_link(upside_down)


def test_a_link_beyond_the_interval_needs_a_wider_one():
    def stretched(y, v):
        return logistic(y, v / 10)

    assert not has_link(stretched)
    assert has_link(stretched, (-60, 60))
    assert best_score(stretched, 0.9, (-60, 60)) == pytest.approx(10 * logit(0.9), abs=1e-4)


def test_a_loss_may_be_infinite_at_the_ends_of_its_domain():
    assert has_link(lambda y, v: -torch.log(v if y == 1 else 1 - v), (0, 1))


def test_scores_without_a_probability_give_nan_and_certain_ones_give_the_ends():
    assert np.isnan(inverse_link(lambda y, v: v**2, 1.0))
    np.testing.assert_equal(ratio_by_link(square, [-2, -1, 1, 2]), [np.nan, np.inf, 0, np.nan])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: inverse_link(lambda y, v: square(y, v).mean(), [0.0, 1.0]), "shape of v"),
        (lambda: inverse_link(lambda y, v: (y * v < 0).double(), [1.0]), "step function"),
        (lambda: has_link(lambda y, v: torch.log(v)), "NaN at v = -10"),
        (lambda: best_score(square, 1.0), "probability"),
        (lambda: best_score(square, 0.5, (1, -1)), "interval"),
        (lambda: ratio_by_link(square, 0.0, prevalence=1), "prevalence"),
        (lambda: ratio_by_switching(square, [0.0], GRID), "ratios"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_of_scores_that_tie_but_for_rounding_the_lowest_is_best():
    # At p = 1/2 this risk is flat from -1 to 1, where its last bits go up and down.
    def hinge(y, v):
        return 0.7 * (1 - y * v).clamp(min=0)

    assert best_score(hinge, 0.5) == pytest.approx(-1, abs=1e-6)
