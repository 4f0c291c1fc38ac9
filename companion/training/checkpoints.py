"""Save unfinished work, so that an interrupted run resumes, and no other run does."""

import hashlib
import itertools
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from companion._shared.arrays import Floats
from companion._shared.files import read_arrays, write_arrays

#: The contents of an ``.npz`` file.
Arrays = dict[str, NDArray[Any]]

#: Two trials are the same if they differ by less than this share of each tensor's norm. Rounding
#: on another processor moves them by about a hundredth of that.
_SAME_TRIAL = 1e-4


class Paused(Exception):
    """The time allowed has passed. The work is saved, and the same call continues it."""


def fingerprint(description: str, *arrays: NDArray[Any]) -> str:
    """A digest of a run's settings and data, of torch's version and of the training code."""
    digest = hashlib.sha256(f"{description} {torch.__version__}".encode())
    for path in sorted(Path(__file__).parent.iterdir()):
        if path.suffix in (".py", ".c") and not path.name.startswith("toy"):
            digest.update(path.read_bytes())
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:20]


def folder_for(parent: Path, digest: str, trial: Floats) -> Path:
    """The folder within `parent` in which this very run was begun, or else a new one.

    The `digest` covers all that can be compared exactly. The network and the augmentation are
    functions, so they are known by what they did in a `trial` (see `checks.try_out`). That depends
    on rounding, so it is stored in the folder and compared with a tolerance.
    """
    numbers = itertools.count()
    while True:
        folder = parent / f"family-{digest}-{next(numbers)}"
        if not folder.exists():
            write_arrays(folder / "trial.npz", trial=trial)
            return folder
        if _same_trial(folder / "trial.npz", trial):
            return folder


def _same_trial(path: Path, trial: Floats) -> bool:
    try:
        earlier = read_arrays(path)["trial"]
    except (OSError, ValueError, KeyError):
        return False
    if earlier.shape != trial.shape:
        return False
    norms = trial[:, :1]
    return bool((np.abs(earlier - trial) <= _SAME_TRIAL * norms).all())


class Checkpoints:
    """The finished pieces of one run, each a file of named arrays.

    Parameters
    ----------
    folder : Path, optional
        Where they are kept. Without one, nothing is saved.
    time_limit : float
        The first save after so many seconds raises `Paused`.

    Attributes
    ----------
    resumed : bool
        Whether the folder held pieces from an earlier attempt.
    """

    def __init__(self, folder: Path | None = None, time_limit: float = math.inf) -> None:
        self.folder = folder
        self.time_limit = time_limit
        self._started = time.time()
        times = self._times_of_saves()
        self.resumed = bool(times)
        self._earlier_seconds = max(times, default=0.0)

    def _times_of_saves(self) -> list[float]:
        if self.folder is None:
            return []
        pieces = (self.load(path.stem) for path in self.folder.glob("*.npz"))
        return [float(piece["seconds"]) for piece in pieces if piece is not None]

    def seconds(self) -> float:
        """The wall time so far, with that of earlier attempts up to their last save."""
        return self._earlier_seconds + time.time() - self._started

    def load(self, name: str) -> Arrays | None:
        """The arrays saved under `name`; None if there are none, or if the file is damaged."""
        if self.folder is None:
            return None
        try:
            arrays = read_arrays(self.folder / f"{name}.npz")
        except (OSError, ValueError):
            return None
        # A damaged index can hide the last arrays of a file, and the time is written last.
        return arrays if "seconds" in arrays else None

    def save(self, name: str, arrays: Arrays) -> None:
        """Save `arrays` atomically, and then pause if the time is up."""
        if self.folder is not None:
            write_arrays(self.folder / f"{name}.npz", **arrays, seconds=self.seconds())
        if time.time() - self._started >= self.time_limit:
            raise Paused(f"paused after {self.time_limit:g} seconds; run it again to continue")
