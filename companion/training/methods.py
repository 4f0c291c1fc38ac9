"""The training methods by name. Each takes a `Task` and returns labels on its grid."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from companion.grid import bayes_labels
from companion.training import algorithm1
from companion.training.fitting import distort, fit_balanced
from companion.training.heads import fit_heads, with_bias
from companion.training.networks import evaluate, trunk_network
from companion.training.task import Method, Task, pair_by_pair, seeded, to_host


def _fitted(pixels: Tensor, y: Tensor, n_classes: int) -> nn.Sequential:
    network = trunk_network(n_classes, pixels.device)
    fit_balanced(network, pixels, y, n_classes)
    return network


def _label_by_heads(
    task: Task, trunk: nn.Module, features: Tensor, y: Tensor, ridge: float
) -> NDArray[np.bool_]:
    weights = fit_heads(features, y, task.prevalences(), ridge)
    labels = to_host(with_bias(evaluate(trunk, task.queries)) @ weights.T > 0)
    task.progress(len(task.grid))
    return labels


def heads(task: Task) -> NDArray[np.bool_]:
    """One trunk for the pair, and a head on its features for each prevalence.

    The heads see freshly distorted images, since the trunk all but separates the originals.
    """
    trunk = _fitted(task.pixels, task.y, 2)[:-1]
    features = evaluate(lambda images: trunk(distort(images)), task.pixels)
    return _label_by_heads(task, trunk, features, task.y, ridge=1)


def held_out(task: Task) -> NDArray[np.bool_]:
    """Like `heads`, but the heads learn from a sixth of the images, which the trunk never saw."""
    # Shuffled within each class, so that every sixth image gives a stratified sample.
    order = (task.y + torch.rand(len(task.y), device=task.device) / 2).argsort()
    kept, seen = order[::6], torch.cat([order[start::6] for start in range(1, 6)])
    trunk = _fitted(task.pixels[seen], task.y[seen], 2)[:-1]
    return _label_by_heads(task, trunk, evaluate(trunk, task.pixels[kept]), task.y[kept], ridge=10)


def joint(task: Task) -> NDArray[np.uint8]:
    """One network for all classes, whose logits serve as log densities.

    Every classifier is a threshold on the same logits, so the family is monotone and consistent by
    construction, whatever the network has learnt.
    """
    saved = task.checkpoints.load(task.name)
    if not saved:
        with seeded(task):
            network = _fitted(task.pixels, task.y, task.n_classes)
        saved = {"logits": to_host(evaluate(network, task.queries))}
        task.checkpoints.save(task.name, saved)
    labels = bayes_labels(saved["logits"], task.grid).astype(np.uint8)
    task.progress(len(labels) * len(task.grid))
    return labels


METHODS: dict[str, Method] = {
    "heads": pair_by_pair(heads),
    "held-out": pair_by_pair(held_out),
    "printed": pair_by_pair(algorithm1.printed),
    "repaired": pair_by_pair(algorithm1.repaired),
    "joint": joint,
}
