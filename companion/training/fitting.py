"""Fit one network by cross-entropy at equal prevalences. Most methods begin with this fit.

No step reads a value back from the device, since a GPU would then stand idle. That is why choices
are made with `torch.where` and not with ``if``.
"""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from companion.training.losses import class_weights, cross_entropy
from companion.training.networks import batch_norms, evaluate, with_bias
from companion.training.snapshots import Snapshot
from companion.training.task import Task

#: The defaults, which suit a small network that starts from random weights. The learning rate
#: rises to this peak during the first `WARM_UP` of the steps, and then falls to nearly 0.
BATCH_SIZE = 128
LEARNING_RATE = 0.01
WARM_UP = 0.15
WEIGHT_DECAY = 0.05

#: The default length of a fit. A small training set still needs some steps, and a huge one has
#: been learnt well before its last epoch.
EPOCHS = 12
FEWEST_STEPS = 40
MOST_STEPS = 6000

#: Early stopping makes a longer fit safe. It holds out one row in 8, and scores them 25 times.
FEWEST_STEPS_WITH_STOPPING = 400
HOLD_OUT_ONE_IN = 8
INSPECTIONS = 25

#: Added to a row's error to give its chance of being drawn, so that no row is forgotten.
ERROR_FLOOR = 0.02
#: Batch normalisation's statistics must average over the last ten batches or more.
LARGEST_NORM_MOMENTUM = 0.1
#: The most by which `distort` changes an entry of the identity map.
DISTORTION = 0.16


def steps_for(n_rows: int) -> int:
    """The default number of steps, for batches of the default size."""
    return min(max(EPOCHS * n_rows // BATCH_SIZE, FEWEST_STEPS), MOST_STEPS)


def _count_steps(task: Task, n_rows: int) -> int:
    if task.steps is not None:
        return task.steps
    steps = steps_for(n_rows)
    if task.augment is None:
        steps = max(2 * steps, FEWEST_STEPS_WITH_STOPPING)
    if task.batch_size is not None:  # draw as many rows in all
        steps = max(steps * BATCH_SIZE // task.batch_size, FEWEST_STEPS)
    return steps


def distort(images: Tensor) -> Tensor:
    """Apply a small random affine map to each image: a stretch, shear, turn and shift.

    Examples
    --------
    >>> import torch
    >>> from companion.training.fitting import distort
    >>> distort(torch.ones(5, 1, 28, 28)).shape
    torch.Size([5, 1, 28, 28])
    """
    identity = torch.eye(2, 3, device=images.device)
    noise = 2 * torch.rand(len(images), 2, 3, device=images.device) - 1
    maps = identity + DISTORTION * noise
    # `affine_grid` would give the same for all the maps at once, but is much slower on a CPU.
    pixels = F.affine_grid(identity[None], [1, *images.shape[1:]], align_corners=False)[0]
    moved = maps @ with_bias(pixels).flatten(0, 1).T
    return F.grid_sample(images, moved.mT.unflatten(1, images.shape[2:]), align_corners=False)


def draw(chance: Tensor, count: int) -> Tensor:
    """Draw `count` indices in proportion to `chance`, one from each equal slice of the total."""
    total = 2**40  # in whole numbers, since a GPU adds in no fixed order and rounding would vary
    cumulative = (chance * (total / chance.sum())).long().cumsum(dim=0)
    slices = torch.arange(count, device=chance.device)
    spots = (slices + torch.rand(count, device=chance.device)) * (total / count)
    return torch.searchsorted(cumulative, spots.long()).clamp(max=len(chance) - 1)


def hold_out(y: Tensor, one_in: int) -> tuple[Tensor, Tensor]:
    """The indices of the rows to train on, and of a random share of each class to hold out."""
    shuffled_by_class = (y + torch.rand(len(y), device=y.device) / 2).argsort(stable=True)
    held, *others = (shuffled_by_class[start::one_in] for start in range(one_in))
    return torch.cat(others), held


def _balanced_weights(y: Tensor, n_classes: int) -> Tensor:
    return class_weights(y, torch.full((n_classes,), 1 / n_classes, device=y.device))


class _HardRowsFirst:
    """Importance sampling: a row is drawn more often the worse it was last classified.

    Most rows are soon learnt, and then teach nothing. A row's loss is weighted down by as much as
    its chance was raised, so the expected loss of a batch is still the balanced cross-entropy.
    """

    def __init__(self, y: Tensor, n_classes: int) -> None:
        self.balanced = _balanced_weights(y, n_classes)
        self.error = torch.ones_like(self.balanced)

    def batch(self, size: int) -> tuple[Tensor, Tensor]:
        """The indices of a batch, and the weight of each row's loss."""
        chance = self.balanced * (self.error + ERROR_FLOOR)
        rows = draw(chance, size)
        return rows, self.balanced[rows] * chance.sum() / chance[rows]

    def remember(self, rows: Tensor, losses: Tensor) -> None:
        """Note the probability that each row gave to wrong classes. An old error fades by half."""
        error = torch.maximum(self.error[rows] / 2, 1 - torch.exp(-losses))
        # A row that was drawn twice keeps its worse result, whichever is written first.
        self.error.scatter_reduce_(0, rows, error, "amax", include_self=False)


class _EarlyStopping:
    """Keeps the weights with the lowest balanced cross-entropy on some held-out rows.

    If a small class has no row among them, that loss would reward neglecting it. Then the latest
    weights are kept instead.
    """

    def __init__(self, network: nn.Module, X: Tensor, y: Tensor, n_classes: int) -> None:
        self.network = network
        self.X = X
        self.y = y
        self.weights = _balanced_weights(y, n_classes)
        self.lowest = torch.full((), torch.inf, device=y.device)
        classes = torch.arange(n_classes, device=y.device)
        self.lacks_a_class = ~(y[:, None] == classes).any(dim=0).all()
        self.best = {name: value.clone() for name, value in network.state_dict().items()}

    def inspect(self) -> None:
        """Score the present weights, and keep them if they are the best so far."""
        logits = evaluate(self.network.eval(), self.X)
        self.network.train()
        loss = cross_entropy(logits, self.y, self.weights)
        # A NaN is kept too, so that a fit that diverges is reported and not quietly cut short.
        keep = (loss <= self.lowest) | loss.isnan() | self.lacks_a_class
        for name, present in self.network.state_dict().items():
            self.best[name] = torch.where(keep, present, self.best[name])
        self.lowest = torch.fmin(loss, self.lowest)


def _take_steps(task: Task, network: nn.Module, X: Tensor, y: Tensor, steps: int) -> Iterator[int]:
    """Train by AdamW under a one-cycle schedule, and yield each step's number.

    It yields before the update, while the weights are still those that batch normalisation has
    just measured, so that the caller can score the network.
    """
    trainable = [weight for weight in network.parameters() if weight.requires_grad]
    fused = X.device.type in ("cpu", "cuda")
    optimiser = torch.optim.AdamW(trainable, weight_decay=WEIGHT_DECAY, fused=fused)
    peak = task.learning_rate or LEARNING_RATE
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, peak, steps, pct_start=WARM_UP)
    sampler = _HardRowsFirst(y, task.n_outputs)
    for layer in batch_norms(network):
        layer.momentum = min(layer.momentum or LARGEST_NORM_MOMENTUM, LARGEST_NORM_MOMENTUM)

    network.train()
    for step in range(steps):
        rows, weights = sampler.batch(task.batch_size or BATCH_SIZE)
        logits = network(task.augmented(X[rows]))
        losses = F.cross_entropy(logits, y[rows], reduction="none")
        sampler.remember(rows, losses.detach())
        optimiser.zero_grad()
        (weights * losses).mean().backward()
        yield step
        optimiser.step()
        schedule.step()
    network.eval()


def fit_balanced(
    task: Task, network: nn.Module, X: Tensor, y: Tensor, share: float = 1
) -> nn.Module:
    """Minimise Eq. 50 at equal prevalences, in place.

    Without augmentation a network would learn its rows by heart. The fit then stops early, in
    effect: it keeps the weights that did best on a held-out eighth of the rows.

    Parameters
    ----------
    task : Task
        Gives the steps, their size, the size of a batch, and the augmentation.
    network : nn.Module
        It gives ``task.n_outputs`` logits for each row.
    X, y : Tensor
        The rows ``(n, ...)``, and the index of each one's class ``(n,)``.
    share : float
        How much of the task's progress this fit is.

    Returns
    -------
    nn.Module
        The same network, in evaluation mode.
    """
    steps = _count_steps(task, len(y))
    if task.augment is not None:
        for step in _take_steps(task, network, X, y, steps):
            task.report(share * step / steps)
        return network

    seen, held = hold_out(y, HOLD_OUT_ONE_IN)
    stopping = _EarlyStopping(network, X[held], y[held], task.n_outputs)
    interval = steps // INSPECTIONS + 1
    for step in _take_steps(task, network, X[seen], y[seen], steps):
        steps_left = steps - 1 - step
        if steps_left % interval == 0:
            stopping.inspect()
        task.report(share * step / steps)
    network.load_state_dict(stopping.best)
    return network


def joint(task: Task, X: Tensor, y: Tensor) -> Iterator[Snapshot]:
    """One network whose logits serve as log densities: consistent, whatever it has learnt."""

    def fit() -> Snapshot:
        network = fit_balanced(task, task.network(X), X, y)
        logits_unchanged = np.eye(task.n_outputs, task.n_outputs + 1)
        return Snapshot.of(network, logits_unchanged)

    yield task.once("", fit)
