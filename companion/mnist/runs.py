"""A finished run: its labels, how it was made, and its file format."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from companion._shared.arrays import Floats
from companion._shared.files import read_versioned, write_arrays
from companion.bounds import RatioBounds
from companion.mnist import settings as _settings
from companion.mnist.settings import Settings as Settings
from companion.parameters import Rule

#: The ``mnist`` notebook that readers downloaded with version 0.3.0 checks its parameters by these
#: three names, and has the settings up to ``sigmas``.
RULES = dict(list(_settings.RULES.items())[:11])
DETAILS = SCHEDULE = dict[str, Rule]()

#: Each version added settings: 2 the paper's open details, 3 the schedule of sigma, and 4 the
#: initial steps, the learning rate and the batch size. A file that lacks one gets its default.
FORMAT_VERSION = 4
STORED = Path(__file__).parents[1] / "stored" / "mnist"
SPLITS = ("train", "test", "unseen")


class Record(TypedDict, total=False):
    """How a run was made. Files of earlier versions lack some of the keys."""

    command: str  #: what to type to make it again
    device: str
    hardware: str
    versions: dict[str, str]
    seconds: float  #: on the wall clock, over all attempts
    cpu_seconds: float  #: summed over the processes
    threads: int  #: in each process
    resumed: bool
    compiled: bool  #: whether the network's passes were compiled from C
    fingerprint: str  #: tells whether a folder already holds this very run


@dataclass(frozen=True)
class Run:
    """The labels that a family of classifiers gave to the train, test and unseen images.

    Attributes
    ----------
    settings : Settings
        What was trained.
    grid : ndarray of shape (prevalences,)
        The prevalences of each pair's first class.
    labels : dict of ndarray of shape (pairs, points, prevalences)
        For each split, the index of the class that each classifier gave each image.
    classes : dict of ndarray of shape (points,)
        For each split, the index of each image's true class; for ``unseen``, its digit.
    record : Record
        The command, versions, hardware, and wall and CPU seconds.

    Examples
    --------
    >>> from companion.mnist.runs import stored_runs
    >>> run = stored_runs("heads-0")["heads-0"]
    >>> run.labels["test"].shape
    (3, 3195, 99)
    >>> bool(run.bounds("test").consistent.mean() > 0.99)
    True
    """

    settings: Settings
    grid: Floats
    labels: dict[str, NDArray[np.uint8]]
    classes: dict[str, NDArray[np.int64]]
    record: Record
    _bounds: dict[str, RatioBounds] = field(default_factory=dict, init=False, repr=False)

    def bounds(self, split: str = "test") -> RatioBounds:
        """The ratio bounds of the split ``"train"``, ``"test"`` or ``"unseen"``."""
        if split not in self._bounds:
            self._bounds[split] = RatioBounds.from_labels(
                self.labels[split], self.grid, check_switching=False
            )
        return self._bounds[split]

    def prevalence(self, split: str = "test") -> Floats:
        """The share of each class in the train or test split, of shape ``(K,)``."""
        if split not in ("train", "test"):
            raise ValueError(f"only the splits train and test have a prevalence, not {split!r}")
        counts = np.bincount(self.classes[split], minlength=len(self.settings.digits))
        return counts / counts.sum()

    def without_training(self) -> Self:
        """The same run without its labels for the training images, which makes a small file."""
        no_images = self.labels["train"][:, :0]
        return replace(self, labels=self.labels | {"train": no_images})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run to an ``.npz`` file, atomically."""
        write_arrays(
            path,
            format_version=FORMAT_VERSION,
            settings=json.dumps(asdict(self.settings)),
            record=json.dumps(self.record),
            grid=self.grid,
            **self.labels,
            **{f"{split}_classes": classes for split, classes in self.classes.items()},
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote in any version, such as the notebook's ``labels.npz``."""
        return read_versioned(path, "a run's labels file", FORMAT_VERSION, cls._from_arrays)

    @classmethod
    def _from_arrays(cls, file: dict[str, Any]) -> Self:
        return cls(
            settings=Settings(**json.loads(str(file["settings"]))),
            grid=file["grid"],
            labels={split: file[split] for split in SPLITS},
            classes={split: file[f"{split}_classes"] for split in SPLITS},
            record=json.loads(str(file["record"])),
        )


def stored_runs(pattern: str = "*") -> dict[str, Run]:
    """The runs that ship with the package.

    Parameters
    ----------
    pattern : str
        A glob that the names must match.

    Returns
    -------
    dict of Run
        By name, in alphabetical order.

    Examples
    --------
    >>> from companion.mnist.runs import stored_runs
    >>> list(stored_runs("joint-*"))
    ['joint-0', 'joint-1', 'joint-2']
    """
    return {path.stem: Run.load(path) for path in sorted(STORED.glob(f"{pattern}.npz"))}
