"""Train a family of classifiers on digits, and label every image with it."""

import itertools
import math
import os
import shutil
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import nn

from companion._shared import environment
from companion._shared.files import cache_dir, make_folder
from companion.mnist.data import Digits, Images, load_digits
from companion.mnist.runs import Record, Run
from companion.mnist.settings import GRIDS, Settings
from companion.training import Family, compiled, fit_family
from companion.training.checkpoints import fingerprint
from companion.training.devices import CPU
from companion.training.devices import pick_device as pick_device
from companion.training.fitting import distort
from companion.training.methods import METHODS
from companion.training.networks import paper_network, trunk_network


def load_images(settings: Settings, mnist_dir: str | os.PathLike[str] | None = None) -> Digits:
    """The images that a run trains on and labels.

    Parameters
    ----------
    settings : Settings
        Its `digits`, `subsample` and `unseen` choose the images.
    mnist_dir : path, optional
        See `companion.mnist.data.load_digits`.

    Examples
    --------
    >>> from companion.mnist.experiment import load_images
    >>> from companion.mnist.runs import Settings
    >>> load_images(Settings(subsample=20)).train.pixels.shape
    (60, 28, 28)
    """
    data = load_digits(settings.digits, mnist_dir)
    training = data.train.of_each_class(slice(settings.subsample))
    return Digits(data.digits, training, data.test, data.unseen[: settings.unseen])


def train(
    settings: Settings,
    device: str = "auto",
    mnist_dir: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    time_limit: float = math.inf,
    n_jobs: int | None = None,
) -> Run:
    """Train a family for each pair of digits, showing its progress, and label all the images.

    Parameters
    ----------
    settings : Settings
        What to train.
    device : {"auto", "cpu", "cuda", "mps"}
        Where to train; see `companion.training.fit_family`.
    mnist_dir : path, optional
        See `companion.mnist.data.load_digits`.
    out : path, optional
        A folder for checkpoints and then for ``labels.npz``; without it checkpoints go to the
        cache. An interrupted run resumes if its settings, images, kind of device and code are the
        same. If the folder already holds this very run, that is returned. Another run's
        ``labels.npz`` is kept, as ``labels-earlier-1.npz`` and so on.
    time_limit : float
        The first checkpoint after so many seconds raises `companion.training.Paused`.
    n_jobs : int, optional
        How many pairs to train at once. By default they fill a CPU's cores, or take turns on a GPU.

    Returns
    -------
    Run
        The labels of the training, test and unseen images.

    Examples
    --------
    >>> from companion.mnist.experiment import train
    >>> from companion.mnist.runs import Settings
    >>> run = train(Settings(digits=(1, 7), subsample=12, unseen=0), device="cpu")
    >>> run.labels["train"].shape
    (1, 24, 99)
    """
    data = load_images(settings, mnist_dir)
    return train_on(data, settings, device, out, time_limit, n_jobs, settings.command(mnist_dir))


def train_on(
    data: Digits,
    settings: Settings,
    device: str = "auto",
    out: str | os.PathLike[str] | None = None,
    time_limit: float = math.inf,
    n_jobs: int | None = None,
    command: str = "",
) -> Run:
    """`train` on images that you chose, such as validation images in place of the test images.

    Parameters
    ----------
    data : Digits
        The images to train on and to label. Those that `settings` would choose are not used.
    settings, device, out, time_limit, n_jobs
        As for `train`.
    command : str
        What to record as the way to make the run again.

    Returns
    -------
    Run
    """
    folder = make_folder(out or cache_dir(), "out")
    digest = _digest(data, settings)
    finished = _finished_run(folder, digest, device) if out else None
    if finished is not None:
        return finished

    checkpoints = folder / f"unfinished-{digest}"
    family = fit(data.train, settings, device, checkpoints, time_limit, n_jobs)
    labels = _label(family, data.splits())
    classes = {split: images.classes for split, images in data.splits().items()}
    record = _record(family, command, digest, _can_compile(settings))
    run = Run(settings, family.grid, labels, classes, record)

    if out:
        _move_aside(folder / "labels.npz")
        run.save(folder / "labels.npz")
    shutil.rmtree(checkpoints, ignore_errors=True)
    return run


def fit(
    images: Images,
    settings: Settings,
    device: str = "auto",
    checkpoints: Path | None = None,
    time_limit: float = math.inf,
    n_jobs: int | None = None,
) -> Family:
    """The family that `settings` describe, trained on `images`. The rest is as for `train`."""
    options = METHODS[settings.method].options
    return fit_family(
        network_maker(settings),
        as_input(images),
        images.classes,
        method=settings.method,
        grid=GRIDS[settings.grid],
        device=device,
        seed=settings.seed,
        augment=distort if "augment" in options else None,
        momentum=settings.momentum,
        sigmas=settings.sigmas if "sigmas" in options else None,
        initial_steps=settings.initial_steps if "initial_steps" in options else None,
        learning_rate=settings.learning_rate,
        batch_size=settings.batch_size,
        n_jobs=n_jobs or -1,
        checkpoints=checkpoints,
        time_limit=time_limit,
    )


def _move_aside(path: Path) -> None:
    """Give a file that is in the way a name that nothing else has."""
    if path.exists():
        names = (path.with_stem(f"{path.stem}-earlier-{number}") for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))


def as_input(images: Images) -> NDArray[np.float32]:
    """What a network is given: shape ``(n, 1, 28, 28)``, from 0 for paper to 1 for ink."""
    return np.divide(images.pixels[:, None], 255, dtype=np.float32)


def network_maker(settings: Settings) -> Callable[[int], nn.Module]:
    """What makes this run's networks: the paper's for Algorithm 1, and otherwise a small trunk."""
    if not METHODS[settings.method].follows_algorithm_1:
        return partial(trunk_network, device=CPU)
    return _PaperMaker(settings, _can_compile(settings))


@dataclass(frozen=True)
class _PaperMaker:
    """Makes the paper's network, which has two outputs whatever it is asked for."""

    settings: Settings
    is_compiled: bool

    def __call__(self, n_outputs: int) -> nn.Module:
        settings = self.settings
        network = paper_network(CPU, settings.channels, settings.normalisation, settings.weights)
        return compiled.CompiledNetwork(*network) if self.is_compiled else network


def _can_compile(settings: Settings) -> bool:
    """Whether the compiled step covers this run and can be built. Warns if it only covers it."""
    is_printed = "initial_steps" in METHODS[settings.method].options
    same_layers = settings.normalisation == "batch" and settings.channels == compiled.CHANNELS
    if not (is_printed and same_layers):
        return False
    try:
        compiled.library()
    except compiled.NoCompiler as error:
        warnings.warn(
            f"Training with torch, which on a CPU is about ten times slower than the compiled "
            f"step, because {error}. Install GCC or Clang, or name one in the variable CC.",
            stacklevel=2,
        )
        return False
    return True


def _digest(data: Digits, settings: Settings) -> str:
    """A name for this very run: its settings, images and training code."""
    arrays = [x for images in data.splits().values() for x in (images.pixels, images.classes)]
    return fingerprint(str(settings), *arrays)


def _finished_run(folder: Path, digest: str, device: str) -> Run | None:
    """The run in `folder`, if it is whole, has this `digest`, and was made on such a `device`."""
    try:
        run = Run.load(folder / "labels.npz")
    except (OSError, ValueError):
        return None
    if run.record.get("fingerprint") != digest:
        return None
    made_on = run.record["device"]
    kind = made_on if made_on in ("cpu", "mps") else "cuda"  # which is recorded by the card's name
    return run if device == "auto" or str(device).startswith(kind) else None


def _label(family: Family, splits: dict[str, Images]) -> dict[str, NDArray[np.uint8]]:
    """The labels of each split. All go through in one call, so that each network is loaded once."""
    X = np.concatenate([as_input(images) for images in splits.values()])
    labels = family.labels(X).astype(np.uint8)
    ends = np.cumsum([len(images) for images in splits.values()])
    return dict(zip(splits, np.split(labels, ends[:-1], axis=1), strict=True))


def _record(family: Family, command: str, digest: str, is_compiled: bool) -> Record:
    machine = environment.describe()
    return Record(
        command=command,
        device=family.record["device"],
        hardware=machine["hardware"],
        versions=machine["versions"],
        seconds=family.record["seconds"],
        cpu_seconds=family.record["cpu_seconds"],
        threads=1,
        resumed=family.record["resumed"],
        compiled=is_compiled and family.record["device"] == "cpu",
        fingerprint=digest,
    )
