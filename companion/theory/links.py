r"""From a trained score to a probability: links, and class switching where there is none.

A binary loss is a function ``loss(y, v)`` of a label ``y`` (the number +1 for the first class, -1
for the second) and a tensor of scores ``v``, written elementwise in torch. Where the first class
has probability :math:`p`, training with unlimited data and an unrestricted model finds the score
that minimises the conditional risk

.. math:: L(p, v) = p\,\lambda_+(v) + (1 - p)\,\lambda_-(v).

The loss has a *link* if :math:`p` can be read back from that score. Class switching needs less:
only that the score has the sign of :math:`p - 1/2`. The formula for the inverse link is from Mark
Reid's "Proper Losses and the Inevitability of Rediscovery" (2011).
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from companion.bounds import RatioBounds
from companion.grid import check_grid

Loss = Callable[[int, torch.Tensor], torch.Tensor]

_CANDIDATES = 401
_ZOOMS = 4
_TIE = 1e-14  # risks that differ by less than this share are equal but for rounding


def _evaluate(loss: Loss, y: int, scores: torch.Tensor) -> torch.Tensor:
    values = loss(y, scores)
    if not isinstance(values, torch.Tensor) or values.shape != scores.shape:
        raise ValueError(
            "loss(y, v) must return a torch tensor with the shape of v: "
            "write it with torch operations, and take no sum or mean"
        )
    if values.isnan().any():
        score = scores.detach()[values.isnan()][0]
        raise ValueError(f"loss({y}, v) is NaN at v = {score:g}; keep the scores in its domain")
    return values


def _slope(loss: Loss, y: int, scores: ArrayLike) -> NDArray[np.float64]:
    with torch.enable_grad():
        v = torch.tensor(np.asarray(scores, dtype=float), requires_grad=True)
        values = _evaluate(loss, y, v)
        if not values.requires_grad:
            raise ValueError(
                "autograd cannot differentiate loss(y, v) in v: "
                "it is a step function, or it leaves torch on the way"
            )
        return torch.autograd.grad(values.sum(), v)[0].numpy()


def _first_least(risk: torch.Tensor) -> torch.Tensor:
    """In each row, the first column that ties for the least risk, ``(n, 1)``."""
    least = risk.amin(dim=1, keepdim=True)
    tied = torch.isclose(risk, least, rtol=_TIE, atol=0)
    return tied.to(torch.uint8).argmax(dim=1, keepdim=True)


def inverse_link(loss: Loss, scores: ArrayLike) -> NDArray[np.float64]:
    r"""Return the probability at which each score is a stationary point of the conditional risk.

    .. math:: \psi^{-1}(v) = \frac{\lambda'_-(v)}{\lambda'_-(v) - \lambda'_+(v)}

    The derivatives come from autograd. The formula returns numbers for many losses that have no
    link, so ask :func:`has_link` before reading them as probabilities.

    Parameters
    ----------
    loss : callable
        ``loss(y, v)``, with ``y`` +1 or -1, elementwise in the tensor ``v``.
    scores : array_like
        The scores :math:`v`, of any shape.

    Returns
    -------
    numpy.ndarray
        With the shape of `scores`; NaN where the two derivatives are equal.

    Examples
    --------
    >>> from companion.theory.links import inverse_link
    >>> inverse_link(lambda y, v: (1 - y * v) ** 2, [-0.5, 0.0, 0.8]).round(3).tolist()
    [0.25, 0.5, 0.9]
    """
    plus = _slope(loss, 1, scores)
    minus = _slope(loss, -1, scores)
    return minus / np.where(minus == plus, np.nan, minus - plus)


def best_score(
    loss: Loss, probability: ArrayLike, interval: tuple[float, float] = (-10.0, 10.0)
) -> NDArray[np.float64]:
    r"""Return the score that minimises the conditional risk.

    .. math:: v^\star(p) = \arg\min_v \; p\,\lambda_+(v) + (1 - p)\,\lambda_-(v)

    The search tries 401 evenly spaced scores and zooms in on the best, four times in all. It uses
    no derivative and needs no convexity, but can miss a dip narrower than its first spacing.

    Parameters
    ----------
    loss : callable
        ``loss(y, v)``, with ``y`` +1 or -1, elementwise in the tensor ``v``.
    probability : array_like
        The probability :math:`p` of label +1, strictly between 0 and 1, of any shape.
    interval : tuple of float
        The lowest and the highest score to try.

    Returns
    -------
    numpy.ndarray
        With the shape of `probability`. Of tied scores it is the lowest.

    Examples
    --------
    >>> from companion.theory.links import best_score
    >>> hinge = lambda y, v: (1 - y * v).clamp(min=0)
    >>> best_score(hinge, [0.3, 0.6, 0.9]).round(3).tolist()
    [-1.0, 1.0, 1.0]
    """
    given = np.asarray(probability, dtype=float)
    if not np.all((given > 0) & (given < 1)):
        raise ValueError("probability must lie strictly between 0 and 1")
    if len(interval) != 2 or not -np.inf < interval[0] < interval[1] < np.inf:
        raise ValueError(f"interval must be two finite scores, the lower first; got {interval}")
    p = torch.tensor(given.reshape(-1, 1))
    steps = torch.linspace(0, 1, _CANDIDATES, dtype=torch.float64)
    low = torch.full_like(p, interval[0])
    high = torch.full_like(p, interval[1])
    with torch.no_grad():
        for _ in range(_ZOOMS):
            v = torch.lerp(low, high, steps)
            risk = p * _evaluate(loss, 1, v) + (1 - p) * _evaluate(loss, -1, v)
            best = _first_least(risk)
            low = v.gather(1, (best - 1).clamp(min=0))
            high = v.gather(1, (best + 1).clamp(max=_CANDIDATES - 1))
    return v.gather(1, best).numpy().reshape(given.shape)


def has_link(loss: Loss, interval: tuple[float, float] = (-10.0, 10.0)) -> bool:
    r"""Check that the probability can be read back from the best score.

    The test is :math:`|\psi^{-1}(v^\star(p)) - p| < 10^{-4}` at :math:`p = 0.01, \dots, 0.99`.
    It is a numerical check, not a proof.

    Parameters
    ----------
    loss : callable
        ``loss(y, v)``, with ``y`` +1 or -1, elementwise in the tensor ``v``.
    interval : tuple of float
        The scores that the model may give. A link that needs larger ones is not found.

    Examples
    --------
    >>> from companion.theory.links import has_link
    >>> has_link(lambda y, v: (-y * v).exp()), has_link(lambda y, v: (1 - y * v).clamp(min=0))
    (True, False)
    """
    p = np.arange(1, 100) / 100
    return bool(np.all(np.abs(inverse_link(loss, best_score(loss, p, interval)) - p) < 1e-4))


def ratio_by_link(loss: Loss, scores: ArrayLike, prevalence: float = 0.5) -> NDArray[np.float64]:
    r"""Read the density ratio from the scores of one trained model.

    .. math:: R_{12} = -\frac{q_1}{q_2}\,\frac{\lambda'_+(v)}{\lambda'_-(v)}

    This is the true ratio where the loss has a link and the scores minimise its risk.

    Parameters
    ----------
    loss : callable
        The loss that the model was trained with.
    scores : array_like
        The model's scores, of any shape.
    prevalence : float
        The share :math:`q_1` of the first class (label +1) in training.

    Returns
    -------
    numpy.ndarray
        :math:`P_2/P_1`, with the shape of `scores`; NaN where the inverse link is no probability.

    Examples
    --------
    >>> from companion.theory.links import ratio_by_link
    >>> ratio_by_link(lambda y, v: (1 - y * v) ** 2, [0.0, 0.6], prevalence=0.2).round(4).tolist()
    [0.25, 0.0625]
    """
    if not 0 < prevalence < 1:
        raise ValueError(f"prevalence must lie strictly between 0 and 1; got {prevalence}")
    p = inverse_link(loss, scores)
    p = np.where((p >= 0) & (p <= 1), np.abs(p), np.nan)  # abs turns -0.0 into 0.0
    with np.errstate(divide="ignore"):
        return prevalence / (1 - prevalence) * (1 - p) / p


def ratio_by_switching(
    loss: Loss, ratios: ArrayLike, grid: ArrayLike, interval: tuple[float, float] = (-10.0, 10.0)
) -> RatioBounds:
    r"""Return what class switching reports, after perfect training, at points of known ratio.

    At each prevalence :math:`q_1` of the grid, a point takes the first class if
    :math:`v^\star(q_1 / (q_1 + q_2 R_{12})) > 0`. Only these signs are used.

    Parameters
    ----------
    loss : callable
        ``loss(y, v)``, with ``y`` +1 or -1, elementwise in the tensor ``v``.
    ratios : array_like
        The true ratios :math:`P_2/P_1`, positive and finite, of shape (n,).
    grid : array_like
        The prevalences of the first class, rising, of shape (G,).
    interval : tuple of float
        The lowest and the highest score to try.

    Returns
    -------
    companion.RatioBounds
        The bounds for two classes at n points.

    Examples
    --------
    >>> from companion.theory.links import ratio_by_switching
    >>> hinge = lambda y, v: (1 - y * v).clamp(min=0)
    >>> bounds = ratio_by_switching(hinge, [2.0], grid=[0.2, 0.5, 0.8])
    >>> round(float(bounds.lower[0, 0, 1]), 3), round(float(bounds.upper[0, 0, 1]), 3)
    (1.0, 4.0)
    """
    q = check_grid(grid)
    true = np.asarray(ratios, dtype=float)
    if true.ndim != 1 or not true.size or not np.all((true > 0) & np.isfinite(true)):
        raise ValueError("ratios must be a list of one or more positive, finite numbers")
    tiny = np.finfo(float).eps
    posteriors = np.clip(q / (q + (1 - q) * true[:, None]), tiny, 1 - tiny)
    scores = np.array([best_score(loss, p, interval) for p in posteriors])
    labels = {(0, 1): np.where(scores > 0, 0, 1)}
    return RatioBounds.from_labels(labels, q, check_switching=False)
