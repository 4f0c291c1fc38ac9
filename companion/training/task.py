"""What a training method is given: a fresh network, its own random numbers, and a memory."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor, nn

from companion._shared.arrays import Floats
from companion.grid import uniform_grid
from companion.training.checkpoints import Checkpoints
from companion.training.methods import PRINTED_SIGMAS, PRINTED_STEPS
from companion.training.progress import Report, silent
from companion.training.repeatable import fixed_arithmetic, seeded
from companion.training.snapshots import Snapshot

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Task:
    """The work of training one network: for a pair of classes, or for all classes together.

    Attributes
    ----------
    make_network, grid, seed, steps, augment, learning_rate, batch_size
        As in `fit_family`.
    momentum, sigmas, initial_steps
        Likewise, for Algorithm 1.
    n_outputs : int
        The number of classes that this network learns.
    device : torch.device
        Where it trains.
    checkpoints : Checkpoints
        Where its finished pieces are kept.
    name : str
        Tells its random numbers and checkpoints from those of the other tasks.
    report : callable
        Is told the share of the task that is done, from 0 to 1.
    cpu_seconds : dict
        The time that each finished piece took, in this attempt or an earlier one.

    Examples
    --------
    >>> import torch
    >>> from companion.training.task import Task
    >>> task = Task(lambda n_outputs: torch.nn.Linear(3, n_outputs), seed=1)
    >>> with task.running():
    ...     network = task.network(torch.zeros(2, 3))
    ...
    >>> network.out_features
    2
    """

    make_network: Callable[[int], nn.Module]
    n_outputs: int = 2
    grid: Floats = field(default_factory=uniform_grid)
    device: torch.device = CPU
    seed: int = 0
    steps: int | None = None
    augment: Callable[[Tensor], Tensor] | None = None
    momentum: float = 0.0
    sigmas: tuple[float, ...] = PRINTED_SIGMAS
    initial_steps: int = PRINTED_STEPS
    learning_rate: float | None = None
    batch_size: int | None = None
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    name: str = "all"
    report: Report = field(default=silent)
    cpu_seconds: dict[str, float] = field(default_factory=dict, init=False)

    def settings(self) -> str:
        """The numbers that steer the training, as text for a checkpoint's fingerprint."""
        return (
            f"{self.seed=} {self.steps=} {self.learning_rate=} {self.batch_size=} "
            f"{self.momentum=} {self.sigmas=} {self.initial_steps=} "
            f"augmented={self.augment is not None}"
        )

    @contextmanager
    def running(self, piece: str = "") -> Iterator[None]:
        """Make one piece of this task repeatable wherever it runs, and then restore torch.

        Each piece has a seed of its own, so it does not matter whether the pieces before it were
        computed or read from a checkpoint.
        """
        entropy = [self.seed, *(self.name + piece).encode()]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        with fixed_arithmetic(self.device), seeded(seed, self.device), torch.enable_grad():
            yield

    def network(self, X: Tensor) -> nn.Module:
        """A fresh network on the device, in evaluation mode. `X` gives lazy layers their sizes."""
        network = self.make_network(self.n_outputs).eval()
        if any(nn.parameter.is_lazy(weight) for weight in network.parameters()):
            # They draw their weights when first run. Only the CPU's are the same for every device.
            network.to(CPU, torch.float32)
            network(X[:2].cpu().clone())
        network.to(self.device, torch.float32)
        network(X[:2].clone())
        if self.device.type == "mps":  # where batch normalisation fails with channels last
            for weight in network.parameters():
                weight.data = weight.data.clone(memory_format=torch.contiguous_format)
        return network

    def augmented(self, X: Tensor) -> Tensor:
        """Randomly altered copies of some rows, if the task has a way to make them."""
        return X if self.augment is None else self.augment(X)

    def once(self, piece: str, compute: Callable[[], Snapshot]) -> Snapshot:
        """The saved result of one piece of this task, or else ``compute()``, seeded and saved."""
        saved = self.checkpoints.load(self.name + piece)
        if saved is None:
            started = time.process_time()
            with self.running(piece):
                snapshot = compute()
            snapshot = replace(snapshot, cpu_seconds=time.process_time() - started)
            self.checkpoints.save(self.name + piece, snapshot.to_arrays())
        else:
            snapshot = Snapshot.from_arrays(saved)
        self.cpu_seconds[piece] = snapshot.cpu_seconds
        return snapshot
