"""A family of classifiers, one for each pair of classes and each prevalence, from any network."""

import math
import numbers
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from companion._shared.arrays import Floats
from companion._shared.files import make_folder
from companion.bounds import RatioBounds
from companion.grid import bayes_labels, check_grid, pairs, uniform_grid
from companion.parameters import check_parameters, choice, integer, number, optional, scales
from companion.training import checks, inputs, members, storage
from companion.training.checkpoints import Checkpoints, fingerprint, folder_for
from companion.training.checkpoints import Paused as Paused
from companion.training.devices import pick_device, trial_step
from companion.training.members import Member
from companion.training.methods import METHODS, Method
from companion.training.repeatable import fixed_arithmetic
from companion.training.scaling import Scaling
from companion.training.task import Task
from companion.training.workers import Workers

#: A network and a device are tried on so many rows, spread evenly through the training set.
_SAMPLE_SIZE = 16
#: Their scale is judged from more, since a column may be the same in most rows.
_ROWS_FOR_SCALE = 500


@dataclass(repr=False, eq=False)
class Family:
    """The classifiers that `fit_family` trained, or that `load` read from a file.

    Attributes
    ----------
    classes : array of shape (K,)
        The distinct values of ``y``, sorted. Everywhere else, a class is known by its place here.
    grid : array of shape (G,)
        The prevalences of each pair's first class.
    record : dict
        The ``device`` that trained it, whether it ``resumed`` from checkpoints, and the ``seconds``
        and ``cpu_seconds`` spent so far on training and labelling.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from torch import nn
    >>> from companion.training import Family, fit_family
    >>> def make_network(n_outputs):
    ...     return nn.Linear(1, n_outputs)
    ...
    >>> y = np.repeat(["high", "low"], 100)
    >>> X = np.random.default_rng(0).normal(np.where(y == "high", 1, -1))[:, None]
    >>> family = fit_family(make_network, X, y, method="heads", grid=[0.1, 0.9], steps=50)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     family.save(f"{folder}/family.npz")
    ...     again = Family.load(f"{folder}/family.npz", make_network)
    ...
    >>> again.classes[again.labels([[-3.0], [0.0]])].tolist()
    [[['low', 'low'], ['low', 'high']]]
    """

    classes: NDArray[Any]
    grid: Floats
    record: storage.Record
    _method: Method
    _seed: int
    _layout: inputs.Layout
    _scaling: Scaling | None
    _members: list[Member]
    _workers: Workers

    def labels(self, X: ArrayLike) -> NDArray[np.unsignedinteger]:
        """The class that each classifier gives each row.

        Parameters
        ----------
        X : array_like of shape (n, ...)
            Rows like those that it was trained on. If that was a data frame, so must this be: the
            columns are matched by name, and other columns are ignored.

        Returns
        -------
        array of shape (pairs, n, G)
            Indices into `classes`. The pairs are in the order of `companion.grid.pairs`.
        """
        started = time.time()
        cpu_started = time.process_time()
        rows = torch.tensor(self._layout.conform(X), device=self._workers.device)
        with fixed_arithmetic(self._workers.device):
            if self._method.pairwise:
                labels = self._labels_of_pairs(rows)
            else:
                labels = self._labels_from_logits(rows)
        self.record["seconds"] += time.time() - started
        self.record["cpu_seconds"] += time.process_time() - cpu_started
        return labels

    def _labels_of_pairs(self, X: Tensor) -> NDArray[np.unsignedinteger]:
        jobs = [partial(member.says_second, X) for member in self._members]
        answers = self._workers.run("Labelling", jobs, in_threads=True)
        classes_of_pairs = np.array(pairs(len(self.classes)), dtype=self._index_type())
        labels = [
            np.where(says_second, second, first)
            for says_second, (first, second) in zip(answers, classes_of_pairs, strict=True)
        ]
        return np.stack(labels)

    def _labels_from_logits(self, X: Tensor) -> NDArray[np.unsignedinteger]:
        job = partial(self._members[0].scores, X)
        [logits] = self._workers.run("Labelling", [job], in_threads=True)
        return bayes_labels(logits, self.grid).astype(self._index_type())

    def _index_type(self) -> np.dtype[Any]:
        return np.min_scalar_type(len(self.classes))

    def ratio_bounds(self, X: ArrayLike) -> RatioBounds:
        """The density ratios at each row, bracketed by where its labels switch.

        Parameters
        ----------
        X : array_like of shape (n, ...)
            As in `labels`.

        Returns
        -------
        RatioBounds
            The bounds at the n rows. Its classes are in the order of `classes`.
        """
        return RatioBounds.from_labels(self.labels(X), self.grid, check_switching=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the family to one ``.npz`` file, atomically.

        The file holds the weights but no code and no pickle, so `load` needs your ``make_network``.
        Of the training rows it holds only each column's extremes, mean and standard deviation.

        Parameters
        ----------
        path : str or Path
            The file's name, which is used as it is given.
        """
        examples = torch.tensor(self._layout.examples, device=self._workers.device)
        with fixed_arithmetic(self._workers.device):
            expected = [member.last_scores(examples) for member in self._members]
        saved = storage.SavedFamily(
            classes=np.asarray(self.classes),
            grid=self.grid,
            record=self.record,
            method=self._method,
            seed=self._seed,
            layout=self._layout,
            scaling=self._scaling,
            snapshots=[member.snapshots for member in self._members],
            expected=expected,
        )
        storage.write(Path(path).expanduser(), saved)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        make_network: Callable[[int], nn.Module],
        *,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool = True,
    ) -> Self:
        """Read a family that `save` wrote. It gives the same labels.

        Parameters
        ----------
        path : str or Path
            The file.
        make_network : callable
            The function that was given to `fit_family`. One whose network has other layers, or
            gives other outputs from the saved weights, is refused.
        device, n_jobs, progress
            How to label rows from now on, as in `fit_family`.
        """
        saved = storage.read(Path(path).expanduser())
        groups = saved.method.groups(len(saved.classes))
        task = Task(make_network, _count_outputs(groups), seed=saved.seed)
        examples = saved.layout.examples
        checks.check_maker(task)
        if saved.scaling is not None:
            task = replace(task, make_network=saved.scaling.ahead_of(make_network))
        checks.check_runs(task, torch.tensor(examples))
        where = pick_device(device, partial(trial_step, task, torch.tensor(examples)))

        loaded = []
        for name, snapshots, expected in zip(groups, saved.snapshots, saved.expected, strict=True):
            member = Member.build(replace(task, name=name, device=where), examples, snapshots)
            with fixed_arithmetic(where):
                member.check_same_network(torch.tensor(examples, device=where), expected)
            loaded.append(member)
        return cls(
            classes=saved.classes,
            grid=saved.grid,
            record=saved.record,
            _method=saved.method,
            _seed=saved.seed,
            _layout=saved.layout,
            _scaling=saved.scaling,
            _members=loaded,
            _workers=Workers(where, n_jobs, progress),
        )


def fit_family(
    make_network: Callable[[int], nn.Module],
    X: ArrayLike,
    y: ArrayLike,
    *,
    method: str = "repaired",
    grid: ArrayLike | None = None,
    device: str = "auto",
    seed: int = 0,
    standardise: bool = True,
    steps: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    augment: Callable[[Tensor], Tensor] | None = None,
    momentum: float = 0.0,
    sigmas: Sequence[float] | None = None,
    initial_steps: int | None = None,
    n_jobs: int | None = None,
    checkpoints: str | os.PathLike[str] | None = None,
    time_limit: float | None = math.inf,
    progress: bool = True,
) -> Family:
    """Train a classifier for each pair of classes at each prevalence, from your own network.

    Parameters
    ----------
    make_network : callable
        ``make_network(n_outputs)`` returns a fresh torch module that turns rows into logits.
    X : array_like of shape (n, ...)
        Rows of any shape: an array, a tensor or a data frame. A table may be in its own units.
        Other rows, such as images, must be scaled to a range near 1.
    y : array_like of shape (n,)
        The class of each row, coded in any way.
    method : {"repaired", "heads", "held-out", "printed", "joint"}
        ``printed`` is the paper's Algorithm 1. The others begin with a *balanced fit*, by
        cross-entropy at equal prevalences. At each prevalence, ``repaired`` then adjusts every
        weight, while ``heads`` and ``held-out`` refit the last layer. ``joint`` fits one network
        for all classes and shifts its logits, so it is consistent by construction.
    grid : array_like of shape (G,), optional
        Rising prevalences of each pair's first class; by default 0.01, 0.02, ..., 0.99.
    device : {"auto", "cpu", "cuda", "mps"}
        ``auto`` obeys ``COMPANION_DEVICE``, or else takes a GPU that passes a trial step.
    seed : int
        Fixes the labels, whatever `n_jobs` is.
    standardise : bool
        Whether to give each column of a table a mean of 0 and a standard deviation of 1, and to
        refuse other rows that are far from that scale. The family does the same to new rows. Pass
        False for a network that does its own scaling, or was pretrained on the rows' own scale.
    steps : int, optional
        The number of batches in the balanced fit. By default they make up about 12 epochs with
        `augment`, and 24 without.
    learning_rate : float, optional
        The peak rate of AdamW in the balanced fit. The default, 0.01, suits a small network with
        random weights, and can wipe out what a pretrained one knows. The weight decay and the
        later steps of ``repaired`` shrink in proportion. For ``printed`` it is the size of every
        step, by default the paper's 0.01.
    batch_size : int, optional
        The rows in each batch of the balanced fit, by default 128. ``printed`` takes all the rows
        unless this is given. Then each step takes a random sample, four times as large in the
        first minimisation: a quick stand-in for the paper's algorithm.
    augment : callable, optional
        Takes a tensor of rows, and returns randomly altered copies. The seed covers the global
        generators of torch, NumPy and Python. Without it, the balanced fit keeps the weights that
        did best on a held-out eighth of the rows. It is not for ``printed``.
    momentum : float
        For ``printed``: the momentum of its steps.
    sigmas : sequence of float, optional
        For ``printed``: the scales of Eq. 45, by default the printed 1, 2, 4. The first is used
        once, and the rest in turn at every prevalence.
    initial_steps : int, optional
        For ``printed``: the steps of the first minimisation, the only one with the cross-entropy.
        By default the paper's 15; on its digits, 150 are needed to reach its accuracy.
    n_jobs : int, optional
        How many pairs joblib trains at once. -1 fills a CPU's cores, and takes turns on a GPU.
    checkpoints : str or Path, optional
        A folder for finished pieces of the work, from which the same call resumes.
    time_limit : float, optional
        The first checkpoint after so many seconds raises `Paused`.
    progress : bool
        Whether to show progress bars for work that takes over a second.

    Returns
    -------
    Family

    Examples
    --------
    >>> import numpy as np
    >>> from torch import nn
    >>> from companion.training import fit_family
    >>> y = np.repeat(["ill", "well"], 200)
    >>> X = np.random.default_rng(0).normal(size=(400, 3)) + 2 * (y == "ill")[:, None]
    >>> family = fit_family(lambda k: nn.Linear(3, k), X, y, method="heads", progress=False)
    >>> posterior = family.ratio_bounds([[2, 2, 2], [0, 0, 0]]).posterior([0.5, 0.5])
    >>> family.classes[posterior.argmax(axis=1)].tolist()
    ['ill', 'well']
    """
    # Check the settings.
    chosen = METHODS[_checked("method", method, choice(*METHODS))]
    seed = _checked("seed", seed, integer(0))
    grid = uniform_grid() if grid is None else check_grid(grid)
    time_limit = _checked_time_limit(time_limit, checkpoints)
    options = {
        "steps": _checked("steps", steps, optional(integer(2))),
        "learning_rate": _checked("learning_rate", learning_rate, optional(number(1e-9, 1000))),
        "batch_size": _checked("batch_size", batch_size, optional(integer(2))),
        "momentum": _checked("momentum", momentum, number(0, 0.999)) or None,
        "sigmas": _checked("sigmas", sigmas, optional(scales)),
        "initial_steps": _checked("initial_steps", initial_steps, optional(integer(1))),
        "augment": augment,
    }
    chosen.check_options(**options)
    given = {name: value for name, value in options.items() if value is not None}

    # Check the data and the network.
    rows = inputs.as_rows(X, keep_integers=True)
    classes, codes = inputs.encode(y, len(rows), chosen.fewest_rows)
    groups = chosen.groups(len(classes))
    task = Task(make_network, _count_outputs(groups), grid, seed=seed, **given)
    checks.check_maker(task)
    takes_indices = checks.takes_indices(task)
    rows = inputs.as_rows(rows, keep_integers=takes_indices)
    scaling = None
    if standardise and rows.ndim <= 2 and not takes_indices:
        scaling = Scaling.of(rows)
        task = replace(task, make_network=scaling.ahead_of(make_network))
    sample = _spread_through(rows, _SAMPLE_SIZE)
    checks.check_runs(task, torch.tensor(sample))
    if standardise:
        checks.check_scale(task, torch.tensor(_spread_through(rows, _ROWS_FOR_SCALE)))
    checks.check_network(task, torch.tensor(sample), chosen)
    checks.check_augmentation(task, torch.tensor(sample), must_resume=checkpoints is not None)

    # Choose where to train, and look for earlier work.
    where = pick_device(device, partial(trial_step, task, torch.tensor(sample)))
    saved = Checkpoints()
    if checkpoints is not None:
        trial = checks.try_out(task, torch.tensor(sample))
        exact = f"{method} {task.settings()} {where.type} {rows.shape} {trial.description}"
        digest = fingerprint(exact, rows, codes, grid)
        folder = folder_for(make_folder(checkpoints, "checkpoints"), digest, trial.numbers)
        saved = Checkpoints(folder, time_limit)

    # Train a network for each group of classes.
    tasks = [replace(task, name=name, device=where, checkpoints=saved) for name in groups]
    jobs = [partial(members.train, chosen, one, groups[one.name], rows, codes) for one in tasks]
    workers = Workers(where, n_jobs, progress)
    results = workers.run("Resuming" if saved.resumed else "Training", jobs)

    record = storage.Record(
        device=torch.cuda.get_device_name(where) if where.type == "cuda" else where.type,
        seconds=saved.seconds(),
        cpu_seconds=sum(result.cpu_seconds for result in results),
        resumed=saved.resumed,
    )
    trained = [
        Member.build(one, sample, result.snapshots)
        for one, result in zip(tasks, results, strict=True)
    ]
    for member in trained:  # first weights of zero can hide a network's mixing of the rows
        with fixed_arithmetic(where):
            member.snapshots[-1].restore(member.network)
            checks.check_rows_apart(member.network, torch.tensor(sample, device=where))
    layout = inputs.Layout.of(X, rows)
    return Family(classes, grid, record, chosen, seed, layout, scaling, trained, workers)


def _spread_through(rows: inputs.Rows, count: int) -> inputs.Rows:
    return rows[np.linspace(0, len(rows) - 1, count).astype(int)]


def _count_outputs(groups: dict[str, tuple[int, ...]]) -> int:
    """A network has a logit for each class of its group, and all groups are equally large."""
    return max(len(group) for group in groups.values())


def _checked(name: str, value: object, rule: Callable[[Any], Any]) -> Any:
    """The value as `rule` cleans it, or an error that names the argument."""
    arguments = {name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value}
    check_parameters(arguments, **{name: rule})  # which puts the cleaned value in its place
    return arguments[name]


def _checked_time_limit(time_limit: float | None, checkpoints: object) -> float:
    if time_limit is None or time_limit == math.inf:
        return math.inf
    if not isinstance(time_limit, numbers.Real) or math.isnan(time_limit):
        raise ValueError(f"time_limit must be a number of seconds, or None, not {time_limit!r}")
    if checkpoints is None:
        raise ValueError("time_limit needs a folder for checkpoints, or the work would be lost")
    return float(time_limit)
