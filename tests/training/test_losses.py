"""The weighted losses on worked cases, alone and in batches."""

import math

import pytest
import torch

from companion.theory import links
from companion.training.losses import class_weights, cross_entropy, homotopy_loss

Y = torch.tensor([0, 0, 1])
LOGITS = torch.tensor([[3.0, 1.0], [1.0, 4.0], [1.0, 1.0]]).log()
WEIGHTS = torch.tensor([0.1, 0.1, 0.8])


def test_a_class_shares_its_prevalence_among_its_samples():
    assert class_weights(Y, torch.tensor([0.2, 0.8])).tolist() == pytest.approx([0.1, 0.1, 0.8])


def test_cross_entropy_is_the_weighted_sum_of_eq_50():
    expected = -(0.1 * math.log(3 / 4) + 0.1 * math.log(1 / 5) + 0.8 * math.log(1 / 2))
    assert cross_entropy(LOGITS, Y, WEIGHTS).item() == pytest.approx(expected)


def test_the_homotopy_loss_tends_to_eq_44_unless_it_is_printed():
    first_two = LOGITS[:2], Y[:2], torch.tensor([0.7, 0.3])
    assert homotopy_loss(*first_two, 0.01).item() == pytest.approx(0.3)
    assert homotopy_loss(*first_two, 0.01, printed=True).item() == pytest.approx(0.5 + 0.3 / 2)
    with pytest.raises(ValueError, match="sigma"):
        homotopy_loss(*first_two, 0)


def test_leading_axes_are_only_batches():
    y, q = torch.stack([Y, 1 - Y]), torch.tensor([[0.2, 0.8], [0.7, 0.3]])
    logits, weights = torch.stack([LOGITS, 2 * LOGITS]), class_weights(y, q)
    for i in range(2):
        assert torch.equal(weights[i], class_weights(y[i], q[i]))
        for loss in (cross_entropy, lambda *given: homotopy_loss(*given, 0.5)):
            assert torch.isclose(loss(logits, y, weights)[i], loss(logits[i], y[i], weights[i]))


def square(y, v):
    return (1 - y * v) ** 2


@pytest.mark.parametrize(("interval", "best"), [((0.7, 9), 0.7), ((-9, 0.2), 0.2)])
def test_the_best_score_can_be_an_end_of_its_interval(interval, best):
    assert links.best_score(square, 0.75, interval) == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize(
    "call",
    [
        lambda: links.best_score(square, 0),
        lambda: links.best_score(square, 0.5, (1, 1)),
        lambda: links.best_score(square, 0.5, (-math.inf, 1)),
        lambda: links.best_score(square, 0.5, (0, math.inf)),
        lambda: links.ratio_by_link(square, [0.5], prevalence=0),
        lambda: links.ratio_by_switching(square, [[1.0]], [0.5]),
    ],
)
def test_input_just_outside_the_domain_is_refused(call):
    with pytest.raises(ValueError, match="must"):
        call()
