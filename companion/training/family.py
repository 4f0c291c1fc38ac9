"""A family of classifiers, one for each pair of classes and each prevalence, from any network."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from companion._shared.arrays import Floats
from companion._shared.files import make_folder
from companion.bounds import RatioBounds
from companion.grid import bayes_labels, check_grid, pairs, uniform_grid
from companion.parameters import check_parameters, choice, integer, number, optional, scales
from companion.training import checks
from companion.training.checkpoints import Arrays, Checkpoints, fingerprint
from companion.training.devices import CPU, pick_device, trial_step
from companion.training.methods import METHODS, outputs
from companion.training.task import Task
from companion.training.workers import Job, side_by_side


@dataclass(repr=False, eq=False)
class Family:
    """The classifiers that `fit_family` trained. A class is known by its place in `classes`."""

    classes: NDArray[Any]  #: the distinct labels, sorted
    grid: Floats  #: the prevalences of each pair's first class
    record: dict[str, Any]  #: the device, whether it resumed, and the wall and CPU seconds so far
    _members: list[tuple[Task, list[Arrays]]]
    _row: NDArray[Any]
    _run: Callable[..., list[Any]]

    def labels(self, X: ArrayLike) -> NDArray[np.unsignedinteger]:
        """The class that each classifier gives each row, as indices ``(pairs, n, len(grid))``."""
        rows, started = checks.as_rows(X, self._row.dtype.kind == "i"), time.time()
        if rows.shape[1:] != self._row.shape:
            raise ValueError(f"X has rows of shape {rows.shape[1:]}, not {self._row.shape}")
        jobs = [(partial(outputs, kept), task, [rows]) for task, kept in self._members]
        done = self._run("Labelling", jobs)
        self.record["cpu_seconds"] += sum(seconds for _, seconds in done)
        self.record["seconds"] += time.time() - started
        found, kind = [np.hstack(parts) for parts, _ in done], np.min_scalar_type(len(self.classes))
        if self._members[0][0].name == "all":
            return bayes_labels(found[0], self.grid).astype(kind)
        j, k = np.array(pairs(len(self.classes)), dtype=kind).T[:, :, None, None]
        return np.asarray(np.where(found, k, j), kind)

    def ratio_bounds(self, X: ArrayLike) -> RatioBounds:
        """The density ratios at each row, bracketed by where its labels switch."""
        return RatioBounds.from_labels(self.labels(X), self.grid)


def fit_family(
    make_network: Callable[[int], nn.Module],
    X: ArrayLike,
    y: ArrayLike,
    *,
    method: str = "repaired",
    grid: ArrayLike | None = None,
    device: str = "auto",
    seed: int = 0,
    steps: int | None = None,
    augment: Callable[[Tensor], Tensor] | None = None,
    momentum: float = 0.0,
    sigmas: Sequence[float] | None = None,
    n_jobs: int | None = None,
    checkpoints: str | os.PathLike[str] | None = None,
    time_limit: float = math.inf,
    progress: bool = True,
) -> Family:
    """Train a classifier for each pair of classes at each prevalence, from your own network.

    Parameters
    ----------
    make_network : callable
        ``make_network(n_outputs)`` returns a fresh torch module that turns rows into logits.
    X, y : array_like
        Rows of any shape, ``(n, ...)``, scaled to a range near 1, and a label of any kind for each.
    method : {"repaired", "heads", "held-out", "printed", "joint"}
        ``printed`` is Algorithm 1. It and ``repaired`` keep all the weights for each prevalence.
    grid : array_like, optional
        Rising prevalences of each pair's first class; by default 0.01, 0.02, ..., 0.99.
    device : {"auto", "cpu", "cuda", "mps"}
        ``auto`` obeys ``COMPANION_DEVICE``, or else takes a GPU that passes a trial step.
    seed, n_jobs : int
        The seed fixes the labels, however many pairs joblib trains at once (-1 fills the cores).
    steps, augment, momentum : optional
        The number of batches in the first fit, and a function that makes randomly altered copies of
        a tensor of rows. ``printed`` takes only the momentum of its steps.
    sigmas : sequence of float, optional
        For ``printed``: the scales of Eq. 45, by default the printed 1, 2, 4. The first is used
        once, and the rest in turn at every prevalence.
    checkpoints, time_limit : optional
        A folder from which the same call resumes, and the seconds after which to raise `Paused`.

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
    rules = {"method": choice(*METHODS), "seed": integer(0), "momentum": number(0, 0.999)}
    check_parameters(dict(locals()), **rules, steps=optional(integer(2)))
    if (steps or augment) if method == "printed" else momentum:
        raise ValueError("momentum is for method='printed', and steps and augment for the others")
    if sigmas is not None and method != "printed":
        raise ValueError("sigmas is for method='printed'")
    if time_limit < math.inf and checkpoints is None:
        raise ValueError("time_limit needs a folder for checkpoints, or the work would be lost")
    grid, rows = uniform_grid() if grid is None else check_grid(grid), checks.as_rows(X, True)
    classes, codes = checks.encode(y, len(rows), fewest=6 if method == "held-out" else 2)
    n_outputs = len(classes) if method == "joint" else 2
    task = Task(make_network, n_outputs, grid, CPU, seed, steps, augment, momentum)
    if sigmas is not None:
        task = replace(task, sigmas=scales(sigmas))
    with task.running():
        rows = checks.as_rows(rows, checks.takes_indices(task))
        few = torch.tensor(rows[np.linspace(0, len(rows) - 1, 16).astype(int)])
        options = checks.check_network(task, few, method), rows.shape, method, seed, steps, momentum
    where, folder = pick_device(device, partial(trial_step, task, few)), None
    if checkpoints is not None:
        digest = fingerprint(f"{options} {task.sigmas} {where.type}", rows, codes, grid)
        folder = make_folder(checkpoints, "checkpoints") / f"family-{digest}"
    saved = Checkpoints(folder, time_limit)
    named = {f"pair-{j}-{k}": (j, k) for j, k in pairs(len(classes))}
    groups = {"all": tuple(range(len(classes)))} if method == "joint" else named
    tasks = [replace(task, device=where, checkpoints=saved, name=name) for name in groups]

    def job(task: Task) -> Job:
        own = np.isin(codes, groups[task.name])
        return METHODS[method], task, [rows[own], np.searchsorted(groups[task.name], codes[own])]

    run = partial(side_by_side, len(tasks), n_jobs, progress)
    done = run("Resuming" if saved.resumed else "Training", map(job, tasks))
    members = [(task, kept) for task, (kept, _) in zip(tasks, done, strict=True)]
    record = {
        "device": torch.cuda.get_device_name(where) if where.type == "cuda" else where.type,
        "seconds": saved.seconds(),
        "cpu_seconds": sum(float(piece["cpu_seconds"]) for kept, _ in done for piece in kept),
        "resumed": saved.resumed,
    }
    return Family(classes, grid, record, members, rows[0, ...].copy(), run)
