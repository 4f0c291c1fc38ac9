"""The paper's Algorithm 1 for one pair of classes, as printed and repaired."""

import copy
import math
from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor, nn

from companion.training import fitting
from companion.training.losses import class_weights, cross_entropy, homotopy_loss
from companion.training.networks import (
    batch_norms,
    chunk_lengths,
    chunk_size,
    evaluate,
    fitting_in_memory,
    steady,
)
from companion.training.schedule import LEARNING_RATE, Stage, descend, printed_schedule
from companion.training.snapshots import Snapshot
from companion.training.task import Task

#: The first minimisation decides which rows the whole family gets wrong, so where steps use a
#: sample, its samples are this many times as large.
INITIAL_BATCH_FACTOR = 4

#: The repaired method's sigmas, which fall so that the loss sharpens, and the steps at each.
SIGMAS = (1.0, 0.5, 0.25)
STEPS = 4
#: Those steps only refine the balanced fit, so their size is this share of its learning rate.
REFINING_SHARE = 0.01
#: They use so many rows nearest the boundary, where the loss has a slope.
NEAREST = 128
#: That slope can be tiny, and Adam's usual epsilon would then shorten the steps.
_ADAM_EPSILON = 1e-12
#: The share of the time that goes to the balanced fit, for the progress bar.
_BALANCED_SHARE = 0.5


def _weights(y: Tensor, q: float) -> Tensor:
    """Each row's weight when the first class has the prevalence `q`."""
    is_first = torch.arange(2, device=y.device) == 0
    return class_weights(y, torch.where(is_first, q, 1 - q))


def printed(task: Task, X: Tensor, y: Tensor) -> Iterator[Snapshot]:
    """Algorithm 1 as printed: one chain of descents on Eq. 45e.

    Yields the classifier for each prevalence of the task's grid, in turn.
    """
    network = task.network(X)
    first_network(task, network, X, y).restore(network)
    _, *later = printed_schedule(task.grid, task.sigmas)

    for position in range(len(task.grid)):
        stages = [stage for stage in later if stage.position == position]
        classifier = task.once(f"-{position}", partial(_minimise, task, network, X, y, stages))
        classifier.restore(network)  # in case it came from a checkpoint
        task.report((position + 1) / len(task.grid))
        yield classifier


def first_network(task: Task, network: nn.Module, X: Tensor, y: Tensor) -> Snapshot:
    """What Algorithm 1's first minimisation, the one with the cross-entropy, makes of `network`."""
    initial = next(printed_schedule(task.grid, task.sigmas, task.initial_steps))
    return task.once("-start", partial(_minimise, task, network, X, y, [initial]))


def _minimise(
    task: Task, network: nn.Module, X: Tensor, y: Tensor, stages: list[Stage]
) -> Snapshot:
    """Take `network` through some stages, and return the weights that they leave."""
    rate = task.learning_rate or LEARNING_RATE
    start = copy.deepcopy(network.state_dict())
    for layer in batch_norms(network):
        layer.momentum = 1.0  # remember only the last batch

    def descend_in_chunks(size: int) -> None:
        network.load_state_dict(start)  # in case a larger size failed on the way
        network.train()
        for stage in stages:
            losses = partial(stage_losses, network, X, y, stage, task.batch_size, size)
            descend(network.parameters(), losses, stage.steps, rate, task.momentum)

    fitting_in_memory(descend_in_chunks, chunk_size(X))
    _update_batch_statistics(network, X)
    return Snapshot.of(network)


def stage_losses(
    network: nn.Module,
    X: Tensor,
    y: Tensor,
    stage: Stage,
    batch_size: int | None = None,
    chunk: int | None = None,
) -> Iterator[Tensor]:
    """The loss of one step, `chunk` rows at a time unless batch normalisation ties them.

    With a `batch_size` it is the loss of a random sample, weighted to stand for all the rows.
    """
    weights = _weights(y, stage.q)
    if batch_size is not None:
        count = INITIAL_BATCH_FACTOR * batch_size if stage.with_cross_entropy else batch_size
        drawn = torch.randperm(len(y), device=y.device)[:count]
        weights = weights[drawn] * (len(y) / len(drawn))
        X = X[drawn]
        y = y[drawn]

    if chunk is None or batch_norms(network):
        chunk = len(y)
    lengths = chunk_lengths(len(y), chunk)
    parts = zip(X.split(lengths), y.split(lengths), weights.split(lengths), strict=True)
    for rows, classes, their_weights in parts:
        logits = network(rows.clone())
        loss = homotopy_loss(logits, classes, their_weights, stage.sigma, printed=True)
        if stage.with_cross_entropy:
            unweighted = torch.full_like(their_weights, 1 / len(y))
            loss = loss + cross_entropy(logits, classes, unweighted)
        yield loss


@torch.no_grad()
def _update_batch_statistics(network: nn.Module, X: Tensor) -> None:
    """Make batch normalisation describe the training set at the weights after the last step."""
    if batch_norms(network):
        with steady(network, batch_statistics=True):
            network(X.clone())


def repaired(task: Task, X: Tensor, y: Tensor) -> Iterator[Snapshot]:
    """All the network's weights, trained at each prevalence on the corrected loss as sigma falls.

    The homotopy loss has no slope far from the boundary, so it can refine a boundary but not find
    one. Each prevalence therefore restarts from a balanced cross-entropy fit whose first logit is
    raised by the log odds, and its steps use only the rows nearest to that boundary. They are
    augmented copies where that is possible, since the fit may separate the originals.

    Yields the classifier for each prevalence of the task's grid, in turn.
    """
    network = task.network(X)
    rate = REFINING_SHARE * (task.learning_rate or fitting.LEARNING_RATE)

    def fit_start() -> Snapshot:
        return Snapshot.of(fitting.fit_balanced(task, network, X, y, _BALANCED_SHARE))

    balanced = task.once("-start", fit_start)
    balanced.restore(network)
    with task.running("-copies"):
        copies = evaluate(task.augmented, X)
    logits = evaluate(network, copies)
    log_ratio = logits[:, 1] - logits[:, 0]

    def fit(q: float) -> Snapshot:
        log_odds = math.log(q / (1 - q))
        distance = (log_ratio - log_odds).abs()
        nearest = distance.topk(min(NEAREST, len(y)), largest=False).indices
        balanced.restore(network)
        with steady(network):
            _refine(network, copies[nearest], y[nearest], _weights(y, q)[nearest], log_odds, rate)
        # The margin is the second logit less the first, which was raised by the log odds.
        return Snapshot.of(network, readout=[[-1, 1, -log_odds]])

    for position, q in enumerate(task.grid):
        yield task.once(f"-{position}", partial(fit, float(q)))
        task.report(_BALANCED_SHARE + (1 - _BALANCED_SHARE) * position / len(task.grid))


def _refine(
    network: nn.Module, X: Tensor, y: Tensor, weights: Tensor, log_odds: float, rate: float
) -> None:
    """Step on the corrected homotopy loss as sigma falls, with the first logit raised."""
    is_first = torch.arange(2, device=y.device) == 0
    for sigma in SIGMAS:
        # The slope grows as sigma falls. A fresh Adam keeps the steps the same size.
        optimiser = torch.optim.Adam(network.parameters(), rate, eps=_ADAM_EPSILON)
        for _ in range(STEPS):
            logits = network(X.clone()) + log_odds * is_first
            optimiser.zero_grad()
            homotopy_loss(logits, y, weights, sigma).backward()
            optimiser.step()
