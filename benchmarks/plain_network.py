"""Remake the plain network that the methods chapter sets beside the families.

    python benchmarks/plain_network.py

It is the default trunk with three outputs, fitted once at equal prevalences. Its logits are stored.
"""

import json

import numpy as np
import torch
from numpy.typing import NDArray

from companion._shared import environment
from companion._shared.files import write_arrays
from companion.mnist.comparison import PLAIN
from companion.mnist.data import Digits
from companion.mnist.experiment import as_input, load_images, network_maker
from companion.mnist.runs import Settings
from companion.training.fitting import distort, fit_balanced
from companion.training.networks import evaluate
from companion.training.task import Task

SEEDS = range(3)
SCORED = ("test", "unseen")


def fitted_logits(data: Digits, seed: int) -> dict[str, NDArray[np.float32]]:
    """Fit one network, and return its logits ``(n, 3)`` for each split in `SCORED`."""
    X = {split: torch.from_numpy(as_input(images)) for split, images in data.splits().items()}
    y = torch.from_numpy(data.train.classes)
    task = Task(network_maker(Settings()), n_outputs=len(data.digits), seed=seed, augment=distort)
    with task.running():
        network = task.network(X["train"])
        fit_balanced(task, network, X["train"], y)
        return {split: evaluate(network, X[split]).numpy() for split in SCORED}


def main() -> None:
    data = load_images(Settings())
    by_seed = [fitted_logits(data, seed) for seed in SEEDS]
    arrays = {split: np.array([logits[split] for logits in by_seed]) for split in SCORED}
    write_arrays(PLAIN, format_version=1, record=json.dumps(environment.describe()), **arrays)


if __name__ == "__main__":
    main()
