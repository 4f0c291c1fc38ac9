r"""One trunk for a pair of classes, and a linear head on its features for each prevalence.

Let :math:`x_i` be a row's features with a 1 appended, and let :math:`s_i` be -1 for the first class
and +1 for the second. The head :math:`w` for the prevalence :math:`q` minimises

.. math:: \sum_i a_i \log(1 + e^{-s_i w \cdot x_i}) + \frac{\lambda}{2} |w|^2,

where :math:`a_i` is the row's weight in Eq. 50, scaled to a mean of 1. This is a weighted logistic
regression. It is convex, and no head is tied to another.
"""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from companion.training.fitting import fit_balanced, hold_out
from companion.training.networks import (
    FEATURES,
    evaluate,
    features,
    last_linear_call,
    to_host,
    with_bias,
)
from companion.training.snapshots import Snapshot
from companion.training.task import Task

#: The ridge penalty, in units of one row's loss. Held-out rows are few, so they need more of it.
RIDGE = 1
HELD_OUT_RIDGE = 10
#: One row in so many is held out for the heads. The table of methods asks for as many of a class.
FOR_HEADS_ONE_IN = 6
#: The bias must be free to follow the prevalence. A trace of a penalty keeps its step finite.
BIAS_PENALTY = 1e-3

#: Newton's steps for the head at equal prevalences, from 0, and for the others, from that head.
STEPS_FROM_ZERO = 15
STEPS_FROM_BALANCED = 6
#: A full step can overshoot, so each head takes the best of the lengths 1, 1/4 and 1/16.
STEP_LENGTHS = 3
SHORTENING = 0.25

#: Beyond this margin a row's loss is negligible, and its tiny numbers would only slow a CPU down.
_LARGEST_MARGIN = 30
#: The rows summed at once. Each takes a square matrix of its features, so all would not fit.
_CHUNK = 2048
#: The share of the time that goes to the trunk, for the progress bar.
_TRUNK_SHARE = 0.95


def on_augmented_rows(task: Task, X: Tensor, y: Tensor) -> Iterator[Snapshot]:
    """Fit the heads on freshly augmented copies, since the trunk may separate the originals."""

    def fit() -> Snapshot:
        network = fit_balanced(task, task.network(X), X, y, _TRUNK_SHARE)
        copies = evaluate(task.augmented, X)
        return _with_heads(task, network, copies, y, RIDGE)

    yield task.once("", fit)


def on_held_out_rows(task: Task, X: Tensor, y: Tensor) -> Iterator[Snapshot]:
    """Fit the heads on a sixth of the rows, which the trunk has never seen."""

    def fit() -> Snapshot:
        network = task.network(X)
        seen, held = hold_out(y, FOR_HEADS_ONE_IN)
        fit_balanced(task, network, X[seen], y[seen], _TRUNK_SHARE)
        return _with_heads(task, network, X[held], y[held], HELD_OUT_RIDGE)

    yield task.once("", fit)


def _with_heads(task: Task, network: nn.Module, X: Tensor, y: Tensor, ridge: float) -> Snapshot:
    grid = torch.tensor(task.grid, dtype=torch.float32, device=y.device)
    last_weights = last_linear_call(network, X[:2].clone()).layer.weight.detach()
    own = last_weights[1] - last_weights[0]
    heads = fit_heads(features(network, X), y, grid, ridge, own)
    return Snapshot.of(network, to_host(heads), on_features=True)


def fit_heads(
    features: Tensor, y: Tensor, grid: Tensor, ridge: float, own: Tensor | None = None
) -> Tensor:
    """Minimise Eq. 50 with a ridge penalty, by Newton's method, separately at each prevalence.

    Parameters
    ----------
    features : Tensor of shape (n, d)
    y : Tensor of shape (n,)
        Each row's class, 0 or 1.
    grid : Tensor of shape (G,)
        The prevalences of class 0.
    ridge : float
        The penalty at equal prevalences, in units of one row's loss.
    own : Tensor of shape (d,), optional
        The weights of the network's own margin. Newton's method costs the square of `d`, so more
        than 32 features are reduced to this direction and those in which they vary most.

    Returns
    -------
    Tensor of shape (G, d + 1)
        Each head's weights and then its bias. It says class 1 where its margin is positive.

    Examples
    --------
    The commoner class 0 is, the further to the right lies the boundary.

    >>> import torch
    >>> from companion.training.heads import fit_heads
    >>> x = torch.tensor([[-2.0], [1.0], [-1.0], [2.0]])
    >>> heads = fit_heads(x, torch.tensor([0, 0, 1, 1]), torch.tensor([0.2, 0.8]), ridge=1)
    >>> (-heads[:, 1] / heads[:, 0]).sign()
    tensor([-1.,  1.])
    """
    if own is not None and len(own) > FEATURES:
        basis = _main_directions(features, own)
        narrow = fit_heads(features @ basis, y, grid, ridge)
        return torch.column_stack([narrow[:, :-1] @ basis.T, narrow[:, -1]])

    x = with_bias(features)
    at_one_half = _Objective(x, y, grid.new_full((1,), 0.5), ridge)
    balanced = _newton(at_one_half, x.new_zeros(1, x.shape[1]), STEPS_FROM_ZERO)
    # Bayes' rule would only shift the bias by the log odds, so that is a good place to start.
    start = balanced.repeat(len(grid), 1)
    start[:, -1] -= torch.logit(grid)
    return _newton(_Objective(x, y, grid, ridge), start, STEPS_FROM_BALANCED)


def _main_directions(features: Tensor, own: Tensor) -> Tensor:
    """An orthonormal basis ``(d, 32)`` of `own` and the features' first principal components."""
    count = min(FEATURES - 1, len(features))
    _, _, components = torch.pca_lowrank(features.cpu(), count)
    basis, _ = torch.linalg.qr(torch.column_stack([own.cpu(), components]))
    return basis.to(own.device)


class _Objective:
    """The module's objective, for all the prevalences `q` at once."""

    def __init__(self, x: Tensor, y: Tensor, q: Tensor, ridge: float) -> None:
        self.y = y
        self.signed = x * (2 * y - 1)[:, None]
        counts = torch.stack([(1 - y).sum(), y.sum()])
        self.weight_of_class = len(y) * torch.column_stack([q, 1 - q]) / counts
        # The loss shrinks toward the ends of the grid, and the penalty must not take over there.
        # This factor is 1 at q = 1/2.
        strength = ridge * 2 * (q * (1 - q)).sqrt()
        self.penalty = strength[:, None].repeat(1, x.shape[1])
        self.penalty[:, -1] *= BIAS_PENALTY

    def _chunks(self, heads: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each chunk of rows: their signed features, weights, and margins for their class."""
        for signed, y in zip(self.signed.split(_CHUNK), self.y.split(_CHUNK), strict=True):
            margins = (heads @ signed.T).clamp(max=_LARGEST_MARGIN)
            yield signed, self.weight_of_class[:, y], margins

    def value(self, heads: Tensor) -> Tensor:
        """The values ``(..., G)`` at the heads ``(..., G, d)``."""
        total = (self.penalty * heads**2).sum(dim=-1) / 2
        for _, weights, margins in self._chunks(heads):
            total += (weights * F.softplus(-margins)).sum(dim=-1)
        return total

    def derivatives(self, heads: Tensor) -> tuple[Tensor, Tensor]:
        """The gradients ``(G, d)`` and the Hessians ``(G, d, d)`` at the heads ``(G, d)``."""
        gradient = self.penalty * heads
        hessian = torch.diag_embed(self.penalty)
        for signed, weights, margins in self._chunks(heads):
            wrong = torch.sigmoid(-margins)  # the probability given to the other class
            gradient -= (weights * wrong) @ signed
            outer = signed[:, :, None] * signed[:, None, :]
            hessian += torch.tensordot(weights * wrong * (1 - wrong), outer, dims=1)
        return gradient, hessian


def _newton(objective: _Objective, heads: Tensor, steps: int) -> Tensor:
    """Take a fixed number of damped Newton steps, since a test of convergence would stall a GPU.

    The tests hold the result to scikit-learn's logistic regression, run to convergence.
    """
    lengths = SHORTENING ** torch.arange(STEP_LENGTHS, device=heads.device)
    for _ in range(steps):
        gradient, hessian = objective.derivatives(heads)
        direction = torch.linalg.solve_ex(hessian, gradient).result
        candidates = heads - lengths[:, None, None] * direction
        best = objective.value(candidates).argmin(dim=0)
        heads = heads - lengths[best, None] * direction
    return heads
