"""The paper's Algorithm 1 for one pair of classes, as printed and repaired."""

import math
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor, nn

from companion.training.checkpoints import Arrays
from companion.training.fitting import fit_balanced
from companion.training.losses import class_weights, cross_entropy, homotopy_loss
from companion.training.networks import batch_norms, chunk_size, evaluate, restore, snapshot, steady
from companion.training.schedule import Stage, descend, printed_schedule
from companion.training.task import Task

#: The repaired method: its falling sigmas, the steps at each, their size, and the rows in each.
SIGMAS, STEPS, RATE, NEAREST = (1.0, 0.5, 0.25), 4, 1e-4, 128


def _weights(y: Tensor, q: float) -> Tensor:
    return class_weights(y, torch.where(torch.arange(2, device=y.device) == 0, q, 1 - q))


def stage_losses(network: nn.Module, X: Tensor, y: Tensor, stage: Stage) -> Iterator[Tensor]:
    """One stage's full-batch loss, in chunks of rows unless batch normalisation ties them."""
    size = len(y) if batch_norms(network) else chunk_size(X)
    chunks = zip(X.split(size), y.split(size), _weights(y, stage.q).split(size), strict=True)
    for rows, classes, weights in chunks:
        logits = network(rows.clone())
        loss = homotopy_loss(logits, classes, weights, stage.sigma, printed=True)
        if stage.with_cross_entropy:
            loss = loss + cross_entropy(logits, classes, torch.full_like(weights, 1 / len(y)))
        yield loss


def printed(task: Task, X: Tensor, y: Tensor) -> Iterator[Arrays]:
    """Algorithm 1 as printed: one chain of full-batch descents on Eq. 45e."""
    network, stages = task.network(X), list(printed_schedule(task.grid, task.sigmas))
    for layer in batch_norms(network):
        layer.momentum = 1.0  # remember only the last batch

    def fit(position: int) -> Arrays:
        for index, stage in enumerate(stages):
            if stage.position == position:
                losses = partial(stage_losses, network.train(), X, y, stage)
                descend(network.parameters(), losses, momentum=task.momentum)
                task.report((index + 1) / len(stages))
        if batch_norms(network):  # which must describe the training set at the final weights
            with torch.no_grad():
                steady(network, batch_statistics=True)(X.clone())
        return snapshot(network)

    for position in range(len(task.grid)):
        yield (member := task.once(f"-{position}", partial(fit, position)))
        restore(network, member)


def repaired(task: Task, X: Tensor, y: Tensor) -> Iterator[Arrays]:
    """All the network's weights, trained at each prevalence on the corrected loss as sigma falls.

    The homotopy loss has no slope far from the boundary, so it can refine a boundary but not find
    one. Each prevalence therefore restarts from a balanced cross-entropy fit whose first logit is
    raised by the log odds, and its steps use only the rows nearest to that boundary. They are
    augmented copies where that is possible, since the fit may separate the originals.
    """
    network = task.network(X)
    balanced = task.once("-start", lambda: snapshot(fit_balanced(task, network, X, y, share=0.5)))
    with task.running("-copies"):
        copies = evaluate(task.augmented, X)
    log_ratio = evaluate(restore(network, balanced), copies).diff()[:, 0]
    first = torch.arange(2, device=task.device) == 0

    def fit(q: float) -> Arrays:
        steady(restore(network, balanced))
        shift = math.log(q / (1 - q))
        rows = (log_ratio - shift).abs().topk(min(NEAREST, len(y)), largest=False).indices
        weights = _weights(y, q)[rows]
        for sigma in SIGMAS:
            # The slope grows as sigma falls. A fresh Adam keeps the steps the same size.
            optimiser = torch.optim.Adam(network.parameters(), RATE, eps=1e-12)
            for _ in range(STEPS):
                optimiser.zero_grad()
                logits = network(copies[rows]) + shift * first
                homotopy_loss(logits, y[rows], weights, sigma).backward()
                optimiser.step()
        return snapshot(network, [[-1, 1, -shift]])

    yield balanced | {"readout": balanced["readout"][:0]}  # counted in the time; labels nothing
    for position, q in enumerate(task.grid):
        yield task.once(f"-{position}", partial(fit, float(q)))
        task.report(0.5 + 0.5 * position / len(task.grid))
