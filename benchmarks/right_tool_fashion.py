"""Remake the runs on Fashion-MNIST that the chapter "When is this the right tool?" analyses.

    python benchmarks/right_tool_fashion.py FOLDER

FOLDER holds the four IDX files. Debian's package dataset-fashion-mnist puts them in
/usr/share/datasets/fashion-mnist. The run takes about six CPU minutes.

For each seed, a family and one plain network learn the pullovers, coats and shirts. Every network
has the same layers and takes the same steps. Only their answers are stored, with a few images.
"""

import argparse
import json
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

import companion
from companion._shared import environment
from companion._shared.arrays import Floats
from companion._shared.files import write_arrays
from companion.grid import log_odds_grid, uniform_grid
from companion.metrics import scorecard
from companion.mnist.data import Images, load_digits
from companion.training import Family, fit_family
from companion.training.networks import trunk_network

STORED = Path(companion.__file__).parent / "stored" / "right_tool" / "fashion.npz"
FORMAT_VERSION = 1

GARMENTS = (2, 4, 6)  # Fashion-MNIST's codes for pullover, coat and shirt
EVEN = np.full(3, 1 / 3)
SEEDS = 5
NOISY_SEEDS = 3
STEPS = 500  # for every network, so that a family costs as much as an ensemble of three
VALIDATION_IMAGES = 1500
UNSEEN_IMAGES = 700
INSPECTED_IMAGES = 1500  # training images among which the wrong labels are sought
WRONG_LABEL_SHARE = 0.1
SHOWN_IMAGES = 20  # the first test images, from which the chapter draws its gallery
#: The methods between which the validation images choose.
CANDIDATES = ("heads", "held-out")

#: The paper's grid, with tails out to log odds of 12, so that sure images switch too.
_TAIL = np.arange(5, 12.5, 0.5)
FAMILY_GRID = np.concatenate([expit(-_TAIL[::-1]), uniform_grid(), expit(_TAIL)])
#: So fine that the labels of the plain network give its logits to within 0.02.
PLAIN_GRID = log_odds_grid(801, 16)


@dataclass(frozen=True)
class Trained:
    """A family, and the CPU seconds that its training took."""

    family: Family
    seconds: float


def rows(images: Images) -> NDArray[np.float32]:
    """The images as a network reads them: one channel, from 0 to 1."""
    return (images.pixels[:, None] / 255).astype(np.float32)


def train(images: Images, method: str, seed: int) -> Trained:
    """Train a family, or with the method ``"joint"`` one plain network."""
    started = time.process_time()
    family = fit_family(
        partial(trunk_network, device=torch.device("cpu")),
        rows(images),
        images.classes,
        method=method,
        grid=PLAIN_GRID if method == "joint" else FAMILY_GRID,
        device="cpu",
        seed=seed,
        steps=STEPS,
        n_jobs=1,
        progress=False,
    )
    seconds = time.process_time() - started
    print(f"{method}, seed {seed}: {seconds:.0f} CPU seconds", flush=True)
    return Trained(family, seconds)


def log_loss(trained: Trained, images: Images) -> float:
    """The family's log loss on labelled images."""
    bounds = trained.family.ratio_bounds(rows(images))
    return scorecard(bounds, images.classes, EVEN)["log loss"]


def labels(runs: list[Trained], images: Images) -> NDArray[np.uint8]:
    """The families' labels, ``(seeds, pairs, images, grid)``."""
    return np.array([run.family.labels(rows(images)) for run in runs], dtype=np.uint8)


def logits(runs: list[Trained], images: Images) -> NDArray[np.float16]:
    """The plain networks' logits, ``(seeds, images, classes)``."""
    posteriors: list[Floats] = [
        run.family.ratio_bounds(rows(images)).posterior(EVEN) for run in runs
    ]
    return np.log(posteriors).round(2).astype(np.float16)


def with_wrong_labels(images: Images) -> Images:
    """The same images, of which a random few are given one of the other two classes."""
    rng = np.random.default_rng(0)
    wrong = rng.random(len(images)) < WRONG_LABEL_SHARE
    shift = rng.integers(1, 3, size=len(images))
    return Images(images.pixels, (images.classes + wrong * shift) % 3)


def main(folder: Path) -> None:
    """Train everything, and store what it answers."""
    data = load_digits(GARMENTS, folder)
    training = data.train[:-VALIDATION_IMAGES]
    validation = data.train[-VALIDATION_IMAGES:]
    unseen = data.unseen[:UNSEEN_IMAGES]

    trials = {method: train(training, method, seed=0) for method in CANDIDATES}
    losses = {method: log_loss(trial, validation) for method, trial in trials.items()}
    method = min(losses, key=losses.__getitem__)
    print(f"Validation log loss: {losses}", flush=True)

    families = [trials[method]] + [train(training, method, seed) for seed in range(1, SEEDS)]
    plain = [train(training, "joint", seed) for seed in range(SEEDS)]

    noisy = with_wrong_labels(training)
    inspected = noisy[:INSPECTED_IMAGES]
    noisy_families = [train(noisy, method, seed) for seed in range(NOISY_SEEDS)]
    noisy_plain = [train(noisy, "joint", seed) for seed in range(NOISY_SEEDS)]

    record = {
        "command": environment.shell_command(
            ["python", "benchmarks/right_tool_fashion.py", str(folder)]
        ),
        "cpu_seconds": round(time.process_time()),
        **environment.describe(),
        "method": method,
        "validation log loss": losses,
        "training images": len(training),
        "steps": STEPS,
    }
    write_arrays(
        STORED,
        format_version=FORMAT_VERSION,
        record=json.dumps(record),
        grid=FAMILY_GRID,
        family_seconds=[run.seconds for run in families],
        plain_seconds=[run.seconds for run in plain],
        validation_classes=validation.classes.astype(np.uint8),
        validation_labels=labels(families, validation),
        validation_logits=logits(plain, validation),
        test_classes=data.test.classes.astype(np.uint8),
        test_labels=labels(families, data.test),
        test_logits=logits(plain, data.test),
        test_pixels=data.test.pixels[:SHOWN_IMAGES],
        unseen_labels=labels(families, unseen),
        unseen_logits=logits(plain, unseen),
        noisy_classes=training.classes[:INSPECTED_IMAGES].astype(np.uint8),
        noisy_given=inspected.classes.astype(np.uint8),
        noisy_labels=labels(noisy_families, inspected),
        noisy_logits=logits(noisy_plain, inspected),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Remake the stored runs on Fashion-MNIST.")
    parser.add_argument("folder", type=Path, help="the folder of the four IDX files")
    main(parser.parse_args().folder)
