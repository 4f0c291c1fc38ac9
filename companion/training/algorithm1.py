"""The paper's Algorithm 1 for one pair of classes, as printed and repaired."""

import copy
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from companion.training.fitting import distort, fit_balanced
from companion.training.losses import class_weights, cross_entropy, homotopy_loss
from companion.training.networks import as_input, chunk_size, evaluate, paper_network
from companion.training.schedule import Stage, descend, printed_schedule
from companion.training.task import Task, seeded, sweep

#: The repaired method: its falling sigmas, the steps at each, their size, and the images in each.
SIGMAS, STEPS, RATE, NEAREST = (1.0, 0.5, 0.25), 4, 1e-4, 128


def _weights(y: Tensor, q: float) -> Tensor:
    return class_weights(
        y, torch.stack([y.new_full((), p, dtype=torch.float32) for p in (q, 1 - q)])
    )


def stage_losses(network: nn.Module, pixels: Tensor, y: Tensor, stage: Stage) -> Iterator[Tensor]:
    """One stage's full-batch loss, as a term for each chunk of the images."""
    size = chunk_size(y.device)
    chunks = zip(pixels.split(size), y.split(size), _weights(y, stage.q).split(size), strict=True)
    for images, classes, weights in chunks:
        logits = network(as_input(images))
        loss = homotopy_loss(logits, classes, weights, stage.sigma, printed=True)
        if stage.with_cross_entropy:
            loss = loss + cross_entropy(logits, classes, torch.full_like(weights, 1 / len(y)))
        yield loss


def printed(task: Task) -> NDArray[np.bool_]:
    """Algorithm 1 as printed: one chain of full-batch descents on Eq. 45e, without momentum."""
    network, stages = paper_network(task.device), list(printed_schedule(task.grid))

    def fit(position: int) -> nn.Module:
        for stage in stages:
            if stage.position == position:
                losses = partial(stage_losses, network, task.pixels, task.y, stage)
                descend(network.parameters(), losses)
        return network

    return sweep(task, network, lambda: None, fit)


def repaired(task: Task) -> NDArray[np.bool_]:
    """The same network, with all its weights trained on the corrected loss as sigma falls.

    The homotopy loss has no slope far from the boundary, so it can refine a boundary but not find
    one. Each prevalence therefore restarts from a balanced cross-entropy fit whose bias is moved by
    the log odds, and its steps use only the images nearest to that boundary. They are distorted
    copies, since the fit separates the originals.
    """
    balanced = paper_network(task.device)
    with seeded(task):
        images = evaluate(distort, task.pixels)

    @cache
    @torch.no_grad()
    def log_ratio() -> Tensor:
        logits = torch.cat([balanced(part) for part in images.split(chunk_size(task.device))])
        return logits[:, 1] - logits[:, 0]

    def fit(position: int) -> nn.Module:
        q = float(task.grid[position])
        log_odds, network = float(np.log(q / (1 - q))), copy.deepcopy(balanced)
        network.get_parameter("10.bias").data[0] += log_odds
        distance = (log_ratio() - log_odds).abs()
        rows = distance.topk(min(NEAREST, len(images)), largest=False).indices
        near, y, weights = images[rows], task.y[rows], _weights(task.y, q)[rows]
        for sigma in SIGMAS:
            # The slope grows as sigma falls. A fresh Adam keeps the steps the same size.
            optimiser = torch.optim.Adam(network.parameters(), RATE, eps=1e-12)
            for _ in range(STEPS):
                optimiser.zero_grad()
                homotopy_loss(network(near), y, weights, sigma).backward()
                optimiser.step()
        return network

    return sweep(task, balanced, lambda: fit_balanced(balanced, task.pixels, task.y, 2), fit)
