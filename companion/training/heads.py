"""Linear heads for every prevalence of a grid, fitted together by Newton's method."""

import torch
import torch.nn.functional as F
from torch import Tensor

from companion.training.losses import class_weights


def with_bias(features: Tensor) -> Tensor:
    """Append a constant feature."""
    return F.pad(features, (0, 1), value=1.0)


def _newton(x: Tensor, y: Tensor, q: Tensor, heads: Tensor, steps: int, ridge: float) -> Tensor:
    size = x.shape[1]
    weights = len(y) * class_weights(y, torch.stack([q, 1 - q], dim=1))
    # The loss shrinks toward the ends of the grid, and the penalty must not take over there.
    strength = ridge * 2 * (q * (1 - q)).sqrt()
    penalty = strength[:, None] * F.pad(x.new_ones(size - 1), (0, 1), value=1e-3)
    signed = x * (2 * y - 1)[:, None]
    outer = (x[:, :, None] * x[:, None, :]).flatten(1)
    lengths = 0.25 ** torch.arange(3, device=x.device)[:, None, None]
    for _ in range(steps):
        wrong = torch.sigmoid(-(heads @ signed.T).clamp(max=30))
        gradient = penalty * heads - (weights * wrong) @ signed
        hessian = ((weights * wrong * (1 - wrong)) @ outer).unflatten(1, (size, size))
        direction = torch.linalg.solve_ex(hessian + torch.diag_embed(penalty), gradient).result
        # A full step can overshoot, so each head takes the best of a few lengths.
        tried = heads - lengths * direction
        loss = (weights * F.softplus(-(tried @ signed.T).clamp(max=30))).sum(dim=-1)
        best = (loss + (penalty * tried**2).sum(dim=-1) / 2).argmin(dim=0)
        heads = heads - 0.25 ** best[:, None] * direction
    return heads


def fit_heads(features: Tensor, y: Tensor, grid: Tensor, ridge: float) -> Tensor:
    """Minimise Eq. 50, with a ridge penalty, separately for each prevalence of class 0 in `grid`.

    `ridge` is in units of one sample's loss.
    Returns weights ``(len(grid), features + 1)``. A head says class 1 where its product with
    ``with_bias(features)`` is positive. The problem is convex, and no head is tied to another, so
    where they start affects only the time taken.
    """
    x = with_bias(features)
    balanced = _newton(x, y, grid.new_full((1,), 0.5), x.new_zeros(1, x.shape[1]), 15, ridge)
    start = balanced - F.pad(torch.logit(grid)[:, None], (x.shape[1] - 1, 0))
    return _newton(x, y, grid, start, 6, ridge)
